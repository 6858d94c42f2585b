"""SURF descriptors at fixed places, where no detector chooses them."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from periopipe.features.descriptors import Descriptor, Shape, check_grey


class DenseSurf(Descriptor):
    """Upright SURF descriptors every `step` pixels, of square windows of each of the `widths` in pixels.

    Templates are (points, 64), by width, row and column. A row has unit length, or is zero if all is flat.
    """

    kind = "dense-surf"

    step: int = Field(8, ge=1)
    widths: tuple[Annotated[int, Field(ge=10, le=1000)], ...] = Field((32, 64, 96, 128), min_length=1)

    def _places(self, shape: Shape) -> list[NDArray]:
        """The y of the centred grid's rows, and the x of its columns."""
        check_grey(self, shape)
        if self.step > min(shape):
            raise ValueError(f"{self.kind}'s step of {self.step} does not fit a crop of {shape} pixels")
        return [
            (size % self.step + self.step - 1) / 2 + self.step * np.arange(size // self.step)
            for size in shape
        ]

    def length(self, shape: Shape) -> int:
        down, across = self._places(shape)
        return len(self.widths) * len(down) * len(across) * 64

    def dtype(self, shape: Shape) -> np.dtype:
        return np.dtype(np.float32)

    def describe(self, crops: NDArray) -> NDArray:
        from periopipe.features.keypoints.surf import SURF_LENGTH, WINDOW, describe_surf, integral_image

        down, across = self._places(crops.shape[1:])
        keypoints = np.array(
            [(x, y, width / WINDOW, 0) for width in self.widths for y in down for x in across]
        )
        templates = np.empty((len(crops), len(keypoints), SURF_LENGTH), np.float32)
        for template, crop in zip(templates, crops, strict=True):
            template[:] = describe_surf(integral_image(crop), keypoints)
        return templates
