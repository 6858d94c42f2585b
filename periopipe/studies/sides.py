"""Same side against other side: one run over single eyes, whose pairs are then told apart."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from periopipe.datasets.dataset import SYNTHETIC_MARKER
from periopipe.datasets.options import SourceOptions
from periopipe.errors import UserError
from periopipe.experiment import Experiment
from periopipe.imaging.landmarks import LANDMARK_COLUMNS, SIDES
from periopipe.imaging.masks import with_corners
from periopipe.metrics.blocks import Population, ScoreBlock
from periopipe.metrics.measurement import Measurement, average
from periopipe.metrics.measurer import measure
from periopipe.pipeline.state import SOURCE_ROW, RunState
from periopipe.protocols import ProtocolSettings
from periopipe.runs.folder import publishing
from periopipe.runs.run import Run
from periopipe.store.ledger import note_subjects
from periopipe.studies.factors import Level
from periopipe.studies.findings import Finding, compared_with_first, headline, headline_subsets

_MANIFEST = "single-eyes.parquet"
# What these protocols choose is not recorded in the samples' roles.
_BEYOND_ROLES = ("cross-session", "folds", "splits")


def check_single_eyes(experiment: Experiment) -> None:
    for method in experiment.methods:
        for leaf in method.leaves():
            if method.closed_set or leaf.eyes != "both" or not leaf.extractor.region.per_eye:
                raise UserError(
                    f"'{method.name}' cannot compare a left eye with a right one: that takes a method that "
                    "describes each eye alone and is not a closed-set classifier, such as miller."
                )


def as_single_eyes(located: RunState, folder: Path) -> Experiment:
    """Write a manifest with a row for each usable eye, and return the experiment that compares them all."""
    eyes = located.eyes & located.usable()[:, None]
    if not eyes.any(axis=0).all():
        raise UserError(
            f"A study of sides needs left and right eyes, and {located.dataset.name} gives one side."
        )
    samples = located.design.samples.assign(path=located.urls())
    samples = samples.filter(["path", "subject", "session", "role", "frame", "photograph"])
    landmarks = pd.DataFrame(located.observations)
    landmarks = landmarks.filter([*LANDMARK_COLUMNS, *(f"{side}_visibility" for side in SIDES)])
    tables = []
    for side, used in zip(SIDES, eyes.T, strict=True):
        # Alone, an eye needs its own corners to be scaled and levelled.
        known = landmarks[used].to_dict("records")
        own = pd.DataFrame([with_corners(each, side).as_columns(side) for each in known])
        tables.append(samples[used].reset_index(drop=True).assign(side=side).join(own))
    with publishing(folder) as staging:
        table = pd.concat(tables).drop_duplicates()
        with (staging / _MANIFEST).open("wb") as file:
            table.to_parquet(file, index=False)
        if located.dataset.synthetic:
            (staging / SYNTHETIC_MARKER).write_text("The images that this manifest lists are synthetic.\n")

    experiment, name = located.experiment, located.design.name
    kept = experiment.protocol.model_dump(include={"folds", "splits", "probe_share", "seed"})
    protocol = ProtocolSettings(name=name if name in _BEYOND_ROLES else None, sides="both", **kept)
    source = {**dict(SourceOptions()), "source": str(folder / _MANIFEST)}
    return experiment.model_copy(update={**source, "protocol": protocol})


def note_origin(eyes: RunState, origin: RunState) -> None:
    """Single eyes have keys of their own, and forgetting a person of their source must reach them."""
    note_subjects(eyes.store, origin.dataset.root, eyes.keys, eyes.design.samples["subject"].tolist())


def side_findings(state: RunState, run: Run, levels: Sequence[Level]) -> Iterator[Finding]:
    person = np.full(len(run.samples), state.comparisons.person[0])
    person[state.design.samples[SOURCE_ROW]] = state.comparisons.person
    left = (run.samples["side"] == "left").to_numpy()

    def blocks(method: str, subset: str, same: bool) -> Iterator[ScoreBlock]:
        for block in run.blocks(method, subset=subset):
            wanted = (left[block.probes, None] == left[block.references]) == same
            yield replace(block, kinds=block.kinds * wanted)

    def measured(method: str, level: Level) -> Measurement:
        if level == "either":
            return headline(state, method)
        return average(
            [
                measure(
                    partial(blocks, method, subset, level == "same"),
                    Population(person=person, symmetric=state.comparisons.pairings[number].symmetric),
                    state.experiment.measure,
                )
                for subset, number in headline_subsets(state).items()
            ]
        )

    for method in run.methods:
        yield from compared_with_first("side", method, {level: measured(method, level) for level in levels})
