"""The first pass: a random sample of the pairs, which in a small run is all of them.

Each sample draws a lot, and a pair is taken when its lots add up to a multiple of a stride. Any two pairs are
then taken independently, the choice does not depend on the blocks, and it is the same for every method.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from periopipe.metrics.blocks import IMPOSTOR, ScoreBlock
from periopipe.metrics.kernels import Array

ALL_IMPOSTORS = 200_000
ALL_GENUINE = 4_000_000
_FEWEST_TO_SKIP = 4  # with a shorter stride it is quicker to look at every pair


class Pairs(NamedTuple):
    probes: Array
    references: Array
    scores: Array

    @classmethod
    def none(cls) -> Self:
        return cls(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0, np.float32))

    @classmethod
    def at(cls, block: ScoreBlock, positions: Array) -> Self:
        """The pairs at these positions in the flattened block."""
        rows = positions // len(block.references)  # much quicker than divmod
        columns = positions - rows * len(block.references)
        return cls(block.probes.take(rows), block.references.take(columns), block.scores.take(positions))

    @classmethod
    def joined(cls, several: list[Self]) -> Self:
        return cls(*map(np.concatenate, zip(cls.none(), *several, strict=True)))

    def where(self, index: Array | slice) -> Self:
        return type(self)(*(column[index] for column in self))

    def scored(self) -> Self:
        failed = np.isnan(self.scores)
        return self.where(~failed) if failed.any() else self

    def thinned(self, most: int) -> Self:
        """An irrational step keeps the choice from falling in with the order of the pairs."""
        count = len(self.scores)
        if count <= most:
            return self
        steps = np.arange(most)
        return self.where(((steps + steps * math.sqrt(2) % 1) * (count / most)).astype(np.intp))


def strides(genuine: int, impostor: int) -> tuple[int, int]:
    """For impostor and genuine pairs. A larger sample leaves the second pass fewer scores to keep."""
    wanted = max(ALL_IMPOSTORS, 3 * impostor ** (2 / 3))
    return max(1, math.ceil(impostor / wanted)), max(1, math.ceil(genuine / ALL_GENUINE))


@dataclass(frozen=True, eq=False)
class Sampling:
    lot: Array
    strides: tuple[int, int]

    def start(self) -> Sampled:
        return Sampled(self)

    def take(self, block: ScoreBlock, *, genuine: bool) -> Pairs:
        stride = self.strides[genuine]
        if genuine:
            return self._drawn(Pairs(*block.genuine_pairs), stride)
        if stride < _FEWEST_TO_SKIP:
            return self._drawn(Pairs.at(block, np.flatnonzero(block.kinds == IMPOSTOR)), stride)
        wanted, offered = -self.lot[block.probes] % stride, self.lot[block.references] % stride
        columns = np.argsort(offered)
        first, end = (np.searchsorted(offered[columns], wanted, side) for side in ("left", "right"))
        counts = end - first
        places = np.arange(counts.sum()) + np.repeat(end - counts.cumsum(), counts)
        positions = np.repeat(np.arange(len(wanted)) * len(offered), counts) + columns[places]
        return Pairs.at(block, positions[block.kinds.take(positions) == IMPOSTOR])

    def _drawn(self, pairs: Pairs, stride: int) -> Pairs:
        if stride == 1:
            return pairs
        rest, wanted = ((sign * self.lot % stride).astype(np.int32) for sign in (1, -1))
        return pairs.where(np.flatnonzero(rest.take(pairs.probes) == wanted.take(pairs.references)))


@dataclass(eq=False)
class Sampled:
    sampling: Sampling | None
    # By the number of the pairing, and by whether the pairs are genuine.
    pieces: dict[tuple[int, bool], list[Pairs]] = field(default_factory=dict)

    def add(self, block: ScoreBlock, pairing: int) -> None:
        assert self.sampling is not None
        for genuine in (False, True):
            self.pieces.setdefault((pairing, genuine), []).append(self.sampling.take(block, genuine=genuine))

    def merge(self, other: Self) -> None:
        for key, pieces in other.pieces.items():
            self.pieces.setdefault(key, []).extend(pieces)

    def in_order(self, rank: Array, *, genuine: bool, symmetric: bool) -> Pairs:
        """Sorted by the samples' ranks, so that no sum depends on the blocks or on the order of the rows."""
        ordered, by_rank = [], np.argsort(rank).astype(np.int32)
        for key in sorted(key for key in self.pieces if key[1] == genuine):
            places, scores = _placed(Pairs.joined(self.pieces.pop(key)), rank, symmetric=symmetric)
            scores = scores.take(_sort(places, len(rank) ** 2))
            ordered.append(Pairs(by_rank.take(places // len(rank)), by_rank.take(places % len(rank)), scores))
        return ordered[0] if len(ordered) == 1 else Pairs.joined(ordered)

    def __getstate__(self) -> dict[str, object]:
        return {"sampling": None, "pieces": {key: [Pairs.joined(some)] for key, some in self.pieces.items()}}


def _placed(pairs: Pairs, rank: Array, *, symmetric: bool) -> tuple[Array, Array]:
    """Each pair's place in the flattened square of ranks, and its score."""
    rows, columns = rank.take(pairs.probes), rank.take(pairs.references)
    if symmetric:
        rows, columns = np.minimum(rows, columns), np.maximum(rows, columns)
    places = np.multiply(rows, len(rank), dtype=np.int64)
    places += columns
    return places, pairs.scores


def _sort(keys: Array, end: int) -> Array:
    """Sort keys from 0 up to `end` in place, and return where each one was."""
    bits = len(keys).bit_length()
    if end << bits >= 2**63:
        order = np.argsort(keys)
        keys[:] = keys[order]
        return order
    # With its position in its lowest bits, a key sorts several times faster than by `argsort`.
    keys <<= bits
    keys |= np.arange(len(keys))
    keys.sort()
    order = keys & ((1 << bits) - 1)
    keys >>= bits
    return order
