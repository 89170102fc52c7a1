"""A record of what one call asked of the GPU, which can be played again on other arrays of the same layout."""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any

from gpuedu.engines import toolchain
from gpuedu.memory.items import own_copy
from gpuedu.operators.buffers import Buffer
from gpuedu.operators.fused import parts_in

writing: ContextVar["Script | None"] = ContextVar("writing", default=None)

_ALLOCATE, _LAUNCH, _HOST = range(3)


class Script:
    """Allocations, launches and steps on the host, in order. It holds no GPU memory.

    Memory is numbered: first the caller's `arrays`, and then each allocation. `whole` turns false if the call
    does anything that a replay would not.
    """

    def __init__(self, arrays: Sequence[Any]) -> None:
        self.engine: Any = None
        self.whole, self.in_host_step = True, False
        self._memory = list(map(Buffer.of, arrays))
        self._steps: list[tuple[Any, ...]] = []

    def allocated(self, buffer: Buffer, size: int, zeroed: bool) -> None:
        """Note new GPU memory."""
        self._memory.append(buffer)
        self._steps.append((_ALLOCATE, size, zeroed))

    def launched(
        self, function: Any, grid: Any, block: Any, words: list[int], args: Any, starts: Any
    ) -> None:
        """Note a launch. The words of `args[k]` begin at `words[starts[k]]`."""
        numbers = {id(buffer.source): number for number, buffer in enumerate(self._memory)}
        pointers = []
        for argument, start in zip(args, starts, strict=True):
            for at, buffer in parts_in(argument, Buffer, start):
                if buffer.on_gpu:  # pinned memory is used again as it is
                    number = numbers.get(id(buffer.source))
                    self.whole &= number is not None
                    pointers.append((at, number, buffer.pointer - self._memory[number or 0].pointer))
        self._steps.append((_LAUNCH, function, grid, block, words, pointers))

    def host(self, step: Callable[[], Any]) -> Any:
        """Run a step that reads only pinned memory, and note it."""
        self._steps.append((_HOST, step))
        self.in_host_step = True
        try:
            return step()
        finally:
            self.in_host_step = False

    def close(self, results: Sequence[Any]) -> None:
        """Note which allocation each of these CuPy arrays is, and let go of all the memory."""
        numbers = {buffer.pointer: number for number, buffer in enumerate(self._memory)}
        self._results: list[Any] = [
            (numbers.get(x.data.ptr), x.shape, own_copy(x.dtype), x.strides) for x in results
        ]
        self.whole &= all(number is not None for number, *_ in self._results)
        self._memory = []
        if self.engine is not None:
            self.engine.script = None

    def play(self, pointers: list[int]) -> tuple[list[Any], Any]:
        """Do it again on the arrays at `pointers`. Returns the arrays made, and what a host step found."""
        cupy, memory, value = toolchain.cupy(), {}, None
        stream = self.engine.stream = cupy.cuda.get_current_stream()
        for step in self._steps:
            if step[0] == _LAUNCH:
                _, function, grid, block, words, places = step
                for at, number, offset in places:
                    words[at] = pointers[number] + offset
                function(grid, block, words, 0, stream)
            elif step[0] == _ALLOCATE:
                new = memory[len(pointers)] = cupy.cuda.alloc(step[1])
                pointers.append(new.ptr)
                if step[2]:
                    new.memset_async(0, step[1], stream)
            elif (found := step[1]()) is not None:
                value = found
        return [
            cupy.ndarray(shape, own_copy(dtype), memory[k], strides)
            for k, shape, dtype, strides in self._results
        ], value
