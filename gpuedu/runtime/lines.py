"""`axis=`: an array as lines of equal length, which an algorithm takes as a grid, or one after another."""

import math
from numbers import Integral
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from gpuedu.interfaces import Item, Items
from gpuedu.memory.axes import Shape, merge_axes
from gpuedu.memory.buffers import WIDEST_ACCESS, Buffer
from gpuedu.memory.records import cast
from gpuedu.runtime.indexing import Divider, index_dtype, unraveller
from gpuedu.runtime.segments import Segments
from gpuedu.runtime.sequences import Counting, Sequence, flattened, indices


class _Divided(Sequence):
    """The number of item i's line; or, with `rest`, its place in that line."""

    def __getitem__(self, i: int) -> Item:
        line = self.divider(i)
        return cast(i - line * self.divider.divisor if self.rest else line, self.dtype)


class LineGrid(Sequence):
    """`grid[line, place]`, over an array whose first `rank` axes number the lines. A lazy sequence is one line."""

    def __init__(self, items: Any, rank: int, length: int = 0) -> None:
        self.count, self.length, self.is_dense, self.lies_across = 1, length, False, False
        self.is_aligned = False  # whether it is dense, with lines a whole number of 16-byte loads apart
        lines = places = None
        if isinstance(items, Buffer):
            down, (line_steps,) = merge_axes(items.shape[:rank], [items.strides[:rank]])
            along, (steps,) = merge_axes(items.shape[rank:], [items.strides[rank:]])
            items, lines, places = (
                items.view(down + along, line_steps + steps),
                unraveller(down),
                unraveller(along),
            )
            self.count, self.length = math.prod(down), math.prod(along)
            self.is_dense = steps[-1] == items.stored.itemsize
            self.is_aligned = self.is_dense and math.gcd(WIDEST_ACCESS, *line_steps) == WIDEST_ACCESS
            self.lies_across = abs(line_steps[-1]) < abs(steps[-1])
            if self.is_dense and len(along) == 1:
                # A position stays in 64 bits, so that the compiler sees which loads are neighbours.
                places = None
        super().__init__(items=items, lines=lines, places=places, dtype=items.dtype)
        self._wrap(items)

    def _index(self, at: Any) -> Any:
        places = (at[1],) if self.places is None else self.places(at[1])
        return at[1] if self.lines is None else (*self.lines(at[0]), *places)

    def __getitem__(self, at: object) -> Item:
        return self.items[self._index(at)]

    def __setitem__(self, at: object, item: Item) -> None:
        self.items[self._index(at)] = item


class Lines:
    """The `count` lines of `length` items that run along `axis`, in an array of `shape`.

    For the axis None, the whole array is one line, in C order. With `several`, `axis` may be a tuple.
    `others` is the shape that is left when each line becomes one item.
    """

    def __init__(self, shape: Shape, axis: object, several: bool = False) -> None:
        asked = axis if several and isinstance(axis, tuple) else (axis,)
        if axis is not None and not all(isinstance(a, Integral) and not isinstance(a, bool) for a in asked):
            raise TypeError(
                f"axis must be an integer{', a tuple of them' if several else ''} or None; got {axis!r}"
            )
        every = range(len(shape))
        along = every if axis is None else sorted(normalize_axis_tuple(asked, len(shape)))
        across = [own for own in every if own not in along]
        self._order, self._axis = [*across, *along], along[0] if across and along else 0
        self.others = tuple(shape[own] for own in across)
        self.count, self.length = math.prod(self.others), math.prod(shape[own] for own in along)
        self.size = self.count * self.length

    def shape_with(self, length: int) -> Shape:
        """The shape of a result whose lines have this length."""
        return (*self.others[: self._axis], length, *self.others[self._axis :])

    def in_turn(self, array: object) -> Any:
        """Return a view of an input or a result whose C order goes through one line after another."""
        if not isinstance(array, Buffer) or not self.others:
            return array
        shape, strides = (tuple(own[axis] for axis in self._order) for own in (array.shape, array.strides))
        return array.view(shape, strides)

    def grid(self, array: Buffer) -> LineGrid:
        """Return the lines of an input or a result as a `LineGrid`."""
        return LineGrid(self.in_turn(array), len(self.others))

    def of_result(self, result: object) -> Items:
        """A result as one sequence, line after line."""
        return flattened(self.in_turn(result))

    @property
    def segments(self) -> Segments | None:
        """The lines as segments. None if the items can be taken as one whole."""
        return self.as_segments() if self.others and self.count > 1 and self.length else None

    def as_segments(self) -> Segments:
        """The lines as segments, however few or short they are."""
        return Segments(Counting(np.int64(0), np.int64(self.length)), self.count, self.size)

    def numbers(self) -> Items:
        """The number of each item's line."""
        return _Divided(divider=Divider(self.length, self.size), rest=False, dtype=index_dtype(self.count))

    def places(self) -> Items:
        """Each item's place in its line."""
        if self.segments is None:
            return indices(self.size)
        return _Divided(divider=Divider(self.length, self.size), rest=True, dtype=index_dtype(self.length))
