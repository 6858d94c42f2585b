"""`study.csv` and `study.html`."""

import csv
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from periopipe.errors import UserError
from periopipe.metrics.estimates import Estimate
from periopipe.metrics.intervals import FEWEST_PEOPLE
from periopipe.report.chart import BACKGROUND_PEN, PENS, Area, Axis, Chart, Dot, Line, Pen, linear_axis
from periopipe.report.privacy import Redactor
from periopipe.report.tables import Cell, Table, rate_cell
from periopipe.report.wording import round_percentage
from periopipe.runs.run import Run
from periopipe.studies.factors import Factor, factor_behind, label
from periopipe.studies.findings import Finding
from periopipe.studies.output import (
    CHANGE_NOTE,
    change_cell,
    check_folder,
    rendered,
    shareable_folder,
    write_csv,
)

TABLE, PAGE = "study.csv", "study.html"

_TEMPLATE = Path(__file__).with_name("templates") / PAGE
_MOST_BANDS = 3  # more would hide the lines
_NO_INTERVAL_NOTE = (
    "A change has an interval only if the kept and the discarded genuine pairs each come from at least "
    f"{FEWEST_PEOPLE} people."
)


def check_replaceable(out: Path | str, factor: Factor) -> None:
    """A study replaces only a study of the same factor."""
    check_folder(out, (TABLE, PAGE))
    if (table := Path(out, TABLE)).exists():
        with table.open(newline="", encoding="utf-8") as file:
            earlier = factor_behind(next(csv.DictReader(file))["factor"])
        if earlier.name != factor.name:
            raise UserError(
                f"{out} holds a study of {earlier.name}, which a study of {factor.name} would replace. "
                "Choose another --out, or delete that folder."
            )


def write_study(out: Path, factor: Factor, findings: Sequence[Finding], run: Run, title: str) -> None:
    redactor = Redactor(run.samples["path"].tolist(), run.samples["subject"].unique())
    title, protocol = redactor.prose([title, run.metrics["protocol"]])
    groups, measures = _grouped(findings, lambda each: each.factor), shown_measures(findings)
    charts = [
        _chart(group, measure, factor, name.capitalize() if name != factor.name else _in_words(measure))
        for name, group in groups.items()
        for measure in measures
        if any(_figure(each, measure).value is not None for each in group)
    ]
    page = rendered(
        _TEMPLATE,
        title=f"{title}: {factor.name.replace('-', ' ')}",
        synthetic=run.metrics["synthetic"],
        factor=factor,
        undegraded=label(factor.levels[0]),
        charts=charts,
        tables=level_tables(findings, measures),
        protocol=protocol,
        notes=redactor.notes(list(dict.fromkeys(run.metrics["notes"]))),
        samples=run.metrics["samples"],
    )
    with shareable_folder(out, (TABLE, PAGE)) as folder:
        write_csv(folder / TABLE, [record for finding in findings for record in finding.records()])
        (folder / PAGE).write_bytes(page)


def shown_measures(findings: Sequence[Finding]) -> list[str]:
    """The EER, the FNMR at the first target, and rank 1, as far as the study has them."""
    measures = list(findings[0].figures)
    first_fnmr = [name for name in measures if name.startswith("fnmr")][:1]
    return [name for name in measures if name in ("eer", *first_fnmr, "rank1")]


def level_tables(findings: Sequence[Finding], measures: Sequence[str]) -> dict[str, Table]:
    """One table, or in a study of quality one for each score."""
    return {name: _table(each, measures) for name, each in _grouped(findings, lambda it: it.factor).items()}


def _in_words(measure: str) -> str:
    if measure.startswith("fnmr"):
        return f"FNMR at FMR {round_percentage(float(measure.rpartition('_')[2]))}%"
    return {"eer": "EER", "rank1": "Rank 1"}[measure]


def _grouped(findings: Iterable[Finding], key: Callable[[Finding], str]) -> dict[str, list[Finding]]:
    groups: dict[str, list[Finding]] = {}
    for finding in findings:
        groups.setdefault(key(finding), []).append(finding)
    return groups


def _figure(finding: Finding, measure: str) -> Estimate:
    return finding.figures.get(measure, Estimate())


def _table(findings: Sequence[Finding], measures: Sequence[str]) -> Table:
    head = [Cell("Method"), Cell("Level"), Cell("Genuine pairs")]
    head += [cell for measure in measures for cell in (Cell(_in_words(measure)), Cell("Change", "points"))]
    rows = []
    for each in findings:
        rows.append([Cell(each.method), Cell(label(each.level)), Cell(f"{each.genuine:,}")])
        for measure in measures:
            rows[-1] += [rate_cell(_figure(each, measure)), change_cell(each.changes.get(measure))]
    unsure = any(change.interval is None for each in findings for change in each.changes.values())
    explained = unsure and factor_behind(findings[0].factor).name == "quality"
    return Table(head, rows, CHANGE_NOTE + f" {_NO_INTERVAL_NOTE}" * explained)


def _chart(findings: Sequence[Finding], measure: str, factor: Factor, title: str) -> Chart:
    """Numbers are joined by lines within bands. Named levels have no order, so each gets a bar of its own."""
    names = list(dict.fromkeys(each.place for each in findings if isinstance(each.place, str)))
    methods = _grouped(findings, lambda each: each.method)
    lines: list[Line] = []
    areas: list[Area] = []
    dots: list[Dot] = []
    highest = 0.01
    for number, (method, own) in enumerate(methods.items()):
        pen = PENS[number] if number < len(PENS) else BACKGROUND_PEN
        aside = 0.6 * ((number + 0.5) / len(methods) - 0.5)
        points = sorted(
            (names.index(each.place) + aside if isinstance(each.place, str) else each.place, value, *interval)
            for each in own
            if (value := _figure(each, measure).value) is not None
            for interval in [_figure(each, measure).interval or (value, value)]
        )
        if not points:
            continue
        x, y, low, high = zip(*points, strict=True)
        highest = max(highest, *high)
        dots += [Dot(*place, pen.colour) for place in zip(x, y, strict=True)]
        if names:
            lines += [Line((at, at), ends, pen, method * (at == x[0])) for at, _, *ends in points]
            continue
        lines.append(Line(x, y, pen, method))
        if len(methods) <= _MOST_BANDS:
            areas.append(Area(x, low, high, pen.colour))
        else:
            lines += [Line((at, at), ends, Pen(pen.colour, width=0.8)) for at, _, *ends in points]
    if names:
        across = Axis(factor.axis, -0.5, len(names) - 0.5, list(enumerate(names)))
    else:
        places = [float(each.place) for each in findings]
        room = 0.03 * (max(places) - min(places)) or 1
        across = linear_axis(factor.axis, min(places) - room, max(places) + room)
    up = linear_axis(f"{_in_words(measure)} (%)", -0.03 * highest, 1.05 * highest, unit=0.01)
    return Chart(title=title, caption="", x=across, y=up, lines=lines, areas=areas, dots=dots)
