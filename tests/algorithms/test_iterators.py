import numpy as np
import pytest

import gpuedu as ge
from gpuedu import iterators as lazy
from tests.algorithms.samples import TILE, integers

add = lambda a, b: a + b
X, ORDER = integers(20), np.random.default_rng(0).permutation(20)


def test_inputs(engine):
    for sequence, expected in [
        (lazy.counting(20, 5, -2), 5 - 2 * np.arange(20)),
        (lazy.constant(20, 1.5), np.full(20, 1.5)),
        (lazy.permutation(X, ORDER - 20), X[ORDER]),
        (lazy.transform(lazy.reverse(lazy.zip(a=X, i=lazy.counting(20))), lambda p: p.a * p.i)[2::3],
         (X * np.arange(20))[::-1][2::3]),
    ]:  # fmt: skip
        assert ge.scan(sequence, add, tile=TILE).tolist() == expected.cumsum().tolist()
        assert ge.merge_sort(sequence, tile=TILE).tolist() == sorted(expected)


def test_a_shuffle_is_one_permutation_on_every_engine(engine):
    for size in (0, 1, 2, 33):
        got = ge.transform(np.positive, lazy.shuffle(size, seed=4)).tolist()
        assert sorted(got) == list(range(size))
        assert got == np.asarray(lazy.shuffle(size, seed=4)).tolist()
    assert list(range(33)) != got != list(lazy.shuffle(33, seed=5))


def test_outputs(engine):
    out = np.zeros(20)
    ge.scan(X, add, out=lazy.transform(lazy.reverse(out), lambda total: total / 2), tile=TILE)
    assert out[::-1].tolist() == (X.cumsum() / 2).tolist()
    ge.merge_sort(X, out=lazy.permutation(out, ORDER), tile=TILE)
    assert out[ORDER].tolist() == sorted(X)
    ge.transform(lambda x: (x * 2, x), X, out=lazy.zip(out, lazy.discard(20)))
    assert out.tolist() == (X * 2).tolist()
    ge.merge_sort(X, values=lazy.counting(20), out=(lazy.discard(20), out), tile=TILE)
    assert out.tolist() == np.argsort(X, kind="stable").tolist()


def test_an_output_that_overlaps_a_lazy_input(engine):
    x = np.arange(20)
    ge.transform(np.positive, lazy.reverse(x), out=x, tile=4)
    assert x.tolist() == list(range(19, -1, -1))


def test_a_bad_index_is_an_error(engine):
    with pytest.raises(ge.OperatorError, match="outside"):
        ge.reduce(lazy.permutation(X, [0, 20]), np.add)


def test_fusion_makes_no_temporary_array():
    import tracemalloc

    squares = lazy.transform(lazy.counting(4_000_000), lambda i: i * i % 7)
    expected = ge.reduce(squares, np.add)  # compiles
    tracemalloc.start()
    assert ge.reduce(squares, np.add) == expected == (np.arange(4_000_000) ** 2 % 7).sum()
    tracemalloc.reset_peak()
    ge.reduce(squares, np.add)
    assert tracemalloc.get_traced_memory()[1] < 100_000
    tracemalloc.stop()


def test_the_trace_counts_the_bytes_saved():
    assert ge.trace(ge.reduce, lazy.transform(X, lambda x: x / 2), add).info["bytes_saved"] == 20 * 8
    assert ge.trace(ge.scan, X, add, out=lazy.discard(20)).info["bytes_saved"] == 20 * 4


def test_misuse():
    with pytest.raises(TypeError, match="only be an input"):
        ge.scan(X, add, out=lazy.counting(20))
    with pytest.raises(TypeError, match="only be an output"):
        ge.reduce(lazy.discard(3), add)
    with pytest.raises(ValueError, match=r"lengths \[20, 3\]"):
        lazy.zip(X, [1, 2, 3])
