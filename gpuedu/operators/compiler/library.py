"""The functions of Python and NumPy that an operator may call, and what is said of those it may not."""

import math
import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from gpuedu.memory import records
from gpuedu.memory.items import family, finfo
from gpuedu.operators.blame import Unsupported
from gpuedu.operators.compiler import arithmetic, prelude
from gpuedu.operators.compiler.access import (
    CapturedArray,
    PendingCall,
    as_key,
    attribute,
    length,
    members,
    shape,
    subscript,
)
from gpuedu.operators.compiler.arithmetic import binary, compare, dot, everywhere, own_methods, truth
from gpuedu.operators.compiler.casts import INT64, adopt, cast, convert, select, weaken
from gpuedu.operators.compiler.origins import is_foreign, own_method
from gpuedu.operators.compiler.program import Numeric, Scalar, Symbol, fail_if
from gpuedu.operators.compiler.python_numbers import PYTHON_FUNCTIONS, rounded, to_int
from gpuedu.operators.compiler.text import failure
from gpuedu.operators.compiler.ufuncs import apply, as_operand, astype, flat
from gpuedu.operators.compiler.values import (
    Complex,
    Compound,
    ItemSet,
    OneShot,
    Struct,
    Text,
    Vector,
    describe,
    dtype_of,
    is_number,
    is_symbolic,
    is_weak,
    kind_of,
    lift,
    require_usable,
)

UNROLL_UP_TO = 64  # a longer `range` stays a loop


class Range(Compound):
    """A range that is walked when the program runs. Its parts are the next value, the stop and the step."""


def make_range(*args: Any) -> range | Range:
    """`range(*args)`."""
    if not is_symbolic(args):
        return range(*args)
    if any(dtype_of(arg).kind not in "iu" for arg in args):
        raise TypeError("range() needs integers")
    start, stop, step = (0, *args, 1) if len(args) == 1 else (*args, 1)[:3]
    fail_if(step == 0, "ValueError: the step of range() is zero")
    return Range(None, [convert(to_int(bound), INT64) for bound in (start, stop, step)])


def python_bool(value: object, negated: bool = False) -> Symbol | bool:
    """`bool(value)`, or `not value`."""
    known = truth(value)
    return known != negated if isinstance(known, bool) else weaken(~known if negated else known)


def _any(items: object) -> Symbol | bool:
    return python_bool(reduce(operator.or_, [truth(item) for item in members(items)], False))


def contains(items: Any, wanted: Any) -> Symbol | bool:
    """`wanted in items`."""
    if not is_symbolic((items, wanted)):
        return wanted in items
    if isinstance(items, str | bytes | Text) or own_method(items, "__contains__"):
        raise Unsupported(f"`in` cannot search {describe(items)} in a kernel", "Search a tuple of values.")
    if isinstance(items, range) and items.step == 1 and dtype_of(wanted).kind in "iu":
        return python_bool((wanted >= items.start) & (wanted < items.stop))
    candidates = items.parts if isinstance(items, ItemSet) else members(items)
    if isinstance(items, ItemSet | set | frozenset | dict):
        wanted, candidates = as_key(wanted), as_key(candidates)
    return _any([compare("eq", wanted, item) for item in candidates])


def _python_type(value: object) -> type:
    if isinstance(value, Scalar | Complex):
        kind = kind_of(value)
        return kind if isinstance(kind, type) else kind.type
    if isinstance(value, Text):
        return value.tag.type
    if type(value) in _STANDS_FOR or not isinstance(value, Compound):
        return _STANDS_FOR.get(type(value), type(value))
    raise Unsupported(f"the type of {describe(value)} is not known when compiling", "Test a number's type.")


_STANDS_FOR: dict[type, type] = {
    Struct: records.Record,
    Vector: np.ndarray,
    CapturedArray: np.ndarray,
    Range: range,
}


def _array(value: object, dtype: DTypeLike | None = None) -> Any:
    return astype(value, np.result_type(*map(dtype_of, flat(value))) if dtype is None else dtype)


def _as_array(value: object, dtype: DTypeLike | None = None) -> object:
    array = _array(value, dtype)
    return value.view(array.parts) if isinstance(value, Vector) else array


def _fold(ufunc: np.ufunc) -> Callable[[object], Numeric]:
    def fold(value: object) -> Numeric:
        numbers = flat(_array(members(value) if shape(value) else value))
        dtype = ufunc.reduce(np.zeros(1, dtype_of(numbers[0]))).dtype
        return reduce(partial(apply, ufunc), [convert(x, dtype) for x in numbers])

    return fold


def _where(condition: object, a: object, b: object) -> object:
    condition, a, b = map(as_operand, (condition, a, b))
    if not shape(condition):
        dtype = np.result_type(*(kind_of(x)() if is_weak(x) else kind_of(x) for x in (a, b)))
        return select(truth(condition), convert(a, dtype), convert(b, dtype))
    rows = [members(x) if shape(x) else [x] * length(condition) for x in (condition, a, b)]
    return Vector(_where(*row) for row in zip(*rows, strict=True))


def _clip(x: object, low: object, high: object) -> object:
    x = _array(x)
    if (dtype := dtype_of(flat(x)[0])).kind in "iu":  # NumPy drops a Python bound that the type cannot pass
        low = None if type(low) is int and low <= np.iinfo(dtype).min else low
        high = None if type(high) is int and high >= np.iinfo(dtype).max else high
    x = x if low is None else apply(np.maximum, x, low)
    return x if high is None else apply(np.minimum, x, high)


def _inexact(value: object) -> Numeric:
    array = _array(value)
    return array if family(dtype_of(flat(array)[0])) in "fc" else astype(array, float)


def _is_close(a: Numeric, b: Numeric, rtol: Numeric | float = 1e-5, atol: Numeric | float = 1e-8) -> Numeric:
    b = b if is_weak(b) else _inexact(b)
    return apply(np.equal, a, b) | ((abs(a - b) <= atol + rtol * abs(b)) & apply(np.isfinite, b))


def _nan_to_num(x: Any, nan: Numeric | float = 0.0) -> Numeric:
    if family(dtype_of(x)) != "f":
        return (
            x if dtype_of(x).kind != "c" else _nan_to_num(x.parts[0], nan) + 1j * _nan_to_num(x.parts[1], nan)
        )
    limits = finfo(dtype_of(x))
    return select(x != x, convert(nan, dtype_of(x)), _clip(x, limits.min, limits.max))


def _operate(name: str, a: object, b: object) -> object:
    if any(methods := own_methods(name, a, b)):
        return PendingCall(prelude.either_method, (*methods, a, b))
    return compare(name, a, b) if name in arithmetic.COMPARING else binary(name, a, b)


def _unary(function: Callable[[Any], object], value: object) -> object:
    method = own_method(value, f"__{function.__name__}__")
    return PendingCall(method, (value,)) if method else function(value)


def _is_instance(value: object, kinds: type | tuple[type, ...]) -> bool:
    if isinstance(kinds, tuple):
        return any(_is_instance(value, kind) for kind in kinds)
    if isinstance(kinds, records.StructType):
        return isinstance(value, Struct) and value.tag == kinds.dtype
    return issubclass(_python_type(value), kinds)


def _reversed(items: object) -> Range | OneShot:
    if isinstance(items, range) and len(items) > UNROLL_UP_TO:
        return Range(None, map(np.int64, (items[-1], items.start - items.step, -items.step)))
    if isinstance(items, OneShot | set | frozenset) or own_method(items, "__reversed__"):
        raise TypeError(f"cannot reverse {describe(items)}")
    return OneShot(members(items)[::-1])


# These work on constants and symbolic values alike.
_ALWAYS: dict[object, Callable[..., object]] = {
    **{
        getattr(operator, f"__{name}__"): partial(_operate, name)
        for name in (*arithmetic.OPERATORS, "matmul")
    },
    **{f: partial(_unary, f) for f in (abs, operator.abs, operator.neg, operator.pos, operator.invert)},
    operator.inv: partial(_unary, operator.invert),
    divmod: partial(_operate, "divmod"),
    pow: lambda a, b, *modulus: pow(a, b, *modulus) if modulus else _operate("pow", a, b),
    **dict.fromkeys((print, breakpoint), lambda *args, **kwargs: None),  # only plain Python can do these
    **dict.fromkeys((bool, operator.truth), python_bool),
    operator.not_: partial(python_bool, negated=True),
    operator.getitem: subscript,
    min: lambda *args, key=None: PendingCall(partial(prelude.smallest, key=key), args),
    max: lambda *args, key=None: PendingCall(partial(prelude.largest, key=key), args),
    sorted: lambda items, **options: PendingCall(partial(prelude.in_order, **options), (items,)),
    map: lambda *args: PendingCall(prelude.mapped, args),
    reduce: lambda *args: PendingCall(prelude.folded, args),
    sum: lambda items, start=0: reduce(partial(binary, "add"), members(items), start),
    math.prod: lambda items, start=1: reduce(partial(binary, "mul"), members(items), start),
    any: _any,
    all: lambda items: python_bool(_any([python_bool(x, negated=True) for x in members(items)]), True),
    len: length,
    range: make_range,
    tuple: lambda items=(): members(items),
    list: lambda items=(): list(members(items)),
    zip: lambda *rows, strict=False: OneShot(zip(*map(members, rows), strict=bool(strict))),
    enumerate: lambda items, start=0: OneShot(enumerate(members(items), start)),
    reversed: _reversed,
    getattr: attribute,
    type: _python_type,
    isinstance: _is_instance,
    records.cast: cast,
}
# These are for symbolic values: on constants, the function itself is called.
_SYMBOLIC: dict[object, Callable[..., object]] = {
    **PYTHON_FUNCTIONS,
    **dict.fromkeys((np.array, np.copy), _array),
    np.asarray: _as_array,
    **dict.fromkeys((np.round, np.around), lambda x, decimals=0: rounded(_array(x), decimals)),
    np.sum: _fold(np.add),
    np.prod: _fold(np.multiply),
    np.min: _fold(np.minimum),
    np.max: _fold(np.maximum),
    np.mean: lambda value: _fold(np.add)(_inexact(value)) / len(flat(value)),
    np.isclose: _is_close,
    np.nan_to_num: _nan_to_num,
    np.all: everywhere,
    np.any: lambda value: convert(_any(flat(value)), bool),
    np.dot: dot,
    np.matmul: dot,
    np.where: _where,
    np.clip: _clip,
    np.real: lambda z: attribute(z, "real"),
    np.imag: lambda z: attribute(z, "imag"),
    np.angle: lambda z: apply(np.arctan2, attribute(z, "imag"), attribute(z, "real")),
    np.linalg.norm: lambda value: apply(np.sqrt, _fold(np.add)(abs(_inexact(value)) ** 2)),
}
_PURE = (np.iinfo, np.finfo, np.dtype, np.result_type, np.zeros, np.ones, np.full, np.arange, np.eye, slice)


def is_library(function: object) -> bool:
    """Whether a function is known here, so that its own code need not be read."""
    if isinstance(function, Symbol) or not callable(function):
        return False
    try:
        return function in _ALWAYS or function in _SYMBOLIC or function in _PURE
    except TypeError:  # it has no hash
        return False


def call_library(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> object:
    """Call something that is not a Python function of the learner's."""
    known = is_library(function)
    if known and function in _ALWAYS:
        return _ALWAYS[function](*args, **kwargs)
    if isinstance(function, records.StructType):
        return cast(function.arrange(args, kwargs), function.dtype)
    if isinstance(function, operator.itemgetter):
        return PendingCall(prelude.items_of, (*args, function.__reduce__()[1]))
    if isinstance(function, operator.attrgetter):
        paths = tuple(tuple(path.split(".")) for path in function.__reduce__()[1])
        return PendingCall(prelude.attributes_of, (*args, paths))
    is_class = isinstance(function, type)
    if is_class and issubclass(function, BaseException):
        return failure(function, args)
    if is_class and issubclass(function, tuple) and hasattr(function, "_fields") and _is_plain(function):
        return function(*args, **kwargs)
    require_usable(*args)
    if function is math.fsum:
        args = tuple(map(members, args))
    scalar_type = is_class and issubclass(function, np.generic)
    if not is_symbolic((args, tuple(kwargs.values()))):
        from_math = getattr(function, "__module__", None) in ("math", "cmath")
        owner = getattr(function, "__self__", None)
        if known or scalar_type or from_math or isinstance(function, np.ufunc) or is_number(owner):
            return _made_here(function(*args, **kwargs))
    elif known and function in _SYMBOLIC:
        return _SYMBOLIC[function](*args, **kwargs)
    elif isinstance(function, np.ufunc) and not kwargs:
        return apply(function, *args)
    elif scalar_type:
        return _make_scalar(function, *args)
    raise _refusal(function)


def _is_plain(named_tuple: type) -> bool:
    """Whether making one of these runs none of the learner's code."""
    return named_tuple.__init__ is object.__init__ and is_foreign(named_tuple.__new__)  # type: ignore


def _made_here(result: object) -> object:
    """A constant that a library function has made. If it is an array, no one else can see it."""
    if isinstance(result, np.ndarray) and result.ndim:
        return Vector(map(_made_here, result))
    return lift(result)


def _make_scalar(scalar_type: type, value: object, unit: str | None = None) -> object:
    dtype = np.dtype(scalar_type)
    if dtype.kind in "mM":
        return convert(value, f"{dtype.char}8[{unit}]") if unit else _as_time(value, dtype)
    if isinstance(value, Scalar) and value.weak:
        return adopt(value, dtype)
    return astype(value, dtype)


def _as_time(value: object, dtype: np.dtype) -> object:
    if dtype_of(value).kind != dtype.kind:
        raise Unsupported(f"a {dtype} needs a unit here", f'Give one, as in np.{dtype}(x, "s").')
    return value


def _refusal(function: object) -> Unsupported:
    name = getattr(function, "__qualname__", None) or type(function).__name__
    owner = getattr(function, "__self__", None)
    if isinstance(owner, list | dict | set):
        remedy = "Thousands of threads run an operator at once, so it cannot change a list or a dict."
    elif function in (str, repr, format) or isinstance(owner, str):
        remedy = "A GPU has no strings to build. Use arithmetic: the last digit of x is x % 10."
    elif isinstance(function, type):
        remedy = "Build a tuple, a NamedTuple or a @ge.struct instead."
    else:
        remedy = (
            "An operator can use arithmetic, branches, loops, math, NumPy's scalar functions and "
            "functions of your own. Work this out before the call, or write it with those."
        )
    return Unsupported(f"{name}() cannot run in a kernel", remedy)
