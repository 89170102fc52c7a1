"""The private names that we use from other libraries still work, and are used in one file only."""

import ast
import importlib.util
from pathlib import Path

import numpy as np
import pytest
from llvmlite import ir

import gpuedu as ge
from gpuedu.engines import compiler_internals, jit, toolchain
from tests.tools import missing

NAMED_TUPLES = {"_replace", "_make", "_fields", "_asdict"}


def test_llvmlite_shows_us_each_branch():
    function = ir.Function(ir.Module(), ir.FunctionType(ir.VoidType(), []), "f")
    builder, seen = ir.IRBuilder(function.append_basic_block()), []
    compiler_internals.watch_branches(builder, seen.append)
    assert seen == [builder.branch(function.append_basic_block())] == [builder.block.terminator]


def test_numba_cuda_gives_llvm():
    if not importlib.util.find_spec("numba_cuda"):
        missing("numba-cuda")
    cuda = toolchain.numba_cuda()
    from numba import types

    @compiler_internals.gpu_intrinsic
    def doubled(typing, number):
        constant = ir.IntType(64)(2 * number.literal_value)
        return types.int64(number), lambda *_: constant

    helper = cuda.jit(device=True)(lambda: doubled(61728))

    def kernel(out):
        out[0] = helper()

    signature = types.void(types.int64[::1])
    assert "123456" in "".join(compiler_internals.kernel_as_llvm(kernel, signature, 32))


def test_a_new_operator_view_or_tile_is_linked_into_the_loop_that_numba_already_compiled(no_disk_cache):
    x = np.arange(20_000, dtype="u2")
    assert ge.reduce(x, lambda a, b: a | b, engine="cpu") == 2**15 - 1
    compiled = jit._loop_module.cache_info().misses
    assert ge.reduce(x, lambda a, b: b if b > a else a, engine="cpu") == 19_999
    assert ge.reduce(x[::-3], lambda a, b: b, tile=100, engine="cpu") == 1
    assert jit._loop_module.cache_info().misses == compiled > 0


@pytest.mark.parametrize("path", sorted(Path(ge.__file__).parent.glob("engines/*.py")), ids=lambda p: p.name)
def test_no_other_engine_file_reads_a_private_attribute(path):
    foreign = {
        node.attr
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Attribute)
        and node.attr.startswith("_")
        and not node.attr.endswith("_")
        and ast.unparse(node.value) not in ("self", "cls")
    }
    foreign -= {"_C", "_cuda_getCurrentRawStream"}  # PyTorch's, which test_foreign.py tries on a GPU
    assert bool(foreign - NAMED_TUPLES) == (path.name == "compiler_internals.py"), foreign
