"""Checks the offsets of segments, and finds which segments each tile holds. One launch, the survey, does both."""

from typing import Any, NamedTuple

import numpy as np

from gpuedu.engines.vocabulary import atomic_store, cuda, int32, int64
from gpuedu.interfaces import Item, Items
from gpuedu.memory.buffers import Buffer
from gpuedu.operators.functions import Routine
from gpuedu.operators.fused import Fused
from gpuedu.runtime.extra_blocks import TakesRiders
from gpuedu.runtime.indexing import Length
from gpuedu.runtime.inputs import Given
from gpuedu.runtime.job import Job
from gpuedu.runtime.sequences import Sequence, converted
from gpuedu.runtime.tiles import THREADS, Tile, tile_count

_INT64 = np.dtype(np.int64)
_TILE = Tile.of(THREADS, 1)

# The entries of the survey's notes. UNSOUND is set if the offsets are wrong, and EMPTY if an empty segment is not
# allowed. Entry LONG + r is set if some long segment needs more than r rounds to merge its pieces.
NO_NOTE, UNSOUND, EMPTY, LONG, NOTES = -1, 0, 1, 2, 64


class Segments(NamedTuple):
    """`count` segments of `size` items in all. Segment k is from `offsets[k]` up to `offsets[k + 1]`."""

    offsets: Items
    count: int  # type: ignore[assignment]
    size: int

    def around(self) -> Fused:
        """The function from a position to where its segment starts and stops."""
        return _Around(numbers=self.numbers(), offsets=self.offsets, size=Length(self.size))

    def numbers(self) -> Items:
        """The number of each item's segment."""
        return _Numbers(offsets=self.offsets, count=Length(self.count), dtype=_INT64)


class _Numbers(Sequence):
    def __getitem__(self, i: int) -> Item:
        return np.int64(segment_of(self.offsets, i, np.int64(0), self.count.value - 1))


class _Around(Fused):
    """Gives the start and the stop of item i's segment. The offsets may be wrong, so the range is made to contain i."""

    def __call__(self, i: Any) -> Item:
        k = self.numbers[i]
        return min(max(self.offsets[k], np.int64(0)), i), max(
            min(self.offsets[k + 1], self.size.value), i + 1
        )


def segment_of(offsets: Items, i: int, low: Any, high: int) -> int:
    """The segment that holds item i, which is one of those from `low` to `high`. This is a binary search."""
    while low < high:
        middle = (low + high) >> 1
        if offsets[middle + 1] <= i:
            low = middle + 1
        else:
            high = middle
    return low


def next_segment(offsets: Items, i: int, k: int, high: int) -> int:
    """The segment that starts at item i, where segment k has ended. It is k + 1, unless that is empty."""
    k = min(k + 1, high)
    return k if offsets[k + 1] > i else segment_of(offsets, i, k, high)


def offset_in_tile(offsets: Items, k: int, start: int, count: int) -> int:
    """Where segment k starts, in a tile of `count` items from `start` on: -1 if before it, count + 1 if after."""
    return int32(min(max(offsets[k] - start, -1), count + 1))


def _note_on_segment(k: int, offsets: Items, count: int, n: int, visit: Routine) -> int:
    begin, end = offsets[k], offsets[k + 1]
    if end < begin or (k == 0 and begin != 0) or (k == count - 1 and end != n):
        return UNSOUND
    return NO_NOTE if visit(k, begin, end) else EMPTY


def _note_on_tile(j: int, offsets: Items, count: int, n: int, step: int, short: int, firsts: Items) -> int:
    """Sets `firsts[j]`. A long segment is noted at the first tile that it runs into."""
    k = segment_of(offsets, min(j * step, n - 1), int64(0), count - 1)
    firsts[j] = k
    begin, end = offsets[k], offsets[k + 1]
    if not (max(j - 1, 0) * step <= begin < j * step < end <= n and end - begin > short):
        return NO_NOTE
    pieces, rounds = (end - 1) // step - begin // step + 1, 0
    while pieces > 2 << rounds:
        rounds += 1
    return LONG + rounds


def survey_kernel(
    tile: Tile, offsets: Items, count: int, n: int, step: int, short: int, visit: Routine, firsts: Items, notes: Items
) -> None:  # fmt: skip
    """Thread i checks segment i, and finds `firsts[i]`: the segment that holds the first item of tile i."""
    i = cuda.blockIdx.x * tile.threads + cuda.threadIdx.x
    on_segment = _note_on_segment(i, offsets, count, n, visit) if i < count else NO_NOTE
    on_tile = _note_on_tile(i, offsets, count, n, step, short, firsts) if (i - 1) * step < n else NO_NOTE
    if on_segment != NO_NOTE:
        atomic_store(notes, on_segment, 1)
    if on_tile != NO_NOTE:
        atomic_store(notes, on_tile, 1)


def survey_loop(
    tile: Tile, offsets: Items, count: int, n: int, step: int, short: int, visit: Routine, firsts: Items, notes: Items
) -> None:  # fmt: skip
    """Check every segment, and find the first segment of every tile."""
    for k in range(count):
        note = _note_on_segment(k, offsets, count, n, visit)
        if note != NO_NOTE:
            notes[note] = 1
    for j in range((n + step - 1) // step + 1):
        note = _note_on_tile(j, offsets, count, n, step, short, firsts)
        if note != NO_NOTE:
            notes[note] = 1


SURVEY = TakesRiders(survey_kernel, survey_loop)


class _AllowingAll(Fused):
    def __call__(self, k: int, begin: int, end: int) -> bool:
        return True


def survey(
    job: Job, segments: Segments, step: int, visit: Fused | None = None, short: int | None = None
) -> tuple[Buffer, Buffer]:
    """Launch the survey for tiles of `step` items. Return `firsts`, which has each tile's first segment, and the notes.

    `visit(k, begin, end)` is called for each segment, and returns False for an empty one that is not allowed. It must
    not trust `begin` and `end`, as other offsets may be wrong. A segment of more than `short` items is long.
    """
    visiting = Routine(visit or _AllowingAll(), (_INT64,) * 3, np.dtype(bool))
    offsets, count, n = segments
    tiles = tile_count(n, step)
    firsts, notes = job.empty(tiles + 1, _INT64, "firsts"), job.engine.notes(NOTES, _INT64, "notes")
    args = (offsets, count, n, step, n if short is None else short, visiting, firsts, notes)
    job.launch(SURVEY, tile_count(max(count, tiles + 1), _TILE.size), _TILE, *args)
    return firsts, notes


def _rule(n: int) -> str:
    return f"Segment k is items[offsets[k]:offsets[k + 1]], so offsets must rise from 0 to {n:,}, the item count."


def read_offsets(job: Job, offsets: Given, n: int) -> Segments:
    """The caller's segments of `n` items. The values of the offsets are not checked yet."""
    sequence = job.read(offsets, "offsets")
    if not offsets.size:
        raise ValueError(f"the offsets are empty. {_rule(n)}")
    if sequence.dtype.kind not in "iu":
        raise TypeError(f"offsets must be integers; got {sequence.dtype}")
    return Segments(converted(sequence, _INT64), offsets.size - 1, n)


def first_empty(job: Job, segments: Segments) -> int | None:
    """Copy the offsets to the host, and return the first empty segment, if any. Wrong offsets raise ValueError."""
    offsets, count, n = segments
    values = job.fetch(offsets, range(count + 1))
    if (values[0], values[-1]) != (0, n):
        raise ValueError(f"the offsets run from {values[0]} to {values[-1]}. {_rule(n)}")
    for k in np.flatnonzero(values[1:] < values[:-1])[:1]:
        raise ValueError(f"offsets[{k}] is {values[k]} and offsets[{k + 1}] is {values[k + 1]}. {_rule(n)}")
    return next(map(int, np.flatnonzero(values[1:] == values[:-1])), None)
