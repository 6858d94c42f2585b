"""Curves and histograms for drawing."""

import numpy as np

from periopipe.metrics.estimates import Curve, Distributions
from periopipe.metrics.kernels import Array
from periopipe.metrics.ladder import Ladder
from periopipe.metrics.people import level_boundaries, normal_levels

CURVE_POINTS = 600  # a ladder with no more cells is drawn whole
HISTOGRAM_BINS = 80
OUTLIER_SHARE = 1e-4


def det_curve(ladder: Ladder, operating_thresholds: list[float]) -> Curve:
    cells = len(ladder.low)
    boundaries = np.arange(cells + 1)
    if cells > CURVE_POINTS:
        levels = level_boundaries(ladder, normal_levels(-6.5, 4, 0.04), normal_levels(-5, 4, 0.04))
        operating = np.searchsorted(ladder.low, operating_thresholds)
        crowded = ladder.crowded
        boundaries = np.unique(np.concatenate([[0, cells], levels, operating, crowded, crowded + 1]))
    return Curve(
        thresholds=np.append(ladder.low, np.inf)[boundaries],
        fmr=(ladder.impostor - ladder.below[0, boundaries]) / ladder.impostor,
        fnmr=ladder.below[1, boundaries] / ladder.genuine,
    )


def distributions(ladder: Ladder) -> Distributions:
    """The scores of a cell are spread evenly over it."""
    low, high = ladder.low.clip(-1e300, 1e300), ladder.high.clip(-1e300, 1e300)
    shares = ladder.below / np.maximum(ladder.below[:, -1:], 1)
    central = (shares[:, 1:] > OUTLIER_SHARE) & (shares[:, :-1] < 1 - OUTLIER_SHARE)
    shown = np.flatnonzero(central.any(axis=0) & np.isfinite(ladder.low))
    if not len(shown):
        return Distributions()
    start, stop = low[shown[0]], high[shown[-1]]
    margin = max(0.5, abs(start) / 2) if start == stop else 0
    edges = np.linspace(start - margin, stop + margin, HISTOGRAM_BINS + 1)
    corners = np.stack([low, high], axis=1).reshape(-1)

    def heights(share: Array) -> Array:
        below = np.interp(np.nextafter(edges[1:-1], -np.inf), corners, np.repeat(share, 2)[1:-1], left=0)
        return np.diff(below, prepend=0, append=share[-1])

    return Distributions(edges=edges, impostor=heights(shares[0]), genuine=heights(shares[1]))
