"""A run's notes. They point out what is not a bug but may be a mistake: float64 arithmetic, and unwritten results."""

from collections.abc import Iterator, Mapping

import numpy as np

from gpuedu.memory.items import leaves
from gpuedu.simulator.allocations import Allocation
from gpuedu.simulator.analysis.costs import Ledger
from gpuedu.simulator.program import KernelProgram

Arrays = Mapping[int, tuple[np.ndarray, Allocation]]


def of_launch(
    program: KernelProgram, arrays: Arrays, written: set[Allocation], ledger: Ledger
) -> tuple[str, ...]:
    return (*_float64(program, arrays, ledger), *_unwritten(program, arrays, written))


def _float64(program: KernelProgram, arrays: Arrays, ledger: Ledger) -> Iterator[str]:
    wide = [tally for tally in ledger.tallies() if tally.dtype == np.float64 and tally.operator != "convert"]
    given = [
        array.dtype for number, (array, _) in arrays.items() if program.storages[number].space == "global"
    ]
    sizes = {
        leaf.dtype.itemsize for dtype in given if wide for leaf in leaves(dtype) if leaf.dtype.kind == "f"
    }
    if wide and max(sizes, default=0) == 4:
        first, others = wide[0], sorted({tally.site.line for tally in wide} - {wide[0].site.line})
        also = f" So does line{'s' if len(others) > 1 else ''} {', '.join(map(str, others))}.".replace(
            "does lines", "do lines"
        )
        yield (
            f"line {first.site.line} computes in float64, though the arrays are float32"
            f"{f': {first.cause}' if first.cause else ''}.{also if others else ''} "
            "Most GPUs are far slower at float64. To stay in float32, write np.float32(...) round such a number."
        )


def _unwritten(program: KernelProgram, arrays: Arrays, written: set[Allocation]) -> Iterator[str]:
    for number, (array, allocation) in arrays.items():
        if allocation in written and allocation.written is not None:
            blank = ~allocation.flags(array).any(axis=-1)
            if count := np.count_nonzero(blank):
                first = ", ".join(map(str, np.unravel_index(blank.argmax(), blank.shape)))
                name = program.storages[number].name
                yield (
                    f"nothing has written {count:,} of the {array.size:,} items of {name}, from {name}[{first}] on. "
                    "It is a new device array, so a copy of it to the host has leftovers there."
                )
