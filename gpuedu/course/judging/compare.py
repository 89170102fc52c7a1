"""Whether two results are the same, and how to show one."""

import numbers
from typing import Any

import numpy as np

from gpuedu.course.judging.json_values import Aside, Opaque, Raised

# The relative error that rounding may cause in a float, by its size in bytes.
_ROUNDING = {2: 1e-2, 4: 1e-4, 8: 1e-9}
_MOST_SHOWN = 24  # items of one sequence


def same(got: Any, expected: Any) -> bool:
    """Equal as values. Lists, tuples, arrays and records are alike, NaN is NaN, and floats may round."""
    if isinstance(got, Raised | Aside | Opaque) or isinstance(expected, Raised | Aside | Opaque):
        return _same_stand_in(got, expected)
    got, expected = (x[()] if isinstance(x, np.ndarray) and not x.ndim else x for x in (got, expected))
    if isinstance(expected, type):
        expected = np.dtype(expected)
    if isinstance(expected, np.dtype):
        return _names_dtype(got, expected)
    if isinstance(expected, dict):
        keyed = isinstance(got, dict) and got.keys() == expected.keys()
        return keyed and all(same(got[key], value) for key, value in expected.items())
    if isinstance(expected, set | frozenset):
        listed = isinstance(got, set) or is_sequence(got)
        return listed and len(got) == len(expected) and all(any(same(g, e) for g in got) for e in expected)
    if is_sequence(expected):
        if not is_sequence(got) or len(got) != len(expected):
            return False
        if all(isinstance(x, np.ndarray) and x.dtype.kind in "biu" for x in (got, expected)):
            return np.array_equal(got, expected)
        are_arrays = type(got) is type(expected) is np.ndarray and not expected.dtype.hasobject
        # Comparing whole arrays is much quicker than going item by item.
        return (are_arrays and exactly(got, expected)) or all(map(same, got, expected))
    if _is_number(expected):
        return _is_number(got) and _same_number(got, expected)
    if isinstance(expected, str):
        return isinstance(got, str) and got.strip().casefold() == expected.strip().casefold()
    return type(got) is type(expected) and bool(got == expected or (got != got and expected != expected))


def exactly(got: object, expected: object) -> bool:
    """Equal with the same dtype and shape, and with no allowance for rounding."""
    if not isinstance(got, np.ndarray | np.generic | numbers.Number):
        return False
    got, expected = np.asarray(got), np.asarray(expected)
    if (got.dtype, got.shape) != (expected.dtype, expected.shape):
        return False
    if expected.dtype.names is not None:
        return all(exactly(got[name], expected[name]) for name in expected.dtype.names)
    return np.array_equal(got, expected, equal_nan=expected.dtype.kind in "fcmM")


def is_sequence(value: object) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim > 0
    return isinstance(value, list | tuple | range) or (isinstance(value, np.void) and bool(value.dtype.names))


def show(value: Any, limit: int = _MOST_SHOWN) -> str:
    """`value` as a learner would write it, cut short after `limit` items."""
    if not is_sequence(value):
        text = repr(value) if isinstance(value, str) else str(value)
        return text if len(text) <= 600 else text[:600] + " ..."
    items = [show(value[i], max(limit // 2, 1)) for i in range(min(len(value), limit))]
    if isinstance(value, np.void):
        items = [f"{name}={item}" for name, item in zip(value.dtype.names or (), items, strict=False)]
    if len(value) > limit:
        items.append(f"... {len(value) - limit} more")
    text = ", ".join(items)[:2000]
    if isinstance(value, tuple) and len(value) == 1:
        text += ","
    return f"({text})" if isinstance(value, tuple | np.void) else f"[{text}]"


def contrast(expected: Any, got: Any) -> tuple[str, str]:
    """Both as text. If `show` would cut off their first difference, the items around it are shown."""
    place = 0
    if all(is_sequence(x) and not isinstance(x, np.void) for x in (expected, got)):
        place = next((i for i, pair in enumerate(zip(got, expected, strict=False)) if not same(*pair)), 0)
    return shown_from(place, expected, got)


def shown_from(place: int, expected: Any, got: Any) -> tuple[str, str]:
    """Both as text. If `show` would cut off the item at `place`, they start a little before that item."""
    if place < _MOST_SHOWN:
        return show(expected), show(got)
    start = place - 4
    first, second = (f"[... {start} before, {show(list(x[start:]), 9)[1:]}" for x in (expected, got))
    return first, second


def _is_number(value: object) -> bool:
    return isinstance(value, numbers.Number | np.bool_) and not isinstance(value, np.timedelta64)


def _same_number(got: Any, expected: Any) -> bool:
    inexact = isinstance(expected, float | complex | np.inexact)
    rounding = _ROUNDING.get(np.asarray(expected).real.itemsize, 1e-9) if inexact else 0
    got, expected = (x.item() if isinstance(x, np.generic) else x for x in (got, expected))
    if got == expected or (got != got and expected != expected):
        return True
    try:
        return bool(inexact and abs(got - expected) <= rounding * max(abs(expected), 1) < np.inf)
    except OverflowError:
        return False


def _names_dtype(got: object, expected: np.dtype) -> bool:
    if isinstance(got, str):
        return got.removeprefix("np.") in (expected.name, expected.str, expected.str[1:])
    return isinstance(got, np.dtype) and got == expected


def _same_stand_in(got: object, expected: object) -> bool:
    if isinstance(got, Raised) and isinstance(expected, Raised):
        # gpuedu's own messages quote the function's name and lines, which two alike answers need not share.
        own = got.kind in ("LawError", "OperatorError", "KernelError")
        return got.kind == expected.kind and (own or got.message == expected.message)
    return type(got) is type(expected) and (isinstance(got, Aside) or got == expected)
