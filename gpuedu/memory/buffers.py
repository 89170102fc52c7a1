"""An array's memory as an algorithm sees it: an address, a shape, strides and the caller's own dtype."""

import math
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import numpy as np

from gpuedu.memory.axes import Shape, extent
from gpuedu.memory.interning import intern
from gpuedu.memory.items import native
from gpuedu.memory.records import record

WIDEST_ACCESS = 16  # bytes that one GPU thread can load at once


class Buffer:
    """Items in memory, on the host or the GPU. Index it with an integer, or a tuple of one an axis.

    `owner` keeps the memory alive. `array` is what plain Python indexes, and is None for GPU memory.
    `source` is the owner of the buffer that this one is a view of, or else its own.

    Compiled code gets `words` at run time. The rest is compiled in, and buffers with the same `key` share that code.
    """

    readable = writable = True
    lender: Any = None  # the array that this memory came from, if that is on a GPU and is not CuPy's

    def __init__(
        self, pointer: int, shape: Shape, strides: Shape, stored: np.dtype, owner: Any, array: Any = None
    ) -> None:
        self.pointer, self.shape, self.strides, self.stored = pointer, shape, strides, stored
        self.owner, self.array, self.source = owner, array, owner
        self.dtype = native(stored)
        self.size = math.prod(shape)
        self._is_struct = stored.names is not None

    @property
    def steps(self) -> tuple[int | None, ...]:
        """Strides of 0 and of one item are compiled in, so that the compilers can join neighbouring accesses."""
        return tuple([stride if stride in (0, self.stored.itemsize) else None for stride in self.strides])

    @cached_property
    def words(self) -> tuple[int, ...]:
        """The address, and each stride that is None in `steps`."""
        return self.pointer, *[stride for stride in self.strides if stride not in (0, self.stored.itemsize)]

    @property
    def narrow(self) -> bool:
        """Whether it has several axes, and its offsets fit in 32 bits."""
        return len(self.shape) > 1 and self.extent[1] - self.extent[0] < 2**31

    @property
    def alignment(self) -> int:
        """A power of two that divides all the `words`. Below 16 it divides an item too: few versions are compiled."""
        common = math.gcd(WIDEST_ACCESS, *self.words)
        return common if common == WIDEST_ACCESS else math.gcd(common, self.stored.itemsize)

    @cached_property
    def key(self) -> int:
        """A number for all that is compiled in."""
        return intern((Buffer, self.stored, self.steps, self.alignment, self.narrow))

    @staticmethod
    def of(array: Any) -> "Buffer":
        """The memory of a NumPy or CuPy array, as it lies."""
        on_host = isinstance(array, np.ndarray)
        pointer = array.ctypes.data if on_host else array.data.ptr
        return Buffer(pointer, array.shape, array.strides, array.dtype, array, array if on_host else None)

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, index: Any) -> Any:
        item = self.array[index]
        if self._is_struct:
            return record(self.stored, item)  # a copy: NumPy's records are views
        return item

    def __setitem__(self, index: Any, item: object) -> None:
        self.array[index] = item

    def view(self, shape: Shape, strides: Shape, offset: int = 0) -> "Buffer":
        """Other items of the same memory, the first of them `offset` bytes on."""
        if self.array is None:
            memory = getattr(self.owner, "data", self.owner)
            view = Buffer(self.pointer + offset, shape, strides, self.stored, memory + offset)
            view.source, view.lender = self.source, self.lender
            return view
        view = Buffer.of(self._raw(shape, strides, offset).view(self.stored))
        if self.array is not self.owner:  # the array is the simulator's, so the view must be one too
            view.array = type(self.array)(view.owner, self.array.allocation, self.array.tag)
        return view

    def _raw(self, shape: Shape, strides: Shape, offset: int = 0) -> np.ndarray:
        """NumPy items of raw bytes at these addresses. Those of GPU memory must never be read."""
        face = {"version": 3, "typestr": f"|V{self.stored.itemsize}", "shape": shape, "strides": strides}
        face["data"] = (self.pointer + offset, self.on_gpu or not self.owner.flags.writeable)
        return np.asarray(SimpleNamespace(__array_interface__=face, owner=self.owner))

    def overlaps(self, other: "Buffer") -> bool:
        """Whether the two lie in the same stretch of memory, and so may share bytes."""
        (low, high), (other_low, other_high) = self.extent, other.extent
        return (
            self.pointer + low < other.pointer + other_high
            and other.pointer + other_low < self.pointer + high
        )

    def shares_bytes(self, other: "Buffer") -> bool:
        """Whether they really do. Two fields of one array overlap, and share none."""
        if not self.overlaps(other):
            return False
        return np.shares_memory(self._raw(self.shape, self.strides), other._raw(other.shape, other.strides))

    @property
    def extent(self) -> tuple[int, int]:
        """The first byte that the items touch and the one past the last, counted from `pointer`."""
        return extent(self.shape, self.strides, self.stored.itemsize)

    @property
    def on_gpu(self) -> bool:
        """Whether only a GPU can reach this memory."""
        return self.array is None

    @property
    def device(self) -> int:
        """The number of the GPU whose memory this is."""
        return getattr(self.owner, "data", self.owner).device_id  # type: ignore[no-any-return]
