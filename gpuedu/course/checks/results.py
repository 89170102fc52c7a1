"""Checks of what an answer returns or is, and the search for the smallest input that it fails on."""

import copy
import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from gpuedu.course.checks.patterns import MOST_SEARCHED, pattern
from gpuedu.course.judging import json_values
from gpuedu.course.judging.answer import Answer, Lost, Remark
from gpuedu.course.judging.compare import contrast, is_sequence
from gpuedu.course.judging.compare import exactly as exactly
from gpuedu.course.judging.compare import same as same
from gpuedu.course.judging.compare import show as show
from gpuedu.course.judging.json_values import Raised
from gpuedu.course.judging.model import Check, Failure, Part, call_as

Case = tuple[Any, ...]
Inputs = Callable[["np.random.Generator", int], Any]
Equal = Callable[[Any, Any], bool]

CHANGED_INPUT = "the input is overwritten"
SIZES = (1, 2, 2, 3, 3, 4, 4, 5, 6, 7, 8, 9, 13, 16, 17, 33)


def function(
    inputs: Inputs,
    expect: Callable[..., Any],
    *,
    edges: Sequence[Any] = (),
    sizes: Sequence[int] = SIZES,
    probe: Callable[..., Any] | None = None,
    equal: Equal = same,
    shrink: bool = False,
    picture: Callable[..., Any] | None = None,
    title: str = "gives the right result on random inputs",
    in_place: bool = False,
) -> Check:
    """The answer is a function: `answer(*case)` must equal `expect(*case)`.

    `inputs(rng, n)` makes a case of size n: one argument, or a tuple of them. `edges` are fixed cases.
    The answer must leave its arguments as they were, unless `in_place` is set.
    """

    def check(answer: Answer, rng: np.random.Generator) -> Iterator[Part]:
        def failure(cases: Sequence[Any]) -> Failure | None:
            return smallest_failure(
                answer, cases, expect, probe=probe, equal=equal, shrink=shrink, picture=picture
            )

        cases = [call_as("inputs", inputs, rng, n) for n in sizes]
        yield Part(title, failure(cases), 2)
        if len(edges):
            yield Part("handles the edge cases", failure(edges))
        if not in_place:
            yield from input_is_kept(answer, [*cases, *edges], probe)

    return check


def input_is_kept(
    answer: Answer, cases: Sequence[Any], probe: Callable[..., Any] | None = None
) -> Iterator[Part]:
    """A failed part if `probe(answer, *case)` changes one of its arguments, and otherwise no part."""

    def changed(mine: Any, *args: Any) -> Any:
        before = [json_values.dumps(arg) for arg in args]
        (probe or call_answer)(mine, *args)
        return next(
            ((place, arg) for place, arg in enumerate(args) if json_values.dumps(arg) != before[place]), None
        )

    batch = sorted(map(as_case, cases), key=_size)
    for case, reply in zip(batch, answer.each(changed, batch) if answer.strict else (), strict=False):
        match reply:
            case (int(place), after):
                message = (
                    f"Your answer changes its argument number {place + 1}, which its caller still needs. "
                    "Make a copy, or a new array, and write to that."
                )
                given, got = ", ".join(map(show, case)), f"that argument as {show(after)}"
                failure = Failure(message, given=given, got=got, misconception=CHANGED_INPUT)
                yield Part("leaves its input as it was", failure, 3)
                return


def examples(pairs: Sequence[tuple[Any, Any]], *, equal: Equal = same, in_place: bool = False) -> Check:
    """The answer is a function, tried on fixed `(case, result)` pairs, so that no reference is given away."""
    cases = [as_case(case) for case, _ in pairs]
    if not cases:
        raise ValueError("examples needs at least one pair of a case and its result")

    def check(answer: Answer, rng: np.random.Generator) -> Iterator[Part]:
        failures = (
            smallest_failure(answer, [case], lambda *_, result=result: result, equal=equal)
            for case, (_, result) in zip(cases, pairs, strict=True)
        )
        yield Part("gives the right result on the examples", next(filter(None, failures), None))
        if not in_place:
            yield from input_is_kept(answer, cases)

    return check


def value(
    expected: Any, *, equal: Equal = same, reveal: bool = True, picture: Callable[[Any], Any] | None = None
) -> Check:
    """The answer is a prediction. A miss shows the first place that differs, and with `reveal` what is there.

    `expected` may be a function of no arguments, if it takes work to compute.
    """

    def check(answer: Answer, rng: np.random.Generator) -> Iterator[Part]:
        right = expected() if callable(expected) and not isinstance(expected, type) else expected
        got, failure = answer.value(), None
        if not equal(got, right):
            where, mine, theirs = _first_difference(got, right, equal)
            failure = Failure(
                f"The first difference is in {where}." if where else "That is not what happens.",
                expected=show(theirs) if reveal else "",
                got=show(mine),
                picture=picture if reveal else None,
                fits=partial(_explains, got, right, equal) if _alike_dicts(got, right) else None,
            )
        yield Part("predicts what happens", failure)

    return check


def _alike_dicts(first: Any, second: Any) -> bool:
    return isinstance(first, dict) and isinstance(second, dict) and first.keys() == second.keys()


def _explains(got: dict[Any, Any], right: dict[Any, Any], equal: Equal, wrong: Any) -> bool:
    """Whether a known mistake makes the first miss in a dict of predictions, and all its other misses are there too."""
    if not _alike_dicts(wrong, right):
        return False
    spoiled = [key for key in right if not equal(wrong[key], right[key])]
    first = next((key for key in right if not equal(got[key], right[key])), None)
    return first in spoiled and all(equal(got[key], wrong[key]) for key in spoiled)


def satisfies(title: str, test: Callable[[Any], str | Failure | None]) -> Check:
    """The answer is a value, and many are right. `test(value)` returns what is wrong with it, or None."""

    def check(answer: Answer, rng: np.random.Generator) -> Iterator[Part]:
        got = answer.value()
        try:
            complaint = test(got)
        except (TypeError, ValueError, LookupError, AttributeError, ArithmeticError) as error:
            complaint = f"This is not in the form that the exercise asks for ({error})."
        failure = Failure(complaint) if isinstance(complaint, str) and complaint else complaint or None
        yield Part(title, failure and replace(failure, got=failure.got or show(got)))

    return check


def all_of(*checks: Check) -> Check:
    """The parts of several checks, in turn."""

    def check(answer: Answer, rng: np.random.Generator) -> Iterator[Part]:
        for each in checks:
            yield from each(answer, rng)

    vars(check)["domain"] = next((each.domain for each in checks if hasattr(each, "domain")), None)
    return check


def smallest_failure(
    answer: Answer,
    cases: Sequence[Any],
    expect: Callable[..., Any],
    *,
    probe: Callable[..., Any] | None = None,
    equal: Equal = same,
    shrink: bool = False,
    picture: Callable[..., Any] | None = None,
    describe: Callable[..., str] | None = None,
) -> Failure | None:
    """The smallest case on which `probe(answer, *case)` is not `expect(*case)`, or None if there is none.

    The default probe calls the answer. `shrink` also tries the case with items deleted from its arrays.
    """

    replies: list[list[Any]] = []

    def given(case: Case) -> str:
        return describe(*case) if describe else _labelled(case, expect)

    def first_miss(batch: list[Case]) -> tuple[Case, Any, Any, Remark] | None:
        try:
            results = answer.each(probe or call_answer, batch, equal)
        except Lost as lost:
            lost.given = given(lost.case) if lost.case else ""
            raise
        replies.append(results)
        for case, got, remark in zip(batch, results, answer.remarks, strict=True):
            expected = call_as("expect", expect, *copy.deepcopy(case))
            if isinstance(got, Raised) or not equal(got, expected):
                return case, got, expected, remark
        return None

    batch = sorted(map(as_case, cases), key=_size)
    miss = first_miss(batch)
    if miss is None:
        return None
    while shrink and (smaller := first_miss(list(_deletions(miss[0])))):
        miss = smaller
    case, got, expected, remark = miss
    right, mine = _contrasted(expected, got, equal)
    what = "raises an error" if isinstance(got, Raised) else "goes wrong"
    is_searched = not isinstance(got, Raised) and sum(map(_size, batch)) <= MOST_SEARCHED
    shared = pattern(replies[0], [expect(*copy.deepcopy(each)) for each in batch]) if is_searched else ""
    return Failure(
        f"{shared} Here is the smallest input found on which your answer {what}.".lstrip(),
        given=given(case),
        expected=right,
        got=mine,
        picture=(lambda value: picture(value, *case)) if picture else None,
        line=remark.line,
        printed=remark.printed,
    )


def _contrasted(expected: Any, got: Any, equal: Equal) -> tuple[str, str]:
    """Both results as text, with their dtypes if those count."""
    right, mine = contrast(expected, got)
    if equal is exactly and isinstance(got, np.ndarray | np.generic):
        return f"{right} as {np.asarray(expected).dtype}", f"{mine} as {got.dtype}"
    return right, mine


def _labelled(case: Case, expect: Callable[..., Any]) -> str:
    """The arguments; where there are several, under the names that `expect` has for them."""
    names = inspect.getfullargspec(expect).args if inspect.isfunction(expect) else []
    if len(names) != len(case) or len(case) == 1:
        return ", ".join(map(show, case))
    return ", ".join(f"{name}={show(arg)}" for name, arg in zip(names, case, strict=True))


def call_answer(answer: Any, *args: Any) -> Any:
    return answer(*args)


def as_case(given: object) -> Case:
    """An author gives one argument as it is, and several as a tuple."""
    return given if isinstance(given, tuple) else (given,)


def _size(case: Case) -> int:
    return sum(
        arg.size if isinstance(arg, np.ndarray) else len(arg) if is_sequence(arg) else 1 for arg in case
    )


def _deletions(case: Case) -> Iterator[Case]:
    """The case with a run of items gone from its first array, and from the others of that length."""
    lengths = [len(arg) if isinstance(arg, np.ndarray) and arg.ndim else 0 for arg in case]
    n = next(filter(None, lengths), 0)
    run = n // 2
    while run:
        for start in range(0, n, run):
            keep = np.r_[:start, min(start + run, n) : n]
            yield tuple(arg[keep] if length == n else arg for arg, length in zip(case, lengths, strict=True))
        run //= 2


def _first_difference(got: Any, expected: Any, equal: Equal) -> tuple[str, Any, Any]:
    places: Any = ()
    if isinstance(got, dict) and isinstance(expected, dict):
        if got.keys() != expected.keys():
            return "the keys", list(got), list(expected)
        places = expected
    elif is_sequence(got) and is_sequence(expected):
        if len(got) != len(expected):
            return "the number of entries", len(got), len(expected)
        places = range(len(expected))
    for place in places:
        if not equal(got[place], expected[place]):
            return f"entry {place!r}", got[place], expected[place]
    return "", got, expected
