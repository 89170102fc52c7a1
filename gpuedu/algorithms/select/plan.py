"""`ge.select` and `ge.partition`: an exclusive scan of flags gives each kept item its place.

The flags, their scan and the scatter are one kernel, so only the result has an array.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from gpuedu.algorithms.scan.lookback import ScanTile
from gpuedu.algorithms.scan.plan import addition, new_board, scan_tile
from gpuedu.algorithms.select.kernels import COMPACT
from gpuedu.engines.vocabulary import WARP
from gpuedu.interfaces import Array, ArrayLike, Item, Items, Predicate
from gpuedu.memory.items import bundle, packed_size
from gpuedu.memory.records import cast
from gpuedu.operators.functions import Routine
from gpuedu.operators.fused import Fused
from gpuedu.runtime.accumulators import constant
from gpuedu.runtime.copying import copy_items
from gpuedu.runtime.indexing import index_dtype
from gpuedu.runtime.inputs import Given, take_row
from gpuedu.runtime.job import Job
from gpuedu.runtime.lazy_parts import Discard
from gpuedu.runtime.replay import replayed
from gpuedu.runtime.sequences import Columns, Sequence, sliced, storing
from gpuedu.runtime.tiles import Tile, checked_size, choose_tile, tile_count

_BOOL, _INT64 = np.dtype(bool), np.dtype(np.int64)
_OFFSET = Discard(np.dtype(np.uint16))
MOST_ROWS = WARP  # the rows that one warp can take, as each lane keeps one row's flags
THREADS, RESIDENT = 512, 3
BYTES_AT_ONCE = 32  # the bytes that a thread reads before it waits for any
LARGE = 2**21  # items


class Into(NamedTuple):
    """The caller's own outputs, each with room for all the items; and where the counts of the kept ones go."""

    outs: tuple[Given, ...]
    counts: Given


class _InGroup(Fused):
    """Whether an item passes `test`, if there is one, and none of the `earlier` tests."""

    def __call__(self, i: int, item: Item) -> Item:
        for test in self.earlier:
            if test(item):
                return np.False_
        return np.True_ if self.test is None else self.test(item)


class _Groups(Sequence):
    """For a trace: the number of the first of `keeps` that holds for each item, or one more than the last."""

    def __getitem__(self, i: int) -> Item:
        for number, keeps in enumerate(self.keeps):
            if keeps(i, self.items[i]):
                return np.int8(number)
        return np.int8(len(self.keeps))


class _Flags(Sequence):
    """For a trace: 1 if an item is in group 0. If `dtype` is a pair, such flags for groups 0 and 1."""

    def __getitem__(self, i: int) -> Item:
        group = self.groups[i]
        return cast((group == 0, group == 1) if self.dtype.names else group == 0, self.dtype)


def _tile(size: int | None, item_bytes: int, n: int, index: np.dtype) -> ScanTile:
    """Choose the tile. A small input gets smaller tiles, so that it is spread over more blocks."""
    if size is not None:
        choose_tile(size, 4, 8, 1)  # which refuses one that is too large
        threads = min(tile_count(size, WARP), 12) * WARP
        return scan_tile(Tile.of(threads, tile_count(size, threads))._replace(size=size), index)
    at_once = 1 << max(1, min(16, BYTES_AT_ONCE // item_bytes)).bit_length() - 1
    shape = Tile.of(THREADS, MOST_ROWS if n > LARGE else at_once)._replace(width=at_once, resident=RESIDENT)
    held = 16 if item_bytes <= 4 else at_once  # more would not fit in a thread's registers
    return scan_tile(shape, index)._replace(held=min(held, shape.per_thread))


def compact(
    job: Job, items: Items, n: int, keeps: list[Fused], outs: list[Items], counts: Items, size: int | None
) -> None:
    """Put the items for which `keeps[k](i, item)` in `outs[k]`, and their number in `counts[k]`, for k of 0 and 1.

    With one test and two outputs, the second gets the other items.
    """
    index, dropped = index_dtype(n), Discard(items.dtype)
    tile = _tile(size, packed_size(items.dtype), n, index)
    tiles, tests = tile_count(n, tile.size), [Routine(own, (_INT64, items.dtype), _BOOL) for own in keeps]
    counted = min(len(tests), 2)
    groups = _Groups(items=items, keeps=tuple(tests[:counted]), dtype=np.dtype(np.int8))
    flags = _Flags(groups=groups, dtype=index if counted == 1 else bundle(index, index))
    job.record("flag each item", "flags", {"flags": (flags, n), "groups": (groups, n)})
    places = [job.empty(n, index, "places") if job.recorder else Discard(index) for _ in tests]
    for k, test in enumerate(tests):
        rest = outs[1] if len(outs) == 2 else dropped
        count = sliced(counts, range(k, k + 1)) if k < counted else Discard(_INT64)
        board = new_board(job, tile, tiles)
        written = outs[k], int(rest is not dropped), rest, places[k], count
        job.launch(COMPACT, tiles, tile, items, n, tiles, test, addition(index), board, _OFFSET, *written)
    if not n:
        copy_items(job.engine, constant(0, _INT64), counts, counted)
    job.record(
        "scan the flags", "places", {"places": (places[0] if counted == 1 else Columns(*places[:2]), n)}
    )


def outputs_for(
    job: Job, sources: list[Items], n: int, tests: int, into: Into | None
) -> tuple[list[Items], Any]:
    """An output for the items of each of `sources`, and one for the counts."""
    if into is None:
        return [job.empty(n, own.stored, "out") for own in sources], job.room_for_counts(tests)
    outs = [storing(job.write(out), own.dtype) for out, own in zip(into.outs, sources, strict=True)]
    return outs, storing(job.write(into.counts, whole=True), _INT64)


@replayed
def in_groups(
    name: str, items: ArrayLike, groups: int, *tests: Predicate, engine: str | None = None,
    tile: int | None = None, into: Into | None = None,
) -> tuple[Array, ...] | None:  # fmt: skip
    """Each group, at the start of an array as long as the input; and then how many items passed each test."""
    given, size = take_row(items, "items"), checked_size(tile)
    n = given.size
    if not all(map(callable, tests)):
        raise TypeError(f"{name} takes a function of one item, such as `lambda x: x > 2`, and not a mask")
    with Job(name, engine, n, given, *((*into.outs, into.counts) if into else ())) as job:
        source = job.read(given)
        routines = [Routine(job.operator(test), (source.dtype,), _BOOL) for test in tests]
        # A third group needs its own pass, as its places are not known until the other two are counted.
        own_tests = [*routines, None] if groups == 3 else routines
        keeps: list[Fused] = [
            _InGroup(earlier=tuple(routines[:k]), test=own) for k, own in enumerate(own_tests)
        ]
        outs, counts = outputs_for(job, [source] * groups, n, len(tests), into)
        job.record("input", "input", {"items": (source, n)})
        compact(job, source, n, keeps, outs, counts, size)
        if into:
            return None
        passed = job.counted(counts)
        names = ("selected", "rest") if groups < 3 else ("first", "second", "rest")
        if job.recorder:
            sizes = zip(outs, [*passed, n - sum(passed)], strict=False)
            job.record("scatter", "compact", dict(zip(names, sizes, strict=False)))
        return *map(job.deliver, outs), passed


def select(items: ArrayLike, keep: Predicate, *, engine: str | None = None, tile: int | None = None) -> Array:
    """Keep the items that pass a test, in their order (stream compaction).

    Parameters
    ----------
    items : 1-D array or lazy sequence
    keep : function of one item
        The test.
    engine : {"cpu", "sim", "cuda"}, optional
        Where to run. By default, where the data is.
    tile : int, optional
        How many items one block takes. A small tile makes a trace easy to read.

    Returns
    -------
    array
        The items that were kept.

    Raises
    ------
    TypeError
        If `keep` is a mask and not a function.
    OperatorError
        If a function of yours cannot run on a GPU, or fails on an item.

    Examples
    --------
    >>> ge.select([3, 8, 5, 2], lambda x: x > 4)
    array([8, 5])
    """
    kept, (count,) = in_groups("select", items, 1, keep, engine=engine, tile=tile)
    return kept[:count]


def partition(
    items: ArrayLike,
    first: Predicate,
    second: Predicate | None = None,
    *,
    engine: str | None = None,
    tile: int | None = None,
) -> tuple[Array, ...]:
    """Split the items into two or three groups, each in its original order.

    Parameters
    ----------
    items : 1-D array or lazy sequence
    first : function of one item
        The test for the first group.
    second : function of one item, optional
        The test for a second group, among the items that fail `first`.
    engine : {"cpu", "sim", "cuda"}, optional
        Where to run. By default, where the data is.
    tile : int, optional
        How many items one block takes. A small tile makes a trace easy to read.

    Returns
    -------
    tuple of arrays
        Each group, and then the items that passed no test.

    Raises
    ------
    TypeError
        If a test is a mask and not a function.
    OperatorError
        If a function of yours cannot run on a GPU, or fails on an item.

    Examples
    --------
    >>> ge.partition([3, 8, 5, 2], lambda x: x > 4)
    (array([8, 5]), array([3, 2]))
    """
    tests = [first] if second is None else [first, second]
    *outs, passed = in_groups("partition", items, len(tests) + 1, *tests, engine=engine, tile=tile)
    counts = *passed, max(len(outs[0]) - sum(passed), 0)
    return tuple([out[:count] for out, count in zip(outs, counts, strict=True)])
