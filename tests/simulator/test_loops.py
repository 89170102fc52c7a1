"""A loop that ends is left to run, one that waits lets others run, and one that cannot end is reported."""

import ast

import numpy as np
import pytest

import gpuedu as ge
from gpuedu import cuda
from gpuedu.simulator.python.liveness import live_in_loops
from gpuedu.simulator.python.source import assigned_in


def test_two_million_turns_in_one_block_are_fine():
    def kernel(out):
        x, y = cuda.grid(2)
        for k in range(2048):
            out[y, x] += k

    ge.simulate(kernel, 1, (32, 32), out := np.zeros((32, 32))).check()
    assert (out == 2047 * 1024).all()


def forgets_to_count(a):
    k = 0
    while k < 10:
        a[cuda.grid(1)] += 1


def counts_the_wrong_way(a):
    k = 0
    while k < 10:
        k -= 1


def steps_over_its_end(a):
    k = 1
    while k != 10:
        k += 2


def doubles_zero(a):
    stride = 0
    while stride < 256:
        cuda.syncthreads()
        stride *= 2


def waits_for_nobody(a):
    while a[cuda.grid(1)] == 0:
        pass


def never_unlocks(a):
    while cuda.atomic.cas(a, 0, 0, 1) != 0:
        pass


def searches_badly(a):
    low, high = 0, len(a)
    while low < high:
        middle = (low + high) // 2
        if a[middle] < 1:
            low = middle
        else:
            high = middle


ENDLESS = [
    forgets_to_count,
    counts_the_wrong_way,
    steps_over_its_end,
    doubles_zero,
    waits_for_nobody,
    never_unlocks,
]


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("blocks", [1, 4096])
@pytest.mark.parametrize("kernel", [*ENDLESS, searches_badly])
def test_a_loop_that_cannot_end_is_reported(kernel, blocks, seed):
    (finding,) = ge.simulate(kernel, blocks, 64, np.zeros(64 * blocks, np.int32), seed=seed).findings
    assert finding.kind == "step-limit" and finding.source.startswith("while")


def test_a_step_limit_counts_the_turns_of_a_blocks_threads():
    def kernel():
        for _ in range(100):
            cuda.syncthreads()

    assert [ge.simulate(kernel, 3, 8, step_limit=limit).ok for limit in (799, 800)] == [False, True]


def test_a_block_may_wait_for_a_later_one_that_a_gpu_has_room_for():
    def kernel(flag):
        if cuda.grid(1) == cuda.gridsize(1) - cuda.blockDim.x:
            cuda.atomic.exch(flag, 0, 1)
        while cuda.threadIdx.x == 0 and cuda.atomic.add(flag, 0, 0) == 0:
            pass

    assert [ge.simulate(kernel, blocks, 256, np.zeros(1, np.int32)).ok for blocks in (100, 4000)] == [
        True,
        False,
    ]


@pytest.mark.parametrize("seed", [0, 1])
def test_a_maximum_by_compare_and_swap(seed):
    def kernel(x, best):
        mine, seen = x[cuda.grid(1)], 0
        while seen < mine and (old := cuda.atomic.cas(best, 0, seen, mine)) != seen:
            seen = old

    x, best = np.random.default_rng(0).integers(0, 10**6, 2**13), np.zeros(1, int)
    assert ge.simulate(kernel, 32, 256, x, best, seed=seed).ok and best[0] == x.max()


def test_a_loop_carries_only_what_a_later_turn_or_line_reads():
    source = """
def kernel(x, n):
    total = 0
    for i in range(n):
        own = x[i]
        if own:
            earlier = maybe = own
        for j in range(own):
            inner = j
            total += inner + maybe
        if i:
            x[i] = earlier
        last = captured = own
    x[0] = last + (lambda: captured)()
"""
    (definition,) = ast.parse(source).body
    loop = definition.body[1]
    carried = live_in_loops(definition)[loop] & assigned_in(loop)
    assert carried == {"total", "earlier", "maybe", "last", "captured"}
