"""What a kernel reads and writes besides plain memory: sequences that work out `items[i]` on the spot.

The same methods run as plain Python, and are compiled into kernels.
"""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from gpuedu.errors import OperatorError
from gpuedu.memory.axes import Shape, merge_axes
from gpuedu.memory.items import bundle
from gpuedu.memory.records import cast
from gpuedu.operators.buffers import Buffer
from gpuedu.operators.fused import Fused


def index_dtype(count: int) -> np.dtype:
    """The narrowest integer that a GPU is quick with and that can count to `count`."""
    return np.dtype(np.int32 if count < 2**31 else np.int64)


class Sequence(Fused):
    """Items of one `dtype`. It can be read, or written, if every sequence that it is made of can."""

    dtype: np.dtype
    readable = True
    writable = False

    def _wrap(self, *inner: Any) -> None:
        self.readable = all(sequence.readable for sequence in inner)
        self.writable = all(sequence.writable for sequence in inner)


class Sink(Sequence):
    """A sequence that can only be written."""

    readable = False
    writable = True


class Counting(Sequence):
    """start, start + step, start + 2 * step, ..."""

    def __init__(self, start: Any, step: Any) -> None:
        super().__init__(start=start, step=step, dtype=start.dtype)

    def __getitem__(self, i: Any) -> Any:
        return self.start + cast(i, self.step.dtype) * self.step


def indices(count: int) -> Counting:
    """0, 1, 2, ..."""
    integer = index_dtype(count).type
    return Counting(integer(0), integer(1))


class Constant(Sequence):
    """One value at every index."""

    def __init__(self, value: Any, dtype: np.dtype) -> None:
        super().__init__(value=value, dtype=dtype)

    def __getitem__(self, i: Any) -> Any:
        return self.value


class Transformed(Sequence):
    """`routine(a[i], b[i], ...)`."""

    def __init__(self, routine: Any, *sources: Any) -> None:
        super().__init__(routine=routine, sources=sources, dtype=routine.dtype)

    def __getitem__(self, i: Any) -> Any:
        return self.routine(*[source[i] for source in self.sources])


class Converted(Sequence):
    """Another sequence, read and written as `dtype`."""

    def __init__(self, inner: Any, dtype: np.dtype) -> None:
        super().__init__(inner=inner, dtype=dtype)
        self._wrap(inner)

    def __getitem__(self, i: Any) -> Any:
        return cast(self.inner[i], self.dtype)

    def __setitem__(self, i: Any, item: Any) -> None:
        self.inner[i] = cast(item, self.inner.dtype)


def converted(sequence: Any, dtype: np.dtype) -> Any:
    """`sequence` as items of `dtype`."""
    return sequence if sequence.dtype == dtype else Converted(sequence, dtype)


def storing(sink: Any, dtype: np.dtype, name: str = "out") -> Any:
    """An output that takes items of `dtype`. As in NumPy, it may round them but not drop a fraction."""
    if hasattr(sink, "taking"):
        sink.took = dtype  # for a trace, which counts the bytes of the array that this stands in for
        return sink.taking(dtype)
    theirs = sink.dtype
    if theirs.names is not None and dtype.names is not None:
        fits = len(theirs.names) == len(dtype.names)
    else:
        integers = dtype.kind in "iu" and theirs.kind in "iu"
        fits = integers or (theirs.names is None and np.can_cast(dtype, theirs, "same_kind"))
    if not fits:
        raise TypeError(f"{name} holds {theirs}, which cannot take the result's {dtype} values")
    return converted(sink, dtype)


class Columns(Sequence):
    """Several sequences side by side. An item is a tuple with one member from each."""

    def __init__(self, *columns: Any, names: tuple[str, ...] | None = None, dtype: Any = None) -> None:
        dtype = bundle(*(column.dtype for column in columns), names=names) if dtype is None else dtype
        super().__init__(columns=columns, dtype=dtype)
        self._wrap(*columns)

    def __getitem__(self, i: Any) -> Any:
        return tuple([column[i] for column in self.columns])

    def __setitem__(self, i: Any, item: Any) -> None:
        for k, column in enumerate(self.columns):
            column[i] = item[k]


class Permuted(Sequence):
    """`inner[order[i]]`."""

    def __init__(self, inner: Any, order: Any) -> None:
        super().__init__(inner=inner, order=order, dtype=inner.dtype)
        self._wrap(inner)

    def __getitem__(self, i: Any) -> Any:
        return self.inner[self.order[i]]

    def __setitem__(self, i: Any, item: Any) -> None:
        self.inner[self.order[i]] = item

    def taking(self, dtype: np.dtype) -> Any:
        """This output, for items of `dtype`."""
        return Permuted(storing(self.inner, dtype), self.order)


def sliced(sequence: Any, positions: range) -> Any:
    """The items of `sequence` at `positions`."""
    if positions.start == 0 and positions.step == 1 and not isinstance(sequence, Buffer):
        return sequence
    if not isinstance(sequence, Buffer):
        return Permuted(sequence, Counting(np.int64(positions.start), np.int64(positions.step)))
    stride, first = sequence.strides[0], positions.start if positions else 0
    return sequence.view((len(positions),), (stride * positions.step,), first * stride)


class Within(Sequence):
    """The caller's indices, checked against a length. A negative one counts from the end."""

    def __init__(self, order: Any, length: int) -> None:
        super().__init__(order=order, length=np.int64(length), dtype=np.dtype(np.int64))

    def __getitem__(self, i: Any) -> Any:
        index = self.order[i]
        if index < -self.length or index >= self.length:
            raise OperatorError("an index of the permutation is outside the items that it picks from")
        return np.int64(index) + self.length if index < 0 else np.int64(index)


class Divider(Fused):
    """`n // divisor` for 0 <= n < limit. A GPU cannot divide integers; a multiply and a shift do instead."""

    def __init__(self, divisor: int, limit: int) -> None:
        if limit >= 2**31:
            super().__init__(divisor=np.int64(divisor), narrow=False)
            return
        shift = 31 + (divisor - 1).bit_length()
        magic = np.uint32(-(-(2**shift) // divisor))
        super().__init__(divisor=np.int32(divisor), narrow=True, magic=magic, shift=np.uint8(shift))

    def __call__(self, n: Any) -> Any:
        if not self.narrow:
            return cast(n, self.divisor.dtype) // self.divisor
        product = np.uint64(cast(n, self.magic.dtype)) * np.uint64(self.magic)
        return cast(product >> np.uint64(self.shift & 63), self.divisor.dtype)


class Unravel(Fused):
    """Splits a flat index into one index an axis. It needs no scratch memory, at any rank."""

    def __init__(self, shape: Shape) -> None:
        limit = math.prod(shape)
        dividers = tuple(Divider(size, limit) for size in reversed(shape[1:]))
        super().__init__(dividers=dividers, rank=len(shape), dtype=index_dtype(limit))

    def __call__(self, flat: Any) -> Any:
        rest, index = cast(flat, self.dtype), ()
        for divider in self.dividers:
            above = divider(rest)
            rest, index = above, (rest - above * divider.divisor, *index)  # type: ignore[assignment]
        return (rest, *index) if self.rank else ()


unraveller = lru_cache(maxsize=256)(Unravel)


class Flattened(Sequence):
    """An array of several axes, in C order."""

    def __init__(self, buffer: Buffer) -> None:
        super().__init__(buffer=buffer, unravel=unraveller(buffer.shape), dtype=buffer.dtype)
        self.writable = True

    def __getitem__(self, i: Any) -> Any:
        return self.buffer[self.unravel(i)]

    def __setitem__(self, i: Any, item: Any) -> None:
        self.buffer[self.unravel(i)] = item


def flattened(buffer: Any) -> Any:
    """Any buffer as a sequence, without a copy. A sequence is left as it is."""
    if not isinstance(buffer, Buffer) or len(buffer.shape) == 1:
        return buffer
    if not buffer.size:
        return buffer.view((0,), (buffer.stored.itemsize,))
    shape, (strides,) = merge_axes(buffer.shape, [buffer.strides])
    merged = buffer.view(shape, strides)
    return merged if len(shape) == 1 else Flattened(merged)
