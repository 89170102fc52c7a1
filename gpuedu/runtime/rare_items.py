"""Finds the items that a sample would miss: those that an operator treats specially, however few they are.

The result is a table with a row of SLOTS positions for each kind of item. Slot s holds a position p for which `p %
SLOTS == s`, or 0 if there is none. The first and last items are left out, since a check always tries those.
"""

from collections.abc import Sequence

import numpy as np

from gpuedu.engines.cpu import Cpu
from gpuedu.errors import OperatorError
from gpuedu.interfaces import Item, Items
from gpuedu.memory.buffers import Buffer
from gpuedu.memory.items import bundle, leaves
from gpuedu.operators.compiling import program_for
from gpuedu.operators.formulas.evaluation import TermsOf, evaluate, leaf_columns
from gpuedu.operators.formulas.special_values import MOST_TESTS
from gpuedu.operators.formulas.terms import BOOL, LEFT, Formula, Term, formula_of
from gpuedu.operators.functions import Routine
from gpuedu.runtime.copying import copy_items, fetch_items
from gpuedu.runtime.indexing import Length
from gpuedu.runtime.job import Job
from gpuedu.runtime.sequences import Constant, Sink, Transformed

SLOTS = 8
# The host reads STRETCH items at a time. It looks for unusual items in STRETCHES such parts of the input.
STRETCH, STRETCHES = 2**16, 4
_INT64 = np.dtype(np.int64)


def formula_for(function: Routine) -> Formula:
    """Return a routine's program as one expression. If it does not compile, the formula has only its items' fields."""
    try:
        program = program_for(function, function.takes, function.dtype)
    except OperatorError:
        program = None
    return formula_of(program, function.takes[0], len(function.takes))


def in_python(job: Job) -> bool:
    """Whether a job's law checks run as plain Python. They do on `sim`, as they are not a stage of the algorithm."""
    return job.engine.plain or job.engine.name == "sim"


class _Noting(Sink):
    """An output for the tests' answers on item i. It stores i in a free slot. Threads may race, and any may win."""

    def __setitem__(self, i: int, answers: Item) -> None:
        for test, passed in enumerate(answers):
            slot = test * SLOTS + (np.int64(i) & (SLOTS - 1))
            if passed and self.found[slot] == 0 and 0 < i < self.size.value - 1:
                self.found[slot] = i


class NoneFound(Constant):
    """The table for an input that has no rare items."""

    def __init__(self, tests: Sequence[Term]) -> None:
        super().__init__(np.int64(0), _INT64)
        self._size = len(tests) * SLOTS

    def __len__(self) -> int:
        return self._size


def find_rare(job: Job, items: Items, size: int, formula: Formula, tests: Sequence[Term]) -> Buffer:
    """Look at every item, and return the table for `tests`.

    If the host can read the items, each of their leaves gets a row too, for items that are unusual in that leaf.
    """
    if in_python(job) or (isinstance(items, Buffer) and not items.on_gpu):
        return Buffer.of(find_on_host(job, items, size, formula, tests).ravel())
    found = job.empty(len(tests) * SLOTS, _INT64, "rare items", zeroed=True)
    if tests:
        answers = bundle(*[BOOL] * len(tests))
        testing = Routine(TermsOf(tests, formula.dtype), (items.dtype,), answers)
        noting = _Noting(found=found, size=Length(size), dtype=answers)
        copy_items(job.engine, Transformed(testing, items), noting, size)
    return found


def find_on_host(job: Job, items: Items, size: int, formula: Formula, tests: Sequence[Term]) -> np.ndarray:
    """`find_rare` with NumPy, which has nothing to compile. A leaf is unusual if the middle item's differs from it."""
    engine = Cpu(0) if in_python(job) else job.engine
    starts = range(0, size, STRETCH)
    some = starts[:: -(-len(starts) // STRETCHES)]
    # Plain Python takes microseconds over each item of a lazy sequence, and such a sequence may have billions.
    wanted = starts if tests and (isinstance(items, Buffer) or not engine.plain) else some
    usual = leaf_columns(fetch_items(engine, items, range(size // 2, size // 2 + 1)))
    rows = min(len(leaves(items.dtype)), MOST_TESTS)
    found = np.zeros((len(tests) + rows, SLOTS), _INT64)
    for start in wanted:
        columns = leaf_columns(fetch_items(engine, items, range(start, min(size, start + STRETCH))))
        masks = evaluate(tests, dict(zip(formula.leaves[LEFT], columns, strict=True)))
        if start in some:
            differs = [column != own for column, own in zip(columns, usual, strict=True)]
            masks += [np.any(differs[row::rows], axis=0) for row in range(rows)]
        for slots, mask in zip(found, masks, strict=False):
            if not slots.all():
                positions = start + np.flatnonzero(mask)[:1024]
                positions = positions[(positions > 0) & (positions < size - 1)][::-1]
                fresh = positions[slots[positions % SLOTS] == 0]
                slots[fresh % SLOTS] = fresh
    return found
