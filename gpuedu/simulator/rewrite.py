"""Recompiles a kernel's source with hooks: loops count their turns, branches log which way they went, and
arithmetic follows numba-cuda's types. Line numbers stay as they were.
"""

import ast
import copy
import itertools
import linecache
from collections.abc import Iterable, Iterator
from functools import lru_cache
from types import CodeType, FunctionType
from typing import Any

from gpuedu.simulator.scalars import OPERATORS, uint64
from gpuedu.simulator.threads import NotCovered, now

_OPERATOR_NAMES = {
    ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.FloorDiv: "floordiv",
    ast.Mod: "mod", ast.Pow: "pow", ast.LShift: "lshift", ast.RShift: "rshift", ast.BitAnd: "and_",
    ast.BitOr: "or_", ast.BitXor: "xor", ast.USub: "neg", ast.UAdd: "pos", ast.Invert: "invert",
}  # fmt: skip
_REFUSED = {
    ast.List: "a list", ast.ListComp: "a list comprehension", ast.Dict: "a dict", ast.Set: "a set",
    ast.DictComp: "a dict comprehension", ast.SetComp: "a set comprehension", ast.JoinedStr: "an f-string",
    ast.GeneratorExp: "a generator expression", ast.Yield: "yield", ast.Try: "try", ast.With: "with",
    ast.Import: "import", ast.ImportFrom: "import", ast.Global: "global", ast.ClassDef: "a class",
}  # fmt: skip
_TURNS_AT_A_TIME = 256  # then other threads get to run: this one may be waiting for them


def _loop(items: Iterable[Any] | None) -> Iterator[Any]:
    thread = now.thread
    block, outer = thread.block, thread.turn
    try:
        for turn, item in enumerate(itertools.repeat(None) if items is None else items, 1):
            thread.turn = hash((outer, turn))
            block.turns_left -= 1
            if block.turns_left < 0:
                block.give_up(thread)
            if not turn % _TURNS_AT_A_TIME:
                block.pause(thread)
            yield item
    finally:
        thread.turn = outer


def _branch(condition: Any) -> bool:
    thread, taken = now.thread, bool(condition)
    if thread.launch.counting:
        thread.log[thread.site(), thread.turn, None, None, 0] += (thread.lane, taken)
    return taken


_HOOKS = {**OPERATORS, "uint64": uint64, "loop": _loop, "branch": _branch}
HOOKS = {f"__{name}__": hook for name, hook in _HOOKS.items()}


def _hook(name: str, at: ast.AST, *args: ast.expr) -> ast.expr:
    return ast.copy_location(ast.Call(ast.Name(f"__{name}__", ast.Load()), list(args), []), at)


class _ControlFlow(ast.NodeTransformer):
    def visit_If(self, node: ast.If) -> ast.AST:
        self.generic_visit(node)
        node.test = _hook("branch", node.test, node.test)
        return node

    def visit_For(self, node: ast.For) -> ast.AST:
        self.generic_visit(node)
        node.iter = _hook("loop", node.iter, node.iter)
        return node

    def visit_While(self, node: ast.While) -> list[ast.stmt]:
        self.generic_visit(node)
        ended = f"__ended_{node.lineno}__"
        template = (
            f"{ended} = False\nfor __turn__ in __loop__(None):\n if 0: pass\n else: {ended} = True; break"
        )
        start, loop, after = statements = ast.parse(f"{template}\nif {ended}: pass").body
        for made in itertools.chain(*map(ast.walk, statements)):
            ast.copy_location(made, node.test)
        assert isinstance(loop, ast.For) and isinstance(loop.body[0], ast.If) and isinstance(after, ast.If)
        loop.body[0].test = _hook("branch", node.test, node.test)
        loop.body += node.body
        after.body += node.orelse
        return [start, loop, after] if node.orelse else [loop]


class _Arithmetic(ast.NodeTransformer):
    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        name = _OPERATOR_NAMES.get(type(node.op))
        return _hook(name, node, node.left, node.right) if name else node

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        self.generic_visit(node)
        name = _OPERATOR_NAMES.get(type(node.op))
        return (
            _hook(name, node, node.operand) if name and not isinstance(node.operand, ast.Constant) else node
        )

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        too_big_for_int64 = type(node.value) is int and node.value >= 2**63
        return _hook("uint64", node, node) if too_big_for_int64 else node

    def visit_AugAssign(self, node: ast.AugAssign) -> Any:
        self.generic_visit(node)
        if type(node.op) not in _OPERATOR_NAMES:
            return node
        steps: list[ast.stmt] = []
        target: Any = node.target
        for part in ("value", "slice"):  # in a[f()] += 1, f is called once
            if hasattr(target, part) and not isinstance(getattr(target, part), ast.Slice):
                steps.append(ast.Assign([ast.Name(f"__{part}__", ast.Store())], getattr(target, part)))
                setattr(target, part, ast.Name(f"__{part}__", ast.Load()))
        old = copy.copy(target)
        old.ctx = ast.Load()
        steps.append(ast.Assign([target], _hook(_OPERATOR_NAMES[type(node.op)], node, old, node.value)))
        return [ast.copy_location(step, node) for step in steps]


def _refuse_what_numba_does(tree: ast.FunctionDef) -> None:
    nodes = [node for statement in tree.body for node in ast.walk(statement)]
    for node in nodes:
        if type(node) in _REFUSED and not isinstance(getattr(node, "ctx", None), ast.Store):
            raise NotCovered(
                f"{tree.name}, line {node.lineno}: the simulator does not cover {_REFUSED[type(node)]} "  # type: ignore
                "in a kernel. Use numbers, tuples, plain loops and cuda.local.array."
            )


def nested(code: CodeType) -> Iterator[CodeType]:
    """A code object, and those of the functions defined inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested(constant)


def _compile(tree: ast.FunctionDef, file: str) -> CodeType:
    module = compile(ast.fix_missing_locations(ast.Module([tree], [])), file, "exec", dont_inherit=True)
    return next(c for c in module.co_consts if isinstance(c, CodeType) and c.co_name == tree.name)


def _outline(code: CodeType) -> set[Any]:
    """The names and numbers in some code: enough to notice that its file has been edited since."""
    found: set[Any] = set()
    for part in nested(code):
        found.update(part.co_names, part.co_varnames, part.co_freevars, part.co_cellvars)
        found.update(c for c in part.co_consts if isinstance(c, int | float))
    return found


@lru_cache(maxsize=32)
def _definitions(source: str) -> dict[tuple[str, int], ast.FunctionDef]:
    functions = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.FunctionDef))
    return {(f.name, min(node.lineno for node in (f, *f.decorator_list))): f for f in functions}


@lru_cache(maxsize=1024)
def _rewritten(code: CodeType, file: str, exact: bool) -> CodeType | None:
    try:
        found = _definitions("".join(linecache.getlines(file))).get((code.co_name, code.co_firstlineno))
        if found is None or _outline(_compile(found, file)) != _outline(code):
            return None
    except SyntaxError:
        return None
    tree = copy.deepcopy(found)
    if exact:
        _refuse_what_numba_does(tree)
        _Arithmetic().visit(tree)
    return _compile(_ControlFlow().visit(tree), file)


def rewritten(function: FunctionType, exact: bool) -> CodeType | None:
    """The function's code with hooks, reading its closure as globals; None if its source cannot be found."""
    code = function.__code__
    linecache.lazycache(code.co_filename, function.__globals__)
    return _rewritten(code, code.co_filename, exact)
