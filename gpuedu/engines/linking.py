"""Keeping a kernel apart from the programs that it calls, so that Numba need not compile it for each operator.

The kernel is compiled for arguments whose programs are only names. Each program then becomes an LLVM function of
that name, which NVVM inlines unless it is large.
"""

from collections.abc import Sequence
from typing import Any

from llvmlite import ir

from gpuedu.engines.arguments import ItemsType, Named, RoutineType
from gpuedu.engines.conversions import I64, llvm_type
from gpuedu.engines.emission import Emitter
from gpuedu.engines.programs import is_large
from gpuedu.memory.items import leaves
from gpuedu.operators.compiler.program import Program


def apart(signature: Sequence[object]) -> tuple[tuple[Any, ...], dict[str, Program]]:
    """Return the signature with a name in place of each program, and the programs by name.

    A name depends only on how the program is called, so all operators with the same types share one compiled kernel.
    """
    alike: dict[str, list[Any]] = {}
    programs: dict[str, Any] = {}

    def named(kind: object) -> Any:
        if not isinstance(kind, ItemsType | RoutineType):
            return kind
        others = alike.setdefault(kind.interface, [])
        others.append(kind)
        names = []
        for k, program in enumerate(kind.programs):
            name = f"program_{kind.interface}_{others.index(kind)}_{k}"
            names.append(program and Named(name, program.can_fail))
            programs[name] = program
        return type(kind)(kind.item, kind.takes, kind.words, names)

    return tuple(map(named, signature)), programs


def define(module: object, name: str, program: Program) -> None:
    """Add a program to an LLVM module. It takes its leaves and then the failure flag, and returns a struct."""
    takes = [llvm_type(param.dtype) for param in program.blocks[0].params]
    gives = [] if program.result is None else [llvm_type(leaf.dtype) for leaf in leaves(program.result)]
    function = ir.Function(module, ir.FunctionType(ir.LiteralStructType(gives), [*takes, I64]), name)
    function.linkage = "linkonce_odr"  # so that no copy is left in the PTX
    # A PTX function cannot return an empty struct.
    function.attributes.add("noinline" if gives and is_large(program) else "alwaysinline")
    builder, (*values, flag) = ir.IRBuilder(function.append_basic_block()), function.args
    result = ir.Constant(function.ftype.return_type, ir.Undefined)
    for k, leaf in enumerate(Emitter(builder, flag).inline(program, values)):
        result = builder.insert_value(result, leaf, k)
    builder.ret(result)
