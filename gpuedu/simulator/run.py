"""The record of one simulated launch."""

import math
from dataclasses import dataclass

from gpuedu.display import Shown
from gpuedu.errors import KernelError
from gpuedu.hardware.costs import Costs
from gpuedu.hardware.estimates import Estimate, estimate
from gpuedu.hardware.occupancy import occupancy
from gpuedu.simulator.findings import Finding
from gpuedu.simulator.inspector import Inspector, Step


@dataclass(frozen=True, eq=False, repr=False)
class Run(Shown):
    """A simulated launch: its bugs, its costs, and the steps of its first few blocks."""

    name: str
    grid: tuple[int, ...]
    block: tuple[int, ...]
    seed: int
    findings: tuple[Finding, ...]
    costs: Costs
    warnings: tuple[Finding, ...] = ()  # why numba-cuda would refuse the kernel, or its arguments
    notes: tuple[str, ...] = ()  # things that are not bugs, but may be mistakes
    array_bytes: int = 0  # the total size of its arguments in global memory
    inspector: Inspector | None = None  # gives the pictures their details, if steps were kept
    sampled: int = 0  # if only some of the blocks ran, how many; the costs are scaled up from theirs

    @property
    def ok(self) -> bool:
        return not self.findings

    @property
    def steps(self) -> tuple[Step, ...]:
        return self.inspector.steps if self.inspector else ()

    def estimate(self, gpu: str = "h100", *, registers: int = 32, name: str | None = None) -> Estimate:
        """How long a GPU would take over this launch, and which of its parts would hold it back.

        `gpu` is "t4", "a100", "l4", "rtx4090", "h100" or "h200". Only a compiler knows a kernel's `registers`, and
        32 is usual for a simple one. `name` labels the run in a picture. The result has `.seconds` and `.bottleneck`.
        A run with a finding has no time, and raises ValueError.
        """
        if self.findings:
            why = "did not start" if self.findings[0].kind == "launch" else "has a bug"
            raise ValueError(
                f"{name or self.name} {why}, so it has no time. Mend this first:\n{self.findings[0]!r}"
            )
        fit = occupancy(math.prod(self.block), registers, self.costs.shared_bytes, gpu)
        if not fit.blocks:
            raise ValueError(f"{self.name} cannot run there. {fit!r}")
        return estimate(
            name or self.name, self.costs, math.prod(self.grid), self.array_bytes, fit, self.sampled
        )

    def check(self) -> "Run":
        """Raise a `KernelError` if there is a finding."""
        if self.findings:
            count = len(self.findings)
            title = f"The simulator found {count} problem{'s' if count > 1 else ''} in {self.name}."
            raise KernelError("\n\n".join([title, *map(repr, self.findings)]), self.findings, self)
        return self
