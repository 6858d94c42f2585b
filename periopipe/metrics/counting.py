"""The collectors that build a ladder: a histogram of all scores, then a closer look at a few of its cells."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

from periopipe.errors import PeriopipeError
from periopipe.metrics import kernels
from periopipe.metrics.batches import Batch, at_least
from periopipe.metrics.kernels import INFINITE_SIZE, LOW_BITS, Array
from periopipe.metrics.ladder import Ladder
from periopipe.metrics.scan import Table

ZOOM_CELLS = 1 << 19  # the most cells that one pass adds, unless that leaves too few for a float32 bin
MOST_RANGES = 8
JOIN_AFTER = 1 << 18


class ScoresChanged(PeriopipeError):
    def __init__(self, message: str = "the scores differ from one pass to the next, so no figure is exact"):
        super().__init__(message)


def bin_edges(negative: Array, sizes: Array) -> tuple[Array, Array]:
    """The lowest and the highest float64 of each bin."""
    inner, following = (
        (np.minimum(sizes + step, INFINITE_SIZE) << LOW_BITS).astype(np.uint32).view(np.float32).astype(float)
        for step in (0, 1)
    )
    outer = np.where(sizes == INFINITE_SIZE, np.inf, (following.view(np.int64) - 1).view(float))
    return np.where(negative, -outer, inner), np.where(negative, -np.maximum(inner, 5e-324), outer)


class _BinCounts:
    """A table (kinds, signs, sizes and NaN). It spans only the sizes seen, which are few of all there are."""

    def __init__(self) -> None:
        self.sizes, self.table = range(0), Table(2, 2, 1)

    def cover(self, sizes: range) -> Array:
        """The counts of these sizes, for which the table is widened if need be."""
        old, counts = self.sizes or range(sizes.start, sizes.start), self.table.values
        self.sizes = range(min(old.start, sizes.start), max(old.stop, sizes.stop))
        if self.sizes != old:
            self.table = Table(2, 2, len(self.sizes) + 1)
            self.cover(old)[...] = counts[..., :-1]
        return self.table.values[..., sizes.start - self.sizes.start : sizes.stop - self.sizes.start]

    def merge(self, other: Self) -> None:
        if other.sizes:
            self.cover(other.sizes)[...] += other.table.values[..., :-1]


class Histogram:
    def start(self) -> _BinCounts:
        return _BinCounts()

    def add(self, total: _BinCounts, batch: Batch) -> None:
        least, greatest = kernels.size_range(batch.flat)
        if least <= greatest:
            total.cover(range(least, greatest + 1))
            kernels.count_bins(batch.flat, total.sizes.start, total.table.values[batch.kind])

    @staticmethod
    def ladder(total: _BinCounts) -> Ladder:
        counts = total.table.values
        positive, negative = map(np.flatnonzero, counts[..., :-1].any(axis=0))
        columns = np.concatenate([negative[::-1], positive])
        is_negative = np.arange(len(columns)) < len(negative)
        cells = counts.reshape(2, -1).take(columns + is_negative * counts.shape[2], axis=1)
        return Ladder(*bin_edges(is_negative, total.sizes.start + columns), cells)


class _Parts(NamedTuple):
    """Parts of cells, in order. Scores with the same key fall in the same part."""

    keys: Array
    low: Array
    high: Array
    counts: Array


def _keys(values: Array) -> Array:
    """Integers in the order of the float64 values."""
    bits = values.view(np.int64)
    return bits ^ ((bits >> 63) & np.iinfo(np.int64).max)


def _firsts(ordered: Array) -> Array:
    return np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1]]))


def _join(*several: _Parts) -> _Parts:
    keys, low, high, counts = (np.concatenate(column, axis=-1) for column in zip(*several, strict=True))
    if not len(keys):
        return several[0]
    order = np.argsort(keys, kind="stable")
    firsts = _firsts(keys[order])
    return _Parts(
        keys[order[firsts]],
        np.minimum.reduceat(low[order], firsts),
        np.maximum.reduceat(high[order], firsts),
        np.add.reduceat(counts.take(order, axis=1), firsts, axis=1),
    )


class _Found:
    """Scores, and other totals' parts, which are joined only when enough have come to be worth the sort."""

    def __init__(self, parts_of: Callable[[Array, int], _Parts]) -> None:
        self._parts_of = parts_of
        self._scores: tuple[list[Array], list[Array]] = [], []
        self._parts = [_Parts(np.empty(0, np.int64), np.empty(0), np.empty(0), np.empty((2, 0), np.int64))]
        self._room = JOIN_AFTER

    def add(self, scores: Array, kind: int) -> None:
        self._scores[kind].append(scores)
        self._use_room(len(scores))

    def merge(self, other: Self) -> None:
        self._parts.append(other.joined())
        self._use_room(len(self._parts[-1].keys))

    def joined(self) -> _Parts:
        for kind, scores in enumerate(self._scores):
            if scores:
                self._parts.append(self._parts_of(np.concatenate(scores), kind))
                scores.clear()
        if len(self._parts) > 1:
            self._parts = [_join(*self._parts)]
            self._room = JOIN_AFTER + len(self._parts[0].keys)
        return self._parts[0]

    def _use_room(self, count: int) -> None:
        self._room -= count + 16  # even an empty entry takes memory
        if self._room < 0:
            self.joined()

    def __getstate__(self) -> dict[str, Any]:
        self.joined()
        return {**vars(self), "_parts_of": None}


class Zoom:
    """Splits some cells: into single values if they hold few scores, else into equal ranges of keys.

    There are always enough ranges to give each float32 of a bin its own.
    """

    def __init__(self, ladder: Ladder, cells: Array) -> None:
        self.cells, self.low, self.high = cells, ladder.low[cells], ladder.high[cells]
        part_bits = max(LOW_BITS + 1, (ZOOM_CELLS // len(cells)).bit_length() - 1)
        spans = [int(high) - int(low) for low, high in zip(_keys(self.low), _keys(self.high), strict=True)]
        shifts = np.array([max(0, span.bit_length() - part_bits) for span in spans])
        self.shifts = np.where(ladder.counts[:, cells].sum(axis=0) <= 1 << part_bits, 0, shifts)
        # Testing a score against a range is cheap but not free, so only the fullest gaps part two ranges.
        rejected = ladder.below.sum(axis=0)
        gaps = rejected[cells[1:]] - rejected[cells[:-1] + 1]
        parted = np.argsort(-gaps)[: MOST_RANGES - 1]
        parted = np.sort(parted[gaps[parted] > 0])
        self.ranges = self.low[np.append(0, parted + 1)], self.high[np.append(parted, -1)]

    def start(self) -> _Found:
        return _Found(self._parts_of)

    def add(self, total: _Found, batch: Batch) -> None:
        with np.errstate(over="ignore"):
            lows, highs = (ends.astype(batch.scores.dtype) for ends in self.ranges)
        flags = np.zeros(batch.flat.size, np.bool_)
        kernels.flag_ranges(batch.flat, lows, highs, flags)
        if len(picked := batch.flat.compress(flags)):
            total.add(picked, batch.kind)

    def _parts_of(self, picked: Array, kind: int) -> _Parts:
        picked.sort()
        firsts = _firsts(picked)
        values = picked[firsts].astype(np.float64) + 0.0
        counts = np.zeros((2, len(values)), np.int64)
        counts[kind] = np.diff(firsts, append=len(picked))
        cell = np.searchsorted(self.low, values, "right") - 1
        inside = (cell >= 0) & (values <= self.high[cell])
        values, cell = values[inside], cell[inside]
        keys = np.maximum(_keys(values) >> self.shifts[cell] << self.shifts[cell], _keys(self.low)[cell])
        return _Parts(keys, values, values, counts.compress(inside, axis=1))

    def refine(self, ladder: Ladder, total: _Found) -> Ladder:
        parts = total.joined()
        starts = np.searchsorted(parts.low, self.low[1:])

        def spliced(whole: Array, finer: Array) -> Array:
            pieces = zip(
                np.split(finer, starts, axis=-1), np.split(whole, self.cells, axis=-1)[1:], strict=True
            )
            rest = (each for parted, following in pieces for each in (parted, following[..., 1:]))
            return np.concatenate([whole[..., : self.cells[0]], *rest], axis=-1)

        refined = Ladder(
            spliced(ladder.low, parts.low),
            spliced(ladder.high, parts.high),
            spliced(ladder.counts, parts.counts),
        )
        ends = np.searchsorted(refined.low, self.high, "right")
        if not np.array_equal(refined.below[:, ends], ladder.below[:, self.cells + 1]):
            raise ScoresChanged
        return refined


class Accepted:
    """Counts the scores at or above fixed thresholds."""

    def __init__(self, thresholds: list[float]) -> None:
        self.thresholds = np.array(thresholds, np.float64)

    def start(self) -> Table:
        return Table(2, len(self.thresholds))

    def add(self, total: Table, batch: Batch) -> None:
        kernels.count_accepted(
            batch.flat, at_least(self.thresholds, batch.scores.dtype), total.values[batch.kind]
        )
