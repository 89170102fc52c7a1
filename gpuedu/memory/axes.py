"""Arithmetic on shapes and byte strides."""

from collections.abc import Sequence
from functools import lru_cache

Shape = tuple[int, ...]


def dense_strides(shape: Shape, itemsize: int) -> Shape:
    """The strides of a C-contiguous array."""
    strides = []
    for size in reversed(shape):
        strides.append(itemsize)
        itemsize *= max(size, 1)
    return tuple(reversed(strides))


def extent(shape: Shape, strides: Shape, itemsize: int) -> tuple[int, int]:
    """The lowest byte that a view touches and the one past its highest, counted from its first item."""
    if 0 in shape:
        return 0, 0
    reaches = [(size - 1) * stride for size, stride in zip(shape, strides, strict=True)]
    return sum(r for r in reaches if r < 0), sum(r for r in reaches if r > 0) + itemsize


@lru_cache(maxsize=1024)
def broadcast_strides(shape: Shape, strides: Shape, target: Shape) -> Shape:
    """The strides that read a view as if it had the `target` shape: 0 along each stretched axis."""
    own = tuple(stride if size != 1 else 0 for size, stride in zip(shape, strides, strict=True))
    return (0,) * (len(target) - len(shape)) + own


def merge_axes(shape: Shape, strides: Sequence[Shape]) -> tuple[Shape, list[Shape]]:
    """Drop axes of length 1, and join neighbours that every operand walks as if they were one axis."""
    sizes: list[int] = []
    steps: list[Shape] = []
    for axis, size in enumerate(shape):
        here = tuple(operand[axis] for operand in strides)
        if size == 1:
            continue
        if steps and steps[-1] == tuple(stride * size for stride in here):
            sizes[-1] *= size
            steps[-1] = here
        else:
            sizes.append(size)
            steps.append(here)
    if not sizes:
        return (1,), [(0,)] * len(strides)
    return tuple(sizes), list(zip(*steps, strict=True))


def overlaps_itself(shape: Shape, strides: Shape, itemsize: int) -> bool:
    """Whether two indices of a view may name the same bytes, as in a broadcast or a sliding window."""
    if 0 in shape:
        return False
    covered = itemsize
    for stride, size in sorted((abs(stride), size) for stride, size in zip(strides, shape, strict=True)):
        if size > 1 and stride < covered:
            return True
        covered += stride * (size - 1)
    return False
