"""The builder with which a front end writes a program, one basic block at a time."""

from collections.abc import Callable

import numpy as np

from gpuedu.simulator.operations import operation, scalar
from gpuedu.simulator.program import (
    BOOL,
    INT32,
    INT64,
    Barrier,
    CodeBlock,
    Compute,
    KernelInstruction,
    MemoryAccess,
    Operand,
    Position,
    Register,
    Site,
    Spelling,
    Storage,
    Tally,
    Trap,
)

Axis = tuple[Operand, Operand, Operand]  # an index, a length and a stride in bytes, each an int64


class KernelBuilder:
    """Appends instructions to the current basic block, `block`. They belong to the source line `site`."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self.block = CodeBlock()
        self.blocks = [self.block]
        self.entered = {self.block}
        self.storages: list[Storage] = []

    def enter(self, block: CodeBlock) -> None:
        """Append a basic block to the program, and make it the current one."""
        self.blocks.append(block)
        self.entered.add(block)
        self.block = block

    def jump(self, target: CodeBlock, args: tuple[Operand, ...] = ()) -> None:
        self.block.targets, self.block.args, self.block.site = (target,), args, self.site

    def branch(self, condition: Operand, counted: bool = False) -> tuple[CodeBlock, CodeBlock]:
        """End the current block with a branch. Return the blocks for a true and for a false condition."""
        block = self.block
        block.targets = yes, no = CodeBlock(), CodeBlock()
        block.args, block.site, block.counted = (condition,), self.site, counted
        return yes, no

    def add(self, instruction: KernelInstruction) -> tuple[Register, ...]:
        self.block.code.append(instruction)
        if isinstance(instruction, Barrier):
            self.block.lines.append(instruction)
        return instruction.results

    def compute(self, op: str, dtype: np.dtype, *args: Operand) -> Operand:
        """Add an operation, and return its result. If all its arguments are constants, it is computed now."""
        if op == "select" and isinstance(args[0], np.generic):
            return args[1] if args[0] else args[2]
        for arg in args:
            if isinstance(arg, Register):
                return self.add(Compute(self.site, args, (Register(dtype),), op))[0]
        with np.errstate(all="ignore"):
            return scalar(operation(op, dtype)(*args), dtype)

    def convert(self, operand: Operand, dtype: np.dtype) -> Operand:
        return operand if operand.dtype == dtype else self.compute("convert", dtype, operand)

    def integer(self, op: str, a: Operand | int, b: Operand | int) -> Operand:
        """Add an operation on two int64 values, unless it would change nothing, as `x + 0` does."""
        left, right = (np.int64(x) if isinstance(x, int) else x for x in (a, b))
        neutral = {"add": 0, "sub": 0, "mul": 1, "floor_divide": 1}.get(op)
        if isinstance(right, np.generic) and right == neutral:
            return left
        if isinstance(left, np.generic) and left == neutral and op in ("add", "mul"):
            return right
        return self.compute(op, BOOL if op in ("lt", "le", "gt", "ge", "eq", "ne") else INT64, left, right)

    def select(self, condition: Operand, yes: Operand, no: Operand) -> Operand:
        return yes if yes is no else self.compute("select", yes.dtype, condition, yes, no)

    def repeat(self, count: Operand, body: Callable[[Register], object]) -> None:
        """Add a loop that runs the instructions of `body(k)` for each k from 0 to `count` - 1."""
        head = CodeBlock([k := Register(INT64)])
        self.jump(head, (np.int64(0),))
        self.enter(head)
        going, done = self.branch(self.integer("lt", k, count))
        self.enter(going)
        body(k)
        self.jump(head, (self.integer("add", k, 1),))
        self.enter(done)

    def position(self, name: str) -> Register:
        return self.add(Position(self.site, (), (Register(INT32),), name))[0]

    def access(
        self, kind: str, dtype: np.dtype, storage: Operand, offset: Operand, axes: list[Axis], aligned: bool,
        label: Spelling, *values: Operand, update: str = "", may_be_misaligned: bool = False,
    ) -> Register:  # fmt: skip
        """Add a read, a write or an atomic. Return the register that is read into, which a write leaves unset."""
        args = (storage, offset, *(part for axis in axes for part in axis), *values)
        result = Register(dtype if dtype.isnative else dtype.newbyteorder())
        results = () if kind == "write" else (result,)
        details = (kind, dtype, len(axes), aligned, label, update)
        self.add(MemoryAccess(self.site, args, results, *details, may_be_misaligned=may_be_misaligned))
        return result

    def trap(
        self, message: str, when: Operand = np.True_, cause: type[Exception] | Exception | None = None
    ) -> None:
        assert when.dtype == BOOL
        if isinstance(when, Register) or when:
            self.add(Trap(self.site, (when,), (), message, cause))

    def tally(self, operator: str, dtype: np.dtype, cause: str = "") -> None:
        self.block.tallies.append(Tally(self.site, operator, dtype, cause))

    def storage(self, storage: Storage) -> np.int32:
        """Add a storage to the program, and return its number."""
        self.storages.append(storage)
        return np.int32(len(self.storages) - 1)
