"""Writing an operator's program as LLVM instructions, for a GPU or a CPU."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from llvmlite import ir

from gpuedu.engines.conversions import BYTE, I32, I64, call, convert, llvm_type, ptx
from gpuedu.engines.exponential import exponential
from gpuedu.memory.items import leaves, native
from gpuedu.operators.compiler.program import Instruction, Program

_INTEGER = {"add": "add", "subtract": "sub", "multiply": "mul", "and": "and_", "or": "or_", "xor": "xor"}
_BY_SIGN = {
    "divide": ("sdiv", "udiv"),
    "remainder": ("srem", "urem"),
    "shift_left": ("shl", "shl"),
    "shift_right": ("ashr", "lshr"),
}
_FLOAT = {"add": "fadd", "subtract": "fsub", "multiply": "fmul", "divide": "fdiv"}
_CPU_INTRINSICS = ("sqrt", "floor", "ceil", "trunc", "rint", "fabs", "copysign")
_GLOBAL = 1  # NVVM's address space for device memory


def load(builder: ir.IRBuilder, pointer: ir.Value, dtype: np.dtype, alignment: int) -> ir.Value:
    """Read one leaf through a byte pointer."""
    if dtype.kind == "b":
        return builder.icmp_unsigned("!=", builder.load(pointer, align=1), BYTE(0))
    kind = llvm_type(dtype) if dtype.isnative else ir.IntType(8 * dtype.itemsize)
    value = builder.load(builder.bitcast(pointer, kind.as_pointer(pointer.type.addrspace)), align=alignment)
    return value if dtype.isnative else builder.bitcast(builder.bswap(value), llvm_type(dtype))


def store(builder: ir.IRBuilder, pointer: ir.Value, value: ir.Value, dtype: np.dtype, alignment: int) -> None:
    """Write one leaf through a byte pointer."""
    if dtype.kind == "b":
        value = builder.zext(value, BYTE)
    elif not dtype.isnative:
        value = builder.bswap(builder.bitcast(value, ir.IntType(8 * dtype.itemsize)))
    builder.store(value, builder.bitcast(pointer, value.type.as_pointer(pointer.type.addrspace)), alignment)


def memory_at(builder: ir.IRBuilder, address: ir.Value, on_gpu: bool, kind: ir.Type = BYTE) -> ir.Value:
    """An integer address as a pointer."""
    return builder.inttoptr(address, kind.as_pointer(_GLOBAL if on_gpu else 0))


class Emitter:
    """Inlines programs at a builder's position. `flag` is the address where a failure's code goes.

    On a CPU, each turn of a loop reads the flag, and the program gives up once that is set.
    """

    def __init__(self, builder: ir.IRBuilder, flag: ir.Value) -> None:
        self.builder, self.flag = builder, flag
        self.on_gpu = builder.module.triple.startswith("nvptx")
        self.values: dict[int, ir.Value] = {}
        self.failures: list[ir.Block] = []
        self.done = builder.append_basic_block("operator.done")

    def inline(self, program: Program, arguments: Sequence[ir.Value]) -> list[ir.Value]:
        """Write the program down, and return the leaves of its result."""
        builder = self.builder
        entry, *others = program.blocks
        self.values.update(zip(map(id, entry.params), arguments, strict=True))
        self.parameters = set(map(id, entry.params))
        places = {entry: builder.block} | {block: builder.append_basic_block("operator") for block in others}
        for block in others:
            builder.position_at_end(places[block])
            self.values.update({id(param): builder.phi(llvm_type(param.dtype)) for param in block.params})
        builder.position_at_end(self.done)
        kinds = [] if program.result is None else [llvm_type(leaf.dtype) for leaf in leaves(program.result)]
        results = [builder.phi(kind) for kind in kinds]

        for block in program.blocks:
            builder.position_at_end(places[block])
            if not self.on_gpu and block in program.loop_heads:
                flag = builder.load_atomic(memory_at(builder, self.flag, self.on_gpu, I32), "monotonic", 4)
                self._fail_if(builder.icmp_unsigned("!=", flag, I32(0)), None)
            for step in block.code:
                self.values[id(step.result)] = self._emit(step, [self._value(arg) for arg in step.args])
            args = [self._value(arg) for arg in block.args]
            if block.exit == "branch":
                builder.cbranch(args[0], *(places[target] for target in block.targets))
                continue
            phis = [self.values[id(p)] for p in block.targets[0].params] if block.targets else results
            for k, phi in enumerate(phis):  # a path that raised returns nothing
                phi.add_incoming(args[k] if args else ir.Constant(phi.type, None), builder.block)
            builder.branch(places[block.targets[0]] if block.targets else self.done)
        for failure in self.failures:
            for phi in results:
                phi.add_incoming(ir.Constant(phi.type, None), failure)
        builder.position_at_end(self.done)
        return results

    def _value(self, value: object) -> ir.Value:
        if not isinstance(value, np.generic):
            return self.values[id(value)]
        kind = llvm_type(value.dtype)
        if isinstance(kind, ir.IntType):
            return kind(int.from_bytes(value.tobytes(), "little", signed=True))
        return kind(float(value))  # type: ignore[arg-type]

    def _emit(self, step: Instruction, args: list[Any]) -> Any:
        builder, op, dtype = self.builder, step.op, step.args[0].dtype
        if op in ("load", "store"):
            offset, stored, alignment = step.detail
            pointer = builder.gep(memory_at(builder, args[0], self.on_gpu), [args[1]])
            pointer = builder.gep(pointer, [I64(offset)])
            if op == "load":
                return load(builder, pointer, stored, alignment)
            return store(builder, pointer, args[2], stored, alignment)
        if op == "align":  # changes nothing, but tells the optimiser that the low bits are zero
            if (
                self.on_gpu and id(step.args[0]) not in self.parameters
            ):  # or it drops the hint, which the assembler needs
                args = [ptx(builder, "mov.b64 $0, $1;", "=l,l", I64, args[0])]
            return builder.and_(args[0], I64(-step.detail))
        if op == "fail_if":
            return self._fail_if(args[0], step.detail)
        if op == "select":
            return builder.select(*args)
        if op == "bitcast":
            return builder.bitcast(args[0], llvm_type(step.result.dtype))
        if op == "convert":
            return convert(builder, args[0], native(dtype), step.result.dtype, self.on_gpu)
        if op == "math" and step.detail == "exp" and not self.on_gpu:
            return Emitter(builder, self.flag).inline(exponential(dtype), args)[0]
        if op == "math":
            return self._math(step.detail, args)
        return self._float(op, args) if dtype.kind == "f" else self._integer(op, args, dtype.kind == "i")

    def _fail_if(self, condition: ir.Value, code: int | None) -> None:
        builder = self.builder
        failed, onward = builder.append_basic_block("operator.failed"), builder.append_basic_block("operator")
        builder.cbranch(condition, failed, onward)
        builder.position_at_end(failed)
        if code is not None:
            builder.store(I32(code), memory_at(builder, self.flag, self.on_gpu, I32))
        builder.branch(self.done)
        self.failures.append(failed)
        builder.position_at_end(onward)

    def _integer(self, op: str, args: list[ir.Value], signed: bool) -> ir.Value:
        builder = self.builder
        if op == "count_bits":
            return builder.ctpop(args[0])
        if op == "product_overflows":
            if not self.on_gpu:
                return builder.extract_value(builder.smul_with_overflow(*args), 1)
            sign = builder.ashr(builder.mul(*args), I64(63))
            return builder.icmp_signed("!=", call(builder, "__nv_mul64hi", I64, args), sign)
        if op in _INTEGER or op in _BY_SIGN:
            return getattr(builder, _INTEGER.get(op) or _BY_SIGN[op][not signed])(*args)
        return (builder.icmp_signed if signed else builder.icmp_unsigned)(op, *args)

    def _float(self, op: str, args: list[ir.Value]) -> ir.Value:
        builder, kind = self.builder, args[0].type
        if op == "multiply" and self.on_gpu:
            # A product that may not be fused into a sum. Fused on one side of a comparator and not on the
            # other, a key would come out less than itself.
            return call(builder, "__nv_fmul_rn" if kind == ir.FloatType() else "__nv_dmul_rn", kind, args)
        if op in _FLOAT:
            return getattr(builder, _FLOAT[op])(*args)
        return (builder.fcmp_unordered if op == "!=" else builder.fcmp_ordered)(op, *args)

    def _math(self, name: str, args: list[ir.Value]) -> ir.Value:
        builder, kind, double = self.builder, args[0].type, ir.DoubleType()
        if self.on_gpu:
            return call(builder, f"__nv_{name}{'' if kind == double else 'f'}", kind, args)
        if name in _CPU_INTRINSICS:
            return call(builder, f"llvm.{name}.{kind.intrinsic_name}", kind, args)
        if name == "hypot":  # every C library has the float ones but for this
            return builder.fptrunc(
                call(builder, name, double, [builder.fpext(a, double) for a in args]), kind
            )
        return call(builder, name if kind == double else f"{name}f", kind, args)
