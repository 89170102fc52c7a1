"""Struct values: NumPy records that own their bytes, and whose fields hide NumPy's attributes of the same name."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, NoReturn

import numpy as np

from gpuedu.memory.items import family

_void_dtype = np.generic.__dict__["dtype"].__get__
_COMPOUND = (np.void, np.ndarray)


class Record(np.void):  # type: ignore[misc]
    """One struct. Read a field as `x.a`, `x["a"]` or `x[0]`.

    Unlike `np.record`, a field called `min`, `size` or `mean` is that field and not NumPy's method.
    """

    def __getattribute__(self, name: str) -> Any:
        if name != "dtype" and name in _void_dtype(self).fields:
            return _field(self, name)
        return np.void.__getattribute__(self, name)

    def __getattr__(self, name: str) -> NoReturn:
        fields = ", ".join(_void_dtype(self).names)
        raise AttributeError(f"this struct has no field {name!r}; its fields are {fields}")

    def __getitem__(self, key: Any) -> Any:
        return _field(self, key)

    def __setitem__(self, *_: object) -> None:
        raise TypeError(
            "a struct is a value, and its fields cannot be assigned. Build a new one: "
            "an operator returns a tuple of all the fields, as in `return a.x + b.x, a.y`"
        )

    __setattr__ = __setitem__

    def __iter__(self) -> Iterator[object]:
        return (self[i] for i in range(len(self)))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, tuple | np.void):
            return NotImplemented
        theirs: Any = other
        return len(self) == len(theirs) and all(np.all(self[i] == theirs[i]) for i in range(len(self)))

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = None  # type: ignore[assignment]

    def __repr__(self) -> str:
        return "(" + ", ".join(f"{name}={self[name]}" for name in _void_dtype(self).names) + ")"

    __str__ = __repr__

    def __format__(self, spec: str) -> str:
        return format(repr(self), spec)

    def __reduce__(self) -> tuple[Callable[..., object], tuple[np.dtype, np.ndarray]]:
        plain = np.asarray(self).view((np.void, _void_dtype(self)))
        return record, (plain.dtype, plain)


def _field(struct: Record, key: str | int) -> object:
    value = np.void.__getitem__(struct, key)
    if isinstance(value, _COMPOUND) and value.dtype.names is not None:
        nested = np.asarray(value).view((Record, value.dtype))
        return nested if nested.ndim else nested[()]
    return value


class StructType(type):
    """The type of the classes that `@ge.struct` makes. Calling such a class gives a `Record` of its dtype."""

    dtype: np.dtype

    def __call__(cls, *args: object, **kwargs: object) -> Any:
        return record(cls.dtype, cls.arrange(args, kwargs))

    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, np.void) and instance.dtype == cls.dtype

    def arrange(cls, args: tuple[object, ...], kwargs: dict[str, object]) -> tuple[object, ...]:
        """The constructor's arguments in field order."""
        names = cls.dtype.names or ()
        rest = names[len(args) :]
        if len(args) > len(names) or set(kwargs) != set(rest):
            raise TypeError(f"{cls.__name__} takes one value for each of its fields: {', '.join(names)}")
        return (*args, *(kwargs[name] for name in rest))


@lru_cache(maxsize=1024)
def _of_records(dtype: np.dtype, aligned: bool) -> tuple[np.dtype, tuple[type, ...] | None]:
    """`dtype` with items that are Records; and its fields' scalar types, if all are plain numbers."""
    fields = [dtype[name] for name in dtype.names or ()]
    plain = all(family(field) in "biufc" for field in fields)
    return np.dtype((Record, dtype)), tuple(field.type for field in fields) if plain else None


def record(dtype: np.dtype, value: object) -> Any:
    """A new struct of `dtype` from a tuple or another struct, field by field in order. Padding is zero."""
    # `isalignedstruct` is part of the cache's key, because equal dtypes may differ in it.
    own, types = _of_records(dtype, dtype.isalignedstruct)
    cell = np.zeros((), own)
    exact_tuple = type(value) is tuple and tuple(map(type, value)) == types
    if exact_tuple or (isinstance(value, _COMPOUND) and value.dtype == dtype):
        cell[()] = value
    else:
        _fill(cell, value)
    if types is None:
        cell.flags.writeable = False  # a subarray field is a view of it
    return cell[()]


def _fill(cell: np.ndarray, value: Any) -> None:
    names = cell.dtype.names
    if not cell.ndim and names is None:
        cell[()] = cast(value, cell.dtype)
        return
    count = len(cell) if cell.ndim else len(names or ())
    if isinstance(value, np.ndarray) and not value.ndim:
        value = value[()]
    members: Any = value
    if not isinstance(value, tuple | list | np.ndarray | np.void) or len(members) != count:
        wanted = (
            f"{count} values" if cell.ndim else f"a value for each of the fields {', '.join(names or ())}"
        )
        raise TypeError(f"expected {wanted}; got {value}")
    for i in range(count):
        _fill(cell[i, ...] if cell.ndim else cell[(names or ())[i]], value[i])


def cast(value: object, dtype: np.dtype) -> Any:
    """`value` as one item of `dtype`, as `astype` converts it: integers wrap, and floats truncate."""
    if dtype.names is not None:
        return record(dtype, value)
    if isinstance(value, np.generic) and value.dtype == dtype:
        return value
    if isinstance(value, np.integer) and dtype.kind in "iu":  # this never warns, and `errstate` is slow
        return value.astype(dtype)
    if isinstance(value, tuple | list | np.void) or value is None:
        raise TypeError(f"expected one {dtype} value; got {value}")
    if type(value) is int and dtype.kind in "iu":
        return np.uint64(value % 2**64).astype(dtype)
    with np.errstate(all="ignore"):
        return np.asarray(value).astype(dtype)[()]
