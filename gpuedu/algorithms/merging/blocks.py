"""What the threads of a block do together in a merge. Every thread of the block must make each call."""

from typing import Any

from gpuedu.algorithms.merging.threads import merge_into_registers, merge_path
from gpuedu.algorithms.tiles import Tile
from gpuedu.engines.vocabulary import as_wide_as, atomic_store, cuda, int32, registers, unroll


def load_shares(tile: Tile, items: Any, runs: int, shifts: Any, ends: Any, staged: Any) -> None:
    """Put a share of each run side by side in shared memory: `items[shifts[r] + i]` at each i below `ends[r]`.

    A team of threads copies each share. One thread has written `shifts` and `ends`, which are shared too.
    """
    team = max(1, tile.threads // runs)
    r, lane = int32(cuda.threadIdx.x // team), int32(cuda.threadIdx.x % team)
    mine = registers(items, tile.per_thread)
    cuda.syncthreads()
    while r < runs and cuda.threadIdx.x < runs * team:
        i = int32((ends[r - 1] if r else int32(0)) + lane)
        while i < ends[r]:
            # Reading the last item over again is quicker than guarding each read.
            left, source = int32(ends[r] - i), shifts[r] + i
            last = as_wide_as(shifts, source + left - 1)
            for k in unroll(tile.per_thread):
                mine[k] = items[min(as_wide_as(shifts, source + k * team), last)]
            for k in unroll(tile.per_thread):
                if int32(k * team) < left:
                    staged[i + k * team] = mine[k]
            i = int32(i + tile.per_thread * team)
        r = int32(r + tile.threads)  # only a block of fewer threads than runs goes round again
    cuda.syncthreads()


def block_merge(
    tile: Tile, staged: Any, a: int, b: int, end: int, first: int, starts: Any, less: Any, disagreed: Any
) -> None:
    """Merge staged[a:b] with staged[b:end] in place. This thread makes the outputs from `first` on."""
    t = cuda.threadIdx.x
    mine = registers(staged, tile.per_thread)
    own = int32(end - first)
    reached = int32(0)
    if own > 0:
        i = int32(a + merge_path(staged, a, b, end, int32(first - a), less, int32))
        starts[t] = i
        reached = merge_into_registers(tile, staged, i, b, int32(b + first - i), end, mine, less)
    cuda.syncthreads()  # every thread has read its items before any is overwritten
    if own >= tile.per_thread:
        for k in unroll(tile.per_thread):
            staged[first + k] = mine[k]
    elif own > 0:
        for k in unroll(tile.per_thread):
            if int32(k) < own:
                staged[first + k] = mine[k]
    # Nothing is lost or doubled exactly when each thread stops where the next one started.
    if own > tile.per_thread and reached != starts[t + 1]:
        atomic_store(disagreed, 0, 1)
