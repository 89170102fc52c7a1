"""Compiled code on disk: used again by a new process, never stale, and harmless when damaged."""

import os
import subprocess
import sys

import pytest

from gpuedu.algorithms.reduce import reduce_tiles_loop
from gpuedu.engines import cache

SCRIPT = """
import sys, numpy as np, gpuedu as ge
k, engine = int(sys.argv[1]), sys.argv[2]
def checked(x):
    if x < 0:
        raise ValueError("negative")
    return x * k
x = np.arange(20_000)
total = ge.reduce(ge.iterators.transform(x, checked), np.add, engine=engine)
try:
    ge.reduce(ge.iterators.transform(-x, checked), np.add, engine=engine)
except ge.OperatorError as error:
    print(total // x.sum(), "negative" in str(error), "gpuedu.engines.jit" in sys.modules, end=" ")
from gpuedu.engines import jit
print(jit._cpu.cache_info().misses + jit._gpu.cache_info().misses)  # whether Numba read any of our source
"""


@pytest.mark.parametrize("engine", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_a_new_process_compiles_only_what_has_changed(tmp_path, engine):
    def start(k):
        environment = os.environ | {"GPUEDU_CACHE": str(tmp_path)}
        return subprocess.Popen(
            [sys.executable, "-c", SCRIPT, str(k), engine], env=environment, stdout=subprocess.PIPE
        )

    def results(*processes):
        return [process.communicate()[0].decode().split() for process in processes]

    assert [row[:2] for row in results(start(2), start(2))] == [["2", "True"]] * 2
    assert results(start(2), start(3)) == [["2", "True", "False", "0"], ["3", "True", "True", "0"]]


@pytest.fixture
def get(tmp_path, monkeypatch):
    """Fetches the code for a target, and says whether it had to be made."""
    monkeypatch.setenv("GPUEDU_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(cache, "_sources_and_tools", lambda: b"")

    def fetch(target, function=reduce_tiles_loop):
        made = []
        code = cache.compiled(function, [1], target, lambda: (made.append(1), target.encode() * 100)[1])
        assert code == target.encode() * 100
        return bool(made)

    return fetch


def test_a_damaged_or_swapped_file_is_made_again(get, tmp_path):
    assert [get("a"), get("b"), get("a")] == [True, True, False]
    one, other = (tmp_path / "cache").iterdir()
    one.write_bytes(other.read_bytes())
    other.write_bytes(other.read_bytes()[:-1])
    assert [get("a"), get("b"), get("a"), get("b")] == [True, True, False, False]


def test_a_folder_that_cannot_be_written_does_no_harm(get, tmp_path):
    (tmp_path / "cache").write_text("a file is in the way")
    assert [get("a"), get("a")] == [True, True]


def test_the_least_recently_used_go_and_other_files_stay(get, tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 300)
    get("a"), get("b")
    for path in (tmp_path / "cache").iterdir():
        os.utime(path, (0, 0))
    (mine := tmp_path / "cache" / "notes.txt").write_text("x" * 999)
    cache._trim.cache_clear()  # as in a new process
    assert [get("a"), get("c"), get("a"), get("b")] == [False, True, False, True]
    assert mine.exists()


def test_a_users_own_kernel_is_not_kept(get):
    assert [get("a", lambda: None), get("a", lambda: None)] == [True, True]


def test_nothing_is_kept_once_a_source_file_has_been_edited(monkeypatch):
    monkeypatch.setattr(cache, "_IMPORTED_AT", 0)
    assert cache._sources_and_tools.__wrapped__() is None


def test_the_setting_1_means_the_usual_folder_and_not_one_called_1(monkeypatch):
    monkeypatch.delenv("GPUEDU_CACHE")
    usual = cache.folder()
    monkeypatch.setenv("GPUEDU_CACHE", "1")
    assert cache.folder() == usual and usual.is_absolute()
