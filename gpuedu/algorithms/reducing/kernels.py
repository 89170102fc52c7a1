"""One round of a reduction: each tile becomes one total. Only neighbours are combined, the left one first."""

from typing import Any

from gpuedu.algorithms.blocks import block_reduce, fold, fold_unrolled
from gpuedu.algorithms.tiles import Tile
from gpuedu.engines.base import Step
from gpuedu.engines.vocabulary import cuda, int32, registers, shared, unroll


def reduce_tiles_kernel(tile: Tile, items: Any, n: int, op: Any, totals: Any) -> None:
    """A block a tile."""
    runs = shared(op, tile.runs)
    tree = shared(op, tile.threads)
    t = cuda.threadIdx.x
    start = cuda.blockIdx.x * tile.size
    count = int32(min(tile.size, n - start))
    run_count = int32((count + tile.width - 1) // tile.width)

    # Read the tile in short runs, neighbouring threads taking neighbouring runs. A run is one wide load,
    # and in a full tile all of a thread's loads are on their way at once.
    if count == tile.runs * tile.width:
        for row in unroll(tile.per_thread):
            run = row * tile.threads + t
            runs[run] = fold_unrolled(items, start + run * tile.width, tile.width, op)
    else:
        whole = int32(count // tile.width)
        for run in range(t, whole, tile.threads):
            runs[run] = fold_unrolled(items, start + run * tile.width, tile.width, op)
        if whole < run_count and t == tile.threads - 1:
            runs[whole] = fold(items, start + whole * tile.width, start + count, op)
    cuda.syncthreads()

    # Each thread combines its own stretch of the runs, and the block combines those in a tree.
    first = t * tile.per_thread
    if first + tile.per_thread <= run_count:
        tree[t] = fold_unrolled(runs, first, tile.per_thread, op)
    elif first < run_count:
        tree[t] = fold(runs, first, min(run_count, first + tile.per_thread), op)
    block_reduce(tree, int32((run_count + tile.per_thread - 1) // tile.per_thread), op)
    if t == 0:
        totals[cuda.blockIdx.x] = tree[0]


def reduce_tiles_loop(tile: Tile, items: Any, n: int, op: Any, totals: Any) -> None:
    """The same, with the same grouping, so that floats round alike."""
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


REDUCE_TILES = Step(reduce_tiles_kernel, reduce_tiles_loop)
