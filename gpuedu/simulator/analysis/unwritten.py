"""Finds reads of memory that nothing has written. Each byte has a flag, which a write sets and a read tests."""

from functools import partial

import numpy as np

from gpuedu.memory.items import has_padding
from gpuedu.simulator.analysis.naming import named
from gpuedu.simulator.executor.events import Accessed, Listener
from gpuedu.simulator.executor.lanes import Lanes
from gpuedu.simulator.executor.memory import Memory
from gpuedu.simulator.executor.state import Blocks
from gpuedu.simulator.findings import Finding, Occurrences, Report, finding
from gpuedu.simulator.program import READ, WRITE

# For each size of item, the number that its flags read as when they are all set.
_SET = {
    size: np.frombuffer(b"\1" * size, "c16" if size == 16 else f"u{size}")[0] for size in (1, 2, 4, 8, 16)
}
_REMEDIES = {
    "global": "A new device array holds leftovers. Fill it first, as in cuda.to_device(np.zeros(...)).",
    "shared": "Shared memory starts with leftovers. Write every slot that is read "
    "(the operator's identity where there is no item), then call cuda.syncthreads().",
    "local": "A local array starts with leftovers. Write each item before reading it.",
}


class Unwritten(Listener):
    """Keeps the flags of one batch, in a second `Memory` beside each one that is checked.

    Shared and local memory start with one copy of the flags. It is copied for each block, or for each thread, only
    when they write to different places.
    """

    def __init__(self, blocks: Blocks, report: Report) -> None:
        self._blocks, self._report = blocks, report
        self._flags: dict[Memory, Memory] = {}
        storages = blocks.launch.executable.program.storages
        for number, memory in blocks.memories.items():
            if memory.allocation is None and storages[number].checked:
                self._flags[memory] = Memory(memory.space, np.zeros(memory.span, np.uint8), memory.span)
            elif memory.allocation is not None and memory.allocation.written is not None:
                self._flags[memory] = Memory(memory.space, memory.allocation.written, memory.span)

    def flags_of(self, memory: Memory) -> np.ndarray:
        """A row of flags for each copy of some shared or local memory, or one row for them all."""
        flags = self._flags.get(memory)
        return (
            np.ones((1, memory.span), np.uint8) if flags is None else flags.data.reshape(-1, memory.span or 1)
        )

    def accessed(self, event: Accessed) -> None:
        flags = self._flags.get(event.memory)
        if flags is None:
            return
        instruction, positions, lanes = event.instruction, event.positions, event.lanes
        written = _SET[instruction.dtype.itemsize]
        if instruction.kind != WRITE:
            found, item = flags.read(written.dtype, instruction.aligned, positions), event.storage.dtype
            # A wide read of a struct may take in padding, which nothing ever writes.
            if blank := lanes.split(found == 0 if item.names and has_padding(item) else found != written)[0]:
                key = ("uninitialized", event.storage, instruction.label.field, instruction.site)
                self._report(key, Occurrences(event.when, blank.flat, partial(self._describe, event, blank)))
            elif instruction.kind != READ:
                return
        if instruction.kind == READ:
            return
        memory = event.memory
        if memory.copies is not None and flags.copies is None:
            if memory.space == "shared" and event.is_alike_in_all_blocks:
                lanes = lanes.first_row
            elif memory.space == "shared" or positions.ndim or lanes.mask is not None:
                data = np.tile(flags.data, memory.copies.size)
                flags = self._flags[memory] = Memory(memory.space, data, memory.span, memory.copies)
        flags.write(written.dtype, instruction.aligned, positions, written, lanes)

    def _describe(self, event: Accessed, blank: Lanes, k: int) -> Finding:
        who, item, space = self._blocks.who(blank.flat[k]), named(event, blank.flat[k]), event.memory.space
        where = {"array": item.array, "index": item.index, "threads": (who,), "space": space}
        message = f"{who} reads {item}, which nothing has written."
        return finding("uninitialized", event.instruction.site, message, _REMEDIES[space], **where)
