"""Whom a run's models, cohorts and fusions learn from. No choice depends on the order of the samples."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from periopipe.errors import UserError
from periopipe.learning.crossfitting import Division, Flags, groups_for
from periopipe.methods.method import Method
from periopipe.protocols.drawing import shuffled
from periopipe.protocols.rules import joint_codes
from periopipe.store.keys import key_of

if TYPE_CHECKING:
    from periopipe.pipeline.state import RunState

Rows = NDArray[np.int32]

# Fusion is fitted on the pairs among at most this many samples.
DEVELOPMENT_SAMPLES = 600
# A model is fitted on at most this many bytes of templates, counted as float32.
TRAINING_BYTES = 2**30
# Where not all samples fit, people are taken with this many each before anyone gives more.
_SAMPLES_A_TURN = 6
_FEWEST_TO_FUSE = 3


class People:
    def __init__(self, state: RunState) -> None:
        self._state = state
        self._person = state.comparisons.person
        self.compared = state.comparisons.lead >= 0
        self.notes: list[str] = []

    @cached_property
    def development(self) -> Flags:
        """The samples among which each fusion finds its pairs. They are scored once, for all slots."""
        chosen = np.zeros(len(self._person), bool)
        rows = self.ordered(np.any(self.division.training, axis=0))
        chosen[rows[np.lexsort((~self._mated[rows], self._turn[rows]))][:DEVELOPMENT_SAMPLES]] = True
        return chosen

    def count(self, samples: Flags | Rows) -> int:
        return len(np.unique(self._person[samples]))

    def ordered(self, samples: Flags) -> Rows:
        return self._by_turns[samples[self._by_turns]]

    def spread(self, samples: Flags, most: int) -> Rows:
        """At most so many of the samples, from as many people as leaves each a few."""
        return self.ordered(samples)[:most]

    def halves(self, samples: Flags) -> tuple[Flags, Flags]:
        """Two sets with no person in common. The second has the people who come first in `development`."""
        people = np.unique(self._lot[samples])
        mated = np.unique(self._lot[samples & self._mated])
        # Where most people have one image, each half still needs its share of those who give genuine pairs.
        held_out = np.concatenate([mated[: max(len(mated) // 2, 1)], np.setdiff1d(people, mated)])
        held_out = held_out[: min(len(people) // 2, DEVELOPMENT_SAMPLES // _SAMPLES_A_TURN)]
        second = samples & np.isin(self._lot, held_out)
        return samples & ~second, second

    def training_rows(self, method: Method, samples: Flags) -> Rows:
        if method.closed_set:
            return self.ordered(samples)
        if (people := self.count(samples)) < 2:
            raise _too_few_people(method, people, 2)
        return self.spread(samples, TRAINING_BYTES // self.bytes_a_sample(method))

    def bytes_a_sample(self, method: Method) -> int:
        extractor = method.extractor
        features = extractor.template_bytes() // extractor.template_type().itemsize
        return 4 * features * (2 if self._state.has_faces else 1) * (1 + len(method.augment))

    def gallery(self, number: int, method: str) -> Flags:
        comparisons = self._state.comparisons
        pairing = comparisons.pairings[number]
        if (pairing.probes & pairing.references).any():
            raise UserError(
                f"'{method}' is a closed-set classifier: it trains on a gallery that holds no probe. "
                "Choose --protocol splits or gallery-probe, or give the samples those roles."
            )
        return self.compared & pairing.references[comparisons.lead]

    def key(self, rows: Rows) -> str:
        """Of these samples in this order, and of which of them are one person."""
        _, first, person = np.unique(self._person[rows], return_index=True, return_inverse=True)
        return key_of([self._state.keys[row] for row in rows.tolist()], first[person].tolist())

    @cached_property
    def _lot(self) -> Rows:
        """Each sample's person's place in a seeded order of names."""
        subjects = self._state.design.samples["subject"].tolist()
        order = shuffled(subjects, self._state.experiment.protocol.seed, "learning")
        place = {subject: number for number, subject in enumerate(order)}
        return np.array([place[subject] for subject in subjects], np.int32)

    @cached_property
    def _mated(self) -> Flags:
        """The samples of people who have two of one side, and so a genuine pair."""
        side = self._state.design.samples["side"].factorize()[0]
        eye, usable = joint_codes(self._lot, side), self.compared | self._state.comparisons.training
        repeated = np.bincount(eye[usable], minlength=len(eye))[eye] > 1
        return np.isin(self._lot, self._lot[repeated])

    @cached_property
    def _by_person(self) -> Rows:
        return np.lexsort((np.array(self._state.keys), self._lot)).astype(np.int32)

    @cached_property
    def _turn(self) -> Rows:
        lots, turn = self._lot[self._by_person], np.empty_like(self._lot)
        turn[self._by_person] = (np.arange(len(lots)) - np.searchsorted(lots, lots)) // _SAMPLES_A_TURN
        return turn

    @cached_property
    def _by_turns(self) -> Rows:
        return self._by_person[np.argsort(self._turn[self._by_person], kind="stable")]

    @cached_property
    def division(self) -> Division:
        state, comparisons = self._state, self._state.comparisons
        needs = list(_needs(state))
        if not needs:
            return Division.single(comparisons.training)
        division, words = self._division()
        people = min(map(self.count, division.training))
        if people < _FEWEST_TO_FUSE and not any(needs):
            self.notes.append(
                "There are too few people to hold any out, so the fusion's score ranges are those of the "
                "tested people."
            )
            return Division.single(self.compared | comparisons.training)
        if people < 2:
            raise UserError(
                f"There are too few people to learn from: {words}, which leaves {people}. "
                "Add people, or choose methods that learn nothing."
            )
        self.notes.append(f"No model has seen a person whom it scores: {words} (at least {people:,} people).")
        return division

    def _division(self) -> tuple[Division, str]:
        comparisons, folds = self._state.comparisons, self._state.experiment.learning_folds
        if comparisons.training.any():
            return Division.single(comparisons.training), "models are fitted on the training rows"
        if comparisons.fold.max() > 0:
            division = Division.within_folds(comparisons.fold, self.compared)
            return division, "each fold is scored by models fitted on the other folds"
        place = np.searchsorted(np.unique(self._lot[self.compared]), self._lot)
        division = Division.across_folds((place % groups_for(folds)).astype(np.int32), folds, self.compared)
        return (
            division,
            f"people are split into {folds} folds, and each pair's models are fitted on {folds - 2}",
        )

    def fewest_to_learn_from(self) -> int:
        return min(map(self.count, self._division()[0].training))


def choose_fallbacks(state: RunState) -> None:
    """Put its fallback, under its own name, in the place of each method that has too few people."""
    if not any(method.fewest_people for method in state.experiment.methods):
        return
    people, chosen = People(state).fewest_to_learn_from(), []
    state.notes.clear()
    for method in state.experiment.methods:
        while people < (needed := method.fewest_people * (2 if state.experiment.fuse else 1)):
            if method.fallback is None:
                raise _too_few_people(method, people, needed)
            state.notes.append(
                f"There are too few people for '{method.name}' to learn from ({people}, once the tested ones "
                f"are set aside; it needs {needed}), so its figures are those of '{method.fallback.name}'."
            )
            method = method.fallen_back()
        chosen.append(method)
    state.methods = tuple(chosen)


def _too_few_people(method: Method, people: int, needed: int) -> UserError:
    return UserError(
        f"'{method.name}' has too few people to learn from ({people}) once the tested ones are set aside; "
        f"it needs {needed}. Add people, or choose a method that learns nothing, such as miller."
    )


def _needs(state: RunState) -> Iterator[bool]:
    """For everything that is fitted on other people: whether it cannot do without them."""
    if state.experiment.fuse:
        yield state.experiment.fuse.needs_other_people
    waiting = list(state.methods)
    while waiting:
        method = waiting.pop()
        waiting += method.parts
        if method.parts:
            yield bool(method.fuse and method.fuse.needs_other_people)
        elif (method.learn or method.cohort) and not method.closed_set:
            yield True
