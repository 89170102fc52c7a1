"""Shows how far a slow simulation has come."""

import sys
from collections.abc import Callable
from typing import Any

from gpuedu.display import in_notebook


class Progress:
    """A line of progress that appears once a launch has taken three seconds, and is erased at its end.

    It is printed to stderr, except in a notebook, where an erased line of stderr would leave a red band.
    """

    def __init__(self, name: str, blocks: int, clock: Callable[[], float]) -> None:
        self._name, self._blocks, self._clock = name, blocks, clock
        self._start = clock()
        self._next = self._start + 3
        self._width = 0
        self._output: Any = None

    def show(self, done: int) -> None:
        if (time := self._clock()) >= self._next:
            self._next = time + 0.5
            block = min(done + 1, self._blocks)
            text = f"Simulating {self._name}: block {block:,} of {self._blocks:,}, {time - self._start:.0f} s"
            if in_notebook():
                display = sys.modules["IPython"].display.display
                self._output = self._output or display({}, raw=True, display_id=True)
                self._output.update({"text/plain": text}, raw=True)
                return
            self._width = len(text)
            print(f"\r{text}", end="", file=sys.stderr, flush=True)

    def close(self) -> None:
        if self._output:
            self._output.update({}, raw=True)
        if self._width:
            print(f"\r{' ' * self._width}\r", end="", file=sys.stderr, flush=True)
