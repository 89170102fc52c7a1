"""The launches that a kernel's check tries, and what each of them should give."""

import copy
import inspect
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from types import CodeType
from typing import Any, NamedTuple

import numpy as np

from gpuedu.course.checks import values
from gpuedu.course.checks.cpp_kernels import sizes_after
from gpuedu.course.checks.domains import Derived, Domain, Extent, InArray, KernelArray, Rule
from gpuedu.course.checks.outputs import brief
from gpuedu.course.judging.model import CourseError, call_as

# The launches of a check. Each has a length, given a tile's and the longest; a place among a size's few choices;
# and a style of values. Where there are several lengths or choices, they take the rows `_TURNED` in different orders.
_PLAN = (
    (lambda tile, top: 0, 0, "small"),
    (lambda tile, top: 5, 0, "small"),
    (lambda tile, top: 2 * tile, -1, "mixed"),
    (lambda tile, top: tile + tile // 2 + 1, -1, "wide"),
    (lambda tile, top: 3 * tile + 2, 1, "falling"),
    (lambda tile, top: 3 * tile, 2, "rising"),
    (lambda tile, top: tile + 1, 1, "scales"),
    (lambda tile, top: tile - 1, -2, "low"),
    (lambda tile, top: 3 * tile - 1, 2, "high"),
    (lambda tile, top: 2 * tile + tile // 3 + 1, 4, "edges"),
    (lambda tile, top: 4 * tile + 2, 1, "equal"),
    (lambda tile, top: top, 0, "mixed"),
    (lambda tile, top: top, -1, "wide"),
)
_TURNED = range(6, 11)
_FUNCTIONS = {"ceil": math.ceil, "min": min, "max": max}


class KernelCall(NamedTuple):
    """All that an answer is given. `sizes` has a domain's sizes by name, for a kernel that takes bare pointers."""

    grid: Any
    block: Any
    args: tuple[Any, ...]
    sizes: dict[str, int]
    usual: tuple[str, ...] = ()  # the sizes in the sheet's C++ signature

    def __str__(self) -> str:
        return f"kernel[{self.grid}, {self.block}]({', '.join(brief(arg, 12) for arg in self.args)})"

    @property
    def blocks(self) -> int:
        return int(np.prod(self.grid))

    @property
    def items(self) -> int:
        return sum(arg.size for arg in self.args if isinstance(arg, np.ndarray))


@dataclass
class GivenCase:
    """A launch that an author's own function made. Their other functions take its arguments in order."""

    call: KernelCall

    @property
    def blocks(self) -> int:
        return self.call.blocks

    @property
    def items(self) -> int:
        return self.call.items

    def apply(self, role: str, function: Rule, args: Sequence[Any] | None = None) -> Any:
        """Call a function on `args`, or else on copies of the arguments as they are before the launch."""
        return call_as(role, function, *(copy.deepcopy(self.call.args) if args is None else args))


@dataclass
class DrawnCase:
    """A launch from a domain. Each size and argument is worked out when it is first wanted, as `case[name]`.

    `wanted` has each extent's row of the plan, or else its value in a list. No value goes beyond `bounds`.
    `raised` names an input, a place in it, and an amount to add to the value that is drawn there.
    """

    domain: Domain
    seed: int
    wanted: Mapping[str, int | list[int]]
    style: str
    bounds: tuple[float, float] = (-math.inf, math.inf)
    raised: tuple[str, int, int] = ("", 0, 0)
    _known: dict[str, Any] = field(default_factory=dict, init=False)

    def __getitem__(self, name: str) -> Any:
        if name not in self._known:
            self._known[name] = self._work_out(name)
        return self._known[name]

    @cached_property
    def call(self) -> KernelCall:
        domain = self.domain
        args = tuple(self[name] for name in domain.arguments)
        sizes = {name: self[name] for name in domain.sizes}
        return KernelCall(self.value(domain.grid), self.value(domain.block), args, sizes, sizes_after(domain))

    @cached_property
    def blocks(self) -> int:
        return int(np.prod(self.value(self.domain.grid)))

    @cached_property
    def items(self) -> int:
        """The same as `call.items`, without drawing the values. Most wrong answers never get to the large cases."""
        return sum(math.prod(self._shape(array)) for array in self.domain.named(KernelArray).values())

    @property
    def extents(self) -> dict[str, list[int]]:
        """What `wanted` must be, to give these very sizes again."""
        return {name: [self[name]] for name in self.domain.extents}

    def value(self, formula: object) -> Any:
        return eval(_compiled(formula), dict(_FUNCTIONS), self) if isinstance(formula, str) else formula  # type: ignore[arg-type]

    def apply(self, role: str, rule: Rule, args: Sequence[Any] | None = None, **more: Any) -> Any:
        """Call a rule on what it names: on `args`, or else on copies of the arguments as they are before the launch."""
        given = dict(zip(self.domain.arguments, args or (), strict=False)) | more
        known = {*given, *self.domain.sizes, *self.domain.arguments, "blocks", "threads"}
        asked = {}
        for name, parameter in inspect.signature(rule).parameters.items():
            if name in known:
                asked[name] = given[name] if name in given else copy.copy(self[name])
            elif parameter.kind == parameter.POSITIONAL_OR_KEYWORD and parameter.default is parameter.empty:
                raise CourseError(
                    f"`{role}` takes {name!r}, which is not a size or an argument of its Domain"
                )
        return rule(**asked)

    def choices(self, name: str) -> Sequence[int]:
        """The values that an extent may have, as far as the check goes."""
        extent = self.domain.extents[name]
        low, high = self.value(extent.low), self.value(extent.high)
        if extent.listed:
            return [each for each in extent.listed if high is None or each <= high]
        tried = self.value(extent.tried)
        return range(low, max(low, tried if high is None else min(high, tried)) + 1)

    def range_of(self, array: InArray) -> tuple[float, float]:
        whole = np.iinfo(array.dtype) if np.dtype(array.dtype).kind in "iu" else np.finfo(array.dtype)  # type: ignore[arg-type]
        low = whole.min if array.low is None else self.value(array.low)
        high = whole.max if array.high is None else self.value(array.high)
        return min(max(low, self.bounds[0]), high), max(min(high, self.bounds[1]), low)

    def _work_out(self, name: str) -> Any:
        size = self.domain.sizes.get(name)
        if isinstance(size, Extent):
            return self._extent(name, size)
        if size is not None:
            return int(self.apply(name, size.rule) if isinstance(size, Derived) else self.value(size))
        if name in ("blocks", "threads"):
            return int(np.prod(self.value(self.domain.grid if name == "blocks" else self.domain.block)))
        return self._array(name, self.domain.arguments[name])  # type: ignore[arg-type]

    def _extent(self, name: str, extent: Extent) -> int:
        choices, wanted = self.choices(name), self.wanted[name]
        if not isinstance(wanted, list):
            length, place, _ = _PLAN[wanted]
            if extent.listed:
                return choices[place % len(choices)]
            return min(max(length(self.value(extent.tile), choices[-1]), choices[0]), choices[-1])
        low, high = self.value(extent.low), self.value(extent.high)
        value = wanted[0] if high is None else min(wanted[0], high)
        return max(each for each in extent.among if each <= value) if extent.among else max(value, low)

    def _shape(self, array: KernelArray) -> tuple[int, ...]:
        return tuple(np.atleast_1d(self.value(array.shape)).tolist())

    def _array(self, name: str, array: KernelArray) -> np.ndarray:
        shape, dtype = self._shape(array), np.dtype(array.dtype)
        rng = np.random.default_rng([self.seed, *name.encode()])
        more: dict[str, Any] = {"rng": rng, "style": self.style}
        rule = array.made if isinstance(array, InArray) else getattr(array, "start", None)
        if isinstance(array, InArray) and (not rule or "drawn" in inspect.signature(rule).parameters):
            low, high = self.range_of(array)
            more["drawn"] = drawn = values.drawn(rng, self.style, dtype, shape, low, high)
            if (raised := self.raised)[0] == name:
                drawn.flat[raised[1]] = min(drawn.flat[raised[1]].item() + raised[2], high)
            rule = rule or (lambda drawn: drawn)
        if not callable(rule):
            # A kernel must not get by with a minimum or a maximum of unknown contents, so those vary.
            unknown = 111 if dtype.kind == "u" or self.style in ("wide", "high") else -111
            return np.full(shape, unknown if rule is None else rule, dtype)
        made = np.array(self.apply(name, rule, **more), dtype, order="C")
        if made.shape != shape:
            raise CourseError(
                f"the rule of {name!r} gives the shape {made.shape}, and its Domain says {shape}"
            )
        return made


KernelCase = GivenCase | DrawnCase


@cache
def _compiled(formula: str) -> CodeType:
    return compile(formula.strip(), "<string>", "eval")


def cases_of(domain: Domain, rng: np.random.Generator) -> list[DrawnCase]:
    """The launches to try, from the smallest. Their sizes are the same under every seed."""
    plans = [(dict(_rows(domain, row)), _PLAN[row][2]) for row in range(len(_PLAN))]
    for edge in domain.edges:
        sizes = {name: [int(value)] for name, value in edge.items() if name != "style"}
        plans.append((dict(_rows(domain, _TURNED[-2])) | sizes, str(edge.get("style", "mixed"))))  # type: ignore[arg-type]
    cases = [DrawnCase(domain, int(rng.integers(2**62)), wanted, style) for wanted, style in plans]
    return sorted(cases, key=lambda case: case.items)


def _rows(domain: Domain, row: int) -> Iterator[tuple[str, int]]:
    """Each extent's row of the plan. In the two longest launches, the choices after the first go the other way."""
    for has_choices in (False, True):
        alike = [name for name, extent in domain.extents.items() if bool(extent.listed) == has_choices]
        for turn, name in enumerate(alike):
            if row in _TURNED:
                yield name, _TURNED[(_TURNED.index(row) + 2 * turn) % len(_TURNED)]
            elif row > _TURNED[-1] and has_choices and turn % 2:
                yield name, 2 * len(_PLAN) - 3 - row
            else:
                yield name, row
