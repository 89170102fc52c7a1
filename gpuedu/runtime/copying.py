"""The elementwise kernel, and its simplest use: copying one sequence to another.

The kernel sees its output as rows of `length` items, and leaves the strides to `compute` and `store`.
"""

from functools import cache
from typing import Any

import numpy as np

from gpuedu.engines.engine import Engine, KernelAndLoop
from gpuedu.engines.vocabulary import cuda, registers, unroll
from gpuedu.interfaces import Item, Items
from gpuedu.memory.buffers import Buffer
from gpuedu.operators.functions import Operator, Routine
from gpuedu.operators.fused import Fused
from gpuedu.runtime.sequences import sliced
from gpuedu.runtime.tiles import THREADS, Tile, tile_count

_INDEX = np.dtype(np.int64)


def map_rows_kernel(
    tile: Tile, n: int, length: int, row_of: Routine, compute: Routine, store: Routine
) -> None:
    """Neighbouring threads take neighbouring runs of the output. `row_of` finds the row of a run."""
    t = cuda.threadIdx.x
    first_run = cuda.blockIdx.x * tile.runs
    start = cuda.blockIdx.x * tile.size
    runs_a_row = length // tile.width
    if tile.size == tile.runs * tile.width and start + tile.size <= n:
        # Read everything before writing anything, so that the thread waits for memory only once.
        results = registers(compute, tile.items_a_thread)
        for r in unroll(tile.per_thread):
            run = first_run + r * tile.threads + t
            row = row_of(run)
            for k in unroll(tile.width):
                results[r * tile.width + k] = compute(row, (run - row * runs_a_row) * tile.width + k)
        for r in unroll(tile.per_thread):
            run = first_run + r * tile.threads + t
            row = row_of(run)
            for k in unroll(tile.width):
                store(row, (run - row * runs_a_row) * tile.width + k, results[r * tile.width + k])
    else:
        for i in range(start + t, min(n, start + tile.size), tile.threads):
            row = row_of(i // tile.width)
            store(row, i - row * length, compute(row, i - row * length))


def map_rows_loop(tile: Tile, n: int, length: int, row_of: Routine, compute: Routine, store: Routine) -> None:
    """Compute and store every item of every row."""
    for row in range(n // length):
        for x in range(length):
            store(row, x, compute(row, x))


MAP_ROWS = KernelAndLoop(map_rows_kernel, map_rows_loop)


class _Read(Fused):
    def __call__(self, row: int, i: int) -> Item:
        return self.source[i]


class _Write(Fused):
    def __call__(self, row: int, i: int, item: Item) -> None:
        self.sink[i] = item


@cache
def only_row() -> Routine:
    """`row_of` for an output that is one row."""
    return Routine(Operator(lambda run: 0), (_INDEX,), _INDEX)


def copy_items(engine: Engine, source: Items, sink: Items, n: int, per_thread: int = 4) -> Any:
    """`sink[i] = source[i]` for each i below n. Returns the run, if it was simulated.

    A thread starts `per_thread` reads at once. Pass 1 if a read is a loop, such as a search: loops run one by one.
    """
    if not n:
        return None
    threads = min(THREADS, n) if engine.plain else THREADS
    tile = Tile.of(threads, per_thread if source.dtype.itemsize <= 16 else 1)
    read = Routine(_Read(source=source), (_INDEX, _INDEX), source.dtype)
    write = Routine(_Write(sink=sink), (_INDEX, _INDEX, source.dtype), None)
    return engine.launch(MAP_ROWS, tile_count(n, tile.size), tile, (n, n, only_row(), read, write))


def fetch_items(engine: Engine, sequence: Items, positions: range) -> np.ndarray:
    """A NumPy copy of some items of a sequence."""
    part = sliced(sequence, positions)
    if not isinstance(part, Buffer):
        lazy, part = part, engine.empty((len(positions),), part.dtype, "a copy")
        copy_items(engine, lazy, part, len(positions))
    return engine.fetch(part).copy()
