"""How a worker gets one block of scores: from the store, or else from templates or other blocks."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from cachetools import LRUCache, cached
from numpy.typing import NDArray

from periopipe.learning.eye_scores import PreparedEye, score_eyes
from periopipe.learning.fusion import FusionSettings
from periopipe.learning.normalising import JoinedEyes, Scores, cohort_scales
from periopipe.matching.comparators import Comparator, Prepared
from periopipe.store.arrays import write_array
from periopipe.store.files import DamagedEntry
from periopipe.store.models import read_model
from periopipe.store.panels import Mosaic, StoredBlock
from periopipe.store.shelf import Rows

PREPARED_BYTES = 192 * 2**20


@dataclass(frozen=True, eq=False)
class JoinedRows:
    """Stored templates of left and right eyes, which are read as one for each face."""

    eyes: Sequence[Rows | None]
    weights: NDArray[np.float32]
    join: JoinedEyes

    def read(self) -> NDArray[np.float32]:
        return self.join.template([None if eye is None else eye.read() for eye in self.eyes], self.weights)


@dataclass(frozen=True, eq=False)
class EyeTemplates:
    """The templates of one eye, or of both eyes joined, of each sample in a panel."""

    key: str
    comparator: Comparator
    rows: (
        Rows | JoinedRows | None
    )  # None if no sample has this eye. Any template stands in for an absent one.
    absent: NDArray[np.bool_]
    cohort: EyeTemplates | None = None
    nearest: int = 0


@dataclass(frozen=True, eq=False)
class FromTemplates:
    rows: Sequence[EyeTemplates]
    columns: Sequence[EyeTemplates]
    scale_from: str | None  # the model whose impostor scores set the scale


@dataclass(frozen=True, eq=False)
class FromBlocks:
    inputs: Sequence[BlockRecipe]
    settings: FusionSettings
    model: str


@dataclass(frozen=True, eq=False)
class BlockRecipe:
    stored: StoredBlock | Mosaic | None
    source: FromTemplates | FromBlocks
    destination: str | None  # where to keep the block if it has to be computed


class BlockScores:
    """The scores between two panels under any recipes, each got once. Callers must not change them."""

    def __init__(self) -> None:
        self._got: dict[BlockRecipe, Scores] = {}
        self.computed = False

    def __getitem__(self, recipe: BlockRecipe) -> Scores:
        if recipe not in self._got:
            self._got[recipe] = self._get(recipe)
        return self._got[recipe]

    def _get(self, recipe: BlockRecipe) -> Scores:
        if recipe.stored:
            with suppress(DamagedEntry):
                scores = recipe.stored.read()
                if isinstance(recipe.stored, Mosaic) and recipe.destination:
                    write_array(recipe.destination, scores, ("row", "column"))
                return scores
        source = recipe.source
        if isinstance(source, FromBlocks):
            scores = source.settings.fuse(read_model(source.model), [self[each] for each in source.inputs])
        else:
            scale = read_model(source.scale_from)["scale"] if source.scale_from else None
            sides = map(_sides, source.rows, source.columns, strict=True)
            scores = score_eyes(source.rows[0].comparator, sides, scale)
        if recipe.destination:
            write_array(recipe.destination, scores, ("row", "column"))
        self.computed = True
        return scores


def _sides(rows: EyeTemplates, columns: EyeTemplates) -> tuple[PreparedEye, PreparedEye]:
    first = _eye(rows)
    return first, first if columns is rows else _eye(columns)


def _eye(templates: EyeTemplates) -> PreparedEye:
    prepared, scales = (None, None) if templates.rows is None else _prepared(templates)
    return PreparedEye(len(templates.absent), prepared, np.flatnonzero(templates.absent), scales)


@cached(
    LRUCache(PREPARED_BYTES, getsizeof=lambda kept: kept[0].nbytes),
    key=lambda templates: templates.key,
    lock=threading.Lock(),
)
def _prepared(templates: EyeTemplates) -> tuple[Prepared, NDArray[np.float32] | None]:
    """The templates as the comparator reads them, and their scales against the cohort if there is one."""
    assert templates.rows is not None
    prepared = templates.comparator.prepare(templates.rows.read())
    if templates.cohort is None:
        return prepared, None
    against_cohort = templates.comparator.score(prepared, _prepared(templates.cohort)[0])
    return prepared, cohort_scales(against_cohort, templates.nearest)
