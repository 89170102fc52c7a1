"""A small course of three exercises, and ways to hand its sheet in."""

import json

from gpuedu.course.folder import Course

CHECKS = """
import numpy as np
from gpuedu.course import Exercise, Wrong, checks

def exercise(name, expect, *wrong):
    return Exercise(
        id=f"q-{name}", title=f"The {name}", name=name, points=2, hints=["Ask?", "Idea.", "Steps."],
        check=checks.function(
            lambda rng, n: rng.integers(-99, 99, n), expect, edges=[np.array([0, 0, 0])], shrink=True
        ),
        wrong=[Wrong(answer, f"{name} slip {i}", "Look again.") for i, answer in enumerate(wrong)],
    )

EXERCISES = [
    exercise("total", np.sum, lambda x: x[1:].sum(), lambda x: abs(x).sum()),
    exercise("top", np.max, lambda x: x[0], lambda x: x.min()),
    exercise("flip", lambda x: x[::-1], lambda x: x, lambda x: np.sort(x)),
]
"""
HEAD = "import numpy as np\nimport gpuedu as ge"
TOTAL, TOP, FLIP = (
    f"def {name}(x):\n    # BEGIN SOLUTION\n    return {body}\n    # END SOLUTION"
    for name, body in [("total", "sum(x)"), ("top", "max(x)"), ("flip", "list(reversed(x))")]
)


def sheet(total=TOTAL, top=TOP, flip=FLIP, before=(), after=()):
    cells = [HEAD, *before]
    for name, source in [("total", total), ("top", top), ("flip", flip)]:
        cells += [source, f'ge.check("q-{name}", {name})']
    return [cell for cell in [*cells, *after] if cell is not None]


def notebook(cells, kernel="python3"):
    code = {"cell_type": "code", "execution_count": None, "metadata": {}, "outputs": []}
    return json.dumps(
        {
            "cells": [
                code | {"id": f"c{i}", "source": cell.splitlines(True)} for i, cell in enumerate(cells)
            ],
            "metadata": {"kernelspec": {"name": kernel, "display_name": kernel}},
            "nbformat": 4,
            "nbformat_minor": 5,
        },
        indent=1,
        ensure_ascii=False,
    )


def write(root, contents):
    for name, content in contents.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return root


def make_course(root, checks=CHECKS, cells=None):
    contents = {
        "gpuedu.toml": 'format = 1\nname = "small"\n',
        "checks/01_small.py": checks,
        "solutions/01_small.ipynb": notebook(cells or sheet()),
    }
    return Course(write(root, contents))
