"""A run's covariates, and each method's study of them, which rides on the passes that measure it."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from periopipe.covariates.columns import GAPS, Columns, label_columns
from periopipe.covariates.estimates import MEASURED, from_images
from periopipe.covariates.factors import Factor
from periopipe.covariates.findings import Breakdown, Origin
from periopipe.covariates.study import Study, StudyScan, StudyTally
from periopipe.errors import UserError
from periopipe.metrics.blocks import Population
from periopipe.metrics.kernels import Array
from periopipe.settings import suggestion
from periopipe.store.files import read_checked, write_checked
from periopipe.store.keys import content_key, key_of

if TYPE_CHECKING:
    from periopipe.pipeline.state import RunState

# Raise this whenever the same scores and factors would give another breakdown.
_BREAKDOWN_VERSION = 2


class Breakdowns:
    def __init__(self, state: RunState) -> None:
        self._state, comparisons = state, state.comparisons
        # The pairings behind the headline figures. Their pairs are pooled.
        self.pairings = range(len(comparisons.pairings) if comparisons.headline == "mean" else 1)
        self._symmetric = all(comparisons.pairings[number].symmetric for number in self.pairings)
        self._columns = Columns(person=comparisons.person, lead=comparisons.lead, symmetric=self._symmetric)
        samples = state.design.samples
        self._samples = samples[[name for name in samples.columns if not name.startswith("_")]]
        known = [*label_columns(self._samples), *GAPS, *MEASURED]
        for name in state.experiment.covariates or ():
            if name not in known:
                raise UserError(f"Unknown covariate '{name}'. {suggestion(name, known)}")
        self.found: dict[str, Breakdown] = {}
        self.scans: dict[str, StudyScan] = {}
        self._studies: dict[str, tuple[Study, str]] = {}

    @cached_property
    def measured(self) -> dict[str, tuple[Origin, Array]]:
        state = self._state
        if not state.experiment.methods:
            return {}
        chosen = state.experiment.covariates
        labels = [name for name in label_columns(self._samples) if self._samples[name].notna().any()]
        labels = labels if chosen is None else [name for name in labels if name in MEASURED]
        return from_images(state.observations, state.eyes & state.usable()[:, None], labels)

    @cached_property
    def factors(self) -> list[Factor]:
        return self._columns.factors(self._samples, self.measured, self._state.experiment.covariates)

    def notes(self) -> list[str]:
        pooled = ["Covariates, errors by person and calibration pool the pairs of all splits."]
        return self._columns.notes + (pooled if len(self.pairings) > 1 else [])

    def begin(self, name: str, measurements_key: str) -> None:
        state, comparisons = self._state, self._state.comparisons
        place = state.store.place("measurements", key_of(_BREAKDOWN_VERSION, measurements_key, self._key))
        if stored := read_checked(place):
            self.found[name] = Breakdown.from_bytes(stored)
            return
        counts = [comparisons.pairings[number].count() for number in self.pairings]
        study = Study(
            self.factors,
            Population(person=comparisons.person, symmetric=self._symmetric),
            pairs=(sum(genuine for genuine, _ in counts), sum(impostor for _, impostor in counts)),
            order=self._order,
            seed=state.experiment.measure.seed,
        )
        self._studies[name] = study, place

    def waiting(self) -> list[str]:
        return [name for name, (study, _) in self._studies.items() if not study.done]

    def plan_pass(self, threshold_ranges: Mapping[str, tuple[float, float] | None]) -> None:
        planned = {name: self._studies[name][0].next_pass(span) for name, span in threshold_ranges.items()}
        self.scans = {name: scan for name, scan in planned.items() if scan is not None}

    def finish_pass(self, totals: dict[str, StudyTally]) -> None:
        for name in self.scans:
            self._studies[name][0].finish_pass(totals.pop(name))
        self.scans = {}

    def conclude(self, thresholds: Mapping[str, float | None]) -> None:
        while self._studies:
            name, (study, place) = self._studies.popitem()
            self.found[name] = study.result(thresholds[name])
            write_checked(place, self.found[name].to_bytes())

    @cached_property
    def _order(self) -> Array:
        return np.argsort(np.array(self._state.keys))

    @cached_property
    def _key(self) -> str:
        return key_of(
            [
                factor.__getstate__()
                | {"code": content_key(factor.code), "cell_of": content_key(factor.cell_of)}
                for factor in self.factors
            ]
        )
