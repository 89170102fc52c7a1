"""Merge sort: sort with any comparator, and keep equal keys in their order.

First each block sorts one tile. Then each round merges pairs of sorted runs into runs twice as long, until one
run is left.

A merge looks sequential, but it can be started anywhere. Ask how many of the first k merged keys come from the
left run: a binary search answers, without merging anything. This is the merge path search, and it is used twice.
The partition kernel uses it to find which keys make up each tile of the output. Then, inside a block, each
thread uses it to find its own key.

    left run    1 4 6 7        merged    1 2 3 4 | 5 6 7 8
    right run   2 3 5 8        of the first 4 keys, 2 come from the left run, so the cut is 2
"""

import numpy as np

from gpuedu import cuda
from gpuedu.textbook.reduce import device_function, on_device


def merge_searches(less):
    """Two device functions. In both, the left run is keys[start:middle] and the right run is keys[middle:end]."""

    @cuda.jit(device=True)
    def merge_path(keys: np.ndarray, start: int, middle: int, end: int, k: int) -> int:
        """How many of the first k merged keys come from the left run."""
        low, high = max(0, k - (end - middle)), min(k, middle - start)
        while low < high:
            guess = (low + high) // 2
            if less(keys[middle + k - 1 - guess], keys[start + guess]):
                high = guess
            else:  # a tie goes to the left run, which is what makes the sort stable
                low = guess + 1
        return low

    @cuda.jit(device=True)
    def origin(keys: np.ndarray, start: int, middle: int, end: int, k: int) -> int:
        """The index of the key that comes at place k of the merge."""
        taken = merge_path(keys, start, middle, end, k)
        left, right = start + taken, middle + k - taken
        if left == middle or (right < end and less(keys[right], keys[left])):
            return right
        return left

    return merge_path, origin


def merge_sort(keys, less, tile: int = 256):
    """The keys in the order that `less` defines. The sort is stable.

    Parameters
    ----------
    keys : 1-D array, on the host or the device
        Numbers, or aligned structs of numbers.
    less : function of two keys
        Whether the first must come before the second. It must be a strict weak order, which is not checked.
    tile : int
        The keys, and the threads, of one block: 2 to 1024.

    Returns
    -------
    A new array, on the device if the keys were there.

    Raises
    ------
    ValueError
        If the keys are not 1-D, or the tile is out of range.

    Examples
    --------
    >>> merge_sort(np.array([29, 9, 136, 1001, 72, 24, 32, 1]), lambda a, b: a % 10 < b % 10, tile=4)
    array([1001,    1,   72,   32,   24,  136,   29,    9])
    """
    source = on_device(keys, tile)
    dtype = source.dtype
    merge_path, origin = merge_searches(device_function(less))

    @cuda.jit
    def sort_tiles(keys: np.ndarray, out: np.ndarray) -> None:
        rows = cuda.shared.array((2, tile), dtype)  # each step reads one row and writes the other
        thread = cuda.threadIdx.x
        first = cuda.blockIdx.x * tile
        count = min(tile, len(keys) - first)  # the last tile may be short
        if thread < count:
            rows[0, thread] = keys[first + thread]
        cuda.syncthreads()

        # A single key is a sorted run. Merge runs of 1, then of 2, then of 4, and so on.
        run, old = 1, 0
        while run < count:
            if thread < count:
                start = thread - thread % (2 * run)
                middle, end = min(start + run, count), min(start + 2 * run, count)
                rows[1 - old, thread] = rows[old, origin(rows[old], start, middle, end, thread - start)]
            cuda.syncthreads()
            run, old = 2 * run, 1 - old

        if thread < count:
            out[first + thread] = rows[old, thread]

    partition, merge = round_kernels(merge_path, origin, tile, dtype)
    size = len(source)
    tiles = (size + tile - 1) // tile
    result = cuda.device_array(size, dtype)
    if size > 0:
        sort_tiles[tiles, tile](source, result)
    run = tile
    while run < size:
        cuts, merged = cuda.device_array(tiles, np.int64), cuda.device_array(size, dtype)
        partition[(tiles + tile - 1) // tile, tile](result, run, cuts)
        merge[tiles, tile](result, run, cuts, merged)
        result, run = merged, 2 * run
    return result if cuda.is_cuda_array(keys) else result.copy_to_host()


def round_kernels(merge_path, origin, tile: int, dtype: np.dtype):
    """The two kernels of a round, which merges each pair of sorted runs of `run` keys."""

    @cuda.jit
    def partition(keys: np.ndarray, run: int, cuts: np.ndarray) -> None:
        # One thread for each tile of the output finds where that tile begins in its left run.
        i = cuda.grid(1)
        if i < len(cuts):
            start = i * tile - i * tile % (2 * run)
            middle, end = min(start + run, len(keys)), min(start + 2 * run, len(keys))
            cuts[i] = merge_path(keys, start, middle, end, i * tile - start)

    @cuda.jit
    def merge(keys: np.ndarray, run: int, cuts: np.ndarray, out: np.ndarray) -> None:
        values = cuda.shared.array(tile, dtype)
        thread, block = cuda.threadIdx.x, cuda.blockIdx.x
        first = block * tile
        count = min(tile, len(keys) - first)
        start = first - first % (2 * run)
        middle, end = min(start + run, len(keys)), min(start + 2 * run, len(keys))

        # The tile takes the left run's keys from its own cut to the next cut, and the rest from the right run.
        left, right = start + cuts[block], middle + (first - start) - cuts[block]
        left_end = middle if first + count == end else start + cuts[block + 1]
        from_left = min(max(left_end - left, 0), count)  # even a broken comparator must stay in bounds
        if thread < count:
            values[thread] = keys[left + thread if thread < from_left else right + thread - from_left]
        cuda.syncthreads()

        if thread < count:
            out[first + thread] = values[origin(values, 0, from_left, count, thread)]

    return partition, merge
