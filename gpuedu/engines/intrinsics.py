"""The compiled form of each word in `vocabulary`."""

import re
from collections.abc import Callable
from importlib import import_module
from itertools import count

from llvmlite import ir
from numba import types
from numba.core.base import BaseContext
from numba.core.typing import Context as TypingContext
from numba.core.typing import Signature

from gpuedu.engines import compiler_internals, vocabulary
from gpuedu.engines.arguments import Slots, leaf_dtypes
from gpuedu.engines.conversions import BYTE, I32, I64, llvm_type, ptx
from gpuedu.engines.emission import memory_at
from gpuedu.engines.extension import join, slot_at, slot_size, split

_SHARED = 3  # NVVM's address space for shared memory
_serial = count()

# A word's compiled form takes the Numba types of its arguments. It returns the word's signature, and a function that
# writes the LLVM instructions for one call.
Lowering = tuple[Signature, Callable[..., ir.Value]]


def _slots(
    like: types.Type, size: types.Type, allocate: Callable[[ir.IRBuilder, ir.Type], ir.Value]
) -> Lowering | None:
    if not isinstance(size, types.IntegerLiteral):
        return None
    slots = Slots(getattr(like, "item", None) or like.instance_type)
    room = ir.ArrayType(BYTE, slot_size(slots.item) * size.literal_value)
    return slots(like, size), lambda context, builder, sig, args: allocate(builder, room)


def _in_registers(builder: ir.IRBuilder, room: ir.Type) -> ir.Value:
    with builder.goto_entry_block():
        pointer = builder.alloca(room)
        pointer.align = 16
    return builder.bitcast(pointer, BYTE.as_pointer())


def _in_shared_memory(builder: ir.IRBuilder, room: ir.Type) -> ir.Value:
    variable = ir.GlobalVariable(builder.module, room, f"shared_{next(_serial)}", _SHARED)
    variable.align, variable.initializer = 16, ir.Constant(room, ir.Undefined)
    return builder.addrspacecast(builder.bitcast(variable, BYTE.as_pointer(_SHARED)), BYTE.as_pointer())


def _registers(typing: TypingContext, like: types.Type, size: types.Type) -> Lowering | None:
    return _slots(like, size, _in_registers)


def _on_stack(typing: TypingContext, like: types.Type, size: types.Type) -> Lowering:
    """A loop's `registers`. A size that comes from the tile is a constant only once the loop has been linked."""

    def emit(context: BaseContext, builder: ir.IRBuilder, sig: Signature, args: list[ir.Value]) -> ir.Value:
        pointer = builder.alloca(ir.ArrayType(BYTE, slot_size(slots.item)), args[1])
        pointer.align = 16
        return builder.bitcast(pointer, BYTE.as_pointer())

    slots = Slots(getattr(like, "item", None) or like.instance_type)
    return _registers(typing, like, size) or (slots(like, types.int64), emit)


def _shared(typing: TypingContext, like: types.Type, size: types.Type) -> Lowering | None:
    return _slots(like, size, _in_shared_memory)


def _as_wide_as(typing: TypingContext, integers: types.Type, number: types.Type) -> Lowering:
    return integers.item(integers, integers.item), lambda context, builder, sig, args: args[1]


def _unroll(typing: TypingContext, size: types.Type) -> Lowering:
    def emit(context: BaseContext, builder: ir.IRBuilder, sig: Signature, args: list[ir.Value]) -> ir.Value:
        _mark_next_loop(builder)
        return context.get_function(range, sig)(builder, args)

    return types.range_state64_type(types.int64), emit


def _mark_next_loop(builder: ir.IRBuilder) -> None:
    """CUDA C++'s `#pragma unroll`: a note on each branch back to the head of the loop that starts next."""
    module = builder.module
    head: list[ir.Block] = []
    note = ir.MDValue(module, [], name=str(len(module.metadata)))
    note.operands = (note, module.add_metadata(["llvm.loop.unroll.full"]))

    def watch(branch: ir.Instruction) -> None:
        targets = [target for target in branch.operands if isinstance(target, ir.Block)]
        if head and any(target is head[0] for target in targets):
            branch.set_metadata("llvm.loop", note)
        elif not head:  # Numba's own blocks are called B0, B12, ...
            head.extend(target for target in targets if re.fullmatch(r"B\d+", target.name))

    compiler_internals.watch_branches(builder, watch)


def _integer_at(builder: ir.IRBuilder, integers: types.Type, value: ir.Value, index: ir.Value) -> ir.Value:
    """A pointer to one integer of a shared array or of a dense buffer, whose first word is its address."""
    kind = ir.IntType(integers.item.bitwidth)
    if isinstance(integers, Slots):
        return builder.bitcast(slot_at(builder, integers, value, index), kind.as_pointer())
    return builder.gep(memory_at(builder, builder.extract_value(value, 0), True, kind), [index])


def _atomic_add(
    typing: TypingContext, integers: types.Type, index: types.Type, amount: types.Type
) -> Lowering:
    def emit(context: BaseContext, builder: ir.IRBuilder, sig: Signature, args: list[ir.Value]) -> ir.Value:
        return builder.atomic_rmw("add", _integer_at(builder, integers, *args[:2]), args[2], "monotonic")

    return integers.item(integers, types.int64, integers.item), emit


def _atomic_store(
    typing: TypingContext, integers: types.Type, index: types.Type, value: types.Type
) -> Lowering:
    def emit(context: BaseContext, builder: ir.IRBuilder, sig: Signature, args: list[ir.Value]) -> ir.Value:
        address = builder.ptrtoint(_integer_at(builder, integers, *args[:2]), I64)
        ptx(
            builder,
            "st.relaxed.gpu.global.u64 [$0], $1;",
            "l,l",
            ir.VoidType(),
            address,
            args[2],
            effects=True,
        )
        return context.get_dummy_value()

    return types.none(integers, types.int64, types.int64), emit


def _atomic_load(typing: TypingContext, integers: types.Type, index: types.Type) -> Lowering:
    def emit(context: BaseContext, builder: ir.IRBuilder, sig: Signature, args: list[ir.Value]) -> ir.Value:
        address = builder.ptrtoint(_integer_at(builder, integers, *args), I64)
        return ptx(builder, "ld.relaxed.gpu.global.u64 $0, [$1];", "=l,l", I64, address, effects=True)

    return types.int64(integers, types.int64), emit


def _lanes_agreeing(typing: TypingContext, number: types.Type, bit: types.Type) -> Lowering:
    # The unit for votes and bit operations limits a radix sort's speed. So `~x` is done by the multiplier, as
    # `x * -1 - 1`, with a -1 that is made from the lane masks so that the assembler cannot see through it.
    text = (
        "{ .reg .pred set; .reg .b32 ones, rest; and.b32 $0, $1, $2; setp.ne.b32 set, $0, 0; "
        "mov.b32 ones, %lanemask_lt; mov.b32 rest, %lanemask_ge; or.b32 ones, ones, rest; "
        "vote.sync.ballot.b32 $0, set, -1; @!set mad.lo.s32 $0, $0, ones, ones; }"
    )
    emit = lambda context, builder, sig, args: ptx(builder, text, "=r,r,r", I32, *args, effects=True)
    return types.int32(types.int32, types.int32), emit


def _in_all_three(typing: TypingContext, a: types.Type, b: types.Type, c: types.Type) -> Lowering:
    text = "lop3.b32 $0, $1, $2, $3, 0x80;"
    emit = lambda context, builder, sig, args: ptx(builder, text, "=r,r,r,r", I32, *args)
    return types.int32(types.int32, types.int32, types.int32), emit


def _word(builder: ir.IRBuilder, words: ir.Value, k: int) -> ir.Value:
    return builder.gep(builder.bitcast(words, I32.as_pointer()), [I32(k)])


def _bits(kind: ir.Type) -> ir.IntType:
    return kind if isinstance(kind, ir.IntType) else I32 if kind == ir.FloatType() else I64


def _shuffle_up(typing: TypingContext, like: types.Type, item: types.Type, distance: types.Type) -> Lowering:
    return _shuffle(like, "shfl.sync.up.b32 $0, $1, $2, 0, -1;")


def _shuffle_from(typing: TypingContext, like: types.Type, item: types.Type, lane: types.Type) -> Lowering:
    return _shuffle(like, "shfl.sync.idx.b32 $0, $1, $2, 31, -1;")


def _shuffle(like: types.Type, text: str) -> Lowering:
    def emit(context: BaseContext, builder: ir.IRBuilder, sig: Signature, args: list[ir.Value]) -> ir.Value:
        values = []
        for leaf in split(builder, like.item, args[1]):
            own, bits = builder.zext(builder.bitcast(leaf, _bits(leaf.type)), I64), I64(0)
            for shift in map(I64, range(0, _bits(leaf.type).width, 32)):
                word = builder.trunc(builder.lshr(own, shift), I32)
                word = ptx(builder, text, "=r,r,r", I32, word, args[2], effects=True)
                bits = builder.or_(bits, builder.shl(builder.zext(word, I64), shift))
            values.append(builder.bitcast(builder.trunc(bits, _bits(leaf.type)), leaf.type))
        return join(context, builder, like.item, values)

    return like.item(like, like.item, types.int32), emit


def _to_words(typing: TypingContext, like: types.Type, item: types.Type, words: types.Type) -> Lowering:
    def emit(context: BaseContext, builder: ir.IRBuilder, sig: Signature, args: list[ir.Value]) -> ir.Value:
        position = count()
        for leaf in split(builder, like.item, args[1]):
            bits = builder.bitcast(leaf, _bits(leaf.type))
            for shift in range(0, bits.type.width, 32):
                word = builder.trunc(builder.lshr(builder.zext(bits, I64), I64(shift)), I32)
                builder.store(word, _word(builder, args[2], next(position)))
        return context.get_dummy_value()

    return types.none(like, like.item, words), emit


def _from_words(typing: TypingContext, like: types.Type, words: types.Type) -> Lowering:
    def emit(context: BaseContext, builder: ir.IRBuilder, sig: Signature, args: list[ir.Value]) -> ir.Value:
        position, values = count(), []
        for kind in map(llvm_type, leaf_dtypes(like.item)):
            bits = I64(0)
            for shift in range(0, _bits(kind).width, 32):
                word = builder.zext(builder.load(_word(builder, args[1], next(position))), I64)
                bits = builder.or_(bits, builder.shl(word, I64(shift)))
            values.append(builder.bitcast(builder.trunc(bits, _bits(kind)), kind))
        return join(context, builder, like.item, values)

    return like.item(like, words), emit


def compiled_words(on_gpu: bool) -> dict[int, object]:
    """What replaces each word, by the word's id. A CPU loop has no use for a block's or a grid's words."""
    words: dict[object, object] = {vocabulary.int32: types.int32, vocabulary.int64: types.int64}
    if on_gpu:
        intrinsic = compiler_internals.gpu_intrinsic
        forms = (
            _registers,
            _shared,
            _as_wide_as,
            _unroll,
            _atomic_add,
            _atomic_store,
            _atomic_load,
            _lanes_agreeing,
            _in_all_three,
            _shuffle_up,
            _shuffle_from,
            _to_words,
            _from_words,
        )
        words |= {getattr(vocabulary, form.__name__[1:]): intrinsic(form) for form in forms}
        words[vocabulary.cuda] = import_module("numba.cuda")
    else:
        intrinsic = import_module("numba.extending").intrinsic(prefer_literal=True)
        words |= {vocabulary.registers: intrinsic(_on_stack), vocabulary.as_wide_as: intrinsic(_as_wide_as)}
        words[vocabulary.unroll] = range
    return {id(word): form for word, form in words.items()}
