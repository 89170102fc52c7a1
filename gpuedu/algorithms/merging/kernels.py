"""The three stages of a merge sort. `disagreed[0]` is set if two cuts contradict each other."""

from typing import Any

from gpuedu.algorithms.blocks import load_tile, store_tile
from gpuedu.algorithms.merging.blocks import block_merge, load_shares
from gpuedu.algorithms.merging.threads import (
    cut_for_tile,
    insertion_sort,
    merge_runs,
    share_of_tile,
    sort_registers,
)
from gpuedu.algorithms.tiles import Tile
from gpuedu.engines.base import Step
from gpuedu.engines.vocabulary import atomic_store, cuda, int32, registers, shared, unroll


def sort_tiles_kernel(tile: Tile, items: Any, n: int, less: Any, out: Any, disagreed: Any) -> None:
    """A block sorts a tile: each thread a few items in its registers, then pairs of runs in shared memory."""
    staged = shared(items, tile.size)
    starts = shared(int32, tile.threads)
    t = cuda.threadIdx.x
    start = cuda.blockIdx.x * tile.size
    count = int32(min(tile.size, n - start))
    load_tile(tile, items, start, count, staged)

    first = int32(t * tile.per_thread)
    if first + tile.per_thread <= count:
        mine = registers(items, tile.per_thread)
        for k in unroll(tile.per_thread):
            mine[k] = staged[first + k]
        sort_registers(tile, mine, less)
        for k in unroll(tile.per_thread):
            staged[first + k] = mine[k]
    else:
        insertion_sort(staged, first, count, less)

    team = int32(1)  # threads whose items are one sorted run
    while team * tile.per_thread < count:
        cuda.syncthreads()
        a = int32((t & -(2 * team)) * tile.per_thread)
        b = min(int32(a + team * tile.per_thread), count)
        end = min(int32(a + 2 * team * tile.per_thread), count)
        block_merge(tile, staged, a, b, end, first, starts, less, disagreed)
        team = int32(2 * team)
    store_tile(tile, staged, count, out, start)


def sort_tiles_loop(tile: Tile, items: Any, n: int, less: Any, out: Any, disagreed: Any) -> None:
    """Each tile, sorted: runs of 1 are merged into runs of 2, 4, and so on."""
    here, there = registers(items, tile.size), registers(items, tile.size)
    for start in range(0, n, tile.size):
        count = min(tile.size, n - start)
        for i in range(count):
            here[i] = items[start + i]
        run = 1
        while run < count:
            for a in range(0, count, 2 * run):
                b = min(a + run, count)
                merge_runs(here, a, b, b, min(b + run, count), there, a, less)
            here, there, run = there, here, 2 * run
        for i in range(count):
            out[start + i] = here[i]


def partition_kernel(tile: Tile, items: Any, n: int, width: int, less: Any, cuts: Any) -> None:
    """A thread finds the cut where one tile of the next merge starts."""
    number = cuda.blockIdx.x * tile.threads + cuda.threadIdx.x
    if number * tile.size < n:
        cuts[number] = cut_for_tile(tile, items, n, width, less, number)


def partition_loop(tile: Tile, items: Any, n: int, width: int, less: Any, cuts: Any) -> None:
    """The cut of every tile."""
    for start in range(0, n, tile.size):
        cuts[start // tile.size] = cut_for_tile(tile, items, n, width, less, start // tile.size)


def merge_kernel(
    tile: Tile, items: Any, n: int, width: int, less: Any, cuts: Any, out: Any, disagreed: Any
) -> None:
    """A block makes one tile of the output, from its share of two runs."""
    staged = shared(items, tile.size)
    starts = shared(int32, tile.threads)
    t = cuda.threadIdx.x
    shifts, ends = shared(cuts, 2), shared(int32, 2)
    if t == 0:
        a, b, from_a, count, agree = share_of_tile(tile, cuts, n, width, cuda.blockIdx.x)
        shifts[0], shifts[1], ends[0], ends[1] = a, b - from_a, from_a, count
        if not agree:
            atomic_store(disagreed, 0, 1)
    load_shares(tile, items, 2, shifts, ends, staged)
    block_merge(tile, staged, int32(0), ends[0], ends[1], int32(t * tile.per_thread), starts, less, disagreed)
    store_tile(tile, staged, ends[1], out, cuda.blockIdx.x * tile.size)


def merge_loop(
    tile: Tile, items: Any, n: int, width: int, less: Any, cuts: Any, out: Any, disagreed: Any
) -> None:
    """Each tile of the output, from its share of two runs."""
    for start in range(0, n, tile.size):
        a, b, from_a, count, agree = share_of_tile(tile, cuts, n, width, start // tile.size)
        if not agree:
            disagreed[0] = 1
        merge_runs(items, a, a + from_a, b, b + count - from_a, out, start, less)


SORT_TILES = Step(sort_tiles_kernel, sort_tiles_loop)
PARTITION = Step(partition_kernel, partition_loop)
MERGE = Step(merge_kernel, merge_loop)
