"""Explicit vector arithmetic for Numba intrinsics, where the compiler's own choices are too slow.

Operations are never reordered or fused, so a result does not depend on the lane that it was computed in.
Numba does not notice edits to this file: after one, delete the `*.nbi` files of the kernels that use it.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

from llvmlite import ir
from numba import extending, njit
from numba.core import cgutils
from numba.core.registry import cpu_target

# The processor that Numba compiles for, which is also part of the key of its cache.
_TRIPLE, _, _FEATURES = cpu_target.target_context.codegen().magic_tuple()
FEATURES = frozenset(feature[1:] for feature in _FEATURES.split(",") if feature.startswith("+"))
IS_ARM = _TRIPLE.startswith(("aarch64", "arm64"))
HAS_FMA = IS_ARM or "fma" in FEATURES
REGISTER_BYTES = 64 if "avx512bw" in FEATURES else 32 if "avx2" in FEATURES else 16
REGISTERS = 32 if IS_ARM or REGISTER_BYTES == 64 else 16
# Most processors count bits fastest byte by byte.
_COUNTED_BITS = 32 if "avx512vpopcntdq" in FEATURES else 8


@dataclass(frozen=True)
class Vector:
    """An LLVM vector. Its operators write instructions; numbers stand for that value in every lane."""

    builder: ir.IRBuilder
    value: ir.Value

    @classmethod
    def load(cls, builder: ir.IRBuilder, pointer: ir.Value, lanes: int) -> Self:
        kind = ir.VectorType(pointer.type.pointee, lanes)
        return cls(builder, builder.load(builder.bitcast(pointer, kind.as_pointer()), align=1))

    @classmethod
    def repeat(cls, builder: ir.IRBuilder, scalar: ir.Value, lanes: int) -> Self:
        blank = ir.VectorType(scalar.type, lanes)(ir.Undefined)
        first = builder.insert_element(blank, scalar, cgutils.int32_t(0))
        return cls(builder, builder.shuffle_vector(first, blank, ir.VectorType(cgutils.int32_t, lanes)(None)))

    @classmethod
    def of(cls, builder: ir.IRBuilder, scalars: list[ir.Value]) -> Self:
        value = ir.VectorType(scalars[0].type, len(scalars))(ir.Undefined)
        for lane, scalar in enumerate(scalars):
            value = builder.insert_element(value, scalar, cgutils.int32_t(lane))
        return cls(builder, value)

    @property
    def lanes(self) -> int:
        return self.value.type.count

    @property
    def element(self) -> ir.Type:
        return self.value.type.element

    @property
    def is_integer(self) -> bool:
        return isinstance(self.element, ir.IntType)

    def store(self, pointer: ir.Value) -> None:
        self.builder.store(self.value, self.builder.bitcast(pointer, self.value.type.as_pointer()), align=1)

    def full(self, number: float) -> Vector:
        return Vector(self.builder, self.value.type([number] * self.lanes))

    def view(self, bits: int) -> Vector:
        """The same integer bits, cut into lanes of another width."""
        kind = ir.VectorType(ir.IntType(bits), self.lanes * self.element.width // bits)
        return Vector(self.builder, self.builder.bitcast(self.value, kind))

    def convert(self, instruction: str, element: ir.Type) -> Vector:
        kind = ir.VectorType(element, self.lanes)
        return Vector(self.builder, getattr(self.builder, instruction)(self.value, kind))

    def call(self, name: str, *others: Vector, returns: ir.Type | None = None) -> Vector:
        """An LLVM intrinsic. One that `returns` another type is named in full."""
        values = [self.value, *(other.value for other in others)]
        name = f"llvm.{name}" if returns else f"llvm.{name}.v{self.lanes}{self.element.intrinsic_name}"
        signature = ir.FunctionType(returns or self.value.type, [value.type for value in values])
        function = cgutils.get_or_insert_function(self.builder.module, signature, name)
        return Vector(self.builder, self.builder.call(function, values))

    def times_plus(self, factor: Vector, addend: Vector) -> Vector:
        return self.call("fma", factor, addend) if HAS_FMA else self * factor + addend

    def halves_added(self) -> Vector:
        half = self.element.width // 2
        return (self & (1 << half) - 1) + (self >> half)

    def bit_counts(self) -> Vector:
        """Of 32-bit lanes, and for `bit_total` alone. Up to 31 such vectors may be added up first."""
        return self.view(_COUNTED_BITS).call("ctpop").view(32)

    def bit_total(self) -> Vector:
        return self if _COUNTED_BITS == 32 else self.view(16).halves_added().view(32).halves_added()

    def sum(self) -> Vector:
        """The sum of all lanes, in every lane."""
        total = self
        for level in range(self.lanes.bit_length() - 1):
            partners = ir.VectorType(cgutils.int32_t, self.lanes)(
                [lane ^ 1 << level for lane in range(self.lanes)]
            )
            total += Vector(self.builder, self.builder.shuffle_vector(total.value, total.value, partners))
        return total

    def choose(self, if_true: Vector, if_false: Vector) -> Vector:
        return Vector(self.builder, self.builder.select(self.value, if_true.value, if_false.value))

    def compare(self, relation: str, other: Vector) -> Vector:
        """Integers count as unsigned."""
        compare = self.builder.icmp_unsigned if self.is_integer else self.builder.fcmp_ordered
        return Vector(self.builder, compare(relation, self.value, other.value))

    def _apply(self, instruction: str, other: Any) -> Vector:
        operand = other if isinstance(other, Vector) else self.full(other)
        prefix = "" if self.is_integer else "f"
        return Vector(self.builder, getattr(self.builder, prefix + instruction)(self.value, operand.value))

    def __add__(self, other: Vector) -> Vector:
        return self._apply("add", other)

    def __sub__(self, other: Vector) -> Vector:
        return self._apply("sub", other)

    def __mul__(self, other: Vector) -> Vector:
        return self._apply("mul", other)

    def __truediv__(self, other: Vector) -> Vector:
        return self._apply("div", other)

    def __and__(self, mask: int) -> Vector:
        return self._apply("and_", mask)

    def __rshift__(self, bits: int) -> Vector:
        return self._apply("lshr", bits)


class Variable:
    """A vector that changes within a loop. LLVM keeps it in registers."""

    def __init__(self, initial: Vector) -> None:
        self._builder = initial.builder
        self._slot = cgutils.alloca_once_value(initial.builder, initial.value)

    def get(self) -> Vector:
        return Vector(self._builder, self._builder.load(self._slot))

    def set(self, vector: Vector) -> None:
        self._builder.store(vector.value, self._slot)


@contextmanager
def loop(
    builder: ir.IRBuilder, stop: ir.Value, step: int = 1, *, may_unroll: bool = True
) -> Iterator[ir.Value]:
    with cgutils.for_range_slice(builder, stop.type(0), stop, stop.type(step)) as (index, _):
        yield index
        last_block = builder.block
    if not may_unroll:
        module = builder.module
        hint = ir.MDValue(
            module, [module.add_metadata(["llvm.loop.unroll.disable"])], str(len(module.metadata))
        )
        hint.operands = (hint, *hint.operands)  # LLVM knows a loop's hints by their naming themselves first
        last_block.terminator.set_metadata("llvm.loop", hint)


def advance(builder: ir.IRBuilder, pointer: ir.Value, *offsets: ir.Value | int) -> ir.Value:
    """A pointer moved on by some numbers of elements."""
    for offset in offsets:
        pointer = builder.gep(pointer, [cgutils.intp_t(offset) if isinstance(offset, int) else offset])
    return pointer


def intrinsic(definition: Callable[..., Any]) -> Callable[..., None]:
    """A Numba intrinsic that is told the values of its constant arguments."""
    return extending.intrinsic(prefer_literal=True)(definition)


def unwrap(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> list[ir.Value]:
    """The arguments of an intrinsic, with each array replaced by the pointer to its first element."""
    return [
        context.make_array(kind)(context, builder, value).data if hasattr(kind, "ndim") else value
        for kind, value in zip(signature.args, arguments, strict=True)
    ]


def compile_variant(function: Callable[..., None], variant: str) -> Callable[..., None]:
    """Compile a closure, with a cache file for each variant: workers that write one file can mix them up."""
    function.__qualname__ = f"{function.__name__}_{variant.replace('.', '_')}"
    return njit(cache=True, nogil=True)(function)
