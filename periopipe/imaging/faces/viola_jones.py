"""The `viola-jones` locator: the Haar cascades that come with OpenCV (Viola and Jones, 2001)."""

import math
import threading
from pathlib import Path
from typing import ClassVar

import cv2
import numpy as np
from cv2.data import haarcascades

from periopipe.errors import Reason, SampleFailure
from periopipe.imaging.geometry import as_grey, cut, transform, window
from periopipe.imaging.landmarks import NOSEWARD, SIDES, Eye, Point
from periopipe.imaging.locators import FaceLocator, Located

# The frame is searched at these sizes in turn, until a face is so large that its rivals would show too.
_SEARCH_SIZES = (160, 480)
_SETTLING_PIXELS = 36
# A margin, as a share of the frame, lets the cascade see a face that fills the frame.
_MARGIN = 0.15
# Each eye is sought in a square of this many pixels. Its place and size are in sizes of the face's box.
_EYE_PIXELS = 56
_EYE_ASIDE, _EYE_ABOVE, _EYE_SPAN = 0.19, 0.11, 0.42
# Tried in turn. Each has the way from its box's middle to the iris, in pixels: the last takes in the brow.
_EYE_CASCADES = {"eye": (0, -1), "eye_tree_eyeglasses": (0, -1), "lefteye_2splits": (-1.5, 4.5)}
_REACH = 3

# A cascade keeps the image that it is searching, so threads cannot share one.
_of_this_thread = threading.local()


class ViolaJonesLocator(FaceLocator):
    """Finds the iris centres of upright, frontal faces. Of several faces it takes the largest."""

    kind: ClassVar[str] = "viola-jones"

    def locate(self, image: np.ndarray, side: str) -> Located:
        grey = as_grey(image)
        faces: list[dict[str, Eye]] = []
        for search_size in _SEARCH_SIZES:
            step = (max(grey.shape) + 2 * _MARGIN * min(grey.shape)) / search_size
            found = [
                (size, eyes)
                for centre, size in _face_boxes(grey, step)
                if (eyes := _eyes(grey, centre, size))
            ]
            faces = [eyes for _, eyes in found] or faces
            if found and found[0][0] >= _SETTLING_PIXELS * step:
                break
        if not faces:
            raise SampleFailure(Reason.NO_FACE, "no upright, frontal face with both eyes was found")
        return Located(faces[0], len(faces))


def _cascade(name: str) -> cv2.CascadeClassifier:
    loaded = _of_this_thread.__dict__
    if name not in loaded:
        loaded[name] = cv2.CascadeClassifier(str(Path(haarcascades, f"haarcascade_{name}.xml")))
    return loaded[name]


def _face_boxes(grey: np.ndarray, step: float) -> list[tuple[Point, float]]:
    """Centres and sizes, the largest first, from a copy whose pixels are `step` apart."""
    height, width = grey.shape
    shape = tuple(math.ceil((length + 2 * _MARGIN * min(height, width)) / step) for length in grey.shape)
    matrix = window(((width - 1) / 2, (height - 1) / 2), 0.0, step, shape)
    boxes = _cascade("frontalface_alt2").detectMultiScale(cut(grey, matrix, shape), 1.15, 2, minSize=(24, 24))
    largest_first = sorted(boxes, key=lambda box: -box[2])
    return [(tuple(transform(matrix, _centre(box))), box[2] * step) for box in largest_first]


def _eyes(grey: np.ndarray, centre: Point, size: float) -> dict[str, Eye] | None:
    eyes, shape = {}, (_EYE_PIXELS, _EYE_PIXELS)
    for side in SIDES:
        expected = (centre[0] - NOSEWARD[side] * _EYE_ASIDE * size, centre[1] - _EYE_ABOVE * size)
        # The cascades centre their boxes best on a left eye.
        matrix = window(expected, 0.0, _EYE_SPAN * size / _EYE_PIXELS, shape, mirrored=side == "right")
        iris = _iris_in(cut(grey, matrix, shape))
        if iris is None:
            return None
        eyes[side] = Eye(tuple(transform(matrix, iris).tolist()))
    return eyes


def _iris_in(patch: np.ndarray) -> np.ndarray | None:
    for name, offset in _EYE_CASCADES.items():
        boxes, votes = _cascade(name).detectMultiScale2(patch, 1.1, 1)
        if len(boxes):
            x, y = _centre(boxes[int(np.argmax(votes))]) + offset
            return _darkest_spot(patch, round(x), round(y))
    return None


def _darkest_spot(patch: np.ndarray, x: int, y: int) -> np.ndarray:
    """The middle of the darkness close to a pixel. An opening first removes the lamp's reflections."""
    dark = cv2.GaussianBlur(cv2.morphologyEx(patch, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8)), (0, 0), 2)
    near = dark[y - _REACH : y + _REACH + 1, x - _REACH : x + _REACH + 1]
    rows, columns = np.nonzero(near <= near.min() + np.ptp(near) / 10)
    return np.array([x - _REACH + columns.mean(), y - _REACH + rows.mean()])


def _centre(box: cv2.typing.Rect) -> np.ndarray:
    left, top, width, height = box
    return np.array([left + (width - 1) / 2, top + (height - 1) / 2])
