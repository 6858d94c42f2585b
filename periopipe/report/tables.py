"""The tables of a report, as plain text in cells. Methods come best first."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from periopipe.metrics.failures import failure_rates
from periopipe.metrics.measurement import Estimate, Measurement, OperatingPoint
from periopipe.report.wording import UNDEFINED, percent, percentage, reason_in_words, round_percentage, score
from periopipe.results import StageWork

Methods = Mapping[str, Measurement]

_NEARLY_ALL = 0.9999
_UNRESOLVED = (
    "† Unresolved: there are too few {} for even one error at this rate, so the figure is for no errors."
)


@dataclass(frozen=True)
class Cell:
    text: str
    detail: str = ""  # an interval or a unit, in small print
    unresolved: bool = False
    # The numbers behind the text, unrounded, by what a spreadsheet adds to the column's name.
    numbers: Mapping[str, float | None] = field(default_factory=dict)


@dataclass(frozen=True)
class Table:
    head: Sequence[Cell]
    rows: Sequence[Sequence[Cell]]
    footnote: str = ""
    text_columns: int = 1  # the others hold numbers
    doubt: str = "unresolved"  # what a cell's dagger means, for a spreadsheet

    def of_method(self, name: str) -> Table:
        """One method's rows, without the column that names it."""
        rows = [row[1:] for row in self.rows if row[0].text == name]
        return replace(self, head=self.head[1:], rows=rows, text_columns=self.text_columns - 1)


def ranking_table(methods: Methods) -> Table:
    targets = _keys(found.at_fmr for found in methods.values())
    ranks = [1] if any(found.mated_probes for found in methods.values()) else []
    head = [
        Cell("Method"),
        Cell("EER"),
        *(Cell("FNMR at", f"FMR {round_percentage(target)}%") for target in targets),
        *(Cell(f"Rank {rank}") for rank in ranks),
        Cell("AUC"),
        Cell("d\N{PRIME}"),
    ]
    rows = [
        [
            Cell(name),
            rate_cell(found.eer),
            *(_misses(found.at_fmr.get(target)) for target in targets),
            *(rate_cell(found.ranks.get(rank, Estimate())) for rank in ranks),
            estimate_cell(found.auc, "{:.4f}".format),
            estimate_cell(found.d_prime, "{:.2f}".format),
        ]
        for name, found in methods.items()
    ]
    return Table(head, rows, _unresolved_note(rows, "impostor pairs"))


def pairs_table(methods: Methods) -> Table:
    head = [Cell(text) for text in ("Method", "People", "Genuine pairs", "Impostor pairs")]
    head += [Cell("Failed", "genuine"), Cell("Failed", "impostor")]
    rows = [
        [Cell(name), *map(count_cell, (m.people, m.genuine, m.impostor, m.failed_genuine, m.failed_impostor))]
        for name, m in methods.items()
    ]
    return Table(head, rows, "A comparison that failed has no score, and is in no rate.")


def left_out_table(failures: Mapping[str, int], samples: int | None) -> Table:
    rows = [
        [Cell(reason_in_words(status), status), count_cell(count), number_cell(count / samples)]
        for status, count in failures.items()
        if samples
    ]
    return Table([Cell("Why"), Cell("Samples"), Cell("Share")], rows)


def threshold_table(methods: Methods) -> Table:
    """The thresholds behind the headline figures. Where scores tie, the FMR reached is below its target."""
    targets = _keys(found.at_fmr for found in methods.values())
    head = [Cell("Method"), Cell("EER"), *(Cell(f"FMR {round_percentage(target)}%") for target in targets)]
    rows = []
    for name, found in methods.items():
        points = [found.at_fmr.get(target, OperatingPoint()) for target in targets]
        cells = [
            Cell(
                score(point.threshold),
                f"FMR {percent(point.false_positive.value)}",
                numbers={"": point.threshold, "reached": point.false_positive.value},
            )
            for point in points
        ]
        rows.append([Cell(name), number_cell(found.eer_threshold, score), *cells])
    return Table(
        head,
        rows,
        "Each threshold and the FMR that it reaches. To apply one, take all its digits from metrics.json.",
    )


def subset_table(subsets: Mapping[str, Methods]) -> Table:
    """`subsets` holds, for each method, its measurement on each subset."""
    listed = [(method, name, found) for method, each in subsets.items() for name, found in each.items()]
    targets = _keys(found.at_fmr for *_, found in listed)[:2]
    head = [*map(Cell, ("Method", "Subset", "Genuine", "Impostor", "EER"))]
    head += [*(Cell("FNMR at", f"FMR {round_percentage(target)}%") for target in targets), Cell("Rank 1")]
    rows = [
        [
            *(
                Cell(method),
                Cell(name),
                count_cell(found.genuine),
                count_cell(found.impostor),
                rate_cell(found.eer),
            ),
            *(_misses(found.at_fmr.get(target)) for target in targets),
            rate_cell(found.ranks.get(1, Estimate())),
        ]
        for method, name, found in listed
    ]
    return Table(head, rows, _unresolved_note(rows, "impostor pairs"), text_columns=2)


def identification_table(methods: Methods) -> Table:
    probed = {name: found for name, found in methods.items() if found.mated_probes}
    ranks = _keys(found.ranks for found in probed.values())
    targets = _keys(found.at_fpir for found in probed.values())
    head = [Cell("Method"), Cell("Probes", "with a mate"), Cell("Probes", "without")]
    head += [Cell(f"Rank {rank}") for rank in ranks]
    head += [Cell("FNIR at", f"FPIR {round_percentage(target)}%") for target in targets]
    rows = [
        [
            *(Cell(name), count_cell(found.mated_probes), count_cell(found.non_mated_probes)),
            *(rate_cell(found.ranks.get(rank, Estimate())) for rank in ranks),
            *(_misses(found.at_fpir.get(target)) for target in targets),
        ]
        for name, found in probed.items()
    ]
    open_set = (
        "Open set: FPIR is the share of probes without a mate that match someone; FNIR is the share of "
        "probes with a mate that is not first or is below the threshold. "
    )
    return Table(head, rows, open_set + _unresolved_note(rows, "probes without a mate") if targets else "")


def fixed_threshold_table(methods: Methods) -> Table:
    head = [*map(Cell, ("Method", "Chosen for", "Threshold", "FMR", "FNMR", "HTER"))]
    rows = []
    for method, found in methods.items():
        for name, entry in found.headline()["at_threshold"].items():
            point = found.at_threshold[name]
            rates = (
                rate_cell(point.false_positive),
                rate_cell(point.false_negative),
                number_cell(entry["hter"]),
            )
            rows.append([Cell(method), Cell(name), number_cell(point.threshold, score), *rates])
    return Table(head, rows, "HTER is the mean of FMR and FNMR.", text_columns=2)


def failure_rate_table(methods: Methods, attempts_of: Mapping[str, Mapping[str, int]]) -> Table:
    """The system's rates, at the first target FMR, for the methods whose attempts are known."""
    names = ("fte", "fta", "far", "frr", "gfar", "gfrr")
    rows = []
    for method, attempts in attempts_of.items():
        for target, point in list(methods[method].at_fmr.items())[:1]:
            rates = failure_rates(**attempts, fmr=point.false_positive.value, fnmr=point.false_negative.value)
            at = Cell(f"{round_percentage(target)}%", unresolved=not point.resolved, numbers={"": target})
            rows.append([Cell(method), at, *(number_cell(rates[name]) for name in names)])
    counts = {
        f"FTE: {each['failed_enrolments']:,} of {each['enrolments']:,} enrolments gave no reference. "
        f"FTA: {each['failed_probes']:,} of {each['probes']:,} probes gave no usable sample. "
        for each in attempts_of.values()
    }
    footnote = counts.pop() if len(counts) == 1 else ""
    footnote += "FAR and FRR allow for failures to acquire; GFAR and GFRR also for failures to enrol. "
    head = [Cell("Method"), Cell("Target FMR"), *(Cell(name.upper()) for name in names)]
    return Table(head, rows, footnote + _unresolved_note(rows, "impostor pairs"))


def stage_table(stages: Mapping[str, StageWork]) -> Table:
    rows = [
        [Cell(name), count_cell(work.computed), count_cell(work.reused), Cell(f"{work.seconds:,.1f} s")]
        for name, work in stages.items()
    ]
    return Table([*map(Cell, ("Stage", "Computed", "Reused", "Time"))], rows)


def _keys(mappings: Iterable[Mapping]) -> list:
    return list(dict.fromkeys(key for mapping in mappings for key in mapping))


def number_cell(value: float | None, written: Callable[[float], str] = percent) -> Cell:
    return Cell(UNDEFINED if value is None else written(value), numbers={"": value})


def count_cell(count: int | None) -> Cell:
    return number_cell(count, "{:,}".format)


def numbers_of(value: float | None, interval: Sequence[float] | None) -> dict[str, float | None]:
    low, high = interval or (None, None)
    return {"": value, "low": low, "high": high}


def estimate_cell(
    estimate: Estimate, written: Callable[[float], str], unit: str = "", unresolved: bool = False
) -> Cell:
    if estimate.value is None:
        return Cell(UNDEFINED)
    interval = "\N{EN DASH}".join(map(written, estimate.interval or ()))
    return Cell(
        written(estimate.value) + unit, interval, unresolved, numbers_of(estimate.value, estimate.interval)
    )


def rate_cell(estimate: Estimate, unresolved: bool = False) -> Cell:
    cell = estimate_cell(estimate, percentage, "%", unresolved)
    if estimate.interval and estimate.interval[1] > _NEARLY_ALL:  # a bound may be rounded outwards
        return replace(cell, detail=f"{percentage(estimate.interval[0])}\N{EN DASH}100")
    return cell


def _misses(point: OperatingPoint | None) -> Cell:
    return rate_cell(point.false_negative, not point.resolved) if point else Cell(UNDEFINED)


def _unresolved_note(rows: Sequence[Sequence[Cell]], trials: str) -> str:
    return _UNRESOLVED.format(trials) if any(cell.unresolved for row in rows for cell in row) else ""
