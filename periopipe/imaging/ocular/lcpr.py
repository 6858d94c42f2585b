"""The lower central periocular region, and the full region that it is compared with."""

import math
from collections.abc import Mapping
from typing import ClassVar, Literal

import cv2
import numpy as np

from periopipe.imaging.geometry import cut, transform, window
from periopipe.imaging.masks import MASK_GREY
from periopipe.imaging.placement import Placement
from periopipe.imaging.regions import Region

# The anchors are found in a patch where the eye has this width.
_WIDTH = 96
_PATCH = (144, 144)
_ROWS, _COLUMNS = np.arange(_PATCH[0], dtype=np.float32)[:, None], np.arange(_PATCH[1], dtype=np.float32)
# The rest is in eye widths. How far the pupil and a corner may be expected to lie from their landmarks:
_PUPIL_REACH, _CORNER_REACH = 0.05, 0.04
# Half the width and height of the mask, and how far below the pupil each region starts and ends.
_MASK = (0.52, 0.24)
_EXTENTS = {"lower": (0.18, 0.68), "full": (-0.4, 0.6)}
_PIXELS = 64
_GLINT = np.ones((7, 7), np.uint8)


class LcprRegion(Region):
    """Equalised skin as wide as the eye, under an elliptical mask on the pupil.

    The `lower` extent runs from the lower lid to the cheek bone. The `full` one starts below the brow.
    """

    kind: ClassVar[str] = "lcpr"

    extent: Literal["lower", "full"] = "lower"

    @property
    def shape(self) -> tuple[int, ...]:
        top, bottom = _EXTENTS[self.extent]
        return (round((bottom - top) * _PIXELS), _PIXELS)

    def window(self, observation: Mapping[str, float], side: str) -> np.ndarray:
        """That of the patch in which `crop` finds the pupil and the corners."""
        eye = Placement.of(observation, side)
        step = eye.eye_width / _WIDTH
        return window(eye.corners_midpoint, eye.eye_line_angle, step, _PATCH, mirrored=side == "left")

    def crop(self, image: np.ndarray, observation: Mapping[str, float], side: str) -> np.ndarray:
        return self.masked(*self.anchors(image, observation, side))

    def masked(self, patch: np.ndarray, pupil: np.ndarray, corners: np.ndarray) -> np.ndarray:
        """The crop that these anchors give."""
        (x, y), width = pupil, math.dist(*corners)
        in_mask = np.hypot((_COLUMNS - x) / _MASK[0], (_ROWS - y) / _MASK[1]) < width
        patch = np.where(in_mask, np.uint8(MASK_GREY), patch)
        middle = (corners[:, 0].mean(), y + width * sum(_EXTENTS[self.extent]) / 2)
        return cut(patch, window(middle, 0.0, width / _PIXELS, self.shape), self.shape)

    def anchors(
        self, image: np.ndarray, observation: Mapping[str, float], side: str
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The equalised patch, and in it the pupil's centre and the outer and inner corner."""
        eye, matrix = Placement.of(observation, side), self.window(observation, side)
        patch = cv2.equalizeHist(cut(image, matrix, _PATCH))
        smooth = cv2.GaussianBlur(patch, (0, 0), 1.2)
        half = (
            np.array([math.cos(eye.corner_line_angle), math.sin(eye.corner_line_angle)]) * eye.eye_width / 2
        )
        marks = np.array([eye.iris, eye.corners_midpoint - half, eye.corners_midpoint + half])
        iris, *corners = transform(cv2.invertAffineTransform(matrix), marks)
        radius = eye.iris_radius * _WIDTH / eye.eye_width
        cornerness = cv2.cornerMinEigenVal(smooth, 9) ** 2
        found = [
            _peak_near(cornerness, corner, _CORNER_REACH * _WIDTH) for corner in sorted(corners, key=tuple)
        ]
        return patch, find_pupil(smooth, iris, radius), np.array(found)


def find_pupil(grey: np.ndarray, near: np.ndarray, iris_radius: float) -> np.ndarray:
    """The point near a guess that Canny's edges curve round, each voting along its way into the dark.

    The limbus votes too, as it has the same centre and a dark iris shows no pupil.
    """
    across, down = cv2.spatialGradient(cv2.morphologyEx(grey, cv2.MORPH_OPEN, _GLINT))
    rows, columns = np.nonzero(cv2.Canny(across, down, 20, 50, L2gradient=True))
    close = np.hypot(columns - near[0], rows - near[1]) < 1.3 * iris_radius
    rows, columns = rows[close], columns[close]
    brighter = np.exp(1j * np.arctan2(down[rows, columns], across[rows, columns]))
    centres = columns + 1j * rows - np.linspace(0.2, 1.2, 24)[:, None] * iris_radius * brighter
    x, y = (np.rint(axis).astype(int).ravel() for axis in (centres.real, centres.imag))
    votes = np.bincount(np.ravel_multi_index((y, x), grey.shape, mode="clip"), minlength=grey.size)
    smooth = cv2.GaussianBlur(votes.reshape(grey.shape).astype(np.float32), (0, 0), 1.5)
    return _peak_near(smooth**4, near, _PUPIL_REACH * _WIDTH)


def _peak_near(response: np.ndarray, near: np.ndarray, reach: float) -> np.ndarray:
    """The centre of a response under a Gaussian, which moves less between images than its maximum does."""
    across, down = (
        np.exp(-(((axis - at) / reach) ** 2) / 2) for axis, at in zip((_COLUMNS, _ROWS), near, strict=True)
    )
    moments = cv2.moments(response * down * across)
    return np.array([moments["m10"], moments["m01"]]) / moments["m00"] if moments["m00"] > 0 else near
