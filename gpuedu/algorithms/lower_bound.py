"""`lower_bound` and `upper_bound`: a binary search for each query, as a transform."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpuedu.interfaces import Array, ArrayLike, Comparator, Item, Items
from gpuedu.memory.buffers import Buffer
from gpuedu.operators.functions import Routine
from gpuedu.operators.fused import Fused
from gpuedu.runtime.copying import copy_items
from gpuedu.runtime.extra_blocks import Rider
from gpuedu.runtime.indexing import Length
from gpuedu.runtime.inputs import take, take_output, take_row
from gpuedu.runtime.job import Job
from gpuedu.runtime.law_checks import require_order
from gpuedu.runtime.orders import default_less
from gpuedu.runtime.replay import replayed
from gpuedu.runtime.sampling import IN_FULL_UP_TO, Spread, sample
from gpuedu.runtime.sequences import Permuted, Sequence, converted, flattened, storing

_INT64 = np.dtype(np.int64)
SAMPLE = 48  # items, of which the order is checked
DENSE_FROM = 2**20  # items. A strided view of so many is copied first, so that more of it fits in the cache


class Bounds(Sequence):
    """For each query, how many of the sorted items go before it. With `upper`, equal items are counted too."""

    def __init__(self, items: Items, size: int, queries: Items | None, less: Comparator, upper: bool) -> None:
        super().__init__(
            items=items, size=Length(size), queries=queries, less=less, upper=upper, dtype=_INT64
        )

    def __getitem__(self, i: int) -> Item:
        return self.find(self.queries[i])

    def find(self, query: Item) -> Any:
        """The binary search."""
        low, high = np.int64(0), self.size.value
        while low < high:
            middle = (low + high) >> 1
            item = self.items[middle]
            if not self.less(query, item) if self.upper else self.less(item, query):
                low = middle + 1
            else:
                high = middle
        return low


def _search(
    name: str,
    items: ArrayLike,
    queries: ArrayLike,
    less: Comparator | None,
    out: Array,
    check: bool,
    engine: str | None,
) -> Any:
    table, asked, target = take_row(items, "items"), take(queries, "queries"), take_output(out, "out")
    n, m = table.size, asked.size
    with Job(name, engine, m, table, asked, target) as job:
        source, wanted = job.read(table), job.read(asked, "queries")
        if less is None:
            common = (
                source.dtype if source.dtype == wanted.dtype else np.result_type(source.dtype, wanted.dtype)
            )
            source, wanted, compare = (
                converted(source, common),
                converted(wanted, common),
                default_less(common),
            )
        else:
            compare = job.operator(less)
        if check:
            if less is not None and source.dtype == wanted.dtype:
                require_order(job, compare, source, n)
            if less is None or source.dtype == wanted.dtype:
                _require_sorted(job, compare, source, n)
        result = job.output(target, asked.shape, _INT64)
        job.record("input", "input", {"items": (source, n), "queries": (wanted, m)})
        if isinstance(table, Buffer) and table.strides != (table.stored.itemsize,) and DENSE_FROM <= n <= m:
            source, strided = job.empty(n, source.dtype, "a dense copy of the items"), source
            copy_items(job.engine, strided, source, n)
        bounds = Bounds(source, n, wanted, compare, name == "upper_bound")
        job.last_run = copy_items(job.engine, bounds, storing(flattened(result), _INT64), m, per_thread=1)
        if result.readable:
            job.record("search", "search", {"positions": (flattened(result), m)}, upper=name == "upper_bound")
        job.settle()
        return job.deliver(result, out)


class _NotingDisorder(Fused):
    """Notes whether item k + 1 of a sample goes before item k. The sample is in runs of four."""

    def __call__(self, k: int) -> None:
        if k & 3 != 3 and self.less(self.sample[k + 1], self.sample[k]):
            self.note[0] = np.int32(1)


def _require_sorted(job: Job, less: Comparator, items: Items, n: int) -> None:
    def check(seen: list[Item]) -> None:
        with np.errstate(all="ignore"):
            for k in range(len(seen) - 1):
                if (len(seen) == n or k % 4 != 3) and less(seen[k + 1], seen[k]):
                    raise ValueError(
                        f"the items are not sorted: {seen[k]} comes just before {seen[k + 1]}. "
                        "A binary search needs them in order, so sort them first with the same comparator."
                    )

    if not job.engine.on_gpu or n <= IN_FULL_UP_TO:
        values = sample(job, items, n, SAMPLE)
        return job.check(lambda: check(values()))
    # The GPU checks the sample first. The host would need longer for it than the GPU needs for the whole search.
    note, picked = job.engine.notes(1, np.dtype(np.int32), "note"), Permuted(items, Spread(n))
    job.send_rider()
    job.rider = Rider(SAMPLE, Routine(_NotingDisorder(sample=picked, less=less, note=note), (_INT64,), None))
    job.check_notes(note, lambda _: check(sample(job, items, n, SAMPLE)()))
    return job.send_rider()


@replayed
def lower_bound(
    items: ArrayLike,
    queries: ArrayLike,
    less: Comparator | None = None,
    *,
    out: Array = None,
    check: bool = True,
    engine: str | None = None,
) -> Array:
    """For each query, the first place in the sorted `items` where it could go. This is a binary search.

    Parameters
    ----------
    items : 1-D array
        Sorted by `less`.
    queries : array of any shape
    less : function of two keys, optional
        Whether the first goes before the second. Write `<`, never `<=`. By default, NumPy's order.
    out : array, optional
        Where to write the result.
    check : bool
        Whether to try, on a sample, that the items are sorted and that `less` is an order.
    engine : {"cpu", "sim", "cuda"}, optional
        Where to run. By default, where the data is.

    Returns
    -------
    array of int64
        The places, in the shape of `queries`.

    Raises
    ------
    ValueError
        If the items are seen not to be sorted.
    LawError
        If `less` is not a strict weak order on these items.

    Examples
    --------
    >>> ge.lower_bound([1, 3, 3, 8], [3, 4])
    array([1, 3])
    """
    return _search("lower_bound", items, queries, less, out, check, engine)


@replayed
def upper_bound(
    items: ArrayLike,
    queries: ArrayLike,
    less: Comparator | None = None,
    *,
    out: Array = None,
    check: bool = True,
    engine: str | None = None,
) -> Array:
    """For each query, the last place in the sorted `items` where it could go. This is a binary search.

    Parameters
    ----------
    items : 1-D array
        Sorted by `less`.
    queries : array of any shape
    less : function of two keys, optional
        Whether the first goes before the second. Write `<`, never `<=`. By default, NumPy's order.
    out : array, optional
        Where to write the result.
    check : bool
        Whether to try, on a sample, that the items are sorted and that `less` is an order.
    engine : {"cpu", "sim", "cuda"}, optional
        Where to run. By default, where the data is.

    Returns
    -------
    array of int64
        The places, in the shape of `queries`.

    Raises
    ------
    ValueError
        If the items are seen not to be sorted.
    LawError
        If `less` is not a strict weak order on these items.

    Examples
    --------
    >>> ge.upper_bound([1, 3, 3, 8], [3, 4])
    array([3, 3])
    """
    return _search("upper_bound", items, queries, less, out, check, engine)
