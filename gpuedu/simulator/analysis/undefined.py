"""Finds uses of undefined values: variables that were never assigned, and shuffles from a lane that took no part.

It is harmless, and common, to hold such a value. It becomes a fault when it reaches memory, an address or a branch.
So each register that may hold one gets a companion register, which is called its blame. The companion is 0 if the
value is defined, and otherwise the number of the instruction that made it undefined.
"""

from collections import defaultdict
from functools import partial

import numpy as np

from gpuedu.simulator.builder import KernelBuilder
from gpuedu.simulator.executor.events import Listener
from gpuedu.simulator.executor.lanes import Lanes
from gpuedu.simulator.executor.state import Blocks
from gpuedu.simulator.findings import Finding, Occurrences, Report, finding
from gpuedu.simulator.operations import Values
from gpuedu.simulator.program import (
    BOOL,
    INT32,
    Compute,
    KernelInstruction,
    KernelProgram,
    MemoryAccess,
    Operand,
    Register,
    RequireDefined,
    Undefined,
    Variable,
    WarpOperation,
)
from gpuedu.simulator.tidying import closure

_DEFINED = np.int32(0)


def _is_shuffle(instruction: KernelInstruction) -> bool:
    return isinstance(instruction, WarpOperation) and instruction.op == "shuffle"


def follow_undefined_values(program: KernelProgram) -> None:
    """Add the companions to a program, and a `RequireDefined` wherever one must be 0."""
    causes = [step for step in program.instructions() if isinstance(step, Undefined) or _is_shuffle(step)]
    if not causes:
        return
    outputs: dict[Register, list[Register]] = defaultdict(list)
    for block in program.blocks:
        flows = [(step.args, step.results) for step in block.code if not isinstance(step, MemoryAccess)]
        if len(block.targets) == 1:
            flows += [
                ((arg,), (param,)) for arg, param in zip(block.args, block.targets[0].params, strict=True)
            ]
        for args, results in flows:
            for arg in args:
                if isinstance(arg, Register):
                    outputs[arg] += results
    doubtful = closure([result for step in causes for result in step.results], outputs.get)
    _Follower(program, causes, doubtful).rewrite()


class _Follower(KernelBuilder):
    """Rewrites a program so that it also computes the companion of each `doubtful` register."""

    def __init__(
        self, program: KernelProgram, causes: list[KernelInstruction], doubtful: set[Register]
    ) -> None:
        super().__init__(program.site)
        self._program, self._causes = program, causes
        self._numbers = {cause: np.int32(k) for k, cause in enumerate(causes, 1)}
        params = [param for block in program.blocks for param in block.params if param in doubtful]
        self._blame: dict[Register, Operand] = {param: Register(INT32) for param in params}

    def rewrite(self) -> None:
        blocks = self._program.blocks
        for self.block in blocks:
            block = self.block
            code, block.code, lines = block.code, [], list(block.lines)
            for step in code:
                self.site = step.site
                self._follow(step)
            block.lines = lines  # `add` has appended the barriers a second time, so restore the lines
            if len(block.targets) == 2:
                assert block.site is not None
                self.site = block.site
                self._require(block.args, "a branch")
            elif block.targets:
                pairs = zip(block.args, block.targets[0].params, strict=True)
                block.args += tuple(self._of(arg) for arg, param in pairs if param in self._blame)
        for block in blocks:
            block.params += [self._blame[param] for param in block.params if param in self._blame]  # type: ignore[misc]

    def _of(self, *operands: Operand) -> Operand:
        """Return the companion of a value that is computed from `operands`. It is undefined if any of them is."""
        found = [self._blame[each] for each in operands if isinstance(each, Register) and each in self._blame]
        while len(found) > 1:
            found.append(self.compute("maximum", INT32, found.pop(), found.pop()))
        return found[0] if found else _DEFINED

    def _require(self, operands: tuple[Operand, ...], use: str) -> None:
        if (blame := self._of(*operands)) is not _DEFINED:
            self.add(RequireDefined(self.site, (blame,), (), use, self._causes))

    def _follow(self, step: KernelInstruction) -> None:
        args, results = step.args, step.results
        if isinstance(step, MemoryAccess):
            self._require(args[: 2 + 3 * step.axes], "an index")
            self._require(args[2 + 3 * step.axes :], "memory")
            self.add(step)
        elif _is_shuffle(step):  # shuffle the companion too, so that it follows its value to the other lane
            step.args, step.results = (*args, self._of(*args[2:])), (*results, Register(INT32))
            self._blame[step.results[-1]] = self.add(step)[-1]
            blame = self.compute(
                "select", INT32, results[0], self._of(step.results[-1], args[1]), self._numbers[step]
            )
            self._blame.update(dict.fromkeys(results[1:], blame))
        else:
            self.add(step)
            if results and not isinstance(step, Variable):
                blame = self._numbers[step] if isinstance(step, Undefined) else self._after(step)
                self._blame.update(dict.fromkeys(results if blame is not _DEFINED else (), blame))

    def _after(self, step: KernelInstruction) -> Operand:
        """Return the companion of an instruction's result.

        A select is defined if the side that it chooses is. An integer times 0, or `&` with 0, is always defined.
        """
        args, op = step.args, step.op if isinstance(step, Compute) else ""
        if not any(isinstance(arg, Register) and arg in self._blame for arg in args):
            return _DEFINED
        if op == "select":
            chosen = self.compute("select", INT32, args[0], self._of(args[1]), self._of(args[2]))
            return self.compute("maximum", INT32, chosen, self._of(args[0]))
        blame = self._of(*args)
        for arg in args if op in ("mul", "and") and args[0].dtype.kind in "biu" else ():
            is_zero = self.compute("eq", BOOL, arg, arg.dtype.type(0))
            blame = self.compute("select", INT32, is_zero, self._of(arg), blame)
        return blame


class UndefinedUses(Listener):
    def __init__(self, blocks: Blocks, report: Report) -> None:
        self._blocks, self._report = blocks, report

    def used_undefined(self, instruction: RequireDefined, causes: Values, lanes: Lanes) -> None:
        describe = partial(self._describe, instruction, lanes, lanes.pick(causes))
        self._report(
            ("undefined", instruction.site), Occurrences(self._blocks.launch.tick(), lanes.flat, describe)
        )

    def _describe(self, instruction: RequireDefined, lanes: Lanes, causes: np.ndarray, k: int) -> Finding:
        who, cause = self._blocks.who(lanes.flat[k]), instruction.causes[causes[k] - 1]
        if isinstance(cause, Undefined):
            origin = f"{cause.name}, which this thread never gave a value"
            remedy = f"Give {cause.name} a first value before the branch or the loop that assigns it."
        else:
            assert isinstance(cause, WarpOperation)
            origin = f"{cause.name} at line {cause.site.line}, from a lane that is absent or outside the mask"
            remedy = (
                "A GPU may give any bits for such a lane. Make the block a whole number of warps, in which the threads "
                "with no item offer the operator's identity; or use the value only where its lane took part."
            )
        message = f"in {who}, an undefined value reaches {instruction.use}. It came from {origin}."
        return finding("undefined", instruction.site, message, remedy, threads=(who,))
