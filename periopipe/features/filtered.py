"""Descriptors of a filter bank's responses: on their own, or followed by LBP."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from periopipe.features.descriptors import CropByCrop, GridDescriptor, Lbp, Shape
from periopipe.features.filters import BANKS, Bank, Crop
from periopipe.features.grid import Grid
from periopipe.features.pixels import unit_length

# Crops whose responses are held at once.
_BATCH = 4


@cache
def _response_shape(bank: Bank, shape: Shape) -> Shape:
    return BANKS[bank](np.zeros(shape, np.uint8)).shape


class Filtered(GridDescriptor):
    """Describes the cells of each response of `bank`, one response after another."""

    bank: Bank = "walsh"

    def grid(self, shape: Shape) -> Grid:
        super().grid(shape)  # refuses colour before a filter meets it
        return super().grid(_response_shape(self.bank, shape)[1:])

    def cells(self, shape: Shape) -> int:
        """The cells of all the responses."""
        grid = self.grid(shape)
        return _response_shape(self.bank, shape)[0] * grid.rows * grid.columns


class FilterEnergy(Filtered, CropByCrop):
    """The mean magnitude of each response in each cell. Each response's cells are scaled to unit length."""

    kind = "filter-energy"

    def length(self, shape: Shape) -> int:
        return self.cells(shape)

    def template(self, crop: Crop, grid: Grid) -> NDArray:
        energies = grid.means(np.abs(BANKS[self.bank](crop)))
        return unit_length(energies.reshape(len(energies), -1))


class FilteredLbp(Filtered, Lbp):
    """The LBP histograms of each response. With Walsh masks this is Juefei-Xu's WLBP."""

    kind = "filtered-lbp"

    def length(self, shape: Shape) -> int:
        return self.cells(shape) * self.cell_length

    def describe(self, crops: NDArray) -> NDArray:
        shape = crops.shape[1:]
        lbp = Lbp(**self.model_dump(exclude={"bank"}))
        templates = np.empty((len(crops), self.length(shape)), self.dtype(shape))
        for start in range(0, len(crops), _BATCH):
            batch = slice(start, start + _BATCH)
            responses = np.concatenate([BANKS[self.bank](crop) for crop in crops[batch]])
            templates[batch] = lbp.describe(responses).reshape(-1, templates.shape[1])
        return templates
