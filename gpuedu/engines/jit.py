"""Compiling a kernel with numba-cuda, or a loop with Numba, for the types of its arguments."""

import hashlib
import pickle
import re
from collections.abc import Callable, Sequence
from functools import cache
from importlib import import_module
from inspect import CO_VARARGS
from types import FunctionType
from typing import Any, TypeVar

import numba
from llvmlite import binding, ir
from numba import types

from gpuedu.engines import compiler_internals, linking, loop_linking, toolchain
from gpuedu.engines.cache import compiled
from gpuedu.engines.engine import SHARED_BYTES
from gpuedu.engines.extension import extend
from gpuedu.engines.intrinsics import compiled_words
from gpuedu.errors import EngineError
from gpuedu.operators.rebinding import rebound

T = TypeVar("T")


class _Target:
    """Makes compiled copies of our plain functions. Each copy calls the compiled vocabulary and compiled helpers."""

    def __init__(self, on_gpu: bool, decorate: Callable[[FunctionType], Any]) -> None:
        extend(on_gpu)
        self._done, self._decorate = compiled_words(on_gpu), decorate

    def translate(self, value: object) -> Any:
        if id(value) not in self._done and isinstance(value, FunctionType):
            self._done[id(value)] = self._decorate(rebound(value, self.translate))
        return self._done.get(id(value), value)


def _njit(function: FunctionType) -> Any:
    return numba.njit(
        function,
        error_model="numpy",
        forceinline=True,
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
        pipeline_class=compiler_internals.stopping_at_llvm(),
    )


@cache
def _cpu() -> _Target:
    return _Target(False, _njit)


@cache
def _gpu() -> _Target:
    return _Target(True, toolchain.numba_cuda().jit(device=True, forceinline=True))


def _folded(function: FunctionType, signature: Sequence[object]) -> tuple[Any, ...]:
    """Numba takes a function's `*args` as one tuple."""
    named, folds = function.__code__.co_argcount, function.__code__.co_flags & CO_VARARGS
    return (*signature[:named], types.Tuple(signature[named:])) if folds else tuple(signature)


def _kept(function: FunctionType, facts: object, make: Callable[[], T]) -> T:
    """Keep a function's LLVM on disk too. It holds no operator, so after a restart a new one needs only linking."""
    return pickle.loads(compiled(function, (), str(facts), lambda: pickle.dumps(make())))  # type: ignore[no-any-return]


@cache
def _loop_module(loop: FunctionType, signature: Sequence[Any]) -> tuple[str, ir.FunctionType, str]:
    """Compile a loop and its helpers to LLVM. Return the loop's name and type there, and the module."""

    def make() -> tuple[str, ir.FunctionType, str]:
        dispatcher = _njit(rebound(loop, _cpu().translate))
        dispatcher.compile(folded := _folded(loop, signature))
        return compiler_internals.loop_as_llvm(dispatcher.overloads[folded])

    return _kept(loop, (signature, compiler_internals.processor()), make)


@cache
def compile_loop(loop: FunctionType, signature: Sequence[Any]) -> bytes:
    """A loop as machine code, which `compiler_internals.load_loop` can run in any process on this machine."""
    inner, kind, text = _loop_module(loop, loop_linking.apart(signature))
    module, around = binding.parse_assembly(text), loop_linking.module_around(inner, kind, text, signature)
    around.triple, around.data_layout = module.triple, module.data_layout
    module.link_in(binding.parse_assembly(rest := str(around)))
    # All the loops of a process share one table of symbols, so each shows only one, named after its code.
    for each in (*module.functions, *module.global_variables):
        if not each.is_declaration and each.name != loop_linking.ENTRY:
            each.linkage = "internal"
    name = f"loop_{hashlib.sha256((text + rest).encode()).hexdigest()}"
    module.get_function(loop_linking.ENTRY).name = name
    return compiler_internals.saved_loop(module, name)


@cache
def _kernel_modules(kernel: FunctionType, signature: Sequence[Any], resident: int) -> list[str]:
    """Compile a kernel and its helpers to LLVM. Launch bounds make `resident` blocks fit on a multiprocessor."""
    threads = signature[0].values.threads
    bounds = (threads, resident) if resident else threads

    def make() -> list[str]:
        translated, folded = rebound(kernel, _gpu().translate), _folded(kernel, signature)
        return compiler_internals.kernel_as_llvm(translated, types.void(*folded), bounds)

    return _kept(kernel, (signature, bounds), make)


@cache
def compile_kernel(kernel: FunctionType, signature: Sequence[Any], capability: tuple[int, int]) -> str:
    """A kernel as PTX, with its arguments' programs inlined. This needs no GPU."""
    toolchain.numba_cuda()
    named, programs = linking.apart(signature)
    tile, room = signature[0].values, 1024 if capability == (7, 5) else 1536  # threads on a multiprocessor
    modules = _kernel_modules(kernel, named, min(getattr(tile, "resident", 0), room // tile.threads))
    nvvm, nvrtc = (import_module(f"numba.cuda.cudadrv.{name}") for name in ("nvvm", "nvrtc"))
    module = ir.Module("programs")
    module.triple, module.data_layout = "nvptx64-nvidia-cuda", nvvm.NVVM().data_layout
    nvvm.add_ir_version(module)
    for name, program in programs.items():
        if any(f'@"{name}"' in text for text in modules):
            linking.define(module, name, program)
    ptx: bytes = nvvm.compile_ir([*modules, str(module)], opt=3, arch=nvrtc.get_arch_option(*capability))
    # A large program stays a function. Only a private one is held to its kernel's limit on registers.
    text = re.sub(r"^\.weak (?=\.func)", "", ptx.decode().strip("\0"), flags=re.MULTILINE)
    # Cards before sm_70 have no relaxed loads and stores. Their volatile ones do the same.
    text = text.replace(".relaxed.gpu.", ".volatile.") if capability < (7, 0) else text
    if capability >= (9, 0):  # a launch may then start while the one before it is finishing
        text = re.sub(r"\.entry[^{]*\{", r"\g<0>\ngriddepcontrol.wait;", text)
    return _within_static_limit(text)


def _within_static_limit(ptx: str) -> str:
    """A kernel can declare 48 KiB of shared memory. If it has more, its largest array is asked for at launch."""
    arrays = list(re.finditer(r"\.visible (\.shared \.align 16 \.b8 \w+)\[(\d+)\];", ptx))
    if sum(int(array[2]) for array in arrays) <= SHARED_BYTES:
        return ptx
    largest = max(arrays, key=lambda array: int(array[2]))
    return ptx.replace(largest[0], f".extern {largest[1]}[]; // {largest[2]} bytes at launch")


@cache
def machine_code(ptx: str, capability: tuple[int, int], *options: str) -> tuple[bytes, str]:
    """PTX as machine code, with the assembler's report. The driver's own assembler may be too old to read it."""
    linker = import_module("cuda.bindings.nvjitlink")
    handle = linker.create(1 + len(options), [f"-arch=sm_{capability[0]}{capability[1]}", *options])
    try:
        linker.add_data(handle, linker.InputType.PTX, ptx.encode(), len(ptx.encode()), "kernel")
        linker.complete(handle)
        code, report = (
            bytearray(linker.get_linked_cubin_size(handle)),
            bytearray(linker.get_info_log_size(handle)),
        )
        linker.get_linked_cubin(handle, code)
        linker.get_info_log(handle, report)
        return bytes(code), report.decode()
    except linker.nvJitLinkError as error:
        linker.get_error_log(handle, report := bytearray(linker.get_error_log_size(handle)))
        raise EngineError(f"a kernel could not be assembled for this GPU: {report.decode()}") from error
    finally:
        linker.destroy(handle)
