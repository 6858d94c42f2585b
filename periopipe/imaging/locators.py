"""Locators find the eyes in an image that comes without landmarks."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from periopipe.errors import UserError
from periopipe.imaging.landmarks import Eye
from periopipe.parts import Part, Registry


@dataclass(frozen=True)
class Located:
    """The eyes that a locator found, by side: both for a face, or the one that an image of one eye shows.

    An eye has at least its iris centre and, where it is alone, either its corners or its iris radius.
    """

    eyes: Mapping[str, Eye]
    faces: int = 0
    # By side, from 0 (turned away) to 1 (facing the camera). Left out where the locator cannot tell.
    visibility: Mapping[str, float] = field(default_factory=dict)


class Locator(Part):
    """Finds eyes. An instance holds only its settings, so it can be sent to workers."""

    # The locators whose results this one passes on, so that their versions are part of its key.
    built_on: ClassVar[tuple[str, ...]] = ()

    def prepare(self, sides: set[str]) -> None:
        """Make sure that samples with these `side` values can be located, or else raise UserError."""

    @abstractmethod
    def locate(self, image: np.ndarray, side: str) -> Located:
        """Find the eyes in a grey or BGR uint8 image of a face ('both') or of one eye ('left', 'right').

        Raises SampleFailure where there is no face, or no eye.
        """


class FaceLocator(Locator):
    """A locator that needs a whole face."""

    def prepare(self, sides: set[str]) -> None:
        if sides - {"both"}:
            raise UserError(
                f"The locator '{self.kind}' needs whole faces, but some samples show one eye. "
                "Choose 'auto', 'closeup' or 'daugman'."
            )


class AutoLocator(Locator):
    """`mediapipe` for faces, and `closeup` for images of one eye."""

    kind: ClassVar[str] = "auto"
    built_on = ("mediapipe", "closeup")

    def prepare(self, sides: set[str]) -> None:
        for side in sides:
            self._for_side(side).prepare({side})

    def locate(self, image: np.ndarray, side: str) -> Located:
        return self._for_side(side).locate(image, side)

    @staticmethod
    def _for_side(side: str) -> Locator:
        return LOCATORS.build("mediapipe" if side == "both" else "closeup")


LOCATORS: Registry[Locator] = Registry(
    "locator",
    Locator,  # type: ignore[type-abstract]
    {
        "auto": "periopipe.imaging.locators:AutoLocator",
        "mediapipe": "periopipe.imaging.faces.mediapipe:MediaPipeLocator",
        "viola-jones": "periopipe.imaging.faces.viola_jones:ViolaJonesLocator",
        "closeup": "periopipe.imaging.closeup.locators:CloseupLocator",
        "daugman": "periopipe.imaging.closeup.locators:DaugmanLocator",
    },
)
