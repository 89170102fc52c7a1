"""Python's operators on every kind of symbolic value. Importing this gives `Symbol` its operators."""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from gpuedu.operators.compiler.casts import cast, convert, select, weaken
from gpuedu.operators.compiler.program import Symbol
from gpuedu.operators.compiler.python_numbers import python_apply
from gpuedu.operators.compiler.ufuncs import COMPARISONS, apply, rank
from gpuedu.operators.compiler.values import Struct, Text, Vector, describe, is_number, is_symbolic, is_weak

_BINARY: dict[str, np.ufunc] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "truediv": np.divide,
    "floordiv": np.floor_divide,
    "mod": np.remainder,
    "divmod": np.divmod,
    "pow": np.power,
    "lshift": np.left_shift,
    "rshift": np.right_shift,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}
_UNARY: dict[str, np.ufunc] = {
    "neg": np.negative,
    "pos": np.positive,
    "abs": np.absolute,
    "invert": np.invert,
}
_COMPARISONS = dict(zip(("lt", "le", "gt", "ge", "eq", "ne"), COMPARISONS, strict=True))


def operate(ufunc: np.ufunc, *args: Any) -> Any:
    """The Python operator that matches `ufunc`."""
    if any(isinstance(arg, Vector) for arg in args):
        return apply(ufunc, *args)
    if all(map(is_number, args)):
        return python_apply(ufunc, *args) if all(map(is_weak, args)) else apply(ufunc, *args)
    found = " and ".join(map(describe, args))
    advice = ". Work on a struct's fields, as in (a.x + b.x, a.y + b.y)" if "struct" in found else ""
    raise TypeError(f"{ufunc.__name__} is not defined for {found}{advice}")


def compare(name: str, a: Any, b: Any) -> Any:
    """`a < b` and its kin, by the name that the operator module gives them."""
    if not is_symbolic((a, b)):
        return getattr(operator, name)(a, b)
    if isinstance(a, Text) or isinstance(b, Text):
        dtype = np.result_type(*(x.tag if isinstance(x, Text) else np.array(x).dtype for x in (a, b)))
        return _compare_rows(name, cast(a, dtype).parts, cast(b, dtype).parts)
    if isinstance(a, tuple | list) and isinstance(b, tuple | list):
        return _compare_rows(name, a, b)
    if name in ("eq", "ne") and all(isinstance(x, Struct | tuple) for x in (a, b)):
        return _compare_rows(name, *(x.parts if isinstance(x, Struct) else x for x in (a, b)))
    if name in ("eq", "ne") and (a is None or b is None):
        return name == "ne"
    return operate(_COMPARISONS[name], a, b)


def _compare_rows(name: str, a: Any, b: Any) -> Any:
    """The first pair that differs decides; if none does, the lengths decide."""
    result = getattr(operator, name)(len(a), len(b))
    for x, y in reversed(list(zip(a, b, strict=False))):
        decided = name == "ne" if name in ("eq", "ne") else compare(name, x, y)
        result = select(everywhere(compare("eq", x, y)), result, decided)
    return result if name not in ("eq", "ne") else weaken(convert(result, bool))


def flat(value: Any) -> list[Any]:
    """The numbers in a small array or a nest of tuples, in order."""
    rows = value.parts if isinstance(value, Vector) else value
    return [x for row in rows for x in flat(row)] if isinstance(rows, tuple | list) else [value]


def everywhere(value: Any) -> Any:
    """`np.all(value)`."""
    return reduce(operator.and_, [convert(x, bool) for x in flat(value)])


def truth(value: Any) -> Any:
    """`bool(value)`: a Python bool if it is known now, else a symbolic one."""
    if not isinstance(value, Symbol):
        return bool(value)
    if not is_number(value):
        raise TypeError(f"{describe(value)} is neither true nor false. Test a field, or use .any() or .all()")
    result = convert(value, bool)
    return result if isinstance(result, Symbol) else bool(result)


def dot(a: Any, b: Any) -> Any:
    """`a @ b` for small vectors and matrices."""
    if not (isinstance(a, Vector) and isinstance(b, Vector)):
        raise TypeError(f"@ needs two arrays; got {describe(a)} and {describe(b)}")
    if rank(a) > 1:
        return Vector(dot(row, b) for row in a.parts)
    return reduce(operator.add, [x * y for x, y in zip(a.parts, b.parts, strict=True)])


def _method(ufunc: np.ufunc, reflected: bool = False) -> Callable[..., Any]:
    return lambda *args: operate(ufunc, *(args[::-1] if reflected else args))


for _name, _ufunc in (_BINARY | _UNARY).items():
    setattr(Symbol, f"__{_name}__", _method(_ufunc))
for _name, _ufunc in _BINARY.items():
    setattr(Symbol, f"__r{_name}__", _method(_ufunc, reflected=True))
for _name in _COMPARISONS:
    setattr(Symbol, f"__{_name}__", lambda a, b, name=_name: compare(name, a, b))
setattr(Symbol, "__matmul__", dot)  # noqa: B010
