"""`ge.segmented_reduce`. Each tile finishes the segments inside it, and a small scan joins those that cross tiles."""

from __future__ import annotations

from functools import partial

import numpy as np
from numpy.typing import DTypeLike

from gpuedu.algorithms.scan.plan import scan_into
from gpuedu.algorithms.segmented_reduce.kernels import REDUCE_SEGMENTS
from gpuedu.algorithms.segmented_reduce.scanning import reduce_by_scanning, restarting
from gpuedu.interfaces import Array, ArrayLike, BinaryOp, Item, Items
from gpuedu.memory.items import packed_size
from gpuedu.operators.functions import Routine
from gpuedu.operators.fused import Fused
from gpuedu.runtime.accumulators import Accumulator, accumulate, constant
from gpuedu.runtime.copying import copy_items
from gpuedu.runtime.inputs import take_output, take_row
from gpuedu.runtime.job import Job
from gpuedu.runtime.law_checks import require_associative
from gpuedu.runtime.replay import replayed_at_any_size
from gpuedu.runtime.segments import answering, first_empty, read_offsets, survey
from gpuedu.runtime.sequences import Sequence, Sink, storing
from gpuedu.runtime.tiles import THREADS, Tile, checked_size, tile_count, wide_tile


class _AfterInit(Sink):
    def __setitem__(self, k: int, total: Item) -> None:
        self.out[k] = self.op(self.init[0], total)


class _Fill(Fused):
    def __call__(self, k: int) -> bool:
        self.out[k] = self.filler[0]
        return True


class _Tails(Sequence):
    """Each tile's tail, and whether the segment that goes on into the next tile has begun in this one."""

    def __getitem__(self, j: int) -> Item:
        return self.tails[j], np.bool_(self.offsets[self.firsts[j + 1]] >= j * self.step)


class _Crossing(Sink):
    """Takes the running total of the tails up to tile j. The next tile's head may complete that segment."""

    def __setitem__(self, j: int, running: Item) -> None:
        k = self.firsts[j + 1]
        if self.offsets[k] < (j + 1) * self.step and self.offsets[k + 1] <= (j + 2) * self.step:
            self.out[k] = self.op(running[0], self.heads[j + 1])


@replayed_at_any_size
def segmented_reduce(
    items: ArrayLike,
    offsets: ArrayLike,
    op: BinaryOp,
    init: Item = None,
    *,
    dtype: DTypeLike | None = None,
    out: Array = None,
    check: bool = True,
    engine: str | None = None,
    tile: int | None = None,
) -> Array:
    """Reduce each segment of the items.

    Parameters
    ----------
    items : 1-D array or lazy sequence
    offsets : 1-D array of integers
        Segment k is from `offsets[k]` to `offsets[k + 1]`. They rise from 0 to the number of items.
    op : function of two items
        It must be associative, but need not be commutative.
    init : item, optional
        A first value for each segment, and the result for an empty one.
    dtype : dtype, optional
        The type of the running total. By default, the type that `op` gives.
    out : array, optional
        Where to write the result.
    check : bool
        Whether to try the laws on your own items first.
    engine : {"cpu", "sim", "cuda"}, optional
        Where to run. By default, where the data is.
    tile : int, optional
        How many items one block takes. A small tile makes a trace easy to read.

    Returns
    -------
    array
        One total for each segment.

    Raises
    ------
    ValueError
        If the offsets do not rise from 0 to the number of items.
    LawError
        If `op` is not associative on these items.
    OperatorError
        If a function of yours cannot run on a GPU, or fails on an item.

    Examples
    --------
    >>> ge.segmented_reduce([3, 1, 4, 1, 5], [0, 2, 2, 5], np.add)
    array([ 4,  0, 10])
    """
    given, cuts, target = take_row(items, "items"), take_row(offsets, "offsets"), take_output(out, "out")
    n, count, size = given.size, cuts.size - 1, checked_size(tile)
    with Job("segmented_reduce", engine, max(n, count), given, cuts, target) as job:
        bounds = read_offsets(job, cuts, n)
        source, combine, start = accumulator = accumulate(job, job.read(given), n, op, init, dtype, target)
        shape, filler = (
            wide_tile(combine.dtype, 112, packed_size(combine.dtype), source),
            _filler(accumulator),
        )
        by_tiles = bool(n and count and size is None and not job.recorder)
        explain = partial(_require_sound, job, bounds, count, n, accumulator)
        if not by_tiles:
            explain()
        elif target is not None:  # nothing may be written to it before the offsets are known to be sound
            job.check_notes(
                survey(job, bounds, count, n, shape.size, answering(filler is not None))[1], explain
            )
        if check:
            require_associative(job, accumulator, n)
        result = job.output(target, (count,), combine.dtype)
        sink = totals = storing(result, combine.dtype)
        if start is not None:
            totals = _AfterInit(
                out=sink, op=combine, init=constant(start, combine.dtype), dtype=combine.dtype
            )

        if by_tiles:
            fill = answering(False)
            if filler is not None:
                fill = Routine(_Fill(out=sink, filler=filler), fill.takes, fill.dtype)
            firsts, notes = survey(job, bounds, count, n, shape.size, fill)
            job.check_notes(notes, explain, early=True)
            _reduce_by_tiles(job, source, n, bounds, firsts, combine, totals, shape)
        else:
            job.record("input", "input", {"items": (source, n), "offsets": (bounds, count + 1)})
            if filler is not None:
                copy_items(job.engine, filler, sink, count)
            reduce_by_scanning(job, source, n, bounds, count, combine, totals, size)
            if result.readable:
                job.record("keep each segment's last", "segment totals", {"items": (result, count)})
        job.settle()
        return job.deliver(result, out)


def _filler(accumulator: Accumulator) -> Items | None:
    """The total of an empty segment, if it has one."""
    try:
        return constant(accumulator.start(""), accumulator.op.dtype)
    except (ValueError, TypeError):
        return None


def _require_sound(
    job: Job, offsets: Items, count: int, n: int, accumulator: Accumulator, *notes: object
) -> None:
    if (empty := first_empty(job, offsets, count, n)) is not None:
        accumulator.start(f"segment {empty} is empty, so it")


def _reduce_by_tiles(
    job: Job, items: Items, n: int, offsets: Items, firsts: Items, op: Routine, out: Items, tile: Tile
) -> None:
    tiles = tile_count(n, tile.size)
    heads, tails = job.empty(tiles, op.dtype, "heads"), job.empty(tiles, op.dtype, "tails")
    job.launch(REDUCE_SEGMENTS, tiles, tile, items, n, offsets, firsts, op, heads, tails, out)
    if tiles > 1:
        on_pairs = restarting(op)
        where = {"offsets": offsets, "firsts": firsts, "step": np.int64(tile.size), "dtype": on_pairs.dtype}
        crossing = _Crossing(heads=heads, op=op, out=out, **where)
        # With one tail for each thread, all their lookups are under way at once. Large items need a tile that fits.
        size = THREADS if packed_size(on_pairs.dtype) <= 32 else None
        scan_into(job, _Tails(tails=tails, **where), tiles - 1, on_pairs, None, crossing, False, size)
