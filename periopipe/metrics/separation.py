"""d-prime and AUC, from integer sums, so that the order of the scores cannot change a digit."""

import math
import operator
import sys
from fractions import Fraction
from functools import cached_property

import numpy as np

from periopipe.metrics import kernels
from periopipe.metrics.batches import Batch
from periopipe.metrics.kernels import FIXED_POINT_BITS, Array
from periopipe.metrics.ladder import Ladder
from periopipe.metrics.scan import BuildsTables, Fold, Table

EXACT_AUC_GENUINE = 250_000  # every task of the second pass is sent the genuine scores
BUCKETS_PER_SCORE, MOST_BUCKETS = 32, 1 << 19


class Extremes:
    """For each kind, minus the lowest score and the highest."""

    def start(self) -> Table:
        return Table(2, 2, maxima=True)

    def add(self, total: Table, batch: Batch) -> None:
        known = total.values[batch.kind]
        np.fmax(known, [-np.fmin.reduce(batch.flat), np.fmax.reduce(batch.row_tops)], out=known)


class Moments:
    """Each kind's count, and the sums of its scores and their squares in fixed point across its range."""

    def __init__(self, extremes: Array) -> None:
        self.centres, self.scales = [], []
        for negated_low, high in extremes.tolist():
            centre = high if high == -negated_low else high / 2 - negated_low / 2
            _, exponent = math.frexp(max(high - centre, centre + negated_low))
            self.centres.append(centre)
            self.scales.append(math.ldexp(1, -max(exponent, -1000)))

    def start(self) -> Fold[Array]:
        return Fold(np.zeros((2, 3), object), operator.add)

    def add(self, total: Fold[Array], batch: Batch) -> None:
        count, *limbs = kernels.sum_powers(batch.flat, self.centres[batch.kind], self.scales[batch.kind])
        sums = [count, (limbs[0] << 32) + limbs[1], (limbs[2] << 32) + limbs[3]]
        total.value[batch.kind] += np.array(sums, object)

    def d_prime(self, total: Fold[Array]) -> float | None:
        means, variances = [], []
        for kind, (count, *powers) in enumerate(total.value):
            first, second = (Fraction(power, count << FIXED_POINT_BITS) for power in powers)
            scale = Fraction(self.scales[kind])
            means.append(Fraction(self.centres[kind]) + first / scale)
            variances.append((second - first**2) / scale**2)
        if sum(variances) <= 0:
            return None
        square = 2 * (means[1] - means[0]) ** 2 / sum(variances)
        return math.sqrt(square) if square < sys.float_info.max else None


def _while_few(a: Array | None, b: Array | None) -> Array | None:
    if a is None or b is None or len(a) + len(b) > EXACT_AUC_GENUINE:
        return None
    return np.concatenate([a, b])


class GenuineScores:
    """All genuine scores, or None once there are too many."""

    def start(self) -> Fold[Array | None]:
        return Fold(np.empty(0, np.float32), _while_few)

    def add(self, total: Fold[Array | None], batch: Batch) -> None:
        if batch.genuine and total.value is not None:
            total.add(batch.flat[~np.isnan(batch.flat)])


class Losses(BuildsTables):
    """Twice the pairs in which the impostor score beats the genuine one, plus the pairs that tie."""

    def __init__(self, genuine: Array) -> None:
        self.genuine = np.sort(genuine)

    @cached_property
    def _index(self) -> tuple[Array, float, float, Array]:
        ordered = self.genuine.astype(np.float64)
        count = min(MOST_BUCKETS, BUCKETS_PER_SCORE * len(ordered))
        outliers = len(ordered) // 1000
        lowest, low, end = ordered[[0, outliers, -1 - outliers]].clip(-1e300, 1e300).tolist()
        origin = max(lowest, low - (end - low))
        scale = (count - 3) / max(end - origin, 1e-300)
        origin -= 1.5 / scale  # the many impostor scores below all genuine ones then meet an empty bucket
        buckets = np.empty(len(ordered), np.uint32)
        kernels.fill_buckets(ordered, origin, scale, float(count - 1), buckets)
        lengths = np.diff(buckets, prepend=-1, append=count)
        return ordered, origin, scale, np.arange(len(ordered) + 1, dtype=np.int32).repeat(lengths)

    def start(self) -> Fold[int]:
        return Fold(0, operator.add)

    def add(self, total: Fold[int], batch: Batch) -> None:
        if not batch.genuine:
            total.add(kernels.count_losses(batch.flat, *self._index))


def auc_of_losses(losses: int, ladder: Ladder) -> float:
    halves = 2 * ladder.genuine * ladder.impostor
    return (halves - losses) / halves


def auc_of_cells(ladder: Ladder) -> tuple[float, float]:
    """The AUC if the scores of a cell were tied, and the most by which the exact AUC can differ."""
    cells = np.flatnonzero(ladder.counts[1])
    impostor, genuine = ladder.counts[:, cells].astype(object)
    above = ladder.impostor - ladder.below[0, cells + 1].astype(object)
    unordered = (genuine * impostor)[ladder.low[cells] < ladder.high[cells]].sum()
    losses = (genuine * (2 * above + impostor)).sum()
    return auc_of_losses(losses, ladder), unordered / (2 * ladder.genuine * ladder.impostor)
