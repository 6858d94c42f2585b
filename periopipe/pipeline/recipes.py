"""Turns the driver's scorers into what a worker needs for one block: locations, not data."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from periopipe.imaging.frontalised import eye_weights
from periopipe.learning.normalising import JoinedEyes
from periopipe.methods.method import Method
from periopipe.pipeline.addresses import item_keys, template_shelf
from periopipe.pipeline.scorers import Compared, Fused, Scorer
from periopipe.pipeline.tasks.scores import BlockRecipe, EyeTemplates, FromBlocks, FromTemplates, JoinedRows
from periopipe.store.keys import key_of
from periopipe.store.panels import Panel, ScoreShelf
from periopipe.store.shelf import Rows

if TYPE_CHECKING:
    from periopipe.pipeline.state import RunState


class Recipes:
    """Sees the store as it was when first asked."""

    def __init__(self, state: RunState, *, keep: bool) -> None:
        self._state, self._keep = state, keep
        self.shelf = cache(lambda key: ScoreShelf(state.store.place("scores", key)))
        self._contents = cache(lambda key: template_shelf(state, key).contents())
        self._scored_keys = cache(self._keys_by_scored_eye)
        self._cohorts = cache(self._cohort)
        self._templates: dict[tuple[str, str], list[EyeTemplates]] = {}

    def forget_blocks(self) -> None:
        """Look at the shelves of scores again, after a pass has added to them."""
        self.shelf.cache_clear()

    def of(self, scorer: Scorer, rows: Panel, columns: Panel, made: dict[str, BlockRecipe]) -> BlockRecipe:
        """`made` holds this block's recipes so far, so that methods share those that they have in common."""
        if scorer.key not in made:
            shelf, model = self.shelf(scorer.key), self._state.store.place
            source: FromBlocks | FromTemplates
            if isinstance(scorer, Fused):
                inputs = [self.of(each, rows, columns, made) for each in scorer.inputs]
                source = FromBlocks(inputs, scorer.settings, model("models", scorer.key))
            else:
                fitting = scorer.fitting
                scale = model("models", fitting.key) if fitting and fitting.method.standardised else None
                sides = self._panel_templates(scorer, rows), self._panel_templates(scorer, columns)
                source = FromTemplates(*sides, None if scorer.cohort else scale)
            destination = shelf.place(rows, columns) if self._keep else None
            made[scorer.key] = BlockRecipe(shelf.find(rows, columns), source, destination)
        return made[scorer.key]

    def _panel_templates(self, scorer: Compared, panel: Panel) -> list[EyeTemplates]:
        if (scorer.key, panel.name) not in self._templates:
            samples, cohort = panel.samples.tolist(), self._cohorts(scorer)
            self._templates[scorer.key, panel.name] = (
                [self._faces(scorer, join, samples, cohort)]
                if (join := self._join(scorer))
                else [
                    self._eye(scorer, [keys[row] for row in samples], cohort)
                    for keys in self._scored_keys(scorer.method)
                ]
            )
        return self._templates[scorer.key, panel.name]

    def _cohort(self, scorer: Compared) -> EyeTemplates | None:
        if scorer.cohort is None:
            return None
        by_eye, samples = self._scored_keys(scorer.method), scorer.cohort_rows.tolist()
        if samples and (join := self._join(scorer)):
            return self._faces(scorer, join, samples, None)
        keys = [key for row in samples for keys in by_eye if (key := keys[row])]
        return self._eye(scorer, keys[: scorer.cohort.size], None) if keys else None

    def _join(self, scorer: Compared) -> JoinedEyes | None:
        return scorer.method.join if scorer.method and len(self._scored_keys(scorer.method)) == 2 else None

    def _faces(
        self, scorer: Compared, join: JoinedEyes, samples: list[int], cohort: EyeTemplates | None
    ) -> EyeTemplates:
        by_eye = [[keys[row] for row in samples] for keys in self._scored_keys(scorer.method)]
        left, right = (self._eye(scorer, keys, cohort) for keys in by_eye)
        weights = self._weights[samples] * ~np.column_stack([left.absent, right.absent])
        absent = left.absent & right.absent
        rows = (
            None if absent.all() else JoinedRows([self._rows(scorer, keys) for keys in by_eye], weights, join)
        )
        return replace(left, key=key_of(left.key, right.key, join), rows=rows, absent=absent)

    @cached_property
    def _weights(self) -> NDArray[np.float32]:
        return eye_weights(self._state.observations)

    def _eye(self, scorer: Compared, keys: Sequence[str], cohort: EyeTemplates | None) -> EyeTemplates:
        nearest = scorer.cohort.nearest if scorer.cohort else 0
        return EyeTemplates(
            key=key_of(scorer.templates, scorer.comparator, keys, cohort and cohort.key, nearest),
            comparator=scorer.comparator,
            rows=self._rows(scorer, keys),
            absent=np.array([not key for key in keys]),
            cohort=cohort,
            nearest=nearest,
        )

    def _rows(self, scorer: Compared, keys: Sequence[str]) -> Rows | None:
        stand_in = next(filter(None, keys), None)
        return self._contents(scorer.templates).rows([key or stand_in for key in keys]) if stand_in else None

    def _keys_by_scored_eye(self, method: Method | None) -> list[Sequence[str]]:
        by_side = list(item_keys(self._state, method).values()) or [[""] * len(self._state.keys)]
        if self._state.has_faces or len(by_side) == 1:
            return by_side
        # Left eyes are mirrored in the crop, so the protocol alone decides whether they meet right eyes.
        return [[left or right for left, right in zip(*by_side, strict=True)]]
