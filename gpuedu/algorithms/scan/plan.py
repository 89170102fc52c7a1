"""`ge.scan`."""

from __future__ import annotations

from functools import cache

import numpy as np
from numpy.typing import DTypeLike

from gpuedu.algorithms.lines.plan import scan_lines
from gpuedu.algorithms.scan.kernels import SCAN
from gpuedu.algorithms.scan.lookback import ScanTile, board_size
from gpuedu.algorithms.scan.restarting import Flagged, Unflagged, restarting
from gpuedu.engines.vocabulary import WARP, word_count
from gpuedu.interfaces import Array, ArrayLike, BinaryOp, Item, Items
from gpuedu.memory.buffers import Buffer
from gpuedu.memory.items import packed_size
from gpuedu.operators.functions import Operator, Routine
from gpuedu.runtime.accumulators import Accumulator, accumulate, constant
from gpuedu.runtime.inputs import take, take_output
from gpuedu.runtime.job import Job
from gpuedu.runtime.law_checks import require_associative
from gpuedu.runtime.lines import Lines
from gpuedu.runtime.replay import replayed
from gpuedu.runtime.sequences import storing
from gpuedu.runtime.tiles import Tile, checked_size, choose_tile, tile_count, wide_tile


@replayed
def scan(
    items: ArrayLike,
    op: BinaryOp,
    init: Item = None,
    *,
    axis: int | None = None,
    exclusive: bool = False,
    dtype: DTypeLike | None = None,
    out: Array = None,
    check: bool = True,
    engine: str | None = None,
    tile: int | None = None,
) -> Array:
    """Every running total (prefix sum): result i combines `init` and items 0 to i.

    Parameters
    ----------
    items : array or lazy sequence
    op : function of two items
        It must be associative, but need not be commutative.
    init : item, optional
        A first value. It is applied once, on the left.
    axis : int, optional
        The axis to scan along. By default all the items are scanned, in C order, and the result has one axis.
    exclusive : bool
        Whether result i stops at item i - 1. This needs `init`, or a ufunc with an identity.
    dtype : dtype, optional
        The type of the running total. By default, the type that `op` gives.
    out : array, optional
        Where to write the result.
    check : bool
        Whether to try the laws on your own items first.
    engine : {"cpu", "sim", "cuda"}, optional
        Where to run. By default, where the data is.
    tile : int, optional
        How many items one block takes; along an axis, one piece of a line. A small tile makes a trace easy to read.

    Returns
    -------
    array
        The running totals, where the items were.

    Raises
    ------
    LawError
        If `op` is not associative on these items.
    OperatorError
        If a function of yours cannot run on a GPU, or fails on an item.

    Examples
    --------
    >>> ge.scan([3, 1, 4, 1, 5], np.add)
    array([ 3,  4,  8,  9, 14])
    >>> ge.scan([3, 1, 4, 1, 5], np.add, exclusive=True)
    array([0, 3, 4, 8, 9])
    >>> ge.scan([[3, 1], [4, 1]], np.add, axis=0)
    array([[3, 1],
           [7, 2]])
    """
    given, target, size = take(items, "items"), take_output(out, "out"), checked_size(tile)
    n, lines = given.size, Lines(given.shape, axis)
    with Job("scan", engine, n, given, target) as job:
        segments = lines.segments
        placed = job.place(given, "items") if isinstance(given, Buffer) else given
        accumulator = accumulate(job, job.read(lines.in_turn(placed)), n, op, init, dtype, target)
        if check:
            require_associative(job, accumulator, n, segments and segments.around())
        if exclusive and n:
            accumulator = accumulator._replace(init=accumulator.start("an exclusive scan"))
        source, combine, start = accumulator
        result = job.output(target, lines.shape_with(lines.length), combine.dtype)
        if segments and isinstance(placed, Buffer):
            job.record("input", "input", {"items": (source, n)}, length=lines.length, init=start)
            scan_lines(job, lines.grid(placed), combine, start, lines.grid(result), bool(exclusive), size)
            job.settle()
        else:
            job.record("input", "input", {"items": (source, n)})
            scan_segments(job, accumulator, n, None, lines.of_result(result), exclusive, size)
        return job.deliver(result, out)


def scan_segments(
    job: Job,
    accumulator: Accumulator,
    n: int,
    heads: Items | None,
    result: Items,
    exclusive: bool,
    size: int | None,
) -> None:
    """Scan into a call's result. If there are `heads`, start afresh at each item for which that is true."""
    items, op, init = accumulator
    out = storing(result, op.dtype)
    if heads is None:
        scan_into(job, items, n, op, init, out, exclusive, size)
    else:
        on_pairs, start = restarting(op), None if init is None else constant(init, op.dtype)
        pairs = Flagged(items=items, heads=heads, op=op, init=start, dtype=on_pairs.dtype)
        values = Unflagged(out=out, heads=heads, first=start if exclusive else None, dtype=on_pairs.dtype)
        scan_into(job, pairs, n, on_pairs, None, values, exclusive, size)
    if result.readable:
        job.record("scan each tile", "scan", {"items": (result, n)}, exclusive=bool(exclusive), init=init)
    job.settle()


@cache
def addition(dtype: np.dtype) -> Routine:
    """The sum of two counts."""
    return Routine(Operator(np.add), (dtype, dtype), dtype)


def scan_tile(shape: Tile, dtype: np.dtype) -> ScanTile:
    """A tile whose blocks look back for totals of `dtype`."""
    shift, levels = min(shape.threads, WARP).bit_length() - 1, min(max(1, shape.threads // WARP), 3)
    warps = tile_count(shape.threads, WARP), shift, levels
    return ScanTile(*shape[:4], shape.items_a_thread, *warps, word_count(dtype), 0, 0, shape.resident)


def new_board(job: Job, tile: ScanTile, tiles: int) -> Buffer:
    """Where the blocks post their totals. A lone block does not use it."""
    return job.empty(board_size(tiles, tile.shift, tile.words), np.dtype(np.int64), "board", zeroed=tiles > 1)


def scan_into(
    job: Job,
    items: Items,
    n: int,
    op: Routine,
    init: Item,
    out: Items,
    exclusive: bool,
    size: int | None,
) -> Buffer:
    """Scan `items` into `out`, and return the running total through each tile. The last is the grand total."""
    item_bytes = packed_size(op.dtype)
    if size is None:
        shape = wide_tile(op.dtype, 144, item_bytes, items, out)
    else:
        shape = choose_tile(size, item_bytes, 2 * item_bytes, 1)
    tile = scan_tile(shape, op.dtype)._replace(exclusive=int(bool(exclusive)), has_init=int(init is not None))
    tiles = tile_count(n, tile.size)
    board = new_board(job, tile, tiles)
    totals, through = job.empty(tiles, op.dtype, "totals"), job.empty(tiles, op.dtype, "through")
    job.launch(SCAN, tiles, tile, items, n, tiles, op, constant(init, op.dtype), board, totals, through, out)
    job.record("total each tile", "totals", {"totals": (totals, tiles)}, tile=tile.size, shape=shape)
    job.record("scan the totals", "through", {"through": (through, tiles)}, tile=tile.size, init=init)
    return through
