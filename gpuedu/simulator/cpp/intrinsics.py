"""CUDA's built-in functions, which have no body in the LLVM.

include/device.h gives each one a symbol, such as "gpuedu.atomic.max.unsigned". Its second word picks a function in
`_KINDS`, and the further words are that function's options.
"""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from gpuedu.simulator.cpp import memory, pointers
from gpuedu.simulator.cpp.accesses import access
from gpuedu.simulator.cpp.context import CPointer, CppContext, CppValue, Local
from gpuedu.simulator.cpp.instructions import alike
from gpuedu.simulator.cpp.llvm import LlvmInstruction, Unrunnable, not_covered
from gpuedu.simulator.program import (
    ATOMIC,
    BOOL,
    INT32,
    ActiveLanes,
    Barrier,
    Fence,
    Operand,
    Print,
    Register,
    WarpOperation,
)

UINT32 = np.dtype(np.uint32)
_FORMAT = re.compile(r"%([-+ #0]*(?:\d+|\*)?(?:\.(?:\d+|\*)?)?)(hh|h|ll|[lzjtL]|)([diuoxXcspfFeEgG%])|%")


class BuiltinCall(NamedTuple):
    """A call of a built-in function: the options in its symbol, its arguments, and the dtype of its result."""

    words: list[str]
    args: Sequence[Any]
    dtype: Any
    instruction: LlvmInstruction

    @property
    def sign(self) -> str:
        return "u" if "unsigned" in self.words else "i"


def call(
    code: CppContext, symbol: str, instruction: LlvmInstruction, args: Sequence[CppValue]
) -> CppValue | None:
    home, kind, *words = (*symbol.strip('@"').split("."), "")
    if home == "gpuedu" or (home == "llvm" and kind in _KINDS):
        return _KINDS[kind](code, BuiltinCall(words, args, instruction.type.dtype, instruction))
    if symbol.startswith("@llvm.nvvm.barrier"):  # clang has its own __syncthreads
        return _barrier(code, BuiltinCall(["block"], (), None, instruction))
    if home == "llvm":
        raise not_covered(f"the compiler's built-in function {symbol[1:]}")
    if symbol.startswith(("@_Zn", "@_Zd")):
        raise not_covered("new and delete")
    raise Unrunnable(
        f"{pointers.plain_name(symbol)} is declared, but it has no body in this source or its headers."
    )


def _compute(code: CppContext, use: BuiltinCall) -> Operand:
    op, args = use.words[0], alike(code, use.sign, *use.args)
    if op == "first_set":
        return code.compute(op, UINT32, *args)
    keeps_its_type = use.dtype.kind == "i" and args[0].dtype.kind in "iu"
    made = code.compute(op, args[0].dtype if keeps_its_type else use.dtype, *args)
    return made if made.dtype.itemsize == use.dtype.itemsize else code.convert(made, use.dtype)


def _math(code: CppContext, use: BuiltinCall) -> Operand:
    code.tally("math", use.dtype)
    return code.compute(use.words[0], use.dtype, *use.args)


def _fma(code: CppContext, use: BuiltinCall) -> Operand:
    code.tally("mul", use.dtype)
    return code.compute("fma", use.dtype, *use.args)


def _atomic(code: CppContext, use: BuiltinCall) -> Operand:
    values = alike(code, use.sign, *use.args[1:])
    dtype = values[0].dtype
    return access(
        code, ATOMIC, pointers.pointer(use.args[0]), dtype, dtype.itemsize, *values, update=use.words[0]
    )


def _barrier(code: CppContext, use: BuiltinCall) -> Operand | None:
    args, results = (*(use.args or [np.False_]), *code.turns), (Register(INT32),) if use.args else ()
    code.add(
        Barrier(
            code.site, args, results, code.word or "__syncthreads", use.words[0] == "grid", tuple(code.scopes)
        )
    )
    return results[0] if results else None


def _warp(code: CppContext, use: BuiltinCall) -> Operand | None:
    op, mask = use.words[0], code.unsigned(use.args[0])
    results = () if op == "sync" else (Register(UINT32),)
    name = code.word or {"sync": "__syncwarp", "match": "__match_any_sync"}[op]
    code.add(WarpOperation(code.site, (mask, *map(code.signed, use.args[1:])), results, op, name))
    return results[0] if results else None


def _shuffle(code: CppContext, use: BuiltinCall) -> Operand:
    """Add a shuffle. The warp is split into groups of `width` lanes.

    A lane whose source is beyond the end of its group keeps its own value.
    """
    mode, (mask, value, which, width) = use.words[0], use.args

    def of(op: str, a: Operand, b: Operand) -> Operand:
        return code.compute(op, BOOL if op in ("ge", "lt") else INT32, a, b)

    lane = code.position("lane")
    which = of("and", code.signed(which), np.int32(31))
    width = code.signed(width)
    first = of("and", lane, of("sub", np.int32(32), width))
    if mode == "from":
        source = of("or", first, of("and", which, of("sub", width, np.int32(1))))
    else:
        source = of({"up": "sub", "down": "add"}.get(mode, mode), lane, which)
        source = code.select(
            of("ge", source, first) if mode == "up" else of("lt", source, of("add", first, width)),
            source,
            lane,
        )
    name = code.word or ("__shfl_sync" if mode == "from" else f"__shfl_{mode}_sync")
    args = code.unsigned(mask), source, code.signed(value)
    return code.add(WarpOperation(code.site, args, (Register(BOOL), Register(use.dtype)), "shuffle", name))[1]


def _text(code: CppContext, place: CPointer) -> Operand:
    """The string that a pointer points to, which must be a literal."""
    offset, contents = place.offset or 0, code.known.contents
    if isinstance(place.storage, Local) or not (among := place.among & contents.keys()):
        raise not_covered("printing a string that is not a literal")
    texts = {
        number: contents[number][offset:].partition(b"\0")[0].decode(errors="replace") for number in among
    }
    return pointers.chosen(code, place.storage, among, lambda number: np.str_(texts[number]))


def _printf(code: CppContext, use: BuiltinCall) -> Operand:
    template, given, args = _text(code, use.args[0]), list(use.args[1:]), list[Operand]()
    if isinstance(template, Register):
        raise not_covered("a printf whose format is chosen while the kernel runs")

    def translated(found: re.Match[str]) -> str:
        flags, length, letter = found.groups()
        if letter in (None, "%"):
            return "%%"
        if len(given) <= flags.count("*"):
            raise Unrunnable(f"printf has no argument for its {found[0]}.")
        args.extend(code.signed(given.pop(0)) for _ in range(flags.count("*")))
        value = given.pop(0)
        if letter == "s":
            args.append(_text(code, pointers.pointer(value)))
            return f"%{flags}s"
        number = pointers.address(code, value) if isinstance(value, CPointer) else value
        # As on a GPU, a number of the wrong type is printed as if its bits were of the right one.
        bits = code.bits_as(number, np.dtype(f"u{number.dtype.itemsize}"))
        size = 8 if letter in "pfFeEgG" else 1 if letter == "c" else {"": 4, "h": 2, "hh": 1}.get(length, 8)
        kind = "i" if letter in "di" else "f" if letter in "fFeEgG" else "u"
        args.append(code.bits_as(code.convert(bits, np.dtype(f"u{size}")), np.dtype(f"{kind}{size}")))
        return "%#x" if letter == "p" else f"%{flags}{letter}"

    text = _FORMAT.sub(translated, str(template))
    code.add(Print(code.site, tuple(args), (), text))
    return np.int32(len(args))


def _copy(code: CppContext, use: BuiltinCall) -> None:
    to, source, size, _ = use.args
    aligns = (operand.align for operand in use.instruction.operands[1:3])
    memory.copy(code, pointers.pointer(to), pointers.pointer(source), size, *aligns)


def _fill(code: CppContext, use: BuiltinCall) -> None:
    memory.fill(code, pointers.pointer(use.args[0]), *use.args[1:3], use.instruction.operands[1].align)  # type: ignore[call-arg]


def _fence(code: CppContext, use: BuiltinCall) -> None:
    code.add(Fence(code.site, (), (), use.words[0] == "block"))


_KINDS: dict[str, Callable[[CppContext, BuiltinCall], Any]] = {
    "compute": _compute,
    "math": _math,
    "fma": _fma,
    "bits": lambda code, use: code.bits_as(use.args[0], use.dtype),
    "atomic": _atomic,
    "barrier": _barrier,
    "fence": _fence,
    "warp": _warp,
    "shuffle": _shuffle,
    "lane": lambda code, use: code.position("lane"),
    "active_lanes": lambda code, use: code.add(ActiveLanes(code.site, (), (Register(UINT32),)))[0],
    "printf": _printf,
    "require": lambda code, use: code.trap("an assertion failed.", code.compute("invert", BOOL, use.args[0])),
    # LLVM's own.
    "memcpy": _copy,
    "memset": _fill,
    "trap": lambda code, use: code.trap("the kernel has called __trap()."),
    "expect": lambda code, use: use.args[0],
    "assume": lambda code, use: None,
}
