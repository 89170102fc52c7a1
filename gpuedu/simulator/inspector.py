"""Gives the steps of any block of a launch, from what was recorded or else by running the launch again."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from gpuedu.display import Shown
from gpuedu.simulator.analysis.recording import Recording
from gpuedu.simulator.details import Indexing, SharedState, StepDetail
from gpuedu.simulator.geometry import Geometry, Index, number_of

MOST_KEPT = 12  # blocks whose details are kept


class Touch(NamedTuple):
    """A thread's access to an array. `position` is in items, from the start of the array's storage."""

    thread: int
    array: str
    space: str
    kind: str
    position: int
    line: int


@dataclass(frozen=True, eq=False, repr=False)
class Step(Shown):
    """What one block did up to a barrier, or up to its end, where `line` is None."""

    block: Index
    number: int
    line: int | None
    source: str
    shared: tuple[SharedState, ...]
    complete: bool  # False when there were too many touches to keep
    inspector: "Inspector"

    @cached_property
    def touches(self) -> tuple[Touch, ...]:
        """The accesses that the block's threads made in this step."""
        detail = next(each for each in self.inspector.recorded(self.block) if each.number == self.number)
        return tuple(
            Touch(use.thread, use.array, use.space, use.kind, use.position, use.line) for use in detail.uses
        )


@dataclass(eq=False)
class Inspector:
    """Gives a launch's steps.

    `recordings` has the first blocks, and `replay` runs the launch again to record any block.
    """

    file: str
    kernel_lines: range
    geometry: Geometry
    arrays: dict[str, Indexing]
    recordings: list[Recording] = field(default_factory=list)
    replay: Callable[[int], Iterable[Recording]] | None = None
    _recorded: dict[Index, list[StepDetail]] = field(default_factory=dict)
    _replayed: dict[Index, list[StepDetail]] = field(default_factory=dict)

    @property
    def grid(self) -> tuple[int, ...]:
        return self.geometry.grid

    @property
    def block(self) -> tuple[int, ...]:
        return self.geometry.block

    @cached_property
    def steps(self) -> tuple[Step, ...]:
        """The steps of the first blocks."""
        steps = []
        for recording in self.recordings:
            for row, block in recording.block_ids.items():
                for end in recording.ends[row]:
                    line, source = (
                        (end.barrier.site.line, end.barrier.site.source) if end.barrier else (None, "")
                    )
                    steps.append(
                        Step(block, end.number, line, source, recording.shared(end), end.complete, self)
                    )
        return tuple(steps)

    def recorded(self, block: Index) -> list[StepDetail]:
        """Return the details of a block that was recorded in the launch. For any other block, the list is empty."""
        if block not in self._recorded and (details := _details_in(self.recordings, block)):
            self._recorded[block] = details
        return self._recorded.get(block, [])

    def details(self, block: Index) -> list[StepDetail]:
        """Return a block's steps. If they were not recorded in full, run the launch again if that is possible."""
        is_complete = any(each.ends[row][-1].complete for each, row in _rows_of(self.recordings, block))
        if self.replay is None or is_complete:
            return self.recorded(block)
        if block not in self._replayed:
            if len(self._replayed) >= MOST_KEPT:
                del self._replayed[next(iter(self._replayed))]
            self._replayed[block] = _details_in(self.replay(number_of(block, self.grid)), block)
        return self._replayed[block]

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the details but not the kernel's program, which only this process can run."""
        for step in self.steps:
            self.recorded(step.block)
        return vars(self) | {"replay": None, "recordings": []}


def _rows_of(recordings: Iterable[Recording], block: Index) -> Iterator[tuple[Recording, int]]:
    """The recording that has a block, if one does, and the block's row in it."""
    return ((each, row) for each in recordings for row, own in each.block_ids.items() if own == block)


def _details_in(recordings: Iterable[Recording], block: Index) -> list[StepDetail]:
    return next((each.details(row) for each, row in _rows_of(recordings, block)), [])
