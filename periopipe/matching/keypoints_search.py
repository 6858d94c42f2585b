"""The two nearest neighbours of every keypoint, in both directions, from one table of exact distances.

Each vector lane holds another template, so neither direction needs a sum or a minimum across lanes. A
neighbour is a key: its distance (squared, unless it is Hamming's) above 8 bits of its number. The lowest key
is then the nearest neighbour, and the first of them in a tie.
"""

from collections.abc import Callable
from functools import cache
from itertools import product
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy.typing import NDArray

from periopipe.matching.keypoints_scores import INDEX_BITS, NO_NEIGHBOUR
from periopipe.matching.panels import aligned_zeros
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

LANES = REGISTER_BYTES // 4
_TILE_ROWS = 4
_TILE_COLUMNS = REGISTERS // 8
# After its descriptor's words, a record has its terms of |a|^2 + |b|^2 - 2ab as a and as b, and its number.
_ROW_TERM, _COLUMN_TERM, _NUMBER = range(3)
_EXTRA_WORDS = 3

_HAS_BYTE_PRODUCTS = ("avx512vnni" if REGISTER_BYTES == 64 else "avxvnni") in FEATURES
# That instruction reads one side as signed, so 128 is taken off the panel's bytes.
_PANEL_SHIFT = 128 if _HAS_BYTE_PRODUCTS else 0
_SUM_OF_PAIR_PRODUCTS = (
    {64: "x86.avx512.pmaddw.d.512", 32: "x86.avx2.pmadd.wd", 16: "x86.sse2.pmadd.wd"}[REGISTER_BYTES]
    if "sse2" in FEATURES
    else None
)


def _value_type(binary: bool) -> np.dtype:
    """Without an instruction that multiplies bytes, they are widened once and not at every use."""
    return np.dtype(np.uint8 if binary or _HAS_BYTE_PRODUCTS else np.uint16)


def as_records(descriptors: NDArray[np.uint8], counts: NDArray, binary: bool) -> NDArray[np.uint32]:
    """Descriptors (n, most, bytes) as the search reads them, with room for whole tiles."""
    count, most, size = descriptors.shape
    words = size * _value_type(binary).itemsize // 4
    records = np.zeros((count, most + -most % _TILE_ROWS, words + _EXTRA_WORDS), np.uint32)
    records.view(_value_type(binary))[:, :most, :size] = descriptors
    extra = records[..., -_EXTRA_WORDS:]
    squares = np.einsum("nkb,nkb->nk", descriptors, descriptors, dtype=np.uint32)
    # The row's term may wrap around; the sum of all three terms does not.
    extra[:, :most, _ROW_TERM] = squares - 2 * _PANEL_SHIFT * descriptors.sum(axis=2, dtype=np.uint32)
    extra[:, :most, _COLUMN_TERM] = squares
    extra <<= INDEX_BITS
    numbers = np.arange(records.shape[1])
    extra[..., _NUMBER] = np.where(numbers < counts[:, None], numbers, NO_NEIGHBOUR)
    return records


def descriptors_of(records: NDArray[np.uint32], binary: bool) -> NDArray:
    return records[..., :-_EXTRA_WORDS].view(_value_type(binary))


def _add_products(total: Vector, a: Vector, b: Vector) -> Vector:
    if _HAS_BYTE_PRODUCTS:
        return total.call(f"x86.avx512.vpdpbusd.{8 * REGISTER_BYTES}", a, b, returns=total.value.type)
    if _SUM_OF_PAIR_PRODUCTS:
        return total + a.view(16).call(_SUM_OF_PAIR_PRODUCTS, b.view(16), returns=total.value.type)
    return total + (a.view(16) * b.view(16)).view(32).halves_added()


def _add_differing_bits(total: Vector, a: Vector, b: Vector) -> Vector:
    differing = Vector(a.builder, a.builder.xor(a.value, b.value))
    return total + differing.bit_counts()  # BRISK, the longest, has 16 words


def _keep_lowest_two(pointer: ir.Value, offers: list[tuple[Vector, Vector]]) -> None:
    """Update the two vectors of keys at `pointer` with shifted distances and their keypoints' numbers."""
    builder = offers[0][0].builder
    next_pointer = advance(builder, pointer, LANES)
    first, second = Vector.load(builder, pointer, LANES), Vector.load(builder, next_pointer, LANES)
    for distance, number in offers:
        key = Vector(builder, builder.or_(distance.value, number.value))
        first, second = first.call("umin", key), second.call("umin", first.call("umax", key))
    first.store(pointer)
    second.store(next_pointer)


@intrinsic
def _search_tile(
    _: Any, binary: Any, a: Any, a_at: Any, b: Any, b_at: Any, words: Any, keys: Any, a_keys: Any, b_keys: Any
) -> Any:
    """`_TILE_ROWS` records of one template against `_TILE_COLUMNS` of each in a panel, at flat indices."""
    is_binary = binary.literal_value

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        _, a, a_at, b, b_at, words, keys, a_keys, b_keys = unwrap(context, builder, signature, arguments)
        index, rows, columns = cgutils.intp_t, range(_TILE_ROWS), range(_TILE_COLUMNS)
        record = builder.add(words, index(_EXTRA_WORDS))

        def own(row: int, word: ir.Value, extra: int = 0) -> Vector:
            pointer = advance(builder, a, a_at, builder.mul(record, index(row)), word, extra)
            return Vector.repeat(builder, builder.load(pointer), LANES)

        def other(column: int, word: ir.Value, extra: int = 0) -> Vector:
            at = builder.mul(builder.add(builder.mul(record, index(column)), word), index(LANES))
            return Vector.load(builder, advance(builder, b, b_at, at, extra * LANES), LANES)

        zero = Vector.repeat(builder, cgutils.int32_t(0), LANES)
        sums = {place: Variable(zero) for place in product(rows, columns)}
        add = _add_differing_bits if is_binary else _add_products
        with loop(builder, words) as word:
            for (row, column), total in sums.items():
                total.set(add(total.get(), own(row, word), other(column, word)))
        distances = {}
        for (row, column), total in sums.items():
            summed = total.get().bit_total() if is_binary else total.get()
            shifted = summed * zero.full(1 << INDEX_BITS)
            terms = own(row, words, _ROW_TERM) + other(column, words, _COLUMN_TERM)
            distances[row, column] = shifted if is_binary else terms - (shifted + shifted)
        own_numbers = [own(row, words, _NUMBER) for row in rows]
        other_numbers = [other(column, words, _NUMBER) for column in columns]
        for row in rows:
            offers = [(distances[row, column], other_numbers[column]) for column in columns]
            _keep_lowest_two(advance(builder, keys, a_keys, 2 * LANES * row), offers)
        for column in columns:
            offers = [(distances[row, column], own_numbers[row]) for row in rows]
            _keep_lowest_two(advance(builder, keys, b_keys, 2 * LANES * column), offers)

    at = types.intp
    return types.void(binary, a, at, b, at, at, keys, at, at), generate


@cache
def _compiled(binary: bool) -> Callable[..., None]:
    def search(records: NDArray, counts: NDArray, panel: NDArray, panel_count: int, keys: NDArray) -> None:
        _, most, record = records.shape
        words, pair = record - _EXTRA_WORDS, 2 * LANES
        for template in range(len(records)):
            for column in range(0, panel_count, _TILE_COLUMNS):
                b_at, b_keys = column * record * LANES, ((2 * template + 1) * most + column) * pair
                for row in range(0, counts[template], _TILE_ROWS):
                    a_at, a_keys = (template * most + row) * record, (2 * template * most + row) * pair
                    _search_tile(binary, records, a_at, panel, b_at, words, keys, a_keys, b_keys)

    return compile_variant(search, "bits" if binary else "bytes")


class Panel:
    """Up to `LANES` templates, stored word by word, to be searched against many others."""

    def __init__(self, records: NDArray[np.uint32], counts: NDArray, binary: bool) -> None:
        self._templates, self._count, self._binary = len(records), int(counts.max()), binary
        self._words = aligned_zeros((*records.shape[1:], LANES), np.uint32)
        self._words[..., : len(records)] = records.transpose(1, 2, 0)
        if not binary:
            self._words[:, :-_EXTRA_WORDS] ^= np.uint32(_PANEL_SHIFT * 0x01010101)

    def nearest_two(self, records: NDArray[np.uint32], counts: NDArray) -> tuple[NDArray, NDArray]:
        """Keys (from template, to template, keypoint, 2): from these records to the panel, and back."""
        keys = aligned_zeros((len(records), 2, records.shape[1], 2, LANES), np.uint32)
        keys.fill(NO_NEIGHBOUR)
        _compiled(self._binary)(records, counts, self._words, self._count, keys)
        keys = keys[..., : self._templates]
        return keys[:, 0].transpose(0, 3, 1, 2), keys[:, 1].transpose(3, 0, 1, 2)
