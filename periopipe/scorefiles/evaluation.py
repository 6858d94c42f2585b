"""Measures score files that other tools wrote, with the metrics and the report of a run."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from os import PathLike, fspath
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from periopipe.errors import UserError
from periopipe.metrics.blocks import IGNORED, Population, ScoreBlock, ScoreList
from periopipe.metrics.measurement import Measurement, rate_key
from periopipe.metrics.measurer import measure
from periopipe.metrics.options import MeasureOptions
from periopipe.report.pages import write_report
from periopipe.report.record import names_key
from periopipe.report.wording import unresolved_thresholds
from periopipe.results import MethodResult, Results, StageWork
from periopipe.runs.folder import METRICS, RECORD, REPORT, check_destination, default_destination, publishing
from periopipe.runs.run import Run, open_run
from periopipe.runs.summary import write_metrics
from periopipe.scorefiles.memory import array_source, table_source
from periopipe.scorefiles.probes import find_probes
from periopipe.scorefiles.recognition import Hints, Source, recognise
from periopipe.tables.labels import look_alike_notes
from periopipe.urls import check_reachable

File = str | PathLike[str]

# Below this, chance is an unlikely cause. A higher AUC looks inverted only if its interval is below 0.5.
_INVERTED_AUC = 0.45
# Tools such as OpenBR write the largest float32, or its negative, for a comparison that failed.
_SENTINEL = 3.4e38


@dataclass(frozen=True)
class _Measured:
    description: str
    measurement: Measurement
    people: frozenset[str]
    notes: list[str]


def evaluate(
    files: File | Sequence[File] | pd.DataFrame = (),
    *,
    out: File | None = None,
    distance: bool = False,
    dev: File | Sequence[File] | pd.DataFrame = (),
    genuine: File | Sequence[File] | ArrayLike = (),
    impostor: File | Sequence[File] | ArrayLike = (),
    histogram: bool = False,
    true_pairs: File | None = None,
    mask: File | None = None,
    target_set: File | None = None,
    query_set: File | None = None,
    options: MeasureOptions | None = None,
) -> Run:
    """Measure score files, and write `metrics.json` and `report.html`.

    Each file is a method. So is each of PyEER's pairs of `genuine` and `impostor` files.
    `distance` declares that a lower score is more alike. `dev` holds each method's development scores, in
    the same order: thresholds are chosen on them and applied to `files`.
    `histogram` and `true_pairs` are for PyEER's files; `mask`, `target_set` and `query_set` for BEE's.
    One method's scores may be given in memory: a DataFrame with a score file's columns, or two flat arrays
    as `genuine` and `impostor`.
    """
    started, options = time.perf_counter(), options or MeasureOptions()
    companions = {"true_pairs": true_pairs, "mask": mask, "target_set": target_set, "query_set": query_set}
    paths: dict[str, Any] = {name: Path(file) for name, file in companions.items() if file}
    hints = Hints(histogram=histogram, **paths)
    sources = _sources(files, genuine, impostor, hints)
    development = dict(zip(sources, _development(dev, hints, len(sources)), strict=False))
    folder = fspath(out) if out else default_destination(next(iter(sources)))
    check_reachable(str(folder))
    check_destination(folder, (METRICS, REPORT, RECORD))

    methods = {
        name: _measure_after(development[name], source, distance, options)
        if development
        else _measure(source, distance, options)
        for name, source in sources.items()
    }
    pairs = sum(method.measurement.genuine + method.measurement.impostor for method in methods.values())
    results = Results(
        title=", ".join(methods) if len(methods) <= 3 else f"{len(methods)} score files",
        protocol="The pairs are those in the score files, as their makers chose them.",
        methods={
            name: MethodResult(method.description, method.measurement) for name, method in methods.items()
        },
        notes=_notes(methods, distance),
        stages={"measure": StageWork(computed=pairs, seconds=time.perf_counter() - started)},
        settings={"distance": distance, **options.model_dump()},
    )
    with publishing(folder) as staging:
        write_metrics(results, staging)
        write_report(results, staging)
    return open_run(folder)


def _paths(given: Any) -> list[Path] | None:
    """None if what is given is not the names of files."""
    if isinstance(given, str | PathLike):
        return [Path(given)]
    if isinstance(given, pd.DataFrame) or not isinstance(given, Iterable) or _holds_numbers(given):
        return None
    names = list(given)
    return list(map(Path, names)) if all(isinstance(name, str | PathLike) for name in names) else None


def _holds_numbers(given: object) -> bool:
    return getattr(getattr(given, "dtype", None), "kind", "O") in "biuf"


def _sources(files: Any, genuine: Any, impostor: Any, hints: Hints) -> dict[str, Source]:
    paths, genuines, impostors = _paths(files), _paths(genuine), _paths(impostor)
    if paths is not None and genuines is not None and impostors is not None:
        return recognise(paths, replace(hints, genuine=genuines, impostor=impostors))
    if hints == Hints() and isinstance(files, pd.DataFrame) and genuines == impostors == []:
        source = table_source(files)
    elif hints == Hints() and paths == [] and genuines is None and impostors is None:
        source = array_source(genuine=genuine, impostor=impostor)
    else:
        raise UserError(
            "Scores in memory are one DataFrame, or two arrays as genuine= and impostor=. They cannot be "
            "mixed with files, or with the options of a file format. Save several methods as files."
        )
    return {source.name: source}


def _development(dev: Any, hints: Hints, methods: int) -> list[Source]:
    """A mask describes one matrix, so only the hints that describe a format carry over."""
    if (files := _paths(dev)) == []:
        return []
    sources = _sources(files or dev, (), (), Hints(histogram=hints.histogram, true_pairs=hints.true_pairs))
    if len(sources) != methods:
        raise UserError(
            f"--dev gave development scores for {len(sources)} of {methods} methods. "
            "Give it for each method, in the same order."
        )
    return list(sources.values())


def _measure_after(development: Source, source: Source, distance: bool, options: MeasureOptions) -> _Measured:
    """Choose thresholds on the development scores, and measure the others at them."""
    earlier = _measure(development, distance, options)
    points = {f"fmr_{rate_key(target)}": point for target, point in earlier.measurement.at_fmr.items()}
    chosen = {"eer": earlier.measurement.eer_threshold} | {name: p.threshold for name, p in points.items()}
    thresholds = {name: value for name, value in chosen.items() if value is not None and np.isfinite(value)}
    later = _measure(
        source, distance, options.model_copy(update={"thresholds": options.thresholds | thresholds})
    )
    notes = [
        *later.notes,
        *(f"Development scores: {note}" for note in _inversion(earlier.measurement, distance)),
    ]
    if unresolved := [name for name, point in points.items() if not point.resolved]:
        notes.append(unresolved_thresholds(unresolved))
    if shared := earlier.people & later.people:
        notes.append(
            f"People in both the development and the evaluation scores: {len(shared):,}. "
            "The rates at fixed thresholds may be too good."
        )
    description = f"{later.description}. Fixed thresholds were chosen on {earlier.description}"
    return replace(later, description=description, notes=notes)


def _measure(source: Source, distance: bool, options: MeasureOptions) -> _Measured:
    scores = source.read()
    sentinels: dict[int, int] = {}

    def pieces() -> Iterator[ScoreBlock | ScoreList]:
        stored: Iterator[ScoreBlock | ScoreList] = scores.pieces()
        for number, piece in enumerate(stored):
            if number not in sentinels:
                sentinels[number] = _count_sentinels(piece)
            yield replace(piece, scores=-piece.scores) if distance and not scores.negated else piece

    # In the order of a run's own names, so that an export is resampled as its run was.
    people = sorted(set(scores.subjects or ()), key=lambda name: (unquote(name), name))
    number_of = {name: number for number, name in enumerate(people)}
    person = np.array([number_of[name] for name in scores.subjects or ()], np.int32)
    probes = find_probes(scores)
    found = measure(
        pieces, Population(person=person, symmetric=probes.symmetric) if people else None, options
    )
    _require_both_kinds(source, found)
    if not probes.ranked:
        found = replace(found, mated_probes=0, non_mated_probes=0, ranks={}, at_fpir={}, cmc=np.empty(0))
    if found.resampling:  # two files can number as many people, and yet hold other people
        found = replace(found, resampling=f"{found.resampling}/{names_key(map(unquote, people))}")
    notes = [*_inversion(found, distance), *scores.notes, *probes.notes]
    if failed := found.failed_genuine + found.failed_impostor:
        notes.append(f"Comparisons without a score, which count as failed and are in no rate: {failed:,}.")
    if extreme := sum(sentinels.values()):
        notes.append(
            f"Scores that are infinite or beyond {_SENTINEL:g} in size: {extreme:,}. They count as scores. "
            "If they mark failed comparisons, replace them with nan."
        )
    notes += look_alike_notes(people, "Subjects")
    if not people:
        notes.append("The scores do not name people, so there are no intervals and no ranks.")
    return _Measured(scores.description, found, frozenset(() if scores.people_inferred else people), notes)


def _count_sentinels(piece: ScoreBlock | ScoreList) -> int:
    extreme = np.abs(piece.scores) > _SENTINEL
    if isinstance(piece, ScoreBlock):
        extreme &= piece.kinds != IGNORED
    return int(np.count_nonzero(extreme))


def _require_both_kinds(source: Source, found: Measurement) -> None:
    if found.genuine and found.impostor:
        return
    raise UserError(
        f"{source.path} gives {found.genuine:,} genuine and {found.impostor:,} impostor scores, besides "
        f"{found.failed_genuine + found.failed_impostor:,} failed comparisons; both kinds are needed. "
        "Subjects match only if they are equal as text. If each kind has a file of its own, "
        "give --genuine FILE --impostor FILE."
    )


def _inversion(found: Measurement, distance: bool) -> list[str]:
    auc = found.auc
    if auc.value is None or not (auc.value < _INVERTED_AUC or (auc.interval and auc.interval[1] < 0.5)):
        return []
    remedy = "are similarities, leave out --distance" if distance else "are distances, add --distance"
    return [
        f"The scores look inverted: impostor pairs are more alike than genuine ones (AUC {auc.value:.3f}). "
        f"They were not flipped. If they {remedy}."
    ]


def _notes(methods: dict[str, _Measured], distance: bool) -> list[str]:
    """A note that holds for every method is given once."""
    whose: dict[str, list[str]] = {}
    for name, method in methods.items():
        for note in method.notes:
            whose.setdefault(note, []).append(name)
    notes = [
        note if len(names) == len(methods) else f"{', '.join(names)}: {note}" for note, names in whose.items()
    ]
    if distance:
        notes.append("The scores are distances. They are negated here, and so are the thresholds.")
    if len({method.measurement.resampling for method in methods.values()}) > 1:
        notes.append(
            "The files do not all hold the same people. Only those that do have a paired difference."
        )
    return notes
