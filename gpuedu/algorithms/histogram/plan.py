"""`ge.histogram`."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from gpuedu.algorithms.histogram.kernels import HISTOGRAM, CountTile
from gpuedu.algorithms.lower_bound import Bounds
from gpuedu.algorithms.reduce import reduce_rounds, tile_for
from gpuedu.engines.transfers import to_host
from gpuedu.interfaces import Array, ArrayLike, Item, Items, UnaryOp
from gpuedu.memory.items import bundle, family, finfo
from gpuedu.memory.records import cast
from gpuedu.operators.functions import Operator, Routine
from gpuedu.operators.fused import Fused
from gpuedu.runtime.copying import copy_items
from gpuedu.runtime.inputs import take
from gpuedu.runtime.job import Job
from gpuedu.runtime.orders import default_less
from gpuedu.runtime.replay import replayed
from gpuedu.runtime.sequences import Columns, Transformed, converted, sliced
from gpuedu.runtime.tiles import THREADS, checked_size, tile_count

_INT32 = np.dtype(np.int32)
MOST_BINS = 2**30
_LIMITS = 4  # the numbers that `_limits` gives


class _EvenBin(Fused):
    """Finds an item's bin by a multiplication. Within `margin` of an edge, it compares the item with the edges."""

    def __call__(self, x: Item) -> Item:
        low, high, scale, margin = self.limits[0], self.limits[1], self.limits[2], self.limits[3]
        if not (x >= low) & (x <= high):
            return np.int32(-1)
        position = (x - low) * scale
        number, fraction = cast(position, _INT32), position - np.floor(position)
        if (fraction > margin) & (fraction < 1 - margin):
            return number
        number = np.maximum(np.minimum(number, self.last), 0)
        while x < self.edges[number]:
            number -= 1
        while number < self.last and x >= self.edges[number + 1]:
            number += 1
        return number


class _SearchedBin(Fused):
    def __call__(self, x: Item) -> Item:
        if not (x >= self.low) & (x <= self.high):
            return np.int32(-1)
        return np.minimum(np.int32(self.search.find(x) - 1), self.last)


@replayed
def histogram(
    items: ArrayLike,
    bins: object = 10,
    range: tuple[object, object] | None = None,
    *,
    key: UnaryOp | None = None,
    engine: str | None = None,
    tile: int | None = None,
) -> Array:
    """Count the items that fall in each bin, as `np.histogram` does.

    A bin holds its left edge, and the last holds its right edge too. Other items, and NaN, are not counted.

    Parameters
    ----------
    items : array or lazy sequence
    bins : int or 1-D array
        A number of equal bins, or their edges.
    range : (low, high), optional
        What equal bins cover. By default, from the least item to the greatest.
    key : function of one item, optional
        The number to count, for each item.
    engine : {"cpu", "sim", "cuda"}, optional
        Where to run. By default, where the data is.
    tile : int, optional
        How many items one block takes. A small tile makes a trace easy to read.

    Returns
    -------
    array of int64
        The counts, without the edges.

    Raises
    ------
    ValueError
        If the edges do not rise, or the range is not finite.
    TypeError
        If the items are not real numbers.

    Examples
    --------
    >>> ge.histogram([1, 2, 2, 9], bins=3, range=(0, 9))
    array([3, 0, 1])
    """
    given, size = take(items, "items"), checked_size(tile, least=1)
    n = given.size
    with Job("histogram", engine, n, given) as job:
        source = job.read(given)
        if key is not None:
            function = job.operator(key)
            source = Transformed(
                Routine(function, (source.dtype,), job.result_dtype(function, [source], n)), source
            )
        if family(source.dtype) not in "biuf":
            raise TypeError(
                f"a histogram needs real numbers, and these are {source.dtype}. Pass key= to get one."
            )
        job.record("input", "input", {"items": (source, n)})
        if isinstance(bins, Integral) and range is None and n:
            bin_of, edges = _bins_of_the_items_range(job, source, n, _checked_count(bins))
        else:
            bin_of, edges = _given_bins(job, _edges(source.dtype, bins, range), isinstance(bins, Integral))
        source, count = converted(source, edges.dtype), len(edges) - 1
        job.record("find each item's bin", "bins", {"bins": (Transformed(bin_of, source), n)}, edges=edges)

        counts, slots = (
            job.empty(count, np.dtype(np.int64), "counts", zeroed=True),
            1024 if count <= 1024 else 8192,
        )
        default = CountTile(THREADS * 8 * (32 if n > 2**24 else 2), THREADS, 8, slots)
        shape = default if size is None else CountTile(size, min(size, THREADS), 1, slots)
        job.launch(HISTOGRAM, tile_count(n, shape.size), shape, source, n, bin_of, count, counts)
        job.record("count", "histogram", {"counts": (counts, count)}, edges=edges, tile=shape.size)
        job.settle()
        return job.deliver(counts)


def _checked_count(bins: Integral) -> int:
    if not 1 <= int(bins) <= MOST_BINS:
        raise ValueError(f"bins must be from 1 to {MOST_BINS:,}; got {bins}")
    return int(bins)


def _edges(dtype: np.dtype, bins: Any, span: Any, ends: Any = ()) -> np.ndarray:
    """The edges that NumPy would use for items with these `ends`, in the type in which it would compare them."""
    if isinstance(bins, Integral):
        items = np.array(ends, np.uint8 if dtype.kind == "b" else dtype)
        edges = np.histogram_bin_edges(items, _checked_count(bins), span)
    else:
        edges = to_host(list(bins) if isinstance(bins, tuple) else bins)
        is_row = edges.ndim == 1 and len(edges) >= 2 and family(edges.dtype) in "iuf"
        if not is_row or not (edges[:-1] <= edges[1:]).all():
            raise ValueError("bins must be a count, or two or more edges in rising order")
    return edges.astype(np.result_type(dtype, edges.dtype))  # type: ignore[no-any-return]


def _limits(edges: np.ndarray) -> tuple[Item, ...]:
    """The two ends of even bins, and the scale and margin of `_EvenBin`. With a scale of 0, the edges always decide."""
    number = edges.dtype.type
    with np.errstate(all="ignore"):
        scale = number(len(edges) - 1) / (edges[-1] - edges[0])
        scale = scale if scale < np.inf else number(0)
        # The product never falls as x rises, so it is enough to measure its rounding error at the edges.
        error = np.maximum.reduce(abs((edges - edges[0]) * scale - np.arange(float(len(edges)))))
        return edges[0], edges[-1], scale, number(2 * error + finfo(edges.dtype).eps)


def _given_bins(job: Job, edges: np.ndarray, even: bool) -> tuple[Routine, np.ndarray]:
    table, last = job.engine.table(edges, "edges"), np.int32(len(edges) - 2)
    binning: Fused
    if even:
        binning = _EvenBin(edges=table, limits=_limits(edges), last=last)
    else:
        search = Bounds(table, len(edges), None, default_less(edges.dtype), upper=True)
        binning = _SearchedBin(search=search, low=edges[0], high=edges[-1], last=last)
    return Routine(binning, (edges.dtype,), _INT32), edges


def _bins_of_the_items_range(job: Job, items: Items, n: int, bins: int) -> tuple[Routine, np.ndarray]:
    """One reduce finds the least and the greatest item. The host works the edges out, and leaves them in a table."""
    engine, own = job.engine, items.dtype
    dtype, pair = _edges(own, 1, None, (0, 1)).dtype, bundle(own, own)
    widest = Routine(
        Operator(lambda a, b: (np.minimum(a[0], b[0]), np.maximum(a[1], b[1]))), (pair, pair), pair
    )
    ends, found = engine.small(1, pair, "ends"), engine.notes(_LIMITS + bins + 1, dtype, "edges")
    with job.unrecorded():
        twice = Columns(items, items)
        reduce_rounds(job, n, tile_for(twice, widest), twice, widest, ends)
    job.settle()

    def work_out() -> None:
        both = engine.fetch(ends)[0]
        low, high = both[0], both[1]
        if not (np.isfinite(low) and np.isfinite(high)):
            raise ValueError(f"the items run from {low} to {high}, which cannot be split evenly. Pass range.")
        edges = np.linspace(low, high, bins + 1, dtype=dtype)  # a quarter of the time of `_edges`
        if np.count_nonzero(edges[:-1] < edges[1:]) < bins:  # NumPy widens or refuses so narrow a range
            edges = _edges(own, bins, None, (low, high))
        found.owner[_LIMITS:] = edges
        found.owner[:_LIMITS] = _limits(edges)

    engine.on_host(work_out)
    table = job.empty(found.size, dtype, "edges")
    copy_items(engine, found, table, found.size)
    # The next call must not write `found` until the copy has finished.
    job.check(partial(_after, engine.fetch_later(found)))
    binning = _EvenBin(edges=sliced(table, range(_LIMITS, found.size)), limits=table, last=np.int32(bins - 1))
    return Routine(binning, (dtype,), _INT32), found.owner[_LIMITS:]


def _after(wait: Callable[[], object]) -> None:
    wait()
