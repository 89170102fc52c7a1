"""What each `Compute` instruction computes, on a NumPy scalar or on an array with a value for each thread.

The arguments of an operation have one dtype, apart from a shift's count, an exponent and a selection's condition.
Integers wrap, and an integer division by zero gives 0.
"""

import math
import operator
from collections.abc import Callable
from fractions import Fraction
from functools import cache, partial
from typing import Any

import numpy as np

from gpuedu.memory.items import bfloat16, family

Values = Any  # a NumPy scalar, or an array
Operation = Callable[..., Values]


def scalar(value: object, dtype: np.dtype | None = None) -> Any:
    """A NumPy scalar, of any dtype."""
    return np.asarray(value, dtype)[()]


def as_dtype(spec: Any) -> np.dtype:
    """A NumPy dtype from anything that names one, Numba's types included."""
    if not type(spec).__module__.startswith("numba"):
        return np.dtype(spec)
    if hasattr(spec, "fields"):
        return spec.dtype
    return bfloat16() if "bfloat16" in spec.name else np.dtype(spec.name)


def convert(values: Values, dtype: np.dtype) -> Values:
    """Convert as a GPU does. An integer wraps.

    A float that becomes an integer loses its fraction, and saturates at the ends of the 32-bit or 64-bit range.
    """
    if family(values.dtype) != "f" or dtype.kind not in "iu":
        return values.astype(dtype)
    through = np.iinfo(dtype if dtype.itemsize >= 4 else np.int32)
    wide = values.astype(np.float64)
    inside = (wide > through.min - 1.0) & (wide < through.max + 1.0)
    if inside.all():
        return wide.astype(through.dtype).astype(dtype)
    top_bit = np.uint64(1 << through.bits - 1).astype(through.dtype)
    of_nan = top_bit if 8 in (values.itemsize, dtype.itemsize) else through.dtype.type(0)
    ends = np.where(wide > 0, through.dtype.type(through.max), through.dtype.type(through.min))
    whole = np.where(inside, wide.astype(through.dtype), np.where(wide != wide, of_nan, ends))
    return whole.astype(dtype)[()]


def select(condition: Values, yes: Values, no: Values) -> Values:
    if not condition.ndim:
        return yes if condition else no
    return yes if yes is no else np.where(condition, yes, no)


def _unsigned(values: Values) -> Values:
    return values.view(f"u{values.itemsize}")


def _count_bits(values: Values) -> Values:
    return np.bitwise_count(_unsigned(values)).astype(values.dtype)


def _leading_zeros(values: Values) -> Values:
    bits = _unsigned(values)
    for k in range((8 * values.itemsize).bit_length() - 1):  # set every bit below the highest
        bits = bits | bits >> (1 << k)
    return _count_bits(~bits).astype(values.dtype)


def _first_set(values: Values) -> Values:
    return (np.bitwise_count(_unsigned(values ^ (values - 1))) * (values != 0)).astype(np.uint32)


def _reverse_bits(values: Values) -> Values:
    bits = _unsigned(values).byteswap()
    for shift, byte in ((4, 0x0F), (2, 0x33), (1, 0x55)):
        mask = int.from_bytes(bytes([byte]) * values.itemsize)
        bits = (bits & mask) << shift | (bits >> shift) & mask
    return bits.view(values.dtype)


def _truncating_divide(a: Values, b: Values) -> Values:
    return (a - np.fmod(a, b)) // b


def _power(base: Values, exponent: Values) -> Values:
    """Raise to an integer power by repeated squaring. A float is rounded after each product, as on a GPU."""
    result, left, square = np.ones_like(base), _unsigned(abs(exponent)), base
    while left.any():
        result = np.where(left & 1, result * square, result)
        left, square = left >> 1, square * square
    if base.dtype.kind == "f":
        return np.where(exponent < 0, 1 / result, result)[()]
    inverse = np.where(base == 0, np.iinfo(base.dtype).min, result * (abs(base) == 1))
    return np.where(exponent < 0, inverse, result)[()]


def _one_by_one(function: Callable[..., Any], dtype: type = np.float64) -> Operation:
    """Apply a function of Python numbers to each item. Where it raises, the result is NaN or infinity."""

    def of_numbers(*numbers: float) -> float:
        try:
            return function(*numbers)
        except ValueError:
            return math.inf if function in (math.gamma, math.lgamma) and numbers[0] == 0 else math.nan
        except OverflowError:
            return math.inf

    return lambda *values: np.asarray(np.frompyfunc(of_numbers, len(values), 1)(*values), dtype)[()]


def _exact_fma(a: float, b: float, c: float) -> float:
    return float(Fraction(a) * Fraction(b) + Fraction(c)) if math.isfinite(a * b + c) else a * b + c


def _fma(a: Values, b: Values, c: Values) -> Values:
    if a.itemsize == 8:
        return _one_by_one(_exact_fma)(a, b, c)
    return (a.astype(float) * b.astype(float) + c.astype(float)).astype(a.dtype)  # the product is exact


def _high_product(a: Values, b: Values) -> Values:
    bits = 8 * a.itemsize
    return _one_by_one(lambda x, y: int(x) * int(y) >> bits, a.dtype.type)(a, b)


def _in_double(function: Operation) -> Operation:
    """Compute a function in float64 and round the result, so that every machine gives the same bits."""

    def rounded(*values: Values) -> Values:
        dtype = values[0].dtype
        wide = complex if dtype.kind == "c" else float
        return function(*(value.astype(wide) for value in values)).astype(dtype)

    return rounded


def _complex(real: Values, imag: Values) -> Values:
    made = np.empty(np.broadcast(real, imag).shape, np.result_type(real, np.complex64))
    made.real, made.imag = real, imag
    return made[()]


_OPERATORS = "add sub mul lshift rshift and_ or_ xor invert neg abs lt le gt ge eq ne"
_EXACT = "sqrt floor ceil trunc rint copysign fmod fmin fmax minimum maximum nextafter ldexp"
_EXACT += " isnan isinf isfinite signbit"
_ROUNDED = "exp exp2 expm1 log log2 log10 log1p sin cos tan sinh cosh tanh cbrt hypot degrees radians"

OPERATIONS: dict[str, Operation] = {
    **{name.rstrip("_"): getattr(operator, name) for name in _OPERATORS.split()},
    **{name: getattr(np, name) for name in _EXACT.split()},
    **{name: _in_double(getattr(np, name)) for name in _ROUNDED.split()},
    **{
        f"a{name}": _in_double(getattr(np, f"arc{name}"))
        for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "tan2")
    },
    **{
        name: _in_double(_one_by_one(getattr(math, name)))
        for name in ("erf", "erfc", "gamma", "lgamma", "remainder")
    },
    "divide": operator.truediv,
    "floor_divide": operator.floordiv,
    "floor_remainder": operator.mod,
    "truncating_divide": _truncating_divide,  # its remainder is "fmod"
    "power": _power,
    "pow": _in_double(np.power),
    "rsqrt": _in_double(lambda x: 1 / np.sqrt(x)),
    "exp10": _in_double(lambda x: np.power(10.0, x)),
    "round": _in_double(lambda x: np.trunc(x + np.copysign(np.nextafter(0.5, 0), x))),  # as in C
    "round_digits": lambda x, digits: _one_by_one(round)(x.astype(float), digits).astype(x.dtype),
    "fraction": lambda x: np.frexp(x)[0],
    "exponent": lambda x: np.frexp(x)[1],
    "fma": _fma,
    "high_product": _high_product,
    "select": select,
    "count_bits": _count_bits,
    "leading_zeros": _leading_zeros,
    "first_set": _first_set,
    "reverse_bits": _reverse_bits,
    "complex": _complex,
    "real": np.real,
    "imag": np.imag,
    "conjugate": np.conjugate,
}


@cache
def operation(op: str, dtype: np.dtype) -> Operation:
    """The function for an instruction whose result has this dtype.

    Three need the dtype: "convert"; "cast", which converts as NumPy does; and "bitcast", which keeps the bits.
    """
    if op == "convert":
        return partial(convert, dtype=dtype)
    if op == "mul" and dtype.kind == "c":
        # NumPy's own product uses a fused multiply-add on only some processors, so its rounding varies.
        return lambda a, b: _complex(a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real)
    if op in ("cast", "bitcast"):
        return operator.methodcaller("astype" if op == "cast" else "view", dtype)
    return OPERATIONS[op]
