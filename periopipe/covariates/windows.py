"""From the sampled pairs to a narrow range of scores that should hold each cell's equal error.

The second pass keeps the scores inside these windows and only counts the rest. It then shows whether a window
held the crossing, so the sample decides how much is kept, but never a figure.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from periopipe.covariates.factors import Factor
from periopipe.covariates.sampling import Pairs
from periopipe.metrics.intervals import ratio
from periopipe.metrics.kernels import Array

TOP_STEP = 2**15 - 1  # no score reaches it; steps count from 1, and leave a spare bit in a uint16
# How many standard errors a window reaches, on the first try and after each miss.
REACHES = (5.0, 25.0, math.inf)
_MOST_SLOTS = 1024


def ordered_bits(values: Array) -> Array:
    """Integers in the order of the float32 values, equal where those are."""
    bits = (values + np.float32(0)).view(np.int32).astype(np.int64)
    return np.where(bits < 0, -(bits & 0x7FFFFFFF), bits)


@dataclass(frozen=True)
class Grid:
    """Scores as rising steps: even ones within `spread` of 0, and relative ones beyond, to bear outliers."""

    spread: np.float32
    first: int
    last: int
    shift: int

    @classmethod
    def over(cls, kinds: Sequence[Pairs]) -> Self:
        scores = np.concatenate([pairs.thinned(10_000).scores for pairs in kinds])
        finite = (
            np.sort(scores[np.isfinite(scores)]) if np.isfinite(scores).any() else np.zeros(1, np.float32)
        )
        outliers, quarter = len(finite) // 2000, len(finite) // 4
        spread = np.float32(finite[-1 - quarter] / 16 - finite[quarter] / 16)
        first, last = cls(spread, 0, 0, 0)._keys(finite[[outliers, -1 - outliers]]).tolist()
        return cls(spread, first, last, ((last - first) // (TOP_STEP - 1)).bit_length())

    def steps(self, scores: Array) -> Array:
        """What `kernels.grade` finds on the workers."""
        keys = self._keys(scores).clip(self.first, self.last)
        keys -= self.first  # may wrap around, which the unsigned view undoes
        return (keys.view(np.uint32) >> self.shift).astype(np.int16) + 1

    def _keys(self, scores: Array) -> Array:
        with np.errstate(over="ignore"):
            size = (np.abs(scores) + self.spread).view(np.int32)
        size -= self.spread.view(np.int32)
        size *= 1 - 2 * (scores < 0).view(np.int8)
        return size


@dataclass(frozen=True, eq=False)
class Windows:
    """Steps of a grid, with an entry for each cell of all factors. A window is [start, end)."""

    grid: Grid
    starts: Array  # (reaches, cells)
    ends: Array
    centre: Array  # the step at which the two error rates are nearest, inside every window
    fmr_weight: Array  # the share of a change in FMR that the EER follows; it follows FNMR by the rest

    @classmethod
    def plan(cls, factors: Sequence[Factor], kinds: Sequence[Pairs], strides: tuple[int, int]) -> Self:
        """`kinds` are the sampled impostor and genuine pairs."""
        grid = Grid.over(kinds)
        steps = [grid.steps(pairs.scores) for pairs in kinds]
        edges = np.unique(np.concatenate([[1, TOP_STEP], *map(_even_edges, steps)]))
        slot_of_step = np.searchsorted(edges, np.arange(TOP_STEP + 1), "right") - 1
        below = [
            _count_below(factors, pairs, slot_of_step.take(some), len(edges))
            for pairs, some in zip(kinds, steps, strict=True)
        ]
        totals = [counts[:, -1:] for counts in below]
        fmr, fnmr = 1 - ratio(below[0], totals[0]), ratio(below[1], totals[1])
        gap = fmr - fnmr
        starts, ends = [], []
        for reach in REACHES:
            doubt = _doubt((fmr, fnmr), totals, strides, reach)
            starts.append(edges[_last(gap - doubt > 0)])
            ends.append(edges[-1 - _last((gap + doubt < 0)[:, ::-1])])
        crossing = np.minimum(_last(gap > 0), len(edges) - 2)
        rows = np.arange(len(gap))
        nearest = crossing + (gap[rows, crossing] + gap[rows, crossing + 1] > 0)
        centre = edges[nearest].clip(starts[0], ends[0])
        # Such a cell seldom has an EER, and its window would be all of its scores.
        without = (totals[1][:, 0] == 0) | ((totals[0][:, 0] == 0) & (strides[0] == 1))
        starts[0], ends[0] = np.where(without, centre, starts[0]), np.where(without, centre, ends[0])
        weight = _fmr_weight(fmr, fnmr, nearest, np.minimum(*totals))
        return cls(grid, np.array(starts), np.array(ends), centre, weight)


def _even_edges(steps: Array) -> Array:
    """Edges that share the scores out evenly. A crowded step gets a slot of its own."""
    counts = np.bincount(steps, minlength=1)
    slots = int(np.clip(math.isqrt(len(steps)), 64, _MOST_SLOTS))
    cuts = np.searchsorted(counts.cumsum(), np.linspace(0, len(steps), slots + 1)[1:])
    return np.concatenate([cuts + 1, np.flatnonzero(counts > len(steps) / slots)])


def _count_below(factors: Sequence[Factor], pairs: Pairs, slots: Array, edges: int) -> Array:
    """(cells, edges): the pairs below each edge."""
    probes, references = pairs.probes.astype(np.intp), pairs.references.astype(np.intp)
    tables = [np.empty((0, edges), np.int64)]
    for factor in factors:
        places = np.multiply(factor.cells_of(probes, references), edges, dtype=np.intp)
        places += slots
        counts = np.bincount(places, minlength=(len(factor.cells) + 1) * edges).reshape(-1, edges)[:-1]
        tables.append(counts.cumsum(axis=1) - counts)
    return np.concatenate(tables)


def _doubt(rates: Sequence[Array], totals: Sequence[Array], strides: tuple[int, int], reach: float) -> Array:
    """By how much the sample's FMR - FNMR may be off. It allows for rounding where nothing is sampled."""
    if math.isinf(reach):
        return np.array(math.inf)
    variance, unseen = np.array(0.0), np.array(1e-12)
    for rate, total, stride in zip(rates, totals, strides, strict=True):
        if stride > 1:
            variance = variance + ratio(rate * (1 - rate), total)
            unseen = unseen + ratio(reach**2 / 2, total, 2.0)
    return reach * np.sqrt(variance) + unseen


def _last(flags: Array) -> Array:
    """The last column that is set in each row, or 0."""
    return (flags * np.arange(flags.shape[1])).max(axis=1)


def _fmr_weight(fmr: Array, fnmr: Array, at: Array, fewest: Array) -> Array:
    """From the slopes of the two rates, over a span that holds some errors."""
    rows, gap = np.arange(len(at)), fmr - fnmr
    span = (fmr[rows, at] + fnmr[rows, at])[:, None] / 2 + ratio(2, fewest)
    before, after = _last(gap > span), -1 - _last((gap < -span)[:, ::-1])
    rise = fnmr[rows, after] - fnmr[rows, before]
    return ratio(rise, rise + fmr[rows, before] - fmr[rows, after], 0.5)
