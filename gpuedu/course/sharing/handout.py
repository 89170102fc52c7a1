"""What learners get of a course: its files, without anything that is private."""

import functools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from gpuedu.course.files import files_in
from gpuedu.course.folder import MARKER, Course, builtin
from gpuedu.course.judging.model import CourseError
from gpuedu.course.sheets import lessons, notebooks, private_marks, starters

RECORD = ".gpuedu-handout.json"  # each file's digest as it was handed out, to tell which were worked on
# Its settings show Markdown as a page, and keep Shift-Enter on a slide from moving on to the next slide.
JUPYTER_CONFIG = Path(__file__).with_name("jupyter")
_PAGES = ("map", "glossary")


def for_jupyterlab(
    course: Course, target: Path | None = None, *, solutions: bool = False
) -> dict[str, bytes]:
    """The `contents` of a handout, as they suit a JupyterLab that has the settings in `JUPYTER_CONFIG`."""
    found = contents(course, target, solutions=solutions)
    if first_notebook(found).startswith("notebooks/"):
        found.setdefault("notebooks/rise.css", (JUPYTER_CONFIG / "rise.css").read_bytes())
    return _with_pages(found, target) if course.root == builtin().root else found


def contents(course: Course, target: Path | None = None, *, solutions: bool = False) -> dict[str, bytes]:
    """The files of a handout, by name. Raises an error if a starter is missing or stale."""
    if course.root != builtin().root:
        _require_built(course)
    return contents_so_far(course, target, solutions=solutions)


def contents_so_far(
    course: Course, target: Path | None = None, *, solutions: bool = False
) -> dict[str, bytes]:
    """The same, with the starters as they are. Raises an error if any file holds something marked private."""
    found = {}
    for name, path in _public_files(course, ["notebooks", "exercises"]):
        found[name] = path.read_bytes()
        if name.startswith("notebooks/") and path.suffix == ".ipynb":
            found[name] = _lesson(path, found[name])
        if not is_handout(course):
            _refuse_marked(name, found[name])
    # gpuedu's own checks stay in the package, and so are upgraded with it.
    if course.root != builtin().root:
        found |= public_checks(course)
    for path in files_in(course.root / "solutions") if solutions else ():
        found[path.relative_to(course.root).as_posix()] = path.read_bytes()
    return _with_lessons_renamed(found, course, target)


@functools.lru_cache(maxsize=64)
def _lesson(path: Path, content: bytes) -> bytes:
    """A lesson as it is handed out. `gpuedu build` asks for each sheet, so it is kept until `content` changes."""
    return notebooks.text(lessons.handed_out(notebooks.read(path))).encode()


def public_checks(course: Course) -> dict[str, bytes]:
    """The course's settings and checks, without their hidden blocks."""
    found = {}
    for name, path in _public_files(course, [MARKER, "checks"]):
        text = _split_hidden(path, name)[0]
        is_sheet = path.stem in course.sheets and path == course.checks_path(path.stem)
        if is_sheet and any(_split_hidden(each, each.name)[1] for each in course.checks_files(path.stem)):
            ids = [each.id for each in course.exercises(path.stem) if each.hidden]
            text += f"\n# These exercises have more checks when they are graded.\nCHECKED_FURTHER = {ids!r}\n"
        found[name] = text.encode("latin-1")
        _refuse_marked(name, found[name])
    return found


def _split_hidden(path: Path, name: str) -> tuple[str, list[str]]:
    """Latin-1 carries any bytes through unchanged."""
    return private_marks.split(path.read_bytes().decode("latin-1"), private_marks.HIDDEN, name)


def first_notebook(names: Iterable[str]) -> str:
    """Where a learner starts, among the `names` of a handout's files: the first lesson, or else the first sheet."""
    notebooks = sorted(name for name in names if re.fullmatch(r"(notebooks|exercises)/[^/]+\.ipynb", name))
    return min(notebooks, key=lambda name: name.startswith("exercises/"), default="")


def left_out(course: Course) -> list[str]:
    """The files that their names keep out of the handout."""
    folders = ["notebooks", "exercises", "checks"]
    public = {path for _, path in _public_files(course, folders)}
    every = (path for folder in folders for path in files_in(course.root / folder))
    return [path.relative_to(course.root).as_posix() for path in every if path not in public]


@functools.lru_cache(maxsize=1024)  # `gpuedu build` asks about every file for each sheet
def _refuse_marked(name: str, content: bytes) -> None:
    """Raise an error if a file holds something marked private. A damaged notebook is searched as text."""
    try:
        cells = notebooks.parse(content).cells if name.endswith(".ipynb") else []
    except ValueError:
        cells = []
    for number, cell in enumerate(cells, 1):
        private_marks.refuse_marked_cell(cell, f"{name}, cell {number},")
    if not cells and b"\0" not in content[:1000]:  # it is text
        private_marks.refuse_marks(content.decode(errors="replace").replace("\r", ""), name)


def _public_files(course: Course, folders: list[str]) -> Iterator[tuple[str, Path]]:
    for path in (path for folder in folders for path in files_in(course.root / folder)):
        name = path.relative_to(course.root)
        if (len(name.parts) == 2 and path.stem in course.sheets) or not private_marks.has_private_name(name):
            yield name.as_posix(), path


def _with_lessons_renamed(found: dict[str, bytes], course: Course, target: Path | None) -> dict[str, bytes]:
    """A tab shows only the start of a file's name, so the lesson for the sheet `01_reduce` becomes `01_lesson_reduce`.

    A copy that already has the lesson under another name keeps that.
    """
    for sheet in (sheet for sheet in course.sheets if f"notebooks/{sheet}.ipynb" in found):
        names = [
            f"{sheet}.ipynb",
            f"{sheet}_lesson.ipynb",
            re.sub(r"^(\d+_)?", r"\1lesson_", f"{sheet}.ipynb"),
        ]
        name = next((name for name in names if target and (target / "notebooks" / name).exists()), names[-1])
        found = _renamed(found, names[0], name)
    return found


def _with_pages(found: dict[str, bytes], target: Path | None) -> dict[str, bytes]:
    """JupyterLab starts a kernel for any notebook, so ours that hold only text are handed out as Markdown."""
    for page in _PAGES:
        if not (target and (target / "notebooks" / f"{page}.ipynb").exists()):
            cells = notebooks.parse(found[f"notebooks/{page}.ipynb"]).cells
            found[f"notebooks/{page}.ipynb"] = "".join(cell.source + "\n\n" for cell in cells).encode()
            found = _renamed(found, f"{page}.ipynb", f"{page}.md")
    return found


def _renamed(found: dict[str, bytes], old: str, new: str) -> dict[str, bytes]:
    """With a new name for one file in notebooks/, in the links to it too."""
    result = {}
    for name, content in found.items():
        if name.endswith((".ipynb", ".md")) and old.encode() in content:
            lead = r"(?:\.\./notebooks/|\./)?" if name.startswith("notebooks/") else r"\.\./notebooks/"
            content = re.sub(rf"(\]\({lead}){re.escape(old)}".encode(), rf"\g<1>{new}".encode(), content)
        result[f"notebooks/{new}" if name == f"notebooks/{old}" else name] = content
    return result


def is_handout(course: Course) -> bool:
    return (course.root / RECORD).is_file()


def _require_built(course: Course) -> None:
    for sheet in course.sheets:
        solution, path = course.solution_path(sheet), course.starter_path(sheet)
        if not path.is_file():
            state = "is missing"
        elif (
            solution.is_file()
            and not is_handout(course)
            and not notebooks.holds(path, starters.starter_of(notebooks.read(solution)))
        ):
            state = "is stale"
        else:
            continue
        raise CourseError(f"exercises/{path.name} {state}. First run: gpuedu build {course.root}")
