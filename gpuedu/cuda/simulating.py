"""`ge.simulate` and `ge.estimate`: a launch in the simulator, on arrays from anywhere."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from enum import Enum
from functools import partial
from typing import Any

import numpy as np

from gpuedu import simulator
from gpuedu.engines.mirrors import Mirrors
from gpuedu.hardware.cards import card_named
from gpuedu.hardware.estimates import Estimate
from gpuedu.simulator import host, sampling
from gpuedu.simulator.findings import finding
from gpuedu.simulator.program import Site
from gpuedu.simulator.python.outside import python_function
from gpuedu.stages import Trace


def mapped(function: Callable[[Any], object], value: object) -> Any:
    """An argument with `function` applied to it, or to each member if it is a tuple. A named tuple keeps its class."""
    if isinstance(value, tuple):
        return getattr(type(value), "_make", tuple)(mapped(function, member) for member in value)
    return function(value)


def members(values: Sequence[object]) -> Iterator[Any]:
    """Some arguments, with each tuple among them replaced by its members."""
    for value in values:
        yield from members(value) if isinstance(value, tuple) else [value]


def _for_simulator(name: str, mirrors: Mirrors, value: Any) -> Any:
    """An argument as the simulator takes it: a number, or a NumPy array."""
    if isinstance(value, host.DeviceArray):
        return value.array
    if value in mirrors:
        return mirrors[value]
    numeric = isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biufcVmMSU"
    if (
        (numeric and not value.dtype.hasobject)
        or value is None
        or isinstance(value, int | float | complex | Enum)
    ):
        return value
    what = f"an array of {value.dtype}" if isinstance(value, np.ndarray) else f"a {type(value).__name__}"
    raise TypeError(
        f"{name} is {what}, which cannot go to a GPU. A kernel takes numbers, tuples, "
        "and arrays of numbers or records: np.array(...) makes one from a list."
    )


def _on_host(args: Sequence[object]) -> tuple[list[Any], Mirrors]:
    """Return the arguments for the simulator, and the `Mirrors` that hold host copies of the GPU arrays among them."""
    mirrors = Mirrors([value for value in members(args) if hasattr(type(value), "__cuda_array_interface__")])
    values = [mapped(partial(_for_simulator, f"argument {i}", mirrors), arg) for i, arg in enumerate(args, 1)]
    return values, mirrors


def not_contiguous(args: Sequence[object]) -> Iterator[tuple[str, str]]:
    """The message and the remedy for each host array that a GPU's launch would refuse."""
    for i, arg in enumerate(args):
        if any(isinstance(value, np.ndarray) and not host.is_contiguous(value) for value in members([arg])):
            yield host.NOT_CONTIGUOUS[0].format(name=f"argument {i + 1}"), host.NOT_CONTIGUOUS[1]


def simulated_launch(
    kernel: Any, grid: Any, block: Any, args: Sequence[Any], **options: Any
) -> simulator.Run:
    """Run `simulator.launch`. An array on a GPU is copied to the host before it, and copied back afterwards."""
    values, mirrors = _on_host(args)
    run = simulator.launch(kernel, grid, block, values, **options)
    mirrors.write_back()
    return run


def _require_sizes(function: str, grid: Any, block: Any) -> None:
    """Refuse a call that leaves out the numbers of blocks and threads."""
    for what, size in {"blocks": grid, "threads": block}.items():
        if getattr(size, "shape", ()) or size is None:
            raise TypeError(
                f"ge.{function} got {'nothing' if size is None else 'an array'} where the number of {what} belongs. "
                f"A launch must say how many blocks to run, and how many threads in each: "
                f"ge.{function}(kernel, blocks, threads, ...), with the kernel's own arguments last."
            )


def simulate(
    kernel: object, grid: int | Sequence[int], block: int | Sequence[int], *args: object,
    seed: int = 0, shared_bytes: int = 0, step_limit: int | None = None,
) -> simulator.Run:  # fmt: skip
    """Simulate `kernel[grid, block](*args)`, to find its bugs and count its costs.

    Parameters
    ----------
    kernel : kernel or plain function
    grid : int, or a tuple of up to three
        The number of blocks.
    block : int, or a tuple of up to three
        The number of threads in each block.
    *args
        The kernel's arguments. Arrays change in place.
    seed : int
        A number other than 0 runs the threads in another order.
    shared_bytes : int
        The size of dynamic shared memory.
    step_limit : int, optional
        The number of loop turns, by all its threads together, after which a block counts as endless. By default, a
        loop is stopped only if it cannot end, or would take minutes.

    Returns
    -------
    Run
        `.findings`, `.costs` and `.steps`. A bug is a finding, and is raised only by `.check()`.

    Raises
    ------
    KernelError
        If the kernel cannot be simulated, or the launch is too large.

    Examples
    --------
    >>> from gpuedu import cuda
    >>> def count(total):
    ...     total[0] += cuda.threadIdx.x
    >>> ge.simulate(count, 1, 32, np.zeros(1)).findings[0].kind
    'race'
    """
    _require_sizes("simulate", grid, block)
    options = {"seed": seed, "shared_bytes": shared_bytes, "step_limit": step_limit}
    run = simulated_launch(kernel, grid, block, args, watched=True, replay_bytes=128 << 20, **options)
    if (function := python_function(kernel)) is None:
        return run
    code = function.__code__
    refused = [
        finding("argument", Site(code.co_filename, code.co_firstlineno), *each)
        for each in not_contiguous(args)
    ]
    return replace(run, warnings=(*run.warnings, *refused)) if refused else run


def estimate(
    kernel: Any, grid: Any = None, block: Any = None, *args: Any,
    gpu: str = "h100", shared_bytes: int = 0, registers: int = 32,
) -> Estimate:  # fmt: skip
    """How long a GPU would take over `kernel[grid, block](*args)`, for a launch of any size.

    It simulates a spread of the blocks, and scales their costs up. The arrays are left as they were.

    Parameters
    ----------
    kernel : kernel, plain function or trace
        A trace of launches gives one total, and needs no other argument.
    grid : int, or a tuple of up to three
    block : int, or a tuple of up to three
    *args
        The kernel's arguments.
    gpu : {"t4", "a100", "l4", "rtx4090", "h100", "h200"}
    shared_bytes : int
        The size of dynamic shared memory.
    registers : int
        Of one thread. Only a compiler knows this, and 32 is usual for a simple kernel.

    Returns
    -------
    Estimate
        `.seconds` and `.bottleneck`. `.sampled` is the number of blocks that ran, or 0 if they all did.

    Raises
    ------
    ValueError
        If the blocks that ran have a finding, or the card is not known.
    KernelError
        If the kernel cannot be simulated.

    Examples
    --------
    >>> from gpuedu import cuda
    >>> def fill(out):
    ...     out[cuda.grid(1)] = 1
    >>> ge.estimate(fill, 2**16, 256, np.zeros(2**24, np.float64), gpu="t4").bottleneck
    'memory'
    """
    if isinstance(kernel, Trace):
        return kernel.estimate(gpu, registers=registers)
    _require_sizes("estimate", grid, block)
    card_named(gpu)  # a wrong name is refused before the work is done
    return sampling.sample(kernel, grid, block, _on_host(args)[0], shared_bytes).estimate(
        gpu, registers=registers
    )
