"""What is known while a kernel is read: its values, its arrays, and what earlier readings found out.

Each reading assumes that a local variable can live in registers, and that a loop leaves a variable as it was.
Where that proves false it notes so in `Knowledge`, and the kernel is read again. The last reading notes nothing new.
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
    """A variable of one call, or a temporary. It is in registers until it has the `number` of a storage."""

    type: LlvmType
    name: str
    dtype: np.dtype | None  # if the source declares it
    scope: str
    site: Site
    number: int | None = None


class CPointer(NamedTuple):
    """An address: `count` times `unit` bytes into an array, then `extra` bytes, then along each of the `inner` axes.

    `storage` is one of those `among`. `hint` is the type that is thought to lie there.
    """

    storage: Operand | Local
    among: frozenset[int]
    unit: int
    count: Operand = ZERO  # type: ignore[assignment]
    extra: int = 0
    inner: tuple[tuple[Operand, int, int], ...] = ()  # an index, a length and a stride in bytes
    hint: LlvmType | None = None

    def terms(self) -> tuple[int, list[tuple[Operand, int]]]:
        """Its distance from the start of the array: some bytes, and each index that varies, with its stride."""
        every = [(self.count, self.unit), *((index, stride) for index, _, stride in self.inner)]
        fixed = sum(int(index.item()) * stride for index, stride in every if isinstance(index, np.generic))
        return self.extra + fixed, [term for term in every if isinstance(term[0], Register)]

    @property
    def offset(self) -> int | None:
        """That distance, if it is a constant."""
        fixed, varying = self.terms()
        return None if varying else fixed


NULL = CPointer(np.int32(0), frozenset({0}), 1)
Scalar = Operand | CPointer | str  # a string is a function's symbol
CppValue = Scalar | dict[int, Scalar]  # a struct is those of its numbers that have a value, by offset
Cell = tuple[Local, int] | str  # a number in a local variable, by offset; or the name of a value on its way


class ArrayBounds(NamedTuple):
    """Where a storage's array starts in its allocation, how many items it has, and its address."""

    start: Operand
    length: Operand
    address: Operand


class PointerForm(NamedTuple):
    """What the pointers that a variable may hold have in common."""

    among: frozenset[int]
    unit: int


@dataclass(eq=False)
class Knowledge:
    """It only grows, so the readings come to an end. Storage 0 is what a null pointer points to."""

    storages: list[Storage]
    alignments: dict[int, int] = field(default_factory=dict)  # of the arguments' addresses, up to 16
    locals: dict[Hashable, Local] = field(default_factory=dict)
    variables: dict[str, int] = field(default_factory=dict)  # the storage of each symbol
    contents: dict[int, bytes] = field(default_factory=dict)  # of the storages that nothing can change
    carried: dict[Hashable, dict[Cell, "np.dtype | PointerForm | Scalar"]] = field(default_factory=dict)
    escaped: set[int] = field(default_factory=set)  # the storages whose address becomes a number
    retyped: set[int] = field(default_factory=set)
    grew: bool = False


class CppContext(KernelBuilder):
    """`cells` has the value of each variable that is in registers and has one, on the path that is being read."""

    def __init__(self, module: LlvmModule, known: Knowledge, site: Site, names_variables: bool) -> None:
        super().__init__(site)
        self.module, self.known, self.names_variables = module, known, names_variables
        self.storages = known.storages
        self.cells: dict[Cell, Scalar] = {}
        self.bounds: dict[int, ArrayBounds] = {}  # of the arguments
        self.accessed: dict[int, set[np.dtype]] = {}
        self.turns: list[Register] = []  # of the loops that are being read
        self.scopes: list[str] = []  # the device functions that are being read
        self.foldable: set[Register] = set()  # what would be a constant if the loops were unrolled
        self.natural: set[Register] = set()  # what is never negative
        self.word = ""  # the function of our headers that the source has called

    def compute(self, op: str, dtype: np.dtype, *args: Operand) -> Operand:
        made = super().compute(op, dtype, *args)
        if isinstance(made, Register) and all(map(self.is_foldable, args)):
            self.foldable.add(made)
        return made

    def is_foldable(self, operand: object) -> bool:
        return isinstance(operand, np.generic) or (isinstance(operand, Register) and operand in self.foldable)

    def signed(self, operand: Operand, kind: str = "i") -> Operand:
        """The same bits as a signed integer, or with the `kind` "u" as an unsigned one. LLVM's have no sign."""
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
    """Whether two values, or two forms, are sure to be equal."""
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
