"""Reads, writes and copies through a pointer. A variable that is kept in registers needs no memory access."""

import math
from typing import NamedTuple

import numpy as np

from gpuedu.memory.items import leaves
from gpuedu.simulator.cpp import pointers
from gpuedu.simulator.cpp.accesses import WIDEST, access
from gpuedu.simulator.cpp.context import NULL, CPointer, CppContext, CppValue, Local, Scalar, field_at
from gpuedu.simulator.cpp.llvm import POINTER, LlvmType, array_type, number_type
from gpuedu.simulator.operations import scalar
from gpuedu.simulator.program import (
    INT64,
    READ,
    WRITE,
    Operand,
    Register,
    Undefined,
    Variable,
)

MOST_IN_REGISTERS = 512  # the most bytes of a variable in registers, and of a copy that needs no loop
_WIDE, _FLOAT64 = np.dtype(np.complex128), np.dtype(np.float64)  # a 16-byte access moves a complex128

# Variables in registers.


def _cell(place: CPointer, size: int) -> tuple[Local, int] | None:
    """Return the cell that a pointer points to. None if it points to memory, or not to exactly one number."""
    local, offset = place.storage, place.offset
    if isinstance(local, Local) and local.number is None and offset is not None:
        leaf = local.type.leaves.get(offset)
        inside = all(0 <= index < length for index, length, _ in place.inner)  # type: ignore[operator]
        return (local, offset) if leaf and leaf.size == size and inside else None
    return None


def cell_name(local: Local, offset: int) -> tuple[str, np.dtype]:
    """How the source names one number of a variable, and its dtype. The name is empty if it has none."""
    leaf = local.type.leaves[offset]
    assert leaf.dtype is not None
    if local.dtype is None:
        return local.name, leaf.dtype
    path, dtype = field_at(local.dtype, offset, leaf.size)
    if dtype.itemsize != leaf.size or (dtype.kind == "V" and leaf.dtype.kind == "i"):
        return "", leaf.dtype
    indices = (
        np.unravel_index(offset // local.dtype.base.itemsize, local.dtype.shape) if local.dtype.shape else ()
    )
    name = local.name + "".join(f"[{index}]" for index in indices) + path
    return name, dtype if dtype.kind == "u" and leaf.dtype.kind == "i" else leaf.dtype


def blank(code: CppContext, cell: tuple[Local, int]) -> Scalar:
    """Return the value of a variable that has not been assigned. A use of it becomes a finding."""
    name, dtype = cell_name(*cell)
    number = code.add(Undefined(code.site, (), (Register(dtype),), name))[0] if name else scalar(0, dtype)
    return NULL._replace(count=code.index(number)) if cell[0].type.leaves[cell[1]] is POINTER else number


def as_type(code: CppContext, value: Scalar, kind: LlvmType, dtype: np.dtype | None = None) -> Scalar:
    """The same bits, as a pointer or as a number. An integer keeps its sign, unless a `dtype` is given."""
    if isinstance(value, CPointer | str):
        if kind is POINTER:
            return value
        value = pointers.encoded(code, value)
    if kind is POINTER:
        return pointers.decoded(code, code.bits_as(value, INT64))
    assert kind.dtype is not None
    keeps = dtype is None and kind.dtype.kind == "i" and value.dtype.kind == "u"
    return value if keeps else code.bits_as(value, kind.dtype if dtype is None else dtype)


def _assign(code: CppContext, cell: tuple[Local, int], value: Scalar) -> None:
    (name, dtype), local = cell_name(*cell), cell[0]
    code.cells[cell] = value = as_type(code, value, local.type.leaves[cell[1]], dtype)
    if code.names_variables and name and local.dtype is not None and not isinstance(value, CPointer | str):
        shown = code.convert(value, local.dtype) if local.dtype.kind == "b" else value
        code.add(Variable(code.site, (shown,), (), name, local.scope))


# Numbers and pointers.


def load(code: CppContext, place: CPointer, kind: LlvmType, align: int, volatile: bool = False) -> CppValue:
    if not kind.is_scalar:
        return _read_parts(code, place, kind, align)
    assert kind.dtype is not None
    if cell := _cell(place, kind.size):
        return as_type(code, code.cells[cell] if cell in code.cells else blank(code, cell), kind)
    return as_type(
        code,
        access(code, READ, place, kind.dtype, align, volatile=volatile, of_pointer=kind is POINTER),
        kind,
    )


def store(
    code: CppContext, place: CPointer, kind: LlvmType, value: CppValue, align: int, volatile: bool = False
) -> None:
    if isinstance(value, dict):
        _write_parts(code, place, kind, value, align)
    elif cell := _cell(place, kind.size):
        _assign(code, cell, value)
    else:
        number = pointers.encoded(code, value) if isinstance(value, CPointer | str) else value
        access(code, WRITE, place, number.dtype, align, number, volatile=volatile, of_pointer=kind is POINTER)


# Structs and arrays. A GPU moves several numbers in one access, if their type is aligned for that.


def _at(place: CPointer, offset: int) -> CPointer:
    return place._replace(extra=place.extra + offset, hint=None)


class _Piece(NamedTuple):
    """One of the accesses that move a struct or an array. `numbers` has its contents, by offsets within it."""

    offset: int
    size: int
    numbers: dict[int, LlvmType]


def _pieces(code: CppContext, place: CPointer, kind: LlvmType, align: int) -> list[_Piece]:
    """Split a struct or an array into the widest accesses that its alignment allows, as a compiler does."""
    storages = [code.storages[number] for number in place.among - {0}]
    if all(each.space == "local" for each in storages) or place.among <= code.known.contents.keys():
        return [_Piece(offset, leaf.size, {0: leaf}) for offset, leaf in kind.leaves.items()]
    step, found = min(align, WIDEST), []
    for start in range(0, kind.size, step):
        group = {at: kind.leaves[start + at] for at in range(step) if start + at in kind.leaves}
        is_whole = (
            sum(leaf.size for at, leaf in group.items() if leaf is not POINTER and at % leaf.size == 0)
            == step
        )
        found += (
            [_Piece(start, step, group)]
            if is_whole
            else [_Piece(start + at, leaf.size, {0: leaf}) for at, leaf in group.items()]
        )
    if (item := storages[0].dtype).itemsize != kind.size:
        return found
    # LLVM's type has some of the padding as fields of bytes. Nothing has written those, so they are not read.
    used = {leaf.offset + k for leaf in leaves(item) for k in range(leaf.dtype.itemsize)}
    return [each for each in found if not used.isdisjoint(range(each.offset, each.offset + each.size))]


def _word(size: int) -> np.dtype:
    return _WIDE if size == WIDEST else np.dtype(f"u{size}")


def _read_parts(code: CppContext, place: CPointer, kind: LlvmType, align: int) -> dict[int, Scalar]:
    parts: dict[int, Scalar] = {}
    for offset, size, group in _pieces(code, place, kind, align):
        at, cell = _at(place, offset), _cell(_at(place, offset), size)
        if len(group) > 1:
            word = access(code, READ, at, _word(size), size)
            parts |= {offset + k: _extracted(code, word, k, leaf) for k, leaf in group.items()}
        elif cell is None or cell in code.cells:
            parts[offset] = load(code, at, group[0], math.gcd(align, offset))  # type: ignore[assignment]
    return parts


def _write_parts(
    code: CppContext, place: CPointer, kind: LlvmType, parts: dict[int, Scalar], align: int
) -> None:
    """Write a struct or an array. An unassigned number is written to memory as 0, as copying one is not a bug."""
    for offset, size, group in _pieces(code, place, kind, align):
        at, cell = _at(place, offset), _cell(_at(place, offset), size)
        if len(group) > 1:
            given = {k: parts[offset + k] for k in group if offset + k in parts}
            access(code, WRITE, at, _word(size), size, _packed(code, given, size))  # type: ignore[arg-type]
        elif cell is not None and offset not in parts:
            code.cells.pop(cell, None)
        else:
            store(code, at, group[0], parts.get(offset, zero(group[0])), math.gcd(align, offset))


def zero(kind: LlvmType) -> CppValue:
    if not kind.is_scalar:
        return {offset: zero(leaf) for offset, leaf in kind.leaves.items()}  # type: ignore[misc]
    return NULL if kind is POINTER else scalar(0, kind.dtype)


def _extracted(code: CppContext, word: Operand, offset: int, leaf: LlvmType) -> Operand:
    if word.dtype == _WIDE:
        word = code.bits_as(code.compute("imag" if offset >= 8 else "real", _FLOAT64, word), _word(8))
        offset = offset % 8
    shifted = code.compute("rshift", word.dtype, word, word.dtype.type(8 * offset)) if offset else word
    assert leaf.dtype is not None
    return code.bits_as(code.convert(shifted, _word(leaf.size)), leaf.dtype)


def _packed(code: CppContext, parts: dict[int, Operand], size: int) -> Operand:
    if size == WIDEST:
        halves = (
            _packed(code, {k - at: part for k, part in parts.items() if at <= k < at + 8}, 8) for at in (0, 8)
        )
        return code.compute("complex", _WIDE, *(code.bits_as(half, _FLOAT64) for half in halves))
    dtype = _word(size)
    word: Operand = dtype.type(0)
    for offset, part in parts.items():
        bits = code.convert(code.bits_as(part, _word(part.dtype.itemsize)), dtype)
        word = code.compute("or", dtype, word, code.compute("lshift", dtype, bits, dtype.type(8 * offset)))
    return word


def _type_of(size: int, align: int, *places: CPointer) -> LlvmType:
    """Choose a type for the bytes of a memcpy or a memset. If a variable in registers is involved, use its type."""
    for place in places:
        if (
            isinstance(local := place.storage, Local)
            and local.number is None
            and (start := place.offset) is not None
        ):
            inside = [
                (at - start, leaf) for at, leaf in local.type.leaves.items() if -leaf.size < at - start < size
            ]
            if 0 <= start <= local.type.size - size and all(
                0 <= at <= size - leaf.size for at, leaf in inside
            ):
                return LlvmType(size, align, fields=tuple(inside))
    for place in places:
        if (
            (hint := place.hint)
            and hint.size
            and size % hint.size == 0
            and not (hint.is_scalar and hint.size < min(align, 8))
        ):
            return array_type(hint, size // hint.size)
    word = number_type(np.dtype(f"i{math.gcd(size, align, 8)}"))
    return array_type(word, size // word.size)


def copy(
    code: CppContext, to: CPointer, source: CPointer, size: Operand, align: int, source_align: int
) -> None:
    if isinstance(size, np.generic) and size.item() <= MOST_IN_REGISTERS:
        kind = _type_of(int(size.item()), min(align, source_align), to, source)
        _write_parts(code, to, kind, _read_parts(code, source, kind, source_align), align)
        return
    word = np.dtype(
        f"i{math.gcd(align, source_align, 8, 1 if isinstance(size, Register) else int(size.item()))}"
    )

    def move(k: Operand) -> None:
        value = access(code, READ, pointers.advanced(code, source, k, word.itemsize), word, word.itemsize)
        access(code, WRITE, pointers.advanced(code, to, k, word.itemsize), word, word.itemsize, value)

    code.repeat(code.integer("floor_divide", code.index(size), word.itemsize), move)


def fill(code: CppContext, to: CPointer, byte: Operand, size: Operand, align: int) -> None:
    def repeated(width: int) -> Operand:
        dtype = _word(width)
        return code.compute(
            "mul", dtype, code.convert(code.unsigned(byte), dtype), dtype.type(256**width // 255)
        )

    if isinstance(size, np.generic) and size.item() <= MOST_IN_REGISTERS:
        kind = _type_of(int(size.item()), align, to)
        parts = {at: as_type(code, repeated(leaf.size), leaf) for at, leaf in kind.leaves.items()}
        _write_parts(code, to, kind, parts, align)
        return
    width = math.gcd(align, 8, 1 if isinstance(size, Register) else int(size.item()))
    code.repeat(
        code.integer("floor_divide", code.index(size), width),
        lambda k: access(
            code, WRITE, pointers.advanced(code, to, k, width), _word(width), width, repeated(width)
        ),
    )
