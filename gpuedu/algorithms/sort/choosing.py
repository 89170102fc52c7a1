"""Chooses between a radix sort and a merge sort, and gives the reason in terms of the caller's own code.

The choice rests on the comparator's formula, which is its compiled program as one expression. A term is a part of
that expression. See `gpuedu.operators.formulas`.
"""

from functools import lru_cache
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from gpuedu.algorithms.radix_sort.digits import KeyPart, parts_of_key
from gpuedu.algorithms.radix_sort.plan import has_long_lines
from gpuedu.interfaces import Comparator, Item
from gpuedu.memory.items import bundle, family, leaves
from gpuedu.operators.compiler.real import EXACT
from gpuedu.operators.formulas.evaluation import TermsOf
from gpuedu.operators.formulas.keys import prove_keys
from gpuedu.operators.formulas.ranges import Range, ranges_of
from gpuedu.operators.formulas.terms import BOOL, LEFT, Formula, Term, beneath
from gpuedu.operators.formulas.wording import worded
from gpuedu.operators.functions import Routine
from gpuedu.operators.fused import Fused
from gpuedu.runtime.copying import copy_items
from gpuedu.runtime.law_checks import gives_bool
from gpuedu.runtime.rare_items import formula_for, in_python
from gpuedu.runtime.sequences import Sink, Transformed
from gpuedu.runtime.sorting import Sorting
from gpuedu.runtime.tiles import tile_count

DIGIT_BITS = 8
MOST_PASSES = 12  # if a radix sort needs more passes than this, a merge sort of the whole array is faster


class _Keyed(NamedTuple):
    """The parts of a key for a radix sort, and a phrase that describes each part in a trace."""

    parts: list[KeyPart]
    phrases: list[str]


class _Of(Fused):
    """Computes `terms` from an item, or from `key_of(item)`. With `alone`, it returns the only term and not a tuple."""

    def __call__(self, item: Item) -> Item:
        values = self.terms(item if self.key_of is None else self.key_of(item))
        return values[0] if self.alone else values


class _NotingAny(Sink):
    """Sets `note[0]` to 1 if any answer is true. Threads may race to do so, but they all write the same value."""

    def __setitem__(self, i: int, answers: Item) -> None:
        if any(answers) and self.note[0] == 0:
            self.note[0] = np.int32(1)


def choose_sort(sorting: Sorting, less: Comparator | None, descending: bool) -> tuple[list[KeyPart], str]:
    """Return the parts of the key for a radix sort, and the reason. An empty list of parts means a merge sort."""
    of_key = None if sorting.key is None else formula_for(sorting.key)
    if less is None:
        name = "x" if sorting.key is None else _first_parameter(sorting.key.function.function)
        parts, phrases = _in_numpys_order(sorting.key_dtype, of_key, name, descending)
        if not parts:
            return [], f"keys of {sorting.key_dtype} cannot be cut into digits"
        return _if_few_passes(sorting, parts, f"you sort by {', and then by '.join(phrases)}")

    function = sorting.job.operator(less)
    if not gives_bool(function, sorting.key_dtype):
        return [], "your comparator does not compile to a function that returns a bool"
    formula = formula_for(Routine(function, (sorting.key_dtype,) * 2, BOOL))
    keys, unless, why_not = prove_keys(formula)
    if why_not:
        return [], f"your comparator {why_not}"
    terms = [key.term for key in keys]
    if any(term.dtype.itemsize > 8 for term in terms):
        return [], "your comparator compares numbers of more than 64 bits"
    rounded = [term.detail for term in beneath(terms) if term.op == "math" and term.detail not in EXACT]
    if rounded and in_python(sorting.job):
        return (
            [],
            f"your comparator calls {rounded[0]}, which plain Python may round differently from its program",
        )

    parts, phrases = _as_compared(formula, of_key, _first_parameter(less), descending)
    parts, why = _if_few_passes(sorting, parts, f"your comparator compares {', and then '.join(phrases)}")
    if parts and unless and _any_item_passes(sorting, _of(unless, formula, sorting.key)):
        return [], f"{why}, but for some item that is NaN, which has no order, or cannot be worked out"
    if (
        parts
        and sorting.job.recorder
        and (len(terms) > 1 or terms[0].op != "leaf" or sorting.key_dtype.names)
    ):
        sorting.shown_key = _of(terms, formula, sorting.key, alone=len(terms) == 1)
    return parts, why


def _first_parameter(function: Any) -> str:
    has_one = isinstance(function, FunctionType) and function.__code__.co_argcount
    return function.__code__.co_varnames[0] if has_one else "a"  # type: ignore[no-any-return]


def _of(terms: Any, formula: Formula, key: Routine | None, alone: bool = False) -> Routine:
    function = _Of(terms=TermsOf(terms, formula.dtype), key_of=key, alone=alone)
    gives = terms[0].dtype if alone else bundle(*(term.dtype for term in terms))
    return Routine(function, (formula.dtype,) if key is None else key.takes, gives)


def _key_ranges(of_key: Formula | None) -> list[Range | None]:
    """Return the range of each integer in the result of `key=`. The list is empty if there is no `key=`."""
    return [] if of_key is None else list(map(ranges_of(of_key.terms, {}).get, of_key.results))


@lru_cache(maxsize=256)
def _in_numpys_order(dtype: np.dtype, of_key: Formula | None, name: str, descending: bool) -> _Keyed:
    if dtype.kind == "V" and family(dtype) != "f" and dtype.names is None:
        return _Keyed([], [])
    parts = parts_of_key(dtype, descending)
    if any(family(part.dtype) not in "biufmM" or part.dtype.itemsize > 8 for part in parts):
        return _Keyed([], [])
    if of_key is None or not len(of_key.results) == len(parts) == len(leaves(dtype)):
        return _Keyed(parts, [f"keys of {dtype}" if dtype.names is None else "each field in turn"])
    return _narrowed(parts, of_key.results, _key_ranges(of_key), of_key.dtype, name)


@lru_cache(maxsize=256)
def _as_compared(formula: Formula, of_key: Formula | None, name: str, descending: bool) -> _Keyed:
    known = {leaf: own for leaf, own in zip(formula.leaves[LEFT], _key_ranges(of_key), strict=False) if own}
    keys = prove_keys(formula).keys
    ranges = ranges_of(formula.all_terms(), known)
    terms = [_unwidened(key.term) for key in keys]
    parts = [
        KeyPart.whole(_of([term], formula, None, alone=True), term.dtype, key.descending != descending)
        for term, key in zip(terms, keys, strict=True)
    ]
    return _narrowed(parts, terms, list(map(ranges.get, terms)), formula.dtype, name)


def _unwidened(term: Term) -> Term:
    """Remove the conversions to a wider float. The narrower float has the same order, and needs fewer passes."""
    widens = term.op == "convert" and term.dtype.itemsize > term.args[0].dtype.itemsize
    return (
        _unwidened(term.args[0])
        if widens and family(term.dtype) == family(term.args[0].dtype) == "f"
        else term
    )


def _narrowed(
    parts: list[KeyPart], terms: list[Term], ranges: list[Range | None], dtype: np.dtype, name: str
) -> _Keyed:
    narrowed, phrases = [], []
    for part, term, own in zip(parts, terms, ranges, strict=True):
        narrowed.append(part.within(*own) if own else part)
        size = f"{len(part.bits)} bit{'s' if len(part.bits) > 1 else ''}"
        if own and narrowed[-1] is not part:
            is_exact = term.origin and term.origin[0] is np.remainder and term.origin[1][0].op == "leaf"
            size = f"{'' if is_exact else 'at most '}{own[1] - own[0] + 1:,} values"
        phrases.append(f"the key `{worded(term, dtype, name)}`, which has {size}")
    return _Keyed(narrowed, phrases)


def _if_few_passes(sorting: Sorting, parts: list[KeyPart], why: str) -> tuple[list[KeyPart], str]:
    passes, most = sum(max(1, tile_count(len(part.bits), DIGIT_BITS)) for part in parts), MOST_PASSES
    if lines := sorting.lines if sorting.lines.segments else None:
        if not has_long_lines(sorting):  # the line's number is one more part of the key
            passes += tile_count((lines.count - 1).bit_length(), DIGIT_BITS)
        most = lines.length.bit_length() // 4  # a shorter line is quicker to merge
    if passes <= most:
        return parts, why
    along = " over the whole array, where merging stays inside each line" if lines else ""
    return [], f"{why}, but a radix sort would need {passes} passes{along}"


def _any_item_passes(sorting: Sorting, tests: Routine) -> bool:
    """Whether any of the bools that `tests` returns is true, for any of the keys."""
    job = sorting.job
    if in_python(job):
        with np.errstate(all="ignore"):
            return any(any(tests.function(sorting.keys[i])) for i in range(sorting.size))
    # The note is set in the GPU's own memory, since every thread may read it, and then copied to the host's.
    found, note = (
        job.empty(1, np.dtype(np.int32), "found", zeroed=True),
        job.engine.notes(1, np.dtype(np.int32), "note"),
    )
    copy_items(
        job.engine, Transformed(tests, sorting.keys), _NotingAny(note=found, dtype=tests.dtype), sorting.size
    )
    copy_items(job.engine, found, note, 1)
    seen: list[np.ndarray] = []
    job.check_notes(note, seen.append)
    job.settle()
    return bool(seen)
