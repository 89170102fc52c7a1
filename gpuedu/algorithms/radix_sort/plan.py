"""`ge.radix_sort`."""

from __future__ import annotations

from contextlib import suppress

import numpy as np

from gpuedu.algorithms.radix_sort.digits import Digits, KeyPart, digits_of, parts_of_key
from gpuedu.algorithms.radix_sort.kernels import ALL_PASSES, SCATTER
from gpuedu.algorithms.radix_sort.ranking import RadixTile
from gpuedu.algorithms.radix_sort.sweeping import STARTS, TotalsTile
from gpuedu.algorithms.radix_sort.watching import Posted, record_pass
from gpuedu.algorithms.scan.plan import addition
from gpuedu.engines.cpu import Cpu
from gpuedu.engines.vocabulary import WARP
from gpuedu.errors import OperatorError
from gpuedu.interfaces import Array, ArrayLike, Items, UnaryOp
from gpuedu.memory.items import packed_size
from gpuedu.operators.compiling import program_for
from gpuedu.operators.functions import Routine
from gpuedu.runtime.indexing import index_dtype
from gpuedu.runtime.job import Job
from gpuedu.runtime.lazy_parts import Discard
from gpuedu.runtime.replay import replayed
from gpuedu.runtime.sequences import sliced
from gpuedu.runtime.sorting import Arguments, Sorting
from gpuedu.runtime.tiles import THREADS, checked_size, choose_tile, tile_count

_INT32, _INT64 = np.dtype(np.int32), np.dtype(np.int64)
# Above LARGE items, a GPU with shared memory to spare gets larger tiles, which write longer runs of each digit.
# ROOMY has their threads and items for each thread, by the bytes of an item and of its key.
# They nearly fill the registers, and a float key needs more of those than an integer: time both after a change.
LARGE, ROOMY_BYTES = 2**22, 100 * 1024
ROOMY = {(4, 4): (384, 31), (8, 4): (256, 35), (8, 8): (256, 31)}
LONG_LINE = 2**15  # keys. So long a line fills several tiles, and is sorted apart from the other lines
MOST_PARTS = 64  # numbers in one key
MOST_COUNTERS = 2**28  # they then take 2 GiB
PLAIN_COUNTERS = 2**16  # past this many, the cpu engine compiles its loops however few the keys are


@replayed
def radix_sort(
    keys: ArrayLike,
    *,
    values: ArrayLike | None = None,
    key: UnaryOp | None = None,
    descending: bool = False,
    out: Array = None,
    axis: int | None = -1,
    bits: tuple[int, int] | None = None,
    digit_bits: int = 8,
    engine: str | None = None,
    tile: int | None = None,
) -> Array:
    """Sort by digits, with no comparisons. The sort is stable, and its order is NumPy's.

    Parameters
    ----------
    keys : array or lazy sequence
    values : array, optional
        One value for each key, which moves with it.
    key : function of one item, optional
        What to sort by: a number, a date, or a tuple or struct of them.
    descending : bool
        Whether the largest comes first. Equal keys still keep their order.
    out : array, optional
        Where to write the result. With `values`, a pair of arrays.
    axis : int or None
        The axis to sort along. None sorts all the items, in C order.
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
    arguments, size = Arguments(keys, values, out, axis), checked_size(tile, least=1)
    if digit_bits not in range(1, 9):
        raise ValueError(f"digit_bits must be from 1 to 8; got {digit_bits!r}")
    with Job("radix_sort", engine, arguments.size, *arguments.arrays) as job:
        sorting = Sorting(job, arguments, key)
        return sort_by_digits(sorting, _checked_parts(sorting, bool(descending), bits), int(digit_bits), size)


def _checked_parts(sorting: Sorting, descending: bool, span: tuple[int, int] | None) -> list[KeyPart]:
    parts = parts_of_key(sorting.key_dtype, descending)
    if len(parts) > MOST_PARTS and not sorting.job.engine.plain:
        raise ValueError(
            f"this key has {len(parts)} numbers, and radix_sort takes at most {MOST_PARTS}, as it compiles its "
            "kernels again for each. Use merge_sort, or a key= that gives only the fields that matter."
        )
    if span is None:
        return parts
    if len(parts) != 1:
        raise ValueError(f"bits= needs a key that is one number, and this one is {sorting.key_dtype}")
    (low, high), width = span, 8 * parts[0].dtype.itemsize
    if not 0 <= low <= high <= width:
        raise ValueError(f"bits must be (low, high) with 0 <= low <= high <= {width}; got {span!r}")
    return [parts[0]._replace(bits=range(int(low), int(high)))]


def sort_by_digits(sorting: Sorting, parts: list[KeyPart], digit_bits: int, size: int | None) -> Array:
    """Sort by these numbers of each key, of which the first is the most important."""
    job, n, by_lines = sorting.job, sorting.size, has_long_lines(sorting)
    if by_lines and job.recorder:
        sorting.notes["tile note"] = "Outside a trace, lines this long are sorted apart, and carry no number."
        by_lines = False
    digits = digits_of(sorting, parts, digit_bits, by_lines)
    item_bytes = packed_size(sorting.items.dtype)
    fits = n <= (small := radix_tile(None, sorting.untraced_bytes, digit_bits, 9, 512)).size
    if fits and size is None and not by_lines:
        tile = small if item_bytes == sorting.untraced_bytes else _with_fewer_threads(small)
        return _in_one_block(sorting, digits, tile._replace(resident=0))
    if fits:
        sorting.notes["tile note"] = "With no tile=, one block would make all the passes, in shared memory."
    shape = radix_tile(size, item_bytes, digit_bits)._replace(sweeps=1, by_lines=int(by_lines))
    roomy = ROOMY.get((item_bytes, max(part.dtype.itemsize for part in parts)))
    if roomy and size is None and n > LARGE and job.engine.shared_bytes >= 2 * ROOMY_BYTES:
        threads, per_thread = roomy
        shape = shape._replace(size=threads * per_thread, threads=threads, per_thread=per_thread)
        shape = shape._replace(counters=threads // WARP * shape.digits, resident=2)
    return _sweep(sorting, digits, shape)


def has_long_lines(sorting: Sorting) -> bool:
    """Whether a sort goes along an axis whose lines are long enough for each to have tiles of its own."""
    return sorting.lines.segments is not None and sorting.lines.length >= LONG_LINE


def radix_tile(
    size: int | None, item_bytes: int, bits: int, most: int = 31, threads: int = THREADS
) -> RadixTile:
    """Choose the tile for these items. The counters take at most 46 bytes of shared memory for each thread."""
    shape = choose_tile(size, item_bytes, 46, min(most, 124 // item_bytes + 2), 1, threads)
    lanes = min(WARP, shape.threads)
    warps = tile_count(shape.threads, lanes)
    return RadixTile(shape.size, warps * lanes, shape.per_thread, lanes, bits, 1 << bits, warps << bits)


def _with_fewer_threads(tile: RadixTile) -> RadixTile:
    """Return a tile of the same size with fewer threads, and so fewer counters. A trace's larger items then fit."""
    per_thread = tile_count(tile.size, 4 * WARP)
    return tile._replace(threads=4 * WARP, per_thread=per_thread, counters=4 * tile.digits)


def _make_ready_for(entries: int, sorting: Sorting, tile: RadixTile, bits: Routine) -> None:
    """Refuse a sort with too many counters, and make the cpu engine compile a sort with many.

    Each tile has a counter for every digit, so with a small tile the counters are most of the work.
    """
    if entries > max(MOST_COUNTERS, sorting.size):
        raise ValueError(
            f"{sorting.size:,} keys in tiles of {tile.size} need {entries:,} counters, {tile.digits} for each tile, "
            f"and the limit is {MOST_COUNTERS:,}. Use a larger tile or fewer digit_bits, or leave tile out."
        )
    if isinstance(engine := sorting.job.engine, Cpu) and entries > PLAIN_COUNTERS:
        with suppress(OperatorError):  # a key that does not compile keeps the sort in plain Python
            program_for(bits, bits.takes, bits.dtype)
            engine.plain = False


def _in_one_block(sorting: Sorting, parts: list[Digits], tile: RadixTile) -> Array:
    """Sort keys that fit in one tile, with one launch for each part of the key."""
    job, n, items, add = sorting.job, sorting.size, sorting.items, addition(_INT32)
    sorting.record("input", "input")
    number = 0
    for part, out in zip(parts, sorting.destinations(len(parts)), strict=True):
        shifts, history = part.shifts, sorting.history(len(part.shifts))
        ends: Items = (
            job.empty(len(shifts) * tile.digits, _INT32, "ends") if job.recorder else Discard(_INT32)
        )
        args = items, n, part.digit_at, shifts.start, shifts.stop, add, out, history, ends
        job.launch(ALL_PASSES, 1 if n else 0, tile, *args)
        for turn, shift in enumerate(shifts if job.recorder else ()):
            number += 1
            own = sliced(ends, range(turn * tile.digits, (turn + 1) * tile.digits))
            items, before = sorting.recall(turn), items
            record_pass(sorting, number, part, shift, tile, before, own)
        items = out
    return sorting.finish()


def _sweep(sorting: Sorting, parts: list[Digits], tile: RadixTile) -> Array:
    """Count all the digits, with one launch for each part of the key. Then scatter, with one launch for each pass."""
    job, items, add = sorting.job, sorting.items, addition(_INT32)
    lines, n = (sorting.lines.count, sorting.lines.length) if tile.by_lines else (1, sorting.size)
    passes = [(part, shift) for part in parts for shift in part.shifts]
    tiles, count = tile_count(n, tile.size), len(passes)
    _make_ready_for(lines * tiles * tile.digits, sorting, tile, parts[0].bits)
    sorting.record("input", "input")
    spacing = count + (count + tiles) * tile.digits
    board = job.empty(lines * spacing, _INT64, "board", zeroed=True)
    index, at = job.empty(0, index_dtype(sorting.size), "index"), count
    per_thread = max(1, min(16, 128 // packed_size(items.dtype)))
    size = THREADS * per_thread
    stretch = size * min(tile_count(sorting.size or 1, size * 512), 256)  # few blocks make few atomics
    for _, digit_at, shifts, _ in parts:
        digits = shifts.start, tile.bits, len(shifts), tile.digits
        counter = TotalsTile(size, THREADS, per_thread, *digits, len(shifts) * tile.digits)
        blocks = lines * tile_count(n, stretch)
        job.launch(STARTS, blocks, counter, items, lines, n, stretch, digit_at, add, board, spacing, at)
        at += counter.counters
    counted = job.last_run
    outs = sorting.destinations(count)
    can_skip = lines == 1 and not job.recorder  # a trace shows every pass
    for turn, ((part, shift), out) in enumerate(zip(passes, outs, strict=True)):
        pair = turn - (count - turn) % 2  # passes are skipped in pairs, counted back from the last pass
        if pair < 1 or not can_skip or (pair == count - 2 and not sorting.ends_in_its_own_buffers):
            pair = -1
        where = board, spacing, turn, count, pair
        job.launch(
            SCATTER, lines * tiles, tile, items, lines, n, part.digit_at, shift, add, index, *where, out
        )
        if job.recorder:
            ends = Posted(board=board, first=np.int64(at), dtype=index.dtype)
            record_pass(sorting, turn + 1, part, shift, tile, items, ends, None if turn else counted)
        items = out
    return sorting.finish()
