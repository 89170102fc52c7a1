"""A checked reduce that looks for NaN as it goes. This changes only the time, so a first reading can skip it.

If an operator compares floats, the law check needs to know where any NaN or infinity is (see `rare_items`). That
search reads every item, and so would double a reduce's time. Here each total says whether it has met such an item,
and the search is made only if the last total has.
"""

from collections.abc import Callable

import numpy as np

from gpuedu.interfaces import Item, Items
from gpuedu.memory.items import bundle, packed_size
from gpuedu.operators.formulas.evaluation import TermsOf
from gpuedu.operators.formulas.special_values import not_finite_test
from gpuedu.operators.functions import Routine
from gpuedu.operators.fused import Fused
from gpuedu.runtime.accumulators import Accumulator, applying_init
from gpuedu.runtime.job import Job, NeedsThePlan
from gpuedu.runtime.law_checks import commutes, require_associative
from gpuedu.runtime.rare_items import formula_for, in_python
from gpuedu.runtime.sampling import IN_FULL_UP_TO
from gpuedu.runtime.sequences import Transformed

Rounds = Callable[[Items, Routine, Items], None]  # `rounds(items, op, last)` leaves the total in `last[0]`
MOST_BYTES = 32  # of an item. With a flag, a tile of larger ones might not fit in shared memory


class _NanWins(Fused):
    def __call__(self, a: Item, b: Item) -> Item:
        return np.where((a != a) | (b != b), a + b, self.op(a, b))


class _WithFlag(Fused):
    def __call__(self, item: Item) -> Item:
        return item, self.test(item)[0]


class _KeepingFlags(Fused):
    def __call__(self, a: Item, b: Item) -> Item:
        return self.op(a[0], b[0]), a[1] | b[1]


def checked_total(job: Job, accumulator: Accumulator, n: int, rounds: Rounds) -> Item:
    """Check the law and return the total; or return None if the usual path must be taken."""
    op = accumulator.op
    if in_python(job) or job.recorder or n <= IN_FULL_UP_TO or commutes(op):
        return None
    if formula_for(op).picks_an_extreme and op.dtype.kind == "f":
        return _extreme(job, accumulator, rounds)
    # The host's search does more: it also looks for items that are merely unusual.
    if job.engine.on_gpu and packed_size(op.dtype) <= MOST_BYTES:
        return _flagged(job, accumulator, n, rounds)
    return None


def _extreme(job: Job, accumulator: Accumulator, rounds: Rounds) -> Item:
    """Only a NaN can make `max` or `min` not associative. So they need no trial, and a NaN serves as its own flag."""
    engine, (items, op, init) = job.engine, accumulator
    rounds(items, Routine(_NanWins(op=op), op.takes, op.dtype), last := engine.small(1, op.dtype, "total"))
    after_init = applying_init(job, op, init)

    def total() -> Item:
        if (value := engine.fetch(last)[0]) != value:
            raise NeedsThePlan
        return after_init(value)

    try:
        return engine.on_host(total)
    except NeedsThePlan:
        engine.never_replay()
        return None


def _flagged(job: Job, accumulator: Accumulator, n: int, rounds: Rounds) -> Item:
    engine, (items, op, init) = job.engine, accumulator
    if (test := not_finite_test(formula_for(op))) is None:
        return None
    pair = bundle(op.dtype, np.dtype(bool))
    pairs = Transformed(Routine(_WithFlag(test=TermsOf([test], op.dtype)), (op.dtype,), pair), items)
    last = engine.small(1, pair, "total")
    require_associative(job, accumulator, n, search=False)
    rounds(pairs, Routine(_KeepingFlags(op=op), (pair, pair), pair), last)
    job.settle()
    engine.wait()
    values, flags = last.owner["f0"], last.owner["f1"]
    if searches := bool(flags[0]):  # a replay of this call will search too, whatever its items are
        require_associative(job, accumulator, n)
        job.settle()
    after_init = applying_init(job, op, init)

    def total() -> Item:
        engine.wait()
        if flags[0] and not searches:
            raise NeedsThePlan
        return after_init(values[0])

    return engine.on_host(total)
