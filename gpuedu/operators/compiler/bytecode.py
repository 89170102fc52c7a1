"""What each CPython instruction does to a frame, for Python 3.11 to 3.15. Jumps are in `flow`."""

import builtins
import math
import operator
import sys
from collections.abc import Callable, Sequence
from dis import Instruction
from enum import Enum
from typing import Any, NoReturn, TypeVar

import numpy as np

from gpuedu.operators.blame import Unsupported, is_ours
from gpuedu.operators.compiler.access import PendingCall, attribute, members, subscript
from gpuedu.operators.compiler.arithmetic import OPERATORS
from gpuedu.operators.compiler.frames import CellVariable, Closure, Frame
from gpuedu.operators.compiler.generators import (
    OneShotWalk,
    Walk,
    note_read,
    require_free_to_change,
    storable,
    take,
    waiting_function,
)
from gpuedu.operators.compiler.library import UNROLL_UP_TO, Range, call_library, contains, python_bool
from gpuedu.operators.compiler.mutation import changes_in_place, in_place
from gpuedu.operators.compiler.program import Symbol
from gpuedu.operators.compiler.text import formatted, joined
from gpuedu.operators.compiler.values import NULL, Compound, ItemSet, OneShot, is_symbolic, lift

# A handler gets the frames, the top frame's stack and the instruction. What it returns, unless that is
# NULL, is pushed; a `PendingCall` is compiled first.
Handler = Callable[[list[Frame], list[object], Instruction], object]
HANDLERS: dict[str, Handler] = {}
_Value = TypeVar("_Value")
NEWEST_PYTHON = (3, 15)
# How many places on the stack a `for` loop holds. We use only the first.
LOOP_SLOTS = 1 if sys.version_info < (3, 15) else 2
# Python compares a callee with tuple, all, any, list or set, to inline it. Ellipsis makes it an ordinary call.
_COMMON_CONSTANTS = (AssertionError, NotImplementedError, *[...] * 5, None, "", True, False, -1)


def pop(stack: list[_Value], count: int) -> list[_Value]:
    """Take the top `count` values, lowest first."""
    taken = stack[len(stack) - count :]
    del stack[len(stack) - count :]
    return taken


def _handles(names: str) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        HANDLERS.update(dict.fromkeys(names.split(), handler))
        return handler

    return register


def _computes(names: str, count: int | None, function: Callable[..., object]) -> None:
    """Instructions that replace the top `count` values (None: the instruction's argument) by one result."""
    _handles(names)(lambda _, stack, i: function(i, *pop(stack, (i.arg or 0) if count is None else count)))


_OPERATORS = {sign: name for name, (sign, _) in OPERATORS.items()} | {"@": "matmul", "[]": "getitem"}


def _operator(name: str, *operands: object) -> object:
    return call_library(getattr(operator, f"__{name}__"), operands, {})


@_handles("BINARY_OP")
def _binary(frames: list[Frame], stack: list[object], i: Instruction) -> object:
    name, (a, b) = _OPERATORS[i.argrepr.rstrip("=")], pop(stack, 2)
    if i.argrepr.endswith("=") and changes_in_place(name, a):
        return in_place(frames, name, a, b)
    return _operator(name, a, b)


def _is(a: object, b: object) -> bool:
    """`a is b`, where one is a singleton or neither is a value that compiling may copy."""
    copied = Symbol | Compound | int | float | complex | str | bytes | tuple | list | dict | np.generic
    if any(x is None or x is NotImplemented or x is ... for x in (a, b)):
        return a is b
    if any(isinstance(x, Symbol) for x in (a, b)) or all(
        isinstance(x, copied) and not isinstance(x, bool | Enum) for x in (a, b)
    ):
        raise Unsupported("`is` compares objects, and a kernel has only values", "Write == instead.")
    return a is b


def _start_loop(items: object) -> Range | Walk:
    if isinstance(items, range) and len(items) > UNROLL_UP_TO:
        return Range(None, [np.int64(bound) for bound in (items.start, items.stop, items.step)])
    if isinstance(items, Range | Walk):
        return items
    return (OneShotWalk if isinstance(items, OneShot) else Walk)(0, members(items))


def _set_of(items: Sequence[object]) -> ItemSet | set[object]:
    return ItemSet(None, items) if is_symbolic(items) else set(items)


def _slice(*bounds: object) -> slice:
    if any(isinstance(bound, Symbol) for bound in bounds):
        raise Unsupported("a slice's bounds must be known when compiling", "Loop over the indices instead.")
    return slice(*bounds)


def _intrinsic(i: Instruction, value: Any) -> object:
    if i.argrepr == "INTRINSIC_UNARY_POSITIVE":
        return _operator("pos", value)
    if i.argrepr == "INTRINSIC_LIST_TO_TUPLE":
        return tuple(value)
    raise not_modelled(i)


def not_modelled(i: Instruction) -> Unsupported:
    """The refusal of an instruction that has no handler."""
    what = next((what for start, what in _CONSTRUCTS.items() if i.opname.startswith(start)), "this construct")
    return Unsupported(
        f"{what} ({i.opname}) cannot run in a kernel", "Use numbers and tuples, with `if`, `for` and `while`."
    )


_CONSTRUCTS = {
    "MATCH": "a `match` on a value's structure",
    "MAP_ADD": "a dict comprehension",
    "SET_ADD": "a set comprehension",
    "GET_YIELD_FROM": "`yield from`",
    "LOAD_BUILD_CLASS": "a class definition",
}

_computes("RESUME NOP PRECALL EXTENDED_ARG NOT_TAKEN COPY_FREE_VARS", 0, lambda i: NULL)
_computes("POP_TOP", 1, lambda i, value: NULL)
_computes("POP_ITER", LOOP_SLOTS, lambda i, *values: NULL)
_computes("END_FOR", 2 if sys.version_info < (3, 13) else 1, lambda i, *values: NULL)
_computes("LOAD_CONST LOAD_SMALL_INT", 0, lambda i: i.argval)
_computes("RETURN_GENERATOR", 0, lambda i: None)
_computes("LOAD_ASSERTION_ERROR", 0, lambda i: AssertionError)
_computes("LOAD_COMMON_CONSTANT", 0, lambda i: _COMMON_CONSTANTS[i.arg])
_computes("COMPARE_OP", 2, lambda i, a, b: _operator(_OPERATORS[i.argval], a, b))
_computes("IS_OP", 2, lambda i, a, b: _is(a, b) != bool(i.arg))
_computes("CONTAINS_OP", 2, lambda i, a, b: python_bool(contains(b, a), negated=bool(i.arg)))
_computes("UNARY_NEGATIVE", 1, lambda i, a: _operator("neg", a))
_computes("UNARY_POSITIVE", 1, lambda i, a: _operator("pos", a))
_computes("UNARY_INVERT", 1, lambda i, a: _operator("invert", a))
_computes("UNARY_NOT", 1, lambda i, a: python_bool(a, negated=True))
_computes("TO_BOOL", 1, lambda i, a: python_bool(a))
_computes("BINARY_SUBSCR", 2, lambda i, value, index: subscript(value, index))
_computes("BINARY_SLICE", 3, lambda i, value, start, stop: subscript(value, _slice(start, stop)))
_computes("BUILD_SLICE", None, lambda i, *bounds: _slice(*bounds))
_computes("BUILD_TUPLE", None, lambda i, *items: tuple(map(storable, items)))
_computes("BUILD_LIST", None, lambda i, *items: list(map(storable, items)))
_computes("BUILD_SET", None, lambda i, *items: _set_of(items))
_computes("LIST_TO_TUPLE", 1, lambda i, items: tuple(items))
_computes("CALL_INTRINSIC_1", 1, _intrinsic)
_computes("BUILD_STRING", None, lambda i, *pieces: joined(pieces))
_computes("FORMAT_SIMPLE", 1, lambda i, value: formatted(value))
_computes("CONVERT_VALUE", 1, lambda i, value: formatted(value, conversion=i.arg))
_computes("FORMAT_WITH_SPEC", 2, lambda i, value, spec: formatted(value, spec))
_handles("IMPORT_FROM")(lambda _, stack, i: lift(getattr(stack[-1], i.argval)))
_handles("COPY")(lambda _, stack, i: storable(stack[-i.argval]))


@_handles("IMPORT_NAME")
def _import(frames: list[Frame], stack: list[Any], i: Instruction) -> object:
    level, names = pop(stack, 2)
    return __import__(i.argval, frames[-1].namespace, None, names or (), level)


@_handles("GET_ITER")
def _get_iter(frames: list[Frame], stack: list[object], i: Instruction) -> object:
    stack[-1:] = [_start_loop(stack[-1]), None][:LOOP_SLOTS]
    return NULL


@_handles("FORMAT_VALUE")
def _format(frames: list[Frame], stack: list[object], i: Instruction) -> object:
    flags = i.arg or 0
    spec = stack.pop() if flags & 4 else ""
    return formatted(stack.pop(), spec, flags & 3)


@_handles("PUSH_NULL")
def _push_null(frames: list[Frame], stack: list[object], i: Instruction) -> object:
    stack.append(NULL)
    return NULL


@_handles("SWAP")
def _swap(frames: list[Frame], stack: list[object], i: Instruction) -> object:
    stack[-1], stack[-i.argval] = stack[-i.argval], stack[-1]
    return NULL


@_handles(
    "LOAD_FAST LOAD_FAST_CHECK LOAD_FAST_BORROW LOAD_CLOSURE LOAD_FAST_LOAD_FAST STORE_FAST "
    "LOAD_FAST_BORROW_LOAD_FAST_BORROW STORE_FAST_LOAD_FAST STORE_FAST_STORE_FAST"
)
def _move(frames: list[Frame], stack: list[object], i: Instruction) -> object:
    variables = frames[-1].variables
    verbs = [word for word in i.opname.split("_") if word in ("LOAD", "STORE")]
    for verb, name in zip(verbs, i.argval if len(verbs) > 1 else [i.argval], strict=True):
        if verb == "STORE":
            variables[name] = stack.pop()
        else:
            stack.append(_bound(take(variables, name), name))
    return NULL


def _bound(value: object, name: str) -> object:
    if value is NULL:
        raise NameError(f"{name!r} is not defined here, or not on every path that leads here")
    return value


@_handles("LOAD_FAST_AND_CLEAR DELETE_FAST")
def _clear(frames: list[Frame], stack: list[object], i: Instruction) -> object:
    value = frames[-1].variables.pop(i.argval, NULL)
    if i.opname != "DELETE_FAST":
        stack.append(value)
    return NULL


@_handles("MAKE_CELL")
def _make_cell(frames: list[Frame], stack: list[object], i: Instruction) -> object:
    variables, cell = frames[-1].variables, CellVariable(len(frames) - 1, f"cell {i.argval} {i.offset}")
    variables[cell.slot], variables[i.argval] = variables.get(i.argval, NULL), cell
    return NULL


@_handles("LOAD_DEREF")
def _load_cell(frames: list[Frame], stack: list[object], i: Instruction) -> object:
    cell = frames[-1].variables[i.argval]
    if not isinstance(cell, CellVariable):
        return lift(_bound(cell.parts[0], i.argval))
    note_read(frames, cell)
    return lift(_bound(take(frames[cell.depth].variables, cell.slot), i.argval))


@_handles("STORE_DEREF")
def _store_cell(frames: list[Frame], stack: list[object], i: Instruction) -> object:
    cell = frames[-1].variables[i.argval]
    if not isinstance(cell, CellVariable):
        return _refuse_change(frames, stack, i)
    value = stack.pop()
    require_free_to_change(frames, cell)
    frames[cell.depth].variables[cell.slot] = value
    return NULL


@_handles("STORE_SUBSCR")
def _store_item(frames: list[Frame], stack: list[Any], i: Instruction) -> object:
    if not is_ours(frames[-1].code.co_filename):  # only gpuedu's own outputs write to memory
        return _refuse_change(frames, stack, i)
    item, target, index = pop(stack, 3)
    if not isinstance(target, Symbol):
        return PendingCall(type(target).__setitem__, (target, index, item))
    target[index] = item  # type: ignore[index]
    return NULL


@_handles("STORE_GLOBAL STORE_ATTR STORE_SLICE DELETE_GLOBAL DELETE_ATTR DELETE_SUBSCR")
def _refuse_change(frames: list[Frame], stack: list[object], i: Instruction) -> NoReturn:
    raise Unsupported(
        "this assigns to something other than a local variable",
        "Thousands of threads run an operator at once, so it changes nothing: build a new value and return it.",
    )


@_handles("LOAD_GLOBAL")
def _load_global(frames: list[Frame], stack: list[object], i: Instruction) -> object:
    if (i.arg or 0) & 1:
        stack.append(NULL)
    return lift(_bound(frames[-1].namespace.get(i.argval, getattr(builtins, i.argval, NULL)), i.argval))


@_handles("LOAD_ATTR LOAD_METHOD")
def _load_attribute(frames: list[Frame], stack: list[object], i: Instruction) -> object:
    value = stack.pop()
    if i.opname == "LOAD_METHOD" or (sys.version_info >= (3, 12) and (i.arg or 0) & 1):
        stack.append(NULL)
    return attribute(value, i.argval)


@_handles("KW_NAMES")
def _keywords(frames: list[Frame], stack: list[object], i: Instruction) -> object:
    frames[-1].keywords = frames[-1].code.co_consts[i.arg or 0]
    return NULL


@_handles("UNPACK_SEQUENCE UNPACK_EX")
def _unpack(frames: list[Frame], stack: list[object], i: Instruction) -> object:
    items: list[object] = list(members(stack.pop()))
    wanted = i.argval
    if i.opname == "UNPACK_EX":
        before, after = wanted & 255, wanted >> 8
        wanted = before + 1 + after
        if len(items) >= before + after:
            items[before : len(items) - after] = [items[before : len(items) - after]]
    if len(items) != wanted:
        raise ValueError(f"cannot unpack {len(items)} values into {wanted} names")
    stack.extend(reversed(items))
    return NULL


@_handles("LIST_APPEND LIST_EXTEND SET_UPDATE DICT_MERGE DICT_UPDATE")
def _grow(frames: list[Frame], stack: list[Any], i: Instruction) -> object:
    new, old = stack.pop(), stack[-i.argval]
    if _has_no_fixed_length(stack[-i.argval :]):
        raise _growing()
    if isinstance(old, dict):
        if i.opname == "DICT_MERGE" and (twice := old.keys() & new.keys()):
            raise TypeError(f"the argument {twice.pop()!r} is given twice")
        stack[-i.argval] = old | {key: lift(new[key]) for key in members(new)}
    elif isinstance(old, set) and not is_symbolic(new):
        stack[-i.argval] = {*old, *new} if old else set(new)  # this also gives the order that Python gives
    elif i.opname == "SET_UPDATE":
        stack[-i.argval] = _set_of((*getattr(old, "parts", old), *members(new)))
    else:
        stack[-i.argval] = [*old, *([storable(new)] if i.opname == "LIST_APPEND" else members(new))]
    return NULL


@_handles("BUILD_MAP BUILD_CONST_KEY_MAP")
def _build_dict(frames: list[Frame], stack: list[Any], i: Instruction) -> dict[object, object]:
    if i.opname == "BUILD_MAP":
        both = pop(stack, 2 * i.argval)
        keys, values = both[::2], both[1::2]
    else:
        keys, values = stack.pop(), pop(stack, i.argval)
    if is_symbolic(keys):
        raise Unsupported("a dict's keys must be known when compiling", "Use `if` and `elif` instead.")
    return dict(zip(keys, map(storable, values), strict=True))


@_handles("YIELD_VALUE")
def _yield(frames: list[Frame], stack: list[object], i: Instruction) -> None:
    frame, item = frames[-1], storable(stack.pop())
    earlier = frame.yielded or ()
    if _has_no_fixed_length(stack):
        # A list cannot grow in a kernel. But if a sum or a product is waiting for it, a running total will do.
        waiting = waiting_function(frames[-2])
        if waiting is not sum and waiting is not math.prod:
            raise _growing()
        earlier, item = (), call_library(waiting, ((*earlier, item),), {})
    frame.yielded = (*earlier, item)
    return None


def _has_no_fixed_length(stack: list[object]) -> bool:
    return any(isinstance(loop, Range) and is_symbolic(loop.parts) for loop in stack)


def _growing() -> Unsupported:
    return Unsupported(
        "this builds a list whose length depends on an item, and a thread has no memory to grow into",
        "Keep a running total in a `for` loop, or pass a generator straight to sum(), any() or all().",
    )


@_handles("MAKE_FUNCTION SET_FUNCTION_ATTRIBUTE")
def _make_function(frames: list[Frame], stack: list[Any], i: Instruction) -> Closure:
    top = stack.pop()
    closure = top if isinstance(top, Closure) else Closure(top, frames[-1].namespace)
    parts = list(closure.parts)
    for flag, slot in ((16, None), (8, 2), (4, None), (2, 1), (1, 0)):  # None: annotations, not needed
        if (i.arg or 0) & flag:
            value = stack.pop()
            if slot is not None:
                parts[slot] = value
    return closure.with_parts(parts)
