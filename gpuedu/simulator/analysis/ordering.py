"""Decides which accesses the barriers put in order, whatever the schedule. `fences` has the order between blocks.

A thread is identified by one number: the position of its block in the order of starting, and then ten bits for its
number in the block. Time is cut into epochs: a new one starts at each operation that may order accesses, such as a
barrier. The stamp of an access is its epoch and its thread, packed in one integer.
"""

from bisect import bisect_right
from typing import NamedTuple

import numpy as np

from gpuedu.simulator.executor.state import Blocks
from gpuedu.simulator.geometry import WARP, ThreadId
from gpuedu.simulator.operations import Values

BLOCK_SHIFT, WARP_SHIFT, EPOCH_SHIFT = 10, 5, 36
THREAD_BITS = (1 << EPOCH_SHIFT) - 1


class Instant(NamedTuple):
    """A point in time: the current epoch, and the epoch of the latest barrier, which may differ between blocks."""

    epoch: int
    barrier: Values


class BlockOrder:
    """The barriers and `syncwarp`s of one batch. `first` is the number of blocks that started before it."""

    def __init__(self, blocks: Blocks, first: int, epoch: int) -> None:
        self.first, self._numbers, self._geometry = first, blocks.numbers, blocks.launch.geometry
        self.now = Instant(epoch, np.int64(0))
        self._barriers: list[tuple[int, np.ndarray | None]] = []
        self.syncwarps: list[tuple[int, np.ndarray]] = []  # the mask of each thread, or 0 if it took no part
        self._of_row: dict[int, tuple[int, list[int]]] = {}

    def advance(self, epoch: int) -> None:
        self.now = Instant(epoch, self.now.barrier)

    def barrier(self, epoch: int, rows: np.ndarray | None) -> None:
        self._barriers.append((epoch, rows))
        self.now = Instant(
            epoch, np.int64(epoch) if rows is None else np.where(rows[:, 0], epoch, self.now.barrier)
        )

    def syncwarp(self, epoch: int, masks: np.ndarray) -> None:
        self.syncwarps.append((epoch, masks))
        self.advance(epoch)

    def who(self, thread: int) -> ThreadId:
        block = self._geometry.block_id(self._numbers[(thread >> BLOCK_SHIFT) - self.first])
        return self._geometry.thread_id(block, thread % (1 << BLOCK_SHIFT))

    def barriers_of(self, thread: int) -> list[int]:
        """The epochs of the barriers that a thread's block has passed."""
        row = (thread >> BLOCK_SHIFT) - self.first
        seen, epochs = self._of_row.get(row) or (0, [])
        epochs += [epoch for epoch, rows in self._barriers[seen:] if rows is None or rows[row, 0]]
        self._of_row[row] = len(self._barriers), epochs
        return epochs

    def ordered(self, stamps: np.ndarray, threads: np.ndarray, moment: Instant) -> np.ndarray:
        """Whether each past access is sure to come before what a thread of this batch does at a moment."""
        epochs, apart = stamps >> EPOCH_SHIFT, (stamps & THREAD_BITS) ^ threads
        barrier = (
            moment.barrier[(threads >> BLOCK_SHIFT) - self.first] if moment.barrier.ndim else moment.barrier
        )
        known = (apart == 0) | ((apart >> BLOCK_SHIFT == 0) & (epochs < barrier))
        if self.syncwarps:
            mates = np.flatnonzero(~known & (apart >> WARP_SHIFT == 0))
            for through_others in (False, True):  # the first way is quicker, and nearly always enough
                if len(mates):
                    known[mates] = self._synced(stamps[mates], threads[mates], moment.epoch, through_others)
                    mates = mates[~known[mates]]
        return known

    def _synced(
        self, stamps: np.ndarray, threads: np.ndarray, epoch: int, through_others: bool
    ) -> np.ndarray:
        """Whether `syncwarp`s order each past access before its thread in `threads`.

        The search goes back through the `syncwarp`s, and collects in `heard` the lanes that each thread has
        synchronized with since the access. With `through_others`, a chain of several lanes also counts.
        """
        rows, columns = (threads >> BLOCK_SHIFT) - self.first, threads % (1 << BLOCK_SHIFT)
        epochs, wanted, heard = stamps >> EPOCH_SHIFT, 1 << (stamps % WARP), 1 << (columns % WARP)
        lanes = np.arange(WARP)
        for place in reversed(range(bisect_right(self.syncwarps, epoch, key=lambda each: each[0]))):
            when, masks = self.syncwarps[place]
            still_open = (epochs < when) & (heard & wanted == 0)
            if not still_open.any():
                break
            if through_others:
                mates = np.minimum((columns & -WARP)[:, None] + lanes, masks.shape[1] - 1)
                theirs = masks[rows[:, None] % len(masks), mates] * (heard[:, None] >> lanes & 1)
                heard = heard | np.bitwise_or.reduce(theirs, axis=1) * still_open
            else:
                heard = heard | masks[rows % len(masks), columns] * still_open
        return heard & wanted != 0


class LaunchOrder:
    """Counts a launch's epochs, and keeps the `BlockOrder` of each of its batches."""

    def __init__(self) -> None:
        self.epoch, self._blocks = 1, 0  # epochs start at 1, so that a stamp of 0 can mean no access
        self._batches: list[BlockOrder] = []

    def next_epoch(self) -> int:
        self.epoch += 1
        return self.epoch

    def add(self, blocks: Blocks) -> BlockOrder:
        self._batches.append(BlockOrder(blocks, self._blocks, self.epoch))
        self._blocks += blocks.shape[0]
        return self._batches[-1]

    def of(self, thread: int) -> BlockOrder:
        return self._batches[
            bisect_right(self._batches, thread >> BLOCK_SHIFT, key=lambda each: each.first) - 1
        ]

    def step(self, thread: int, epoch: int) -> int:
        """How many barriers a thread's block had passed by an epoch."""
        return bisect_right(self.of(thread).barriers_of(thread), epoch)
