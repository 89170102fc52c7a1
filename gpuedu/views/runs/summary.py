"""A whole run: its findings, the step in which the first one happened, and its costs."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from gpuedu.simulator.findings import Finding
from gpuedu.simulator.run import Run
from gpuedu.views.lettering import count
from gpuedu.views.palette import MUTED, RED
from gpuedu.views.runs import costs, moments, steps
from gpuedu.views.runs.moments import Moment
from gpuedu.views.scene import MARGIN, PAGE, SCREEN, Scene

if TYPE_CHECKING:
    from gpuedu.views.widgets import Explorer


def _title(run: Run) -> str:
    grid, block = (size[0] if len(size) == 1 else size for size in (run.grid, run.block))
    verdict = count(len(run.findings), "finding") if run.findings else "no findings"
    verdict += f", {count(len(run.warnings), 'warning')}" if run.warnings else ""
    return f"{run.name}[{grid}, {block}]{f', seed {run.seed}' if run.seed else ''}: {verdict}"


def text(run: Run) -> str:
    return "\n\n".join(
        [
            _title(run),
            *map(repr, run.findings + run.warnings),
            *(f"Note: {note}" for note in run.notes),
            *([costs.text(run.costs)] if run.costs.lines else []),
        ]
    )


def _heading(run: Run, finding: Finding | None, remedy: bool) -> Scene:
    """The launch, and one finding in full."""
    every = run.findings + run.warnings
    scene = Scene(" ".join([f"A simulated launch of {_title(run)}.", *(each.message for each in every)]))
    y = scene.heading(_title(run)) - 8
    if finding is not None:
        y = scene.paragraph(0, y, f"{finding.title}: {finding.message}", PAGE, 12, RED)
        y = scene.paragraph(0, y, finding.remedy, PAGE, 12, MUTED) if remedy else y
    if remedy and (others := [each.title for each in every if each is not finding]):
        where = "run.findings and run.warnings" if run.warnings else "run.findings"
        scene.text(0, y + 9, f"Also in {where}: {'; '.join(others)}", 12, RED, fit=PAGE)
    for note in run.notes if remedy and finding is None else ():
        y = scene.paragraph(0, y, f"Note: {note}", PAGE, 12, MUTED)
        scene.alt += f" Note: {note}"
    return scene


def _add_step(scene: Scene, moment: Moment, thread: int | None, height: float) -> None:
    y = scene.bounds()[3] + 10
    step = steps.moment_picture(moment, thread, max(height - y, 260))
    scene.place(step, 0, y)
    scene.alt += f"\n{step.alt}"


def _first_moment(run: Run, finding: Finding | None) -> Moment | None:
    block, place = moments.opening(run, finding)
    found = moments.of_block(run, block) if run.steps else []
    return found[place] if found else None


def step_picture(run: Run, finding: Finding | None) -> Scene | None:
    """The step in which a finding first happened, or else the run's first step."""
    moment = _first_moment(run, finding)
    return steps.moment_picture(moment) if moment else None


def writer_picture(run: Run, array: str, index: Sequence[int]) -> Scene | None:
    """The last kept step that writes an item of an argument, following the thread that does. None if none does."""
    if run.inspector is None or (indexing := run.inspector.arrays.get(array)) is None:
        return None
    index = index[: len(indexing.shape)]
    position = indexing.start + sum(i * stride for i, stride in zip(index, indexing.strides, strict=False))
    wanted = array, "global", position
    for step in reversed(run.steps):
        for touch in reversed(step.touches):
            if (touch.array, touch.space, touch.position) == wanted and touch.kind != "read":
                scene = Scene(
                    f"Thread {touch.thread} of block {step.block} writes {array}{list(index)} in this step."
                )
                scene.text(0, 8, scene.alt, 12, RED, fit=PAGE)
                _add_step(scene, moments.of_step(step), touch.thread, SCREEN - 2 * MARGIN)
                return scene
    return None


def picture(run: Run) -> Scene:
    """The first finding and its step; or else the first step, and the costs if there is room."""
    finding = next(iter(run.findings + run.warnings), None)
    scene, height = _heading(run, finding, remedy=True), SCREEN - 2 * MARGIN - 24
    found = _first_moment(run, finding)
    table = costs.table_picture(run.costs) if run.costs.lines and not run.findings else None
    if table and table.bounds()[3] > 170:
        table = None
    if found:
        _add_step(scene, found, None, height - (table.bounds()[3] + 14 if table else 0))
    if table:
        scene.place(table, 0, scene.bounds()[3] + 14)
    if found:
        note = "ge.explore(run) shows every step of every block, and run.costs shows the costs."
        scene.text(0, scene.bounds()[3] + 14, note, 11, MUTED)
    return scene


def explore(run: Run) -> "Explorer":
    from gpuedu.views.runs.explorer import RunExplorer
    from gpuedu.views.widgets import CONTROLS

    def draw(moment: Moment | None, thread: int | None, finding: Finding | None) -> Scene:
        scene = _heading(run, finding, remedy=moment is None)
        if moment is not None:
            _add_step(scene, moment, thread, SCREEN - 2 * MARGIN - CONTROLS)
        elif run.steps:
            note = "This block was not recorded: it never ran, or the launch's arrays were too large to copy."
            scene.paragraph(0, scene.bounds()[3] + 10, note, PAGE, 12, MUTED)
        return scene

    return RunExplorer(run, draw)
