"""The one stage of a selection: flag each item, count the flags before it, and write it to that place.

The items wait in registers while the block learns their places, so each is read from memory only once.
"""

from gpuedu.algorithms.scan.lookback import ScanTile, look_back
from gpuedu.engines.engine import KernelAndLoop
from gpuedu.engines.vocabulary import (
    ALL_LANES,
    WARP,
    as_wide_as,
    atomic_add,
    cuda,
    int32,
    registers,
    shared,
    shuffle_from,
    unroll,
)
from gpuedu.interfaces import Items
from gpuedu.operators.functions import Routine
from gpuedu.runtime.blocks import block_prefix


def compact_kernel(
    tile: ScanTile, items: Items, n: int, keeps: Routine, add: Routine, board: Items,
    kept: Items, rest: Items, places: Items, count: Items,
) -> None:  # fmt: skip
    """The items for which `keeps(i, item)` go to `kept`, and the others to `rest`. `count[0]` gets how many are kept.

    For a trace, `places[i]` gets how many are kept before item i.
    """
    of_warps, earlier, ticket = shared(add, tile.warps), shared(add, tile.levels), shared(int32, 1)
    mine = registers(items, tile.per_thread)
    t = cuda.threadIdx.x

    # A block takes its tile's number from an atomic counter, so it waits only for blocks that have started.
    if t == 0:
        ticket[0] = atomic_add(board, 0, 1) if n > tile.size else 0
    cuda.syncthreads()
    number = int32(ticket[0])
    size = int32(min(tile.size, n - number * tile.size))

    # Each warp reads its own stretch of the tile, in rows of 32 items. A lane holds one item of each row.
    stretch, lane = int32((t >> 5) * WARP * tile.per_thread), int32(t & (WARP - 1))
    first, left = number * tile.size + stretch + lane, int32(size - stretch - lane)
    if size - stretch >= WARP * tile.per_thread:  # a full stretch needs no bounds checks
        flags = _read_and_flag(tile, items, first, left, True, keeps, mine)
    else:
        flags = _read_and_flag(tile, items, first, left, False, keeps, mine)

    # Count the items that are kept before this warp's: in this tile, and then in the earlier tiles.
    before, total = block_prefix(tile, as_wide_as(add, cuda.popc(flags)), tile.threads, add, of_warps)
    before = shuffle_from(add, before if t > 0 else as_wide_as(add, 0), 0)
    tiles = (n + tile.size - 1) // tile.size
    carry = look_back(tile, board, number, tiles, total, earlier, add)
    carry = carry if number > 0 else as_wide_as(add, 0)
    if t == 0 and number == tiles - 1:
        count[0] = carry + total

    # In each row, a vote tells a lane how many of the lanes below it keep their items.
    row_place, lanes_below = as_wide_as(add, carry + before), int32((1 << lane) - 1)
    for k in unroll(tile.per_thread):
        is_kept = int32(flags & 1 << k) != int32(0)
        vote = int32(cuda.ballot_sync(ALL_LANES, is_kept))
        place = as_wide_as(add, row_place + cuda.popc(int32(vote & lanes_below)))
        if is_kept:
            kept[place] = mine[k]
        if int32(k * WARP) < left:
            places[first + k * WARP] = place
            if not is_kept:
                rest[first + k * WARP - place] = mine[k]
        row_place = as_wide_as(add, row_place + cuda.popc(vote))


def _read_and_flag(
    tile: ScanTile, items: Items, first: int, left: int, full: bool, keeps: Routine, mine: Items
) -> int:
    """Read this lane's items into `mine`. Bit k of the result says whether `mine[k]` is kept."""
    for k in unroll(tile.per_thread):  # all the reads start before the thread waits for any
        if full or int32(k * WARP) < left:
            mine[k] = items[first + k * WARP]
    flags = int32(0)
    for k in unroll(tile.per_thread):
        if (full or int32(k * WARP) < left) and keeps(first + k * WARP, mine[k]):
            flags = int32(flags | 1 << k)
    return flags


def compact_loop(
    tile: ScanTile, items: Items, n: int, keeps: Routine, add: Routine, board: Items,
    kept: Items, rest: Items, places: Items, count: Items,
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
