"""Onesweep (Adinets and Merrill): a radix sort that reads the keys once in each pass, and not twice.

One launch counts every digit of every pass, which says where each digit's items start in the output. Then a block
needs only the counts of the tiles before its own. It reads those from the board: an array in global memory, to which
every block posts (writes) its counts.

The board has a counter for each pass, which gives out the tiles' numbers; then each pass's starts; then an entry for
each tile and digit. An entry holds a count, the number of its pass from 1, and a bit that says whether the count
includes all that comes earlier. Integer sums are exact, so it does not matter how far a block has to look back:
every run gives the same result.

Several lines of `n` keys each can be sorted in one launch. Each line then has such a board, `spacing` entries after
that of the line before, and the first line's counters number all the tiles.
"""

from typing import NamedTuple

from gpuedu.engines.engine import KernelAndLoop
from gpuedu.engines.vocabulary import (
    WARP,
    atomic_add,
    atomic_load,
    atomic_store,
    cuda,
    int32,
    int64,
    registers,
    shared,
    unroll,
)
from gpuedu.interfaces import Item, Items
from gpuedu.operators.functions import Routine
from gpuedu.runtime.blocks import block_prefix

TURNS = 2**15 - 1  # the mask for an entry's pass number. No key needs this many passes
AT_ONCE = 2  # entries that a thread asks for together, so as to wait for memory only once


class TotalsTile(NamedTuple):
    """A block counts `passes` digits of each item, from bit `low` on, `per_thread` items for each thread at a time."""

    size: int
    threads: int
    per_thread: int
    low: int
    bits: int
    passes: int
    digits: int
    counters: int


def starts_kernel(
    tile: TotalsTile, items: Items, lines: int, n: int, stretch: int, digit_at: Routine, add: Routine,
    board: Items, spacing: int, at: int,
) -> None:  # fmt: skip
    """A block counts a stretch of the items, and adds to `board[at + p * digits + d]` how many have a lower digit."""
    seen, sums = shared(int32, tile.counters), shared(int32, WARP)
    mine = registers(items, tile.per_thread)
    t = cuda.threadIdx.x
    for i in range(t, tile.counters, tile.threads):
        seen[i] = 0
    cuda.syncthreads()

    line = int32(cuda.blockIdx.x % int32(lines))
    start = line * n + cuda.blockIdx.x // int32(lines) * stretch
    stop = min((line + 1) * n, start + stretch)
    for first in range(start, stop, tile.size):
        if first + tile.size <= stop:
            for k in unroll(tile.per_thread):
                mine[k] = items[first + t + k * tile.threads]
            for k in unroll(tile.per_thread):
                _count(tile, mine[k], digit_at, seen)
        else:
            for i in range(first + t, stop, tile.threads):
                _count(tile, items[i], digit_at, seen)

    # The sum of the blocks' scans is the scan of their sums.
    for p in range(tile.passes):
        cuda.syncthreads()
        lower, _ = block_prefix(tile, seen[p * tile.digits + min(t, tile.digits - 1)], tile.digits, add, sums)
        if 0 < t < tile.digits and lower:
            atomic_add(board, line * spacing + at + p * tile.digits + t, lower)


def _count(tile: TotalsTile, item: Item, digit_at: Routine, seen: Items) -> None:
    for p in unroll(tile.passes):
        atomic_add(seen, p * tile.digits + digit_at(item, tile.low + p * tile.bits), 1)


def starts_loop(
    tile: TotalsTile, items: Items, lines: int, n: int, stretch: int, digit_at: Routine, add: Routine,
    board: Items, spacing: int, at: int,
) -> None:  # fmt: skip
    """Find where each digit's items start in their line, in each pass."""
    for line in range(lines):
        first = line * spacing + at
        for i in range(line * n, (line + 1) * n):
            item = items[i]
            for p in range(tile.passes):
                board[first + p * tile.digits + digit_at(item, tile.low + p * tile.bits)] += 1
        for p in range(tile.passes):
            lower = int64(0)
            for i in range(first + p * tile.digits, first + (p + 1) * tile.digits):
                board[i], lower = lower, lower + board[i]


def is_needed(board: Items, pair: int, passes: int, digits: int, n: int, first: int, step: int) -> bool:
    """Whether a pair of passes must run. A pass changes nothing if all the keys have the same digit in it.

    Two such passes in a row leave the items in the buffer where they were, so both can be skipped. `pair` is the
    number of the first of the two, or -1 for a pass that always runs. A thread looks at every `step`-th of their
    starts.
    """
    needed = pair < 0
    for d in range(first, 0 if needed else 2 * digits, step):
        start = board[passes + pair * digits + d]
        needed = needed or 0 < start < n
    return needed


def entry_for(turn: int, count: int, complete: int) -> int:
    """What the board holds for a count, in pass `turn`."""
    return int64(count) << 16 | (turn + 1) << 1 | complete


def post_count(board: Items, entry: int, turn: int, count: int, complete: int) -> None:
    """Post a tile's count of a digit, in pass `turn`."""
    atomic_store(board, entry, entry_for(turn, count, complete))


def count_before(board: Items, starts: int, column: int, digits: int, number: int, turn: int) -> int:
    """Where tile `number` puts its first item of a digit. That digit's entry for tile j is `column + j * digits`."""
    total, j = int64(0), int32(number - 1)
    entries = registers(int64, AT_ONCE)
    while j >= 0:
        for k in unroll(AT_ONCE):
            entries[k] = atomic_load(board, column + max(j - k, 0) * digits)
        posted = True  # an entry that is not there yet is asked for again
        for k in unroll(AT_ONCE):
            posted = posted and j >= 0 and entries[k] >> 1 & TURNS == turn + 1
            if posted:
                total, j = total + (entries[k] >> 16), int32(j - 1)
                if entries[k] & 1:
                    return total
    return total + int64(board[starts])


STARTS = KernelAndLoop(starts_kernel, starts_loop)
