"""`gpuedu new`, `build`, `start` and `check`."""

import subprocess
import sys

import nbformat
import pytest
from typer.testing import CliRunner

from gpuedu.cli import app
from gpuedu.course import progress_file
from gpuedu.course.authoring.build import build
from gpuedu.course.folder import builtin
from gpuedu.course.judging.model import CourseError
from gpuedu.course.sheets.starters import starter_of
from tests.course.small import CHECKS, make_course, sheet, write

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


@pytest.mark.parametrize(
    "source",
    [
        "# BEGIN SOLUTION\nx = 1",
        "x = 1\n# END SOLUTION",
        "f(1)  # SOLUTION",
        "x = 1  # Solution",
        "# Solution only\nx = 1",
        "# begin solution\nx = 1",
    ],
)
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
        (CHECKS.replace("x.min()", "np.random.rand()"), None, "wrong answer 2 must fail as 'top slip 1'"),
        (CHECKS + "EXERCISES += [Exercise(id='bare')]", None, "'bare' needs a check"),
        (CHECKS.replace('"Steps."', "3"), None, "a list of texts"),
        (CHECKS.replace('["Ask?", "Idea.", "Steps."]', '"abc"'), None, "a list of texts"),
        (CHECKS.replace("points=2", 'points="2"'), None, "a number above 0, not '2'"),
        (CHECKS.replace("rng.integers", "np.random.randint"), None, "Draw them from `rng`"),
        (CHECKS + "checks.kernel(min, min, sizes=[1], budget={'reads': 1})", None, "max_reads_per_thread"),
    ],
    ids=range(15),
)
def test_an_unfair_exercise_is_refused(tmp_path, checks, cells, complaint):
    assert complaint in build(make_course(tmp_path, checks, cells), "01_small")[0]
    assert not (tmp_path / "exercises").exists()


@pytest.mark.parametrize(
    ("right", "slip", "told"),
    [
        ("np.max", "lambda x, y: 0", "line 16: `expect` takes (x, y), but is called with 1 argument"),
        ("np.max", "lambda x: x.biggest", "line 16: AttributeError"),
    ],
)
def test_a_slip_in_a_check_is_told_once_with_its_line(tmp_path, right, slip, told):
    (problem,) = build(make_course(tmp_path, CHECKS.replace(right, slip)), "01_small")
    assert f"checks/01_small.py, {told}" in problem


def test_a_solution_finds_the_data_in_exercises(tmp_path):
    course = make_course(tmp_path, cells=sheet(before=["data = np.loadtxt('d.txt')"]))
    write(tmp_path, {"exercises/d.txt": "1 2"})
    assert build(course, "01_small") == []


def test_only_a_built_course_is_handed_out(tmp_path):
    course = make_course(tmp_path / "course")
    start = lambda: gpuedu("start", tmp_path / "handout", "--course", course.root, "--no-launch").output
    assert "is missing. First run: gpuedu build" in start()
    assert build(course, "01_small") == []
    make_course(course.root, cells=sheet(before=["x = 1"]))
    assert "is stale. First run: gpuedu build" in start()
    assert not (tmp_path / "handout").exists()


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
    assert progress_file.read() == {"mine": {"nearest-zero": "passed"}}


def test_a_hint_on_another_sheets_exercise_does_not_add_that_sheet(tmp_path):
    sheet = nbformat.read(builtin().root / "solutions/01_reduce.ipynb", 4)
    sheet.cells.append(nbformat.v4.new_code_cell('ge.hint("kernel-amplify")'))
    nbformat.write(sheet, tmp_path / "mine.ipynb")
    assert gpuedu("check", tmp_path / "mine.ipynb").exit_code == 0


def test_start_never_overwrites(tmp_path):
    assert gpuedu("start", tmp_path, "--no-launch").exit_code == 0
    assert not (tmp_path / "solutions").exists()
    (tmp_path / "exercises/01_reduce.ipynb").write_text("my work")
    assert gpuedu("start", tmp_path, "--no-launch", "--solutions").exit_code == 0
    assert (tmp_path / "exercises/01_reduce.ipynb").read_text() == "my work"
    assert (tmp_path / "solutions/01_reduce.ipynb").exists()


CAPPED = """def capped(x):
    # BEGIN SOLUTION
    return x if x < 9 else min(x, 9)
    # END SOLUTION"""


def test_mutate_lists_the_changes_that_pass_until_they_are_caught_or_explained(tmp_path):
    def mutated(examples):
        checks = "from gpuedu.course import Exercise, checks\n"
        checks += f"EXERCISES = [Exercise(id='capped', check=checks.examples({examples}))]"
        make_course(tmp_path, checks, ["import gpuedu as ge", CAPPED, 'ge.check("capped", capped)'])
        return gpuedu("build", tmp_path, "--mutate")

    weak = mutated([(1, 1)])
    assert weak.exit_code == 1 and "0 of 3 changes" in weak.output and "else «min(x, 9) → (x)»" in weak.output
    explained = '[capped]\n"return x if «x < 9 → x <= 9» else min(x, 9)" = "Both give 9."\n'
    explained += '"return x if x < 9 else «min(x, 9) → (9)»" = "x is 9 or more."\n"gone" = "Old."'
    write(tmp_path, {"solutions/equivalent.toml": explained})
    strong = mutated([(1, 1), (12, 9)])
    assert strong.exit_code == 0 and "1 of 3 changes are caught, and 2 are" in strong.output, strong.output
    assert "no longer needs 'gone'" in strong.output
    assert gpuedu("start", tmp_path / "copy", "--course", tmp_path, "--no-launch").exit_code == 0
    assert not list((tmp_path / "copy").rglob("equivalent.toml"))


def test_a_command_does_not_load_the_slow_checker_of_web_addresses(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "gpuedu", "new", tmp_path / "mine"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "nbformat" in imports and "rfc3987_syntax." not in imports
