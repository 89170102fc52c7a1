"""Radix sort: sort numbers by their digits, without comparing them.

Each pass orders the keys by one digit, from the least significant to the most. A pass is stable: keys with the
same digit stay in the order that the earlier passes gave them. So after the last pass the keys are sorted.

A key's new place is the number of keys that must come before it. These are:

    the keys with a smaller digit, in any tile,
    the keys with the same digit in earlier tiles,
    and the keys with the same digit earlier in its own tile.

A pass has three steps. Each block counts the digits of its tile. One scan of all the counts, laid out digit by
digit, gives the first two numbers together. Then each block works out the third, and scatters its keys.
"""

import numpy as np

from gpuedu import cuda
from gpuedu.textbook.scan import on_device, scan


def radix_sort(keys, tile: int = 256, bits: int = 8):
    """The keys in ascending order. As in NumPy, NaN comes last and -0.0 equals 0.0.

    Parameters
    ----------
    keys : 1-D array, on the host or the device
        Booleans, integers or floats.
    tile : int
        The keys, and the threads, of one block: 2 to 1024.
    bits : int
        The bits of one digit: 1, 2, 4 or 8.

    Returns
    -------
    A new array, on the device if the keys were there.

    Raises
    ------
    TypeError
        If the keys have another dtype.
    ValueError
        If the keys are not 1-D, or the tile or the bits are out of range.

    Examples
    --------
    >>> radix_sort(np.array([29, -9, 36, 101, 72, 24], np.int8), tile=4, bits=4)
    array([ -9,  24,  29,  36,  72, 101], dtype=int8)
    """
    source = on_device(keys, tile)
    if bits not in (1, 2, 4, 8):
        raise ValueError(f"a digit has 1, 2, 4 or 8 bits; got {bits}")
    radix, dtype = 2**bits, source.dtype
    count_digits, scatter = pass_kernels(sortable_bits(dtype), tile, radix)
    if dtype.kind == "f":  # the kernels need a float's bits, so they see it as an integer of the same size
        source = source.view(f"i{dtype.itemsize}")

    tiles = (len(source) + tile - 1) // tile
    key_bits = 8 * source.dtype.itemsize if tiles else 0
    for shift in range(0, key_bits, bits):
        counts, out = cuda.device_array(radix * tiles, np.int64), cuda.device_array(len(source), source.dtype)
        count_digits[tiles, tile](source, shift, counts)
        ends = scan(counts, lambda a, b: a + b)
        scatter[tiles, tile](source, shift, counts, ends, out)
        source = out
    return source.view(dtype) if cuda.is_cuda_array(keys) else source.copy_to_host().view(dtype)


def pass_kernels(sortable, tile: int, radix: int):
    """The two kernels of a pass. The digit that they use starts at bit `shift`, and has `radix` values."""

    @cuda.jit(device=True)
    def digit_of(key, shift: int):
        return (sortable(key) >> shift) & (radix - 1)

    @cuda.jit
    def count_digits(keys: np.ndarray, shift: int, counts: np.ndarray) -> None:
        histogram = cuda.shared.array(radix, np.int32)
        thread, i = cuda.threadIdx.x, cuda.grid(1)
        for digit in range(thread, radix, tile):
            histogram[digit] = 0
        cuda.syncthreads()

        # Several threads may hold the same digit, so the addition must be atomic.
        if i < len(keys):
            cuda.atomic.add(histogram, digit_of(keys[i], shift), 1)
        cuda.syncthreads()

        # First come all the tiles' counts of digit 0, then all those of digit 1, and so on.
        for digit in range(thread, radix, tile):
            counts[digit * cuda.gridDim.x + cuda.blockIdx.x] = histogram[digit]

    @cuda.jit
    def scatter(keys: np.ndarray, shift: int, counts: np.ndarray, ends: np.ndarray, out: np.ndarray) -> None:
        digits = cuda.shared.array(tile, np.int32)
        thread, i = cuda.threadIdx.x, cuda.grid(1)
        if i < len(keys):
            digits[thread] = digit_of(keys[i], shift)
        cuda.syncthreads()

        if i < len(keys):
            # This tile's keys with this digit go to one stretch of the output. The scan says where it ends.
            digit = digits[thread]
            entry = digit * cuda.gridDim.x + cuda.blockIdx.x
            place = ends[entry] - counts[entry]

            # An atomic counter would give out the places in no fixed order, and the pass would not be stable.
            for earlier in range(thread):
                if digits[earlier] == digit:
                    place += 1
            out[place] = keys[i]

    return count_digits, scatter


def sortable_bits(dtype: np.dtype):
    """A device function that maps a key's bits to a number whose order, read as unsigned, is the keys' order."""
    if dtype.kind not in "biuf":
        raise TypeError(f"radix_sort takes booleans, integers or floats, not {dtype}; use merge_sort")
    as_integer = np.dtype(f"i{dtype.itemsize}")
    largest = int(np.iinfo(as_integer).max)  # every bit but the sign bit
    sign_bit = ~largest if dtype.kind in "if" else 0
    infinity = int(np.array(np.inf, dtype).view(as_integer)) if dtype.kind == "f" else 0

    @cuda.jit(device=True)
    def of_integer(key):
        # Negative numbers have the sign bit set. Flipping it puts them before the others.
        return np.int64(key) ^ sign_bit

    @cuda.jit(device=True)
    def of_float(bits):
        # A float is a sign and a magnitude. Among negative floats, a larger magnitude must come earlier.
        magnitude = bits & largest
        if magnitude > infinity:  # NaN
            return of_integer(largest)
        return of_integer(~magnitude if bits < 0 and magnitude > 0 else magnitude)

    return of_float if dtype.kind == "f" else of_integer
