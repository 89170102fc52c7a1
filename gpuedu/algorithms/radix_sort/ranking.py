"""How a block sorts one tile by one digit, in shared memory. Every thread of the block must make each call.

Each warp takes its own stretch of the tile. `places[warp * digits + d]` is first how many of the warp's items have
the digit d, and then where the next of them goes. `full` is a constant: where it is true, no bounds are checked.
"""

from typing import NamedTuple

from gpuedu.algorithms.radix_sort.sweeping import post_count
from gpuedu.engines.vocabulary import (
    ALL_LANES,
    WARP,
    atomic_add,
    cuda,
    in_all_three,
    int32,
    lanes_agreeing,
    registers,
    unroll,
)
from gpuedu.interfaces import Items
from gpuedu.operators.functions import Routine
from gpuedu.runtime.blocks import block_prefix


class RadixTile(NamedTuple):
    """A tile of whole warps of `lanes` threads. A digit has `bits` bits, and so `digits` values."""

    size: int
    threads: int
    per_thread: int
    lanes: int
    bits: int
    digits: int
    counters: int  # one for each digit in each warp
    sweeps: int = 0  # whether it finds its offsets on the board of `sweeping`
    resident: int = 3
    width: int = 1
    by_lines: int = 0  # whether there may be several lines, each with a board of its own


def sort_tile(
    tile: RadixTile, items: Items, start: int, count: int, full: bool, digit_at: Routine, shift: int, add: Routine,
    work: tuple[Items, Items, Items, Items], board: Items, row: int, turn: int, staged: Items,
) -> None:  # fmt: skip
    """Sort `count` items into `staged`. In `work`, it leaves each digit's count and first place."""
    places, sums, counts, starts = work
    mine = registers(items, tile.per_thread)
    read_and_count(tile, items, start, count, full, digit_at, shift, mine, places)
    for lowest in range(0, tile.digits, tile.threads):
        d = lowest + cuda.threadIdx.x
        if d < tile.digits:
            counts[d] = count_of(tile, places, d)
            if tile.sweeps:  # later tiles are waiting for this count
                post_count(board, row + d, turn, counts[d], 0)
    counts_to_places(tile, counts, add, sums, places, starts)

    # A tile is sorted already if all its digits are the same, as the high digits of small keys are.
    # Every lane asks about the same item, so the compiler can see that the warp stays together for `rank`.
    alike = counts[digit_at(items[start], shift)] if full else int32(0)
    if full and alike == count:
        for k in unroll(tile.per_thread):
            staged[first_item(tile) + k * tile.lanes] = mine[k]
    else:
        # `alike >> 30` is 0. The compiler cannot know that, so it computes the digits again, which saves registers.
        rank(tile, mine, count, full, digit_at, shift + (alike >> 30), places, staged)


def first_item(tile: RadixTile) -> int:
    """Where this thread's first item is in the tile. Its others follow, `lanes` apart."""
    t = cuda.threadIdx.x
    return int32((t >> 5) * tile.lanes * tile.per_thread + (t & 31))


def read_and_count(
    tile: RadixTile, items: Items, start: int, count: int, full: bool, digit_at: Routine, shift: int, mine: Items,
    places: Items,
) -> None:  # fmt: skip
    """Each warp reads its stretch into registers, and counts that stretch's digits."""
    t, first = cuda.threadIdx.x, first_item(tile)
    row, left = int32((t >> 5) * tile.digits), int32(count - first)
    for k in unroll(tile.per_thread):
        if full or int32(k * tile.lanes) < left:
            mine[k] = items[start + first + k * tile.lanes]
    for k in unroll((tile.counters + tile.threads - 1) // tile.threads):
        if (k + 1) * tile.threads <= tile.counters or k * tile.threads + t < tile.counters:
            places[k * tile.threads + t] = 0
    cuda.syncthreads()
    for k in unroll(tile.per_thread):
        if full or int32(k * tile.lanes) < left:
            atomic_add(places, row + digit_at(mine[k], shift), 1)
    cuda.syncthreads()


def count_of(tile: RadixTile, places: Items, d: int) -> int:
    """How many of the tile's items have the digit d. One thread asks this."""
    total = int32(0)
    for warp in unroll(tile.threads // tile.lanes):
        total = int32(total + places[warp * tile.digits + d])
    return total


def counts_to_places(
    tile: RadixTile, counts: Items, add: Routine, sums: Items, places: Items, starts: Items
) -> None:
    """An exclusive scan of the warps' counts: digit by digit, and within a digit warp by warp.

    `counts` has the tile's count of each digit, and `starts` gets each digit's first place.
    """
    t = cuda.threadIdx.x
    done = int32(0)
    for lowest in range(0, tile.digits, tile.threads):
        d, busy = lowest + t, int32(min(tile.threads, tile.digits - lowest))
        before, all_of_them = block_prefix(tile, counts[d] if t < busy else int32(0), busy, add, sums)
        if t < busy:
            place = int32(done + before) if t else done
            starts[d] = place
            for warp in unroll(tile.threads // tile.lanes):
                at = warp * tile.digits + d
                places[at], place = place, int32(place + places[at])
        done = int32(done + all_of_them)
        cuda.syncthreads()


def lanes_with(tile: RadixTile, digit: int, lanes: int) -> int:
    """Which of `lanes` have this thread's digit, as a bit mask. The warp votes on one bit at a time."""
    for k in unroll((tile.bits + 1) // 2):
        # Four bits at a time. Given all eight, the assembler may run out of predicate registers, and give up.
        half, bit = digit >> 4 * (k >> 1), 1 << 2 * (k & 1)
        lanes = int32(in_all_three(lanes, lanes_agreeing(half, bit), lanes_agreeing(half, 2 * bit)))
    return lanes


def rank(
    tile: RadixTile, mine: Items, count: int, full: bool, digit_at: Routine, shift: int, places: Items, staged: Items
) -> None:  # fmt: skip
    """Put each item in its place. Lanes with the same digit take places in lane order, so the pass is stable."""
    t = cuda.threadIdx.x
    row, left = int32((t >> 5) * tile.digits), int32(count - first_item(tile))
    below, above = int32((1 << (t & 31)) - 1), int32(-2 << (t & 31))
    for k in unroll(tile.per_thread):
        present = full or int32(k * tile.lanes) < left
        digit = int32(digit_at(mine[k], shift)) if present else int32(0)
        lanes = int32(-1) if full and tile.lanes == WARP else int32(cuda.ballot_sync(ALL_LANES, present))
        peers = lanes_with(tile, digit, lanes)
        place = int32(places[row + digit] + cuda.popc(int32(peers & below)))
        cuda.syncwarp()
        if present:
            staged[place] = mine[k]
            if int32(peers & above) == int32(0):
                places[row + digit] = place + 1
        cuda.syncwarp()
