"""One call of an algorithm: its engine, its inputs and outputs, and the record of its stages."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gpuedu.engines.choice import choose
from gpuedu.engines.engine import KernelAndLoop
from gpuedu.engines.streams import STAY, borrowed, current_stream, switch_to
from gpuedu.engines.transfers import as_cupy, gpu_copy
from gpuedu.errors import Error, OperatorError
from gpuedu.interfaces import Array, Item, Items
from gpuedu.memory.axes import Shape, overlaps_itself
from gpuedu.memory.buffers import Buffer
from gpuedu.memory.items import own_copy, require_writable
from gpuedu.operators.compiling import infer, observe
from gpuedu.operators.functions import Operator
from gpuedu.operators.fused import Fused
from gpuedu.recording import Source, recording
from gpuedu.runtime.copying import copy_items, fetch_items
from gpuedu.runtime.extra_blocks import Rider, TakesRiders
from gpuedu.runtime.inputs import Given, Recipe, gpu_buffers
from gpuedu.runtime.sequences import flattened
from gpuedu.runtime.tiles import Tiling

_NOT_COUNTED = -1


class NeedsThePlan(Error):
    """A kernel has reported something that a replay cannot deal with. This error makes the plan run again in full."""


def _require_zeros(wait: Callable[[], object], arrays: list[np.ndarray]) -> None:
    wait()
    for array in arrays:
        if array.tobytes() != bytes(array.nbytes):
            raise NeedsThePlan


class Job:
    """One call of an algorithm. Use it in a `with` block.

    If writing to an output could change an input, the kernels write to a temporary array, called a stand-in. The job
    copies it to the output at the end of the block.

    A kernel reports a possible problem by setting a note: an entry of a small zeroed array that the host can read.
    Checks and notes wait until `settle`, so that the GPU can work in the meantime.
    """

    def __init__(self, algorithm: str, engine: str | None, size: int, *given: Given | None) -> None:
        places = [g.on_gpu for g in given if g is not None and g.on_gpu is not None]
        self.recorder = recording.get()
        on_gpu = list(gpu_buffers(*given))
        self._device = switch_to({buffer.device for buffer in on_gpu})
        self._lenders = [buffer.lender for buffer in on_gpu if buffer.lender is not None]
        with self._device:
            self.engine = choose(engine, any(places), size, self.recorder is not None)
        if self._device is not STAY:
            self.engine.never_replay()
        self.results_on_gpu = any(places) if places else self.engine.on_gpu
        self.writes_callers_memory = False
        self._inputs: list[Buffer] = []
        self._captured: list[Buffer] = []  # the arrays that operators read, at any index and at any time
        self._outputs: list[Buffer] = []
        self._stand_ins: list[tuple[Buffer, Buffer]] = []
        self._checks: list[Callable[[], None]] = []
        self._wait_for_notes: Callable[[], object] = self.engine.wait
        self._notes: list[tuple[np.ndarray, Callable[[np.ndarray], object]]] = []
        self.rider: Rider | None = None  # extra work that waits to join the next launch
        self.last_run: Any = None
        if self.recorder:
            self.recorder.begin(algorithm, self.engine.name, size)

    def __enter__(self) -> "Job":
        with ExitStack() as stack:
            stack.enter_context(self._device)
            if self._lenders:
                stack.enter_context(borrowed(self._lenders, current_stream()))
            self._entered = stack.pop_all()
        return self

    def __exit__(self, error: object, *details: object) -> None:
        with self._entered:
            if error is None:
                self.settle()
                self._commit()
            else:
                self.engine.wait()  # before the memory that its kernels use is given back

    # Inputs

    def place(self, buffer: Buffer, name: str) -> Buffer:
        """Put an input array where the engine can read it, and keep its shape."""
        self._inputs.append(buffer)
        return self.engine.place(buffer, name)

    def read(self, given: Given, name: str = "items") -> Items:
        """An input as a sequence. An array of several axes is read in C order."""
        if isinstance(given, Buffer):
            return flattened(self.place(given, name))
        if not given.reads:
            raise TypeError(f"{name} is {given.kind}(...), which can only be an output")
        return self._built(given, name, writing=False)

    def _built(self, recipe: Recipe, name: str, writing: bool) -> Any:
        sequence = recipe.build(self, Reach(self, name, writing))
        if self.recorder:
            self.recorder.fused(recipe.kind, recipe.size, sequence)
        return sequence

    def operator(self, function: Callable[..., Item]) -> Operator:
        """Wrap the caller's function, with the values that its globals and its closure have now."""
        op = Operator(function, self._place_table)
        self._captured += map(Buffer.of, op.captured)
        return op

    def _place_table(self, array: object) -> Buffer:
        return self.engine.place(Buffer.of(array), "an array that the operator reads")

    def result_dtype(
        self, function: Fused, sources: Sequence[Items], size: int, like: Any = None
    ) -> np.dtype:
        """Return the dtype of `function(a[i], b[i], ...)`.

        If the function does not compile and the engine runs plain Python, call the function to find the dtype.
        """
        try:
            return infer(function, tuple([source.dtype for source in sources]), like)
        except OperatorError as error:
            if not self.engine.plain or not size:
                raise
            try:
                with np.errstate(all="ignore"):
                    return observe(function, [[source[i] for source in sources] for i in range(size)], like)
            except OperatorError as plain:
                # If both raise a TypeError for the same line, the compiler's message is clearer than NumPy's.
                same = (
                    isinstance(error, TypeError) and isinstance(plain, TypeError) and error.line == plain.line
                )
                raise (error if same else plain) from None

    # Outputs

    def empty(self, size: int, dtype: np.dtype, name: str, zeroed: bool = False) -> Buffer:
        """New memory for `size` items."""
        require_writable(dtype)
        return self.engine.empty((size,), dtype, name, zeroed)

    def output(self, out: Given | None, shape: Shape, dtype: np.dtype) -> Any:
        """Return the place for a result that the kernels write in full: `out` if it is given, or else new memory."""
        if out is None:
            require_writable(dtype)
            return self.engine.empty(shape, dtype, "out")
        if out.shape != shape:
            raise ValueError(f"out has shape {out.shape}, and the result has shape {shape}")
        return self.write(out, whole=True)

    def write(self, out: Given, name: str = "out", whole: bool = False, in_place: bool = False) -> Any:
        """Return what the kernels write to for the caller's `out`: that array itself, or a stand-in.

        `whole` says that the kernels write every item. `in_place` says that they may write `out` directly even if it
        is exactly one of the inputs.
        """
        if isinstance(out, Recipe):
            if not out.writes:
                raise TypeError(f"{name} is {out.kind}(...), which can only be an input")
            return self._built(out, name, writing=True)
        self._require_safe(out, name)
        where = (out.pointer, out.shape, out.strides, out.stored.itemsize)
        clashes = [b for b in self._inputs if b.overlaps(out)]
        clashes = [
            b for b in clashes if not in_place or (b.pointer, b.shape, b.strides, b.stored.itemsize) != where
        ]
        clashes += [b for b in self._captured if b.overlaps(out)]
        if not clashes and out.on_gpu == self.engine.on_gpu:
            self.writes_callers_memory = True
            self.settle()
            return self.engine.place(out, name)
        stand_in = self.engine.empty(out.shape, out.stored, name)
        if not whole:
            copy_items(self.engine, flattened(self.engine.place(out, name)), flattened(stand_in), out.size)
        self._stand_ins.append((stand_in, out))
        return stand_in

    def _require_safe(self, out: Buffer, name: str) -> None:
        require_writable(out.stored)
        if overlaps_itself(out.shape, out.strides, out.stored.itemsize):
            raise ValueError(
                f"{name} is a broadcast view: several of its items are the same memory. Copy it first."
            )
        if not out.on_gpu and not out.owner.flags.writeable:
            raise ValueError(f"{name} is read-only")
        if any(out.shares_bytes(other) for other in self._outputs):
            raise ValueError(f"{name} shares memory with another output")
        self._outputs.append(out)

    def _commit(self) -> None:
        for stand_in, out in self._stand_ins:
            if out.on_gpu:
                gpu = self.engine if self.engine.on_gpu else choose("cuda", True, out.size, False)
                copy_items(gpu, flattened(gpu.place(stand_in, "out")), flattened(out), out.size)
            else:
                _assign_fields(out.owner, self.engine.fetch(stand_in))

    def deliver(self, result: Items, out: Array = None) -> Array:
        """What the call returns: the caller's `out`, or else `result` as an array where the input was."""
        if out is not None:
            return out
        assert isinstance(result, Buffer)  # only the caller's `out` can be lazy
        if self.results_on_gpu:
            return as_cupy(result if result.on_gpu else gpu_copy(result))
        array = self.engine.fetch(result)
        return array if array.dtype.names is None else array.view(own_copy(array.dtype))

    def room_for_counts(self, number: int) -> Buffer:
        """Return an array to which the kernels write `number` counts, for `counted` to read."""
        return self.engine.small(number, np.dtype(np.int64), "counts", _NOT_COUNTED)

    def counted(self, counts: Buffer) -> list[int]:
        """Return the counts as soon as the kernels have written them.

        A replayed call can return these counts, but it cannot launch anything after reading them.
        """
        self.settle()
        return self.engine.on_host(partial(self.engine.watch, counts, _NOT_COUNTED))  # type: ignore[no-any-return]

    def fetch(self, sequence: Items, positions: range) -> np.ndarray:
        """A NumPy copy of some items of a sequence."""
        return fetch_items(self.engine, sequence, positions)

    # Running

    def launch(self, step: KernelAndLoop, blocks: int, tile: Tiling, *args: object) -> None:
        """Run one stage."""
        if not blocks:
            return
        if self.rider and isinstance(step, TakesRiders):
            self.send_rider(step, blocks, tile, args)
        else:
            self.send_rider()
            self.last_run = self.engine.launch(step, blocks, tile, args)

    def send_rider(self, *launch: Any) -> None:
        """Launch the waiting rider (see `extra_blocks`), if there is one. It joins `launch` if that is given."""
        rider, self.rider = self.rider, None
        if rider:
            wait = rider.go(self.engine, *launch)
            if len(self._notes) == 1:  # the only notes are the rider's, so there is no need to wait for more
                self._wait_for_notes = wait

    def check(self, check: Callable[[], None]) -> None:
        """Run `check` before the caller can see any result. A GPU continues its work in the meantime."""
        if any(table.on_gpu for table in self._captured):
            self.engine.never_replay()  # the operators in `check` would go on reading this call's arrays
        self._checks.append(check)
        self._settle_if_due()

    def check_notes(
        self, notes: Buffer, explain: Callable[[np.ndarray], object], early: bool = False
    ) -> None:
        """If a launch sets any of these `notes`, call `explain` with all of them.

        `early` says that no later launch can set these notes or any earlier notes, so the host need not wait for
        later launches.
        """
        self._notes.append((notes.owner, explain))
        self._wait_for_notes = self.engine.fetch_later(notes) if early else self.engine.wait
        self._settle_if_due()

    def _settle_if_due(self) -> None:
        if self.writes_callers_memory or not self.engine.on_gpu:
            self.settle()

    def settle(self) -> None:
        """Run the checks that are due, and raise what an operator reported."""
        self.send_rider()
        while self._checks:
            self.engine.on_host(self._checks.pop(0))
        due, self._notes = self._notes, []
        if due:
            with suppress(NeedsThePlan):  # only a replay needs this error, as the plan reads the notes below
                self.engine.on_host(
                    partial(_require_zeros, self._wait_for_notes, [notes for notes, _ in due])
                )
        for notes, explain in due:
            if notes.any():
                self.engine.never_replay()
                explain(notes.copy())
        self.engine.raise_failure()

    @contextmanager
    def unrecorded(self) -> Iterator[None]:
        """Keep the stages inside this `with` block out of a trace. Use it when several launches make up one stage."""
        recorder, self.recorder = self.recorder, None
        try:
            yield
        finally:
            self.recorder = recorder

    def record(
        self,
        name: str,
        kind: str,
        arrays: dict[str, tuple[Any, int]],
        keeps_run: bool = False,
        **info: object,
    ) -> None:
        """Under `ge.trace`, record a stage and its buffers. Each buffer is given with its length.

        The stage gets the run of the last simulated launch. With `keeps_run`, the next stage gets that run, as the
        same launch did its work too.
        """
        if self.recorder:
            sources = {
                label: Source(size, items.dtype.itemsize, partial(self.fetch, items))
                for label, (items, size) in arrays.items()
            }
            self.recorder.add(name, kind, sources, info, None if keeps_run else self.last_run)
            self.last_run = self.last_run if keeps_run else None


class Reach(NamedTuple):
    """Gives a lazy sequence access to the sequences that it is built on, for reading or for writing."""

    job: Job
    name: str
    writing: bool

    def __call__(self, part: Given) -> Item:
        return flattened(self.job.write(part, self.name)) if self.writing else self.job.read(part, self.name)


def _assign_fields(target: np.ndarray, source: np.ndarray) -> None:
    """Copy field by field: a view's padding may be another view's fields."""
    if target.dtype.names is None:
        target[...] = source
    for name in target.dtype.names or ():
        _assign_fields(target[name], source[name])
