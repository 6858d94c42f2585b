"""`report.html`, which shows no one and can be shared."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from periopipe.metrics.measurement import Measurement
from periopipe.report import differences, tables
from periopipe.report.exhibits import exhibits_of
from periopipe.report.record import Record, record_of, write_record
from periopipe.report.svg import to_svg
from periopipe.report.templating import write_page
from periopipe.report.wording import covariate_name, listed, percent
from periopipe.results import Results
from periopipe.runs.folder import REPORT


def write_report(results: Results, folder: Path) -> None:
    """Write a run's page, figures and tables, and the record from which they can be made again."""
    record = record_of(results)
    write_record(record, folder)
    write_record_report(record, folder)


def write_record_report(
    record: Record, folder: Path, *, runs: tables.Table | None = None, cautions: Sequence[str] = ()
) -> None:
    """One offline page that opens with the finding. `runs` and `cautions` belong to a comparison of runs."""
    methods, exhibits = record.measurements, exhibits_of(record)
    if runs:
        exhibits.add_table("runs", "The runs that are compared.", runs)
    exhibits.write(folder)
    studied = next(iter(record.breakdowns), None)
    effects = [
        covariate_name(each.covariate.name, each.covariate.origin)
        for each in exhibits.covariates
        if each.covariate.has_effect and each.method == studied
    ]
    write_page(
        folder / REPORT,
        "report.html",
        title=record.title,
        synthetic=record.synthetic,
        record=record,
        exhibits=exhibits,
        tables=exhibits.tables,
        to_svg=to_svg,
        cautions=cautions,
        finding=_finding(methods),
        studied=studied,
        effects=listed(effects) if effects else "",
        counts=_counts(record),
        has_intervals=any(found.eer.interval for found in methods.values()),
        failed_comparisons=[
            name for name, found in methods.items() if found.failed_genuine or found.failed_impostor
        ],
        pairs_vary=len({(found.people, found.genuine, found.impostor) for found in methods.values()}) > 1,
        descriptions=[(name, method.description) for name, method in record.methods.items()],
        stages=tables.stage_table(record.stages),
    )


def _finding(methods: Mapping[str, Measurement]) -> tuple[str, str, str] | None:
    """The opening sentence, in three parts: the best method, its rate, and the rest."""
    measured = [(name, found) for name, found in methods.items() if found.eer.value is not None]
    if not measured:
        return None
    name, best = measured[0]
    rest = " (95% interval {} to {})".format(*map(percent, best.eer.interval)) if best.eer.interval else ""
    if len(measured) > 1:
        tied = best.eer.value == measured[1][1].eer.value
        rest += f", the {'joint ' if tied else ''}lowest of {len(measured)} methods"
        rest += "" if tied else differences.verdict(best, *measured[1])
    return name, percent(best.eer.value), rest + "."


def _counts(record: Record) -> list[tuple[str, int]]:
    """The size of the experiment, as far as all methods share it. Pairs that failed count here."""
    methods = record.measurements
    counts: dict[str, set[int | None]] = {
        "people": {found.people for found in methods.values()},
        "samples": {record.samples},
        "genuine pairs": {found.genuine + found.failed_genuine for found in methods.values()},
        "impostor pairs": {found.impostor + found.failed_impostor for found in methods.values()},
    }
    return [(name, count) for name, (count, *others) in counts.items() if count is not None and not others]
