"""A Delaunay mesh on the Chan-Vese contours of a crop, laid over its texture."""

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from periopipe.features.descriptors import check_grey
from periopipe.features.preprocessing import Preprocessor

# A corner of the mesh is dropped if the contour passes within so many pixels without it.
_CONTOUR_TOLERANCE = 1.5


class ContourMesh(Preprocessor):
    """Blends each crop with its abstraction: triangles between points of its contours, each of one grey."""

    kind = "contour-mesh"

    smoothness: float = Field(0.1, ge=0, le=10, description="The weight of a contour's length")
    steps: int = Field(40, ge=1, le=2000)
    share: float = Field(0.3, gt=0, le=1, description="Of the triangles in the blend")

    def apply(self, crops: NDArray[np.uint8]) -> NDArray[np.uint8]:
        check_grey(self, crops.shape[1:])
        blended = np.empty(crops.shape, np.uint8)
        for index, crop in enumerate(crops):
            # A flat crop has no contours. Checking a method's settings then loads no kernel.
            flat = crop.min() == crop.max()
            facets = (
                crop if flat else shade(crop, triangulate(contour_points(self.segment(crop)), crop.shape))
            )
            blended[index] = cv2.addWeighted(facets, self.share, crop, 1 - self.share, 0)
        return blended

    def segment(self, crop: NDArray[np.uint8]) -> NDArray[np.bool_]:
        """The brighter phase. The level set starts as the grey level less a threshold, the mean."""
        from periopipe.features.ocular.chan_vese import chan_vese

        return chan_vese(crop, (crop - crop.mean()) / 255, self.smoothness, self.steps) > 0


def contour_points(phase: NDArray[np.bool_]) -> NDArray[np.int32]:
    """The corners (x, y) of the crop, and of polygons that follow a segmentation's contours."""
    contours, _ = cv2.findContours(phase.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    bottom, right = phase.shape[0] - 1, phase.shape[1] - 1
    frame = np.array([[0, 0], [right, 0], [0, bottom], [right, bottom]], np.int32)
    polygons = [cv2.approxPolyDP(contour, _CONTOUR_TOLERANCE, True).reshape(-1, 2) for contour in contours]
    return np.concatenate([frame, *polygons])


def triangulate(points: NDArray[np.int32], shape: tuple[int, ...]) -> NDArray[np.int32]:
    """The Delaunay triangles of points in a crop, as (triangle, corner, xy)."""
    # OpenCV starts from a triangle around these bounds, and loses flat triangles of the rim if that is near.
    reach = max(shape) ** 2
    mesh = cv2.Subdiv2D((-reach, -reach, 2 * reach, 2 * reach))
    mesh.insert(points.astype(np.float32))  # type: ignore[call-overload]
    return np.reshape(mesh.getTriangleList(), (-1, 3, 2)).astype(np.int32)


def shade(crop: NDArray[np.uint8], triangles: NDArray[np.int32]) -> NDArray[np.uint8]:
    """Each triangle in the mean grey of its pixels."""
    labels = np.zeros(crop.shape, np.int32)
    for label, triangle in enumerate(triangles, 1):
        cv2.fillConvexPoly(labels, triangle, label)
    means = np.bincount(labels.ravel(), crop.ravel()) / np.bincount(labels.ravel()).clip(1)
    return np.rint(means).astype(np.uint8)[labels]
