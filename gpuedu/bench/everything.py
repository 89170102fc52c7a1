"""Every public call, through each kind of input, against the faster of CuPy and PyTorch.

A row meets its target at 0.9 of the peer's speed, or within 20 microseconds of its time.
"""

from collections.abc import Callable, Iterator
from functools import cache, partial
from types import SimpleNamespace

import numpy as np

import gpuedu as ge
from gpuedu import compute, cuda
from gpuedu import iterators as lazy
from gpuedu.bench.gpu import add, less, random_items
from gpuedu.bench.results import Result
from gpuedu.bench.timing import against_the_best, torch_module
from gpuedu.engines import toolchain
from gpuedu.interfaces import Array, Item


class Inputs(SimpleNamespace):
    """One library's arrays, by name."""

    __hash__ = object.__hash__  # type: ignore[assignment]
    __eq__ = object.__eq__


Work = Callable[[Inputs], object]
ROW = 97  # items in a segment
ZERO, PLUS, RISING = np.zeros(1, np.float32), np.add, compute.SortOrder.ASCENDING


def _half(v: Item) -> Item:
    return v < 0.5


def _greater(a: Item, b: Item) -> Item:
    return b if b[1] > a[1] else a


def _product(pair: Item) -> Item:
    return pair[0] * pair[1]


def _looking_up(table: Array) -> Callable[[Item], Item]:
    return lambda i: table[i]


def _firsts(d: Inputs) -> Array:
    return d.xp.concatenate((d.xp.ones(1, bool), d.runs[1:] != d.runs[:-1]))


def _by_key(d: Inputs) -> object:
    keys, groups = d.xp.unique_consecutive(d.runs, return_inverse=True)
    return keys, d.y.new_zeros(len(keys)).index_add_(0, groups, d.y)


# For each: our call, and the same work in CuPy and in PyTorch.
CALLS: dict[str, tuple[Work | None, ...]] = {
    "sum": (lambda d: ge.reduce(d.x, add), *[lambda d: d.x.sum().item()] * 2),
    "maximum": (lambda d: ge.reduce(d.x, max), *[lambda d: d.x.max().item()] * 2),
    "scan": (
        lambda d: ge.scan(d.keys, add),
        lambda d: d.keys.cumsum(dtype=np.int32),
        lambda d: d.keys.cumsum(0, dtype=d.xp.int32),
    ),
    "transform": (lambda d: ge.transform(add, d.x, d.y), *[lambda d: d.x + d.y] * 2),
    "sort": (lambda d: ge.sort(d.keys), lambda d: d.xp.sort(d.keys), lambda d: d.keys.sort()[0]),
    "merge_sort": (lambda d: ge.merge_sort(d.keys), lambda d: d.xp.sort(d.keys), lambda d: d.keys.sort()[0]),
    "radix_sort": (lambda d: ge.radix_sort(d.x), lambda d: d.xp.sort(d.x), lambda d: d.x.sort()[0]),
    "argsort": (lambda d: ge.argsort(d.x), lambda d: d.x.argsort(), lambda d: d.x.argsort(stable=True)),
    "top_k, 100": (lambda d: ge.top_k(d.x, 100)[0], None, lambda d: d.x.topk(100)[0]),
    "select": (lambda d: ge.select(d.x, _half), *[lambda d: d.x[d.x < 0.5]] * 2),
    "partition": (lambda d: ge.partition(d.x, _half), *[lambda d: (d.x[(m := d.x < 0.5)], d.x[~m])] * 2),
    "unique_by_key": (
        lambda d: ge.unique_by_key(d.runs),
        lambda d: d.runs[_firsts(d)],
        lambda d: d.xp.unique_consecutive(d.runs),
    ),
    "reduce_by_key": (lambda d: ge.reduce_by_key(d.runs, d.y, add), None, _by_key),
    "lower_bound": (lambda d: ge.lower_bound(d.rising, d.x), *[lambda d: d.xp.searchsorted(d.rising, d.x)] * 2),
    "upper_bound": (
        lambda d: ge.upper_bound(d.rising, d.x),
        *[lambda d: d.xp.searchsorted(d.rising, d.x, side="right")] * 2,
    ),
    "histogram": (
        lambda d: ge.histogram(d.x, 64, (0, 1)),
        lambda d: d.xp.histogram(d.x, 64, (0, 1))[0],
        lambda d: d.xp.histc(d.x, 64, 0, 1),
    ),
    "histogram with no range": (
        lambda d: ge.histogram(d.x, 64),
        lambda d: d.xp.histogram(d.x, 64)[0],
        lambda d: d.xp.histc(d.x, 64),
    ),
    "segmented_reduce": (lambda d: ge.segmented_reduce(d.whole, d.cuts, add), *[lambda d: d.rows.sum(1)] * 2),
    "segmented_scan": (
        lambda d: ge.segmented_scan(d.whole, d.cuts, add),
        *[lambda d: d.rows.cumsum(1).ravel()] * 2,
    ),
    "segmented_sort": (
        lambda d: ge.segmented_sort(d.whole, d.cuts),
        lambda d: d.xp.sort(d.rows).ravel(),
        lambda d: d.rows.sort()[0].ravel(),
    ),
    "row sums": (lambda d: ge.reduce(d.rows, add, axis=1), *[lambda d: d.rows.sum(1)] * 2),
    "column sums": (lambda d: ge.reduce(d.rows, add, axis=0), *[lambda d: d.rows.sum(0)] * 2),
    "sum of a transposed matrix": (lambda d: ge.reduce(d.rows.T, add), *[lambda d: d.rows.T.sum().item()] * 2),
    "kron": (lambda d: ge.kron(d.a, d.b), *[lambda d: d.xp.kron(d.a, d.b)] * 2),
    "outer": (lambda d: ge.outer(d.u, d.u), *[lambda d: d.xp.outer(d.u, d.u)] * 2),
}  # fmt: skip


def _into(function: Callable[..., object], result: Work, **arguments: object) -> Work:
    """A call of `compute`. An argument that is text names one of the inputs."""

    @cache
    def named(d: Inputs) -> dict[str, object]:
        return {name: getattr(d, own) if isinstance(own, str) else own for name, own in arguments.items()}

    return lambda d: function(**named(d)) or result(d)


_out, _keys_out = (lambda d: d.out), (lambda d: d.keys_out)
OTHER_WAYS: dict[str, tuple[Work | None, ...]] = {
    "argmax, by a lazy zip": (
        lambda d: ge.reduce(lazy.zip(lazy.counting(d.n, dtype=np.int32), d.x), _greater)[0],
        *[lambda d: d.x.argmax().item()] * 2,
    ),
    "dot, by a lazy transform": (
        lambda d: ge.reduce(lazy.transform(lazy.zip(d.x, d.y), _product), add),
        *[lambda d: d.x.dot(d.y).item()] * 2,
    ),
    "gather, by an operator that reads an array": (
        lambda d: ge.transform(_looking_up(d.y), d.runs),
        *[lambda d: d.y[d.runs]] * 2,
    ),
    "sum of a lazy gather": (
        lambda d: ge.reduce(lazy.transform(d.runs, _looking_up(d.y)), add),
        *[lambda d: d.y[d.runs].sum().item()] * 2,
    ),
    "scan of a lazy reverse": (
        lambda d: ge.scan(lazy.reverse(d.keys), add),
        lambda d: d.keys[::-1].cumsum(dtype=np.int32),
        lambda d: d.keys.flip(0).cumsum(0, dtype=d.xp.int32),
    ),
    "compute.reduce_into": (
        _into(compute.reduce_into, lambda d: d.total, d_in="x", d_out="total", op=PLUS, num_items="n", h_init=ZERO),
        lambda d: d.x.sum(keepdims=True),
        lambda d: d.x.sum(0, keepdim=True),
    ),
    "compute.inclusive_scan": (
        _into(compute.inclusive_scan, _keys_out, d_in="keys", d_out="keys_out", op=PLUS, num_items="n"),
        *CALLS["scan"][1:],
    ),
    "compute.binary_transform": (
        _into(compute.binary_transform, _out, d_in1="x", d_in2="y", d_out="out", op=add, num_items="n"),
        *CALLS["transform"][1:],
    ),
    "compute.radix_sort": (
        _into(compute.radix_sort, _out, d_in_keys="x", d_out_keys="out", order=RISING, num_items="n"),
        *CALLS["radix_sort"][1:],
    ),
    "compute.merge_sort": (
        _into(compute.merge_sort, _keys_out, d_in_keys="keys", d_out_keys="keys_out", op=less, num_items="n"),
        *CALLS["sort"][1:],
    ),
    "compute.select": (
        _into(
            compute.select, lambda d: d.out[: d.count.item()],
            d_in="x", d_out="out", d_num_selected_out="count", cond=_half, num_items="n",
        ),
        *CALLS["select"][1:],
    ),
    "compute.lower_bound": (
        _into(
            compute.lower_bound, lambda d: d.places,
            d_data="rising", num_items="n", d_values="x", num_values="n", d_out="places",
        ),
        *CALLS["lower_bound"][1:],
    ),
    "compute.histogram_even": (
        _into(
            compute.histogram_even, lambda d: d.bins, d_samples="x", d_histogram="bins", num_output_levels=65,
            lower_level=np.float32(0), upper_level=np.float32(1), num_samples="n",
        ),
        *CALLS["histogram"][1:],
    ),
    "compute.segmented_reduce": (
        _into(
            compute.segmented_reduce, lambda d: d.out[: d.segments], d_in="whole", d_out="out", op=PLUS, h_init=ZERO,
            num_segments="segments", start_offsets_in="starts", end_offsets_in="ends",
        ),
        *CALLS["segmented_reduce"][1:],
    ),
}  # fmt: skip


@cache
def inputs(n: int, step: int) -> tuple[Inputs, Inputs | None]:
    """CuPy's arrays, which take every `step`-th item of their memory; and PyTorch's tensors over the same."""
    cupy, torch = toolchain.cupy(), torch_module()
    x, y = random_items(2 * n * step, np.float32).reshape(2, -1)
    keys, rows, side = random_items(n * step, np.int32), n // ROW, int(n**0.25)
    runs = (x < 0.1).cumsum(dtype=np.int32)
    arrays = {"x": x, "y": y.copy(), "keys": keys, "runs": runs, "rising": cupy.sort(y)}
    arrays = {name: own[::step] for name, own in arrays.items()}
    whole, cuts = arrays["x"][: rows * ROW], cupy.arange(rows + 1) * ROW
    arrays |= {
        "whole": whole,
        "rows": whole.reshape(rows, ROW),
        "cuts": cuts,
        "starts": cuts[:-1],
        "ends": cuts[1:],
    }
    arrays |= {"a": whole[: side**2].reshape(side, -1), "b": whole[: side * (side + 1)].reshape(side, -1)}
    arrays |= {"u": whole[: int(n**0.5)], "out": cupy.empty(n, "f4"), "keys_out": cupy.empty(n, "i4")}
    arrays |= {"total": cupy.empty(1, "f4"), "count": cupy.empty(1, "i4"), "bins": cupy.empty(64, "i4")}
    arrays["places"] = cupy.empty(n, "i8")
    tensors = torch and Inputs(
        xp=torch, n=n, **{name: torch.from_dlpack(own) for name, own in arrays.items()}
    )
    return Inputs(xp=cupy, n=n, segments=rows, **arrays), tensors


def _row(name: str, n: int, kind: str) -> Iterator[Result]:
    ours, *peers = (CALLS | OTHER_WAYS)[name]
    both = inputs(n, 2 if kind == "a view" else 1)
    given = both[kind == "PyTorch"]
    calls = {
        library: partial(peer, own)
        for library, peer, own in zip(("CuPy", "PyTorch"), peers, both, strict=True)
        if peer and own
    }
    if ours and given and calls:
        # The peers round differently at a bin's edges.
        yield against_the_best(
            f"{name}, {n:,} items, {kind}", partial(ours, given), calls, "histogram" in name
        )


def _double(items: Array, out: Array) -> None:
    i = cuda.grid(1)
    if i < len(items):
        out[i] = 2 * items[i]


def _launch(n: int, kind: str) -> Iterator[Result]:
    (d, _), real, ours = inputs(n, 1), toolchain.numba_cuda(), cuda.jit(_double)
    args = (d.x, d.out) if kind == "CuPy" else (real.to_device(d.x.get()), real.to_device(d.out.get()))
    theirs, blocks = ours.dispatcher(), -(-n // 256)
    peers = {"numba.cuda": lambda: theirs[blocks, 256](*args) or args[1]}
    work = f"a learner's launch, {n:,} items, {kind}"
    yield against_the_best(work, lambda: ours[blocks, 256](*args) or args[1], peers)


def rows(quick: bool) -> Iterator[Callable[[], Iterator[Result]]]:
    """Each row, ready to be timed."""
    for n in (70_001,) if quick else (70_001, 40_000_003):
        for kind in ("CuPy",) if quick else ("CuPy", "PyTorch", "a view"):
            yield from (partial(_row, name, n, kind) for name in CALLS)
        yield from (partial(_row, name, n, "CuPy") for name in OTHER_WAYS)
        yield from (partial(_launch, n, kind) for kind in ("CuPy", "Numba"))


def run(quick: bool) -> Iterator[Result]:
    for row in rows(quick):
        yield from row()
    inputs.cache_clear()
