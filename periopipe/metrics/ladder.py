"""The pooled scores as counts in ordered cells, and the operating points that follow from them.

Boundary k accepts cells k and above. The counts at every boundary are exact, so an operating point is exact
once the few cells around it hold one value each. All comparisons of rates are made on Python integers.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from periopipe.metrics.kernels import Array

CROWDED_SHARE = 0.05  # a cell with more of one kind than this is too coarse for curves and intervals


class Errors(NamedTuple):
    threshold: float | None  # None: only rejecting everything will do, and a score of +inf prevents that
    false_matches: int
    false_non_matches: int


def allowed_errors(target: float, trials: int) -> int:
    """The most errors whose rate is at most `target`."""
    return bisect_right(range(trials + 1), target, key=lambda errors: errors / trials) - 1


@dataclass(frozen=True, eq=False)
class Ladder:
    low: Array  # every score of a cell lies in [low, high]; no cell is empty
    high: Array
    counts: Array  # (2, cells): impostor and genuine

    @classmethod
    def of(cls, *, genuine: Array, impostor: Array) -> Self:
        """A cell for each distinct score, for the few scores that fit in memory twice. Takes no NaN."""
        values, cell = np.unique(np.concatenate([impostor, genuine]) + 0.0, return_inverse=True)
        counts = [np.bincount(part, minlength=len(values)) for part in np.split(cell, [len(impostor)])]
        return cls(values, values, np.stack(counts))

    @cached_property
    def below(self) -> Array:
        """(2, cells + 1): the scores of each kind that each boundary rejects."""
        return np.cumulative_sum(self.counts, axis=1, include_initial=True)

    @cached_property
    def impostor(self) -> int:
        return int(self.below[0, -1])

    @cached_property
    def genuine(self) -> int:
        return int(self.below[1, -1])

    def equal_error(self) -> Errors:
        """The candidate with the least |FMR - FNMR|. Needs scores of both kinds."""
        lower = self.crossing()
        higher = lower + 1
        is_last = self.below[0, higher] == self.impostor or self.below[1, higher] == self.genuine
        advantage = self._gap(lower) + self._gap(higher)
        boundary = higher if advantage > 0 or (advantage == 0 and not is_last) else lower
        accepted = float(self.low[boundary])
        if boundary == 0:
            return self._errors(accepted, boundary)
        rejected = float(self.high[boundary - 1])
        middle = (rejected + accepted) / 2
        if math.isinf(middle):
            middle = rejected / 2 + accepted / 2
        # Between neighbouring floats, or above -inf, no midpoint parts the two.
        return self._errors(middle if middle > rejected else accepted, boundary)

    def at_fmr(self, target: float) -> Errors:
        """The lowest FNMR with FMR <= target. Needs impostor scores."""
        boundary = self.last_rejected(target) + 1
        if self.below[0, boundary] < self.impostor:
            return self._errors(float(self.low[boundary]), boundary)
        top = float(self.high[boundary - 1])
        return self._errors(None if top == math.inf else math.nextafter(top, math.inf), boundary)

    def crossing(self) -> int:
        """The cell within which FMR falls to FNMR."""
        return bisect_left(range(len(self.low) + 1), True, key=lambda boundary: self._gap(boundary) <= 0) - 1

    def last_rejected(self, target: float) -> int:
        """The cell of the highest impostor score that the target FMR must reject; -1 if there is none."""
        rejected = self.impostor - allowed_errors(target, self.impostor)
        return int(np.searchsorted(self.below[0], rejected)) - 1

    @cached_property
    def crowded(self) -> Array:
        return np.flatnonzero((self.counts > CROWDED_SHARE * self.below[:, -1:]).any(axis=0))

    def unsettled(self, *, eer: bool, fmr_targets: Iterable[float], crowded: bool = False) -> Array:
        """The cells that must be split before these figures are exact."""
        cells = list(self.crowded) if crowded else []
        if eer and self.genuine and self.impostor:
            crossing = self.crossing()
            cells += [crossing - 1, crossing, crossing + 1]
        for target in fmr_targets if self.impostor else ():
            rejected = self.last_rejected(target)
            cells += [rejected, rejected + 1]
        inside = np.array(sorted({cell for cell in cells if 0 <= cell < len(self.low)}), np.intp)
        return inside[self.low[inside] < self.high[inside]]

    def _gap(self, boundary: int) -> int:
        """FMR - FNMR, times both counts."""
        _, false_matches, false_non_matches = self._errors(None, boundary)
        return false_matches * self.genuine - false_non_matches * self.impostor

    def _errors(self, threshold: float | None, boundary: int) -> Errors:
        return Errors(threshold, self.impostor - int(self.below[0, boundary]), int(self.below[1, boundary]))
