"""Local binary patterns (Ojala et al., 2002), equal to scikit-image's pixel for pixel.

Where a neighbour ties with its centre, the last bit of the interpolation decides the code. So neighbours are
interpolated as scikit-image does it: in float64, across and then down, with weights that are rounded anew at
each position, and with zeros beyond the border.
"""

import math
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from typing import Any, Literal

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy.typing import NDArray

from periopipe.features.grid import Grid
from periopipe.matching.panels import aligned_zeros
from periopipe.matching.simd import (
    REGISTER_BYTES,
    REGISTERS,
    Variable,
    Vector,
    advance,
    compile_variant,
    intrinsic,
    loop,
    unwrap,
)

Mapping = Literal["uniform", "rotation-invariant", "full"]
Offsets = tuple[tuple[float, float], ...]

# Images are coded from top to bottom in strips whose weights and running values fit the registers.
_STRIP = REGISTERS * REGISTER_BYTES // 64
# Images are counted side by side, because raising one counter twice in a row has to wait.
_ABREAST = 4
# Images whose codes are held at once.
_BATCH = 4 * _ABREAST


@cache
def label_table(points: int, mapping: Mapping) -> NDArray[np.uint16]:
    """The label of each raw code. Uniform patterns have one arc of ones; all others share the last label."""
    if mapping == "full":
        return np.arange(2**points, dtype=np.uint16)
    turns = points if mapping == "uniform" else 1
    all_ones = 1 + (points - 1) * turns
    labels = np.full(2**points, all_ones + 1, np.uint16)
    labels[0], labels[-1] = 0, all_ones
    for ones in range(1, points):
        for turn in range(points):
            code = sum(1 << (bit - turn) % points for bit in range(ones))
            labels[code] = 1 + (ones - 1) * turns + turn % turns
    return labels


@cache
def circle_offsets(points: int, radius: float) -> Offsets:
    """How far down and across each point lies from the centre."""
    angles = 2 * np.pi * np.arange(points) / points
    down, across = np.round([-radius * np.sin(angles), radius * np.cos(angles)], 5).tolist()
    return tuple(zip(down, across, strict=True))


@lru_cache(maxsize=64)
def _weights(offsets: Offsets, length: int) -> NDArray[np.float64]:
    """Interpolation weights by [position, point, down or across, first or second pixel]."""
    second = (np.arange(length)[:, None, None] + offsets) % 1
    return np.stack([1 - second, second], axis=-1)


def _write_strip(builder: ir.IRBuilder, offsets: Offsets, arguments: list[ir.Value]) -> None:
    codes, codes_at, width, image, image_at, stride, height, weights, left, bits = arguments
    index = cgutils.intp_t
    per_position = 4 * len(offsets)

    def pixels(row: ir.Value, down: int, across: int) -> Vector:
        start = builder.mul(builder.add(row, index(down)), stride)
        return Vector.load(builder, advance(builder, image, image_at, start, across), _STRIP)

    def real(values: Vector) -> Vector:
        return values.convert("uitofp", ir.DoubleType()) if values.is_integer else values

    def weight(position: ir.Value, point: int, axis: int, pixel: int) -> ir.Value:
        at = builder.mul(position, index(per_position))
        return builder.load(advance(builder, weights, at, 4 * point + 2 * axis + pixel))

    between_pixels = {point: offset for point, offset in enumerate(offsets) if offset[0] % 1 or offset[1] % 1}
    columns = [builder.add(left, index(lane)) for lane in range(_STRIP)]
    column_weights = {
        across: [
            Vector.of(builder, [weight(column, point, 1, pixel) for column in columns]) for pixel in (0, 1)
        ]
        for point, (_, across) in between_pixels.items()
    }

    def along_row(row: ir.Value, down: int, across: float) -> Vector:
        first, second = (real(pixels(row, down, math.floor(across) + pixel)) for pixel in (0, 1))
        return column_weights[across][0] * first + column_weights[across][1] * second

    # What is interpolated along a row serves the next row of codes as well, one step higher up.
    lines = sorted(
        {(math.floor(down) + pixel, across) for down, across in between_pixels.values() for pixel in (0, 1)}
    )
    kept = {line: Variable(along_row(index(0), *line)) for line in lines if (line[0] + 1, line[1]) in lines}
    flags = [
        Vector.repeat(builder, builder.load(advance(builder, bits, point)), _STRIP)
        for point in range(len(offsets))
    ]
    next_centre = Variable(real(pixels(index(0), 0, 0)))
    with loop(builder, height) as row:
        centre = next_centre.get()
        next_centre.set(real(pixels(row, 1, 0)))
        current = {line: kept[line].get() if line in kept else along_row(row, *line) for line in lines}
        code = Vector.repeat(builder, ir.IntType(16)(0), _STRIP)
        for point, (down, across) in enumerate(offsets):
            if point in between_pixels:
                upper, lower = (
                    Vector.repeat(builder, weight(row, point, 0, pixel), _STRIP)
                    * current[math.floor(down) + pixel, across]
                    for pixel in (0, 1)
                )
                brighter = (upper + lower).compare(">=", centre)
            else:
                brighter = pixels(row, int(down), int(across)).compare(">=", pixels(row, 0, 0))
            code = brighter.choose(code + flags[point], code)
        code.store(advance(builder, codes, codes_at, builder.mul(row, width)))
        for (down, across), variable in kept.items():
            variable.set(current[down + 1, across])


@intrinsic
def _code_strip(
    _: Any,
    circle: Any,
    codes: Any,
    codes_at: Any,
    width: Any,
    image: Any,
    image_at: Any,
    stride: Any,
    height: Any,
    weights: Any,
    left: Any,
    bits: Any,
) -> Any:
    """Code the strip that starts at column `left`, which is at these flat indices of the two arrays."""
    points, radius = circle.literal_value.split()

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        _write_strip(
            builder,
            circle_offsets(int(points), float(radius)),
            unwrap(context, builder, signature, arguments)[1:],
        )

    intp = types.intp
    return types.void(circle, codes, intp, intp, image, intp, intp, intp, weights, intp, bits), generate


@cache
def _coder(points: int, radius: float, pixel_type: str) -> Callable[..., None]:
    circle = f"{points} {radius}"

    def fill_codes(padded: NDArray, margin: int, weights: NDArray, bits: NDArray, codes: NDArray) -> None:
        count, height, width = codes.shape
        _, padded_height, stride = padded.shape
        for index in range(count):
            origin = (index * padded_height + margin) * stride + margin
            for left in range(0, width, _STRIP):
                at = index * height * width + left
                _code_strip(
                    circle, codes, at, width, padded, origin + left, stride, height, weights, left, bits
                )

    return compile_variant(fill_codes, f"{points}_{radius}_{pixel_type}")


def _raw_codes(images: NDArray, points: int, radius: float) -> Iterator[tuple[int, NDArray[np.uint16]]]:
    """Each batch's first index and its codes, which the next batch overwrites.

    The codes are rounded up to `_ABREAST` images and to whole strips. What that adds means nothing.
    """
    count, height, width = images.shape
    size, full_width = min(_BATCH, count + -count % _ABREAST), width + -width % _STRIP
    margin = math.ceil(radius) + 1
    pixel_type = "uint8" if images.dtype == np.uint8 else "float64"
    padded = np.zeros((size, height + 2 * margin, full_width + 2 * margin), pixel_type)
    codes = aligned_zeros((size, height, full_width), np.uint16)
    weights = _weights(circle_offsets(points, radius), max(height, full_width))
    # As constants, the bits would lead the compiler to slower instructions than one masked addition each.
    bits = 1 << np.arange(points, dtype=np.uint16)
    fill_codes = _coder(points, float(radius), pixel_type)
    for start in range(0, count, _BATCH):
        batch = images[start : start + _BATCH]
        padded[: len(batch), margin : margin + height, margin : margin + width] = batch
        filled = codes[: len(batch) + -len(batch) % _ABREAST]
        fill_codes(padded, margin, weights, bits, filled)
        yield start, filled


def lbp_codes(
    images: NDArray, points: int = 8, radius: float = 1.0, mapping: Mapping = "uniform"
) -> NDArray[np.uint16]:
    """The label of every pixel of images (n, h, w) that hold finite numbers of any real type.

    The three mappings are scikit-image's methods `nri_uniform`, `uniform` and `default`.
    """
    if not 2 <= points <= 16 or not radius > 0:
        raise ValueError(f"LBP needs 2 to 16 points and a positive radius, not {points} and {radius}")
    labels = np.empty(images.shape, np.uint16)
    for start, codes in _raw_codes(images, points, radius):
        batch = labels[start : start + _BATCH]
        batch[:] = label_table(points, mapping).take(codes[: len(batch), :, : images.shape[2]])
    return labels


@cache
def _counter(count_type: str) -> Callable[..., None]:
    def count_labels(codes: NDArray, labels: NDArray, grid: Grid, counts: NDArray) -> None:
        # Unsigned indices spare Numba's test for negative ones.
        u = np.uint64
        for first in range(0, len(codes), _ABREAST):
            for row in range(grid.rows):
                for column in range(grid.columns):
                    top, left = grid.top + row * grid.cell_height, grid.left + column * grid.cell_width
                    for y in range(top, top + grid.cell_height):
                        for x in range(left, left + grid.cell_width):
                            for image in range(_ABREAST):
                                index = u(first + image)
                                counts[index, row, column, labels[codes[index, u(y), u(x)]]] += 1

    return compile_variant(count_labels, count_type)


def lbp_histograms(
    images: NDArray, points: int, radius: float, labels: NDArray[np.uint16], bins: int, grid: Grid
) -> NDArray:
    """How often the label of a raw code occurs in each cell: (n, rows, columns, bins)."""
    count = len(images)
    counts = np.zeros((count + -count % _ABREAST, grid.rows, grid.columns, bins), grid.count_type)
    count_labels = _counter(counts.dtype.name)
    for start, codes in _raw_codes(images, points, radius):
        count_labels(codes, labels, grid, counts[start:])
    return counts[:count]
