import inspect

import numpy as np
import pytest

import gpuedu as ge
from gpuedu import compute
from tests.compute.programs import PROGRAMS

each_program = pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.__name__)


def results(program, library, xp, n):
    """What the program got, once that is known to be what NumPy says."""
    pairs = [(ge.to_host(got), wanted) for got, wanted in program(library, xp, n)]
    for got, wanted in pairs:
        np.testing.assert_array_equal(got, wanted, err_msg=f"through {library.__name__}")
    return [got for got, _ in pairs]


@each_program
@pytest.mark.parametrize("engine", ["cpu", "sim"])
def test_on_numpy_arrays(program, engine, monkeypatch):
    monkeypatch.setenv("GPUEDU_ENGINE", engine)
    assert results(program, compute, np, 37)


@pytest.mark.gpu
@each_program
def test_on_cupy_arrays(program):
    assert results(program, compute, ge.xp, 50_003)


@pytest.mark.gpu
@each_program
def test_both_libraries_agree(program):
    nvidia = pytest.importorskip("cuda.compute")
    ours, theirs = (results(program, library, ge.xp, 50_003) for library in (compute, nvidia))
    for a, b in zip(ours, theirs, strict=True):
        np.testing.assert_array_equal(a, b, strict=True)


@pytest.mark.gpu
def test_every_name_and_keyword_of_nvidias_is_here():
    nvidia = pytest.importorskip("cuda.compute")
    names = {name for name in nvidia.__all__ if not name.startswith("_")}
    assert names <= set(compute.__all__)
    for name in names & {name.removeprefix("make_") for name in names if name.startswith("make_")}:
        for form in (name, f"make_{name}"):
            ours, theirs = (
                set(inspect.signature(getattr(own, form)).parameters) for own in (compute, nvidia)
            )
            assert theirs - {"kwargs"} <= ours, form
