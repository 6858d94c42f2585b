"""One register-tiled kernel for every comparator.

Each vector lane holds another pair of templates, and adds up that pair's terms in the order of the features:
runs of 1 KiB in the templates' own precision, and the runs in float64. Every term is symmetric. So a pair's
score has the same bits in any block, at any position and in either order, which a BLAS does not promise.
Terms are made of differences, never of norms and products, so nothing cancels.
"""

import math
from collections.abc import Callable
from functools import cache
from itertools import product
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numpy.typing import NDArray

from periopipe.matching.panels import PANEL, aligned_zeros
from periopipe.matching.simd import (
    FEATURES,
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

# A run of one panel stays in the first cache. Its sums are exact for counts: 256 features of 16 bits fit
# float32, and 128 words of bytes fit the 16-bit lanes of `_byte_terms`.
_RUN_BYTES = 1024
# A band of rows is scored against each panel of columns while that is in the cache. A higher band reads the
# columns less often, as long as it stays in the cache itself.
_BAND_BYTES, _BAND_PANELS = 2**21, (2, 8)
_TILE_ROWS = REGISTERS // 4
_TILE_VECTORS = 2
_SUM_OF_BYTE_DIFFERENCES = (
    {64: "x86.avx512.psad.bw.512", 32: "x86.avx2.psad.bw", 16: "x86.sse2.psad.bw"}[REGISTER_BYTES]
    if "sse2" in FEATURES
    else None
)

Features = list[Vector]


def _absolute_terms(total: Vector, a: Features, b: Features, one: Vector) -> Vector:
    # Multiplying by a 1 that the compiler cannot see moves the sum from the busy adders to the multipliers.
    return (a[0] - b[0]).call("fabs").times_plus(one, total)


def _squared_terms(total: Vector, a: Features, b: Features, one: Vector) -> Vector:
    difference = a[0] - b[0]
    return difference.times_plus(difference, total)


def _chi2_terms(total: Vector, a: Features, b: Features, one: Vector) -> Vector:
    # Division is the slow step, so two features share one. The floor turns 0 / 0 into 0.
    floor = total.full(2.0**-60 if total.element == ir.FloatType() else 2.0**-500)
    a, b = ([floor.compare(">", feature).choose(floor, feature) for feature in side] for side in (a, b))
    first, second = a[0] - b[0], a[1] - b[1]
    first_sum, second_sum = a[0] + b[0], a[1] + b[1]
    numerator = (first * first).times_plus(second_sum, second * second * first_sum)
    return total + numerator / (first_sum * second_sum)


def _byte_terms(total: Vector, a: Features, b: Features, one: Vector) -> Vector:
    left, right = a[0].view(8), b[0].view(8)
    if _SUM_OF_BYTE_DIFFERENCES:
        return total + left.call(_SUM_OF_BYTE_DIFFERENCES, right, returns=total.value.type)
    differences = (left.call("umax", right) - left.call("umin", right)).view(16)
    return (total.view(16) + differences.halves_added()).view(64)


def _as_float64(total: Vector) -> Vector:
    if not total.is_integer:
        return total.convert("fpext", ir.DoubleType())
    if not _SUM_OF_BYTE_DIFFERENCES:
        total = total.view(32).halves_added().view(64).halves_added()
    return total.convert("trunc", cgutils.int32_t).convert("sitofp", ir.DoubleType())


def _distance(total: Vector) -> Vector:
    return total.full(0.0) - total


def _root_distance(total: Vector) -> Vector:
    return _distance(total.call("sqrt"))


def _cosine(total: Vector) -> Vector:
    cosine, lowest = total.full(1.0) - total * total.full(0.5), total.full(-1.0)
    return lowest.compare(">", cosine).choose(lowest, cosine)


def _bhattacharyya(total: Vector) -> Vector:
    return _root_distance(total * total.full(0.5))


# For each kernel: its terms, how many words they read at a time, and the score that their sum gives.
_KERNELS = {
    "manhattan": (_absolute_terms, 1, _distance),
    "counts": (_byte_terms, 1, _distance),
    "euclidean": (_squared_terms, 1, _root_distance),
    "cosine": (_squared_terms, 1, _cosine),
    "bhattacharyya": (_squared_terms, 1, _bhattacharyya),
    "chi2": (_chi2_terms, 2, _distance),
}


@intrinsic
def _add_tile(
    _: Any, name: Any, totals: Any, first: Any, a: Any, a_at: Any, b: Any, b_at: Any, words: Any, unit: Any
) -> Any:
    """Add one run's terms, for `_TILE_ROWS` templates against a panel, to `totals` from row `first` on."""
    terms, step, _score = _KERNELS[name.literal_value]

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        _, totals, first, a, a_at, b, b_at, words, unit = unwrap(context, builder, signature, arguments)
        word, index = a.type.pointee, cgutils.intp_t
        lanes = REGISTER_BYTES // context.get_abi_sizeof(word)
        width = _TILE_VECTORS * lanes
        zero = Vector.repeat(builder, word(0), lanes)
        one = (
            Vector.repeat(builder, unit, lanes).convert("fptrunc", word) if terms is _absolute_terms else zero
        )
        offsets = range(0, step * PANEL, PANEL)
        with loop(builder, index(PANEL), width) as left:
            sums = {place: Variable(zero) for place in product(range(_TILE_ROWS), range(0, width, lanes))}
            # With 16 registers, an unrolled loop spills its sums.
            with loop(
                builder, builder.mul(words, index(PANEL)), step * PANEL, may_unroll=REGISTERS > 16
            ) as at:
                rows, columns = advance(builder, a, a_at, at), advance(builder, b, b_at, at, left)
                for (row, column), total in sums.items():
                    scalars = [builder.load(advance(builder, rows, row + offset)) for offset in offsets]
                    own = [Vector.repeat(builder, scalar, lanes) for scalar in scalars]
                    others = [
                        Vector.load(builder, advance(builder, columns, column + k), lanes) for k in offsets
                    ]
                    total.set(terms(total.get(), own, others, one))
            corner = advance(builder, totals, builder.mul(first, index(PANEL)), left)
            for (row, column), total in sums.items():
                pointer = advance(builder, corner, row * PANEL + column)
                (Vector.load(builder, pointer, lanes) + _as_float64(total.get())).store(pointer)

    return types.void(name, totals, types.intp, a, types.intp, b, types.intp, types.intp, unit), generate


@intrinsic
def _finish_row(_: Any, name: Any, totals: Any, row: Any, scores: Any, at: Any) -> Any:
    """Write one row of `totals` as scores, from the flat index `at` on, and clear it."""
    score = _KERNELS[name.literal_value][2]

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        _, totals, row, scores, at = unwrap(context, builder, signature, arguments)
        pointer = advance(builder, totals, builder.mul(row, cgutils.intp_t(PANEL)))
        total = Vector.load(builder, pointer, PANEL)
        rounded = score(total).convert("fptrunc", ir.FloatType())
        # Adding zero turns -0.0, which a distance too small for float32 leaves, into 0.0.
        (rounded + rounded.full(0.0)).store(advance(builder, scores, at))
        total.full(0.0).store(pointer)

    return types.void(name, totals, types.intp, scores, types.intp), generate


@cache
def _compiled(name: str, word: str) -> Callable[..., None]:
    run = _RUN_BYTES // np.dtype(word).itemsize
    has_excess = name == "counts"

    def fill(
        scores: NDArray,
        a: NDArray,
        b: NDArray,
        a_excess: NDArray,
        b_excess: NDArray,
        symmetric: bool,
        totals: NDArray,
        edge: NDArray,
        unit: float,
    ) -> None:
        rows, columns = scores.shape
        for top in range(0, rows, len(totals)):
            for left in range(top if symmetric else 0, columns, PANEL):
                height = min(top + len(totals), rows, left + PANEL if symmetric else rows) - top
                for start in range(0, a.shape[1], run):
                    for row in range(0, height, _TILE_ROWS):
                        a_at, b_at, words = _locate(a.shape[1], start, run, top + row, left)
                        _add_tile(name, totals, row, a, a_at, b, b_at, words, unit)
                if has_excess:
                    for start in range(0, a_excess.shape[1], run):
                        for row in range(0, height, _TILE_ROWS):
                            a_at, b_at, words = _locate(a_excess.shape[1], start, run, top + row, left)
                            _add_tile("manhattan", totals, row, a_excess, a_at, b_excess, b_at, words, unit)
                width = min(PANEL, columns - left)
                for row in range(height):
                    if width == PANEL:
                        _finish_row(name, totals, row, scores, (top + row) * columns + left)
                    else:
                        _finish_row(name, totals, row, edge, 0)
                        for column in range(width):
                            scores[top + row, left + column] = edge[column]

    return compile_variant(fill, f"{name}_{word}")


@njit(inline="always")
def _locate(words: int, start: int, run: int, row: int, left: int) -> tuple[int, int, int]:
    """The flat indices at which a run starts for a row and for a panel of columns, and its length."""
    within = row % PANEL
    return (
        (row - within) * words + start * PANEL + within,
        left * words + start * PANEL,
        min(run, words - start),
    )


@njit(cache=True, nogil=True)
def _mirror(scores: NDArray) -> None:
    # Unsigned indices spare Numba's test for negative ones. Eight rows at a time stay in the cache even
    # when a power-of-two width maps them all to the same place in it.
    count, step = np.uint64(len(scores)), np.uint64(8)
    for top in range(np.uint64(0), count, step):
        for column in range(top + step, count):
            for row in range(step):
                scores[column, top + row] = scores[top + row, column]


def score_panels(
    name: str, a: NDArray, b: NDArray, shape: tuple[int, int], excess: tuple[NDArray, NDArray] | None = None
) -> NDArray[np.float32]:
    """The scores of two sets of panels. `counts` adds the Manhattan distance between the `excess` panels."""
    scores = np.empty(shape, np.float32)
    band = PANEL * int(np.clip(_BAND_BYTES // max(a[:1].nbytes, 1), *_BAND_PANELS))
    totals, edge = aligned_zeros((band, PANEL), np.float64), np.empty(PANEL, np.float32)
    _compiled(name, a.dtype.name)(scores, a, b, *(excess or (a, b)), a is b, totals, edge, 1.0)
    if a is b:
        _mirror(scores)
    return scores


@njit(cache=True, nogil=True, error_model="numpy")
def scale_to_unit_length(panels: NDArray, factors: NDArray) -> None:
    """`factors` is room for one panel's float64 factors."""
    for panel in range(panels.shape[0]):
        for lane in range(len(factors)):
            factors[lane] = 0.0
        for feature in range(panels.shape[1]):
            for lane in range(len(factors)):
                value = np.float64(panels[panel, feature, lane])
                factors[lane] += value * value
        for lane in range(len(factors)):
            factors[lane] = 1.0 / math.sqrt(factors[lane])
        for feature in range(panels.shape[1]):
            for lane in range(len(factors)):
                panels[panel, feature, lane] *= factors[lane]
