"""`ge.reduce`."""

from functools import partial
from typing import Any

import numpy as np

from gpuedu.algorithms.accumulators import accumulate
from gpuedu.algorithms.checks import require_associative
from gpuedu.algorithms.job import Job
from gpuedu.algorithms.lazy import ROWS_AS_ITEMS, take
from gpuedu.algorithms.reducing.kernels import REDUCE_TILES
from gpuedu.algorithms.replay import replayed
from gpuedu.algorithms.sequences import Constant
from gpuedu.algorithms.tiles import checked_size, choose_tile, tile_count
from gpuedu.engines.base import Engine
from gpuedu.errors import OperatorError
from gpuedu.memory.items import packed_size
from gpuedu.memory.records import cast
from gpuedu.operators.buffers import WIDEST_ACCESS, Buffer
from gpuedu.operators.functions import Routine


@replayed
def reduce(
    items: Any,
    op: Any,
    init: Any = None,
    *,
    dtype: Any = None,
    check: bool = True,
    engine: str | None = None,
    tile: int | None = None,
) -> Any:
    """Combine all the items, in order, into one NumPy scalar or record.

    `op(a, b)` must be associative; it need not commute. `init` is applied once, on the left. An array of
    several axes is read in C order.
    """
    given = take(items, "items")
    n, tile = given.size, checked_size(tile)
    with Job("reduce", engine, n, given) as job:
        try:
            source, combine, start = accumulator = accumulate(job, job.read(given), n, op, init, dtype)
        except (OperatorError, TypeError) as error:
            if len(given.shape) > 1:
                error.add_note(f"Each single number of this {given.shape} array is an item. {ROWS_AS_ITEMS}")
            raise
        if check:
            require_associative(job, accumulator, n)
        job.record("input", "input", {"items": (source, n)})
        if n == 0:
            return accumulator.start("a reduce of no items")
        total = reduce_all(job, source, n, combine, tile, start)
        if job.recorder and start is not None:
            job.record("apply init", "init", {"items": (Constant(total, combine.dtype), 1)}, init=start)
        return total


def reduce_all(
    job: Job, items: Any, n: int, op: Routine, size: int | None = None, init: Any = None, shown: bool = True
) -> Any:
    """Reduce rounds of tiles until one total is left, and bring that to the host."""
    item_bytes = packed_size(op.dtype)
    width = max(1, WIDEST_ACCESS // op.dtype.itemsize)
    # Shared memory is taken from the cache that holds the loads in flight, so use no more than 16 KiB.
    tile = choose_tile(size, item_bytes, item_bytes, max(1, min(15, 60 // item_bytes)), width)
    round_number = 0
    while n > 1 or not round_number:
        tiles, round_number = tile_count(n, tile.size), round_number + 1
        totals = job.empty(tiles, op.dtype, "totals") if tiles > 1 else job.engine.small(1, op.dtype, "total")
        job.launch(REDUCE_TILES, tiles, tile, items, n, op, totals)
        if job.recorder and shown:
            job.record(
                f"round {round_number}", "reduce", {"items": (totals, tiles)}, tile=tile.size, shape=tile
            )
        items, n = totals, tiles
    job.settle()
    return job.engine.on_host(partial(_total, job.engine, items, op, init))


def _total(engine: Engine, last: Buffer, op: Routine, init: Any) -> Any:
    total = cast(engine.fetch(last)[0], op.dtype)
    if init is None:
        return total
    with np.errstate(all="ignore"):
        return op(init, total)
