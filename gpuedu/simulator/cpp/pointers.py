"""Arithmetic on pointers. A pointer keeps its array, so an access out of bounds is reported for that array."""

import math
from collections.abc import Callable, Iterable

import numpy as np

from gpuedu.simulator.cpp.context import NULL, ZERO, ArrayBounds, CPointer, CppContext, Local, Scalar
from gpuedu.simulator.cpp.llvm import LlvmOperand, LlvmType, not_covered
from gpuedu.simulator.program import BOOL, INT32, INT64, Operand, Storage

SPAN = 40  # an encoded pointer has its offset in this many bits, and its storage's number above them


def pointer(value: object) -> CPointer:
    if not isinstance(value, CPointer):
        raise not_covered(
            "a pointer to a function that is kept in memory, or is chosen while the kernel runs"
        )
    return value


def start_of(code: CppContext, number: int, hint: LlvmType | None = None) -> CPointer:
    return CPointer(np.int32(number), frozenset({number}), code.storages[number].dtype.itemsize, hint=hint)


def in_units(code: CppContext, place: CPointer, unit: int) -> Operand:
    """Return a pointer's distance from the start of its array, in units of `unit` bytes, which must divide `grain`."""
    total: Operand = ZERO
    fixed, varying = place.terms()
    for index, stride in varying:
        total = code.integer("add", total, code.integer("mul", index, stride // unit))
    return code.integer("add", total, fixed // unit)


def grain(place: CPointer) -> int:
    """Return the largest number of bytes that is known to divide a pointer's distance, or 0 if the distance is 0."""
    fixed, varying = place.terms()
    return math.gcd(fixed, *(stride for _, stride in varying))


def advanced(code: CppContext, place: CPointer, index: Operand, size: int) -> CPointer:
    """`place + index`, for items of `size` bytes."""
    if not size or (isinstance(index, np.generic) and not index):
        return place
    unit = math.gcd(grain(place), size)
    count = code.integer("add", in_units(code, place, unit), code.integer("mul", index, size // unit))
    return CPointer(place.storage, place.among, unit, count)


def element(code: CppContext, place: CPointer, kind: LlvmType, indices: list[Operand]) -> CPointer:
    """LLVM's getelementptr: the first index moves the pointer, and each other goes into a struct or an array."""
    place = advanced(code, place, code.index(indices[0]), kind.size)
    for index in indices[1:]:
        if kind.element is None:
            offset, kind = kind.fields[int(index)]  # type: ignore[arg-type]
            place = place._replace(extra=place.extra + offset)
            continue
        length, kind = kind.count, kind.element
        if length:
            place = place._replace(inner=(*place.inner, (code.index(index), length, kind.size)))
        else:  # an `extern __shared__` array
            place = advanced(code, place, code.index(index), kind.size)
    return place._replace(hint=kind)


def dtype_and_shape(kind: LlvmType, declared: np.dtype | None) -> tuple[np.dtype, tuple[int, ...]]:
    """Return the dtype and the shape of a variable as an array. Without a `declared` type, use LLVM's."""
    if declared is not None and declared.itemsize == kind.size:
        return declared.base, declared.shape or (1,)
    shape: tuple[int, ...] = ()
    while kind.element or [part.size for _, part in kind.fields] == [kind.size]:
        shape, kind = ((*shape, kind.count), kind.element) if kind.element else (shape, kind.fields[0][1])
    return np.dtype(f"V{kind.size or 1}") if kind.dtype is None else kind.dtype, shape or (1,)


def in_memory(code: CppContext, place: CPointer) -> CPointer:
    """Return a pointer that points into a storage. If its variable was in registers, move that to local memory."""
    if not isinstance(local := place.storage, Local):
        return place
    if local.number is None:
        dtype, shape = dtype_and_shape(local.type, local.dtype)
        # A struct is often copied before all its fields have a value, which does no harm.
        checked = local.dtype is not None and dtype.kind != "V"
        local.number = int(
            code.storage(Storage(local.name or "local", "local", dtype, local.site, shape, checked))
        )
        code.known.grew = True
    return place._replace(storage=np.int32(local.number), among=frozenset({local.number}))


def variable(code: CppContext, symbol: str) -> CPointer:
    """The address of a `__shared__`, `__constant__` or `__device__` variable, or of a constant of the source."""
    known, own, debug = code.known, code.module.variable(symbol), code.module.debug
    if symbol not in known.variables:
        declared = debug.fields(own.node or "")
        name = declared.get("name") or ("text" if symbol.startswith("@.str") else plain_name(symbol))
        if own.initial is None and own.space != "shared":
            raise not_covered(f"{name}, a variable that is defined in another file")
        dtype, shape = dtype_and_shape(own.type, debug.type_of(own.node).dtype if own.node else None)
        site = debug.site(own.node or "") or code.site
        number = int(code.storage(Storage(name, own.space, dtype, site, shape if own.initial else None)))
        if own.is_fixed and own.initial:
            known.contents[number] = bytes_of(own.initial)
        known.variables[symbol] = number
    return start_of(code, known.variables[symbol], own.type)


def plain_name(symbol: str) -> str:
    """Return the last name in a mangled C++ symbol, in which each name follows its length, as in `_Z5total`."""
    name = rest = symbol.strip('@"')
    rest = rest.removeprefix("_Z").lstrip("NKL") if rest.startswith("_Z") else ""
    while digits := rest[: len(rest) - len(rest.lstrip("0123456789"))]:
        name, rest = rest[len(digits) :][: int(digits)], rest[len(digits) + int(digits) :]
    return name


def bytes_of(constant: LlvmOperand) -> bytes:
    """Return the bytes of a variable's initial value."""
    kind, value = constant.type, constant.value
    if isinstance(value, bytes | np.generic):
        return value if isinstance(value, bytes) and not isinstance(value, np.generic) else value.tobytes()
    data = bytearray(kind.size)
    if isinstance(value, list):
        offset = 0
        for k, part in enumerate(value):
            offset = kind.fields[k][0] if len(kind.fields) == len(value) and not kind.is_union else offset
            data[offset : offset + part.type.size] = bytes_of(part)
            offset += part.type.size
    elif value not in (None, "null", "zeroinitializer"):
        raise not_covered("a table of pointers, or a class with virtual functions")
    return bytes(data)


def bounds_of(code: CppContext, number: int) -> ArrayBounds:
    if number in code.bounds:
        return code.bounds[number]
    storage, address = code.storages[number], np.int64(number and number + 2**20 << SPAN)
    if storage.shape is not None:
        return ArrayBounds(ZERO, np.int64(math.prod(storage.shape)), address)
    size = code.convert(code.position("dynamic bytes"), INT64)
    return ArrayBounds(
        ZERO, code.integer("floor_divide", size, storage.dtype.itemsize), np.int64(2**19 << SPAN)
    )


def chosen(code: CppContext, storage: Operand, among: Iterable[int], of: Callable[[int], Operand]) -> Operand:
    """Return `of(storage)`. If the storage is known only at run time, select the result from all those `among`."""
    first, *others = sorted(among)
    found = of(first)
    for number in others:
        if not (isinstance(own := of(number), np.generic) and isinstance(found, np.generic) and own == found):
            found = code.select(code.compute("eq", BOOL, storage, np.int32(number)), own, found)
    return found


def bound(code: CppContext, place: CPointer, part: str) -> Operand:
    """One of the `ArrayBounds` of a pointer's array."""
    assert not isinstance(place.storage, Local)
    return chosen(code, place.storage, place.among, lambda number: getattr(bounds_of(code, number), part))


def address(code: CppContext, value: Scalar) -> Operand:
    """Return a number by which pointers can be compared. An array that is passed twice gets the same number."""
    if isinstance(value, str):
        return np.int64(list(code.module.function_texts).index(value) + 1)
    place = pointer(value)
    if isinstance(local := place.storage, Local) and local.number is None:
        start: Operand = np.int64(list(code.known.locals.values()).index(local) + 2**21 << SPAN)
    else:
        start = bound(code, in_memory(code, place), "address")
    return code.integer("add", start, in_units(code, place, 1))


def encoded(code: CppContext, value: Scalar) -> Operand:
    """Return a pointer as 64 bits that can be stored in memory. `decoded` recovers its array from them."""
    place = in_memory(code, pointer(value))
    if not place.among <= code.known.escaped:
        code.known.escaped |= place.among
        code.known.grew = True
    array = code.integer("lshift", code.convert(place.storage, INT64), SPAN)  # type: ignore[arg-type]
    return code.integer(
        "add", code.integer("add", array, bound(code, place, "start")), in_units(code, place, 1)
    )


def decoded(code: CppContext, bits: Operand) -> CPointer:
    bits, among = code.index(bits), frozenset({0, *code.known.escaped})
    if isinstance(bits, np.generic) and not bits:
        return NULL
    high = code.integer("rshift", code.integer("add", bits, 1 << SPAN - 1), SPAN)
    place = CPointer(chosen(code, code.convert(high, INT32), among, np.int32), among, 1)
    first = code.integer("add", code.integer("lshift", high, SPAN), bound(code, place, "start"))
    return place._replace(count=code.integer("sub", bits, first))
