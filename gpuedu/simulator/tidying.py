"""Simplifies a program so that it runs faster. Its memory accesses and its counts of operators stay the same."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable

from gpuedu.simulator.program import (
    ActiveLanes,
    CodeBlock,
    Compute,
    Operand,
    Position,
    RecursiveCall,
    Register,
    Undefined,
    Variable,
)

_PURE = (Compute, Position, Undefined, ActiveLanes)
MOST_SPECULATED = 6  # all threads may run an arm of this many instructions, if that saves a branch


def tidied(blocks: list[CodeBlock]) -> list[CodeBlock]:
    """Return the same program without unreachable blocks and unused results, and with blocks joined."""
    blocks = _reachable(blocks)
    _drop_unused(blocks)
    return _joined(blocks)


def _reachable(blocks: list[CodeBlock]) -> list[CodeBlock]:
    reached = {blocks[0]}
    for block in blocks:
        if block in reached:
            if len(block.targets) == 2 and not isinstance(block.args[0], Register):
                block.targets, block.args, block.counted = (block.targets[not block.args[0]],), (), False
            reached.update(block.targets)
    return [block for block in blocks if block in reached or block is blocks[-1]]


def inputs_of_registers(blocks: Iterable[CodeBlock]) -> dict[Register, list[Operand]]:
    """For each register, the operands from which its value is made."""
    inputs: dict[Register, list[Operand]] = defaultdict(list)
    for block in blocks:
        for instruction in block.code:
            for result in instruction.results:
                inputs[result] += instruction.args
            if isinstance(instruction, RecursiveCall):
                for param, arg in zip(instruction.entry.params, instruction.args, strict=True):
                    inputs[param].append(arg)
        if len(block.targets) == 1:
            for param, arg in zip(block.targets[0].params, block.args, strict=True):
                inputs[param].append(arg)
    return inputs


def closure(
    start: Iterable[Operand], neighbours: Callable[[Register], Iterable[Operand] | None]
) -> set[Register]:
    """Return the registers that can be reached from `start` by following `neighbours` any number of times."""
    found: set[Register] = set()
    pending = list(start)
    while pending:
        operand = pending.pop()
        if isinstance(operand, Register) and operand not in found:
            found.add(operand)
            pending += neighbours(operand) or ()
    return found


def _drop_unused(blocks: list[CodeBlock]) -> None:
    wanted = [
        arg for block in blocks for step in block.code if not isinstance(step, _PURE) for arg in step.args
    ]
    wanted += [block.args[0] for block in blocks if len(block.targets) == 2]
    used = closure(wanted, inputs_of_registers(blocks).get)
    for block in blocks:
        block.code = [step for step in block.code if not isinstance(step, _PURE) or step.results[0] in used]
        if len(block.targets) == 1:
            pairs = zip(block.targets[0].params, block.args, strict=True)
            block.args = tuple(arg for param, arg in pairs if param in used)
    for block in blocks[1:]:
        block.params = [param for param in block.params if param in used]


def _joined(blocks: list[CodeBlock]) -> list[CodeBlock]:
    """Join each block to the block before it, if only that one leads to it. This works from the end backwards."""
    entries = Counter(target for block in blocks for target in block.targets)
    order = {block: place for place, block in enumerate(blocks)}
    gone: set[CodeBlock] = set()
    renamed: dict[Register, Operand] = {}
    for block in reversed(blocks):
        if _has_short_arms(block, entries):
            gone.update(block.targets)
            entries[block.targets[0].targets[0]] -= 1
            _select_in_place_of_branch(block)
        if len(block.targets) == 1 and entries[after := block.targets[0]] == 1 and after is not blocks[-1]:
            between = blocks[order[block] + 1 : order[after]]
            if gone.issuperset(between):  # otherwise the code after a loop could move into it
                renamed.update(zip(after.params, block.args, strict=True))
                gone.add(after)
                _append(block, after)
                block.targets, block.args = after.targets, after.args
                block.site, block.counted = after.site, after.counted
    blocks = [block for block in blocks if block not in gone]

    def final(operand: Operand) -> Operand:
        while isinstance(operand, Register) and operand in renamed:
            operand = renamed[operand]
        return operand

    for block in blocks if renamed else ():
        block.args = tuple(map(final, block.args))
        for instruction in block.code:
            instruction.args = tuple(map(final, instruction.args))
    return blocks


def _append(block: CodeBlock, other: CodeBlock) -> None:
    block.code += other.code
    block.tallies += other.tallies
    block.lines += other.lines
    block.declares += other.declares


def _has_short_arms(block: CodeBlock, entries: Counter[CodeBlock]) -> bool:
    """Whether both arms of a branch are so cheap that a select can replace it, as in `a < n and b < m`."""
    arms = block.targets
    if len(arms) != 2 or block.counted or len(arms[0].targets) != 1 or arms[0].targets != arms[1].targets:
        return False
    return all(
        entries[arm] == 1
        and not (arm.tallies or arm.lines or arm.declares)
        and len(arm.code) <= MOST_SPECULATED
        and all(isinstance(step, _PURE) and not isinstance(step, ActiveLanes | Variable) for step in arm.code)
        for arm in arms
    )


def _select_in_place_of_branch(block: CodeBlock) -> None:
    yes, no = block.targets
    assert block.site is not None
    choices = [
        Compute(block.site, (block.args[0], *pair), (Register(pair[0].dtype),), "select")
        for pair in zip(yes.args, no.args, strict=True)
    ]
    block.code += [*yes.code, *no.code, *choices]
    block.targets, block.args = yes.targets, tuple(choice.results[0] for choice in choices)
