"""A finished run's scores and templates, read back from the store."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from periopipe.errors import UserError
from periopipe.imaging.landmarks import SIDES
from periopipe.learning.normalising import Scores
from periopipe.metrics.blocks import ScoreBlock
from periopipe.pipeline.layout import Layout
from periopipe.pipeline.tasks.blocks import PairingView, Place
from periopipe.runs.index import Index, StoredPart
from periopipe.store.files import DamagedEntry
from periopipe.store.keys import eye_key
from periopipe.store.panels import Mosaic, PanelIndex, ScoreShelf, StoredBlock
from periopipe.store.shelf import Shelf
from periopipe.store.store import Store


class StoredScores:
    """One method's scores. Samples are numbered by their rows in `samples.parquet`."""

    def __init__(self, index: Index, store: Store, method: str, pairing: int, row_count: int) -> None:
        self._index, self._store, self._pairing = index, store, pairing
        keys = index.methods[method].scores[pairing]
        shelves = {key: ScoreShelf(store.place("scores", key)) for key in set(keys)}
        stored = PanelIndex(Shelf(store.place("panels")), index.keys)
        layout = Layout(
            [stored.panel(samples) for samples in index.panels], index.comparisons, index.division
        )
        self.places = [place for place in layout.places if pairing in layout.pairings[place]]
        self._blocks: dict[Place, StoredBlock | Mosaic] = {}
        for place in self.places:
            if (block := shelves[keys[layout.slot(place)]].find(*layout.sides(place))) is None:
                raise _lost("scores", store)
            self._blocks[place] = block
        # For each row of the table: its panel (-1 for none), and its place in it.
        self._panel, self._place = np.full(row_count, -1), np.zeros(row_count, int)
        for number, samples in enumerate(index.panels):
            self._panel[index.source_rows[samples]] = number
            self._place[index.source_rows[samples]] = np.arange(len(samples))

    def rectangle(self, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> Scores:
        """The scores of any samples against any others; NaN where there is none."""
        scores = np.empty((len(rows), len(columns)), np.float32)
        for (first, down, above), (second, across, beside) in product(*map(self._by_panel, (rows, columns))):
            if (place := (min(first, second), max(first, second))) not in self._blocks:
                scores[_index_of(down, across)] = np.nan
                continue
            block = self._read(place) if first <= second else self._read(place).T
            tile = block[_index_of(above, beside)]
            if tile.shape == scores.shape:
                return tile
            scores[_index_of(down, across)] = tile
        return scores

    def chunks(self, most: int) -> tuple[int, ...]:
        """Lengths that cut the table's rows where panels begin, so that a chunk reads few blocks."""
        starts, cuts = np.unique(self._panel, return_index=True)[1], [0]
        while cuts[-1] + most < len(self._panel):
            near = starts[(starts >= cuts[-1] + most // 2) & (starts <= cuts[-1] + most)]
            cuts.append(int(near.max()) if len(near) else cuts[-1] + most)
        return tuple(np.diff([*cuts, len(self._panel)]).tolist())

    def measured(self, place: Place) -> list[ScoreBlock]:
        """What the pairing measured of one block."""
        rows = self._index.source_rows.astype(np.int32)
        return [
            replace(block, probes=rows[block.probes], references=rows[block.references])
            for block in self._view(place).blocks(self._read(place))
        ]

    def count(self, place: Place, kind: int) -> int:
        """The pairs of one kind in a block, failed ones included. No score is read."""
        blank = np.zeros([len(self._index.panels[panel]) for panel in place], np.float32)
        return sum(int(np.count_nonzero(block.kinds == kind)) for block in self._view(place).blocks(blank))

    def _view(self, place: Place) -> PairingView:
        index = self._index
        return PairingView(index.comparisons, self._pairing, index.panels[place[0]], index.panels[place[1]])

    def _by_panel(self, rows: NDArray[np.intp]) -> Iterator[tuple[int, NDArray[np.intp], NDArray[np.intp]]]:
        """Each panel that holds some of the rows, with their places among the rows and in the panel."""
        for panel in np.unique(self._panel[rows]).tolist():
            held = np.flatnonzero(self._panel[rows] == panel)
            yield panel, held, self._place[rows[held]]

    def _read(self, place: Place) -> Scores:
        with _reading("scores", self._store):
            return self._blocks[place].read()


class StoredTemplates:
    """One part's templates as (sample, eye, feature). Embeddings have one 'eye'."""

    def __init__(self, index: Index, store: Store, part: StoredPart, row_count: int) -> None:
        self._store = store
        self.eyes = part.eyes or ["both"]
        self._contents = Shelf(store.place("templates", part.shelf)).contents()
        self._keys = np.full((row_count, len(self.eyes)), "", object)
        samples = np.concatenate(index.panels)
        for eye, side in enumerate(self.eyes):
            having = samples[index.eyes[samples, SIDES.index(side)]] if side in SIDES else samples
            keys = [index.keys[sample] for sample in having.tolist()]
            self._keys[index.source_rows[having], eye] = (
                [eye_key(key, side) for key in keys] if part.eyes else keys
            )

    @cached_property
    def length(self) -> int:
        return self._gather([next(filter(None, self._keys.flat))]).shape[1]

    def of(self, rows: NDArray[np.intp]) -> NDArray[np.float32]:
        """NaN stands for an eye that has no template."""
        keys = self._keys[rows]
        templates = np.full((*keys.shape, self.length), np.nan, np.float32)
        if (present := keys != "").any():
            templates[present] = self._gather(keys[present].tolist())
        return templates

    def _gather(self, keys: list[str]) -> NDArray[Any]:
        with _reading("templates", self._store):
            return self._contents.rows(keys).read().reshape(len(keys), -1)


def _index_of(rows: NDArray[np.integer], columns: NDArray[np.integer]) -> tuple[Any, ...]:
    """As `numpy.ix_`, but with a slice for each side that is one run, which copies many times faster."""
    sides = [
        slice(side[0], side[-1] + 1) if len(side) and (np.diff(side) == 1).all() else side
        for side in (rows, columns)
    ]
    return tuple(sides) if any(isinstance(side, slice) for side in sides) else np.ix_(rows, columns)


@contextmanager
def _reading(what: str, store: Store) -> Iterator[None]:
    try:
        yield
    except DamagedEntry:
        raise _lost(what, store) from None


def _lost(what: str, store: Store) -> UserError:
    return UserError(
        f"Some of this run's {what} are no longer in the cache at {store.url}. "
        "Run its experiment.yaml again with that cache: only what is missing will be computed."
    )
