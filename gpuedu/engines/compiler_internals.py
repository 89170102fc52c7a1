"""Every private name that we use from llvmlite, Numba and numba-cuda. They have no public equivalent.

tests/engines/test_compiler_internals.py fails when one of them goes.
"""

import ctypes
import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from types import FunctionType, SimpleNamespace
from typing import Any

from llvmlite import binding, ir

Capability = tuple[int, int]


def watch_branches(builder: ir.IRBuilder, watch: Callable[[ir.Instruction], None]) -> None:
    """Call `watch` on each instruction with which `builder` ends a block from now on."""
    end_block = builder._set_terminator

    def watched(branch: ir.Instruction) -> ir.Instruction:
        watch(branch)
        return end_block(branch)

    builder._set_terminator = watched


def gpu_intrinsic(definition: Callable[..., object]) -> Any:
    """numba-cuda's `@intrinsic`. The public decorator cannot be told to prefer literal arguments."""
    return import_module("numba.cuda.extending")._intrinsic(target="cuda", prefer_literal=True)(definition)


@contextmanager
def compiling_for(capability: Capability) -> Iterator[None]:
    """Give numba-cuda the compute capability for device functions. It would otherwise ask the current device."""
    dispatcher: Any = import_module("numba.cuda.dispatcher")
    ask = dispatcher.get_current_device
    dispatcher.get_current_device = lambda: SimpleNamespace(compute_capability=capability)
    try:
        yield
    finally:
        dispatcher.get_current_device = ask


def kernel_as_llvm(kernel: FunctionType, signature: object, bounds: int | tuple[int, int]) -> list[str]:
    """A kernel and its helpers as LLVM modules. The public functions only give PTX, too late to link into.

    For gpuedu's kernels these are the same on every card, so a card is named that every toolkit knows.
    """
    compiler = import_module("numba.cuda.compiler")
    with compiler.global_compiler_lock, compiling_for((7, 5)):
        library, _ = compiler._compile_pyfunc_with_fixup(
            kernel, signature, device=False, abi="numba", cc=(7, 5), launch_bounds=bounds
        )
        return list(library.llvm_strs)


@cache
def stopping_at_llvm() -> type:
    """A `pipeline_class` for `numba.njit` that only simplifies each function, and makes no machine code.

    Numba would optimise and assemble each helper of a loop, and again each function that the helper is inlined in.
    """

    class Library(import_module("numba.core.codegen").JITCodeLibrary):  # type: ignore[misc]
        codegen = SimpleNamespace(set_env=_skip)
        _optimize_final_module = _skip

        def _finalize_final_module(self) -> None:
            self._finalized = True

        def get_pointer_to_function(self, name: str) -> int:
            self._ensure_finalized()
            return 0

    class Pipeline(import_module("numba.core.compiler").Compiler):  # type: ignore[misc]
        def compile_extra(self, function: FunctionType) -> object:
            self.state.library = Library(_codegen(), function.__name__)
            return super().compile_extra(function)

    return Pipeline


def _skip(*args: object) -> None:
    return None


def _codegen() -> Any:
    return import_module("numba.core.registry").cpu_target.target_context.codegen()


def processor() -> tuple[str, ...]:
    """What a loop's code depends on in this machine."""
    return (
        binding.get_process_triple(),
        binding.get_host_cpu_name(),
        binding.get_host_cpu_features().flatten(),
    )


def loop_as_llvm(compiled: Any) -> tuple[str, ir.FunctionType, str]:
    """The name and the type of one of Numba's compiled functions, and the LLVM that holds it and its helpers."""
    about, convention = compiled.fndesc, compiled.target_context.call_conv
    return (
        about.llvm_func_name,
        convention.get_function_type(about.restype, about.argtypes),
        compiled.library.get_llvm_str(),
    )


def saved_loop(module: binding.ModuleRef, name: str) -> bytes:
    """Optimise a module, and give its function `name` as machine code for this processor."""
    with import_module("numba.core.compiler_lock").global_compiler_lock:
        library = _codegen().create_library(name)
        library.enable_object_caching()
        library._optimize_functions = _skip  # `stopping_at_llvm` has simplified the large ones
        library.add_llvm_module(module)
        return pickle.dumps((name, library.serialize_using_object_code()))


@cache
def load_loop(code: bytes) -> Callable[[Sequence[int]], None]:
    """A saved function of 64-bit integers. Other threads, and Ctrl-C, go on while it runs."""
    name, state = pickle.loads(code)
    library = _codegen().unserialize_library(state)
    function = ctypes.CFUNCTYPE(ctypes.c_int32)(library.get_pointer_to_function(name))

    def run(words: Sequence[int], keep_alive: object = library) -> None:
        # Numba's functions take the addresses of their result and of an exception first, and return a status.
        places = ctypes.byref(ctypes.c_void_p()), ctypes.byref(ctypes.c_void_p())
        if status := function(*places, *map(ctypes.c_int64, words)):
            raise RuntimeError(f"a compiled loop failed with Numba's status {status}")

    return run
