"""The rounds of a reduce or a scan along an axis. A round turns each piece of each line into one total."""

from typing import NamedTuple

import numpy as np

from gpuedu.algorithms.lines.kernels import PIECES, LineTile
from gpuedu.engines.vocabulary import WARP
from gpuedu.interfaces import Item, Items
from gpuedu.memory.buffers import WIDEST_ACCESS
from gpuedu.memory.items import packed_size
from gpuedu.operators.functions import Routine
from gpuedu.operators.fused import Fused
from gpuedu.runtime.accumulators import constant
from gpuedu.runtime.job import Job
from gpuedu.runtime.lines import LineGrid
from gpuedu.runtime.sequences import converted, flattened, storing
from gpuedu.runtime.tiles import THREADS, tile_count

_INT64 = np.dtype(np.int64)
BUSY = 2**19  # threads that keep a large GPU busy
LEAST_TURNS, MOST_TURNS = 2, 16  # for each piece. More would add to a float's rounding error


class _ReadAt(Fused):
    def __call__(self, line: int, place: int) -> Item:
        return self.grid[line, place]


class _WriteAt(Fused):
    def __call__(self, line: int, place: int, item: Item) -> None:
        self.grid[line, place] = item


class _Seed(Fused):
    """What comes before a piece: `init`, or the running total through the piece before it."""

    def __call__(self, line: int, piece: int) -> Item:
        return self.through[line, piece - 1] if self.through is not None and piece > 0 else self.init[0]


class Round(NamedTuple):
    """The lines of `grid`, cut into pieces of `span` items."""

    grid: LineGrid
    op: Routine
    tile: LineTile
    span: int

    @staticmethod
    def of(grid: LineGrid, op: Routine, span: int | None = None, scans: bool = False) -> "Round":
        """Plan a round. By default, the pieces are as long as possible while every thread of a GPU still has work."""
        across = grid.lies_across and grid.count >= WARP
        width = max(1, WIDEST_ACCESS // grid.dtype.itemsize) if grid.is_dense else 4
        width = 1 << min(width, max(1, 64 // packed_size(op.dtype))).bit_length() - 1
        width = width if span is None or span % width == 0 else 1
        if scans and not (across or grid.is_aligned):
            width = 1  # a run would be stored item by item, which fills only a part of each sector at a time
        per_thread = max(1, min(8 if across or width == 1 else 4, 128 // (width * packed_size(op.dtype))))
        lanes = 1 if across else tile_count(min(span or grid.length, grid.length), width * per_thread)
        levels = (min(WARP, lanes) - 1).bit_length()
        each = width * per_thread
        tile = LineTile(
            each << levels,
            THREADS,
            per_thread,
            width,
            width.bit_length() - 1,
            each,
            1 << levels,
            levels,
            int(across),
        )
        turns = min(max(grid.count * grid.length // (BUSY * each), LEAST_TURNS), MOST_TURNS)
        return Round(grid, op, tile, span or tile.size * min(turns, tile_count(grid.length, tile.size)))

    @property
    def pieces(self) -> int:
        """The number of pieces in each line."""
        return tile_count(self.grid.length, self.span)

    def launch(self, job: Job, out: LineGrid, init: Item = None, through: LineGrid | None = None) -> None:
        """Each piece starts from `init` or `through`, if it is given."""
        grid, op, tile, span = self
        at = (_INT64, _INT64)
        read = Routine(_ReadAt(grid=converted(grid, op.dtype)), at, op.dtype)
        seed = Routine(_Seed(through=through, init=constant(init, op.dtype)), at, op.dtype)
        write = Routine(_WriteAt(grid=storing(out, op.dtype)), (*at, op.dtype), None)
        unseeded = 0 if init is not None else self.pieces if through is None else 1
        blocks = tile_count(grid.count * self.pieces * tile.team, tile.threads)
        sizes = grid.count, grid.length, span // tile.width, self.pieces
        job.launch(PIECES, blocks, tile, *sizes, unseeded, op, read, seed, write)

    def room_for_totals(self, job: Job) -> LineGrid:
        """New memory with an entry for each piece, in the order in which neighbouring teams write them."""
        count, pieces, size = self.grid.count, self.pieces, self.op.dtype.itemsize
        memory = job.empty(count * pieces, self.op.dtype, "totals")
        strides = (size, count * size) if self.tile.across else (pieces * size, size)
        return LineGrid(memory.view((count, pieces), strides), 1)

    def totals(self, job: Job) -> LineGrid:
        """Reduce each piece."""
        self.launch(job, totals := self.room_for_totals(job))
        return totals

    def record(self, job: Job, name: str, kind: str, grid: LineGrid) -> None:
        """In a trace, record a stage whose output is `grid`."""
        items: Items = flattened(grid.items)
        info = {"length": grid.length, "span": self.span, "exclusive": self.tile.exclusive}
        job.record(name, kind, {"items": (items, grid.count * grid.length)}, False, **info)


def reduce_lines(job: Job, grid: LineGrid, op: Routine, init: Item, out: LineGrid, span: int | None) -> None:
    """Reduce the pieces, and then their totals, until each line has one."""
    number = 1
    while (cut := Round.of(grid, op, span)).pieces > 1:
        grid = cut.totals(job)
        cut.record(job, f"round {number}", "piece totals", grid)
        number += 1
    cut.launch(job, out, init)
    cut.record(job, f"round {number}", "piece totals", out)


def scan_lines(
    job: Job, grid: LineGrid, op: Routine, init: Item, out: LineGrid, exclusive: bool, span: int | None
) -> None:
    """Scan each line.

    If there are too few lines to fill a GPU, cut them into pieces, and scan the pieces' totals first.
    """
    cut, through = Round.of(grid, op, span, scans=True), None
    if span is None and 4 * grid.count * cut.tile.team >= BUSY:
        cut = cut._replace(span=tile_count(grid.length, cut.tile.size) * cut.tile.size)
    if cut.pieces > 1:
        totals, through = cut.totals(job), cut.room_for_totals(job)
        cut.record(job, "total each piece", "piece totals", totals)
        with job.unrecorded():
            scan_lines(job, totals, op, init, through, False, None)
        cut.record(job, "scan the totals", "pieces through", through)
    cut = cut._replace(tile=cut.tile._replace(scans=1, exclusive=int(exclusive)))
    cut.launch(job, out, init, through)
    cut.record(job, "scan each piece", "piece scans", out)
