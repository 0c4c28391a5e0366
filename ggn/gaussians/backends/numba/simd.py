"""Explicit float32 SIMD vectors for numba, and the other instructions that it lacks.

The kernels' loops are short and their lengths are only known at run time, so LLVM would leave
them scalar. These types compile to AVX where it exists, and to SSE or NEON elsewhere.

`view8(array)`, `view16(array)` and `view32(array)` return a pointer to the vectors of 8, 16 or 32
lanes in a float32 array: `view[k]` is vector k, and `view + k` is the view that starts there.
Vectors support +, −, * and / with each other and with scalars.
"""

import operator
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, overload, register_model

from ggn.core.jit import create_compiler

LANES, BLOCK, WIDE = 8, 16, 32
Vector = Any
View = Any

# numba's type hints do not describe the call signature of an intrinsic.
intrinsic: Any = numba.extending.intrinsic

_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
_FLOAT_X8 = ir.VectorType(_FLOAT, LANES)
_ROUNDING_OFFSET = 1.5 * 2**23  # adding this to a float32 leaves no bits for a fraction
# The files that determine the kernels' machine code, and therefore the key of numba's cache.
_SOURCES = [
    *Path(__file__).parent.glob("*.py"),
    *(Path(__file__).parents[2] / f"{name}.py" for name in ("settings", "schedule", "proposal")),
    Path(__file__).parents[2] / "objectives/__init__.py",
    Path(__file__).parents[3] / "embeddings/options.py",
]
# Without numba's runtime, threads do not contend for reference counts.
_OPTIONS: dict[str, Any] = {"_nrt": False, "no_cfunc_wrapper": True}
_CALLEE_OPTIONS: dict[str, Any] = {"no_cpython_wrapper": True, "error_model": "numpy", **_OPTIONS}
# Python calls a `kernel`. Only compiled code calls the other two: an `inline` function is compiled
# at every call site, and a `subroutine` once.
kernel = create_compiler(_SOURCES, **_OPTIONS)
inline: Callable[[Any], Callable[..., Any]] = numba.njit(forceinline=True, **_CALLEE_OPTIONS)
subroutine: Callable[[Any], Callable[..., Any]] = numba.njit(**_CALLEE_OPTIONS)


def allocate_aligned(*shape: int) -> np.ndarray:
    """Return float32 zeros that start on a cache line, so that no vector straddles two."""
    size = int(np.prod(shape))
    padded = np.zeros(size + 32, np.float32)
    offset = -padded.ctypes.data % 64 // 4
    return padded[offset : offset + size].reshape(shape)


class _VectorType(types.Type):
    def __init__(self, lanes: int) -> None:
        super().__init__(f"float32x{lanes}")
        self.lanes = lanes


class _ViewType(types.Type):
    def __init__(self, lanes: int) -> None:
        super().__init__(f"float32x{lanes}*")
        self.lanes = lanes


def _get_ir_vector(numba_type: Any) -> Any:
    return ir.VectorType(_FLOAT, numba_type.lanes)


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _get_ir_vector(numba_type))


@register_model(_ViewType)
class _ViewModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _get_ir_vector(numba_type).as_pointer())


def _emit_shuffle(builder: Any, left: Any, right: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(left, right, ir.Constant(ir.VectorType(_INT, len(lanes)), lanes))


def _emit_broadcast(context: Any, builder: Any, value: Any, value_type: Any, like: Any) -> Any:
    if isinstance(value_type, _VectorType):
        return value
    scalar = context.cast(builder, value, value_type, types.float32)
    first = builder.insert_element(_get_ir_vector(like)(None), scalar, _INT(0))
    return _emit_shuffle(builder, first, first, [0] * like.lanes)


def emit_call(builder: Any, name: str, return_type: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(return_type, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _define_binary(emit: Callable[..., Any]) -> Any:
    """Return an intrinsic of two vectors, or of a vector and a scalar to broadcast."""

    @intrinsic
    def apply_binary(typing: Any, left: Any, right: Any) -> Any:
        result = left if isinstance(left, _VectorType) else right

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            operands = zip(values, signature.args, strict=True)
            return emit(builder, *(_emit_broadcast(context, builder, *x, result) for x in operands))

        return result(left, right), generate

    return apply_binary


def _define_arithmetic(instruction: str, *operators: Any) -> None:
    # `contract` permits fused multiply-add, and no other reordering.
    operation = _define_binary(
        lambda builder, a, b: getattr(builder, instruction)(a, b, flags=("contract",))
    )

    def select_implementation(left, right):  # type: ignore[no-untyped-def]
        has_vector = isinstance(left, _VectorType) or isinstance(right, _VectorType)
        return (lambda left, right: operation(left, right)) if has_vector else None

    for symbol in operators:
        overload(symbol)(select_implementation)


_define_arithmetic("fadd", operator.add, operator.iadd)
_define_arithmetic("fsub", operator.sub, operator.isub)
_define_arithmetic("fmul", operator.mul, operator.imul)
_define_arithmetic("fdiv", operator.truediv, operator.itruediv)

# A NaN in x propagates, so that divergence is detected. `greater_equal` returns 1.0 or 0.0.
maximum = _define_binary(lambda b, x, y: b.select(b.fcmp_ordered("<", x, y), y, x))
minimum = _define_binary(lambda b, x, y: b.select(b.fcmp_ordered(">", x, y), y, x))
greater_equal = _define_binary(lambda b, x, y: b.uitofp(b.fcmp_ordered(">=", x, y), x.type))


def _define_unary(emit: Callable[[Any, Any, Any], Any]) -> Any:
    """`emit` receives the builder, the vector, and the int32 vector type of the same width."""

    @intrinsic
    def apply_unary(typing: Any, x: Any) -> Any:
        int_vector = ir.VectorType(_INT, x.lanes)
        return x(x), lambda _, builder, __, values: emit(builder, values[0], int_vector)

    return apply_unary


@_define_unary
def sqrt(builder: Any, x: Any, int_vector: Any) -> Any:
    return emit_call(builder, f"llvm.sqrt.v{int_vector.count}f32", x.type, x)


@_define_unary
def _compute_power_of_two(builder: Any, x: Any, int_vector: Any) -> Any:
    """Return 2ˣ for an integral `x`."""
    biased = builder.add(builder.fptosi(x, int_vector), int_vector(127))
    return builder.bitcast(builder.shl(biased, int_vector(23)), x.type)


@_define_unary
def _extract_exponent(builder: Any, x: Any, int_vector: Any) -> Any:
    """Return ⌊log₂ x⌋."""
    biased = builder.lshr(builder.bitcast(x, int_vector), int_vector(23))
    return builder.sitofp(builder.sub(biased, int_vector(127)), x.type)


@inline
def exp(x: Vector) -> Vector:
    """Valid for |x| < 87. LLVM's exp would call the C library once per lane."""
    power = (x * 1.44269504 + _ROUNDING_OFFSET) - _ROUNDING_OFFSET
    t = x - power * 0.693359375 + power * 2.12194440e-4  # ln 2 in two parts
    series = 1 / 6 + t * (1 / 24 + t * (1 / 120 + t * (1 / 720)))
    return (1.0 + t * (1.0 + t * (0.5 + t * series))) * _compute_power_of_two(power)


@inline
def log(x: Vector) -> Vector:
    """Valid for a positive, normal `x`."""
    power = _extract_exponent(x * 1.41421356)
    mantissa = x * _compute_power_of_two(0.0 - power)
    t = (mantissa - 1.0) / (mantissa + 1.0)
    s = t * t
    return power * 0.69314718 + t * (2.0 + s * (2 / 3 + s * (2 / 5 + s * (2 / 7 + s * (2 / 9)))))


@intrinsic
def broadcast(typing: Any, scalar: Any, view: Any) -> Any:
    """Return a vector of the width of `view`, with `scalar` in every lane."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _emit_broadcast(context, builder, values[0], scalar, view)

    return _VectorType(view.lanes)(scalar, view), generate


@intrinsic
def unpack_bits(typing: Any, mask: Any, view: Any) -> Any:
    """Return a vector of the width of `view`, with bit k of `mask` in lane k."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        int_vector = ir.VectorType(_INT, view.lanes)
        first = builder.insert_element(int_vector(None), values[0], _INT(0))
        copies = _emit_shuffle(builder, first, first, [0] * view.lanes)
        bits = builder.and_(copies, int_vector([1 << lane for lane in range(view.lanes)]))
        is_set = builder.icmp_unsigned("!=", bits, int_vector(None))
        return builder.uitofp(is_set, _get_ir_vector(view))

    return _VectorType(view.lanes)(types.uint32, view), generate


@intrinsic
def sum_lanes(typing: Any, x: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        sums, step = values[0], x.lanes
        while step := step // 2:
            swapped = _emit_shuffle(builder, sums, sums, [lane ^ step for lane in range(x.lanes)])
            sums = builder.fadd(sums, swapped)
        return builder.extract_element(sums, _INT(0))

    return types.float32(x), generate


@inline
def dot(x: View, y: View, length: int) -> Vector:
    """Return Σ x[k]·y[k] over `length` vectors, separately in each lane."""
    result = broadcast(0.0, x)
    for k in range(length):
        result += x[k] * y[k]
    return result


@inline
def add_scaled(target: View, scale: Vector, x: View, length: int) -> None:
    for k in range(length):
        target[k] += scale * x[k]


@inline
def fill(target: View, value: float, length: int) -> None:
    for k in range(length):
        target[k] = value


def _define_view(lanes: int) -> Any:
    @intrinsic
    def cast_to_view(typing: Any, source: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            (data,) = values
            if isinstance(source, types.Array):
                data = context.make_array(source)(context, builder, data).data
            return builder.bitcast(data, _get_ir_vector(signature.return_type).as_pointer())

        return _ViewType(lanes)(source), generate

    return cast_to_view


view8, view16, view32 = _define_view(LANES), _define_view(BLOCK), _define_view(WIDE)


def _emit_address(builder: Any, view: Any, index: Any, element: Any = _FLOAT_X8) -> Any:
    base = builder.bitcast(view, element.as_pointer())
    return builder.bitcast(builder.gep(base, [index], source_etype=element), view.type)


@intrinsic
def _skip_vectors(typing: Any, view: Any, count: Any) -> Any:
    return view(view, types.intp), lambda _, b, __, x: _emit_address(
        b, x[0], x[1], _get_ir_vector(view)
    )


@intrinsic
def skip_floats(typing: Any, view: Any, count: Any) -> Any:
    """Return the view that starts `count` floats after `view`."""
    return view(view, types.intp), lambda _, b, __, x: _emit_address(b, x[0], x[1], _FLOAT)


@intrinsic
def load_scalar(typing: Any, view: Any, index: Any) -> Any:
    """Return the float at `index`, counted in floats from the start of `view`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _emit_address(builder, values[0], values[1], _FLOAT)
        return builder.load(builder.bitcast(address, _FLOAT.as_pointer()), typ=_FLOAT)

    return types.float32(view, types.intp), generate


@intrinsic
def _load_vector(typing: Any, view: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(values[0], align=4, typ=_get_ir_vector(view))

    return _VectorType(view.lanes)(view), generate


@intrinsic
def _store_vector(typing: Any, view: Any, x: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(_emit_broadcast(context, builder, values[1], x, view), values[0], align=4)

    return types.void(view, x), generate


@overload(operator.add)
def _add_to_view(view, index):  # type: ignore[no-untyped-def]
    if isinstance(view, _ViewType):
        return lambda view, index: _skip_vectors(view, index)


@overload(operator.getitem)
def _get_view_item(view, index):  # type: ignore[no-untyped-def]
    if isinstance(view, _ViewType):
        return lambda view, index: _load_vector(_skip_vectors(view, index))


@overload(operator.setitem)
def _set_view_item(view, index, x):  # type: ignore[no-untyped-def]
    if isinstance(view, _ViewType):
        return lambda view, index, x: _store_vector(_skip_vectors(view, index), x)


@intrinsic
def transpose(typing: Any, source: Any, source_step: Any, target: Any, target_step: Any) -> Any:
    """Transpose the 8 × 8 tile source[k·source_step] into target[k·target_step]."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def locate_row(view: Any, step: Any, k: int) -> Any:
            return _emit_address(builder, view, builder.mul(step, step.type(k)))

        addresses = [locate_row(values[0], values[1], k) for k in range(LANES)]
        rows = [builder.load(address, align=4, typ=_FLOAT_X8) for address in addresses]
        for bit in (1, 2, 4):
            low = [LANES + lane - bit if lane & bit else lane for lane in range(LANES)]
            high = [LANES + lane if lane & bit else lane + bit for lane in range(LANES)]
            rows = [
                _emit_shuffle(builder, rows[k & ~bit], rows[k | bit], high if k & bit else low)
                for k in range(LANES)
            ]
        for k in range(LANES):
            builder.store(rows[k], locate_row(values[2], values[3], k), align=4)

    return types.void(source, types.intp, target, types.intp), generate


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Prefetch the cache line of the flat `index` of `array` into the L1 cache."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        data = context.make_array(array)(context, builder, values[0]).data
        address = builder.bitcast(builder.gep(data, [values[1]]), cgutils.voidptr_t)
        emit_call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _INT(0), _INT(3), _INT(1))

    return types.void(array, types.intp), generate


@intrinsic
def prefetch_vector(typing: Any, view: Any) -> Any:
    """Prefetch `view[0]` into the L2 cache. An address out of bounds is safe."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        base = builder.bitcast(values[0], cgutils.voidptr_t)
        for offset in range(0, 4 * view.lanes, 64):
            line = builder.gep(base, [_INT(offset)], source_etype=ir.IntType(8))
            emit_call(builder, "llvm.prefetch.p0", ir.VoidType(), line, _INT(0), _INT(2), _INT(1))

    return types.void(view), generate


@inline
def prefetch_row(table: np.ndarray, row: int) -> None:
    """Prefetch five cache lines, a full row at d = 10. The hardware prefetcher does the rest."""
    start, last = row * table.shape[1], table.shape[1] - 1
    for offset in (0, 16, 32, 48, 64):
        prefetch(table, start + min(offset, last))


@intrinsic
def fetch_increment(typing: Any, counter: Any) -> Any:
    """Atomically increment `counter`, an int64 array of one element. Return its previous value."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(counter)(context, builder, values[0]).data
        return builder.atomic_rmw("add", data, ir.IntType(64)(1), "acq_rel")

    return types.int64(counter), generate
