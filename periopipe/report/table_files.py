"""Tables as CSV and LaTeX. A user's text stays text in both."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import batched

from periopipe.report.tables import Cell, Table
from periopipe.report.wording import UNDEFINED, printable

_MOST_COLUMNS_IN_A_PAPER_COLUMN = 5
_MOST_LINES_ON_A_PAGE = 40  # with room for a long caption
_MOST_WAITING_FLOATS = 16  # LaTeX fails when too many wait for a page
_LATEX = str.maketrans(
    {
        **{character: f"\\{character}" for character in "#$%&_{}"},
        # At the start of a row, these would be read as options of the line break before it.
        **{character: f"{{{character}}}" for character in "[*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "`": r"\textasciigrave{}",
        '"': r'\texttt{"}',
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "\N{MINUS SIGN}": "$-$",
        "\N{EN DASH}": r"\textendash{}",
        "\N{PRIME}": "$'$",
        "\N{LESS-THAN OR EQUAL TO}": r"$\leq$",
        "\N{GREATER-THAN OR EQUAL TO}": r"$\geq$",
        "\N{DAGGER}": r"\dag{}",
        "\N{HORIZONTAL ELLIPSIS}": r"\dots{}",
    }
)


def never_a_formula(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@")) else cell


def to_csv(table: Table, *, synthetic: bool = False) -> str:
    """Numbers are unrounded and rates are fractions. Each end of an interval has a column of its own."""
    columns: list[list[object]] = []
    for head, *cells in zip(table.head, *table.rows, strict=True):
        name = f"{head.text} {head.detail}".strip()
        parts = dict.fromkeys(part for cell in cells for part in cell.numbers)
        columns += [[f"{name} {part}".strip(), *(cell.numbers.get(part) for cell in cells)] for part in parts]
        if not parts:
            columns.append([name, *("" if cell.text == UNDEFINED else cell.text for cell in cells)])
        if any(cell.unresolved for cell in cells):
            columns.append([f"{name} {table.doubt}", *(int(cell.unresolved) for cell in cells)])
    if synthetic:
        columns.append(["Data", *["SYNTHETIC"] * len(table.rows)])
    file = io.StringIO()
    csv.writer(file).writerows(map(never_a_formula, row) for row in zip(*columns, strict=True))
    return file.getvalue()


def to_latex(table: Table, caption: str, label: str) -> str:
    """A float for `\\input`, or several if it is longer than a page."""
    first, *others = _pages(table)
    heading = rf"\caption{{{_escaped(f'{caption} {table.footnote}'.strip())}}}"
    lines = [
        r"% Needs \usepackage{booktabs,graphicx}",
        *_float(first, heading, rf"\label{{tab:{label}}}\smallskip"),
    ]
    for number, page in enumerate(others, 1):
        if number % _MOST_WAITING_FLOATS == 0:
            lines.append(r"\clearpage")
        lines += _float(page, r"\addtocounter{table}{-1}\caption[]{Continued.}\smallskip")
    return "\n".join(lines) + "\n"


def _pages(table: Table) -> list[Table]:
    """A float cannot break, and `longtable` does not work in two columns."""
    lines_a_row = 1 + any(cell.detail for row in table.rows for cell in row)
    pages = batched(table.rows, _MOST_LINES_ON_A_PAGE // lines_a_row, strict=False)
    return [replace(table, rows=rows) for rows in pages] or [table]


def _float(table: Table, *heading: str) -> list[str]:
    """It spans both columns of a paper if it is wide, and shrinks if it must."""
    numeric = len(table.head) - table.text_columns
    kind = "table*" if len(table.head) > _MOST_COLUMNS_IN_A_PAPER_COLUMN else "table"
    return [
        rf"\begin{{{kind}}}",
        r"\centering\footnotesize",
        *heading,
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{@{{}}{'l' * table.text_columns}{'r' * numeric}@{{}}}}",
        r"\toprule",
        _row(table.head, ""),
        r"\midrule",
        *(_row(row, r"\scriptsize ") for row in table.rows),
        r"\bottomrule",
        r"\end{tabular}}",
        rf"\end{{{kind}}}",
    ]


def _row(cells: Sequence[Cell], small: str) -> str:
    """Intervals and units go on a second line."""
    line = " & ".join([_escaped(cell.text) + r"\textsuperscript{\dag}" * cell.unresolved for cell in cells])
    if not any(cell.detail for cell in cells):
        return rf"{line} \\"
    details = " & ".join([cell.detail and small + _escaped(cell.detail) for cell in cells])
    return f"{line} \\\\*\n{details} \\\\[2pt]"


def _escaped(text: str) -> str:
    return re.sub(r"([-',])(?=\1)", r"\1{}", printable(text).translate(_LATEX))  # no ligatures
