"""The check of a kernel: its output under every schedule, the simulator's findings, and a budget of costs.

domains, statements   what an exercise allows, and the same in words
cases, values         the launches that come from a domain
launches              the probes that simulate one, beside the answer
verdicts, budgets     how that launch fared
examination           all the launches in turn, under several schedules
faults                what a learner is told of those that fail
shrinking, evidence   experiments on a failing launch, with `influence`, `relations` and `outputs`
repairs, remedies     the search for the line at fault
mutants               small changes to a function's source, for that search and for `gpuedu build --mutate`
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpuedu.course.checks import budgets
from gpuedu.course.checks.cases import GivenCase, KernelCall, KernelCase, cases_of
from gpuedu.course.checks.domains import Domain, OutArray, ScratchArray
from gpuedu.course.checks.results import Equal, Inputs
from gpuedu.course.judging.answer import Answer
from gpuedu.course.judging.compare import same
from gpuedu.course.judging.model import CourseError, Part, call_as


@dataclass(frozen=True)
class KernelCheck:
    """What `kernel` gives. `domain` is the exercise's statement, if it has one."""

    domain: Domain | None
    cases: Callable[[np.random.Generator], Sequence[KernelCase]]
    demands: Mapping[str, Any]

    def __call__(self, answer: Answer, rng: np.random.Generator) -> Iterator[Part]:
        # These import the simulator, which a sheet with no kernel should not wait for.
        from gpuedu.course.checks.examination import Examination
        from gpuedu.course.checks.faults import Failures
        from gpuedu.course.checks.verdicts import Demands

        demands = Demands(**self.demands)
        found = Examination(answer, demands, self.cases(rng)).run()
        failures = Failures(found)
        yield Part("writes the right output", failures.wrong(), 1 if demands.budget else 4)
        yield Part("has no races, stray accesses or divergent barriers", failures.buggy(), 2)
        if demands.budget:
            yield Part("keeps within the budget", failures.costly(), 3)
        if answer.strict and found.overwrites:
            yield Part("leaves its input as it was", failures.overwrites(), 6)
        if answer.strict and found.alone and not found.costly:
            yield Part("shares the work among the blocks", failures.alone(), 6)


def kernel(
    launch: Domain | Inputs,
    expect: Callable[..., Any],
    *,
    sizes: Sequence[int] = (),
    output: int | tuple[int, ...] = -1,
    budget: Mapping[str, float | Callable[..., float]] | None = None,
    equal: Equal = same,
    scratch: Sequence[int] = (),
    tidy: Callable[..., str] | None = None,
) -> KernelCheck:
    """The answer is a kernel. It is simulated on launches from a `Domain`, and its outputs must be `expect`'s.

    `budget` gives the most of each of `run.costs` (the least, for "efficiency"). Keeping within it is worth half the
    points. Where several outputs are right, `tidy` puts the kernel's into a standard form, in place, and returns a
    sentence that tells the learner so. These functions take the domain's sizes and arguments by name.

    In place of a domain, `launch(rng, n)` may give `(grid, block, *args)` for each of `sizes`. The functions then take
    all of `args`, in order. `args[output]` must be `equal` to what they expect, and `scratch` lists the places of
    other arguments that the kernel may change.
    """
    budgets.require_costs(budget or ())
    demands = {"expect": expect, "budget": budget or {}, "equal": equal, "tidy": tidy}
    if not isinstance(launch, Domain):
        if not len(sizes):
            raise CourseError("a kernel's check needs a Domain, or else `sizes=` for its `launch`")
        outputs = tuple(np.atleast_1d(output).tolist())
        demands |= {"outputs": outputs, "is_tuple": not isinstance(output, int), "scratch": tuple(scratch)}
        return KernelCheck(None, lambda rng: [_given(launch, rng, n) for n in sorted(sizes)], demands)
    if len(sizes) or output != -1 or equal is not same or scratch:
        raise CourseError(
            "a Domain states the sizes, the outputs, the scratch arrays and the accuracy itself"
        )
    outputs, spare = (
        tuple(map(list(launch.arguments).index, launch.named(k))) for k in (OutArray, ScratchArray)
    )
    demands |= {"outputs": outputs, "is_tuple": len(outputs) > 1, "scratch": spare}
    return KernelCheck(launch, lambda rng: cases_of(launch, rng), demands)


def _given(launch: Inputs, rng: np.random.Generator, n: int) -> GivenCase:
    grid, block, *args = call_as("launch", launch, rng, n)
    return GivenCase(KernelCall(grid, block, tuple(args), {}))
