"""From what the checks found, what people decided and the late policy, to a student's total and status."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta

from gpuedu.course.judging.model import Exercise, Question
from gpuedu.grading.formats import times
from gpuedu.grading.policy.attempts import receipts_of
from gpuedu.grading.policy.decisions import Decisions
from gpuedu.grading.policy.lateness import Policy
from gpuedu.grading.policy.results import unjudged
from gpuedu.grading.records import Judged, SheetResult, Student, StudentResult

_HELD = ("unreadable", "fault", "blocked", "unmarked", "time unknown")
_TO_REVIEW = (
    *("unreadable", "fault", "blocked", "time unknown", "timeout", "crashed"),
    *("out of order", "worked copy", "changed", "past cut-off"),
)


@dataclass(frozen=True)
class Rules:
    """What holds for the whole class. `sheets` are those that were set, with their exercises and questions.

    `class_is_timed` says that the lateness of some students is known, so that everyone's should be.
    """

    sheets: Mapping[str, Sequence[Exercise | Question]]
    policy: Policy = field(default_factory=Policy)
    class_is_timed: bool = False


@dataclass(frozen=True)
class ByHand:
    """A person's word on one item. If it `overrides` the mark, `instead_of` is what that was."""

    comment: str
    changed: bool
    overrides: bool
    instead_of: float | None


@dataclass(frozen=True)
class Late:
    """`by` is how late the work was, in words, if that is known."""

    by: str | None = None
    deduction: float = 0
    cut_off: bool = False


@dataclass
class Standing:
    """A student's finished marks. `by_hand` is by exercise, question or "total"."""

    student: Student
    decisions: Decisions
    sheets: dict[str, SheetResult]
    problems: list[str]
    total: float | None = None
    flags: list[str] = field(default_factory=list)
    late: Late | None = None
    by_hand: dict[str, ByHand] = field(default_factory=dict)

    @property
    def results(self) -> dict[str, StudentResult]:
        return {name: each for sheet in self.sheets.values() for name, each in sheet.exercises.items()}

    @property
    def max(self) -> float:
        return sum(each.max for each in self.results.values())

    @property
    def status(self) -> str:
        return "; ".join(self.flags) or "ok"

    @property
    def needs_review(self) -> bool:
        is_absent = self.total is None and not any(sheet.file for sheet in self.sheets.values())
        return is_absent or any(flag.startswith(_TO_REVIEW) for flag in self.flags)


def standing_of(student: Student, judged: Judged, decisions: Decisions, rules: Rules) -> Standing:
    """What could not be marked has None for its points, and so has a total that would be an unearned zero."""
    standing = Standing(student, decisions, *_every_sheet(judged, rules))
    results = standing.results
    for name, mark in decisions.marks.items():
        if result := results.get(name):
            overrides = mark.points is not None
            standing.by_hand[name] = ByHand(mark.comment, name in decisions.changed, overrides, result.points)
            if overrides:
                result.points, result.status = mark.points, "marked" if result.question else "overridden"
    points = [each.points for each in results.values()]
    standing.flags = list(_flags(standing.sheets))
    total = round(sum(filter(None, points)), 2)
    if judged.sheets:
        _apply_lateness(standing, total, rules)
    is_unearned = not total and (None in points or not judged.sheets)
    if not is_unearned and all(each.status != "unmarked" for each in results.values()):
        standing.total = round(total - (standing.late.deduction if standing.late else 0), 2)
    if whole := decisions.marks.get("total"):
        overrides = whole.points is not None
        standing.by_hand["total"] = ByHand(
            whole.comment, "total" in decisions.changed, overrides, standing.total
        )
        if overrides:
            standing.total, standing.flags = whole.points, ["overridden: total"]
            standing.late = standing.late and Late(standing.late.by, 0, standing.late.cut_off)
    standing.flags += [f"changed: {' '.join(decisions.changed)}"] if decisions.changed else []
    return standing


def is_held(total: float | None, status: str) -> bool:
    """Whether a mark waits for the instructor, and so stays out of the gradebook."""
    return total is None or any(flag.startswith(_HELD) for flag in status.split("; "))


def _every_sheet(judged: Judged, rules: Rules) -> tuple[dict[str, SheetResult], list[str]]:
    """A result for each sheet that was set, handed in or not; and what could not be read."""
    problems = list(judged.problems)
    lacking = [name for name in rules.sheets if name not in judged.sheets or not judged.sheets[name].certain]
    if mistaken := bool(lacking and judged.unused):
        problems.append(f"found no {' or '.join(lacking)}, and no sheet was recognised in {judged.unused}")
    absent = "fault" if judged.fault else "unreadable" if problems else "missing"
    filled = {}
    for name, entries in rules.sheets.items():
        sheet = SheetResult() if mistaken and name in lacking else judged.sheets.get(name, SheetResult())
        # Results that an older gpuedu kept may lack an exercise that has been added since.
        status = "fault" if sheet.exercises else absent
        results = {e.id: (sheet.exercises.get(e.id) or unjudged(e, status)).model_copy() for e in entries}
        filled[name] = sheet.model_copy(update={"exercises": results})
    return filled, problems


def _apply_lateness(standing: Standing, total: float, rules: Rules) -> None:
    """The work is as late as the latest of the files that count."""
    policy, student, decisions = rules.policy, standing.student, standing.decisions
    handed_in = [sheet for sheet in standing.sheets.values() if sheet.file]
    sheets = [sheet for sheet in handed_in if sheet.certain] or handed_in
    receipts = receipts_of([key for sheet in sheets for key in sheet.counted], student, decisions)
    lengths = [policy.late_by(each, decisions.extension, student.deadline) for each in receipts]
    if None in lengths:
        is_late = any(each.late if by is None else by for each, by in zip(receipts, lengths, strict=True))
        standing.late = Late() if is_late else None
        standing.flags += ["late"] if is_late else []
        standing.flags += ["time unknown"] if policy.costs_marks and (is_late or rules.class_is_timed) else []
    elif length := max(filter(None, lengths), default=timedelta(0)):
        deduction = policy.deduction(length, total, standing.max)
        standing.late = late = Late(times.in_words(length), deduction, policy.is_cut_off(length))
        standing.flags.append(f"late by {late.by}, {deduction:g} deducted" if deduction else "late")
        standing.flags += ["past cut-off"] if late.cut_off else []


def _flags(sheets: Mapping[str, SheetResult]) -> Iterator[str]:
    settled = ("passed", "overridden", "marked")
    for status in (
        "fault",
        "unreadable",
        "blocked",
        "timeout",
        "crashed",
        "missing",
        "unmarked",
        "overridden",
    ):
        names: list[str] = []
        for name, sheet in sheets.items():
            results = sheet.exercises
            hit = [each for each, result in results.items() if result.status == status]
            # A file that could not be read may have been the one that was meant.
            doubtful = sheet.doubtful and any(each.status not in settled for each in results.values())
            names += [name] if len(hit) == len(results) or (doubtful and status == "unreadable") else hit
        if names:
            yield f"{status}: {' '.join(names)}"
    doubts = [
        name
        for sheet in sheets.values()
        for name, result in sheet.exercises.items()
        if name in sheet.doubts and result.status not in settled
    ]
    if doubts:
        yield f"out of order: {' '.join(doubts)}"
    if worked := [name for name, sheet in sheets.items() if sheet.worked_copy]:
        yield f"worked copy: {' '.join(worked)}"
