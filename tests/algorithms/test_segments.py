"""Segmented reduce and sort with the default tile, where segments of every length meet the tiles' edges."""

from contextlib import suppress
from functools import reduce
from itertools import pairwise

import numpy as np
import pytest

import gpuedu as ge
from gpuedu.algorithms.merge_sort import plan as merge_plan
from gpuedu.runtime.tiles import Tile
from tests.algorithms.samples import affine_maps, assert_same, compose, erratic, integers
from tests.tools import repeats


def offsets_for(n, seed):
    """Runs of tiny, middling, long and empty segments."""
    rng, lengths = np.random.default_rng(seed), []
    while sum(lengths) < n:
        longest, most = [(3, 200), (40, 30), (900, 3), (n // 2, 1), (1, 50)][rng.integers(5)]
        lengths += rng.integers(0, longest, rng.integers(1, most + 1)).tolist()
    return np.minimum(np.cumsum([0, *lengths, 0]), n)


def cases(engine):
    n = 9000 if engine in ("python", "sim") else 400_003
    even = [[*range(0, n, length), n] for length in (n, 2816, 256 * 23, 8, 1)]
    uneven = [offsets_for(n, seed) for seed in range(12)]
    return n, even[:1] + uneven[:1] if engine == "sim" else even + uneven[:3] if n == 9000 else even + uneven


def then(f, g):
    return f[0] * g[0] % 2**32, (f[1] * g[0] + g[1]) % 2**32


def test_reduce_keeps_the_order_and_applies_init_once(engine):
    n, all_offsets = cases(engine)
    maps = affine_maps(n)
    pairs = maps.tolist()
    for offsets in all_offsets if engine in ("sim", "cuda") else all_offsets[1::2]:
        expected = [reduce(then, pairs[start:stop], (3, 5)) for start, stop in pairwise(offsets)]
        assert ge.segmented_reduce(maps, offsets, compose, (3, 5)).tolist() == expected


@pytest.mark.parametrize(("numbers", "n"), [(40, 300), *repeats((8, 600), (250, 40))])
def test_reduce_takes_large_items(engine, numbers, n):
    items = np.zeros(n, [("v", "f8", (numbers,))])
    items["v"] = np.arange(n)[:, None]
    lasts = ge.segmented_reduce(items, [0, 5, n], lambda a, b: b, check=False)
    assert_same(lasts, items[[4, n - 1]])


@pytest.mark.parametrize("engine", ["sim", pytest.param("cuda", marks=pytest.mark.gpu)], indirect=True)
@pytest.mark.parametrize("tile", [None, 256 * 64])
def test_reduce_with_the_most_items_that_a_thread_can_take(engine, tile):
    x, offsets = integers(17_000, 256, "u1"), np.r_[0:17_000:63, 17_000]
    totals = ge.segmented_reduce(x, offsets, lambda a, b: a + b, tile=tile)
    assert_same(totals, np.add.reduceat(x, offsets[:-1], dtype="u1"))


def test_reduce_sums_as_numpy_does(compiled):
    n, all_offsets = cases(compiled)
    x = integers(n, 1000)
    for offsets in all_offsets:
        assert_same(ge.segmented_reduce(x, offsets, np.add), np.diff(np.cumsum([0, *x], dtype="i8")[offsets]))


def test_sort_is_stable_inside_each_segment(engine):
    n, all_offsets = cases(engine)
    keys = integers(n, 1000)
    for offsets in all_offsets:
        order = np.lexsort((keys % 10, np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))))
        assert_same(ge.segmented_sort(keys, offsets, lambda a, b: a % 10 < b % 10), keys[order])


@pytest.mark.parametrize("spare", [0, 2])
def test_sort_with_a_tile_in_miniature(engine, monkeypatch, spare):
    monkeypatch.setattr(merge_plan, "merge_tile", lambda *_: Tile.of(12, 5)._replace(size=5 * (12 - spare)))
    keys, rng = integers(400, 1000), np.random.default_rng(0)
    for longest in (3, 7, 12, 40, 200):
        offsets = np.minimum(np.cumsum([0, *rng.integers(0, longest, 1200 // longest), 400]), 400)
        order = np.lexsort((keys % 10, np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))))
        assert_same(ge.segmented_sort(keys, offsets, lambda a, b: a % 10 < b % 10), keys[order])
        # Unchecked, items may be lost, but none is made up; and the simulator sees no access out of bounds.
        assert set(ge.segmented_sort(keys + 1, offsets, erratic, check=False)) <= set(keys + 1)
        with monkeypatch.context() as patch, suppress(ge.LawError):
            patch.setattr(merge_plan, "require_order", lambda *_: None)
            assert sorted(ge.segmented_sort(np.arange(400), offsets, erratic)) == list(range(400))


def test_sort_with_values_into_a_lazy_output(compiled):
    n, keys = 50_000, integers(50_000, 9)
    offsets, out = offsets_for(n, 3), (np.zeros(n, "i4"), np.zeros(n, "i8"))
    lazy_out = (out[0], ge.iterators.reverse(out[1]))
    ge.segmented_sort(keys, offsets, values=np.arange(n), descending=True, out=lazy_out)
    order = [i for a, b in pairwise(offsets) for i in sorted(range(a, b), key=lambda i: -keys[i])]
    assert (out[0].tolist(), out[1][::-1].tolist()) == (keys[order].tolist(), order)


def test_wild_offsets_are_refused_and_write_nothing(compiled):
    n, rng = 50_000, np.random.default_rng(0)
    x = integers(n)
    for wild in (rng.integers(0, n, 999), rng.integers(-(2**62), 2**62, 999)):
        offsets, out = [0, *wild, n], ge.xp.zeros(n, "i4")
        for target in (None, out):
            with pytest.raises(ValueError, match="offsets must rise"):
                ge.segmented_reduce(x, offsets, max, 0, out=None if target is None else out[:1000])
            with pytest.raises(ValueError, match="offsets must rise"):
                ge.segmented_sort(x, offsets, out=target)
        assert not out.any()


@pytest.mark.parametrize("length", [1, 8, 23, 24, 64, 1000, 100_000])
@pytest.mark.gpu
def test_a_large_sort_of_even_segments(length):
    keys = integers(3_000_001, 1000)
    order = np.lexsort((keys % 10, np.arange(len(keys)) // length))
    offsets = np.r_[0 : len(keys) : length, len(keys)]
    assert_same(ge.segmented_sort(keys, offsets, lambda a, b: a % 10 < b % 10, engine="cuda"), keys[order])


def test_a_broken_comparator_that_the_sample_misses_loses_nothing(compiled):
    keys = np.random.default_rng(0).random(300_000)
    keys[[1234, 200_001]] = np.nan
    try:
        result = ge.segmented_sort(keys, [0, 100, 150_000, 300_000], lambda a, b: a < b)
    except ge.LawError as error:
        assert error.law == "nan"
    else:
        assert_same(np.sort(result), np.sort(keys))
