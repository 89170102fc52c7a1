"""The order that fences and atomics make, as in the release and acquire patterns of CUDA's memory model.

An access comes before another thread's if this chain joins them:

    the access, a fence, an atomic   ->   a later atomic on the same address, a fence, the other access

On each side, the steps are made by one thread, or by threads that a barrier puts in order. The second atomic's result
must reach a branch or an address, or its thread cannot know that it came later. Only a read needs the second fence,
and a barrier may stand in its place, as it does in the last-block sum of CUDA's programming guide.

The chain is looked for only between accesses that would otherwise race, and those are few.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count, repeat
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from gpuedu.simulator.analysis.ordering import (
    BLOCK_SHIFT,
    EPOCH_SHIFT,
    THREAD_BITS,
    WARP_SHIFT,
    Instant,
    LaunchOrder,
)
from gpuedu.simulator.executor.segments import Executable
from gpuedu.simulator.program import ATOMIC, MemoryAccess, Register
from gpuedu.simulator.tidying import closure

MOST_SEARCHED = 16  # after this many pairs in one call have no chain, longer chains are not looked for
_NEVER = 1 << 62

Address = tuple[int, int]  # which memory, and a place in it
Published = dict[Address, int]  # for each address, the turn of the first atomic after an access and a fence


class Event(NamedTuple):
    """One thread's fence or atomic. For an atomic, `turn` is its position among all the atomics of the launch."""

    epoch: int
    thread: int
    flag: bool  # for a fence: it covers only its block. For an atomic: it is in `steering_atomics`
    address: Address = (0, 0)
    turn: int = 0


def steering_atomics(executable: Executable) -> set[MemoryAccess]:
    """Return the atomics whose result may affect a branch or an address, even through shared or local memory."""
    program = executable.program
    decisive = [block.args[0] for block in program.blocks if len(block.targets) == 2]
    accesses = [step for step in program.instructions() if isinstance(step, MemoryAccess)]
    for access in accesses:
        is_global = all(
            program.storages[number].space == "global" for number in executable.storages_of(access)
        )
        decisive += access.args[: 2 + 3 * access.axes] if is_global else access.args
    found: set[Register] = closure(decisive, executable.inputs.get)
    return {access for access in accesses if access.kind == ATOMIC and access.results[0] in found}


class _Events:
    """Fences, or atomics, in order of time. They are sorted by thread and by block only when they are asked for."""

    def __init__(self, order: LaunchOrder) -> None:
        self._order = order
        self.unsorted: list[Iterable[Any]] = []
        self._of_thread: dict[int, list[Event]] = defaultdict(list)
        self._of_block: dict[int, list[Event]] = defaultdict(list)
        self.steering: dict[Address, list[Event]] = defaultdict(list)

    def sort(self) -> None:
        for fields in self.unsorted:
            for event in map(Event._make, fields):
                self._of_thread[event.thread].append(event)
                self._of_block[event.thread >> BLOCK_SHIFT].append(event)
                if event.turn and event.flag:
                    self.steering[event.address].append(event)
        self.unsorted = []

    def own(self, thread: int, after: int, until: int = _NEVER) -> list[Event]:
        """Return a thread's events whose epochs are later than `after`, and no later than `until`."""
        return _between(self._of_thread.get(thread, []), after, until)

    def of_block(self, thread: int, after: int, until: int = _NEVER) -> list[Event]:
        return _between(self._of_block.get(thread >> BLOCK_SHIFT, []), after, until)

    def of_warp(self, thread: int, after: int, until: int = _NEVER) -> list[Event]:
        """The events of the other lanes of a thread's warp, if a `syncwarp` could order them."""
        if not self._order.of(thread).syncwarps:
            return []
        return [
            each for each in self.of_block(thread, after, until) if 0 < each.thread ^ thread < 1 << WARP_SHIFT
        ]


def _between(events: list[Event], after: int, until: int) -> list[Event]:
    epoch = itemgetter(0)
    return events[bisect_right(events, after, key=epoch) : bisect_right(events, until, key=epoch)]


class Fences:
    """Keeps a launch's fences and atomics, and searches them for the chain that this module describes."""

    def __init__(self, order: LaunchOrder, executable: Executable) -> None:
        self._order, self._steering = order, steering_atomics(executable)
        self._fences, self._atomics, self._turns = _Events(order), _Events(order), 1
        self._known: dict[Any, Published] = {}

    def fence(self, epoch: int, threads: np.ndarray, block_only: bool) -> None:
        self._fences.unsorted.append(_rows(epoch, threads, block_only, None, 0, 0))

    def atomic(
        self, epoch: int, threads: np.ndarray, access: MemoryAccess, memory: int, places: np.ndarray
    ) -> None:
        self._atomics.unsorted.append(
            _rows(epoch, threads, access in self._steering, places, memory, self._turns)
        )
        self._turns += len(threads)

    def ordered(
        self, stamps: np.ndarray, threads: np.ndarray, epoch: int, past_atomic: bool, reading: bool
    ) -> np.ndarray:
        """For each past access in `stamps`, whether a chain leads from it to its thread in `threads` at `epoch`."""
        self._fences.sort()
        self._atomics.sort()
        self._known.clear()
        answers: dict[tuple[int, int], bool] = {}
        pairs, failures = list(zip(stamps.tolist(), threads.tolist(), strict=True)), 0
        for stamp, thread in dict.fromkeys(pairs):
            source, then = stamp & THREAD_BITS, stamp >> EPOCH_SHIFT
            near = (source ^ thread) >> BLOCK_SHIFT == 0
            published = self._published(source, then, near)
            if past_atomic:  # a later atomic on its address has seen it, with no need of a fence
                published = _first(published, self._atomics.own(source, then, then + 1))
            found = self._acquires(published, thread, epoch, reading, near)
            if not found and published and failures < MOST_SEARCHED:
                found = self._acquires(self._passed_on(published, near), thread, epoch, reading, near)
            answers[stamp, thread], failures = found, failures + (not found)
        return np.array([answers[pair] for pair in pairs], bool)

    def _next_barrier(self, thread: int, epoch: int) -> int:
        epochs = self._order.of(thread).barriers_of(thread)
        place = bisect_right(epochs, epoch)
        return epochs[place] if place < len(epochs) else _NEVER

    def _synced(self, first: int, then: int, second: int, epoch: int) -> bool:
        """Whether a `syncwarp` orders what one thread did before what another does."""
        stamp, order = np.array([then << EPOCH_SHIFT | first], np.int64), self._order.of(second)
        return bool(order.ordered(stamp, np.array([second], np.int64), Instant(epoch, np.int64(0)))[0])

    def _before_next_barrier(self, events: _Events, thread: int, epoch: int) -> list[Event]:
        """Return the events that are sure to come after a thread's epoch, and before its block's next barrier."""
        until = self._next_barrier(thread, epoch)
        mates = events.of_warp(thread, epoch, until)
        return events.own(thread, epoch, until) + [
            e for e in mates if self._synced(thread, epoch, e.thread, e.epoch)
        ]

    def _published(self, thread: int, epoch: int, near: bool) -> Published:
        """Return the atomics that follow a fence that follows a thread's epoch.

        A fence for one block counts only with `near`, which says that both accesses are in the same block.
        """
        if (thread, epoch, near) not in self._known:
            barrier = self._next_barrier(thread, epoch)
            # The part after the next barrier is the same for all the threads of a block.
            key = (
                ~(thread >> BLOCK_SHIFT),
                barrier,
                near,
            )
            if key not in self._known:
                self._known[key] = self._after_fences(self._fences.of_block(thread, barrier), near, {})
            own = self._before_next_barrier(self._fences, thread, epoch)
            self._known[thread, epoch, near] = self._after_fences(own, near, self._known[key])
        return self._known[thread, epoch, near]

    def _after_fences(self, fences: list[Event], near: bool, published: Published) -> Published:
        fences = [fence for fence in fences if near or not fence.flag]
        if not fences:
            return published
        barrier = self._next_barrier(fences[0].thread, min(fences).epoch)
        atomics = self._atomics.of_block(fences[0].thread, barrier)
        for fence in fences:
            if fence.epoch < barrier:
                atomics += self._before_next_barrier(self._atomics, fence.thread, fence.epoch)
        return _first(published, atomics)

    def _passed_on(self, published: Published, near: bool) -> Published:
        """Extend `published` along longer chains, in which a thread acquires the data and then releases it again."""
        everything, fresh = dict(published), list(published)
        while fresh:
            address = fresh.pop()
            for atomic in self._atomics.steering.get(address, ()):
                if atomic.turn > everything[address]:
                    for other, turn in self._published(atomic.thread, atomic.epoch, near).items():
                        if turn < everything.get(other, _NEVER):
                            everything[other] = turn
                            fresh.append(other)
        return everything

    def _acquires(self, published: Published, thread: int, epoch: int, reading: bool, near: bool) -> bool:
        """Whether the second half of the chain holds for a thread at an epoch.

        That needs an atomic which comes after one of the `published` ones, on the same address.
        """
        if not published:
            return False
        barriers = self._order.of(thread).barriers_of(thread)
        passed = bisect_right(barriers, epoch)
        barrier = barriers[passed - 1] if passed else 0

        def has_seen(atomics: Iterable[Event]) -> bool:
            return any(each.flag and each.turn > published.get(each.address, _NEVER) for each in atomics)

        if has_seen(reversed(self._atomics.of_block(thread, 0, barrier))):
            return True
        mates = self._atomics.of_warp(thread, barrier, epoch)
        if has_seen(each for each in mates if self._synced(each.thread, each.epoch, thread, epoch)):
            return True
        if reading:
            fences = [
                each.epoch for each in self._fences.own(thread, barrier, epoch) if near or not each.flag
            ]
            epoch = max(fences, default=barrier)
        return has_seen(reversed(self._atomics.own(thread, barrier, epoch)))


def _rows(
    epoch: int, threads: np.ndarray, flag: bool, places: np.ndarray | None, memory: int, turn: int
) -> Iterator[tuple[Any, ...]]:
    """Yield the fields of some `Event`s. It is a generator, so it does no work unless the events are needed."""
    addresses = repeat((0, 0)) if places is None else zip(repeat(memory), places.tolist())
    yield from zip(repeat(epoch), threads.tolist(), repeat(flag), addresses, count(turn, 1 if turn else 0))


def _first(published: Published, atomics: list[Event]) -> Published:
    merged = dict(published)
    for atomic in atomics:
        merged[atomic.address] = min(atomic.turn, merged.get(atomic.address, _NEVER))
    return merged
