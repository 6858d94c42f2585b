"""One report on several finished runs, from their folders alone."""

import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from periopipe.covariates.findings import Correlations
from periopipe.errors import UserError
from periopipe.report.pages import write_record_report
from periopipe.report.record import Record, ranked, read_record
from periopipe.report.tables import Cell, Table, count_cell
from periopipe.report.wording import listed
from periopipe.runs.folder import REPORT, check_destination, default_destination, located, publishing
from periopipe.runs.run import Run, open_run
from periopipe.settings import suggestion

Folder = str | os.PathLike[str]


@dataclass(frozen=True)
class Comparison:
    folder: Path | str
    record: Record = field(repr=False)
    cautions: Sequence[str]  # why the runs' figures are not alike


def compare(
    runs: Folder | Run | Sequence[Folder | Run],
    *,
    out: Folder | None = None,
    methods: str | Sequence[str] = (),
) -> Comparison:
    """Write `report.html`, `figures/` and `tables/` for the runs together; for `methods` alone, if given."""
    given = [runs] if isinstance(runs, str | os.PathLike | Run) else runs
    opened = {
        run.location: run for run in (each if isinstance(each, Run) else open_run(each) for each in given)
    }
    if not opened:
        raise UserError("Name at least one run's folder.")
    folder = located(out or default_destination("report"))
    check_destination(folder, [REPORT])
    records = {
        name: read_record(run.folder, run.location)
        for name, run in zip(_short_names(list(opened)), opened.values(), strict=True)
    }
    if methods:
        records = _only(records, [methods] if isinstance(methods, str) else methods)
    several = len(records) > 1
    record, cautions = _joined(records) if several else next(iter(records.values())), list(_cautions(records))
    with publishing(folder) as staging:
        write_record_report(record, staging, runs=_run_table(records) if several else None, cautions=cautions)
    return Comparison(folder, record, cautions)


def _short_names(locations: Sequence[str]) -> list[str]:
    """The folders' own names. Where two are equal, they get a number rather than more of a private path."""
    names = [re.split(r"[/\\]", each if "://" in each else os.path.normpath(each))[-1] for each in locations]
    return [name if names.count(name) == 1 else f"{name} ({place})" for place, name in enumerate(names, 1)]


def _only(records: Mapping[str, Record], methods: Sequence[str]) -> dict[str, Record]:
    known = {name for record in records.values() for name in record.methods}
    for name in methods:
        if name not in known:
            raise UserError(f"No run has a method '{name}'. {suggestion(name, known)}")
    chosen = {
        run: {name: each for name, each in record.methods.items() if name in methods}
        for run, record in records.items()
    }
    return {
        run: replace(
            records[run], methods=own, correlations=[_among(each, own) for each in records[run].correlations]
        )
        for run, own in chosen.items()
        if own
    }


def _among(found: Correlations, methods: Collection[str]) -> Correlations:
    kept = [place for place, name in enumerate(found.methods) if name in methods]
    genuine, impostor = (
        tuple(tuple(table[row][column] for column in kept) for row in kept)
        for table in (found.genuine, found.impostor)
    )
    return Correlations(
        methods=tuple(found.methods[place] for place in kept), genuine=genuine, impostor=impostor
    )


def _joined(records: Mapping[str, Record]) -> Record:
    """Methods keep their names unless two runs have a method of the same name."""
    everyone = [name for record in records.values() for name in record.methods]
    unique = len(set(everyone)) == len(everyone)

    def named(run: str, method: str) -> str:
        return method if unique else f"{run}: {method}"

    def by_run(texts: Mapping[str, Sequence[str]]) -> list[str]:
        whose: dict[str, list[str]] = {}
        for run, own in texts.items():
            for text in dict.fromkeys(own):
                whose.setdefault(text, []).append(run)
        return [
            text if len(runs) == len(records) else f"{', '.join(runs)}: {text}"
            for text, runs in whose.items()
        ]

    return Record(
        title=listed(list(records)),
        protocol="\n".join(by_run({run: [record.protocol] for run, record in records.items()})),
        synthetic=any(record.synthetic for record in records.values()),
        methods=ranked(
            {
                named(run, name): each
                for run, record in records.items()
                for name, each in record.methods.items()
            }
        ),
        notes=by_run({run: record.notes for run, record in records.items()}),
        correlations=[
            replace(found, methods=tuple(named(run, name) for name in found.methods))
            for run, record in records.items()
            for found in record.correlations
        ],
        versions=sorted({version for record in records.values() for version in record.versions}),
        settings=[
            (f"{run}: {group}", text) for run, record in records.items() for group, text in record.settings
        ],
    )


def _run_table(records: Mapping[str, Record]) -> Table:
    rows = [
        [
            Cell(run),
            Cell(
                "SYNTHETIC: " * record.synthetic
                + (record.title if record.samples is not None else "score files")
            ),
            Cell(listed(list(record.methods))),
            count_cell(
                max(filter(None, (found.people for found in record.measurements.values())), default=None)
            ),
            count_cell(record.samples),
            count_cell(None if record.samples is None else sum(record.failures.values())),
        ]
        for run, record in records.items()
    ]
    return Table(
        [*map(Cell, ("Run", "Data", "Methods", "People", "Samples", "Failed samples"))], rows, text_columns=3
    )


def _cautions(records: Mapping[str, Record]) -> Iterator[str]:
    if len(records) == 1:
        return
    of_images = [record for record in records.values() if record.samples is not None]
    found = [each for record in records.values() for each in record.measurements.values()]
    resamplings = {each.resampling for each in found}
    sizes = {(each.genuine + each.failed_genuine, each.impostor + each.failed_impostor) for each in found}
    other_samples = len({record.samples_key for record in of_images}) > 1
    if len({record.synthetic for record in records.values()}) > 1:
        synthetic = [run for run, record in records.items() if record.synthetic]
        yield f"Only some runs are known to be synthetic: {listed(synthetic)}."
    if "" in resamplings:
        yield "Some scores do not name people, and have no paired difference."
    if len(resamplings - {""}) > 1:
        yield (
            "The runs do not all hold the same people, or did not resample them with the same seed. "
            "Only methods that share both have a paired difference."
        )
    if len({record.protocol for record in of_images}) > 1 or (
        not other_samples and len({record.pairing_key for record in of_images}) > 1
    ):
        yield "The protocols differ, so a gap between runs may come from the pairs and not from the methods."
    elif other_samples or len(sizes) > 1:
        yield "The pairs differ, so a gap between runs may come from the pairs and not from the methods."
    elif len(of_images) < len(records):
        yield "The runs have as many pairs. Whether the score files hold the same ones was not checked."
