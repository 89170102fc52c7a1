"""Reads a function's LLVM, one basic block after another. Each call is inlined, unless it is recursive."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

import numpy as np

from gpuedu.errors import KernelError
from gpuedu.simulator.cpp import intrinsics, joins, memory, pointers
from gpuedu.simulator.cpp.context import (
    ArrayBounds,
    CPointer,
    CppContext,
    CppValue,
    Knowledge,
    Local,
    Scalar,
    by_offset,
)
from gpuedu.simulator.cpp.instructions import ARITHMETIC, arithmetic
from gpuedu.simulator.cpp.joins import Branch, OpenLoop
from gpuedu.simulator.cpp.layout import Outline, outline
from gpuedu.simulator.cpp.llvm import (
    POINTER,
    LlvmFunction,
    LlvmInstruction,
    LlvmModule,
    LlvmOperand,
    LlvmType,
    Unrunnable,
    not_covered,
)
from gpuedu.simulator.program import BOOL, INT64, CodeBlock, Operand, RecursiveCall, Register, Return, Site

MOST_INSTRUCTIONS = 400_000  # in one reading, with all the calls inlined
POSITIONS = ("threadIdx", "blockIdx", "blockDim", "gridDim")
_RETURN = " return"  # a label that no block has


@dataclass(eq=False)
class Activation:
    """One inlined call of a function.

    `key` identifies the call, and is the same in every reading. A `hidden` function is not in the user's source, so
    its instructions belong to the caller's line. `arrivals` has the paths that lead to each block that is not read
    yet.
    """

    function: LlvmFunction
    outline: Outline
    key: Hashable
    hidden: bool
    scope: str
    values: dict[str, CppValue] = field(default_factory=dict)
    locals: set[Local] = field(default_factory=set)
    arrivals: dict[str, list[Branch]] = field(default_factory=lambda: defaultdict(list))
    label: str = ""  # of the block that is being read


class LlvmReader(CppContext):
    """Makes one reading of a kernel.

    `recursive` has the entry block of each recursive function. A thread ends when it jumps to the block `end`.
    """

    def __init__(self, module: LlvmModule, known: Knowledge, site: Site, names_variables: bool) -> None:
        super().__init__(module, known, site, names_variables)
        self.calls: list[Activation] = []
        self.recursive: dict[str, CodeBlock] = {}
        self.end, self._read, self._in_recursion = CodeBlock(), 0, False

    def local(self, key: Hashable, kind: LlvmType, name: str = "", dtype: np.dtype | None = None) -> CPointer:
        """Return a pointer to a local variable of the current function."""
        scope = self.calls[-1].scope if self.calls else ""
        local = self.known.locals.setdefault(key, Local(kind, name, dtype, scope, self.site))
        for call in self.calls[-1:]:
            call.locals.add(local)
        place = CPointer(local, frozenset(), kind.size or 1, hint=kind)
        if local.number is None and kind.size <= memory.MOST_IN_REGISTERS:
            return place
        if self._in_recursion and self.calls:
            raise not_covered(
                "a function that calls itself, and has an array or passes on a variable's address"
            )
        return pointers.in_memory(self, place)

    def set_positions(self) -> None:
        for name in POSITIONS:
            if f"@{name}" in self.module.global_texts:
                kind = self.module.variable(f"@{name}").type
                axes = [self.position(f"{name}.{axis}") for axis in "xyz"]
                self.natural.update(axes)
                memory.store(self, self.local(name, kind), kind, dict(zip((0, 4, 8), axes, strict=True)), 4)

    def value(self, operand: LlvmOperand) -> CppValue:
        kind, given = operand.type, operand.value
        if isinstance(given, str):
            if given[0] == "%":
                return self.calls[-1].values[given]
            return self._symbol(given) if given[0] == "@" else memory.zero(kind)
        if isinstance(given, LlvmInstruction):
            return self._execute(given)  # type: ignore[return-value]
        if isinstance(given, list):
            parts = ((at, self.value(part)) for (at, _), part in zip(kind.parts(), given, strict=True))
            return {at + k: leaf for at, part in parts for k, leaf in by_offset(part).items()}
        return given if isinstance(given, np.generic) else memory.zero(kind) if kind.is_scalar else {}

    def _symbol(self, symbol: str) -> Scalar:
        if symbol not in self.module.global_texts:
            return symbol
        if symbol[1:] in POSITIONS:
            local = self.known.locals[symbol[1:]]
            return CPointer(local, frozenset(), local.type.size, hint=local.type)
        return pointers.variable(self, symbol)

    # Calls.

    def call(self, symbol: str, args: Sequence[CppValue], key: Hashable) -> CppValue | None:
        """Inline a call, and return its result. The result is None if no path returns from the function."""
        function, debug = self.module.function(symbol), self.module.debug
        site, word, scopes = self.site, self.word, self.scopes
        about = debug.fields(function.node)
        hidden = debug.site(function.node) is None or "Artificial" in about.get("flags", "")
        name, is_kernel = about.get("name", "").partition("<")[0], not self.calls and not self._in_recursion
        call = Activation(function, outline(function), key, hidden, "" if is_kernel else name)
        self.word = (word or name) if hidden else ""
        self.calls.append(call)
        self.scopes = scopes if hidden or is_kernel else [*scopes, name]
        try:
            for param, arg in zip(function.params, args, strict=True):
                call.values[str(param.value)] = self._copy(param, arg) if param.copied else arg
            self._blocks(call)
        except Unrunnable as problem:  # raised between two blocks, where a `Trap` cannot be added
            raise KernelError(f"line {self.site.line}: {problem}\n    {self.site.source}") from None
        self.calls.pop()
        self.site, self.word, self.scopes = site, word, scopes
        if not (returns := call.arrivals[_RETURN]):
            return None
        joins.meet(self, returns)
        parts = {int(cell): self.cells.pop(cell) for cell in list(self.cells) if isinstance(cell, str)}
        return parts.get(-1, parts)

    def _copy(self, param: LlvmOperand, original: CppValue) -> CPointer:
        """Make the callee's own copy of a struct that is passed by value, and return a pointer to it."""
        assert param.copied is not None
        own, align = self._variable(str(param.value), param.copied), param.copied.align
        if isinstance(original, dict):
            memory.store(self, own, param.copied, original, align)
        else:
            memory.copy(self, own, pointers.pointer(original), np.int64(param.copied.size), align, align)
        return own

    def _variable(self, address: str, kind: LlvmType) -> CPointer:
        call, debug = self.calls[-1], self.module.debug
        node, key = call.function.declared.get(address), (call.key, address)
        if node is None or call.hidden:
            is_result = address == "%retval" and kind.is_scalar and not call.hidden
            return self.local(key, kind, f"the result of {call.scope}" if is_result else "")
        name, declared = debug.fields(node).get("name", ""), debug.type_of(node).dtype
        # A name that starts with __ is one that the compiler made, as for a loop over a range.
        is_shown = declared.itemsize == kind.size and not name.startswith("__")
        return self.local(key, kind, name, declared if is_shown else None)

    def _call(self, instruction: LlvmInstruction) -> CppValue | None:
        callee, *args = map(self.value, instruction.operands)
        if not isinstance(callee, str):
            raise not_covered("a call of a virtual function, or through a pointer that is kept in memory")
        if callee not in self.module.function_texts:
            return intrinsics.call(self, callee, instruction, args)
        if any(call.function is self.module.function(callee) for call in self.calls):
            return self._call_again(callee, instruction.type, args)
        made = self.call(callee, args, (self.calls[-1].key, id(instruction)))
        if made is None:
            raise _NoThreadGoesOn
        return made

    def _call_again(self, symbol: str, kind: LlvmType, args: Sequence[CppValue]) -> CppValue:
        """Add a recursive call. The callee has registers of its own, so the arrays' bounds are passed to it too."""
        numbers = [part for bounds in self.bounds.values() for part in bounds]
        for param, arg in zip(self.module.function(symbol).params, args, strict=True):
            own = memory.load(self, pointers.pointer(arg), param.copied, 1) if param.copied else arg
            numbers += self._as_numbers(own, param.copied or param.type)
        entry = self.recursive.setdefault(symbol, CodeBlock([Register(number.dtype) for number in numbers]))
        results = tuple(Register(leaf.dtype) for leaf in kind.leaves.values())  # type: ignore[arg-type]
        return self._from_numbers(
            list(self.add(RecursiveCall(self.site, tuple(numbers), results, entry))), kind
        )

    def _as_numbers(self, value: CppValue, kind: LlvmType) -> list[Operand]:
        parts = by_offset(memory.zero(kind)) | by_offset(value)
        return [
            pointers.encoded(self, parts[at]) if leaf is POINTER else self.bits_as(parts[at], leaf.dtype)  # type: ignore[arg-type]
            for at, leaf in kind.leaves.items()
        ]

    def _from_numbers(self, numbers: list[Register], kind: LlvmType) -> CppValue:
        parts = {at: memory.as_type(self, numbers.pop(0), leaf) for at, leaf in kind.leaves.items()}
        return parts[0] if kind.is_scalar else parts

    def own_blocks(self, symbol: str) -> list[CodeBlock]:
        """Read a recursive function, and return the basic blocks that a `RecursiveCall` runs."""
        entry, function = self.recursive[symbol], self.module.function(symbol)
        self.blocks, self.cells, self.end, self._in_recursion = [], {}, CodeBlock(), True
        self.enter(entry)
        self.set_positions()
        numbers = list(entry.params)
        self.bounds = {
            number: ArrayBounds(*(numbers.pop(0) for _ in ArrayBounds._fields)) for number in self.bounds
        }
        args = [self._from_numbers(numbers, param.copied or param.type) for param in function.params]
        if (made := self.call(symbol, args, symbol)) is not None:
            self.add(Return(self.site, tuple(self._as_numbers(made, function.gives)), ()))
            self.jump(self.end)
        return [*self.blocks, self.end]

    # Blocks.

    def _blocks(self, call: Activation) -> None:
        spans, loops = call.outline.loops, list[tuple[str, OpenLoop]]()
        call.arrivals[next(iter(call.outline.blocks))].append(Branch(self.block, self.cells))
        for label, code in call.outline.blocks.items():
            if arrivals := call.arrivals.pop(label, None):
                call.label = label
                joins.meet(self, arrivals)
                for phi in (each for each in code if each.opcode == "phi"):
                    call.values[phi.result] = self.cells.pop(phi.result)
                if label in spans:
                    assigned = [call.values.get(address) for address in spans[label].assigned]
                    loops.append((label, OpenLoop(self, (call.key, label), assigned)))
                self._block(call, code)
            while loops and spans[loops[-1][0]].last == label:
                head, loop = loops.pop()
                self.site = self.site if call.hidden else spans[head].site or self.site
                loop.close(call.arrivals.pop(head, []))

    def _block(self, call: Activation, code: Sequence[LlvmInstruction]) -> None:
        self._read += len(code)
        if self._read > MOST_INSTRUCTIONS:
            raise KernelError(
                f"With its calls written out, this kernel has over {MOST_INSTRUCTIONS:,} instructions, "
                "which is too many to simulate."
            )
        starts_a_statement = not call.label.startswith(("land", "lor", "cond"))
        try:
            for instruction in code:
                if (site := instruction.site) and not call.hidden:
                    is_new = (starts_a_statement or site != self.site) and site not in self.block.lines[-1:]
                    self.block.lines += [site] if is_new and instruction.operands else []
                    self.site = site
                made = self._execute(instruction)
                if made is not None:
                    call.values[instruction.result] = made
        except Unrunnable as problem:
            self.trap(str(problem))
            self.jump(self.end)
        except _NoThreadGoesOn:
            pass

    def _execute(self, instruction: LlvmInstruction) -> CppValue | None:
        opcode, kind, call = instruction.opcode, instruction.type, self.calls[-1]
        match opcode:
            case "alloca":
                return self._variable(instruction.result, kind)
            case "declare":
                self._declare(instruction.words[0])
                return None
            case "call":
                return self._call(instruction)
            case "phi":
                return None
        args = [self.value(operand) for operand in instruction.operands]
        volatile = "volatile" in instruction.words
        match opcode:
            case "load":
                return memory.load(self, pointers.pointer(args[0]), kind, instruction.align, volatile)
            case "store":
                memory.store(self, pointers.pointer(args[1]), kind, args[0], instruction.align, volatile)
            case "getelementptr":
                return pointers.element(self, pointers.pointer(args[0]), kind, args[1:])  # type: ignore[arg-type]
            case "br" | "switch":
                self._branch(call, instruction, args)  # type: ignore[arg-type]
            case "ret":
                self._return(call, *args)
            case "unreachable":
                raise Unrunnable("a thread has come to a place that the source says cannot be reached.")
            case _ if opcode in ARITHMETIC:
                # The costs count a `for` loop's increment with the iteration, and not as an operator.
                counted = not call.label.startswith("for.inc") and (not call.hidden or opcode[0] == "f")
                return arithmetic(self, instruction, args, counted)
            case "refuse":
                raise Unrunnable(instruction.words[0])
            case _:
                raise not_covered(f"LLVM's instruction {opcode}")
        return None

    def _return(self, call: Activation, result: CppValue | None = None) -> None:
        """Drop the function's variables, and pass its result on to the caller in cells.

        The cells of a struct are named for its offsets. Any other result is in the cell "-1".
        """
        parts = {} if result is None else result if isinstance(result, dict) else {-1: result}
        kept = {cell: value for cell, value in self.cells.items() if cell[0] not in call.locals}
        call.arrivals[_RETURN].append(
            Branch(self.block, kept | {str(at): part for at, part in parts.items()})
        )

    def _declare(self, address: str) -> None:
        """Forget a variable's value at its declaration, as that may be left from an earlier iteration of a loop."""
        call = self.calls[-1]
        place, about = call.values.get(address), self.module.debug.fields(call.function.declared[address])
        if isinstance(place, CPointer) and place.storage in call.locals and "arg" not in about:
            assert isinstance(place.storage, Local)
            for offset in place.storage.type.leaves:
                self.cells.pop((place.storage, offset), None)

    def _branch(self, call: Activation, instruction: LlvmInstruction, args: Sequence[Operand]) -> None:
        labels = instruction.words
        if instruction.opcode == "switch":
            for case, label in zip(args[1:], labels[1:], strict=True):
                is_case = self.compute("eq", BOOL, self.signed(args[0]), case)
                if not self._leave_if(call, is_case, label, counted=True):
                    return
        elif args:
            counted = any(label.startswith(("if.then", "while.body", "do.body")) for label in labels)
            if not self._leave_if(call, args[0], labels[0], counted):
                return
        self._arrive(call, labels[-1] if instruction.opcode == "br" else labels[0], self.block)

    def _leave_if(self, call: Activation, condition: Operand, label: str, counted: bool) -> bool:
        """Add a branch to the block `label` on a condition. Return False if it is certain to be taken."""
        if isinstance(condition, np.generic):
            if condition:
                self._arrive(call, label, self.block)
            return not condition
        if self.block not in self.entered:
            self.enter(self.block)
        yes, self.block = self.branch(condition, counted and not call.hidden)
        if label.startswith("for.body") and not call.hidden:
            rest, self.block = self.block, yes
            self.tally("unrolled turn" if self.is_foldable(condition) else "turn", INT64)
            self.block = rest
        self._arrive(call, label, yes)
        return True

    def _arrive(self, call: Activation, label: str, block: CodeBlock) -> None:
        """Note that a path leads from `block` to `label`, with the current variables and the values of its phis."""
        cells = dict(self.cells)
        for phi in (each for each in call.outline.blocks[label] if each.opcode == "phi"):
            cells[phi.result] = self.value(phi.operands[phi.words.index(call.label)])  # type: ignore[assignment]
        call.arrivals[label].append(Branch(block, cells))


class _NoThreadGoesOn(Exception):
    """A call never returns, so the rest of its block is not read."""
