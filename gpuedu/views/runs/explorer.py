"""`ge.explore(run)`: any block of a launch, barrier by barrier, with one thread followed."""

import math
from collections.abc import Callable

import ipywidgets as w

from gpuedu.simulator.findings import Finding
from gpuedu.simulator.geometry import Index, index_of
from gpuedu.simulator.run import Run
from gpuedu.views import widgets
from gpuedu.views.runs import moments
from gpuedu.views.runs.moments import Moment
from gpuedu.views.scene import Scene


def thread_chooser(size: tuple[int, ...]) -> w.Dropdown:
    """A choice of one thread of a block of this size, by its number. -1 is none."""
    return widgets.control(w.Dropdown, "Follow thread", 210, options=thread_options(size))


def thread_options(size: tuple[int, ...]) -> list[tuple[str, int]]:
    def label(number: int) -> str:
        return f"{number}: {index_of(number, size)}" if len(size) > 1 else str(number)

    return [("none", -1), *((label(number), number) for number in range(min(math.prod(size), 1024)))]


class RunExplorer(widgets.Stepper):
    """It opens on the first finding, and `go` leads back to the `finding` that is chosen.

    `blocks` has a box for each axis of the grid, as a finding names a block. `block` is the first of them.
    """

    def __init__(self, run: Run, draw: Callable[[Moment | None, int | None, Finding | None], Scene]) -> None:
        self.run = run
        self._shown: tuple[Index | None, list[Moment]] = (None, [])
        titles = [(_label(finding, number), number) for number, finding in enumerate(run.findings)]
        self.finding = widgets.control(w.Dropdown, "Finding", 400, options=titles)
        self.go = widgets.button("To the finding", "Go to where the finding first happened", self._go, 120)
        names = ("Block",) if len(run.grid) == 1 else ("Block x", "y", "z")
        self.blocks = [
            widgets.control(w.BoundedIntText, name, 80 + 7 * len(name), max=max(size - 1, 0))
            for name, size in zip(names, run.grid, strict=False)
        ]
        self.block, self.thread = self.blocks[0], thread_chooser(run.block)
        step = self._choose_block()

        def draw_step(number: int) -> Scene:
            moment = self._moments()[number] if self._moments() else None
            return draw(moment, None if self.thread.value < 0 else self.thread.value, self._finding)

        controls = [*self.blocks, self.thread] if run.steps else []
        super().__init__(f"A run of {run.name}", lambda: len(self._moments()), draw_step, controls)
        if run.findings:
            self.children[1].children += (self.finding,)
            self.children[0].children += (self.go,)
        self._watched.append(self.finding)
        self.finding.observe(lambda _: self._go(), "value")
        self.slider.value = step

    @property
    def _finding(self) -> Finding | None:
        return self.run.findings[self.finding.value] if self.run.findings else None

    def _moments(self) -> list[Moment]:
        block = tuple(box.value for box in self.blocks) if len(self.blocks) > 1 else self.block.value
        if self.run.steps and self._shown[0] != block:
            self._shown = (block, moments.of_block(self.run, block))
        return self._shown[1]

    def _choose_block(self) -> int:
        """Set the boxes to the finding's block, and give the finding's step in that block."""
        block, step = moments.opening(self.run, self._finding)
        for box, part in zip(self.blocks, block if isinstance(block, tuple) else (block,), strict=False):
            box.value = part
        return step

    def _go(self) -> None:
        def move() -> None:
            step = self._choose_block()
            self.slider.max = self.play.max = max(len(self._moments()) - 1, 0)
            self.slider.value = step

        self.attempt(move)


def _label(finding: Finding, number: int) -> str:
    return f"{number + 1}. {f'{finding.array}: ' if finding.array else ''}{finding.title}"
