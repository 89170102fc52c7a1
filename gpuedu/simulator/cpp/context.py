"""The state of the front end while it reads a kernel: values, pointers, and what earlier readings found.

A reading is one pass over the kernel's LLVM. It assumes that each local variable can be kept in registers, and that a
loop does not change a variable. Where an assumption turns out to be false, that is noted in `Knowledge`, and the
kernel is read again. The program comes from the first reading that notes nothing new.
"""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from gpuedu.memory.items import family
from gpuedu.simulator.builder import KernelBuilder
from gpuedu.simulator.cpp.llvm import LlvmModule, LlvmType
from gpuedu.simulator.program import BOOL, INT64, Operand, Register, Site, Storage

ZERO = np.int64(0)


@dataclass(eq=False)
class Local:
    """A local variable of one call, or a temporary.

    It is kept in registers at first. If it needs an address, it moves to the storage `number`.
    """

    type: LlvmType
    name: str
    dtype: np.dtype | None  # None unless the source declares it
    scope: str
    site: Site
    number: int | None = None


class CPointer(NamedTuple):
    """A pointer, as an array and a distance into it.

    The distance in bytes is `count * unit + extra`, plus an index times a stride for each of the `inner` axes.
    `storage` may be known only at run time, and `among` has the numbers that it can be. `hint` is the type that
    probably lies at the address.
    """

    storage: Operand | Local
    among: frozenset[int]
    unit: int
    count: Operand = ZERO  # type: ignore[assignment]
    extra: int = 0
    inner: tuple[tuple[Operand, int, int], ...] = ()  # an index, a length and a stride in bytes
    hint: LlvmType | None = None

    def terms(self) -> tuple[int, list[tuple[Operand, int]]]:
        """Split the distance into a constant number of bytes, and each run-time index with its stride."""
        every = [(self.count, self.unit), *((index, stride) for index, _, stride in self.inner)]
        fixed = sum(int(index.item()) * stride for index, stride in every if isinstance(index, np.generic))
        return self.extra + fixed, [term for term in every if isinstance(term[0], Register)]

    @property
    def offset(self) -> int | None:
        """The distance in bytes from the start of the array, or None if it is known only at run time."""
        fixed, varying = self.terms()
        return None if varying else fixed


NULL = CPointer(np.int32(0), frozenset({0}), 1)
Scalar = Operand | CPointer | str  # a string is a function's symbol
CppValue = Scalar | dict[int, Scalar]  # a struct is a dict of its assigned numbers, by offset
# A cell is one number of a local variable, given by its offset. A string names a value that passes to another basic
# block: the result of a phi, or of a function.
Cell = tuple[Local, int] | str


class ArrayBounds(NamedTuple):
    """Where a storage's array starts in its allocation, how many items it has, and its address."""

    start: Operand
    length: Operand
    address: Operand


class PointerForm(NamedTuple):
    """What is known of a pointer that differs between paths: its possible storages, and its unit in bytes."""

    among: frozenset[int]
    unit: int


@dataclass(eq=False)
class Knowledge:
    """What the readings so far have found. Facts are only added, so the readings must come to an end.

    `grew` says that this reading added one. Storage 0 is an empty array, to which a null pointer points.
    """

    storages: list[Storage]
    alignments: dict[int, int] = field(default_factory=dict)  # of the arguments' addresses, up to 16
    locals: dict[Hashable, Local] = field(default_factory=dict)
    variables: dict[str, int] = field(default_factory=dict)  # the storage of each symbol
    contents: dict[int, bytes] = field(default_factory=dict)  # of the storages that nothing can change
    # For each loop, the cells that it changes, with the form of their values.
    carried: dict[Hashable, dict[Cell, "np.dtype | PointerForm | Scalar"]] = field(default_factory=dict)
    escaped: set[int] = field(default_factory=set)  # the storages whose address becomes a number
    retyped: set[int] = field(default_factory=set)  # the dynamic shared arrays that were given another dtype
    grew: bool = False


class CppContext(KernelBuilder):
    """The builder for one reading. `cells` has the current value of each variable that is kept in registers."""

    def __init__(self, module: LlvmModule, known: Knowledge, site: Site, names_variables: bool) -> None:
        super().__init__(site)
        self.module, self.known, self.names_variables = module, known, names_variables
        self.storages = known.storages
        self.cells: dict[Cell, Scalar] = {}
        self.bounds: dict[int, ArrayBounds] = {}  # of the array arguments, by their storages' numbers
        self.accessed: dict[int, set[np.dtype]] = {}
        self.turns: list[Register] = []  # the iteration number of each loop around the current instruction
        self.scopes: list[str] = []  # the device functions around the current instruction
        self.foldable: set[Register] = set()  # these would be constants if the loops were unrolled
        self.natural: set[Register] = set()  # these are never negative
        self.word = ""  # the CUDA function from our headers that is being read, such as "__shfl_sync"

    def compute(self, op: str, dtype: np.dtype, *args: Operand) -> Operand:
        made = super().compute(op, dtype, *args)
        if isinstance(made, Register) and all(map(self.is_foldable, args)):
            self.foldable.add(made)
        return made

    def is_foldable(self, operand: object) -> bool:
        return isinstance(operand, np.generic) or (isinstance(operand, Register) and operand in self.foldable)

    def signed(self, operand: Operand, kind: str = "i") -> Operand:
        """Return the same bits as a signed integer, or as an unsigned one if `kind` is "u".

        An LLVM integer has no sign. Each operation says how to read it.
        """
        if operand.dtype.kind not in "iu":
            return operand
        return self.convert(operand, np.dtype(f"{kind}{operand.dtype.itemsize}"))

    def unsigned(self, operand: Operand) -> Operand:
        return self.signed(operand, "u")

    def index(self, operand: Operand) -> Operand:
        return self.convert(self.signed(operand), INT64)

    def bits_as(self, operand: Operand, dtype: np.dtype) -> Operand:
        """The same bits, as another type of the same size."""
        if (
            operand.dtype == dtype
            or BOOL in (dtype, operand.dtype)
            or {family(dtype), family(operand.dtype)} <= {"i", "u"}
        ):
            return self.convert(operand, dtype)
        return self.compute("bitcast", dtype, operand)


def by_offset(value: CppValue) -> dict[int, Scalar]:
    """The numbers in a struct by their offsets. Any other value is one number, at offset 0."""
    return value if isinstance(value, dict) else {0: value}


def same(a: object, b: object) -> bool:
    """Whether two values, or two forms (see `joins`), are certain to be equal at run time."""
    if isinstance(a, np.generic) and isinstance(b, np.generic):
        return a.tobytes() == b.tobytes()
    if isinstance(a, CPointer) and isinstance(b, CPointer):
        alike = a[2:6] == b[2:6] or (a.offset is not None and a.offset == b.offset)
        return alike and same(a.storage, b.storage)
    return a is b or (type(a) is type(b) and not isinstance(a, Register) and a == b)


def field_at(dtype: np.dtype, offset: int, size: int) -> tuple[str, np.dtype]:
    """The innermost field that holds some bytes of an item, as in ".position.x", and its dtype."""
    item = dtype.base
    for name in item.names or ():
        inner, at = item.fields[name][:2]  # type: ignore[index]
        if 0 <= (within := offset % item.itemsize - at) <= inner.itemsize - size:
            path, leaf = field_at(inner, within, size)
            return f".{name}{path}", leaf
    return "", item
