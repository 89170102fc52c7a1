import operator

import numpy as np
import pytest

import gpuedu as ge
from tests.algorithms.samples import NUMBERS, assert_close, assert_same, awkward, integers

add = lambda a, b: a + b


def scrambled(shape, rng):
    """A view of this shape, permuted, sliced, reversed and broadcast at random."""
    order, steps = rng.permutation(len(shape)), rng.choice([1, 1, 2, -1], len(shape))
    own = [1 if rng.random() < 0.15 else size for size in shape]
    stored = [own[axis] * abs(steps[axis]) for axis in order]
    memory = rng.integers(0, 999, stored, "i4").transpose(np.argsort(order))
    return memory[tuple(slice(None, None, step) for step in steps)]


@pytest.mark.parametrize("seed", range(10))
def test_any_strides(engine, seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(2, [40, 20, 8, 5, 4][seed % 5], seed % 5 + 1)
    a, b = scrambled(shape, rng), scrambled(shape, rng)
    assert_same(ge.transform(lambda x, y: x * 1000 + y, a, b, tile=16 if seed % 2 else None), a * 1000 + b)


def test_the_non_contiguous_operand(engine):
    square = np.arange(9).reshape(3, 3)
    assert_same(ge.transform(np.equal, square.T, square), np.eye(3, dtype=bool))
    assert_same(ge.transform(operator.eq, square, square.T), np.eye(3, dtype=bool))
    a, b = integers(24).reshape(2, 3, 4).transpose(1, 2, 0), np.arange(24).reshape(4, 2, 3).transpose(2, 0, 1)
    assert_same(ge.transform(np.subtract, a, b), a - b)


def test_a_crossing_operand_goes_through_squares(engine):
    a, b = integers(2 * 70 * 67).reshape(70, 2, 67), np.arange(2 * 70 * 67, dtype="i4").reshape(67, 2, 70).T
    trace = ge.trace(ge.transform, add, a, b)
    assert_same(trace.result, a + b)
    assert [stage.info["kernel"] for stage in trace.stages if stage.kind == "kernel"] == ["squares"]


def test_full_tiles_of_wide_loads(engine):
    a = integers(4200, dtype="f4")
    assert_same(ge.transform(add, a, a[::-1].copy()), a + a[::-1])
    assert_same(ge.transform(add, a.reshape(-1, 12), a[:12]), a.reshape(-1, 12) + a[:12])


def test_rank_32(engine):
    shape = [2 if axis % 4 == 0 else 1 for axis in range(32)]
    a = np.arange(256).reshape(shape)
    assert_same(
        ge.transform(add, a, a.transpose(np.roll(np.arange(32)[::-1], 1))),
        a + a.transpose(np.roll(np.arange(32)[::-1], 1)),
    )


def test_out_and_overlap(engine):
    square = np.array([[0, 1], [2, 3]])
    assert ge.transform(add, square, square.T, out=square) is square
    assert square.tolist() == [[0, 3], [3, 6]]
    row = np.arange(30)
    ge.transform(add, row[:-1], 100, out=row[1:], tile=4)
    assert row.tolist() == [0, *range(100, 129)]
    ge.transform(np.negative, row, out=row)
    assert row[-1] == -128
    with pytest.raises(ValueError, match="broadcast view"):
        ge.transform(add, row, row, out=np.lib.stride_tricks.as_strided(row, (30,), (0,)))


def test_no_items_and_no_axes(engine):
    assert ge.transform(add, np.zeros((0, 3)), np.zeros(3)).shape == (0, 3)
    assert ge.transform(add, np.array(2), 3) == 5


ARITHMETIC = (
    operator.add,
    operator.sub,
    operator.mul,
    operator.truediv,
    operator.mod,
    operator.lt,
    operator.eq,
)


def narrowing(dtype):
    """Values that a narrower type, or one of the other sign, would change."""
    dtype = np.dtype(dtype)
    if dtype.kind in "iu":
        return np.array([np.iinfo(dtype).max, np.iinfo(dtype).min, np.iinfo(dtype).max - 7, 3, 0], dtype)
    return (np.array([0.1, -7.3, 1000.7, 3, 0]) * (1 + 0.3j if dtype.kind == "c" else 1)).astype(dtype)


def check_arithmetic(a, b):
    expected = {}
    for op in ARITHMETIC:
        try:
            with np.errstate(all="ignore"):
                expected[op] = op(a, b)
        except TypeError:  # bool - bool, and complex %
            continue
    ops = tuple(expected)
    got = ge.transform(lambda x, y: tuple([op(x, y) for op in ops]), a, b)
    for name, op in zip(got.dtype.names, ops, strict=True):
        assert_close(got[name], expected[op], f"{np.result_type(a)} {op.__name__} {np.result_type(b)}")


@pytest.mark.parametrize("left", NUMBERS)
@pytest.mark.many_dtypes
def test_promotion_of_every_pair(engine, left):
    for right in NUMBERS:
        check_arithmetic(np.repeat(narrowing(left), 5), np.tile(narrowing(right), 5))
    for scalar in (True, 3, 0.1, 0.1 + 2j):
        check_arithmetic(narrowing(left), scalar)


def test_ufuncs_promote_too(engine):
    assert_same(ge.transform(np.add, np.ones(2, "f4"), np.ones(2, "i4")), np.full(2, 2.0))
    assert_same(ge.transform(np.remainder, np.array([-7], "i1"), 3), np.array([2], "i1"))
    assert_same(ge.transform(np.multiply, np.array([100], "i1"), 2, dtype="i4"), np.array([200], "i4"))
    with pytest.raises(OverflowError):
        ge.transform(np.add, np.ones(2, "u1"), 300)


def test_the_narrowed_complex(engine):
    assert_same(ge.kron(np.array([1 + 2j], "c8"), np.array([0.1])), np.array([0.1 + 0.2j]))


def test_complex_at_the_extremes(engine):
    a = np.array([1e300 + 1e300j, 1e-300 + 1e-300j, 1 + 1j, 1e200 - 1e-200j])
    b = np.array([2e300 + 1e300j, 3e-300 - 1e-300j, 1e308 + 1e-308j, 1e-100 + 1e100j])
    assert_close(ge.transform(np.divide, a, b), a / b)
    assert_close(ge.transform(abs, a), abs(a))
    for op in (np.remainder, lambda x, y: x % y):
        with pytest.raises(TypeError, match="complex"):
            ge.transform(op, a, b)


def test_kron_and_outer(engine):
    a, b = awkward("i2", 6).reshape(2, 3).T, integers(12, dtype="f4").reshape(2, 3, 2)[::-1]
    assert_same(ge.kron(a, b), np.kron(a, b))
    assert_same(ge.outer(a, b), np.outer(a, b))


@pytest.mark.parametrize("size", [6, 50])
def test_out_may_be_an_array_that_the_operator_reads(engine, size):
    x = np.arange(5, size + 5)
    ge.transform(lambda v: v - x[0], x, out=x, tile=4)
    assert x.tolist() == list(range(size))
    ge.transform(lambda i: x[size - 1 - i], np.arange(size), out=x, tile=4)
    assert x.tolist() == list(range(size))[::-1]
    ge.scan(np.ones(size, int), add, out=ge.iterators.transform(x, lambda v: x[size - v]), tile=4)
    assert x.tolist() == list(range(size))


def test_a_results_dtype_is_its_own(engine):
    both = lambda v: (v, v * v)
    ge.transform(both, [1, 2]).dtype.names = ("n", "square")
    assert ge.transform(both, [1, 2]).dtype.names == ("f0", "f1")
    sizes = [
        ge.transform(lambda s: (np.int8(1), s), np.zeros(1, np.dtype("i8,i8", align=align))).itemsize
        for align in (True, False)
    ]
    assert sizes == [24, 17]
