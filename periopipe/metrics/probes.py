"""What is collected for each probe (best scores, then ranks), and the worst pairs."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from periopipe.metrics import kernels
from periopipe.metrics.batches import Batch, at_least
from periopipe.metrics.kernels import Array
from periopipe.metrics.scan import Fold, Table

NON_MATED, MATED, MET_MATE, AS_REFERENCE = range(4)  # the rows of the table of best scores
WORST_PAIRS = 12
Pairs = tuple[tuple[int, int, float], ...]


def _probe_sides(batch: Batch, symmetric: bool) -> list[Array]:
    """The samples that count as probes: those of the rows and, in all against all, of the columns."""
    sides = [batch.probes, batch.references] if symmetric else [batch.probes]
    return [side for side in sides if side is not None]


@dataclass(frozen=True)
class BestScores:
    """A table with a column for each sample. Its first two rows are a probe's best score of each kind."""

    samples: int
    symmetric: bool

    def start(self) -> Table:
        return Table(4, self.samples, maxima=True)

    def add(self, total: Table, batch: Batch) -> None:
        for side, samples in enumerate((batch.probes, batch.references)):
            if samples is None:
                continue
            is_probe = side == 0 or self.symmetric
            best = np.fmax.reduce(batch.scores) if side and batch.scores.ndim == 2 else batch.row_tops
            np.fmax.at(
                total.values[batch.kind if is_probe else AS_REFERENCE], samples, best.astype(np.float64)
            )
            if batch.genuine and is_probe:
                total.values[MET_MATE, samples] = 1


@dataclass(frozen=True, eq=False)
class Rivals:
    """For each probe, its non-mated scores that reach its best mated score."""

    best_mated: Array
    symmetric: bool

    def start(self) -> Table:
        return Table(len(self.best_mated))

    def add(self, total: Table, batch: Batch) -> None:
        if batch.genuine:
            return
        sides = _probe_sides(batch, self.symmetric)
        bars = [self.best_mated[probes] for probes in sides]
        if batch.scores.ndim == 1:
            counts = tuple(batch.scores >= bar for bar in bars)
        else:
            column_bars = bars[1] if self.symmetric else np.full(batch.scores.shape[1], np.nan)
            both = (at_least(side, batch.scores.dtype) for side in (bars[0], column_bars))
            counts = kernels.count_rivals(batch.scores, *both)
        for probes, count in zip(sides, counts, strict=False):
            np.add.at(total.values, probes, count.astype(np.int64))


@dataclass(frozen=True, eq=False)
class Searches:
    """The outcome of each probe's search. A probe whose mated comparisons all failed is left out."""

    mated: Array  # sample numbers
    ranks: Array
    mated_scores: Array
    non_mated: Array  # sample numbers
    top_scores: Array

    @classmethod
    def of(cls, best: Table, rivals: Table, *, symmetric: bool) -> Self:
        top, best_mated, met_mate = best.values[[NON_MATED, MATED, MET_MATE]] + 0.0
        mated = np.flatnonzero(~np.isnan(best_mated))
        non_mated = np.flatnonzero(np.isnan(met_mate) & ~np.isnan(top) & (not symmetric))
        return cls(mated, 1 + rivals.values[mated], best_mated[mated], non_mated, top[non_mated])

    def cmc(self) -> Array:
        return np.bincount(self.ranks)[1:].cumsum() / max(1, len(self.ranks))

    def fpir(self, threshold: float) -> float | None:
        return float(np.mean(self.top_scores >= threshold)) if len(self.non_mated) else None

    def fnir(self, threshold: float, rank: int) -> float | None:
        return (
            float(np.mean((self.ranks > rank) | (self.mated_scores < threshold))) if len(self.mated) else None
        )


def worst_of(*several: Pairs, genuine: bool) -> Pairs:
    pairs = [pair for pairs in several for pair in pairs]
    return tuple(sorted(pairs, key=lambda pair: (pair[2] if genuine else -pair[2], pair))[:WORST_PAIRS])


def _worst_of_both(a: tuple[Pairs, Pairs], b: tuple[Pairs, Pairs]) -> tuple[Pairs, Pairs]:
    return worst_of(a[0], b[0], genuine=False), worst_of(a[1], b[1], genuine=True)


def _last_of_highest(values: Array, floor: float) -> float:
    """The value that the worst few reach, or `floor` if that is higher."""
    values = values[values >= floor]
    return floor if len(values) < WORST_PAIRS else np.partition(values, -WORST_PAIRS)[-WORST_PAIRS]


@dataclass(frozen=True)
class Worst:
    """The highest impostor and the lowest genuine pairs. Among ties the lowest sample numbers are kept."""

    symmetric: bool

    def start(self) -> Fold[tuple[Pairs, Pairs]]:
        return Fold(((), ()), _worst_of_both)

    def add(self, total: Fold[tuple[Pairs, Pairs]], batch: Batch) -> None:
        if batch.probes is None or batch.references is None:
            return
        sign = -1 if batch.genuine else 1
        known = total.value[batch.kind]
        bar = np.float64(sign * known[-1][2] if len(known) == WORST_PAIRS else -np.inf)
        if batch.scores.ndim == 1:
            badness, probes, references = sign * batch.scores, batch.probes, batch.references
        else:
            bar = np.float64(_last_of_highest(batch.row_tops, bar))
            searched = np.flatnonzero(batch.row_tops >= bar)
            rows, columns = np.nonzero(batch.scores[searched] >= bar)
            rows = searched[rows]
            badness, probes, references = (
                batch.scores[rows, columns],
                batch.probes[rows],
                batch.references[columns],
            )
        bar = np.float64(_last_of_highest(badness, bar))
        reached = np.flatnonzero(badness >= bar)
        badness, probes, references = badness[reached], probes[reached], references[reached]
        if self.symmetric:
            probes, references = np.minimum(probes, references), np.maximum(probes, references)
        chosen = np.arange(len(reached))
        if len(reached) > WORST_PAIRS:
            order = np.where(badness > bar, -1, probes.astype(np.int64) << 32 | references)
            chosen = np.argpartition(order, WORST_PAIRS)[:WORST_PAIRS]
        pairs = tuple(
            (int(probes[at]), int(references[at]), sign * float(badness[at]) + 0.0) for at in chosen
        )
        total.add(((), pairs) if batch.genuine else (pairs, ()))
