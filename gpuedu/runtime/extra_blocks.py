"""Adds a small piece of work, called a rider, to the next launch as extra blocks. It needs no launch of its own.

A launch takes as long as a GPU's pass over millions of items. The check of a law is a rider, so it is almost free.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from gpuedu.engines.engine import Engine, KernelAndLoop
from gpuedu.engines.vocabulary import cuda
from gpuedu.interfaces import Items
from gpuedu.operators.functions import Routine
from gpuedu.runtime.tiles import Tile, Tiling, tile_count


class TakesRiders(KernelAndLoop):
    """A stage whose kernel never reads `gridDim`, so that extra blocks can be added to its launch for a rider."""


class TakesRidersFirst(TakesRiders):
    """A stage whose kernel reads neither `gridDim` nor `blockIdx`.

    The rider can then take the first blocks of the launch, and the host can read its result before the others end.
    """


def _nothing(tile: Tiling) -> None:
    """An empty stage, for a rider that has no other launch to join."""


ALONE, _TILE = TakesRiders(_nothing, _nothing), Tile.of(128, 1)
# A GPU runs MANY blocks in several waves, and extra blocks would finish last. So in a launch of that size, the
# first blocks run the rider and then do their own work.
MANY = 2048


@cache
def carrying(step: KernelAndLoop) -> KernelAndLoop:
    """Return a stage that runs `step`, and also `work(k)` for each k below `count`, in the blocks from `first` on.

    Each block that runs `work` sets its entry of `done` once the host can see all that it wrote. If it is one of the
    `extra` blocks, it then returns. Otherwise it goes on to `step`.
    """
    kernel, loop = step

    def carrying_kernel(
        tile: Tiling, first: int, extra: int, count: int, work: Routine, done: Items, *args: object
    ) -> None:
        number = cuda.blockIdx.x - first
        if 0 <= number * tile.threads < count:
            if number * tile.threads + cuda.threadIdx.x < count:
                work(number * tile.threads + cuda.threadIdx.x)
            cuda.syncthreads()
            if cuda.threadIdx.x == 0:
                cuda.threadfence_system()
                done[number] = True
            if extra:
                return
        kernel(tile, *args)

    def carrying_loop(
        tile: Tiling, first: int, extra: int, count: int, work: Routine, done: Items, *args: object
    ) -> None:
        loop(tile, *args)
        for k in range(count):
            work(k)
            done[k // tile.threads] = True

    for own, inner in ((carrying_kernel, kernel), (carrying_loop, loop)):
        own.__qualname__ += f".{inner.__module__}.{inner.__qualname__}"  # the disk cache uses this name
    return KernelAndLoop(carrying_kernel, carrying_loop)


class Rider(NamedTuple):
    """The calls `work(k)`, for each k below `count`. They must not depend on the launch that they join."""

    count: int  # type: ignore[assignment]
    work: Routine

    def go(
        self, engine: Engine, step: KernelAndLoop = ALONE, blocks: int = 0, tile: Tiling = _TILE,
        args: Sequence[Any] = (),
    ) -> Callable[[], object]:  # fmt: skip
        """Launch a stage that takes riders, with this one. Returns a function that waits for the rider alone."""
        needed = tile_count(self.count, tile.threads)
        done = engine.small(needed, np.dtype(bool), "done")
        extra = needed if blocks < max(needed, MANY) else 0
        first = blocks if extra and not isinstance(step, TakesRidersFirst) else 0
        engine.launch(carrying(step), blocks + extra, tile, (first, extra, *self, done, *args))
        return partial(engine.watch, done, 0)
