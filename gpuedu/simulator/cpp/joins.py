"""Merges the variables where paths meet, after a branch or at the head of a loop.

A variable that differs between the paths becomes a parameter of the next basic block, like a phi in SSA form. Its
*form* is what its values have in common, and decides which registers that needs.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from gpuedu.simulator.cpp import pointers
from gpuedu.simulator.cpp.context import Cell, CPointer, CppContext, Local, PointerForm, Scalar, same
from gpuedu.simulator.cpp.memory import blank
from gpuedu.simulator.program import INT32, INT64, CodeBlock, Operand, Register

Form = np.dtype | PointerForm | Scalar


class Branch(NamedTuple):
    """A path that waits to meet others: its last basic block, which has no jump yet, and its variables."""

    block: CodeBlock
    cells: dict[Cell, Scalar]


def form_of(code: CppContext, values: Sequence[Scalar]) -> Form:
    """Return the form that fits all of `values`: a dtype, a `PointerForm`, or the one pointer that they all are."""
    first = values[0]
    if isinstance(first, Register | np.generic):
        return first.dtype
    # A pointer to a variable in registers needs no register of its own, as long as it is the only one.
    is_static = isinstance(first, str) or (isinstance(first.storage, Local) and first.offset is not None)
    if is_static and all(same(first, value) for value in values):
        return first
    places = [pointers.in_memory(code, pointers.pointer(value)) for value in values]
    among = frozenset().union(*(place.among for place in places))
    sizes = [code.storages[number].dtype.itemsize for number in among - {0}]
    return PointerForm(among, math.gcd(*map(pointers.grain, places), *sizes) or 1)


def instance(form: Form) -> tuple[Scalar, list[Register]]:
    """Return a new value that has a given form, and the registers that it is made of."""
    if isinstance(form, np.dtype):
        return (register := Register(form)), [register]
    if not isinstance(form, PointerForm):
        return form, []
    count, storage = Register(INT64), Register(INT32)
    if len(form.among) == 1:
        return CPointer(np.int32(*form.among), form.among, form.unit, count), [count]
    return CPointer(storage, form.among, form.unit, count), [count, storage]


def operands(code: CppContext, value: Scalar, form: Form) -> list[Operand]:
    """Return the operands that pass `value` to the registers of `instance(form)`."""
    if isinstance(form, np.dtype):
        return [code.bits_as(value, form)]  # type: ignore[arg-type]
    if not isinstance(form, PointerForm):
        return []
    place = pointers.in_memory(code, pointers.pointer(value))
    assert not isinstance(place.storage, Local)
    return [pointers.in_units(code, place, form.unit), place.storage][: min(len(form.among), 2)]


def arguments(
    code: CppContext, cells: Mapping[Cell, Scalar], forms: Mapping[Cell, Form]
) -> tuple[Operand, ...]:
    found: list[Operand] = []
    for cell, form in forms.items():
        if isinstance(form, np.dtype | PointerForm):
            found += operands(code, cells[cell] if cell in cells else blank(code, cell), form)  # type: ignore[arg-type]
    return tuple(found)


def resume(code: CppContext, branch: Branch) -> None:
    """Make a path's last basic block the current one, with that path's variables."""
    if branch.block not in code.entered:
        code.enter(branch.block)
    code.block, code.cells = branch


def meet(code: CppContext, branches: Sequence[Branch]) -> None:
    """Make some paths jump to one new basic block, and make that the current one."""
    if len(branches) == 1 and (branches[0].block is code.blocks[-1] or branches[0].block not in code.entered):
        return resume(code, branches[0])
    cells: dict[Cell, Scalar] = {}
    forms: dict[Cell, Form] = {}
    for cell in dict.fromkeys(cell for branch in branches for cell in branch.cells):
        values = [branch.cells[cell] for branch in branches if cell in branch.cells]
        if len(values) == len(branches) and all(
            value is values[0] or same(value, values[0]) for value in values
        ):
            cells[cell] = values[0]
        else:
            forms[cell] = form_of(code, values)
    target = CodeBlock()
    for cell, form in forms.items():
        cells[cell], registers = instance(form)
        target.params += registers
    for branch in branches:
        resume(code, branch)
        code.jump(target, arguments(code, branch.cells, forms))
    code.enter(target)
    code.cells = cells


def selected(code: CppContext, condition: Operand, yes: Scalar, no: Scalar) -> Scalar:
    if isinstance(condition, np.generic):
        return yes if condition else no
    form = form_of(code, [yes, no])
    parts = [
        code.select(condition, *pair)
        for pair in zip(operands(code, yes, form), operands(code, no, form), strict=True)
    ]
    made = instance(form)[0]
    if isinstance(form, PointerForm) and isinstance(made, CPointer):
        return made._replace(count=parts[0], storage=parts[1] if parts[1:] else made.storage)
    return parts[0] if parts else made


class OpenLoop:
    """A loop that is being read. Its head has a parameter for each variable that changes, and for the iteration."""

    def __init__(self, code: CppContext, key: object, assigned: Sequence[object]) -> None:
        self._code, self._forms = code, code.known.carried.setdefault(key, {})
        before, forms = code.cells, self._forms
        # Assume now that the loop changes the variables that it assigns by name. That saves a reading.
        for local in (each.storage for each in assigned if isinstance(each, CPointer) and each.offset == 0):
            if isinstance(local, Local) and isinstance(
                value := before.get((local, 0)), Register | np.generic
            ):
                forms.setdefault((local, 0), value.dtype)
        self._head, self._cells = CodeBlock(), dict(before)
        for cell, form in forms.items():
            forms[cell] = form = form_of(code, [instance(form)[0], before[cell]]) if cell in before else form
            self._cells[cell], registers = instance(form)
            self._head.params += registers
            code.foldable.update(registers if code.is_foldable(before.get(cell)) else ())
        self._head.params.append(turn := Register(INT64))
        code.jump(self._head, (*arguments(code, before, forms), np.int64(0)))
        code.enter(self._head)
        code.cells = dict(self._cells)
        code.turns.append(turn)

    def close(self, ends: Sequence[Branch]) -> None:
        """Join the paths that reach the end of an iteration, and jump back to the head.

        If they change a variable in a way that the head does not allow for, ask for another reading.
        """
        code, forms = self._code, self._forms
        turn = code.turns.pop()
        if not ends:
            return
        meet(code, ends)
        for cell, value in code.cells.items():
            old = self._cells.get(cell)
            if old is None or not same(old, value):
                form = form_of(code, [value] if old is None else [old, value])
                if not same(form, forms.get(cell)):
                    forms[cell], code.known.grew = form, True
        if not code.known.grew:
            code.jump(self._head, (*arguments(code, code.cells, forms), code.integer("add", turn, 1)))
