"""`gpuedu new`, `build`, `start` and `check`."""

import nbformat
import pytest
from typer.testing import CliRunner

from gpuedu.cli import app
from gpuedu.course import record
from gpuedu.course.build import build
from gpuedu.course.model import CourseError
from gpuedu.course.starters import starter_of
from tests.course.small import CHECKS, make_course, sheet

REPAIR = """def top(x):
    # BEGIN SOLUTION
    return max(x)
    # STARTER
    # return max(x) or 1
    # END SOLUTION"""


def gpuedu(*words):
    return CliRunner().invoke(app, list(map(str, words)))


def starter(source):
    return [
        cell["source"] for cell in starter_of({"cells": [{"cell_type": "code", "source": source}]})["cells"]
    ]


def test_the_marks():
    assert starter(REPAIR) == ["def top(x):\n    return max(x) or 1"]
    assert starter("a, b = 1, 2  # SOLUTION") == ["a, b = ...  # your answer here"]
    assert starter("# SOLUTION ONLY\nsecret = 1") == []


@pytest.mark.parametrize("source", ["# BEGIN SOLUTION\nx = 1", "x = 1\n# END SOLUTION", "f(1)  # SOLUTION"])
def test_a_misplaced_mark_never_leaks_an_answer(source):
    with pytest.raises(CourseError, match="cell 1"):
        starter(source)


@pytest.mark.parametrize(
    ("checks", "cells", "complaint"),
    [
        (CHECKS, sheet(top="top = min"), "the solution does not pass"),
        (CHECKS, sheet(top="top = max"), "starter must earn 0"),
        (CHECKS, sheet(top=REPAIR), "Set partial=False"),
        (CHECKS, sheet(after=["top([1])"]), "Run All stops in the starter"),
        (CHECKS, sheet()[:-1], 'must call ge.check("q-flip", flip)'),
        (CHECKS, sheet(after=["ge.check('q-none', 1)"]), "does not define"),
        (CHECKS.replace("x.min()", "x.max()"), None, "wrong answer 2 must fail"),
        (CHECKS.replace("x.min()", "x[:1].sum()"), None, "wrong answer 2 must fail as 'top slip 1'"),
        (CHECKS.replace(", lambda x: x.min()", ""), None, "at least two plausible wrong answers"),
        (CHECKS.replace(', "Steps."', ""), None, "three hints"),
    ],
    ids=range(10),
)
def test_an_unfair_exercise_is_refused(tmp_path, checks, cells, complaint):
    assert complaint in build(make_course(tmp_path, checks, cells), "01_small")[0]
    assert not (tmp_path / "exercises").exists()


def test_from_a_new_course_to_a_learners_check(tmp_path):
    course, handout = tmp_path / "mine", tmp_path / "handout"
    assert [gpuedu("new", course).exit_code for _ in range(2)] == [0, 2]
    assert "is stale" in gpuedu("build", course, "--check").output
    assert gpuedu("build", course).exit_code == gpuedu("build", course, "--check").exit_code == 0

    assert gpuedu("start", handout, "--course", course, "--no-launch").exit_code == 0
    assert not any("abs(a) <= abs(b)" in path.read_text("utf-8") for path in handout.rglob("*.*"))
    path = handout / "exercises/01_first.ipynb"
    nbformat.validate(nbformat.read(path, 4))
    blank = gpuedu("check", path)
    assert (blank.exit_code, "not answered yet" in blank.output) == (1, True)
    path.write_text(path.read_text().replace("raise NotImplementedError", "return b if b * b < a * a else a"))
    assert gpuedu("check", path).exit_code == 0
    assert record.read() == {"mine": {"nearest-zero": "passed"}}


def test_start_never_overwrites(tmp_path):
    assert gpuedu("start", tmp_path, "--no-launch").exit_code == 0
    assert not (tmp_path / "solutions").exists()
    (tmp_path / "exercises/01_reduce.ipynb").write_text("my work")
    assert gpuedu("start", tmp_path, "--no-launch", "--solutions").exit_code == 0
    assert (tmp_path / "exercises/01_reduce.ipynb").read_text() == "my work"
    assert (tmp_path / "solutions/01_reduce.ipynb").exists()
