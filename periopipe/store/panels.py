"""Which samples lie along each side of a block of scores.

A panel is a list of sample keys, and a stored block holds every score between two panels. A run reuses the
panels of earlier runs as far as they hold its samples, and puts only its new samples into new ones. So
wherever new images sort among the old, the old blocks still serve; and a removed image is just skipped.
Small panels are merged once there are several, and their blocks are pieced together from the stored ones.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product

import numpy as np
from numpy.typing import NDArray

from periopipe.store.arrays import complete_arrays, read_array
from periopipe.store.files import sizes_below
from periopipe.store.keys import key_of
from periopipe.store.shelf import Shelf

Indices = NDArray[np.int32]

# In one stratum. A panel is small if it is at most half full.
MOST_SMALL_PANELS = 4


@dataclass(frozen=True)
class Panel:
    name: str
    samples: Indices  # rows of the run's table; the samples of one template are adjacent
    # The stored panels that hold all of these samples, with their places there (None: exactly as here).
    homes: Mapping[str, Indices | None]
    # The stored panels that hold any of these samples, largest share first: their places here, and there.
    overlaps: Mapping[str, tuple[Indices, Indices]] = field(default_factory=dict)

    @cached_property
    def pieces(self) -> dict[str, NDArray[np.bool_]]:
        """A piece is the samples that lie in the same stored panels. These flags say which each holds."""
        held = np.zeros((len(self.overlaps), len(self.samples)), bool)
        for flags, (here, _) in zip(held, self.overlaps.values(), strict=True):
            flags[here] = True
        return dict(zip(self.overlaps, np.unique(held, axis=1), strict=True))


@dataclass(frozen=True)
class StoredBlock:
    """The scores between two panels, within an array that may hold more, or the other way round."""

    url: str
    rows: Indices | None = None
    columns: Indices | None = None
    transposed: bool = False

    def read(self) -> NDArray[np.float32]:
        scores = read_array(self.url)
        if self.transposed:
            scores = scores.T
        if self.rows is not None:
            scores = scores[self.rows]
        if self.columns is not None:
            scores = scores.take(self.columns, axis=1)
        return np.ascontiguousarray(scores)

    def urls(self) -> list[str]:
        return [self.url]


@dataclass(frozen=True)
class Mosaic:
    """The scores between two panels, spread over several stored blocks."""

    shape: tuple[int, int]
    tiles: Sequence[tuple[Indices, Indices, StoredBlock]]  # with their rows and columns here

    def read(self) -> NDArray[np.float32]:
        scores = np.empty(self.shape, np.float32)
        for rows, columns, block in self.tiles:
            scores[np.ix_(rows, columns)] = block.read()
        return scores

    def urls(self) -> list[str]:
        return [block.url for _, _, block in self.tiles]


def block_url(shelf_url: str, rows: str, columns: str) -> str:
    return f"{shelf_url}/{rows}-{columns}.zarr"


def panels_of(block: str) -> tuple[str, str]:
    """The panels along the rows and the columns of the block of this name."""
    rows, _, columns = block.partition("-")
    return rows, columns


class ScoreShelf:
    """The blocks that one method had stored when this object was made."""

    def __init__(self, url: str) -> None:
        self.url = url
        self._stored = set(map(panels_of, complete_arrays(sizes_below(url))))
        self._panels = {panel for sides in self._stored for panel in sides}

    def find(self, rows: Panel, columns: Panel) -> StoredBlock | Mosaic | None:
        for row_home, column_home in product(rows.homes.items(), columns.homes.items()):
            if block := self._block(*row_home, *column_home):
                return block
        return self._mosaic(rows, columns)

    def place(self, rows: Panel, columns: Panel) -> str:
        return block_url(self.url, rows.name, columns.name)

    def _block(
        self, first: str, rows: Indices | None, second: str, columns: Indices | None
    ) -> StoredBlock | None:
        for sides, transposed in (((first, second), False), ((second, first), True)):
            if sides in self._stored:
                return StoredBlock(block_url(self.url, *sides), rows, columns, transposed)
        return None

    def _mosaic(self, rows: Panel, columns: Panel) -> Mosaic | None:
        tiles, covered = [], np.zeros((1, 1), bool)
        known = ([name for name in side.overlaps if name in self._panels] for side in (rows, columns))
        for first, second in product(*known):
            (row_here, row_there), (column_here, column_there) = (
                rows.overlaps[first],
                columns.overlaps[second],
            )
            if block := self._block(first, row_there, second, column_there):
                pieces = np.outer(rows.pieces[first], columns.pieces[second])
                if (pieces & ~covered).any():
                    tiles.append((row_here, column_here, block))
                    covered = covered | pieces
                if covered.all():
                    return Mosaic((len(rows.samples), len(columns.samples)), tiles)
        return None


class PanelIndex:
    """The stored panels, seen from one run whose samples have the given keys."""

    def __init__(self, shelf: Shelf, keys: Sequence[str]) -> None:
        self._shelf = shelf
        self._keys = keys
        row_of = {key: row for row, key in enumerate(keys)}
        # For each stored panel, the run's row at each of its places; -1 for a sample of some other run.
        self._stored: dict[str, Indices] = {}
        self._holders: dict[int, list[str]] = defaultdict(list)
        for name, table in shelf.tables().items():
            rows = [row_of.get(key, -1) for key in table["key"].to_pylist()]
            if max(rows) >= 0:
                self._stored[name] = np.array(rows, np.int32)
                for row in rows:
                    self._holders[row].append(name)

    def arrange(self, lead: Indices, stratum: NDArray[np.integer], size: int) -> list[Panel]:
        """Panels of about `size` samples at most, which keep templates whole and strata apart."""
        free = lead >= 0
        members = np.bincount(lead[free], minlength=len(lead))
        present = (rows[rows >= 0] for rows in self._stored.values())
        groups = []
        for rows in sorted(present, key=len, reverse=True):
            rows = rows[free[rows]]
            _, template, found = np.unique(lead[rows], return_inverse=True, return_counts=True)
            rows = rows[found[template] == members[lead[rows]]]
            free[rows] = False
            groups.append(rows)

        def pieces(group: Indices) -> list[tuple[int, Indices]]:
            levels = stratum[lead[group]]
            return [
                (level, piece)
                for level in np.unique(levels).tolist()
                for piece in _split(group[levels == level], lead, size)
            ]

        # New samples stay apart: a block that mixed them with old ones would be scored as a whole.
        old = _merged([piece for group in groups for piece in pieces(group)], size)
        new = [piece for _, piece in pieces(np.flatnonzero(free).astype(np.int32))]
        return [self.panel(piece) for piece in old + new]

    def panel(self, samples: Indices) -> Panel:
        name = key_of(*(self._keys[row] for row in samples))
        homes: dict[str, Indices | None] = {name: None}
        overlaps = {}
        holders = Counter(holder for row in samples.tolist() for holder in self._holders.get(row, ()))
        for holder, count in holders.most_common():
            rows = self._stored[holder]
            order = np.argsort(rows).astype(np.int32)
            places = order[np.searchsorted(rows, samples, sorter=order).clip(max=len(rows) - 1)]
            here = np.flatnonzero(rows[places] == samples).astype(np.int32)
            overlaps[holder] = here, places[here]
            if count == len(samples):
                homes.setdefault(holder, places)
        return Panel(name, samples, homes, overlaps)

    def save(self, panels: Iterable[Panel]) -> None:
        for panel in panels:
            if panel.name not in self._stored:
                self._shelf.put_table([self._keys[row] for row in panel.samples], {})


def _merged(pieces: list[tuple[int, Indices]], size: int) -> list[Indices]:
    """Pieces of like size are joined, so that a score is copied only a few times as its panel grows."""
    merged: list[Indices] = []
    small: dict[int, list[Indices]] = defaultdict(list)
    for level, piece in pieces:
        (small[level] if 2 * len(piece) <= size else merged).append(piece)
    for waiting in small.values():
        while len(waiting) > MOST_SMALL_PANELS:
            waiting.sort(key=len, reverse=True)
            joined = np.concatenate([waiting.pop(), waiting.pop()])
            while waiting and len(waiting[-1]) <= min(2 * len(joined), size - len(joined)):
                joined = np.concatenate([waiting.pop(), joined])
            (waiting if 2 * len(joined) <= size else merged).append(joined)
        merged += waiting
    return merged


def _split(samples: Indices, lead: Indices, size: int) -> list[Indices]:
    """Nearly equal pieces, cut only between templates. Templates keep the order in which they first occur."""
    _, first, template = np.unique(lead[samples], return_index=True, return_inverse=True)
    samples = samples[np.argsort(first[template], kind="stable")]
    starts = np.flatnonzero(np.diff(lead[samples], prepend=-1))
    pieces = -(-len(samples) // size)
    even_cuts = np.arange(1, pieces) * len(samples) // pieces
    cuts = np.unique(starts[np.searchsorted(starts, even_cuts, side="right") - 1])
    return np.split(samples, cuts[cuts > 0])
