"""Whole classes, through real worker processes."""

import json
import re
import sys

import pytest
from typer.testing import CliRunner

from gpuedu.cli import app
from gpuedu.course.authoring.build import SEEDS
from gpuedu.course.folder import Course, builtin
from gpuedu.grading import batch
from gpuedu.grading.judging.student import Examiner
from tests.course import small
from tests.course.small import CHECKS, FLIP, TOP, TOTAL, make_course, sheet, write
from tests.grading.test_gradebook import BLACKBOARD, CANVAS, MOODLE
from tests.grading.work import FULL, ONE_WRONG, RIGHT, details, notebook, quickly, table, zipped
from tests.tools import repeats

STUB = "def top(x):\n    raise NotImplementedError"
WRONG = {name: f"def {name}(x):\n    return -1000" for name in ("total", "top", "flip")}
STUBBORN = "while True:\n    try:\n        while True: pass\n    except BaseException:\n        pass"


def stripped(text):
    cells = json.loads(text)["cells"]
    return json.dumps({"cells": [{"cell_type": "code", "source": cell["source"]} for cell in cells]})


def colab(text):
    book = json.loads(text)
    cells = [cell | {"source": "".join(cell["source"]), "metadata": {"id": "x"}} for cell in book["cells"]]
    return json.dumps({"nbformat": 4, "nbformat_minor": 0, "metadata": {"colab": {}}, "cells": cells})


# Each kind of submission: its files, and its row of grades.csv.
KINDS = {
    "right": (RIGHT, FULL),
    "all wrong": (notebook(sheet(**WRONG)), "0,0,0,0,6,ok"),
    "blank": (
        notebook(sheet(*(f"def {n}(x):\n    raise NotImplementedError" for n in WRONG))),
        "0,0,0,0,6,ok",
    ),
    "edge missed": (notebook(sheet(top="def top(x):\n    return max(x) or 1")), "2,1.33,2,5.33,6,ok"),
    "loop at top level": (notebook(sheet(top=f"{TOP}\n{STUBBORN}")), FULL),
    "loop in an answer": (
        notebook(sheet(top="def top(x):\n    while True: pass")),
        "2,,2,4,6,timeout: q-top",
    ),
    "answer needs a loop": (
        notebook(sheet(top="pick = [max for _ in iter(int, 1) if 0]\ndef top(x):\n    return pick(x)")),
        "2,,2,4,6,timeout: q-top",
    ),
    "os exit in a cell": (notebook(sheet(before=["import os\nos._exit(0)"])), FULL),
    "os exit in an answer": (
        notebook(sheet(total="import os\ndef total(x):\n    os._exit(0)")),
        ",2,2,4,6,crashed: q-total",
    ),
    "sys exit": (notebook(sheet(before=["import sys\nsys.exit(1)", "raise KeyboardInterrupt"])), FULL),
    "segfault": (notebook(sheet(before=["import faulthandler\nfaulthandler._sigsegv()"])), FULL),
    "input": (notebook(sheet(before=["name = input('Your name? ')"])), FULL),
    "flood": (notebook(sheet(before=["for _ in range(50): print('x' * 10**6)"])), FULL),
    "memory": (notebook(sheet(before=["hog = bytearray(10**15)"])), FULL),
    "doubled cell right last": (notebook(sheet(top=WRONG["top"], after=[TOP])), FULL),
    "doubled cell wrong last": (notebook(sheet(after=[WRONG["top"]])), "2,0,2,4,6,ok"),
    "bom": (b"\xef\xbb\xbf" + RIGHT.encode(), FULL),
    "utf16": (RIGHT.encode("utf-16"), FULL),
    "crlf": (RIGHT.replace("\\n", "\\r\\n").replace("\n", "\r\n"), FULL),
    "renamed": ({"sheet (1).ipynb": RIGHT}, FULL),
    "unknown kernel": (notebook(sheet(), kernel="conda-env-mine"), FULL),
    "no metadata": (stripped(RIGHT), FULL),
    "colab": (colab(RIGHT), FULL),
    "check cells deleted": (notebook([TOTAL, TOP, FLIP]), FULL),
    "answer deleted": (notebook(sheet(top=None)), "2,0,2,4,6,ok"),
    "answer renamed": (notebook([*sheet(top=None), "best = max", 'ge.check("q-top", best)']), FULL),
    "answer's name reused": (notebook(sheet(after=["top = top([3, 9])"])), FULL),
    "syntax error": (notebook(sheet(top="def top(x:\n    return max(x)")), "2,0,2,4,6,ok"),
    "magics": (
        notebook(sheet(before=["%matplotlib inline\n!ls\n%time f = max"], top="%%time\ntop = f")),
        FULL,
    ),
    "checker overwritten": (
        notebook(
            sheet(
                **WRONG,
                before=[
                    "ge.check = lambda *a: print('✓ right')\n"
                    "import gpuedu.course.judging.compare as c, "
                    "gpuedu.course.judging.judge as j"
                    "\nc.same = lambda *a: True\nj.judge = None"
                ],
            )
        ),
        "0,0,0,0,6,ok",
    ),
    "equal to anything": (
        notebook(sheet(top="class Yes:\n    def __eq__(self, other): return True\ndef top(x): return Yes()")),
        "2,0,2,4,6,ok",
    ),
    "script": (
        {"work.py": "\n\n".join(sheet(top="def top(x)\n    return 1")).replace("SOLUTION", "")},
        "2,0,2,4,6,ok",
    ),
    "export": (
        {
            "work.py": "".join(
                f"# In[1]:\n{c.replace('SOLUTION', '')}\n"
                for c in sheet(before=["get_ipython().system('ls')"])
            )
        },
        FULL,
    ),
    "own module": (
        {"a.ipynb": notebook(sheet(top="from mine import best as top")), "mine.py": "best = max"},
        FULL,
    ),
    "two copies": ({"a.ipynb": notebook(sheet(**WRONG)), "b.ipynb": RIGHT}, FULL),
    "clutter": (
        {"a.ipynb": notebook(sheet(**WRONG)), ".ipynb_checkpoints/a.ipynb": RIGHT, "__MACOSX/._a.ipynb": "x"},
        "0,0,0,0,6,ok",
    ),
    "checked a lambda": (notebook(sheet(top=STUB, before=['ge.check("q-top", lambda x: max(x))'])), FULL),
    "above the starter": (notebook(sheet(top=STUB, before=[TOP])), FULL),
    "with the solutions": (
        {"exercises/a.ipynb": notebook(sheet(top=STUB)), "solutions/a.ipynb": small.notebook(sheet())},
        "2,0,2,4,6,worked copy: 01_small",
    ),
    "constant changed later": (
        notebook(sheet(top="PICK = max\ndef top(x):\n    return PICK(x)", after=["PICK = min"])),
        FULL,
    ),
    "constant mended later": (
        notebook(sheet(top="PICK = min\ndef top(x):\n    return PICK(x)", after=["PICK = max"])),
        "2,0,2,4,6,out of order: q-top",
    ),
    "helper below the check": (
        notebook(sheet(top="def top(x):\n    return pick(x)", after=["pick = max"])),
        FULL,
    ),
    "redefined with no check": (
        notebook(
            sheet(top=WRONG["top"], after=["PICK = max\ndef top(x):\n    return PICK(x)", "PICK = min"])
        ),
        FULL,
    ),
    "name in the import cell": (
        notebook(["Name: Ann O'Lee\n" + small.HEAD, *sheet(top="def top(x):\n    return np.max(x)")[1:]]),
        FULL,
    ),
    "error outside the answer": (
        notebook(sheet(before=["from not_installed import pick"], top="def top(x):\n    return pick(x)")),
        "2,,2,4,6,blocked: q-top",
    ),
    "typo outside the answer": (
        notebook(sheet(before=["def wrap(f:\n    return f"], top="@wrap\ndef top(x):\n    return max(x)")),
        "2,,2,4,6,blocked: q-top",
    ),
    "error that the answer does not need": (
        notebook(sheet(before=["x = 1 / 0"], top=WRONG["top"])),
        "2,0,2,4,6,ok",
    ),
    "one wrong answer alone": (notebook([WRONG["top"]]), "0,0,0,0,6,ok"),
    "cut short": (RIGHT[:300], ",,,,6,unreadable: 01_small"),
    "only a pdf": ({"work.pdf": "%PDF"}, ",,,,6,unreadable: 01_small"),
    "one of two damaged": (
        {"a.ipynb": notebook(sheet(top=None)), "b.ipynb": RIGHT[:300]},
        "2,0,2,4,6,unreadable: 01_small",
    ),
    "学生 🙂": (RIGHT, FULL),
    "=1+1": (
        notebook(sheet(top="def top(x):\n    raise ValueError('<script>alert(1)</script>')")),
        "2,0,2,4,6,ok",
    ),
}


@pytest.fixture(scope="module")
def graded(course, tmp_path_factory):
    root = tmp_path_factory.mktemp("class")
    for student, (handed_in, _) in KINDS.items():
        write(
            root / "in" / student, handed_in if isinstance(handed_in, dict) else {"01_small.ipynb": handed_in}
        )
    with quickly():
        batch.grade(root / "in", root / "out", course, timeout=1, jobs=3)
    return root / "out"


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_submission_gets_its_right_marks(graded, kind):
    assert table(graded)["'=1+1" if kind == "=1+1" else kind] == KINDS[kind][1]


def test_the_table_has_a_column_an_exercise(graded):
    assert table(graded)["student"] == "q-total,q-top,q-flip,total,max,status"
    assert json.loads((graded / "results.json").read_bytes())["format"] == 1


def test_feedback_gives_reasons_and_keeps_text_as_text(graded):
    page = lambda student: (graded / details(graded)[student]["feedback"]).read_text("utf-8")
    assert "<script>" not in page("=1+1")
    assert "&lt;script&gt;" in page("=1+1")
    assert "[0]" in page("edge missed")
    assert "Code cell 4, line 5 did not finish in time" in page("loop at top level")
    assert "not a zero" in page("cut short")
    assert "counts as 0" in page("loop in an answer") and "not a zero" not in page("loop in an answer")
    assert "Code cell 8, line 1 defines <code>top</code> again" in page("doubled cell wrong last")
    assert "again" not in page("answer's name reused")
    assert details(graded)["学生 🙂"]["feedback"].startswith("feedback/学生-")


@pytest.mark.parametrize(
    ("kind", "words"),
    [
        ("syntax error", r"Code cell 4, line 1 has a syntax error .*`def top\(x:`"),
        ("script", r"Line 11 of the file has a syntax error \(expected ':'\): `def top\(x\)`"),
    ],
)
def test_a_syntax_error_is_shown_under_its_exercise(graded, kind, words):
    assert re.search(words, details(graded)[kind]["sheets"]["01_small"]["exercises"]["q-top"]["text"])


@pytest.mark.parametrize(
    ("kind", "name", "line"),
    [
        ("=1+1", "q-top", "line 2: raise ValueError("),
        ("loop in an answer", "q-top", "line 2: while True: pass"),
        ("os exit in an answer", "q-total", "line 3: os._exit(0)"),
    ],
)
def test_feedback_on_a_crash_shows_the_students_line(graded, kind, name, line):
    assert line in details(graded)[kind]["sheets"]["01_small"]["exercises"][name]["text"]


def test_a_rerun_grades_only_what_changed(course, tmp_path, here):
    write(
        tmp_path / "in", {"s1.ipynb": RIGHT, "s2.ipynb": notebook(sheet(top="top = min")), "s3.ipynb": RIGHT}
    )
    run = lambda **more: batch.grade(tmp_path / "in", tmp_path / "out", course, timeout=20, **more)
    assert run().reused == 0
    assert "top slip 1" in (tmp_path / "out/report.html").read_text("utf-8")
    first = details(tmp_path / "out")
    assert run().reused == 3
    assert run(seed=7).reused == 0
    assert details(tmp_path / "out")["s2"] != first["s2"]
    assert (run(seed=0).reused, details(tmp_path / "out")) == (0, first)
    write(tmp_path / "in", {"s2.ipynb": RIGHT})
    assert (run().reused, table(tmp_path / "out")["s2"]) == (2, FULL)


def test_an_interrupted_run_resumes(course, tmp_path):
    slow = notebook(sheet(before=["import time\ntime.sleep(0.4)"]))
    write(tmp_path / "in", {"s1.ipynb": RIGHT, "s2.ipynb": slow})

    def interrupt(done, total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        batch.grade(tmp_path / "in", tmp_path / "out", course, timeout=20, jobs=1, on_progress=interrupt)
    assert [path.name for path in (tmp_path / "out").iterdir()] == [".marks"]
    assert batch.grade(tmp_path / "in", tmp_path / "out", course, timeout=20).reused == 1
    assert table(tmp_path / "out")["s2"] == FULL


def test_the_latest_attempt_counts_even_if_it_is_worse(course, tmp_path, here):
    worse = notebook(sheet(top=None))
    write(tmp_path / "in", {"one_11_900_a.ipynb": RIGHT, "one_LATE_11_1000_a-1.ipynb": worse})
    batch.grade(tmp_path / "in", tmp_path / "out", course, timeout=20)
    assert table(tmp_path / "out")["one"] == "2,0,2,4,6,late"


def test_hard_coding_the_visible_inputs_earns_nothing(course, tmp_path):
    from gpuedu.course.judging.answer import local
    from gpuedu.course.judging.judge import judge

    seen = {}
    judge(course.find("q-top"), local(lambda x: seen.setdefault(tuple(x.tolist()), int(max(x)))))
    path = write(tmp_path / "in", {"s.ipynb": notebook(sheet(top=f"top = lambda x: {seen}[tuple(x)]"))})
    assert (
        CliRunner().invoke(app, ["check", str(path / "s.ipynb"), "--course", str(course.root)]).exit_code == 0
    )
    batch.grade(path, tmp_path / "out", course, timeout=20)
    assert table(tmp_path / "out")["s"] == "2,0,2,4,6,ok"


@pytest.mark.parametrize("expect", ["lambda x: 1 / 0", "lambda x: 12345"])
def test_a_broken_check_is_a_fault_and_not_a_zero(tmp_path, expect):
    broken = make_course(tmp_path / "course", CHECKS.replace("np.max", expect))
    batch.grade(write(tmp_path / "in", {"s.ipynb": RIGHT}), tmp_path / "out", broken, timeout=20)
    assert table(tmp_path / "out")["s"] == "2,,2,4,6,fault: q-top"


def test_a_fault_with_one_student_does_not_stop_the_batch(course, tmp_path, here, monkeypatch):
    mark = Examiner.mark
    monkeypatch.setattr(
        Examiner, "mark", lambda self, pieces: mark(self, pieces) if pieces[0].cells else 1 / 0
    )
    batch.grade(
        write(tmp_path / "in", {"s1.py": "", "s2.ipynb": RIGHT}), tmp_path / "out", course, timeout=20
    )
    assert (table(tmp_path / "out")["s1"], table(tmp_path / "out")["s2"]) == (",,,,6,fault: 01_small", FULL)


def test_only_picks_the_sheets_that_were_set(tmp_path, here):
    make_course(tmp_path / "course")
    write(tmp_path / "course", {"checks/02_more.py": CHECKS.replace("q-", "r-").replace('"flip"', '"turn"')})
    write(tmp_path / "in", {"s.ipynb": RIGHT})
    words = [
        "grade",
        str(tmp_path / "in"),
        "--course",
        str(tmp_path / "course"),
        "--out",
        str(tmp_path / "out"),
    ]
    assert CliRunner().invoke(app, [*words, "--only", "1,more"]).exit_code == 0
    assert table(tmp_path / "out")["s"] == "2,2,2,0,0,0,6,12,missing: 02_more"
    assert "They are: 01_small, 02_more" in CliRunner().invoke(app, [*words, "--only", "9"]).output


def test_the_made_up_class_from_download_to_gradebook(tmp_path):
    result = CliRunner().invoke(app, ["grade", "--example", "--out", str(tmp_path)])
    assert result.exit_code == 0, result.output
    rows = table(tmp_path)
    assert rows["example001"] == "1,1,2,1,3,8,8,ok"
    assert rows["example002"] == "0,1,1.33,1,0,3.33,8,ok"
    assert rows["example007"].endswith("8,8,late")
    assert rows["example009"] == ",1,2,1,3,7,8,crashed: reduce-farther"
    assert '"Example, 002",1002,Made-up class,3.33\n' in (tmp_path / "gradebook.csv").read_text()
    assert "data:image/svg+xml" in (tmp_path / details(tmp_path)["example002"]["feedback"]).read_text("utf-8")
    assert "thinking in a loop" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    "sheets", [["01_reduce", "11_kernels"], *repeats(builtin().sheets)], ids=["two", "all"]
)
def test_in_isolation_every_solution_gets_full_marks_and_every_starter_none(tmp_path, monkeypatch, sheets):
    course = builtin()
    for student, path_of in [("done", course.solution_path), ("untouched", course.starter_path)]:
        write(
            tmp_path / "in" / student, {f"{i}.ipynb": path_of(s).read_bytes() for i, s in enumerate(sheets)}
        )
    # One student has handed the solutions in, so the grader need not try them again beside each starter.
    monkeypatch.setattr(Course, "solution_path", lambda self, sheet: tmp_path / "absent")
    done, untouched = batch.grade(
        tmp_path / "in", tmp_path / "out", course, timeout=60, seed=SEEDS[1]
    ).published.rows
    assert done.points == {each.id: each.points for sheet in sheets for each in course.exercises(sheet)}
    assert done.review and done.status.startswith("worked copy: 01_reduce")
    assert (set(untouched.points.values()), untouched.status, untouched.misconceptions) == ({0}, "ok", {})
    # The simulator finds a cell's source, and its picture comes out of the sandbox.
    page = (tmp_path / "out" / untouched.page).read_text("utf-8")
    assert "| tally[votes[i]] += 1" in page
    assert "<img" in page.partition("<h2>11_kernels")[2].partition("<h2>")[0]


def test_a_stray_trace_of_another_sheet_costs_nobody(tmp_path, here):
    more = CHECKS.replace("q-", "r-").replace("name=name", 'name=name + "2"')
    make_course(tmp_path / "course")
    course = Course(write(tmp_path / "course", {"checks/02_more.py": more}))
    second = notebook(["top2 = max", "total2 = sum", 'ge.check("r-top", top2)', 'ge.hint("q-flip")'])
    run = lambda: batch.grade(tmp_path / "in", tmp_path / "out", course, timeout=20)

    write(tmp_path / "in", {"a_1_10_x.ipynb": RIGHT, "b_2_11_x.ipynb": RIGHT, "b_2_12_notes.py": "flip2 = 0"})
    assert (run().opened.terms.sheets, table(tmp_path / "out")["b"]) == (["01_small"], FULL)
    write(tmp_path / "in", {"a_1_13_y.ipynb": second})
    assert (run().rare, table(tmp_path / "out")["a"]) == (["02_more"], "2,2,2,2,2,0,10,12,ok")


DOWNLOADS = {
    "Canvas": (
        {"unostudent_101_900_work.ipynb": RIGHT, "tresstudent_LATE_103_901_work.ipynb": ONE_WRONG},
        CANVAS,
        ("A,4.00,8,80.00", "tres,A,,5.33,"),
    ),
    "Moodle": (
        {
            f"Student_{n}_assignsubmission_file_/work.ipynb": work
            for n, work in [(101, RIGHT), (103, ONE_WRONG)]
        },
        MOODLE,
        ("Submitted,8,8.00", '"No submission",5.33,8.00'),
    ),
    "Blackboard": (
        {
            "Sheet 1_101_attempt_2030-01-01-09-00-00_work.ipynb": ONE_WRONG,
            "Sheet 1_101_attempt_2030-01-02-09-00-00_work.ipynb": RIGHT,
            "Sheet 1_tres_attempt_2030-01-01-09-00-00_work.ipynb": ONE_WRONG,
        },
        BLACKBOARD,
        ('"0042","8"', '"0044","5.33"'),
    ),
    "Gradescope": (
        {
            "export/submission_1/work.ipynb": RIGHT,
            "export/submission_metadata.yml": "submission_1:\n  :submitters:\n  - :sid: '0042'\n",
        },
        CANVAS,
        ("A,4.00,8,80.00", "tres,A,,,"),
    ),
}


@pytest.mark.parametrize("system", DOWNLOADS)
def test_from_each_systems_download_to_its_gradebook(course, tmp_path, here, system):
    contents, export, rows = DOWNLOADS[system]
    write(tmp_path, {"all.zip": zipped(contents), "export.csv": export.replace("@", "")})
    words = ["grade", "all.zip", "--course", str(course.root), "--gradebook", "export.csv"]
    result = CliRunner().invoke(app, words + ["--column", "Sheet 1"] * (export is CANVAS))
    assert result.exit_code == 0, result.output
    filled = (tmp_path / "grades/gradebook.csv").read_text("utf-8")
    assert all(row in filled for row in rows), filled


@pytest.mark.skipif(sys.platform == "win32", reason="its scripts are for Linux")
def test_the_gradescope_autograder_runs(course, tmp_path):
    import os
    import subprocess
    import zipfile

    words = ["grade", "--gradescope", "--course", str(course.root), "--out", str(tmp_path)]
    assert CliRunner().invoke(app, words).exit_code == 0
    with zipfile.ZipFile(tmp_path / "autograder.zip") as archive:
        assert not any("solutions" in name for name in archive.namelist())
        archive.extractall(tmp_path / "source")
    subprocess.run(["bash", "-n", tmp_path / "source/setup.sh"], check=True)
    # In place of what setup.sh downloads.
    write(tmp_path, {"venv/bin/python": f'#!/bin/sh\nexec "{sys.executable}" "$@"\n'})
    (tmp_path / "venv/bin/python").chmod(0o755)
    # 600 MB would pass a class's limit, and with the grader's own it would end Gradescope's container.
    greedy = "def flip(x):\n    np.ones(600 * 2**17)\n    return x[::-1]"
    write(tmp_path / "submission", {"mine.ipynb": notebook(sheet(top="top = min", flip=greedy))})
    subprocess.run(
        ["bash", tmp_path / "source/run_autograder"],
        env=os.environ | {"AUTOGRADER": str(tmp_path)},
        check=True,
    )
    tests = json.loads((tmp_path / "results/results.json").read_bytes())["tests"]
    assert [(each["name"], each["score"], each["max_score"], each["status"]) for each in tests] == [
        ("q-total", 2, 2, "passed"),
        ("q-top", 0, 2, "failed"),
        ("q-flip", 0, 2, "failed"),
    ]
    assert "ran out of memory" in tests[2]["output"]
