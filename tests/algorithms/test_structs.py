import matplotlib.cbook
import numpy as np
import pytest

import gpuedu as ge
from tests.algorithms.samples import TILE, assert_same, awkward, integers, stable_order


def laid_out(itemsize, **fields):
    formats, offsets = zip(*fields.values(), strict=True)
    return np.dtype({"names": list(fields), "formats": formats, "offsets": offsets, "itemsize": itemsize})


LAYOUTS = {
    "padded": laid_out(16, a=("i4", 0), b=("f4", 8)),
    "complex": laid_out(32, idx=("i8", 0), val=("c16", 16)),
    "titled": np.dtype([(("Width in mm", "w"), "<i4"), ("h", "<f4")]),
    "packed": np.dtype([("a", "u1"), ("b", "f8")]),
    "nested": np.dtype([("n", "i2"), ("v", "f4", 3), ("in", [("x", "f8"), ("y", "f8", 2)])], align=True),
    "out of order": laid_out(11, b=("i2", 9), a=(">i4", 1)),
    "odd fields": np.dtype([("my key", ">i2"), ("ok?", "?"), ("1/2", "f2"), ("día", "M8[D]"), ("tag", "S3")]),
    "large": np.dtype([("a", "i4"), ("rest", "f8", 40)]),
}


def filled(dtype, size):
    items = np.zeros(size, dtype)

    def fill(column, seed):
        for k, name in enumerate(column.dtype.names or ()):
            fill(column[name], seed + k)
        if column.dtype.names is None:
            own = "i2" if column.dtype.kind == "S" else column.dtype.newbyteorder("=")
            column[...] = awkward(own, column.size, seed).reshape(column.shape)

    fill(items, 0)
    items[dtype.names[0]] = integers(size, 6)
    return items


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.many_dtypes
def test_items_move_whole(engine, layout):
    items = filled(LAYOUTS[layout], 21)
    keys = items[items.dtype.names[0]]
    assert_same(ge.merge_sort(items, lambda x, y: x[0] < y[0], tile=TILE), items[stable_order(keys)])
    assert_same(
        ge.radix_sort(keys.astype("u1"), values=items, digit_bits=4, tile=TILE)[1], items[stable_order(keys)]
    )
    first_largest = lambda x, y: y if y[0] > x[0] else x
    leaders = [int(np.argmax(keys[: k + 1])) for k in range(len(keys))]
    assert_same(ge.scan(items, first_largest, tile=TILE), items[leaders])
    assert_same(np.array([ge.reduce(items, first_largest)], items.dtype), items[leaders[-1:]])
    assert_same(ge.select(items, lambda x: x[0] > 2, tile=TILE), items[keys > 2])


def test_the_discarded_layout(engine):
    items = np.full(10, np.array((1, 0.5), LAYOUTS["padded"]))
    total = ge.reduce(items, lambda x, y: (x.a + y.a, x["b"] + y["b"]))
    assert (tuple(total), total.dtype) == ((10, 5.0), items.dtype)
    items = np.array([(k, 1 + k * 1j) for k in range(10)], LAYOUTS["complex"])
    assert ge.reduce(items, lambda x, y: x if x.idx > y.idx else y) == (9, 1 + 9j)


def test_a_title_is_an_alias(engine):
    items = np.array([(1, 2.0), (3, 4.0)], LAYOUTS["titled"])
    assert tuple(ge.reduce(items, lambda x, y: (x["Width in mm"] + y.w, x.h + y.h))) == (4, 6.0)


def test_subarrays_and_nesting_in_an_operator(engine):
    items = np.ones(13, LAYOUTS["nested"])
    op = lambda p, q: (p.n + q.n, p.v + q.v, (p["in"].x + q["in"].x, p["in"].y * q["in"].y))
    total = ge.reduce(items, op, tile=4)
    assert (total.n, total.v.tolist(), total["in"].x, total["in"].y.tolist()) == (13, [13] * 3, 13, [1, 1])


def test_structs_sort_field_by_field_by_default(engine):
    items = np.array([(2, 20), (1, 10), (2, 5)], [("a", "i1"), ("b", "i1")])
    assert ge.merge_sort(items).tolist() == [(1, 10), (2, 5), (2, 20)]
    assert ge.radix_sort(items[["b", "a"]], digit_bits=4, tile=4).tolist() == [(5, 2), (10, 1), (20, 2)]


def test_writing_some_fields_leaves_the_others(engine):
    table = np.array([(1, 7, 2), (3, 8, 4)], [("a", "i4"), ("keep", "i4"), ("b", "i4")])
    view = table[["a", "b"]]
    ge.scan(view, lambda x, y: (x.a + y.a, x.b + y.b), out=view)
    assert table.tolist() == [(1, 7, 2), (4, 8, 6)]
    ge.transform(lambda x: (x, -x), np.array([5, 6], "i4"), out=view)
    assert table.tolist() == [(5, 7, -5), (6, 8, -6)]


@ge.struct
class Span:
    min: np.float32
    max: np.float32


def test_a_struct_class_inside_operators_and_on_the_host(engine):
    spans = ge.iterators.transform(np.array([3, -1, 8], "f4"), lambda x: Span(x, max=x))
    widen = lambda a, b: (
        a if a.min <= b.min and a.max >= b.max else Span(min(a.min, b.min), max(a.max, b.max))
    )
    assert ge.reduce(spans, widen, Span(0, 9), tile=2) == Span(-1, 9)


def test_share_prices(engine):
    prices = matplotlib.cbook.get_sample_data("goog.npz")["price_data"][:60]
    assert_same(
        ge.merge_sort(prices, key=lambda day: day.volume, tile=16), prices[stable_order(prices["volume"])]
    )
    best = ge.reduce(prices, lambda a, b: b if b.close > a.close else a, tile=16)
    assert best.date == prices["date"][prices["close"].argmax()]


def test_a_large_struct_picks_a_tile_that_fits(engine):
    items = np.ones(70, [("v", "f8", 100)])
    assert ge.reduce(items, lambda a, b: (a.v + b.v,), check=False).v.tolist() == [70] * 100


def test_what_cannot_work_names_the_field(engine):
    with pytest.raises(ge.LayoutError, match="'owner'"):
        ge.merge_sort(np.zeros(3, [("a", "i4"), ("owner", "O")]))
    union = np.zeros(3, laid_out(4, whole=("u4", 0), low=("u2", 0)))
    with pytest.raises(ge.LayoutError, match="'whole' and 'low' overlap"):
        ge.merge_sort(union)
    assert ge.transform(lambda x: x.whole + x.low, union).tolist() == [0, 0, 0]


def test_a_struct_of_one_field_is_not_taken_for_that_field(compiled):
    numbers = np.int32([2, 3, 1])
    wrapped = numbers.view([("a", "i4")])
    assert ge.merge_sort(numbers, lambda x, y: x < y).tolist() == [1, 2, 3]
    assert ge.merge_sort(wrapped, lambda x, y: x.a < y.a).tolist() == [(1,), (2,), (3,)]
    assert ge.transform(lambda x: x + 1, numbers).tolist() == [3, 4, 2]
    assert ge.transform(lambda x: x.a + 1, wrapped).tolist() == [3, 4, 2]
