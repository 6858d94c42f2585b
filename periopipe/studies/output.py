"""What the results of a sweep and of the observers' study share: their folder, tables and pages."""

import csv
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import jinja2

from periopipe.errors import UserError
from periopipe.metrics.estimates import Estimate
from periopipe.report import svg
from periopipe.report.differences import difference_cell
from periopipe.report.table_files import never_a_formula
from periopipe.report.tables import Cell
from periopipe.report.templating import TEMPLATES
from periopipe.runs.folder import check_destination, holds_run, publishing

CHANGE_NOTE = "* The interval does not hold zero. No allowance is made for the number of comparisons."


def check_folder(out: Path | str, names: Iterable[str]) -> None:
    if "://" in str(out):
        raise UserError(f"A study is written to a folder on a disk, not to {out}. Choose another --out.")
    check_destination(out, names)
    if holds_run(out):
        raise UserError(f"{out} holds a run. Give these results a folder of their own with --out.")


@contextmanager
def shareable_folder(out: Path, names: Sequence[str]) -> Iterator[Path]:
    """As `publishing`, for files that show and name no one."""
    check_folder(out, names)
    with publishing(out) as staging:
        yield staging
    for name in names:
        (out / name).chmod(0o644)


def write_csv(path: Path, records: Sequence[Mapping[str, Any]]) -> None:
    with path.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file:
        writer = csv.writer(file)
        writer.writerow(records[0])
        writer.writerows(map(never_a_formula, record.values()) for record in records)


def rendered(template: Path, /, **values: Any) -> bytes:
    """A template from outside the report's own folder, which may extend and include the report's."""
    assert TEMPLATES.loader is not None
    loader = jinja2.ChoiceLoader([jinja2.FileSystemLoader(template.parent), TEMPLATES.loader])
    page = TEMPLATES.overlay(loader=loader).get_template(template.name).render(values, draw=svg.draw)
    return page.encode(errors="backslashreplace")


def change_cell(change: Estimate | None) -> Cell:
    return Cell("") if change is None else difference_cell(change.value, change.interval)
