"""Reads statements and functions. A call of a device function is inlined."""

import ast
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from gpuedu.simulator.program import CodeBlock, RecursiveCall, Register, Return, Site
from gpuedu.simulator.python import library, outside, signatures, source
from gpuedu.simulator.python.arithmetic import binary, negated
from gpuedu.simulator.python.context import Refusal
from gpuedu.simulator.python.conversions import INT64
from gpuedu.simulator.python.expressions import OPERATORS, RESULT, Expressions, InnerFunction, not_covered
from gpuedu.simulator.python.flow import Form, FunctionFrame, LoopExits, Path
from gpuedu.simulator.python.liveness import live_in_loops
from gpuedu.simulator.python.outside import DeviceFunction, ModuleOrClass
from gpuedu.simulator.python.values import (
    NONE,
    Builtin,
    Number,
    Static,
    Tuple,
    Value,
    conform,
    present,
    unify,
)

NO_SOURCE = (
    "Python cannot find the source of {name}, and the simulator reads a kernel from its source.",
    "Define it in a notebook's cell or in a file, and not with exec or at the plain prompt. "
    "If its file has been edited since it was imported, import it again.",
)
Paths = list[Path]


class Reader(Expressions):
    """Reads one kernel. `words` maps the ids of some outside objects, such as `engines.vocabulary`, to their values."""

    def __init__(self, site: Site, narrow_bits: bool, debug: bool, words: Mapping[int, Value]) -> None:
        super().__init__(site, narrow_bits, debug)
        self._words = words
        self._forms: dict[Hashable, Form] = {}
        self._reading: list[Form] = []
        # The compiled forms of the functions that call themselves.
        self.recursive: list[tuple[Form, DeviceFunction, dict[str, Value]]] = []

    def lift(self, value: object, name: str) -> Value:
        return self._words.get(id(value)) or outside.lift(self, value, name)

    # Functions.

    def call_function(
        self, callee: DeviceFunction | InnerFunction, args: Sequence[Value], keywords: dict[str, Value]
    ) -> Value:
        function: Any = (
            callee.frame.function
            if isinstance(callee, InnerFunction)
            else outside.python_function(callee.value)
        )
        if isinstance(callee, InnerFunction):
            named = self._parameters(callee, callee.definition, args, keywords, callee.defaults)
            return self._read(callee, named, self._form((callee.definition, self.call_place), named))
        if function is callee.value and function.__module__ != library.__name__:
            message = f"{callee} is a plain Python function, and numba-cuda lets a kernel call only device functions."
            self.warn(message, "Put @cuda.jit(device=True) above its definition.")
        defaults = [self.lift(each, "a default") for each in function.__defaults__ or ()]
        named = self._parameters(callee, self.definition_of(callee), args, keywords, defaults)
        return self.call_with(callee, named)

    def call_with(self, callee: DeviceFunction, named: dict[str, Value]) -> Value:
        """A call of a function from outside, with a value for each of its parameters."""
        overloads, result = signatures.overloads(callee.value), signatures.Parameter()
        if chosen := signatures.choose(overloads, list(named.values())):
            pairs = zip(named.items(), chosen.parameters, strict=True)
            named, result = (
                {name: signatures.conform(self, v, wanted) for (name, v), wanted in pairs},
                chosen.result,
            )
        elif overloads:
            given = ", ".join(map(str, named.values()))
            message = (
                f"the arguments ({given}) do not fit the signature {signatures.signature_of(callee.value)}."
            )
            self.warn(message, "Convert the arrays with .astype, or drop the signature.")
        inlined = options_of(callee.value).get("inline") in (True, "always")
        form = self._form(
            (outside.python_function(callee.value), self.call_place if inlined else None), named
        )
        if result.dtype is not None and not result.ndim:
            form.result = form.result or Number(Register(result.dtype))
        value = (
            self._call_again(callee, named, form)
            if form in self._reading
            else self._read(callee, named, form)
        )
        return signatures.conform(self, value, result)

    def definition_of(self, callee: DeviceFunction) -> source.Definition:
        function: Any = outside.python_function(callee.value)
        code, defaults = function.__code__, function.__defaults__
        self.assumptions.append(lambda: function.__code__ is code and function.__defaults__ is defaults)
        definition = source.definition_of(function)
        if definition is None:
            self.assumptions.append(lambda: False)
            raise Refusal(NO_SOURCE[0].format(name=callee), NO_SOURCE[1])
        return definition

    def _form(self, function: Hashable, named: dict[str, Value]) -> Form:
        return self._forms.setdefault((function, *(value.key for value in named.values())), Form())

    def _parameters(
        self, callee: Value, definition: source.Definition, args: Sequence[Value], keywords: dict[str, Value],
        defaults: Sequence[Value],
    ) -> dict[str, Value]:  # fmt: skip
        """Each parameter's value in a call."""
        own = definition.args
        names = [each.arg for each in (*own.posonlyargs, *own.args)]
        named, every = dict(zip(names, args, strict=False)), names + [each.arg for each in own.kwonlyargs]
        fits = (own.vararg or len(args) <= len(names)) and keywords.keys() <= set(every) - named.keys()
        named |= keywords
        for name, default in zip(reversed(names), reversed(defaults), strict=False):
            if name not in named and isinstance(callee, DeviceFunction):
                message = f"numba-cuda does not use a device function's defaults, so {callee} gets no {name}."
                self.warn(message, "Give every argument in the call.")
            named.setdefault(name, default)
        if not fits or named.keys() != set(every):
            given = f"{len(args)} argument{'s' if len(args) != 1 else ''}" + "".join(
                f", {name}=" for name in keywords
            )
            raise Refusal(
                f"{callee} takes ({ast.unparse(own)}), and got {given}.", "Give it each of those, once."
            )
        return {name: named[name] for name in every} | (
            {own.vararg.arg: Tuple(args[len(names) :])} if own.vararg else {}
        )

    def _read(self, callee: DeviceFunction | InnerFunction, named: dict[str, Value], form: Form) -> Value:
        """Inline a function's body here. Read it again until the types of its variables stop changing."""
        parent = callee.frame if isinstance(callee, InnerFunction) else None
        function: Any = parent.function if parent else outside.python_function(callee.value)  # type: ignore[union-attr]
        definition = callee.definition if isinstance(callee, InnerFunction) else self.definition_of(callee)
        if len(self._reading) > 50:
            raise Refusal(f"{callee} calls itself, with other types each time.", "Write it as a loop.")
        body, caller, site = source.body_of(definition), getattr(self, "frame", None), self.site
        names = frozenset(named).union(*map(source.assigned_in, body))
        hidden, live = function.__module__ == library.__name__, live_in_loops(definition)
        scope = getattr(definition, "name", "lambda") if caller else ""
        mark, warnings = self.mark(), len(self.warnings)
        self._reading.append(form)
        self.scopes.append(scope)
        try:
            while True:
                form.changed = False
                self.frame = frame = FunctionFrame(function, form, names, live, {}, scope, hidden, parent)
                # Numba treats a number as a constant only in the function where it is written.
                for (
                    name,
                    value,
                ) in named.items():
                    self.bind(
                        name,
                        replace(value, fixed=False) if isinstance(value, Number) and not parent else value,
                    )
                returns = [Path(block, {RESULT: NONE}) for block, _ in self.block_of(body)] + frame.returns
                if returns:
                    self.meet(definition, returns)
                    result = frame.variables[RESULT]
                    known, form.result = (
                        form.result,
                        result if form.result is None else unify(form.result, result),
                    )
                    form.changed |= form.entry is not None and (known is None or known.key != form.result.key)
                if not form.changed:
                    break
                self.take_back(mark)
                del self.warnings[warnings:]
        finally:
            self.frame, self.site = caller, site  # type: ignore[assignment]
            self._reading.pop()
            self.scopes.pop()
        if returns:
            return self.checked(result, f"the result of {callee}") if caller else result
        if RESULT in frame.refused and caller:
            raise Refusal
        self.enter(CodeBlock())  # no thread comes back, so nothing leads here
        return NONE

    def _call_again(self, callee: DeviceFunction, named: dict[str, Value], form: Form) -> Value:
        """Write a recursive call. It cannot be inlined, so the function gets basic blocks of its own."""
        if form.entry is None:
            blank = {name: value.blank() for name, value in named.items()}
            form.entry = CodeBlock([operand for value in blank.values() for operand in value.operands()])  # type: ignore[misc]
            self.recursive.append((form, callee, blank))
        if form.result is None:
            raise Refusal(
                f"{callee} calls itself before it has any way to return.", "Put the simplest case first."
            )
        args = [operand for value in named.values() for operand in conform(self, value, value).operands()]
        result = form.result.blank()
        self.add(RecursiveCall(self.site, tuple(args), tuple(result.operands()), form.entry))  # type: ignore[arg-type]
        return result

    def own_blocks(self, form: Form, callee: DeviceFunction, named: dict[str, Value]) -> list[CodeBlock]:
        """The blocks of a function that calls itself."""
        assert form.entry is not None
        self.blocks = []
        self.enter(form.entry)
        value = self._read(callee, named, form)
        self.add(Return(self.site, tuple(conform(self, value, form.result or value).operands()), ()))
        return self.blocks

    # Statements. Each gives the paths that leave it, or None if the current one simply goes on.

    def block_of(self, statements: Sequence[ast.stmt]) -> Paths:
        paths: Paths | None = None
        for node in statements:
            if paths == []:
                break
            if paths:
                self.meet(node, paths)
            paths = self._statement(node)
        return [self.here()] if paths is None else paths

    def _statement(self, node: ast.stmt) -> Paths | None:
        self.at(node)
        if not self.frame.hidden:
            self.block.lines.append(self.site)
        match node:
            case ast.If():
                return self._if(node)
            case ast.For() | ast.While():
                return self._loop(node)
            case ast.Break() | ast.Continue():
                loop = self.frame.loops[-1]
                (loop.breaks if isinstance(node, ast.Break) else loop.continues).append(self.here())
                return []
        self._attempt(
            partial(self._simple, node),
            source.assigned_in(node) | ({RESULT} if isinstance(node, ast.Return) else set()),
        )
        return [] if isinstance(node, ast.Return | ast.Raise) else None

    def _attempt(self, read: Any, assigns: frozenset[str] = frozenset()) -> Any:
        """Read something. If that is refused, return None, and make a thread that comes here end the launch."""
        mark, frame, variables = self.mark(), self.frame, dict(self.frame.variables)
        try:
            return read()
        except Refusal as refusal:
            if refusal.message:
                self.warn(refusal.message, refusal.remedy, refusal.kind)
                self.fatal.append(self.warnings[-1])
            self.take_back(mark)
            frame.variables = {name: value for name, value in variables.items() if name not in assigns}
            frame.refused |= assigns
            cause = self.warnings[-1] if self.warnings else None
            self.site = Site(cause.file, cause.line) if cause else self.site
            self.trap(f"{cause.message} {cause.remedy}" if cause else "this line has no meaning in a kernel.")
            return None

    def _simple(self, node: ast.stmt) -> None:
        match node:
            case ast.Assign(targets, value):
                made = self.expression(value)
                for target in targets:
                    self.assign(target, made)
            case ast.AnnAssign(target, _, value):
                if value is not None:
                    self.assign(target, self.expression(value))
            case ast.AugAssign() if type(node.op) in OPERATORS:
                self._update(node)
            case ast.Expr(ast.Constant()) | ast.Pass() | ast.Global():
                pass
            case ast.Expr(value):
                made = self.expression(value)
                if isinstance(made, Builtin) and made.name.startswith(("cuda.sync", "cuda.threadfence")):
                    raise Refusal(
                        f"the brackets are missing after {made}, so it is never called.", f"Write {made}()."
                    )
            case ast.Return(value):
                made = NONE if value is None else self.expression(value)
                if (
                    not self.frame.scope
                    and made is not NONE
                    and len(self._reading) == 1
                    and not self.recursive
                ):
                    raise Refusal(
                        "a kernel cannot return a value.", "Write the result into an array argument."
                    )
                self.frame.returns.append(Path(self.block, {RESULT: made}))
            case ast.FunctionDef(name):
                self.bind(name, self.closure(node))
            case ast.Assert(test, message):
                text = str(message.value) if isinstance(message, ast.Constant) else ""
                self.trap(
                    f"AssertionError: {text}".removesuffix(": "),
                    negated(self, self.test(test)[0]),
                    AssertionError,
                )
            case ast.Raise(ast.expr() as raised):
                self._raise(raised)
            case _:
                raise not_covered(node)

    def _raise(self, node: ast.expr) -> None:
        kind = self.expression(node.func if isinstance(node, ast.Call) else node)
        if not (isinstance(kind, ModuleOrClass) and isinstance(kind.value, type)):
            raise Refusal(f"a kernel cannot raise {kind}.", "Raise an exception, as in ValueError('why').")
        args = map(self.expression, getattr(node, "args", ()))
        texts = [str(arg.value if isinstance(arg, Static) else getattr(arg, "known", "")) for arg in args]
        self.trap(": ".join([kind.value.__name__, *texts]), cause=kind.value)

    def _update(self, node: ast.AugAssign) -> None:
        """`target += value` and its like. An item's array and index are worked out once."""
        target, op = node.target, OPERATORS[type(node.op)][0]
        if isinstance(target, ast.Name):
            old, store = self.variable(target.id), partial(self.bind, target.id)
        elif isinstance(target, ast.Subscript):
            owner, index = self.operand(target.value), self.expression(target.slice)
            old, store = owner.item(self, index), partial(owner.set_item, self, index)
        else:
            owner = self.operand(target.value)
            old, store = owner.attribute(self, target.attr), partial(owner.set_attribute, self, target.attr)
        old, operand = present(self, old), self.operand(node.value)
        self.at(node)
        new = binary(self, op, old, operand)
        if op == "divide" and all(
            isinstance(each, Number) and each.is_whole_to_numba for each in (old, operand)
        ):
            new = replace(new.as_number(), divided_at=self.site)
        store(self.settled(target, new))

    def _condition(self, node: ast.expr) -> list[tuple[CodeBlock | None, bool]]:
        """Branch on the test of an `if` or a `while`. Gives each outcome that is possible, with its block."""
        flag, known = self._attempt(partial(self.test, node)) or (np.False_, None)
        self.at(node)
        if known is not None:
            return [(None, known)]
        return list(zip(self.branch(flag, counted=not self.frame.hidden), (True, False), strict=True))

    def _if(self, node: ast.If) -> Paths:
        outcomes, paths = self._condition(node.test), Paths()
        before = self.frame.variables
        for block, holds in outcomes:
            if block is not None:
                self.follow(block, before)
            paths += self.block_of(node.body if holds else node.orelse)
        return paths

    def _loop(self, node: ast.For | ast.While) -> Paths:
        frame, site, names = self.frame, self.site, source.assigned_in(node)
        items: Any = None
        if isinstance(node, ast.For) and not (
            items := self._attempt(lambda: self.sequence(node.iter).items(self), names)
        ):
            return [self.here()]

        # The head of the loop takes the variables that outlast a turn, and the number of the turn.
        names &= frame.live[node]
        carried, turn = self.loop_variables(node, names), Register(INT64)
        head = self.gather([self.here()], carried, np.int64(0))
        head.params.append(turn)
        self.follow(head, frame.variables | carried)
        self.turns.append(turn)
        frame.loops.append(loop := LoopExits())
        outcomes = self._loop_test(node, turn, items)
        at_test, ends, done = Path(self.block, frame.variables), Paths(), Paths()
        for block, holds in outcomes:
            if not holds:
                done.append(Path(block or at_test.block, at_test.variables))
                continue
            if block is not None:
                self.follow(block, at_test.variables)
            if isinstance(node, ast.For):
                self.tally("turn" if isinstance(items.length, Register) else "unrolled turn", INT64)
                self._attempt(
                    lambda: self.assign(node.target, items.at(turn)), source.assigned_in(node.target)
                )
            ends = self.block_of(node.body) + loop.continues
        frame.loops.pop()
        self.turns.pop()

        # The paths that reach the end of a turn meet there, and go round together.
        self.site = site
        if ends and self.loop_ends(node, names, carried, ends):
            blank = {name: value.blank() for name, value in carried.items()}
            self.enter(latch := self.gather(ends, blank))
            self.jump(head, (*latch.params, self.integer("add", turn, 1)))
        elif ends and done and isinstance(node, ast.While):
            # Python tests again at the end of a turn, so Numba knows the wider types before it reads what follows.
            done.append(Path(CodeBlock(), at_test.variables | self.loop_variables(node, names)))
        if done and node.orelse:
            self.meet((node, "else"), done)
            done = self.block_of(node.orelse)
        return done + loop.breaks

    def _loop_test(
        self, node: ast.For | ast.While, turn: Register, items: Any
    ) -> Sequence[tuple[CodeBlock | None, bool]]:
        """Return the blocks that follow the test of a loop, each with whether the loop goes on there."""
        if isinstance(node, ast.While):
            self.block.lines += [] if self.frame.hidden else [self.site]
            return self._condition(node.test)
        return list(zip(self.branch(self.integer("lt", turn, items.length)), (True, False), strict=True))


def options_of(function: object) -> Mapping[str, Any]:
    """What was given to `jit`: ours, or Numba's."""
    return getattr(function, "options", None) or getattr(function, "targetoptions", {})
