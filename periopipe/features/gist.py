"""GIST, the spatial envelope of Oliva and Torralba (2001)."""

from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from periopipe.features.descriptors import CropByCrop, Shape
from periopipe.features.grid import Grid

SCALES, ORIENTATIONS = 4, 8
# Mirrored pixels around the crop, so that the filters do not wrap around it.
MARGIN = 16
# The frequency at which the smoothing of the contrast normalisation halves, in cycles per padded crop.
_CUT_OFF = 4


@lru_cache(maxsize=8)
def _transfer_functions(height: int, width: int) -> NDArray[np.float32]:
    """The smoothing filter, then the Gabor filters by scale (finest first) and orientation: (33, h, w, 2)."""
    down, across = np.fft.fftfreq(height)[:, None], np.fft.fftfreq(width)
    frequency, direction = np.hypot(down, across), np.arctan2(down, across)
    smoothing = 0.5 ** ((frequency * max(height, width) / _CUT_OFF) ** 2)
    peaks = 0.3 / 1.85 ** np.arange(SCALES).reshape(-1, 1, 1, 1)
    turns = direction + np.pi / ORIENTATIONS * np.arange(ORIENTATIONS).reshape(-1, 1, 1)
    exponents = 3.5 * (frequency / peaks - 1) ** 2 + 2 * np.pi * ((turns + np.pi) % (2 * np.pi) - np.pi) ** 2
    gains = np.concatenate([smoothing[None], np.exp(-exponents).reshape(-1, height, width)])
    # Gains too small to matter become zero: as subnormal numbers they would slow the transforms.
    return np.repeat(np.where(gains > 1e-9, gains, 0)[..., None], 2, axis=-1).astype(np.float32)


class Gist(CropByCrop):
    """The mean magnitude in each cell of 4 x 8 Gabor filters, after local contrast is evened out.

    A colour crop gives the values of its blue, green and red planes in turn.
    """

    kind = "gist"

    def grid(self, shape: Shape) -> Grid:
        return super().grid(shape[:2] if shape[2:] == (3,) else shape)

    def length(self, shape: Shape) -> int:
        grid = self.grid(shape)
        return (3 if shape[2:] else 1) * SCALES * ORIENTATIONS * grid.rows * grid.columns

    def template(self, crop: NDArray[np.uint8], grid: Grid) -> NDArray:
        return np.array([_envelope(plane, grid) for plane in cv2.split(crop)])


def _envelope(plane: NDArray, grid: Grid) -> NDArray[np.float32]:
    """OpenCV's transforms, which are quicker than SciPy's, hold a complex number as two channels."""
    padded = np.log1p(np.pad(plane, MARGIN, "symmetric"), dtype=np.float32)
    smoothing, *gabors = _transfer_functions(*padded.shape)

    def spectrum_of(values: NDArray) -> NDArray:
        return cv2.dft(values, flags=cv2.DFT_COMPLEX_OUTPUT | cv2.DFT_SCALE)

    def smoothed(values: NDArray) -> NDArray:
        return cv2.idft(spectrum_of(values) * smoothing)[..., 0]

    detail = padded - smoothed(padded)
    spectrum = spectrum_of(detail / (0.2 + np.sqrt(np.abs(smoothed(detail * detail)))))
    inside, magnitudes = slice(MARGIN, -MARGIN), np.empty((len(gabors), *plane.shape), np.float32)
    for gabor, magnitude in zip(gabors, magnitudes, strict=True):
        np.abs(cv2.idft(spectrum * gabor).view(np.complex64)[inside, inside, 0], out=magnitude)
    return grid.means(magnitudes)
