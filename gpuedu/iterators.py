"""Lazy sequences. Any algorithm takes one where it takes a one-dimensional array.

A lazy sequence has no memory: the kernel works out each item as it reads it, or acts on each as it writes it.
They compose, and can be sliced. `np.asarray(lazy)` writes one out.
"""

from __future__ import annotations

import random
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from numbers import Integral
from typing import SupportsIndex

import numpy as np
from numpy.typing import DTypeLike

from gpuedu.interfaces import ArrayLike, Item, Items, UnaryOp
from gpuedu.memory.items import family, leaves, native
from gpuedu.memory.records import cast
from gpuedu.operators.functions import Routine
from gpuedu.recording import untraced
from gpuedu.runtime import sequences
from gpuedu.runtime.copying import copy_items
from gpuedu.runtime.inputs import Given, Recipe, take, take_row
from gpuedu.runtime.job import Job, Reach
from gpuedu.runtime.lazy_parts import Discard, Shuffled, TransformedOutput, Zipped

__all__ = ["Lazy", "constant", "counting", "discard", "permutation", "reverse", "shuffle", "transform", "zip"]


class Lazy(Recipe):
    """What the functions here return."""

    def __getitem__(self, index: SupportsIndex | slice) -> Item:
        positions = range(self.size)[index]
        if isinstance(positions, int):
            item = np.asarray(self[positions : positions + 1])
            return cast(item[0], item.dtype)
        return rearranged("slice", self, positions)

    def __iter__(self) -> Iterator[Item]:
        return (cast(item, item.dtype) for item in np.asarray(self))

    @property
    def dtype(self) -> np.dtype:
        """The type of the items."""
        with self._job(min(self.size, 1)) as job:
            return job.read(self).dtype

    @contextmanager
    def _job(self, size: int) -> Iterator[Job]:
        """Looking at a lazy sequence is no stage of any algorithm, so a trace leaves it out."""
        with untraced(), Job(self.kind, "cuda" if self.on_gpu else "cpu", size, self) as job:
            yield job

    def __array__(self, dtype: DTypeLike | None = None, copy: object = None) -> np.ndarray:
        with self._job(self.size) as job:
            source = job.read(self)
            result = job.empty(self.size, source.dtype, "items")
            copy_items(job.engine, source, result, self.size)
            return np.asarray(job.engine.fetch(result), dtype)

    def __repr__(self) -> str:
        return f"<lazy {self.kind} of {self.size:,} items>"


def _count(size: object) -> int:
    if isinstance(size, bool) or not isinstance(size, (int, Integral)):  # asking `Integral` is slow
        raise TypeError(f"size is the number of items; got {size!r}")
    if not 0 <= int(size) < 2**63:
        raise ValueError(f"size must be from 0 to 2**63 - 1; got {size}")
    return int(size)


def rearranged(kind: str, given: Given, positions: range) -> Lazy:
    """The items at `positions`."""

    def build(job: Job, reach: Reach) -> Items:
        return sequences.sliced(reach(given), positions)

    return Lazy(kind, len(positions), build, given, settings=(positions.start, positions.step))


def counting(size: int, start: Item = 0, step: Item = 1, dtype: DTypeLike | None = None) -> Lazy:
    """The numbers start, start + step, start + 2 * step, and so on.

    Parameters
    ----------
    size : int
        The number of items.
    start : number
    step : number
    dtype : dtype, optional
        By default, the type of `start + step`.

    Returns
    -------
    Lazy
        A sequence with no memory of its own. Its items are worked out inside the kernel that uses it.

    Raises
    ------
    ValueError
        If `size` is negative.

    Examples
    --------
    >>> np.asarray(ge.iterators.counting(4, start=10, step=5))
    array([10, 15, 20, 25])
    """
    steps = _whole_steps if type(start) is type(step) is int else _steps  # a cache would take -0.0 for 0.0
    first, stride = steps(start, step, None if dtype is None else np.dtype(dtype))
    build = lambda job, reach: sequences.Counting(first, stride)
    return Lazy("counting", _count(size), build, settings=(first, stride), writes=False)


def _steps(start: Item, step: Item, dtype: np.dtype | None) -> tuple[Item, Item]:
    """`start` and `step` as numbers of the sequence's type."""
    if dtype is None and type(start) is type(step) is int:
        dtype = np.dtype(np.int64)  # in a browser, NumPy would choose 32 bits
    dtype = np.result_type(start, step) if dtype is None else native(dtype)
    if family(dtype) not in "iufc":
        raise TypeError(f"counting needs numbers; got {dtype}")
    if dtype.kind in "iu" and (start != int(start) or step != int(step)):
        raise ValueError(f"{dtype} cannot count from {start} in steps of {step}. Leave dtype out.")
    return dtype.type(start), cast(step, dtype)


_whole_steps = lru_cache(maxsize=64)(_steps)


def constant(size: int, value: Item, dtype: DTypeLike | None = None) -> Lazy:
    """One value, repeated.

    Parameters
    ----------
    size : int
        The number of items.
    value : item
    dtype : dtype, optional
        By default, the value's own.

    Returns
    -------
    Lazy
        A sequence with no memory of its own. Its items are worked out inside the kernel that uses it.

    Raises
    ------
    ValueError
        If `size` is negative.

    Examples
    --------
    >>> ge.scan(ge.iterators.constant(4, 2), np.add)
    array([2, 4, 6, 8])
    """
    dtype = native(np.asarray(value).dtype if dtype is None else np.dtype(dtype))
    leaves(dtype)
    item = cast(value, dtype)
    return Lazy(
        "constant",
        _count(size),
        lambda job, reach: sequences.Constant(item, dtype),
        settings=(item,),
        writes=False,
    )


def transform(items: ArrayLike, function: UnaryOp, dtype: DTypeLike | None = None) -> Lazy:
    """As an input, `function(items[i])`. As an output, `items[i] = function(result)`.

    Parameters
    ----------
    items : 1-D array or lazy sequence
    function : function of one item
    dtype : dtype, optional
        What an input's items are converted to.

    Returns
    -------
    Lazy
        A sequence with no memory of its own. Its items are worked out inside the kernel that uses it.

    Raises
    ------
    ValueError
        If `items` does not have one axis.

    Examples
    --------
    >>> ge.reduce(ge.iterators.transform([1, 2, 3], lambda x: x * x), np.add)
    np.int64(14)
    """
    given = take(items, "items")
    if not callable(function):
        raise TypeError("the items come first and then the function, as in transform(items, lambda x: x * x)")

    def build(job: Job, reach: Reach) -> Items:
        op, inner = job.operator(function), reach(given)  # in this order, for an output that it also reads
        if reach.writing:
            return TransformedOutput(inner, op)
        result = job.result_dtype(op, [inner], given.size) if dtype is None else native(np.dtype(dtype))
        return sequences.Transformed(Routine(op, (inner.dtype,), result), inner)

    return Lazy("transform", given.size, build, given, settings=(function, dtype))


@cache
def _field_names(count: int) -> tuple[str, ...]:
    return tuple(f"f{k}" for k in range(count))


def zip(*columns: ArrayLike, **named: ArrayLike) -> Lazy:
    """Sequences of one length, side by side. Each item is a struct.

    Parameters
    ----------
    *columns : 1-D arrays or lazy sequences
        They become the fields f0, f1, and so on.
    **named : 1-D arrays or lazy sequences
        They become fields with these names.

    Returns
    -------
    Lazy
        A sequence with no memory of its own. Its items are worked out inside the kernel that uses it.

    Raises
    ------
    ValueError
        If the lengths differ.

    Examples
    --------
    >>> days = ge.iterators.zip(day=[1, 2, 3], rain=[0, 7, 4])
    >>> ge.reduce(days, lambda a, b: b if b.rain > a.rain else a)
    (day=2, rain=7)
    """
    names = _field_names(len(columns)) + tuple(named)
    parts = list(map(take_row, (*columns, *named.values()), names))
    if len({part.size for part in parts}) != 1:
        raise ValueError(
            f"zip needs one or more sequences of one length; got lengths {[p.size for p in parts]}"
        )

    def build(job: Job, reach: Reach) -> Items:
        return Zipped(*[reach(part) for part in parts], names=names)

    return Lazy("zip", parts[0].size, build, *parts, settings=tuple(named))


def permutation(items: ArrayLike, indices: ArrayLike) -> Lazy:
    """`items[indices[i]]`: a gather as an input, and a scatter as an output.

    Parameters
    ----------
    items : 1-D array or lazy sequence
    indices : 1-D array of integers
        In an output, no index may repeat.

    Returns
    -------
    Lazy
        A sequence with no memory of its own. Its items are worked out inside the kernel that uses it.

    Raises
    ------
    TypeError
        If the indices are not integers.

    Examples
    --------
    >>> np.asarray(ge.iterators.permutation([10, 20, 30], [2, 0]))
    array([30, 10])
    """
    given, order = take_row(items, "items"), take_row(indices, "indices")

    def build(job: Job, reach: Reach) -> Items:
        positions = job.read(order, "indices")
        if order.size and positions.dtype.kind not in "iu":
            raise TypeError(f"indices must be integers; got {positions.dtype}")
        return sequences.Permuted(reach(given), sequences.Within(positions, given.size))

    return Lazy("permutation", order.size, build, given, order, settings=())


def reverse(items: ArrayLike) -> Lazy:
    """The items from last to first, as an input or an output.

    Parameters
    ----------
    items : 1-D array or lazy sequence

    Returns
    -------
    Lazy
        A sequence with no memory of its own. Its items are worked out inside the kernel that uses it.

    Raises
    ------
    ValueError
        If `items` does not have one axis.

    Examples
    --------
    >>> ge.scan(ge.iterators.reverse([1, 2, 3]), np.add)
    array([3, 5, 6])
    """
    given = take_row(items, "items")
    return rearranged("reverse", given, range(given.size)[::-1])


def shuffle(items: ArrayLike, seed: int = 0) -> Lazy:
    """The items in a scrambled order.

    Parameters
    ----------
    items : 1-D array, lazy sequence or int
        A number n stands for the items 0 to n - 1.
    seed : int
        The same seed gives the same order.

    Returns
    -------
    Lazy
        A sequence with no memory of its own. Its items are worked out inside the kernel that uses it.

    Raises
    ------
    ValueError
        If `items` does not have one axis.

    Examples
    --------
    >>> ge.radix_sort(ge.iterators.shuffle(5, seed=1))
    array([0, 1, 2, 3, 4])
    """
    given = counting(int(items)) if isinstance(items, Integral) else take_row(items, "items")
    chance = random.Random(int(seed))
    order = Shuffled(given.size, [chance.getrandbits(64) for _ in range(6)])
    build = lambda job, reach: sequences.Permuted(reach(given), order)
    return Lazy("shuffle", given.size, build, given, settings=(int(seed),), writes=False)


def discard(size: int) -> Lazy:
    """An output that drops whatever is written to it.

    Parameters
    ----------
    size : int
        The number of items.

    Returns
    -------
    Lazy
        A sequence with no memory of its own. Its items are worked out inside the kernel that uses it.

    Raises
    ------
    ValueError
        If `size` is negative.

    Examples
    --------
    >>> values = np.zeros(3, int)
    >>> _ = ge.merge_sort([30, 10, 20], values=[0, 1, 2], out=(ge.iterators.discard(3), values))
    >>> values
    array([1, 2, 0])
    """
    return Lazy(
        "discard",
        _count(size),
        lambda job, reach: Discard(np.dtype(np.uint8)),
        reads=False,
        settings=(),
    )
