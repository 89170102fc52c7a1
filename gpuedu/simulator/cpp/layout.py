"""Finds the order of a function's basic blocks, and its loops.

Without optimization, clang keeps the blocks in the order of the source, and gives them names such as "if.then".
"""

from collections import defaultdict
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gpuedu.simulator.cpp.llvm import LlvmFunction, LlvmInstruction, LlvmOperand, not_covered, number_type
from gpuedu.simulator.program import BOOL, Site

Blocks = dict[str, list[LlvmInstruction]]


class LoopSpan(NamedTuple):
    last: str  # the label of its last block
    site: Site | None
    assigned: tuple[str, ...]  # the addresses that it stores to


class Outline(NamedTuple):
    blocks: Blocks
    loops: dict[str, LoopSpan]  # by the label of the first block


@lru_cache(maxsize=256)
def outline(function: LlvmFunction) -> Outline:
    blocks = _with_one_test_for_each_if(function.blocks)
    labels = list(blocks)
    places = {label: place for place, label in enumerate(labels)}
    edges = [(places[label], places[target]) for label, code in blocks.items() for target in _targets(code)]
    latches = {target: source for source, target in edges if target <= source}
    lasts: dict[int, int] = {}
    for head in sorted(latches, reverse=True):  # loops made with `goto` may overlap, and are made to nest
        lasts[head] = max([latches[head], *(last for inner, last in lasts.items() if inner <= latches[head])])
        if any(source < head < target <= lasts[head] for source, target in edges):
            raise not_covered("a jump into the middle of a loop")
    loops = {}
    for head, last in lasts.items():
        code = (each for label in labels[head : last + 1] for each in blocks[label])
        stored = (each.operands[1].value for each in code if each.opcode == "store")
        assigned = tuple(dict.fromkeys(address for address in stored if isinstance(address, str)))
        loops[labels[head]] = LoopSpan(labels[last], blocks[labels[latches[head]]][-1].site, assigned)
    return Outline(blocks, loops)


def _targets(code: list[LlvmInstruction]) -> list[str]:
    return code[-1].words if code[-1].opcode in ("br", "switch") else []


def _with_one_test_for_each_if(given: Blocks) -> Blocks:
    """Rewrite `if (a && b)`, for which clang writes several branches, so that the costs count one branch."""
    blocks: Blocks = {}
    sources: dict[str, list[str]] = defaultdict(list)  # the blocks so far that lead to each one still to come
    for label, code in given.items():
        own = sources.pop(label, [])
        if label.startswith("if.then") and own:
            # The last test that leads here leads otherwise to the `else`, or past the `if`.
            others = [
                target
                for name in own
                for target in _targets(blocks[name])
                if target != label and target not in blocks
            ]
            tests = list(dict.fromkeys([*own, *sources[others[-1]]])) if others else []
            if len(tests) > 1:
                _join_tests(blocks, tests, label, others[-1])
        blocks[label] = code
        for target in _targets(code):
            sources[target].append(label)
    return blocks


def _join_tests(blocks: Blocks, tests: list[str], then: str, otherwise: str) -> None:
    """Make the `tests` of one condition all lead to a new block, which has the only branch to `then` or `otherwise`.

    Each way out of a test gets an empty block, so that a phi in the new block can tell which way was taken.
    """
    flag, test, site = number_type(BOOL), f"test of {then}", blocks[tests[0]][-1].site
    outcome = LlvmInstruction("phi", f"%{test}", flag)
    for name in tests:
        *code, branch = blocks[name]
        edges = {target: f"from {name} to {target}" for target in branch.words if target in (then, otherwise)}
        blocks[name] = [*code, replace(branch, words=[edges.get(target, target) for target in branch.words])]
        outcome.words += edges.values()
        outcome.operands += [LlvmOperand(flag, np.bool_(target == then)) for target in edges]
    blocks |= {edge: [LlvmInstruction("br", words=[test])] for edge in outcome.words}
    branch = LlvmInstruction(
        "br", "", flag, [LlvmOperand(flag, outcome.result)], [then, otherwise], site=site
    )
    blocks[test] = [outcome, branch]
