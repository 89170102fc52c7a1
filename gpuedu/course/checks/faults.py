"""Putting what an examination of a kernel has found into words, for the learner."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from gpuedu.course.checks import budgets, evidence, launches, shrinking
from gpuedu.course.checks.cases import DrawnCase, GivenCase
from gpuedu.course.checks.examination import Examination
from gpuedu.course.checks.launches import BUGS, IN_STEP, REVERSED, SHUFFLED
from gpuedu.course.checks.outputs import ROUNDED, SHIFTED, Difference, Writers, difference
from gpuedu.course.checks.results import CHANGED_INPUT
from gpuedu.course.checks.verdicts import LaunchVerdict
from gpuedu.course.judging.answer import Lost
from gpuedu.course.judging.model import Failure

_RIGHT_SO_FAR = "The output was right on the launches before this one."
_LUCK = "The output is right if the threads keep in step, but not in every order."
_SCHEDULES = {
    REVERSED: "Here the blocks ran one at a time, from the last to the first. A GPU may start them in any order.",
    SHUFFLED: "Here the blocks ran one at a time in a random order, and their threads took turns at random.",
}
_HELD = (
    "Here all the blocks ran together, and a warp of each was delayed just before this atomic, while the others went "
    "on:\n    {}\nA GPU may delay a warp anywhere. What do the other threads find in memory meanwhile, and do they "
    "wait until it is ready?"
)


class Failures:
    """Each public method gives the failure for the attribute of the same name in an `Examination`, or None."""

    def __init__(self, found: Examination) -> None:
        self._found, self._answer = found, found.answer

    def wrong(self) -> Failure | None:
        """The wrong output, or else the cost that was too high for the examination to go on."""
        found = self._found
        if found.hopeless:
            verdict, name = found.tried[-1], found.hopeless
            message = f"{_overrun(verdict, name)} That is too far over to try larger launches."
            return self._failure(verdict, message, "far too much work", name)
        if not found.wrong:
            return None
        earlier, more = None if found.buggy is found.wrong else self.buggy(), ""
        if earlier and not found.wrong.seen.kinds:  # the diagnosis may be about either fault
            more = f"There is a second fault, on {earlier.given}:\n{earlier.message}"
        elif len(found.tried) > 1 and not earlier and isinstance(found.wrong.case, GivenCase):
            more = _RIGHT_SO_FAR
        return self._fault(found.wrong, True, more)

    def buggy(self) -> Failure | None:
        return self._fault(self._found.buggy, False) if self._found.buggy else None

    def costly(self) -> Failure | None:
        if not (verdict := self._found.costly):
            return None
        name = verdict.over[0]
        cause = CHANGED_INPUT if verdict.overwritten and self._answer.strict else "right, but wasteful"
        failure = self._failure(verdict, _overrun(verdict, name), cause, name)
        return replace(failure, line=str(verdict.seen.blamed.get(name, ""))[:300])

    def overwrites(self) -> Failure | None:
        verdict = self._found.overwrites
        return self._failure(verdict, _changes(verdict.overwritten), CHANGED_INPUT) if verdict else None

    def alone(self) -> Failure | None:
        if not self._found.alone:
            return None
        message = "Only one block does any work, so most of a GPU would be idle."
        return self._failure(self._found.alone, message, "one block does all the work")

    def _fault(self, verdict: LaunchVerdict, is_wrong: bool, more: str = "") -> Failure:
        """A wrong output, or else a finding. The evidence for it is gathered only if it is asked for."""
        failure = self._told(shrinking.Clues(verdict, [more]), is_wrong)
        return replace(failure, explained=partial(self._explained, verdict, is_wrong, more))

    def _explained(self, verdict: LaunchVerdict, is_wrong: bool, more: str, is_known: bool) -> Failure:
        """The same fault on the smallest input that is found to show it, with what the experiments have shown.

        If it `is_known` as one of the exercise's own wrong answers, there is no need to search for its line.
        """
        clues = shrinking.Clues(verdict)
        if isinstance(verdict.case, DrawnCase) and verdict.has_output and verdict.schedule == IN_STEP:
            clues = shrinking.shrink(
                verdict, partial(LaunchVerdict.of, self._answer, verdict.demands), is_wrong
            )
        smallest, writers = clues.smallest, None
        if not is_known and (smallest.has_output or "step-limit" in smallest.seen.kinds):
            with contextlib.suppress(Lost):
                evidence.find_line(self._found, clues)
        if is_wrong and not clues.is_located and "race" not in verdict.seen.kinds:
            clues.sentences += evidence.own_branches(self._answer, clues)
        if is_wrong and smallest.has_output and smallest.schedule == IN_STEP and not smallest.seen.kinds:
            clues.sentences += evidence.source_of_nan(self._answer, smallest)
        if is_wrong and smallest.has_output and not verdict.demands.tidy:
            writers = partial(evidence.writers, self._answer, smallest)
        return self._told(replace(clues, sentences=[*clues.sentences, more]), is_wrong, writers)

    def _told(
        self, clues: shrinking.Clues, is_wrong: bool, writers: Callable[[int], Writers | None] | None = None
    ) -> Failure:
        verdict, seen, found = clues.smallest, clues.smallest.seen, Difference()
        if is_wrong and verdict.has_output:
            names, before = (
                [each[k] for k in verdict.places] for each in (seen.names, verdict.case.call.args)
            )
            found = difference(names, verdict.got, verdict.expected, before, verdict.wrong_items, writers)
            if verdict.tidied and found.cause == SHIFTED:  # that order is `tidy`'s, and not the kernel's
                found = found._replace(cause="", what="")
        is_decisive = clues.is_located or (clues.is_decisive and found.cause != ROUNDED)
        causes = [clues.cause if is_decisive else "", found.cause, clues.cause, found.writers_cause]
        cause = BUGS.get(seen.kinds[0], "") if seen.kinds else next(filter(None, causes), "")
        lines = [seen.error, seen.report, *self._schedule(verdict), verdict.tidied, found.where]
        if not seen.kinds and verdict.schedule != IN_STEP:
            cause = "the result depends on the order in which the threads run"
        elif not (seen.kinds or clues.is_located):
            lines.append(found.what)
        if self._answer.strict and verdict.overwritten:
            lines.append(_changes(verdict.overwritten))
        failure = self._failure(
            verdict,
            "\n".join(filter(None, [*lines, *clues.sentences])),
            cause,
            item=() if verdict.tidied else found.item,
        )
        line = failure.line or ("" if seen.kinds else found.line)
        return replace(failure, expected=found.expected, got=found.got, line=line)

    def _schedule(self, verdict: LaunchVerdict) -> Iterator[str]:
        if verdict.schedule != IN_STEP:
            yield _LUCK if verdict.is_wrong else ""
            yield _SCHEDULES.get(verdict.schedule) or _HELD.format(verdict.held[1])

    def _failure(
        self, verdict: LaunchVerdict, message: str, cause: str, cost: str = "", item: Sequence[Any] = ()
    ) -> Failure:
        call = verdict.case.call
        # A picture's threads keep in step.
        is_drawn = verdict.schedule == IN_STEP or "race" in verdict.seen.kinds
        return Failure(
            message.strip()[:3000],
            given=str(call),
            misconception=cause,
            picture=partial(launches.picture, call=call, cost=cost, item=item) if is_drawn else None,
            line=verdict.remark.line,
            printed=verdict.remark.printed,
            fits=partial(self._found.fits, verdict),
        )


def _overrun(verdict: LaunchVerdict, name: str) -> str:
    return budgets.overrun(name, verdict.seen.costs[name], verdict.limits[name])


def _changes(names: Sequence[str]) -> str:
    return f"The kernel changes `{names[0]}`, which is an input."
