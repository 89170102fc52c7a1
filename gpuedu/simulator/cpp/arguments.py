"""Checks a launch's arguments against the kernel's parameters. A GPU checks nothing, and would misread them."""

import math
from collections.abc import Iterator, Sequence
from enum import Enum
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gpuedu.errors import LayoutError, callers_traceback
from gpuedu.memory.axes import dense_strides
from gpuedu.memory.comparison import Comparison, compare_layouts
from gpuedu.memory.items import family, has_padding, is_bfloat16, is_float, leaves
from gpuedu.simulator.cpp.debug_info import CType

_VECTOR_FIELDS = {tuple("xyzw"[:count]) for count in (1, 2, 3, 4)}


class CParameter(NamedTuple):
    name: str
    type: CType

    def __str__(self) -> str:
        return f"{self.type} {self.name}"

    def says(self, problem: str) -> str:
        return f"the parameter `{self}` {problem}"


class Passed(NamedTuple):
    """The array, or None, that is passed for one pointer.

    `offset` is where the pointer lies in its argument, which may be a struct. The kernel sees items of `dtype`.
    """

    name: str
    offset: int
    array: Any
    dtype: np.dtype
    is_const: bool


class Packed(NamedTuple):
    """One argument: its bytes, in which each pointer is 0, and the arrays that those point to."""

    data: bytearray
    arrays: list[Passed]


def packed(kernel: str, parameters: Sequence[CParameter], args: Sequence[object]) -> list[Packed]:
    """Check each argument, and convert it to bytes. An array is anything with `dtype`, `shape` and `strides`."""
    if len(args) != len(parameters):
        raise TypeError(
            f"{kernel}({', '.join(map(str, parameters))}) got {len(args)} arguments after the numbers of blocks and "
            f"threads, and takes {len(parameters)}. A pointer does not know its array's size, "
            "so a size is an argument of its own."
        )
    made = [Packed(bytearray(parameter.type.dtype.itemsize), []) for parameter in parameters]
    for parameter, arg, own in zip(parameters, args, made, strict=True):
        _put(own, 0, parameter, arg)
    return made


def _is_array(value: object) -> bool:
    return hasattr(value, "strides") and not isinstance(value, np.generic)


def _described(value: Any) -> str:
    if _is_array(value):
        return f"an array of {value.dtype if value.dtype.names is None else 'structs'}"
    return f"the {type(value).__name__} {value!r}"


def _put(into: Packed, offset: int, parameter: CParameter, value: object) -> None:
    name, kind = parameter
    dtype = kind.dtype
    if pointee := kind.pointee:
        into.arrays.append(
            Passed(name, offset, value, _items_of(parameter, pointee, value), pointee.is_const)
        )
    elif dtype.shape and not kind.item.pointee:
        into.data[offset : offset + dtype.itemsize] = converted(name, dtype, value).tobytes()
    elif family(dtype) == "V":
        for (inner, at), part in _fields(parameter, value):
            _put(into, offset + at, inner, part)
    else:
        into.data[offset : offset + dtype.itemsize] = _number(parameter, value).tobytes()


def _fields(parameter: CParameter, value: Any) -> Iterator[tuple[tuple[CParameter, int], Any]]:
    """Pair a struct's fields with the parts of a tuple or a record: by name if all names match, or else in order."""
    name, kind = parameter
    members = {
        each.name: (CParameter(f"{name}.{each.name}", each.type), each.offset) for each in kind.members()
    }
    if kind.shape:  # an array of pointers
        members = {
            str(k): (CParameter(f"{name}[{k}]", kind.item), 8 * k) for k in range(math.prod(kind.shape))
        }
    if any(each.is_bit_field for each in kind.members()):
        raise TypeError(parameter.says("has bit fields, which cannot be set from Python."))
    names = getattr(value, "_fields", None) or (value.dtype.names if isinstance(value, np.void) else None)
    if not (isinstance(value, tuple) or names) or len(value) != len(members):
        raise TypeError(
            parameter.says(f"takes the tuple ({', '.join(members)}), and got {_described(value)}.")
        )
    order = names if names and set(names) == set(members) else members
    return ((members[field], value[k]) for k, field in enumerate(order))


def _number(parameter: CParameter, value: Any) -> np.ndarray:
    dtype, value = parameter.type.dtype, value.value if isinstance(value, Enum) else value
    is_whole = isinstance(value, int | np.integer | np.bool_)
    if family(dtype) == "f":
        if not (is_whole or isinstance(value, float) or is_float(value)):
            raise TypeError(parameter.says(f"takes a number, and got {_described(value)}."))
        return np.asarray(float(value)).astype(dtype)
    if not is_whole:
        remedy = " Write int(...) round it, or divide with //." if isinstance(value, float) else ""
        raise TypeError(parameter.says(f"takes a whole number, and got {_described(value)}.{remedy}"))
    if dtype.kind != "b" and not (whole := np.iinfo(dtype)).min <= int(value) <= whole.max:
        raise OverflowError(parameter.says(f"holds {whole.min:,} to {whole.max:,}, and got {int(value):,}."))
    return np.asarray(int(value), dtype)


def converted(name: str, dtype: np.dtype, values: object) -> np.ndarray:
    """Convert values for a C array, which is copied and not pointed to. Refuse to drop a fraction or to wrap."""
    item, shape = dtype.base, dtype.shape
    given = np.asarray(values, item if item.names and not hasattr(values, "dtype") else None)
    if given.size != math.prod(shape) or (min(given.ndim, len(shape)) > 1 and given.shape != shape):
        raise ValueError(
            f"{name} has the shape {shape}, and got the shape {given.shape}. Give a value for each item."
        )
    kinds = "V" if item.names else "biuf" if family(item) == "f" else "biu"
    if family(given.dtype) not in kinds or (kinds == "biu" and (given.astype(item) != given).any()):
        raise TypeError(f"{name} holds {item}, which cannot hold these values of {given.dtype}.")
    if given.dtype.names and set(given.dtype.names) == set(item.names or ()):
        given = given[list(item.names or ())]  # NumPy would pair the fields by their order
    return given.astype(item).reshape(shape)


def _require_plain_memory(parameter: CParameter, pointee: CType, array: Any) -> None:
    """Refuse an array that a pointer cannot stand for, such as one with gaps. Its dtype is checked elsewhere."""
    if not _is_array(array):
        raise TypeError(parameter.says(f"takes an array, and got {_described(array)}."))
    if pointee.item.pointee or any(member.type.item.pointee for member in pointee.item.members()):
        raise TypeError(
            parameter.says("points to pointers, which is not covered. Use indices into one array.")
        )
    shape, rows = tuple(array.shape), pointee.shape
    axes = zip(shape, array.strides, dense_strides(shape, array.dtype.itemsize), strict=True)
    if all(shape) and any(length > 1 and stride != dense for length, stride, dense in axes):
        raise ValueError(
            parameter.says("got a view whose items do not lie one after another, row by row. ")
            + "A pointer has no strides, so pass np.ascontiguousarray(...) of it."
        )
    if isinstance(array, np.ndarray) and not (array.flags.writeable or pointee.is_const):
        raise ValueError(parameter.says("got a read-only array. Pass a copy, or make the pointer const."))
    if rows and len(shape) > 1 and shape[-len(rows) :] != rows:
        raise ValueError(
            parameter.says(f"has rows of the shape {rows}, and got an array of the shape {shape}.")
        )


def _items_of(parameter: CParameter, pointee: CType, array: Any) -> np.dtype:
    """Check an array against a pointer's type, and return the dtype that the kernel sees through the pointer."""
    wanted = pointee.item.dtype
    if array is None:
        return wanted
    _require_plain_memory(parameter, pointee, array)
    given: np.dtype = array.dtype
    name = str(pointee.item)
    if name == "void" or (name == "char" and given == np.uint8):
        return given
    if given == wanted or (name in ("char", "unsigned char") and given.kind == "S"):
        return wanted
    if wanted.names and given.names:
        return _same_layout(parameter, wanted, array)
    number = _number_in(wanted)
    if number is not None and given.names is None and {leaf.dtype for leaf in leaves(given)} == {number}:
        *others, last = array.shape or (1,)
        if others and last * given.itemsize % wanted.itemsize:
            count = wanted.itemsize // number.itemsize
            raise ValueError(parameter.says(f"takes {count} numbers for each item, and got rows of {last}."))
        return given if last * given.itemsize % wanted.itemsize else wanted
    item = wanted if number is None else number
    remedy = f"Convert it with .astype({'ml_dtypes' if is_bfloat16(item) else 'np'}.{item})."
    if family(item) == "V":
        remedy = f"Pass a structured array of the dtype {wanted}."
    raise TypeError(
        parameter.says(f"got {_described(array)}, whose bytes a GPU would read as {name}. {remedy}")
    )


def _number_in(struct: np.dtype) -> np.dtype | None:
    """The type of a vector's numbers; None if the struct is not like one of CUDA's vector types."""
    names = struct.names or ()
    if names not in _VECTOR_FIELDS or len({struct[name] for name in names}) > 1 or has_padding(struct):
        return None
    return None if family(struct[0]) == "V" else struct[0]


def _same_layout(parameter: CParameter, wanted: np.dtype, array: Any) -> np.dtype:
    comparison = compare_layouts(
        array if isinstance(array, np.ndarray) and array.size else array.dtype, wanted
    )
    if comparison.ok:
        return wanted
    error = LayoutError(
        parameter.says("got records that are laid out in another way, so a GPU would misread ")
        + f"{', '.join(comparison.misread)}.\n\n{comparison!r}\n\nThe struct's own layout is np.dtype({wanted})."
    )
    error.comparison = comparison
    error._render_traceback_ = partial(_show, error, [comparison])  # type: ignore[method-assign]
    raise error


def _show(error: LayoutError, pictures: list[Comparison]) -> list[str]:
    """What a notebook shows of the error: the misread bytes, and then the message. IPython may ask twice."""
    from IPython.display import display

    while pictures:
        display(pictures.pop())
    return callers_traceback(error)
