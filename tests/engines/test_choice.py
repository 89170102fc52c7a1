import subprocess
import sys

import pytest
from typer.testing import CliRunner

import gpuedu as ge
from gpuedu.cli import app
from gpuedu.engines import choice, toolchain


def test_the_argument_beats_the_environment(monkeypatch):
    monkeypatch.setenv("GPUEDU_ENGINE", "sim")
    assert ge.trace(ge.merge_sort, [2, 1], tile=2).engine == "sim"
    assert ge.trace(ge.merge_sort, [2, 1], engine="cpu").engine == "cpu"


def test_the_environment_is_read_at_each_call(monkeypatch):
    for setting, forced in (("sim", "sim"), ("", None), ("cpu", "cpu")):
        monkeypatch.setenv("GPUEDU_ENGINE", setting)
        assert choice.forced_engine() == forced
    monkeypatch.delenv("GPUEDU_ENGINE")
    assert choice.forced_engine() is None


@pytest.fixture
def no_gpu(monkeypatch):
    monkeypatch.setattr(toolchain, "gpu_problem", lambda: "no driver.")
    choice._gpu_engine.cache_clear()


def test_cuda_without_a_gpu_is_an_error_and_no_fallback(no_gpu):
    with pytest.raises(ge.EngineError, match=r'(?s)no driver.*engine="cpu"'):
        ge.merge_sort([2, 1], engine="cuda")


def test_doctor(no_gpu, monkeypatch):
    healthy = CliRunner().invoke(app, ["doctor"])
    assert healthy.exit_code == 0
    assert "sim        works" in healthy.output and "not available: no driver" in healthy.output
    monkeypatch.setitem(sys.modules, "ipywidgets", None)
    broken = CliRunner().invoke(app, ["doctor"])
    assert broken.exit_code == 1
    assert "notebooks  is BROKEN" in broken.output and "pip install" in broken.output


def test_doctor_names_the_copy_that_python_would_import(no_gpu, monkeypatch, tmp_path):
    (tmp_path / "numba-0.1.dist-info").mkdir()
    (tmp_path / "numba-0.1.dist-info" / "METADATA").write_text("Name: numba\nVersion: 0.1\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert "numba 0.1" in CliRunner().invoke(app, ["doctor"]).output


def test_small_work_loads_nothing_heavy():
    script = """
import sys, gpuedu as ge
assert ge.merge_sort([2, 1], lambda a, b: a < b, engine="cpu").tolist() == [1, 2]
print(sorted({"cupy", "numba", "matplotlib", "gpuedu.simulator"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
