"""The details of one block's run: the values that it read and wrote, its lines, and its threads' variables.

A step is what a block does between two barriers. `analysis.recording` records the steps of a launch's first blocks.
To see any other block, the launch is run again.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from gpuedu.simulator.findings import Finding
from gpuedu.simulator.geometry import Index

SourceLine = tuple[str, int]  # a file, and a line number in it
UNWRITTEN = "?"  # the value of an item that nothing has written


class SharedState(NamedTuple):
    """A copy of a shared array. `initialized` says which of its values some thread has written."""

    name: str
    line: int
    values: np.ndarray
    initialized: np.ndarray


class Use(NamedTuple):
    """One access to memory. `value` is what it read or what it left there, or None if that was not recorded."""

    thread: int
    array: str
    kind: str
    position: int  # in items, from the start of the array's storage
    line: int
    value: object = None
    space: str = "global"


class Indexing(NamedTuple):
    """Where an array's items lie in its storage. `strides` and `start` count items."""

    shape: tuple[int, ...]
    strides: tuple[int, ...]
    start: int = 0

    def index_of(self, position: int) -> tuple[int, ...]:
        """The index of the item at a position in the storage."""
        index = [0] * len(self.shape)
        axes = [axis for axis, stride in enumerate(self.strides) if stride and self.shape[axis] > 1]
        lowest = self.start + sum((self.shape[a] - 1) * min(self.strides[a], 0) for a in axes)
        rest = position - lowest
        for axis in sorted(axes, key=lambda axis: -abs(self.strides[axis])):
            steps, rest = divmod(rest, abs(self.strides[axis]))
            index[axis] = steps if self.strides[axis] > 0 else self.shape[axis] - 1 - steps
        return tuple(index)


@dataclass(eq=False)
class StepDetail:
    """What one block did between two barriers. `lines` and `variables` have an entry for each thread."""

    block: Index
    number: int
    barrier: SourceLine | None = None  # None at the kernel's end
    uses: list[Use] = field(default_factory=list)
    lines: dict[int, set[SourceLine]] = field(default_factory=dict)
    variables: dict[int, dict[str, object]] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)  # every occurrence, not only the first
    shared_before: tuple[SharedState, ...] = ()
    shared: tuple[SharedState, ...] = ()
    complete: bool = True  # False if the recording stopped before the step did
    stopped: bool = False  # whether the launch was stopped in this step
