"""A record of what one call asked of the GPU, as a Python function that does it again for other arrays.

For a scan of array 0, which has `n0` items at the address `p0`, that function is much like this:

    def play(stream, p0, n0):
        v1 = n0 * 4
        ...
        if not n0 > 128: return MISFIT
        m1 = alloc(v1); p1 = m1.ptr
        words0[0] = p0; words0[1] = n0; words0[2] = p1; config0.blocks = v4
        if status := start0(*arguments0): refuse(status)
        return ndarray((n0,), dtype, m1)
"""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any

from gpuedu.engines import driver, toolchain
from gpuedu.memory.buffers import Buffer
from gpuedu.memory.items import own_copy
from gpuedu.memory.sizes import Formulas, Size, plain, spelled
from gpuedu.operators.fused import parts_in

writing: ContextVar["Script | None"] = ContextVar("writing", default=None)

# What `play` returns, having done nothing, for lengths at which the plan would go another way.
MISFIT = object()
_LITTLE = 4096  # bytes


def _aligned(size: int) -> int:
    return size + -size % 256


class Script:
    """Allocations, launches and steps on the host, in order. It holds no GPU memory but its `tables`.

    Memory is numbered: first the caller's `arrays`, and then each allocation. `whole` turns false if the call
    does anything that a replay would not.
    """

    play: Callable[..., Any]  # takes a stream, and each array's address and length

    def __init__(self, arrays: Sequence[Any], any_size: bool) -> None:
        self.engine: Any = None
        self.whole, self.in_host_step = True, False
        self.tables: list[Buffer] = []
        self.formulas = Formulas()
        self.formulas.exact = not any_size
        self._given = len(arrays)
        self._memory = [self._symbolic(array, f"n{number}") for number, array in enumerate(arrays)]
        self._allocations: dict[int, tuple[Any, bool]] = {}
        self._found: object = None
        self._steps: list[str] = []
        self._last_steps: list[str] = []  # those of the host, after all that the GPU does
        self._names: dict[str, Any] = {"MISFIT": MISFIT, "refuse": driver.refuse, "own_copy": own_copy}

    def _symbolic(self, array: Any, name: str) -> Buffer:
        if len(array.shape) != 1 or self.formulas.exact:
            return Buffer.of(array)
        shape: Any = (Size(array.size, name, self.formulas),)
        return Buffer(array.data.ptr, shape, array.strides, array.dtype, array)

    def buffer_of(self, array: Any) -> Buffer:
        """An array's memory. If the array is one of the call's own, its length may be a `Size`."""
        found = [own for own in self._memory[: self._given] if own.owner is array]
        return found[0] if found else Buffer.of(array)

    def _named(self, kind: str, value: Any) -> str:
        name = f"{kind}{len(self._names)}"
        self._names[name] = value
        return name

    def allocated(self, buffer: Buffer, size: int, zeroed: bool) -> None:
        """Note new GPU memory."""
        self._allocations[len(self._memory)] = size, zeroed
        self._memory.append(buffer)

    def launched(
        self, launch: driver.PreparedLaunch, blocks: int, words: list[int], args: Any, starts: Any
    ) -> None:
        """Note a launch. The words of `args[k]` begin at `words[starts[k]]`."""
        numbers = {id(buffer.source): number for number, buffer in enumerate(self._memory)}
        changing = {at: spelled(word) for at, word in enumerate(words) if type(word) is Size}
        for argument, start in zip(args, starts, strict=True):
            for at, buffer in parts_in(argument, Buffer, start):
                if buffer.on_gpu and buffer not in self.tables:  # those and pinned memory stay where they are
                    number = numbers.get(id(buffer.source))
                    self.whole &= number is not None
                    offset = buffer.pointer - self._memory[number or 0].pointer
                    changing[at] = f"p{number} + {spelled(offset)}" if offset else f"p{number}"
        row = self._named("words", memoryview(launch.words).cast("B").cast("q"))
        config, start = self._named("config", launch.config), self._named("start", launch.start)
        self._named("launch", launch)
        self._steps += [
            *self._last_steps,
            *(f"{row}[{at}] = {text}" for at, text in changing.items()),
            f"{config}.blocks, {config}.stream = {spelled(blocks)}, queue",
            f"if status := {start}(*{self._named('arguments', launch.arguments)}): refuse(status)",
        ]
        self._last_steps = []

    def host(self, step: Callable[[], Any]) -> Any:
        """Run a step that reads only pinned memory, and note it."""
        self._last_steps.append(f"if (found := {self._named('step', step)}()) is not None: result = found")
        self.in_host_step = True
        try:
            found = step()
        finally:
            self.in_host_step = False
        self._found = self._found if found is None else found
        return found

    def close(self, result: object) -> None:
        """Make `play`, and let go of all the memory.

        It can return the same `result` only if that is None, what a host step found, or arrays allocated here.
        """
        results: Any = () if result is None or result is self._found else result
        results = results if isinstance(results, tuple) else (results,)
        if any(type(array).__module__ != "cupy" for array in results):
            self.whole, results = False, ()
        numbers = {self._memory[number].pointer: number for number in self._allocations}
        made = {numbers.get(array.data.ptr, -1): array for array in results}
        self.whole &= self.engine is not None and -1 not in made and len(made) == len(results)
        if self.whole:
            self._compile(made)
        self._memory = []
        if self.engine is not None:
            self.engine.script = None

    def _compile(self, made: dict[int, Any]) -> None:
        cupy = toolchain.cupy()
        self._names |= {"alloc": cupy.cuda.alloc, "ndarray": cupy.ndarray, "engine": self.engine}
        self._named("tables", self.tables)  # which keeps them alive
        allocating = self._allocating(made)
        results = ", ".join(self._result(number, array) for number, array in made.items())
        # Tidy up while the GPU works, not after the last steps have waited for it. A pool hands out a stream's
        # memory again only to later work on that stream.
        steps = [*self._steps, f"made = {results or None}", "scratch = None", *self._last_steps]
        lines = [
            *self.formulas.source("return MISFIT"),
            "engine.stream, queue, result = stream, stream.ptr, None",
            *allocating,
            "try:",
            *(f"    {step}" for step in steps),
            "except BaseException:",
            "    stream.synchronize()",  # before the memory that its kernels use is given back
            "    raise",
            f"return {'made' if made else 'result'}",
        ]
        given = ", ".join(f"p{number}, n{number}" for number in range(self._given))
        source = "\n    ".join([f"def play(stream, {given}):", *lines])
        exec(compile(source, "<a replayed call>", "exec"), self._names)
        self.play = self._names.pop("play")

    def _allocating(self, made: dict[int, Any]) -> list[str]:
        """Each result gets its own memory. All the scratch is one block, with what must be zero first."""
        places, end, zeros = [], 0, 0
        for number, (size, zeroed) in sorted(self._allocations.items(), key=lambda entry: not entry[1][1]):
            if number not in made:
                places.append(f"p{number} = scratch.ptr + {spelled(end)}" if size else f"p{number} = 0")
                end = end + _aligned(size)
                zeros = end if zeroed else zeros
        lines, placed = [], not end
        for number in made:
            size, zeroed = self._allocations[number]
            # An allocation takes a microsecond, so a little scratch goes after a result.
            if not placed and end <= _LITTLE:
                lines.append(f"m{number} = alloc({spelled(_aligned(size) + end)})")
                lines.append(f"scratch = m{number} + {spelled(_aligned(size))}")
                placed = True
            else:
                lines.append(f"m{number} = alloc({spelled(size)})")
            lines.append(f"p{number} = m{number}.ptr")
            lines += [f"m{number}.memset_async(0, {spelled(size)}, stream)"] * zeroed
        lines += [f"scratch = alloc({spelled(end)})"] * (not placed)
        return [*lines, *[f"scratch.memset_async(0, {spelled(zeros)}, stream)"] * bool(zeros), *places]

    def _result(self, number: int, array: Any) -> str:
        buffer, dtype = self._memory[number], self._named("dtype", own_copy(array.dtype))
        dtype = dtype if array.dtype.names is None else f"own_copy({dtype})"
        if (array.shape, array.strides) == ((plain(buffer.size),), buffer.strides):
            return f"ndarray({spelled(buffer.size)}, {dtype}, m{number})"
        self.formulas.exact = True
        return f"ndarray({array.shape}, {dtype}, m{number}, {array.strides})"
