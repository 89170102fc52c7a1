"""Built-ins that need branches, written in Python and compiled like any helper function."""

from typing import Any


def smallest(*args: Any, key: Any = None) -> Any:
    """`min`: the first of the smallest, with its own type."""
    best, *rest = args[0] if len(args) == 1 else args
    for item in rest:
        if item < best if key is None else key(item) < key(best):
            best = item
    return best


def largest(*args: Any, key: Any = None) -> Any:
    """`max`: the first of the largest, with its own type."""
    best, *rest = args[0] if len(args) == 1 else args
    for item in rest:
        if item > best if key is None else key(item) > key(best):
            best = item
    return best


def mapped(function: Any, *rows: Any) -> Any:
    """`map`."""
    return [function(*args) for args in zip(*rows, strict=False)]


def pick(items: Any, index: Any) -> Any:
    """`items[index]` for an index that is not known when compiling."""
    for position, item in enumerate(items):
        if (index == position) | (index == position - len(items)):
            return item
    raise IndexError("index out of range")


def look_up(table: Any, wanted: Any, *default: Any) -> Any:
    """`table[wanted]` or `table.get(wanted, default)` for a key that is not known when compiling."""
    for key, value in table:
        if wanted == key:
            return value
    if default:
        return default[0]
    raise KeyError("the key is not in the dict")
