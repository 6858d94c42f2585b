import csv
import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from reportlab.pdfbase import pdfmetrics

from periopipe.errors import UserError
from periopipe.report.pages import write_report
from periopipe.report.table_files import to_latex
from periopipe.report.tables import Cell, Table
from periopipe.runs.folder import check_destination, publishing
from tests.report import examples

AWKWARD = ["=1+1", "[a]_b & 100% \\input{x} #$^^41~", "*--<é>\x1b|", "../up\udcff"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    found = examples.breakdown(*(examples.covariate(name, (*AWKWARD, "z")) for name in AWKWARD))
    write_report(examples.studied(found, AWKWARD), folder)
    return folder


def rows(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def installed(program):
    return shutil.which(program) or pytest.skip(f"{program} is not installed")


def test_each_figure_and_table_has_both_formats_under_a_plain_name(folder):
    for inner, suffixes in {"figures": (".pdf", ".svg"), "tables": (".csv", ".tex")}.items():
        stems = {file.stem for file in (folder / inner).iterdir()}
        assert len(stems) > 15 and all(re.fullmatch("[a-z0-9-]+", stem) for stem in stems)
        assert all((folder / inner / f"{stem}{suffix}").is_file() for stem in stems for suffix in suffixes)


def test_figures_are_one_column_wide_and_say_that_they_are_synthetic(folder):
    for file in folder.glob("figures/*.svg"):
        drawing = ElementTree.parse(file).getroot()
        assert drawing.get("width") == "3.5in" and "SYNTHETIC" in "".join(drawing.itertext())
        pdf = file.with_suffix(".pdf").read_bytes()
        assert b"/MediaBox [ 0 0 252 " in pdf
        assert pdf.count(b"/BaseFont") == pdf.count(b"/FontFile2") == 1


def test_a_pdf_reader_finds_the_figures_text(folder):
    text = subprocess.check_output([installed("pdftotext"), folder / "figures/det.pdf", "-"]).decode()
    assert "False match rate, FMR (%)" in text and AWKWARD[1] in text


def test_the_pdf_font_has_every_sign_that_the_figures_use(folder):
    drawings = (ElementTree.parse(file).getroot() for file in folder.glob("figures/*.svg"))
    used = {sign for drawing in drawings for text in drawing.itertext() for sign in text.strip()}
    assert {"\N{MINUS SIGN}", "…"} <= used
    assert set(map(ord, used)) <= pdfmetrics.getFont("Vera").face.charToGlyph.keys()


def test_a_spreadsheet_gets_every_digit_and_no_formula(folder):
    best, found = rows(folder / "tables/ranking.csv")[0], examples.measured(0.7)
    assert [float(best[f"EER{end}"]) for end in ("", " low", " high")] == [
        found.eer.value,
        *found.eer.interval,
    ]
    assert (best["Method"], best["Data"], best["FNMR at FMR 0.001% unresolved"]) == (
        "'=1+1",
        "SYNTHETIC",
        "1",
    )
    assert float(rows(folder / "tables/differences.csv")[0]["EER"]) < 0
    levels = rows(folder / "tables/levels-1-1.csv")[:5]
    assert [row["EER too few people"] for row in levels] == list("00001")
    assert [row["'=1+1"] for row in levels[:2]] == ["'=1+1", AWKWARD[1]]


def test_a_users_text_is_no_latex_command():
    latex = to_latex(Table([Cell("Name")], [[Cell(AWKWARD[1])]]), "5% of it", "t")
    assert r"{[}a]\_b \& 100\% \textbackslash{}input\{x\} \#\$\textasciicircum{}" in latex
    assert r"\caption{5\% of it}" in latex


def test_every_table_compiles_and_fits_a_two_column_paper(folder, tmp_path):
    shutil.copytree(folder / "tables", tmp_path, dirs_exist_ok=True)
    for name, detail in (("long", ""), ("longer", "1 to 2")):
        table = Table([Cell("Row")], [[Cell(str(row), detail)] for row in range(1200)], "A footnote. " * 25)
        (tmp_path / f"{name}.tex").write_text(to_latex(table, "A caption.", name))
    inputs = "".join(rf"\input{{{file.stem}}}\clearpage" for file in tmp_path.glob("*.tex"))
    (tmp_path / "paper.tex").write_text(
        r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}"
        rf"\begin{{document}}{inputs}\end{{document}}"
    )
    command = [installed("pdflatex"), "-halt-on-error", "-interaction=nonstopmode", "paper"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    assert "in alignment" not in done.stdout and "Float too large" not in done.stdout


def test_a_long_table_is_continued_under_one_label_and_loses_no_row():
    latex = to_latex(Table([Cell("Head")], [[Cell(f"row{row}", "x")] for row in range(50)]), "Long.", "t")
    assert re.findall(r"row(\d+)", latex) == list(map(str, range(50)))
    assert (latex.count("Head"), latex.count("Continued"), latex.count(r"\label")) == (3, 2, 1)


def publish(out, *names):
    with publishing(out) as staging:
        write_report(examples.studied(None, names), staging)


def test_a_new_run_replaces_its_own_figures_and_keeps_the_users(tmp_path):
    publish(tmp_path, "old")
    (tmp_path / "figures/mine.svg").write_text("mine")
    publish(tmp_path, "new")
    stems = {file.stem for file in tmp_path.glob("figures/*.svg")}
    assert stems == {"det", "roc", "cmc", "scores-new", "mine"}
    (tmp_path / "figures/det.svg").write_text("edited")
    with pytest.raises(UserError, match=r"det\.svg was not written by periopipe, or was edited"):
        check_destination(tmp_path, ["report.html"])


def test_a_file_in_place_of_the_figures_folder_is_left_alone(tmp_path):
    (tmp_path / "figures").write_text("mine")
    with pytest.raises(UserError, match="not a folder"):
        publish(tmp_path, "m")
    assert [file.name for file in tmp_path.iterdir()] == ["figures"]
