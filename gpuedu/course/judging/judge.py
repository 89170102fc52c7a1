"""From an exercise and an answer to a verdict. `ge.check`, `gpuedu build` and `gpuedu grade` all end here."""

import contextlib
import hashlib
import html
import re
import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gpuedu.course.judging import json_values
from gpuedu.course.judging.answer import (
    Answer,
    Exchange,
    Lost,
    gap_above_code,
    has_gap,
    is_blank,
    known_answer,
)
from gpuedu.course.judging.compare import exactly, same
from gpuedu.course.judging.learner_lines import place_in_checks
from gpuedu.course.judging.model import CourseError, Exercise, Failure, Part, Verdict, Wrong

# The seed of the inputs that learners see. No `--seed`, being a number, gives the same ones.
PRACTICE = "practice"
_UNLIKE, _ALIKE, _IDENTICAL = range(3)
_IMAGE = re.compile(r"data:image/(png|svg\+xml);base64,[A-Za-z0-9+/=]+")


def judge(
    exercise: Exercise,
    answer: Answer,
    seed: int | str = PRACTICE,
    *,
    picture: bool = True,
    explain: bool = True,
) -> Verdict:
    """Run the exercise's check on inputs made from `seed`, and name the misconception if it is known.

    Without `explain`, no further runs are made to gather evidence for a failure. The mark is the same.
    """
    answer.strict = exercise.strict
    try:
        if answer.ask(is_blank) is True:
            return Verdict(exercise, "unanswered", 0)
        if not (exercise.check or exercise.hidden):  # in a handout
            started = answer.ask(has_gap) is not True
            return (
                Verdict(exercise, "passed", 0) if started else _with_gap(exercise, answer.ask(gap_above_code))
            )
        later = _parts(exercise, answer, seed)
        with np.errstate(all="ignore"):
            parts = _up_to_a_closed_gate(later, answer)
        if parts[0].failure and answer.ask(has_gap) is True:
            return _with_gap(exercise, answer.ask(gap_above_code))
    except Lost as lost:
        return stopped(exercise, lost, f"Your answer {lost}.")
    except Exception as error:
        advice = f"The check itself failed, so this has no mark: {_located(error)}"
        return Verdict(exercise, "fault", None, advice=advice)

    failures = [part.failure for part in parts if part.failure]
    if not failures:
        return Verdict(exercise, "passed", exercise.points, parts)
    share = sum(part.weight for part in parts if not part.failure) / sum(part.weight for part in parts)
    with np.errstate(all="ignore"):
        known = _diagnosis(answer, exercise.wrong, failures[0], later)
        parts = tuple(_explained(part, known is not None) for part in parts) if explain else parts
    failures = [part.failure for part in parts if part.failure]
    verdict = Verdict(exercise, "failed", round(exercise.points * share, 2) if exercise.partial else 0, parts)
    probe = next(filter(None, (failure.picture for failure in failures)), None)
    drawn = _draw(answer, probe) if picture and probe else None
    causes: Sequence[Wrong | Failure] = [known, *failures] if known else failures
    name = next(filter(None, (cause.misconception for cause in causes)), "")
    advice = next((wrong.advice for wrong in exercise.wrong if wrong.misconception == name), "")
    advice = (known and known.advice) or advice  # wrong answers may share a name, and differ in their advice
    return replace(verdict, misconception=name, advice=advice, picture=drawn)


def _explained(part: Part, is_known: bool) -> Part:
    """The mark is settled by now, so an answer that is stopped meanwhile, or a check that fails, cannot lose it."""
    if part.failure and part.failure.explained:
        with contextlib.suppress(Lost, Exception):
            return replace(part, failure=part.failure.explained(is_known))
    return part


def stopped(exercise: Exercise, lost: Lost, advice: str) -> Verdict:
    """The verdict on an answer that did not come to its end, with the input and the line if they are known."""
    where = Failure("It was stopped here.", given=lost.given, **lost.remark._asdict())
    parts = (Part("comes to an end", where),) if lost.given or lost.remark.line else ()
    return Verdict(exercise, lost.status, None, parts, advice=advice)


def _with_gap(exercise: Exercise, line: object) -> Verdict:
    if not (line and isinstance(line, str)):
        return Verdict(exercise, "unanswered", 0)
    message = "The starter's `raise NotImplementedError` is still there, so the code under it never runs."
    failure = Failure(f"{message} Put your code in place of that line.", line=line[:300])
    return Verdict(exercise, "failed", 0, (Part("runs to its end", failure),))


def _located(error: Exception) -> str:
    """An error, with the line of the course's checks that it came from."""
    if isinstance(error, CourseError):
        return str(error)
    places = [
        f"{place_in_checks(frame.f_code, line)}: "
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__", "").startswith("checks_")
    ]
    return f"{''.join(places[-1:])}{type(error).__name__}: {error}"


def _parts(exercise: Exercise, answer: Answer, seed: int | str) -> Iterator[tuple[Part, bool]]:
    """Each part of the check and then of the hidden one, and whether it is a gate: the first of its check."""
    digest = hashlib.sha256(f"{seed} {exercise.id}".encode()).digest()
    rng = np.random.default_rng(list(digest))
    for check, label in ((exercise.check, ""), (exercise.hidden, " (hidden check)")):
        first = True
        for part in check(answer, rng) if check else ():
            yield replace(part, title=part.title + label), first
            first = False
        if check and first:
            raise ValueError("it yields no Part, so it could never fail")


def _up_to_a_closed_gate(coming: Iterator[tuple[Part, bool]], answer: Answer) -> tuple[Part, ...]:
    parts: list[Part] = []
    asked = 0
    for part, is_gate in coming:
        if not part.failure and any(each.failure for each in parts):
            # That an answer is quick, or compiles, says nothing of the mistake in its results.
            answer._transcript[asked:] = [each for each in answer._transcript[asked:] if each.equal]
        asked = len(answer._transcript)
        parts.append(part)
        if is_gate and part.failure:
            break
    return tuple(parts)


def _diagnosis(
    answer: Answer, known: Sequence[Wrong], failure: Failure, later: Iterator[object]
) -> Wrong | None:
    """A known mistake that the answer agrees with on every input, also in the `later` parts that were not marked.

    One that agrees to the last bit is preferred, since some mistakes differ only in rounding or in dtype.
    """
    if failure.fits:
        return next((wrong for wrong in known if failure.fits(wrong.answer)), None)
    asked = len(answer._transcript)
    # The requests for results come first, because results differ most often between one mistake and another.
    marked = sorted(answer._transcript, key=lambda each: not each.equal)
    first = None
    for wrong in known:
        if not (likeness := _likeness(wrong, marked, any_error=False)):
            continue
        # Those parts were written for an answer that passed the gate, so they may fail in any way.
        with contextlib.suppress(Lost, Exception), np.errstate(all="ignore"):
            for _ in later:
                pass
        results = [each for each in answer._transcript[asked:] if each.equal]
        likeness = min(likeness, _likeness(wrong, results, any_error=True))
        if likeness == _IDENTICAL:
            return wrong
        first = first or (wrong if likeness else None)
    return first


def _likeness(wrong: Wrong, exchanges: Sequence[Exchange], any_error: bool) -> int:
    """How near the replies of a known wrong answer are to the learner's. It stops at the first that differs."""
    likeness = _IDENTICAL
    for request, results, equal in exchanges:
        for mine, theirs in zip(results, known_answer(wrong.answer)._replay(request), strict=True):
            if not _agree(mine, theirs, equal is exactly, any_error):
                return _UNLIKE
            if likeness == _IDENTICAL and json_values.dumps(mine) != json_values.dumps(theirs):
                likeness = _ALIKE
    return likeness


def _agree(mine: object, theirs: object, exact: bool, any_error: bool) -> bool:
    if isinstance(mine, json_values.Raised) and isinstance(theirs, json_values.Raised):
        return any_error or same(mine, theirs)
    return exactly(mine, theirs) if exact else same(mine, theirs)


def _draw(answer: Answer, probe: Callable[[Any], object]) -> tuple[str, str] | None:
    """The picture, drawn in the answer's process. Only an image's bytes and its description are accepted."""
    try:
        drawn = answer.ask(_image_of, probe)
        answer._transcript.pop()  # a picture says nothing of which mistake was made
    except Lost:
        return None
    match drawn:
        case (str(source), str(description)) if _IMAGE.fullmatch(source):
            return source, description[:2000]
    return None


def _image_of(value: object, probe: Callable[[Any], object]) -> tuple[str, ...]:
    from gpuedu import views

    tag = views.img(probe(value))
    return tuple(html.unescape(re.findall(f' {name}="([^"]*)"', tag)[0]) for name in ("src", "alt"))
