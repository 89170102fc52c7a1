"""Copying a course for a learner to work in, and starting a course of your own."""

import json
from collections.abc import Iterator
from pathlib import Path

from gpuedu.course import files, starters
from gpuedu.course.folder import FORMAT, MARKER, Course, builtin
from gpuedu.course.model import CourseError


def hand_out(course: Course, target: Path, *, solutions: bool = False) -> tuple[list[Path], list[Path]]:
    """Copy the lessons and starters. Returns the files copied, and those kept because they were there."""
    names = ["notebooks", "exercises", *(["solutions"] if solutions else [])]
    # gpuedu's own checks stay in the package, and so are upgraded with it.
    if course.root != builtin().root:
        names += ["checks", MARKER]
        _require_built(course)
    copied, kept = [], []
    for source in (path for name in names for path in files_in(course.root / name)):
        copy = target / source.relative_to(course.root)
        if copy.exists() or copy.is_symlink():
            kept.append(copy)
        else:
            files.write(copy, source.read_bytes())
            copied.append(copy)
    return copied, kept


def _require_built(course: Course) -> None:
    for sheet in course.sheets:
        solution, path = course.solution_path(sheet), course.starter_path(sheet)
        if not path.is_file():
            state = "is missing"
        elif solution.is_file() and not starters.holds(
            path, starters.starter_of(starters.read_notebook(solution))
        ):
            state = "is stale"
        else:
            continue
        raise CourseError(f"exercises/{path.name} {state}. First run: gpuedu build {course.root}")


def files_in(root: Path) -> Iterator[Path]:
    """The files at or under `root`, without hidden ones and caches."""
    if root.is_file():
        yield root
    elif root.is_dir():
        for path in sorted(root.iterdir()):
            if not path.name.startswith((".", "__pycache__")):
                yield from files_in(path)


def new_course(root: Path) -> Course:
    """Start a course in `root`, with one sheet to change."""
    if root.exists() and (not root.is_dir() or any(root.iterdir())):
        raise CourseError(f"{root} is already in use. Name a new or empty folder.")
    name = json.dumps(root.resolve().name, ensure_ascii=False)
    files.write(root / MARKER, f"format = {FORMAT}\nname = {name}\n")
    files.write(root / "checks" / "01_first.py", _CHECKS)
    cells: list[dict[str, object]] = [
        {"cell_type": kind, "id": f"cell-{number}", "metadata": {}, "source": source}
        | ({"execution_count": None, "outputs": []} if kind == "code" else {})
        for number, (kind, source) in enumerate(_CELLS)
    ]
    notebook = {"cells": cells, "metadata": starters.METADATA, "nbformat": 4, "nbformat_minor": 5}
    files.write(root / "solutions" / "01_first.ipynb", starters.notebook_text(notebook))
    return Course(root)


_CELLS = [
    ("markdown", "# A first sheet\n\nWrite an operator with which `ge.reduce` finds the item nearest zero. "
                 "No two items are equally near."),
    ("code", "import gpuedu as ge"),
    ("code", "def nearer(a, b):\n    # BEGIN SOLUTION\n"
             "    return a if abs(a) <= abs(b) else b\n    # END SOLUTION"),
    ("code", 'ge.check("nearest-zero", nearer)'),
    ("markdown", "<!-- SOLUTION ONLY -->\nThe nearest item wins every match, however they are grouped."),
]  # fmt: skip

_CHECKS = '''\
"""The exercises of solutions/01_first.ipynb. Learners get this file, so keep solutions out of it."""

import numpy as np

from gpuedu.course import Exercise, Wrong, checks

EXERCISES = [
    Exercise(
        id="nearest-zero",
        title="The item nearest to zero",
        name="nearer",
        points=2,
        check=checks.operator(
            items=lambda rng, n: (rng.permutation(99)[:n] + 1) * rng.choice([-1, 1], n),
            expect=lambda items: items[np.argmin(np.abs(items))],
        ),
        hints=[
            "Which of -2 and 5 should win, and which of 2 and -5?",
            "Compare by distance from zero, but return the item itself.",
            "Return `a` if its `abs` is the smaller, and otherwise `b`.",
        ],
        wrong=[
            Wrong(lambda a, b: min(a, b), "smallest is not nearest", "-9 is less than 1, but not nearer."),
            Wrong(lambda a, b: min(abs(a), abs(b)), "the sign is lost", "Return the item, not its distance."),
        ],
    ),
]
'''
