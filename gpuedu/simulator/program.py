"""A kernel as a small typed program: what a front end writes, and what the executor runs.

A program is a list of basic blocks. Each register is written by one instruction, or is a parameter of one block,
and has one dtype. No instruction converts its arguments: every conversion is an instruction of its own. Memory is a
numbered `Storage` and a byte offset. Nothing here belongs to Python or to any other source language.

The blocks lie in the order of the source. A loop's blocks lie together, and its last one jumps back to its first.
The executor always runs the threads that are furthest behind, so diverged threads rejoin where a GPU's do.
"""

import linecache
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

BOOL, INT32, INT64 = np.dtype(bool), np.dtype(np.int32), np.dtype(np.int64)
READ, WRITE, ATOMIC = "read", "write", "atomic"


class Site(NamedTuple):
    """A line of source."""

    file: str
    line: int

    @property
    def source(self) -> str:
        return linecache.getline(self.file, self.line).strip()


class Register:
    """A variable of the program. It holds one number for each thread."""

    __slots__ = ("dtype",)

    def __init__(self, dtype: np.dtype) -> None:
        self.dtype = dtype


Operand = Register | np.generic  # a NumPy scalar is a constant


@dataclass(eq=False)
class Storage:
    """An array that a program uses. The launch supplies the memory of a global or a constant one.

    Each block has its own copy of a shared storage, and each thread has its own copy of a local one. A shared storage
    with no `shape` is dynamic shared memory, and all of those start at the same address.
    """

    name: str
    space: str  # "global", "constant", "shared" or "local"
    dtype: np.dtype
    site: Site
    shape: tuple[int, ...] | None = None
    checked: bool = True  # whether reading it before it is written is a finding


@dataclass(eq=False, slots=True)
class KernelInstruction:
    site: Site
    args: tuple[Operand, ...]
    results: tuple[Register, ...]


@dataclass(eq=False, slots=True)
class Compute(KernelInstruction):
    """Applies the function called `op` in `operations` to the arguments."""

    op: str


@dataclass(eq=False, slots=True)
class Position(KernelInstruction):
    """Reads an int32 that describes the thread: an index such as "threadIdx.x", "lane", or "dynamic bytes"."""

    name: str


@dataclass(eq=False, slots=True)
class Undefined(KernelInstruction):
    """Gives the variable `name` an undefined value, on a path where the source has not assigned it."""

    name: str


class Spelling(NamedTuple):
    """How the source writes an access, for messages: `name`, and then that many of the last `indices`.

    If `name` is None, the storage's name is used.
    """

    name: str | None
    indices: int
    field: str = ""  # such as ".x"


@dataclass(eq=False, slots=True)
class MemoryAccess(KernelInstruction):
    """A read, a write or an atomic update of one number.

    The arguments are a storage's number and a byte offset; then an index, a length and a stride in bytes for each of
    the `axes`; and then the values to write. If the access is `aligned`, all the offsets are multiples of the item's
    size.
    """

    kind: str
    dtype: np.dtype
    axes: int
    aligned: bool
    label: Spelling
    update: str = ""  # an atomic's function, from `executor.atomics`
    wraps: bool = True  # whether a negative index counts from the far end
    # Whether the executor must check that the address is a multiple of the item's size, as a GPU does.
    may_be_misaligned: bool = False
    volatile: bool = False


@dataclass(eq=False, slots=True)
class Barrier(KernelInstruction):
    """A wait for the whole block, or grid. The result, if any, counts the threads whose first argument is true.

    The other arguments are the iteration numbers of the loops around the barrier. All the threads must agree on
    them.
    """

    name: str
    grid: bool = False
    scopes: tuple[str, ...] = ()  # the device functions that it is inside


@dataclass(eq=False, slots=True)
class WarpOperation(KernelInstruction):
    """An operation of the lanes in the first argument, a uint32 mask, which wait for each other. `op` is one of:

    - "sync", which orders memory and gives nothing;
    - "ballot", which gives the lanes whose second argument is true;
    - "match", which gives the lanes whose second argument has the same bits as the caller's;
    - "shuffle", which gives the remaining arguments of the lane that the second names, after a first result that
      says whether that lane took part.
    """

    op: str
    name: str


@dataclass(eq=False, slots=True)
class ActiveLanes(KernelInstruction):
    """Gives a uint32 mask of the lanes of the warp that run this instruction together."""


@dataclass(eq=False, slots=True)
class Fence(KernelInstruction):
    """A memory fence, such as `threadfence`. With `block_only`, it orders accesses only within the block."""

    block_only: bool


@dataclass(eq=False, slots=True)
class Print(KernelInstruction):
    """Each thread prints `template % args`."""

    template: str


@dataclass(eq=False, slots=True)
class HostCall(KernelInstruction):
    """Each thread in turn calls a function of the host, which takes the arguments and gives the results."""

    function: Callable[..., Sequence[object]]


@dataclass(eq=False, slots=True)
class RecursiveCall(KernelInstruction):
    """Runs the blocks from `entry` on, with registers of their own. Only a function that calls itself needs this."""

    entry: "CodeBlock"


@dataclass(eq=False, slots=True)
class Return(KernelInstruction):
    """Gives the results of a `RecursiveCall`."""


@dataclass(eq=False, slots=True)
class Trap(KernelInstruction):
    """Ends the launch if the argument is true in any thread. A `cause` is the exception that the source raises."""

    message: str
    cause: type[Exception] | Exception | None = None


@dataclass(eq=False, slots=True)
class Variable(KernelInstruction):
    """Says that a variable of the source now holds the arguments. Only pictures use this."""

    name: str
    scope: str = ""  # the device function that it belongs to
    is_tuple: bool = False


@dataclass(eq=False, slots=True)
class RequireDefined(KernelInstruction):
    """Reports a finding unless the argument is 0. Any other number is an undefined value's cause.

    `analysis.undefined` adds these instructions, and explains them.
    """

    use: str
    causes: Sequence[KernelInstruction]


class Tally(NamedTuple):
    """An arithmetic operator in the source. The costs count it each time that a thread runs its basic block."""

    site: Site
    operator: str  # a name from `operations`, "math" for a function such as sin, or "turn" for an iteration
    dtype: np.dtype
    cause: str = ""  # why it is in float64, if the front end knows


@dataclass(eq=False)
class CodeBlock:
    """A basic block: instructions that run one after another.

    A block with one target then jumps, and its `args` become the target's `params`. A block with two targets branches
    on its one argument, to the first target if that is true. A block with no target is the end of the program.
    """

    params: list[Register] = field(default_factory=list)
    code: list[KernelInstruction] = field(default_factory=list)
    targets: tuple["CodeBlock", ...] = ()
    args: tuple[Operand, ...] = ()
    site: Site | None = None  # the line of the branch, or of the loop that the jump repeats
    counted: bool = False  # whether the branch is the test of an `if` or a `while`
    tallies: list[Tally] = field(default_factory=list)
    # The source lines of the block's statements, with its barriers between them.
    lines: list[Site | Barrier] = field(default_factory=list)
    # The numbers of the shared and local storages that the source declares in this block.
    declares: list[int] = field(default_factory=list)


@dataclass(eq=False)
class KernelProgram:
    """A whole kernel. The parameters of its first block receive the launch's scalars, offsets, shapes and strides."""

    name: str
    site: Site
    last_line: int
    blocks: list[CodeBlock]
    storages: list[Storage]

    def instructions(self) -> Iterator[KernelInstruction]:
        return (instruction for block in self.blocks for instruction in block.code)

    def declared(self, space: str) -> dict[int, Storage]:
        """The "shared" or "local" storages that the program declares, by number."""
        return {number: storage for number, storage in self._declared if storage.space == space}

    @cached_property
    def _declared(self) -> list[tuple[int, Storage]]:
        numbers = sorted({number for block in self.blocks for number in block.declares})
        return [(number, self.storages[number]) for number in numbers]
