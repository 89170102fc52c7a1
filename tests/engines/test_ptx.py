"""Every kernel compiles for a GPU, with none present."""

import importlib
import importlib.util
import pkgutil
import re
import subprocess
import sys

import numpy as np
import pytest

import gpuedu as ge
from gpuedu import algorithms, runtime
from gpuedu.algorithms.merge_sort import plan
from gpuedu.algorithms.radix_sort import plan as radix_plan
from gpuedu.algorithms.scan.kernels import SCAN
from gpuedu.engines import arguments, cpu, driver, gpu, jit, programs
from gpuedu.engines.engine import KernelAndLoop
from gpuedu.runtime import extra_blocks
from tests.algorithms.test_structs import LAYOUTS, filled
from tests.engines import stand_in
from tests.tools import cards_of_this_toolkit, missing, repeats

add = lambda a, b: a + b


@pytest.fixture(autouse=True)
def numba_cuda():
    if not importlib.util.find_spec("numba_cuda"):
        missing("numba-cuda")


@pytest.fixture
def ptx(monkeypatch):
    """Gives the latest PTX of one kernel whose loop the cpu engine has run, or of each."""
    found, launch = {}, cpu.Cpu.launch

    def noting(self, step, blocks, tile, args):
        found[step.kernel] = tuple(map(arguments.type_of, (tile, *args)))
        return launch(self, step, blocks, tile, args)

    monkeypatch.setenv("GPUEDU_ENGINE", "cpu")
    monkeypatch.setattr(cpu.Cpu, "launch", noting)
    return lambda *kernels, card=(8, 0): [
        jit.compile_kernel(each, found[each], card) for each in kernels or found
    ]


# What one block may use on each card, without asking the driver for more.
MOST_SHARED, MOST_REGISTERS = 48 * 1024, 64 * 1024


@pytest.mark.parametrize("cards", [slice(1), *repeats(slice(1, None))], ids=["the oldest", "the others"])
def test_every_kernel_fits_every_card(monkeypatch, capfd, cards):
    launches, launch = {}, cpu.Cpu.launch

    def note(step, tile, args):
        launches[step.kernel] = tile.threads, tuple(map(arguments.type_of, (tile, *args)))

    def noting(self, step, blocks, tile, args):
        note(step, tile, args)
        return launch(self, step, blocks, tile, args)

    monkeypatch.setenv("GPUEDU_ENGINE", "cpu")
    monkeypatch.setattr(cpu.Cpu, "launch", noting)
    x = np.zeros(6000, "i4")
    ge.reduce(x, add), ge.scan(x, add), ge.merge_sort(x), ge.merge_sort(x, tile=2048)
    ge.radix_sort(x[:9]), ge.radix_sort(x), ge.histogram(x, 4, (0, 1))
    ge.transform(add, x, x), ge.transform(add, x.reshape(60, 100), x.reshape(100, 60).T)
    ge.segmented_reduce(x, [0, 9, 6000], add), ge.segmented_sort(x, [0, 9, 6000])
    ge.select(x, lambda v: v > 0), ge.scan(x.reshape(10, 600), add, axis=1)
    monkeypatch.setattr(plan, "LARGE", 0)
    ge.merge_sort(np.zeros(9000, "c16"), lambda a, b: a.real < b.real)
    modules = [
        importlib.import_module(m.name)
        for package in (algorithms, runtime)
        for m in pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
    ]
    assert set(launches) == {
        value.kernel for m in modules for value in vars(m).values() if isinstance(value, KernelAndLoop)
    } - {extra_blocks.ALONE.kernel}
    with monkeypatch.context() as patch:  # a launch that carries a law's trial
        xp = stand_in.install(patch)
        patch.delenv("GPUEDU_ENGINE")
        compile_, on_gpu = gpu.Gpu._compile, xp.asarray(np.zeros(6000, "f4"))
        patch.setattr(gpu, "_kernels", {})
        patch.setattr(gpu.Gpu, "_compile", lambda self, key, *own: (note(*own), compile_(self, key, *own))[1])
        ge.scan(on_gpu, max)
    assert extra_blocks.carrying(SCAN).kernel in launches
    for kernel, (threads, signature) in launches.items():
        for card in cards_of_this_toolkit()[cards]:
            text = jit.compile_kernel(kernel, signature, card)
            code, report = jit.machine_code(text, card, "-verbose")
            report += capfd.readouterr().err  # where CUDA 12 writes it
            registers, shared = map(
                int, re.search(r"used (\d+) registers.* (\d+) bytes smem", report).groups()
            )
            assert code.startswith(b"\x7fELF")
            # Items stay in registers. For sm_120 the toolkit uses another compiler, which leaves some in memory.
            assert ".local" not in text or card == (12, 0), (kernel.__name__, card)
            assert shared <= MOST_SHARED and -(-registers // 8) * 8 * threads <= MOST_REGISTERS, (
                kernel.__name__,
                card,
            )


@pytest.mark.parametrize(
    ("keys", "values"), [("i1", "i1"), ("i4", "i4"), *repeats(("f4", None), ("f8", None))]
)
def test_a_roomy_radix_tile_asks_for_its_shared_memory_at_launch(ptx, monkeypatch, capfd, keys, values):
    monkeypatch.setattr(radix_plan, "LARGE", 0)
    monkeypatch.setattr(cpu.Cpu, "shared_bytes", 2 * radix_plan.ROOMY_BYTES)
    ge.radix_sort(np.zeros(6000, keys), values=values and np.zeros(6000, values), bits=(0, 8))
    (text,) = ptx(radix_plan.SCATTER.kernel)
    code, report = jit.machine_code(text, (8, 0), "-verbose")
    declared = int(re.search(r"(\d+) bytes smem", report + capfd.readouterr().err)[1])
    at_launch = int(driver.packed(text, code).split()[1])
    assert declared <= MOST_SHARED and declared + at_launch <= radix_plan.ROOMY_BYTES
    assert bool(at_launch) == (keys != "i1")


@pytest.mark.parametrize("layout", ["odd fields", *repeats("packed")])
def test_awkward_structs_compile(ptx, layout):
    items = filled(LAYOUTS[layout], 9)
    ge.scan(items, lambda a, b: b), ge.merge_sort(items, tile=4)
    assert len(ptx()) == 4


def test_a_reduction_loads_16_bytes_at_a_time(ptx):
    ge.reduce(np.zeros(8, "f4"), add)
    assert re.search(r"ld\.global\S*\.v4\.[fbu]32", *ptx())


def test_from_the_h100_on_a_kernel_waits_for_the_launch_before_it(ptx):
    ge.reduce(np.zeros(8, "f4"), add)
    (older,), (text,) = ptx(), ptx(card=(9, 0))
    assert "griddepcontrol.wait" in text and "griddepcontrol" not in older
    assert jit.machine_code(text, (9, 0))[0].startswith(b"\x7fELF")


def test_a_new_operator_is_linked_into_the_kernel_that_numba_already_compiled(ptx):
    x = np.zeros(8, "u4")
    ge.reduce(ge.iterators.transform(x, lambda v: v + 1), lambda a, b: a ^ b)
    (first,), compiled = ptx(), jit._kernel_modules.cache_info().misses
    ge.reduce(ge.iterators.transform(x, lambda v: v * 12345), max)
    (second,) = ptx()
    assert jit._kernel_modules.cache_info().misses == compiled
    assert "xor.b32" in first and "max.u32" not in first
    assert "max.u32" in second and "12345" in second and ".func" not in second


@pytest.mark.parametrize("rank", [3, 13, *repeats(24)])
def test_a_transforms_scratch_does_not_grow_with_rank(ptx, rank, monkeypatch):
    monkeypatch.setattr(cpu, "PLAIN_UP_TO", -1)
    a = np.zeros((2,) * rank, "i1")
    ge.transform(add, a, a.T)
    assert not re.search(r"\.shared|\.local", *ptx())


def test_the_two_compilers_keep_apart():
    """numba-cuda also sees what is registered with Numba, and must not emit a CPU's calls."""
    script = """
import numpy as np, gpuedu as ge
from gpuedu.engines import arguments, cpu, jit
def launch(self, step, blocks, tile, args):
    ptx = jit.compile_kernel(step.kernel, tuple(map(arguments.type_of, (tile, *args))), (7, 5))
    print(len(jit.machine_code(ptx, (7, 5))[0]))
    real(self, step, blocks, tile, args)
real, cpu.Cpu.launch, cpu.PLAIN_UP_TO = cpu.Cpu.launch, launch, 0
print(ge.transform(lambda x: np.sqrt(x % 3.0), np.float16([7]), engine="cpu"))
print(ge.transform(lambda x: abs(x % 3.0), np.float32([7]), engine="cpu"))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split()[1::2] == ["[1.]"] * 2


def test_a_large_comparator_is_called_and_not_written_out_at_each_use(ptx, monkeypatch):
    """Written out, the order of 200 fields takes minutes to compile."""
    monkeypatch.setattr(plan, "LARGE", 0)  # its kernels then have few registers
    ge.merge_sort(np.zeros(9, ",".join(["f4"] * 200)))
    (text,) = ptx(plan.SORT_TILES.kernel)
    assert "call.uni" in text and jit.machine_code(text, (8, 0))[0]


def test_any_program_can_be_called(ptx, monkeypatch):
    monkeypatch.setattr(programs, "INLINED_UP_TO", 0)
    ge.transform(lambda x: (np.int8((7, 8)[x]), x < 1, np.float16(x), x * 1j), [0, 1])
    assert all("call.uni" in text and jit.machine_code(text, (8, 0))[0] for text in ptx()) and ptx()
