"""The algorithms on a GPU, through the public call, against CUB, cuda.compute, CuPy and the copy rate."""

from collections.abc import Iterator
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

import gpuedu as ge
from gpuedu.bench import cub, nvidia
from gpuedu.bench.results import Result
from gpuedu.bench.timing import race
from gpuedu.engines import toolchain

PADDED = np.dtype({"names": ["a", "b"], "formats": ["i4", "f4"], "offsets": [0, 8], "itemsize": 16})
RECORD = np.dtype([("key", "i4"), ("a", "f4"), ("b", "f8")])


def add(a: Any, b: Any) -> Any:
    return a + b


def less(a: Any, b: Any) -> Any:
    return a < b


def by_last_digit(a: Any, b: Any) -> Any:
    return a % 10 < b % 10


def random_items(size: int, dtype: Any) -> Any:
    """Seeded floats from 0 to 1, or integers from 0 up, for which % means the same in C++ and Python."""
    rng, dtype = toolchain.cupy().random.default_rng(size), np.dtype(dtype)
    if dtype.kind == "f":
        return rng.random(size, dtype)
    return rng.integers(0, np.iinfo(dtype).max, size).astype(dtype)


def copying(size: int) -> Any:
    """A copy that reads and writes `size` bytes in all: as fast as the device's memory goes."""
    cupy = toolchain.cupy()
    source = random_items(size // 8, np.float32)
    target = cupy.empty_like(source)
    return lambda: cupy.copyto(target, source)


def run(quick: bool) -> Iterator[Result]:
    power = 24 if quick else 28
    for rows in (_reduce, _scan, _merge_sort, _radix_sort, _structs, _toolbox):
        yield from rows(power)
        toolchain.cupy().get_default_memory_pool().free_all_blocks()


def _reduce(power: int) -> Iterator[Result]:
    x, work = random_items(2**power, np.float32), f"reduce 2^{power} float32"
    ours, total = lambda: ge.reduce(x, add), x.sum(dtype=np.float64).get()
    peers = {
        "CUB": cub.prepared("reduce_float32", x),
        "cuda.compute": nvidia.prepared("reduce_into", x, add),
        "CuPy": lambda: x.sum().get(),
    }
    yield from race(work, ours, peers, {"CUB": 0.98})
    yield from race(work, ours, {"copy rate": copying(x.nbytes)}, expected=total)
    squares = ge.iterators.transform(x, lambda v: v * v)
    yield from race(
        f"fused transform and {work}",
        lambda: ge.reduce(squares, add),
        {"plain reduce": ours},
        {"plain reduce": 0.9},
        expected=(x * x).sum(dtype=np.float64).get(),
    )


def _scan(power: int) -> Iterator[Result]:
    x = random_items(2**power, np.int32)
    peers = {
        "CUB": cub.prepared("scan_int32", x),
        "cuda.compute": nvidia.prepared("inclusive_scan", x, add),
        "CuPy": lambda: x.cumsum(dtype=np.int32),
    }
    yield from race(f"scan 2^{power} int32", lambda: ge.scan(x, add), peers, {"CUB": 1.2})


def _sort_sizes(power: int) -> dict[str, int]:
    odd = 2 ** (power - 2) * 15 // 16 + 1
    return {f"2^{power - 2}": 2 ** (power - 2), f"{odd:,}": odd}


def _merge_sort(power: int) -> Iterator[Result]:
    for label, size in _sort_sizes(power).items():
        x = random_items(size, np.int32)
        yield from _merge_rows(f"merge sort {label} int32, a < b", x, less, "merge_int32", {"CUB": 1.35})
        work, targets = f"merge sort {label} int32, a % 10 < b % 10", {"CUB": 1.0, "cuda.compute": 2.0}
        yield from _merge_rows(work, x, by_last_digit, "merge_digit", targets)
    cupy = toolchain.cupy()
    pool = cupy.cuda.MemoryPool()
    with cupy.cuda.using_allocator(pool.malloc):
        result = ge.merge_sort(x, less)
    extra = 100 * (pool.total_bytes() - result.nbytes) / x.nbytes
    yield Result(
        "a merge sort's memory beyond its input and output", extra, target=101, unit="% of the input"
    )


def _merge_rows(work: str, x: Any, order: Any, name: str, targets: dict[str, float]) -> Iterator[Result]:
    ours = lambda: ge.merge_sort(x, order)
    peers = {"CUB": cub.prepared(name, x), "cuda.compute": nvidia.prepared("merge_sort", x, order)}
    yield from race(work, ours, peers, targets)


def _radix_sort(power: int) -> Iterator[Result]:
    for label, size in _sort_sizes(power).items():
        x = random_items(size, np.int32)
        peers = {"CUB": cub.prepared("radix_int32", x), "CuPy": partial(toolchain.cupy().sort, x)}
        yield from race(f"radix sort {label} int32", partial(ge.radix_sort, x), peers, {"CUB": 1.05})
        values = x[::-1].copy()
        ours, peer = partial(ge.radix_sort, x, values=values), cub.prepared("radix_pairs", x, values)
        yield from race(f"radix sort {label} int32 pairs", ours, {"CUB": peer}, {"CUB": 1.0})


def _structs(power: int) -> Iterator[Result]:
    cupy, size = toolchain.cupy(), 2 ** (power - 2)
    words = random_items(4 * size, np.int32)
    words[2::4] = cupy.float32(0.5).view(np.int32)
    padded = cupy.ndarray(size, PADDED, words.data)
    yield from race(
        f"reduce 2^{power - 2} padded 16-byte structs",
        lambda: tuple(ge.reduce(padded, lambda x, y: (x.a + y.a, x.b + y.b))),
        {"copy rate": copying(padded.nbytes)},
        {"copy rate": 0.8},
        expected=(words[::4].sum(dtype=np.int32).get(), size / 2),
    )
    records = cupy.ndarray(size // 4, RECORD, words.data)
    yield from race(
        f"merge sort 2^{power - 4} 16-byte records by a field",
        lambda: ge.merge_sort(records, lambda x, y: x.key < y.key),
        {"CUB": cub.prepared("merge_record", records)},
        {"CUB": 0.8},
    )


def _toolbox(power: int) -> Iterator[Result]:
    cupy, size, level = toolchain.cupy(), 2 ** (power - 1), {"CuPy": 1.0}
    x, what = random_items(size, np.float32), f"2^{power - 1} float32"
    select = lambda: ge.select(x, lambda v: v < 0.5)
    yield from race(f"select half of {what}", select, {"CuPy": lambda: x[x < 0.5]}, level)
    counts = lambda: ge.histogram(x, 256, (0, 1))
    peers = {"CuPy": lambda: cupy.histogram(x, 256, (0, 1))[0]}
    yield from race(f"histogram of {what}, 256 bins", counts, peers, level)
    if find_spec(
        "torch"
    ):  # it rounds differently at the edges, so its counts are not the ones to compare with
        torch, half = import_module("torch"), x[: size // 2]
        peers = {"torch.histc": partial(torch.histc, torch.from_dlpack(half), 256, 0, 1)}
        counts, expected = lambda: ge.histogram(half, 256, (0, 1)), cupy.histogram(half, 256, (0, 1))[0]
        work = f"histogram of 2^{power - 2} float32, 256 bins"
        yield from race(work, counts, peers, {"torch.histc": 1.1}, expected=expected)
