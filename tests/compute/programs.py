"""Programs for `cuda.compute`, each written once against a compute module `cc` and an array module `xp`.

Each returns pairs of what it got and what NumPy says. They keep to what cuda-cccl 1.1.1 accepts.
"""

import numpy as np

from gpuedu import to_host

PROGRAMS = []


def program(function):
    PROGRAMS.append(function)
    return function


def numbers(n, dtype=np.int32, seed=0):
    return np.random.default_rng(seed).integers(-500, 500, n).astype(dtype)


def distinct(n):
    return np.random.default_rng(1).permutation(n).astype(np.int32)


def structs_on(xp, host):
    return xp.asarray(host.view(np.uint8)).view(host.dtype)


def uneven_offsets(n):
    return np.array([0, 1, 1, 4, n - 3, n], np.int64)


@program
def sum_of_a_prefix(cc, xp, n):
    x, out = numbers(n), xp.zeros(1, np.int32)
    cc.reduce_into(
        d_in=xp.asarray(x), d_out=out, num_items=n - 5, op=cc.OpKind.PLUS, h_init=np.array([7], np.int32)
    )
    return [(out, [x[:-5].sum() + 7])]


@program
def sum_of_squares_with_no_input_array(cc, xp, n):
    def square(i):
        return i * i

    squares, out = cc.TransformIterator(cc.CountingIterator(np.int64(1)), square), xp.zeros(1, np.int64)
    cc.reduce_into(d_in=squares, d_out=out, num_items=n, op=cc.OpKind.PLUS, h_init=np.array([0], np.int64))
    return [(out, [n * (n + 1) * (2 * n + 1) // 6])]


@program
def least_and_greatest_as_a_struct(cc, xp, n):
    @cc.gpu_struct
    class Span:
        low: np.float64
        high: np.float64

    def alone(x):
        return Span(x, x)

    def join(a, b):
        return Span(min(a.low, b.low), max(a.high, b.high))

    x, out = numbers(n, np.float64), xp.empty(1, Span.dtype)
    spans = cc.TransformIterator(xp.asarray(x), alone)
    cc.reduce_into(d_in=spans, d_out=out, num_items=n, op=join, h_init=Span(np.inf, -np.inf))
    return [(to_host(out)["low"], [x.min()]), (to_host(out)["high"], [x.max()])]


@program
def sum_of_nested_structs(cc, xp, n):
    Inner = cc.gpu_struct({"a": np.int32, "b": np.float32})
    Outer = cc.gpu_struct({"count": np.int64, "inner": Inner})

    def add(p, q):
        return Outer(p.count + q.count, Inner(p.inner.a + q.inner.a, p.inner.b + q.inner.b))

    host, out = np.zeros(n, Outer.dtype), xp.empty(1, Outer.dtype)
    host["count"], host["inner"]["a"], host["inner"]["b"] = 1, numbers(n), 0.5
    cc.reduce_into(d_in=structs_on(xp, host), d_out=out, num_items=n, op=add, h_init=Outer(0, Inner(0, 0.0)))
    total = to_host(out)
    return [(total["count"], [n]), (total["inner"]["a"], [numbers(n).sum()]), (total["inner"]["b"], [n / 2])]


@program
def argmax_of_a_zip(cc, xp, n):
    Best = cc.gpu_struct({"index": np.int32, "value": np.int32})

    def better(p, q):
        return p if p[1] > q[1] else q

    x, out = distinct(n), xp.empty(1, Best.dtype)
    pairs = cc.ZipIterator(cc.CountingIterator(np.int32(0)), xp.asarray(x))
    cc.reduce_into(d_in=pairs, d_out=out, num_items=n, op=better, h_init=Best(-1, -1))
    return [(to_host(out)["index"], [x.argmax()]), (to_host(out)["value"], [n - 1])]


@program
def gathered_sum_through_an_output_transform(cc, xp, n):
    def halve(total: np.float64) -> np.float64:
        return total / 2

    x, picks, out = numbers(n, np.float64), distinct(n)[: n // 2], xp.zeros(1, np.float64)
    cc.reduce_into(
        d_in=cc.PermutationIterator(xp.asarray(x), xp.asarray(picks)),
        d_out=cc.TransformOutputIterator(out, halve),
        num_items=n // 2,
        op=cc.OpKind.PLUS,
        h_init=np.array([0.0]),
    )
    return [(out, [x[picks].sum() / 2])]


@program
def reducer_object_used_twice_on_a_stream(cc, xp, n):
    def add(a, b):
        return a + b

    stream, pairs = xp.cuda.Stream() if hasattr(xp, "cuda") else None, []
    x, out, zero = numbers(n), xp.zeros(1, np.int32), np.array([0], np.int32)
    shared = {"d_in": xp.asarray(x), "d_out": out, "op": add, "h_init": zero}
    reducer = cc.make_reduce_into(**shared)
    for count in (n, 3):
        scratch = xp.empty(reducer(temp_storage=None, num_items=count, stream=stream, **shared), np.uint8)
        reducer(temp_storage=scratch, num_items=count, stream=stream, **shared)
        if stream is not None:
            stream.synchronize()
        pairs.append((to_host(out).copy(), [x[:count].sum()]))
    return pairs


@program
def running_maximum_from_the_right(cc, xp, n):
    def larger(a, b):
        return max(a, b)

    x, out = numbers(n), xp.zeros(n, np.int32)
    cc.inclusive_scan(
        d_in=cc.ReverseIterator(xp.asarray(x)),
        d_out=cc.ReverseIterator(out),
        op=larger,
        init_value=np.array([-1000], np.int32),
        num_items=n,
    )
    return [(out, np.maximum.accumulate(x[::-1])[::-1])]


@program
def exclusive_sum_in_place(cc, xp, n):
    x, items = numbers(n), xp.array(numbers(n))
    cc.exclusive_scan(
        d_in=items, d_out=items, op=cc.OpKind.PLUS, init_value=np.array([10], np.int32), num_items=n
    )
    return [(items, x.cumsum() - x + 10)]


@program
def inclusive_sum_of_a_constant_with_no_init(cc, xp, n):
    out = xp.zeros(n, np.int32)
    cc.inclusive_scan(
        d_in=cc.ConstantIterator(np.int32(3)), d_out=out, op=cc.OpKind.PLUS, init_value=None, num_items=n
    )
    return [(out, 3 * np.arange(1, n + 1))]


@program
def sums_of_uneven_segments(cc, xp, n):
    x, edges, out = numbers(n), uneven_offsets(n), xp.zeros(5, np.int32)
    offsets = xp.asarray(edges)
    cc.segmented_reduce(
        d_in=xp.asarray(x),
        d_out=out,
        num_segments=5,
        start_offsets_in=offsets[:-1],
        end_offsets_in=offsets[1:],
        op=cc.OpKind.PLUS,
        h_init=np.array([100], np.int32),
    )
    return [(out, [100 + x[edges[k] : edges[k + 1]].sum() for k in range(5)])]


@program
def sums_of_overlapping_windows(cc, xp, n):
    x, count = numbers(n), n - 4
    out = xp.zeros(count, np.int32)
    cc.segmented_reduce(
        d_in=xp.asarray(x),
        d_out=out,
        num_segments=count,
        start_offsets_in=cc.CountingIterator(np.int64(0)),
        end_offsets_in=cc.CountingIterator(np.int64(5)),
        op=cc.OpKind.PLUS,
        h_init=np.array([0], np.int32),
    )
    return [(out, np.convolve(x, np.ones(5, np.int32), "valid"))]


@program
def lookup_in_a_captured_table(cc, xp, n):
    host_table, x, out = numbers(64, np.float32), distinct(n), xp.zeros(n, np.float32)
    table = xp.asarray(host_table)

    def look_up(i):
        return table[i % 64]

    cc.unary_transform(d_in=xp.asarray(x), d_out=out, op=look_up, num_items=n)
    return [(out, host_table[x % 64])]


@program
def quotients_round_towards_zero(cc, xp, n):
    x, y, out = numbers(n), distinct(n) % 7 + 1, xp.zeros(n, np.int32)
    cc.binary_transform(
        d_in1=xp.asarray(x), d_in2=xp.asarray(y), d_out=out, op=cc.OpKind.DIVIDES, num_items=n
    )
    return [(out, np.trunc(x / y))]


@program
def shuffle_is_a_permutation(cc, xp, n):
    def same(i):
        return i

    out = xp.zeros(n, np.int64)
    cc.unary_transform(d_in=cc.ShuffleIterator(n, 5), d_out=out, op=same, num_items=n)
    return [(np.sort(to_host(out)), np.arange(n)), ([(np.diff(to_host(out)) < 0).any()], [True])]


@program
def merge_sort_by_last_digit_in_place(cc, xp, n):
    def by_last_digit(a, b):
        return a % 10 < b % 10

    x, keys, values = distinct(n), xp.array(distinct(n)), xp.arange(n, dtype=np.float32)
    cc.merge_sort(
        d_in_keys=keys,
        d_in_values=values,
        d_out_keys=keys,
        d_out_values=values,
        num_items=n,
        op=by_last_digit,
    )
    order = np.argsort(x % 10, kind="stable")
    return [(keys, x[order]), (values, order)]


@program
def radix_sort_descending_in_double_buffers(cc, xp, n):
    x = numbers(n, np.float32)
    keys = cc.DoubleBuffer(xp.array(x), xp.zeros(n, np.float32))
    values = cc.DoubleBuffer(xp.arange(n, dtype=np.int32), xp.zeros(n, np.int32))
    cc.radix_sort(
        d_in_keys=keys,
        d_out_keys=None,
        d_in_values=values,
        d_out_values=None,
        num_items=n,
        order=cc.SortOrder.DESCENDING,
    )
    order = np.argsort(-x, kind="stable")
    return [(keys.current(), x[order]), (values.current(), order)]


@program
def radix_sort_on_some_bits(cc, xp, n):
    x, out = distinct(n).astype(np.uint32), xp.zeros(n, np.uint32)
    cc.radix_sort(
        d_in_keys=xp.asarray(x),
        d_out_keys=out,
        num_items=n,
        order=cc.SortOrder.ASCENDING,
        begin_bit=2,
        end_bit=5,
    )
    return [(out, x[np.argsort(x >> 2 & 7, kind="stable")])]


@program
def sort_of_uneven_segments(cc, xp, n):
    x, edges = distinct(n), uneven_offsets(n)
    keys, values = xp.zeros(n, np.int32), xp.zeros(n, np.int32)
    cc.segmented_sort(
        d_in_keys=xp.asarray(x),
        d_out_keys=keys,
        d_in_values=xp.arange(n, dtype=np.int32),
        d_out_values=values,
        num_items=n,
        num_segments=5,
        start_offsets_in=xp.asarray(edges[:-1]),
        end_offsets_in=xp.asarray(edges[1:]),
        order=cc.SortOrder.ASCENDING,
    )
    order = np.lexsort((x, np.repeat(np.arange(5), np.diff(edges))))
    return [(keys, x[order]), (values, order)]


@program
def select_the_positive(cc, xp, n):
    def positive(x):
        return x > 0

    x, out, count = numbers(n), xp.zeros(n, np.int32), xp.zeros(2, np.uint64)
    cc.select(d_in=xp.asarray(x), d_out=out, d_num_selected_out=count, cond=positive, num_items=n)
    return [(count[:1], [(x > 0).sum()]), (out[: int(count[0])], x[x > 0])]


@program
def partition_in_three(cc, xp, n):
    def small(x):
        return x < -100

    def large(x):
        return x > 100

    x, counts = numbers(n), xp.zeros(2, np.int64)
    one, two, rest = (xp.zeros(n, np.int32) for _ in range(3))
    cc.three_way_partition(
        d_in=xp.asarray(x),
        d_first_part_out=one,
        d_second_part_out=two,
        d_unselected_out=rest,
        d_num_selected_out=counts,
        select_first_part_op=small,
        select_second_part_op=large,
        num_items=n,
    )
    a, b = to_host(counts).tolist()
    return [(one[:a], x[x < -100]), (two[:b], x[x > 100]), (rest[: n - a - b], x[abs(x) <= 100])]


@program
def first_of_each_run(cc, xp, n):
    x, count = numbers(n) % 3, xp.zeros(1, np.int32)
    keys, places = xp.zeros(n, np.int32), xp.zeros(n, np.int32)
    cc.unique_by_key(
        d_in_keys=xp.asarray(x),
        d_in_items=xp.arange(n, dtype=np.int32),
        d_out_keys=keys,
        d_out_items=places,
        d_out_num_selected=count,
        op=cc.OpKind.EQUAL_TO,
        num_items=n,
    )
    starts, found = np.flatnonzero(np.r_[True, x[1:] != x[:-1]]), int(count[0])
    return [(keys[:found], x[starts]), (places[:found], starts)]


@program
def histogram_leaves_out_the_upper_level(cc, xp, n):
    x, counts = numbers(n, np.float32), xp.zeros(8, np.int32)
    x[:3] = -256, 256, 0
    cc.histogram_even(
        d_samples=xp.asarray(x),
        d_histogram=counts,
        num_output_levels=9,
        lower_level=np.float32(-256),
        upper_level=np.float32(256),
        num_samples=n,
    )
    return [(counts, np.histogram(x[x < 256], 8, (-256, 256))[0])]


@program
def both_bounds(cc, xp, n):
    table, queries, pairs = np.sort(numbers(n)), numbers(n)[:20] + np.arange(20, dtype=np.int32) % 2, []
    for search, side in ((cc.lower_bound, "left"), (cc.upper_bound, "right")):
        out = xp.zeros(20, np.uintp)
        search(d_data=xp.asarray(table), num_items=n, d_values=xp.asarray(queries), num_values=20, d_out=out)
        pairs.append((out, np.searchsorted(table, queries, side)))
    return pairs
