"""The descriptors of the `texture` method. Their templates have a row for each patch of the crop."""

from abc import abstractmethod
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from periopipe.features.descriptors import DESCRIPTORS, Descriptor, Shape, check_grey

# The rows and columns of patches.
PATCHES = (3, 4)
ORIENTATIONS, PATTERNS = 12, 59
# Cells along a patch's side.
FINE_CELLS, COARSE_CELLS = 2, 3
_SMALLEST_CELL = 4


class PatchDescriptor(Descriptor):
    """Describes a grey crop patch by patch, in bytes: (n, patches, features)."""

    @property
    @abstractmethod
    def features(self) -> int:
        """Of one patch."""

    @property
    def patches(self) -> int:
        return PATCHES[0] * PATCHES[1]

    def length(self, shape: Shape) -> int:
        check_grey(self, shape)
        height, width = (count * COARSE_CELLS * _SMALLEST_CELL for count in PATCHES)
        if shape[0] < height or shape[1] < width:
            raise ValueError(f"{self.kind} needs a crop at least {height} pixels high and {width} wide")
        return self.patches * self.features

    def dtype(self, shape: Shape) -> np.dtype:
        return np.dtype(np.uint8)


class Texture(PatchDescriptor):
    """Square roots of softly pooled histograms: of gradients at two scales, and of local binary patterns."""

    kind = "texture"

    @property
    def features(self) -> int:
        return FINE_CELLS**2 * (ORIENTATIONS + PATTERNS) + COARSE_CELLS**2 * ORIENTATIONS

    def describe(self, crops: NDArray) -> NDArray:
        from periopipe.features.texture.histograms import texture_templates

        return texture_templates(crops)


class Stack(PatchDescriptor):
    """The patches of several descriptors, one after another, padded with zeros to the longest."""

    kind = "stack"

    parts: tuple[Annotated[Descriptor, DESCRIPTORS], ...] = Field(min_length=2)

    @property
    def resident_bytes(self) -> int:
        return sum(part.resident_bytes for part in self.parts)

    @property
    def _parts(self) -> list[PatchDescriptor]:
        for part in self.parts:
            if not isinstance(part, PatchDescriptor):
                raise ValueError(
                    f"'{part.kind}' has no patches to stack: fuse it as one of a method's 'parts'"
                )
        return [part for part in self.parts if isinstance(part, PatchDescriptor)]

    @property
    def features(self) -> int:
        return max(part.features for part in self._parts)

    @property
    def patches(self) -> int:
        return sum(part.patches for part in self._parts)

    def length(self, shape: Shape) -> int:
        for part in self._parts:
            part.length(shape)
        return super().length(shape)

    def describe(self, crops: NDArray) -> NDArray:
        padded = [
            np.pad(part.describe(crops), ((0, 0), (0, 0), (0, self.features - part.features)))
            for part in self._parts
        ]
        return np.concatenate(padded, axis=1)
