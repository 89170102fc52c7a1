"""The one stage of a selection: flag each item, count the flags before it, and write it to that place.

A block holds only its items' positions, and not the items. So its tile can be large whatever their size, and the
columns that no test looks at are read only where an item is kept.
"""

from gpuedu.algorithms.scan.lookback import ScanTile, look_back, post_own, take_ticket
from gpuedu.engines.engine import KernelAndLoop
from gpuedu.engines.vocabulary import (
    ALL_LANES,
    WARP,
    as_wide_as,
    cuda,
    int32,
    registers,
    shared,
    unroll,
)
from gpuedu.interfaces import Items
from gpuedu.operators.functions import Routine
from gpuedu.runtime.blocks import block_prefix


def compact_kernel(
    tile: ScanTile, items: Items, n: int, tiles: int, keeps: Routine, add: Routine, board: Items, offset: Items,
    kept: Items, with_rest: int, rest: Items, places: Items, count: Items,
) -> None:  # fmt: skip
    """The items for which `keeps(i, item)` go to `kept`, and the others to `rest`. `count[0]` gets how many are kept.

    For a trace, `places[i]` gets how many are kept before item i. `offset` has the type of a position in a tile.
    """
    order = shared(offset, tile.size)
    of_warps, earlier, ticket = shared(add, tile.warps), shared(add, tile.levels), shared(int32, 1)
    t = cuda.threadIdx.x

    # This mask and that of `stretch` tell the compiler that no index is negative.
    number = int32(take_ticket(tile, n, board, ticket) & 0x7FFFFFFF)
    start, size = number * tile.size, int32(min(tile.size, n - number * tile.size))

    # Each warp reads its own stretch of the tile, in rows of 32 items. Lane k gets the flags of row k.
    stretch, lane = int32((t >> 5 & 31) * WARP * tile.per_thread), int32(t & (WARP - 1))
    if size - stretch >= WARP * tile.per_thread:  # a full stretch needs no bounds checks
        flags = _flags(tile, items, start + stretch + lane, int32(size - stretch - lane), True, keeps)
    else:
        flags = _flags(tile, items, start + stretch + lane, int32(size - stretch - lane), False, keeps)
    first = int32(stretch + lane * WARP)
    own = int32(min(WARP, size - first) if lane < tile.per_thread else 0)

    # Count the flags before each row, and list the positions: first those of the kept items, and then the others.
    before, total = block_prefix(tile, as_wide_as(add, cuda.popc(flags)), tile.threads, add, of_warps)
    post_own(tile, board, number, tiles, total, add)
    before = int32(before if t > 0 else 0)
    _list_positions(order, flags, first, own if with_rest else int32(0), before, total)

    # Start to read the kept items again while they are still in the cache.
    cuda.syncthreads()
    held = registers(items, tile.held)
    for k in unroll(tile.held):
        if int32(k * tile.threads + t) < int32(total):
            held[k] = items[start + order[k * tile.threads + t]]

    # Meanwhile, learn how many items the earlier tiles keep. This tile's items go after those.
    carry = look_back(tile, board, number, tiles, total, earlier, add)
    carry = carry if number > 0 else as_wide_as(add, 0)
    if t == 0 and number == tiles - 1:
        count[0] = carry + total
    for k in unroll(tile.held):
        if int32(k * tile.threads + t) < int32(total):
            kept[carry + t + k * tile.threads] = held[k]
    _gather(tile, items, start, order, int32(tile.held * tile.threads), int32(total), kept, carry)
    if with_rest:
        _gather(tile, items, start, order, int32(total), size, rest, start - carry - total)
    for k in unroll(WARP):
        if k < own:
            places[start + first + k] = carry + before + _count_below(flags, k)


def _flags(tile: ScanTile, items: Items, first: int, left: int, full: bool, keeps: Routine) -> int:
    """Return the flags of this lane's row, as the bits of an integer. A thread starts `width` reads at a time."""
    mine, flags, lane = registers(items, tile.width), int32(0), int32(cuda.threadIdx.x & (WARP - 1))
    for turn in unroll(tile.per_thread // tile.width):
        low = turn * tile.width
        at, rows_left, row = first + low * WARP, int32(left - low * WARP), int32(lane - low)
        for k in unroll(tile.width):
            if full or int32(k * WARP) < rows_left:
                mine[k] = items[at + k * WARP]
        for k in unroll(tile.width):
            is_kept = (full or int32(k * WARP) < rows_left) and keeps(at + k * WARP, mine[k])
            vote = int32(cuda.ballot_sync(ALL_LANES, is_kept))
            flags = vote if row == int32(k) else flags
    return flags


def _list_positions(order: Items, flags: int, first: int, others: int, before: int, total: int) -> None:
    """Add one row's kept positions to `order`. Those of its first `others` that are not kept go after all `total`."""
    place = before
    for k in unroll(WARP):
        if int32(flags & 1 << k) != int32(0):
            order[place] = first + k
            place = int32(place + 1)
    for k in range(others):
        if not flags >> k & 1:
            order[total + first + k - before - _count_below(flags, k)] = first + k


def _count_below(flags: int, k: int) -> int:
    return int32(cuda.popc(int32(flags & (1 << k) - 1)))


def _gather(
    tile: ScanTile, items: Items, start: int, order: Items, low: int, high: int, out: Items, shift: int
) -> None:
    """`out[shift + j] = items[start + order[j]]`, for each j from `low` up to `high`."""
    mine, j = registers(items, tile.width), int32(low + cuda.threadIdx.x)
    while j < high:
        for k in unroll(tile.width):
            if int32(k * tile.threads) < int32(high - j):
                mine[k] = items[start + order[j + k * tile.threads]]
        for k in unroll(tile.width):
            if int32(k * tile.threads) < int32(high - j):
                out[shift + j + k * tile.threads] = mine[k]
        j = int32(j + tile.width * tile.threads)


def compact_loop(
    tile: ScanTile, items: Items, n: int, tiles: int, keeps: Routine, add: Routine, board: Items, offset: Items,
    kept: Items, with_rest: int, rest: Items, places: Items, count: Items,
) -> None:  # fmt: skip
    """Each item goes to the next free place of `kept` or of `rest`."""
    place = 0
    for i in range(n):
        item, places[i] = items[i], place
        if keeps(i, item):
            kept[place] = item
            place += 1
        else:
            rest[i - place] = item
    count[0] = place


COMPACT = KernelAndLoop(compact_kernel, compact_loop)
