"""Estimates the costs of a launch of any size, by simulating a sample of its blocks."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gpuedu.hardware.costs import scaled
from gpuedu.simulator.executor.state import Blocks
from gpuedu.simulator.launching import Prepared, interruptible, with_copies
from gpuedu.simulator.run import Run
from gpuedu.simulator.simulation import Simulation

MOST_BLOCKS = 1024
ENOUGH_WORK = 10**9  # after this much, no more blocks are started
_GOLDEN = (5**0.5 - 1) / 2


def _spread(blocks: int) -> list[int]:
    """Return block numbers in an order in which any prefix covers the whole grid about evenly."""
    tries = (np.arange(4 * MOST_BLOCKS) * _GOLDEN + 0.5) % 1 * blocks
    return list(dict.fromkeys(tries.astype(np.int64).tolist()))[:MOST_BLOCKS]


def sample(kernel: object, grid: Any, block: Any, args: Sequence[Any], shared_bytes: int) -> Run:
    """Return a run whose costs are scaled up from a sample of blocks. It has no steps, and changes no array."""
    prepared = Prepared(kernel, grid, block, args, shared_bytes)
    if prepared.fatal:
        return prepared.run_of(prepared.fatal, None)
    blocks = prepared.geometry.blocks
    with interruptible(prepared.program.name):
        done, busiest = _some(prepared, _spread(blocks))
        # A block may need the results of earlier blocks, as in a scan. Then sample the first blocks.
        if {each.kind for each in done.findings} - {"race"}:
            done, busiest = _some(prepared, range(min(blocks, MOST_BLOCKS)))
    run, ran = prepared.run_of(done.findings, done), done.grid.done
    if done.stopped and done.stopped.trap:
        raise prepared.error(done.stopped, run)
    if ran == blocks or done.stopped:
        return run
    # The atomics on an address grow with the number of blocks only if the blocks share that address.
    # So their growth in the last batch is extended to the blocks that did not run.
    before, earlier = busiest[-2] if len(busiest) > 1 else (0, np.zeros(2))
    per_address, passes = map(
        round, busiest[-1][1] + (busiest[-1][1] - earlier) * (blocks - ran) / (ran - before)
    )
    costs = replace(
        scaled(run.costs, blocks / ran), max_atomics_per_address=per_address, max_atomic_passes=passes
    )
    return replace(run, costs=costs, sampled=ran)


def _some(prepared: Prepared, order: Sequence[int]) -> tuple[Simulation, list[tuple[int, np.ndarray]]]:
    """Run as many blocks of `order` as there is time for.

    Also return, for each batch, the number of blocks that had run by its end and `Ledger.busiest_atomics` then.
    """
    allocations = with_copies(prepared.allocations, prepared.written)
    simulation = prepared.simulation(allocations, order=order, quiet=True, costs=True)
    grid, ledger, busiest = simulation.grid, simulation.ledger, []
    assert ledger is not None

    def after(batch: Blocks) -> None:
        busiest.append((grid.done, np.array(ledger.busiest_atomics(), np.int64)))
        affordable = (ENOUGH_WORK - grid.work) // (batch.steps * batch.shape[1])
        grid.stop_after(grid.started + max(affordable, 0))

    grid.on_batch_done = after
    return simulation.run(), busiest
