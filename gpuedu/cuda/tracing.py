"""Records a kernel's launch as a stage of `ge.trace`: its arrays by parameter name, and the items that it changed."""

import inspect
import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from types import MappingProxyType
from typing import Any

import numpy as np

from gpuedu.engines.transfers import is_on_gpu, to_host
from gpuedu.recording import Recorder, Source
from gpuedu.simulator import Run, host
from gpuedu.stages import LAUNCHES, unequal


def _flattened(name: str, value: object) -> Iterator[tuple[str, Any]]:
    """An argument with its name. A tuple gives its members, as `name[0]`, `name[1]` and so on."""
    if isinstance(value, tuple):
        for i, member in enumerate(value):
            yield from _flattened(f"{name}[{i}]", member)
    else:
        yield name, value


def _fetch(array: Any, positions: range) -> np.ndarray:
    part = array[positions.start : positions.stop] if array.shape else array
    return np.array(to_host(part), ndmin=1)


def _source(array: Any) -> Source:
    """Describe an array to the recorder, which keeps a range of positions along the first axis."""
    rows, *rest = array.shape or (1,)
    return Source(rows, math.prod(rest) * array.dtype.itemsize, partial(_fetch, array))


def _unwritten(array: object, positions: range, like: np.ndarray) -> np.ndarray:
    """Which items have never been written. Only the simulator's device arrays know."""
    if isinstance(array, host.DeviceArray):
        return ~np.atleast_1d(array.written())[positions.start : positions.stop]
    return np.zeros(like.shape, bool)


def record_launch(
    recorder: Recorder,
    function: Callable[..., object],
    engine: str,
    configuration: Sequence[object],
    args: Sequence[object],
    launch: Callable[[], Run | None],
) -> None:
    """Call `launch`, which runs `function` on `args`, and record the arrays as they were before and after."""
    parameters = inspect.signature(function).parameters
    named = dict(pair for argument in zip(parameters, args, strict=False) for pair in _flattened(*argument))
    arrays = {k: v for k, v in named.items() if isinstance(v, np.ndarray | host.DeviceArray) or is_on_gpu(v)}
    sources = {name: _source(array) for name, array in arrays.items()}
    recorder.begin(LAUNCHES, engine, next((source.size for source in sources.values()), 0))
    kept = {name: recorder.positions(source) for name, source in sources.items()}
    before = {name: source.fetch(kept[name]) for name, source in sources.items()}
    blank = {name: _unwritten(array, kept[name], before[name]) for name, array in arrays.items()}

    run = launch()

    changed: dict[str, np.ndarray] = {}
    unwritten = {name: _unwritten(array, kept[name], before[name]) for name, array in arrays.items()}
    info: dict[str, object] = {
        "grid": configuration[0],
        "block": configuration[1],
        "scalars": MappingProxyType({name: value for name, value in named.items() if name not in arrays}),
        "before": MappingProxyType(before),
        "changed": MappingProxyType(changed),
        "unwritten": MappingProxyType(unwritten),
    }
    recorder.add(function.__name__, "launch", sources, info, run)
    for name, after in recorder.stages[-1].arrays.items():
        changed[name] = unequal(before[name], after) | (blank[name] & ~unwritten[name])
        recorder.kept += before[name].nbytes + 2 * after.size
