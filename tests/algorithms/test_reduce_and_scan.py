import numpy as np
import pytest

import gpuedu as ge
from tests.algorithms.samples import (
    NUMBERS,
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


@pytest.mark.parametrize("tile", [2, TILE, 300, None])
def test_order_is_kept_at_every_size(engine, tile):
    for size in [*SIZES[1:], 299, 301] if tile != 300 else [299, 300, 301, 700]:
        maps = affine_maps(size)
        assert ge.reduce(maps, compose, tile=tile) == composed(maps)[-1]
        assert_same(ge.scan(maps, compose, tile=tile), composed(maps))


def test_init_is_applied_once_on_the_left(engine):
    for size in SIZES:
        maps = affine_maps(size)
        running = np.concatenate([np.array([(3, 5)], maps.dtype), composed(maps, 3, 5)])
        assert ge.reduce(maps, compose, (3, 5), tile=TILE) == running[-1]
        assert_same(ge.scan(maps, compose, (3, 5), tile=TILE), running[1:])
        assert_same(ge.scan(maps, compose, (3, 5), exclusive=True, tile=TILE), running[:-1])


def test_default_tiles_full_and_partial(engine):
    size = 16_000 if engine == "sim" else 9_000 if engine == "python" else 5_000_011
    items = integers(size, 2**31)
    assert_same(ge.reduce(items, add), items.sum(dtype="i4"))
    assert_same(ge.reduce(items, lambda a, b: b), items[-1])
    assert_same(ge.scan(items[1:], add), items[1:].cumsum(dtype="i4"))


@pytest.mark.parametrize("dtype", NUMBERS)
@pytest.mark.many_dtypes
def test_every_type(engine, dtype):
    # Small whole numbers add exactly as floats, in any grouping.
    items = awkward(dtype, 45) if np.dtype(dtype).kind in "biu" else integers(45, 9).astype(dtype)
    items = items * (1 + 2j) if items.dtype.kind == "c" else items
    assert_same(ge.reduce(items, add, tile=TILE), np.add.reduce(items, dtype=dtype))
    assert_same(ge.scan(items, np.add, tile=TILE), np.add.accumulate(items))


def test_dates(engine):
    days = np.array(["2020-03-01", "1999-12-31", "2024-02-29"], "M8[D]")
    assert_same(ge.reduce(days, max, tile=2), days[2])
    assert_same(ge.scan(days, np.minimum), np.minimum.accumulate(days))


def test_the_operator_never_sees_padding(engine):
    assert ge.reduce([3, 5, 7], min, tile=4) == 3
    assert ge.reduce([np.inf, np.inf], min, tile=4) == np.inf

    def positive_sum(a, b):
        if a <= 0 or b <= 0:
            raise ValueError("padding")
        return a + b

    for size in SIZES[1:]:
        assert ge.reduce(np.ones(size, int), positive_sum, tile=TILE) == size
        assert ge.scan(np.ones(size, int), positive_sum, tile=TILE)[-1] == size


def test_known_cases(engine):
    digits = np.array([(d, 10) for d in (1, 2, 3, 4)], [("value", "i8"), ("scale", "i8")])
    assert (
        ge.reduce(digits, lambda a, b: (a.value * b.scale + b.value, a.scale * b.scale), tile=2).value == 1234
    )
    assert ge.scan(np.ones(513, "i4"), add, 10)[-1] == 523
    assert ge.scan([2**32, 1, 1], add, 0, exclusive=True).tolist() == [0, 2**32, 2**32 + 1]
    assert_same(ge.reduce(np.ones(200, "i1"), np.add), np.int64(200))
    assert_same(ge.reduce([True, True, False], np.add), np.int64(2))
    assert_same(ge.reduce(np.array([1, 2, 3], "i4"), add, dtype="f4"), np.float32(6))
    assert ge.scan(np.array([1, 2, 3], "i4"), add, out=np.zeros(3, "f4")).tolist() == [1, 3, 6]
    assert ge.reduce(np.array([1, 2, 3], ">i4"), add) == 6
    assert ge.scan(np.arange(4)[::-1], add).tolist() == [3, 5, 6, 6]


def test_the_accumulator_settles(engine):
    items = np.array([1, 2, 3], "i4")
    assert_same(ge.reduce(items, add, 0.5), np.float64(6.5))
    assert_same(ge.reduce(items, add, 1), np.int32(7))
    assert_same(ge.reduce(items, lambda a, b: np.int64(a) + b), np.int64(6))


def test_empty(engine):
    nothing = np.zeros(0, "i4")
    assert_same(ge.scan(nothing, add), nothing)
    assert_same(ge.reduce(nothing, add, 7), np.int32(7))
    assert ge.reduce(nothing, np.multiply) == 1
    with pytest.raises(ValueError, match="Pass init"):
        ge.reduce(nothing, add)


def test_floats_give_the_same_bits_every_run(engine):
    size, tile = (3_000_000, None) if engine == "cuda" else (200, 4)
    items = np.random.default_rng(0).normal(0, 1e6, size).astype("f4")
    runs = [(ge.reduce(items, add, tile=tile), ge.scan(items, add, tile=tile)) for _ in range(4)]
    assert len({(total.tobytes(), running.tobytes()) for total, running in runs}) == 1
    np.testing.assert_allclose(runs[0][1], items.cumsum(dtype="f8"), atol=1e-5 * np.abs(items).sum())


def test_any_view_is_an_input(engine):
    cube = integers(120).reshape(4, 5, 6)
    for view in (cube.transpose(1, 2, 0), cube[::-1, ::2, 1:], np.broadcast_to(cube[0, 0], (3, 6))):
        assert ge.reduce(view, add, tile=TILE) == view.sum()
        assert ge.reduce(view, lambda a, b: b, tile=TILE) == view.ravel()[-1]


def test_no_items_need_no_tile_however_large_they_are():
    start = np.zeros((), [("v", "f8", (4000,))])[()]
    assert ge.reduce(np.zeros(0, start.dtype), lambda a, b: b, start).tobytes() == start.tobytes()


def test_scan_into_its_own_input(engine):
    for out in (slice(0, 40), slice(1, 41), slice(39, None, -1)):
        memory = integers(41)
        expected = memory[:40].cumsum()
        ge.scan(memory[:40], add, out=memory[out], tile=TILE)
        assert memory[out].tolist() == expected.tolist()
