"""One pass over the scores: what to collect, and totals that merge to the same result in any order."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np

from periopipe.metrics.batches import Batch, batches
from periopipe.metrics.blocks import ScoreBlock, ScoreList
from periopipe.metrics.kernels import Array

_SPARSE_SHARE = 0.2  # a fuller table is smaller without its positions


class Table:
    """An array of counts, or of maxima with NaN for none. It is whole while it grows and packed to travel."""

    def __init__(self, *shape: int, maxima: bool = False) -> None:
        self._shape, self._maxima = shape, maxima
        self._whole: Array | None = None
        self._packed: tuple[Array | slice, Array] = slice(0), np.empty(0, np.uint8)

    @property
    def values(self) -> Array:
        if self._whole is None:
            self._whole = np.full(self._shape, np.nan) if self._maxima else np.zeros(self._shape, np.int64)
            self._whole.reshape(-1)[self._packed[0]] = self._packed[1]
            self._packed = slice(0), np.empty(0, np.uint8)
        return self._whole

    def merge(self, other: Self) -> None:
        positions, values = other._packed if other._whole is None else (slice(None), other._whole.reshape(-1))
        flat, combine = self.values.reshape(-1), np.fmax if self._maxima else np.add
        part = flat[positions]
        flat[positions] = combine(part, values, out=part)

    def __getstate__(self) -> dict[str, Any]:
        if self._whole is None:
            return vars(self)
        values = self._whole.reshape(-1)
        if not self._maxima and (most := values.max(initial=0)) < 2**32:
            values = values.astype(np.min_scalar_type(most))
        filled = ~np.isnan(values) if self._maxima else values != 0
        positions: Array | slice = slice(None)
        if np.count_nonzero(filled) < len(values) * _SPARSE_SHARE:
            positions = np.flatnonzero(filled).astype(np.min_scalar_type(len(values)))
        return {**vars(self), "_whole": None, "_packed": (positions, values[positions])}


@dataclass
class Fold[Value]:
    """A small value, and a commutative and associative function that makes one of two."""

    value: Value
    combine: Callable[[Value, Value], Value]

    def add(self, value: Value) -> None:
        self.value = self.combine(self.value, value)

    def merge(self, other: Self) -> None:
        self.add(other.value)


class Collector(Protocol):
    """One thing to collect in a pass. It keeps nothing itself: all goes into the total that it starts."""

    def start(self) -> Any:
        """An empty total, which has `merge`."""

    def add(self, total: Any, batch: Batch) -> None: ...


@dataclass(frozen=True)
class Scan:
    collectors: Mapping[str, Collector]
    samples: int | None = None  # the size of the population, if there is one

    def start(self) -> Tally:
        return Tally(self)


class Tally:
    """What a scan has collected so far. A pickled tally leaves its scan behind: it merges, but cannot add."""

    def __init__(self, scan: Scan) -> None:
        self._scan: Scan | None = scan
        self.totals = {name: collector.start() for name, collector in scan.collectors.items()}
        self.comparisons = [0, 0]  # impostor and genuine, failed ones included
        self.without_probes = self.without_references = False

    def add(self, piece: ScoreBlock | ScoreList) -> None:
        self.add_batches(batches(piece, self._own_scan().samples))

    def add_batches(self, source: Iterable[Batch]) -> None:
        collectors = self._own_scan().collectors
        for batch in source:
            self.comparisons[batch.kind] += batch.comparisons
            self.without_probes |= batch.probes is None
            self.without_references |= batch.references is None
            for name, collector in collectors.items():
                collector.add(self.totals[name], batch)

    def merge(self, other: Tally) -> Self:
        """Take in a tally of the same scan, which is left as it was."""
        if self.totals.keys() != other.totals.keys():
            raise ValueError("tallies of different passes cannot be merged")
        for name, total in self.totals.items():
            total.merge(other.totals[name])
        self.comparisons = [a + b for a, b in zip(self.comparisons, other.comparisons, strict=True)]
        self.without_probes |= other.without_probes
        self.without_references |= other.without_references
        return self

    def _own_scan(self) -> Scan:
        if self._scan is None:
            raise ValueError("a tally that was pickled can only be merged; start a new one to add scores")
        return self._scan

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_scan": None}


class BuildsTables:
    """A collector that builds large look-up tables where it runs. They are named `_x` and never travel."""

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}
