"""The value of a constant expression, such as an array's length. A NumPy scalar holds it, with its type in C."""

import ast
import operator
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any, SupportsInt

import numpy as np
from tree_sitter import Node

from gpuedu.memory.c_source.syntax import child, refusal, text

Integer = Any  # a NumPy bool or integer
INTEGER_TYPES = tuple(map(np.dtype, ("i4", "u4", "i8", "u8")))  # in the order that C tries them for a literal
_ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "&": operator.and_, "|": operator.or_, "^": operator.xor,
    "/": lambda a, b: abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1),
    "%": lambda a, b: abs(a) % abs(b) * (-1 if a < 0 else 1),
}  # fmt: skip
_COMPARISONS = {
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "==": operator.eq, "!=": operator.ne,
}  # fmt: skip
_UNARY: dict[str, Callable[[int], int]] = {"+": operator.pos, "-": operator.neg, "~": operator.invert}
_INTEGER = re.compile(r"([-+]?)(0[xb][\da-f]+|\d+)([ul]*)")


def fits(number: int, dtype: np.dtype) -> bool:
    """Whether an integer type has this value."""
    return bool(np.iinfo(dtype).min <= number <= np.iinfo(dtype).max)


def as_type(number: SupportsInt, dtype: np.dtype) -> Integer:
    """A conversion in C, which keeps the low bits."""
    return np.bool_(number) if dtype.kind == "b" else np.uint64(int(number) % 2**64).astype(dtype)


def value(
    node: Node, named: Callable[[Node], Integer | None], integer_type: Callable[[Node], np.dtype | None]
) -> Integer:
    """`named` gives the value of a name, a `sizeof` or an `alignof`, and `integer_type` the type in a cast; or None."""

    def of(field: str) -> Integer:
        return value(child(node, field), named, integer_type)

    found = None
    if (
        node.type in ("parenthesized_expression", "initializer_list", "argument_list")
        and node.named_child_count == 1
    ):
        found = value(node.named_children[0], named, integer_type)
    elif node.type in ("number_literal", "char_literal", "true", "false"):
        found = _literal(text(node))
    elif node.type == "unary_expression":
        found = _unary(node.children[0].type, of("argument"))
    elif node.type == "binary_expression":
        symbol, left = node.children[1].type, of("left")
        is_settled = (symbol, bool(left)) in (("&&", False), ("||", True))
        found = np.bool_(left) if is_settled else _binary(symbol, left, of("right"))
    elif node.type == "conditional_expression":
        ways = of("alternative"), of("consequence")
        found = as_type(ways[bool(of("condition"))], _common(*ways))
    elif node.type == "cast_expression" and (dtype := integer_type(child(node, "type"))):
        found = as_type(of("value"), dtype)
    elif node.type == "call_expression":  # `static_cast<int>(x)` or `int(x)`
        function = child(node, "function")
        kind = (
            child(function, "arguments").named_children[0]
            if text(function).startswith("static_cast<")
            else function
        )
        found = as_type(of("arguments"), dtype) if (dtype := integer_type(kind)) else None
    else:
        found = named(node)
    if found is None:
        raise refusal(
            node, f"the value of {text(node)!r} is not known. Write a number, or paste its definition."
        )
    return found


def _literal(source: str) -> Integer | None:
    if source in ("true", "false"):
        return np.bool_(source == "true")
    with suppress(ValueError, SyntaxError, TypeError):
        if source.startswith("'"):  # past 127, a char's sign depends on the processor
            return np.int32(code) if (code := ord(ast.literal_eval(source))) < 128 else None
        if match := _INTEGER.fullmatch(source.lower().replace("'", "")):
            sign, digits, suffix = match.groups()
            number = int(re.sub(r"^0(?=\d)", "0o", digits), 0)
            kinds = "u" if "u" in suffix else "iu" if digits[0] == "0" else "i"
            for dtype in INTEGER_TYPES[2:] if "l" in suffix else INTEGER_TYPES:
                if dtype.kind in kinds and fits(number, dtype):
                    return _unary(sign or "+", dtype.type(number))
    return None


def _common(*numbers: Integer) -> np.dtype:
    """Anything narrower than int becomes int. Then the wider wins, and at one width, the unsigned."""
    return max(
        (own.dtype if own.itemsize >= 4 else INTEGER_TYPES[0] for own in numbers), key=INTEGER_TYPES.index
    )


def _result(number: int, dtype: np.dtype) -> Integer | None:
    """An unsigned number wraps. A signed one that does not fit has no value."""
    return as_type(number, dtype) if dtype.kind == "u" or fits(number, dtype) else None


def _unary(symbol: str, number: Integer) -> Integer | None:
    return (
        _result(_UNARY[symbol](int(number)), _common(number))
        if symbol in _UNARY
        else np.bool_(not number)
        if symbol == "!"
        else None
    )


def _binary(symbol: str, left: Integer, right: Integer) -> Integer | None:
    if symbol in ("&&", "||"):
        return np.bool_(right)
    if symbol in ("<<", ">>"):
        dtype, shift = _common(left), int(right)
        is_defined = 0 <= shift < 8 * dtype.itemsize
        return (
            as_type(int(left) << shift if symbol == "<<" else int(left) >> shift, dtype)
            if is_defined
            else None
        )
    dtype = _common(left, right)
    a, b = int(as_type(left, dtype)), int(as_type(right, dtype))
    if symbol in _COMPARISONS:
        return np.bool_(_COMPARISONS[symbol](a, b))
    return (
        _result(_ARITHMETIC[symbol](a, b), dtype)
        if symbol in _ARITHMETIC and (b or symbol not in "/%")
        else None
    )
