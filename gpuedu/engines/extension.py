"""Teaches Numba and numba-cuda to index sequences and to call routines. Both have the same extension API."""

import math
import operator
from collections.abc import Iterator
from importlib import import_module
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.base import BaseContext
from numba.core.typing import Signature

from gpuedu.engines.arguments import (
    Constants,
    ItemsType,
    ItemType,
    RoutineType,
    Slots,
    invoke,
    leaf_dtypes,
)
from gpuedu.engines.conversions import BYTE, I32, I64, call, llvm_type
from gpuedu.engines.emission import load, store
from gpuedu.memory.items import packed_size_of


def split(builder: ir.IRBuilder, item: types.Type, value: ir.Value) -> list[ir.Value]:
    """Return an item's leaves, which are the single numbers in it."""
    return (
        [builder.extract_value(value, k) for k in range(len(item.dtypes))]
        if isinstance(item, ItemType)
        else [value]
    )


def join(context: BaseContext, builder: ir.IRBuilder, item: types.Type, values: list[ir.Value]) -> ir.Value:
    """The item with these leaves."""
    if not isinstance(item, ItemType):
        return values[0] if values else context.get_dummy_value()
    value = ir.Constant(context.get_value_type(item), ir.Undefined)
    for k, leaf in enumerate(values):
        value = builder.insert_value(value, leaf, k)
    return value


def slot_size(item: types.Type) -> int:
    """Return the bytes that one item takes in shared memory or in registers."""
    return packed_size_of(leaf_dtypes(item))


def slot_at(builder: Any, slots: Any, pointer: Any, index: Any) -> Any:
    """Return a byte pointer to one item of a `Slots` array."""
    rows = builder.bitcast(pointer, ir.ArrayType(BYTE, slot_size(slots.item)).as_pointer())
    return builder.gep(rows, [index, I32(0)], inbounds=True)


def _slot_leaves(builder: Any, slots: Any, pointer: Any, index: Any) -> Iterator[tuple[Any, np.dtype, int]]:
    """Each leaf's pointer, dtype and alignment. The largest leaves lie first, so that none needs padding."""
    dtypes, start = leaf_dtypes(slots.item), slot_at(builder, slots, pointer, index)
    offsets, end = {}, 0
    for k in sorted(range(len(dtypes)), key=lambda k: -dtypes[k].itemsize):
        offsets[k], end = end, end + dtypes[k].itemsize
    for k, dtype in enumerate(dtypes):
        alignment = math.gcd(16, slot_size(slots.item), offsets[k])
        yield builder.gep(start, [I32(offsets[k])], inbounds=True), dtype, alignment


def extend(on_gpu: bool) -> None:
    """Register the argument types with numba-cuda if `on_gpu` is true, and otherwise with Numba."""
    api = import_module("numba.cuda.extending" if on_gpu else "numba.extending")
    templates = import_module(f"numba.{'cuda' if on_gpu else 'core'}.typing.templates")
    _register_models(api, api.core_models if on_gpu else api.models)
    _register_typing(templates)
    _register_lowering(api)


def _register_models(api: Any, models: Any) -> None:
    """Tell the compiler which LLVM type holds a value of each argument type."""

    def model(kind: type, base: Any, layout: Any) -> None:
        def init(self: Any, manager: Any, numba_type: Any) -> None:
            base.__init__(self, manager, numba_type, layout(numba_type))

        api.register_model(kind)(type(f"{kind.__name__}Model", (base,), {"__init__": init}))

    model(
        ItemType, models.PrimitiveModel, lambda item: ir.LiteralStructType(list(map(llvm_type, item.dtypes)))
    )
    model(Slots, models.PrimitiveModel, lambda slots: BYTE.as_pointer())
    for kind in (Constants, ItemsType, RoutineType):
        model(kind, models.StructModel, lambda words: [(f"w{k}", types.int64) for k in range(words.count)])


def _register_typing(templates: Any) -> None:
    """Tell the compiler the signatures of `items[i]`, `items[i] = item` and `op(a, b)`, and the type of `tile.size`."""

    def typed(function: Any, rule: Any) -> None:
        """Give `function` the signature `rule(*argument types)`, if its first argument has one of our types."""

        def generic(self: Any, args: Any, kws: Any) -> Any:
            found = rule(*args) if args and isinstance(args[0], ItemsType | Slots | RoutineType) else None
            return found and templates.signature(*found)

        template = type("Template", (templates.AbstractTemplate,), {"key": function, "generic": generic})
        templates.infer_global(function)(template)

    typed(operator.getitem, lambda s, i: (s.item, s, types.int64))
    typed(operator.setitem, lambda s, i, item: (types.none, s, types.int64, s.item))
    typed(invoke, lambda f, *args: (f.item, f, *f.takes))

    @templates.infer_getattr
    class ConstantsTemplate(templates.AttributeTemplate):  # type: ignore[name-defined]
        key = Constants

        def generic_resolve(self, constants: Constants, name: str) -> types.Type:
            return types.literal(int(getattr(constants.values, name))) if constants.values else types.int64


def _register_lowering(api: Any) -> None:
    """Tell the compiler which function writes the LLVM instructions for each of those operations."""
    lower = api.lower_builtin
    api.lower_getattr_generic(Constants)(_get_constant)
    lower(operator.getitem, Slots, types.Integer)(_get_slot)
    lower(operator.setitem, Slots, types.Integer, types.Any)(_set_slot)
    lower(operator.getitem, ItemsType, types.Integer)(_run_program)
    lower(operator.setitem, ItemsType, types.Integer, types.Any)(_run_setter)
    lower(invoke, RoutineType, types.VarArg(types.Any))(_run_program)


def _get_constant(
    context: BaseContext, builder: ir.IRBuilder, constants: Constants, value: ir.Value, name: str
) -> ir.Value:
    if not constants.values:
        return call(builder, f"tile.{name}", I64, [])
    return context.get_constant(types.int64, int(getattr(constants.values, name)))


def _get_slot(context: BaseContext, builder: ir.IRBuilder, sig: Signature, args: list[ir.Value]) -> ir.Value:
    values = [load(builder, *leaf) for leaf in _slot_leaves(builder, sig.args[0], *args)]
    return join(context, builder, sig.return_type, values)


def _set_slot(context: BaseContext, builder: ir.IRBuilder, sig: Signature, args: list[ir.Value]) -> ir.Value:
    places = _slot_leaves(builder, sig.args[0], *args[:2])
    for (pointer, dtype, alignment), value in zip(places, split(builder, sig.args[2], args[2]), strict=True):
        store(builder, pointer, value, dtype, alignment)
    return context.get_dummy_value()


def _run_program(
    context: BaseContext, builder: ir.IRBuilder, sig: Signature, args: list[ir.Value], which: int = 0
) -> ir.Value:
    """Call program number `which` of a sequence or a routine by its name, under which it is linked in."""
    owner, program = sig.args[0], sig.args[0].programs[which]
    values = [builder.extract_value(args[0], k) for k in range(owner.count)]
    flag = values.pop() if owner.can_fail else I64(0)
    for item, value in zip(sig.args[1:], args[1:], strict=True):
        values += split(builder, item, value)
    gives = () if sig.return_type == types.none else leaf_dtypes(sig.return_type)
    result = call(builder, program.digest, ir.LiteralStructType(map(llvm_type, gives)), [*values, flag])
    return join(
        context, builder, sig.return_type, [builder.extract_value(result, k) for k in range(len(gives))]
    )


def _run_setter(
    context: BaseContext, builder: ir.IRBuilder, sig: Signature, args: list[ir.Value]
) -> ir.Value:
    return _run_program(context, builder, sig, args, which=1)
