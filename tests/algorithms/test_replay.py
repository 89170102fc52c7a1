"""From the third call of a kind on, a script stands in for the plan. Nothing but the time may change."""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest

import gpuedu as ge
from gpuedu import runtime
from gpuedu.engines import toolchain
from gpuedu.engines.script import MISFIT
from gpuedu.memory.buffers import Buffer
from gpuedu.operators.fused import Fused, Weak, parts_in
from gpuedu.runtime import replay
from tests.algorithms.samples import assert_same, integers
from tests.engines import stand_in

add = lambda a, b: a + b
lazy = ge.iterators
CALLS = {
    "reduce": lambda x, y: ge.reduce(x, add, 5),
    "fused": lambda x, y: ge.reduce(lazy.transform(lazy.zip(x, lazy.reverse(y)), lambda p: p[0] * p[1]), add),
    "scan": lambda x, y: ge.scan(x[1:], add, 0, exclusive=True),
    "scan in place": lambda x, y: ge.scan(x, add, out=x),
    "merge": lambda x, y: ge.merge_sort(x, lambda a, b: a % 10 < b % 10, values=y)[1],
    "radix": lambda x, y: ge.radix_sort(x, values=y, out=(y, x))[1],
    "transform": lambda x, y: ge.transform(add, x.reshape(200, -1)[::-1], y.reshape(-1, 200).T),
    "columns": lambda x, y: ge.reduce(x.reshape(200, -1), add, axis=0),
    "histogram": lambda x, y: ge.histogram(x, 7, (0, 900)),
    "select": lambda x, y: ge.select(x, lambda v: v > 600),
    "three groups": lambda x, y: ge.partition(x, lambda v: v > 600, lambda v: v % 2 == 0)[2],
    "unique": lambda x, y: ge.unique_by_key(x, y, equal=lambda a, b: a % 3 == b % 3)[1],
    "by key": lambda x, y: ge.reduce_by_key(x, y, add, equal=lambda a, b: a % 3 == b % 3)[1],
    "top k": lambda x, y: ge.top_k(x, 9)[1],
    "rows sorted": lambda x, y: ge.merge_sort(x.reshape(5, -1)),
    "kron": lambda x, y: ge.kron(x[:20].reshape(4, 5), y[:21].reshape(3, 7)),
    "histogram with no range": lambda x, y: ge.histogram(x[:40], 7),
    "histogram by edges": lambda x, y: ge.histogram(x, [0, 5, 400]),
    "compute's reduce": lambda x, y: ge.compute.reduce_into(x, y, add, 999, np.array([5], "i4")) or y,
    "compute's select": lambda x, y: ge.compute.select(x, y[1:], y[:1], lambda v: v > 600, 999) or y,
    "compute's histogram": lambda x, y: ge.compute.histogram_even(x, y, 8, 0, 700, 999) or y,
    "shifted": lambda x, y: ge.transform(add, x[:-1], 2, out=x[1:]),
}


def test_each_pointer_is_found_among_the_words():
    a, b = Buffer.of(np.zeros((4, 4))[::2, ::2]), Buffer.of(np.zeros(3))
    fused = Fused(k=np.complex64(1), nested=(Weak(2.5), Fused(a=a, flag=True)), b=b)
    assert [(fused.words[at], buffer) for at, buffer in parts_in(fused, Buffer, 0)] == [
        (a.pointer, a),
        (b.pointer, b),
    ]


@pytest.fixture(params=["stand-in", pytest.param("cuda", marks=pytest.mark.gpu)])
def xp(request, monkeypatch):
    """CuPy, or a stand-in whose launches run the compiled loops."""
    monkeypatch.delenv("GPUEDU_ENGINE", raising=False)
    return ge.xp if request.param == "cuda" else stand_in.install(monkeypatch)


@pytest.fixture
def plays(monkeypatch):
    """An entry for each replay that was started."""
    monkeypatch.delenv("GPUEDU_ENGINE", raising=False)
    monkeypatch.setattr(replay, "_kinds", {})
    played, written = [], replay._Written

    def counting(play, *rest):
        def counted(*args):
            played.append(1)
            if (result := play(*args)) is MISFIT:
                played.pop()
            return result

        return written(counted, *rest)

    monkeypatch.setattr(replay, "_Written", counting)
    return played


@pytest.mark.parametrize("name", CALLS)
def test_a_replay_works_on_the_new_arrays(xp, plays, name):
    kept = []
    for seed in range(5):
        x, y = np.random.default_rng(seed).integers(0, 999, (2, 30_000), "i4")
        kept.append((xp.asarray(x), xp.asarray(y)))
        assert_same(ge.to_host(CALLS[name](*kept[-1])), CALLS[name](x, y))
    assert len(plays) == 3


ANY_SIZE = {
    "reduce": lambda x, cuts: ge.reduce(x, add, 5),
    "strided": lambda x, cuts: ge.reduce(x[::2], add),
    "scan": lambda x, cuts: ge.scan(x, add),
    "scan in place": lambda x, cuts: ge.scan(x, add, out=x),
    "merge": lambda x, cuts: ge.merge_sort(x, lambda a, b: a % 10 < b % 10),
    "radix": lambda x, cuts: ge.radix_sort(x, values=x.copy())[1],
    "transform": lambda x, cuts: ge.transform(lambda a, b, k: a * k + b, x, x.copy(), 3),
    "transform in place": lambda x, cuts: ge.transform(np.negative, x, out=x),
    "histogram": lambda x, cuts: ge.histogram(x, 7, (0, 900)),
    "select": lambda x, cuts: ge.select(x, lambda v: v > 600),
    "search": lambda x, cuts: ge.lower_bound(cuts, x, check=False),
    "special values": lambda x, cuts: ge.reduce(x, lambda a, b: a if b < 0 else b if a < 0 else a + b),
    "proved sort": lambda x, cuts: ge.sort(x, lambda a, b: np.float16(a) > np.float16(b)),
    "segmented reduce": lambda x, cuts: ge.segmented_reduce(x, cuts, add),
    "by key": lambda x, cuts: ge.reduce_by_key(x, x, add, equal=lambda a, b: a % 3 == b % 3)[1],
    "segmented sort": lambda x, cuts: ge.segmented_sort(x, cuts),
}


@pytest.mark.parametrize("name", ANY_SIZE)
def test_a_new_size_is_replayed_with_the_launches_of_its_own_plan(xp, plays, name, monkeypatch):
    launches, start = [], toolchain.driver().cuLaunchKernelEx

    def noting(config, function, nothing, where):
        # Larger words are addresses, which on Debian's Python can be as low as a few megabytes.
        launches.append(
            (function.value, config._obj.blocks, [w for w in stand_in.words_at(where) if 0 < w < 2**22])
        )
        return start(config, function, nothing, where)

    monkeypatch.setattr(toolchain, "driver", lambda: SimpleNamespace(cuLaunchKernelEx=noting))
    edges = [size + k for size in (4608, 9216, 15_360, 17_408, 18_432) for k in (-1, 0, 1)]
    for n in [*np.random.default_rng(0).integers(4096, 32_768, 40).tolist(), *edges]:
        x, cuts = integers(n, 999), np.r_[0:n:100, n]
        result = ge.to_host(ANY_SIZE[name](xp.asarray(x), xp.asarray(cuts)))
        replayed, launches[:] = launches[:], []
        with monkeypatch.context() as patch:
            patch.setattr(replay, "_kinds", {})
            ANY_SIZE[name](xp.asarray(x), xp.asarray(cuts))
        assert replayed == launches
        assert_same(result, ANY_SIZE[name](x, cuts))
        launches.clear()
    assert len(plays) >= 35


# Each call looks the items of `x` up in a table `t`. Those that end in "on the host" call the operator there too.
WITH_A_TABLE = {
    "gather": lambda x, t: ge.transform(lambda i: t[i], x),
    "gather into the table": lambda x, t: ge.transform(lambda i: t[i], x[: t.size], out=t),
    "lazy": lambda x, t: ge.reduce(lazy.transform(x, lambda i: t[i]), add, 5),
    "sort": lambda x, t: ge.sort(x, lambda a, b: t[a] < t[b]),
    "argmax": lambda x, t: ge.reduce(x, lambda a, b: b if t[b] > t[a] else a),
    "init on the host": lambda x, t: ge.reduce(x, lambda a, b: b if t[b] > t[a] else a, 5),
    "law on the host": lambda x, t: ge.sort(x[:9], lambda a, b: t[a] < t[b]),
}


@pytest.mark.parametrize("name", WITH_A_TABLE)
def test_a_replay_reads_the_table_as_it_is_now_and_does_not_keep_it_alive(xp, plays, name):
    call, alive = WITH_A_TABLE[name], []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        x, table = rng.integers(0, 999, 30_000, "i4"), rng.permutation(999).astype("i4")
        table[5] = 999 * (seed % 2)  # so `init` wins at every other call
        alive.append(weakref.ref(on_gpu := xp.asarray(table)))
        assert_same(ge.to_host(call(xp.asarray(x), on_gpu)), call(x, table))
    del on_gpu
    gc.collect()
    assert len(plays) == (0 if name.endswith("on the host") else 3)
    assert [each() for each in alive] == [None] * 5


def test_a_table_of_another_length_type_or_place_is_not_read_as_the_last_one(xp, plays):
    gather = lambda x, t: ge.to_host(ge.transform(lambda i: t[i], x))
    x, table = integers(3000, 90), integers(200, 999)
    for _ in range(3):
        assert_same(gather(xp.asarray(x), xp.asarray(table[:100])), table[x])
        assert_same(gather(xp.asarray(x), xp.asarray(table)[::2]), table[::2][x])
        assert_same(gather(xp.asarray(x), xp.asarray(table[:100] / 2)), table[x] / 2)
        assert_same(gather(xp.asarray(x), table), table[x])
        assert_same(gather(*[xp.asarray(x)] * 2), x[x])
    assert len(plays) == 4
    for _ in range(3):
        with pytest.raises(ge.OperatorError, match="IndexError"):
            gather(xp.asarray(x), xp.asarray(table[:80]))


def test_a_plan_that_uses_a_length_as_a_plain_number_is_replayed_only_at_that_length(xp, plays):
    @replay.replayed
    def backwards(array):
        given = runtime.take_row(array, "items")
        with runtime.Job("backwards", None, given.size, given) as job:
            out = job.output(None, given.shape, given.dtype)
            runtime.copy_items(
                job.engine, runtime.sliced(job.read(given), range(given.size)[::-1]), out, given.size
            )
            return job.deliver(out)

    for n in (300, 300, 300, 301, 302, 303, 301, 301, 300):
        assert ge.to_host(backwards(xp.asarray(np.arange(n)))).tolist() == list(range(n))[::-1]
    assert len(plays) == 3


def test_a_transform_broadcasts_and_overlaps_rightly_as_lengths_change(xp, plays):
    calls = [
        lambda x, y: ge.transform(add, x, y[:1]),
        lambda x, y: ge.transform(add, x, y[:6].reshape(6, 1)),
        lambda x, y: ge.transform(add, x, lazy.counting(x.size)),
        lambda x, y: ge.transform(add, x, 1, out=y[: x.size]),
        lambda x, y: ge.transform(add, y[: x.size], x, out=y[700 : 700 + x.size]),  # overlaps past 700 items
        lambda x, y: ge.transform(add, y[5:6], 1, out=x),
    ]
    for call in calls:
        for n in (600, 600, 600, 601, 700, 701, 900, 901, 902, 903, 650, 2, 3, 2, 3, 1, 1, 1, 0, 0, 0):
            x, y = integers(n, 999), integers(2000, 99)
            assert_same(ge.to_host(call(xp.asarray(x), xp.asarray(y))), call(x, y))
    for n in (600, 601, 602):
        ge.transform(add, xp.asarray(integers(n)), xp.asarray(integers(n)))
    with pytest.raises(ValueError, match=r"shapes \(603,\) and \(604,\) do not broadcast"):
        ge.transform(add, xp.asarray(integers(603)), xp.asarray(integers(604)))
    assert plays


def test_lazy_sequences_and_pairs_keep_their_own_lengths(xp, plays):
    for n in (900, 900, 900, 901, 902):
        x = xp.asarray(np.arange(n))
        assert ge.reduce(lazy.reverse(x), add) == ge.reduce(x, add) == n * (n - 1) // 2
        ge.radix_sort(x, values=xp.asarray(np.arange(n)))
    with pytest.raises(ValueError, match="902 keys and 901 values"):
        ge.radix_sort(x, values=xp.asarray(np.arange(901)))


@pytest.mark.parametrize("xp", ["stand-in"], indirect=True)
def test_pinned_memory_is_not_given_back_before_the_call_ends(xp, monkeypatch):
    """A launch may still be about to write it."""
    given, allocate = [], xp.cuda.alloc_pinned_memory

    def watching(size):
        assert all(earlier() is not None for earlier in given)
        given.append(weakref.ref(memory := allocate(size)))
        return memory

    monkeypatch.setattr(xp.cuda, "alloc_pinned_memory", watching)
    monkeypatch.setattr(replay, "_kinds", {})
    ge.segmented_sort(xp.asarray(integers(900)), xp.asarray([0, 400, 900]), lambda a, b: a < b)
    assert len(given) == 4


def test_a_replayed_result_has_zeros_in_its_padding(xp, plays):
    items = np.ones(30_000, np.dtype("i1,i4", align=True))
    for _ in range(3):
        on_gpu = xp.ndarray(len(items), items.dtype, xp.asarray(items.view("u1")).data)
        result = ge.to_host(ge.scan(on_gpu, lambda a, b: (b[0], a[1] + b[1])))
        assert result["f1"][-1] == 30_000 and not result.view("u1").reshape(-1, 8)[:, 1:4].any()
    assert plays


def test_a_result_that_no_launch_made_is_not_lost(xp, plays):
    nothing = xp.asarray(np.zeros(0, "i4"))
    assert [(ge.reduce(nothing, add, 7), ge.reduce(nothing, np.multiply)) for _ in range(4)] == [(7, 1)] * 4


def test_what_differs_is_never_replayed(xp, plays):
    x, y, k = xp.asarray(np.arange(4)), xp.asarray(np.arange(4) * 10), 1
    op = lambda a, b: a + b * k
    for _ in range(3):
        assert ge.transform(op, x, x).tolist() == [0, 2, 4, 6]
        assert ge.transform(op, x, 0.0).tolist() == [0, 1, 2, 3]
        assert ge.transform(op, x[:3], y[:3], out=y[1:].copy()).tolist() == [0, 11, 22]
    assert ge.transform(op, x, y).tolist() == [0, 11, 22, 33]
    assert ge.transform(op, x, 1.0).tolist() == [1, 2, 3, 4]
    k = 2
    assert ge.transform(op, x, x).tolist() == [0, 3, 6, 9]
    assert len(plays) == 3


def test_a_replay_still_checks(xp, plays):
    def root(x):
        if x < 0:
            raise ValueError("negative")
        return x

    less, good = lambda a, b: a < b, xp.asarray(np.arange(5.0))
    for _ in range(3):
        ge.merge_sort(good, less), ge.transform(root, good)
    with pytest.raises(ge.LawError, match="NaN"):
        ge.merge_sort(xp.asarray([3, 1, np.nan, 2, 0]), less)
    with pytest.raises(ge.OperatorError, match="negative"):
        ge.transform(root, xp.asarray(-np.arange(5.0)))
    assert len(plays) == 4
    assert ge.transform(root, good).tolist() == good.tolist()


@pytest.mark.parametrize("algorithm", [ge.reduce, ge.scan])
def test_a_replay_tries_the_law_on_the_last_items_of_a_new_size(xp, plays, algorithm):
    minus = lambda a, b: a - b  # lawful on zeros
    for n in (40_000, 40_001, 40_002):
        algorithm(xp.asarray(np.zeros(n, "i4")), minus)
    with pytest.raises(ge.LawError, match="not associative"):
        algorithm(xp.asarray(np.r_[np.zeros(45_000, "i4"), np.int32(7)]), minus)
    assert len(plays) == 2


def test_laws_are_not_checked_with_a_function_that_has_since_changed(xp, plays):
    def weighted(k):
        return lambda a, b: a + b * k

    x, first = xp.asarray(np.arange(5)), weighted(1)
    assert [ge.reduce(x, op) for op in (first, first, weighted(1))] == [10] * 3
    first.__closure__[0].cell_contents = 2  # no longer associative
    assert [ge.reduce(x, weighted(1)) for _ in range(2)] == [10] * 2
    assert len(plays) == 2


def test_a_forced_engine_is_not_replayed_on_the_gpu(xp, plays, monkeypatch):
    x = xp.asarray(np.arange(5))
    assert [ge.reduce(x, add) for _ in range(3)] == [10] * 3
    monkeypatch.setenv("GPUEDU_ENGINE", "cpu")
    assert ge.reduce(x, add) == 10
    assert len(plays) == 1


def test_another_engine_takes_gpu_arrays_however_often_it_is_asked(xp, plays):
    x = xp.asarray(np.ones(12_000, "i4"))  # enough for the cpu engine to compile
    assert [ge.reduce(x, add, engine="cpu") for _ in range(3)] == [12_000] * 3
    assert not plays


@pytest.mark.gpu
def test_threads_on_their_own_streams_get_their_own_results(plays):
    def totals(k):
        with ge.xp.cuda.Stream(non_blocking=True):
            x = ge.xp.full(100_000, k)
            return {int(ge.reduce(x, add, check=False)) for _ in range(100)}

    assert totals(1) == {100_000}
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(totals, range(4))) == [{100_000 * k} for k in range(4)]
    assert len(plays) > 98


def test_only_so_many_kinds_are_kept(xp, plays, monkeypatch):
    monkeypatch.setattr(replay, "MOST_KINDS", 3)
    for init in range(8):
        assert [ge.reduce(xp.asarray(np.ones(200)), add, init) for _ in range(3)] == [200 + init] * 3
    assert (len(replay._kinds), len(plays)) == (3, 8)


@pytest.mark.gpu
def test_a_script_holds_no_gpu_memory(plays, request):
    if request.config.option.no_pool:
        pytest.skip("under compute-sanitizer, no call's arrays are freed")
    pool = ge.xp.cuda.MemoryPool()
    with ge.xp.cuda.using_allocator(pool.malloc):
        for call in (call for name, call in CALLS.items() if "histogram" not in name):  # which keeps edges
            for _ in range(3):
                call(ge.xp.ones(30_000, "i4"), ge.xp.ones(30_000, "i4"))
    gc.collect()
    assert plays and pool.used_bytes() == 0


@pytest.mark.parametrize(
    "op", [add, max, lambda a, b: b if abs(b) > abs(a) else a], ids=["add", "max", "abs"]
)
def test_a_script_does_not_keep_its_input_alive(xp, plays, op):
    alive = []
    for _ in range(3):
        alive.append(weakref.ref(x := xp.asarray(np.ones(30_000))))
        assert ge.reduce(x, op, 1.0) == (30_001 if op is add else 1)
    del x
    gc.collect()
    assert plays and [each() for each in alive] == [None] * 3


def test_launches_that_depend_on_the_values_are_not_replayed(xp, plays):
    x, n = np.random.default_rng(0).integers(0, 999, 60_000, "i4"), 60_000
    even, lopsided = np.arange(0, n + 1, 100), np.r_[np.arange(600), n]
    for scale, offsets in enumerate([even] * 3 + [lopsided] * 3 + [even], 1):
        items, cuts, edges = xp.asarray(x * scale), xp.asarray(offsets), np.array([0, 50, 99 * scale])
        assert_same(ge.to_host(ge.histogram(items, 5)), np.histogram(x * scale, 5)[0])
        assert_same(ge.to_host(ge.histogram(items, xp.asarray(edges))), np.histogram(x * scale, edges)[0])
        assert_same(ge.to_host(ge.segmented_sort(items, cuts)), ge.segmented_sort(x * scale, offsets))
        assert_same(
            ge.to_host(ge.segmented_reduce(items, cuts, add)), ge.segmented_reduce(x * scale, offsets, add)
        )
    with pytest.raises(ValueError, match="segment 0 is empty"):
        ge.segmented_reduce(items, xp.asarray(np.r_[0, 0, even[2:]]), add)


def test_compute_takes_any_segments_after_a_replay_of_simple_ones(xp, plays):
    x, out = np.arange(900, dtype="i4"), xp.asarray(np.zeros(3, "i4"))
    for cuts in [[0, 5, 700, 900]] * 4 + [[2, 5, 700, 800], [0, 700, 5, 900], [0, 5, 700, 900]]:
        offsets = xp.asarray(cuts)
        ge.compute.segmented_reduce(xp.asarray(x), out, offsets[:-1], offsets[1:], add, np.int32(1), 3)
        assert out.tolist() == [1 + x[low:high].sum() for low, high in pairwise(cuts)]
    assert len(plays) >= 2


def test_a_replayed_maximum_still_refuses_a_nan(xp, plays):
    x = np.random.default_rng(0).random(20_000)
    assert [ge.reduce(xp.asarray(x), max) for _ in range(3)] == [x.max()] * 3
    x[12_345] = np.nan
    with pytest.raises(ge.LawError, match="not associative"):
        ge.reduce(xp.asarray(x), max)
    assert len(plays) == 2


def test_a_replayed_argmax_searches_for_rare_items_only_once_it_has_met_one(xp, plays):
    x = np.random.default_rng(0).random(20_000)
    greater = lambda a, b: b if b[1] > a[1] else a
    argmax = lambda: ge.reduce(lazy.zip(lazy.counting(x.size), xp.asarray(x)), greater)[0]
    assert [argmax() for _ in range(3)] == [x.argmax()] * 3
    x[777] = np.inf
    assert [argmax() for _ in range(4)] == [777] * 4
    assert len(plays) == 5  # all but the first two calls, one of which is given up
    x[12_345] = np.nan
    for _ in range(2):
        with pytest.raises(ge.LawError, match="not associative"):
            argmax()
        replay._kinds.clear()
    x[[777, 12_345]] = 0
    assert [argmax() for _ in range(3)] == [x.argmax()] * 3
    x[12_345] = np.nan
    with pytest.raises(ge.LawError, match="not associative"):
        argmax()


@pytest.mark.gpu
def test_tensors_are_replayed_and_told_apart(plays):
    torch = pytest.importorskip("torch")
    for n in (9000, 9000, 9001, 9002):
        t = torch.arange(n, device="cuda")
        assert ge.reduce(t, add) == n * (n - 1) // 2
    assert len(plays) == 2
    z, out = torch.full((500,), 1j, device="cuda"), torch.zeros(500, device="cuda")
    for _ in range(3):
        assert (ge.reduce(z, add), ge.reduce(z.conj(), add)) == (500j, -500j)
        ge.scan(z.imag, add, out=out)
    with pytest.raises(ValueError, match="requires grad"):
        ge.scan(z.imag, add, out=out.requires_grad_())
