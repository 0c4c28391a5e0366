"""Products of cache-resident matrices whose rows have `TILE` floats.

A BLAS would repack both operands on every call, and its summation order depends on its threads.
"""

from itertools import product
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from ggn.gaussians.backends.numba import simd
from ggn.gaussians.backends.numba.nodes import STRIDE, TILE
from ggn.gaussians.backends.numba.simd import LANES, View, intrinsic, subroutine

_PANEL_ROWS = 4
_PREFETCHES_PER_PANEL = 6  # vectors, which over one tile about cover the next tile's state


@intrinsic
def _multiply_panel(
    typing: Any, C: Any, A: Any, row_stride: Any, depth_stride: Any, B: Any, depth: Any, add: Any
) -> Any:
    """Compute four rows of AB in registers, and store them in `C`, or `add` them to it.

    A[m, k] is the float at m·row_stride + k·depth_stride, for k in range(depth).
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        C, A, row_stride, depth_stride, B, depth, add = values
        lanes, registers = (16, 4) if "+avx512f" in context.codegen().magic_tuple()[2] else (8, 2)
        scalar, integer = ir.FloatType(), depth.type
        vector, lane_zero = ir.VectorType(scalar, lanes), ir.VectorType(ir.IntType(32), lanes)(None)
        cells = list(product(range(_PANEL_ROWS), range(registers)))

        def locate(view: Any, index: Any, element: Any = vector) -> Any:
            floats = builder.bitcast(view, scalar.as_pointer())
            address = builder.gep(floats, [index], source_etype=scalar)
            return builder.bitcast(address, element.as_pointer())

        def load(address: Any, element: Any = vector) -> Any:
            return builder.load(address, align=4, typ=element)

        sums = {cell: cgutils.alloca_once(builder, vector) for cell in cells}
        for left in range(0, TILE, lanes * registers):
            targets = {(m, c): locate(C, integer(m * TILE + left + c * lanes)) for m, c in cells}
            for cell in cells:
                builder.store(vector(None), sums[cell])
            with cgutils.for_range(builder, depth) as loop:
                row = locate(B, builder.mul(loop.index, integer(TILE)))
                b = [load(locate(row, integer(left + c * lanes))) for c in range(registers)]
                column = locate(A, builder.mul(loop.index, depth_stride))
                for m in range(_PANEL_ROWS):
                    a = load(locate(column, builder.mul(row_stride, integer(m)), scalar), scalar)
                    a = builder.insert_element(vector(None), a, integer(0))
                    a = builder.shuffle_vector(a, a, lane_zero)
                    for c in range(registers):
                        term = builder.fmul(a, b[c], flags=("contract",))
                        total = builder.fadd(load(sums[m, c]), term, flags=("contract",))
                        builder.store(total, sums[m, c])
            with builder.if_then(add):
                for cell in cells:
                    builder.store(builder.fadd(load(sums[cell]), load(targets[cell])), sums[cell])
            for cell in cells:
                builder.store(load(sums[cell]), targets[cell], align=4)

    return types.void(C, A, types.intp, types.intp, B, types.intp, types.boolean), generate


@subroutine
def multiply(C: View, A: View, B: View, row_count: int, add: bool, prefetch: View) -> View:
    """Store AB in `C`, or `add` it. `B` is square; `row_count` is rounded up to a multiple of 4.

    The memory bus is idle meanwhile, so this prefetches from `prefetch` on, and returns the end.
    """
    for m in range(0, row_count, _PANEL_ROWS):
        for k in range(_PREFETCHES_PER_PANEL):
            simd.prefetch_vector(prefetch + k)
        prefetch = prefetch + _PREFETCHES_PER_PANEL
        _multiply_panel(C + m * STRIDE, A + m * STRIDE, TILE, 1, B, TILE, add)
    return prefetch


@subroutine
def multiply_transposed(C: View, A: View, B: View, depth: int) -> None:
    """Compute the square C = AᵀB, where `A` and `B` have `depth` rows."""
    for m in range(0, TILE, _PANEL_ROWS):
        _multiply_panel(C + m * STRIDE, simd.skip_floats(A, m), 1, TILE, B, depth, False)


@subroutine
def transpose_square(source: View, target: View) -> None:
    source, target, width = simd.view8(source), simd.view8(target), TILE // LANES
    for i in range(width):
        for j in range(width):
            simd.transpose(source + i * TILE + j, width, target + j * TILE + i, width)
