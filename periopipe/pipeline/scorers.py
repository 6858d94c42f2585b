"""A run's methods as keyed recipes for scores. Every key holds the keys before it, so nothing stale is found.

A method that learns has a recipe for each slot of the division of people, and a closed-set classifier has one
for each gallery. Recipes with equal keys are one recipe, so shared parts are computed once.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from periopipe.experiment import EMBEDDINGS, FUSION
from periopipe.learning.fusion import FUSION_VERSION, FusionSettings
from periopipe.matching.comparators import Comparator
from periopipe.methods.method import Cohort, Method
from periopipe.pipeline.addresses import template_key
from periopipe.pipeline.people import People, Rows
from periopipe.store.keys import key_of

if TYPE_CHECKING:
    from periopipe.pipeline.state import RunState

# Raise this when models are fitted, or the eyes' scores are put together, in another way.
_SCORING_VERSION = 1


@dataclass(frozen=True, eq=False)
class Fitting:
    """A method's learners, fitted on some samples. Its key names the model and its templates."""

    key: str
    method: Method
    training: Rows


@dataclass(frozen=True, eq=False)
class Compared:
    """Scores from comparing templates."""

    key: str
    method: Method | None  # None for the user's embeddings
    comparator: Comparator
    templates: str  # the key of the shelf that holds them
    fitting: Fitting | None
    cohort: Cohort | None
    cohort_rows: Rows
    scored: NDArray[np.bool_]  # the samples that it may be asked about

    @property
    def needed(self) -> NDArray[np.bool_]:
        needed = self.scored.copy()
        needed[self.cohort_rows] = True
        return needed


@dataclass(frozen=True, eq=False)
class Fused:
    """Scores from other scores. Its key also names its model."""

    key: str
    settings: FusionSettings
    names: tuple[str, ...]
    inputs: tuple[Scorer, ...]
    # The same methods as `inputs`, having learned from none of the people in `development_rows`.
    development: tuple[Scorer, ...]
    development_rows: Rows


Scorer = Compared | Fused


class Scorers:
    def __init__(self, state: RunState) -> None:
        self._state = state
        self.people = People(state)
        self._made: dict[object, Scorer] = {}
        self._methods: dict[str, Method | None] = {method.name: method for method in state.methods}
        if state.experiment.embeddings:
            self._methods[EMBEDDINGS] = None
        self.names = [*self._methods, *([FUSION] if state.experiment.fuse else [])]

    def of(self, name: str, slot: int, pairing: int) -> Scorer:
        if (name, slot, pairing) not in self._made:
            self._made[name, slot, pairing] = self._top(name, slot, pairing)
        return self._made[name, slot, pairing]

    def table(self, name: str) -> list[list[Scorer]]:
        """By pairing, then by slot."""
        slots, pairings = (
            range(len(self.people.division.training)),
            range(len(self._state.comparisons.pairings)),
        )
        return [[self.of(name, slot, pairing) for slot in slots] for pairing in pairings]

    def all(self) -> list[Scorer]:
        """Every recipe once, each after those that it is made from."""
        tops = dict.fromkeys(scorer for name in self.names for row in self.table(name) for scorer in row)
        return list(dict.fromkeys(scorer for top in tops for scorer in _walk(top)))

    def _top(self, name: str, slot: int, pairing: int) -> Scorer:
        division, method = self.people.division, self._methods.get(name)
        if method and method.closed_set:
            return self._compared(method, self.people.gallery(pairing, name), self.people.compared, None)
        if pairing:
            return self.of(name, slot, 0)
        training, scored = division.training[slot], division.scored_in(slot) & self.people.compared
        if name == FUSION and (settings := self._state.experiment.fuse):
            return self._fused(settings, self._methods, training, scored, None)
        return self._scorer(method, training, scored, None)

    def _scorer(
        self,
        method: Method | None,
        training: NDArray[np.bool_],
        scored: NDArray[np.bool_],
        cohort: Cohort | None,
    ) -> Scorer:
        if method and method.parts:
            parts = {part.name: part for part in method.parts}
            return self._fused(method.fuse or FusionSettings(), parts, training, scored, cohort)
        return self._compared(method, training, scored, cohort)

    def _fused(
        self,
        settings: FusionSettings,
        methods: dict[str, Method] | dict[str, Method | None],
        training: NDArray[np.bool_],
        scored: NDArray[np.bool_],
        cohort: Cohort | None,
    ) -> Scorer:
        cohort = Cohort() if settings.normalise == "cohort" else cohort
        leaves = [leaf for method in methods.values() if method for leaf in method.leaves()]
        held_out, learns = training, bool(cohort) or any(leaf.learn or leaf.cohort for leaf in leaves)
        scored = scored if learns else scored | self.people.development
        inputs = development = tuple(
            self._scorer(each, training, scored, cohort) for each in methods.values()
        )
        if learns:
            # A model's scores on its own training people are too good to weigh it by.
            inner, held_out = self.people.halves(training)
            development = tuple(
                self._scorer(each, inner, self.people.development, cohort) for each in methods.values()
            )
        rows = self.people.ordered(held_out & self.people.development)
        keys = [[scorer.key for scorer in scorers] for scorers in (inputs, development)]
        key = key_of(_SCORING_VERSION, FUSION_VERSION, settings, list(methods), keys, self.people.key(rows))
        return self._made.setdefault(key, Fused(key, settings, tuple(methods), inputs, development, rows))

    def _compared(
        self,
        method: Method | None,
        training: NDArray[np.bool_],
        scored: NDArray[np.bool_],
        cohort: Cohort | None,
    ) -> Scorer:
        state, fitting = self._state, None
        comparator = method.comparator if method else state.experiment.metric
        assert comparator is not None
        templates = template_key(state, method.extractor) if method else state.embeddings_key
        eyes = method and (state.experiment.quality, state.experiment.eyes, method.eyes, state.has_faces)
        if method and method.learn:
            rows = self.people.training_rows(method, training)
            steps = (method.learn, method.augment, comparator)
            templates = key_of(_SCORING_VERSION, templates, steps, eyes, self.people.key(rows))
            fitting = Fitting(templates, method, rows)
        cohort = (method and method.cohort) or cohort
        cohort_rows = self.people.spread(training, cohort.size) if cohort else np.empty(0, np.int32)
        steps_after = (comparator, eyes, method and method.join, cohort)
        key = key_of(_SCORING_VERSION, templates, steps_after, self.people.key(cohort_rows))
        made = Compared(key, method, comparator, templates, fitting, cohort, cohort_rows, scored.copy())
        compared = self._made.setdefault(key, made)
        assert isinstance(compared, Compared)
        np.logical_or(compared.scored, scored, out=compared.scored)
        return compared


def _walk(scorer: Scorer) -> Iterator[Scorer]:
    if isinstance(scorer, Fused):
        for each in dict.fromkeys((*scorer.inputs, *scorer.development)):
            yield from _walk(each)
    yield scorer


def with_inputs(scorer: Scorer) -> Iterator[Scorer]:
    """The recipes whose blocks are stored for this one's sake, itself included."""
    yield scorer
    if isinstance(scorer, Fused):
        for each in scorer.inputs:
            yield from with_inputs(each)
