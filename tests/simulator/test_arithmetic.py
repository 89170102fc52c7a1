"""Scalar arithmetic against Numba itself: its CPU target here, and numba-cuda on a GPU."""

import math

import numba
import numpy as np
import pytest

import gpuedu as ge
from gpuedu import cuda


def on_integers(a, b, out):
    for i in range(len(a)):
        x, y, row = a[i], b[i], out[i]
        row[0], row[1], row[2], row[3] = (x + y) >> 1, (x - y) >> 1, (x * y * y * y) >> 7, x // y
        row[4], row[5], row[6], row[7] = x % y, (x & y) ^ (x | 5), x << (y & 31), np.int16(x * 3)
        row[8], row[9] = -x, ~x


def on_floats(a, b, out):
    for i in range(len(a)):
        x, y, row = a[i], b[i], out[i]
        row[0], row[1], row[2], row[3] = x + y, x * y, x / y, x * 0.1
        row[4], row[5], row[6], row[7] = x * np.float32(0.1), math.sqrt(x), x > 0.1, x / 3
        row[8], row[9] = abs(x - y), max(x, y)


def samples(dtype):
    if np.dtype(dtype).kind == "f":
        return np.array([0.1, -2.7, 0, 1e30, 16777217, 3], dtype)
    return np.array([0, 3, -7, 2**31 - 1, 2**62 + 12345, 200]).astype(dtype)


PAIRS = [(on_integers, *pair.split()) for pair in ("i4 i4", "u1 u1", "u4 i4", "u8 i8")]
PAIRS += [(on_floats, *pair.split()) for pair in ("f4 f4", "f4 i4", "f4 i2")]


def compare(function, left, right, peer):
    a, b = (grid.ravel() for grid in np.meshgrid(samples(left), samples(right)))
    ours, theirs = (np.zeros((len(a), 10), "i8" if function is on_integers else "f8") for _ in range(2))
    ge.simulate(function, 1, 1, a, b, ours).check()
    peer(a, b, theirs)
    np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize(("function", "left", "right"), PAIRS)
def test_agrees_with_numba(function, left, right):
    compare(function, left, right, numba.njit(function, error_model="numpy"))


@pytest.mark.gpu
@pytest.mark.parametrize(("function", "left", "right"), PAIRS)
def test_agrees_with_numba_cuda(function, left, right):
    compare(function, left, right, cuda.jit(function).dispatcher()[1, 1])


def test_literals_wrap_and_stores_narrow():
    def kernel(wide, narrow):
        h = 1
        for _ in range(50):
            h = h * 31 + 7
        wide[0], narrow[0], narrow[1] = h >> 40, 300, -1.5

    wide, narrow = np.zeros(1, np.int64), np.zeros(2, np.int8)
    ge.simulate(kernel, 1, 1, wide, narrow)
    exact = 31**50 + 7 * (31**50 - 1) // 30
    assert wide[0] == ((exact + 2**63) % 2**64 - 2**63) >> 40
    assert narrow.tolist() == [44, -1]
