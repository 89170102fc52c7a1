"""Python's operators on every kind of symbolic value. Importing this gives `Symbol` its operators."""

import operator
from collections.abc import Callable, Sequence
from functools import reduce
from types import FunctionType
from typing import Any

import numpy as np

from gpuedu.operators.blame import Unsupported
from gpuedu.operators.compiler.casts import cast, convert, select, weaken
from gpuedu.operators.compiler.origins import own_method
from gpuedu.operators.compiler.program import Numeric, Symbol
from gpuedu.operators.compiler.python_numbers import python_apply
from gpuedu.operators.compiler.text import Message, is_printable, joined, outline
from gpuedu.operators.compiler.ufuncs import COMPARISONS, apply, flat, rank
from gpuedu.operators.compiler.values import (
    Compound,
    Struct,
    Text,
    Vector,
    describe,
    is_number,
    is_symbolic,
    is_weak,
    lift,
    require_usable,
)

# Each of Python's binary operators, by the name of its special method: its sign and its ufunc.
OPERATORS: dict[str, tuple[str, np.ufunc]] = {
    "add": ("+", np.add),
    "sub": ("-", np.subtract),
    "mul": ("*", np.multiply),
    "truediv": ("/", np.divide),
    "floordiv": ("//", np.floor_divide),
    "mod": ("%", np.remainder),
    "pow": ("**", np.power),
    "lshift": ("<<", np.left_shift),
    "rshift": (">>", np.right_shift),
    "and": ("&", np.bitwise_and),
    "or": ("|", np.bitwise_or),
    "xor": ("^", np.bitwise_xor),
    "lt": ("<", np.less),
    "le": ("<=", np.less_equal),
    "gt": (">", np.greater),
    "ge": (">=", np.greater_equal),
    "eq": ("==", np.equal),
    "ne": ("!=", np.not_equal),
}
COMPARING = {name: ufunc for name, (_, ufunc) in OPERATORS.items() if ufunc in COMPARISONS}
_BINARY = {name: ufunc for name, (_, ufunc) in OPERATORS.items() if name not in COMPARING}
_BINARY["divmod"] = np.divmod
_UNARY: dict[str, np.ufunc] = {
    "neg": np.negative,
    "pos": np.positive,
    "abs": np.absolute,
    "invert": np.invert,
}
_MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le", "eq": "eq", "ne": "ne"}


def operate(ufunc: np.ufunc, *args: object) -> object:
    """The Python operator that matches `ufunc`."""
    if any(isinstance(arg, Vector) for arg in args):
        return apply(ufunc, *args)
    if all(map(is_number, args)):
        return python_apply(ufunc, *args) if all(map(is_weak, args)) else apply(ufunc, *args)
    found = " and ".join(map(describe, args))
    advice = ". Work on a struct's fields, as in (a.x + b.x, a.y + b.y)" if "struct" in found else ""
    raise TypeError(f"{ufunc.__name__} is not defined for {found}{advice}")


def binary(name: str, a: Any, b: Any) -> object:
    """`a + b` or another binary operation, given by the name of the special method: "add" for `__add__`."""
    if name == "add" and all(isinstance(x, str | Message) for x in (a, b)):
        return joined((a, b))
    if name == "mod" and isinstance(a, str | Message) and not is_printable((a, b)):
        return Message(outline(a))
    _refuse_own_methods(name, a, b)
    function = divmod if name == "divmod" else getattr(operator, f"__{name}__")
    if not is_symbolic((a, b)):
        return lift(function(a, b))
    if isinstance(a, Symbol) or isinstance(b, Symbol):
        return dot(a, b) if name == "matmul" else operate(_BINARY[name], a, b)
    if all(isinstance(x, tuple | list | dict | int) for x in (a, b)):  # joining or repeating sequences
        return function(a, b)
    raise TypeError(f"{name} is not defined for {describe(a)} and {describe(b)}. Make an array with np.array")


def own_methods(name: str, a: object, b: object) -> tuple[FunctionType | None, FunctionType | None]:
    """The learner's special methods that Python would try for `a + b` or the like: the left's, then the right's."""
    left, right = own_method(a, f"__{name}__"), own_method(b, f"__{_MIRRORED.get(name) or 'r' + name}__")
    if name == "ne" and any(own_method(x, "__eq__") for x in (a, b)) and not left:
        raise Unsupported("`!=` on a class with its own __eq__ is not compiled", "Write `not a == b`.")
    if right and type(b) is not type(a) and isinstance(b, type(a)):
        raise Unsupported(f"{right.__qualname__} has a base class on its left", "Give both sides one class.")
    # A tuple or a NumPy scalar on the left answers for itself, so the right's method is never asked.
    answers = name in _MIRRORED if isinstance(a, tuple | list | dict) else is_number(a) and not is_weak(a)
    return left, None if answers and not left else right


def _refuse_own_methods(name: str, a: object, b: object) -> None:
    """The interpreter compiles a class's own `__add__` where `+` is written, but a built-in cannot call it."""
    for method in filter(None, own_methods(name, a, b)):
        raise Unsupported(f"{method.__qualname__} cannot be called from here", "Use the operator directly.")


def compare(name: str, a: Any, b: Any) -> Any:
    """`a < b` or another comparison, given by the name that the operator module gives them."""
    if not is_symbolic((a, b)):
        return lift(getattr(operator, name)(a, b))
    require_usable(a, b)
    _refuse_own_methods(name, a, b)
    equality = name in ("eq", "ne")
    if equality and (a is None or b is None) and not any(isinstance(x, Vector) for x in (a, b)):
        return name == "ne"
    if isinstance(a, Text) or isinstance(b, Text):
        return _compare_text(name, a, b)
    if isinstance(a, tuple | list) and isinstance(b, tuple | list):
        if isinstance(a, list) == isinstance(b, list):
            return _compare_rows(name, a, b)
        if equality:  # a list never equals a tuple
            return name == "ne"
    if equality and all(isinstance(x, Struct | tuple) for x in (a, b)):
        return _compare_rows(name, *(x.parts if isinstance(x, Struct) else x for x in (a, b)))
    return operate(COMPARING[name], a, b)


def _compare_text(name: str, a: object, b: object) -> object:
    dtypes = [x.tag if isinstance(x, Text) else np.array(x if is_printable(x) else 0).dtype for x in (a, b)]
    if dtypes[0].kind != dtypes[1].kind:
        raise TypeError("text can be compared only with text of its own kind: str with str, bytes with bytes")
    dtype = np.result_type(*dtypes)
    return weaken(convert(_compare_rows(name, cast(a, dtype).parts, cast(b, dtype).parts), bool))


def _compare_rows(name: str, a: Sequence[object], b: Sequence[object]) -> object:
    """The first pair that differs decides; if none does, the lengths decide."""
    result, equality = getattr(operator, name)(len(a), len(b)), name in ("eq", "ne")
    for x, y in reversed(list(zip(a, b, strict=False))):
        decided = name == "ne" if equality else compare(name, x, y)
        result = select(everywhere(compare("eq", x, y)), result, decided)
    return weaken(convert(result, bool)) if equality else result


def everywhere(value: object) -> Numeric:
    """`np.all(value)`."""
    return reduce(operator.and_, [convert(x, bool) for x in flat(value)])


def truth(value: object) -> Any:
    """`bool(value)`: a Python bool if it is known now, else a symbolic one."""
    own = own_method(value, "__bool__") or own_method(value, "__len__")
    if value is NotImplemented or (own and is_symbolic(value)):
        raise Unsupported("the truth of this object cannot be compiled", "Test one of its fields instead.")
    if not isinstance(value, Symbol | Compound):
        return bool(value)
    if not is_number(value):
        raise TypeError(f"{describe(value)} is neither true nor false. Test a field, or use .any() or .all()")
    result = convert(value, bool)
    return result if isinstance(result, Symbol) else bool(result)


def dot(a: object, b: object) -> object:
    """`a @ b` for small vectors and matrices."""
    if not (isinstance(a, Vector) and isinstance(b, Vector)):
        raise TypeError(f"@ needs two arrays; got {describe(a)} and {describe(b)}")
    if rank(a) > 1:
        return Vector(dot(row, b) for row in a.parts)
    return reduce(operator.add, [x * y for x, y in zip(a.parts, b.parts, strict=True)])


def _method(ufunc: np.ufunc, reflected: bool = False) -> Callable[..., object]:
    return lambda *args: operate(ufunc, *(args[::-1] if reflected else args))


for _name, _ufunc in (_BINARY | _UNARY).items():
    setattr(Symbol, f"__{_name}__", _method(_ufunc))
for _name, _ufunc in _BINARY.items():
    setattr(Symbol, f"__r{_name}__", _method(_ufunc, reflected=True))
for _name in COMPARING:
    setattr(Symbol, f"__{_name}__", lambda a, b, name=_name: compare(name, a, b))
setattr(Symbol, "__matmul__", dot)  # noqa: B010
setattr(Symbol, "__hash__", None)  # noqa: B010 (a lookup by identity would fail with no error)
