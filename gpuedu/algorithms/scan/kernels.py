"""The scan's one stage. It also leaves each tile's total, and the running total through each tile."""

from gpuedu.algorithms.scan.lookback import ScanTile, look_back, post_own, take_ticket
from gpuedu.engines.vocabulary import cuda, int32, shared, unroll
from gpuedu.interfaces import Item, Items
from gpuedu.operators.functions import Routine
from gpuedu.runtime.blocks import block_prefix, fold, fold_unrolled, load_tile, store_tile
from gpuedu.runtime.extra_blocks import TakesRidersFirst


def scan_kernel(
    tile: ScanTile, items: Items, n: int, tiles: int, op: Routine, init: Items, board: Items,
    totals: Items, through: Items, out: Items,
) -> None:  # fmt: skip
    """Each block scans one tile. Each item is read once and written once."""
    staged = shared(op, tile.size)
    of_warps, earlier = shared(op, tile.warps), shared(op, tile.levels)
    ticket = shared(int32, 1)
    t = cuda.threadIdx.x

    number = take_ticket(tile, n, board, ticket)
    start = number * tile.size
    count = int32(min(tile.size, n - start))
    load_tile(tile, items, start, count, staged)

    # Each thread totals its own consecutive items, and the block scans those totals.
    first = int32(t * tile.items_a_thread)
    own = int32(min(tile.items_a_thread, count - first))
    if own == tile.items_a_thread:
        mine = fold_unrolled(staged, first, tile.items_a_thread, op)
    else:
        # A thread with no items takes the tile's last item, so that it has a valid value.
        mine = fold(staged, min(first, int32(count - 1)), count, op)
    busy = int32((count + tile.items_a_thread - 1) // tile.items_a_thread)
    before, total = block_prefix(tile, mine, busy, op, of_warps)

    # Find what comes before this tile, and then before this thread.
    post_own(tile, board, number, tiles, total, op)
    running = look_back(tile, board, number, tiles, total, earlier, op)
    started = number > 0
    if tile.has_init:
        running, started = op(init[0], running) if started else init[0], True
    if t == 0:
        totals[number] = total
        through[number] = op(running, total) if started else total
    elif own > 0:
        running, started = op(running, before) if started else before, True

    if own == tile.items_a_thread:
        for k in unroll(tile.items_a_thread):
            running = _advance(tile, staged, first + k, running, started or k > 0, op)
    else:
        for k in range(own):
            running = _advance(tile, staged, first + k, running, started or k > 0, op)
    store_tile(tile, staged, count, out, start)


def _advance(tile: ScanTile, staged: Items, i: int, running: Item, started: bool, op: Routine) -> Item:
    after = op(running, staged[i]) if started else staged[i]
    staged[i] = running if tile.exclusive else after
    return after


def scan_loop(
    tile: ScanTile, items: Items, n: int, tiles: int, op: Routine, init: Items, board: Items,
    totals: Items, through: Items, out: Items,
) -> None:  # fmt: skip
    """Each result is what came before the tile, combined with the tile's own running total."""
    carry, started = init[0], tile.has_init != 0
    for start in range(0, n, tile.size):
        local = items[start]
        running = op(carry, local) if started else local
        out[start] = carry if tile.exclusive else running
        for i in range(start + 1, min(n, start + tile.size)):
            local = op(local, items[i])
            after = op(carry, local) if started else local
            out[i] = running if tile.exclusive else after
            running = after
        totals[start // tile.size] = local
        through[start // tile.size] = running
        carry, started = running, True


SCAN = TakesRidersFirst(scan_kernel, scan_loop)
