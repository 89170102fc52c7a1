"""Joins the paths of control flow. Where paths meet, each variable gets one type that holds all its values."""

import ast
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from types import FunctionType
from typing import Any, NamedTuple

from gpuedu.simulator.program import CodeBlock, Operand, Register, Site, Undefined
from gpuedu.simulator.python.context import Complaint, Context
from gpuedu.simulator.python.values import NONE, Maybe, Number, Untypable, Value, conform, unify

Variables = dict[str, Value]
_LOOPED_NONE = Complaint(
    "{name} is None before a loop and has a value inside it, and numba-cuda gives a variable one type.",
    "Start it with a number of the right type: the first item, say, or -math.inf for a maximum.",
)


class Path(NamedTuple):
    """A basic block that has no jump or branch yet, and the variables at its end."""

    block: CodeBlock
    variables: Variables


@dataclass(eq=False)
class Form:
    """One compiled form of a function: the types that were inferred for one set of argument types."""

    types: dict[Hashable, Value] = field(default_factory=dict)
    changed: bool = False  # whether a type grew after it had been relied on
    result: Value | None = None
    entry: CodeBlock | None = None  # the function's first block, if it calls itself


@dataclass(eq=False)
class LoopExits:
    breaks: list[Path] = field(default_factory=list)
    continues: list[Path] = field(default_factory=list)


@dataclass(eq=False)
class FunctionFrame:
    """A function that is being read. One that is defined inside another reads the variables of its `parent`."""

    function: FunctionType  # whose globals it reads
    form: Form
    locals: frozenset[str]
    live: Mapping[ast.stmt, frozenset[str]]  # for each loop, the variables that outlast a turn
    variables: Variables
    scope: str  # how pictures name it; empty for the kernel
    hidden: bool  # whether its lines count as the line that called it
    parent: "FunctionFrame | None" = None
    loops: list[LoopExits] = field(default_factory=list)
    returns: list[Path] = field(default_factory=list)
    refused: set[str] = field(default_factory=set)  # the variables whose assignment had no meaning


class Mark(NamedTuple):
    """A point in the writing of the program. `take_back` removes all that was written after it."""

    block: CodeBlock
    blocks: int
    lengths: tuple[int, ...]  # of the block's lists


def _facts(value: Value) -> object:
    """What the reading of a loop relies on: a variable's type, and what messages and costs say of it."""
    if isinstance(value, Number):
        return value.key, bool(value.cause), value.power_of_two, bool(value.complaint)
    return value.key


class Flow(Context):
    frame: FunctionFrame

    def at(self, node: ast.expr | ast.stmt) -> None:
        if not self.frame.hidden:
            self.site = Site(self.frame.function.__code__.co_filename, node.lineno)

    def here(self, **more: Value) -> Path:
        return Path(self.block, self.frame.variables | more)

    def follow(self, block: CodeBlock, variables: Variables) -> None:
        """Go on in a new block."""
        self.enter(block)
        self.frame.variables = dict(variables)

    def _lists(self) -> tuple[list[Any], ...]:
        return self.block.code, self.block.tallies, self.block.lines, self.block.declares

    def mark(self) -> Mark:
        return Mark(self.block, len(self.blocks), tuple(map(len, self._lists())))

    def take_back(self, mark: Mark) -> None:
        self.block = mark.block
        self.block.targets, self.block.args, self.block.counted = (), (), False
        del self.blocks[mark.blocks :]
        for each, length in zip(self._lists(), mark.lengths, strict=True):
            del each[length:]

    def grown(self, place: Hashable, values: Iterable[Value]) -> Value:
        """Widen the type at `place` so that it also holds `values`, and return it.

        As in Numba, a type never shrinks.
        """
        types = self.frame.form.types
        known = types.get(place)
        types[place] = reduce(unify, values) if known is None else reduce(unify, values, known)
        return types[place]

    def settled(self, node: ast.expr, value: Value) -> Value:
        """An expression's value, in a type that also holds what it gave in the earlier readings."""
        if not isinstance(value, Number) or value.literal:
            return value
        like = self.grown(node, [value])
        if not isinstance(like, Number) or like.dtype == value.dtype:
            return value
        return like.rebuilt(iter([self.convert(value.operand, like.dtype)]))

    def meet(self, place: Hashable, paths: Sequence[Path]) -> None:
        """Go on from where some paths meet."""
        if len(paths) == 1 and paths[0].block is self.blocks[-1]:
            self.block, self.frame.variables = paths[0].block, dict(paths[0].variables)
            return
        variables, differing = Variables(), Variables()
        for name in dict.fromkeys(name for path in paths for name in path.variables):
            values = [path.variables.get(name) for path in paths]
            given = [value for value in values if value is not None]
            if all(value is given[0] for value in values):
                variables[name] = given[0]
            else:
                differing[name] = self.grown((place, name), given).blank()
        self.follow(self.gather(paths, differing), variables | differing)

    def gather(self, paths: Sequence[Path], wanted: Variables, *more: Operand) -> CodeBlock:
        """End each path with a jump to one block, whose parameters hold the `wanted` variables, and `more`."""
        target = CodeBlock([operand for value in wanted.values() for operand in value.operands()])  # type: ignore[misc]
        for block, variables in paths:
            self.block, args = block, list[Operand]()
            if block not in self.entered:
                self.enter(block)
            for name, like in wanted.items():
                if name in variables and not isinstance(like, Untypable):
                    args += conform(self, variables[name], like).operands()
                else:
                    args += [
                        self.add(Undefined(self.site, (), (Register(o.dtype),), name))[0]
                        for o in like.operands()
                    ]
            self.jump(target, (*args, *more))
        return target

    def loop_variables(self, loop: ast.stmt, names: Iterable[str]) -> Variables:
        """New values for the variables that a loop assigns to, as they are at the start of any turn."""
        variables, types = self.frame.variables, self.frame.form.types
        for name in names:
            if name in variables:
                like = self.grown((loop, name), [variables[name]])
                if variables[name] is NONE and isinstance(like, Maybe):
                    types[loop, name] = replace(like, complaint=_LOOPED_NONE)
        return {name: types[loop, name].blank() for name in sorted(names) if (loop, name) in types}

    def loop_ends(
        self, loop: ast.stmt, names: Iterable[str], carried: Variables, paths: Sequence[Path]
    ) -> bool:
        """Whether the variables at the end of a turn fit those at its start. If not, the function is read again."""
        fits = True
        for name in names:
            if values := [path.variables[name] for path in paths if name in path.variables]:
                like = self.grown((loop, name), values)
                fits = fits and name in carried and _facts(like) == _facts(carried[name])
        self.frame.form.changed |= not fits
        return fits
