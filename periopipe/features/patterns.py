"""Relatives of LBP: each gives every pixel a code, and counts the codes of each cell."""

import math
from abc import abstractmethod

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import Field, field_validator

from periopipe.features.descriptors import CropByCrop, Shape
from periopipe.features.filters import Crop, correlate, outer_products
from periopipe.features.grid import Grid

_BITS = 8
# Down and across to the eight neighbours, anticlockwise from the right.
_RING = ((0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1))


def _shifted(padded: NDArray, margin: int, down: int, across: int) -> NDArray:
    """What lies at this offset from each pixel of an image that was padded by `margin`."""
    height, width = padded.shape
    return padded[margin + down : height - margin + down, margin + across : width - margin + across]


def _mirrored(crop: Crop, margin: int) -> NDArray[np.float32]:
    return cv2.copyMakeBorder(crop, margin, margin, margin, margin, cv2.BORDER_REFLECT).astype(np.float32)


def _box_sums(values: NDArray[np.float32], side: int) -> NDArray[np.float32]:
    """Exact for whole numbers, while the sums stay below 2**24."""
    return correlate(values, np.ones(side), np.ones(side))


class BytePatterns(CropByCrop):
    """256 counts for each cell. The crop is mirrored beyond its border."""

    @field_validator("window", "patch", "block", check_fields=False)
    @classmethod
    def _check_odd(cls, side: int) -> int:
        if side % 2 == 0:
            raise ValueError(f"{side} pixels have no middle one: give an odd number")
        return side

    @abstractmethod
    def bits(self, crop: Crop) -> list[NDArray[np.bool_]]:
        """The eight bits of every pixel's code, from the lowest."""

    def codes(self, crop: Crop) -> NDArray[np.uint8]:
        codes = np.zeros(crop.shape, np.uint8)
        for bit in reversed(self.bits(crop)):
            codes += codes
            codes += bit.view(np.uint8)
        return codes

    def length(self, shape: Shape) -> int:
        grid = self.grid(shape)
        return grid.rows * grid.columns * 2**_BITS

    def dtype(self, shape: Shape) -> np.dtype:
        return self.grid(shape).count_type

    def template(self, crop: Crop, grid: Grid) -> NDArray:
        return grid.histograms(self.codes(crop), 2**_BITS)


class Lpq(BytePatterns):
    """Local phase quantisation (Ojansivu and Heikkilä, 2008), without decorrelation.

    The bits are the signs of the real and imaginary parts of a `window`'s Fourier transform, at one cycle
    across, one down, and one along each diagonal.
    """

    kind = "lpq"

    window: int = Field(7, ge=3, le=63)

    def bits(self, crop: Crop) -> list[NDArray[np.bool_]]:
        phases = 2 * np.pi / self.window * (np.arange(self.window) - self.window // 2)
        vectors = np.array([np.ones(self.window), np.cos(phases), -np.sin(phases)])
        # Named by the vector down, then the one across: flat, real or imaginary.
        _, fr, fi, rf, rr, ri, imf, ir, ii = outer_products(crop, vectors)
        # In a flat window every part is zero but for rounding, which must not set a bit.
        return [part > 1e-7 for part in (fr, fi, rf, imf, rr - ii, ri + ir, rr + ii, ri - ir)]


class ThreePatchLbp(BytePatterns):
    """Three-patch LBP (Wolf et al., 2008).

    Eight patches lie on a ring of `radius`, at the nearest whole pixels. A bit is set if its patch differs
    more from the central one, in summed squares, than does the patch `step` places further round.
    """

    kind = "three-patch-lbp"

    radius: int = Field(2, ge=1, le=64)
    patch: int = Field(3, ge=1, le=15)
    step: int = Field(2, ge=1, le=7)

    def bits(self, crop: Crop) -> list[NDArray[np.bool_]]:
        half = self.patch // 2
        padded = _mirrored(crop, self.radius + half)
        centre, distances = _shifted(padded, self.radius, 0, 0), []
        for down, across in _RING:
            reach = round(self.radius / math.hypot(down, across))
            squares = np.square(_shifted(padded, self.radius, reach * down, reach * across) - centre)
            distances.append(_shifted(_box_sums(squares, self.patch), half, 0, 0))
        return [distances[bit] > distances[(bit + self.step) % _BITS] for bit in range(_BITS)]


class TransitionalLbp(BytePatterns):
    """Multi-block transitional LBP.

    Of the eight blocks around a pixel's own, each sets its bit if it is at least as bright as the one before.
    """

    kind = "mb-tlbp"

    block: int = Field(3, ge=1, le=63)

    def bits(self, crop: Crop) -> list[NDArray[np.bool_]]:
        margin = self.block + self.block // 2
        sums = _box_sums(_mirrored(crop, margin), self.block)
        ring = [_shifted(sums, margin, self.block * down, self.block * across) for down, across in _RING]
        return [ring[bit] >= ring[bit - 1] for bit in range(_BITS)]


class LbpVariance(CropByCrop):
    """LBP variance (Guo et al., 2010): each rotation-invariant code votes with its neighbours' variance.

    A cell's votes sum to 1, or to 0 if it is flat. Pixels whose circle leaves the crop do not vote.
    """

    kind = "lbp-variance"

    radius: float = Field(1.0, gt=0, le=64)
    points: int = Field(8, ge=2, le=16)

    def length(self, shape: Shape) -> int:
        grid = self.grid(shape)
        if min(shape) <= 2 * math.ceil(self.radius):
            raise ValueError(f"{self.kind}'s circle of radius {self.radius:g} does not fit the crop")
        return grid.rows * grid.columns * (self.points + 2)

    def template(self, crop: Crop, grid: Grid) -> NDArray:
        from periopipe.features.lbp import lbp_codes

        labels = lbp_codes(crop[None], self.points, self.radius, "rotation-invariant")[0]
        votes = grid.histograms(labels, self.points + 2, self._variances(crop))
        totals = votes.sum(axis=1, keepdims=True)
        return votes / np.where(totals > 0, totals, 1)

    def _variances(self, crop: Crop) -> NDArray[np.float32]:
        from periopipe.features.lbp import circle_offsets

        margin, pixels = math.ceil(self.radius), crop.astype(np.float32)

        def sampled(down: float, across: float) -> NDArray[np.float32]:
            # This form of interpolation is exact between equal pixels, so a flat circle has no variance.
            if down % 1:
                upper = sampled(math.floor(down), across)
                return upper + down % 1 * (sampled(math.ceil(down), across) - upper)
            left = _shifted(pixels, margin, int(down), math.floor(across))
            return left + across % 1 * (sampled(down, math.ceil(across)) - left) if across % 1 else left

        variances = np.zeros_like(pixels)
        circle = [sampled(*offset) for offset in circle_offsets(self.points, self.radius)]
        _shifted(variances, margin, 0, 0)[:] = np.var(circle, axis=0)
        return variances
