"""The blocks of memory that NumPy arrays are views of, and which of their bytes have been written."""

from types import SimpleNamespace
from weakref import WeakValueDictionary

import numpy as np
from numpy.lib.array_utils import byte_bounds

GARBAGE = 0xCD  # new memory is filled with this byte, so that it does not look like zeros


def address(array: np.ndarray) -> int:
    return int(array.__array_interface__["data"][0])


class Allocation:
    """One block of memory. The simulator treats it as aligned to a 32-byte sector, as a GPU's allocation is."""

    def __init__(self, root: np.ndarray) -> None:
        self.root = root
        self.start, end = byte_bounds(root)
        self.size = end - self.start
        self.written: np.ndarray | None = None  # 1 for each written byte, or None if all are written

    @property
    def bytes(self) -> np.ndarray:
        """The whole allocation as an array of uint8, which shares its memory."""
        if self.root.flags.c_contiguous:
            return self.root.reshape(-1).view(np.uint8)
        data = (self.start, not self.root.flags.writeable)
        face = {"version": 3, "typestr": "|u1", "shape": (self.size,), "data": data}
        return np.asarray(SimpleNamespace(__array_interface__=face, owner=self.root))

    def offset(self, view: np.ndarray) -> int:
        return address(view) - self.start if view.size else 0

    def flags(self, view: np.ndarray) -> np.ndarray:
        """Return whether each byte of a view has been written. The extra last axis runs over an item's bytes."""
        if self.written is None:
            self.written = np.ones(self.size, np.uint8)
        shape, strides = (*view.shape, view.itemsize), (*view.strides, 1)
        if not view.size:
            return np.ones(shape, bool)
        return np.ndarray(shape, bool, self.written, self.offset(view), strides)

    def copy(self) -> "Allocation":
        twin = Allocation(self.bytes.copy())
        twin.written = None if self.written is None else self.written.copy()
        return twin


_allocations: WeakValueDictionary[tuple[int, int], Allocation] = WeakValueDictionary()


def allocation_of(view: np.ndarray) -> Allocation:
    """Return the allocation that an array is a view of. All views of the same memory share one `Allocation`."""
    root = owner = view
    while owner is not None:
        if isinstance(owner, np.ndarray):
            root = owner
        owner = owner.obj if isinstance(owner, memoryview) else getattr(owner, "base", None)  # type: ignore
    made = Allocation(root)
    start, end = made.start, made.start + made.size
    for (low, high), allocation in list(_allocations.items()) if not root.flags.owndata else ():
        if low <= start and end <= high:  # two arrays over memory that NumPy does not own
            return allocation
    return _allocations.setdefault((start, end), made)
