"""A pass of a radix sort: each block counts its tile's digits, learns where they go, and scatters its items.

`sweeping` says how a block learns that from the blocks before it. Keys that fit in one tile need no such thing, and
make all their passes in one launch.
"""

from gpuedu.algorithms.radix_sort.ranking import RadixTile, sort_tile
from gpuedu.algorithms.radix_sort.sweeping import count_before, entry_for, is_needed, post_count
from gpuedu.engines.engine import KernelAndLoop
from gpuedu.engines.vocabulary import WARP, atomic_add, cuda, int32, int64, registers, shared, unroll
from gpuedu.interfaces import Items
from gpuedu.operators.functions import Routine
from gpuedu.runtime.blocks import load_tile, store_tile


def scatter_kernel(
    tile: RadixTile, items: Items, lines: int, n: int, digit_at: Routine, shift: int, add: Routine, index: Items,
    board: Items, spacing: int, turn: int, passes: int, pair: int, out: Items,
) -> None:  # fmt: skip
    """A block sorts its tile by the digit in shared memory, so that it can write each digit's items together.

    `index` is empty, and only gives the type of a position in `out`. `turn` is the number of this pass, and `pair`
    is explained in `is_needed`.
    """
    staged = shared(items, tile.size)
    places, sums, counts = shared(int32, tile.counters), shared(int32, WARP), shared(int32, tile.digits)
    # At first `shifts` holds each digit's start in `staged`. Later it holds its start in `out` minus that.
    shifts = shared(index, tile.digits)
    t = cuda.threadIdx.x

    # A block takes its tile's number from an atomic counter, so it waits only for blocks that have started.
    if t == 0:
        sums[0] = atomic_add(board, turn, 1)
    if not cuda.syncthreads_or(int32(is_needed(board, pair, passes, tile.digits, n, t, tile.threads))):
        return
    line, number = int32(0), sums[0]
    if tile.by_lines:
        tiles = int32((n + tile.size - 1) // tile.size)
        line, number = int32(number // tiles), int32(number % tiles)
    count = int32(min(tile.size, n - number * tile.size))
    start, full = line * n + number * tile.size, count == tile.threads * tile.per_thread
    starts = line * spacing + passes + turn * tile.digits
    column = line * spacing + passes * (1 + tile.digits)  # where on the board tile 0 posts digit 0
    row = column + number * tile.digits
    work = places, sums, counts, shifts
    if full:  # `full` is passed as a constant, so that the compiler removes the bounds checks
        sort_tile(tile, items, start, count, True, digit_at, shift, add, work, board, row, turn, staged)
    else:
        sort_tile(tile, items, start, count, False, digit_at, shift, add, work, board, row, turn, staged)

    # Find where the tile's items of each digit go. Earlier tiles have had all this time to post their counts.
    for d in range(t, tile.digits, tile.threads):
        before = count_before(board, starts + d, column + d, tile.digits, number, turn)
        post_count(board, row + d, turn, before + counts[d], 1)
        shifts[d] = line * n + before - shifts[d]
    cuda.syncthreads()

    if full:
        for k in unroll(tile.per_thread):
            item = staged[k * tile.threads + t]
            out[shifts[digit_at(item, shift)] + t + k * tile.threads] = item
    else:
        for i in range(t, count, tile.threads):
            out[shifts[digit_at(staged[i], shift)] + i] = staged[i]


def scatter_loop(
    tile: RadixTile, items: Items, lines: int, n: int, digit_at: Routine, shift: int, add: Routine, index: Items,
    board: Items, spacing: int, turn: int, passes: int, pair: int, out: Items,
) -> None:  # fmt: skip
    """Each item, in order, goes to the next free place of its digit. The board is left as the kernel leaves it."""
    if not is_needed(board, pair, passes, tile.digits, n, 0, 1):
        return
    places = registers(int64, tile.digits)
    for line in range(lines):
        for d in range(tile.digits):
            places[d] = board[line * spacing + passes + turn * tile.digits + d]
        for start in range(0, n, tile.size):
            for i in range(start, min(n, start + tile.size)):
                item = items[line * n + i]
                d = digit_at(item, shift)
                out[line * n + int64(places[d])] = item
                places[d] += 1
            row = line * spacing + passes * (1 + tile.digits) + start // tile.size * tile.digits
            for d in range(tile.digits):
                board[row + d] = entry_for(turn, places[d], 1)


def all_passes_kernel(
    tile: RadixTile, items: Items, n: int, digit_at: Routine, low: int, high: int, add: Routine, out: Items,
    history: Items, ends: Items,
) -> None:  # fmt: skip
    """If all the items fit in one tile, they stay in shared memory from the digit at bit `low` to the last.

    For a trace, each pass leaves its items in `history`, and in `ends` the place where each digit's items end.
    """
    staged = shared(items, tile.size)
    places, sums, counts = shared(int32, tile.counters), shared(int32, WARP), shared(int32, tile.digits)
    starts = shared(int32, tile.digits)
    work, no_board = (places, sums, counts, starts), sums
    count = int32(n)
    load_tile(tile, items, 0, count, staged)
    for turn in range((high - low + tile.bits - 1) // tile.bits):
        shift = low + turn * tile.bits
        sort_tile(tile, staged, 0, count, False, digit_at, shift, add, work, no_board, 0, 0, staged)
        cuda.syncthreads()
        for i in range(cuda.threadIdx.x, count, tile.threads):
            history[turn * n + i] = staged[i]
        for d in range(cuda.threadIdx.x, tile.digits, tile.threads):
            ends[turn * tile.digits + d] = starts[d] + counts[d]
    store_tile(tile, staged, count, out, 0)


def all_passes_loop(
    tile: RadixTile, items: Items, n: int, digit_at: Routine, low: int, high: int, add: Routine, out: Items,
    history: Items, ends: Items,
) -> None:  # fmt: skip
    """For each digit: count, scan the counts, and scatter."""
    here, there = registers(items, tile.size), registers(items, tile.size)
    places = registers(int32, tile.digits)
    for i in range(n):
        here[i] = items[i]
    for turn in range((high - low + tile.bits - 1) // tile.bits):
        shift = low + turn * tile.bits
        for d in range(tile.digits):
            places[d] = 0
        for i in range(n):
            places[digit_at(here[i], shift)] += 1
        lower = 0
        for d in range(tile.digits):
            places[d], lower = lower, lower + places[d]
            ends[turn * tile.digits + d] = lower
        for i in range(n):
            d = digit_at(here[i], shift)
            there[places[d]] = history[turn * n + places[d]] = here[i]
            places[d] += 1
        here, there = there, here
    for i in range(n):
        out[i] = here[i]


ALL_PASSES = KernelAndLoop(all_passes_kernel, all_passes_loop)
SCATTER = KernelAndLoop(scatter_kernel, scatter_loop)
