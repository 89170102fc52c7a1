"""`ge.segmented_scan`: flag the first item of each segment, and then make one scan that restarts at each flag."""

from __future__ import annotations

import numpy as np
from numpy.typing import DTypeLike

from gpuedu.algorithms.scan.plan import scan_segments
from gpuedu.interfaces import Array, ArrayLike, BinaryOp, Item
from gpuedu.operators.fused import Fused
from gpuedu.runtime.accumulators import accumulate
from gpuedu.runtime.indexing import Length
from gpuedu.runtime.inputs import take_output, take_row
from gpuedu.runtime.job import Job
from gpuedu.runtime.law_checks import require_associative
from gpuedu.runtime.replay import replayed
from gpuedu.runtime.segments import first_empty, read_offsets, survey
from gpuedu.runtime.tiles import checked_size


class _Flagging(Fused):
    """Flags the first item of a segment that has any."""

    def __call__(self, k: int, begin: int, end: int) -> bool:
        if 0 <= begin < min(end, self.size.value):
            self.heads[begin] = np.True_
        return True


@replayed
def segmented_scan(
    items: ArrayLike,
    offsets: ArrayLike,
    op: BinaryOp,
    init: Item = None,
    *,
    exclusive: bool = False,
    dtype: DTypeLike | None = None,
    out: Array = None,
    check: bool = True,
    engine: str | None = None,
    tile: int | None = None,
) -> Array:
    """Every running total within each segment of the items.

    Parameters
    ----------
    items : 1-D array or lazy sequence
    offsets : 1-D array of integers
        Segment k is from `offsets[k]` to `offsets[k + 1]`. They rise from 0 to the number of items.
    op : function of two items
        It must be associative, but need not be commutative.
    init : item, optional
        A first value for each segment.
    exclusive : bool
        Whether result i stops at item i - 1. This needs `init`, or a ufunc with an identity.
    dtype : dtype, optional
        The type of the running total. By default, the type that `op` gives.
    out : array, optional
        Where to write the result.
    check : bool
        Whether to try the laws on your own items first.
    engine : {"cpu", "sim", "cuda"}, optional
        Where to run. By default, where the data is.
    tile : int, optional
        How many items one block takes. A small tile makes a trace easy to read.

    Returns
    -------
    array
        The running totals, where the items were.

    Raises
    ------
    ValueError
        If the offsets do not rise from 0 to the number of items.
    LawError
        If `op` is not associative on these items.
    OperatorError
        If a function of yours cannot run on a GPU, or fails on an item.

    Examples
    --------
    >>> ge.segmented_scan([3, 1, 4, 1, 5], [0, 2, 5], np.add)
    array([ 3,  4,  4,  5, 10])
    """
    given, cuts, target = take_row(items, "items"), take_row(offsets, "offsets"), take_output(out, "out")
    n, size = given.size, checked_size(tile)
    with Job("segmented_scan", engine, max(n, cuts.size - 1), given, cuts, target) as job:
        bounds, count, _ = segments = read_offsets(job, cuts, n)
        accumulator = accumulate(job, job.read(given), n, op, init, dtype, target)
        heads = job.empty(n, np.dtype(bool), "heads", zeroed=True)
        if n and count:
            notes = survey(job, segments, n, _Flagging(heads=heads, size=Length(n)))[1]
            job.check_notes(notes, lambda _: first_empty(job, segments), early=True)
        else:
            first_empty(job, segments)
        if check:
            require_associative(job, accumulator, n, segments.around())
        if exclusive and n:
            accumulator = accumulator._replace(init=accumulator.start("an exclusive scan"))
        result = job.output(target, (n,), accumulator.op.dtype)
        job.record(
            "input",
            "input",
            {"items": (accumulator.items, n), "offsets": (bounds, count + 1)},
            keeps_run=True,
        )
        job.record("flag each segment's first", "heads", {"heads": (heads, n)})
        scan_segments(job, accumulator, n, heads, result, exclusive, size)
        return job.deliver(result, out)
