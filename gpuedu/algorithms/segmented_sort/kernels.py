"""The stages of a segmented sort.

Tile j starts at item `j * step`, or a little earlier so as not to cut a segment of at most `short` items. So the first
stage finishes every short segment. A long one is left in sorted pieces, one for each tile, which the rounds merge.
"""

from gpuedu.algorithms.merge_sort.kernels import block_merge, load_shares
from gpuedu.algorithms.merge_sort.threads import (
    insertion_sort,
    merge_path,
    merge_runs,
    merge_step,
    sort_registers,
    sort_stretch,
)
from gpuedu.engines.engine import KernelAndLoop
from gpuedu.engines.vocabulary import atomic_store, cuda, int32, int64, registers, shared, unroll
from gpuedu.interfaces import Items
from gpuedu.operators.functions import Routine
from gpuedu.runtime.blocks import store_tile
from gpuedu.runtime.segments import next_segment, offset_in_tile, segment_of
from gpuedu.runtime.tiles import Tile


def tile_start(n: int, offsets: Items, firsts: Items, step: int, short: int, number: int) -> int:
    """The offsets are checked while the first stage runs, so it must stay in bounds whatever they are."""
    plain = min(number * step, n)
    begin, end = offsets[firsts[number]], offsets[firsts[number] + 1]
    return begin if plain < n and end - begin <= short and max(plain - short, 0) <= begin < plain else plain


def sort_segments_kernel(
    tile: Tile, items: Items, n: int, offsets: Items, firsts: Items, step: int, short: int, less: Routine,
    out: Items, disagreed: Items,
) -> None:  # fmt: skip
    """As the merge sort's first stage, but each segment has its own merges, and only as many as it needs."""
    staged = shared(items, tile.runs)
    starts = shared(int32, tile.threads)
    t, number = cuda.threadIdx.x, cuda.blockIdx.x
    start = tile_start(n, offsets, firsts, step, short, number)
    count = int32(tile_start(n, offsets, firsts, step, short, number + 1) - start)

    # The tile is seldom full. Reading its last item over again is quicker than guarding each read, and it fills
    # the spare places.
    mine = registers(items, tile.per_thread)
    for i in unroll(tile.per_thread):
        mine[i] = items[start + min(int32(i * tile.threads + t), int32(count - 1))]
    for i in unroll(tile.per_thread):
        staged[i * tile.threads + t] = mine[i]
    cuda.syncthreads()

    # Find where segments start in this thread's stretch. Its first segment is the head, and its last the tail.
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
            walls, longest = (
                int32(walls | 1 << (wall - first)),
                max(longest, int32(min(tail[1], stop) - wall)),
            )

    # Sort the stretch, between those walls.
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
    while merge_segments(
        tile, staged, _runs(tile, head, team), _runs(tile, tail, team), starts, less, disagreed
    ):
        team = int32(2 * team)
    store_tile(tile, staged, count, out, start)


def _span(offsets: Items, k: int, start: int, count: int, inside: int) -> tuple[int, int]:
    """Where segment k begins and ends in the tile. Whatever the offsets are, it holds the place `inside`."""
    begin, end = offset_in_tile(offsets, k, start, count), offset_in_tile(offsets, k + 1, start, count)
    return min(max(begin, int32(0)), inside), min(max(end, int32(inside + 1)), count)


def _runs(tile: Tile, span: tuple[int, int], team: int) -> tuple[int, int, int]:
    """The two runs of a segment that this thread helps to merge. Teams count from the segment's first thread."""
    begin, end = span
    lowest = int32((begin & 0xFFFF) // tile.per_thread)
    a = int32((lowest + ((cuda.threadIdx.x - lowest) & -(2 * team))) * tile.per_thread)
    run = int32(team * tile.per_thread)
    return max(a, begin), min(int32(a + run), end), min(int32(a + 2 * run), end)


def merge_segments(
    tile: Tile, staged: Items, head: tuple[int, int, int], tail: tuple[int, int, int], starts: Items, less: Routine,
    disagreed: Items,
) -> bool:  # fmt: skip
    """One round, in which each thread makes the outputs of its own stretch. False if no segment needed it.

    A thread goes on with the merge of its head's runs, and then starts that of its tail's, if that is another.
    """
    t = cuda.threadIdx.x
    first, (a, b, end) = int32(t * tile.per_thread), head
    busy = b < end or tail[1] < tail[2]
    if not cuda.syncthreads_or(int32(busy)):
        return False
    mine = registers(staged, tile.per_thread)
    head_stop, tail_start = int32(end - first), int32(tail[0] - first if tail[0] > first else tile.per_thread)
    i = int32(0)
    if busy:
        i = int32(a + merge_path(staged, a, b, end, int32(first - a), less, int32))
        starts[t], j = i, int32(b + first - i)
        left, right = staged[min(i, int32(end - 1))], staged[min(j, int32(end - 1))]
        for k in unroll(tile.per_thread):
            if int32(k) == tail_start:
                i, b, end = tail
                j, left, right = b, staged[i], staged[min(b, int32(end - 1))]
            mine[k], i, j, left, right = merge_step(tile, staged, i, b, j, end, left, right, less)
    cuda.syncthreads()  # every thread has read its items before any is overwritten
    if busy:
        own = _lowest_bits(tile, head_stop) | (
            _lowest_bits(tile, int32(end - first)) & ~_lowest_bits(tile, tail_start)
        )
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
    """Each segment's items in each tile, sorted."""
    here, there = registers(items, tile.size), registers(items, tile.size)
    for number in range((n + step - 1) // step):
        start = tile_start(n, offsets, firsts, step, short, number)
        stop = tile_start(n, offsets, firsts, step, short, number + 1)
        for k in range(firsts[number], firsts[number + 1] + 1):
            begin = max(offsets[k], start)
            sort_stretch(items, begin, min(offsets[k + 1], stop) - begin, here, there, out, less)


# A tile holds pieces of at most two long segments: one at its start, and one at its end. For each of the two,
# `shares` has five entries: where its items start in the two runs, how many are from the first, how many there
# are in all, and where they go.


def find_share(
    items: Items, offsets: Items, firsts: Items, step: int, short: int, width: int, merged: int, less: Routine,
    piece: int, shares: Items,
) -> bool:  # fmt: skip
    """Work out one piece's share of a round on runs of `width` pieces, and return whether its two cuts agree.

    A segment of no more than `merged` pieces is already sorted.
    """
    number, at_end = piece >> 1, piece & 1
    k = firsts[number + at_end]
    begin, end = offsets[k], offsets[k + 1]
    lowest = begin // step
    shares[5 * piece + 3] = 0
    if end - begin <= short or (end - 1) // step - lowest < merged:
        return True
    if at_end and not number * step < begin < (number + 1) * step:
        return True
    pair = (lowest + ((number - lowest) & -(2 * width))) * step
    a, b, run_end = max(begin, pair), min(end, pair + width * step), min(end, pair + 2 * width * step)
    start, stop = max(begin, number * step), min(end, (number + 1) * step)
    before = merge_path(items, a, b, run_end, start - a, less, int64)
    claimed = merge_path(items, a, b, run_end, stop - a, less, int64) - before
    from_a = min(max(claimed, 0), stop - start)
    shares[5 * piece], shares[5 * piece + 1] = a + before, b + (start - a - before)
    shares[5 * piece + 2], shares[5 * piece + 3], shares[5 * piece + 4] = from_a, stop - start, start
    return from_a == claimed


def share_out_kernel(
    tile: Tile, items: Items, pieces: int, offsets: Items, firsts: Items, step: int, short: int, width: int,
    merged: int, less: Routine, shares: Items, disagreed: Items,
) -> None:  # fmt: skip
    """A thread finds one piece's share."""
    piece = cuda.blockIdx.x * tile.threads + cuda.threadIdx.x
    if piece < pieces and not find_share(
        items, offsets, firsts, step, short, width, merged, less, piece, shares
    ):
        atomic_store(disagreed, 0, 1)


def share_out_loop(
    tile: Tile, items: Items, pieces: int, offsets: Items, firsts: Items, step: int, short: int, width: int,
    merged: int, less: Routine, shares: Items, disagreed: Items,
) -> None:  # fmt: skip
    """Every piece's share."""
    for piece in range(pieces):
        if not find_share(items, offsets, firsts, step, short, width, merged, less, piece, shares):
            disagreed[0] = 1


def merge_pieces_kernel(
    tile: Tile, items: Items, pieces: int, shares: Items, less: Routine, out: Items, disagreed: Items
) -> None:
    """A block makes one piece of the output, if there is one."""
    staged = shared(items, tile.runs)
    starts = shared(int32, tile.threads)
    shifts, ends = shared(shares, 2), shared(int32, 2)
    t, at = cuda.threadIdx.x, 5 * cuda.blockIdx.x
    if shares[at + 3] == 0:
        return
    if t == 0:
        shifts[0], shifts[1] = shares[at], shares[at + 1] - shares[at + 2]
        ends[0], ends[1] = shares[at + 2], shares[at + 3]
    load_shares(tile, items, 2, shifts, ends, staged)
    block_merge(tile, staged, int32(0), ends[0], ends[1], int32(t * tile.per_thread), starts, less, disagreed)
    store_tile(tile, staged, ends[1], out, int64(shares[at + 4]))


def merge_pieces_loop(
    tile: Tile, items: Items, pieces: int, shares: Items, less: Routine, out: Items, disagreed: Items
) -> None:
    """Every piece of the output."""
    for at in range(0, 5 * pieces, 5):
        if shares[at + 3]:
            a, b, from_a = int64(shares[at]), int64(shares[at + 1]), int64(shares[at + 2])
            merge_runs(
                items, a, a + from_a, b, b + int64(shares[at + 3]) - from_a, out, int64(shares[at + 4]), less
            )


SORT_SEGMENTS = KernelAndLoop(sort_segments_kernel, sort_segments_loop)
SHARE_OUT = KernelAndLoop(share_out_kernel, share_out_loop)
MERGE_PIECES = KernelAndLoop(merge_pieces_kernel, merge_pieces_loop)
