"""Kernels with a known verdict: right ones with answers, and ones with a planted bug, marked `# bug`."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gpuedu import cuda

FULL = 0xFFFFFFFF
TILE, PADDED = 8, 9
WEIGHTS = np.array([1, 2, 1], np.int32)
PARTICLE = np.dtype([("id", np.int32), ("x", np.float64), ("v", np.float32, 2)], align=True)


class Blank(NamedTuple):
    """A device array that nothing has written."""

    shape: object
    dtype: object = np.int32


@dataclass(frozen=True)
class Case:
    kernel: object
    grid: object
    block: object
    inputs: tuple
    answer: Callable | None = None  # from the inputs, what the last argument should hold
    bug: str | None = None
    shared_bytes: int = 0
    may_hang: bool = False  # so it must never go to a GPU

    def arguments(self, device):
        """Fresh arguments, made with the `cuda` namespace `device`."""
        return [
            device.device_array(*value) if isinstance(value, Blank)
            else device.to_device(value) if isinstance(value, np.ndarray)
            else value
            for value in self.inputs
        ]  # fmt: skip


CASES = {}


def case(grid, block, *inputs, **details):
    def register(function):
        kernel = cuda.jit(function)
        CASES[function.__name__] = Case(kernel, grid, block, inputs, **details)
        return kernel

    return register


def numbers(*shape, dtype=np.int32):
    return np.random.default_rng(sum(shape)).integers(0, 100, shape).astype(dtype)


def zeros(*shape, dtype=np.int32):
    return np.zeros(shape, dtype)


def particles(count):
    items = np.zeros(count, PARTICLE)
    items["id"], items["x"], items["v"] = range(count), numbers(count), numbers(count, 2)
    return items


# Right kernels.


@case(4, 32, numbers(100), numbers(100)[::-1].copy(), Blank(100), answer=lambda a, b, _: a + b)
def vector_add(a, b, out):
    i = cuda.grid(1)
    if i < out.size:
        out[i] = a[i] + b[i]


@case(
    2, 16, np.float32(0.5), numbers(99, dtype="f4"), zeros(99, dtype="f4"), answer=lambda a, x, y: a * x + y
)
def grid_stride(a, x, y):
    for i in range(cuda.grid(1), len(y), cuda.gridsize(1)):
        y[i] += a * x[i]


@case((2, 2, 2), (2, 3, 2), numbers(3, 5, 4), Blank((3, 5, 4)), answer=lambda a, _: a * 2)
def three_dimensions(a, out):
    x, y, z = cuda.grid(3)
    if x < a.shape[0] and y < a.shape[1] and z < a.shape[2]:
        out[x, y, z] = a[x][y, z] * 2


@case(2, 64, numbers(100), Blank(2), answer=lambda a, _: [a[:64].sum(), a[64:].sum()])
def tree_sum(a, out):
    partial = cuda.shared.array(64, np.int32)
    t, i = cuda.threadIdx.x, cuda.grid(1)
    partial[t] = a[i] if i < a.size else 0
    stride = 32
    while stride > 0:
        cuda.syncthreads()
        if t < stride:
            partial[t] += partial[t + stride]
        stride //= 2
    if t == 0:
        out[cuda.blockIdx.x] = partial[0]


@case(1, 64, numbers(64), Blank(64), answer=lambda a, _: a.cumsum())
def two_barrier_scan(a, out):
    sums = cuda.shared.array(64, np.int32)
    t = cuda.threadIdx.x
    sums[t] = a[t]
    for step in range(6):
        cuda.syncthreads()
        left = sums[t - (1 << step)] if t >= 1 << step else 0
        cuda.syncthreads()
        sums[t] += left
    out[t] = sums[t]


@case((2, 2), (TILE, TILE), numbers(16, 16), Blank((16, 16)), answer=lambda a, _: a.T)
def tiled_transpose(a, out):
    tile = cuda.shared.array((TILE, PADDED), np.int32)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    left, top = cuda.blockIdx.x * TILE, cuda.blockIdx.y * TILE
    tile[y, x] = a[top + y, left + x]
    cuda.syncthreads()
    out[left + y, top + x] = tile[x, y]


@case((2, 1), (TILE, TILE), numbers(8, 16), numbers(16, 16), Blank((8, 16)), answer=lambda a, b, _: a @ b)
def tiled_product(a, b, out):
    rows = cuda.shared.array((TILE, TILE), np.int32)
    columns = cuda.shared.array((TILE, TILE), np.int32)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    column, row = cuda.grid(2)
    total = 0
    for start in range(0, a.shape[1], TILE):
        rows[y, x], columns[y, x] = a[row, start + x], b[start + y, column]
        cuda.syncthreads()
        for k in range(TILE):
            total += rows[y, k] * columns[k, x]
        cuda.syncthreads()
    out[row, column] = total


@case(3, 40, numbers(120), zeros(10), answer=lambda a, _: np.bincount(a // 10))
def shared_histogram(a, counts):
    bins = cuda.shared.array(10, np.int32)
    t = cuda.threadIdx.x
    if t < 10:
        bins[t] = 0
    cuda.syncthreads()
    cuda.atomic.add(bins, a[cuda.grid(1)] // 10, 1)
    cuda.syncthreads()
    if t < 10:
        cuda.atomic.add(counts, t, bins[t])


@cuda.jit(device=True)
def warp_sum(value):
    for step in range(5):
        value += cuda.shfl_down_sync(FULL, value, 16 >> step)
    return value


@case(2, 64, numbers(128), zeros(1), answer=lambda a, _: [a.sum()])
def shuffle_sum(a, out):
    total = warp_sum(a[cuda.grid(1)])
    if cuda.laneid == 0:
        cuda.atomic.add(out, 0, total)


@case(1, 32, numbers(32), Blank(32), answer=lambda a, _: a.cumsum() - a[0] + a[np.arange(32) ^ 5])
def shuffle_scan(a, out):
    own = total = a[cuda.laneid]
    for step in range(5):
        left = cuda.shfl_up_sync(FULL, total, 1 << step)
        if cuda.laneid >= 1 << step:
            total += left
    out[cuda.laneid] = total - cuda.shfl_sync(FULL, own, 0) + cuda.shfl_xor_sync(FULL, own, 5)


@case(1, 32, numbers(32), zeros(32), answer=lambda a, _: np.pad(a[a > 50], (0, (a <= 50).sum())))
def ballot_compaction(a, out):
    item = a[cuda.laneid]
    keepers = cuda.ballot_sync(FULL, item > 50)
    if item > 50:
        out[cuda.popc(keepers & cuda.lanemask_lt())] = item


@case(1, 32, numbers(32) % 5, Blank(32), answer=lambda a, _: np.bincount(a)[a] + 100)
def match_and_vote(a, out):
    item = a[cuda.laneid]
    peers = cuda.popc(cuda.match_any_sync(FULL, item))
    out[cuda.laneid] = peers + 100 * cuda.all_sync(FULL, item < 5) + 1000 * cuda.any_sync(FULL, item > 5)


@case(1, 32, numbers(32), Blank(1), answer=lambda a, _: [a.sum()])
def syncwarp_sum(a, out):
    partial = cuda.shared.array(32, np.int32)
    t = cuda.threadIdx.x
    partial[t] = a[t]
    for step in range(5):
        cuda.syncwarp()
        if t < 16 >> step:
            partial[t] += partial[t + (16 >> step)]
    if t == 0:
        out[0] = partial[0]


@case(1, 48, numbers(48), Blank(48), answer=lambda a, _: a[::-1] + (a > 50).sum() + 1, shared_bytes=192)
def dynamic_reverse(a, out):
    items = cuda.shared.array(0, np.int32)
    t = cuda.threadIdx.x
    items[t] = a[t]
    large = cuda.syncthreads_count(int(a[t] > 50))
    out[t] = items[items.size - 1 - t] + large + cuda.syncthreads_or(int(t == 3)) + cuda.syncthreads_and(t)


@case(1, 32, numbers(34), Blank(32), answer=lambda a, _: np.convolve(a, WEIGHTS, "valid"))
def local_and_constant(a, out):
    weights = cuda.const.array_like(WEIGHTS)
    window = cuda.local.array(3, np.int32)
    i = cuda.grid(1)
    for k in range(3):
        window[k] = a[i + k] * weights[k]
    out[i] = window[0] + window[1] + window[2]


@case(4, 32, numbers(4, 32), Blank(4), zeros(1), Blank(1), answer=lambda a, *_: [a.sum()])
def last_block_sums(a, sums, tickets, out):
    total = warp_sum(a[cuda.blockIdx.x, cuda.threadIdx.x])
    if cuda.threadIdx.x == 0:
        sums[cuda.blockIdx.x] = total
        cuda.threadfence()
        if cuda.atomic.add(tickets, 0, 1) == cuda.gridDim.x - 1:
            cuda.threadfence()
            out[0] = sums[0] + sums[1] + sums[2] + sums[3]


@case(1, 8, particles(8), particles(8), Blank(8, "f8"), answer=lambda p, *_: (p["x"] + p["v"][:, 1])[::-1])
def records(items, moved, out):
    i = cuda.grid(1)
    item = items[i]
    item.x += item.v[1]
    moved[7 - i] = item
    cuda.syncthreads()
    out[i] = moved[i]["x"]


@case(1, 8, numbers(8, dtype="c8") + 2j, Blank(8, "c16"), answer=lambda z, _: z * z.conj() + z.imag * 0.5j)
def complex_numbers(z, out):
    i = cuda.grid(1)
    out[i] = z[i] * z[i].conjugate() + complex(0, z[i].imag * 0.5)


def _bit_facts(a, _):
    facts = [(n.bit_count(), 32 - n.bit_length(), (n & -n).bit_length(), math.isqrt(n)) for n in a.tolist()]
    return [(*row, int(f"{n:032b}"[::-1], 2)) for row, n in zip(facts, a.tolist(), strict=True)]


@case(1, 16, numbers(16, dtype="u4") * 999, Blank((16, 5), "i8"), answer=_bit_facts)
def bit_intrinsics(a, out):
    n, row = a[cuda.grid(1)], out[cuda.grid(1)]
    row[0], row[1], row[2] = cuda.popc(n), cuda.clz(n), cuda.ffs(n)
    row[3], row[4] = int(math.sqrt(n)), cuda.brev(n)


def _atomic_facts(a, _):
    return [
        a.max(),
        0,
        np.bitwise_or.reduce(a),
        np.bitwise_xor.reduce(a),
        2**32 - int(a.sum()),
        64 % 10,
        7,
        9,
    ]


@case(2, 32, numbers(64, dtype="u4"), zeros(8, dtype="u4"), answer=_atomic_facts)
def every_atomic(a, out):
    item = a[cuda.grid(1)]
    cuda.atomic.max(out, 0, item)
    cuda.atomic.min(out, 1, item)
    cuda.atomic.or_(out, 2, item)
    cuda.atomic.xor(out, 3, item)
    cuda.atomic.sub(out, 4, item)
    cuda.atomic.inc(out, 5, 9)
    cuda.atomic.cas(out, 6, 0, 7)
    cuda.atomic.exch(out, 7, 9)


# Kernels with a bug.


@case(1, 64, numbers(64), Blank(64), bug="race")
def missing_barrier(a, out):
    items = cuda.shared.array(64, np.int32)
    t = cuda.threadIdx.x
    items[t] = a[t]
    out[t] = items[t] + items[0]  # bug


@case(1, 64, zeros(64), Blank(64), bug="race")
def one_barrier_scan(a, out):
    sums = cuda.shared.array(64, np.int32)
    t = cuda.threadIdx.x
    sums[t] = a[t]
    for step in range(6):
        cuda.syncthreads()
        if t >= 1 << step:
            sums[t] += sums[t - (1 << step)]  # bug
    out[t] = sums[t]


@case(1, 64, numbers(64), Blank(1), bug="race")
def many_writers(a, out):
    winner = cuda.shared.array(1, np.int32)
    winner[0] = a[cuda.threadIdx.x]  # bug
    cuda.syncthreads()
    if cuda.threadIdx.x == 0:
        out[0] = winner[0]


@case(1, 64, numbers(2, 64), zeros(64), bug="race")
def tile_reused_too_soon(a, out):
    tile = cuda.shared.array(64, np.int32)
    t = cuda.threadIdx.x
    for row in range(2):
        tile[t] = a[row, t]
        cuda.syncthreads()
        out[t] += tile[63 - t]  # bug


@case(1, 32, numbers(32), Blank(32), bug="race")
def trusts_lockstep(a, out):
    items = cuda.shared.array(32, np.int32)
    t = cuda.threadIdx.x
    items[t] = a[t]
    out[t] = items[t ^ 1]  # bug


@case(1, 64, numbers(64), Blank(64), bug="race")
def syncwarp_across_warps(a, out):
    items = cuda.shared.array(64, np.int32)
    t = cuda.threadIdx.x
    items[t] = a[t]
    cuda.syncwarp()
    out[t] = items[t ^ 32]  # bug


@case(1, 64, numbers(64), Blank(64), bug="race", shared_bytes=256)
def dynamic_arrays_overlap(a, out):
    words = cuda.shared.array(0, np.int32)
    halves = cuda.shared.array(0, np.int16)
    t = cuda.threadIdx.x
    words[t] = a[t]
    halves[t] = 1  # bug
    cuda.syncthreads()
    out[t] = words[t]


@case(2, 32, numbers(64), zeros(10), bug="race")
def histogram_without_atomics(a, counts):
    counts[a[cuda.grid(1)] // 10] += 1  # bug


@case(2, 32, numbers(64), Blank(64), bug="race")
def barrier_between_blocks(a, out):
    i = cuda.grid(1)
    a[i] *= 2
    cuda.syncthreads()
    out[i] = a[63 - i]  # bug


@case(2, 1, zeros(2), zeros(1), Blank(1), bug="race")
def missing_fence(sums, tickets, out):
    sums[cuda.blockIdx.x] = 5
    if cuda.atomic.add(tickets, 0, 1) == 1:
        out[0] = sums[0] + sums[1]  # bug


@case(1, 64, numbers(40), bug="divergent-barrier")
def returns_before_barrier(a):
    i = cuda.grid(1)
    if i >= a.size:
        return
    a[i] += 1
    cuda.syncthreads()  # bug


@case(1, 32, zeros(32), bug="divergent-barrier", may_hang=True)
def different_barriers(a):
    t = cuda.threadIdx.x
    if t < 16:
        a[t] = 1
        cuda.syncthreads()  # bug
    else:
        cuda.syncthreads()
        a[t] = 2


@case(1, 32, numbers(32), Blank(32), bug="divergent-barrier")
def shuffle_in_a_branch(a, out):
    t = cuda.threadIdx.x
    if t < 16:
        out[t] = cuda.shfl_xor_sync(FULL, a[t], 1)  # bug


@case(1, 32, zeros(32), bug="divergent-barrier")
def lane_outside_its_mask(a):
    t = cuda.threadIdx.x
    if t <= 16:
        a[t] = t
        cuda.syncwarp(0xFFFF)  # bug
        a[t] += 1


@case(4, 32, numbers(100), zeros(128), bug="out-of-bounds")
def missing_guard(a, out):
    out[cuda.grid(1)] = a[cuda.grid(1)]  # bug


@case(1, 32, numbers(32), Blank(32), bug="out-of-bounds")
def wraps_round(a, out):
    i = cuda.grid(1)
    out[i] = a[i] - a[i - 1]  # bug


@case(1, 64, numbers(64), Blank(64), bug="out-of-bounds")
def shared_array_too_small(a, out):
    items = cuda.shared.array(32, np.int32)
    t = cuda.threadIdx.x
    items[t * 16] = a[t]  # bug
    cuda.syncthreads()
    out[t] = items[0]


@case(2, 8, np.arange(1, 11, dtype=np.int32), Blank(2), bug="uninitialized")
def slots_left_unwritten(a, out):
    partial = cuda.shared.array(8, np.int32)
    t, i = cuda.threadIdx.x, cuda.grid(1)
    if i < a.size:
        partial[t] = a[i]
    cuda.syncthreads()
    if t == 0:
        total = 0
        for k in range(8):
            total += partial[k]  # bug
        out[cuda.blockIdx.x] = total


@case(1, 32, numbers(32), Blank(32), bug="uninitialized")
def adds_to_a_blank_array(a, out):
    out[cuda.grid(1)] += a[cuda.grid(1)]  # bug


@case(1, 32, zeros(32), bug="step-limit", may_hang=True)
def never_ends(a):
    stride = 16
    while stride >= 0:  # bug
        stride //= 2
    a[cuda.grid(1)] = stride


RIGHT = {name: case for name, case in CASES.items() if case.bug is None}
WRONG = {name: case for name, case in CASES.items() if case.bug is not None}


# Access patterns of one warp, with the sectors or the bank conflicts of the marked read.


@cuda.jit
def gather(a, out, stride, offset):
    t = cuda.threadIdx.x
    item = a[t * stride + offset]  # measured
    out[t] = item


@cuda.jit
def gather_shared(a, out, stride, offset):
    items = cuda.shared.array(1056, a.dtype)
    t = cuda.threadIdx.x
    for i in range(t, 1056, 32):
        items[i] = i
    cuda.syncthreads()
    out[t] = items[t * stride + offset]  # measured


class Pattern(NamedTuple):
    kernel: object
    dtype: str
    stride: int
    offset: int
    count: int

    @property
    def measure(self):
        return "sectors" if self.kernel is gather else "bank_conflicts"

    def arguments(self):
        return np.zeros(1056, self.dtype), np.zeros(32, self.dtype), self.stride, self.offset

    def simulated(self, run):
        return next(getattr(line, self.measure) for line in run.costs if line.source.endswith("# measured"))


PATTERNS = [
    Pattern(gather, "float32", 1, 0, 4),
    Pattern(gather, "float32", 1, 1, 5),
    Pattern(gather, "float32", 2, 0, 8),
    Pattern(gather, "float32", 32, 0, 32),
    Pattern(gather, "float32", 0, 0, 1),
    Pattern(gather, "float64", 1, 0, 8),
    Pattern(gather, "uint8", 1, 0, 1),
    Pattern(gather_shared, "float32", 1, 0, 0),
    Pattern(gather_shared, "float32", 2, 0, 1),
    Pattern(gather_shared, "float32", 32, 0, 31),
    Pattern(gather_shared, "float32", 33, 0, 0),
    Pattern(gather_shared, "float32", 0, 0, 0),
    Pattern(gather_shared, "float64", 1, 0, 0),
    Pattern(gather_shared, "float64", 2, 0, 2),
]
