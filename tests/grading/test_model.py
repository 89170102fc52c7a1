"""Random lives of one assignment, against a plain model of what each student's total should be."""

import csv
import functools
import math
import os
import random
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path

import pytest

from gpuedu.grading import batch
from gpuedu.grading.marking.desk import Desk
from tests.course.small import CHECKS, make_course, sheet, write
from tests.grading.work import OUT, details, killed_at, needs_fork, notebook, on_the_page, zipped

NAMES = ["ann", "bob", "cyd"]
DUE = datetime(2030, 1, 31, 12)
QUESTION = "from gpuedu.course import Question\nEXERCISES += [Question(id='why', points=4)]"
# The check of `top` wants the largest item, or once it is mended, the least. Each sheet gives one of these.
ANSWERS = {"np.max": "top = max", "np.min": "top = min", "neither": "top = len"}
SHEETS = {
    name: notebook(sheet(top=code, after=["# ANSWER: why\nreason = 1"])) for name, code in ANSWERS.items()
}


@dataclass
class Learner:
    """`work` is each piece that the grader was given: its hours after the deadline, and its answer."""

    work: list = field(default_factory=list)
    marks: dict = field(default_factory=dict)
    extension: int = 0  # in days

    def total(self, wanted):
        """The late policy is a point a day, and a cut-off after three days."""
        if "total" in self.marks:
            return self.marks["total"]
        if "why" not in self.marks:
            return None
        days_late = lambda piece: max(math.ceil(piece[0] / 24) - self.extension, 0)
        in_time = [piece for piece in sorted(self.work) if days_late(piece) <= 3]
        if not in_time:
            return 0
        top = self.marks.get("q-top", 2 * (in_time[-1][1] == wanted))
        return max(4 + top + self.marks["why"] - days_late(in_time[-1]), 0)


class Life:
    """Each step does one thing to the real results folder, and the same to the model."""

    def __init__(self, seed):
        self.random, self.hours = random.Random(seed), -30
        self.learners = {name: Learner() for name in NAMES}
        self.uploads, self.unseen, self.downloads, self.wanted = {}, [], [], "np.max"
        self.course = course_wanting(self.wanted)
        write(
            Path(),
            {"export.csv": "Last Name,First Name,Username,S |1\n" + "".join(f"L,F,{n},\n" for n in NAMES)},
        )
        self.download(NAMES)

    def grade(self, source=None, **more):
        """A run may first be killed once or twice. The instructor then gives the same command again."""
        terms = {"due": str(DUE), "late_penalty": "1/day", "cutoff": "3 days", "gradebook": "export.csv"}
        run = functools.partial(
            batch.grade, source, OUT, self.course, **({} if self.downloads[1:] else terms), **more
        )
        for _ in range(self.random.choice([0, 0, 0, 1, 2])):
            killed_at(self.random.randrange(35), run)
        run()

    def new_piece(self):
        self.hours += self.random.choice([1, 7, 19])
        return self.random.choice(list(SHEETS)), self.hours, str(DUE + timedelta(hours=self.hours))

    def upload(self, name):
        """A student hands work in. The grader learns of it with the next download."""
        answer, hours, time = self.new_piece()
        self.unseen.append((name, (hours, answer)))
        self.uploads[f"S_{name}_attempt_{time.replace(' ', '-').replace(':', '-')}_a.ipynb"] = SHEETS[answer]

    def download(self, names=None):
        for name in names or self.random.sample(NAMES, self.random.randrange(3)):
            self.upload(name)
        while self.unseen:
            name, piece = self.unseen.pop()
            self.learners[name].work.append(piece)
        self.downloads.append(zipped(self.uploads))
        self.grade(write(Path(), {"download.zip": self.downloads[-1]}) / "download.zip")

    def download_again(self):
        name = self.random.choice(["download.zip", "download (1).zip"])
        self.grade(write(Path(), {name: self.random.choice(self.downloads)}) / name)

    def email(self):
        name = self.random.choice(NAMES)
        if self.random.random() < 0.5:
            self.upload(name)
        answer, hours, time = self.new_piece()
        self.learners[name].work.append((hours, answer))
        # Saving a notebook again changes its bytes, as this output does.
        text = SHEETS[answer].replace('"outputs": []', f'"outputs": [{{"text": "{time}"}}]', 1)
        self.in_a_spreadsheet(name, "submitted", time, "")
        self.grade(write(Path(), {"mail.ipynb": text}) / "mail.ipynb", student=name)

    def mark(self, item="why", most=4):
        name, points = self.random.choice(NAMES), self.random.randint(0, most)
        self.learners[name].marks[item] = points
        if self.random.random() < 0.5:
            self.in_a_spreadsheet(name, item, points, "A reason.")
        else:
            opened = (OUT / "marks.csv").read_bytes()
            on_the_page(Desk(OUT, None, False), name, item)(str(points), "A reason.")
            if self.random.random() < 0.5:  # a spreadsheet saves the copy that it had open
                (OUT / "marks.csv").write_bytes(opened)
        self.grade()

    def override(self):
        self.mark(*self.random.choice([("q-top", 2)] * 4 + [("total", 10)]))

    def extend(self):
        name = self.random.choice(NAMES)
        self.learners[name].extension = days = self.random.randint(1, 5)
        self.in_a_spreadsheet(name, "extension", f"{days} days", "")
        self.grade()

    def mend_a_check(self):
        self.wanted = "np.min" if self.wanted == "np.max" else "np.max"
        self.course = course_wanting(self.wanted)
        self.grade()

    def in_a_spreadsheet(self, *row):
        with (OUT / "marks.csv").open(encoding="utf-8-sig", newline="") as file:
            rows = [each for each in csv.reader(file) if tuple(each[:2]) != row[:2]]
        with (OUT / "marks.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([*rows, row])


def course_wanting(wanted):
    return make_course(
        Path("course"), CHECKS.replace("np.max", wanted) + QUESTION, sheet(top=ANSWERS[wanted])
    )


@needs_fork
@pytest.mark.parametrize("seed", range(int(os.environ.get("GPUEDU_LIVES", 2))))
def test_every_total_is_what_the_model_says(here, seed):
    life = Life(seed)
    steps = [
        life.download,
        life.download_again,
        life.email,
        life.mark,
        life.override,
        life.extend,
        life.mend_a_check,
    ]
    for step in [life.mark] * 3 + life.random.sample(steps * 2, 2 * len(steps)):
        step()
        expected = {name: each.total(life.wanted) for name, each in life.learners.items()}
        assert {name: each["total"] for name, each in details().items()} == expected, step.__name__
        with (OUT / "gradebook.csv").open(newline="") as file:
            uploaded = {row[2]: float(row[3]) if row[3] else None for row in list(csv.reader(file))[1:]}
        assert uploaded == expected, step.__name__
