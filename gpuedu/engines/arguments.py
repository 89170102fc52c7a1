"""A kernel's arguments as Numba types. Each is a row of 64-bit words, and its type holds its programs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import from_dtype, types

from gpuedu.engines.conversions import llvm_type
from gpuedu.memory.items import leaves, native
from gpuedu.operators.compiler.casts import INT64
from gpuedu.operators.compiler.program import Program
from gpuedu.operators.compiling import program_for
from gpuedu.operators.functions import Routine


class Item(types.Type):
    """An item that a kernel only moves: a struct, a complex number, a float16, a time or text."""

    def __init__(self, dtypes: tuple[np.dtype, ...]) -> None:
        self.dtypes = dtypes
        super().__init__(f"item_{'_'.join(dtype.name for dtype in dtypes)}")

    @property
    def mangling_args(self) -> Any:
        """A short name for LLVM."""
        return f"item{hash(self.name) % 2**64:x}", ()


def item_type(dtype: np.dtype | None) -> Any:
    """Numba's own type for a plain number, and `Item` for anything else."""
    if dtype is None:
        return types.none
    dtypes = tuple(native(leaf.dtype) for leaf in leaves(dtype))
    for leaf in dtypes:
        llvm_type(leaf)  # refuses what no GPU has
    return from_dtype(native(dtype)) if dtype.kind in "biuf" and native(dtype) != np.float16 else Item(dtypes)


def leaf_dtypes(item: Any) -> tuple[np.dtype, ...]:
    """The leaves of a type that `item_type` gave."""
    return item.dtypes if isinstance(item, Item) else (np.dtype(item.name),)


class Words(types.Type):
    """An argument that is passed as `count` words. If a program can fail, the last is the flag's address."""

    def __init__(self, name: str, count: int, programs: Sequence[Program | None] = ()) -> None:
        self.can_fail = any(program and program.can_fail for program in programs)
        self.count = count + self.can_fail
        super().__init__("_".join([name, *(program.digest if program else "" for program in programs)]))


class Constants(Words):
    """A named tuple of integers that are compiled in."""

    def __init__(self, values: Any) -> None:
        self.values = values
        super().__init__("_".join([type(values).__name__, *map(str, values)]), 0)


def _get(sequence: Any, index: Any) -> Any:
    return sequence[index]


def _set(sequence: Any, index: Any, item: Any) -> None:
    sequence[index] = item


class Items(Words):
    """A sequence: `items[i]` and `items[i] = item`."""

    def __init__(self, sequence: Any) -> None:
        dtype = sequence.dtype
        self.item = item_type(dtype)
        self.get = program_for(sequence, (INT64,), dtype, _get) if sequence.readable else None
        self.set = program_for(sequence, (INT64, dtype), None, _set) if sequence.writable else None
        super().__init__("items", len(sequence.words), (self.get, self.set))


class Function(Words, types.Callable):
    """A routine: `op(a, b)`."""

    def __init__(self, routine: Routine) -> None:
        self.item, self.takes = item_type(routine.dtype), tuple(map(item_type, routine.takes))
        self.program = program_for(routine, routine.takes, routine.dtype)
        super().__init__("routine", len(routine.words), (self.program,))

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        """The signature of a call, in the typing context's own class."""
        signature = context.resolve_function_type(invoke, (self, *args), {})
        return signature.replace(args=signature.args[1:], recvr=self)

    def get_call_signatures(self) -> Any:
        """None are listed."""
        return (), False

    def get_impl_key(self, sig: Any) -> Any:
        """What the lowering is registered under."""
        return invoke


def invoke() -> None:
    """The name under which a routine's call is typed and lowered."""


class Slots(types.Type):
    """Items in shared memory or registers."""

    def __init__(self, item: Any) -> None:
        self.item = item
        super().__init__(f"slots_{''.join(map(str, item.mangling_args[:1]))}")


def type_of(argument: Any) -> Any:
    """The Numba type of one argument of a kernel or a loop."""
    if isinstance(argument, int):
        return types.int64
    if isinstance(argument, tuple):
        return Constants(argument)
    return Function(argument) if isinstance(argument, Routine) else Items(argument)


def key_of(arguments: Sequence[Any]) -> tuple[Any, ...]:
    """Arguments with the same key have the same types. This is much quicker than `type_of`."""
    return tuple([None if isinstance(a, int) else a if isinstance(a, tuple) else a.key for a in arguments])
