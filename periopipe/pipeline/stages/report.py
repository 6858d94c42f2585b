"""Write the run's folder."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import yaml

from periopipe.covariates.correlating import correlate
from periopipe.covariates.tables import cell_tables
from periopipe.errors import Reason
from periopipe.experiment import EMBEDDINGS, FUSION
from periopipe.imaging.landmarks import SIDES
from periopipe.imaging.quality import are_profiles
from periopipe.metrics.measurement import average
from periopipe.pipeline.addresses import crop_shelf
from periopipe.pipeline.indexing import index_run
from periopipe.pipeline.stages.locate import sample_files
from periopipe.pipeline.state import RunState
from periopipe.pipeline.tables import covered_samples, source_samples
from periopipe.pipeline.tasks.images import Image, thumbnails
from periopipe.report.inspection import pictured_samples, suspect_notes, write_inspection
from periopipe.report.pages import write_report
from periopipe.results import MethodResult, Results
from periopipe.runs.folder import COVARIATE_PAIRS, COVARIATES, EXPERIMENT, INSPECTION, SAMPLES, publishing
from periopipe.runs.summary import write_metrics
from periopipe.store.keys import eye_key

# Images that failed for these reasons were decoded safely before, so the driver may open them to show them.
_SHOWABLE = (Reason.NO_FACE, Reason.NO_EYE, Reason.BAD_LANDMARKS, Reason.LOW_QUALITY)


def report(state: RunState) -> None:
    samples = covered_samples(state)
    breakdowns = {name: state.scoring.breakdowns.found[name] for name in state.scoring.scorers.names}
    methods = _method_results(state)
    results = Results(
        title=state.dataset.title,
        protocol=state.design.description,
        methods=methods,
        synthetic=state.dataset.synthetic,
        notes=[*_notes(state, samples), *suspect_notes(methods)],
        samples=samples,
        attempts=state.design.attempts(state.usable()),
        stages={name: work for name, work in state.work.items() if name != "report"},
        settings=state.experiment.as_written(),
        correlations=correlate(breakdowns) if len(breakdowns) > 1 else None,
    )
    pictured = pictured_samples(results) if state.experiment.methods else []
    with publishing(state.out) as folder:
        write_report(results, folder)
        write_inspection(results, _crops(state, pictured), _thumbnails(state, pictured), folder / INSPECTION)
        with (folder / SAMPLES).open("wb") as file:
            source_samples(state, samples).to_parquet(file, index=False)
        tables = cell_tables(breakdowns, state.scoring.breakdowns.factors)
        for name, table in zip((COVARIATES, COVARIATE_PAIRS), tables, strict=True):
            with (folder / name).open("wb") as file:
                pq.write_table(table, file)
        settings = yaml.safe_dump(dict(results.settings), sort_keys=False, allow_unicode=True)
        (folder / EXPERIMENT).write_text(settings, encoding="utf-8")
        index_run(state, folder)
        write_metrics(results, folder)


def _method_results(state: RunState) -> dict[str, MethodResult]:
    experiment, comparisons = state.experiment, state.comparisons
    descriptions = {method.name: method.description for method in state.methods}
    if experiment.metric:
        descriptions[EMBEDDINGS] = f"The user's embeddings, compared by {experiment.metric.kind}."
    if experiment.fuse:
        descriptions[FUSION] = experiment.fuse.in_words(list(descriptions))
    results = {}
    for name, description in descriptions.items():
        subsets = {
            pairing.name: state.scoring.measurements[name, number]
            for number, pairing in enumerate(comparisons.pairings)
        }
        measured = list(subsets.values())
        headline = average(measured) if comparisons.headline == "mean" else measured[0]
        results[name] = MethodResult(
            description, headline, subsets if len(subsets) > 1 else {}, state.scoring.breakdowns.found[name]
        )
    return results


def _notes(state: RunState, samples: pd.DataFrame) -> Iterator[str]:
    yield from (*state.dataset.notes, *state.design.notes, *state.comparisons.notes)
    yield from (*state.notes, *state.scoring.scorers.people.notes, *state.scoring.breakdowns.notes())
    people_by_content = (
        samples["subject"][state.content >= 0].groupby(state.content[state.content >= 0]).nunique()
    )
    if mislabelled := int((people_by_content > 1).sum()):
        yield (
            f"Images filed under more than one person, so that a label is wrong: {mislabelled:,}. "
            f"See {INSPECTION}."
        )
    if crowded := int(np.sum(state.observations.get("faces", np.zeros(0)) > 1)):
        yield f"Images with several faces, of which one was chosen: {crowded:,}. See {INSPECTION}."
    if swapped := int(np.sum(state.observations.get("swapped", np.zeros(0)) > 0)):
        yield (
            "Samples whose given landmarks had left and right the wrong way round, and were mended: "
            f"{swapped:,}."
        )
    faces = (samples["side"] == "both").to_numpy() & (state.comparisons.lead >= 0)
    if state.experiment.eyes == "both" and (one_eyed := int((faces & ~state.eyes.all(axis=1)).sum())):
        yield f"Faces with only one usable eye, which are scored on that eye: {one_eyed:,}."
    if state.experiment.methods and (profiles := int((faces & are_profiles(state.observations)).sum())):
        yield (f"Faces in full profile, which are cropped too small and can match each other: {profiles:,}.")
    yield from state.development.notes if state.development else ()
    if state.development and (shared := state.development.subjects & set(samples["subject"])):
        yield (
            f"Subjects whose names are also in the development run: {len(shared):,}. If they are the same "
            "people, the rates at its thresholds are optimistic."
        )


def _crops(state: RunState, rows: list[int]) -> dict[int, list[Image]]:
    """The first method's crops, the subject's right eye first, as on a photograph."""
    if not rows:
        return {}
    region = state.regions()[0]
    stored = crop_shelf(state, region).contents()
    eyes = [(row, side) for row in rows for side in SIDES[::-1] if state.eyes[row, SIDES.index(side)]]
    eyes = eyes if region.per_eye else [(row, "both") for row in rows]
    eyes = [(row, side) for row, side in eyes if eye_key(state.keys[row], side) in stored]
    found = stored.rows([eye_key(state.keys[row], side) for row, side in eyes]).read()
    crops: dict[int, list[Image]] = {}
    for (row, side), crop in zip(eyes, found, strict=True):
        crop = crop if crop.shape[2:] in ((), (3,)) else crop[..., 0]
        crops.setdefault(row, []).append(np.ascontiguousarray(crop[:, ::-1]) if side == "left" else crop)
    return crops


def _thumbnails(state: RunState, rows: list[int]) -> dict[int, Image]:
    failed = [row for row in rows if row in state.failures and state.failures[row].reason in _SHOWABLE]
    crowded = [row for row in rows if state.observations["faces"][row] > 1]
    return thumbnails(sample_files(state, failed + crowded, {})) if failed or crowded else {}
