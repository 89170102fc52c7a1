"""One step of one block, in the form that its pictures need."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from gpuedu.memory.axes import dense_strides
from gpuedu.simulator.details import UNWRITTEN, Indexing, SharedState, StepDetail, Use
from gpuedu.simulator.findings import Finding, subscript
from gpuedu.simulator.geometry import Index, number_of
from gpuedu.simulator.inspector import Inspector, Step
from gpuedu.simulator.run import Run
from gpuedu.views.palette import BLUE, GREEN, ORANGE
from gpuedu.views.values import brief

COLOURS = {"read": BLUE, "write": ORANGE, "atomic": GREEN}
Place = tuple[int, ...]  # an index into an array


@dataclass
class Touched:
    """An array, and the accesses of one step to each of its items. `shape` is None if it is not known."""

    name: str
    shape: tuple[int, ...] | None
    before: SharedState | None = None
    after: SharedState | None = None
    uses: dict[Place, list[Use]] = field(default_factory=dict)
    faults: set[Place] = field(default_factory=set)

    def text(self, place: Place, at_start: bool = False) -> str:
        """An item's value at the end of the step, or when it was first read. Empty if it is not known."""
        uses = self.uses.get(place, [])
        reads = [use for use in uses if use.kind == "read"]
        if at_start and reads and reads[0].value is not None:
            return value_text(reads[0].value)
        if self.after is None:
            return value_text(uses[-1].value) if uses and not at_start else ""
        state = self.before if at_start else self.after
        return value_text(state.values[place]) if state and state.initialized[place] else UNWRITTEN


def value_text(value: object) -> str:
    """A value in few characters; empty if it was not recorded."""
    if isinstance(value, float | np.floating):
        return f"{value:.4g}"
    return "" if value is None else brief(value)


@dataclass
class Moment:
    """A step, with the findings of its launch. Those that happened in this step are marked."""

    inspector: Inspector
    detail: StepDetail
    findings: tuple[Finding, ...] = ()

    @property
    def title(self) -> str:
        step = self.detail
        end = "the end" if step.barrier is None else f"the barrier at line {step.barrier[1]}"
        end = "where the launch was stopped" if step.stopped else end
        return f"Block {step.block}, step {step.number}" + (
            f": up to {end}" if step.complete else ", in part"
        )

    @cached_property
    def faults(self) -> list[Finding]:
        """Each occurrence of a finding in this step."""
        here = (self.detail.block, self.detail.number)
        seen = {finding.accesses for finding in self.detail.findings}

        def is_here(finding: Finding) -> bool:
            if finding.kind in ("step-limit", "error"):
                return self.detail.stopped and finding.threads[0].block == self.detail.block
            return finding.accesses not in seen and any(
                (a.who.block, a.step) == here for a in finding.accesses
            )

        return self.detail.findings + list(filter(is_here, self.findings))

    @cached_property
    def faulty_uses(self) -> set[tuple[int, str, str, int]]:
        """The thread, array, kind and position of each access that races or reads what was never written."""
        here = (self.detail.block, self.detail.number)
        return {
            (access.thread, access.storage, access.kind, access.position)
            for finding in self.faults
            for access in finding.accesses
            if (access.who.block, access.step) == here
        } | {use[:4] for use in self.detail.uses if use.value is UNWRITTEN}

    @cached_property
    def faulty_threads(self) -> set[int]:
        return {thread for thread, *_ in self.faulty_uses} | {
            number_of(who.thread, self.inspector.block)
            for finding in self.faults
            for who in finding.threads
            if not finding.accesses
        }

    def indexing(self, name: str) -> Indexing | None:
        """How the array called `name` is indexed. A field, such as "a.x", is indexed as its array is."""
        base = name.partition(".")[0]
        shapes = {state.name: state.values.shape for state in self.detail.shared}
        return (
            Indexing(shapes[base], dense_strides(shapes[base], 1))
            if base in shapes
            else self.inspector.arrays.get(base)
        )

    @cached_property
    def arrays(self) -> list[Touched]:
        """The arrays with a fault, then the others that were touched, then the other shared arrays."""
        step = self.detail
        before, after = (
            {state.name: state for state in states} for states in (step.shared_before, step.shared)
        )
        uses: dict[str, list[Use]] = {}
        unrecorded = self.faulty_uses - {use[:4] for use in step.uses}
        for use in step.uses + [Use(*known, 0) for known in sorted(unrecorded)]:
            uses.setdefault(use.array, []).append(use)
        arrays = []
        for name in uses | after:
            indexing = self.indexing(name)
            array = Touched(name, indexing.shape if indexing else None, before.get(name), after.get(name))
            places = {
                position: _place(indexing, position)
                for position in {use.position for use in uses.get(name, ())}
            }
            for use in uses.get(name, ()):
                array.uses.setdefault(places[use.position], []).append(use)
                if use[:4] in self.faulty_uses:
                    array.faults.add(places[use.position])
            arrays.append(array)
        return sorted(arrays, key=lambda array: not array.faults)

    def item(self, use: Use) -> str:
        """'tile[2, 3]'."""
        return subscript(use.array, _place(self.indexing(use.array), use.position))


def _place(indexing: Indexing | None, position: int) -> Place:
    return (position,) if indexing is None else indexing.index_of(position) or (0,)


def of_step(step: Step) -> Moment:
    """A step on its own."""
    details = (*step.inspector.details(step.block), *step.inspector.recorded(step.block))
    return Moment(step.inspector, next(detail for detail in details if detail.number == step.number))


def of_block(run: Run, block: Index) -> list[Moment]:
    """A block's steps: those that were recorded, and those of its races."""
    if run.inspector is None:
        return []
    details = {detail.number: detail for detail in run.inspector.details(block)}
    for access in (access for finding in run.findings for access in finding.accesses):
        if access.who.block == block:
            details.setdefault(access.step, StepDetail(block, access.step, complete=False))
    return [Moment(run.inspector, details[number], run.findings) for number in sorted(details)]


def opening(run: Run, finding: Finding | None) -> tuple[Index, int]:
    """The block in which a finding first happened, and the place of its step in `of_block`."""
    if finding is None or not finding.threads:
        return run.steps[0].block if run.steps else (0,) * len(run.grid) if len(run.grid) > 1 else 0, 0
    block = finding.threads[-1].block
    for place, moment in enumerate(of_block(run, block)):
        if any((fault.kind, fault.line) == (finding.kind, finding.line) for fault in moment.faults):
            return block, place
    return block, 0
