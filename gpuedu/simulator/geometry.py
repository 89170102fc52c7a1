"""The shape of a launch, and how its blocks and threads are numbered."""

import math
from operator import index as as_integer
from typing import Any, NamedTuple

from gpuedu.hardware.requests import WARP as WARP

Index = int | tuple[int, ...]


class ThreadId(NamedTuple):
    """A thread's blockIdx and threadIdx: plain numbers in a 1-D launch, else tuples that start with x."""

    block: Index
    thread: Index

    def __str__(self) -> str:
        return f"thread {self.thread} of block {self.block}"


class Geometry(NamedTuple):
    """A grid of blocks. A block's number in its grid, and a thread's in its block, count along x first."""

    grid: tuple[int, ...]
    block: tuple[int, ...]

    @property
    def blocks(self) -> int:
        return math.prod(self.grid)

    @property
    def block_threads(self) -> int:
        return math.prod(self.block)

    @property
    def threads(self) -> int:
        return self.blocks * self.block_threads

    def block_id(self, number: int) -> Index:
        return index_of(number, self.grid)

    def thread_id(self, block: Index, number: int) -> ThreadId:
        return ThreadId(block, index_of(number, self.block))


def along(axis: int, number: Any, size: tuple[int, ...]) -> Any:
    """One coordinate of a block or a thread, from its number. `number` may be an array."""
    return number // math.prod(size[:axis]) % size[axis]


def index_of(number: int, size: tuple[int, ...]) -> Index:
    """The index of the block or the thread that has this number. It is the opposite of `number_of`."""
    return (
        int(number) if len(size) == 1 else tuple(along(axis, int(number), size) for axis in range(len(size)))
    )


def number_of(index: Index, size: tuple[int, ...]) -> int:
    """A block's number in its grid, or a thread's in its block."""
    if isinstance(index, tuple):
        return sum(part * math.prod(size[:axis]) for axis, part in enumerate(index))
    return index


def dimensions(size: object, what: str) -> tuple[int, ...]:
    """Check the size that the caller gave for a "grid" or a "block", and return it as a tuple."""
    try:
        parts = tuple(map(as_integer, size if isinstance(size, tuple | list) else (size,)))
    except TypeError:
        raise TypeError(f"the {what} size must be whole numbers, not {size!r}; divide with //") from None
    if not 1 <= len(parts) <= 3:
        raise ValueError(f"a {what} has 1, 2 or 3 dimensions, not {size!r}")
    return parts
