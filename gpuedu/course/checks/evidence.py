"""Further runs of a failing kernel, which show where in its source the fault is."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from gpuedu.course.checks import launches, remedies, repairs, shrinking
from gpuedu.course.checks.examination import Examination
from gpuedu.course.checks.outputs import Writers
from gpuedu.course.checks.verdicts import LaunchVerdict
from gpuedu.course.judging.answer import Answer

_CONTRASTED = 4  # right launches to compare a wrong one with
_MOST_BRANCHES = 3  # differences between them that are worth listing
# In the simulator's units of about a nanosecond: the search for a repair, and compiling one of its instructions.
_SEARCH_WORK, _INSTRUCTION_WORK = 2e9, 1.2e5


def find_line(found: Examination, clues: shrinking.Clues) -> None:
    """Add to the clues the first line at which a small change makes the kernel right on every launch."""
    failed = clues.smallest
    repaired = _Repaired(found.answer, "race" in failed.seen.kinds)
    work, compiling = 0.0, _INSTRUCTION_WORK * failed.seen.costs["instructions"]
    for cause, line in repaired.in_turn():
        tried = [LaunchVerdict.of(repaired, found.demands, failed.case, failed.schedule)]
        if tried[0].is_right:
            whole = Examination(repaired, found.demands, found.cases).run()
            if not (whole.wrong or whole.buggy or whole.costly or whole.overwrites):
                change = "A barrier before" if cause == remedies.NO_BARRIER else "One small change to"
                clues.settle(cause, f"{change} this line makes the kernel right on every launch:\n  {line}")
                break
            tried += whole.tried
        work += compiling + sum(shrinking.work_of(each) for each in tried)
        if work > _SEARCH_WORK:
            break


class _Repaired(Answer):
    """A handle on an answer with one of `repairs` made to it. It serves only `launches.observe`."""

    def __init__(self, answer: Answer, has_race: bool) -> None:
        super().__init__(answer._send)
        self.strict, self._has_race, self._number = answer.strict, has_race, 0

    def in_turn(self) -> Iterator[tuple[str, str]]:
        """Make each repair in turn, and give its cause and its line."""
        reply = super().ask(repairs.listed, self._has_race)
        for self._number, each in enumerate(reply[: repairs.MOST_REPAIRS] if isinstance(reply, list) else ()):
            match each:
                case (str(cause), str(line)):
                    yield cause[:100], line[:300]

    def ask(self, probe: Callable[..., object], *args: object) -> Any:
        return super().ask(repairs.observe, self._has_race, self._number, *args)


def source_of_nan(answer: Answer, verdict: LaunchVerdict) -> list[str]:
    """The line that first makes a NaN, if the output has one and the input has none."""
    if any(map(_has_nan, verdict.got)) and not any(map(_has_nan, verdict.case.call.args)):
        match answer.ask(launches.first_nan, verdict.case.call):
            case (str(name), int(line), str(text)):
                return [f"The first NaN is in `{name[:60]}`, at line {line}: {text[:200]}"]
    return []


def _has_nan(value: object) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind == "f" and bool(np.isnan(value).any())


def own_branches(answer: Answer, clues: shrinking.Clues) -> list[str]:
    """The tests that go some way in the failing launch, and never that way in launches that are right."""
    passed = sorted(clues.passed, key=lambda each: each.case.items)
    if len(passed) < _CONTRASTED:
        return []
    own = _outcomes(answer, clues.smallest)
    for each in passed[:: len(passed) // _CONTRASTED]:
        own = own and own - _outcomes(answer, each)
    told = sorted({each[:3] for each in own})
    if not 0 < len(told) <= _MOST_BRANCHES:
        return []
    return [
        "This happens here, and in none of the right launches that it was compared with:",
        *(f"  a test is {str(held).lower()} at line {line}: {text}" for line, held, text in told),
    ]


def _outcomes(answer: Answer, verdict: LaunchVerdict) -> set[tuple[int, bool, str, int]]:
    found = set()
    reply = answer.ask(launches.outcomes, verdict.case.call)
    for each in reply if isinstance(reply, list) else ():
        match each:
            case (int(line), bool(held), str(text), int(number)):
                found.add((line, held, text[:200], number))
    return found


def writers(answer: Answer, verdict: LaunchVerdict, output: int) -> Writers | None:
    """Who last wrote each item of the output with the number `output`, or None if that is not known."""
    call, place = verdict.case.call, verdict.places[output]
    shape = (3, *np.shape(call.args[place]))
    match answer.ask(launches.writers, call, verdict.schedule, place):
        case (np.ndarray() as last, dict(lines), list(constants)) if last.shape == shape:
            return Writers(last[0], last[1], last[2], lines, constants, call.blocks, int(np.prod(call.block)))
    return None
