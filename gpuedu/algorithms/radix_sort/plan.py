"""`ge.radix_sort`."""

from __future__ import annotations

from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from gpuedu.algorithms.radix_sort.kernels import ALL_PASSES, COUNT, SCATTER
from gpuedu.algorithms.radix_sort.ranking import RadixTile
from gpuedu.algorithms.radix_sort.sweeping import STARTS, TotalsTile
from gpuedu.algorithms.scan.plan import addition, scan_into
from gpuedu.engines.cpu import Cpu
from gpuedu.engines.vocabulary import WARP
from gpuedu.errors import OperatorError
from gpuedu.interfaces import Array, ArrayLike, Item, UnaryOp
from gpuedu.memory.items import packed_size
from gpuedu.memory.records import cast
from gpuedu.operators.compiling import program_for
from gpuedu.operators.functions import Operator, Routine
from gpuedu.operators.fused import Fused
from gpuedu.runtime.indexing import index_dtype
from gpuedu.runtime.job import Job
from gpuedu.runtime.orders import ordered_bits, parts_of
from gpuedu.runtime.replay import replayed_at_any_size
from gpuedu.runtime.sequences import Constant, Transformed
from gpuedu.runtime.sorting import Arguments, Sorting
from gpuedu.runtime.tiles import THREADS, checked_size, choose_tile, tile_count

_INT32, _INT64 = np.dtype(np.int32), np.dtype(np.int64)
# Above LARGE items, a GPU with shared memory to spare gets larger tiles, which write longer runs of each digit.
# ROOMY has their threads and items for each thread, by the bytes of an item and of its key.
# They nearly fill the registers, and a float key needs more of those than an integer: time both after a change.
LARGE, ROOMY_BYTES = 2**22, 100 * 1024
ROOMY = {(4, 4): (384, 31), (8, 4): (256, 35), (8, 8): (256, 31)}
MOST_PARTS = 64  # numbers in one key
MOST_COUNTERS = 2**28  # the counts and their offsets then take 2 GiB
PLAIN_COUNTERS = 2**16  # past this many, the cpu engine compiles its loops however few the keys are


class _Bits(Fused):
    """An item's key, or one part of it, as the unsigned integer that sorts the same way."""

    def __call__(self, item: Item) -> Item:
        bits = self.encode(self.part(self.key_of(item)))
        return ~bits if self.descending else bits


class _DigitAt(Fused):
    """The digit of an item that starts at bit `shift`. If `wanted` is given, only those bits count."""

    def __call__(self, item: Item, shift: int) -> Item:
        bits = self.bits(item) if self.wanted is None else self.bits(item) & self.wanted
        return np.int32(np.uint8(bits >> cast(shift & self.widest_shift, bits.dtype)) & self.mask)


class _Part(NamedTuple):
    """One number of a key: its ordered bits, its digits, the first bit of each, and the bit past the last."""

    bits: Routine
    digit_at: Routine
    shifts: range
    high: int


@replayed_at_any_size
def radix_sort(
    keys: ArrayLike,
    *,
    values: ArrayLike | None = None,
    key: UnaryOp | None = None,
    descending: bool = False,
    out: Array = None,
    bits: tuple[int, int] | None = None,
    digit_bits: int = 8,
    engine: str | None = None,
    tile: int | None = None,
) -> Array:
    """Sort by digits, with no comparisons. The sort is stable, and its order is NumPy's.

    Parameters
    ----------
    keys : 1-D array or lazy sequence
    values : 1-D array, optional
        One value for each key, which moves with it.
    key : function of one item, optional
        What to sort by: a number, a date, or a tuple or struct of them.
    descending : bool
        Whether the largest comes first. Equal keys still keep their order.
    out : array, optional
        Where to write the result. With `values`, a pair of arrays.
    bits : (low, high), optional
        Sort on these bits alone, counted in the key's ordered, unsigned form.
    digit_bits : int
        How many bits each pass takes, from 1 to 8.
    engine : {"cpu", "sim", "cuda"}, optional
        Where to run. By default, where the data is.
    tile : int, optional
        How many items one block takes. A small tile makes a trace easy to read.

    Returns
    -------
    array, or a pair of arrays
        The sorted keys, or `(keys, values)`.

    Raises
    ------
    TypeError
        If a key has no order that digits can give.
    OperatorError
        If a function of yours cannot run on a GPU, or fails on an item.

    Examples
    --------
    >>> ge.radix_sort([30, -1, 20], values=[0, 1, 2])
    (array([-1, 20, 30]), array([1, 2, 0]))
    """
    arguments, size = Arguments(keys, values, out), checked_size(tile, least=1)
    if digit_bits not in range(1, 9):
        raise ValueError(f"digit_bits must be from 1 to 8; got {digit_bits!r}")
    with Job("radix_sort", engine, arguments.size, *arguments.arrays) as job:
        sorting = Sorting(job, arguments, key)
        parts = _parts(sorting, bool(descending), bits, digit_bits)
        item_bytes = packed_size(sorting.items.dtype)
        if job.recorder or size is not None:
            return _count_scan_scatter(sorting, parts, radix_tile(size, item_bytes, digit_bits))
        if arguments.size <= (small := radix_tile(None, item_bytes, digit_bits, 9, 512)).size:
            return _in_one_block(sorting, parts, small._replace(resident=0))
        shape = radix_tile(None, item_bytes, digit_bits)._replace(sweeps=1)
        roomy = ROOMY.get((item_bytes, sorting.key_dtype.itemsize))
        if roomy and arguments.size > LARGE and job.engine.shared_bytes >= 2 * ROOMY_BYTES:
            threads, per_thread = roomy
            shape = shape._replace(size=threads * per_thread, threads=threads, per_thread=per_thread)
            shape = shape._replace(counters=threads // WARP * shape.digits, resident=2)
        return _sweep(sorting, parts, shape)


def radix_tile(
    size: int | None, item_bytes: int, bits: int, most: int = 31, threads: int = THREADS
) -> RadixTile:
    """The tile for these items. The counters take 46 bytes of shared memory for each thread at most."""
    shape = choose_tile(size, item_bytes, 46, min(most, 124 // item_bytes + 2), 1, threads)
    lanes = min(WARP, shape.threads)
    warps = tile_count(shape.threads, lanes)
    return RadixTile(shape.size, warps * lanes, shape.per_thread, lanes, bits, 1 << bits, warps << bits)


@lru_cache(maxsize=256)
def _encoders(key: np.dtype) -> list[tuple[Operator, Operator, np.dtype]]:
    return [(Operator(get), Operator(ordered_bits(dtype)), dtype) for get, dtype in parts_of(key)]


def _parts(sorting: Sorting, descending: bool, span: Any, digit_bits: int) -> list[_Part]:
    """The numbers of the key, least important first."""
    parts, found = _encoders(sorting.key_dtype), []
    if len(parts) > MOST_PARTS and not sorting.job.engine.plain:
        raise ValueError(
            f"this key has {len(parts)} numbers, and radix_sort takes at most {MOST_PARTS}, as it compiles its "
            "kernels again for each. Use merge_sort, or a key= that gives only the fields that matter."
        )
    if span is not None and len(parts) != 1:
        raise ValueError(f"bits= needs a key that is one number, and this one is {sorting.key_dtype}")
    for part, encode, dtype in reversed(parts):
        width = 8 * dtype.itemsize
        low, high = (0, 1 if dtype.kind == "b" else width) if span is None else span
        if not 0 <= low <= high <= width:
            raise ValueError(f"bits must be (low, high) with 0 <= low <= high <= {width}; got {span!r}")
        function = _Bits(encode=encode, part=part, key_of=sorting.key_of, descending=descending)
        bits = Routine(function, (sorting.items.dtype,), np.dtype(f"u{dtype.itemsize}"))
        low, high = (int(low), int(high)) if low < high else (0, 0)  # with no bits, one pass copies the items
        wanted = bits.dtype.type((1 << high) - 1) if high < width else None
        digit = _DigitAt(bits=bits, wanted=wanted, widest_shift=width - 1, mask=(1 << int(digit_bits)) - 1)
        digit_at = Routine(digit, (*bits.takes, _INT64), _INT32)
        found.append(_Part(bits, digit_at, range(low, max(high, 1), digit_bits), high))
    return found


def _make_ready_for(entries: int, sorting: Sorting, tile: RadixTile, bits: Routine) -> None:
    """Each tile has a counter for every digit, so with a small tile the counters are most of the work."""
    if entries > max(MOST_COUNTERS, sorting.size):
        raise ValueError(
            f"{sorting.size:,} keys in tiles of {tile.size} need {entries:,} counters, {tile.digits} for each tile, "
            f"and the limit is {MOST_COUNTERS:,}. Use a larger tile or fewer digit_bits, or leave tile out."
        )
    if isinstance(engine := sorting.job.engine, Cpu) and entries > PLAIN_COUNTERS:
        with suppress(OperatorError):  # a key that does not compile keeps the sort in plain Python
            program_for(bits, bits.takes, bits.dtype)
            engine.plain = False


def _count_scan_scatter(sorting: Sorting, parts: list[_Part], tile: RadixTile) -> Array:
    """Three launches for each pass. These are the stages that a trace shows."""
    job, n, items = sorting.job, sorting.size, sorting.items
    tiles, index = tile_count(n, tile.size), index_dtype(n)
    entries = tiles * tile.digits
    _make_ready_for(entries, sorting, tile, parts[0].bits)
    counts, offsets = job.empty(entries, index, "counts"), job.empty(entries, index, "offsets")
    no_board, add = job.empty(0, _INT64, "board"), addition(_INT32)
    sorting.record("input", "input")

    passes = [(part, shift) for part in parts for shift in part.shifts]
    for number, (((bits, digit_at, shifts, high), shift), out) in enumerate(
        zip(passes, sorting.destinations(len(passes)), strict=True), 1
    ):
        if job.recorder and shift == shifts[0]:
            job.record("order the key's bits", "bits", {"bits": (Transformed(bits, items), n)})
        width = min(tile.bits, high - shift)
        about: dict[str, Any] = {"tile": tile.size, "shift": shift, "width": width, "digits": tile.digits}

        job.launch(COUNT, tiles, tile, items, n, digit_at, shift, counts)
        if job.recorder:
            digits = Transformed(digit_at, items, Constant(np.int64(shift), _INT64))
            arrays = {
                "bits": (Transformed(bits, items), n),
                "digits": (digits, n),
                "counts": (counts, entries),
            }
            job.record(f"pass {number}: count digits", "count", arrays, **about)
        scan_into(job, counts, entries, addition(index), index.type(0), offsets, True, None, shown=False)
        job.record(f"pass {number}: scan the counts", "offsets", {"offsets": (offsets, entries)}, **about)
        job.launch(SCATTER, tiles, tile, items, n, digit_at, shift, add, offsets, no_board, 0, 0, out)
        sorting.record(f"pass {number}: scatter", "scatter", **about)
        items = out
    return sorting.finish()


def _in_one_block(sorting: Sorting, parts: list[_Part], tile: RadixTile) -> Array:
    """One launch for each part of the key."""
    n, items, add = sorting.size, sorting.items, addition(_INT32)
    for (_, digit_at, shifts, _), out in zip(parts, sorting.destinations(len(parts)), strict=True):
        sorting.job.launch(
            ALL_PASSES, 1 if n else 0, tile, items, n, digit_at, shifts.start, shifts.stop, add, out
        )
        items = out
    return sorting.finish()


def _sweep(sorting: Sorting, parts: list[_Part], tile: RadixTile) -> Array:
    """One launch for each pass, after one for each part of the key that counts all its digits."""
    job, n, items, add = sorting.job, sorting.size, sorting.items, addition(_INT32)
    passes = [(part.digit_at, shift) for part in parts for shift in part.shifts]
    tiles, count = tile_count(n, tile.size), len(passes)
    board = job.empty(count + (count + tiles) * tile.digits, _INT64, "board", zeroed=True)
    no_offsets, at = job.empty(0, index_dtype(n), "offsets"), count
    per_thread = max(1, min(16, 128 // packed_size(items.dtype)))
    size = THREADS * per_thread
    stretch = size * min(tile_count(n, size * 512), 256)  # few blocks make few atomics
    for _, digit_at, shifts, _ in parts:
        digits = shifts.start, tile.bits, len(shifts), tile.digits
        counter = TotalsTile(size, THREADS, per_thread, *digits, len(shifts) * tile.digits)
        job.launch(STARTS, tile_count(n, stretch), counter, items, n, stretch, digit_at, add, board, at)
        at += counter.counters
    for turn, (digit, out) in enumerate(zip(passes, sorting.destinations(count), strict=True)):
        job.launch(SCATTER, tiles, tile, items, n, *digit, add, no_offsets, board, turn, count, out)
        items = out
    return sorting.finish()
