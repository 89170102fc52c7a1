"""Marking one file: run its cells in a worker, then judge each answer from outside.

A statement that hangs or kills the worker is dropped, and the rest are run again in a new one.
"""

import ast
import contextlib
import functools
import re
import shutil
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from gpuedu.course import feedback, files, plain
from gpuedu.course.answer import Answer, Lost
from gpuedu.course.judge import judge
from gpuedu.course.model import Exercise, Verdict
from gpuedu.grading.definitions import Choice, bound, choose
from gpuedu.grading.documents import Cell
from gpuedu.grading.isolation import Isolation
from gpuedu.grading.process import Process, scratch_folder

MAX_LOST = 12
# Checks were written for one thread. They take turns, and let go while they wait for a worker.
_turn = threading.Lock()


@dataclass(frozen=True)
class Settings:
    """`data` is a folder whose files, notebooks apart, a sheet finds beside it."""

    isolation: Isolation
    seed: int | str
    timeout: float
    data: Path
    pictures: bool = True
    stop: threading.Event = field(default_factory=threading.Event)


def mark(
    cells: list[Cell],
    exercises: Sequence[Exercise],
    settings: Settings,
    modules: dict[str, str],
    starter: frozenset[str] = frozenset(),
) -> tuple[list[Verdict], list[str]]:
    """A verdict for each exercise, and notes on the cells that went wrong."""
    choice = choose(cells, exercises, starter)
    with (
        scratch_folder() as scratch,
        contextlib.closing(_Run(cells, choice, settings, scratch, modules)) as run,
    ):
        files.copy_data(settings.data, scratch)
        if any("matplotlib" in cell.source for cell in cells):
            for fonts in _font_lists():
                shutil.copy(fonts, scratch)
        verdicts = [run.judge(exercise) for exercise in exercises]
        return verdicts, [run.notes[place] for place in sorted(run.notes)][:20]


class _Run:
    def __init__(
        self, cells: list[Cell], choice: Choice, settings: Settings, scratch: Path, modules: dict[str, str]
    ) -> None:
        self._cells, self._choice, self._settings = cells, choice, settings
        self._start = functools.partial(Process, settings.isolation, scratch, modules, settings.stop)
        self._process: Process | None = None
        self._lost: dict[tuple[int, int], Lost] = {}
        self.notes = dict(choice.notes)

    def close(self) -> None:
        if self._process:
            self._process.end()

    def judge(self, exercise: Exercise) -> Verdict:
        process, left = self._ready(), self._settings.timeout
        untouched = exercise.id in self._choice.untouched

        def send(request: bytes) -> bytes:
            nonlocal left
            _turn.release()
            began = time.monotonic()
            try:
                return process.ask(("ask", exercise.id, exercise.name, untouched, request), left)
            finally:
                left -= time.monotonic() - began
                _turn.acquire()

        with _turn:
            verdict = judge(exercise, Answer(send), self._settings.seed, picture=self._settings.pictures)
        if verdict.status in ("unanswered", "failed"):
            undefined = re.findall(
                r"NameError: name '(\w+)'|`(\w+)` is not defined", feedback.as_text(verdict)
            )
            needed = {exercise.name, *(first or second for first, second in undefined)}
            for (number, index), lost in self._lost.items():
                if needed.intersection(bound((self._cells[number].statements or [])[index])):
                    return Verdict(
                        exercise, lost.status, None, advice=f"It needs code cell {number + 1}, which {lost}."
                    )
            return self._with_syntax_error(verdict, needed)
        return verdict

    def _with_syntax_error(self, verdict: Verdict, needed: set[str]) -> Verdict:
        """The verdict, with the error of any cell that would have defined a name that it needs."""
        names = "|".join(map(re.escape, needed))
        defines = re.compile(rf"^[ \t]*(?:def|class) +(?:{names})\b|^(?:{names}) *=", re.MULTILINE)
        for number, cell in reversed(list(enumerate(self._cells))):
            if cell.statements is None and defines.search(cell.source):
                advice = f"{verdict.advice}\n{cell.syntax_error(number)}\nSo that code did not run."
                return replace(verdict, status="failed", advice=advice.strip())
        return verdict

    def _ready(self) -> Process:
        """A worker that has run every statement that can be run."""
        while not (self._process and self._process.alive):
            self._process = self._start()
            with contextlib.suppress(Lost):
                for number in range(len(self._cells)):
                    self._run_cell(self._process, number)
        return self._process

    def _run_cell(self, process: Process, number: int) -> None:
        cell, deadline = self._cells[number], time.monotonic() + self._settings.timeout
        if cell.statements is None:
            self.notes[number, 0] = f"{cell.syntax_error(number)}. That code did not run."
        for index, statement in enumerate(cell.statements or ()):
            place, where = (number, index), cell.where(number, statement.lineno)
            if place in self._choice.skipped:
                continue
            if len(self._lost) >= MAX_LOST and place > max(self._lost) and not _only_defines(statement):
                self._lost[place] = Lost("timeout", "was skipped, as so many before it did not finish")
            if place in self._lost:
                continue
            try:
                reply = process.ask(("run", cell.source, index), deadline - time.monotonic())
            except Lost as lost:
                self._lost[place], self.notes[place] = lost, f"{where} {lost}, and was left out."
                raise
            with contextlib.suppress(ValueError):
                if isinstance(error := plain.loads(reply), plain.Raised):
                    self.notes[place] = f"{where} raised {error}"


def _only_defines(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.FunctionDef) and not statement.decorator_list


@functools.cache
def _font_lists() -> list[Any]:
    """Matplotlib's list of fonts, which would take every worker seconds to make again."""
    import matplotlib.font_manager

    return list(Path(matplotlib.get_cachedir()).glob("fontlist-*.json"))
