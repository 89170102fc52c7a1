"""The cpu engine: each stage's loop, as plain Python on small inputs and compiled by Numba on large ones."""

import sys
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from ctypes import c_int32
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from gpuedu.display import IN_BROWSER
from gpuedu.engines import programs
from gpuedu.engines.engine import Engine, KernelAndLoop
from gpuedu.engines.transfers import host_copy
from gpuedu.errors import Error
from gpuedu.memory.axes import Shape
from gpuedu.memory.buffers import Buffer
from gpuedu.memory.items import has_padding

PLAIN_UP_TO = 10_000  # items; near here, compiling starts to cost less than it saves

ALWAYS_PLAIN_UP_TO = 256
COMPILING = 0.5  # seconds that a loop takes to compile, roughly


class _Loop(NamedTuple):
    """A compiled loop. For each argument, `data` has its captured numbers, and `reports` says if it takes a flag."""

    run: Callable[[Sequence[int]], None]
    data: list[tuple[int, ...]]
    reports: list[bool]
    stoppable: bool


_loops: dict[Hashable, _Loop] = {}
_seconds: Counter[Hashable] = Counter()  # the time that plain Python has spent on each loop
_alike: dict[Hashable, bool] = {}  # whether each loop behaves the same when it is compiled


def _load(loop: Any, args: Sequence[Any]) -> Callable[[Sequence[int]], None]:
    from gpuedu.engines import cache, compiler_internals  # late, as the compilers are slow to import

    def build() -> bytes:
        from gpuedu.engines import arguments, jit

        return jit.compile_loop(loop, tuple(arguments.type_of(argument, on_cpu=True) for argument in args))

    return compiler_internals.load_loop(cache.compiled(loop, args, compiler_internals.processor(), build))


def _compiled(
    key: Hashable, loop: Callable[..., None], tile: tuple[int, ...], args: Sequence[object]
) -> _Loop:
    if key not in _loops:
        endless = list(map(programs.has_loops, args))
        reports = [stops or programs.can_fail(own) for stops, own in zip(endless, args, strict=True)]
        run, data = _load(loop, (tile, *args)), [programs.machine_form(own).data for own in args]
        _loops[key] = _Loop(run, data, reports, any(endless))
    return _loops[key]


def _is_debugged() -> bool:
    monitoring = getattr(sys, "monitoring", None)  # which debuggers use from Python 3.12 on
    return bool(sys.gettrace() or (monitoring and monitoring.get_tool(monitoring.DEBUGGER_ID)))


def _may_switch(
    key: Hashable, loop: Callable[..., None], tile: tuple[int, ...], args: Sequence[object]
) -> bool:
    """Whether a small call should run compiled: only if that is faster by now, and changes nothing but the time."""
    if (key not in _loops and _seconds[key] < COMPILING) or _is_debugged():
        return False
    if key not in _alike:
        try:
            every = [own for argument in args for own in programs.programs_of(argument) if own]
            is_plain = all(programs.rounds_exactly(own) and not own.can_fail for own in every)
            _alike[key] = (
                is_plain and not programs.talks(tuple(args)) and bool(_compiled(key, loop, tile, args))
            )
        except Error:
            _alike[key] = False
    return _alike[key]


class Cpu(Engine):
    """Runs loops. In plain Python, `print` and the debugger work inside an operator."""

    name = "cpu"

    def __init__(self, size: int) -> None:
        self.plain = size <= PLAIN_UP_TO or IN_BROWSER  # a browser has no Numba
        self._stays_plain = size <= ALWAYS_PLAIN_UP_TO or IN_BROWSER

    def empty(self, shape: Shape, dtype: np.dtype, name: str, zeroed: bool = False) -> Buffer:
        return Buffer.of((np.zeros if zeroed or has_padding(dtype) else np.empty)(shape, dtype))

    def place(self, buffer: Buffer, name: str) -> Buffer:
        return buffer if buffer.array is not None else Buffer.of(host_copy(buffer))

    def launch(self, step: KernelAndLoop, blocks: int, tile: Any, args: Sequence[Any]) -> None:
        key = None if self.plain and self._stays_plain else (step.loop, tile, programs.key_of(args))
        if self.plain and (key is None or not _may_switch(key, step.loop, tile, args)):
            start = perf_counter()
            with np.errstate(all="ignore"):
                step.loop(tile, *args)
            _seconds[key] += perf_counter() - start  # type: ignore[assignment]
            return None
        loop, data, reports, stoppable = _compiled(key, step.loop, tile, args)
        words: list[int] = []
        flags: list[int] = []
        for argument, numbers, has_flag in zip(args, data, reports, strict=True):
            words += [argument] if isinstance(argument, int) else argument.words + numbers
            if has_flag:
                flags.append(self.flag(argument))
                words.append(flags[-1])
        if stoppable:
            self._run_stoppably(lambda keep_alive=(self, args): loop(words), flags)  # type: ignore[misc]
        else:
            loop(words)
        return self.raise_failure()

    def _run_stoppably(self, run: Callable[[], None], flags: list[int]) -> None:
        """Run machine code that may never end in another thread, so that the main thread can still see Ctrl-C."""
        from concurrent.futures import ThreadPoolExecutor, wait  # slow to import, and seldom needed

        with ThreadPoolExecutor(1) as worker:
            try:
                running = worker.submit(run)
                while wait([running], timeout=0.1).not_done:  # on Windows, Ctrl-C cannot end an endless wait
                    pass
            except BaseException:
                for address in flags:
                    c_int32.from_address(address).value = -1
                raise
        running.result()
