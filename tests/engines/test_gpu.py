"""What only arrays on a real GPU can show."""

import numpy as np
import pytest

import gpuedu as ge
from tests.algorithms.samples import assert_same, integers
from tests.algorithms.test_structs import LAYOUTS, filled

pytestmark = pytest.mark.gpu
add = lambda a, b: a + b


@pytest.fixture
def cupy(monkeypatch):
    monkeypatch.delenv("GPUEDU_ENGINE", raising=False)
    yield ge.xp
    ge.xp.get_default_memory_pool().free_all_blocks()


def test_the_data_picks_the_engine_and_results_stay_where_it_was(cupy):
    host = integers(100)
    x = cupy.asarray(host)
    assert ge.trace(ge.merge_sort, x).engine == "cuda"
    for engine in (None, "cpu", "sim"):
        result = ge.merge_sort(x[::-1], engine=engine, tile=16)
        assert isinstance(result, cupy.ndarray)
        assert_same(ge.to_host(result), np.sort(host))
    assert_same(ge.reduce(x, add), host.sum(dtype="i4"))
    ge.scan(x, add, out=x)
    assert x.tolist() == host.cumsum().tolist()


def test_other_libraries_arrays(cupy):
    from gpuedu.engines import toolchain

    items = filled(LAYOUTS["padded"], 50)
    on_gpu = toolchain.numba_cuda().to_device(items)
    assert ge.reduce(on_gpu, lambda x, y: (x.a + y.a, x.b)).a == items["a"].sum()
    torch = pytest.importorskip("torch")
    assert ge.transform(add, torch.arange(6, device="cuda").reshape(2, 3).T, 1).tolist() == [
        [1, 4],
        [2, 5],
        [3, 6],
    ]


def test_structs_layouts_and_strides_of_cupy_arrays(cupy):
    items = filled(LAYOUTS["padded"], 50)
    on_gpu = cupy.ndarray(50, items.dtype, cupy.asarray(items.view("u1")).data)
    assert_same(
        ge.to_host(ge.merge_sort(on_gpu, key=lambda x: x.a)), items[np.argsort(items["a"], kind="stable")]
    )
    assert repr(ge.layout(on_gpu)) == repr(ge.layout(items))
    assert repr(ge.strides(cupy.zeros((2, 3, 4)).transpose(1, 2, 0))) == repr(
        ge.strides(np.zeros((2, 3, 4)).transpose(1, 2, 0))
    )


def test_an_operator_reads_a_table_on_the_gpu(cupy):
    rank = cupy.arange(5000)[::-1].copy()
    assert ge.merge_sort(cupy.arange(5000), lambda a, b: rank[a] < rank[b]).tolist() == rank.tolist()


def test_work_goes_on_the_current_stream(cupy):
    ge.scan(cupy.ones(9, "i4"), add)
    with cupy.cuda.Stream(non_blocking=True):
        x = cupy.zeros(50_000_000, "i4")
        for _ in range(20):
            x += 1
        assert int(ge.scan(x, add)[-1]) == 20 * x.size


def test_a_transform_allocates_only_its_output(cupy):
    a, sizes, pool = cupy.ones((6,) * 6), [], cupy.get_default_memory_pool()
    with cupy.cuda.using_allocator(lambda size: (sizes.append(size), pool.malloc(size))[1]):
        result = ge.transform(add, a, a.T[::-1])
        ge.transform(add, a, a.T, out=result)
    assert sizes == [a.nbytes]


def test_a_sort_needs_one_spare_copy(cupy):
    x, pool = cupy.arange(30_000_000, dtype="i4"), cupy.cuda.MemoryPool()
    with cupy.cuda.using_allocator(pool.malloc):
        result = ge.merge_sort(x)
    assert pool.total_bytes() - result.nbytes <= 1.01 * x.nbytes


def test_out_of_memory_leaves_the_input(cupy):
    x, pool = cupy.arange(1_000_000)[::-1].copy(), cupy.cuda.MemoryPool()
    pool.set_limit(size=x.nbytes * 3 // 2)
    with cupy.cuda.using_allocator(pool.malloc), pytest.raises(ge.EngineError, match="out of GPU memory"):
        ge.merge_sort(x, out=x)
    assert bool((x == cupy.arange(1_000_000)[::-1]).all())


def test_past_two_to_the_31(cupy):
    if cupy.cuda.runtime.memGetInfo()[0] < 24 * 2**30:
        pytest.skip("needs 24 GiB of free GPU memory")
    assert ge.reduce(ge.iterators.constant(2**32 + 1, 1), np.add, engine="cuda") == 4294967297
    n = 2**31 + 12_345
    x = ge.transform(lambda i: np.uint8(i * 2654435761 >> 13), ge.iterators.counting(n), engine="cuda")
    counts = sum(cupy.bincount(x[at : at + 2**27], minlength=256) for at in range(0, n, 2**27))
    assert ge.histogram(x, 256, (0, 256)).tolist() == counts.tolist()
    total = int((counts * cupy.arange(256)).sum())
    assert ge.reduce(x, np.add) == total
    assert int(ge.scan(x, add)[-1]) == total % 256
    assert ge.select(x, lambda v: v != 0).size == n - int(counts[0])
    for sort in (ge.merge_sort, ge.radix_sort):
        result = sort(x)
        assert bool((result[:-1] <= result[1:]).all())
        assert ge.upper_bound(result, cupy.arange(256, dtype="u1")).tolist() == counts.cumsum().tolist()
    grid = x[: 46_341**2].reshape(46_341, 46_341)
    assert bool((ge.transform(add, grid, grid.T)[-9:] == grid[-9:] + grid.T[-9:]).all())
