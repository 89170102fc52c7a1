"""What the simulator reports: one finding for each bug, however often it happened."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from gpuedu.simulator.geometry import Index, ThreadId
from gpuedu.simulator.program import Site


@dataclass(frozen=True)
class Access:
    """One thread's "read", "write" or "atomic". `step` counts the barriers that its block had passed."""

    kind: str
    who: ThreadId
    line: int
    source: str
    step: int
    thread: int  # the thread's number within its block
    position: int  # in items, from the start of the storage
    storage: str  # the name of the whole array, where the finding may name a view of it


@dataclass(frozen=True, repr=False)
class Finding:
    """A bug. The threads and the index are those of its first occurrence, and `count` counts them all.

    `kind` is "race", "divergent-barrier", "out-of-bounds", "misaligned", "uninitialized", "undefined", "launch" or
    "step-limit". In `run.warnings` it is "compile" or "argument", and in a `KernelError` it may be "error".
    """

    kind: str
    message: str
    remedy: str
    line: int
    file: str
    source: str
    threads: tuple[ThreadId, ...] = ()
    array: str | None = None
    index: Index | None = None
    accesses: tuple[Access, ...] = ()
    count: int = 1
    counted_all: bool = True  # False if the launch was stopped, so that there may have been more
    space: str | None = None  # of the array: "global", "shared", "local" or "constant"

    @property
    def title(self) -> str:
        times = f" ({'' if self.counted_all else 'at least '}{self.count:,} times)" if self.count > 1 else ""
        return f"{'would not compile' if self.kind == 'compile' else self.kind} at line {self.line}{times}"

    def __repr__(self) -> str:
        lines = {access.line: access.source for access in self.accesses} or {self.line: self.source}
        quoted = [f"    {line} | {source}" for line, source in sorted(lines.items()) if source]
        return "\n".join([f"{self.title}: {self.message}", *quoted, f"  {self.remedy}"])


def finding(kind: str, site: Site, message: str, remedy: str, **details: Any) -> Finding:
    return Finding(kind, message, remedy, site.line, site.file, site.source, **details)


class Occurrences(NamedTuple):
    """One fault, in several threads of a batch at the same moment.

    `threads` numbers them as `Lanes.flat` does. `describe(k)` returns the finding for the kth of them. It is a
    function because most occurrences are only counted, and never need a message.
    """

    when: int
    threads: np.ndarray
    describe: Callable[[int], Finding]


class Findings:
    """Collects a launch's findings. Repeats of a finding are counted, and not listed again."""

    def __init__(self) -> None:
        self._first: dict[Hashable, tuple[int, Finding]] = {}
        self._counts: dict[Hashable, int] = {}

    def add(self, key: Hashable, found: Occurrences) -> None:
        if key not in self._first:
            self._first[key] = found.when, found.describe(0)
        self._counts[key] = self._counts.get(key, 0) + len(found.threads)

    def all(self, finished: bool) -> tuple[Finding, ...]:
        """Return the findings, in the order in which they first happened."""
        keys = sorted(self._first, key=lambda key: self._first[key][0])
        return tuple(
            replace(self._first[key][1], count=self._counts[key], counted_all=finished) for key in keys
        )


Report = Callable[[Hashable, Occurrences], None]  # occurrences with the same key become one finding


def subscript(name: str, index: object) -> str:
    return f"{name}[{', '.join(map(str, index)) if isinstance(index, tuple) else index}]"


def spans(noun: str, numbers: Sequence[int]) -> str:
    """Write numbers as ranges after a noun, as in "threads 0-3, 8"."""
    runs: list[list[int]] = []
    for number in sorted(numbers):
        if runs and runs[-1][1] == number - 1:
            runs[-1][1] = number
        else:
            runs.append([number, number])
    text = ", ".join(str(a) if a == b else f"{a}-{b}" for a, b in runs[:4])
    return f"{noun}{'s' if len(numbers) > 1 else ''} {text}{', ...' if len(runs) > 4 else ''}"
