"""How well an image shows each eye, and the limits below which an eye is not used."""

import math
from collections.abc import Mapping
from functools import cache

import cv2
import numpy as np
from pydantic import Field

from periopipe.imaging.geometry import cut, window
from periopipe.imaging.landmarks import SIDES, Eye
from periopipe.imaging.placement import Placement
from periopipe.settings import Settings

_MEASURES = {
    "size": "its width from corner to corner in pixels, measured or estimated",
    "sharpness": "fine detail as a share of the contrast around it; 0 is featureless",
    "brightness": "the mean grey level around it, from 0 to 1",
    "contrast": "the standard deviation of the grey levels around it, on that scale",
    "openness": "the gap between its lids as a share of its width; about 0.35 when open",
    "visibility": "1 unless the head turns it away from the camera; 0 when the nose hides it",
}
QUALITY_COLUMNS = {
    f"{side}_{name}": f"The {side} eye: {meaning}" for side in SIDES for name, meaning in _MEASURES.items()
}
IRIS_COLUMNS = {
    f"{side}_iris_darkness": f"The {side} eye: 0 for an iris as bright as the white, 1 for a black one"
    for side in SIDES
}

# Every eye is measured at one scale, so that sharpness does not depend on the image's size.
_PATCH_SHAPE = (48, 80)
_PATCH_EYE_WIDTH = 56


def exposure_and_sharpness(grey: np.ndarray) -> tuple[float, float, float]:
    """Brightness, contrast, and sharpness: the spread of the Laplacian over that of the pixels."""
    mean, spread = cv2.meanStdDev(grey)
    detail = cv2.meanStdDev(cv2.Laplacian(grey, cv2.CV_16S))[1]
    # One grey level is the least spread that counts: rounding noise in a flat picture is not detail.
    return mean.item() / 255, spread.item() / 255, detail.item() / max(spread.item(), 1.0)


def _iris_darkness(patch: np.ndarray, radius: float) -> float:
    """Against the brighter white, so that exposure cancels, and below the middle, clear of the upper lid."""
    iris, *whites = (
        patch.take(_iris_and_whites(min(round(radius), _PATCH_SHAPE[0] // 2))).sum(axis=1).tolist()
    )
    return max(0.0, 1 - iris / max(*whites, 1))


@cache
def _iris_and_whites(radius: int) -> np.ndarray:
    """Places in the flattened patch: a row on the lower half of the iris, and a row on either side of it."""
    rings, turns = np.linspace(0, 1, 4)[:, None], np.linspace(-1, 1, 12)
    iris = (0.6 + 0.2 * rings) * np.exp(1j * (math.pi / 2 + 1.5 * turns))
    white = (1.15 + 0.3 * rings) * np.exp(1j * (0.1 + 0.15 * turns))
    points = radius * np.stack([iris, white, -white.conj()]).reshape(3, -1)
    rows, columns = _PATCH_SHAPE
    return (points.imag + rows / 2).astype(np.intp) * columns + (points.real + columns / 2).astype(np.intp)


def measure_eye(image: np.ndarray, landmarks: Mapping[str, float], side: str) -> dict[str, float]:
    """This side's `IRIS_COLUMNS`, and its `QUALITY_COLUMNS` but visibility. Unknown lids give no openness."""
    place, eye = Placement.of(landmarks, side), Eye.from_columns(landmarks, side)
    matrix = window(place.iris, place.eye_line_angle, place.eye_width / _PATCH_EYE_WIDTH, _PATCH_SHAPE)
    patch = cut(image, matrix, _PATCH_SHAPE)
    brightness, contrast, sharpness = exposure_and_sharpness(patch)
    return {
        f"{side}_size": place.eye_width,
        f"{side}_sharpness": sharpness,
        f"{side}_brightness": brightness,
        f"{side}_contrast": contrast,
        f"{side}_openness": math.dist(eye.upper, eye.lower) / place.eye_width,
        f"{side}_iris_darkness": _iris_darkness(
            patch, place.iris_radius / place.eye_width * _PATCH_EYE_WIDTH
        ),
    }


def are_profiles(observations: Mapping[str, np.ndarray]) -> np.ndarray:
    """Whether each head is turned so far that the nose hides an eye."""
    return np.any([observations[f"{side}_visibility"] == 0 for side in SIDES], axis=0)


class QualityLimits(Settings):
    """The defaults turn away only what is hopeless. A measure that is unknown passes."""

    min_size: float = Field(5.0, ge=0)
    min_visibility: float = Field(0.01, ge=0, le=1)
    min_brightness: float = Field(0.0, ge=0, le=1)
    max_brightness: float = Field(1.0, ge=0, le=1)
    min_contrast: float = Field(0.004, ge=0, le=1)
    min_sharpness: float = Field(0.0, ge=0)
    min_openness: float = Field(0.0, ge=0)

    def usable(self, observations: Mapping[str, np.ndarray]) -> tuple[np.ndarray, list[str]]:
        """Which eyes pass, as bool (n, 2), and for each sample why neither does, or else ''."""

        def both_eyes(measure: str) -> np.ndarray:
            return np.column_stack([np.asarray(observations[f"{side}_{measure}"], float) for side in SIDES])

        present = ~np.isnan(both_eyes("eye_x"))
        usable = present.copy()
        checks = []
        for name, limit in self:
            bound, measure = name.split("_")
            values = both_eyes(measure)
            failed = usable & (values < limit if bound == "min" else values > limit)
            usable &= ~failed
            checks.append(
                (f"{measure} {{:.3g}} is {'below' if bound == 'min' else 'above'} {limit:g}", values, failed)
            )

        reasons = [""] * len(usable)
        for row in np.flatnonzero(~usable.any(axis=1)):
            faults = [
                f"{side} eye: {message.format(values[row, column])}"
                for column, side in enumerate(SIDES)
                for message, values, failed in checks
                if failed[row, column]
            ]
            reasons[row] = "; ".join(faults) or "no eye was located"
        return usable, reasons
