"""The `mediapipe` locator."""

import math
from typing import ClassVar

import numpy as np

from periopipe.errors import Reason, SampleFailure
from periopipe.imaging import models
from periopipe.imaging.faces.search import find_faces
from periopipe.imaging.faces.strip import find_pair
from periopipe.imaging.geometry import direction
from periopipe.imaging.iris_model import outline_eye
from periopipe.imaging.landmarks import SIDES, midpoint
from periopipe.imaging.locators import FaceLocator, Located
from periopipe.imaging.placement import EYE_WIDTH


class MediaPipeLocator(FaceLocator):
    """Google's face detector, face mesh and iris model. Of several faces it takes the largest.

    Where they find no face, the picture may still be a strip that shows both eyes.
    """

    kind: ClassVar[str] = "mediapipe"
    version = 3
    built_on = ("closeup",)

    def prepare(self, sides: set[str]) -> None:
        super().prepare(sides)
        models.ensure()

    def locate(self, image: np.ndarray, side: str) -> Located:
        faces = find_faces(image)
        if not faces:
            return _locate_in_strip(image)
        face = faces[0]
        eyes = {
            each: outline_eye(image, each, midpoint(*corners), math.dist(*corners), direction(*corners))
            for each, corners in face.corners.items()
        }
        return Located(eyes, len(faces), {each: face.visibility(each) for each in SIDES})


def _locate_in_strip(image: np.ndarray) -> Located:
    irises = find_pair(image)
    if irises is None:
        raise SampleFailure(Reason.NO_FACE, "no face with both eyes in the picture was found")
    # Outlined as a face's eyes are, so that strips and faces of one database give like crops.
    width, angle = EYE_WIDTH * math.dist(*irises.values()), direction(irises["right"], irises["left"])
    eyes = {}
    for side, iris in irises.items():
        rough = outline_eye(image, side, iris, width, angle)
        eyes[side] = outline_eye(image, side, midpoint(rough.inner, rough.outer), width, angle)
    return Located(eyes, faces=1)
