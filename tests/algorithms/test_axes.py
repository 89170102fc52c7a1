"""`axis=`, against NumPy, on views of every kind."""

import numpy as np
import pytest

import gpuedu as ge
from gpuedu.algorithms.radix_sort import plan as radix_plan
from gpuedu.runtime import sorting
from tests.algorithms.samples import affine_maps, assert_same, awkward, compose, composed, integers

CUBE = integers(120, 9).reshape(4, 5, 6)
VIEWS = {
    "permuted": CUBE.transpose(1, 2, 0),
    "sliced and reversed": CUBE[::-1, 1:, ::2],
    "broadcast": np.broadcast_to(CUBE[0, :, :1], (2, 5, 3)),
    "swapped bytes": CUBE.astype(">i4")[:1],
    "empty": CUBE[:, :0],
}


@pytest.mark.parametrize("name", VIEWS)
def test_every_call_along_every_axis(quick_engine, name):
    x = VIEWS[name]
    for axis in (0, 1, -1, None):
        order, flat = np.argsort(x, axis, kind="stable"), x.ravel() if axis is None else x
        assert_same(ge.reduce(x, np.add, axis=axis), np.add.reduce(x, axis))
        assert_same(ge.scan(x, np.add, axis=axis), np.cumsum(x, axis))
        assert_same(ge.argsort(x, axis=axis), order)
        for sort in (ge.merge_sort, ge.radix_sort, ge.sort):
            assert_same(sort(x, axis=axis), np.sort(x, axis).astype(x.dtype))
        k = min(2, flat.shape[axis or 0])
        best = np.argsort(-x, axis, kind="stable").take(range(k), axis or 0)
        keys, indices = ge.top_k(x, k, axis=axis)
        assert_same(indices, best)
        assert_same(keys, np.take_along_axis(flat, best, axis or 0).astype(x.dtype))


@pytest.mark.parametrize("engine", ["sim", pytest.param("cuda", marks=pytest.mark.gpu)], indirect=True)
def test_columns_in_the_kernels(engine):
    x, values = integers(90, 30).reshape(30, 3), np.arange(90).reshape(3, 30).T
    assert_same(ge.reduce(x, np.maximum, axis=0, tile=8), x.max(0))
    assert_same(ge.scan(x, np.add, axis=0, tile=8), x.cumsum(0))
    order = np.argsort(x, 0, kind="stable")
    assert_same(ge.merge_sort(x, values=values, axis=0, tile=8)[1], np.take_along_axis(values, order, 0))
    assert_same(ge.radix_sort(x, axis=0, bits=(0, 5)), np.sort(x, 0))


@pytest.mark.parametrize("shape", [(3, 1300), (70, 67), (300, 5), (33, 512)])
def test_teams_keep_the_order_of_each_line(engine, shape):
    """The shapes give a line one lane, a few or a whole warp, and one piece or several, whole or ragged."""
    maps = affine_maps(shape[0] * shape[1]).reshape(shape)
    scans = np.stack([composed(row, 3, 5) for row in maps])
    for x, axis, expected in ((maps, 1, scans), (np.ascontiguousarray(maps.T), 0, scans.T)):
        assert_same(ge.scan(x, compose, (3, 5), axis=axis, check=False), expected)
        assert_same(ge.reduce(x, compose, (3, 5), axis=axis, check=False), scans[:, -1])


@pytest.mark.parametrize("engine", ["sim", pytest.param("cuda", marks=pytest.mark.gpu)], indirect=True)
def test_floats_along_an_axis_round_as_on_the_cpu(engine):
    x = np.random.default_rng(0).random((37, 2101), np.float32)
    for call in (ge.reduce, ge.scan):
        for axis in (0, 1):
            assert_same(call(x, np.add, axis=axis), call(x, np.add, axis=axis, engine="cpu"))


def test_only_an_operator_that_commutes_takes_a_view_in_the_order_of_memory():
    x = integers(200 * 150, 99).reshape(200, 150).T
    assert ge.trace(ge.reduce, x, np.add).stages[0].arrays["items"][1] == x[1, 0]
    assert ge.reduce(x[::-1], lambda a, b: a + b) == x.sum()
    assert ge.reduce(x, lambda a, b: a if a % 2 else b) == next(v for v in x.ravel() if v % 2)


def test_a_reduce_takes_several_axes_in_c_order(quick_engine):
    maps = affine_maps(24).reshape(2, 3, 4)
    expected = [composed(maps[:, j].ravel(), 3, 5)[-1] for j in range(3)]
    assert_same(ge.reduce(maps, compose, (3, 5), axis=(2, 0)), np.array(expected))
    assert_same(ge.reduce(CUBE, np.add, axis=(0, 1, 2)), CUBE.sum())
    assert_same(ge.reduce(CUBE[0], np.add, 1, axis=()), CUBE[0] + np.int64(1))


@pytest.mark.parametrize("exclusive", [False, True])
def test_init_starts_each_line_of_a_scan(quick_engine, exclusive):
    maps = affine_maps(35).reshape(7, 5)
    lines = [composed(column, 3, 5).tolist() for column in maps.T]
    expected = np.array([[(3, 5), *line[:-1]] if exclusive else line for line in lines], maps.dtype).T
    assert_same(ge.scan(maps, compose, (3, 5), axis=0, exclusive=exclusive, tile=4), expected)


def test_out_may_be_any_view_and_may_overlap(quick_engine):
    for call, expected in ((ge.merge_sort, np.sort), (ge.radix_sort, np.sort), (scan_sums, np.cumsum)):
        x = awkward("i4", 36).reshape(6, 6) % 100
        wanted, out = expected(x, 0), x.T[::-1]
        assert call(x, axis=0, out=out) is out
        assert out.tolist() == wanted.tolist()


def scan_sums(items, **options):
    return ge.scan(items, np.add, **options)


def test_a_law_is_tried_only_inside_a_line(quick_engine):
    """Each row has its keys in order, and the whole array has not."""
    by_key = lambda a, b: (b.k, a.v + b.v if a.k == b.k else b.v)
    for rows in (3, 100):
        items = np.zeros((rows, 6), [("k", "i4"), ("v", "i4")])
        items["k"], items["v"] = [0, 0, 0, 1, 1, 2], 1
        assert ge.scan(items, by_key, axis=1)["v"].tolist() == [[1, 2, 3, 1, 2, 1]] * rows
        with pytest.raises(ge.LawError):
            ge.scan(items, by_key)


def test_a_wrong_axis_or_shape_is_refused():
    with pytest.raises(np.exceptions.AxisError):
        ge.sort(CUBE, axis=3)
    with pytest.raises(ValueError, match="repeated axis"):
        ge.reduce(CUBE, max, axis=(0, -3))
    with pytest.raises(TypeError, match="axis must be an integer or None"):
        ge.scan(CUBE, max, axis=(0, 1))
    with pytest.raises(ValueError, match="empty axis needs a value"):
        ge.reduce(CUBE[:, :0], max, axis=1)
    with pytest.raises(ValueError, match="values have shape"):
        ge.merge_sort(CUBE, values=CUBE.T)
    with pytest.raises(ValueError, match="out has shape"):
        ge.scan(CUBE, max, axis=0, out=np.zeros(120, "i4"))


@pytest.mark.gpu
@pytest.mark.parametrize("shape", [(70_001, 33), (1501, 1499), (5, 600_007)])
def test_large_arrays_on_a_gpu(shape):
    host = integers(shape[0] * shape[1], 5000).reshape(shape)
    x = ge.xp.asarray(host)
    for axis in (0, 1):
        order, best = (np.argsort(own, axis, kind="stable") for own in (host, -host))
        for _ in range(3):  # the third call is a replay
            assert_same(ge.to_host(ge.reduce(x, max, axis=axis)), host.max(axis))
            assert_same(ge.to_host(scan_sums(x, axis=axis)), host.cumsum(axis))
            assert_same(ge.to_host(ge.argsort(x, axis=axis)), order)
            assert_same(ge.to_host(ge.radix_sort(x, axis=axis)), np.sort(host, axis))
        assert_same(ge.to_host(ge.top_k(x, 4, axis=axis)[1]), best.take(range(4), axis))


def test_long_lines_are_radix_sorted_apart(engine, monkeypatch):
    monkeypatch.setattr(radix_plan, "LONG_LINE", 8)
    keys = np.random.default_rng(0).integers(-3, 3, (3, 21)).astype("i2") * 129
    keys[1] = 5
    places = np.arange(keys.size, dtype="i2").reshape(keys.shape)
    order = np.argsort(keys, axis=1, kind="stable")
    for tile in (8, 7):  # the last tile of each line is partial, and then full
        got = ge.radix_sort(keys, values=places, tile=tile, digit_bits=4)
        assert_same(got[0], np.sort(keys, axis=1))
        assert_same(got[1], np.take_along_axis(places, order, 1))
    assert_same(ge.trace(ge.radix_sort, keys, tile=8, digit_bits=4).result, np.sort(keys, axis=1))


def test_columns_are_sorted_in_a_transposed_copy(quick_engine, monkeypatch):
    monkeypatch.setattr(sorting, "TRANSPOSED_FROM", 0)
    x, values = integers(1200, 50).reshape(40, 30).astype(">i4"), np.arange(1200).reshape(30, 40).T
    order = np.argsort(x, 0, kind="stable")
    assert_same(ge.argsort(x, axis=0), order)
    for sort in (ge.merge_sort, ge.radix_sort):
        keys, out = x.copy(), np.zeros((40, 30))
        sort(keys, values=values, axis=0, out=(keys, out))
        assert (keys == np.sort(x, 0)).all() and (out == np.take_along_axis(values, order, 0)).all()
