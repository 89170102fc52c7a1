"""Trying a law on thousands of triples on the GPU, which takes microseconds.

A screen only raises doubts. If it has one, the slow check in plain Python decides, and finds the witness.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from gpuedu.interfaces import Item, Items
from gpuedu.memory.buffers import Buffer
from gpuedu.memory.sizes import plain
from gpuedu.operators.functions import Operator, Routine
from gpuedu.operators.fused import Fused
from gpuedu.runtime.job import Job
from gpuedu.runtime.orders import parts_of
from gpuedu.runtime.riders import Rider
from gpuedu.runtime.sequences import Permuted, Sequence

TRIPLES = 8192
_BOOL, _INT64 = np.dtype(bool), np.dtype(np.int64)


class _Places(Sequence):
    """Entries 4k to 4k + 2 are where triple k lies. Even triples are neighbours; odd ones span the input."""

    def __init__(self, size: int) -> None:
        super().__init__(size=np.uint64(plain(size)), dtype=_INT64)
        self.words = (size,)  # so that a replay can pass another

    def __getitem__(self, i: int) -> Item:
        k, member = np.uint64(np.int64(i) >> 2), np.uint64(np.int64(i) & 3)
        spans = k & 1 == 1
        mixed = (np.uint64(i) if spans else k) * 0x9E3779B97F4A7C15
        mixed = (mixed ^ (mixed >> 32)) * 0x9E3779B97F4A7C15 >> 11
        if spans:
            return np.int64(member * (self.size // 3) + mixed % (self.size // 3))
        return np.int64(member + (self.size - 3 if k == 2 else mixed % (self.size - 2)))


@lru_cache(maxsize=256)
def _agreement(dtype: np.dtype) -> Operator:
    """Whether two results agree: floats to half of their digits, measured against the largest number in play."""
    parts = tuple(
        (get, own.type(np.finfo(own).eps ** 0.5) if own.kind == "f" else None) for get, own in parts_of(dtype)
    )

    def agree(left: Item, right: Item, a: Item, b: Item, c: Item) -> Item:
        same = np.True_
        for get, tolerance in parts:
            x, y = get(left), get(right)
            if tolerance is None:
                same &= x == y
            else:
                largest = np.maximum(np.maximum(abs(x), abs(get(a))), np.maximum(abs(get(b)), abs(get(c))))
                near = np.isfinite(largest) & (abs(x - y) <= tolerance * largest)
                same &= (x == y) | ((x != x) & (y != y)) | near
        return same

    return Operator(agree)


class _Associative(Fused):
    def __call__(self, k: int) -> Item:
        a, b, c = self.triples[4 * k], self.triples[4 * k + 1], self.triples[4 * k + 2]
        if self.init is not None and k & 6 == 6:  # it is applied once, on the left
            a, b, c = self.init[0], a, b
        return self.agree(self.op(self.op(a, b), c), self.op(a, self.op(b, c)), a, b, c)


class _WeakOrder(Fused):
    """In a strict weak order, one item goes before another exactly when fewer items go before it."""

    def __call__(self, k: int) -> Item:
        a, b, c = self.triples[4 * k], self.triples[4 * k + 1], self.triples[4 * k + 2]
        ab, ba, bc, cb = self.less(a, b), self.less(b, a), self.less(b, c), self.less(c, b)
        ac, ca = self.less(a, c), self.less(c, a)
        x, y, z = np.int32(ba) + np.int32(ca), np.int32(ab) + np.int32(cb), np.int32(ac) + np.int32(bc)
        rising = (ab == (x < y)) & (bc == (y < z)) & (ac == (x < z))
        falling = (ba == (y < x)) & (cb == (z < y)) & (ca == (z < x))
        return rising & falling & ~self.less(a, a)


class _Trial(Fused):
    """Notes a triple's number if the law seems broken on it. Any one such number will do."""

    def __call__(self, k: int) -> None:
        if not self.holds(k):
            self.notes[1] = np.int32(k + 1)


# It is given the triple in doubt, or no items if the operator failed on one.
LookCloser = Callable[[list[Item]], None]


def _screen(job: Job, law: Fused, look_closer: LookCloser) -> None:
    notes = job.engine.notes(2, np.dtype(np.int32), "notes")  # an operator's failure, and a doubt
    trial = Routine(_Trial(holds=law, notes=notes), (_INT64,), None)
    vars(trial)["failures"] = notes
    job.send_rider()
    job.rider = Rider(TRIPLES, trial)

    def explain(found: np.ndarray) -> None:
        first = 4 * (int(found[1]) - 1)
        triple = Buffer.of(job.fetch(law.triples, range(first, first + 3))) if found[1] else ()
        look_closer([triple[i] for i in range(len(triple))])

    job.check_notes(notes, explain)


def _triples(items: Items, size: int) -> Items:
    return Permuted(items, _Places(size))


def screen_operator(
    job: Job, op: Routine, items: Items, size: int, init: Items | None, then: LookCloser
) -> None:
    """Have the job call `then` if `op` may not be associative on these items, of which there are at least 3."""
    _screen(
        job, _Associative(triples=_triples(items, size), op=op, init=init, agree=_agreement(op.dtype)), then
    )


def screen_order(job: Job, less: Fused, keys: Items, size: int, then: LookCloser) -> None:
    """Have the job call `then` if `less`, which gives a bool, may not be a strict weak order on these keys."""
    _screen(job, _WeakOrder(triples=_triples(keys, size), less=Routine(less, (keys.dtype,) * 2, _BOOL)), then)
