"""Generated kernels, against numba-cuda: what it refuses and, on a GPU, the values."""

import numba
import numpy as np
import pytest

import gpuedu as ge
from tests.simulator import generated

SEEDS = range(40)
REFUSED = [0, 1, 8, 12, 24, 26, 39]  # by numba-cuda 0.30.4, as the GPU's test confirms


def test_the_simulator_refuses_what_numba_cuda_does():
    assert [seed for seed in SEEDS if generated.simulated(seed) is None] == REFUSED


@pytest.mark.gpu
@pytest.mark.parametrize("seed", SEEDS)
def test_a_gpu_gives_the_same_values(seed):
    assert generated.verdict(seed) == ("both refuse" if seed in REFUSED else "same values")


def after_a_while(small, x, out):
    b, turns = small[0], small[1]
    while turns > 0:
        b, turns = x[0], turns - 1
    out[0] = small[0] / b


def test_what_follows_a_while_loop_sees_only_the_wider_type():
    args = np.array([1, 1], "i2"), np.array([3], "f4"), np.zeros(1)
    ge.simulate(after_a_while, 1, 1, *args).check()
    ours = args[-1][0]
    numba.njit(after_a_while)(*args)
    assert ours == args[-1][0] == np.float32(1) / np.float32(3)
