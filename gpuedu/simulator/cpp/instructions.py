"""LLVM's arithmetic, comparisons and conversions.

An LLVM integer has no sign, but a register has one. It is converted only when an operation needs the other sign.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gpuedu.simulator.cpp import joins, pointers
from gpuedu.simulator.cpp.context import CPointer, CppContext, CppValue, by_offset, same
from gpuedu.simulator.cpp.llvm import LlvmInstruction
from gpuedu.simulator.cpp.memory import zero
from gpuedu.simulator.program import BOOL, Operand, Register

# For each opcode, our operation and the sign that its operands need: "i", "u", or "" for either.
_BINARY = {
    **{name: (name, "") for name in ("add", "sub", "mul", "and", "or", "xor")},
    **{f"f{name}": (name, "") for name in ("add", "sub", "mul")},
    "shl": ("lshift", ""), "lshr": ("rshift", "u"), "ashr": ("rshift", "i"),
    "fdiv": ("divide", ""), "sdiv": ("truncating_divide", "i"), "udiv": ("floor_divide", "u"),
    "frem": ("fmod", ""), "srem": ("fmod", "i"), "urem": ("floor_remainder", "u"),
}  # fmt: skip
# The sign of each conversion's argument, and of its result.
_CONVERSIONS = {
    "trunc": "ii", "sext": "ii", "zext": "ui", "fptrunc": "ii", "fpext": "ii",
    "sitofp": "ii", "uitofp": "ui", "fptosi": "ii", "fptoui": "iu",
}  # fmt: skip
_OPPOSITES = {"lt": "ge", "le": "gt", "gt": "le", "ge": "lt"}
ARITHMETIC = {
    *_BINARY, *_CONVERSIONS, "icmp", "fcmp", "fneg", "select", "bitcast", "addrspacecast", "freeze",
    "ptrtoint", "inttoptr", "extractvalue", "insertvalue",
}  # fmt: skip


def arithmetic(
    code: CppContext, instruction: LlvmInstruction, args: Sequence[Any], counted: bool
) -> CppValue:
    opcode, dtype = instruction.opcode, instruction.type.dtype
    if opcode in _BINARY:
        return _binary(code, *_BINARY[opcode], args[0], args[1], counted)
    match opcode:
        case "icmp":
            return _compare_integers(code, instruction.words[-1], *args)
        case "fcmp":
            return _compare_floats(code, instruction.words[-1], *args)
        case "select":
            return joins.selected(code, *args)
        case "extractvalue" | "insertvalue":
            return _part(instruction, *args)
        case "inttoptr":
            return pointers.decoded(code, args[0])
        case "addrspacecast" | "freeze":
            return args[0]  # type: ignore[no-any-return]
    assert dtype is not None
    match opcode:
        case "fneg":
            return code.compute("neg", dtype, args[0])
        case "bitcast":
            return code.bits_as(args[0], dtype)
        case "ptrtoint":
            return code.convert(pointers.encoded(code, args[0]), dtype)
    return _converted(code, opcode, args[0], dtype, counted)


def alike(code: CppContext, sign: str, *operands: Operand) -> list[Operand]:
    """Convert integer operands to one `sign`. If that is "", they take the sign of the first that is not constant."""
    kind = sign or next((each for each in operands if isinstance(each, Register)), operands[0]).dtype.kind
    return [code.signed(each, kind) for each in operands]


def _binary(code: CppContext, op: str, sign: str, a: Operand, b: Operand, counted: bool) -> Operand:
    a, b = alike(code, sign, a, b)
    name = "floor_remainder" if op == "fmod" else op
    # A compiler turns a division by a constant into a shift or a multiplication, so the costs count it as that.
    if sign and op != "rshift" and code.is_foldable(b):
        name = (
            "rshift" if isinstance(b, Register) or int(b.item()).bit_count() == 1 else f"{name} by a constant"
        )
    if counted and a.dtype != BOOL:
        is_literal = a.dtype == np.float64 and (isinstance(a, np.generic) or isinstance(b, np.generic))
        code.tally(
            name, a.dtype, "a number such as 0.5, with no f after it, is a double" if is_literal else ""
        )
    return code.compute(op, a.dtype, a, b)


def _converted(code: CppContext, opcode: str, operand: Operand, dtype: np.dtype, counted: bool) -> Operand:
    source, target = tuple(_CONVERSIONS[opcode])
    if dtype == BOOL and opcode == "trunc":
        return code.compute(
            "ne",
            BOOL,
            code.compute("and", operand.dtype, operand, operand.dtype.type(1)),
            operand.dtype.type(0),
        )
    if operand.dtype == BOOL and source == "i":
        return code.compute("neg", dtype, code.convert(operand, dtype))
    if opcode != "trunc" and operand not in code.natural:
        operand = code.signed(operand, source)
    if counted and "fp" in opcode and isinstance(operand, Register):
        code.tally("convert", max(operand.dtype, dtype, key=lambda each: each.itemsize))
    return code.convert(operand, np.dtype(f"u{dtype.itemsize}") if target == "u" else dtype)


def _compare_integers(code: CppContext, how: str, a: Any, b: Any) -> Operand:
    sign = "" if len(how) == 2 else "i" if how[0] == "s" else "u"
    if isinstance(a, CPointer) and isinstance(b, CPointer) and same(a.storage, b.storage):
        unit = np.gcd(pointers.grain(a), pointers.grain(b)).item() or 1
        return code.integer(how[-2:], pointers.in_units(code, a, unit), pointers.in_units(code, b, unit))
    if isinstance(a, CPointer | str):
        return code.integer(how[-2:], pointers.address(code, a), pointers.address(code, b))
    return code.compute(how[-2:], BOOL, *alike(code, sign, a, b))


def _compare_floats(code: CppContext, how: str, a: Operand, b: Operand) -> Operand:
    """An "ordered" comparison is false if there is a NaN, and an "unordered" one is true."""
    if how == "une" or (how[0] == "o" and how not in ("one", "ord")):
        return code.compute(how[1:], BOOL, a, b)
    if how[1:] in _OPPOSITES:
        return code.compute("invert", BOOL, code.compute(_OPPOSITES[how[1:]], BOOL, a, b))
    above = "gt" if how in ("one", "ueq") else "ge"
    ordered = code.compute("or", BOOL, code.compute("lt", BOOL, a, b), code.compute(above, BOOL, a, b))
    return ordered if how[0] == "o" else code.compute("invert", BOOL, ordered)


def _part(instruction: LlvmInstruction, whole: dict[int, Any], *new: Any) -> CppValue:
    """LLVM's extractvalue, which returns a field of a struct, or its insertvalue, which sets one to `new`."""
    kind, start = instruction.type, 0
    for index in instruction.words:
        offset, kind = list(kind.parts())[int(index)]
        start += offset
    if new:
        return whole | {start + at: part for at, part in by_offset(new[0]).items()}
    parts = {at - start: part for at, part in whole.items() if 0 <= at - start < kind.size}
    return parts.get(0, zero(kind)) if kind.is_scalar else parts
