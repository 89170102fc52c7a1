"""The first stage of a segmented sort.

Tile j starts at item `j * step`, or a little earlier so as not to cut a segment of at most `short` items. So the first
stage finishes every short segment. A long one is left in sorted pieces, one for each tile, for the rounds to merge.
"""

from gpuedu.algorithms.merge_sort.threads import (
    insertion_sort,
    merge_path,
    merge_step,
    sort_registers,
    sort_stretch,
)
from gpuedu.engines.engine import KernelAndLoop
from gpuedu.engines.vocabulary import atomic_store, cuda, int32, registers, shared, unroll
from gpuedu.interfaces import Items
from gpuedu.operators.functions import Routine
from gpuedu.runtime.blocks import store_tile, thread_of
from gpuedu.runtime.segments import next_segment, offset_in_tile, segment_of
from gpuedu.runtime.tiles import Tile

Span = tuple[int, int]  # where a segment begins and ends in a tile


def tile_start(n: int, offsets: Items, firsts: Items, step: int, short: int, number: int) -> int:
    """Return where tile `number` starts. The offsets are not checked yet, so the result is kept in bounds."""
    plain = min(number * step, n)
    begin, end = offsets[firsts[number]], offsets[firsts[number] + 1]
    return begin if plain < n and end - begin <= short and max(plain - short, 0) <= begin < plain else plain


def _load_padded(tile: Tile, items: Items, start: int, count: int, mine: Items, staged: Items) -> None:
    """Copy a tile to shared memory through `mine`. The spare places get its last item, as that needs no guards."""
    t = cuda.threadIdx.x
    for i in unroll(tile.per_thread):
        mine[i] = items[start + min(int32(i * tile.threads + t), int32(count - 1))]
    for i in unroll(tile.per_thread):
        staged[i * tile.threads + t] = mine[i]
    cuda.syncthreads()


def sort_segments_kernel(
    tile: Tile, items: Items, n: int, offsets: Items, firsts: Items, step: int, short: int, less: Routine,
    out: Items, disagreed: Items,
) -> None:  # fmt: skip
    """Each block sorts one tile, as in a merge sort. Each segment has its own merges, and only as many as it needs."""
    staged = shared(items, tile.runs)
    starts = shared(int32, tile.threads)
    t, number = cuda.threadIdx.x, cuda.blockIdx.x
    start = tile_start(n, offsets, firsts, step, short, number)
    count = int32(tile_start(n, offsets, firsts, step, short, number + 1) - start)
    mine = registers(items, tile.per_thread)
    _load_padded(tile, items, start, count, mine, staged)

    # Set a bit of `walls` at each of this thread's items where a segment starts. The thread's first segment is
    # its head, and its last segment is its tail.
    first = int32(t * tile.per_thread)
    stop, walls, longest = int32(min(first + tile.per_thread, count)), int32(0), int32(0)
    head = tail = first, first
    if first < count:
        high = firsts[number + 1]
        k = segment_of(offsets, start + first, firsts[number], high)
        head = tail = _span(offsets, k, start, count, first)
        longest = int32(min(head[1], stop) - first)
        while tail[1] < stop:
            wall = tail[1]
            k = next_segment(offsets, start + wall, k, high)
            tail = wall, _span(offsets, k, start, count, wall)[1]
            walls = int32(walls | 1 << (wall - first))
            longest = max(longest, int32(min(tail[1], stop) - wall))

    # Sort this thread's items. No item moves across a wall.
    if first + tile.per_thread <= count:
        for i in unroll(tile.per_thread):
            mine[i] = staged[first + i]
        sort_registers(tile, mine, less, walls, longest)
        for i in unroll(tile.per_thread):
            staged[first + i] = mine[i]
    else:
        begin = first
        for i in range(first + 1, stop + 1):
            if i == stop or walls >> (i - first) & 1:
                insertion_sort(staged, begin, i, less)
                begin = int32(i)

    team = int32(1)  # threads whose items of a segment are one run
    while _merge_round(tile, staged, head, tail, team, starts, less, disagreed):
        team = int32(2 * team)
    store_tile(tile, staged, count, out, start)


def _span(offsets: Items, k: int, start: int, count: int, inside: int) -> Span:
    """Return where segment k begins and ends in the tile. Even with wrong offsets, the span contains `inside`."""
    begin, end = offset_in_tile(offsets, k, start, count), offset_in_tile(offsets, k + 1, start, count)
    return min(max(begin, int32(0)), inside), min(max(end, int32(inside + 1)), count)


def _runs(tile: Tile, span: Span, team: int) -> tuple[int, int, int]:
    """The two runs of a segment that this thread helps to merge. Teams count from the segment's first thread."""
    begin, end = span
    lowest = thread_of(tile, begin)
    a = int32((lowest + ((cuda.threadIdx.x - lowest) & -(2 * team))) * tile.per_thread)
    run = int32(team * tile.per_thread)
    return max(a, begin), min(int32(a + run), end), min(int32(a + 2 * run), end)


def _merge_round(
    tile: Tile, staged: Items, head: Span, tail: Span, team: int, starts: Items, less: Routine, disagreed: Items
) -> bool:  # fmt: skip
    """Run one round, in which each thread makes the outputs at its own positions. Return False if none was needed.

    A thread first continues the merge of its head segment. If its tail is another segment, it then starts the merge
    of that one.
    """
    t = cuda.threadIdx.x
    first = int32(t * tile.per_thread)
    a, b, end = _runs(tile, head, team)
    later = _runs(tile, tail, team)
    busy = b < end or later[1] < later[2]
    if not cuda.syncthreads_or(int32(busy)):
        return False
    mine = registers(staged, tile.per_thread)
    head_stop = int32(end - first)  # these two count from `first`
    tail_start = int32(later[0] - first if later[0] > first else tile.per_thread)
    i = int32(0)
    if busy:
        i = int32(a + merge_path(staged, a, b, end, int32(first - a), less, int32))
        starts[t], j = i, int32(b + first - i)
        left, right = staged[min(i, int32(end - 1))], staged[min(j, int32(end - 1))]
        for k in unroll(tile.per_thread):
            if int32(k) == tail_start:
                i, b, end = later
                j, left, right = b, staged[i], staged[min(b, int32(end - 1))]
            mine[k], i, j, left, right = merge_step(tile, staged, i, b, j, end, left, right, less)
    cuda.syncthreads()  # every thread has read its items before any is overwritten
    if busy:
        # The segments that lie whole between the head and the tail stay as they are.
        between = _lowest_bits(tile, tail_start) & ~_lowest_bits(tile, head_stop)
        own = _lowest_bits(tile, int32(end - first)) & ~between
        for k in unroll(tile.per_thread):
            if int32(own & (1 << k)) != int32(0):
                staged[first + k] = mine[k]
        if first + tile.per_thread < end and b < end and i != starts[t + 1]:
            atomic_store(disagreed, 0, 1)
    return True


def _lowest_bits(tile: Tile, count: int) -> int:
    return int32((1 << min(count, int32(tile.per_thread))) - 1)


def sort_segments_loop(
    tile: Tile, items: Items, n: int, offsets: Items, firsts: Items, step: int, short: int, less: Routine,
    out: Items, disagreed: Items,
) -> None:  # fmt: skip
    """Sort each segment's items in each tile."""
    here, there = registers(items, tile.size), registers(items, tile.size)
    for number in range((n + step - 1) // step):
        start = tile_start(n, offsets, firsts, step, short, number)
        stop = tile_start(n, offsets, firsts, step, short, number + 1)
        for k in range(firsts[number], firsts[number + 1] + 1):
            begin = max(offsets[k], start)
            sort_stretch(items, begin, min(offsets[k + 1], stop) - begin, here, there, out, less)


SORT_SEGMENTS = KernelAndLoop(sort_segments_kernel, sort_segments_loop)
