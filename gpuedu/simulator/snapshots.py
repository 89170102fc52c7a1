"""Keeps what a launch's first blocks did, barrier by barrier, within a fixed budget."""

from collections.abc import Iterator
from itertools import islice

from gpuedu.simulator.run import SharedState, Step, Touch
from gpuedu.simulator.scheduler import Block
from gpuedu.simulator.threads import WARP, Site

MAX_STEPS = 128  # a block; its last step is always kept
MAX_TOUCHES = 16_384  # a block


def _touches(block: Block) -> Iterator[Touch]:
    for warp, log in enumerate(block.logs):
        for (site, _, label, kind, size), entries in log.items():
            if label is not None:
                for lane, offset in zip(entries[::2], entries[1::2], strict=True):
                    first = offset // label.itemsize
                    for position in range(first, first + max(1, size // label.itemsize)):
                        yield Touch(warp * WARP + lane, label.name, label.space, kind, position, site.line)


def _shared(block: Block) -> Iterator[SharedState]:
    for array, site in block.shared.values():
        flags = array.buffer.flags(array.array)
        written = flags.any(axis=-1) if array.dtype.names else flags.all(axis=-1)  # padding is never written
        yield SharedState(array.label.name, site.line, array.array.copy(), written)


class Recorder:
    def __init__(self, blocks: int) -> None:
        self.steps: list[Step] = []
        self._blocks_left = blocks
        self._room = MAX_TOUCHES

    def record(self, block: Block, barrier: Site | None) -> None:
        if self._blocks_left <= 0 or (barrier is not None and block.phase.step >= MAX_STEPS):
            return
        touches = tuple(islice(_touches(block), self._room + 1))
        line, source = (barrier.line, barrier.source) if barrier else (None, "")
        kept, complete = touches[: self._room], len(touches) <= self._room
        self.steps.append(
            Step(block.id, block.phase.step, line, source, tuple(_shared(block)), kept, complete)
        )
        self._room -= len(kept)
        if barrier is None:
            self._blocks_left -= 1
            self._room = MAX_TOUCHES
