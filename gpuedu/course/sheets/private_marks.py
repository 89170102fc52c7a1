"""What an instructor marks as private, in gpuedu's way or in nbgrader's or otter-grader's."""

import re
from pathlib import PurePath
from typing import TYPE_CHECKING

from gpuedu.course.judging.model import CourseError

if TYPE_CHECKING:  # nbformat is slow to load
    from nbformat import NotebookNode

HIDDEN = r"HIDDEN(?: TESTS?)?"
SCHEME = "MARK SCHEME"
_NAME = re.compile(
    r"_+(hidden|private|secret)(_.*)?|(.*_|_*)(hidden|private|secrets?|solutions?|mark_scheme|hidden_tests?)"
)
_IN_CHECKS = (
    "Put hidden tests in checks/, as an exercise's `hidden=`, between `# BEGIN HIDDEN` and `# END HIDDEN`"
)
_COMMENT = r"(?:#+|<!--|=+|//) *"
# Whatever still matches one of these when the known marks have been acted on is refused, with the remedy.
_LEFT_OVER = {
    rf"{_COMMENT}(?:(?:BEGIN|END) )?SOLUTION\b": "That mark is misplaced, so its answer would show",
    rf"(?i){_COMMENT}(?:(?:begin|end)[ _-]*solution|solution[ _-]*only)\b|<!-- *solution\b": (
        "That is nearly a mark, so its answer would show. Write BEGIN SOLUTION, END SOLUTION, SOLUTION or "
        "SOLUTION ONLY in capitals, or reword the comment"
    ),
    rf"(?im){_COMMENT}(?:(?:begin|end)[ _-]*hidden\b[ a-z]*|hidden(?: tests?)?[ #]*$)": _IN_CHECKS,
    rf"{_COMMENT}(?:HIDDEN|PRIVATE|SECRET)\b": _IN_CHECKS,
    r"(?i)\b(?:begin|end)[ _-]*mark[ _-]*scheme": (
        "A mark scheme goes in a solution sheet, between the lines BEGIN MARK SCHEME and END MARK SCHEME"
    ),
    r"(?m)^(?:#+ *|```\w*\s*)(?:(?:BEGIN|END) (?:QUESTION|TESTS|ASSIGNMENT)|ASSIGNMENT CONFIG)\b|# *SEED *$": (
        "That is otter-grader's, and means nothing here. Describe the exercise in checks/"
    ),
    r"### *(?:HASHED )?AUTOTEST\b": "That is nbgrader's, and means nothing here. Write the test in checks/",
    r"(?im)^(?:\*\*|<strong>)solution:?(?:\*\*|</strong>)": (
        "otter-grader would take that for a solution. Start the cell with <!-- SOLUTION ONLY -->, or reword it"
    ),
}
_TAG = re.compile(r"solution|private|secret|hidden|instructor|^hide$|^remove[-_]cell$", re.IGNORECASE)


def has_private_name(path: PurePath) -> bool:
    """Whether a file is private by its name or its folder's, as `_hidden.py` and `private/data.npy` are."""
    return any(_NAME.fullmatch(re.sub("[ -]", "_", part.lower().partition(".")[0])) for part in path.parts)


def split(source: str, mark: str, where: str) -> tuple[str, list[str]]:
    """`source` without its blocks from `BEGIN mark` to `END mark`, and those blocks."""
    if not re.search(mark, source):
        return source, []
    kept: list[str] = []
    blocks: list[str] = []
    inside, edge = False, re.compile(rf"\s*(?:{_COMMENT})?(BEGIN|END) {mark}[\s#=>-]*")
    for line in source.splitlines(keepends=True):
        if found := edge.fullmatch(line):
            if inside == (found[1] == "BEGIN"):
                raise CourseError(f"{where} has {line.strip()!r} out of turn")
            inside = not inside
            if inside:
                blocks.append("")
        elif inside:
            blocks[-1] += line
        else:
            kept.append(line)
    if inside:
        raise CourseError(f"{where} has a BEGIN of a private block, and no END")
    return "".join(kept), blocks


def refuse_marks(text: str, where: str) -> None:
    """Raise an error if `text`, which learners are to get, holds anything that marks it as private."""
    for pattern, remedy in _LEFT_OVER.items():
        if found := re.search(pattern, text):
            raise CourseError(f"{where} has {found[0].strip()!r}, and learners would get it. {remedy}")


def refuse_marked_cell(cell: "NotebookNode", where: str) -> None:
    refuse_marks(cell.get("source", ""), where)
    metadata = cell.get("metadata", {})
    marks = [f"the tag {tag!r}" for tag in metadata.get("tags", ()) if _TAG.search(str(tag))]
    nbgrader = metadata.get("nbgrader", {})
    marks += [f"nbgrader's {key!r} mark" for key in ("solution", "grade") if nbgrader.get(key)]
    if marks:
        remedy = _IN_CHECKS if "'grade'" in marks[0] else "In a solution sheet, start it with # SOLUTION ONLY"
        raise CourseError(f"{where} has {marks[0]} in its metadata, and learners would get it. {remedy}")
