"""Stopping an answer that never ends, when it runs in this very process."""

import _thread
import ctypes
import sys
import threading
import time
import traceback
from collections.abc import Callable
from types import CodeType, FrameType
from typing import TypeVar

from gpuedu.course.judging.learner_lines import is_learners, is_learners_file, line_at
from gpuedu.display import IN_BROWSER

T = TypeVar("T")
_TICK = 0.1
_SLOWNESS = 3 if IN_BROWSER else 1  # a browser runs Python more slowly, and is given that much longer
# Importing and compiling are slow the first time, and say nothing about the answer.
_WARMING_UP = ("importlib", "_frozen_importlib", "numba", "llvmlite", "cupy", "matplotlib")


class Overtime(BaseException):
    """Raised inside code that has used up its time. It passes through `except Exception`."""


def charge(processor: float, clock: float) -> float:
    """The seconds to count for a stretch in which code used `processor` seconds and `clock` seconds passed.

    Code that computes is charged its processor time, so a busy machine costs it nothing. Code that only
    sleeps or waits is charged by the clock, so that it too is stopped.
    """
    return min(processor, clock) if processor > clock / 50 else clock


class Watchdog:
    """Gives all that is run through it `seconds` in all, and any one input `each_input` of them.

    `line` is where the learner's code was last seen.
    """

    def __init__(self, seconds: float, each_input: float) -> None:
        self._left, self._each_input = seconds, each_input
        self.next_input()

    def next_input(self) -> None:
        self._on_input, self.line = 0.0, ""

    def run(self, function: Callable[[], T]) -> T:
        """The result of `function()`. Raises `Overtime` from within it if it takes too long."""
        self._processor, self._clock = time.process_time(), time.monotonic()
        stop = self._watch_from_inside() if IN_BROWSER else self._watch_from_a_thread()
        try:
            result = function()
        finally:
            stop()
        return result

    def _is_over(self, stack: list[FrameType]) -> bool:
        """Count the time since the last look, at the end of which the code was in the frames `stack`."""
        before = self._processor, self._clock
        self._processor, self._clock = time.process_time(), time.monotonic()
        spent = charge(self._processor - before[0], self._clock - before[1]) / _SLOWNESS
        self._left -= spent
        if not any(str(frame.f_globals.get("__name__")).startswith(_WARMING_UP) for frame in stack):
            self._on_input += spent
        if frame := next(filter(is_learners, stack), None):
            self.line = line_at(frame, frame.f_lineno)
        return self._left <= 0 or self._on_input >= self._each_input

    def _watch_from_a_thread(self) -> Callable[[], None]:
        """Start to watch, and give the function that stops it."""
        done = threading.Event()
        # A `threading.Thread` would wait here until it had started, which takes longer than many answers do.
        _thread.start_new_thread(self._watch, (threading.get_ident(), done))
        return done.set

    def _watch(self, thread: int, done: threading.Event) -> None:
        while not done.wait(_TICK) and not self._is_over(_below_run(sys._current_frames().get(thread))):
            pass
        # The answer may catch the exception with a bare `except`, so it is raised until the answer ends.
        # A library that is tidying up after the first one is given a second to finish.
        again = 0.0
        while not done.is_set():
            stack = _below_run(sys._current_frames().get(thread))
            if time.monotonic() >= again or (stack and is_learners(stack[0])):
                ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(Overtime))
                again = time.monotonic() + 1
            done.wait(_TICK / 5)

    def _watch_from_inside(self) -> Callable[[], None]:
        """With no threads, Python calls us at each turn of any loop, and at each call of the learner's code."""
        monitoring = sys.monitoring  # type: ignore[attr-defined]
        due, over = time.monotonic() + _TICK, False

        def look(code: CodeType, start: int, target: int | None = None) -> object:
            nonlocal due, over
            is_turn = target is not None and target <= start  # only a jump backwards makes a loop
            if not (is_turn or (target is None and is_learners_file(code.co_filename))):
                return monitoring.DISABLE  # Python then calls us no more from that place
            if time.monotonic() >= due:
                over = self._is_over(_below_run(sys._getframe(1)))
                due = time.monotonic() + (1 if over else _TICK)
                if over:
                    raise Overtime
            if over and is_learners(sys._getframe(1)):
                raise Overtime
            return None

        def stop() -> None:
            monitoring.set_events(tool, 0)
            monitoring.free_tool_id(tool)

        tool = next(number for number in range(5, -1, -1) if monitoring.get_tool(number) is None)
        monitoring.use_tool_id(tool, "gpuedu")
        for event in (monitoring.events.JUMP, monitoring.events.PY_START):
            monitoring.register_callback(tool, event, look)
        monitoring.set_events(tool, monitoring.events.JUMP | monitoring.events.PY_START)
        return stop


def _below_run(innermost: FrameType | None) -> list[FrameType]:
    """The frames that `Watchdog.run` has called, innermost first."""
    stack = [frame for frame, _ in traceback.walk_stack(innermost)] if innermost else []
    codes = [frame.f_code for frame in stack]
    return stack[: codes.index(Watchdog.run.__code__)] if Watchdog.run.__code__ in codes else stack
