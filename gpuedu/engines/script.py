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

from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from itertools import combinations
from typing import Any

from gpuedu.engines import driver, toolchain
from gpuedu.interfaces import Array
from gpuedu.memory.buffers import Buffer
from gpuedu.memory.items import has_padding, own_copy
from gpuedu.memory.sizes import Formulas, Size, plain, spelled
from gpuedu.operators.fused import parts_in

writing: ContextVar["Script | None"] = ContextVar("writing", default=None)

# `play` does nothing and returns this if the plan would take other branches for the arrays that it is given.
MISFIT = object()
_LITTLE = 4096  # bytes


def _aligned(size: int) -> int:
    return size + -size % 256


def _memory_of(buffer: Buffer) -> int:
    """Return an id that is the same for an allocation, for an array over it, and for our views of either."""
    return id(getattr(buffer.source, "data", buffer.source))


class Script:
    """Records one call's allocations, launches and host steps, in order. It holds no GPU memory except `tables`.

    Each piece of memory has a number: first the `buffers` of the caller's `arrays`, and then each allocation.
    `whole` becomes false if the call does anything that a replay could not repeat.
    """

    def __init__(self, arrays: Sequence[Array], buffers: Sequence[Buffer]) -> None:
        self.whole, self.in_host_step = True, False
        self.tables: list[Buffer] = []
        self.formulas = Formulas()
        self._arrays, self._lengths = list(arrays), tuple(buffer.size for buffer in buffers)
        self._memory = [
            buffer if buffer is array else self._symbolic(buffer, f"n{number}")
            for number, (array, buffer) in enumerate(zip(arrays, buffers, strict=True))
        ]
        self._clashes = list(self._other_overlaps(buffers))
        self._allocations: dict[int, tuple[Any, bool]] = {}
        self._found: object = None
        self._steps: list[str] = []
        self._last_steps: list[str] = []  # the host steps that come after the latest launch
        self._names: dict[str, Any] = {"MISFIT": MISFIT, "refuse": driver.refuse, "own_copy": own_copy}

    def _symbolic(self, buffer: Buffer, name: str) -> Buffer:
        if len(buffer.shape) != 1:
            return buffer
        shape: Any = (Size(buffer.size, name, self.formulas),)
        twin = Buffer(buffer.pointer, shape, buffer.strides, buffer.stored, buffer.owner)
        twin.lender = buffer.lender
        return twin

    def _other_overlaps(self, buffers: Sequence[Buffer]) -> Iterator[str]:
        """For each pair of arrays, yield the condition under which they overlap differently than in this call."""
        for (i, a), (j, b) in combinations(enumerate(buffers), 2):
            if (a.pointer, a.shape, a.strides) == (b.pointer, b.shape, b.strides):
                yield f"p{i} != p{j} or n{i} != n{j}"
            elif a.overlaps(b) or _memory_of(a) == _memory_of(b):
                self.formulas.exact = True
                yield f"p{i} - p{j} != {a.pointer - b.pointer}"
            else:
                (low, high), (its_low, its_high) = (map(spelled, self._memory[k].extent) for k in (i, j))
                yield f"p{i} + {low} < p{j} + {its_high} and p{j} + {its_low} < p{i} + {high}"

    def buffer_of(self, array: Array) -> Buffer | None:
        """The memory of one of the call's own arrays. Its length may be a `Size`."""
        return next((self._memory[k] for k, own in enumerate(self._arrays) if own is array), None)

    def _named(self, kind: str, value: object) -> str:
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
        self.whole &= self._found is None  # otherwise this launch may depend on what a host step returned
        numbers = {_memory_of(buffer): number for number, buffer in enumerate(self._memory)}
        changing = {at: spelled(word) for at, word in enumerate(words) if type(word) is Size}
        for argument, start in zip(args, starts, strict=True):
            for at, buffer in parts_in(argument, Buffer, start):
                if buffer.on_gpu and buffer not in self.tables:  # tables and pinned memory never move
                    number = numbers.get(_memory_of(buffer))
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

    def finished(self, result: object) -> Callable[..., Any] | None:
        """Release the memory, and return `play`, which takes a stream and each array's address and length.

        Returns None if the call cannot be replayed. `result` must consist only of arrays that this call allocated,
        and of the value that a host step returned, if there is one.
        """
        members = () if result is None else result if type(result) is tuple else (result,)
        numbers = {self._memory[number].pointer: number for number in self._allocations}
        arrays = [member for member in members if member is not self._found]
        made = {
            numbers.get(own.data.ptr, -1) if type(own).__module__ == "cupy" else -1: own for own in arrays
        }
        self.whole &= bool(self._steps) and -1 not in made and len(made) == len(arrays)
        self.whole &= self._found is None or len(arrays) < len(members)
        play = None
        if self.whole:
            names = iter(f"made{number}" for number in made)
            returned = ", ".join("result" if member is self._found else next(names) for member in members)
            play = self._compiled(made, f"{returned}," if type(result) is tuple else returned)
        self._arrays = self._memory = []
        return play

    def _compiled(self, made: dict[int, Array], returned: str) -> Callable[..., Any]:
        cupy = toolchain.cupy()
        self._names |= {"alloc": cupy.cuda.alloc, "ndarray": cupy.ndarray, "tables": self.tables}
        allocating = self._allocating(made)
        results = [f"made{number} = {self._result(number, array)}" for number, array in made.items()]
        # Tidy up while the GPU works, not after the last steps have waited for it. A pool hands out a stream's
        # memory again only to later work on that stream.
        steps = [*self._steps, *results, "scratch = None", *self._last_steps]
        lengths = [f"n{number} != {length}" for number, length in enumerate(self._lengths)]
        lines = [
            *([f"if {' or '.join(lengths)}: return MISFIT"] if self.formulas.exact else []),
            *self.formulas.source("return MISFIT"),
            *(f"if {clash}: return MISFIT" for clash in self._clashes),
            "queue = stream.ptr",
            *allocating,
            "try:",
            *(f"    {step}" for step in steps),
            "except BaseException:",
            "    stream.synchronize()",  # before the memory that its kernels use is given back
            "    raise",
            f"return {returned}",
        ]
        given = ", ".join(f"p{number}, n{number}" for number in range(len(self._lengths)))
        source = "\n    ".join([f"def play(stream, {given}):", *lines])
        exec(compile(source, "<a replayed call>", "exec"), self._names)
        return self._names.pop("play")  # type: ignore[no-any-return]

    def keep(self, memory: object) -> None:
        """Hold on to pinned memory, which every replay uses again."""
        self._named("pinned", memory)

    def _allocating(self, made: dict[int, Any]) -> list[str]:
        """Return the lines that allocate memory. Each result gets its own allocation.

        All the scratch arrays share one allocation, and those that must be zero come first in it. Nobody sees
        their padding, so only a result's padding is cleared.
        """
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
            if zeroed or (has_padding(self._memory[number].stored) and size > 0):
                lines.append(f"m{number}.memset_async(0, {spelled(size)}, stream)")
        if not placed:
            lines.append(f"scratch = alloc({spelled(end)})")
        if zeros:
            lines.append(f"scratch.memset_async(0, {spelled(zeros)}, stream)")
        return lines + places

    def _result(self, number: int, array: Any) -> str:
        buffer, dtype = self._memory[number], self._named("dtype", own_copy(array.dtype))
        dtype = dtype if array.dtype.names is None else f"own_copy({dtype})"
        if (array.shape, array.strides) == ((plain(buffer.size),), buffer.strides):
            return f"ndarray({spelled(buffer.size)}, {dtype}, m{number})"
        self.formulas.exact = True
        return f"ndarray({array.shape}, {dtype}, m{number}, {array.strides})"
