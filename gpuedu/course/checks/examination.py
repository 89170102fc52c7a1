"""Trying a kernel on each of a check's launches, and under the schedules that could change its output."""

import contextlib
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from gpuedu.course.checks.cases import GivenCase, KernelCase
from gpuedu.course.checks.launches import IN_STEP
from gpuedu.course.checks.verdicts import Demands, LaunchVerdict
from gpuedu.course.judging.answer import Answer, Lost, known_answer

_HOSTILE_LAUNCHES, _FEW_BLOCKS = 3, 8  # under a hostile schedule each block runs by itself, which is slow
_COMPARED_BEYOND = 2  # launches after the failing one, on which a known mistake must agree too


class Examination:
    """After `run`, each of the first five attributes is the first launch with a fault of its kind, or None."""

    def __init__(self, answer: Answer, demands: Demands, cases: Sequence[KernelCase]) -> None:
        self.wrong: LaunchVerdict | None = None  # the output is wrong
        self.buggy: LaunchVerdict | None = None  # the simulator has a finding
        self.costly: LaunchVerdict | None = None  # a cost is over the budget
        self.overwrites: LaunchVerdict | None = None  # an input is changed
        self.alone: LaunchVerdict | None = None  # one block does all the work, here and on the other launches
        self.hopeless = ""  # the name of a cost that was too high to go on to the larger launches
        self.answer, self.demands, self.cases = answer, demands, cases
        self.tried: list[LaunchVerdict] = []  # in step, one for each case so far

    def run(self) -> "Examination":
        for case in self.cases:
            self.tried.append(verdict := LaunchVerdict.of(self.answer, self.demands, case))
            self._note(verdict)
            if self.wrong or self.hopeless:
                return self
            for schedule in verdict.hostile_schedules if self._is_for_schedules(verdict) else ():
                self._note_hostile(LaunchVerdict.of(self.answer, self.demands, case, schedule))
                if self.wrong:
                    return self
        several = [each for each in self.tried if each.case.blocks > 1]
        if several and all(
            not each.seen.kinds and each.seen.costs["working_blocks"] <= 1 for each in several
        ):
            self.alone = several[-1]
        return self

    def _is_for_schedules(self, verdict: LaunchVerdict) -> bool:
        """Whether a launch is among the first with a race, or among the largest that have only a few blocks."""
        few = [case for case in self.cases if case.blocks <= _FEW_BLOCKS] or self.cases[:1]
        chosen = sorted(few, key=lambda case: case.blocks)[-_HOSTILE_LAUNCHES:]
        racy = [each for each in self.tried if "race" in each.seen.kinds][:_HOSTILE_LAUNCHES]
        return any(each is verdict for each in racy) or any(case is verdict.case for case in chosen)

    def _note(self, verdict: LaunchVerdict) -> None:
        self._note_faults(verdict)
        if verdict.overwritten:
            self.overwrites = self.overwrites or verdict
        if verdict.over:
            self.costly = self.costly or verdict
        if verdict.far_over and not self.wrong and self.cases[-1].items > 2 * verdict.case.items:
            self.hopeless = verdict.far_over[0]

    def _note_hostile(self, verdict: LaunchVerdict) -> None:
        # Without a domain, the author's own solution may count on the blocks' starting in order.
        if not (isinstance(verdict.case, GivenCase) and list(verdict.seen.kinds) == ["step-limit"]):
            self._note_faults(verdict)

    def _note_faults(self, verdict: LaunchVerdict) -> None:
        if verdict.seen.kinds:
            self.buggy = self.buggy or verdict
        if verdict.is_wrong:
            self.wrong = verdict

    def fits(self, failed: LaunchVerdict, mistake: Any) -> bool:
        """Whether a known wrong kernel fails in the same way, and agrees on the other launches too."""
        known = known_answer(mistake)
        with_costs = failed.is_right  # they say nothing of why an output is wrong
        theirs = LaunchVerdict.of(known, self.demands, failed.case)
        if failed.schedule != IN_STEP:
            hostile = (
                LaunchVerdict.of(known, self.demands, failed.case, k) for k in theirs.hostile_schedules
            )
            theirs = next((each for each in hostile if each.is_wrong or not failed.is_wrong), theirs)
        return _alike(failed, theirs, with_costs) and all(
            _alike(mine, LaunchVerdict.of(known, self.demands, mine.case), with_costs)
            for mine in self._compared
        )

    @cached_property
    def _compared(self) -> list[LaunchVerdict]:
        """Two mistakes can give one output on a small launch, so a few more are run before one is named."""
        verdicts, last = list(self.tried), self.tried[-1]
        is_slow = not last.has_output or last.far_over
        with contextlib.suppress(Lost, Exception):  # the mark is settled by now
            for case in () if is_slow else self.cases[len(verdicts) :][:_COMPARED_BEYOND]:
                verdicts.append(LaunchVerdict.of(self.answer, self.demands, case))
        return verdicts[::-1]


def _alike(mine: LaunchVerdict, theirs: LaunchVerdict, with_costs: bool) -> bool:
    """Kernels are alike if they have the same bugs, overruns and output. Some bugs make the output arbitrary."""
    if mine.seen.error or theirs.seen.error:
        return False
    if mine.seen.bugs != theirs.seen.bugs or (with_costs and mine.over != theirs.over):
        return False
    if mine.seen.kinds and not (mine.seen.is_definite and theirs.seen.is_definite):
        return True
    if mine.is_wrong != theirs.is_wrong or bool(mine.overwritten) != bool(theirs.overwritten):
        return False
    if not mine.is_wrong:
        return True
    return mine.held[0] == theirs.held[0] and all(map(_nearly_equal, mine.got, theirs.got))


def _nearly_equal(first: np.ndarray, second: np.ndarray) -> bool:
    if np.asarray(first).dtype.kind not in "fc":
        return np.array_equal(first, second)
    largest = np.abs(first).max(initial=0, where=np.isfinite(first))
    return np.allclose(first, second, rtol=1e-4, atol=1e-6 * largest, equal_nan=True)
