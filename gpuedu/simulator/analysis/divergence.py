"""Finds barriers and warp operations that some threads reach, and others do not."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

import numpy as np

from gpuedu.simulator.executor.events import AtBarrier, Listener
from gpuedu.simulator.executor.lanes import Lanes, value_at
from gpuedu.simulator.executor.state import Blocks
from gpuedu.simulator.findings import Finding, Occurrences, Report, finding, spans
from gpuedu.simulator.geometry import WARP
from gpuedu.simulator.operations import Values
from gpuedu.simulator.program import Barrier, Site, WarpOperation

KIND = "divergent-barrier"
_SAME_BARRIER = (
    "Every thread of a block must reach the same barrier, or CUDA does not promise what happens. "
    "Move it out of the branch or uneven loop."
)
_AFTER_RETURN = (
    "CUDA's programming guide says that a barrier waits only for the threads that have not exited, so on today's GPUs "
    "this does not hang. But those threads do none of the later work, such as filling their part of a shared array, "
    "and the guide allows a barrier in a branch only if the whole block takes it. Let every thread reach the barrier, "
    "and guard the work with `if` in place of an early return."
)


class Divergence(Listener):
    def __init__(self, blocks: Blocks, report: Report) -> None:
        self._blocks, self._report = blocks, report

    def passed_barrier(self, arrivals: Sequence[AtBarrier], rows: np.ndarray | None) -> None:
        first, (blocks, threads) = arrivals[0], self._blocks.shape
        if first.lanes.mask is None and not any(turn.ndim for turn in first.turns):
            return
        # In each block, take the first thread at the earliest barrier. All the others should be at that barrier
        # too, and in the same iteration of each loop around it.
        undecided = np.ones(blocks, bool)
        for arrival in arrivals:
            here = arrival.lanes.flags
            together, leaders = here, here.argmax(axis=1)[:, None]
            for turn in arrival.turns:
                if turn.ndim and turn.shape[1] > 1:
                    together = together & (
                        turn == np.take_along_axis(np.broadcast_to(turn, here.shape), leaders, 1)
                    )
            faulty = np.flatnonzero(undecided & here.any(axis=1) & ~together.all(axis=1))
            undecided &= ~here.any(axis=1)
            if len(faulty):
                describe = partial(self._of_barrier, arrivals, arrival, together, faulty)
                found = Occurrences(self._blocks.launch.tick(), faulty * threads, describe)
                self._report((KIND, arrival.barrier.site), found)

    def _of_barrier(
        self,
        arrivals: Sequence[AtBarrier],
        arrival: AtBarrier,
        together: np.ndarray,
        rows: np.ndarray,
        k: int,
    ) -> Finding:
        row, remedy = rows[k], _SAME_BARRIER
        others = [each for each in arrivals if each is not arrival and each.lanes.flags[row].any()]
        late = arrival.lanes.flags[row] & ~together[row]
        if others:
            elsewhere = np.any([each.lanes.flags[row] for each in others], axis=0)
            rest = f"{_threads(elsewhere)} reached one at line {others[0].barrier.site.line} by another way"
        elif late.any():
            rest = f"{_threads(late)} reached it in another turn of a loop"
        else:
            rest, remedy = f"{_threads(~together[row])} left the kernel without reaching it", _AFTER_RETURN
        what = f"{_threads(together[row])} reached this barrier, but {rest}."
        return self._finding(arrival.barrier.site, row, np.flatnonzero(together[row]), what, remedy)

    def met(self, operation: WarpOperation, masks: Values, here: Values, lanes: Lanes, faulty: bool) -> None:
        if faulty:
            # Report one occurrence for each warp, at its first lane.
            _, firsts = np.unique(lanes.rows * 1024 + lanes.columns // WARP, return_index=True)
            describe = partial(self._of_warp, operation, masks, here, lanes, firsts)
            self._report(
                (KIND, operation.site), Occurrences(self._blocks.launch.tick(), lanes.flat[firsts], describe)
            )

    def _of_warp(
        self, operation: WarpOperation, masks: Values, here: Values, lanes: Lanes, firsts: np.ndarray, k: int
    ) -> Finding:
        row, column = int(lanes.rows[firsts[k]]), int(lanes.columns[firsts[k]])
        mask = value_at(masks, row, column).item()
        came = value_at(here, row, column).item()
        lane = column % WARP
        if not mask >> lane & 1:
            what = f"lane {lane} calls {operation.name} with the mask {mask:#010x}, which leaves it out."
            remedy = "Every lane that makes the call must have its own bit in the mask."
            return self._finding(operation.site, row, [column], what, remedy)
        callers, missing = ([n for n in range(WARP) if bits >> n & 1] for bits in (mask & came, mask & ~came))
        what = (
            f"{operation.name} with the mask {mask:#010x} is called by {spans('lane', callers)}, "
            f"but not by {spans('lane', missing)}."
        )
        remedy = (
            "Every lane in the mask must make the same call. Move it out of the branch, or take the "
            "mask from cuda.ballot_sync(0xffffffff, condition) before the branch."
        )
        return self._finding(operation.site, row, [column - lane + n for n in callers], what, remedy)

    def _finding(
        self, site: Site, row: int, columns: Sequence[int] | np.ndarray, what: str, remedy: str
    ) -> Finding:
        threads = tuple(self._blocks.who(row * self._blocks.shape[1] + column) for column in columns)
        return finding(KIND, site, f"in block {threads[0].block}, {what}", remedy, threads=threads)


def _threads(flags: np.ndarray) -> str:
    return spans("thread", np.flatnonzero(flags).tolist())


def of_grid_barrier(arrivals: Counter[Barrier], blocks: int) -> Finding | None:
    """Return a finding unless all the blocks wait at the same grid-wide barrier."""
    barrier, together = next(iter(arrivals.items()))
    if together == blocks:
        return None
    message = f"only {together:,} of the {blocks:,} blocks reach this grid-wide barrier."
    remedy = "Every thread of every block must call sync(), or the GPU hangs. Move it out of the branch."
    return finding(KIND, barrier.site, message, remedy)
