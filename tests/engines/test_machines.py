"""Machines that are not the one at hand: old cards, clashing packages, several GPUs, other consoles."""

import os
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import gpuedu as ge
from gpuedu.engines import choice, toolchain
from gpuedu.memory.buffers import Buffer
from gpuedu.runtime import job
from gpuedu.runtime.inputs import Recipe
from tests.tools import repeats


@pytest.mark.parametrize(
    ("capability", "cuda", "remedy"),
    [
        ((5, 2), 12, "needs 6.0"),
        ((6, 0), 12, None),
        ((7, 0), 13, "[cu12]"),
        ((7, 5), 13, None),
        ((12, 0), 13, None),
    ],
)
def test_a_card_that_is_too_old_is_named(capability, cuda, remedy):
    problem = toolchain.card_problem(capability, cuda)
    assert remedy in problem if remedy else problem is None


@pytest.mark.parametrize(
    ("packages", "remedy"),
    [
        (["cupy_cuda12x-14.0.1", "numba_cuda-0.22.2"], None),
        (["cupy_cuda13x-14.2.0", "numba_cuda-0.30.4", "numba_cuda_mlir-0.6.1"], None),
        (["cupy_cuda12x-14.0.1", "cupy_cuda13x-14.2.0"], "pip uninstall cupy-cuda12x cupy-cuda13x"),
        (["numba_cuda-0.11.0"], "cannot use numba-cuda 0.11.0"),
        (["numba_cuda-0.31.0rc1"], "numba-cuda>=0.30.4,<0.31"),
    ],
)
def test_clashing_packages_get_their_remedy(tmp_path, monkeypatch, packages, remedy):
    for package in packages:
        (tmp_path / f"{package}.dist-info").mkdir()
        (tmp_path / f"{package}.dist-info/METADATA").write_text(
            "Name: {}\nVersion: {}\n".format(*package.split("-"))
        )
    with monkeypatch.context() as patch:
        patch.setattr(sys, "path", [str(tmp_path)])
        problem = toolchain.package_problem()
    assert remedy in problem if remedy else problem is None


def test_a_numba_cuda_that_does_not_load_gets_its_remedy(monkeypatch):
    monkeypatch.setitem(sys.modules, "numba.cuda.np.arrayobj", None)
    with pytest.raises(ge.EngineError, match=r"does not load.*pip install"):
        toolchain.numba_cuda.__wrapped__()


@pytest.fixture
def current(monkeypatch):
    """A stand-in for CuPy's stack of current devices."""
    stack = [0]

    class Device(SimpleNamespace):
        __enter__ = lambda self: stack.append(self.number)
        __exit__ = lambda self, *error: stack.pop() and None

    cuda = SimpleNamespace(
        Device=lambda number: Device(number=number), runtime=SimpleNamespace(getDevice=lambda: stack[-1])
    )
    monkeypatch.setattr(toolchain, "cupy", lambda: SimpleNamespace(cuda=cuda))
    return stack


def on_gpu(device):
    return Buffer(256, (4,), (4,), np.dtype("i4"), SimpleNamespace(device_id=device))


def test_a_call_runs_on_the_gpu_that_holds_its_input(current, monkeypatch):
    seen = []
    monkeypatch.setattr(
        job, "choose", lambda *args: seen.append(current[-1]) or choice.choose("cpu", *args[1:])
    )
    with pytest.raises(KeyError), job.Job("any", None, 4, Recipe("zip", 4, print, on_gpu(2)), on_gpu(2)):
        seen.append(current[-1])
        raise KeyError
    assert seen == [2, 2] and current == [0]


def test_inputs_on_two_gpus_are_refused(current):
    with pytest.raises(ValueError, match="on GPUs 0 and 1"):
        ge.transform(np.add, on_gpu(0), on_gpu(1))


def test_a_read_only_gpu_array_is_no_output():
    face = {"version": 3, "shape": (2,), "typestr": "<i8", "data": (256, True)}
    with pytest.raises(ValueError, match="out is read-only"):
        ge.scan([1, 2], np.add, out=SimpleNamespace(__cuda_array_interface__=face))


@pytest.mark.gpu
def test_switching_to_a_gpu_leaves_results_right(monkeypatch):
    """One card stands in for another: every call switches to it, and none is replayed."""
    cupy = toolchain.cupy()
    monkeypatch.setattr(job, "switch_to", lambda devices: cupy.cuda.Device(*devices))
    items = cupy.arange(77_777)
    for _ in range(4):
        assert int(ge.scan(items, np.add)[-1]) == ge.reduce(items, np.add) == 77_777 * 77_776 // 2


@pytest.mark.parametrize("encoding", ["cp1252", *repeats("cp932")])
def test_an_old_console_and_locale_lose_no_verdict(tmp_path, encoding):
    """Windows writes a redirected console, and any file of unstated encoding, in a code page."""
    script = """
import gpuedu as ge
from gpuedu.cli import app
ge.check("reduce-farther", lambda a, b: a + b)
ge.hint("reduce-farther")
print(ge.progress(), ge.layout("i1,f8"), ge.trace(ge.merge_sort, [2, 1], tile=2), ge.occupancy(threads=64))
for words in (["new", "Zoë 東"], ["build", "Zoë 東"], ["doctor"]):
    assert not app(words, standalone_mode=False)
"""
    variables = {"PYTHONIOENCODING": encoding, "GPUEDU_PROGRESS": str(tmp_path / "progress.json")}
    strict = ["-X", "warn_default_encoding", "-W", "error::EncodingWarning:gpuedu"]
    done = subprocess.run(
        [sys.executable, *strict, "-c", script], cwd=tmp_path, env=os.environ | variables, capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode(encoding)
    assert b"expected" in done.stdout and b"proved" in done.stdout
