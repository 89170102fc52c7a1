"""Reducing the segments inside each tile.

A segment that lies inside the tile is finished here. Of the segment that comes in from the left, the tile leaves
its part in `heads`; of its last segment, which may go on to the right, in `tails`.
"""

from gpuedu.engines.engine import KernelAndLoop
from gpuedu.engines.vocabulary import WARP, cuda, int32, int64, shared, shuffle_up, unroll
from gpuedu.interfaces import Item, Items
from gpuedu.operators.functions import Routine
from gpuedu.runtime.blocks import fold, fold_unrolled, load_tile, thread_of, warp_scan_back
from gpuedu.runtime.segments import next_segment, offset_in_tile, segment_of
from gpuedu.runtime.tiles import Tile


def _keep(
    total: Item, k: int, begin: int, end: int, count: int, number: int, heads: Items, tails: Items, out: Items
) -> None:
    """Store the total of segment k's items in tile `number`. The segment is from `begin` to `end` of the tile."""
    if end >= count:
        tails[number] = total
    if end <= count:
        if begin < 0:
            heads[number] = total
        else:
            out[k] = total


def _segment_from(offsets: Items, start: int, count: int, i: int, before: int, high: int) -> tuple[int, int]:
    """The segment that begins at place i of the tile, where segment `before` has ended; and the place where it ends."""
    k = next_segment(offsets, start + i, before, high)
    return k, max(offset_in_tile(offsets, k + 1, start, count), int32(i + 1))


def _find_walls(
    offsets: Items, start: int, count: int, first: int, i: int, stop: int, k: int, high: int
) -> int:
    """Return a mask with a bit for each place of a stretch at which a segment begins. Segment k ends at place i."""
    walls = int64(0)
    while i < stop:
        walls |= int64(1) << (i - first)
        k, i = _segment_from(offsets, start, count, i, k, high)
    return walls


def _scan_stretch(tile: Tile, staged: Items, first: int, stop: int, walls: int, op: Routine) -> Item:
    """Return the total of the items from the last wall to `stop`. If there are walls, leave each running total too.

    A loop for each segment would be simpler, but a warp would then wait for its longest at each turn.
    """
    running = staged[first]
    if first + tile.items_a_thread > stop:
        for k in range(1, stop - first):
            running = staged[first + k] if walls >> k & 1 else op(running, staged[first + k])
            staged[first + k] = running
    elif walls:
        for k in unroll(tile.items_a_thread - 1):
            item = staged[first + k + 1]
            staged[first + k] = running
            running = item if walls & int64(2) << k else op(running, item)
    else:
        running = fold_unrolled(staged, first, tile.items_a_thread, op)
    return running


def reduce_segments_kernel(
    tile: Tile, items: Items, n: int, offsets: Items, firsts: Items, op: Routine,
    heads: Items, tails: Items, out: Items,
) -> None:  # fmt: skip
    """Each thread takes a stretch of the tile. A segment belongs to the thread in whose stretch it ends."""
    staged = shared(op, tile.size)
    of_warps = shared(op, tile.threads)  # the tile has room for one item for each thread
    t, number = cuda.threadIdx.x, cuda.blockIdx.x
    start = number * tile.size
    count = int32(min(tile.size, n - start))
    first = int32(min(t * tile.items_a_thread, count - 1))  # a thread with no stretch looks at the last item
    stop, busy = int32(min(first + tile.items_a_thread, count)), t * tile.items_a_thread < count
    low, high = firsts[number], firsts[number + 1]
    load_tile(tile, items, start, count, staged)

    # The first segment of the stretch may have begun in earlier threads.
    k = segment_of(offsets, start + first, low, high)
    begin, end = offset_in_tile(offsets, k, start, count), offset_in_tile(offsets, k + 1, start, count)
    end = max(end, int32(first + 1))  # the offsets may be wrong, as their check has not finished

    # Scan the stretch, restarting where each of the other segments begins.
    walls = _find_walls(offsets, start, count, first, end, stop, k, high)
    last = _scan_stretch(tile, staged, t * tile.items_a_thread, stop, walls, op) if busy else items[start]

    # Each segment's total is now at its last item.
    head, last_begin, i, j = staged[end - 1] if walls else last, begin, end, k
    while i < stop:
        j, until = _segment_from(offsets, start, count, i, j, high)
        if until <= stop or stop == count:
            _keep(staged[until - 1] if until < stop else last, j, i, until, count, number, heads, tails, out)
        last_begin, i = i, until

    # Scan the threads' last totals inside each warp, going back no further than where that segment begins.
    warp, lane = int32(t >> 5), int32(t & (WARP - 1))
    reach = min(lane, int32(t - thread_of(tile, max(last_begin, int32(0))))) if busy else int32(0)
    last = warp_scan_back(last, reach, op)
    before = shuffle_up(op, last, 1)
    if lane == WARP - 1:
        of_warps[warp] = last
    cuda.syncthreads()

    # Join the first segment to its parts in earlier lanes, and in earlier warps.
    if busy and (end <= stop or stop == count):
        lowest = thread_of(tile, max(begin, int32(0)))
        if lowest < t and lane > 0:
            head = op(before, head)
        if lowest >> 5 < warp:
            head = op(fold(of_warps, int32(lowest >> 5), warp, op), head)
        _keep(head, k, begin, end, count, number, heads, tails, out)


def reduce_segments_loop(
    tile: Tile, items: Items, n: int, offsets: Items, firsts: Items, op: Routine,
    heads: Items, tails: Items, out: Items,
) -> None:  # fmt: skip
    """Reduce each segment's items in each tile."""
    for start in range(0, n, tile.size):
        number, count = start // tile.size, min(tile.size, n - start)
        for k in range(firsts[number], firsts[number + 1] + 1):
            begin, end = (
                offset_in_tile(offsets, k, start, count),
                offset_in_tile(offsets, k + 1, start, count),
            )
            if max(begin, 0) < min(end, count):
                total = fold(items, start + max(begin, 0), start + min(end, count), op)
                _keep(total, k, begin, end, count, number, heads, tails, out)


REDUCE_SEGMENTS = KernelAndLoop(reduce_segments_kernel, reduce_segments_loop)
