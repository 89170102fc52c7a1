"""Which items does an operator or a comparator treat specially? A law that holds for all others may fail for those."""

from functools import lru_cache, partial, reduce

import numpy as np

from gpuedu.memory.items import family
from gpuedu.operators.formulas.terms import BOOL, BOTH, COMPARISONS, LEFT, Formula, Term, beneath

MOST_TESTS = 24


@lru_cache(maxsize=256)
def special_tests(formula: Formula) -> tuple[Term, ...]:
    """Tests on one item, each of which picks out a kind of item that the function treats in its own way.

    A condition on one item, such as `b == -999` or `b.flag`, gives two tests, since either answer may be the rare one.
    A function that compares floats or takes functions of them also has tests for NaN and the two infinities.
    """
    tests = []
    for condition in _conditions(formula):
        tests += [condition, formula.term("xor", BOOL, condition, formula.constant(np.True_))]
    for number in map(formula.widened, _floats(formula)):
        infinities = [formula.constant(number.dtype.type(limit)) for limit in (np.inf, -np.inf)]
        tests += [formula.term("!=", BOOL, number, number)]
        tests += [formula.term("==", BOOL, number, infinity) for infinity in infinities]
    return _at_most(MOST_TESTS, list(dict.fromkeys(tests)), formula)


@lru_cache(maxsize=256)
def not_finite_test(formula: Formula) -> Term | None:
    """One test for all the special items, if they are just NaN and the infinities, which most arrays lack."""
    tests = special_tests(formula)
    return _at_most(1, list(tests), formula)[0] if tests and not _conditions(formula) else None


def _conditions(formula: Formula) -> list[Term]:
    used = {arg for term in formula.terms for arg in term.args} | set(formula.failures)
    found = [term for term in formula.terms if term.dtype == BOOL and (term.op != "leaf" or term in used)]
    for term in formula.terms:
        # In `min(a, b) == -999`, either item may be the one that meets the constant.
        if term.op in COMPARISONS and term.reads == BOTH and not all(arg.reads for arg in term.args):
            left, right = map(_choices, term.args)
            found += [formula.term(term.op, BOOL, a, b) for a in left for b in right]
    return list(dict.fromkeys(term.of_left for term in found if term.of_one_item))


def _choices(term: Term) -> list[Term]:
    """The values that a term chooses among. It is the only one, unless it is a choice that reads both items."""
    found = [term]
    for each in found:
        if each.op == "select" and each.reads == BOTH:
            found += [arg for arg in each.args[1:] if arg not in found]
    return found


def _floats(formula: Formula) -> list[Term]:
    """The floats of one item that reach a comparison or a function. With no program to read, all of its floats."""
    found = formula.leaves[LEFT]
    if formula.results or len(formula.terms) > 2 * len(found):
        tricky = [term for term in formula.terms if term.op in (*COMPARISONS, "math")]
        operands = [arg for term in tricky for arg in term.args if family(arg.dtype) == "f"]
        sources = beneath(operands)
        if all(term.op != "unknown" for term in sources):
            found = [term for term in sources if term.op == "leaf"]
        found = found + [term for term in operands if term.of_one_item and term.op != "convert"]
    return list(dict.fromkeys(term.of_left for term in found if family(term.dtype) == "f"))


def _at_most(count: int, tests: list[Term], formula: Formula) -> tuple[Term, ...]:
    """Join tests with `or` if there are too many. An even count never joins a condition to its own opposite."""
    either = partial(formula.term, "or", BOOL)
    return tuple(reduce(either, tests[k::count]) for k in range(min(count, len(tests))))
