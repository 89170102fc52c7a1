"""Comparing the states that meet at one place. Two states of the same shape differ only in their numbers."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from gpuedu.memory.items import is_float
from gpuedu.operators.compiler.frames import CellVariable, Frame
from gpuedu.operators.compiler.program import Scalar, current
from gpuedu.operators.compiler.values import BORROWED, NULL, Complex, Compound, Struct, Vector, kind_of

_LEAVES = (Scalar, bool, float, np.integer, np.bool_, np.datetime64)


class Identity:
    """Equal only to the identity of the same object. It keeps the object alive, so that its id is not reused."""

    def __init__(self, value: object) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Identity) and other.value is self.value


def _is_leaf(value: object) -> bool:
    if type(value) is int:
        return -(2**63) <= value < 2**63
    return isinstance(value, _LEAVES) or is_float(value)


def _opened(value: Any) -> tuple[Hashable, Iterable[object] | None]:
    """What a value that is no real number adds to a shape, and its parts if it has any."""
    kind: Any = type(value)
    if isinstance(value, Compound):
        return (kind, value.tag, len(value.parts)), value.parts
    if isinstance(value, np.complexfloating | complex):
        return _opened(_as_compound(value))
    if id(value) not in current().outside:
        if kind is dict:
            return tuple(map(repr, value)), value.values()
        if kind in (tuple, list) or (hasattr(kind, "_make") and kind is not CellVariable):
            return (kind, len(value)), value
    by_value = kind in (str, bytes, int, range, CellVariable) or isinstance(value, np.dtype | np.character)
    return repr(value) if by_value else Identity(value), None


def _as_compound(value: object) -> Complex:
    number = np.asarray(value)[()]
    return Complex(number.real, number.imag, weak=not isinstance(value, np.generic))


def _can_change(value: object) -> bool:
    """Whether `+=` could change this value, so that it matters which names refer to it."""
    return isinstance(value, list) or (isinstance(value, Vector) and value.tag != BORROWED)


def _contents(frame: Frame) -> list[object]:
    variables = dict(sorted((name, value) for name, value in frame.variables.items() if value is not NULL))
    return [variables, frame.stack, frame.yielded]


class Surveyor:
    """Finds the numbers and the shape of each state in one compilation."""

    def __init__(self) -> None:
        # A wide struct is in every state on a path. It is gone through once, and then known by its id.
        self._known: dict[int, tuple[object, int, list[object]]] = {}
        self._shapes: dict[Hashable, int] = {}

    def survey(self, frames: list[Frame]) -> tuple[list[object], Hashable]:
        """A state's numbers, in order, and its shape."""
        self._numbers: list[object] = []
        self._changeable: list[int] = []
        places = [(id(frame.code), frame.position) for frame in frames]
        contents = [_contents(frame) for frame in frames]
        return self._numbers, (*places, *(self._shape(part) for parts in contents for part in parts))

    def _shape(self, value: object) -> Hashable:
        if known := self._known.get(id(value)):
            self._numbers += known[2]
            return known[1]
        if _is_leaf(value):
            self._numbers.append(value)
            kind = kind_of(value)
            return kind.__name__ if isinstance(kind, type) else kind.str
        first_number, changeable_so_far = len(self._numbers), len(self._changeable)
        if _can_change(value):
            self._changeable.append(id(value))
            if (first_seen := self._changeable.index(id(value))) < changeable_so_far:
                return "the same as", first_seen
        label, parts = _opened(value)
        shape = self._shapes.setdefault((label, *map(self._shape, parts or ())), len(self._shapes))
        if isinstance(value, tuple | Struct | Vector) and len(self._changeable) == changeable_so_far:
            self._known[id(value)] = value, shape, self._numbers[first_number:]
        return shape


def with_numbers(frames: list[Frame], numbers: Iterator[object]) -> list[Frame]:
    """The same state with other numbers, which come in the order of `Surveyor.survey`."""
    changeable: dict[int, object] = {}  # two names for one list must stay names for one list

    def rebuilt(value: object) -> Any:
        if _is_leaf(value):
            return next(numbers)
        if id(value) in changeable:
            return changeable[id(value)]
        if (old := _opened(value)[1]) is None:
            return value
        parts = list(map(rebuilt, old))
        if isinstance(value, dict):
            return dict(zip(value, parts, strict=True))
        if isinstance(value, tuple | list):
            new = getattr(type(value), "_make", type(value))(parts)
        else:
            new = (value if isinstance(value, Compound) else _as_compound(value)).with_parts(parts)
        return changeable.setdefault(id(value), new) if _can_change(value) else new

    rebuilt_frames = []
    for frame in frames:
        variables, stack, yielded = map(rebuilt, _contents(frame))
        rebuilt_frames.append(replace(frame, variables=variables, stack=stack, yielded=yielded))
    return rebuilt_frames
