"""Runs one launch: compiles the kernel, checks the launch's shape, simulates it, and returns a `Run`.

Start at `launch`. A `Prepared` holds the compiled program and its arguments, and can make any number of `Simulation`s
of them.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from operator import index as as_integer
from random import Random
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from gpuedu.errors import KernelError, callers_traceback
from gpuedu.hardware.costs import Costs
from gpuedu.simulator import host, limits, notes
from gpuedu.simulator.allocations import Allocation
from gpuedu.simulator.analysis.recording import LARGE, Recording
from gpuedu.simulator.details import Indexing
from gpuedu.simulator.executor.segments import Executable
from gpuedu.simulator.executor.state import Halted, Launch
from gpuedu.simulator.findings import Finding
from gpuedu.simulator.front_ends import ForeignKernel
from gpuedu.simulator.geometry import Geometry, dimensions
from gpuedu.simulator.inspector import Inspector
from gpuedu.simulator.program import HostCall
from gpuedu.simulator.python.arguments import argument
from gpuedu.simulator.python.compiling import MOST_KEPT, Compiled, compile_kernel
from gpuedu.simulator.python.outside import python_function
from gpuedu.simulator.python.values import Value
from gpuedu.simulator.run import Run
from gpuedu.simulator.simulation import Simulation

FIRST_BLOCKS = 4  # a run keeps the steps of this many blocks
Allocations = Mapping[int, Allocation]


@lru_cache(maxsize=MOST_KEPT)
def _executable(compiled: Compiled, interruptible: bool) -> Executable:
    return Executable(compiled.program, interruptible)


class Prepared:
    """A kernel that is compiled for its arguments, and the shape of its launch.

    `words` gives the meaning of extra names that the kernel may use: see `python.statements.Reader`.
    """

    def __init__(
        self, kernel: Any, grid: Any, block: Any, args: Sequence[Any], shared_bytes: int = 0,
        step_limit: int | None = None, words: Mapping[int, Value] | None = None, shown: bool = False,
    ) -> None:  # fmt: skip
        self._reworded: Callable[[str], str] = str
        if isinstance(kernel, ForeignKernel):
            compiled, self.numbers, arrays = kernel.prepare(args, shown)
            self._reworded = kernel.reworded
        elif python_function(kernel) is None:
            raise TypeError(f"expected a kernel or a plain function, not {kernel!r}")
        else:
            arguments = list(map(argument, args))
            compiled = compile_kernel(kernel, arguments, words or {}, shown)
            self.numbers = [number for each in arguments for number in each.numbers]
            arrays = [array for each in arguments for array in each.arrays]
        self.compiled = compiled
        self.geometry = Geometry(dimensions(grid, "grid"), dimensions(block, "block"))
        self.program, self.shared_bytes = compiled.program, as_integer(shared_bytes)
        # A kernel with extra words is not plain numba-cuda, so the warnings about numba-cuda do not apply to it.
        self.warnings = () if words else compiled.warnings
        self.step_limit = None if step_limit is None else as_integer(step_limit)
        self.arrays = dict(zip(compiled.arguments, arrays, strict=True))
        for number, value in compiled.captured.items():
            array = value.array if isinstance(value, host.DeviceArray) else np.array(value, order="C")
            self.arrays[number] = array, getattr(value, "allocation", None) or Allocation(array)
        self.allocations = {number: allocation for number, (_, allocation) in self.arrays.items()}
        self.fatal = limits.refusals(self.program, self.geometry, self.shared_bytes)
        if not compiled.can_start:
            self.fatal = compiled.refusals + self.fatal

    @property
    def is_repeatable(self) -> bool:
        """Whether the launch can run again with no visible effect.

        It cannot if it calls Python functions on the host.
        """
        return HostCall not in _executable(self.compiled, False).kinds

    @cached_property
    def written(self) -> set[Allocation]:
        """The allocations that the program may write to."""
        numbers = _executable(self.compiled, False).written
        return {
            own for number, own in self.allocations.items() if number in numbers and own.root.flags.writeable
        }

    def simulation(
        self, allocations: Allocations, seed: int = 0, order: Sequence[int] | None = None, quiet: bool = False,
        **options: Any,
    ) -> Simulation:  # fmt: skip
        """Return a simulation that is ready to run. By default it has all the blocks, in the seed's order."""
        random, blocks = Random(seed) if seed else None, self.geometry.blocks
        if order is None and random:
            order = np.random.default_rng(random.getrandbits(32)).permutation(blocks).tolist()
        executable, sizes = _executable(self.compiled, bool(seed)), (self.shared_bytes, self.step_limit)
        launch = Launch(executable, self.geometry, self.numbers, allocations, *sizes, random, quiet)
        return Simulation(launch, order or range(blocks), **options)

    def run_of(
        self, findings: tuple[Finding, ...], counted: Simulation | None, seed: int = 0, **more: Any
    ) -> Run:
        """Return the `Run` of a launch. Its costs come from the simulation `counted`, if that is given."""
        program, ledger = self.program, counted and counted.ledger
        shared_bytes = limits.block_shared_bytes(program, self.shared_bytes)
        threads = self.geometry.threads
        in_space = {
            space: {n: a for n, (a, _) in self.arrays.items() if program.storages[n].space == space}
            for space in ("global", "constant")
        }
        constants = {
            program.storages[number].name: array.nbytes for number, array in in_space["constant"].items()
        }
        costs = Costs(threads=threads, shared_bytes=shared_bytes)
        if ledger:
            costs = ledger.costs(program.site.file, shared_bytes, sum(constants.values()))
        if not self.fatal:
            findings = self.compiled.refusals + limits.constant_refusals(program.site, constants) + findings
        spans = set(map(byte_bounds, in_space["global"].values()))  # a view's gaps are fetched too
        more["array_bytes"] = sum(high - low for low, high in spans)
        say, more["notes"] = self._reworded, tuple(map(self._reworded, more.get("notes", ())))
        findings = tuple(
            replace(each, message=say(each.message), remedy=say(each.remedy)) for each in findings
        )
        return Run(program.name, *self.geometry, seed, findings, costs, self.warnings, **more)

    def inspector(self) -> Inspector:
        """Return an inspector with no recordings yet.

        It is told the shape of an array only if the array's strides are whole numbers of items.
        """
        program, arrays = self.program, {}
        for number, (array, allocation) in self.arrays.items():
            size = max(array.itemsize, 1)
            if not any(step % size for step in array.strides):
                strides = tuple(step // size for step in array.strides)
                start = allocation.offset(array) // size
                arrays[program.storages[number].name] = Indexing(array.shape, strides, start)
        return Inspector(
            program.site.file, range(program.site.line, program.last_line + 1), self.geometry, arrays
        )

    def error(self, stopped: Halted, run: Run) -> Exception:
        """Return the exception to raise for a thread that reached a `Trap`, such as a failed assertion."""
        cause, site = stopped.trap and stopped.trap.cause, stopped.site
        if isinstance(cause, Exception):
            return cause
        who = stopped.blocks.who(stopped.thread)
        message = (
            f"{self.program.name}, line {site.line}, {who}: {stopped.why}\n    {site.line} | {site.source}"
        )
        if cause and self.compiled.debug:  # numba-cuda then raises the kernel's own error
            return type(cause.__name__, (KernelError, cause), {})(message, run=run)  # type: ignore[no-any-return]
        return KernelError(message, run=run)


def with_copies(allocations: Allocations, of: set[Allocation]) -> Allocations:
    """Return a launch's memory, with copies in place of the allocations in `of`. Arrays that overlapped still do."""
    twins = {allocation: allocation.copy() for allocation in of}
    return {number: twins.get(allocation, allocation) for number, allocation in allocations.items()}


@contextmanager
def interruptible(name: str) -> Iterator[None]:
    """Make Ctrl-C inside this block show only the caller's line in a notebook, and none of the simulator's frames."""
    try:
        yield
    except KeyboardInterrupt:
        error = KeyboardInterrupt(f"the simulation of {name} was stopped, and its arrays are as they were.")
        error._render_traceback_ = partial(callers_traceback, error)  # type: ignore[attr-defined]
        raise error from None


def _replay(prepared: Prepared, start: Allocations, seed: int, block: int) -> list[Recording]:
    """Run a launch again to record one block. It uses copies of the initial memory, and stops after that block."""
    allocations = with_copies(start, set(start.values()))
    again = prepared.simulation(
        allocations, seed, quiet=True, recorded=lambda place, number: number == block, room=LARGE
    )
    again.grid.on_batch_done = lambda batch: again.grid.stop_after(0) if block in batch.numbers else None
    with interruptible(prepared.program.name):
        return again.run().recordings


def launch(
    kernel: object, grid: Any, block: Any, args: Sequence[Any], *, seed: int = 0, shared_bytes: int = 0,
    step_limit: int | None = None, watched: bool = False, watch_faults: bool = False, replay_bytes: int = 1 << 20,
    words: Mapping[int, Value] | None = None,
) -> Run:  # fmt: skip
    """Simulate a kernel on NumPy arrays, in place. If that fails, they are left as they were.

    A launch that is `watched` has costs and steps. Its arguments are then copied, if they have at most `replay_bytes`,
    so that a picture can run it again to look at any block. With `watch_faults`, a launch that turns out to have a
    finding is run again, and watched.
    """
    prepare = partial(Prepared, kernel, grid, block, args, shared_bytes, step_limit, words)
    prepared, seed = prepare(watched), as_integer(seed)
    if prepared.fatal:
        return prepared.run_of(prepared.fatal, None, seed, inspector=prepared.inspector())
    limits.require_small_enough(prepared.geometry)
    undo = _undoing(prepared)
    try:
        with interruptible(prepared.program.name):
            if watched:
                done, run = _watch(prepared, seed, replay_bytes)
            else:
                done = prepared.simulation(prepared.allocations, seed).run()
                run = prepared.run_of(done.findings, None, seed)
                if run.findings and watch_faults and prepared.is_repeatable:
                    undo()
                    done, run = _watch(prepare(True), seed, replay_bytes, quiet=True)
        if done.stopped and done.stopped.trap:
            raise prepared.error(done.stopped, run)
    except BaseException:
        undo()
        raise
    return run


def _watch(prepared: Prepared, seed: int, replay_bytes: int, quiet: bool = False) -> tuple[Simulation, Run]:
    """Simulate a launch, and also count its costs, record its first blocks' steps, and write its notes."""
    inspector, every = prepared.inspector(), set(prepared.allocations.values())
    counted, schedule = None, seed
    if seed and prepared.is_repeatable:  # a seed splits warps, so the costs need a run without it
        counted = prepared.simulation(
            with_copies(prepared.allocations, prepared.written), quiet=True, checks=False, costs=True
        ).run()
        schedule = 0 if counted.stopped else seed
    if prepared.is_repeatable and sum(each.size for each in every) <= replay_bytes:
        inspector.replay = partial(_replay, prepared, with_copies(prepared.allocations, every), schedule)
    done = prepared.simulation(
        prepared.allocations, schedule, quiet=quiet, costs=not counted, recorded=lambda place, _: place < FIRST_BLOCKS
    ).run()  # fmt: skip
    inspector.recordings, counted = done.recordings, counted or done
    assert counted.ledger is not None
    remarks = notes.of_launch(prepared.program, prepared.arrays, prepared.written, counted.ledger)
    return done, prepared.run_of(done.findings, counted, seed, inspector=inspector, notes=remarks)


def _undoing(prepared: Prepared) -> Callable[[], None]:
    """Save the arrays that a launch may change, and return a function that restores them."""
    arrays = [
        (array, own)
        for array, own in prepared.arrays.values()
        if own in prepared.written and array.flags.writeable
    ]
    before = [
        (array, array.copy(), own, None if own.written is None else own.written.copy())
        for array, own in arrays
    ]

    def undo() -> None:
        for array, contents, allocation, written in before:
            array[...], allocation.written = contents, written

    return undo
