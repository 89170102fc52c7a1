"""Counts what a launch would cost on a GPU, warp by warp.

A request is one memory access by a whole warp. `CostCounter` turns a batch's events into requests, and the launch's
`Ledger` counts their sectors and bank conflicts with the rules in `hardware.requests`.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from gpuedu.hardware import requests
from gpuedu.hardware.costs import Costs, LineCosts, Request, totalled
from gpuedu.hardware.requests import ABSENT, SECTOR, STRETCH
from gpuedu.memory.items import family
from gpuedu.simulator.executor.events import Accessed, AtBarrier, Listener
from gpuedu.simulator.executor.lanes import Lanes
from gpuedu.simulator.executor.memory import Memory
from gpuedu.simulator.executor.state import Blocks
from gpuedu.simulator.executor.warps import by_warp
from gpuedu.simulator.geometry import WARP
from gpuedu.simulator.operations import Values
from gpuedu.simulator.program import ATOMIC, READ, WRITE, CodeBlock, MemoryAccess, Register, Site, Tally

MOST_HELD = 2048  # requests of one `Sort` are counted together once there are this many
_ABSENT = np.int64(ABSENT)
_name_of = cache(attrgetter("name"))  # NumPy works out a dtype's name each time that it is asked


class Sort(NamedTuple):
    """A kind of request. Requests of the same kind are counted together, by the same rule."""

    space: str
    size: int
    atomic: bool
    aligned: bool


class Made(NamedTuple):
    """The requests of one instruction, with a row of 32 byte offsets for each warp. Each row counts `times` times."""

    site: Site
    array: str
    kind: str
    rows: np.ndarray
    times: int


@lru_cache(maxsize=1024)
def _read_depths(block: CodeBlock) -> dict[MemoryAccess, int]:
    """For each read in a basic block, how long the chain of reads that it ends is.

    In `x[order[i]]`, the read of `order` has depth 1. The read of `x` must wait for it, and has depth 2.
    """
    after: dict[Register, int] = {}  # how many reads in a row each value needs
    depths = {}
    for step in block.code:
        depth = max((after.get(arg, 0) for arg in step.args if isinstance(arg, Register)), default=0)
        if isinstance(step, MemoryAccess) and step.kind == READ:
            depth = depths[step] = depth + 1
        if depth:
            after.update(dict.fromkeys(step.results, depth))
    return depths


class Ledger:
    """Adds up the costs of a launch's batches."""

    def __init__(self, threads: int) -> None:
        self.threads = threads
        self.blocks_run: Counter[CodeBlock] = Counter()  # how many threads ran each basic block
        self.warps_run: Counter[CodeBlock] = Counter()
        self.busiest = dict.fromkeys((("global", READ), ("global", WRITE), ("shared", READ)), 0)
        self.working_blocks = self.read_waits = 0
        self._atomics: dict[tuple[Memory, int], np.ndarray] = {}  # the number of atomics on each item
        self._passes: dict[Memory, np.ndarray] = {}  # the passes that the atomics took, in each STRETCH bytes
        self.warp_atomics: Counter[tuple[str, str]] = Counter()
        self._lines: dict[Site, LineCosts] = {}
        self._waste: dict[tuple[Site, str], int] = {}  # the waste of each line's worst request
        self._held: dict[Sort, list[Made]] = defaultdict(list)
        self._rows_held: Counter[Sort] = Counter()

    def line(self, site: Site) -> LineCosts:
        if site not in self._lines:
            self._lines[site] = LineCosts(
                threads=self.threads, file=site.file, line=site.line, source=site.source
            )
        return self._lines[site]

    def add(self, sort: Sort, made: Made) -> None:
        self._held[sort].append(made)
        self._rows_held[sort] += len(made.rows)
        if self._rows_held[sort] >= MOST_HELD:
            self._count(sort)

    def add_atomics(
        self, memory: Memory, size: int, offsets: np.ndarray, warps: np.ndarray, merged: bool
    ) -> None:
        """Count some atomics on global memory. If they are `merged`, each warp's lanes count as one atomic."""
        if (memory, size) not in self._atomics:
            self._atomics[memory, size] = np.zeros(memory.span // size + 1, np.int64)
        if memory not in self._passes:
            self._passes[memory] = np.zeros(memory.span // STRETCH + 1, np.int64)
        np.add.at(self._atomics[memory, size], offsets // size, 1)
        sectors, passes = requests.atomic_passes(warps, offsets)
        np.add.at(self._passes[memory], sectors * SECTOR // STRETCH, 1 if merged else passes)

    def _count(self, sort: Sort) -> None:
        """Count the requests of one kind that are waiting, and keep each line's most wasteful one."""
        made, self._rows_held[sort] = self._held.pop(sort), 0
        rows, lengths = np.concatenate([each.rows for each in made]), [len(each.rows) for each in made]
        in_order = np.sort(rows, axis=1)
        counts = {"requests": in_order[:, -1] != ABSENT}
        if sort.space == "shared":
            waste = requests.bank_conflicts(rows, sort.size, sort.atomic)
            counts = {"shared_requests": counts["requests"], "bank_conflicts": waste}
        elif sort.space == "constant":
            waste = np.maximum(requests.distinct(in_order) - 1, 0)
            counts = {"constant_requests": counts["requests"], "constant_conflicts": waste}
        else:
            counts["sectors"] = requests.sectors(in_order, 1 if sort.aligned else sort.size)
            counts["useful_bytes"] = requests.distinct(in_order) * sort.size
            waste = counts["sectors"] * SECTOR - counts["useful_bytes"]
        if sort.atomic:
            counts["atomic_conflicts"] = requests.longest_queue(in_order)

        sites = {site: number for number, site in enumerate(dict.fromkeys(each.site for each in made))}
        owners = np.repeat(np.arange(len(made)), lengths)
        which, times = (
            np.array(each, np.int64)[owners]
            for each in ([sites[m.site] for m in made], [m.times for m in made])
        )
        for name, each in counts.items():
            for site, total in zip(sites, np.bincount(which, each * times).tolist(), strict=True):
                setattr(line := self.line(site), name, getattr(line, name) + int(total))
        waste = np.where(in_order[:, -1] == ABSENT, -1, waste)
        for site, number in sites.items() if sort.space != "constant" else ():
            row = np.where(which == number, waste, -1).argmax()
            if waste[row] > self._waste.get((site, sort.space), -1):
                self._waste[site, sort.space] = waste[row]
                lanes = np.flatnonzero(rows[row] != ABSENT)
                own = made[owners[row]]
                worst = Request(
                    own.array,
                    sort.space,
                    own.kind,
                    sort.size,
                    tuple(lanes.tolist()),
                    tuple(rows[row, lanes].tolist()),
                )
                setattr(self.line(site), f"worst_{sort.space}", worst)

    def tallies(self) -> list[Tally]:
        """Return the arithmetic operators that ran, in the order in which each first did."""
        return [tally for block in self.blocks_run for tally in block.tallies]

    def busiest_atomics(self) -> tuple[int, int]:
        """The most atomics so far on one address of global memory, and the most passes in one stretch of it."""
        per_address, per_stretch = (
            max((int(counts.max()) for counts in each.values()), default=0)
            for each in (self._atomics, self._passes)
        )
        return per_address, per_stretch

    def costs(self, kernel_file: str, shared_bytes: int, constant_bytes: int) -> Costs:
        for sort in list(self._held):
            self._count(sort)
        operations: Counter[str] = Counter()
        warp_operations = self.warp_atomics.copy()
        for block, threads in self.blocks_run.items():
            for tally in block.tallies:
                operations[_counter_of(tally)] += threads
                warp_operations[tally.operator, _name_of(tally.dtype)] += self.warps_run[block]
        operations.pop("", None)
        lines = sorted(
            self._lines.values(), key=lambda line: (line.file != kernel_file, line.file, line.line)
        )
        per_address, per_stretch = self.busiest_atomics()
        return Costs(
            **totalled(lines, self.threads),
            lines=tuple(lines),
            max_reads_per_thread=self.busiest["global", READ],
            max_writes_per_thread=self.busiest["global", WRITE],
            max_shared_reads_per_thread=self.busiest["shared", READ],
            max_atomics_per_address=per_address,
            max_atomic_passes=per_stretch,
            working_blocks=self.working_blocks,
            read_waits=self.read_waits,
            shared_bytes=shared_bytes,
            constant_bytes=constant_bytes,
            warp_operations=dict(warp_operations),
            **operations,
        )


def _counter_of(tally: Tally) -> str:
    """Return the name of the total in `Costs` that an operator adds to, or "" for a conversion or an iteration."""
    if tally.operator in ("math", "convert", "turn", "unrolled turn"):
        return "math_calls" if tally.operator == "math" else ""
    if family(tally.dtype) not in "fc":
        return "integer_operations"
    return "float64_operations" if tally.dtype.char in "dD" else "float32_operations"


class CostCounter(Listener):
    """Passes one batch's accesses, branches and barriers to the launch's `Ledger`."""

    def __init__(self, blocks: Blocks, ledger: Ledger) -> None:
        self._shape, self._ledger = blocks.shape, ledger
        # The reads of the basic block that is running, by their depths; and the depths that have been waited for.
        self._depths: dict[MemoryAccess, int] = {}
        self._waited: set[int] = set()
        self._made: dict[tuple[str, str], Counter[Lanes]] = defaultdict(Counter)
        self._per_thread: dict[tuple[str, str], Values] = defaultdict(int)

    def ran(self, block: CodeBlock, lanes: Lanes) -> None:
        self._depths, self._waited = _read_depths(block), set()
        if block.tallies:
            self._ledger.blocks_run[block] += lanes.count
            self._ledger.warps_run[block] += lanes.warps

    def branched(self, block: CodeBlock, lanes: Lanes, parts: tuple[Lanes | None, Lanes | None]) -> None:
        assert block.site is not None
        line, (yes, no) = self._ledger.line(block.site), parts
        line.branches += lanes.warps
        if yes and no:
            line.divergent_branches += yes.warps + no.warps - lanes.warps

    def passed_barrier(self, arrivals: Sequence[AtBarrier], rows: np.ndarray | None) -> None:
        self._ledger.line(arrivals[0].barrier.site).barriers += (
            self._shape[0] if rows is None else int(rows.sum())
        )

    def accessed(self, event: Accessed) -> None:
        instruction, space, lanes = event.instruction, event.memory.space, event.lanes
        if space == "local":
            return
        line, kind, size = self._ledger.line(instruction.site), instruction.kind, instruction.dtype.itemsize
        name = "atomics" if kind == ATOMIC else f"{space}_{kind}s"
        setattr(line, name, getattr(line, name) + lanes.count)
        if (
            kind == READ
            and space == "global"
            and (depth := self._depths.get(instruction, 1)) not in self._waited
        ):
            self._waited.add(depth)
            self._ledger.read_waits += lanes.count
        if kind == ATOMIC:
            self._ledger.warp_atomics[f"{space} atomic", _name_of(instruction.dtype)] += lanes.warps
        if kind == ATOMIC and space == "global":
            line.global_atomics += lanes.count
            # If the compiler can see that all the lanes add integers to one address, it makes one atomic of them.
            merged = (
                instruction.update == "add" and instruction.dtype.kind in "iu" and not event.positions.ndim
            )
            warps = lanes.rows * WARP + lanes.columns // WARP
            self._ledger.add_atomics(
                event.memory, size, lanes.pick(event.positions) * event.unit, warps, merged
            )
        made = self._made[space, kind]
        made[lanes] += 1
        if len(made) > 16:
            self._add_up((space, kind))

        offsets = _first_block_if_all_alike(event) * event.unit
        rows = by_warp(lanes.merged(offsets, _ABSENT), self._shape[1], ABSENT)
        times, rows = self._shape[0] // len(rows), rows.reshape(-1, WARP)
        if len(rows) > 64 and 2 * lanes.warps < len(rows) * times:
            rows = rows[rows.max(axis=1) != ABSENT]
        array = event.storage.name + instruction.label.field
        self._ledger.add(
            Sort(space, size, kind == ATOMIC, instruction.aligned),
            Made(instruction.site, array, kind, rows, times),
        )

    def _add_up(self, key: tuple[str, str]) -> None:
        for lanes, times in self._made.pop(key).items():
            self._per_thread[key] = self._per_thread[key] + (
                times if lanes.mask is None else times * lanes.mask
            )

    def ended(self, finished: bool) -> None:
        ledger, working = self._ledger, np.zeros((self._shape[0], 1), bool)
        for key in list(self._made):
            self._add_up(key)
        for key, counts in self._per_thread.items():
            counts = np.atleast_2d(counts)
            if key in ledger.busiest:
                ledger.busiest[key] = max(ledger.busiest[key], int(counts.max()))
            if key[0] == "global":
                working |= counts.any(axis=1, keepdims=True)
        ledger.working_blocks += int(working.sum())


def _first_block_if_all_alike(event: Accessed) -> Values:
    """Return an access's positions. If the blocks' positions differ only by whole sectors, return the first block's."""
    positions, mask = event.positions, event.lanes.mask
    if positions.size < 1024 or len(positions) == 1 or event.memory.space != "global":
        return positions
    if mask is not None and len(mask) > 1:
        return positions
    shifts = positions[:, :1] - positions[0, 0]
    if (shifts * event.unit % SECTOR).any() or not (positions - shifts == positions[:1]).all():
        return positions
    return positions[:1]
