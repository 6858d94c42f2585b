"""Colour histograms."""

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from periopipe.features.descriptors import CropByCrop, Shape
from periopipe.features.grid import Grid


class RedGreenHistograms(CropByCrop):
    """The shares of each cell in `bins` levels of red by `bins` levels of green (Woodard et al., 2010).

    A grey crop among colour ones gives NaN, so that its comparisons fail instead of misleading.
    """

    kind = "red-green"

    bins: int = Field(4, ge=2, le=16)

    def grid(self, shape: Shape) -> Grid:
        if shape[2:] != (3,):
            raise ValueError(f"{self.kind} reads colour crops: give the region 'colour: true'")
        return super().grid(shape[:2])

    def length(self, shape: Shape) -> int:
        grid = self.grid(shape)
        return grid.rows * grid.columns * self.bins**2

    def template(self, crop: NDArray[np.uint8], grid: Grid) -> NDArray:
        blue, green, red = np.moveaxis(crop, -1, 0).astype(np.uint16, order="C")
        if (red == green).all() and (green == blue).all():
            return np.full(self.length(crop.shape), np.nan)
        labels = (red * self.bins >> 8) * self.bins + (green * self.bins >> 8)
        return grid.histograms(labels, self.bins**2) / grid.cell_area
