"""One pass of the executor over a launch's blocks, with the analyses that listen to it.

The executor runs the blocks in batches. Each batch gets its own listeners, which report to one `Findings`.
"""

import time
from collections import Counter
from collections.abc import Callable, Hashable, Sequence

import numpy as np

from gpuedu.simulator import limits
from gpuedu.simulator.analysis import divergence
from gpuedu.simulator.analysis.bounds import BoundsCheck
from gpuedu.simulator.analysis.costs import CostCounter, Ledger
from gpuedu.simulator.analysis.races import RaceHistory, Races
from gpuedu.simulator.analysis.recording import SMALL, Allowance, Recording
from gpuedu.simulator.analysis.undefined import UndefinedUses
from gpuedu.simulator.analysis.unwritten import Unwritten
from gpuedu.simulator.executor.events import Listener
from gpuedu.simulator.executor.grid import Grid
from gpuedu.simulator.executor.loops import MOST_WORK
from gpuedu.simulator.executor.state import Blocks, Halted, Launch
from gpuedu.simulator.findings import Finding, Findings, Occurrences, finding
from gpuedu.simulator.program import Barrier
from gpuedu.simulator.progress import Progress

_ENDLESS = (
    "On a GPU an endless loop hangs the device. Check that each turn brings the loop's condition nearer to being "
    "false, and never wait for a block that may not have started. If the loop does end, simulate a smaller input, "
    "or pass a higher step_limit= to ge.simulate."
)


class Simulation:
    """Runs the blocks whose numbers are in `order`.

    `checks` turns on the analyses that make findings, and `costs` the one that counts. `recorded(place, number)` says
    whether to record the steps of the block `number`, which is at `place` in the order.
    """

    def __init__(
        self, launch: Launch, order: Sequence[int], *, checks: bool = True, costs: bool = False,
        recorded: Callable[[int, int], bool] | None = None, room: Allowance = SMALL,
    ) -> None:  # fmt: skip
        self.launch, self.grid = launch, Grid(launch, order, self._listeners)
        self.grid.on_grid_barrier, self.grid.on_batch_done = self._at_grid_barrier, self._refuse_if_too_long
        self.ledger = Ledger(launch.geometry.threads) if costs else None
        self.recordings: list[Recording] = []
        self.stopped: Halted | None = None
        self._findings, self._history = Findings(), RaceHistory(launch) if checks else None
        self._recorded, self._room, self._blocks = recorded, room, len(order)

    def run(self) -> "Simulation":
        progress = Progress(self.launch.executable.program.name, self._blocks, time.monotonic)
        self.launch.on_progress = lambda: progress.show(self.grid.done)
        try:
            self.grid.run()
        except Halted as stopped:
            self.stopped = stopped.with_traceback(None)
        finally:
            progress.close()
            self._history, self.launch.on_progress = None, lambda: None
        return self

    @property
    def findings(self) -> tuple[Finding, ...]:
        """The findings of the analyses. If the launch was stopped, one more finding says why."""
        found, stopped = self._findings.all(finished=self.stopped is None), self.stopped
        if stopped is None:
            return found
        who = stopped.blocks.who(stopped.thread)
        if stopped.trap:
            return (finding("error", stopped.site, f"{who}: {stopped.why}", "", threads=(who,)), *found)
        return (*found, finding("step-limit", stopped.site, f"{who} {stopped.why}", _ENDLESS, threads=(who,)))

    def _listeners(self, blocks: Blocks) -> list[Listener]:
        """Make the analyses for one batch of blocks."""
        listeners: list[Listener] = [] if self.ledger is None else [CostCounter(blocks, self.ledger)]
        if self._history is None:
            return listeners
        findings, recordings = self._findings, list[Recording]()

        def report(key: Hashable, occurrences: Occurrences) -> None:
            findings.add(key, occurrences)
            for recording in recordings:
                recording.found(occurrences)

        unwritten = Unwritten(blocks, report)
        listeners += [unwritten, Races(blocks, report, self._history)]
        listeners += [each(blocks, report) for each in (BoundsCheck, divergence.Divergence, UndefinedUses)]
        numbers = enumerate(blocks.numbers.tolist()) if self._recorded else ()
        if rows := [row for row, number in numbers if self._recorded(self.grid.started + row, number)]:  # type: ignore[misc]
            recordings.append(Recording(blocks, rows, self._room, unwritten))
            self.recordings += recordings
        return listeners + recordings

    def _at_grid_barrier(self, arrivals: Counter[Barrier]) -> None:
        if fault := divergence.of_grid_barrier(arrivals, self.grid.started):
            self._findings.add(
                (fault.kind, fault.line), Occurrences(self.launch.tick(), np.zeros(1), lambda k: fault)
            )

    def _refuse_if_too_long(self, batch: Blocks) -> None:
        """Refuse the launch as soon as a batch shows that the remaining blocks would take too long."""
        for_each_block = batch.steps * batch.shape[1]
        if (
            self.grid.done < self._blocks
            and self.grid.work + for_each_block * (self._blocks - self.grid.done) > MOST_WORK
        ):
            raise limits.too_big(self.launch.geometry, max(1, MOST_WORK // for_each_block))
