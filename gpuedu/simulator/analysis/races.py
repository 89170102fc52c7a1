"""Finds data races: two threads access one address, at least one of them writes, and nothing orders the two.

The analysis collects accesses, and checks many at once. Most pass a quick test: each written address is used by only
one thread. For the others, each source line remembers two of its accesses to each address: the latest one, and the
one that is least likely to be ordered with the latest. As each line has its own record, one race does not hide
another.

Memory is tracked in cells, which are no larger than the smallest access. `ordering` defines epochs and stamps.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np

from gpuedu.simulator.analysis import race_reports
from gpuedu.simulator.analysis.fences import Fences
from gpuedu.simulator.analysis.ordering import (
    BLOCK_SHIFT,
    EPOCH_SHIFT,
    THREAD_BITS,
    WARP_SHIFT,
    BlockOrder,
    Instant,
    LaunchOrder,
)
from gpuedu.simulator.analysis.race_reports import Side
from gpuedu.simulator.executor.events import Accessed, AtBarrier, Listener
from gpuedu.simulator.executor.lanes import Lanes, value_at
from gpuedu.simulator.executor.memory import Memory
from gpuedu.simulator.executor.state import Blocks, Launch
from gpuedu.simulator.findings import Finding, Occurrences, Report
from gpuedu.simulator.operations import Values
from gpuedu.simulator.program import ATOMIC, READ, WRITE, Fence, HostCall, Site, WarpOperation

MOST_HELD = 2**21  # the accesses to one memory are checked once they hold this many numbers
_KINDS = (READ, WRITE, ATOMIC)


class Witnesses:
    """The past accesses of one source line and one kind to one memory: two stamps for each cell, or 0 for none."""

    def __init__(self, cells: int) -> None:
        self.latest = np.zeros(cells, np.int64)
        self.other: np.ndarray | None = None

    def add(self, cells: np.ndarray, stamps: np.ndarray, order: BlockOrder, moment: Instant) -> np.ndarray:
        """Record some accesses of one epoch. Return the latest stamp in the cell of each access."""
        before = self.latest[cells]
        self.latest[cells] = stamps
        latest = self.latest[cells]
        # An access is crowded out if another of this call took its cell. An older access is displaced if a
        # different thread now has its cell. Both kinds compete for the cell's place in `other`.
        crowded = latest != stamps
        displaced = ~crowded & (before != 0) & ((before ^ latest) & THREAD_BITS != 0)
        if crowded.any() or displaced.any():
            if self.other is None:
                self.other = np.zeros(len(self.latest), np.int64)
            kept, crowded, displaced = (np.flatnonzero(each) for each in (~crowded, crowded, displaced))
            earlier = self.other[cells[kept]]
            where = np.concatenate((kept[earlier != 0], displaced, crowded))
            rivals = np.concatenate((earlier[earlier != 0], before[displaced], stamps[crowded]))
            apart = (rivals ^ latest[where]) & THREAD_BITS
            apart[order.ordered(rivals, latest[where] & THREAD_BITS, moment)] = 0
            # Keep the rival that is furthest away: in another block, or else another warp, or else another lane.
            # They are assigned in the opposite order, as the last assignment wins.
            near, far = apart >> WARP_SHIFT == 0, apart >> BLOCK_SHIFT != 0
            for chosen in (np.flatnonzero(near & (apart != 0))[::-1], ~near & ~far, far):
                self.other[cells[where[chosen]]] = rivals[chosen]
        return latest


@dataclass(eq=False)
class Shadow:
    """The shadow memory of one `Memory`: its past accesses, in cells of `grain` bytes.

    `storage` is the number of a storage in that memory. It identifies the memory in a finding's key.
    """

    storage: int
    grain: int
    lines: dict[tuple[Site, str], Witnesses] = field(default_factory=dict)


class RaceHistory:
    """What is kept from one batch to the next, so that races between blocks of different batches are found."""

    def __init__(self, launch: Launch) -> None:
        self.order = LaunchOrder()
        self.fences = Fences(self.order, launch.executable) if Fence in launch.executable.kinds else None
        self.shadows = dict(_shadows(launch, launch.memories, "global"))


def _shadows(launch: Launch, memories: dict[int, Memory], space: str) -> Iterator[tuple[Memory, Shadow]]:
    """Yield a `Shadow` for each memory in which the program could have a race. One that is only read has none."""
    executable, numbers = launch.executable, dict[Memory, list[int]]()
    for number, memory in memories.items():
        if memory.space == space:
            numbers.setdefault(memory, []).append(number)
    for memory, own in numbers.items():
        accesses = [access for number in own for access in executable.accesses.get(number, ())]
        kinds = {access.kind for access in accesses}
        if HostCall in executable.kinds and space == "global":
            yield memory, Shadow(own[0], 1)
        elif WRITE in kinds or len(kinds) > 1:
            yield memory, Shadow(own[0], math.gcd(*(a.dtype.itemsize if a.aligned else 1 for a in accesses)))


class Group(NamedTuple):
    """The accesses of one line and one kind in one epoch.

    An access that is wider than a cell has an entry for each cell.
    """

    events: list[Accessed]
    moment: Instant
    cells: np.ndarray
    threads: np.ndarray


Waiting = list[tuple[Instant, Accessed]]


class Races(Listener):
    """Collects one batch's accesses. It checks them at a barrier, at the batch's end, or when there are many."""

    def __init__(self, blocks: Blocks, report: Report, history: RaceHistory) -> None:
        self._blocks, self._report, self._history = blocks, report, history
        self._order = history.order.add(blocks)
        self._shadows = history.shadows | dict(_shadows(blocks.launch, blocks.memories, "shared"))
        self._waiting: dict[Memory, Waiting] = {memory: [] for memory in self._shadows}
        self._held = dict.fromkeys(self._shadows, 0)
        self._alone = blocks.shape[0] == blocks.launch.geometry.blocks
        rows, columns = (np.arange(size, dtype=np.int64) for size in blocks.shape)
        self._threads = (self._order.first + rows[:, None] << BLOCK_SHIFT) + columns

    def accessed(self, event: Accessed) -> None:
        memory, kind = event.memory, event.instruction.kind
        if memory in self._waiting:
            self._waiting[memory].append(
                (self._order.now, event.with_values(None) if kind == READ else event)
            )
            self._held[memory] += 64 + event.positions.size + (event.values.size if kind == WRITE else 0)
            if self._held[memory] > MOST_HELD:
                self._look_at(memory, last=False)
        if kind == ATOMIC and (fences := self._history.fences):
            self._order.advance(epoch := self._history.order.next_epoch())
            order = slice(None) if event.order is None else event.order
            places = event.lanes.pick(memory.places(event.positions, event.unit))[order] * event.unit
            which = id(memory) if memory.space == "global" else ~self._order.first * 2**48 + id(memory)
            fences.atomic(epoch, event.lanes.pick(self._threads)[order], event.instruction, which, places)

    def fenced(self, fence: Fence, lanes: Lanes) -> None:
        assert self._history.fences is not None
        self._order.advance(epoch := self._history.order.next_epoch())
        self._history.fences.fence(epoch, lanes.pick(self._threads), fence.block_only)

    def met(self, operation: WarpOperation, masks: Values, here: Values, lanes: Lanes, faulty: bool) -> None:
        if operation.op == "sync":
            together = lanes.merged(masks & here, np.uint32(0)) | np.zeros((1, lanes.shape[1]), np.uint32)
            self._order.syncwarp(self._history.order.next_epoch(), together)

    def passed_barrier(self, arrivals: Sequence[AtBarrier], rows: np.ndarray | None) -> None:
        for memory in self._waiting if rows is None else ():
            if memory.space == "shared":
                self._look_at(memory, last=True)
        self._order.barrier(self._history.order.next_epoch(), rows)

    def paused(self) -> None:
        for memory in () if self._alone else self._history.shadows:
            self._look_at(memory, last=False)

    def passed_grid_barrier(self) -> None:
        for memory in self._waiting:
            self._look_at(memory, last=True)

    def ended(self, finished: bool) -> None:
        for memory in self._waiting:
            self._look_at(memory, last=self._alone or memory.space == "shared")
        if self._history.fences is None:
            self._order.syncwarps.clear()

    def _look_at(self, memory: Memory, last: bool) -> None:
        """Look for races in the waiting accesses. `last` says that no later access can race with any access so far."""
        shadow, waiting = self._shadows[memory], self._waiting[memory]
        self._waiting[memory], self._held[memory] = [], 0
        if waiting and not (last and not shadow.lines and self._is_clear(memory, waiting)):
            for key, group, where, rivals, kinds in self._races(shadow, memory, waiting, one_block=False):
                describe = partial(self._describe, shadow, waiting, group, where, rivals, kinds, key)
                threads = group.threads[where] - (self._order.first << BLOCK_SHIFT)
                flat = (threads >> BLOCK_SHIFT) * self._blocks.shape[1] + threads % (1 << BLOCK_SHIFT)
                lines = frozenset((key, group.events[0].instruction.site))
                self._report(
                    ("race", shadow.storage, lines), Occurrences(group.events[0].when, flat, describe)
                )
        if last:
            shadow.lines.clear()

    def _is_clear(self, memory: Memory, waiting: Waiting) -> bool:
        """Whether a quick test shows that some accesses have no race among themselves."""
        events, shadow = [event for _, event in waiting], self._shadows[memory]
        if {event.instruction.kind for event in events} in ({READ}, {ATOMIC}):
            return True
        one_block = memory.space == "shared" and all(event.is_alike_in_all_blocks for event in events)
        owners = np.zeros((memory.span if one_block else len(memory.data)) // shadow.grain, np.int64)
        entries = [self._entries(event, shadow.grain, one_block) for event in events]
        for event, (cells, threads) in zip(events, entries, strict=True):
            if event.instruction.kind != READ:
                owners[cells] = ~threads
        cells, threads = map(np.concatenate, zip(*entries, strict=True))
        found = owners[cells]
        if not np.count_nonzero((found != 0) & (found != ~threads)):
            return True
        # If all the blocks make the same accesses, barriers and `syncwarp`s, it is enough to check one block.
        if not one_block or self._history.fences or any(moment.barrier.ndim for moment, _ in waiting):
            return False
        if any(len(masks) > 1 for _, masks in self._order.syncwarps):
            return False
        return not any(self._races(Shadow(shadow.storage, shadow.grain), memory, waiting, one_block))

    def _entries(self, event: Accessed, grain: int, one_block: bool) -> tuple[np.ndarray, np.ndarray]:
        """Return the cells that an access touches, and the thread that touches each.

        With `one_block`, only the first block of the batch is included.
        """
        lanes = event.lanes.first_row if one_block else event.lanes
        cells = lanes.pick(event.positions if one_block else event.memory.places(event.positions, event.unit))
        threads = lanes.pick(self._threads[:1] if one_block else self._threads)
        width = event.instruction.dtype.itemsize // grain
        if width == 1:
            return cells, threads
        return (cells[:, None] * (event.unit // grain) + np.arange(width)).ravel(), threads.repeat(width)

    def _groups(self, waiting: Waiting, grain: int, one_block: bool) -> Iterator[Group]:
        for _, pairs in groupby(waiting, lambda pair: pair[0].epoch):
            lines: dict[tuple[Site, str], list[Accessed]] = {}
            for moment, event in pairs:  # noqa: B007 (they all have the same moment)
                lines.setdefault((event.instruction.site, event.instruction.kind), []).append(event)
            for events in lines.values():
                cells, threads = zip(
                    *(self._entries(event, grain, one_block) for event in events), strict=True
                )
                yield Group(events, moment, _joined(cells), _joined(threads))

    def _races(
        self, shadow: Shadow, memory: Memory, waiting: Waiting, one_block: bool
    ) -> Iterator[tuple[Site, Group, np.ndarray, np.ndarray, np.ndarray]]:
        """Yield the races between each group of the waiting accesses and each source line.

        Each result has that line, the group, the indices of the racing accesses in the group, and the stamps and
        kinds of their rivals. A rival is the other access of a race.
        """
        for group in self._groups(waiting, shadow.grain, one_block):
            site, kind = group.events[0].instruction.site, group.events[0].instruction.kind
            found: dict[Site, list[tuple[np.ndarray, np.ndarray, str]]] = {}
            for (past_site, past_kind), witnesses in shadow.lines.items():
                conflicts = WRITE in (kind, past_kind) or kind != past_kind
                for past in (witnesses.other, witnesses.latest):
                    if conflicts and past is not None:
                        stamps = past[group.cells]
                        if len(where := self._unordered(stamps, group, past_kind)):
                            found.setdefault(past_site, []).append((where, stamps[where], past_kind))
            if (site, kind) not in shadow.lines:
                size = memory.span if one_block else len(memory.data)
                shadow.lines[site, kind] = Witnesses(size // shadow.grain)
            stamps = group.threads + (group.moment.epoch << EPOCH_SHIFT)
            latest = shadow.lines[site, kind].add(group.cells, stamps, self._order, group.moment)
            if kind == WRITE and len(where := np.flatnonzero(latest != stamps)):
                found.setdefault(site, []).append((where, latest[where], WRITE))
            for past_site, parts in found.items():
                width = group.events[0].instruction.dtype.itemsize // shadow.grain
                yield past_site, group, *_once_each(parts, len(group.cells), width)

    def _unordered(self, stamps: np.ndarray, group: Group, past_kind: str) -> np.ndarray:
        """Return the indices of the accesses in `group` that are not sure to follow the past access in `stamps`."""
        if stamps.all():
            where = np.flatnonzero(~self._order.ordered(stamps, group.threads, group.moment))
        elif len(where := np.flatnonzero(stamps)):
            where = where[~self._order.ordered(stamps[where], group.threads[where], group.moment)]
        if len(where) and (fences := self._history.fences):
            kinds = past_kind == ATOMIC, group.events[0].instruction.kind == READ
            where = where[~fences.ordered(stamps[where], group.threads[where], group.moment.epoch, *kinds)]
        return where

    def _describe(
        self, shadow: Shadow, waiting: Waiting, group: Group, where: np.ndarray, rivals: np.ndarray,
        kinds: np.ndarray, site: Site, k: int,
    ) -> Finding:  # fmt: skip
        order, fences, stamp = self._history.order, self._history.fences, int(rivals[k])
        cell = int(group.cells[where[k]])
        thread = int(group.threads[where[k]])
        instruction = group.events[0].instruction
        find = partial(self._side, shadow.grain, waiting, cell)
        own = find(instruction.site, instruction.kind, thread, group.moment.epoch)
        rival = find(site, _KINDS[kinds[k]], stamp & THREAD_BITS, stamp >> EPOCH_SHIFT)
        needs_only_a_fence = bool(
            fences
            and own.kind == READ
            and fences.ordered(
                rivals[k : k + 1], np.array([thread], np.int64), group.moment.epoch, False, False
            )[0]
        )
        assert own.event is not None
        offset = cell * shadow.grain % own.event.memory.span
        return race_reports.describe(rival, own, offset, order, fences is not None, needs_only_a_fence)

    def _side(
        self, grain: int, waiting: Waiting, cell: int, site: Site, kind: str, thread: int, epoch: int
    ) -> Side:
        """Return one of a race's two accesses. It has its event only if that is still among the `waiting` ones."""
        row, column = (thread >> BLOCK_SHIFT) - self._order.first, thread % (1 << BLOCK_SHIFT)
        for moment, event in waiting if 0 <= row < self._blocks.shape[0] else ():
            instruction, mask = event.instruction, event.lanes.mask
            if (moment.epoch, instruction.site, instruction.kind) == (epoch, site, kind):
                start = (
                    value_at(event.memory.places(event.positions, event.unit), row, column).item()
                    * event.unit
                )
                if 0 <= cell * grain - start < instruction.dtype.itemsize and (
                    mask is None or value_at(mask, row, column)
                ):
                    return Side(site, kind, thread, epoch, event, row, column)
        return Side(site, kind, thread, epoch)


def _once_each(
    parts: list[tuple[np.ndarray, np.ndarray, str]], entries: int, width: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Keep only one race for each access. `parts` has indices in a group, with their rivals' stamps and kind."""
    taken, kept = np.zeros(entries // width, bool), []
    for where, rivals, kind in parts:
        accesses = where // width if width > 1 else where
        new = ~taken[accesses]
        new[1:] &= accesses[1:] != accesses[:-1]
        taken[accesses] = True
        kept.append((where[new], rivals[new], np.full(np.count_nonzero(new), _KINDS.index(kind), np.int8)))
    places, stamps, kinds = map(_joined, zip(*kept, strict=True))
    return places, stamps, kinds


def _joined(arrays: Sequence[np.ndarray]) -> np.ndarray:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
