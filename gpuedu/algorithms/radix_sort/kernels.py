"""A pass of a radix sort: count each tile's digits, and (after a scan of the counts) scatter its items.

`counts[d * tiles + number]` is how many items of tile `number` have the digit d. In that order, an exclusive
scan turns each count into the place where those items go. A sort that is not traced and has no `tile` does without
those two launches: see `sweeping`. One that fits in a tile makes all its passes in one launch.
"""

from gpuedu.algorithms.radix_sort.ranking import RadixTile, sort_tile
from gpuedu.algorithms.radix_sort.sweeping import count_before, post_count
from gpuedu.engines.engine import KernelAndLoop
from gpuedu.engines.vocabulary import WARP, atomic_add, cuda, int32, int64, registers, shared, unroll
from gpuedu.interfaces import Items
from gpuedu.operators.functions import Routine
from gpuedu.runtime.blocks import load_tile, store_tile


def count_kernel(tile: RadixTile, items: Items, n: int, digit_at: Routine, shift: int, counts: Items) -> None:
    """A block counts a tile's digits in shared memory."""
    seen = shared(int32, tile.digits)
    t = cuda.threadIdx.x
    start = cuda.blockIdx.x * tile.size
    count = int32(min(tile.size, n - start))
    for d in range(t, tile.digits, tile.threads):
        seen[d] = 0
    cuda.syncthreads()
    if count == tile.threads * tile.per_thread:
        mine = registers(int32, tile.per_thread)
        for k in unroll(tile.per_thread):
            mine[k] = digit_at(items[start + t + k * tile.threads], shift)
        for k in unroll(tile.per_thread):
            atomic_add(seen, mine[k], 1)
    else:
        for i in range(t, count, tile.threads):
            atomic_add(seen, digit_at(items[start + i], shift), 1)
    cuda.syncthreads()
    for d in range(t, tile.digits, tile.threads):
        counts[d * cuda.gridDim.x + cuda.blockIdx.x] = seen[d]


def count_loop(tile: RadixTile, items: Items, n: int, digit_at: Routine, shift: int, counts: Items) -> None:
    """Each tile's count of each digit."""
    seen = registers(int32, tile.digits)
    tiles = (n + tile.size - 1) // tile.size
    for number in range(tiles):
        for d in range(tile.digits):
            seen[d] = 0
        for i in range(number * tile.size, min(n, (number + 1) * tile.size)):
            seen[digit_at(items[i], shift)] += 1
        for d in range(tile.digits):
            counts[d * tiles + number] = seen[d]


def scatter_kernel(
    tile: RadixTile, items: Items, n: int, digit_at: Routine, shift: int, add: Routine, offsets: Items,
    board: Items, turn: int, passes: int, out: Items,
) -> None:  # fmt: skip
    """A block sorts its tile by the digit in shared memory, so that it can write each digit's items together."""
    staged = shared(items, tile.size)
    places, sums, counts = shared(int32, tile.counters), shared(int32, WARP), shared(int32, tile.digits)
    # First where each digit starts in `staged`, and later how much further on that is in `out`.
    shifts = shared(offsets, tile.digits)
    t, number = cuda.threadIdx.x, int32(cuda.blockIdx.x)

    # Tiles go to blocks in the order that the blocks start, so a block waits only for running ones.
    if tile.sweeps:
        if t == 0:
            sums[0] = atomic_add(board, turn, 1)
        cuda.syncthreads()
        number = sums[0]
    count = int32(min(tile.size, n - number * tile.size))
    start, full = number * tile.size, count == tile.threads * tile.per_thread
    column = passes * (1 + tile.digits)  # of the board, for digit 0
    row = column + number * tile.digits
    work = places, sums, counts, shifts
    if full:  # the same call, but with its guards compiled away
        sort_tile(tile, items, start, count, True, digit_at, shift, add, work, board, row, turn, staged)
    else:
        sort_tile(tile, items, start, count, False, digit_at, shift, add, work, board, row, turn, staged)

    # Find where the tile's items of each digit go. Earlier tiles have had all this time to post their counts.
    for d in range(t, tile.digits, tile.threads):
        if tile.sweeps:
            before = count_before(
                board, passes + turn * tile.digits + d, column + d, tile.digits, number, turn
            )
            post_count(board, row + d, turn, before + counts[d], 1)
            shifts[d] = before - shifts[d]
        else:
            shifts[d] = offsets[d * cuda.gridDim.x + number] - shifts[d]
    cuda.syncthreads()

    if full:
        for k in unroll(tile.per_thread):
            item = staged[k * tile.threads + t]
            out[shifts[digit_at(item, shift)] + t + k * tile.threads] = item
    else:
        for i in range(t, count, tile.threads):
            out[shifts[digit_at(staged[i], shift)] + i] = staged[i]


def scatter_loop(
    tile: RadixTile, items: Items, n: int, digit_at: Routine, shift: int, add: Routine, offsets: Items,
    board: Items, turn: int, passes: int, out: Items,
) -> None:  # fmt: skip
    """Each item, in order, goes to the next free place of its tile and digit."""
    places = registers(offsets, tile.digits)
    tiles = (n + tile.size - 1) // tile.size
    for number in range(tiles):
        for d in range(tile.digits):
            if not tile.sweeps:
                places[d] = offsets[d * tiles + number]
            elif number == 0:
                places[d] = board[passes + turn * tile.digits + d]
        for i in range(number * tile.size, min(n, (number + 1) * tile.size)):
            item = items[i]
            d = digit_at(item, shift)
            out[int64(places[d])] = item
            places[d] += 1


def all_passes_kernel(
    tile: RadixTile, items: Items, n: int, digit_at: Routine, low: int, high: int, add: Routine, out: Items
) -> None:
    """If all the items fit in one tile, they stay in shared memory from the digit at bit `low` to the last."""
    staged = shared(items, tile.size)
    places, sums, counts = shared(int32, tile.counters), shared(int32, WARP), shared(int32, tile.digits)
    work, no_board = (places, sums, counts, shared(int32, tile.digits)), sums
    count = int32(n)
    load_tile(tile, items, 0, count, staged)
    for shift in range(low, high, tile.bits):
        sort_tile(tile, staged, 0, count, False, digit_at, shift, add, work, no_board, 0, 0, staged)
        cuda.syncthreads()
    store_tile(tile, staged, count, out, 0)


def all_passes_loop(
    tile: RadixTile, items: Items, n: int, digit_at: Routine, low: int, high: int, add: Routine, out: Items
) -> None:
    """For each digit: count, scan the counts, and scatter."""
    here, there = registers(items, tile.size), registers(items, tile.size)
    places = registers(int32, tile.digits)
    for i in range(n):
        here[i] = items[i]
    for shift in range(low, high, tile.bits):
        for d in range(tile.digits):
            places[d] = 0
        for i in range(n):
            places[digit_at(here[i], shift)] += 1
        lower = 0
        for d in range(tile.digits):
            places[d], lower = lower, lower + places[d]
        for i in range(n):
            d = digit_at(here[i], shift)
            there[places[d]] = here[i]
            places[d] += 1
        here, there = there, here
    for i in range(n):
        out[i] = here[i]


ALL_PASSES = KernelAndLoop(all_passes_kernel, all_passes_loop)
COUNT = KernelAndLoop(count_kernel, count_loop)
SCATTER = KernelAndLoop(scatter_kernel, scatter_loop)
