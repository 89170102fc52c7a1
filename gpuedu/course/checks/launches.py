"""The probes of a kernel's check. They run beside the answer, simulate one launch, and give plain data."""

import contextlib
import copy
import inspect
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from gpuedu.course.checks import budgets, cpp_kernels
from gpuedu.course.checks.cases import KernelCall
from gpuedu.course.checks.operators import public
from gpuedu.course.judging.compare import exactly
from gpuedu.course.judging.json_values import Aside
from gpuedu.simulator import host, limits
from gpuedu.simulator.executor import schedules
from gpuedu.simulator.executor.events import Accessed, Listener
from gpuedu.simulator.executor.lanes import Lanes, Values
from gpuedu.simulator.executor.state import Blocks
from gpuedu.simulator.findings import Finding
from gpuedu.simulator.front_ends import ForeignKernel
from gpuedu.simulator.launching import Prepared
from gpuedu.simulator.program import READ, CodeBlock, Variable
from gpuedu.simulator.python.outside import python_function
from gpuedu.simulator.run import Run
from gpuedu.simulator.simulation import Simulation

# In the order in which to mend them, since one that is higher up can be the cause of those below it.
BUGS = {
    "launch": "a launch that a GPU would refuse",
    "step-limit": "a kernel that never ends",
    "divergent-barrier": "a barrier that not every thread reaches",
    "out-of-bounds": "an index out of bounds",
    "misaligned": "an access that is not aligned",
    "race": "a race between threads",
    "uninitialized": "a read of memory that was never written",
    "undefined": "a use of an undefined value",
    "compile": "code that would not compile for a GPU",
}
# The schedules. Any other is the number of the atomic at which a warp is held back.
IN_STEP, REVERSED, SHUFFLED = -1, -2, -3
# The loop turns of a block, and more for each item of the arguments, after which a stray access ends a launch.
_TURNS, _TURNS_PER_ITEM = 20_000, 20
_TOO_SMALL = "If that index is right, the array is too small for the sizes that the sheet allows."
_MISPLACED = "If that thread does have work to do here, the mistake is where the index is computed."


def observe(
    answer: Any, call: KernelCall, schedule: int, costs: Sequence[str], turns: int = 0
) -> tuple[Any, ...]:
    """The fields of a `verdicts.Observation`. `turns` is a limit on loop turns in place of the usual one."""
    prepared, args, run, done = _launched(answer, call, schedule, most_turns=turns)
    findings = [*_by_urgency(run.findings), *(each for each in run.warnings if each.kind == "compile")]
    changed = {
        place: arg
        for place, arg in enumerate(args)
        if isinstance(arg, np.ndarray) and not exactly(arg, _plain(call.args[place]))
    }
    can_matter = done is not None and schedules.order_can_matter(done.launch.executable)
    atomics = schedules.atomics_of(prepared.program) if can_matter else []
    instructions = sum(len(block.code) for block in prepared.program.blocks)
    words = (
        _report(findings),
        _argument_names(answer, len(args)),
        [(atomic.update, f"line {atomic.site.line}: {atomic.site.source}") for atomic in atomics],
        {name: budgets.blame(name, run, done.ledger if done else None, prepared.program) for name in costs},
    )
    return (
        list(dict.fromkeys(finding.kind for finding in findings)),
        sorted(set(map(_outline, findings))),
        all(_is_about_an_index(each) and each.space != "shared" for each in findings),
        can_matter,
        changed,
        {name: getattr(run.costs, name) for name in (*costs, "working_blocks")}
        | {"work": done.grid.work if done else 0, "instructions": instructions},
        Aside(words),
    )


def writers(answer: Any, call: KernelCall, schedule: int, place: int) -> tuple[Any, ...]:
    """The block, the thread and the line that last wrote each item of an argument, or -1.

    After those come the text of the lines, and all the numbers that are written out in the kernel.
    """
    last = np.full((3, call.args[place].size), -1, np.int32)
    lines: dict[int, str] = {}
    program = _launched(
        answer, call, schedule, lambda blocks, args: LastWriters(blocks, args[place], last, lines)
    )[0].program
    operands = (arg for each in (*program.blocks, *program.instructions()) for arg in each.args)  # type: ignore[attr-defined]
    constants = {arg.item() for arg in operands if isinstance(arg, np.integer | np.floating)}
    return last.reshape(3, *call.args[place].shape), lines, list(constants)


def outcomes(answer: Any, call: KernelCall) -> list[tuple[int, bool, str, int]]:
    """Each way that a test has gone, for any thread: its line, whether it held, the line's text, and its number."""
    listener = BranchOutcomes()
    tests = _launched(answer, call, IN_STEP, lambda blocks, args: listener)[0].program.blocks
    return [
        (test.site.line, held, test.site.source, number)
        for number, test in enumerate(tests)
        for held in (True, False)
        if test.site and (test, held) in listener.seen
    ]


def first_nan(answer: Any, call: KernelCall) -> tuple[str, int, str] | None:
    """The first variable that is given a NaN, with the number and the text of that line."""
    listener = FirstNan()
    _launched(answer, call, IN_STEP, lambda blocks, args: listener)
    return listener.found


def picture(answer: Any, call: KernelCall, cost: str, item: Sequence[Any]) -> object:
    """Only what the feedback is about: the worst request for a cost, the first bug, or who wrote a wrong item.

    `item` is empty, or an argument's name followed by an index into it.
    """
    from gpuedu.views.runs.summary import step_picture, writer_picture

    with _arguments(answer, call, copy.deepcopy(call.args)) as args:
        run = public("simulate")(answer, call.grid, call.block, *args, step_limit=_turns(call))
    lines = run.costs.lines
    if cost == "efficiency":
        return max(lines, key=lambda line: line.fetched_bytes - line.useful_bytes).worst_global
    if cost == "bank_conflicts":
        return max(lines, key=lambda line: line.bank_conflicts).worst_shared
    if item and not run.findings and (scene := writer_picture(run, item[0], item[1:])):
        return scene
    return step_picture(run, None if cost else next(iter(_by_urgency(run.findings)), None))


Watcher = Callable[[Blocks, list[Any]], Listener]  # for a batch of blocks, given the launch's arguments


class BranchOutcomes(Listener):
    """Notes which ways each test goes."""

    def __init__(self) -> None:
        self.seen: set[tuple[CodeBlock, bool]] = set()
        self._arms: dict[CodeBlock, tuple[CodeBlock, bool]] = {}

    def branched(self, block: CodeBlock, lanes: Lanes, parts: tuple[Lanes | None, Lanes | None]) -> None:
        self.seen |= {(block, held) for held, part in zip((True, False), parts, strict=True) if part}

    def ran(self, block: CodeBlock, lanes: Lanes) -> None:
        """A conditional expression has no event of its own, so its outcome shows in the arm that runs."""
        if block in self._arms:
            self.seen.add(self._arms[block])
        if len(block.targets) == 2 and not block.counted:
            self._arms |= {arm: (block, not k) for k, arm in enumerate(block.targets)}


class FirstNan(Listener):
    """Notes the first assignment of a NaN."""

    def __init__(self) -> None:
        self.found: tuple[str, int, str] | None = None

    def assigned(self, variable: Variable, values: Sequence[Values], lanes: Lanes) -> None:
        floats = (each for each in values if each.dtype.kind == "f")
        if not self.found and any(np.isnan(lanes.pick(each)).any() for each in floats):
            self.found = variable.name, variable.site.line, variable.site.source


class LastWriters(Listener):
    """Notes who writes each item of one array."""

    def __init__(self, blocks: Blocks, array: np.ndarray, last: np.ndarray, lines: dict[int, str]) -> None:
        self._blocks, self._array, self._last, self._lines = blocks, array, last, lines

    def accessed(self, event: Accessed) -> None:
        allocation, site = event.memory.allocation, event.instruction.site
        if event.instruction.kind == READ or not allocation or allocation.root is not self._array:
            return
        lanes = event.lanes
        items = lanes.pick(event.positions) * event.unit // self._array.itemsize
        self._last[:, items] = self._blocks.numbers[lanes.rows], lanes.columns, np.full(len(items), site.line)
        self._lines[site.line] = site.source


def _launched(
    answer: Any, call: KernelCall, schedule: int, watcher: Watcher | None = None, most_turns: int = 0
) -> tuple[Prepared, list[Any], Run, Simulation | None]:
    """A launch on copies of the arguments, and those copies.

    A check's time is over long before the simulator's own limit on loop turns, and its findings are then lost.
    So a long loop is stopped early, and gets the full limit only if it has made no stray access.
    """
    for turns in (most_turns,) if most_turns else (_turns(call), None):
        args = [_plain(arg) for arg in copy.deepcopy(call.args)]
        with _arguments(answer, call, args) as given:
            prepared = Prepared(
                answer, call.grid, call.block, given, step_limit=turns, shown=watcher is not None
            )
            if prepared.fatal:
                return prepared, args, prepared.run_of(prepared.fatal, None), None
            done = _simulation(prepared, schedule)
            if watcher:
                _watch(done, watcher, args)
            run = prepared.run_of(done.run().findings, done)
        if done.stopped and done.stopped.trap:
            raise prepared.error(done.stopped, run)
        kinds = {finding.kind for finding in run.findings}
        if "step-limit" not in kinds or kinds & {"out-of-bounds", "uninitialized"}:
            break
    return prepared, args, run, done


@contextlib.contextmanager
def _arguments(answer: Any, call: KernelCall, args: Sequence[Any]) -> Iterator[Sequence[Any]]:
    """What one launch is given. A C++ kernel also gets sizes, and leaves its `__device__` variables as they were."""
    if isinstance(answer, ForeignKernel):
        with answer.variables_kept():
            yield cpp_kernels.arguments(answer.parameter_names, args, call.sizes, call.usual)
    else:
        yield args


def _watch(simulation: Simulation, watcher: Watcher, args: list[Any]) -> None:
    others = simulation.grid.listen
    simulation.grid.listen = lambda blocks: [*others(blocks), watcher(blocks, args)]


def _simulation(prepared: Prepared, schedule: int) -> Simulation:
    geometry = prepared.geometry
    limits.require_small_enough(geometry)
    if schedule == IN_STEP:
        return prepared.simulation(prepared.allocations, costs=True)
    blocks = list(range(geometry.blocks))
    order = None if schedule == SHUFFLED else blocks[::-1] if schedule == REVERSED else blocks
    simulation = prepared.simulation(prepared.allocations, seed=1, order=order, quiet=True)
    if schedule != SHUFFLED:
        held = None if schedule == REVERSED else schedules.atomics_of(prepared.program)[schedule]
        simulation.grid.follow(schedules.Schedule(together=held is not None, held=held))
    return simulation


def _turns(call: KernelCall) -> int:
    return _TURNS + _TURNS_PER_ITEM * call.items


def _plain(arg: Any) -> Any:
    return arg.array if isinstance(arg, host.DeviceArray) else arg


def _report(findings: Sequence[Finding]) -> str:
    lines = [repr(finding) for finding in findings[:1]]
    other = next((each for each in findings if each.kind != findings[0].kind), None)
    if findings and _is_about_an_index(findings[0]):
        is_own = findings[0].kind == "out-of-bounds" and findings[0].space in ("shared", "local")
        lines.append(_TOO_SMALL if is_own else _MISPLACED)
    if other and findings[0].kind == "step-limit":
        lines.append(f"Before it was stopped, there was this too:\n{other!r}")
    elif other:
        lines.append(
            f"Mend that first. There is also {BUGS.get(other.kind, other.kind)}, which may go with it."
        )
    return "\n".join(lines)


def _argument_names(answer: Any, count: int) -> list[str]:
    if isinstance(answer, ForeignKernel):
        return answer.parameter_names[:count]
    function = python_function(answer)
    names = inspect.getargs(function.__code__).args if function else []
    return [*names, *(f"argument {place + 1}" for place in range(len(names), count))]


def _is_about_an_index(finding: Finding) -> bool:
    """Whether it is an access out of bounds, or two plain writes to one place."""
    return finding.kind == "out-of-bounds" or [each.kind for each in finding.accesses] == ["write", "write"]


def _outline(finding: Finding) -> str:
    """A bug without the names and the lines: its kind, the memory that it is in, and the accesses that make it."""
    return f"{finding.kind} {finding.space} {sorted(access.kind for access in finding.accesses)}"


def _by_urgency(findings: Sequence[Finding]) -> list[Finding]:
    """`findings` are in the order in which they happened.

    Leftovers that were read first, or a value that was read too soon, often make a stray index.
    """
    order = list(BUGS)
    early_reads = {each.space for each in findings if each.kind == "race" and not _is_about_an_index(each)}
    strays = {each.space for each in findings if each.kind == "out-of-bounds"}
    if early_reads == {"shared"} and strays == {"global"}:
        order.insert(order.index("out-of-bounds"), "race")
    elif findings and findings[0].kind == "uninitialized" and not early_reads:
        order.insert(order.index("out-of-bounds"), "uninitialized")
    return sorted(findings, key=lambda each: order.index(each.kind) if each.kind in order else len(order))
