"""`ge.reduce`: each block reduces one tile to one total, and the totals are reduced again until one is left.

Only neighbours are combined, the left one first, so the operator need not commute.
"""

from __future__ import annotations

from functools import partial
from typing import Any

from numpy.typing import DTypeLike

from gpuedu.algorithms.lines.plan import reduce_lines
from gpuedu.engines.vocabulary import cuda, int32, registers, shared, unroll
from gpuedu.errors import OperatorError
from gpuedu.interfaces import ArrayLike, BinaryOp, Item, Items
from gpuedu.memory.buffers import WIDEST_ACCESS, Buffer
from gpuedu.memory.items import packed_size
from gpuedu.operators.functions import Routine
from gpuedu.runtime.accumulators import Accumulator, accumulate, applying_init, constant
from gpuedu.runtime.blocks import block_reduce, fold, fold_unrolled
from gpuedu.runtime.copying import copy_items
from gpuedu.runtime.extra_blocks import TakesRiders
from gpuedu.runtime.inputs import ROWS_AS_ITEMS, Given, take
from gpuedu.runtime.job import Job
from gpuedu.runtime.law_checks import commutes, require_associative
from gpuedu.runtime.lines import LineGrid, Lines
from gpuedu.runtime.nan_flags import checked_total
from gpuedu.runtime.replay import replayed
from gpuedu.runtime.sequences import Constant, Transformed, flattened, storing
from gpuedu.runtime.tiles import Tile, checked_size, choose_tile, tile_count

IN_C_ORDER_UP_TO = 2**14  # items; with so few, the order of memory would save no time
ONE_LONG_RUN = Tile.of(1, 1, 4096)  # a CPU vectorizes this, and can use it where the grouping cannot matter


@replayed
def reduce(
    items: ArrayLike,
    op: BinaryOp,
    init: Item = None,
    *,
    axis: int | tuple[int, ...] | None = None,
    dtype: DTypeLike | None = None,
    check: bool = True,
    engine: str | None = None,
    tile: int | None = None,
) -> Item:
    """Combine all the items, in order, into one.

    Parameters
    ----------
    items : array or lazy sequence
        An array of several axes is read in C order.
    op : function of two items
        It must be associative, but need not be commutative.
    init : item, optional
        A first value. It is applied once, on the left.
    axis : int or tuple of ints, optional
        The axes to reduce along. By default, all of them.
    dtype : dtype, optional
        The type of the running total. By default, the type that `op` gives.
    check : bool
        Whether to try the laws on your own items first.
    engine : {"cpu", "sim", "cuda"}, optional
        Where to run. By default, where the data is.
    tile : int, optional
        How many items one block takes; along an axis, one piece of a line. A small tile makes a trace easy to read.

    Returns
    -------
    NumPy scalar or record, or array
        The total, on the host. If some axes are left, an array of totals, where the items were.

    Raises
    ------
    LawError
        If `op` is not associative on these items.
    OperatorError
        If a function of yours cannot run on a GPU, or fails on an item.
    ValueError
        If there are no items, and neither `init` nor a ufunc with an identity.

    Examples
    --------
    >>> ge.reduce([3, 1, 4, 1, 5], lambda a, b: a + b, init=100)
    np.int64(114)
    >>> ge.reduce([[3, 1], [4, 1]], max, axis=1)
    array([3, 4])
    """
    given, size = take(items, "items"), checked_size(tile)
    n, lines = given.size, Lines(given.shape, axis, several=True)
    with Job("reduce", engine, max(n, lines.count) if lines.others else n, given) as job:
        if lines.others:
            return job.deliver(_along_an_axis(job, given, lines, op, init, dtype, check, size))
        source, combine, start = accumulator = _whole(job, given, op, init, dtype)
        if check and n and size is None:
            rounds = partial(reduce_rounds, job, n, tile_for(source, combine))
            if (total := checked_total(job, accumulator, n, rounds)) is not None:
                return total
        if check:
            require_associative(job, accumulator, n)
        if n == 0:
            return accumulator.start("a reduce of no items")
        total = reduce_all(job, source, n, combine, size, start)
        if job.recorder and start is not None:
            job.record("apply init", "init", {"items": (Constant(total, combine.dtype), 1)}, init=start)
        return total


def reduce_into(
    out: Given, items: Given, op: BinaryOp, init: Item = None, *, dtype: DTypeLike | None = None,
    check: bool = True, engine: str | None = None, tile: int | None = None,
) -> None:  # fmt: skip
    """`reduce`, with the total left in `out[0]`. The host need not wait for it."""
    with Job("reduce", engine, items.size, items, out) as job:
        source, combine, start = accumulator = _whole(job, items, op, init, dtype)
        if check:
            require_associative(job, accumulator, items.size)
        if items.size == 0:
            total: Items = constant(accumulator.start("a reduce of no items"), combine.dtype)
        else:
            total = job.empty(1, combine.dtype, "total")
            reduce_rounds(
                job, items.size, tile_for(source, combine, checked_size(tile)), source, combine, total
            )
            if start is not None:
                total = Transformed(combine, constant(start, combine.dtype), total)
                job.record("apply init", "init", {"items": (total, 1)}, init=start)
        copy_items(job.engine, total, storing(job.write(out, whole=True), combine.dtype, "d_out"), 1)


def _accumulator(job: Job, given: Given, op: BinaryOp, init: Item, dtype: DTypeLike | None) -> Accumulator:
    try:
        return accumulate(job, job.read(given), given.size, op, init, dtype)
    except (OperatorError, TypeError) as error:
        if len(given.shape) > 1:
            error.add_note(f"Each single number of this {given.shape} array is an item. {ROWS_AS_ITEMS}")
        raise


def _whole(job: Job, given: Given, op: BinaryOp, init: Item, dtype: DTypeLike | None) -> Accumulator:
    """Read all the items as one sequence. If the operator commutes, a large view is read in its order in memory."""
    accumulator, notes = _accumulator(job, given, op, init, dtype), {}
    if isinstance(given, Buffer) and len(given.shape) > 1 and given.size > IN_C_ORDER_UP_TO:
        order = sorted(range(len(given.shape)), key=lambda axis: -abs(given.strides[axis]))
        if order != sorted(order) and accumulator.op.dtype.kind not in "SU" and commutes(accumulator.op):
            shape, strides = (tuple(own[axis] for axis in order) for own in (given.shape, given.strides))
            accumulator = _accumulator(job, given.view(shape, strides), op, init, dtype)
            notes["tile note"] = "The operator commutes, so the items are taken as they lie in memory."
    job.record("input", "input", {"items": (accumulator.items, given.size)}, False, **notes)
    return accumulator


def _along_an_axis(
    job: Job, given: Any, lines: Lines, op: BinaryOp, init: Item, dtype: DTypeLike | None, check: bool,
    size: int | None,
) -> Buffer:  # fmt: skip
    placed = job.place(given, "items")
    source, combine, start = accumulator = _accumulator(job, lines.in_turn(placed), op, init, dtype)
    if check:
        require_associative(job, accumulator, lines.size, lines.as_segments().around())
    result = job.output(None, lines.others, combine.dtype)
    job.record("input", "input", {"items": (source, lines.size)}, length=lines.length, init=start)
    if lines.size:
        reduce_lines(job, lines.grid(placed), combine, start, LineGrid(result, len(lines.others)), size)
    elif lines.count:
        filler = constant(accumulator.start("a reduce along an empty axis"), combine.dtype)
        copy_items(job.engine, filler, flattened(result), lines.count)
    job.settle()
    return result  # type: ignore[no-any-return]


def reduce_all(
    job: Job, items: Items, n: int, op: Routine, size: int | None = None, init: Item = None
) -> Item:
    """Reduce the items, and bring their total to the host."""
    engine, last = job.engine, job.engine.small(1, op.dtype, "total")
    tile = tile_for(items, op, size)
    is_compiled_loop = engine.name == "cpu" and not engine.plain
    if is_compiled_loop and not (size or job.recorder) and op.dtype.kind in "iu" and commutes(op):
        tile = ONE_LONG_RUN
    reduce_rounds(job, n, tile, items, op, last)
    job.settle()
    after_init = applying_init(job, op, init)
    return engine.on_host(lambda: after_init(engine.fetch(last)[0]))


def tile_for(items: Items, op: Routine, size: int | None = None) -> Tile:
    """The tile of `size` items, or else the default one. It decides how the items are grouped."""
    item_bytes = packed_size(op.dtype)
    # An item of a lazy sequence is often made of narrower numbers from several arrays.
    widest = op.dtype.itemsize if isinstance(items, Buffer) or item_bytes > 16 else min(op.dtype.itemsize, 4)
    width = max(1, WIDEST_ACCESS // widest)
    # Shared memory takes space from the L1 cache, which the pending loads need. So a block uses at most 18 KiB.
    return choose_tile(size, item_bytes, item_bytes, max(1, min(17, 68 // item_bytes)), width)


def reduce_rounds(job: Job, n: int, tile: Tile, items: Items, op: Routine, last: Items) -> None:
    """Reduce rounds of tiles until one total is left, in `last[0]`."""
    round_number = 0
    while n > 1 or not round_number:
        tiles, round_number = tile_count(n, tile.size), round_number + 1
        totals = job.empty(tiles, op.dtype, "totals") if tiles > 1 else last
        job.launch(REDUCE_TILES, tiles, tile, items, n, op, totals)
        job.record(f"round {round_number}", "reduce", {"items": (totals, tiles)}, tile=tile.size, shape=tile)
        items, n = totals, tiles


def reduce_tiles_kernel(tile: Tile, items: Items, n: int, op: Routine, totals: Items) -> None:
    """One round: each block reduces one tile of `items` to one entry of `totals`."""
    runs = shared(op, tile.runs)
    tree = shared(op, tile.threads)
    t = cuda.threadIdx.x
    start = cuda.blockIdx.x * tile.size
    count = int32(min(tile.size, n - start))
    run_count = int32((count + tile.width - 1) // tile.width)

    # Reduce each run of the tile. A run is `tile.width` neighbouring items, which one wide load can read.
    # Neighbouring threads take neighbouring runs, so the loads are coalesced. In a full tile, a thread starts
    # all its loads before it waits for any.
    if count == tile.runs * tile.width:
        for row in unroll(tile.per_thread):
            run = row * tile.threads + t
            runs[run] = fold_unrolled(items, start + run * tile.width, tile.width, op)
    else:
        whole = int32(count // tile.width)
        if whole > tile.threads:  # reading the last run over again is quicker than guarding each read
            for row in unroll(tile.per_thread):
                run = row * tile.threads + t
                runs[run] = fold_unrolled(items, start + min(run, whole - 1) * tile.width, tile.width, op)
        elif t < whole:
            runs[t] = fold_unrolled(items, start + t * tile.width, tile.width, op)
        if whole < run_count and t == whole % tile.threads:
            runs[whole] = fold(items, start + whole * tile.width, start + count, op)
    cuda.syncthreads()

    # Each thread combines the totals of `per_thread` neighbouring runs. The block combines the results in a tree.
    first = t * tile.per_thread
    if first + tile.per_thread <= run_count:
        tree[t] = fold_unrolled(runs, first, tile.per_thread, op)
    elif first < run_count:
        tree[t] = fold(runs, first, min(run_count, first + tile.per_thread), op)
    block_reduce(tree, int32((run_count + tile.per_thread - 1) // tile.per_thread), op)
    if t == 0:
        totals[cuda.blockIdx.x] = tree[0]


def reduce_tiles_loop(tile: Tile, items: Items, n: int, op: Routine, totals: Items) -> None:
    """Compute what the kernel computes. The items are grouped in the same way, so floats round in the same way."""
    runs = registers(op, tile.runs)
    for start in range(0, n, tile.size):
        stop = min(n, start + tile.size)
        count = (stop - start + tile.width - 1) // tile.width
        if stop - start == tile.runs * tile.width:
            for run in range(tile.runs):
                runs[run] = fold_unrolled(items, start + run * tile.width, tile.width, op)
            for t in range(tile.threads):
                runs[t * tile.per_thread] = fold_unrolled(runs, t * tile.per_thread, tile.per_thread, op)
        else:
            for run in range(count):
                runs[run] = fold(
                    items, start + run * tile.width, min(stop, start + (run + 1) * tile.width), op
                )
            for first in range(0, count, tile.per_thread):
                runs[first] = fold(runs, first, min(count, first + tile.per_thread), op)
        gap = tile.per_thread
        while gap < count:
            for left in range(0, count - gap, 2 * gap):
                runs[left] = op(runs[left], runs[left + gap])
            gap *= 2
        totals[start // tile.size] = runs[0]


REDUCE_TILES = TakesRiders(reduce_tiles_kernel, reduce_tiles_loop)
