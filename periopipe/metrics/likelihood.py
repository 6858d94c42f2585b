"""Scores as natural-log likelihood ratios: their cost in bits, and the line that calibrates them."""

import math

import numpy as np
from numpy.typing import ArrayLike

from periopipe.metrics.batches import present
from periopipe.metrics.kernels import Array

_NEWTON_STEPS = 60


def cllr(*, genuine: ArrayLike, impostor: ArrayLike) -> float | None:
    """The cost of natural-log likelihood ratios: 0 if they are perfect, and 1 if they say nothing.

    >>> round(cllr(genuine=[0, 2], impostor=[-2, -1, 1]), 6)
    0.717396
    """
    mates, strangers = present(genuine), present(impostor)
    if not len(mates) or not len(strangers):
        return None
    return float(_softplus(-mates).mean() + _softplus(strangers).mean()) / math.log(4)


def min_cllr(*, genuine: ArrayLike, impostor: ArrayLike) -> float | None:
    """The least Cllr that any rising function of the scores can reach.

    >>> round(min_cllr(genuine=[0, 2], impostor=[-2, -1, 1]), 6)
    0.404563
    """
    mates, strangers = np.sort(present(genuine)), np.sort(present(impostor))
    if not len(mates) or not len(strangers):
        return None
    # The isotonic fit is the convex hull of the ROC, whose corners all lie just below a genuine score.
    firsts = np.flatnonzero(np.append(True, mates[1:] != mates[:-1]))
    x = np.concatenate([[0], np.searchsorted(strangers, mates[firsts]), [len(strangers)]])
    y = np.concatenate([[0], firsts, [len(mates)]])
    corners = np.append(True, x[1:] > x[:-1])
    corners[-1] = True
    x, y = x[corners], y[corners]
    while (
        dents := np.flatnonzero(np.diff(y)[:-1] * np.diff(x)[1:] >= np.diff(y)[1:] * np.diff(x)[:-1])
    ).size:
        x, y = np.delete(x, dents + 1), np.delete(y, dents + 1)
    shares = np.stack([np.diff(x) / len(strangers), np.diff(y) / len(mates)])
    mixed = shares[:, shares.all(axis=0)]
    return float((mixed * np.log2(mixed.sum(axis=0) / mixed)).sum()) / 2


def fit_lines(scores: Array, counts: Array) -> Array:
    """(models, 2): the slope and offset of class-balanced logistic regression.

    Both arguments are (models, 2, bins): the mean impostor and genuine score in each bin, and how many there
    are. As in Platt's scaling the targets stop short of 0 and 1, so that parted classes give a finite line.
    """
    totals = counts.sum(axis=2, keepdims=True)
    weights = counts / totals
    means = (weights * scores).sum(axis=2)
    centre = means.mean(axis=1)[:, None, None]
    spread = np.sqrt((weights * (scores - centre) ** 2).sum(axis=(1, 2)) / 2)
    spread = np.where(spread > 0, spread, 1)[:, None, None]
    doubt = 1 / (totals.min(axis=1, keepdims=True) + 2)
    targets = np.concatenate([doubt, 1 - doubt], axis=1)
    inputs = np.stack([(scores - centre) / spread, np.ones_like(scores)], axis=1).reshape(len(scores), 2, -1)
    line = np.zeros((len(scores), 2, 1))
    for _ in range(_NEWTON_STEPS):
        chance = (1 + np.tanh((line * inputs).sum(axis=1).reshape(scores.shape) / 2)) / 2
        gradient = inputs @ (weights * (targets - chance)).reshape(len(scores), -1, 1)
        curvature = inputs * (weights * chance * (1 - chance)).reshape(len(scores), 1, -1) @ inputs.mT
        step = np.linalg.solve(curvature + 1e-12 * np.eye(2), gradient)
        # A long step can overshoot into the flat of the curve, from which Newton's method does not return.
        line += step / np.maximum(1, np.abs(step).sum(axis=1, keepdims=True) / (2 + np.abs(line[:, :1]) / 2))
        if np.abs(step).max() < 1e-9:
            break
    slope = line[:, 0, 0] / spread[:, 0, 0]
    return np.column_stack([slope, line[:, 1, 0] - slope * centre[:, 0, 0]])


def _softplus(values: Array) -> Array:
    return np.maximum(values, 0) + np.log1p(np.exp(-np.abs(values)))
