"""From a solution sheet to the starter that a learner fills in. docs/writing-exercises.md lists the marks."""

import json
import re
from pathlib import Path
from typing import Any

from gpuedu.course.model import CourseError

_MARK = re.compile(r"(\s*)#+ *(BEGIN SOLUTION|STARTER|END SOLUTION)\s*")
_ONE_LINE = re.compile(r"(\s*[\w, ]+?) *= .*# *SOLUTION\s*")
_WHOLE_CELL = re.compile(r"\s*(#+|<!--) *SOLUTION ONLY")
_NEAR_MARK = re.compile(r"(#|<!--) *((begin|end)[ _-]*solution|solution[ _-]*only)\b|<!-- *solution\b", re.I)
_NEAR_CODE_MARK = re.compile(r"# *solution[ :.#]*$", re.I | re.MULTILINE)
METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}


def read_notebook(path: Path) -> dict[str, Any]:
    try:
        notebook = json.loads(path.read_bytes())
        for cell in notebook["cells"]:
            cell["source"] = "".join(cell["source"])
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise CourseError(f"cannot read the notebook {path}: {error}") from None
    return notebook


def starter_of(solution: dict[str, Any]) -> dict[str, Any]:
    """The notebook `solution` without its answers, their explanations, or any output."""
    cells: list[dict[str, Any]] = []
    for number, cell in enumerate(solution["cells"], 1):
        if _WHOLE_CELL.match(cell["source"]):
            continue
        kept = {key: cell[key] for key in ("attachments", "cell_type", "id", "source") if key in cell}
        if cell["cell_type"] == "code":
            kept |= {"source": _blank_out(cell["source"], number), "execution_count": None, "outputs": []}
        if re.search(r"(#|<!--) *((BEGIN|END) )?SOLUTION\b", kept["source"]):
            raise CourseError(
                f"cell {number} has a SOLUTION mark that is misplaced, so its answer would show"
            )
        in_code = cell["cell_type"] == "code" and _NEAR_CODE_MARK.search(kept["source"])
        if near := _NEAR_MARK.search(kept["source"]) or in_code:
            raise CourseError(
                f"cell {number} has {near[0].strip()!r}, which is nearly a mark, so its answer would show. Write "
                "BEGIN SOLUTION, END SOLUTION, SOLUTION or SOLUTION ONLY in capitals, or reword the comment"
            )
        cells.append(kept | {"metadata": {}})
    return {**solution, "cells": cells, "metadata": METADATA}


def notebook_text(notebook: dict[str, Any]) -> str:
    """The notebook as Jupyter would save it."""
    cells = [{**cell, "source": cell["source"].splitlines(keepends=True)} for cell in notebook["cells"]]
    return json.dumps({**notebook, "cells": cells}, indent=1, sort_keys=True, ensure_ascii=False) + "\n"


def holds(path: Path, starter: dict[str, Any]) -> bool:
    """Whether the file `path` is this very starter."""
    return path.is_file() and path.read_text("utf-8", "replace") == notebook_text(starter)


def _blank_out(source: str, number: int) -> str:
    out, state, indent = [], "END SOLUTION", ""
    for line in source.splitlines():
        if mark := _MARK.fullmatch(line):
            if (mark[2] == "BEGIN SOLUTION") != (state == "END SOLUTION"):
                raise CourseError(f"cell {number} has {mark[2]} out of turn")
            if mark[2] == "BEGIN SOLUTION":
                indent = mark[1]
            elif (state, mark[2]) == ("BEGIN SOLUTION", "END SOLUTION"):
                out.append(f"{indent}{'raise NotImplementedError  ' if indent else ''}# your code here")
            state = mark[2]
        elif state == "STARTER":
            if line.strip() and not line.lstrip().startswith("#"):
                raise CourseError(f"cell {number}: each line under STARTER is a comment, but not {line!r}")
            out.append((indent + line.lstrip()[2:]).rstrip())
        elif state == "END SOLUTION":
            one = _ONE_LINE.fullmatch(line)
            out.append(f"{one[1]} = ...  # your answer here" if one else line)
    if state != "END SOLUTION":
        raise CourseError(f"cell {number} has BEGIN SOLUTION and no END SOLUTION")
    return "\n".join(out)
