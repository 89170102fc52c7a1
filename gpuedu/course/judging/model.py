"""What an author writes down for an exercise, and what a check says about an answer."""

import inspect
import numbers
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, TypeVar

import numpy as np

from gpuedu.course.judging.answer import Answer
from gpuedu.course.judging.learner_lines import place_in_checks
from gpuedu.errors import Error

_Result = TypeVar("_Result")


class CourseError(Error):
    """A course folder, or a sheet in it, is not as it has to be."""


def call_as(role: str, function: Callable[..., _Result], *args: object) -> _Result:
    """Call an author's function, such as `expect`. If it cannot take these arguments, say where it is."""
    try:
        return function(*args)
    except TypeError as error:
        if not inspect.isfunction(function) or (error.__traceback__ and error.__traceback__.tb_next):
            raise
        code = function.__code__
        noun = "argument" if len(args) == 1 else "arguments"
        raise CourseError(
            f"{place_in_checks(code, code.co_firstlineno)}: `{role}` takes "
            f"{inspect.signature(function)}, but is called with {len(args)} {noun}"
        ) from None


@dataclass(frozen=True)
class Failure:
    """Why one part of a check failed. `given`, `expected` and `got` are text to show, or empty.

    `picture` is a probe: given the answer, it returns a trace, layout or run that shows the fault.
    `line` is the line of the answer that raised, and `printed` is what the answer printed on this input.
    `fits(wrong)` says whether a known wrong answer explains this failure, if the replies alone cannot.
    `explained(is_known)` is the same failure with more evidence, which takes more runs of the answer to gather.
    """

    message: str
    _: KW_ONLY
    given: str = ""
    expected: str = ""
    got: str = ""
    misconception: str = ""
    picture: Callable[[Any], object] | None = None
    line: str = ""
    printed: str = ""
    fits: Callable[[Any], bool] | None = None
    explained: "Callable[[bool], Failure] | None" = None


@dataclass(frozen=True)
class Part:
    """One thing that a right answer does, such as "handles ties". It passed if `failure` is None."""

    title: str
    failure: Failure | None
    weight: float = 1


# The quotes keep NumPy from loading its random numbers, which most learners' processes never use.
Check = Callable[[Answer, "np.random.Generator"], Iterable[Part]]


@dataclass(frozen=True, eq=False)
class Wrong:
    """A plausible wrong answer. An answer that behaves like it is told `misconception` and `advice`."""

    answer: object
    misconception: str
    advice: str


@dataclass(frozen=True, kw_only=True)
class Exercise:
    """One exercise. `name` is the variable in the sheet that holds the answer; by default, the id with _ for -.

    `ge.check` runs `check`, and `gpuedu grade` then runs `hidden` too. The first part is the gate: if it fails,
    the answer earns nothing. After that it earns the weight of the parts that it passes, if `partial` is set.
    `checked_further` is set in a handout, on an exercise of which it lacks a check. `strict` is off in a
    course of format 1, whose answers may change their input or leave all the work to one block.
    """

    id: str
    title: str = ""
    name: str = ""
    check: Check | None = None
    hidden: Check | None = None
    hints: Sequence[str] = ()
    wrong: Sequence[Wrong] = ()
    points: float = 1
    partial: bool = True
    checked_further: bool = False
    strict: bool = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", self.name or self.id.replace("-", "_"))
        hints = not isinstance(self.hints, str) and all(isinstance(hint, str) and hint for hint in self.hints)
        _require(
            self,
            {
                f"a name that is a Python variable, not {self.name!r}": self.name.isidentifier(),
                "hints that are a list of texts": hints,
                "wrong answers that are each a Wrong": all(isinstance(each, Wrong) for each in self.wrong),
            },
        )


@dataclass(frozen=True, kw_only=True)
class Question:
    """A question that a person marks. In the sheet, its answer's cell starts with `<!-- ANSWER: its-id -->`."""

    id: str
    title: str = ""
    points: float = 1

    def __post_init__(self) -> None:
        _require(self, {})


def _require(entry: Exercise | Question, more: dict[str, bool]) -> None:
    object.__setattr__(entry, "title", entry.title or entry.id)
    worth = isinstance(entry.points, numbers.Real) and entry.points > 0
    rules = {
        "an id of letters, digits, - and _": bool(re.fullmatch(r"[A-Za-z]\w*(-\w+)*", entry.id, re.ASCII)),
        "an id that grades.csv does not use for a column": entry.id not in RESERVED,
        f"points that are a number above 0, not {entry.points!r}": worth,
    }
    for rule, kept in (rules | more).items():
        if not kept:
            raise CourseError(f"exercise {entry.id!r} needs {rule}")


RESERVED = ("student", "total", "max", "status")


@dataclass(frozen=True)
class Verdict:
    """How one answer fared.

    `status` is passed, failed or unanswered; or, where the answer could not be judged, timeout, crashed,
    unreadable, blocked or fault, and then `points` is None. `picture` is an image's data URI and its description.
    """

    exercise: Exercise
    status: str
    points: float | None
    parts: tuple[Part, ...] = ()
    misconception: str = ""
    advice: str = ""
    picture: tuple[str, str] | None = None
