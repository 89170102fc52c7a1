"""The plan of a merge sort that keeps each item in its segment.

The first stage sorts the segments inside each tile, which finishes every short segment. A long segment is then in
sorted pieces, one for each tile that it crosses, and later rounds merge those pieces.
"""

from collections.abc import Iterator

import numpy as np

from gpuedu.algorithms.merge_sort.segment_rounds import MERGE_PIECES, SHARE_OUT
from gpuedu.algorithms.merge_sort.segment_tiles import SORT_SEGMENTS
from gpuedu.interfaces import Item, Items
from gpuedu.memory.buffers import Buffer
from gpuedu.operators.functions import Routine
from gpuedu.runtime.copying import copy_items
from gpuedu.runtime.indexing import index_dtype
from gpuedu.runtime.segments import LONG, UNSOUND, Segments, first_empty, survey
from gpuedu.runtime.sequences import Counting, Sequence
from gpuedu.runtime.sorting import Sorting, Ties
from gpuedu.runtime.tiles import Tile, tile_count

MOST_PER_THREAD = 31  # a thread notes where segments start among its items in the bits of one int32


class _RunStarts(Sequence):
    """For a trace: where the sorted run that holds each item starts, once runs are `width` pieces long."""

    def __getitem__(self, i: int) -> Item:
        start, stop = self.around(np.int64(i))
        lowest = start // self.step
        piece = lowest + (i // self.step - lowest) // self.width * self.width
        return start if stop - start <= self.short else max(start, piece * self.step)


def sort_segments(sorting: Sorting, segments: Segments, less: Routine, tile: Tile, disagreed: Buffer) -> None:
    """Sort the segments inside each tile, and then merge the pieces of the long segments."""
    if tile.per_thread > MOST_PER_THREAD:
        raise ValueError(
            f"a tile of {tile.size:,} items is too large to sort in segments. Use a smaller one."
        )
    plan = _SegmentedSort(sorting, segments, less, tile, disagreed)
    firsts = plan.survey_offsets()
    sorting.labels["segments"] = segments.numbers()
    sorting.record("input", "input")
    buffers = sorting.result_and_spare()
    result = next(buffers)
    plan.sort_tiles(firsts, result)
    plan.merge_pieces(firsts, result, buffers)


class _SegmentedSort:
    """The steps of one call. A segment is short if it has at most `short` items, and a tile starts every `step`."""

    def __init__(
        self, sorting: Sorting, segments: Segments, less: Routine, tile: Tile, disagreed: Buffer
    ) -> None:
        self.sorting, self.job, self.segments = sorting, sorting.job, segments
        self.less, self.tile, self.disagreed = less, tile, disagreed
        self.short = tile.size // 5
        self.step = tile.size - self.short
        self.tiles = tile_count(segments.size, self.step)
        self.rounds = 0  # the merge rounds that the longest segment needs

    def survey_offsets(self) -> Buffer:
        """Check the offsets, and return each tile's first segment. `rounds` is known once the job has settled."""
        offsets, _, n = self.segments
        firsts, notes = survey(self.job, self.segments, self.step, short=self.short)
        if not isinstance(offsets, Counting):
            self.job.check_notes(notes, self._read_notes, early=True)
        elif (length := int(offsets.step)) > self.short and n > self.step:
            # These are the lines along an axis. They have one length, so the host need not wait for the survey.
            self.rounds = ((length + self.step - 2) // self.step).bit_length()
        return firsts

    def _read_notes(self, notes: np.ndarray) -> None:
        if notes[UNSOUND]:
            first_empty(self.job, self.segments)  # raises the error that explains the wrong offsets
        self.rounds = int(np.flatnonzero(notes)[-1]) - LONG + 1

    def sort_tiles(self, firsts: Buffer, out: Items) -> None:
        """Sort the segments inside each tile, and write them to `out`."""
        offsets, _, n = self.segments
        args = (self.sorting.items, n, offsets, firsts, self.step, self.short, self.less, out, self.disagreed)
        self.job.launch(SORT_SEGMENTS, self.tiles, self.tile, *args)
        self.job.settle()
        self._record("sort each tile", "sort tiles", out, 1)

    def merge_pieces(self, firsts: Buffer, here: Items, buffers: Iterator[Items]) -> None:
        """Merge the pieces of the long segments in `here`. Each round writes to the next of two `buffers`.

        The number of rounds is made even, so the long segments end in `here`, where the short ones have stayed.
        """
        job, tile, less, disagreed = self.job, self.tile, self.less, self.disagreed
        offsets, _, n = self.segments
        pieces = 2 * self.tiles  # a tile holds pieces of at most two long segments
        shares = job.empty(5 * pieces if self.rounds else 0, index_dtype(2 * n), "shares", bool(job.recorder))
        cutters = tile._replace(threads=min(tile.threads, 32))
        for number in range(self.rounds + self.rounds % 2):
            there = next(buffers)
            if job.recorder:  # a round writes only the long segments, and a trace shows them among the others
                copy_items(job.engine, here, there, n)
            where = (offsets, firsts, self.step, self.short, 1 << number, 1 << (number - number % 2))
            blocks = tile_count(pieces, cutters.threads)
            job.launch(SHARE_OUT, blocks, cutters, here, pieces, *where, less, shares, disagreed)
            job.record(
                f"round {number + 1}: partition",
                "partition",
                {"shares": (shares, shares.size)},
                tile=self.step,
            )
            job.launch(MERGE_PIECES, pieces, tile, here, pieces, shares, less, there, disagreed)
            self._record(f"round {number + 1}: merge", "merge", there, 2 << number)
            here = there

    def _record(self, name: str, kind: str, items: Items, width: int) -> None:
        """In a trace, record a stage that has left sorted runs of `width` pieces in `items`."""
        if not self.job.recorder:
            return
        (offsets, _, n), step, short = self.segments, self.step, self.short
        sizes = {"step": np.int64(step), "short": np.int64(short), "width": np.int64(width)}
        runs = _RunStarts(around=self.segments.around(), dtype=offsets.dtype, **sizes)
        extra: dict[str, tuple[Items, int]] = {"runs": (runs, n)}
        if width >= 1 << self.rounds:
            extra["ties"] = Ties(items=items, less=self.less, dtype=self.less.dtype), n
        self.sorting.record(name, kind, extra, tile=step, run=width * step, short=short, shape=self.tile)
