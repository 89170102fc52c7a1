"""Reading the LLVM text that clang writes. A function is read when it is first needed.

llvmlite cannot stand in for this. It gives no metadata, predicates or element types, and the version that hosted
notebooks have does not read what this clang writes.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpuedu.memory.items import bfloat16
from gpuedu.memory.packing import round_up
from gpuedu.simulator.cpp.debug_info import DebugInfo
from gpuedu.simulator.operations import scalar
from gpuedu.simulator.program import Site

_TOKEN = re.compile(r'[%@c]?"[^"]*"|[%@!#]?[-+\w.$]+|\S')
_NUMBERS = {
    "i1": "?",
    "i8": "i1",
    "i16": "i2",
    "i32": "i4",
    "i64": "i8",
    "half": "f2",
    "float": "f4",
    "double": "f8",
}
_TYPE = re.compile(r"i\d+$|(half|bfloat|float|double|fp128|ptr|void)$|[%\[{<]")
_VALUE = re.compile(
    r'[-%@\d\[{<]|c"|(true|false|null|undef|poison|zeroinitializer|getelementptr|\w+cast|\w+to\w+|asm)$'
)


class Unrunnable(Exception):
    """The source does something that the simulator or a GPU cannot do. A thread that reaches it ends the launch."""


def not_covered(what: str) -> Unrunnable:
    return Unrunnable(f"the simulator does not cover {what}.")


@dataclass(frozen=True, eq=False)
class LlvmType:
    """A number has a `dtype`, a struct has `fields` at their offsets, and an array has `count` of an `element`."""

    size: int
    align: int
    dtype: np.dtype | None = None
    fields: tuple[tuple[int, "LlvmType"], ...] = ()
    element: "LlvmType | None" = None
    count: int = 0
    is_union: bool = False

    @property
    def is_scalar(self) -> bool:
        return self.dtype is not None

    @cached_property
    def leaves(self) -> dict[int, "LlvmType"]:
        """The numbers and pointers in it, by offset."""
        if self.is_scalar:
            return {0: self}
        return {offset + at: leaf for offset, part in self.parts() for at, leaf in part.leaves.items()}

    def parts(self) -> Iterator[tuple[int, "LlvmType"]]:
        element = self.element
        return ((k * element.size, element) for k in range(self.count)) if element else iter(self.fields)


POINTER, VOID = LlvmType(8, 8, np.dtype(np.int64)), LlvmType(0, 1)


def number_type(dtype: np.dtype) -> LlvmType:
    return LlvmType(dtype.itemsize, dtype.itemsize, dtype)


def array_type(element: LlvmType, count: int) -> LlvmType:
    return LlvmType(element.size * count, element.align, element=element, count=count)


class LlvmOperand(NamedTuple):
    """An operand: a name, "null", "zeroinitializer", a number, some bytes, an aggregate's parts, a constant
    expression, or None if it is undefined."""

    type: LlvmType
    value: "str | np.generic | bytes | list[LlvmOperand] | LlvmInstruction | None"
    copied: LlvmType | None = None  # the struct's type, if this points to a struct that is passed by value
    align: int = 1  # the alignment that a pointer argument promises


@dataclass(eq=False)
class LlvmInstruction:
    """One instruction.

    `type` is the result's type, or the type that is allocated or indexed. `words` has its flags, labels and indices.
    """

    opcode: str
    result: str = ""
    type: LlvmType = VOID
    operands: list[LlvmOperand] = field(default_factory=list)
    words: list[str] = field(default_factory=list)
    align: int = 1
    site: Site | None = None  # None for an instruction from our headers


@dataclass(eq=False)
class LlvmFunction:
    """A function. `declared` has the debug node of each variable, by the LLVM name of the variable's address."""

    node: str
    gives: LlvmType
    params: list[LlvmOperand]
    blocks: dict[str, list[LlvmInstruction]]
    declared: dict[str, str]


class LlvmGlobal(NamedTuple):
    space: str  # "global", "shared" or "constant"
    type: LlvmType
    initial: LlvmOperand | None  # None if it is only declared
    is_fixed: bool  # whether nothing can change it, not even the host
    node: str | None


class LlvmModule:
    """The text that clang wrote. `sites` maps each line that it compiled to the user's line, if it has one."""

    def __init__(self, text: str, sites: Mapping[int, Site]) -> None:
        self.debug = DebugInfo(dict(re.findall(r"^(!\d+) = (.*)", text, re.M)), sites)
        self._type_texts = dict(re.findall(r'^(%(?:"[^"]*"|\S+)) = type (.*)', text, re.M))
        self.global_texts = dict(re.findall(r'^(@(?:"[^"]*"|\S+)) = (.*)', text, re.M))
        bodies = re.finditer(r'^define [^@\n]*(@(?:"[^"]*"|[^(]+))(?s:.*?)^}', text, re.M)
        self.function_texts = {found[1]: found[0] for found in bodies}
        self._types: dict[str, LlvmType] = {"ptr": POINTER, "void": VOID}
        self._functions: dict[str, LlvmFunction] = {}

    @cached_property
    def kernels(self) -> dict[str, list[str]]:
        """The symbols of the kernels that have each name."""
        found: dict[str, list[str]] = {}
        for symbol, text in self.function_texts.items():
            if " ptx_kernel " in (head := text.partition("\n")[0]):
                found.setdefault(self.debug.full_name(_attached(head) or ""), []).append(symbol)
        return found

    def settable_variables(self) -> dict[str, str]:
        """The symbol of each `__constant__` and `__device__` variable that the host can name."""
        own = (
            symbol
            for symbol, text in self.global_texts.items()
            if re.search(r"addrspace\([14]\)", text) and _attached(text)
        )
        found = {symbol: self.variable(symbol) for symbol in own}
        names = {
            self.debug.full_name(each.node or ""): symbol
            for symbol, each in found.items()
            if each.initial and not each.is_fixed
        }
        return {name: symbol for name, symbol in names.items() if name}

    def first_stored_in(self, function: str) -> str:
        code = self.function(f"@{function}").blocks["entry"]
        return str(next(each for each in code if each.opcode == "store").operands[0].value)

    def named_type(self, name: str) -> LlvmType:
        if name not in self._types:
            if name in self._type_texts:
                made = Tokens(self, self._type_texts[name].replace("opaque", "{}")).type()
                if re.match('%"?union', name):  # its members overlap, so it is taken as plain words
                    word = number_type(np.dtype(f"i{min(made.align, 8)}"))
                    words = tuple(array_type(word, made.size // word.size).parts())
                    made = LlvmType(made.size, made.align, fields=words, is_union=True)
                self._types[name] = made
            elif name in _NUMBERS or name == "bfloat":
                self._types[name] = number_type(np.dtype(_NUMBERS[name]) if name in _NUMBERS else bfloat16())
            else:
                raise not_covered(f"a number of the type {name}")
        return self._types[name]

    def variable(self, symbol: str) -> LlvmGlobal:
        text = self.global_texts[symbol]
        head, rest = re.split(r"\b(?:global|constant) ", text, maxsplit=1)
        tokens = Tokens(self, rest)
        is_fixed = " constant " in text[: len(head) + 10] and "externally" not in head
        kind = tokens.type()
        space = (
            "shared"
            if "addrspace(3)" in head
            else "constant"
            if "addrspace(4)" in head or is_fixed
            else "global"
        )
        initial = None if "external " in head else LlvmOperand(kind, tokens.value(kind))
        node = _attached(text)
        return LlvmGlobal(space, kind, initial, is_fixed, node and self.debug.fields(node)["var"])

    def function(self, symbol: str) -> LlvmFunction:
        if symbol not in self._functions:
            head, *lines = re.sub(r"\n +(?=i\d+ |\])", " ", self.function_texts[symbol]).split("\n")[:-1]
            gives, _, params = (Tokens(self, part) for part in head.partition(symbol))
            made = LlvmFunction(_attached(head) or "", gives.type(), params.arguments(), {}, {})
            code: list[LlvmInstruction] = []
            for line in filter(None, lines):
                if not line.startswith(" "):
                    code = made.blocks[line.partition(":")[0].strip('"')] = []
                elif declared := re.match(r' *#dbg_declare\(ptr (%(?:"[^"]*"|[^,]+)), (!\d+)', line):
                    made.declared.setdefault(declared[1], declared[2])
                    code.append(LlvmInstruction("declare", words=[declared[1]]))
                elif not line.lstrip().startswith("#"):
                    code.append(self._instruction(line))
            self._functions[symbol] = made
        return self._functions[symbol]

    def _instruction(self, line: str) -> LlvmInstruction:
        tokens = Tokens(self, line)
        result = tokens.peek() if tokens.peek(1) == "=" else ""
        tokens.take(2 if result else 0)
        try:
            made = tokens.instruction()
        except Unrunnable as problem:
            made = LlvmInstruction("refuse", words=[str(problem)])
        node, align = _attached(line), re.search(r", align (\d+)", line)
        made.result = result
        made.site = self.debug.site(node) if node else None
        made.align = int(align[1]) if align else 1
        return made


def _attached(line: str) -> str | None:
    """Return the id of the debug node on a line that holds an instruction, a function or a variable."""
    found = re.search(r" !dbg (!\d+)", line)
    return found[1] if found else None


class Tokens:
    """A parser for one line. Each method reads what it is named for, and skips any attributes before that."""

    def __init__(self, module: LlvmModule, text: str) -> None:
        self._module, self._tokens, self._at = module, [*_TOKEN.findall(text), "", ""], 0
        self._copied: LlvmType | None = None
        self._align = 1

    def peek(self, ahead: int = 0) -> str:
        return self._tokens[self._at + ahead]

    def take(self, count: int = 1) -> str:
        """Consume `count` tokens, and return the last of them."""
        self._at += count
        return self._tokens[self._at - 1]

    def _takes(self, token: str) -> bool:
        return self.peek() == token and bool(self.take())

    def _words_before(self, wanted: re.Pattern[str]) -> list[str]:
        words = []
        while not wanted.match(self.peek()):
            words.append(word := self.take())
            if word == "align":
                self._align = int(self.take())
            elif word == "byval":
                self._copied, _ = self.type(), self.take()
            elif self.peek() == "(" and word not in ("inbounds", "nuw", "nusw"):
                self._skip_group()
        return words

    def _skip_group(self) -> None:
        depth = int(self._takes("("))
        while depth:
            depth += {"(": 1, ")": -1}.get(self.take(), 0)

    def type(self) -> LlvmType:
        self._words_before(_TYPE)
        token = self.take()
        if token == "[":
            count, element, _ = int(self.take()), self.type(), self.take()
            return array_type(element, count)
        if token == "<" and not self._takes("{"):
            raise not_covered("a vector type of the compiler's own")
        if token not in "<{":
            if token == "ptr" and self._takes("addrspace"):
                self._skip_group()
            return self._module.named_type(token)
        fields, end, align = [], 0, 1
        while not self._takes("}"):
            part = self.type()
            needs = 1 if token == "<" else part.align
            fields.append((round_up(end, needs), part))
            end, align = fields[-1][0] + part.size, max(align, needs)
        self._at += token == "<"
        return LlvmType(round_up(end, align), align, fields=tuple(fields))

    def value(
        self, kind: LlvmType
    ) -> "str | np.generic | bytes | list[LlvmOperand] | LlvmInstruction | None":
        self._words_before(_VALUE)
        token = self.peek()
        if token == "asm":
            raise not_covered("inline PTX (asm)")
        if token == "getelementptr" or re.match(r"\w+(cast|to\w+)$", token):
            made, _ = self.instruction(), self.take()
            return made
        self.take()
        if token in "[{<":
            return self._parts(token)
        if token.startswith('c"'):
            return re.sub(
                rb"\\(\w\w|\\)",
                lambda m: bytes([int(m[1], 16)]) if len(m[1]) == 2 else m[1],
                token[2:-1].encode(),
            )
        if token in ("undef", "poison"):
            return None
        return token if token[0] in "%@nz" else _number(token, kind)

    def _parts(self, opening: str) -> list[LlvmOperand]:
        parts = []
        self._at += opening == "<"  # a packed struct is between <{ and }>
        while not self._takes("]" if opening == "[" else "}"):
            parts.append(self.typed())
        self._at += opening == "<"
        return parts

    def typed(self) -> LlvmOperand:
        kind = self.type()
        self._copied, self._align = None, 1
        self._words_before(_VALUE)
        copied, align = self._copied, self._align
        if copied:  # LLVM's struct does not know of an `alignas`
            copied = replace(copied, align=align)
        return LlvmOperand(kind, self.value(kind), copied, align)

    def arguments(self) -> list[LlvmOperand]:
        found, _ = [], self.take()
        while not self._takes(")"):
            if self.peek(int(self.peek() == ",")) == "...":
                raise not_covered("a function with a variable number of arguments")
            found.append(self.typed())
        return found

    def _more(self) -> bool:
        """Whether another operand follows."""
        return self.peek() == "," and bool(_TYPE.match(self.peek(1)))

    def instruction(self) -> LlvmInstruction:
        made = LlvmInstruction(self.take())
        if made.opcode in ("fence", "atomicrmw", "cmpxchg", "indirectbr", "va_arg"):
            raise not_covered(f"LLVM's instruction {made.opcode}")
        if made.opcode in ("br", "switch", "unreachable"):
            made.words = [
                b[1:].strip('"') for a, b in zip(self._tokens, self._tokens[1:], strict=False) if a == "label"
            ]
            for _ in made.words if made.opcode == "switch" else made.words[1:]:
                made.operands.append(self.typed())
                self.take(4 if self.peek(3) == "[" else 3)  # the label after it
            return made
        flags = self._words_before(_TYPE)
        made.words = [] if made.opcode == "phi" else flags
        made.type = kind = self.type()
        if made.opcode == "call":
            self._skip_group()  # the parameters' types, if their number varies
            made.operands = [LlvmOperand(POINTER, self.value(POINTER)), *self.arguments()]
        elif made.opcode == "phi":
            while self._takes("[") or (self.peek(1) == "[" and self.take(2)):
                made.operands.append(LlvmOperand(kind, self.value(kind)))
                made.words.append(self.take(2)[1:].strip('"'))
                self.take()
        elif kind is not VOID:
            self._operands(made)
        return made

    def _operands(self, made: LlvmInstruction) -> None:
        kind = made.type
        if made.opcode not in ("alloca", "load", "getelementptr"):
            made.operands.append(LlvmOperand(kind, self.value(kind)))
        if self._takes("to"):
            made.type = self.type()
        elif self.peek() == "," and _ALIKE.fullmatch(made.opcode):
            made.operands.append(LlvmOperand(kind, self.value(kind)))
        while self._more():
            made.operands.append(self.typed())
        while self.peek() == "," and self.peek(1).isdigit():
            made.words.append(self.take(2))


# The instructions whose second operand has the type of the first.
_ALIKE = re.compile(r"f?(add|sub|mul)|[suf](div|rem)|shl|[al]shr|and|x?or|[if]cmp")


def _number(token: str, kind: LlvmType) -> np.generic:
    assert kind.dtype is not None
    if token in ("true", "false"):
        return np.bool_(token == "true")
    if kind.dtype.kind == "i":
        return scalar(int(token), kind.dtype)
    if token[:3] in ("0xH", "0xR"):
        return np.uint16(int(token[3:], 16)).view(kind.dtype)
    number = np.uint64(int(token, 16)).view(np.float64) if token.startswith("0x") else np.float64(token)
    with np.errstate(all="ignore"):
        return number.astype(kind.dtype)
