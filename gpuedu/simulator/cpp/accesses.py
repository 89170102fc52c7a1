"""Writes one memory access through a pointer. It finds the indices that are checked, and that findings show."""

import math
from collections.abc import Sequence

import numpy as np

from gpuedu.simulator.builder import Axis
from gpuedu.simulator.cpp import pointers
from gpuedu.simulator.cpp.context import ZERO, CPointer, CppContext, field_at
from gpuedu.simulator.cpp.llvm import Unrunnable, not_covered
from gpuedu.simulator.program import ATOMIC, READ, MemoryAccess, Operand, Spelling, Storage

WIDEST = 16  # bytes in one access
Located = tuple[Operand, list[Axis]]  # a byte offset, and the axes whose indices are added to it


def access(
    code: CppContext, kind: str, place: CPointer, dtype: np.dtype, align: int, *values: Operand,
    update: str = "", volatile: bool = False, of_pointer: bool = False,
) -> Operand:  # fmt: skip
    """Add a read, a write or an atomic. The source promises that the address is a multiple of `align`."""
    place, size = pointers.in_memory(code, place), dtype.itemsize
    numbers, offset = sorted(place.among - {0}) or [0], place.offset
    storages = [code.storages[number] for number in numbers]
    _require_allowed(kind, storages, of_pointer and numbers != [0])
    fixed = code.known.contents.get(numbers[0], b"") if len(place.among) == 1 else b""
    if offset is not None and 0 <= offset <= len(fixed) - size:
        return np.frombuffer(fixed, dtype, 1, offset)[0]  # type: ignore[no-any-return]
    for number in numbers:
        code.accessed.setdefault(number, set()).add(dtype)

    field, leaf = _field(place, storages[0].dtype, size)
    if not update and dtype.kind in "iu" and leaf.kind in "iu" and leaf.itemsize == size:
        dtype = leaf  # so that pictures show an unsigned number as one
    starts = (code.known.alignments.get(number, WIDEST) for number in numbers)
    is_sure = math.gcd(pointers.grain(place), *starts) % size == 0  # whether it is certain to be aligned
    start, axes = (is_sure and _by_items(code, place, storages, size)) or _by_bytes(
        code, place, numbers, size
    )
    is_scalar = storages[0].shape == (1,) and not place.inner and offset in range(storages[0].dtype.itemsize)
    label, aligned = Spelling(None, 0 if is_scalar else len(axes), field), is_sure or align >= size
    operands = (code.bits_as(value, dtype) for value in values)
    where, is_doubtful = (place.storage, start, axes, aligned), aligned and not is_sure
    made = code.access(kind, dtype, *where, label, *operands, update=update, may_be_misaligned=is_doubtful)  # type: ignore[arg-type]
    instruction = code.block.code[-1]
    assert isinstance(instruction, MemoryAccess)
    instruction.wraps, instruction.volatile = False, volatile
    return made


def _require_allowed(kind: str, storages: Sequence[Storage], of_pointer: bool) -> None:
    spaces, name = {storage.space for storage in storages}, storages[0].name
    if kind != READ and spaces == {"constant"}:
        raise Unrunnable(f"{name} is in constant memory, which a kernel cannot write.")
    if kind == ATOMIC and spaces == {"local"}:
        raise Unrunnable(f"an atomic works on global or shared memory, and {name} is a local variable.")
    if of_pointer and spaces <= {"global", "constant"}:
        raise not_covered(f"a pointer that is kept in global or constant memory, as in {name}")


def _field(place: CPointer, item: np.dtype, size: int) -> tuple[str, np.dtype]:
    """The field of an item that an access touches, if it is the same for every thread."""
    fixed, varying = place.terms()
    inside = {stride for _, _, stride in place.inner}  # an array in a struct
    is_known = all(stride % item.itemsize == 0 or stride in inside for _, stride in varying)
    return field_at(item, fixed, size) if is_known else ("", item)


def _by_items(code: CppContext, place: CPointer, storages: Sequence[Storage], size: int) -> Located | None:
    """Return an access's offset and axes, if the source indexes the array with its own item type; or else None."""
    item, shape = storages[0].dtype.itemsize, storages[0].shape
    own = [axis for axis in place.inner if axis[2] >= item]  # the others are inside an item
    count, extra = place.count, place.extra
    if isinstance(count, np.generic):
        first, extra = divmod(int(count.item()) * place.unit + extra, item)
        count = np.int64(first)
    elif place.unit != item:
        return None
    reach = extra + size + sum((length - 1) * stride for _, length, stride in place.inner[len(own) :])
    step = math.gcd(item, extra, *(stride for _, _, stride in place.inner))
    if reach > item or step % size or any(each.dtype.itemsize != item for each in storages):
        return None
    inner: list[Axis] = [(index, np.int64(length), np.int64(stride)) for index, length, stride in place.inner]
    if len(place.among) == 1 and shape and isinstance(count, np.generic):
        leading = _leading_axes(shape, item, int(count.item()), [axis[1:] for axis in own])
        return None if leading is None else (np.int64(extra), leading + inner)
    if own:
        return None
    start = code.integer("add", pointers.bound(code, place, "start"), extra)
    return start, [(count, pointers.bound(code, place, "length"), np.int64(item)), *inner]


def _leading_axes(
    shape: tuple[int, ...], item: int, count: int, last: list[tuple[int, int]]
) -> list[Axis] | None:
    """Return the indices along the first axes of an array of `shape` that lead to its item number `count`.

    `last` has the lengths and strides that its remaining axes must have. If they do not, the result is None.
    """
    axes = [(length, item * math.prod(shape[k + 1 :])) for k, length in enumerate(shape)]
    lead, rest, found = len(shape) - len(last), count * item, list[Axis]()
    if lead < 0 or axes[lead:] != last:
        return None
    for length, stride in axes[:lead]:
        index, rest = divmod(rest, stride)
        found.append((np.int64(index), np.int64(length), np.int64(stride)))
    return None if rest else found


def _by_bytes(code: CppContext, place: CPointer, numbers: Sequence[int], size: int) -> Located:
    """Return the offset of any access, such as one through a cast pointer, and one axis to check it against.

    The axis has a stride of 0, so it does not move the access. Its index is that of the first item that the access
    touches, or of the first one that is out of bounds.
    """
    sizes = {number: code.storages[number].dtype.itemsize for number in numbers}
    item = pointers.chosen(code, place.storage, numbers, lambda number: np.int64(sizes[number]))  # type: ignore[arg-type]
    length, distance = pointers.bound(code, place, "length"), pointers.in_units(code, place, 1)
    index = code.integer("floor_divide", distance, item)
    if math.gcd(pointers.grain(place), *sizes.values()) < size:  # it may reach into the next item
        last = code.integer("floor_divide", code.integer("add", distance, size - 1), item)
        index = code.select(code.integer("lt", last, length), index, code.integer("maximum", index, length))
    return code.integer("add", pointers.bound(code, place, "start"), distance), [(index, length, ZERO)]
