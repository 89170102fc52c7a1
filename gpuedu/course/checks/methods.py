"""Checks of how an answer gets its result: from parallel algorithms, and without a function that does it all."""

import builtins
import copy
import dis
import inspect
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

import numpy as np

from gpuedu.course.checks.results import Inputs, as_case
from gpuedu.course.judging import json_values, learner_lines
from gpuedu.course.judging.answer import Answer
from gpuedu.course.judging.model import Check, Failure, Part, call_as
from gpuedu.introspection import as_written, nested
from gpuedu.recording import Recorder, recording
from gpuedu.stages import LAUNCHES

_LARGE = 400  # the size at which an answer is watched
_LOOP = 50  # a line that runs this often there is in a loop over the items
_NOT_PARALLEL = "right, but not built from parallel algorithms"


def uses_an_algorithm(
    *args: Any, inputs: Inputs | None = None, algorithm: str = "", other_than: str = ""
) -> Check:
    """The answer is a function, and `answer(*args)` runs at least one of gpuedu's algorithms.

    Given `inputs(rng, n)` in place of `args`, that algorithm must get a fair share of a large input, its result
    must be used, and the answer must not loop over the items itself. `algorithm`, such as "scan", says which.
    `other_than` names one that does not count, as "reduce" should not where one number cannot do the work.
    """
    reduce_counts = algorithm in ("", "reduce") and other_than != "reduce"

    def check(answer: Answer, rng: np.random.Generator) -> Iterator[Part]:
        case = as_case(call_as("inputs", inputs, rng, _LARGE)) if inputs else args
        share = _LOOP if inputs else 0
        why = "The result is right, but the exercise is to build it from gpuedu's parallel algorithms."
        failure: Failure | None
        match answer.ask(_watch, algorithm, other_than, *case):
            case (_, str(line)) if line and inputs:
                message = f"{why} This line of yours runs again and again, in a loop over the items."
                failure = Failure(message, misconception="a Python loop over the items", line=line[:300])
            case (int(items), _) if items >= share:
                unused = inputs and answer.ask(_ignores_results, reduce_counts, *case) is True
                message = f"{why} Your answer calls one, but does not use what it gives."
                failure = Failure(message, misconception=_NOT_PARALLEL) if unused else None
            case _:
                others = f"Apart from `ge.{other_than}`, none" if other_than else "None"
                idle = f"`ge.{algorithm}` did not run" if algorithm else f"{others} of them ran"
                failure = Failure(f"{why} {idle} on the items.", misconception=_NOT_PARALLEL)
        yield Part("is built from gpuedu's algorithms", failure)

    return check


def _watch(answer: Callable[..., Any], wanted: str, unwanted: str, *args: Any) -> tuple[int, str]:
    """The most items that an algorithm got (-1 if none ran), and a line of the answer that ran very often."""
    turns: Counter[str] = Counter()

    def count(frame: FrameType, event: str, _: object) -> Any:
        turns[learner_lines.line_at(frame, frame.f_lineno)] += event == "line"
        return count

    def enter(frame: FrameType, event: str, _: object) -> Any:
        return count if learner_lines.is_learners(frame) and not _is_operator(frame) else None

    token, before = recording.set(recorder := Recorder(None)), sys.gettrace()
    sys.settrace(enter)
    try:
        answer(*args)
    finally:
        sys.settrace(before)
        recording.reset(token)
    sizes = [
        size
        for name, _, size, _ in recorder.calls
        if name not in (LAUNCHES, unwanted) and wanted in ("", name)
    ]
    return max(sizes, default=-1), next((line for line, times in turns.most_common(1) if times >= _LOOP), "")


def _ignores_results(answer: Callable[..., Any], reduce_counts: bool, *args: Any) -> bool:
    """Whether a large result stays the same when each array that gpuedu hands to the answer is wiped."""
    result = answer(*copy.deepcopy(args))
    wiped: list[bool] = []  # for each thing handed over, whether wiping could change it

    def wipe(frame: FrameType, event: str, returned: Any) -> Any:
        if event == "return":
            keywords = frame.f_locals.get("kwargs", {})  # `gpuedu.compute` returns nothing, and fills these
            outputs = [value for name, value in keywords.items() if name.startswith("d_out")]
            for each in (*outputs, *(returned if isinstance(returned, tuple) else (returned,))):
                if isinstance(each, np.ndarray) and each.flags.writeable:
                    wiped.append(any(each.tobytes()))
                    each[...] = 0
                elif isinstance(each, np.generic) and reduce_counts and frame.f_back:
                    wiped.append(_drops_result(frame.f_back))  # a number cannot be wiped
        return wipe

    def enter(frame: FrameType, event: str, _: object) -> Any:
        ours = str(frame.f_globals.get("__name__")).startswith("gpuedu.")
        return wipe if ours and frame.f_back and learner_lines.is_learners(frame.f_back) else None

    if sum(map(np.size, result if isinstance(result, tuple) else (result,))) < _LOOP:
        return False  # a small result can be the same by chance
    before = sys.gettrace()
    sys.settrace(enter)
    try:
        again = answer(*args)
    finally:
        sys.settrace(before)
    return bool(wiped) and all(wiped) and json_values.dumps(again) == json_values.dumps(result)


def _drops_result(caller: FrameType) -> bool:
    """Whether the call that a frame is making is a statement of its own, so that nothing gets its result."""
    later = (step for step in dis.get_instructions(caller.f_code) if step.offset > caller.f_lasti)
    return next(later).opname == "POP_TOP"


def _is_operator(frame: FrameType | None) -> bool:
    """Whether an algorithm made this call, as it does for each item."""
    while frame and frame.f_code is not _watch.__code__:
        if str(frame.f_globals.get("__name__")).startswith("gpuedu."):
            return True
        frame = frame.f_back
    return False


def without(*names: str) -> Check:
    """The answer is a function. Neither it nor its helpers may use a library's function or method of these names."""

    def check(answer: Answer, rng: np.random.Generator) -> Iterator[Part]:
        found = answer.ask(lambda mine: sorted(_borrowed(mine, set()) & set(names)))
        failure = None
        if found != []:
            name = str(found[0] if isinstance(found, list) else names[0])[:40]
            message = f"`{name}` does the very work that this exercise asks you to write. Do without it."
            failure = Failure(message, misconception="a library does the work")
        yield Part("does the work itself", failure, 3)

    return check


def _borrowed(function: Any, seen: set[object]) -> set[str]:
    """The names of the attributes that a function reads, and of the library functions that it refers to."""
    function = as_written(function)
    if not inspect.isfunction(function) or not learner_lines.is_learners_file(function.__code__.co_filename):
        return {str(getattr(function, "__name__", ""))} if callable(function) else set()
    if function in seen:
        return set()
    seen.add(function)
    names = set()
    outside = [*(function.__defaults__ or ()), *inspect.getclosurevars(function).nonlocals.values()]
    for step in (step for code in nested(function.__code__) for step in dis.get_instructions(code)):
        if step.opname in ("LOAD_ATTR", "LOAD_METHOD", "IMPORT_FROM"):
            names.add(step.argval)
        elif isinstance(step.argval, complex):  # a literal, such as 1j
            names.add("complex")
        elif step.opname == "LOAD_GLOBAL":
            outside.append((vars(builtins) | function.__globals__).get(step.argval))
    return names.union(*(_borrowed(value, seen) for value in outside if callable(value)))
