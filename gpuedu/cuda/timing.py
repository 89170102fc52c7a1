"""`ge.gpu_times`: real times of launches. With no GPU, the lessons' kernels have recorded ones."""

import ast
import hashlib
import inspect
import json
import os
import statistics
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from gpuedu.cuda.kernels import on_gpu
from gpuedu.display import Shown
from gpuedu.engines import toolchain
from gpuedu.engines.transfers import is_on_gpu
from gpuedu.introspection import beneath_jit, outside_values, source_text
from gpuedu.simulator.front_ends import ForeignKernel
from gpuedu.simulator.host import DeviceArray
from gpuedu.simulator.python.outside import is_library, python_function

# A line for each launch: its digest, card and seconds.
RECORDED = Path(__file__).with_name("recorded_times.jsonl")
REPEATS = 7

# A kernel, its grid, its block and its arguments; or a function of no arguments that does some work on the GPU.
Work = tuple[Any, ...] | Callable[[], object]


@dataclass(frozen=True, eq=False, repr=False)
class GpuTimes(Shown):
    """The result of `ge.gpu_times`. A label's `seconds` is None if there is no GPU and no `recorded` time."""

    seconds: Mapping[str, float | None]
    card: str
    recorded: bool


def seconds_on_gpu(work: Work) -> float:
    """Return the median time of some work, measured with CUDA events. The caches are emptied before each run."""
    cuda, cupy = toolchain.numba_cuda(), toolchain.cupy()
    restore: list[tuple[Any, Any]] = []
    if isinstance(work, tuple):
        kernel, grid, block, *args = work
        on_device = [cuda.to_device(arg) if isinstance(arg, np.ndarray) else arg for arg in args]
        # Each launch gets the same inputs, even if the kernel changes them.
        restore = [
            (own, cuda.to_device(arg)) for own, arg in zip(on_device, args, strict=True) if own is not arg
        ]
        work = partial(kernel[grid, block], *on_device)
    other, start, stop, times = cupy.zeros(2**26, np.int32), cupy.cuda.Event(), cupy.cuda.Event(), []
    for _ in range(1 + REPEATS):
        for array, contents in restore:
            array.copy_to_device(contents)
        # This empties the caches. It also keeps the GPU busy until Python has queued the launch.
        for _ in range(16):
            other.max()
        start.record()
        work()
        stop.record()
        stop.synchronize()
        times.append(cupy.cuda.get_elapsed_time(start, stop) / 1000)
    return statistics.median(times[1:])  # the first one compiles


def _describe(value: Any, seen: set[object]) -> object:
    """Describe what a launch's time depends on, in a form that is the same on every Python and machine."""
    if isinstance(value, partial):
        return _describe([value.func, value.args, sorted(value.keywords.items())], seen)
    if isinstance(value, ForeignKernel):
        return value.name, value.source
    function = python_function(value) if callable(value) else None
    if function is not None and (function.__module__ or "").startswith("gpuedu."):
        return function.__module__, function.__name__
    if function is not None and not is_library(function.__module__) and function not in seen:
        seen.add(function)
        lines = source_text(function)
        source = ast.unparse(ast.parse(lines)) if function.__name__ != "<lambda>" else lines.strip()
        reads = sorted(outside_values(function).items())
        return source, [(name, _describe(read, seen)) for name, read in reads]
    if isinstance(value, tuple | list):
        return [_describe(member, seen) for member in value]
    if isinstance(value, np.ndarray | DeviceArray) or (not inspect.ismodule(value) and is_on_gpu(value)):
        return str(value.dtype), value.shape
    return str(value) if isinstance(value, int | float | str | np.number | np.dtype) else None


def _digest(label: str, work: Work) -> str:
    try:
        described = _describe(work, set())
    except (OSError, SyntaxError):  # a function with no source has no recorded time
        return ""
    return hashlib.sha256(repr((label, described)).encode()).hexdigest()[:20]


@cache
def _recorded() -> dict[str, tuple[str, float]]:
    rows = map(json.loads, RECORDED.read_text("utf-8").splitlines())
    return {digest: (card, seconds) for digest, card, seconds in rows}


def gpu_times(launches: Mapping[str, Work | list[tuple[Any, ...]]]) -> GpuTimes:
    """Time some launches on this machine's GPU. With none, show the times that were recorded for the lessons.

    A recorded time is shown only for the same label, source, launch shape and array shapes.

    Parameters
    ----------
    launches : dict
        For each label, a tuple `(kernel, grid, block, *args)` as `ge.simulate` takes them, or a function of no
        arguments. NumPy arrays are copied to the GPU beforehand, and are left as they were. The tuples in a list are
        timed one by one, and their times are added up.

    Returns
    -------
    GpuTimes
        `.seconds` by label, and the `.card`. In a notebook it shows as bars.

    Raises
    ------
    TypeError
        If an entry is neither such a tuple nor a function.

    Examples
    --------
    >>> from gpuedu import cuda
    >>> @cuda.jit
    ... def fill(out):
    ...     out[cuda.grid(1)] = 1
    >>> list(ge.gpu_times({"fill": (fill, 4096, 256, np.zeros(2**20))}).seconds)
    ['fill']
    """
    if not isinstance(launches, Mapping) or not launches:
        raise TypeError(
            'pass a dict of launches, as in ge.gpu_times({"naive": (kernel, blocks, threads, x)})'
        )
    groups = {str(label): _parts(str(label), work) for label, work in launches.items()}
    times = {label: [_timed(*part) for part in parts] for label, parts in groups.items()}
    known = {label: [seconds for _, seconds in own if seconds is not None] for label, own in times.items()}
    seconds = {label: sum(own) if len(own) == len(times[label]) else None for label, own in known.items()}
    return GpuTimes(seconds, max(card for own in times.values() for card, _ in own), not on_gpu())


def _is_kernel(value: object) -> bool:
    return beneath_jit(value) is not None or isinstance(value, ForeignKernel)


def _parts(label: str, entry: Work | list[tuple[Any, ...]]) -> list[tuple[str, Work]]:
    """Return each piece of work in an entry, with the name that its time is recorded under.

    That name is the label, or for a launch in a list, the name of its kernel.
    """
    is_list = isinstance(entry, list) and bool(entry) and all(isinstance(each, tuple) for each in entry)
    works: list[Any] = list(entry) if isinstance(entry, list) and is_list else [entry]
    for work in works:
        if not (len(work) >= 3 and _is_kernel(work[0]) if isinstance(work, tuple) else callable(work)):
            raise TypeError(
                f"{label!r} must be (kernel, grid, block, *args) with a @cuda.jit kernel, or a function"
            )
    return [(work[0].__name__ if is_list else label, work) for work in works]


def _timed(label: str, work: Work) -> tuple[str, float | None]:
    """Return the GPU's name and the seconds. They are measured if there is a GPU, and otherwise looked up."""
    digest = _digest(label, work)
    if not on_gpu():
        return _recorded().get(digest, ("", None))
    card, seconds = toolchain.gpu_name(), seconds_on_gpu(work)
    if path := os.environ.get("GPUEDU_RECORD_TIMES"):
        with open(path, "a", encoding="utf-8") as file:
            print(json.dumps([digest, card, round(seconds, 9)]), file=file)
    return card, seconds
