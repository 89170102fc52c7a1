"""How a block learns the total of all the tiles before its own, while those blocks are still running.

Blocks post (write) their totals to the board, which is an array in global memory. Level 0 of the board has an entry
for each tile, level 1 has an entry for each group of 32 tiles, and so on. A block reads the earlier entries of its
own group at each level. Which entries those are depends only on the tile's number and never on timing, so floats
round the same on every run.
"""

from typing import NamedTuple

from gpuedu.engines.vocabulary import (
    WARP,
    atomic_add,
    atomic_load,
    atomic_store,
    cuda,
    from_words,
    int32,
    registers,
    to_words,
    unroll,
)
from gpuedu.interfaces import Item, Items
from gpuedu.operators.functions import Routine
from gpuedu.runtime.blocks import warp_scan

POSTED = 1 << 32  # each 32-bit word of an entry shares one int64 with this flag, so no fence is needed


class ScanTile(NamedTuple):
    """The constants of a scan: those of a `Tile`, the shape of the look-back, and the 32-bit `words` in an item."""

    size: int
    threads: int
    per_thread: int
    width: int
    items_a_thread: int
    warps: int
    shift: int  # a group has 2 ** shift entries: one for each lane of a warp
    levels: int  # how many levels are read at once, each by one warp
    words: int
    exclusive: int
    has_init: int
    resident: int
    held: int = 1  # in a selection, the kept items that a thread reads before the look-back


def board_size(tiles: int, shift: int, words: int) -> int:
    """Return the number of int64s on the board: the counter that gives out the tiles' numbers, then every level."""
    entries = tiles
    while tiles > 1:
        tiles = -(-tiles // 2**shift)
        entries += tiles
    return 1 + entries * words


def post(tile: ScanTile, board: Items, entry: int, total: Item, op: Routine) -> None:
    """Publish a total."""
    words = registers(int32, tile.words)
    to_words(op, total, words)
    for k in unroll(tile.words):
        atomic_store(board, 1 + entry * tile.words + k, POSTED | (words[k] & 0xFFFFFFFF))


def collect(tile: ScanTile, board: Items, entry: int, op: Routine) -> Item:
    """Wait for a total to be published, and return it."""
    words = registers(int32, tile.words)
    for k in unroll(tile.words):
        word = atomic_load(board, 1 + entry * tile.words + k)
        while word < POSTED:
            word = atomic_load(board, 1 + entry * tile.words + k)
        words[k] = word
    return from_words(op, words)


def take_ticket(tile: ScanTile, n: int, board: Items, ticket: Items) -> int:
    """Return this block's tile number. It comes from an atomic counter, so all the earlier tiles have started."""
    if cuda.threadIdx.x == 0:
        ticket[0] = atomic_add(board, 0, 1) if n > tile.size else 0
    cuda.syncthreads()
    return int32(ticket[0])


def post_own(tile: ScanTile, board: Items, number: int, tiles: int, total: Item, op: Routine) -> None:
    """Post the total of tile `number`. Later tiles are waiting for it, so a block does this as early as it can."""
    if cuda.threadIdx.x == 0 and tiles > 1:  # a lone tile has no use for the board
        post(tile, board, number, total, op)


def look_back(
    tile: ScanTile, board: Items, number: int, tiles: int, total: Item, earlier: Items, op: Routine
) -> Item:
    """Return the total of the tiles before this one, whose own `total` is posted. Tile 0 gets nothing useful.

    Every block waits for this, so it uses shifts and masks: Python's `//` and `%` take ten instructions each.
    """
    t = cuda.threadIdx.x
    warp, lane, last = int32(t >> 5), int32(t & (WARP - 1)), int32((1 << tile.shift) - 1)
    place = int32(0), int32(tiles), int32(number)
    carry, found = total, False
    ends_group = True  # so far this tile is the last of its group, whose `total` it has
    while place[2] > 0:
        # Each of the first warps totals the earlier entries of one level.
        if warp < tile.levels:
            own = place
            for k in unroll(tile.levels - 1):
                own = _level_above(tile, own) if int32(k) < warp else own
            before = int32(own[2] & last)
            if before > 0:
                entry = int32(own[0] + own[2] - before + lane)
                mine = warp_scan(collect(tile, board, entry, op) if lane < before else total, before, op)
                if lane == int32(before - 1):
                    earlier[warp] = mine
                    if own[0] == 0 and before == last:  # many tiles wait for this, so post it at once
                        post(tile, board, tiles + (number >> tile.shift), op(mine, total), op)
        cuda.syncthreads()

        # Join the levels. The higher ones hold the earlier tiles.
        for level in unroll(tile.levels):
            before, above = int32(place[2] & last), _level_above(tile, place)
            ends_group = ends_group and before == last
            if before > 0:
                carry, found = op(earlier[level], carry) if found else earlier[level], True
            if ends_group:
                total = op(earlier[level], total)
                if t == 0 and place[0] > 0:
                    post(tile, board, above[0] + above[2], total, op)
            place = above
        if place[2] > 0:
            cuda.syncthreads()
    return carry


def _level_above(tile: ScanTile, place: tuple[int, int, int]) -> tuple[int, int, int]:
    """A place is where a level starts on the board, how many entries it has, and which of them covers this tile."""
    start, entries, index = place
    return int32(start + entries), int32((int32(entries - 1) >> tile.shift) + 1), int32(index >> tile.shift)
