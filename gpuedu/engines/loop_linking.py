"""Keeping a CPU loop apart from its tile and its programs, so that Numba compiles it once for its item types.

Numba sees each number of the tile as a call, and each sequence or routine as the address of its words. The module
that `module_around` writes supplies both. LLVM inlines it all, and neither the calls nor the addresses are left.
"""

import re
from collections.abc import Sequence
from itertools import starmap
from typing import Any

from llvmlite import ir

from gpuedu.engines import linking
from gpuedu.engines.arguments import Constants, ItemsType, Named, RoutineType, Words
from gpuedu.engines.conversions import I32, I64, call

ENTRY = "loop"


def apart(signature: Sequence[Any]) -> tuple[Any, ...]:
    """The signature for which Numba compiles the loop."""

    def named(place: int, kind: Any) -> Any:
        if not isinstance(kind, ItemsType | RoutineType):
            return kind
        names = [program and Named(f"argument.{place}.{k}", False) for k, program in enumerate(kind.programs)]
        return type(kind)(kind.item, kind.takes, 1, names)

    return Constants(()), *starmap(named, enumerate(signature[1:], 1))


def module_around(loop: str, kind: ir.FunctionType, text: str, signature: Sequence[Any]) -> ir.Module:
    """A module with all that the LLVM `text` calls by name, and with `ENTRY`, which calls its function `loop`."""
    module = ir.Module("programs")
    for name in dict.fromkeys(re.findall(r"@tile\.(\w+)", text)):
        _start(module, f"tile.{name}", I64, []).ret(I64(int(getattr(signature[0].values, name))))
    for place, k in dict.fromkeys(re.findall(r"@argument\.(\d+)\.(\d)", text)):
        _read_words(module, f"argument.{place}.{k}", signature[int(place)], int(k))

    counts = [own.count if isinstance(own, Words) else 1 for own in signature[1:]]
    builder = _start(module, ENTRY, kind.return_type, [*kind.args[:2], *[I64] * sum(counts)])
    args, words = list(builder.function.args[:2]), iter(builder.function.args[2:])
    for own in signature[1:]:
        if isinstance(own, ItemsType | RoutineType):
            room = builder.alloca(I64, own.count)
            for k in range(own.count):
                builder.store(next(words), builder.gep(room, [I32(k)]))
            args.append(builder.ptrtoint(room, I64))
        elif not isinstance(own, Constants):
            args.append(next(words))
    builder.ret(call(builder, loop, kind.return_type, args))
    return module


def _start(module: ir.Module, name: str, gives: ir.Type, takes: Sequence[ir.Type]) -> ir.IRBuilder:
    function = ir.Function(module, ir.FunctionType(gives, takes), name)
    function.attributes.add("alwaysinline")
    return ir.IRBuilder(function.append_basic_block())


def _read_words(module: ir.Module, name: str, owner: Any, which: int) -> None:
    """Define `name`, which calls one of an argument's programs, given the address of the argument's words."""
    linking.define(module, f"{name}.program", owner.programs[which])
    program = module.get_global(f"{name}.program")
    builder = _start(module, name, program.ftype.return_type, [I64, *program.ftype.args[owner.words :]])
    address, *leaves, no_flag = builder.function.args
    room = builder.inttoptr(address, I64.as_pointer())
    words = [builder.load(builder.gep(room, [I32(k)])) for k in range(owner.count)]
    flag = words.pop() if owner.can_fail else no_flag
    builder.ret(builder.call(program, [*words, *leaves, flag]))
