"""Cuts a program into segments, which threads run without waiting. Each register gets a slot: an index in a list."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from gpuedu.simulator.operations import Values, operation
from gpuedu.simulator.program import (
    BOOL,
    READ,
    Barrier,
    CodeBlock,
    Compute,
    HostCall,
    KernelInstruction,
    KernelProgram,
    MemoryAccess,
    Operand,
    Register,
    WarpOperation,
)
from gpuedu.simulator.tidying import closure, inputs_of_registers

Registers = list[Values]
Step = Callable[[Registers, Any], None]  # runs one instruction on the registers of a batch
COMPARISONS = ("lt", "le", "gt", "ge", "eq", "ne")
ACCESS_WEIGHT = 8  # an access and its checks take about as long as this many operations


class Meeting(NamedTuple):
    """An instruction at which threads wait for each other, with the slots of its arguments and results."""

    instruction: Barrier | WarpOperation
    args: tuple[int, ...]
    results: tuple[int, ...]


@dataclass(eq=False, slots=True)
class Segment:
    """A part of `block`: either one meeting, or instructions with no meeting.

    `writes` and `live` are sets of slots, with one bit for each slot.
    """

    block: CodeBlock
    first: bool
    code: list[KernelInstruction] = field(default_factory=list)
    meeting: Meeting | None = None
    steps: list[Step] = field(default_factory=list)
    targets: tuple[int, ...] = ()  # the numbers of the segments that come next
    condition: int = 0  # the slot that chooses between two targets
    writes: int = 0
    live: int = 0  # what a thread that is about to run this segment still needs
    weight: int = 2


def slots_in(bits: int) -> Iterator[int]:
    while bits:
        yield (bits & -bits).bit_length() - 1
        bits &= bits - 1


class Executable:
    """A program that is ready to run.

    With `interruptible`, each write begins a segment, so that a schedule can run other threads before it.
    """

    def __init__(self, program: KernelProgram, interruptible: bool = False) -> None:
        self.program = program
        self.segments = [segment for block in program.blocks for segment in _cut(block, interruptible)]
        self.starts = {segment.block: k for k, segment in enumerate(self.segments) if segment.first}
        self.inputs = inputs_of_registers(program.blocks)
        self.slots: dict[Any, int] = {}
        self.registers: Registers = []  # as they are at the start
        self._scratch: list[int] = []  # slots for the values that never leave their segment
        self._lasting = self._lasting_registers()
        for register in self._lasting:
            self.slot(register)
        reads = [self._prepare(number, segment) for number, segment in enumerate(self.segments)]
        self._find_live(reads)

    @cached_property
    def used(self) -> set[Register]:
        """The registers that something reads."""
        uses = [block.args for block in self.program.blocks] + [
            step.args for step in self.program.instructions()
        ]
        return {arg for args in uses for arg in args if isinstance(arg, Register)}

    @cached_property
    def accesses(self) -> dict[int, list[MemoryAccess]]:
        """The instructions that may touch each storage."""
        found = defaultdict(list)
        for instruction in self.program.instructions():
            if isinstance(instruction, MemoryAccess):
                for number in self.storages_of(instruction):
                    found[number].append(instruction)
        return found

    @cached_property
    def kinds(self) -> set[type]:
        """The kinds of instruction that the program has."""
        return set(map(type, self.program.instructions()))

    @cached_property
    def written(self) -> set[int]:
        """The storages that the program may change."""
        if HostCall in self.kinds:
            return set(range(len(self.program.storages)))
        return {number for number, each in self.accesses.items() if any(a.kind != READ for a in each)}

    def storages_of(self, access: MemoryAccess) -> set[int]:
        """The storages that an access may touch. A variable may hold one array on one path, and another on another."""

        def choices(register: Register) -> list[Operand]:
            return [each for each in self.inputs.get(register, ()) if each.dtype != BOOL]

        sources = [access.args[0]]
        sources += [each for register in closure(sources, choices) for each in choices(register)]
        known = range(len(self.program.storages))
        return {int(each) for each in sources if isinstance(each, np.int32) and each in known}

    def slot(self, operand: Operand) -> int:
        key = operand if isinstance(operand, Register) else (operand.dtype, operand.tobytes())
        if key not in self.slots:
            self.slots[key] = len(self.registers)
            self.registers.append(None if isinstance(operand, Register) else operand)
        return self.slots[key]

    def _is_last(self, number: int) -> bool:
        """Whether a segment ends its block."""
        return number + 1 == len(self.segments) or self.segments[number + 1].first

    def _lasting_registers(self) -> dict[Register, None]:
        """Return the registers that need their own slot: those that outlive their segment, and those that are compared.

        `loops` reads the compared registers after their segment has ended.
        """
        lasting = dict.fromkeys(param for block in self.program.blocks for param in block.params)
        for number, segment in enumerate(self.segments):
            own = {result for instruction in segment.code for result in instruction.results}
            uses = list(segment.block.args) if self._is_last(number) else []
            for instruction in segment.code:
                uses += instruction.args
                if isinstance(instruction, Compute) and instruction.op in COMPARISONS:
                    own.difference_update(instruction.args)  # type: ignore[arg-type]
            lasting.update((use, None) for use in uses if isinstance(use, Register) and use not in own)
        return lasting

    def _prepare(self, number: int, segment: Segment) -> int:
        """Make a segment's steps. Gives the slots that it reads before it writes them."""
        block, reads = segment.block, 0
        ending = block.args if self._is_last(number) else ()
        last_use = {arg: each for each in segment.code for arg in each.args if isinstance(arg, Register)}
        free = list(self._scratch)

        def slots(args: tuple[Operand, ...]) -> tuple[int, ...]:
            nonlocal reads
            found = tuple(map(self.slot, args))
            reads |= sum({1 << slot for slot in found if slot < len(self._lasting)}) & ~segment.writes
            return found

        for instruction in segment.code:
            args = slots(instruction.args)
            for arg in {arg for arg in instruction.args if isinstance(arg, Register)}:
                if (
                    arg not in self._lasting
                    and last_use[arg] is instruction
                    and not any(arg is e for e in ending)
                ):
                    # Reusing the slot frees its array, and keeps the caches warm.
                    free.append(self.slots[arg])
            for result in instruction.results:
                if result in self._lasting:
                    segment.writes |= 1 << self.slots[result]
                elif free:
                    self.slots[result] = free.pop()
                else:
                    self._scratch.append(self.slot(result))
            results = tuple(self.slots[result] for result in instruction.results)
            if isinstance(instruction, Compute):
                segment.weight += 1
            elif len(args) > 3:
                segment.weight += ACCESS_WEIGHT
            if isinstance(instruction, Barrier | WarpOperation):
                segment.meeting = Meeting(instruction, args, results)
            else:
                segment.steps.append(_step(instruction, args, results))

        if not self._is_last(number):
            segment.targets = (number + 1,)
            return reads
        segment.targets, args = tuple(self.starts[target] for target in block.targets), slots(ending)
        if len(block.targets) == 2:
            segment.condition = args[0]
        elif args:
            params = tuple(map(self.slot, block.targets[0].params))
            segment.writes |= sum(1 << slot for slot in params)
            segment.steps.append(_moves(args, params))
        return reads

    def _find_live(self, reads: list[int]) -> None:
        changed = True
        while changed:
            changed = False
            for segment, own in zip(reversed(self.segments), reversed(reads), strict=True):
                for target in segment.targets:
                    own |= self.segments[target].live & ~segment.writes
                changed, segment.live = changed or own != segment.live, own


def _cut(block: CodeBlock, interruptible: bool) -> list[Segment]:
    segments = [Segment(block, True)]
    for instruction in block.code:
        meets = isinstance(instruction, Barrier | WarpOperation)
        if meets or (interruptible and isinstance(instruction, MemoryAccess) and instruction.kind != READ):
            segments.append(Segment(block, False))
        segments[-1].code.append(instruction)
        if meets:
            segments.append(Segment(block, False))
    return segments


def _step(instruction: KernelInstruction, args: tuple[int, ...], results: tuple[int, ...]) -> Step:
    if not isinstance(instruction, Compute):
        return _other_step(instruction, args, results)
    function, (out,) = operation(instruction.op, instruction.results[0].dtype), results
    first, last, fetch = args[0], args[-1], itemgetter(*args)

    def of_one(registers: Registers, batch: object) -> None:
        registers[out] = function(registers[first])

    def of_two(registers: Registers, batch: object) -> None:
        registers[out] = function(registers[first], registers[last])

    def of_more(registers: Registers, batch: object) -> None:
        registers[out] = function(*fetch(registers))

    return (of_one, of_two, of_more)[min(len(args), 3) - 1]


def _other_step(instruction: KernelInstruction, args: tuple[int, ...], results: tuple[int, ...]) -> Step:
    kind = type(instruction)

    def step(registers: Registers, batch: Any) -> None:
        values = batch.effects[kind](batch, instruction, [registers[slot] for slot in args])
        for k, slot in enumerate(results):
            registers[slot] = values[k]

    return step


def _moves(sources: tuple[int, ...], targets: tuple[int, ...]) -> Step:
    def step(registers: Registers, batch: object) -> None:
        for slot, value in zip(targets, [registers[source] for source in sources], strict=False):
            registers[slot] = value

    return step
