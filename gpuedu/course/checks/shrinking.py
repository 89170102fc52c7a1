"""Experiments on a launch that fails: which of its values and sizes does the fault need?

Each experiment changes one thing, and runs the kernel again. The launch that is left at the end is the one shown.
"""

import contextlib
import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from gpuedu.course.checks.cases import DrawnCase
from gpuedu.course.checks.domains import InArray
from gpuedu.course.checks.influence import LEFT_OUT, influences
from gpuedu.course.checks.outputs import widened
from gpuedu.course.checks.relations import relation
from gpuedu.course.checks.statements import number
from gpuedu.course.checks.values import STYLES
from gpuedu.course.checks.verdicts import LaunchVerdict

# In the simulator's units of about a nanosecond: the work of all the experiments, and of starting one launch.
_MOST_WORK, _LAUNCH_WORK = 1e9, 2e6
_LONG, _REPEATS = 300, 4  # a length, and a number of inputs, on which a wrong kernel is seldom right by luck
_REDRAWS = 10  # inputs of the same sizes, on which to look for a rule that the wrong item follows
_SMALLEST_LIMIT = 4  # values are never limited to fewer bits than this
# What to look for, if a kernel is right only while its values fit in about so many bits.
_WIDTHS = {
    (7, 8): "Is a value kept in 8 bits somewhere?",
    (15, 16): "Is a value kept in 16 bits somewhere, or packed beside another?",
    (24, 25): "A float32 holds whole numbers exactly only up to 2²⁴. Does a value pass through one?",
}
_ROUNDING = (
    "Look for a subtraction of two large numbers that are nearly equal, or for a type narrower than float32."
)
_TOO_LARGE = (
    "Look for a type that is too narrow, for a sum, a difference or a packed value that overflows, and for a large "
    "constant that stands for infinity or pads a tile."
)
_FEW_BITS = 12  # values with fewer bits are often equal
_TIES_OR_NARROW = (
    "Many such values are equal, which can hide a wrong choice of item. Or else a type is too narrow."
)
_VAGUE = "it is right only for some inputs"
_PARTIAL_TILE = (
    "So look at the last, partial tile. Is it handled at all? Do its spare threads skip work that the others need, or "
    "bring a value that is not neutral, such as the wrong padding or leftovers of the tile before?"
)
_ODD_BLOCK = "Does a loop's bound or a mask assume a power of two, or whole warps?"
# Sizes at which a kernel may be right, what the wrong sizes then are, and advice.
_PATTERNS = (
    ((6, 10, 14, 22), "odd", "Look at what is done in pairs, and at the last item, which has no partner."),
    ((4, 8, 16), "not a power of two", "Look at what is halved or doubled, and how that rounds."),
)
_MORE_WARPS = (
    "it goes wrong with more warps in a block",
    "That block has one more warp. Look at how each warp finds its items, and how the warps' results are combined.",
)
# A cause and advice, if a kernel is right with the first number of blocks or threads, and wrong with the second.
_BORDERS = {
    ("blocks", 1, 2): (
        "it goes wrong with more than one block",
        "That is where a second block begins. Is a place in the block taken for a place in the whole array, or is "
        "something lost at the border between two blocks?",
    ),
    ("threads", 32, 64): _MORE_WARPS,
    ("threads", 64, 96): _MORE_WARPS,
}


@dataclass
class Clues:
    """`cause` names the fault. It `is_decisive` if it says more than the wrong items could."""

    smallest: LaunchVerdict
    sentences: list[str] = field(default_factory=list)
    cause: str = ""
    is_decisive: bool = False
    passed: list[LaunchVerdict] = field(default_factory=list)  # the experiments in which the kernel was right
    is_located: bool = False  # whether the line at fault is known

    def settle(self, cause: str, sentence: str) -> None:
        """The line at fault is found. What the experiments showed stays, without the guesses that followed it."""
        facts = [
            each.partition(". ")[0].removesuffix(".") + "." for each in self.sentences if each.count(" ")
        ]
        self.cause, self.sentences, self.is_located = cause, [sentence, *facts], True


class OutOfWork(Exception):
    """The experiments have had their share of the check's time."""


def work_of(verdict: LaunchVerdict) -> float:
    return _LAUNCH_WORK + verdict.seen.costs.get("work", 0)


def shrink(failed: LaunchVerdict, run: Callable[[DrawnCase], LaunchVerdict], is_wrong: bool) -> Clues:
    """`is_wrong` says whether the fault is a wrong output, or only a finding."""
    experiments = Experiments(failed, run, is_wrong)
    with contextlib.suppress(OutOfWork):
        needs_values = experiments.vary_values()
        experiments.shrink_sizes()
        if not needs_values:
            experiments.vary_items()
            experiments.vary_sizes()
        if not experiments.clues.is_decisive:
            experiments.redraw()
    return experiments.clues


class Experiments:
    def __init__(
        self, failed: LaunchVerdict, run: Callable[[DrawnCase], LaunchVerdict], is_wrong: bool
    ) -> None:
        assert isinstance(failed.case, DrawnCase)
        self.clues, self._launch, self._is_wrong = Clues(failed), run, is_wrong
        self._case = replace(failed.case, wanted=failed.case.extents)
        self._kind, self._work = list(failed.seen.kinds[:1]), 0.0
        extents = failed.case.domain.extents
        self._names = sorted(extents, key=lambda name: bool(extents[name].listed))  # the lengths come first

    def vary_values(self) -> bool:
        """Whether the fault needs some kind of values. If it does not, the launch gets small ones."""
        style = self._case.style
        if style == "small" or self._adopt(style="small"):
            self._vary_order()
            return False
        for name in self._names[:1]:  # on a short input, a kernel is often right by luck
            self._adopt_size(name, max(self._case[name], min(max(self._case.choices(name)), _LONG)))
        if self._adopt(style="small"):
            return False
        sentence = "The kernel is right with small whole numbers."
        is_made = any(each.made for each in self._case.domain.named(InArray).values())
        if not is_made:  # a rule may ignore the style
            sentence += f" Here the values are {STYLES[style]}."
        if self._loses_digits():
            if not self._needs_negatives():
                self._learn(f"{sentence} {_ROUNDING}", "digits are lost to rounding", True)
        elif not (self._needs_an_end() or self._needs_large_values() or self._needs_negatives()):
            if is_made:
                sentence = (
                    "The kernel is right on some plainer inputs, so ask what is special about this one."
                )
            self._learn(sentence, _VAGUE)
        return True

    def shrink_sizes(self) -> None:
        """Lower each size as far as the fault allows. With a smaller block, the first may go lower again."""
        for name in (*self._names, *self._names[:1]):
            lower, tile = self._lower(name), self._case.value(self._case.domain.extents[name].tile)
            for value in (*lower[:1], tile, 2 * tile):  # a search by halves would miss a fault at whole tiles
                if value in lower and self._adopt_size(name, value):
                    break
            bisect_left(self._lower(name), True, lo=1, key=partial(self._adopt_size, name))
            for _ in range(_REPEATS):  # the size below may have been right by luck
                if self._kind or not self._adopt_redrawn(name):
                    break

    def vary_items(self) -> None:
        if self._has_wrong_number():
            cause, sentence = influences(self.clues.smallest, self._run)
            self._learn(sentence, cause)

    def redraw(self) -> None:
        """Look for a rule that the first wrong item follows, whatever the values are."""
        if self._has_wrong_number():
            others = [self._try(seed=self._case.seed + 1 + k) for k in range(_REDRAWS)]
            cause, sentence = relation(self.clues.smallest, [each for each in others if self._fails(each)])
            if cause and self.clues.cause in (_VAGUE, LEFT_OUT):
                self.clues.cause = cause
            self._learn(sentence, cause)

    def vary_sizes(self) -> None:
        """Say which sizes the fault needs: those at whose neighbours the kernel is right, whatever the values are."""
        case = self._case
        again = (k for k in range(1, _REDRAWS) if self._fails(self._try(seed=case.seed + k)))
        if len(list(islice(again, 2))) < 2:  # a fault that is so rare would be missing at other sizes by luck
            return
        for name in self._names:
            value, extent, lower = case[name], case.domain.extents[name], self._lower(name)
            # A very short input may happen to lack what the fault needs.
            is_by_luck = not extent.listed and 1 < len(lower) < 7
            if lower and not is_by_luck and self._always_passes(name, lower[-1]):
                self._learn_border(name, lower[-1])
            tile = case.value(extent.tile)
            wholes = [(value // tile + k) * tile for k in (1, 2, 3)]
            is_ragged = not extent.listed and tile > 2 and value % tile and wholes[0] in case.choices(name)
            if is_ragged and all(
                self._always_passes(name, each) for each in wholes if each in case.choices(name)
            ):
                if self._learn_pattern(name):
                    continue
                self.clues.cause = f"it goes wrong unless `{name}` is a multiple of {extent.tile}"
                advice = _PARTIAL_TILE if self._is_wrong else ""
                if name == case.domain.block:
                    self.clues.cause, advice = "it goes wrong for some sizes of block", _ODD_BLOCK
                self._learn(
                    f"It is right where `{name}` is {wholes[0]}, a multiple of {tile}. {advice}".strip()
                )

    def _has_wrong_number(self) -> bool:
        """Whether the fault is only a wrong output, whose first wrong item is a real number in its own place."""
        smallest = self.clues.smallest
        if not smallest.is_wrong or smallest.seen.kinds or smallest.demands.tidy:
            return False
        return smallest.got[smallest.first_wrong[0]].dtype.kind != "c"

    def _learn_pattern(self, name: str) -> bool:
        """Whether a kernel that is right on whole tiles is also right on any even size, or on any power of two."""
        choices, size = self._case.choices(name), self._case[name]
        for sizes, cause, advice in _PATTERNS:
            fits = size % 2 == 1 if cause == "odd" else size.bit_count() > 1 and size < sizes[-1]
            if fits and all(k in choices and self._always_passes(name, k) for k in sizes):
                self.clues.cause = f"it goes wrong when `{name}` is {cause}"
                self._learn(f"It is right where `{name}` is {', '.join(map(str, sizes))}. {advice}")
                return True
        return False

    def _learn_border(self, name: str, passing: int) -> None:
        """The kernel is right at the size just below. Say so, and whether that has a block or a warp fewer."""
        case, below = self._case, replace(self._case, wanted=self._case.extents | {name: [passing]})
        sentence = f"It goes wrong where `{name}` is {case[name]}, and is right where that is {passing}."
        self._learn(sentence, self._assumption(name, passing))
        cause, advice = _BORDERS.get(("blocks", below["blocks"], case["blocks"])) or _BORDERS.get(
            ("threads", below["threads"], case["threads"]), ("", "")
        )
        if advice and not self._kind:
            self._learn(advice)
            if "at most" in self.clues.cause:  # a longer input was only needed to reach that block or warp
                self.clues.cause = cause

    def _assumption(self, name: str, passing: int) -> str:
        """What a kernel that is right at the size `passing`, and wrong at the next, may assume about that size."""
        case, extent = self._case, self._case.domain.extents[name]
        value, higher = case[name], [each for each in case.choices(name) if each > case[name]]
        powers = [each for each in higher if each.bit_count() == 1]
        if extent.listed and value.bit_count() > 1 and powers and self._always_passes(name, min(powers)):
            return f"`{name}` is assumed to be a power of two"
        if higher and self._always_passes(name, min(higher)):
            is_whole = not extent.listed and value % case.value(extent.tile) == 0
            return f"it goes wrong when `{name}` is a multiple of {extent.tile}" if is_whole else ""
        is_boundary = bool(extent.listed) or (passing >= 8 and passing % 8 == 0)
        return f"`{name}` is assumed to be at most {passing}" if is_boundary else ""

    def _vary_order(self) -> None:
        """Whether a wrong output needs ties, or values that go one way."""
        if self._kind or max((each.size for each in self._inputs()), default=0) < 3:
            return
        if self._passes(style="distinct") and self._fails(self._try(style="equal")):
            self._learn("At these sizes the kernel is right if the values are all different.")
            return
        for right, wrong, verb in (("rising", "falling", "fall"), ("falling", "rising", "rise")):
            seeds = range(self._case.seed, self._case.seed + _REPEATS)
            if self._follows(wrong) and all(
                self._fails(self._try(style=wrong, seed=k)) and self._passes(style=right, seed=k)
                for k in seeds
            ):
                sentence = f"The kernel is right if the values are {STYLES[right]}, but not if they {verb}."
                self._learn(sentence, f"values that {verb} go wrong", True)

    def _follows(self, style: str) -> bool:
        """Whether some input really is rising, or falling, in that style. A rule that makes one may ignore it."""
        case, step = replace(self._case, style=style), 1 if style == "rising" else -1
        rows = (case[name].ravel()[::step] for name in case.domain.named(InArray) if case[name].size)
        return any((row[:-1] <= row[1:]).all() and row[0] < row[-1] for row in rows)

    def _loses_digits(self) -> bool:
        """Whether the errors are as small as float32 would make them, in a product of two of the inputs."""
        smallest, largest = self.clues.smallest, self._largest()
        got, right = (np.asarray(each[0]) for each in (smallest.got, smallest.expected))
        is_candidate = got.dtype.kind == "f" and not smallest.seen.kinds and largest < 2**24
        return is_candidate and bool((abs(got - right) <= largest**2 / 10**5).all())

    def _needs_an_end(self) -> bool:
        """Whether the fault needs the very highest or lowest value that an input may have."""
        case = self._case
        for name, array in case.domain.named(InArray).items():
            low, high = case.range_of(array)
            for end, kept, dropped in (
                (high, (-math.inf, high), (-math.inf, high - 1)),
                (low, (low, math.inf), (low + 1, math.inf)),
            ):
                if (
                    case[name].dtype.kind in "iu"
                    and abs(end) > 1
                    and end in case[name]
                    and self._fails(self._try(bounds=kept))
                    and all(self._passes(bounds=dropped, seed=case.seed + k) for k in range(_REPEATS))
                ):
                    sentence = f"The kernel is right unless a value is exactly {number(end)}. Does that also"
                    advice = "stand for padding or for no value, or does a step beyond it overflow?"
                    self._learn(f"{sentence} {advice}", "a value at the end of the range goes wrong", True)
                    return True
        return False

    def _needs_large_values(self) -> bool:
        def within(power: int) -> tuple[int, int]:
            return -(2**power), 2**power - 1

        powers = range(_SMALLEST_LIMIT, math.ceil(math.log2(self._largest())))
        first = bisect_left(powers, True, key=lambda power: not self._passes(bounds=within(power)))
        if not (first and self._fails(self._try(bounds=within(powers[first - 1] + 1)))):
            return False
        power = powers[first - 1]
        advice = next((text for widths, text in _WIDTHS.items() if power in widths), _TOO_LARGE)
        sentence = f"The kernel is right while the values stay within ±{number(2**power)}."
        if advice == _TOO_LARGE and power < _FEW_BITS:
            self._learn(f"{sentence} {_TIES_OR_NARROW}")
        else:
            self._learn(f"{sentence} {advice}", "large values go wrong", True)
        return True

    def _needs_negatives(self) -> bool:
        """Values that are close to the bottom of their range are compared with those close to the top."""
        style = "high" if self._case.style == "low" else self._case.style
        if any((each < 0).any() for each in self._inputs()) and self._passes(
            bounds=(0, math.inf), style=style
        ):
            advice = "Is a sign lost, or does 0 or -1 stand for no value?"
            self._learn(
                f"The kernel is right if no value is negative. {advice}", "negative values go wrong", True
            )
        elif any((each == 0).any() for each in self._inputs()) and self._passes(bounds=(1, math.inf)):
            advice = "Is a real 0 skipped, or taken for no value?"
            self._learn(
                f"The kernel is right if every value is above 0. {advice}", "a value of 0 goes wrong", True
            )
        return bool(self.clues.sentences)

    def _inputs(self) -> list[np.ndarray]:
        return [self._case[name] for name in self._case.domain.named(InArray)]

    def _largest(self) -> float:
        sizes = (abs(widened(each[np.isfinite(each)])).max(initial=1) for each in self._inputs())
        return float(max(sizes, default=1))

    def _lower(self, name: str) -> list[int]:
        return sorted(each for each in self._case.choices(name) if each < self._case[name])

    def _learn(self, sentence: str, cause: str = "", is_decisive: bool = False) -> None:
        self.clues.sentences.append(sentence)
        self.clues.cause = self.clues.cause or cause
        self.clues.is_decisive |= is_decisive

    def _run(self, case: DrawnCase) -> LaunchVerdict:
        if self._work > _MOST_WORK:
            raise OutOfWork
        verdict = self._launch(case)
        self._work += work_of(verdict)
        if verdict.is_right:
            self.clues.passed.append(verdict)
        return verdict

    def _try(self, **changes: Any) -> LaunchVerdict:
        return self._run(replace(self._case, **changes))

    def _fails(self, verdict: LaunchVerdict) -> bool:
        """Whether it has the same fault, and not some other."""
        is_alike = verdict.has_output and list(verdict.seen.kinds[:1]) == self._kind
        return is_alike and (verdict.is_wrong or not self._is_wrong)

    def _passes(self, **changes: Any) -> bool:
        return self._try(**changes).is_right

    def _always_passes(self, name: str, value: int) -> bool:
        case = self._case
        wanted = case.extents | {name: [value]}
        return all(self._passes(wanted=wanted, seed=case.seed + k) for k in range(_REPEATS))

    def _adopt(self, **changes: Any) -> bool:
        """Make a change, if the fault is still there with it."""
        verdict = self._try(**changes)
        if fails := self._fails(verdict):
            assert isinstance(verdict.case, DrawnCase)
            self._case, self.clues.smallest = replace(verdict.case, wanted=verdict.case.extents), verdict
        return fails

    def _adopt_redrawn(self, name: str) -> bool:
        """Go down by one size, if the fault is there with other values than `_always_passes` will try."""
        case = self._case
        return any(
            self._adopt(wanted=case.extents | {name: [value]}, seed=case.seed + k)
            for value in self._lower(name)[-1:]
            for k in range(_REPEATS, 2 * _REPEATS)
        )

    def _adopt_size(self, name: str, value: int) -> bool:
        return self._adopt(wanted=self._case.extents | {name: [value]})
