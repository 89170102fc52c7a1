"""One launch: its checks, its blocks in turn, and the `Run` that it leaves."""

import inspect
import math
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from operator import index as as_integer
from random import Random
from types import FrameType, FunctionType
from typing import Any

import numpy as np
from greenlet import getcurrent, greenlet

from gpuedu.errors import Error, KernelError
from gpuedu.simulator import limits, scalars
from gpuedu.simulator.arrays import Array, RecordView, track
from gpuedu.simulator.binding import Binder, python_function
from gpuedu.simulator.buffers import Buffer
from gpuedu.simulator.costs import Ledger
from gpuedu.simulator.findings import Findings, Index, ThreadId
from gpuedu.simulator.ordering import Shadow
from gpuedu.simulator.run import Run
from gpuedu.simulator.scheduler import Block
from gpuedu.simulator.snapshots import Recorder
from gpuedu.simulator.threads import WARP, Dim3, NotCovered, Site, Stop, now

_one_at_a_time = threading.RLock()


def _dimensions(size: Any, what: str) -> tuple[int, ...]:
    try:
        parts = tuple(map(as_integer, size if isinstance(size, tuple | list) else (size,)))
    except TypeError:
        raise TypeError(f"the {what} size must be whole numbers, not {size!r}; divide with //") from None
    if not 1 <= len(parts) <= 3:
        raise ValueError(f"a {what} has 1, 2 or 3 dimensions, not {size!r}")
    return parts


def _argument(value: Any, name: str, exact: bool) -> Any:
    if isinstance(value, np.ndarray):
        return track(value, name)
    if not exact or isinstance(value, Array):
        return value
    if isinstance(value, np.void):
        return RecordView(track(np.array(value), name), ())
    if isinstance(value, tuple):
        items = [_argument(item, f"{name}[{i}]", exact) for i, item in enumerate(value)]
        return getattr(type(value), "_make", tuple)(items)
    return scalars.from_host(value)


class Launch:
    """The state that a launch's blocks have in common."""

    def __init__(
        self,
        binder: Binder,
        kernel: FunctionType,
        args: Sequence[Any],
        grid: tuple[int, ...],
        block: tuple[int, ...],
        *,
        seed: int,
        shared_bytes: int,
        snapshots: int,
        step_limit: int,
    ) -> None:
        self.binder, self.exact, self.sites = binder, binder.exact, binder.sites
        self.kernel, self.code, self.args = kernel, kernel.__code__, args
        self.grid, self.block = grid, block
        self.shared_bytes, self.step_limit, self.counting = shared_bytes, step_limit, binder.counting
        self.random: Any = Random(seed) if seed else None
        self._integer = scalars.int32 if self.exact else int
        self.grid_dim, self.block_dim = (Dim3(*map(self._integer, (*s, 1, 1)[:3])) for s in (grid, block))
        self.thread_indices: list[Dim3] = []
        self.findings = Findings()
        self.ledger = Ledger(math.prod(grid) * math.prod(block))
        self.recorder = Recorder(snapshots)
        self.shadows: dict[Buffer, Shadow] = {}
        self.local_names: dict[Site, str] = {}
        self.fences = 0
        self.work = 0  # threads, accesses and loop turns so far
        self._blocks_done = 0
        self._workers: list[greenlet] = []
        self.idle: list[greenlet] = []
        self._progress = limits.Progress(kernel.__name__, math.prod(grid), time.monotonic)

    def _place(self, number: int, size: Dim3) -> Dim3:
        return Dim3(
            *map(self._integer, (number % size.x, number // size.x % size.y, number // size.x // size.y))
        )

    @staticmethod
    def _id(place: Dim3, ndim: int) -> Index:
        return int(place.x) if ndim == 1 else tuple(map(int, place[:ndim]))

    def thread_id(self, block: Index, number: int) -> ThreadId:
        return ThreadId(block, self._id(self.thread_indices[number], len(self.block)))

    def show_progress(self) -> None:
        self._progress.show(self._blocks_done)

    def add_worker(self) -> None:
        self._workers.append(greenlet(self._work))
        self.idle.append(self._workers[-1])

    def _work(self) -> None:
        """A greenlet's life: run the current thread until it yields or ends, then take another."""
        me: Any = getcurrent()
        yields = inspect.isgeneratorfunction(self.kernel)
        with np.errstate(all="ignore"):
            while True:
                thread, result = now.thread, None
                if not yields:
                    result = self.kernel(*self.args)
                else:
                    if thread.rest is None:
                        thread.rest = self.kernel(*self.args)
                    try:
                        thread.waiting = next(thread.rest)
                        thread.block.at_barrier.append(thread)
                    except StopIteration as end:
                        result = end.value
                if result is not None and self.exact:
                    raise NotCovered(
                        "a kernel cannot return a value. Write the result into an array argument."
                    )
                thread.worker = None
                self.idle.append(me)
                if (successor := thread.block.successor()) is not me:
                    successor.switch()

    def _count_lines(self, frame: FrameType, event: str, arg: Any) -> Any:
        """A trace function that keeps the step limit, and lets waiting threads run, in code without hooks."""
        if id(frame.f_code) not in self.binder.unhooked:
            return None
        last = frame.f_lasti

        def on_line(frame: FrameType, event: str, arg: Any) -> Any:
            nonlocal last
            if event == "line":
                if frame.f_lasti <= last:
                    now.thread.block.charge(now.thread, 1)
                last = frame.f_lasti
            return on_line

        return on_line

    def end_phase(self, block: Block, barrier: Site | None) -> None:
        """A block has reached a barrier, or its end."""
        self.recorder.record(block, barrier)
        for warp, log in enumerate(block.logs):
            self.ledger.read_log(warp, log)
            log.clear()
            if self.counting:
                self.ledger.read_branches(
                    [t.branches for t in block.threads[warp * WARP : (warp + 1) * WARP]]
                )
        if barrier is not None:
            self.ledger.line(barrier).barriers += 1
        self.show_progress()

    def _run_block(self, number: int) -> None:
        place = self._place(number, self.grid_dim)
        block = Block(self, place, self._id(place, len(self.grid)))
        try:
            block.run()
        except Stop:
            for log in block.logs:
                log.clear()
            for thread in block.threads:
                thread.branches.clear()
            raise
        finally:
            self.end_phase(block, None)
            self.ledger.end_block()
            self.ledger.shared_bytes = max(self.ledger.shared_bytes, block.shared_bytes)
        self.work += len(block.threads) + self.step_limit - block.turns_left
        block.threads.clear()  # they refer to the block: without them it is freed at once
        self._blocks_done += 1

    def run(self, bounded: bool) -> None:
        self.thread_indices = [self._place(number, self.block_dim) for number in range(math.prod(self.block))]
        order: Any = range(math.prod(self.grid))
        if self.random is not None:
            order = self.random.sample(order, len(order))
        tracer = sys.gettrace()
        if self.binder.unhooked:
            sys.settrace(self._count_lines)
        try:
            for number in order:
                self._run_block(number)
                if bounded:
                    limits.check_work(self.work, self._blocks_done, self.grid, self.block)
        except Stop:
            pass
        except Exception as error:
            if not self.exact or (isinstance(error, Error) and not isinstance(error, NotCovered)):
                raise
            raise self._explained(error) from error
        finally:
            if self.binder.unhooked:
                sys.settrace(tracer)
            for worker in self._workers:
                worker.throw()
            now.thread = None
            self.shadows.clear()
            self._progress.close()

    def _explained(self, error: Exception) -> KernelError:
        site, step = Site(self.code.co_filename, self.code.co_firstlineno), error.__traceback__
        while step is not None:
            if id(step.tb_frame.f_code) in self.sites:
                site = Site(step.tb_frame.f_code.co_filename, step.tb_lineno)
            step = step.tb_next
        what = str(error) if isinstance(error, NotCovered) else f"{type(error).__name__}: {error}"
        who = self.thread_id(now.thread.block.id, now.thread.number)
        return KernelError(
            f"{self.kernel.__name__}, line {site.line}, {who}: {what}\n    {site.line} | {site.source}"
        )


def launch(
    function: Any, grid: Any, block: Any, args: Sequence[Any], *, seed: int = 0, shared_bytes: int = 0,
    replace: Mapping[int, Any] | None = None, snapshots: bool | int = False, exact: bool = True,
    costs: bool = True, step_limit: int = limits.STEP_LIMIT, bounded: bool = True,
) -> Run:  # fmt: skip
    """Simulate a kernel on NumPy or tracked arrays, in place.

    `replace` maps the id of a global or closure value to its stand-in. `snapshots` keeps the steps of that
    many blocks (True: four). With `exact`, numbers behave as under numba-cuda; without, as in plain Python
    and NumPy, records are loaded by value, and exceptions pass through. `costs=False` saves counting
    accesses and branches. `bounded` refuses a launch that would take minutes.
    """
    plain = python_function(function)
    if plain is None:
        raise TypeError(f"expected a kernel or a plain function, not {function!r}")
    if now.thread is not None and _one_at_a_time.acquire(blocking=False):
        _one_at_a_time.release()
        raise NotCovered("The simulator does not cover launching a kernel from inside a kernel.")
    try:
        inspect.signature(plain).bind(*args)
    except TypeError as error:
        raise TypeError(
            f"{plain.__name__}{inspect.signature(plain)} got {len(args)} arguments "
            f"after the numbers of blocks and threads: {error}"
        ) from None
    grid, block = _dimensions(grid, "grid"), _dimensions(block, "block")
    names = plain.__code__.co_varnames[: plain.__code__.co_argcount]
    values = [
        _argument(v, names[i] if i < len(names) else f"argument {i}", exact) for i, v in enumerate(args)
    ]
    binder = Binder(exact, costs, replace or {})
    state = Launch(
        binder,
        binder.bind(plain, kernel=True),
        values,
        grid,
        block,
        seed=as_integer(seed),
        shared_bytes=as_integer(shared_bytes),
        snapshots=4 if snapshots is True else snapshots,
        step_limit=step_limit,
    )
    findings = limits.refusals(
        Site(plain.__code__.co_filename, plain.__code__.co_firstlineno), grid, block, shared_bytes
    )
    if not findings:
        if bounded:
            limits.check_threads(grid, block)
        with _one_at_a_time:
            state.run(bounded)
        findings = state.findings.all()
    totals = state.ledger.costs(plain.__code__.co_filename)
    return Run(plain.__name__, grid, block, seed, findings, totals, tuple(state.recorder.steps))
