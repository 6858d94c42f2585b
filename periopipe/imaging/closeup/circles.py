"""Daugman's integro-differential operator: the circle along which an image brightens most, going outwards.

J. Daugman, "High confidence visual recognition of persons by a test of statistical independence", 1993.
The limbus is sought on its sides and below, where the lids hide least of it. Unlike in the paper, each
point's derivative is capped, and weighted by how squarely its edge crosses the radius, so that a glint or a
spectacle frame cannot outvote a faint but complete circle.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numba import njit

from periopipe.imaging.geometry import cut, window


class Circle(NamedTuple):
    x: float
    y: float
    radius: float

    def mismatch(self, other: Circle) -> float:
        """How far two circles differ in place and size together, in radii of the larger."""
        return math.dist(self, other) / max(self.radius, other.radius)


class Fit(NamedTuple):
    """A circle, and the mean votes of its right and left halves, from -1 to 1."""

    circle: Circle
    weaker: float
    stronger: float


def half_arcs(degrees: np.ndarray) -> np.ndarray:
    """Unit vectors at these angles below the horizontal: (right half, left half) x angle x (x, y)."""
    right = np.column_stack([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
    return np.stack([right, right * [-1, 1]]).astype(np.float32)


_LIMBUS_ARCS = half_arcs(np.linspace(-18, 52, 9))
_PUPIL_ARCS = half_arcs(np.linspace(-60, 80, 10))

# Circles are fitted at about this radius, whatever their size in the image.
_PATCH_RADIUS = 16
_GLINT = np.ones((5, 5), np.uint8)
_NEIGHBOURS = np.ones((5, 5), np.uint8)


def edges(levels: np.ndarray, smoothing: float, knee: float) -> np.ndarray:
    """Which way a float32 image brightens, as (x and y, row, column).

    A vector's length is 1 on the crest of a steep edge, and half that where the slope is `knee`.
    """
    smooth = cv2.GaussianBlur(levels, (0, 0), smoothing)
    slopes = np.stack([cv2.Scharr(smooth, -1, dx, 1 - dx, scale=1 / 32) for dx in (1, 0)])
    steepness = cv2.magnitude(*slopes)
    crest = cv2.dilate(steepness, _NEIGHBOURS)
    return slopes / (crest + np.float32(knee))


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy", inline="always")
def _vote(edge_x: float, edge_y: float, outward_x: float, outward_y: float) -> float:
    outward = edge_x * outward_x + edge_y * outward_y
    squareness = outward * outward / (edge_x * edge_x + edge_y * edge_y + np.float32(1e-12))
    return outward * squareness * squareness  # type: ignore[return-value]


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def vote_everywhere(field: np.ndarray, radii: np.ndarray, arcs: np.ndarray) -> np.ndarray:
    """The mean vote of each half of every circle in a field of `edges`, as (half, radius, row, column)."""
    _, height, width = field.shape
    margin = int(radii[-1]) + 1
    votes = np.zeros((height + 2 * margin, width + 2 * margin), np.float32)
    sums = np.zeros((2, len(radii), height, width), np.float32)
    for half in range(2):
        for point in range(arcs.shape[1]):
            outward_x, outward_y = arcs[half, point, 0], arcs[half, point, 1]
            for row in range(height):
                line, edge_x, edge_y = votes[row + margin, margin:], field[0, row], field[1, row]
                for column in range(width):
                    line[column] = _vote(edge_x[column], edge_y[column], outward_x, outward_y)
            for size, radius in enumerate(radii):
                across, down = margin + round(radius * outward_x), margin + round(radius * outward_y)
                for row in range(height):
                    total, line = sums[half, size, row], votes[row + down, across:]
                    for column in range(width):
                        total[column] += line[column]
    return sums / np.float32(arcs.shape[1])


@njit(cache=True, nogil=True, fastmath=True, inline="always")
def _between_pixels(image: np.ndarray, x: float, y: float) -> float:
    column, row = int(x), int(y)
    top = image[row, column] + (x - column) * (image[row, column + 1] - image[row, column])
    bottom = image[row + 1, column] + (x - column) * (image[row + 1, column + 1] - image[row + 1, column])
    return top + (y - row) * (bottom - top)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _best_circle(
    field: np.ndarray, reach: float, smallest: float, largest: float, arcs: np.ndarray
) -> tuple[float, float, float, float, float]:
    """The best circle about the middle of a square field, as its shift, its radius and its halves' votes.

    A grid is searched first, then ever finer steps around the best circle so far.
    """
    middle, edge_x, edge_y = (field.shape[1] - 1) / 2, field[0], field[1]
    best, best_total = (0.0, 0.0, (smallest + largest) / 2, 0.0, 0.0), -1e9
    step, shifts, sizes = 2.0, int(reach / 2), int((largest - smallest) / 4 + 0.5)
    votes = np.zeros(2)
    while step > 0.1:
        last_x, last_y, last_radius = best[:3]
        for down, across, wider in np.ndindex(2 * shifts + 1, 2 * shifts + 1, 2 * sizes + 1):
            x, y = last_x + (across - shifts) * step, last_y + (down - shifts) * step
            radius = min(max(last_radius + (wider - sizes) * step, smallest), largest)
            if x * x + y * y > reach * reach:
                continue
            for half in range(2):
                total = 0.0
                for point in range(arcs.shape[1]):
                    out_x, out_y = arcs[half, point, 0], arcs[half, point, 1]
                    at_x, at_y = middle + x + radius * out_x, middle + y + radius * out_y
                    edge = _between_pixels(edge_x, at_x, at_y), _between_pixels(edge_y, at_x, at_y)
                    total += _vote(edge[0], edge[1], out_x, out_y)
                votes[half] = total / arcs.shape[1]
            if votes[0] + votes[1] > best_total:
                best, best_total = (x, y, radius, votes.min(), votes.max()), votes[0] + votes[1]
        step, shifts, sizes = step / 2, 1, 1
    return best


def _fit(
    grey: np.ndarray,
    near: Circle,
    reach: float,
    radii: tuple[float, float],
    arcs: np.ndarray,
    iris_at: float | None = None,
) -> Fit:
    """The best circle with its centre within `reach` of `near` and its radius within `radii`.

    Lengths are in radii of `near`. Whatever is darker than the ring at `iris_at` is levelled to it, which
    hides the pupil's edge from a search for the limbus.
    """
    step = near.radius / _PATCH_RADIUS
    middle = math.ceil((radii[1] + reach) * _PATCH_RADIUS) + 2
    shape = (2 * middle + 1,) * 2
    patch = cut(grey, window((near.x, near.y), 0.0, step, shape), shape)
    patch = cv2.morphologyEx(patch, cv2.MORPH_OPEN, _GLINT)
    if iris_at is not None:
        columns, rows = (middle + 0.5 + iris_at * _PATCH_RADIUS * arcs.reshape(-1, 2).T).astype(int)
        patch = np.maximum(patch, np.sort(patch[rows, columns])[len(rows) // 2])
    levels = np.sqrt(patch, dtype=np.float32)
    field = edges(levels, 1.0, knee=0.08 * float(levels.max() - levels.min()) + 0.02)
    reach, smallest, largest = (length * _PATCH_RADIUS for length in (reach, *radii))
    x, y, radius, weaker, stronger = _best_circle(field, reach, smallest, largest, arcs)
    return Fit(Circle(near.x + x * step, near.y + y * step, radius * step), weaker, stronger)


def fit_iris(grey: np.ndarray, near: Circle) -> Fit:
    """The limbus, given a circle that is off by up to a third of its radius in place or in size."""
    return _fit(grey, near, 0.35, (0.75, 1.35), _LIMBUS_ARCS, iris_at=0.7)


def fit_iris_around(grey: np.ndarray, pupil: Circle) -> Fit:
    return _fit(grey, pupil._replace(radius=2.8 * pupil.radius), 0.13, (0.55, 1.6), _LIMBUS_ARCS, iris_at=0.5)


def fit_pupil(grey: np.ndarray, iris: Circle) -> Fit:
    return _fit(grey, iris._replace(radius=0.6 * iris.radius), 0.26, (0.3, 1.15), _PUPIL_ARCS)
