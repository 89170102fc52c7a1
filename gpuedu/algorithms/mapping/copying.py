"""Copying one sequence to another: the simplest use of the elementwise kernel."""

from functools import cache
from typing import Any

import numpy as np

from gpuedu.algorithms.mapping.kernels import MAP_ROWS
from gpuedu.algorithms.tiles import THREADS, Tile, tile_count
from gpuedu.engines.base import Engine
from gpuedu.operators.functions import Operator, Routine
from gpuedu.operators.fused import Fused

_INDEX = np.dtype(np.int64)


class _Read(Fused):
    def __call__(self, row: Any, i: Any) -> Any:
        return self.source[i]


class _Write(Fused):
    def __call__(self, row: Any, i: Any, item: Any) -> None:
        self.sink[i] = item


@cache
def only_row() -> Routine:
    """`row_of` for an output that is one row."""
    return Routine(Operator(lambda run: 0), (_INDEX,), _INDEX)


def copy_items(engine: Engine, source: Any, sink: Any, n: int) -> Any:
    """`sink[i] = source[i]` for each i below n. Returns the run, if it was simulated."""
    if not n:
        return None
    tile = Tile.of(min(THREADS, n) if engine.plain else THREADS, 4 if source.dtype.itemsize <= 16 else 1)
    read = Routine(_Read(source=source), (_INDEX, _INDEX), source.dtype)
    write = Routine(_Write(sink=sink), (_INDEX, _INDEX, source.dtype), None)
    return engine.launch(MAP_ROWS, tile_count(n, tile.size), tile, (n, n, only_row(), read, write))
