"""`ge.reduce_by_key`: a selection finds where each run of equal keys starts, and those runs are then segments."""

from __future__ import annotations

import numpy as np
from numpy.typing import DTypeLike

from gpuedu.algorithms.segmented_reduce.plan import reduce_by_tiles, tile_for_segments
from gpuedu.algorithms.select.plan import compact
from gpuedu.algorithms.unique_by_key import starts_run
from gpuedu.interfaces import Array, ArrayLike, BinaryOp, Comparator, Item
from gpuedu.memory.buffers import Buffer
from gpuedu.runtime.accumulators import Accumulator, accumulate
from gpuedu.runtime.copying import copy_items
from gpuedu.runtime.indexing import Length
from gpuedu.runtime.inputs import take_row
from gpuedu.runtime.job import Job
from gpuedu.runtime.law_checks import require_associative
from gpuedu.runtime.replay import replayed
from gpuedu.runtime.segments import Segments
from gpuedu.runtime.sequences import Columns, Sequence, Sink, converted, indices
from gpuedu.runtime.tiles import checked_size, tile_count

_INT64 = np.dtype(np.int64)


class _Closing(Sink):
    """An output for the number of runs, which goes to the host and to `runs`. It also ends the last run's offsets."""

    def __setitem__(self, k: int, runs: Item) -> None:
        self.for_host[0] = self.runs[0] = runs
        self.offsets[runs] = self.size.value


class _Padded(Sequence):
    """The offsets of the runs, and then those of empty segments, so that the host need not know the number of runs."""

    def __getitem__(self, k: int) -> Item:
        return np.int64(self.offsets[np.minimum(k, self.runs[0])])


class _Firsts(Sequence):
    """The run of each tile's first item. After the last tile comes the run of the last item."""

    def __getitem__(self, j: int) -> Item:
        return self.numbers[np.minimum(j * self.step, self.size.value - 1)]


def reduce_by_key(
    keys: ArrayLike,
    values: ArrayLike,
    op: BinaryOp,
    *,
    equal: Comparator | None = None,
    dtype: DTypeLike | None = None,
    check: bool = True,
    engine: str | None = None,
    tile: int | None = None,
) -> tuple[Array, Array]:
    """Reduce the values of each run of equal neighbouring keys. Sort first to get one total for each key.

    Parameters
    ----------
    keys : 1-D array or lazy sequence
    values : 1-D array or lazy sequence
        One value for each key.
    op : function of two values
        It must be associative, but need not be commutative.
    equal : function of two keys, optional
        By default `a == b`, under which NaN equals nothing.
    dtype : dtype, optional
        The type of the running total. By default, the type that `op` gives.
    check : bool
        Whether to try the laws on your own items first.
    engine : {"cpu", "sim", "cuda"}, optional
        Where to run. By default, where the data is.
    tile : int, optional
        How many items one block takes. A small tile makes a trace easy to read.

    Returns
    -------
    a pair of arrays
        The first key of each run, and each run's total.

    Raises
    ------
    ValueError
        If there is not one value for each key.
    LawError
        If `op` is not associative on these values.
    OperatorError
        If a function of yours cannot run on a GPU, or fails on an item.

    Examples
    --------
    >>> ge.reduce_by_key([7, 7, 2, 7], [1, 2, 3, 4], np.add)
    (array([7, 2, 7]), array([3, 3, 4]))
    """
    kept, totals, (count,) = _by_runs(keys, values, op, equal, dtype, check, tile, engine=engine)
    return kept[:count], totals[:count]


@replayed
def _by_runs(
    keys: ArrayLike, values: ArrayLike, op: BinaryOp, equal: Comparator | None, dtype: DTypeLike | None,
    check: bool, tile: int | None, engine: str | None,
) -> tuple[Array, Array, list[int]]:  # fmt: skip
    """The runs' keys and totals, each at the start of an array as long as the input; and the number of runs."""
    labels, size = take_row(keys, "keys"), checked_size(tile)
    n, given = labels.size, take_row(values, "values", labels.size)
    with Job("reduce_by_key", engine, n, labels, given) as job:
        source, places = job.read(labels, "keys"), indices(n + 1)
        keeps = starts_run(job, source, equal)
        accumulator = accumulate(job, job.read(given, "values"), n, op, None, dtype)
        kept, offsets = job.empty(n, source.stored, "keys"), job.empty(n + 1, places.dtype, "offsets")
        counts, runs = job.room_for_counts(1), job.empty(1, _INT64, "runs")
        closing = _Closing(for_host=counts, runs=runs, offsets=offsets, size=Length(n), dtype=_INT64)
        job.record("input", "input", {"keys": (source, n), "values": (places, n)})
        compact(job, Columns(source, places), n, [keeps], [Columns(kept, offsets)], closing, size)

        # Only a trace waits for the number of runs. Otherwise it is enough to know that there are at most n.
        (most,) = job.counted(counts) if job.recorder else (n,)
        job.record("scatter", "compact", {"keys": (kept, most), "values": (offsets, most)})
        padded = Segments(_Padded(offsets=offsets, runs=runs, dtype=_INT64), most, n)
        if check:
            require_associative(job, accumulator, n, padded.around())
        totals = _reduce_runs(job, accumulator, offsets, padded, size)
        return job.deliver(kept), job.deliver(totals), job.counted(counts)


def _reduce_runs(
    job: Job, accumulator: Accumulator, offsets: Buffer, padded: Segments, size: int | None
) -> Buffer:
    """The stages of `segmented_reduce`, for offsets that need no check."""
    _, count, n = segments = padded._replace(offsets=converted(offsets, _INT64))
    if job.recorder:
        job.recorder.begin("segmented_reduce", job.engine.name, n)
    job.record(
        "input",
        "input",
        {"items": (accumulator.items, n), "offsets": (segments.offsets, count + 1)},
        init=None,
    )
    tile, totals = tile_for_segments(accumulator, size), job.empty(n, accumulator.op.dtype, "totals")
    if n:
        firsts = job.empty(tile_count(n, tile.size) + 1, _INT64, "firsts")
        found = _Firsts(numbers=padded.numbers(), step=np.int64(tile.size), size=Length(n), dtype=_INT64)
        job.last_run = copy_items(job.engine, found, firsts, firsts.size, per_thread=1)
        reduce_by_tiles(job, accumulator, segments, firsts, totals, tile)
    job.record("keep each segment's last", "segment totals", {"items": (totals, count)})
    return totals
