"""Counts of scores by person and by slot between a few cuts: all that the intervals need to know."""

from collections.abc import Iterable
from functools import cache, cached_property, lru_cache
from statistics import NormalDist

import numpy as np

from periopipe.metrics import kernels
from periopipe.metrics.batches import Batch
from periopipe.metrics.counting import bin_edges
from periopipe.metrics.kernels import INFINITE_SIZE, SPLIT_BIN, Array
from periopipe.metrics.ladder import Ladder
from periopipe.metrics.scan import BuildsTables, Table

MOST_UNITS = 512
REPLICATES = 1000
BLURRED_SHARE, BLURRED_SCORES = 0.25, 16


@cache
def normal_levels(low: float, high: float, step: float) -> Array:
    """Rates that are evenly spaced on the axis of a DET plot, with 0 and 1."""
    return np.array([0, *(NormalDist().cdf(deviate) for deviate in np.arange(low, high, step)), 1])


def level_boundaries(ladder: Ladder, fmr_levels: Array, fnmr_levels: Array) -> Array:
    """For each level, the boundary nearest to it at which the rate does not exceed it."""
    at_fmr = np.searchsorted(ladder.below[0], ladder.impostor - np.floor(fmr_levels * ladder.impostor))
    at_fnmr = np.searchsorted(ladder.below[1], np.floor(fnmr_levels * ladder.genuine), "right") - 1
    return np.concatenate([at_fmr, at_fnmr])


def choose_cuts(ladder: Ladder, fmr_targets: Iterable[float], thresholds: Iterable[float] = ()) -> Array:
    """Thresholds along both rates, around each operating point and each crowded cell, and the fixed ones."""
    cells = [*ladder.crowded]
    if ladder.impostor:
        cells += [ladder.last_rejected(target) for target in fmr_targets]
        cells += [ladder.crossing()] if ladder.genuine else []
    levels = level_boundaries(ladder, normal_levels(-5.5, 3, 0.17), normal_levels(-3.5, 3.5, 0.2))
    boundaries = np.concatenate([levels, cells, np.add(cells, 1)]).astype(np.intp)
    inner = boundaries[(boundaries > 0) & (boundaries < len(ladder.low))]
    return np.unique(np.concatenate([ladder.low[inner], list(thresholds)]) + 0.0)


def slot_of_cells(ladder: Ladder, cuts: Array) -> Array:
    firsts = np.searchsorted(ladder.low, cuts)
    return np.arange(len(cuts) + 1).repeat(np.diff(firsts, prepend=0, append=len(ladder.low)))


def is_blurred(ladder: Ladder, cuts: Array) -> bool:
    """Whether much of one kind lies in one slot without being tied, as when scores crowd in one bin."""
    firsts = np.unique(np.append(0, np.searchsorted(ladder.low, cuts)))
    counts, firsts = ladder.counts, firsts[firsts < len(ladder.low)]
    untied = np.add.reduceat(counts, firsts, axis=1) - np.maximum.reduceat(counts, firsts, axis=1)
    return bool((untied > np.maximum(BLURRED_SHARE * ladder.below[:, -1:], BLURRED_SCORES)).any())


@lru_cache(maxsize=2)
def _signs(seed: int, units: int) -> Array:
    signs = np.random.default_rng([seed, 1]).integers(2, size=(REPLICATES, units)) * 2.0 - 1
    signs.flags.writeable = False
    return signs


class Units:
    """The people, dealt at random into the units that are resampled: one each unless there are very many."""

    def __init__(self, person: Array, seed: int, most: int = MOST_UNITS) -> None:
        names, self.person = np.unique(person, return_inverse=True)
        self.people, self.seed = len(names), seed
        self.count = min(self.people, most)
        dealt = np.random.default_rng([seed, 0]).permutation(self.people) % most
        self.of_sample = dealt.astype(np.uint16)[self.person]

    @property
    def signs(self) -> Array:
        """(replicates, units): +1 counts a unit twice in a replicate, and -1 leaves it out."""
        return _signs(self.seed, self.count)

    def people_among(self, samples: Array) -> int:
        return len(np.unique(self.person[samples]))


class UnitCounts(BuildsTables):
    """A table (3, units, slots + 1), whose last slot takes NaN.

    Its first two planes count each impostor score for both of its units, by whether the other unit is even
    or odd. The third counts genuine scores.
    """

    def __init__(self, units: Units, cuts: Array) -> None:
        self.unit_of_sample, self.units, self.cuts = units.of_sample, units.count, cuts

    @cached_property
    def _look_up(self) -> tuple[int, Array, Array]:
        """The first size of a table of slots by bin, the table, and the cuts."""
        cuts, negative = self.cuts, self.cuts < 0
        sizes = np.array([kernels.size_range(cut)[0] for cut in cuts[:, None]], np.intp)
        # The table's outer bins hold no cut, so they can stand for all those beyond them.
        last = min(int(sizes.max(initial=0)) + 1, INFINITE_SIZE)
        first = max(int(sizes.min(initial=last)) - 1, 0)
        places = negative.astype(np.intp), sizes - first
        in_bin = np.zeros((2, last - first + 2), np.uint16)
        np.add.at(in_bin, places, 1)
        slots = in_bin.cumsum(axis=1, dtype=np.uint16)
        below_zero = int(np.count_nonzero(negative))
        slots[0] += below_zero
        slots[1] = below_zero - (slots[1] - in_bin[1])
        slots[:, -1] = len(cuts) + 1
        split = cuts > bin_edges(negative, sizes)[0]
        slots[places[0][split], places[1][split]] = SPLIT_BIN
        return first, slots, cuts

    def start(self) -> Table:
        return Table(3, self.units, len(self.cuts) + 2)

    def add(self, total: Table, batch: Batch) -> None:
        assert batch.probes is not None and batch.references is not None
        rows, columns = self.unit_of_sample.take(batch.probes), self.unit_of_sample.take(batch.references)
        if batch.scores.ndim == 2:
            kernels.count_units(batch.scores, rows, columns, *self._look_up, total.values)
        else:
            kernels.count_listed_units(
                batch.scores, rows, columns, batch.genuine, *self._look_up, total.values
            )
