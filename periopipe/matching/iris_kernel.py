"""Masked Hamming distances over rotations, for one code against a panel of codes at a time.

Each vector lane holds another pair. Counts are whole numbers, so a score has the same bits in either order.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numpy.typing import NDArray

from periopipe.matching.panels import PANEL
from periopipe.matching.simd import Variable, Vector, advance, intrinsic, loop, unwrap

# Rows that stay in the second cache while the panels pass.
_BAND = 8 * PANEL
# Each two angles add two vectors of bit counts.
_ANGLES_A_RUN = 30


@intrinsic
def _best_rotations(
    _: Any, best: Any, wrapped: Any, panel: Any, angles: Any, span: Any, least_bits: Any
) -> Any:
    """Write into `best` the scores of a wrapped code (3, span) against a panel."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        best, wrapped, panel, angles, span, least_bits = unwrap(context, builder, signature, arguments)
        index, word, real = cgutils.intp_t, cgutils.int32_t, ir.FloatType()
        zero = Vector.repeat(builder, word(0), PANEL)
        enough = Vector.repeat(builder, builder.trunc(least_bits, word), PANEL)
        lowest = Variable(Vector.repeat(builder, real(float("nan")), PANEL))

        def own_and_others(plane: int, shift: ir.Value, angle: ir.Value) -> tuple[ir.Value, ir.Value]:
            own = advance(builder, wrapped, builder.mul(span, index(plane)), shift, angle)
            two_angles = builder.load(builder.bitcast(own, word.as_pointer()), align=2)
            along = builder.add(builder.mul(angles, index(plane)), angle)
            others = advance(builder, panel, builder.mul(along, index(PANEL // 2)))
            return Vector.repeat(builder, two_angles, PANEL).value, Vector.load(builder, others, PANEL).value

        def ones(bits: ir.Value) -> Vector:
            return Vector(builder, bits).bit_counts()

        with loop(builder, builder.add(builder.sub(span, angles), index(1))) as shift:
            differing, phases = Variable(zero), Variable(zero)
            with loop(builder, angles, _ANGLES_A_RUN) as start:
                run_differing, run_phases = Variable(zero), Variable(zero)
                left, most = builder.sub(angles, start), index(_ANGLES_A_RUN)
                length = builder.select(builder.icmp_signed("<", left, most), left, most)
                with loop(builder, length, 2, may_unroll=False) as step:
                    angle = builder.add(start, step)
                    valid = builder.and_(*own_and_others(2, shift, angle))
                    first, second = (
                        ones(builder.and_(valid, builder.xor(*own_and_others(plane, shift, angle))))
                        for plane in (0, 1)
                    )
                    run_differing.set(run_differing.get() + (first + second))
                    run_phases.set(run_phases.get() + ones(valid))
                differing.set(differing.get() + run_differing.get().bit_total())
                phases.set(phases.get() + run_phases.get().bit_total())
            bits = phases.get() + phases.get()
            share = differing.get().convert("sitofp", real) / bits.convert("sitofp", real)
            lowest.set(bits.compare(">=", enough).choose(lowest.get().call("minnum", share), lowest.get()))
        (lowest.get().full(0.0) - lowest.get()).store(best)

    return types.void(best, wrapped, panel, types.intp, types.intp, types.intp), generate


@njit(cache=True, nogil=True)
def fill_scores(
    scores: NDArray, wrapped: NDArray, panels: NDArray, angles: int, least_bits: int, symmetric: bool
) -> None:
    rows, columns = scores.shape
    best = np.empty(PANEL, np.float32)
    for top in range(0, rows, _BAND):
        for left in range(top if symmetric else 0, columns, PANEL):
            panel, width = panels[left // PANEL], min(PANEL, columns - left)
            for row in range(top, min(top + _BAND, left + width if symmetric else rows, rows)):
                _best_rotations(best, wrapped[row], panel, angles, wrapped.shape[2], least_bits)
                for lane in range(width):
                    scores[row, left + lane] = best[lane]
                if symmetric:
                    for lane in range(width):
                        scores[left + lane, row] = best[lane]
