from contextlib import suppress

import numpy as np
import pytest

import gpuedu as ge
from gpuedu.algorithms.merge_sort import plan
from gpuedu.algorithms.radix_sort import plan as radix_plan
from gpuedu.runtime.tiles import Tile
from tests.algorithms.samples import (
    NUMBERS,
    SIZES,
    TILE,
    assert_same,
    awkward,
    erratic,
    integers,
    stable_order,
)


@pytest.fixture(params=["merge", "radix"])
def sort(request, engine):
    if request.param == "merge":
        return ge.merge_sort
    # Simulating 256 counters a tile is slow, and 8 take the same code.
    return lambda *args, **more: ge.radix_sort(*args, digit_bits=3 if engine == "sim" else 8, **more)


def check(sort, keys, descending=False, **more):
    order, before = stable_order(keys, descending), keys.copy()
    got, origins = sort(keys, values=np.arange(len(keys)), descending=descending, **more)
    assert origins.tolist() == order.tolist()
    assert_same(got, before[order])
    assert_same(keys, before)


@pytest.mark.parametrize("dtype", [*NUMBERS, "M8[s]"])
@pytest.mark.many_dtypes
def test_every_type_sorts_stably_in_numpys_order(sort, engine, dtype):
    keys = awkward(dtype, 11 if engine == "sim" else 70)
    check(sort, keys, tile=TILE, descending=NUMBERS.index(dtype) % 3 == 1 if dtype in NUMBERS else False)


@pytest.mark.parametrize("tile", [1, 3, TILE, 300, None])
def test_every_size(sort, engine, tile):
    sizes = [299, 300, 650] if tile == 300 else [0, 5] if tile == 1 else SIZES
    for size in sizes[-1:] if engine == "sim" and tile in (300, None) else sizes:
        check(sort, integers(size, 9, "u1"), tile=tile)


def test_default_tiles_full_and_partial(sort, engine):
    for size in {
        "python": [7_000],
        "sim": [4_700 if sort is ge.merge_sort else 8_000],
        "numba": [4_000, 100_003],
    }.get(engine, [4_000, 99_999, 5_000_003]):
        keys = integers(size, 8 if engine == "sim" else 2**31)
        bits = {"bits": (0, 3)} if engine == "sim" and sort is not ge.merge_sort else {}
        assert_same(sort(keys, **bits), np.sort(keys))
        if engine == "cuda":
            for shaped in (keys % 1000, np.sort(keys), np.sort(keys)[::-1], keys * 0):
                check(sort, shaped)


def test_a_full_tile_whose_digits_are_all_the_same_keeps_its_order(engine):
    keys = np.r_[np.full(64, 0x31), integers(64, 256), np.full(64, 0x07), 5].astype("u1")
    check(ge.radix_sort, keys, tile=64, digit_bits=4)


def test_known_cases(sort):
    places = np.arange(4)
    assert sort(np.array([0.0, -0.0, 0.0, -1.0], "f2"), values=places)[1].tolist() == [3, 0, 1, 2]
    assert sort(np.array([1, 2, 1, 2], "i1"), values=places, descending=True)[1].tolist() == [1, 3, 0, 2]
    assert sort(np.array([5, 0, 7, 9], "i1")[::2]).tolist() == [5, 7]
    assert_same(sort(np.array([3, 258, 2], ">i2")), np.array([2, 3, 258], ">i2"))
    assert_same(sort(np.array([3, 1, np.nan, 2], "f2")), np.array([1, 2, 3, np.nan], "f2"))


def test_key(sort):
    items = integers(30, 1000)
    assert sort(items, key=lambda x: np.uint8(x % 10), tile=TILE).tolist() == sorted(
        items, key=lambda x: x % 10
    )
    pair = lambda x: (x % 2 == 0, np.int8(x // 100))
    assert sort(items, key=pair, descending=True, tile=TILE).tolist() == sorted(items, key=pair, reverse=True)


def test_out_may_overlap_the_input(sort):
    for out in (slice(0, 20), slice(1, 21)):
        memory = integers(21, 99, "u1")
        expected, target = np.sort(memory[:20]), memory[out]
        assert sort(memory[:20], out=target, tile=TILE) is target
        assert_same(target, expected)


def test_a_bit_range(engine):
    keys = integers(40, 2**16, "u2")
    assert_same(ge.radix_sort(keys, bits=(4, 9), digit_bits=2, tile=TILE), keys[stable_order(keys >> 4 & 31)])
    assert_same(ge.radix_sort(keys, bits=(3, 3), digit_bits=2, tile=TILE), keys)


def test_the_lost_value(engine):
    keys = np.array([29, 9, 136, 1001, 72, 24, 32, 1], "i4")
    assert ge.merge_sort(keys, lambda a, b: a % 10 < b % 10).tolist() == [1001, 1, 72, 32, 24, 136, 29, 9]
    with pytest.raises(ge.LawError, match="Write <") as caught:
        ge.merge_sort(keys, lambda a, b: a % 10 <= b % 10, out=keys)
    assert caught.value.witness == (29,)
    assert keys.tolist() == [29, 9, 136, 1001, 72, 24, 32, 1]


@pytest.fixture
def four_way(monkeypatch):
    """The tile of a large sort, shrunk."""
    monkeypatch.setattr(plan, "merge_tile", lambda *_: Tile.of(5, 3)._replace(size=12))


def test_four_way_rounds(engine, four_way):
    for size in (25, 37, 48, 49, 97, 200):
        keys = integers(size, 12)
        for shaped in (keys, np.sort(keys), np.sort(keys)[::-1].copy(), keys * 0):
            check(ge.merge_sort, shaped)
    assert [s.kind for s in ge.trace(ge.merge_sort, keys).stages].count("four-way partition") == 3


@pytest.mark.parametrize("ways", [2, 4])
def test_a_permutation_or_an_error_whatever_the_sample_misses(engine, ways, request, monkeypatch):
    if ways == 4:
        request.getfixturevalue("four_way")
    monkeypatch.setattr(plan, "require_order", lambda *_: None)
    refused = 0
    for size in (5, 13, 30, 61, 110, 200):
        keys = np.random.default_rng(size).permutation(size)
        try:
            assert sorted(ge.merge_sort(keys, erratic, tile=6)) == list(range(size))
        except ge.LawError:
            refused += 1
        # Unchecked, items may be lost, but none is made up; and the simulator sees no access out of bounds.
        assert set(ge.merge_sort(keys + 1, erratic, tile=6, check=False)) <= set(keys + 1)
    assert refused


def test_blocks_that_find_their_own_cuts(engine, monkeypatch):
    monkeypatch.setattr(plan, "merge_tile", lambda *_: Tile.of(64, 1))
    keys = integers(300, 12)
    for shaped in (keys, keys[:128], np.sort(keys), np.sort(keys)[::-1].copy()):
        check(ge.merge_sort, shaped)
    assert set(ge.merge_sort(keys + 1, erratic, check=False)) <= set(keys + 1)
    monkeypatch.setattr(plan, "require_order", lambda *_: None)
    with suppress(ge.LawError):
        assert sorted(ge.merge_sort(np.arange(300), erratic)) == list(range(300))


def test_one_nan_in_a_large_input_is_never_a_lost_item(compiled):
    keys = np.random.default_rng(1).random(3_000_000)
    keys[[17, 1_234_567]] = np.nan
    try:
        assert_same(np.sort(ge.merge_sort(keys, lambda a, b: a < b)), np.sort(keys))
    except ge.LawError as error:
        assert error.law == "nan"


def test_keys_and_values_may_go_to_two_fields_of_one_array(sort):
    table = np.zeros(3, "u1,i8")
    sort(np.array([3, 1, 2], "u1"), values=[0, 1, 2], out=(table["f0"], table["f1"]))
    assert table.tolist() == [(1, 1), (2, 2), (3, 0)]


@pytest.mark.parametrize(("keys", "values"), [("i4", None), ("f4", None), ("u4", "i4"), ("f8", None)])
@pytest.mark.gpu
def test_a_radix_sort_large_enough_for_the_roomy_tiles(keys, values):
    n = radix_plan.LARGE + 12_345
    for x in (np.random.default_rng(0).normal(2**30, 2**27, n).astype(keys), integers(n, 9).astype(keys)):
        order = np.argsort(x, kind="stable")
        if values:
            assert_same(
                ge.radix_sort(x, values=np.arange(n, dtype=values), engine="cuda")[1], order.astype(values)
            )
        else:
            assert_same(ge.radix_sort(x, engine="cuda"), x[order])


@pytest.mark.parametrize("keys", [integers(5000, 1000), integers(5000, 200) << 24, integers(5000, 99) - 50])
def test_passes_on_digits_that_all_keys_share_change_nothing(engine, keys):
    keys = keys.astype("i4")
    order = ge.radix_sort(keys, values=np.arange(5000, dtype="i4"))[1]
    assert order.tolist() == np.argsort(keys, kind="stable").tolist()


def test_two_passes_on_shared_digits_are_skipped():
    asked = []
    ge.radix_sort(np.arange(5000, dtype="i4"), key=lambda v: asked.append(v) or v, engine="cpu")
    assert len(asked) == (1 + 4 + 2) * 5000  # to learn its type, to count four digits, and for two passes
