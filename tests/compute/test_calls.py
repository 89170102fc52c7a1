import inspect

import numpy as np
import pytest

import gpuedu as ge
from gpuedu import compute as cc
from gpuedu.compute.op import RawOp

PLUS, UP = cc.OpKind.PLUS, cc.SortOrder.ASCENDING
ZERO = np.array([0], np.int32)
LOST_VALUE = [29, 9, 136, 1001, 72, 24, 32, 1]
SCRATCH = np.empty(1, np.uint8)


def ints(*values):
    return np.array(values, np.int32)


def listed(source, n, dtype=np.int64):
    out = np.zeros(n, dtype)
    cc.unary_transform(d_in=source, d_out=out, op=cc.OpKind.IDENTITY, num_items=n)
    return out.tolist()


def test_a_workshops_positional_sort_in_place():
    keys = ints(*LOST_VALUE)
    cc.merge_sort(keys, None, keys, None, lambda a, b: a % 10 < b % 10, len(keys))
    assert keys.tolist() == [1001, 1, 72, 32, 24, 136, 29, 9]


@pytest.mark.parametrize("op", [lambda a, b: a % 10 <= b % 10, cc.OpKind.LESS_EQUAL])
def test_the_lost_value_is_refused_and_the_keys_survive(op):
    keys = ints(*LOST_VALUE)
    with pytest.raises(ge.LawError) as caught:
        cc.merge_sort(keys, None, keys, None, op, len(keys))
    assert caught.value.law == "irreflexive" and keys.tolist() == LOST_VALUE


def test_subtraction_is_refused_unless_unchecked():
    out = ints(-1)
    with pytest.raises(ge.LawError):
        cc.reduce_into(ints(8, 4, 2, 1), out, cc.OpKind.MINUS, 4)
    assert out[0] == -1
    cc.reduce_into(ints(8, 4, 2, 1), out, cc.OpKind.MINUS, 4, check=False, tile=2)
    assert out[0] == 3


def test_reduce_keeps_order():
    out = ints(0)
    cc.reduce_into(d_in=cc.CountingIterator(np.int32(0)), d_out=out, num_items=1000, op=lambda a, b: b)
    assert out[0] == 999


def test_a_padded_layout_is_honoured():
    dtype = np.dtype({"names": ["a", "b"], "formats": ["i4", "f4"], "offsets": [0, 8], "itemsize": 16})
    Padded, items, out = cc.gpu_struct(dtype), np.zeros(10, dtype), np.zeros(1, dtype)
    items["a"], items["b"] = 1, 0.5
    cc.reduce_into(items, out, lambda x, y: (x.a + y.a, x.b + y.b), 10, Padded(0, 0))
    assert Padded.dtype == dtype and out.tolist() == [(10, 5.0)]


def test_every_older_positional_order():
    x, out, other, count, edges = (
        ints(3, 1, 1, 2),
        ints(0, 0, 0, 0),
        ints(0, 0, 0, 0),
        ints(0, 0),
        ints(0, 1, 4),
    )
    calls = [
        (cc.reduce_into, (x, out, PLUS, 4, ZERO, None), [7]),
        (cc.inclusive_scan, (x, out, PLUS, ZERO, 4), [3, 4, 5, 7]),
        (cc.exclusive_scan, (x, out, PLUS, ZERO, 4), [0, 3, 4, 5]),
        (cc.segmented_reduce, (x, out, edges[:-1], edges[1:], PLUS, ZERO, 2), [3, 4]),
        (cc.unary_transform, (x, out, cc.OpKind.NEGATE, 4), [-3, -1, -1, -2]),
        (cc.binary_transform, (x, x, out, PLUS, 4), [6, 2, 2, 4]),
        (cc.select, (x, out, count, lambda a: a > 1, 4), [3, 2]),
        (
            cc.three_way_partition,
            (x, other, out, cc.DiscardIterator(), count, lambda a: a > 2, lambda a: a < 2, 4),
            [1, 1],
        ),
        (cc.unique_by_key, (x, -x, other, out, count, cc.OpKind.EQUAL_TO, 4), [-3, -1, -2]),
        (cc.histogram_even, (x, out, 4, 1, 4, 4), [2, 1, 1]),
        (cc.lower_bound, (np.sort(x), x, out, 4, 3), [3, 0, 0]),
        (cc.upper_bound, (np.sort(x), x, out, 4, 3, cc.OpKind.LESS), [4, 2, 2]),
        (cc.merge_sort, (x, -x, other, out, cc.OpKind.GREATER, 4), [-3, -2, -1, -1]),
        (cc.radix_sort, (x, other, -x, out, UP, 4, 1), [-1, -1, -3, -2]),
        (cc.segmented_sort, (x[::-1], out, None, None, 4, 2, edges[:-1], edges[1:], UP), [2, 1, 1, 3]),
    ]
    for function, args, wanted in calls:
        out[:] = 0
        assert function(*args) is None
        assert out.tolist() == wanted + [0] * (4 - len(wanted)), function.__name__


@pytest.mark.parametrize("name", [name for name in cc.__all__ if name.startswith("make_")])
def test_an_object_does_what_its_function_does(name):
    def arguments():
        x, edges = ints(1, 1, 2, 5), ints(0, 1, 4)
        known = {
            **dict.fromkeys(["d_in", "d_in1", "d_in2", "d_samples", "d_data", "d_values"], x),
            **dict.fromkeys(["d_in_keys", "d_in_values", "d_in_items"], x[::-1]),
            **dict.fromkeys(["num_items", "num_values", "num_samples"], 4),
            **dict.fromkeys(["cond", "select_first_part_op"], lambda a: a > 2),
            **dict.fromkeys(["h_init", "init_value", "lower_level"], ZERO),
            "select_second_part_op": lambda a: a < 2,
            "op": cc.OpKind.LESS if "sort" in name else cc.OpKind.NEGATE if "unary" in name else PLUS,
            "order": UP,
            "num_segments": 2,
            "start_offsets_in": edges[:-1],
            "end_offsets_in": edges[1:],
            "num_output_levels": ints(4),
            "upper_level": ints(6),
        }
        outs = {key: ints(77, 77, 77, 77) for key in keywords if key.startswith("d_") and key not in known}
        return {key: value for key, value in known.items() if key in keywords} | outs, outs

    def snapshot(outs):
        return [out.tolist() for out in outs.values()]

    function, make = getattr(cc, name.removeprefix("make_")), getattr(cc, name)
    keywords, made_with = inspect.signature(function).parameters, inspect.signature(make).parameters
    (direct, wanted), (given, outs) = arguments(), arguments()
    function(**direct)
    given = {f"h_{key}" if "level" in key else key: value for key, value in given.items()}
    made, before = make(**{key: value for key, value in given.items() if key in made_with}), snapshot(outs)
    given.pop("order", None)
    if "transform" in name or "bound" in name:
        made(**given)
    else:
        size = made(temp_storage=None, **given)
        assert snapshot(outs) == before
        made(temp_storage=np.empty(size, np.uint8), **given)
    assert snapshot(outs) == snapshot(wanted) != before


def test_objects_take_both_older_orders():
    x, out = ints(1, 2, 3), ints(0)
    reducer = cc.make_reduce_into(x, out, PLUS, ZERO)
    reducer(SCRATCH, x, out, 2, ZERO)
    assert out[0] == 3
    reducer(SCRATCH, x, out, PLUS, 3, ZERO)
    assert out[0] == 6
    cc.make_merge_sort(x, None, x, None, cc.OpKind.GREATER)(SCRATCH, x, None, x, None, 3)
    assert x.tolist() == [3, 2, 1]


def test_merge_sorts_older_keywords():
    keys, items = ints(2, 1), ints(20, 10)
    cc.merge_sort(
        d_in_keys=keys, d_in_items=items, d_out_keys=keys, d_out_items=items, op=cc.OpKind.LESS, num_items=2
    )
    assert items.tolist() == [10, 20]


def test_selections_in_place_leave_the_rest():
    x, count = ints(5, 0, 6, 6, 0), ints(0)
    cc.select(x, x, count, lambda a: a > 0, 5)
    assert (x.tolist(), count[0]) == ([5, 6, 6, 6, 0], 3)
    cc.unique_by_key(x, None, x, None, count, cc.OpKind.EQUAL_TO, 5)
    assert (x.tolist(), count[0]) == ([5, 6, 0, 6, 0], 3)


def test_nothing_is_written_unless_everything_fits():
    count, out = ints(-1), ints(0, 0)
    with pytest.raises(ValueError, match="d_out has 2 items"):
        cc.select(ints(1, 2, 3), out, count, lambda a: a > 0, 3)
    assert count[0] == -1 and not out.any()


def test_no_items():
    empty, out = ints(), ints(9, 9)
    cc.reduce_into(empty, out, PLUS, 0, ints(4))
    assert out.tolist() == [4, 9]
    cc.select(empty, empty, out, lambda a: a > 0, 0)
    cc.exclusive_scan(empty, out, PLUS, ZERO, 0)
    cc.radix_sort(empty, out, None, None, UP, 0)
    cc.segmented_reduce(empty, out, empty, empty, PLUS, ZERO, 0)
    assert out.tolist() == [0, 9]


def test_the_initial_value_gives_the_accumulator_its_type():
    ones, out = np.ones(200, np.int8), np.zeros(1)
    for init, wanted in [
        (None, -56),
        (np.array([0], np.int8), -56),
        (np.int32(0), 200),
        (0, 200),
        (0.5, 200.5),
    ]:
        cc.reduce_into(ones, out, PLUS, 200, init)
        assert out[0] == wanted


def test_a_transform_converts_its_result():
    out = ints(0, 0)
    cc.unary_transform(ints(7, -7), out, lambda a: a / 2, 2)
    assert out.tolist() == [3, -3]
    cc.binary_transform(ints(7, -7), cc.ConstantIterator(3), out, cc.OpKind.MODULUS, 2)
    assert out.tolist() == [1, -1]


def test_segments_with_gaps():
    x, out = ints(9, 3, 1, 9, 5, 4, 9), ints(*[0] * 7)
    starts, ends = ints(4, 6, 1), ints(6, 2, 3)
    cc.segmented_sort(x, out, None, None, 7, 3, starts, ends, UP)
    assert out.tolist() == [0, 1, 3, 0, 4, 5, 0]
    cc.segmented_reduce(x, out, starts, ends, PLUS, ZERO, 3)
    assert out[:3].tolist() == [9, 0, 4]
    cc.segmented_reduce(cc.CountingIterator(10), out, starts, ends, PLUS, ZERO, 3)
    assert out[:3].tolist() == [29, 0, 23]


def test_a_double_buffer_can_be_sorted_again():
    keys = cc.DoubleBuffer(ints(2, 3, 1), ints(0, 0, 0))
    cc.radix_sort(keys, None, None, None, UP, 3)
    cc.segmented_sort(keys, None, None, None, 3, 1, ints(0), ints(3), cc.SortOrder.DESCENDING)
    assert keys.current().tolist() == [3, 2, 1]


def test_integer_bins_are_exact():
    x, counts = np.arange(-2, 13) + 2**60, np.zeros(3, np.int64)
    cc.histogram_even(x, counts, 4, 2**60, 2**60 + 10, len(x))
    assert counts.tolist() == [4, 3, 3]


def test_iterators_move_and_compose():
    x, count = ints(10, 11, 12, 13), cc.CountingIterator(5)
    assert listed(count + 2, 2) == [7, 8] and listed(count, 1) == [5]
    assert listed(cc.ReverseIterator(count), 3) == [5, 4, 3]
    assert listed(cc.ReverseIterator(x), 2) == [13, 12]
    assert listed(1 + cc.ReverseIterator(x), 3) == [12, 11, 10]
    assert listed(cc.CacheModifiedInputIterator(x) + 1, 3) == [11, 12, 13]
    squares = cc.TransformIterator(count + 1, lambda i: i * i)
    assert listed(cc.PermutationIterator(squares, ints(3, 0)), 2) == [81, 36]
    assert listed(cc.PermutationIterator(cc.ReverseIterator(x), ints(3, 0)), 2) == [10, 13]
    assert listed(cc.TransformIterator(cc.ZipIterator([x, count]), lambda p: p.field_0 - p[1]), 2) == [5, 5]
    assert listed(cc.ShuffleIterator(9, 1) + 4, 5) == listed(cc.ShuffleIterator(9, 1), 9)[4:]


def test_any_view_is_read_in_c_order():
    grid = np.arange(6).reshape(2, 3)
    assert listed(grid.T, 4) == [0, 3, 1, 4] and listed(np.array(7), 1) == [7]
    cc.unary_transform(cc.CountingIterator(0), grid.T, cc.OpKind.NEGATE, 3)
    assert grid.tolist() == [[0, -2, 2], [-1, 4, 5]]


def test_annotations_give_types():
    Pair = cc.gpu_struct({"total": np.float64, "count": np.int64})

    def narrow(x) -> np.int8:
        return x

    def mean(p: Pair):
        return p.total / p.count

    assert listed(cc.TransformIterator(ints(257), narrow), 1) == [1]
    out = np.zeros(1)
    pairs = cc.ZipIterator(np.array([1.0, 2.0]), cc.ConstantIterator(1))
    cc.reduce_into(pairs, cc.TransformOutputIterator(out, mean), lambda a, b: (a[0] + b[0], a[1] + b[1]), 2)
    assert out[0] == 1.5


def test_zipped_outputs():
    keys, places = ints(3, 1, 2), ints(0, 0, 0)
    cc.merge_sort(
        cc.ZipIterator(keys, cc.CountingIterator(0)),
        None,
        cc.ZipIterator(keys, places),
        None,
        lambda a, b: a[0] < b[0],
        3,
    )
    assert (keys.tolist(), places.tolist()) == ([1, 2, 3], [1, 2, 0])


def test_struct_values_from_tuples_keywords_and_dicts():
    Outer = cc.gpu_struct({"x": np.int8, "inner": {"a": np.float64, "b": np.int32}})
    assert ge.layout(Outer).offsets == (0, 8) and Outer.dtype.itemsize == 24
    value = Outer(1, (2.0, 3))
    assert value == Outer(inner={"b": 3, "a": 2}, x=1) == Outer({"x": 1, "inner": {"a": 2, "b": 3}})
    assert value.inner.b == 3
    with pytest.raises(TypeError, match="a, b"):
        Outer(1, {"a": 2})


def test_a_trace_shows_the_algorithm_underneath():
    keys = ints(*LOST_VALUE)
    t = ge.trace(cc.merge_sort, d_in_keys=keys, d_out_keys=keys, num_items=8, op=cc.OpKind.LESS, tile=4)
    assert [stage.name for stage in t.stages] == [
        stage.name for stage in ge.trace(ge.merge_sort, keys, tile=4).stages
    ]
    assert t.stages[-1].arrays["keys"].tolist() == keys.tolist() == sorted(LOST_VALUE)
    assert t.rerun(tile=2).stages[0].arrays["keys"].tolist() == LOST_VALUE
    t = ge.trace(cc.reduce_into, cc.CountingIterator(np.int32(0)), ints(0), PLUS, 10, ZERO, tile=4)
    assert (t.algorithm, t.size, t.info["bytes_saved"]) == ("reduce", 10, 40)


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("serialize", lambda: cc.make_reduce_into(ZERO, ZERO, PLUS).serialize()),
        ("deserialize", lambda: cc.deserialize(b"")),
        ("ProxyArray", lambda: cc.ProxyArray(np.int32)),
        ("RawOp", lambda: RawOp(ltoir=b"", name="add")),
        ("compute_capability", lambda: cc.make_reduce_into(ZERO, ZERO, PLUS, compute_capability=90)),
    ],
)
def test_what_is_left_out_is_refused_by_name(name, call):
    with pytest.raises(NotImplementedError, match=f"leaves out {name}"):
        call()


@pytest.mark.parametrize(
    ("error", "words", "call"),
    [
        (ValueError, "d_in has 1 items", lambda: cc.reduce_into(ZERO, ints(0), PLUS, 2)),
        (ValueError, "negative", lambda: cc.reduce_into(ZERO, ints(0), PLUS, -1)),
        (TypeError, "whole number", lambda: cc.reduce_into(ZERO, ints(0), PLUS, 1.0)),
        (TypeError, "d_out must be an array", lambda: cc.reduce_into(ZERO, [0], PLUS, 1)),
        (TypeError, "one value", lambda: cc.reduce_into(ZERO, ints(0), PLUS, 1, ints(0, 0))),
        (TypeError, "an OpKind such as", lambda: cc.reduce_into(ZERO, ints(0), cc.OpKind.STATEFUL, 1)),
        (TypeError, "__cuda_stream__", lambda: cc.reduce_into(ZERO, ints(0), PLUS, 1, stream=0)),
        (TypeError, "'init'", lambda: cc.reduce_into(ZERO, ints(0), PLUS, 1, init=0)),
        (TypeError, "two values for op", lambda: cc.reduce_into(ZERO, ints(0), 1, op=PLUS)),
        (TypeError, "only be an input", lambda: cc.reduce_into(ZERO, cc.CountingIterator(0), PLUS, 1)),
        (TypeError, "go together", lambda: cc.merge_sort(ZERO, ZERO, ints(0), None, cc.OpKind.LESS, 1)),
        (TypeError, "SortOrder", lambda: cc.radix_sort(ZERO, ints(0), None, None, "up", 1)),
        (TypeError, "make_select", lambda: cc.make_select(d_in=ZERO)),
        (ValueError, "lower_level below", lambda: cc.histogram_even(ZERO, ints(0), 2, 1, 1, 1)),
        (
            ValueError,
            "two segments",
            lambda: cc.segmented_sort(ZERO, ints(0), None, None, 1, 2, ints(0, 0), ints(1, 1), UP),
        ),
        (
            ValueError,
            "num_items is 1",
            lambda: cc.segmented_sort(ZERO, ints(0), None, None, 1, 1, ZERO, ints(2), UP),
        ),
        (
            ValueError,
            "negative",
            lambda: cc.segmented_reduce(ZERO, ints(0), ints(-1), ints(1), PLUS, ZERO, 1),
        ),
    ],
)
def test_bad_calls(error, words, call):
    with pytest.raises(error, match=words):
        call()
