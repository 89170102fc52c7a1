"""Compiles a C++ kernel for its arguments to a program, and collects the numbers and arrays of the launch."""

import math
import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from gpuedu.errors import KernelError
from gpuedu.simulator.allocations import address, allocation_of
from gpuedu.simulator.analysis.undefined import follow_undefined_values
from gpuedu.simulator.cpp import pointers, wording
from gpuedu.simulator.cpp.accesses import WIDEST
from gpuedu.simulator.cpp.arguments import CParameter, Packed, Passed, packed
from gpuedu.simulator.cpp.context import NULL, ArrayBounds, CppValue, Knowledge, Scalar
from gpuedu.simulator.cpp.flow import LlvmReader
from gpuedu.simulator.cpp.llvm import POINTER, LlvmModule, Unrunnable
from gpuedu.simulator.cpp.units import Unit
from gpuedu.simulator.front_ends import Arrays, ForeignKernel
from gpuedu.simulator.host import DeviceArray
from gpuedu.simulator.program import INT64, CodeBlock, KernelProgram, Register, Storage
from gpuedu.simulator.python.compiling import Compiled
from gpuedu.simulator.tidying import tidied


def first_value(module: LlvmModule, symbol: str) -> DeviceArray:
    """Return new memory for a `__constant__` or `__device__` variable, filled with its initial value."""
    own = module.variable(symbol)
    assert own.initial is not None
    dtype, shape = pointers.dtype_and_shape(
        own.type, module.debug.type_of(own.node).dtype if own.node else None
    )
    return DeviceArray(
        np.frombuffer(pointers.bytes_of(own.initial), np.uint8).copy().view(dtype).reshape(shape)
    )


class CppFunction(ForeignKernel):
    """One kernel. `variables` has the memory of the source's variables by symbol, and its kernels share that."""

    reworded = staticmethod(wording.reworded)

    def __init__(self, unit: Unit, name: str, variables: dict[str, DeviceArray]) -> None:
        self.unit, self.name, self.variables = unit, name, variables
        self._module, self._symbol = unit.kernel(name)
        debug, self._function = self._module.debug, self._module.function(self._symbol)
        site = debug.site(self._function.node)
        assert site is not None
        self.site, self.last_line = site, unit.last_line(site)
        about = map(debug.fields, self._function.declared.values())
        names = {int(each["arg"]): each.get("name") for each in about if "arg" in each}
        types = debug.members(debug.fields(debug.fields(self._function.node)["type"])["types"])[1:]
        self.parameters = [
            CParameter(names.get(k) or f"argument{k}", debug.type(node)) for k, node in enumerate(types, 1)
        ]
        self.parameter_names = [each.name for each in self.parameters]
        self.is_empty_kernel = unit.has_empty_body(site)
        self._kept: dict[Hashable, Compiled] = {}

    @property
    def waits_for_the_grid(self) -> bool:
        """Whether the kernel calls both `this_grid()` and a group's `sync()`. A GPU launches it in a special way."""
        texts = self._module.function_texts
        reached, pending = set[str](), [self._symbol]
        while pending:
            reached.add(symbol := pending.pop())
            pending += (set(re.findall(r"@\w+", texts[symbol])) & texts.keys()) - reached
        return all(any(word in symbol for symbol in reached) for word in ("this_grid", "thread_group4sync"))

    def prepare(
        self, args: Sequence[object], names_variables: bool
    ) -> tuple[Compiled, list[np.generic], Arrays]:
        given, numbers, arrays = packed(self.name, self.parameters, args), list[np.generic](), Arrays()
        key: list[Hashable] = [names_variables]
        for param, own in zip(self._function.params, given, strict=True):
            leaves = (param.copied or param.type).leaves.items()
            numbers += [
                np.frombuffer(own.data, leaf.dtype, 1, at)[0] for at, leaf in leaves if leaf is not POINTER
            ]
            for passed in own.arrays:
                if passed.array is None:
                    key.append(None)
                    continue
                view = _view(passed)
                arrays.append((view, allocation := allocation_of(passed.array)))
                numbers += map(np.int64, (start := allocation.offset(view), view.size, address(view)))
                key.append((view.dtype, math.gcd(start, WIDEST)))
        if tuple(key) not in self._kept:
            self._kept[tuple(key)] = self._compile(given, [each for each in key[1:] if each], names_variables)
        return self._kept[tuple(key)], numbers, arrays

    def _compile(self, given: Sequence[Packed], kinds: Sequence[Any], names_variables: bool) -> Compiled:
        """Read the kernel again and again, until a reading adds nothing to the `Knowledge` (see `context`)."""
        known = Knowledge([Storage("nullptr", "global", np.dtype(np.uint8), self.site, (0,))], grew=True)
        passed = [each for own in given for each in own.arrays if each.array is not None]
        for number, (each, (dtype, alignment)) in enumerate(zip(passed, kinds, strict=True), 1):
            known.storages.append(Storage(each.name.replace(".", "_"), "global", dtype, self.site))
            known.alignments[number] = alignment
        try:
            while known.grew:
                known.grew = False
                code = LlvmReader(self._module, known, self.site, names_variables)
                functions = self._read(code, given)
                _retype_dynamic_arrays(code)
            captured = self._captured(code)
        except Unrunnable as problem:
            raise KernelError(f"{self.name}: {problem}") from None
        except RecursionError:
            raise KernelError(f"{self.name}: its calls are nested too deeply to simulate.") from None
        functions[0][0].declares = [
            n for n, each in enumerate(known.storages) if each.space in ("shared", "local")
        ]
        blocks = [block for own in functions for block in tidied(own)]
        program = KernelProgram(self.name, self.site, self.last_line, blocks, known.storages)
        _name_shared_arrays(program)
        follow_undefined_values(program)
        return Compiled(program, range(1, len(passed) + 1), captured, (), (), True, False, ())

    def _read(self, code: LlvmReader, given: Sequence[Packed]) -> list[list[CodeBlock]]:
        """Return the basic blocks of the kernel, and then those of each recursive function."""

        def parameter(dtype: Any) -> Register:
            code.blocks[0].params.append(register := Register(dtype))
            return register

        args: list[CppValue] = []
        for param, own in zip(self._function.params, given, strict=True):
            leaves = (param.copied or param.type).leaves.items()
            parts: dict[int, Scalar] = {
                at: NULL if leaf is POINTER else parameter(leaf.dtype) for at, leaf in leaves
            }
            for passed in (each for each in own.arrays if each.array is not None):
                number = len(code.bounds) + 1
                code.bounds[number] = ArrayBounds(*(parameter(INT64) for _ in ArrayBounds._fields))
                parts[passed.offset] = pointers.start_of(code, number)
            args.append(parts if param.copied else parts[0])
        code.set_positions()
        if code.call(self._symbol, args, ()) is not None:
            code.jump(code.end)
        functions = [[*code.blocks, code.end]]
        while len(functions) <= len(code.recursive):
            functions.append(code.own_blocks(list(code.recursive)[len(functions) - 1]))
        return functions

    def _captured(self, code: LlvmReader) -> Mapping[int, DeviceArray]:
        """The memory of the variables that the kernel uses."""
        captured = {0: DeviceArray(np.zeros(0, np.uint8))}
        for symbol, number in code.known.variables.items():
            if number in code.known.contents and number in code.accessed:
                captured[number] = first_value(self._module, symbol)
            elif code.storages[number].space != "shared" and number not in code.known.contents:
                if symbol not in self.variables:
                    self.variables[symbol] = first_value(self._module, symbol)
                captured[number] = self.variables[symbol]
        return captured

    @contextmanager
    def variables_kept(self) -> Iterator[None]:
        before = {symbol: each.array.copy() for symbol, each in self.variables.items()}
        try:
            yield
        finally:
            for symbol, each in self.variables.items():
                each.array[...] = (
                    before[symbol] if symbol in before else first_value(self._module, symbol).array
                )


def _view(passed: Passed) -> np.ndarray:
    """Return an array as the items that the kernel sees. It keeps its shape if possible, for the pictures."""
    array, dtype = np.atleast_1d(passed.array), passed.dtype
    if array.dtype.itemsize == dtype.itemsize:
        return array.view(dtype)
    row = array.shape[-1] * array.itemsize
    return (array if row > dtype.itemsize and row % dtype.itemsize == 0 else array.reshape(-1)).view(dtype)


def _retype_dynamic_arrays(code: LlvmReader) -> None:
    """If `extern __shared__ char bytes[]` is only ever used as one other type, give the storage that type."""
    for number, (dtype, *others) in code.accessed.items():
        storage = code.storages[number]
        is_dynamic = storage.space == "shared" and storage.shape is None and number not in code.known.retyped
        if is_dynamic and not (code.known.grew or others) and dtype != storage.dtype and dtype.kind != "c":
            storage.dtype, code.known.grew = dtype, True
            code.known.retyped.add(number)


def _name_shared_arrays(program: KernelProgram) -> None:
    """Rename any shared array that has the name of another array, as findings and pictures go by names."""
    taken = {storage.name for storage in program.storages if storage.space == "global"}
    for storage in program.declared("shared").values():
        names = (
            storage.name if count == 1 else f"{storage.name} ({count})" for count in range(1, len(taken) + 2)
        )
        storage.name = next(name for name in names if name not in taken)
        taken.add(storage.name)
