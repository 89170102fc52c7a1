"""Inputs whose cost grows faster than their size: each is answered, or refused at once with its limit."""

import numpy as np
import pytest

import gpuedu as ge
from gpuedu.engines import jit, programs


def wide_structs(fields, count):
    dtype = np.dtype([(f"f{k}", "f4" if k % 2 else "i4") for k in range(fields)])
    numbers = np.zeros((count, fields), "i4")
    numbers[:, -9:] = np.random.default_rng(0).integers(0, 2, (count, 9))  # so that the last fields decide
    return numbers.view(dtype).ravel()


def test_a_radix_sort_with_many_counters_is_compiled(no_disk_cache):
    keys = np.random.default_rng(0).integers(-99, 99, 2000, "i1")
    compiled = lambda: jit.compile_loop.cache_info().misses
    before = compiled()
    traced = ge.trace(ge.radix_sort, keys, key=lambda k: k ^ 0, tile=4, engine="cpu")
    assert (traced.result == np.sort(keys)).all() and compiled() > before


def test_a_key_that_does_not_compile_stays_in_plain_python():
    keys = np.arange(300)[::-1]
    by_length = ge.radix_sort(keys, key=lambda k: np.uint8(len(str(k))), tile=1, engine="cpu")
    assert by_length.tolist() == sorted(keys.tolist(), key=lambda k: len(str(k)))


def test_a_radix_sort_names_its_limits(compiled):
    with pytest.raises(ValueError, match="limit is 268,435,456"):
        ge.radix_sort(np.zeros(2**21, "u1"), tile=1)
    with pytest.raises(ValueError, match="at most 64"):
        ge.radix_sort(wide_structs(200, 10))


def test_a_wide_struct_sorts_in_numpys_order(compiled):
    items = wide_structs(200, 50)
    assert (ge.merge_sort(items) == np.sort(items, kind="stable")).all()


def test_a_large_operator_that_is_called_can_still_fail(compiled, monkeypatch):
    monkeypatch.setattr(programs, "INLINED_UP_TO", 0)
    op = lambda x: (np.int8((5, 6)[x]), x < 1, np.float32(x) / 4)
    assert ge.transform(op, [0, 1]).tolist() == [(5, True, 0), (6, False, 0.25)]
    with pytest.raises(ge.OperatorError, match="IndexError"):
        ge.transform(op, [0, 2])


def test_compare_layouts_names_its_limit():
    with pytest.raises(ValueError, match="at most 200,000"):
        ge.compare_layouts([("a", "u1"), ("b", "f4", 10**6)], [("a", "u2"), ("b", "f4", 10**6)])
    assert "a is misread" in repr(ge.compare_layouts([("a", "u1")], [("a", "S1000000")]))
