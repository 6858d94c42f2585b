"""Blocks and lists, cut into cache-sized batches that each hold one kind of score."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from periopipe.metrics import kernels
from periopipe.metrics.blocks import ScoreBlock, ScoreList
from periopipe.metrics.kernels import Array

BATCH_SCORES = 1 << 19


@dataclass(frozen=True)
class Batch:
    """A list of scores, or a rectangle of impostor scores. NaN marks a score that failed or is not there."""

    genuine: bool
    scores: Array  # C-contiguous, float32 or float64
    comparisons: int  # failed ones included
    probes: Array | None = None  # one for each score of a list, or for each row of a rectangle
    references: Array | None = None

    @property
    def kind(self) -> int:
        """The row of this kind in a table by kind: impostor scores come first."""
        return int(self.genuine)

    @property
    def flat(self) -> Array:
        return self.scores.reshape(-1)

    @cached_property
    def row_tops(self) -> Array:
        """The highest score of each row. In a list, each score is a row."""
        return self.scores if self.scores.ndim == 1 else np.fmax.reduce(self.scores, axis=1)


def as_scores(values: ArrayLike) -> Array:
    """The one layout for which the kernels are compiled, in a type that loses no digits."""
    values = np.asanyarray(values)
    single = values.dtype.kind == "f" and values.dtype.itemsize <= 4
    values = values.astype(np.float32 if single else np.float64, copy=False)
    if type(values) is not np.ndarray:
        values = np.ma.filled(values, np.nan)  # a masked score is not there
    return np.require(values, requirements=["C", "A", "W", "E"])


def present(scores: ArrayLike) -> Array:
    """A float64 list of the scores that are there."""
    flat = as_scores(scores).reshape(-1)
    return flat[~np.isnan(flat)].astype(np.float64)


def at_least(values: ArrayLike, dtype: DTypeLike) -> Array:
    """The lowest floats of this type that reach the values, and so accept the same scores of that type."""
    with np.errstate(over="ignore"):
        exact = np.asarray(values, np.float64)
        nearest = exact.astype(dtype)
        return np.where(nearest >= exact, nearest, np.nextafter(nearest, np.inf))


def plain_batches(scores: Array, *, genuine: bool) -> Iterator[Batch]:
    """Scores of one kind, of any shape, that belong to no known samples."""
    if scores.size == 0:
        return
    step = max(1, BATCH_SCORES * len(scores) // scores.size)
    for start in range(0, len(scores), step):
        part = as_scores(scores[start : start + step]).reshape(-1)
        for offset in range(0, len(part), BATCH_SCORES):
            run = part[offset : offset + BATCH_SCORES]
            yield Batch(genuine, run, len(run))


def batches(piece: ScoreBlock | ScoreList, samples: int | None) -> Iterator[Batch]:
    """Each batch is valid until the next is asked for. `samples` is the size of the population, if any."""
    probes, references = _numbers(piece.probes, samples), _numbers(piece.references, samples)
    if isinstance(piece, ScoreList):
        return _list_batches(piece, probes, references)
    if not piece.scores.shape == piece.kinds.shape == (len(piece.probes), len(piece.references)):
        raise ValueError("a block needs a score and a kind for each pair of its probes and references")
    return _block_batches(piece, probes, references)


def _numbers(numbers: Array | None, samples: int | None) -> Array | None:
    if numbers is None or samples is None:
        return None
    if len(numbers) and not 0 <= numbers.min() <= numbers.max() < samples:
        raise ValueError(f"a sample number is outside the population of {samples} samples")
    return numbers


def _take(numbers: Array | None, index: Array | slice) -> Array | None:
    return None if numbers is None else numbers[index]


def _list_batches(piece: ScoreList, probes: Array | None, references: Array | None) -> Iterator[Batch]:
    if any(
        len(part) != len(piece.scores) for part in (piece.genuine, probes, references) if part is not None
    ):
        raise ValueError("the columns of a score list differ in length")
    for start in range(0, len(piece.scores), BATCH_SCORES):
        for genuine in (True, False):
            index = start + np.flatnonzero(piece.genuine[start : start + BATCH_SCORES] == genuine)
            if len(index):
                scores = as_scores(piece.scores[index])
                yield Batch(genuine, scores, len(index), _take(probes, index), _take(references, index))


def _block_batches(block: ScoreBlock, probes: Array | None, references: Array | None) -> Iterator[Batch]:
    if block.scores.size == 0:
        return
    height, width = block.scores.shape
    mated_probes, mated_references, scores = block.genuine_pairs
    if len(scores):
        samples = (None, None) if probes is None else (mated_probes, mated_references)
        yield Batch(True, scores, len(scores), *samples)
    step = min(height, max(1, BATCH_SCORES // width))
    buffer = np.empty((step, width), as_scores(block.scores[:0]).dtype)
    for start in range(0, height, step):
        strip = slice(start, start + step)
        scores, kinds = as_scores(block.scores[strip]), np.require(block.kinds[strip], np.uint8, ["C", "W"])
        impostors = buffer[: len(scores)]
        count = kernels.copy_impostors(scores.reshape(-1), kinds.reshape(-1), impostors.reshape(-1))
        if count:
            yield Batch(False, impostors, count, _take(probes, strip), references)
