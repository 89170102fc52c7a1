"""How long a GPU would take over a simulated launch. docs/estimates.md explains the model.

A GPU's parts work at the same time. So we work out how long each part would need for its share of the counted
costs, and the slowest of them, the bottleneck, gives the time.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from gpuedu.display import Shown
from gpuedu.hardware.cards import Card
from gpuedu.hardware.costs import Costs
from gpuedu.hardware.occupancy import Occupancy
from gpuedu.hardware.requests import SECTOR, WARP


class Rates(NamedTuple):
    """The model's constants. They were fitted to the times of `gpuedu.bench.model.probes`."""

    launch: float = 2.7e-6  # seconds for any launch
    block_start: float = 6.4e-10  # seconds for each block, as one unit starts them all
    bandwidth: float = 0.8  # the share of the published bandwidth that a kernel can reach
    sector: float = 0.4  # cycles for a multiprocessor's cache to serve one sector
    far_sector: float = 0.36  # more, for each that is wasted in arrays too large for that cache
    wasted_write: float = 6.4  # cycles for each sector's worth of bytes that scattered writes skip
    constant_pass: float = 2.2  # cycles for each further address that a warp reads from constant memory
    constant_miss: float = 26  # and more, if that address is not in the nearest cache
    # Machine instructions, for each of these in the source.
    address: float = 15  # an access to global memory
    shared_address: float = 4.3
    turn: float = 10  # of a loop
    integer: float = 2.4
    floating: float = 0.07
    conversion: float = 3.7
    integer_division: float = 46
    division_by_a_constant: float = 57
    float_division: float = 10
    math_call: float = 26  # a function such as `math.sin`
    float64_steps: float = 26  # float64 instructions in a division or such a function
    # Atomics.
    atomic_pass: float = 6.6e-10  # seconds for each pass in the busiest stretch of global memory
    same_float: float = 1.8e-9  # seconds for each atomic on the busiest float
    atomic: float = 5.2  # cycles of a multiprocessor for each sector of a global atomic
    shared_float: float = 17  # cycles for each pass of an atomic on shared floats, which is a loop
    # Waits, in cycles.
    read_wait: float = 190  # for global memory, with a few reads under way
    cached_wait: float = 12  # the same, for what is read again from arrays that fit in the nearest cache
    scattered_wait: float = 990  # more, for scattered reads of what is in no cache
    instruction_wait: float = 1.9  # from one instruction of a warp to its next
    barrier_wait: float = 23


RATES = Rates()
CONSTANT_CACHE, NEAREST_CACHE = 2**11, 2**17  # bytes, on each multiprocessor

# For each card that the model has been judged on: its median error as a factor, and the share of pairs ranked rightly.
MEASURED_ERROR = {"H100": (1.3, 0.97), "H200": (1.3, 0.99)}


@dataclass(frozen=True, eq=False, repr=False)
class Estimate(Shown):
    """A launch's estimated time on one card. `parts` has the seconds that each part of the GPU would need."""

    name: str
    card: Card
    seconds: float
    parts: Mapping[str, float]
    occupancy: Occupancy
    operations: int  # floating-point ones; in a kernel with none, the items that it moves
    bytes: int  # that all the warps' requests fetch, whether from memory or from a cache
    sampled: int = 0  # if only some of the blocks were simulated, how many

    @property
    def bottleneck(self) -> str:
        """One of "memory", "arithmetic", "shared memory", "atomics", "latency" or "launch"."""
        return max(self.parts, key=self.parts.__getitem__)

    @property
    def accuracy(self) -> str:
        """A few sentences on how far it can be trusted."""
        sample = f" It was scaled up from a sample of {self.sampled:,} blocks." if self.sampled else ""
        return self._cards_accuracy() + sample

    def _cards_accuracy(self) -> str:
        checked = " and ".join(MEASURED_ERROR)
        error, ranked = MEASURED_ERROR.get(self.card.name, max(MEASURED_ERROR.values()))
        if self.card.name not in MEASURED_ERROR:
            return (
                f"This is an estimate, never checked on a real {self.card.name}. "
                f"On the {checked}, half of the estimates are within {error} times of the real time."
            )
        return (
            f"This is an estimate. On a real {self.card.name}, half of the estimates are within {error} times of the "
            f"real time, and {ranked:.0%} of clearly different pairs are in the right order."
        )


def _instructions(costs: Costs, rates: Rates) -> tuple[float, float]:
    """The warps' machine instructions, and those among them that are in float64."""
    every = (
        rates.address * costs.requests
        + rates.shared_address * costs.shared_requests
        + rates.turn * costs.branches
    )
    wide = 0.0
    for (operator, dtype), times in costs.warp_operations.items():
        is_float = "float" in dtype or "complex" in dtype
        divides = "divide" in operator or "remainder" in operator
        if "atomic" in operator or operator == "unrolled turn":
            continue
        if operator in ("turn", "convert", "math"):
            each = {"turn": rates.turn, "convert": rates.conversion, "math": rates.math_call}[operator]
        elif divides and not is_float:
            each = rates.division_by_a_constant if "constant" in operator else rates.integer_division
        else:
            each = rates.float_division if divides else rates.floating if is_float else rates.integer
        times *= 4 if "complex" in dtype else 1
        every += each * times
        if dtype in ("float64", "complex128"):  # a multiply and an add make one instruction
            wide += times * (
                rates.float64_steps if divides or operator == "math" else 1 if operator == "convert" else 0.5
            )
    return every, wide


def _on_floats(costs: Costs, operator: str) -> int:
    return sum(n for (own, dtype), n in costs.warp_operations.items() if own == operator and "float" in dtype)


class _Launch(NamedTuple):
    """What each part's time depends on."""

    costs: Costs
    blocks: int
    array_bytes: int
    fit: Occupancy
    rates: Rates

    @property
    def cycles_a_second(self) -> float:
        """Of all the multiprocessors that get a block."""
        return min(self.blocks, self.fit.card.multiprocessors) * self.fit.card.clock

    @property
    def too_large(self) -> float:
        """The share of the arrays that does not fit in a multiprocessor's cache."""
        return 1 - NEAREST_CACHE / max(self.array_bytes, NEAREST_CACHE)

    def sectors_of(self, kind: str, wasted: bool = False) -> float:
        """A kind of access gets its share of each line's sectors, or of those that no lane asked for."""
        total = 0.0
        for line in self.costs.lines:
            accesses = max(line.global_reads + line.global_writes + line.global_atomics, 1)
            sectors = line.sectors - line.useful_bytes / SECTOR if wasted else line.sectors
            total += sectors * getattr(line, f"global_{kind}") / accesses
        return total

    def memory(self) -> float:
        """Memory delivers each byte of the arrays at most once. What is read again comes from a cache."""
        costs, rates = self.costs, self.rates
        uncached = 1 - CONSTANT_CACHE / max(costs.constant_bytes, CONSTANT_CACHE)
        cycles = max(
            rates.sector * costs.sectors + rates.far_sector * self.too_large * self.sectors_of("reads", True),
            rates.wasted_write * self.sectors_of("writes", True),
            (rates.constant_pass + rates.constant_miss * uncached) * costs.constant_conflicts,
        )
        delivering = min(costs.fetched_bytes, self.array_bytes) / (rates.bandwidth * self.fit.card.bandwidth)
        return max(delivering, cycles / self.cycles_a_second)

    def arithmetic(self) -> float:
        card, (instructions, in_float64) = self.fit.card, _instructions(self.costs, self.rates)
        cycles = WARP * max(instructions / card.float32_lanes, in_float64 / card.float64_lanes)
        return cycles / self.cycles_a_second

    def shared_memory(self) -> float:
        costs = self.costs
        looping = _on_floats(costs, "shared atomic") / max(costs.shared_requests, 1)
        passes = costs.shared_requests + costs.bank_conflicts
        return passes * (1 + self.rates.shared_float * looping) / self.cycles_a_second

    def atomics(self) -> float:
        costs, rates = self.costs, self.rates
        on_floats = costs.max_atomics_per_address if _on_floats(costs, "global atomic") else 0
        return max(
            rates.atomic_pass * costs.max_atomic_passes,
            rates.same_float * on_floats,
            rates.atomic * self.sectors_of("atomics") / self.cycles_a_second,
        )

    def latency(self) -> float:
        """One warp's waiting is hidden behind the others' work, but a wave of blocks lasts as long as one warp."""
        costs, blocks, _, fit, rates = self
        again = 1 - self.array_bytes / max(costs.fetched_bytes, self.array_bytes, 1)
        cached = again * (1 - self.too_large)
        wait = cached * rates.cached_wait + (1 - cached) * rates.read_wait
        wait += (1 - again) * rates.scattered_wait * self.sectors_of("reads", True) / max(costs.sectors, 1)
        instructions, _ = _instructions(costs, rates)
        one_warp = (
            wait * costs.read_waits / fit.threads
            + rates.instruction_wait * instructions / fit.block_warps
            + rates.barrier_wait * costs.barriers
        ) / blocks
        waves = math.ceil(blocks / (fit.card.multiprocessors * fit.blocks))
        # Where the work is uneven, the launch lasts until its busiest thread has made all its reads.
        most_waits = costs.max_reads_per_thread * costs.read_waits / max(costs.global_reads, 1)
        return max(waves * one_warp, wait * most_waits) / fit.card.clock


def estimate(
    name: str, costs: Costs, blocks: int, array_bytes: int, fit: Occupancy, sampled: int = 0, rates: Rates = RATES
) -> Estimate:  # fmt: skip
    """The time of `blocks` blocks, of the shape that `fit` describes, whose costs together are `costs`."""
    launch = _Launch(costs, blocks, array_bytes, fit, rates)
    parts = {
        "memory": launch.memory(),
        "arithmetic": launch.arithmetic(),
        "shared memory": launch.shared_memory(),
        "atomics": launch.atomics(),
        "latency": launch.latency(),
    }
    starting = rates.block_start * blocks
    seconds = rates.launch + max(starting, *parts.values())
    parts["launch"] = max(rates.launch, starting)
    floats = costs.float32_operations + costs.float64_operations + costs.math_calls
    operations = floats or max(costs.global_reads, costs.global_writes, costs.global_atomics)
    return Estimate(name, fit.card, seconds, parts, fit, operations, costs.fetched_bytes, sampled)


def total(name: str, launches: Sequence[Estimate]) -> Estimate:
    """Some launches, one after another. The occupancy is that of the longest."""
    longest = max(launches, key=lambda each: each.seconds)
    parts = {part: sum(each.parts[part] for each in launches) for part in longest.parts}
    sums: dict[str, Any] = {
        key: sum(getattr(each, key) for each in launches) for key in ("seconds", "operations", "bytes")
    }
    return replace(longest, name=name, parts=parts, **sums)
