"""Samples with a common origin (the same bytes, video or photograph) are never a pair."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numba
import numpy as np
from numpy.typing import NDArray

from periopipe.metrics.blocks import IGNORED
from periopipe.protocols.rules import Codes, Kinds, Rows

_ROWS_AT_ONCE = 256


@dataclass(frozen=True, eq=False)
class Origins:
    """The origins of every template, as (owner, origin) entries sorted by owner: the template's lead row.

    Sharing is not transitive: a copy of one frame shuts out that frame, but not the rest of its video.
    Each template shares an origin with itself, so it is never compared with itself either.
    """

    owners: Codes
    origins: Codes

    @cached_property
    def _starts(self) -> NDArray[np.intp]:
        return np.searchsorted(self.owners, np.arange(self.owners.max(initial=0) + 2))

    @cached_property
    def _count(self) -> int:
        return int(self.origins.max(initial=0)) + 1

    @classmethod
    def of(cls, lead: Codes, labels: Sequence[Rows]) -> Self:
        """Each of `labels` numbers one sort of origin from 0, with -1 for a sample that has none."""
        rows = np.flatnonzero(lead >= 0)
        owners, origins, count = [lead[rows]], [lead[rows]], len(lead)
        for label in labels:
            known = rows[label[rows] >= 0]
            shared = known[np.bincount(label[known])[label[known]] > 1]
            distinct, number = np.unique(label[shared], return_inverse=True)
            owners.append(lead[shared])
            origins.append((count + number).astype(np.int32))
            count += len(distinct)
        keys = _distinct(np.concatenate(owners).astype(np.int64) * count + np.concatenate(origins))
        return cls((keys // count).astype(np.int32), (keys % count).astype(np.int32))

    def ignore_shared(self, rows: Rows, columns: Rows, kinds: Kinds) -> None:
        """Strike out, in place, the pairs of a block that share an origin."""
        _strike(*self._entries(rows), *self._entries(columns), self._count, kinds)

    def neighbourhoods(self, rows: Rows) -> Iterator[tuple[Rows, Rows]]:
        """Split `rows` into small batches, each with all the templates that share an origin with it."""
        order = np.argsort(self.origins)
        owners, starts = self.owners[order], np.searchsorted(self.origins[order], np.arange(self._count + 1))
        # Batching by origin keeps the frames of a video together, and so the neighbourhood small.
        rows = rows[np.argsort(self.origins[self._starts[rows + 1] - 1], kind="stable")]
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            batch = rows[start : start + _ROWS_AT_ONCE]
            yield batch, _distinct(owners[_expand(starts, _distinct(self._entries(batch)[1]))[1]])

    def _entries(self, rows: Rows) -> tuple[NDArray[np.intp], Codes]:
        """Each origin of each row, with that row's place in `rows`."""
        places, entries = _expand(self._starts, rows)
        return places, self.origins[entries]


def _distinct(numbers: Rows) -> Rows:
    """In ascending order. Asked for counts, NumPy sorts; else it hashes first, which is far slower."""
    return np.unique(numbers, return_counts=True)[0]


def _expand(starts: Rows, spans: Rows) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Every index from `starts[span]` up to `starts[span + 1]`, with its span's place in `spans`."""
    stops = starts.take(spans + 1, mode="clip")
    lengths = stops - starts.take(spans, mode="clip")
    places = np.repeat(np.arange(len(spans)), lengths)
    return places, np.arange(len(places)) + (stops - np.cumsum(lengths))[places]


@numba.njit(cache=True, nogil=True)
def _strike(
    rows: Rows, row_origins: Codes, columns: Rows, column_origins: Codes, count: int, kinds: Kinds
) -> None:
    # For each origin, a linked list of the columns that have it.
    last, previous = np.full(count, -1, dtype=np.int32), np.empty(len(columns), dtype=np.int32)
    for entry, origin in enumerate(column_origins):
        previous[entry], last[origin] = last[origin], entry
    for place, origin in enumerate(row_origins):
        entry = last[origin]
        while entry >= 0:
            kinds[rows[place], columns[entry]] = IGNORED
            entry = previous[entry]
