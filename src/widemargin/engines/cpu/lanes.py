"""A run of floats held in vector registers, as a type that compiled code can compute with.

Numba's vectoriser handles neither `exp` nor a sum kept in registers across a loop, and a kernel
entry is both. These few operations are plain LLVM vector arithmetic, which LLVM splits into
whatever registers the processor has. Nothing here checks bounds: callers pad to whole lanes.
"""

import math
import operator
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import DTypeLike, NDArray

from widemargin.engines.prefetch import CACHE_LINE

#: Eight AVX2 registers, or four of AVX-512: enough independent sums to keep both multipliers busy.
LANE_BYTES = 256
#: The lane count of float32, and a multiple of float64's.
MOST_LANES = LANE_BYTES // 4
#: What Numba compiles for.
FEATURES = (
    binding.get_host_cpu_features().flatten()
    if config.CPU_FEATURES is None
    else config.CPU_FEATURES
)
#: The lanes are cut into this many strips, so that the registers hold four sums and a factor.
STRIPS = 1 if "+avx512f" in FEATURES else 4
#: Numba adds "reassoc" to an instruction without flags, which would undo `exp2_factors`'s rounding.
IN_ORDER = ["contract"]
#: By bit width: the degree that reaches the format's precision, and the exponent below which the
#: result stays put, because subnormal numbers are slow.
EXP2_DEGREE, EXP2_FLOOR = {32: 5, 64: 10}, {32: -60.0, 64: -500.0}


def lane_count(dtype: DTypeLike) -> int:
    """What `width` gives compiled code."""
    return LANE_BYTES // np.dtype(dtype).itemsize


def padded(count: int) -> int:
    """The next number of floats that fills whole lanes, in either format."""
    return count + -count % MOST_LANES


def aligned(dtype: DTypeLike, *shape: int) -> NDArray[Any]:
    """An empty array that starts on a cache line."""
    size = math.prod(shape)
    raw = np.empty(size + CACHE_LINE, dtype)
    start = -raw.ctypes.data % CACHE_LINE // raw.itemsize
    return raw[start : start + size].reshape(shape)


class Lanes(types.Type):
    def __init__(self, dtype: types.Float, n_bytes: int = LANE_BYTES) -> None:
        self.dtype, self.count = dtype, 8 * n_bytes // dtype.bitwidth
        super().__init__(f"Lanes({dtype}, {self.count})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


def _broadcast(context: Any, builder: Any, value: Any, given: Any, lanes: Lanes) -> Any:
    if given == lanes:
        return value
    value = context.cast(builder, value, given, lanes.dtype)
    first = builder.insert_element(context.get_value_type(lanes)(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), lanes.count)(None))


def _define(symbol: Callable[..., Any], instruction: str) -> None:
    """Make `lanes ∘ lanes` and `lanes ∘ number` one vector instruction."""

    @type_callable(symbol)
    def result_type(_: Any) -> Callable[[Any, Any], Any]:
        return lambda left, right: left if isinstance(left, Lanes) else None

    @lower_builtin(symbol, Lanes, types.Any)
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        right = _broadcast(context, builder, args[1], signature.args[1], signature.args[0])
        return getattr(builder, instruction)(args[0], right, flags=IN_ORDER)


_define(operator.add, "fadd")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


def _address(context: Any, builder: Any, array: Any, args: Any, lanes: Lanes) -> Any:
    element = builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])
    return builder.bitcast(element, context.get_value_type(lanes).as_pointer())


@intrinsic
def width(_: Any, array: Any) -> Any:
    """The number of this array's floats that fill the lanes, as a constant."""
    count = Lanes(array.dtype).count
    return types.intp(array), lambda context, *_: context.get_constant(types.intp, count)


def _emit_load(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    address = _address(context, builder, signature.args[0], args, signature.return_type)
    return builder.load(address, typ=context.get_value_type(signature.return_type), align=4)


@intrinsic
def load(_: Any, array: Any, at: Any) -> Any:
    return Lanes(array.dtype)(array, types.intp), _emit_load


@intrinsic
def load_half(_: Any, array: Any, at: Any) -> Any:
    """For work with several values in hand, which whole lanes would push out of the registers."""
    return Lanes(array.dtype, LANE_BYTES // 2)(array, types.intp), _emit_load


@intrinsic
def load_strip(_: Any, array: Any, at: Any) -> Any:
    return Lanes(array.dtype, LANE_BYTES // STRIPS)(array, types.intp), _emit_load


@intrinsic
def store(_: Any, array: Any, at: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, array, args, lanes), align=4)

    return types.void(array, types.intp, lanes), emit


@intrinsic
def filled(_: Any, lanes: Any, number: Any) -> Any:
    """Lanes like the given ones, all holding one number."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _broadcast(context, builder, args[1], number, lanes)

    return lanes(lanes, number), emit


@intrinsic
def clamp_above(_: Any, lanes: Any, ceiling: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        limit = _broadcast(context, builder, args[1], ceiling, lanes)
        return builder.select(builder.fcmp_ordered(">", args[0], limit), limit, args[0])

    return lanes(lanes, ceiling), emit


@intrinsic
def multiply_add(_: Any, left: Any, right: Any, addend: Any) -> Any:
    """One instruction, where the processor has it, even if branches meet after it."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(args[0].type, [args[0].type] * 3)
        name = f"llvm.fmuladd.v{left.count}f{left.dtype.bitwidth}"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)

    return left(left, right, addend), emit


@cache
def exp2_polynomial(bits: int) -> NDArray[np.float64]:
    """The coefficients, from the highest, that give 2ᶠ for −½ ≤ f ≤ ½ to a format's precision."""
    fit = np.polynomial.Chebyshev.interpolate(np.exp2, EXP2_DEGREE[bits], domain=(-0.5, 0.5))
    return fit.convert(kind=np.polynomial.Polynomial).coef[::-1].astype(np.float64)


@intrinsic
def exp2_factors(_: Any, lanes: Any, polynomials: Any, which: Any) -> Any:
    """2ᵗ⁻ⁿ and 2ⁿ for the nearest whole n, where t is below the format's largest exponent.

    NaN counts as −∞. `polynomials` is None, or each of its rows is a multiple of `exp2_polynomial`,
    which multiplies the first factor at no cost.
    """
    bits, format = lanes.dtype.bitwidth, np.finfo(str(lanes.dtype))
    constants = exp2_polynomial(bits).tolist()

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        floats, integers = args[0].type, ir.VectorType(ir.IntType(bits), lanes.count)

        def every(number: float) -> Any:
            return floats([number] * lanes.count)

        def coefficient(k: int) -> Any:
            if polynomials == types.none:
                return every(constants[k])
            at = builder.add(builder.mul(args[2], args[2].type(len(constants))), args[2].type(k))
            address = _address(context, builder, polynomials, (args[1], at), lanes.dtype)
            number = builder.load(address, typ=floats.element)
            return _broadcast(context, builder, number, lanes.dtype, lanes)

        floor = every(EXP2_FLOOR[bits])
        t = builder.select(builder.fcmp_ordered(">", args[0], floor), args[0], floor)
        # A sum this large has no bits for a fraction, so its lowest ones are n's biased exponent.
        rounder = every(1.5 * 2.0**format.nmant + format.maxexp - 1)
        holds_n = builder.fadd(t, rounder, flags=IN_ORDER)
        fraction = builder.fsub(t, builder.fsub(holds_n, rounder, flags=IN_ORDER), flags=IN_ORDER)
        value = coefficient(0)
        for k in range(1, len(constants)):
            value = builder.fmul(value, fraction, flags=IN_ORDER)
            value = builder.fadd(value, coefficient(k), flags=IN_ORDER)
        power = builder.shl(
            builder.bitcast(holds_n, integers), integers([format.nmant] * lanes.count)
        )
        factors = value, builder.bitcast(power, floats)
        return context.make_tuple(builder, signature.return_type, factors)

    return types.UniTuple(lanes, 2)(lanes, polynomials, types.intp), emit
