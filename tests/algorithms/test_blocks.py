"""A block primitive that `gpuedu.runtime` offers, and that none of our own kernels calls."""

import numpy as np
import pytest

from gpuedu import runtime
from gpuedu.algorithms.scan.plan import addition
from gpuedu.runtime import block_scan, load_tile, shared, store_tile


def running_totals_kernel(tile, items, n, op, out):
    staged = shared(items, tile.size)
    load_tile(tile, items, 0, n, staged)
    block_scan(staged, n, op)
    store_tile(tile, staged, n, out, 0)


@pytest.mark.parametrize("engine", ["sim", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("n", [1, 37, 64])
def test_block_scan(engine, n):
    x = np.arange(3, 3 + n, dtype="i4")
    given, step = runtime.take_row(x, "items"), runtime.KernelAndLoop(running_totals_kernel, None)
    with runtime.Job("running totals", engine, n, given) as job:
        out = job.output(None, (n,), x.dtype)
        job.launch(step, 1, runtime.Tile.of(64, 1), job.read(given), n, addition(x.dtype), out)
        assert job.deliver(out).tolist() == x.cumsum().tolist()
