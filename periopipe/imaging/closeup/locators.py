"""Locators for images of one eye. Every run reads their versions, so their kernels load on first use."""

import math
from abc import abstractmethod
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from periopipe.errors import Reason, SampleFailure, UserError
from periopipe.imaging.landmarks import Eye
from periopipe.imaging.locators import Located, Locator
from periopipe.imaging.models import IRIS, ensure

if TYPE_CHECKING:
    from periopipe.imaging.closeup.finding import Found

_SHORTEST_SIDE = 16


class _OneEyeLocator(Locator):
    def prepare(self, sides: set[str]) -> None:
        if "both" in sides:
            raise UserError(
                f"The locator `{self.kind}` is for images of one eye, but these samples are faces. "
                "Choose the locator `auto`, or set `side` to `left` or `right`."
            )

    def locate(self, image: np.ndarray, side: str) -> Located:
        found = self._find(image) if min(image.shape[:2]) >= _SHORTEST_SIDE else None
        if found is None:
            raise SampleFailure(Reason.NO_EYE, "no open eye can be seen")
        (_, limbus, pupil), lids = found
        left, right, upper, lower = map(tuple, lids.tolist())
        inner, outer = (left, right) if side == "left" else (right, left)
        pupil_radius = pupil.radius if pupil else math.nan
        return Located(
            {side: Eye((limbus.x, limbus.y), limbus.radius, pupil_radius, inner, outer, upper, lower)}
        )

    @abstractmethod
    def _find(self, image: np.ndarray) -> Found | None: ...


class DaugmanLocator(_OneEyeLocator):
    """Daugman's integro-differential operator, with parabolas for the lids. It needs no download."""

    kind: ClassVar[str] = "daugman"

    def _find(self, image: np.ndarray) -> Found | None:
        from periopipe.imaging.closeup.finding import find_without_model

        return find_without_model(image)


class CloseupLocator(_OneEyeLocator):
    """Daugman's operator proposes irises. MediaPipe's iris model confirms one and outlines its lids."""

    kind: ClassVar[str] = "closeup"

    def prepare(self, sides: set[str]) -> None:
        super().prepare(sides)
        ensure([IRIS])

    def _find(self, image: np.ndarray) -> Found | None:
        from periopipe.imaging.closeup.finding import find_with_model

        return find_with_model(image)


def looks_like_closeup(image: np.ndarray) -> bool:
    """Whether one eye, large in the frame, can be found in the image. It may download the iris model."""
    try:
        eye = CloseupLocator().locate(image, "left").eyes["left"]
    except SampleFailure:
        return False
    # In a picture of a whole face an eye takes a fifth of the width or less.
    return eye.width > 0.25 * image.shape[1]
