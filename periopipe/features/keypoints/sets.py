"""Descriptors whose templates are sets of keypoints, for the comparators of `matching.keypoints`."""

from abc import abstractmethod
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from periopipe.features.descriptors import Descriptor, Lbp, Shape, check_grey
from periopipe.features.keypoints.templates import MOST_KEYPOINTS, pack_keypoints, template_length

Found = tuple[NDArray[np.float64], NDArray[np.uint8]]

# The length of a unit vector once it is bytes. OpenCV's SIFT descriptors are twice as long.
_UNIT = 256
_SURF_ZERO = np.tile(np.array([128, 128, 0, 0], np.float32), 16)
_BYTES = {"surf": 64, "sift": 128, "sift+surf": 192, "brisk": 64, "orb": 32}


def _as_bytes(unit_vectors: NDArray, zero: NDArray | float = 0.0) -> NDArray[np.uint8]:
    return np.clip(np.rint(unit_vectors * _UNIT + zero), 0, 255).astype(np.uint8)


class KeypointDescriptor(Descriptor):
    form = "keypoint sets"

    @property
    @abstractmethod
    def room(self) -> tuple[int, int]:
        """The most keypoints in a template, and the bytes that describe each."""

    @property
    def binary(self) -> bool:
        return False

    @abstractmethod
    def find(self, crop: NDArray[np.uint8]) -> Found:
        """Rows of (x, y, scale, angle), and a descriptor for each."""

    def length(self, shape: Shape) -> int:
        check_grey(self, shape)
        return template_length(*self.room)

    def dtype(self, shape: Shape) -> np.dtype:
        return np.dtype(np.uint8)

    def describe(self, crops: NDArray) -> NDArray:
        shape = crops.shape[1:]
        templates = np.empty((len(crops), self.length(shape)), np.uint8)
        for template, crop in zip(templates, crops, strict=True):
            template[:] = pack_keypoints(
                *self.find(crop), most=self.room[0], side=max(shape), binary=self.binary
            )
        return templates


class Sift(KeypointDescriptor):
    """The strongest SIFT keypoints (Lowe, 2004), from OpenCV.

    `contrast` is the weakest that is kept. OpenCV's default of 0.04 finds little on skin.
    """

    kind = "sift"

    keypoints: int = Field(128, ge=2, le=MOST_KEYPOINTS)
    contrast: float = Field(0.005, gt=0, le=1)

    @property
    def room(self) -> tuple[int, int]:
        return self.keypoints, _BYTES["sift"]

    def find(self, crop: NDArray[np.uint8]) -> Found:
        from periopipe.features.keypoints.opencv import find_sift

        return find_sift(crop, self.keypoints, self.contrast)


class Surf(KeypointDescriptor):
    """The strongest SURF keypoints (Bay et al., 2008), each `described_by` SURF or by another descriptor.

    `threshold` is the lowest determinant of the Hessian, for greys of 0 to 255 and filters divided by their
    area. `upright` keypoints are not turned to their own orientation.
    """

    kind = "surf"

    keypoints: int = Field(128, ge=2, le=MOST_KEYPOINTS)
    threshold: float = Field(0.1, gt=0)
    upright: bool = False
    described_by: Literal["surf", "sift", "sift+surf", "brisk", "orb"] = "surf"

    @model_validator(mode="after")
    def _check_upright(self) -> Self:
        if self.upright and self.described_by == "brisk":
            raise ValueError("BRISK always finds its own orientation, so it cannot be 'upright'")
        return self

    @property
    def room(self) -> tuple[int, int]:
        return self.keypoints, _BYTES[self.described_by]

    @property
    def binary(self) -> bool:
        return self.described_by in ("brisk", "orb")

    def find(self, crop: NDArray[np.uint8]) -> Found:
        from periopipe.features.keypoints import opencv, surf

        integral = surf.integral_image(crop)
        keypoints = surf.detect_surf(integral, self.keypoints, self.threshold)
        if not len(keypoints):
            return keypoints, np.empty((0, _BYTES[self.described_by]), np.uint8)
        if not self.upright:
            surf.orient_surf(integral, keypoints)
        if self.binary:
            return keypoints, opencv.describe_binary(self.described_by, crop, keypoints)
        if self.described_by == "sift":
            return keypoints, opencv.describe_sift(crop, keypoints)
        descriptors = _as_bytes(surf.describe_surf(integral, keypoints), _SURF_ZERO)
        if self.described_by == "sift+surf":
            descriptors = np.hstack([opencv.describe_sift(crop, keypoints) // 2, descriptors])
        return keypoints, descriptors


class LbpSurf(KeypointDescriptor):
    """Each cell as a keypoint: its uniform LBP histogram and upright SURF (Karahan et al., 2014).

    Both have unit length. SURF's window is `window` cells wide. A cell whose window is flat is left out.
    """

    kind = "lbp-surf"

    rows: int = Field(8, ge=2, le=15)
    columns: int = Field(8, ge=2, le=15)
    window: float = Field(3.0, ge=1, le=15)

    @property
    def _lbp(self) -> Lbp:
        return Lbp(rows=self.rows, columns=self.columns)

    @property
    def room(self) -> tuple[int, int]:
        return self.rows * self.columns, self._lbp.cell_length + _BYTES["surf"]

    def length(self, shape: Shape) -> int:
        length = super().length(shape)
        self._lbp.grid(shape)
        return length

    def find(self, crop: NDArray[np.uint8]) -> Found:
        from periopipe.features.keypoints.surf import WINDOW, describe_surf, integral_image

        grid = self._lbp.grid(crop.shape)
        row, column = np.divmod(np.arange(self.rows * self.columns), self.columns)
        keypoints = np.zeros((len(row), 4))
        keypoints[:, 0] = grid.left + (column + 0.5) * grid.cell_width - 0.5
        keypoints[:, 1] = grid.top + (row + 0.5) * grid.cell_height - 0.5
        keypoints[:, 2] = self.window * grid.cell_width / WINDOW
        shapes = describe_surf(integral_image(crop), keypoints)
        counts = self._lbp.describe(crop[None]).reshape(len(keypoints), -1)
        textures = counts / np.linalg.norm(counts, axis=1, keepdims=True)
        kept = shapes.any(axis=1)
        return keypoints[kept], np.hstack([_as_bytes(textures), _as_bytes(shapes, _SURF_ZERO)])[kept]
