"""The cuda engine: each stage's kernel, compiled by numba-cuda and launched on CuPy's current stream."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from gpuedu.engines import driver, programs, toolchain
from gpuedu.engines.cache import compiled
from gpuedu.engines.engine import Engine, KernelAndLoop
from gpuedu.engines.script import writing
from gpuedu.engines.transfers import gpu_copy, host_copy
from gpuedu.errors import EngineError
from gpuedu.memory.axes import Shape, dense_strides
from gpuedu.memory.buffers import Buffer
from gpuedu.memory.items import has_padding
from gpuedu.memory.sizes import plain

LOOKS = 5000  # how often the host polls pinned memory before it asks the driver: for about half a millisecond

_kernels: dict[Any, Any] = {}


def _build(step: KernelAndLoop, args: Sequence[object], capability: tuple[int, int]) -> bytes:
    from gpuedu.engines import arguments, jit  # Numba is slow to import, so it is imported late

    ptx = jit.compile_kernel(step.kernel, tuple(map(arguments.type_of, args)), capability)
    return driver.packed(ptx, jit.machine_code(ptx, capability)[0])


class Gpu(Engine):
    """Runs kernels on the current device, with memory from CuPy's pool."""

    name = "cuda"
    on_gpu = True

    def __init__(self) -> None:
        self._cuda = toolchain.cupy().cuda
        self._device = self._cuda.runtime.getDevice()
        self._cuda.runtime.setDevice(self._device)  # which a new thread must do before it calls the driver
        self._pinned: list[Any] = []

    @property
    def stream(self) -> Any:
        """CuPy's current stream. A script's steps on the host ask this engine for it long after the call."""
        return self._cuda.get_current_stream()

    @property
    def shared_bytes(self) -> int:  # type: ignore[override]
        runtime = self._cuda.runtime
        return int(runtime.deviceGetAttribute(runtime.cudaDevAttrMaxSharedMemoryPerBlockOptin, self._device))

    def empty(self, shape: Shape, dtype: np.dtype, name: str, zeroed: bool = False) -> Buffer:
        strides: Shape
        if len(shape) == 1:
            strides, size = (dtype.itemsize,), dtype.itemsize * shape[0]
        else:
            strides, size = dense_strides(shape, dtype.itemsize), dtype.itemsize * math.prod(shape)
        try:
            memory = self._cuda.alloc(plain(size))
        except MemoryError:
            raise self._out_of_memory(size, name) from None
        if size > 0 and (zeroed or has_padding(dtype)):
            memory.memset_async(0, plain(size), self.stream)
        buffer = Buffer(memory.ptr, shape, strides, dtype, memory)
        if script := writing.get():
            script.allocated(buffer, size, zeroed and size > 0)
        return buffer

    def _out_of_memory(self, size: int, name: str) -> EngineError:
        free, total = (count / 2**30 for count in self._cuda.runtime.memGetInfo())
        return EngineError(
            f"out of GPU memory: {name} needs {int(size) / 2**30:.3g} GiB, and {free:.3g} of {total:.3g} GiB are free. "
            "Your inputs are unchanged. Delete arrays that you no longer need, or work on a part at a time."
        )

    def small(self, count: int, dtype: np.dtype, name: str, unwritten: int = 0) -> Buffer:
        buffer = self.notes(count, dtype, name)
        self.on_host(partial(buffer.array.view(np.int8).fill, unwritten))
        return buffer

    def notes(self, count: int, dtype: np.dtype, name: str) -> Buffer:
        # Pinned host memory: a kernel writes straight to it, which saves a copy and its wait.
        memory = self._cuda.alloc_pinned_memory(count * dtype.itemsize or 1)
        self._pinned.append(memory)  # otherwise the pool could reuse it while a launch still writes to it
        if script := writing.get():
            script.keep(memory)
        array = np.frombuffer(memory, dtype, count)
        array.view(np.uint8).fill(0)
        return Buffer(memory.ptr, (count,), (dtype.itemsize,), dtype, array, array)

    def place(self, buffer: Buffer, name: str) -> Buffer:
        if buffer.array is None:
            if buffer.device != self._device and buffer.size:
                raise ValueError(
                    f"{name} is on GPU {buffer.device}, and this call runs on GPU {self._device}. Copy it there first."
                )
            return buffer
        try:
            return gpu_copy(buffer)
        except MemoryError:
            raise self._out_of_memory(buffer.size * buffer.stored.itemsize, name) from None

    def fetch(self, buffer: Buffer) -> np.ndarray:
        if script := writing.get():
            script.whole &= script.in_host_step
        if buffer.array is None:
            return host_copy(buffer)
        self.stream.synchronize()
        return buffer.array  # type: ignore[no-any-return]

    def fetch_later(self, buffer: Buffer) -> Any:
        done = self._cuda.Event(disable_timing=True)
        self.on_host(lambda: done.record(self.stream))
        return lambda: (done.synchronize(), buffer.array)[1]

    def watch(self, buffer: Buffer, unwritten: int) -> list[int]:
        listed = buffer.array.tolist
        for _ in range(LOOKS):
            if unwritten not in (found := listed()):
                return found  # type: ignore[no-any-return]
        self.wait()
        return listed()  # type: ignore[no-any-return]

    def never_replay(self) -> None:
        if script := writing.get():
            script.whole = False

    def table(self, values: np.ndarray, name: str) -> Buffer:
        buffer = super().table(values, name)
        if script := writing.get():
            script.tables.append(buffer)
        return buffer

    def on_host(self, step: Callable[[], Any]) -> Any:
        return script.host(step) if (script := writing.get()) else step()

    def wait(self) -> None:
        self.stream.synchronize()

    def launch(self, step: KernelAndLoop, blocks: int, tile: Any, args: Sequence[Any]) -> None:
        types = list(map(plain, args))
        key = (step.kernel, self._device, tile, programs.key_of(types))
        kernel, kinds, data = _kernels.get(key) or self._compile(key, step, tile, types)
        words: list[int] = []
        starts = []
        for argument, can_fail, numbers in zip(args, kinds, data, strict=True):
            starts.append(len(words))
            if can_fail is None:
                words.append(argument)
            else:
                words += argument.words + numbers
                if can_fail:
                    words.append(self.flag(argument))
        launch = driver.PreparedLaunch(
            kernel, plain(blocks), tile.threads, list(map(plain, words)), self.stream.ptr
        )
        if status := launch.start(*launch.arguments):
            driver.refuse(status)
        if script := writing.get():
            script.launched(launch, blocks, words, args, starts)

    def _compile(self, key: object, step: KernelAndLoop, tile: object, args: Sequence[object]) -> Any:
        capability = divmod(int(self._cuda.Device(self._device).compute_capability), 10)
        target = (capability, self._cuda.runtime.driverGetVersion())
        code = compiled(step.kernel, (tile, *args), target, partial(_build, step, (tile, *args), capability))
        kinds = [None if isinstance(argument, int) else programs.can_fail(argument) for argument in args]
        _kernels[key] = (
            driver.load(code, self._device),
            kinds,
            [programs.machine_form(own).data for own in args],
        )
        return _kernels[key]
