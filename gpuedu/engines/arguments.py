"""A kernel's arguments as Numba types. Each is passed as 64-bit words, and its type holds its programs."""

import hashlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numba import from_dtype, types

from gpuedu.engines.conversions import llvm_type
from gpuedu.engines.programs import machine_form
from gpuedu.memory.items import leaves, native
from gpuedu.operators.compiler.program import Program
from gpuedu.operators.functions import Routine


class ItemType(types.Type):
    """The type of an item that a kernel only moves: a struct, a complex number, a 16-bit float, a time or text."""

    def __init__(self, dtypes: tuple[np.dtype, ...]) -> None:
        self.dtypes = dtypes
        super().__init__(f"item_{'_'.join(dtype.name for dtype in dtypes)}")

    @property
    def mangling_args(self) -> Any:
        """A short name for LLVM."""
        return f"item{hash(self.name) % 2**64:x}", ()


def item_type(dtype: np.dtype | None) -> Any:
    """Numba's own type for a plain number, and `ItemType` for anything else."""
    if dtype is None:
        return types.none
    dtypes = tuple(native(leaf.dtype) for leaf in leaves(dtype))
    for leaf in dtypes:
        llvm_type(leaf)  # refuses what no GPU has
    return (
        from_dtype(native(dtype))
        if dtype.kind in "biuf" and native(dtype) != np.float16
        else ItemType(dtypes)
    )


def leaf_dtypes(item: Any) -> tuple[np.dtype, ...]:
    """Return the dtype of each leaf (single number) of a type that `item_type` gave."""
    return item.dtypes if isinstance(item, ItemType) else (np.dtype(item.name),)


class Named(NamedTuple):
    """Stands for a program that is compiled separately. `digest` is the name of the function that will be linked in."""

    digest: str
    can_fail: bool


class Words(types.Type):
    """An argument that is passed as `count` words."""

    count = 0
    can_fail = stoppable = False


class Constants(Words):
    """A named tuple of integers that are compiled in. If it is empty, each is a call by name, to be linked in."""

    def __init__(self, values: Any) -> None:
        self.values = values
        super().__init__("_".join([type(values).__name__, *map(str, values)]))


class _Programmed(Words):
    """An argument that has programs, which take its `words`.

    If a program can fail, one more word holds the address of the failure flag. If the argument is `stoppable`, its
    programs have loops, which end once the host sets that flag.
    """

    def __init__(
        self,
        item: object,
        takes: tuple[object, ...],
        words: int,
        programs: Sequence[Program | Named | None],
        on_cpu: bool = False,
    ) -> None:
        self.item, self.takes, self.words, self.programs = item, takes, words, programs
        self.stoppable = on_cpu and any(isinstance(p, Program) and p.loop_heads for p in programs)
        self.can_fail = self.stoppable or any(program and program.can_fail for program in programs)
        self.count = words + self.can_fail
        # Numba tells types apart by name alone, and a digest does not say how leaves are grouped into items.
        facts = f"{item} {takes} {words} {self.stoppable} {[program and program.can_fail for program in programs]}"
        self.interface = hashlib.sha1(facts.encode(), usedforsecurity=False).hexdigest()[:20]
        super().__init__("_".join([self.interface, *(program.digest for program in programs if program)]))


class ItemsType(_Programmed):
    """A sequence. Its two programs are `items[i]` and `items[i] = item`."""


class RoutineType(_Programmed, types.Callable):
    """A routine. Its program is `op(a, b)`."""

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        """The signature of a call, in the typing context's own class."""
        signature = context.resolve_function_type(invoke, (self, *args), {})
        return signature.replace(args=signature.args[1:], recvr=self)

    def get_call_signatures(self) -> Any:
        """Numba asks for a fixed list of signatures, and a routine has none."""
        return (), False

    def get_impl_key(self, sig: object) -> Any:
        """What the lowering is registered under."""
        return invoke


def invoke() -> None:
    """The name under which a routine's call is typed and lowered."""


class Slots(types.Type):
    """Items in shared memory or registers."""

    def __init__(self, item: Any) -> None:
        self.item = item
        super().__init__(f"slots_{''.join(map(str, item.mangling_args[:1]))}")


def type_of(argument: Any, on_cpu: bool = False) -> Any:
    """The Numba type of one argument of a kernel or a loop."""
    if isinstance(argument, int):
        return types.int64
    if isinstance(argument, tuple):
        return Constants(argument)
    programs, data = machine_form(argument)
    item, words = item_type(argument.dtype), len(argument.words) + len(data)
    if isinstance(argument, Routine):
        takes = tuple(map(item_type, argument.takes))
        return RoutineType(item, takes, words, programs, on_cpu)
    return ItemsType(item, (), words, programs, on_cpu)
