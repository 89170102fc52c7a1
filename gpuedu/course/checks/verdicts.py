"""One launch of an answer, set beside what the exercise asks for."""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gpuedu.course.checks import budgets, launches
from gpuedu.course.checks.cases import DrawnCase, KernelCase
from gpuedu.course.checks.domains import OutArray, Rule
from gpuedu.course.checks.launches import IN_STEP, REVERSED, SHUFFLED
from gpuedu.course.checks.outputs import widened
from gpuedu.course.checks.results import Equal
from gpuedu.course.judging.answer import Answer, Lost, Remark
from gpuedu.course.judging.compare import is_sequence, show
from gpuedu.course.judging.json_values import Aside
from gpuedu.course.judging.model import CourseError

MOST_HOLDS = 12  # of a kernel's atomics, at each of which a warp is held back in turn
_ALWAYS_COUNTED = ("working_blocks", "work", "instructions")
_NO_OUTPUT = {"launch", "compile", "step-limit"}  # with one of these, a GPU would give none


@dataclass(frozen=True)
class Demands:
    """What an exercise asks of every launch. `outputs` and `scratch` are places among the arguments."""

    expect: Rule
    outputs: tuple[int, ...]
    is_tuple: bool  # whether `expect` gives a tuple, and not the one output itself
    scratch: tuple[int, ...]
    budget: Mapping[str, float | Rule]
    equal: Equal
    tidy: Callable[..., str] | None


class Observation(NamedTuple):
    """What `launches.observe` saw. `error` says why the launch did not run to its end, if it did not."""

    kinds: Sequence[str] = ()  # of its findings, the most urgent first
    bugs: Sequence[str] = ()  # their outlines
    is_definite: bool = False  # whether the output is the same in any order, in spite of them
    order_can_matter: bool = False
    changed: Mapping[int, np.ndarray] = {}
    costs: Mapping[str, float] = {}
    report: str = ""
    names: Sequence[str] = ()
    atomics: Sequence[tuple[str, str]] = ()  # the function and the line of each
    blamed: Mapping[str, str] = {}
    error: str = ""


def _believed(reply: Any, case: KernelCase, costs: Sequence[str]) -> Observation:
    """A reply comes from the learner's process, so its form is not taken on trust."""
    args = case.call.args
    match reply:
        case (
            list(kinds), list(bugs), bool(definite), bool(matters), dict(changed), dict(counts),
            Aside((str(report), list(names), list(atomics), dict(blamed))),
        ) if (
            all(isinstance(counts.get(name), int | float | np.number) for name in (*costs, *_ALWAYS_COUNTED))
            and all(isinstance(each, tuple) and len(each) == 2 for each in atomics)
            and all(
                place in range(len(args)) and isinstance(after, np.ndarray)
                and (after.shape, after.dtype) == (args[place].shape, args[place].dtype)
                for place, after in changed.items()
            )
        ):  # fmt: skip
            names = [str(name)[:60] for name in names] + ["?"] * len(args)
            kinds = [str(kind) for kind in kinds]
            return Observation(
                kinds, bugs, definite, matters, changed, counts, report, names, atomics, blamed
            )
    return Observation(error=f"The kernel did not run to its end. {show(reply)}")


@dataclass
class LaunchVerdict:
    """How an answer fared on one case, under one schedule."""

    demands: Demands
    case: KernelCase
    schedule: int
    seen: Observation
    remark: Remark
    tidied: str = field(default="", init=False)  # what `tidy` has to say

    @classmethod
    def of(
        cls, answer: Answer, demands: Demands, case: KernelCase, schedule: int = IN_STEP
    ) -> "LaunchVerdict":
        costs = list(demands.budget)
        try:
            reply = answer.ask(launches.observe, case.call, schedule, costs)
        except Lost as lost:
            lost.given = str(case.call)
            raise
        return cls(demands, case, schedule, _believed(reply, case, costs), answer.remarks[0])

    @property
    def hostile_schedules(self) -> list[int]:
        """Those under which the output could be another."""
        if self.seen.order_can_matter:
            return [*range(min(len(self.seen.atomics), MOST_HOLDS)), REVERSED, SHUFFLED]
        return [SHUFFLED] if "race" in self.seen.kinds else []

    @property
    def held(self) -> tuple[str, str]:
        """The function and the line of the atomic at which a warp was held back, if one was."""
        atomics = self.seen.atomics
        return atomics[self.schedule] if self.schedule in range(len(atomics)) else ("", "")

    @property
    def places(self) -> list[int]:
        return [place % len(self.case.call.args) for place in self.demands.outputs]

    @cached_property
    def got(self) -> list[Any]:
        """The outputs, in their standard form."""
        args = copy.deepcopy([self.seen.changed.get(k, arg) for k, arg in enumerate(self.case.call.args)])
        if self.demands.tidy:
            self.tidied = self.case.apply("tidy", self.demands.tidy, args)
        return [args[place] for place in self.places]

    @cached_property
    def expected(self) -> list[Any]:
        return self._outputs_in(self.case.apply("expect", self.demands.expect))

    @cached_property
    def wrong_items(self) -> list[np.ndarray] | None:
        """For each output, the items that are less accurate than the domain allows. None if there is no domain."""
        if not isinstance(self.case, DrawnCase):
            return None
        stated = self.case.domain.named(OutArray)
        return [self._inaccurate(k, *each) for k, each in enumerate(stated.items())]

    @property
    def first_wrong(self) -> tuple[int, tuple[int, ...], str]:
        """The number of the first wrong output, the place of its first wrong item, and that item's name."""
        assert self.wrong_items is not None
        output = next(k for k, items in enumerate(self.wrong_items) if items.any())
        place = tuple(np.argwhere(self.wrong_items[output])[0].tolist())
        return output, place, f"`{self.seen.names[self.places[output]]}{list(place)}`"

    @cached_property
    def is_wrong(self) -> bool:
        """Whether the output is wrong, or a GPU would give none."""
        if not self.has_output:
            return True
        if self.wrong_items is not None:
            return any(items.any() for items in self.wrong_items)
        if self.demands.is_tuple:
            return not self.demands.equal(tuple(self.got), tuple(self.expected))
        return not self.demands.equal(self.got[0], self.expected[0])

    @property
    def is_right(self) -> bool:
        """Whether the output is right, and the simulator has no finding."""
        return not (self.is_wrong or self.seen.kinds)

    @property
    def has_output(self) -> bool:
        return not (self.seen.error or _NO_OUTPUT.intersection(self.seen.kinds))

    @cached_property
    def limits(self) -> dict[str, float]:
        budget = self.demands.budget
        return {name: self.case.apply(name, x) if callable(x) else x for name, x in budget.items()}

    @property
    def over(self) -> list[str]:
        """The costs that are over the budget. Those of a launch with a bug are counted too."""
        costs = self.seen.costs
        return [
            name for name, limit in self.limits.items() if costs and budgets.is_over(name, costs[name], limit)
        ]

    @property
    def far_over(self) -> list[str]:
        """The counts that are so far over the budget that a larger launch would take too long to simulate."""
        counts = (name for name in self.over if name != "efficiency")
        return [name for name in counts if self.seen.costs[name] > budgets.HOPELESS * self.limits[name] > 0]

    @property
    def overwritten(self) -> list[str]:
        """The names of the inputs that the kernel changed."""
        allowed = {
            place % len(self.case.call.args) for place in (*self.demands.outputs, *self.demands.scratch)
        }
        changed = () if self.seen.kinds else self.seen.changed
        return [self.seen.names[place] for place in changed if place not in allowed]

    def _outputs_in(self, result: Any) -> list[Any]:
        if not self.demands.is_tuple:
            return [result]
        if not is_sequence(result) or len(result) != len(self.demands.outputs):
            raise CourseError(f"`expect` must give a tuple of the {len(self.demands.outputs)} outputs")
        return list(result)

    def _inaccurate(self, k: int, name: str, stated: OutArray) -> np.ndarray:
        got, right = self.got[k], np.asarray(self.expected[k])
        if got.shape != right.shape:
            raise CourseError(
                f"`expect` gives {name!r} the shape {right.shape}, and its Domain says {got.shape}"
            )
        exact = (got == right) | ((got != got) & (right != right))
        if not (stated.within or stated.floor):
            return ~exact
        size = right
        if stated.terms and isinstance(self.case, DrawnCase):
            positive = {term: abs(self.case[term]) for term in stated.terms}
            size = self._outputs_in(self.case.apply("expect", self.demands.expect, **positive))[k]
        allowed = np.nan_to_num(stated.within * np.abs(size), posinf=0) + stated.floor
        return ~(exact | (abs(widened(got) - right) <= allowed))
