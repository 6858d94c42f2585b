"""Bringing blocks of scores to one scale: over eyes, over models, and against a cohort."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from periopipe.settings import Settings

Scores = NDArray[np.float32]


class JoinedEyes(Settings):
    """One template for a face, whose product with another's sums those of all four pairs of their eyes.

    Left eyes are mirrored in their crops, and a person's eyes are much alike. So where two heads are turned
    opposite ways, the two near eyes still meet.
    """

    mirrored: float = Field(
        0.6, ge=0, le=1, description="The weight of left against right; like sides have 1"
    )

    def template(self, eyes: Sequence[NDArray | None], weights: NDArray[np.float32]) -> NDArray[np.float32]:
        """(n, 2d) from the left and the right eyes' (n, d), and their weights (n, 2).

        An absent eye has weight 0. None stands for an eye that is absent from every face.
        """
        left, right = (
            np.float32(0) if eye is None else _with_length(eye, weight)
            for eye, weight in zip(eyes, weights.T, strict=True)
        )
        alike, unlike = np.sqrt([1 + self.mirrored, 1 - self.mirrored], dtype=np.float32)
        return np.hstack([(left + right) * alike, (left - right) * unlike])


def _with_length(templates: NDArray, lengths: NDArray[np.float32]) -> NDArray[np.float32]:
    """An eye that cannot be scaled, being all zeros or not finite, leaves the face to the other."""
    rows = templates.reshape(len(templates), -1).astype(np.float64)
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.nan_to_num(rows * (lengths / np.linalg.norm(rows, axis=1))[:, None]).astype(np.float32)


def mean_of_eyes(eyes: Sequence[Scores]) -> Scores:
    """The mean over the eyes that both samples have, so that one eye scores on the scale of two.

    NaN marks a missing eye. The first block is overwritten.
    """
    if len(eyes) == 2:
        from periopipe.learning.normalising_kernels import mean_of_two

        mean_of_two(eyes[0].reshape(-1), eyes[1].reshape(-1))
    return eyes[0]


def impostor_scale(impostor: NDArray[np.floating]) -> NDArray[np.float32]:
    """The (mean, standard deviation) with which `standardise` gives these scores 0 and 1."""
    finite = impostor[np.isfinite(impostor)].astype(np.float64)
    if not len(finite):
        return np.array([0, 1], np.float32)
    return np.array([finite.mean(), finite.std() or 1], np.float32)


def standardise(scores: Scores, scale: NDArray[np.float32]) -> Scores:
    """In place."""
    scores -= scale[0]
    scores /= scale[1]
    return scores


def cohort_scales(against_cohort: Scores, nearest: int) -> NDArray[np.float32]:
    """(2, samples): the mean and the standard deviation of each row's highest scores against the cohort."""
    ordered = np.sort(np.nan_to_num(against_cohort, nan=-np.inf), axis=1)[:, -nearest:].astype(np.float64)
    known = np.isfinite(ordered)
    count = np.maximum(known.sum(axis=1), 1)
    mean = np.where(known, ordered, 0).sum(axis=1) / count
    spread = np.sqrt(np.where(known, (ordered - mean[:, None]) ** 2, 0).sum(axis=1) / count)
    return np.array([mean, np.where(spread > 0, spread, 1)], np.float32)


def cohort_normalise(scores: Scores, rows: NDArray[np.float32], columns: NDArray[np.float32]) -> Scores:
    """Adaptive symmetric normalisation, in place: the mean of a score as each of its two samples sees it."""
    from periopipe.learning.normalising_kernels import normalise

    half = np.float32(0.5)
    normalise(scores, rows[0], half / rows[1], columns[0], half / columns[1])
    return scores
