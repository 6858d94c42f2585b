"""Scores that a caller holds in memory: a pandas table, or two arrays."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from periopipe.errors import UserError
from periopipe.memory import as_numbers, private_file, write_table
from periopipe.metrics.batches import as_scores
from periopipe.metrics.blocks import ScoreList
from periopipe.scorefiles.bob import read_table
from periopipe.scorefiles.recognition import Source
from periopipe.scorefiles.scores import Scores

_METHOD = "scores"
_SCORES_AT_ONCE = 1 << 20


def table_source(table: pd.DataFrame) -> Source:
    return Source(Path("The table"), _METHOD, partial(_read_table, table))


def array_source(*, genuine: ArrayLike, impostor: ArrayLike) -> Source:
    kinds = {True: _flat(genuine, "genuine"), False: _flat(impostor, "impostor")}

    def pieces() -> Iterator[ScoreList]:
        for is_genuine, scores in kinds.items():
            for start in range(0, len(scores), _SCORES_AT_ONCE):
                piece = as_scores(scores[start : start + _SCORES_AT_ONCE]).astype(np.float64)
                yield ScoreList(scores=piece, genuine=np.full(len(piece), is_genuine))

    scores = Scores(description="Arrays of genuine and impostor scores", pieces=pieces)
    return Source(Path("The pair of arrays"), _METHOD, lambda: scores)


def _flat(given: ArrayLike, name: str) -> NDArray[Any]:
    scores = as_numbers(given, name)
    if scores.ndim != 1:
        raise UserError(f"'{name}' has the shape {scores.shape}. Give one method's scores as a flat array.")
    return scores


def _read_table(table: pd.DataFrame) -> Scores:
    """Through a file, so that a table means the same however it is given."""
    with private_file("the table", "periopipe-*.parquet", partial(write_table, table)) as path:
        return replace(read_table(path), description="A table of scores")
