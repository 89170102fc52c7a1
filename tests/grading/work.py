"""Ways to hand work in, and to read what it earned."""

import contextlib
import csv
import io
import itertools
import json
import os
import re
import sys
import traceback
import warnings
import zipfile
from pathlib import Path

import pytest
from bs4 import BeautifulSoup

from gpuedu.grading.judging import fairness
from gpuedu.grading.judging.cells import prepare
from gpuedu.grading.marking.desk import Boxes, Change
from gpuedu.grading.records import SavedCell
from gpuedu.grading.store.database import Store
from tests.course import small
from tests.course.small import sheet
from tests.course.test_build import gpuedu


def notebook(cells, **more):
    """As a student would write it, with none of the author's marks."""
    return small.notebook([re.sub("# (BEGIN|END) SOLUTION", "# mine", cell) for cell in cells], **more)


OUT = Path("grades")
RIGHT = notebook(sheet())
ONE_WRONG = notebook(sheet(top="def top(x):\n    return -1000"))
TWO_WRONG = notebook(sheet(top="def top(x):\n    return -1000", flip="def flip(x):\n    return -1000"))
FULL = "2,2,2,6,6,ok"
_verdicts = {}
_READS = ("SELECT", "PRAGMA", "BEGIN")
needs_fork = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks safely")


@contextlib.contextmanager
def quickly():
    """Meanwhile the same code is run in a real worker only once, and the store does not wait for the disk.

    That wait guards against a power cut, which no test makes. A kill loses nothing without it.
    """
    mark, solution, connect = fairness.mark, fairness._solution, Store.connect

    def mark_once(cells, course, sheet, settings, beside):
        code = [(cell.source, cell.above, cell.typos) for cell in cells]
        key = repr([code, beside, course.checks_path(sheet).read_bytes(), settings.seed])
        if key not in _verdicts:
            _verdicts[key] = mark(cells, course, sheet, settings, beside)
        return _verdicts[key]

    def solution_once(course, sheet, settings):
        files = course.solution_path(sheet), course.checks_path(sheet)
        key = (*(path.read_bytes() for path in files), settings.seed)
        if key not in _verdicts:
            _verdicts[key] = solution(course, sheet, settings)
        return _verdicts[key]

    def connect_without_waiting(store):
        connect(store)
        store.execute("PRAGMA synchronous = OFF")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fairness, "mark", mark_once)
        patch.setattr(fairness, "_solution", solution_once)
        patch.setattr(Store, "connect", connect_without_waiting)
        yield


def zipped(contents):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in contents.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def table(out=OUT):
    with (out / "grades.csv").open(encoding="utf-8-sig", newline="") as file:
        return {row[0]: ",".join(row[1:]) for row in csv.reader(file)}


def details(out=OUT):
    return {each["student"]: each for each in json.loads((out / "results.json").read_bytes())["students"]}


def prepared(sources):
    return prepare([SavedCell(source=source) for source in sources])


def grade(*words):
    """What `gpuedu grade` prints, on one line."""
    return " ".join(gpuedu("grade", *words).output.replace("│", " ").split())


def decide(*rows, out=OUT):
    with (out / "marks.csv").open("a", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)


def totals(out=OUT):
    return {name: each["total"] for name, each in details(out).items()}


def statuses(out=OUT):
    return {name: each["status"] for name, each in details(out).items()}


def retype(path, old, new):
    text = path.read_bytes().decode()
    assert old in text, text
    path.write_bytes(text.replace(old, new).encode())


def killed_at(write, action):
    """Run `action` in a copy of this process, which dies just before its write with this number.

    Nothing is tidied up, as with `kill -9`. Returns whether it died, or else came to its end.
    """
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # of forking beside threads
        child = os.fork()
    if child:
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, 9)
        return status == 9
    writes, execute, here = itertools.count(), Store.execute, os.getcwd()

    def count():
        if next(writes) == write:
            os._exit(9)

    def audit(event, args):
        is_write = event in ("os.rename", "os.remove") or (event == "open" and args[2] & os.O_WRONLY)
        if is_write and os.path.abspath(str(args[0])).startswith(here):
            count()

    def counted(store, statement, *values):
        # Within a transaction nothing is kept before its end, so only that is a write.
        if statement == "COMMIT" or not (store._connection.in_transaction or statement.startswith(_READS)):
            count()
        return execute(store, statement, *values)

    try:
        sys.addaudithook(audit)
        Store.execute = counted
        action()
        os._exit(0)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def on_the_page(desk, student, item):
    """Open the marking page. Gives a function that saves a value and a comment from that tab."""
    sections = BeautifulSoup(desk.page(item, "", ""), "html.parser").find_all("section")
    (form,) = (each.form for each in sections if each.h3.text == student)
    was = Boxes(value=form.input["value"], comment=form.textarea.text)
    seen = {"item": item, "student": form["data-student"], "work": form["data-work"], "was": was}
    return lambda value, comment: desk.save(Change(**seen, now=Boxes(value=value, comment=comment)))
