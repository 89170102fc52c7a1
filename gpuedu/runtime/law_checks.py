"""Tries an operator's laws on the caller's own items: associativity, or for a comparator a strict weak order.

A small input is tried in plain Python. A large input is screened: compiled code tries thousands of triples (see
`compiled_law_trials`), and plain Python looks again at any that seem to fail. A witness is the items that break a
law.
"""

from __future__ import annotations

from itertools import groupby
from typing import Any

import numpy as np

from gpuedu.errors import LawError, OperatorError
from gpuedu.interfaces import ArrayLike, BinaryOp, Comparator, Item, Items
from gpuedu.operators.comparator_laws import check_order
from gpuedu.operators.compiling import infer
from gpuedu.operators.formulas.special_values import special_tests
from gpuedu.operators.functions import Routine
from gpuedu.operators.fused import Fused
from gpuedu.operators.laws import Report
from gpuedu.operators.operator_laws import ALL_TRIPLES_UP_TO, check_all, check_associative, in_input_order
from gpuedu.runtime.accumulators import Accumulator, accumulate, constant
from gpuedu.runtime.compiled_law_trials import Associative, WeakOrder, screen
from gpuedu.runtime.inputs import Given, take
from gpuedu.runtime.job import Job
from gpuedu.runtime.rare_items import SLOTS, NoneFound, find_rare, formula_for, in_python
from gpuedu.runtime.sampling import IN_FULL_UP_TO, sample, varied_sample
from gpuedu.runtime.sequences import Sequence
from gpuedu.runtime.triples import COMMON, Triples

SAMPLE = 32  # keys of a larger input, of which every pair is compared
# A turn is one triple from each source (see `triples`). Plain Python tries the first turns itself, with a stricter
# tolerance than the screen has. Where there is no screen, it tries more turns.
TURNS, TURNS_UNSCREENED, TURNS_FOR_RARE = 3, 16, 48
_ASSOCIATIVE = (
    *(np.add, np.multiply, np.minimum, np.maximum, np.fmin, np.fmax, np.gcd, np.logaddexp, np.hypot),
    *(np.bitwise_and, np.bitwise_or, np.bitwise_xor, np.logical_and, np.logical_or, np.logical_xor),
)


class _SegmentStarts(Sequence):
    def __getitem__(self, i: int) -> Item:
        return self.segment(np.int64(i))[0]


def commutes(op: Routine) -> bool:
    """Whether an operator is known to be both associative and commutative."""
    if op.function.function in _ASSOCIATIVE:
        return True
    formula = formula_for(op)
    return formula.is_plainly_associative or (formula.picks_an_extreme and op.dtype.kind in "biu")


def require_associative(
    job: Job, accumulator: Accumulator, size: int, segment: Fused | None = None, search: bool = True
) -> None:
    """Make the job fail with a LawError if a trial shows that the operator is not associative.

    The trials keep the items in the input's order. If only items of one segment are combined, `segment(i)` gives the
    start and the stop of item i's segment. Without `search`, the trials take it that there are no rare items.
    """
    items, op, init = accumulator
    if not size or commutes(op):
        return
    formula = formula_for(op)
    tests = special_tests(formula)
    if size <= IN_FULL_UP_TO:
        _try_in_full(job, accumulator, size, segment)
        if size <= ALL_TRIPLES_UP_TO or not tests:
            return
    found: Items = find_rare(job, items, size, formula, tests) if search else NoneFound(tests)
    triples = Triples(items, size, found, segment, None if init is None else constant(init, op.dtype))
    if not job.engine.on_gpu:
        for numbers in _for_python(job, triples, len(tests), size > IN_FULL_UP_TO):
            with np.errstate(all="ignore"):
                cases = [triples[k] for k in numbers]
            check_associative(op, [case[:3] for case in cases if case[3]]).require()
    if not in_python(job):
        screen(job, Associative(op=op), triples, lambda triple: check_associative(op, [triple]).require())


def _try_in_full(job: Job, accumulator: Accumulator, size: int, segment: Fused | None) -> None:
    items, op, init = accumulator
    values = sample(job, items, size, size)
    starts = segment and sample(job, _SegmentStarts(segment=segment, dtype=np.dtype(np.int64)), size, size)

    def check() -> None:
        seen = values()
        labels = starts() if starts else [0] * len(seen)
        for _, places in groupby(range(len(seen)), labels.__getitem__):
            own = [seen[place] for place in places]
            check_associative(op, in_input_order(own, 200 * len(own) // len(seen), init)).require()

    job.check(check)


def _for_python(job: Job, triples: Triples, tests: int, is_large: bool) -> list[list[int]]:
    """Return the numbers of the triples that plain Python tries. Each list gets its own retries in high precision."""
    step, unscreened = triples.sources, in_python(job)
    turns = 0 if not is_large else TURNS_UNSCREENED if unscreened else TURNS
    lists = [[turn * step + source for turn in range(turns) for source in range(COMMON)]]
    for kind in range(triples.kinds if unscreened else 0):
        if triples.found.owner[kind * SLOTS : (kind + 1) * SLOTS].any():
            lists.append(list(range(COMMON + kind, step * (TURNS_FOR_RARE if kind < tests else turns), step)))
    return lists


def require_order(job: Job, less: Any, keys: Items, size: int) -> None:
    """Have the job fail with a LawError if `less` is seen not to be a strict weak order."""
    routine = _comparing(less, keys)
    if size <= IN_FULL_UP_TO or (job.engine.on_gpu and not gives_bool(less, keys.dtype)):
        values = sample(job, keys, size, SAMPLE)
        job.check(lambda: check_order(less, values()).require())
    elif not job.engine.on_gpu:
        check_order(less, varied_sample(job, keys, size, SAMPLE, routine)).require()
    if size > IN_FULL_UP_TO and not in_python(job):
        formula = formula_for(routine)
        triples = Triples(keys, size, find_rare(job, keys, size, formula, special_tests(formula)), None, None)
        screen(job, WeakOrder(less=routine), triples, lambda triple: check_order(less, triple).require())


def _comparing(less: object, keys: Items) -> Routine:
    return Routine(less, (keys.dtype, keys.dtype), np.dtype(bool))


def gives_bool(less: Fused, dtype: np.dtype) -> bool:
    """Whether a comparator compiles for keys of `dtype`, and returns a bool."""
    try:
        return infer(less, (dtype, dtype)) == np.bool_
    except OperatorError:  # the check in plain Python explains it better
        return False


def _job_for(given: Given, name: str) -> Job:
    # A check runs the operator in plain Python, so it need not compile: hence a size of 0.
    return Job(name, "cuda" if given.on_gpu else "cpu", 0, given)


def check_comparator(less: Comparator, items: ArrayLike) -> Report:
    """Try whether `less` is a strict weak order: on all pairs and triples of up to 256 items.

    Parameters
    ----------
    less : function of two items
    items : array
        The values to try. Of more than 256, a sample is taken.

    Returns
    -------
    Report
        If `.ok` is false, `.witness` holds the values, and `.law` is "bool", "irreflexive", "asymmetric",
        "transitive", "transitive ties" or "nan".

    Raises
    ------
    OperatorError
        If `less` fails on an item.

    Examples
    --------
    >>> ge.check_comparator(lambda a, b: a <= b, [1, 2, 3]).law
    'irreflexive'
    """
    given = take(items, "items")
    with _job_for(given, "check_comparator") as job:
        keys, size = job.read(given), given.size
        function = job.operator(less)
        return check_order(function, varied_sample(job, keys, size, 256, _comparing(function, keys)))


def check_operator(op: BinaryOp, items: ArrayLike, identity: Item = None) -> Report:
    """Try whether `op` is associative, whether it commutes, and whether `identity` is its identity.

    A difference that rounding explains is no failure.

    Parameters
    ----------
    op : function of two items
    items : array
        The values to try. Of more than 128, a sample is taken.
    identity : item, optional

    Returns
    -------
    Report
        If `.ok` is false, `.witness` holds the values, and `.law` is "associative" or "identity".

    Raises
    ------
    OperatorError
        If `op` fails on an item.

    Examples
    --------
    >>> ge.check_operator(lambda a, b: a - b, [8, 4, 2]).law
    'associative'
    """
    given = take(items, "items")
    with _job_for(given, "check_operator") as job:
        source, size = job.read(given), given.size
        own, combine, start = accumulate(job, source, size, op, identity, None)
        return check_all(combine, varied_sample(job, own, size, 128, combine), start, 2000)


def explain_disagreement(job: Job, less: Comparator, keys: Items, size: int) -> LawError:
    """Return the error for a merge whose cuts disagree, though the sample passed. It tries a larger sample first."""
    report = check_order(less, varied_sample(job, keys, size, 256, _comparing(less, keys)))
    if not report.ok:
        return LawError(report.message, report.law, report.witness)
    return LawError(
        "The comparator contradicted itself during the merge: two threads' shares overlapped or left a gap, so "
        "items would have been doubled or lost. It passed on a sample, so the cause is a rare key, or an answer "
        "that changes from call to call.\nTry ge.check_comparator on the extreme keys, or sort with key= instead.",
        "consistent cuts",
    )
