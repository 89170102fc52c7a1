import math
import random
import tracemalloc

import numpy as np
import pytest

import gpuedu as ge
from gpuedu import cuda, simulator
from gpuedu.engines import vocabulary
from gpuedu.engines.sim.words import WORDS
from gpuedu.simulator import simulation
from gpuedu.simulator.progress import Progress
from tests.simulator import corpus

N = 8


def kinds(run):
    return [finding.kind for finding in run.findings]


def count(total):
    total[0] += 1


def test_a_seed_picks_a_schedule_and_repeats_it():
    def answer(seed):
        total = np.zeros(1, int)
        assert kinds(ge.simulate(count, 1, 32, total, seed=seed)) == ["race"]
        return total[0]

    assert answer(0) == 1  # as on a GPU, all the lanes read before any writes
    assert all(answer(seed) == answer(seed) < 32 for seed in range(1, 6))
    assert len({answer(seed) for seed in range(1, 6)}) > 1


def test_races_go_by_address_through_views_of_any_width():
    def copy(source, target):
        target[cuda.grid(1)] = source[cuda.grid(1)]

    a = np.zeros(8, np.int32)
    assert kinds(ge.simulate(copy, 1, 4, a[::2], a[1::2])) == []
    assert kinds(ge.simulate(copy, 1, 8, a, a)) == []
    assert kinds(ge.simulate(copy, 1, 8, a, a[::-1])) == ["race"]
    assert kinds(ge.simulate(copy, 1, 4, a, a.view(np.uint8))) == ["race"]


def test_a_finding_names_threads_array_and_index():
    (finding,) = ge.simulate(corpus.missing_guard, 2, 4, np.zeros(5), np.zeros(8)).findings
    assert (finding.array, finding.index, finding.threads, finding.count) == ("a", 5, ((1, 1),), 3)


@pytest.mark.parametrize("seed", [0, 5])
@pytest.mark.parametrize(
    ("before", "after", "grid", "expected"),
    [(2, 2, 2, []), (1, 1, 1, []), (1, 1, 2, ["race"]), (2, 0, 1, ["race"]), (0, 2, 2, ["race"])],
)
def test_a_lock_needs_a_fence_of_enough_scope_on_each_side(before, after, grid, expected, seed):
    def locked(lock, total):
        def fence(scope):
            if scope == 2:
                cuda.threadfence()
            elif scope == 1:
                cuda.threadfence_block()

        while cuda.atomic.cas(lock, 0, 0, 1) != 0:
            pass
        fence(before)
        total[0] += 1
        fence(after)
        cuda.atomic.exch(lock, 0, 0)

    total = np.zeros(1, int)
    assert kinds(ge.simulate(locked, grid, 8, np.zeros(1, np.int32), total, seed=seed)) == expected
    assert total[0] == grid * 8


@pytest.mark.parametrize(
    ("grid", "block", "shared"),
    [(1, 1025, 0), (1, (1, 1, 65), 0), ((1, 65536), 1, 0), (0, 1, 0), (1, 1, 49153)],
)
def test_what_a_gpu_would_refuse(grid, block, shared):
    total = np.zeros(1)
    assert kinds(ge.simulate(count, grid, block, total, shared_bytes=shared)) == ["launch"]
    assert total[0] == 0


def test_shared_arrays_that_a_gpu_would_refuse():
    def too_big():
        cuda.shared.array(6145, np.float64)

    def computed():
        cuda.shared.array((N, N + 1), np.float32)

    def from_argument(size):
        cuda.local.array(shape=size, dtype=np.float32)

    assert kinds(ge.simulate(too_big, 1, 1)) == kinds(ge.simulate(computed, 1, 1)) == ["launch"]
    assert kinds(ge.simulate(from_argument, 1, 1, 4)) == ["launch"]


def test_too_much_work_is_refused_with_a_size_and_changes_nothing(monkeypatch):
    total = np.zeros(1)
    with pytest.raises(ge.KernelError, match="Up to 262,144 blocks"):
        ge.simulate(count, 10**6, 256, total)
    monkeypatch.setattr(simulation, "MOST_WORK", 10**5)
    with pytest.raises(ge.KernelError, match=r"Up to \d+ blocks"):
        ge.simulate(count, 1000, 32, total)
    assert total[0] == 0


def test_progress_shows_only_once_a_launch_is_slow(capsys):
    progress = Progress("k", 9, iter([0, 1, 4, 5]).__next__)
    for done in (0, 4, 9):
        progress.show(done)
    assert capsys.readouterr().err == "\rSimulating k: block 5 of 9, 4 s\rSimulating k: block 9 of 9, 5 s"


def test_memory_does_not_grow_with_the_grid():
    def peak(blocks):
        tracemalloc.start()
        simulator.launch(count, blocks, 256, [np.zeros(1)])
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(2**13) < 2 * peak(2**10)


def test_what_is_not_covered_is_refused_by_name():
    def in_libdevice(a):
        cuda.libdevice.cyl_bessel_i0(1.0)

    def draws(a):
        a[0] = random.random()

    def bit_length(a):
        a[0] = cuda.grid(1).bit_length()

    def joined_to_a_float(a):
        a[0] = (np.uint64(a[0]) if a[1] else 0) & 255

    def grows_a_list(a):
        items = []
        items.append(1)

    def two_types(a):
        x = 0
        for j in range(2):
            x = (j, j)
        a[0] = x[0]

    def allocates(a):
        a[0] = np.zeros(3)[0]

    def returns(a):
        return 1

    def float_index(a):
        a[4 / 2] = 1

    for kernel, words in {
        in_libdevice: "cuda.libdevice.cyl_bessel_i0",
        draws: "random",
        bit_length: "cuda.clz",
        joined_to_a_float: "only a float64 holds both",
        grows_a_list: "cuda.local.array",
        two_types: "a tuple of 2",
        allocates: "numpy.zeros",
        returns: "return",
        float_index: "//",
    }.items():
        with pytest.raises(ge.KernelError, match=words):
            ge.simulate(kernel, 1, 2, np.zeros(4))
    with pytest.raises(TypeError, match="a list"):
        ge.simulate(count, 1, 1, [0])


def no_axis(a):
    a[cuda.threadIdx] = 1


def no_axis_in_a_sum(a):
    a[cuda.blockIdx.x * cuda.blockDim + cuda.threadIdx.x] = 1


def misspelt(a):
    cuda.syncthread()


def no_brackets(a):
    a[cuda.threadIdx.x] = 1
    cuda.syncthreads  # noqa: B018
    a[1 - cuda.threadIdx.x] += 1


def whole_array(a):
    a[:] = a * 2


def whole_array_on_the_right(a):
    a[0] = a[1] + a


@pytest.mark.parametrize(
    ("kernel", "words"),
    [
        (no_axis, "Write cuda.threadIdx.x"),
        (no_axis_in_a_sum, "Write cuda.blockDim.x"),
        (misspelt, "Did you mean cuda.syncthreads?"),
        (no_brackets, "the brackets are missing after cuda.syncthreads"),
        (whole_array, "a thread works on single items"),
        (whole_array_on_the_right, "a thread works on single items"),
    ],
)
def test_a_slip_is_named(kernel, words):
    with pytest.raises(ge.KernelError) as caught:
        ge.simulate(kernel, 1, 2, np.zeros(4))
    assert words in str(caught.value)


@pytest.mark.parametrize("args", [(np.zeros(4), np.zeros(4)), (1, np.zeros(4)), (1, 2)])
def test_a_launch_without_its_sizes_is_told_of_blocks_and_threads(args):
    with pytest.raises(TypeError, match=r"blocks.* threads"):
        ge.simulate(count, *args)


def test_a_kernel_with_no_source_is_refused_with_the_remedy():
    exec("def k(a):\n a[0] = 1", scope := {})
    with pytest.raises(ge.KernelError, match="in a notebook's cell or in a file"):
        ge.simulate(scope["k"], 1, 1, np.zeros(4))


def test_a_shape_that_is_a_numpy_integer_is_refused():
    size = np.int64(4)
    assert kinds(ge.simulate(lambda: cuda.shared.array(size, np.float32).fill(0), 1, 1))[0] == "launch"


def test_a_host_array_must_be_contiguous(monkeypatch):
    monkeypatch.setenv("GPUEDU_ENGINE", "sim")
    every_other = np.zeros(8)[::2]
    for use in (cuda.to_device, cuda.jit(count)[1, 1]):
        with pytest.raises(ValueError, match="contiguous"):
            use(every_other)
    assert [warning.kind for warning in ge.simulate(count, 1, 1, every_other).warnings] == ["argument"]
    cuda.jit(count)[1, 1](cuda.to_device(np.zeros(8))[::2])


def test_reshaping_a_device_array_never_copies_it(monkeypatch):
    monkeypatch.setenv("GPUEDU_ENGINE", "sim")
    matrix = cuda.to_device(np.zeros((2, 4)))
    matrix.ravel()[5] = 7
    assert matrix.reshape(4, 2).copy_to_host()[2, 1] == 7
    with pytest.raises(ValueError, match="no view has the shape"):
        matrix[:, :3].ravel()


def test_the_host_calls_that_programs_open_with(monkeypatch, capsys):
    monkeypatch.setenv("GPUEDU_ENGINE", "sim")
    assert cuda.detect() and "simulat" in capsys.readouterr().out.lower()
    assert cuda.select_device(0).id == cuda.get_current_device().id == 0 and len(cuda.gpus) == 1
    assert cuda.get_current_device().MAX_THREADS_PER_BLOCK == 1024
    cuda.close()


def test_costs_match_lanes_turn_by_turn():
    def alternate(a, out):
        t = cuda.threadIdx.x
        for i in range(2):
            if t % 2 == i:
                out[t] = a[t] + cuda.popc(cuda.activemask())

    out = np.zeros(32, np.float32)
    costs = ge.simulate(alternate, 1, 32, out.copy(), out).costs
    assert (costs.requests, costs.sectors, costs.efficiency, costs.divergent_branches) == (4, 16, 0.5, 2)
    assert (costs.max_reads_per_thread, costs.writes_per_thread) == (1, 1)
    assert out.tolist() == [16] * 32


def test_launching_raises_and_device_arrays_remember_what_is_written(monkeypatch):
    monkeypatch.setenv("GPUEDU_ENGINE", "sim")
    kernel, total = cuda.jit(count), cuda.device_array(2)
    with pytest.raises(ge.KernelError) as caught:
        kernel[1, 1](total[1:])
    assert [finding.kind for finding in caught.value.findings] == ["uninitialized"]
    total[0] = 5
    kernel[1, 1](total)
    assert total.copy_to_host()[0] == 6


def test_a_kernel_made_by_numba_cuda_is_simulated():
    pytest.importorskip("numba_cuda")
    from gpuedu.engines.toolchain import numba_cuda

    real, float32 = numba_cuda(), pytest.importorskip("numba").float32

    @real.jit(device=True)
    def tenth(x):
        return x * float32(0.1)

    @real.jit
    def kernel(a):
        tile = real.shared.array(4, float32)
        tile[real.threadIdx.x] = tenth(float32(real.threadIdx.x))
        real.syncthreads()
        a[real.grid(1)] = tile[3]

    a = np.zeros(4)
    ge.simulate(kernel, 1, 4, a).check()
    assert a[0] == np.float32(3) * np.float32(0.1)


@pytest.mark.gpu
def test_one_kernel_runs_both_ways_on_numpy_and_cupy_arrays(monkeypatch, recwarn):
    import cupy

    monkeypatch.delenv("GPUEDU_ENGINE", raising=False)
    kernel = cuda.jit(count)
    for total in (np.zeros(1), cupy.zeros(1)):
        kernel[1, 1](total)
        assert kinds(ge.simulate(kernel, 1, 2, total)) == ["race"]
        assert float(total[0]) == 2
    kernel[1, 32](np.zeros(1))  # a real launch looks for no race
    assert not [warning for warning in recwarn if "Performance" in warning.category.__name__]


@pytest.mark.parametrize("threads", [32, 256])
def test_a_barrier_that_threads_reach_in_different_turns(threads):
    def kernel():
        for j in range(2):
            if cuda.threadIdx.x % 2 == j:
                cuda.syncthreads()

    (finding,) = ge.simulate(kernel, 1, threads).findings
    assert finding.kind == "divergent-barrier" and "another turn" in finding.message


def test_a_ticket_that_is_not_read_orders_nothing():
    def kernel(sums, tickets, out):
        sums[cuda.blockIdx.x] = 1
        cuda.threadfence()
        ticket = cuda.atomic.add(tickets, 0, 1)  # noqa: F841
        if cuda.blockIdx.x == cuda.gridDim.x - 1:
            out[0] = sums[0]

    assert kinds(ge.simulate(kernel, 3, 1, np.zeros(3), np.zeros(1, np.int32), np.zeros(1))) == ["race"]


@pytest.mark.parametrize("seed", [0, 1])
def test_a_lock_whose_result_is_ignored_orders_nothing(seed):
    @cuda.jit(device=True)
    def try_lock(lock):
        return cuda.atomic.cas(lock, 0, 0, 1)

    def kernel(lock, total):
        try_lock(lock)
        total[0] += 1
        cuda.threadfence()
        cuda.atomic.exch(lock, 0, 0)

    assert kinds(ge.simulate(kernel, 2, 4, np.zeros(1, np.int32), np.zeros(1), seed=seed)) == ["race"]


@pytest.mark.parametrize("blocks", [1, 4])
@pytest.mark.parametrize(
    ("bins", "stride", "waits", "passes"), [(1, 1, 31, 31), (4, 1, 7, 7), (32, 1, 0, 0), (32, 2, 0, 1)]
)
def test_atomics_count_their_contention(blocks, bins, stride, waits, passes):
    def kernel(counts):
        ours, t = cuda.shared.array(64, np.int32), cuda.threadIdx.x
        ours[t] = ours[t + 32] = 0
        cuda.syncthreads()
        cuda.atomic.add(ours, t % bins * stride, 1)
        cuda.atomic.add(counts, t % bins * stride, 1)

    costs = ge.simulate(kernel, blocks, 32, np.zeros(64, np.int32)).costs
    assert (costs.atomic_conflicts, costs.bank_conflicts) == (2 * waits * blocks, passes * blocks)
    assert costs.max_atomics_per_address == blocks * 32 // bins


@pytest.mark.parametrize("threads", [2, 256])
def test_arithmetic_is_counted_by_type(threads):
    def kernel(a):
        i = cuda.grid(1)
        a[i] = math.sqrt(a[i] * a[i] + a[i]) * 0.5 + (i + 1) * 2 // 3

    costs = ge.simulate(kernel, 1, threads, np.ones(threads, np.float32)).costs
    counts = (costs.integer_operations, costs.float32_operations, costs.float64_operations, costs.math_calls)
    assert counts == (3 * threads, 2 * threads, 2 * threads, threads)


def test_a_library_kernels_struct_takes_the_shared_bytes_that_it_takes_on_a_gpu():
    item = np.zeros(1, np.dtype([("tag", "i1"), ("x", "f8")], align=True))

    def kernel(items):
        vocabulary.shared(items, 128)

    assert simulator.launch(kernel, 1, 1, [item], words=WORDS).costs.shared_bytes == 2048


def test_an_operator_that_does_not_compile_is_called_thread_by_thread(capsys):
    seen = []

    def add(a, b):
        seen.append((a, b))
        print("adding")
        return a + b

    assert ge.reduce(np.arange(40), add, engine="sim", check=False) == 780
    assert capsys.readouterr().out.count("adding") == len(seen) >= 39


@pytest.mark.gpu
def test_a_cupy_view_keeps_its_strides():
    import cupy

    def kernel(a):
        a[0, cuda.threadIdx.x] += 1

    for xp in (np, cupy):
        a = xp.zeros((32, 32), np.float32)
        assert ge.simulate(kernel, 1, 32, a.T).costs.sectors == 2 * 32
        assert (a.sum(), a[:, 0].sum()) == (32, 32)


@pytest.mark.parametrize(
    ("start", "row", "is_aligned"), [(0, 0, True), (2, 0, True), (1, 0, False), (0, 1, False)]
)
def test_a_wide_view_must_start_at_a_multiple_of_its_size(start, row, is_aligned):
    def load(items, start, row, out):
        out[0] = items[row, start : start + 2].view(np.int64)[0]

    items, out = np.arange(10, dtype=np.int32).reshape(2, 5), np.zeros(1, np.int64)
    assert kinds(ge.simulate(load, 1, 1, items, start, row, out)) == ([] if is_aligned else ["misaligned"])
    assert not is_aligned or out[0] == items[row, start : start + 2].view(np.int64)[0]
