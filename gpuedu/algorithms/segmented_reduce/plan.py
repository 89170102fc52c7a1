"""`ge.segmented_reduce`. Each tile finishes the segments inside it, and a small scan joins those that cross tiles."""

from __future__ import annotations

from functools import partial

import numpy as np
from numpy.typing import DTypeLike

from gpuedu.algorithms.scan.plan import scan_into
from gpuedu.algorithms.scan.restarting import restarting
from gpuedu.algorithms.segmented_reduce.kernels import REDUCE_SEGMENTS
from gpuedu.interfaces import Array, ArrayLike, BinaryOp, Item, Items
from gpuedu.memory.buffers import Buffer
from gpuedu.memory.items import packed_size
from gpuedu.operators.fused import Fused
from gpuedu.runtime.accumulators import Accumulator, accumulate, constant
from gpuedu.runtime.copying import copy_items
from gpuedu.runtime.inputs import take_output, take_row
from gpuedu.runtime.job import Job
from gpuedu.runtime.law_checks import require_associative
from gpuedu.runtime.replay import replayed
from gpuedu.runtime.segments import Segments, first_empty, read_offsets, survey
from gpuedu.runtime.sequences import Sequence, Sink, sliced, storing
from gpuedu.runtime.tiles import THREADS, Tile, checked_size, choose_tile, tile_count, wide_tile


class _AfterInit(Sink):
    def __setitem__(self, k: int, total: Item) -> None:
        self.out[k] = self.op(self.init[0], total)


class _FillingEmpty(Fused):
    """Writes `filler` as the total of an empty segment. With no filler, an empty segment is not allowed."""

    def __call__(self, k: int, begin: int, end: int) -> bool:
        if self.filler is None:
            return begin < end
        if begin == end:
            self.out[k] = self.filler[0]
        return True


class _Tails(Sequence):
    """Each tile's tail, and whether the segment that goes on into the next tile has begun in this one."""

    def __getitem__(self, j: int) -> Item:
        return self.tails[j], np.bool_(self.offsets[self.firsts[j + 1]] >= j * self.step)


class _Crossing(Sink):
    """An output for the running total of the tails up to tile j.

    If the segment ends in tile j + 1, it stores the total.
    """

    def __setitem__(self, j: int, running: Item) -> None:
        if self.seen is not None:
            self.seen[j] = running[0]
        k = self.firsts[j + 1]
        if self.offsets[k] < (j + 1) * self.step and self.offsets[k + 1] <= (j + 2) * self.step:
            self.out[k] = self.op(running[0], self.heads[j + 1])


@replayed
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
    n, size = given.size, checked_size(tile)
    with Job("segmented_reduce", engine, max(n, cuts.size - 1), given, cuts, target) as job:
        segments = read_offsets(job, cuts, n)
        accumulator = accumulate(job, job.read(given), n, op, init, dtype, target)
        totals = _reduce_segments(job, accumulator, segments, check, size)
        if target is None:
            return job.deliver(totals)
        # `out` gets a copy, as nothing may be written to it until the offsets are known to be sound.
        result = job.output(target, (segments.count,), totals.dtype)
        copy_items(job.engine, totals, storing(result, totals.dtype), segments.count)
        return out


def _reduce_segments(
    job: Job, accumulator: Accumulator, segments: Segments, check: bool, size: int | None
) -> Buffer:
    (source, op, init), (offsets, count, n) = accumulator, segments
    tile, filler = tile_for_segments(accumulator, size), _filler(accumulator)
    explain = partial(_require_sound, job, segments, accumulator)
    if not (n and count):
        explain()
    if check:
        require_associative(job, accumulator, n, segments.around())
    totals = job.empty(count, op.dtype, "out")
    job.record("input", "input", {"items": (source, n), "offsets": (offsets, count + 1)}, init=init)
    if n:
        firsts, notes = survey(job, segments, tile.size, _FillingEmpty(out=totals, filler=filler))
        job.check_notes(notes, explain, early=True)
        reduce_by_tiles(job, accumulator, segments, firsts, totals, tile)
    elif filler is not None:
        copy_items(job.engine, filler, totals, count)
    job.record("keep each segment's last", "segment totals", {"items": (totals, count)})
    job.settle()
    return totals


def tile_for_segments(accumulator: Accumulator, size: int | None) -> Tile:
    """The tile of `size` items, or else the default one."""
    dtype = accumulator.op.dtype
    if size is None:
        most_bytes = min(112, 64 * packed_size(dtype))  # a thread has a 64-bit mask, with a bit for each item
        return wide_tile(dtype, most_bytes, packed_size(dtype), accumulator.items)
    return choose_tile(size, packed_size(dtype), packed_size(dtype), 1)


def _filler(accumulator: Accumulator) -> Items | None:
    """The total of an empty segment, if it has one."""
    try:
        return constant(accumulator.start(""), accumulator.op.dtype)
    except (ValueError, TypeError):
        return None


def _require_sound(job: Job, segments: Segments, accumulator: Accumulator, *notes: object) -> None:
    if (empty := first_empty(job, segments)) is not None:
        accumulator.start(f"segment {empty} is empty, so it")


def reduce_by_tiles(
    job: Job, accumulator: Accumulator, segments: Segments, firsts: Buffer, out: Items, tile: Tile
) -> None:
    """Write the total of each segment that has items. `firsts[j]` is the segment of tile j's first item."""
    (items, op, init), (offsets, count, n) = accumulator, segments
    tiles = tile_count(n, tile.size)
    if job.recorder:
        job.settle()
        found = {"ends": (sliced(offsets, range(1, count + 1)), count), "firsts": (firsts, firsts.size)}
        job.record("mark each segment's end", "ends", found, tile=tile.size)
    if init is not None:
        out = _AfterInit(out=out, op=op, init=constant(init, op.dtype), dtype=op.dtype)
    # Not every tile has a head, and a trace copies them all.
    heads, tails = (
        job.empty(tiles, op.dtype, "heads", bool(job.recorder)),
        job.empty(tiles, op.dtype, "tails"),
    )
    job.launch(REDUCE_SEGMENTS, tiles, tile, items, n, offsets, firsts, op, heads, tails, out)
    job.record("reduce inside each tile", "segment parts", {"heads": (heads, tiles), "tails": (tails, tiles)})
    seen = job.empty(tiles - 1, op.dtype, "running") if job.recorder else None
    if tiles > 1:
        on_pairs = restarting(op)
        where = {"offsets": offsets, "firsts": firsts, "step": np.int64(tile.size), "dtype": on_pairs.dtype}
        crossing = _Crossing(heads=heads, op=op, out=out, seen=seen, **where)
        # With one tail for each thread, all their lookups are under way at once. Large items need a tile that fits.
        size = THREADS if packed_size(on_pairs.dtype) <= 32 else None
        with job.unrecorded():
            scan_into(job, _Tails(tails=tails, **where), tiles - 1, on_pairs, None, crossing, False, size)
    job.record("scan, restarting at each segment", "segmented scan", {"items": (seen, tiles - 1)})
