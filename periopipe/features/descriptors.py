"""Descriptors turn a batch of crops into templates. Their kernels are imported on first use."""

from abc import abstractmethod
from typing import ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field, model_validator

from periopipe.features.grid import Grid
from periopipe.parts import Part, Registry

Shape = tuple[int, ...]


class Descriptor(Part):
    # What its templates are. Only a comparator of the same form can read them.
    form: ClassVar[str] = "vectors"

    @property
    def resident_bytes(self) -> int:
        """The memory that a process keeps once it has used this descriptor, such as a network's."""
        return 0

    @abstractmethod
    def length(self, shape: Shape) -> int:
        """Features in the template of a crop of this shape. ValueError if the shape does not fit."""

    @abstractmethod
    def dtype(self, shape: Shape) -> np.dtype:
        """The type of those features."""

    @abstractmethod
    def describe(self, crops: NDArray) -> NDArray:
        """Templates (n, length) of crops (n, h, w)."""


def check_grey(part: Part, shape: Shape) -> None:
    if len(shape) != 2:
        raise ValueError(f"{part.kind} reads grey crops: put the preprocessor 'channel' before it")


class GridDescriptor(Descriptor):
    """Describes `rows` x `columns` cells, row by row.

    The cells are the largest that fit, or the largest squares if `square`, and the grid is centred.
    """

    rows: int = Field(4, ge=1)
    columns: int = Field(7, ge=1)
    square: bool = False

    def grid(self, shape: Shape) -> Grid:
        check_grey(self, shape)
        height, width = shape
        cell_height, cell_width = height // self.rows, width // self.columns
        if self.square:
            cell_height = cell_width = min(cell_height, cell_width)
        if not cell_height or not cell_width:
            raise ValueError(
                f"{self.kind}'s {self.rows} rows and {self.columns} columns of cells do not fit "
                f"a crop {height} pixels high and {width} wide"
            )
        top, left = (height - self.rows * cell_height) // 2, (width - self.columns * cell_width) // 2
        return Grid(top, left, self.rows, self.columns, cell_height, cell_width)


class CropByCrop(GridDescriptor):
    """A grid descriptor that gains nothing from a batch."""

    @abstractmethod
    def template(self, crop: NDArray[np.uint8], grid: Grid) -> ArrayLike:
        """One crop's features, in any shape."""

    def dtype(self, shape: Shape) -> np.dtype:
        return np.dtype(np.float32)

    def describe(self, crops: NDArray) -> NDArray:
        shape = crops.shape[1:]
        grid, templates = self.grid(shape), np.empty((len(crops), self.length(shape)), self.dtype(shape))
        for template, crop in zip(templates, crops, strict=True):
            template[:] = np.ravel(self.template(crop, grid))
        return templates


class Lbp(GridDescriptor):
    """A histogram of local binary patterns for each cell (Ojala et al., 2002).

    With 8 points, the mapping `uniform` has 59 bins, `rotation-invariant` 10 and `full` 256. `quantised`
    cuts the range of full codes into `bins` equal parts, as Park et al. (2009) do with 8. Templates are
    counts, or shares of each cell if `normalise`.
    """

    kind = "lbp"

    radius: float = Field(1.0, gt=0, le=64)
    points: int = Field(8, ge=2, le=16)
    mapping: Literal["uniform", "rotation-invariant", "full", "quantised"] = "uniform"
    bins: int | None = Field(None, ge=2)
    normalise: bool = False

    @model_validator(mode="after")
    def _check_bins(self) -> Self:
        if (self.mapping == "quantised") != (self.bins is not None):
            raise ValueError("'bins' and the mapping 'quantised' go together: give both or neither")
        if self.bins and self.bins > 2**self.points:
            raise ValueError(
                f"{self.points} points give {2**self.points} codes, too few for {self.bins} bins"
            )
        return self

    @property
    def cell_length(self) -> int:
        return (
            self.bins
            or {
                "uniform": self.points * (self.points - 1) + 3,
                "rotation-invariant": self.points + 2,
                "full": 2**self.points,
            }[self.mapping]
        )

    def length(self, shape: Shape) -> int:
        grid = self.grid(shape)
        return grid.rows * grid.columns * self.cell_length

    def dtype(self, shape: Shape) -> np.dtype:
        return np.dtype(np.float32) if self.normalise else self.grid(shape).count_type

    def describe(self, crops: NDArray) -> NDArray:
        """Crops may hold any finite real numbers, such as a filter's responses."""
        from periopipe.features.lbp import label_table, lbp_histograms

        shape = crops.shape[1:]
        grid = self.grid(shape)
        if self.mapping == "quantised":
            labels = (np.arange(2**self.points) * self.cell_length >> self.points).astype(np.uint16)
        else:
            labels = label_table(self.points, self.mapping)
        counts = lbp_histograms(crops, self.points, self.radius, labels, self.cell_length, grid)
        templates = counts / grid.cell_area if self.normalise else counts
        return templates.reshape(len(crops), self.length(shape)).astype(self.dtype(shape), copy=False)


class Hog(GridDescriptor):
    """A histogram of gradient orientations for each cell, scaled to unit length (Park et al., 2009).

    A pixel votes with its gradient's magnitude for one bin of its own cell, as in scikit-image's `hog`.
    """

    kind = "hog"

    bins: int = Field(8, ge=2, le=64)

    def length(self, shape: Shape) -> int:
        grid = self.grid(shape)
        return grid.rows * grid.columns * self.bins

    def dtype(self, shape: Shape) -> np.dtype:
        return np.dtype(np.float32)

    def describe(self, crops: NDArray) -> NDArray:
        from periopipe.features.hog import cell_histograms

        shape = crops.shape[1:]
        return cell_histograms(crops, self.bins, self.grid(shape)).reshape(len(crops), self.length(shape))


class BlockHog(Hog):
    """HOG in overlapping, normalised blocks of 2 x 2 cells (Dalal and Triggs, 2005).

    Votes are shared between neighbouring bins and cells, under a Gaussian window. The values are those of
    OpenCV's `HOGDescriptor`, in another order: block row, block column, bin, cell row, cell column.
    """

    kind = "block-hog"

    rows: int = Field(4, ge=2)
    columns: int = Field(7, ge=2)
    bins: int = Field(9, ge=2, le=64)

    def length(self, shape: Shape) -> int:
        grid = self.grid(shape)
        return (grid.rows - 1) * (grid.columns - 1) * 4 * self.bins

    def describe(self, crops: NDArray) -> NDArray:
        from periopipe.features.hog import block_histograms

        shape = crops.shape[1:]
        return block_histograms(crops, self.bins, self.grid(shape)).reshape(len(crops), self.length(shape))


DESCRIPTORS = Registry(
    "descriptor",
    Descriptor,  # type: ignore[type-abstract]
    {
        "block-hog": "periopipe.features.descriptors:BlockHog",
        "dense-surf": "periopipe.features.keypoints.dense:DenseSurf",
        "dinov2": "periopipe.features.network.descriptors:Dinov2",
        "filter-energy": "periopipe.features.filtered:FilterEnergy",
        "filtered-lbp": "periopipe.features.filtered:FilteredLbp",
        "gist": "periopipe.features.gist:Gist",
        "hog": "periopipe.features.descriptors:Hog",
        "iris-code": "periopipe.features.ocular.iris_code:IrisCode",
        "lbp": "periopipe.features.descriptors:Lbp",
        "lbp-surf": "periopipe.features.keypoints.sets:LbpSurf",
        "lbp-variance": "periopipe.features.patterns:LbpVariance",
        "lpq": "periopipe.features.patterns:Lpq",
        "mb-tlbp": "periopipe.features.patterns:TransitionalLbp",
        "onnx": "periopipe.features.network.descriptors:Onnx",
        "phog": "periopipe.features.phog:Phog",
        "pixels": "periopipe.features.pixels:Pixels",
        "red-green": "periopipe.features.colour:RedGreenHistograms",
        "sift": "periopipe.features.keypoints.sets:Sift",
        "stack": "periopipe.features.texture.descriptor:Stack",
        "surf": "periopipe.features.keypoints.sets:Surf",
        "texture": "periopipe.features.texture.descriptor:Texture",
        "three-patch-lbp": "periopipe.features.patterns:ThreePatchLbp",
        "zernike": "periopipe.features.ocular.zernike:Zernike",
    },
)
