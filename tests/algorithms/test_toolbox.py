from itertools import pairwise

import numpy as np
import pytest

import gpuedu as ge
from gpuedu.algorithms import lower_bound
from tests.algorithms.samples import (
    SIZES,
    TILE,
    affine_maps,
    assert_same,
    awkward,
    compose,
    composed,
    integers,
)

add = lambda a, b: a + b
OFFSETS = [[0, 0, 1, 1, 1, 40, 41, 43, 43], [0, 43], list(range(44))]


def test_select_and_partition(engine):
    for size in SIZES:
        x = integers(size)
        odd, small = x % 2 == 1, x < 20
        assert_same(ge.select(x, lambda v: v % 2 == 1, tile=TILE), x[odd])
        two = ge.partition(x, lambda v: v < 20, tile=TILE)
        three = ge.partition(x, lambda v: v % 2 == 1, lambda v: v < 20, tile=TILE)
        for got, chosen in zip(
            (*two, *three), (small, ~small, odd, ~odd & small, ~odd & ~small), strict=True
        ):
            assert_same(got, x[chosen])


def test_unique_by_key(engine):
    for size in SIZES:
        keys = integers(size, 3)
        heads = np.flatnonzero(np.diff(keys, prepend=-1))
        got, places = ge.unique_by_key(keys, np.arange(size), tile=TILE)
        assert (got.tolist(), places.tolist()) == (keys[heads].tolist(), heads.tolist())
    assert ge.unique_by_key([11, 15, 23, 12], equal=lambda a, b: a // 10 == b // 10).tolist() == [11, 23, 12]


@pytest.mark.parametrize("dtype", ["i4", "u1", "f4", "f8"])
@pytest.mark.many_dtypes
def test_histogram_counts_as_numpy_does(engine, dtype):
    x = np.concatenate([integers(60) / 10, np.linspace(0, 5, 31)]).astype(dtype)
    for bins, span in ((7, None), (30, (0, 5)), (3, (1, 2)), ((0, 0.1, 2, 2, 4.5), None)):
        assert_same(ge.histogram(x, bins, span, tile=16), np.histogram(x, bins, span)[0])


def test_histogram_edges(engine):
    assert ge.histogram(awkward("f4", 50), 1, (0, 1)).tolist() == [
        sum(0 <= v <= 1 for v in awkward("f4", 50))
    ]
    assert ge.histogram(np.zeros(0), 2).tolist() == [0, 0]
    assert ge.histogram(affine_maps(9), 2, (0, 2), key=lambda m: m.scale % 2).tolist() == [0, 9]
    x = integers(4200, 9000)  # more bins than a block keeps in shared memory
    assert_same(ge.histogram(x, 9000, (0, 9000)), np.bincount(x, minlength=9000))


@pytest.mark.parametrize("items", [[4, 4], [True, False, True], [True], np.float16([1, 3, 2])], ids=repr)
def test_histogram_finds_a_narrow_range_as_numpy_does(quick_engine, items):
    assert_same(ge.histogram(items, 5), np.histogram(np.array(items) * 1, 5)[0])
    with pytest.raises(ValueError, match="Too many bins"):
        ge.histogram(np.float32([1, 1 + 2**-23]), 5)


def test_histogram_finds_a_range_that_only_longdouble_can_hold():
    items = np.longdouble([1, 2, 2, 9]) * (np.finfo(np.longdouble).max / 16)
    assert_same(ge.histogram(items, 3, engine="cpu"), np.histogram(items, 3)[0])


def test_segmented_reduce(engine):
    maps = affine_maps(43)
    for offsets in OFFSETS:
        expected = [tuple(composed(maps[a:b], 3, 5)[-1]) if b > a else (3, 5) for a, b in pairwise(offsets)]
        assert ge.segmented_reduce(maps, offsets, compose, (3, 5), tile=TILE).tolist() == expected
    assert ge.segmented_reduce([1, 2, 3], [0, 0, 3], np.add).tolist() == [0, 6]
    assert ge.segmented_reduce(np.zeros(0), [0], add).tolist() == []
    with pytest.raises(ValueError, match="segment 0 is empty"):
        ge.segmented_reduce([1, 2, 3], [0, 0, 3], add)


def test_segmented_sort(engine):
    keys = integers(43, 9)
    for offsets in OFFSETS:
        order = [i for a, b in pairwise(offsets) for i in sorted(range(a, b), key=lambda i: -keys[i])]
        got, origins = ge.segmented_sort(keys, offsets, values=np.arange(43), descending=True, tile=TILE)
        assert (got.tolist(), origins.tolist()) == (keys[order].tolist(), order)


@pytest.mark.parametrize(
    ("offsets", "message"),
    [([], "empty"), ([1, 3], "from 1 to 3"), ([0, 4], "from 0 to 4"), ([0, 2, 1, 3], r"offsets\[1\] is 2")],
)
def test_bad_offsets(engine, offsets, message):
    with pytest.raises(ValueError, match=message):
        ge.segmented_reduce([1, 2, 3], offsets, np.add)
    with pytest.raises(ValueError, match=message):
        ge.segmented_sort([1, 2, 3], offsets)


def test_bounds(engine):
    for dtype, size in (("i4", 0), ("i4", 33), ("f8", 40)):
        items, queries = np.sort(awkward(dtype, size)), awkward(dtype, 24, seed=1).reshape(4, 6)
        assert_same(ge.lower_bound(items, queries), np.searchsorted(items, queries))
        assert_same(ge.upper_bound(items, queries), np.searchsorted(items, queries, "right"))
    assert ge.lower_bound([9, 5, 5, 1], [5, 0], lambda a, b: a > b).tolist() == [1, 4]
    assert ge.lower_bound([1, 2, 3], [2.5]).tolist() == [2]
    assert ge.lower_bound(np.array([(1, 1), (2, 2)], "i4,i4"), np.array([(1.5, 0)], "f8,i4")).tolist() == [1]
    with pytest.raises(ValueError, match="not sorted"):
        ge.lower_bound([3, 1, 2], [2])


def test_a_strided_table_is_searched_in_a_dense_copy(quick_engine, monkeypatch):
    monkeypatch.setattr(lower_bound, "DENSE_FROM", 4)
    items, queries = np.sort(integers(60))[::-1][::-2], integers(40)
    assert_same(ge.lower_bound(items, queries), np.searchsorted(items, queries))


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", ["u1", "i4", "f8", "c16"])
def test_large_selections_that_keep_few_items_or_many(dtype):
    x = integers(5_000_003, 100).astype(dtype)
    items, places = ge.xp.asarray(x), ge.xp.arange(len(x))
    for limit in (0, 3, 50, 60, 100):
        for _ in range(3):
            kept, rest = ge.partition(items, lambda v, limit=limit: v.real < limit)
        assert_same(ge.to_host(kept), x[x.real < limit])
        assert_same(ge.to_host(rest), x[x.real >= limit])
        runs = np.cumsum(x.real < limit, dtype="i4")
        heads = np.flatnonzero(np.diff(runs, prepend=-1))
        assert_same(ge.to_host(ge.unique_by_key(ge.xp.asarray(runs), items)[1]), x[heads])
        for _ in range(3):
            totals = ge.reduce_by_key(ge.xp.asarray(runs), places, add)[1]
        assert_same(ge.to_host(totals), np.add.reduceat(np.arange(len(x)), heads))


@pytest.mark.gpu
@pytest.mark.parametrize("tile", [7, 64, 100])
def test_a_look_back_over_more_levels_than_a_block_reads_at_once(tile):
    x = integers(4_000_000, 9)
    assert_same(ge.to_host(ge.scan(ge.xp.asarray(x), add, tile=tile)), x.cumsum(dtype=x.dtype))


def test_at_scale(compiled):
    x = integers(4_500_001, 1000)
    assert_same(ge.select(x, lambda v: v % 2 == 1), x[x % 2 == 1])
    assert_same(ge.histogram(x, 77), np.histogram(x, 77)[0])
    offsets = np.concatenate([np.arange(0, 100_000, 2), [len(x)]])  # one huge segment after many tiny ones
    assert_same(ge.segmented_reduce(x, offsets, add), np.add.reduceat(x, offsets[:-1], dtype="i4"))
