"""A student never pays for the course's faults, or for the grading machine's."""

import ast
import time

import psutil
import pytest

from gpuedu.course.authoring.build import build
from gpuedu.course.folder import Course
from gpuedu.grading import batch
from gpuedu.grading.judging import runner
from gpuedu.grading.sandbox.isolation import Isolation
from gpuedu.grading.sandbox.process import Limits, Process
from tests.course.small import CHECKS, make_course, sheet, write
from tests.grading.work import FULL, notebook, prepared, table


def pausing(seconds):
    """A right `top`, whose check takes this long."""
    body = f"    time.sleep({seconds} / 17)\n    return max(x)"
    return f"import time\ndef top(x):\n    # BEGIN SOLUTION\n{body}\n    # END SOLUTION"


def row_of(tmp_path, course, cells, timeout):
    batch.grade(
        write(tmp_path / "in", {"s.ipynb": notebook(cells)}), tmp_path / "out", course, timeout=timeout
    )
    return table(tmp_path / "out")["s"]


@pytest.mark.parametrize(
    ("cells", "told"),
    [
        (sheet(top=pausing(3)), "needs more than the 1 seconds that a check has"),
        (sheet(before=["while True: pass"]), "a cell of the solution takes more than the grader's 1 seconds"),
    ],
    ids=["check", "cell"],
)
def test_build_refuses_what_the_solution_cannot_finish_in_time(tmp_path, cells, told):
    make_course(tmp_path, cells=cells)
    course = Course(write(tmp_path, {"gpuedu.toml": 'format = 1\nname = "slow"\ntimeout = 1'}))
    assert told in build(course, "01_small")[0]


@pytest.mark.parametrize(
    "top",
    [pausing(30), "import os\ndef top(x):\n    os._exit(1)", "from not_installed import top"],
    ids=["timeout", "crash", "import"],
)
def test_a_failure_that_the_solution_shares_leaves_a_blank(tmp_path, top):
    course = make_course(tmp_path / "course", CHECKS, sheet(top=top))
    assert row_of(tmp_path, course, sheet(top=top), 0.5) == "2,,2,4,6,fault: q-top"


def test_on_a_slow_machine_the_limit_grows_with_the_solutions_time(tmp_path, monkeypatch):
    # At the usual pace the solution is looked at only twice, and a busy machine can spoil one of those looks.
    monkeypatch.setattr("gpuedu.grading.sandbox.process._WATCH_SECONDS", 0.05)
    course = make_course(tmp_path / "course", CHECKS, sheet(top=pausing(0.5)))
    assert row_of(tmp_path, course, sheet(top=pausing(1.3)), 1) == FULL


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux says which processes wait for a processor")
def test_waiting_for_a_processor_is_not_charged(tmp_path, monkeypatch):
    monkeypatch.setattr(psutil.Process, "status", lambda self: psutil.STATUS_RUNNING)
    process = Process(Isolation("process"), tmp_path, Limits())
    try:
        assert process.ask(("run", "__import__('time').sleep(0.8)", 0, 1), 0.2) == b"null"
    finally:
        process.end()


def test_the_starters_imports_run_even_if_they_were_deleted(course):
    cells = prepared(sheet(top="def top(x):\n    return np.max(x)")[1:])
    settings = runner.Settings(Isolation("process"), 0, 20, course.root / "exercises")
    starter = ast.parse("import numpy as np\nimport gpuedu as ge").body
    marked = runner.mark(cells, course.exercises("01_small"), settings, {}, starter)
    assert ([verdict.points for verdict in marked.verdicts], marked.notes) == ([2, 2, 2], [])


def test_under_a_deadline_an_endless_answer_leaves_time_for_the_others(course, monkeypatch):
    def statuses(seconds):
        limits = Limits(deadline=time.monotonic() + seconds)
        settings = runner.Settings(Isolation("process"), 0, 600, course.root / "exercises", limits=limits)
        cells = prepared(sheet(total="def total(x):\n    while True: pass"))
        return [
            each.status for each in runner.mark(cells, course.exercises("01_small"), settings, {}).verdicts
        ]

    monkeypatch.setattr("gpuedu.grading.sandbox.process._MOST_OF_THE_REST", 1 / 300)
    assert statuses(300) == ["timeout", "passed", "passed"]
    assert statuses(0) == ["fault"] * 3
