"""Records what a few blocks do, for pictures.

While the kernel runs, a note only keeps references to the executor's arrays, which is fast. The notes are turned into
a `StepDetail` when a picture asks for one.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from gpuedu.simulator.analysis.unwritten import Unwritten
from gpuedu.simulator.details import UNWRITTEN, SharedState, StepDetail, Use
from gpuedu.simulator.executor.events import Accessed, AtBarrier, Listener
from gpuedu.simulator.executor.lanes import Lanes
from gpuedu.simulator.executor.memory import Memory, size_of
from gpuedu.simulator.executor.state import Blocks
from gpuedu.simulator.findings import Finding, Occurrences
from gpuedu.simulator.operations import Values
from gpuedu.simulator.program import ATOMIC, Barrier, CodeBlock, Site, Storage, Variable

MOST_LOCAL_ITEMS = 16  # a larger local array is not shown among a thread's variables
MOST_FAULTS = 4096  # the most occurrences of findings that are described for one step


class Allowance(NamedTuple):
    """The limits of a recording: how many numbers it may keep, and how many steps of one block."""

    numbers: int
    steps: int


SMALL, LARGE = Allowance(2**20, 128), Allowance(2**22, 512)


class Assigned(NamedTuple):
    variable: Variable
    values: Sequence[Values]
    lanes: Lanes


class Ran(NamedTuple):
    lines: Sequence[Site | Barrier]  # only the lines before the first barrier have run so far
    lanes: Lanes


class End(NamedTuple):
    """The end of a step: its number, its barrier if it has one, and how many `notes` had been made by then."""

    number: int
    barrier: Barrier | None
    notes: int
    when: int
    complete: bool
    memory: dict[int, tuple[np.ndarray, np.ndarray]]  # bytes and flags, of shared and small local storages


class Recording(Listener):
    """Records the blocks in some `rows` of a batch."""

    def __init__(self, blocks: Blocks, rows: Sequence[int], room: Allowance, unwritten: Unwritten) -> None:
        self._blocks, self._unwritten = blocks, unwritten
        self._room, self._most_steps = room
        self._threads, self._launch = blocks.shape[1], blocks.launch
        program = blocks.launch.executable.program
        small = {
            n: s
            for n, s in program.declared("local").items()
            if s.checked and size_of(s, 0) <= MOST_LOCAL_ITEMS * s.dtype.itemsize
        }
        self._storages = program.declared("shared") | small
        self._lines_after = {
            each: block.lines[k:]
            for block in program.blocks
            for k, each in enumerate(block.lines, 1)
            if isinstance(each, Barrier)
        }
        self.block_ids = {row: blocks.launch.geometry.block_id(blocks.numbers[row]) for row in rows}
        self.ends: dict[int, list[End]] = {row: [] for row in rows}
        self._steps = dict.fromkeys(rows, 0)
        self._notes: list[Accessed | Assigned | Ran] = []
        self._faults: list[Occurrences] = []
        self._finished = True

    def ran(self, block: CodeBlock, lanes: Lanes) -> None:
        self._ran(block.lines, lanes)

    def _ran(self, lines: Sequence[Site | Barrier], lanes: Lanes) -> None:
        if self._room > 0 and lines:
            self._note(Ran(lines, lanes), 0 if lanes.mask is None else lanes.mask.size // 8)

    def assigned(self, variable: Variable, values: Sequence[Values], lanes: Lanes) -> None:
        if self._room > 0:
            self._note(Assigned(variable, values, lanes), values[0].size)

    def accessed(self, event: Accessed) -> None:
        if self._room > 0 and event.memory.space in ("global", "shared"):
            if event.instruction.kind == ATOMIC:
                left = event.memory.read(event.instruction.dtype, event.instruction.aligned, event.positions)
                event = event.with_values(left)
            uses = event.lanes.count // event.lanes.shape[0]
            self._note(event, event.positions.size + event.values.size + 16 * uses)

    def found(self, faults: Occurrences) -> None:
        if self._room > 0 or len(self._faults) < 64:
            self._faults.append(faults)

    def _note(self, note: Accessed | Assigned | Ran, size: int) -> None:
        self._notes.append(note)
        self._room -= 32 + size

    def passed_barrier(self, arrivals: Sequence[AtBarrier], rows: np.ndarray | None) -> None:
        for row in self.ends:
            if rows is None or rows[row, 0]:
                if self._steps[row] < self._most_steps:
                    here = (each for each in arrivals if len(arrivals) == 1 or each.lanes.flags[row].any())
                    self._end_step(row, next(here).barrier)
                else:
                    self._room = 0
                self._steps[row] += 1
        for barrier, lanes, _ in arrivals:
            self._ran(self._lines_after.get(barrier, ()), lanes)

    def ended(self, finished: bool) -> None:
        self._finished = finished
        for row in self.ends:
            self._end_step(row, None)
        del self._blocks, self._unwritten

    def _end_step(self, row: int, barrier: Barrier | None) -> None:
        memory = {}
        for number in self._storages:
            own = self._blocks.memories[number]
            memory[number] = (
                self._copy(own, own.data, row),
                self._copy(own, self._unwritten.flags_of(own), row),
            )
        end = End(self._steps[row], barrier, len(self._notes), self._launch.clock, self._room > 0, memory)
        self.ends[row].append(end)

    def _copy(self, memory: Memory, data: np.ndarray, row: int) -> np.ndarray:
        """A block's copy of some shared memory, or its threads' copies of some local memory, as rows of bytes."""
        copies = self._threads if memory.space == "local" else 1
        if data.size == memory.span:
            return data.reshape(1, -1).copy()
        return data.reshape(-1, memory.span)[row * copies : (row + 1) * copies].copy()

    # Reading the notes.

    def _items(self, storage: Storage, data: np.ndarray, flags: np.ndarray) -> tuple[np.ndarray, Values]:
        """Return the items in each copy of a storage, and whether each has been written.

        A struct counts as written if any of its bytes is, because nothing writes its padding.
        """
        size = storage.dtype.itemsize
        shape = storage.shape or (self._launch.shared_bytes // size,)
        used = int(np.prod(shape)) * size
        flags = flags[:, :used].reshape(len(flags), *shape, size)
        items = np.ascontiguousarray(data[:, :used]).view(storage.dtype).reshape(len(data), *shape)
        return items, flags.any(axis=-1) if storage.dtype.names else flags.all(axis=-1)

    def shared(self, end: End) -> tuple[SharedState, ...]:
        return tuple(
            SharedState(
                storage.name,
                storage.site.line,
                *(each[0] for each in self._items(storage, *end.memory[number])),
            )
            for number, storage in self._storages.items()
            if storage.space == "shared"
        )

    def details(self, row: int) -> list[StepDetail]:
        """Return the details of each step of the block in `row`."""
        steps: list[StepDetail] = []
        held: dict[tuple[str, str], list[object]] = {}  # each variable's value in each thread
        ends, start = self.ends[row], 0
        faults = self._faults_by_step(row)
        for place, end in enumerate(ends):
            follows = place == end.number
            step = StepDetail(
                self.block_ids[row], end.number, end.barrier.site if end.barrier else None, shared=self.shared(end),
                shared_before=steps[-1].shared if steps and follows else (), complete=end.complete,
                stopped=not (end.barrier or self._finished),
            )  # fmt: skip
            unwritten = set()
            for when, thread, fault in faults[place]:
                step.findings.append(fault)
                unwritten |= {(when, thread)} if fault.kind == "uninitialized" else set()
            for note in self._notes[start : end.notes] if follows else ():
                self._read(note, row, step, held, unwritten)
            if end.complete:
                step.variables = self._variables(held, end)
            steps.append(step)
            start = end.notes
        return steps

    def _faults_by_step(self, row: int) -> list[list[tuple[int, int, Finding]]]:
        ends = self.ends[row]
        by_step: list[list[tuple[int, int, Finding]]] = [[] for _ in ends]
        for faults in self._faults:
            place = min(bisect_left([end.when for end in ends], faults.when), len(ends) - 1)
            mine = np.flatnonzero((faults.threads // self._threads == row) & (ends[place].number == place))
            for k in mine[: MOST_FAULTS - len(by_step[place])]:
                by_step[place].append((faults.when, faults.threads[k] % self._threads, faults.describe(k)))
        return by_step

    def _read(
        self, note: Accessed | Assigned | Ran, row: int, step: StepDetail, held: dict[tuple[str, str], list[object]],
        unwritten: set[tuple[int, int]],
    ) -> None:  # fmt: skip
        mask = note.lanes.mask
        threads = np.arange(self._threads) if mask is None else np.flatnonzero(self._of_row(mask, row))
        if isinstance(note, Ran):
            lines: list[Any] = list(takewhile(lambda each: isinstance(each, Site), note.lines))
            for thread in threads.tolist():
                step.lines.setdefault(thread, set()).update(lines)
        elif isinstance(note, Assigned):
            values = held.setdefault((note.variable.scope, note.variable.name), [None] * self._threads)
            columns = [self._of_row(each, row)[threads].tolist() for each in note.values]
            for thread, *parts in zip(threads.tolist(), *columns, strict=True):
                values[thread] = tuple(parts) if note.variable.is_tuple else parts[0]
        else:
            step.uses += self._uses(note, row, threads, unwritten)

    def _uses(
        self, event: Accessed, row: int, threads: np.ndarray, unwritten: set[tuple[int, int]]
    ) -> Iterator[Use]:
        instruction, size = event.instruction, max(event.storage.dtype.itemsize, 1)
        offsets = (self._of_row(event.positions, row)[threads] * event.unit).tolist()
        last = dict(zip(offsets, threads.tolist(), strict=True))
        name = event.storage.name + instruction.label.field
        for thread, offset, value in zip(
            threads.tolist(), offsets, self._of_row(event.values, row)[threads], strict=True
        ):
            if (event.when, thread) in unwritten:
                value = UNWRITTEN
            elif instruction.kind == ATOMIC and (
                last[offset] != thread
                or event.order is not None
                or (event.memory.space == "global" and event.lanes.shape[0] > 1)
            ):
                value = None  # only what the last of the updates left behind is known
            parts = _items_in(value, instruction.dtype, event.storage.dtype, bool(instruction.label.field))
            for k, part in enumerate(parts):
                yield Use(
                    thread,
                    name,
                    instruction.kind,
                    offset // size + k,
                    instruction.site.line,
                    part,
                    event.memory.space,
                )

    def _of_row(self, values: Values, row: int) -> np.ndarray:
        return np.broadcast_to(values[row % len(values)] if values.ndim else values, self._threads)

    def _variables(self, held: dict[tuple[str, str], list[object]], end: End) -> dict[int, dict[str, object]]:
        """Return each thread's variables at a step's end: the kernel's, and those of the calls that it is inside."""
        scopes = ("", *(end.barrier.scopes if end.barrier else ()))
        shown = {
            f"{scope}: {name}" if scope else name: own
            for (scope, name), own in held.items()
            if scope in scopes
        }
        for number, storage in self._storages.items():
            if storage.space == "local":
                items, written = (
                    each.reshape(len(each), -1) for each in self._items(storage, *end.memory[number])
                )
                shown[storage.name] = [
                    tuple(
                        x if known else UNWRITTEN
                        for x, known in zip(items[t % len(items)], written[t % len(written)], strict=True)
                    )
                    for t in range(self._threads)
                ]
        return {
            t: {name: own[t] for name, own in shown.items() if own[t] is not None}
            for t in range(self._threads)
        }


def _items_in(value: object, moved: np.dtype, item: np.dtype, is_field: bool) -> Sequence[object]:
    """Split the value of an access into the items of its array. A wide access, such as a float4, has several."""
    count, rest = divmod(moved.itemsize, max(item.itemsize, 1))
    if isinstance(value, np.generic) and count and not (rest or is_field) and (count > 1 or item.names):
        return list(np.frombuffer(value.tobytes(), item))
    return [value] * max(count, 1)
