"""`ge.segmented_sort`.

With a trace or a `tile`, it is simply one merge sort of all the items, by their segment first and their key second.
"""

from __future__ import annotations

import numpy as np

from gpuedu.algorithms.lower_bound import Bounds
from gpuedu.algorithms.merge_sort.plan import (
    disagreement_flag,
    merge_tile,
    ordering_for,
    require_agreement,
    sort,
)
from gpuedu.algorithms.segmented_sort.kernels import SORT_SEGMENTS
from gpuedu.algorithms.segmented_sort.rounds import MERGE_PIECES, SHARE_OUT
from gpuedu.interfaces import Array, ArrayLike, Comparator, Item, Items, UnaryOp
from gpuedu.memory.items import packed_size
from gpuedu.operators.functions import Operator, Routine
from gpuedu.operators.fused import Fused
from gpuedu.runtime.indexing import index_dtype
from gpuedu.runtime.inputs import take_row
from gpuedu.runtime.job import Job
from gpuedu.runtime.orders import default_less
from gpuedu.runtime.replay import replayed_at_any_size
from gpuedu.runtime.segments import LONG, UNSOUND, answering, first_empty, read_offsets, survey
from gpuedu.runtime.sequences import converted, indices, sliced
from gpuedu.runtime.sorting import Arguments, Sorting
from gpuedu.runtime.tiles import checked_size, tile_count

_INT64 = np.dtype(np.int64)


class _WithinSegments(Fused):
    """Orders items by their segment, which travels last in each item, and then by `ordering`."""

    def __call__(self, a: Item, b: Item) -> Item:
        return bool(self.ordering(a, b)) if a[-1] == b[-1] else bool(a[-1] < b[-1])


@replayed_at_any_size
def segmented_sort(
    keys: ArrayLike,
    offsets: ArrayLike,
    less: Comparator | None = None,
    *,
    values: ArrayLike | None = None,
    key: UnaryOp | None = None,
    descending: bool = False,
    out: Array = None,
    check: bool = True,
    engine: str | None = None,
    tile: int | None = None,
) -> Array:
    """Sort each segment of the keys. The sort is stable.

    Parameters
    ----------
    keys : 1-D array or lazy sequence
    offsets : 1-D array of integers
        Segment k is from `offsets[k]` to `offsets[k + 1]`. They rise from 0 to the number of items.
    less : function of two keys, optional
        Whether the first goes before the second. Write `<`, never `<=`. By default, NumPy's order.
    values : 1-D array, optional
        One value for each key, which moves with it.
    key : function of one item, optional
        What to sort each item by.
    descending : bool
        Whether the largest comes first. Equal keys still keep their order.
    out : array, optional
        Where to write the result. With `values`, a pair of arrays.
    check : bool
        Whether to try the laws on your own items first.
    engine : {"cpu", "sim", "cuda"}, optional
        Where to run. By default, where the data is.
    tile : int, optional
        How many items one block takes. A small tile makes a trace easy to read.

    Returns
    -------
    array, or a pair of arrays
        The sorted keys, or `(keys, values)`.

    Raises
    ------
    ValueError
        If the offsets do not rise from 0 to the number of items.
    LawError
        If `less` is not a strict weak order on these items.
    OperatorError
        If a function of yours cannot run on a GPU, or fails on an item.

    Examples
    --------
    >>> ge.segmented_sort([3, 1, 5, 4, 1], [0, 2, 5])
    array([1, 3, 1, 4, 5])
    """
    arguments, cuts, size = (
        Arguments(keys, values, out),
        take_row(offsets, "offsets"),
        checked_size(tile, least=1),
    )
    n, count = arguments.size, cuts.size - 1
    with Job("segmented_sort", engine, max(n, count), *arguments.arrays, cuts) as job:
        bounds = read_offsets(job, cuts, n)
        if n and count and size is None and not job.recorder:
            sorting = Sorting(job, arguments, key)
            return _sort_by_tiles(sorting, bounds, count, *ordering_for(sorting, less, descending, check))
        first_empty(job, bounds, count, n)
        numbers = Bounds(
            sliced(bounds, range(1, count + 1)), count, indices(n), default_less(_INT64), upper=True
        )
        sorting = Sorting(job, arguments, key, {"segments": converted(numbers, index_dtype(count))})
        ordering, suspect = ordering_for(sorting, less, descending, check)
        return sort(sorting, _WithinSegments(ordering=ordering), suspect, size)


def _sort_by_tiles(
    sorting: Sorting, offsets: Items, count: int, ordering: Fused, suspect: Operator | None
) -> Array:
    job, n, items = sorting.job, sorting.size, sorting.items
    less = Routine(ordering, (items.dtype, items.dtype), np.dtype(bool))
    tile = merge_tile(None, packed_size(items.dtype), n)
    short = tile.size // 5
    step = tile.size - short
    tiles, rounds = tile_count(n, step), 0

    def read_notes(notes: np.ndarray) -> None:
        nonlocal rounds
        if notes[UNSOUND]:
            first_empty(job, offsets, count, n)
        rounds = int(np.flatnonzero(notes)[-1]) - LONG + 1

    firsts, notes = survey(job, offsets, count, n, step, answering(True), short)
    job.check_notes(notes, read_notes, early=True)
    here, there = sorting.result_and_spare()
    disagreed = disagreement_flag(job, suspect)
    job.launch(SORT_SEGMENTS, tiles, tile, items, n, offsets, firsts, step, short, less, here, disagreed)
    job.settle()

    # The rounds come in twos, which bring the long segments back to where the short ones have stayed.
    shares = job.empty(10 * tiles if rounds else 0, index_dtype(2 * n), "shares")
    cutters = tile._replace(threads=min(tile.threads, 32))
    for number in range(rounds + rounds % 2):
        where = (offsets, firsts, step, short, 1 << number, 1 << (number - number % 2))
        blocks = tile_count(2 * tiles, cutters.threads)
        job.launch(SHARE_OUT, blocks, cutters, here, 2 * tiles, *where, less, shares, disagreed)
        job.launch(MERGE_PIECES, 2 * tiles, tile, here, 2 * tiles, shares, less, there, disagreed)
        here, there = there, here
    if suspect:
        require_agreement(sorting, disagreed, suspect)
    return sorting.finish()
