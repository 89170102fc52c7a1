"""`ge.scan`."""

from __future__ import annotations

from functools import cache

import numpy as np
from numpy.typing import DTypeLike

from gpuedu.algorithms.scan.kernels import SCAN
from gpuedu.algorithms.scan.lookback import ScanTile, board_size
from gpuedu.engines.vocabulary import WARP, word_count
from gpuedu.interfaces import Array, ArrayLike, BinaryOp, Item, Items
from gpuedu.memory.buffers import Buffer
from gpuedu.memory.items import packed_size
from gpuedu.operators.functions import Operator, Routine
from gpuedu.runtime.accumulators import accumulate, constant
from gpuedu.runtime.inputs import take_output, take_row
from gpuedu.runtime.job import Job
from gpuedu.runtime.law_checks import require_associative
from gpuedu.runtime.replay import replayed_at_any_size
from gpuedu.runtime.sequences import storing
from gpuedu.runtime.tiles import checked_size, choose_tile, tile_count, wide_tile


@replayed_at_any_size
def scan(
    items: ArrayLike,
    op: BinaryOp,
    init: Item = None,
    *,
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
    items : 1-D array or lazy sequence
    op : function of two items
        It must be associative, but need not be commutative.
    init : item, optional
        A first value. It is applied once, on the left.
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
        How many items one block takes. A small tile makes a trace easy to read.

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
    """
    given, target, size = take_row(items, "items"), take_output(out, "out"), checked_size(tile)
    n = given.size
    with Job("scan", engine, n, given, target) as job:
        source, combine, start = accumulator = accumulate(job, job.read(given), n, op, init, dtype, target)
        if exclusive and n:
            start = accumulator.start("an exclusive scan")
        if check:
            require_associative(job, accumulator, n)
        result = job.output(target, (n,), combine.dtype)
        job.record("input", "input", {"items": (source, n)})
        scan_into(job, source, n, combine, start, storing(result, combine.dtype), exclusive, size)
        if result.readable:
            job.record(
                "scan each tile", "scan", {"items": (result, n)}, exclusive=bool(exclusive), init=start
            )
        job.settle()
        return job.deliver(result, out)


@cache
def addition(dtype: np.dtype) -> Routine:
    """The sum of two counts."""
    return Routine(Operator(np.add), (dtype, dtype), dtype)


def scan_into(
    job: Job,
    items: Items,
    n: int,
    op: Routine,
    init: Item,
    out: Items,
    exclusive: bool,
    size: int | None,
    shown: bool = True,
) -> Buffer:
    """Scan `items` into `out`, and return the running total through each tile. The last is the grand total."""
    item_bytes = packed_size(op.dtype)
    if size is None:
        shape = wide_tile(op.dtype, 144, item_bytes, items, out)
    else:
        shape = choose_tile(size, item_bytes, 2 * item_bytes, 1)
    warps = tile_count(shape.threads, WARP), min(shape.threads, WARP), max(1, shape.threads // WARP)
    kind = word_count(op.dtype), int(bool(exclusive)), int(init is not None)
    tile = ScanTile(*shape[:4], shape.items_a_thread, *warps, *kind, shape.resident)
    tiles = tile_count(n, tile.size)
    board = job.empty(
        board_size(tiles, tile.group, tile.words), np.dtype(np.int64), "board", zeroed=tiles > 1
    )
    totals, through = job.empty(tiles, op.dtype, "totals"), job.empty(tiles, op.dtype, "through")
    job.launch(SCAN, tiles, tile, items, n, op, constant(init, op.dtype), board, totals, through, out)
    if job.recorder and shown:
        job.record("total each tile", "totals", {"totals": (totals, tiles)}, tile=tile.size, shape=shape)
        job.record("scan the totals", "through", {"through": (through, tiles)}, tile=tile.size, init=init)
    return through
