"""A course is a folder: `gpuedu.toml`, and for each sheet a solution, a starter and a module of checks."""

import builtins
import functools
import itertools
import os
import tomllib
import traceback
import types
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from gpuedu.course.judging.model import CourseError, Exercise, Question

FORMAT = 2
MARKER = "gpuedu.toml"
TIMEOUT = 20.0


class Course:
    """The course in the folder `root`. A sheet's checks are loaded when they are first needed."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        try:
            settings = tomllib.loads((self.root / MARKER).read_text("utf-8-sig"))
        except OSError:
            raise CourseError(
                f"{root} is not a course: it has no {MARKER}. `gpuedu new` starts one."
            ) from None
        except ValueError as error:
            raise CourseError(f"cannot read {root / MARKER}: {error}") from None
        if settings.get("format") not in range(1, FORMAT + 1) or not isinstance(settings.get("name"), str):
            raise CourseError(
                f"{root / MARKER} needs a name, and format = {FORMAT} for this version of gpuedu"
            )
        self.format: int = settings["format"]
        self.name: str = settings["name"]
        self.timeout: float = settings.get("timeout", TIMEOUT)  # seconds for one cell, or one check
        if type(self.timeout) not in (int, float) or not self.timeout > 0:
            raise CourseError(f"{root / MARKER} needs a timeout in seconds above 0, not {self.timeout!r}")
        self.sheets = sorted(path.stem for path in (self.root / "checks").glob("[!_.]*.py"))

    def checks_path(self, sheet: str) -> Path:
        return self.root / "checks" / f"{sheet}.py"

    def checks_files(self, sheet: str) -> list[Path]:
        """The sheet's file of checks, and then the modules in its own folder, `checks/_SHEET/`."""
        return [self.checks_path(sheet), *sorted((self.root / "checks" / f"_{sheet}").glob("[!.]*.py"))]

    def mentions(self, sheet: str, text: str) -> bool:
        """Whether the sheet's checks hold `text`. This is much quicker than loading them."""
        return any(text.encode(errors="replace") in path.read_bytes() for path in self.checks_files(sheet))

    def solution_path(self, sheet: str) -> Path:
        return self.root / "solutions" / f"{sheet}.ipynb"

    def starter_path(self, sheet: str) -> Path:
        return self.root / "exercises" / f"{sheet}.ipynb"

    def exercises(self, sheet: str) -> tuple[Exercise, ...]:
        return tuple(each for each in self.entries(sheet) if isinstance(each, Exercise))

    def questions(self, sheet: str) -> tuple[Question, ...]:
        return tuple(each for each in self.entries(sheet) if isinstance(each, Question))

    def entries(self, sheet: str) -> tuple[Exercise | Question, ...]:
        """All that carries points, in the author's order."""
        return self._checks(sheet).entries

    def entries_by_id(self, sheets: Sequence[str]) -> dict[str, Exercise | Question]:
        return {entry.id: entry for sheet in sheets for entry in self.entries(sheet)}

    def lacks_hidden_blocks(self, sheet: str) -> bool:
        """Whether this is a handout's version of the checks."""
        return self._checks(sheet).stripped

    def _checks(self, sheet: str) -> "_Checks":
        paths = [*self.checks_files(sheet), *sorted((self.root / "checks").glob("_*.py"))]
        return _load(tuple((path, path.read_bytes()) for path in paths), self.format > 1)

    def find(self, exercise_id: str) -> Exercise | None:
        """The exercise with this id. Sheets that mention it are tried first, so that few are loaded."""
        likely = (sheet for sheet in self.sheets if self.mentions(sheet, exercise_id))
        in_turn = itertools.chain(likely, self.sheets)
        return next((e for sheet in in_turn for e in self.exercises(sheet) if e.id == exercise_id), None)

    def pick(self, wanted: list[str]) -> list[str]:
        """The sheets that a person means by `3`, `03`, `scan`, `03_scan.ipynb` or `1,3`; all if none."""
        picked = set()
        for word in (Path(word.strip()).stem for each in wanted for word in each.split(",") if word.strip()):
            found = [sheet for sheet in self.sheets if word in _names_of(sheet)]
            if len(found) != 1:
                raise CourseError(f"{word!r} does not name one sheet. They are: {', '.join(self.sheets)}")
            picked.update(found)
        return sorted(picked) or self.sheets


def builtin() -> Course:
    """gpuedu's own course: inside the package once installed, and beside it in a checkout."""
    packaged = Path(__file__).with_name("builtin")
    return Course(packaged if packaged.is_dir() else Path(__file__).parents[2])


def nearby(folder: Path) -> Course:
    """The course that work in `folder` belongs to: GPUEDU_COURSE, else the one it is in, else gpuedu's."""
    if named := os.environ.get("GPUEDU_COURSE"):
        return Course(Path(named))
    folder = folder.resolve()
    return (
        next((Course(root) for root in (folder, folder.parent) if (root / MARKER).is_file()), None)
        or builtin()
    )


def _names_of(sheet: str) -> set[str]:
    number, _, topic = sheet.partition("_")
    return {sheet, number, number.lstrip("0"), topic}


class _Checks(NamedTuple):
    entries: tuple[Exercise | Question, ...]
    stripped: bool


@functools.cache
def _load(sources: tuple[tuple[Path, bytes], ...], strict: bool) -> _Checks:
    """`sources` is a sheet's file of checks, and then the helpers that it may import."""
    path, source_of = sources[0][0], dict(sources)
    try:
        module = _run(path, source_of)
    except Exception as error:
        ours = [f for f in traceback.extract_tb(error.__traceback__) if Path(f.filename) in source_of]
        where = f"{ours[-1].filename}, line {ours[-1].lineno}" if ours else path
        raise CourseError(f"{where}: {type(error).__name__}: {error}") from error
    entries, further = list(getattr(module, "EXERCISES", ())), getattr(module, "CHECKED_FURTHER", None)
    stripped = further is not None
    if not (entries or stripped) or not all(isinstance(each, Exercise | Question) for each in entries):
        raise CourseError(f"{path} needs a list called EXERCISES, of gpuedu.course.Exercise")
    for field in ("id", "name"):
        values = [getattr(each, field) for each in entries if hasattr(each, field)]
        if doubled := {value for value in values if values.count(value) > 1}:
            raise CourseError(f"{path} has two exercises with the {field} {doubled.pop()!r}")
    for place, each in enumerate(entries):
        if isinstance(each, Exercise) and stripped and (each.id in (further or ()) or not each.check):
            entries[place] = replace(each, checked_further=True)
        elif isinstance(each, Exercise) and not (each.check or each.hidden):
            raise CourseError(
                f"{path}: exercise {each.id!r} needs a check. If a person marks it, use Question"
            )
    if not strict:
        entries = [replace(each, strict=False) if isinstance(each, Exercise) else each for each in entries]
    return _Checks(tuple(entries), stripped)


def _run(main: Path, sources: Mapping[Path, bytes]) -> types.ModuleType:
    """Run a file of checks, which can import any other of `sources` by its path from that file's folder.

    These modules stay out of sys.modules, so their probes travel by value to a process that cannot see them.
    """
    helpers = {
        ".".join(path.relative_to(main.parent).with_suffix("").parts): path
        for path in sources
        if path != main
    }

    def importing(name: str, *args: Any, **kwargs: Any) -> types.ModuleType:
        if name not in helpers:
            return __import__(name, *args, **kwargs)
        if "." in name and not any(args[2:3]):  # there are no names after `from ... import`
            raise ImportError(f"name what you need of it, as in: from {name} import EXERCISE")
        return module_at(helpers[name])

    @functools.cache
    def module_at(path: Path) -> types.ModuleType:
        module = types.ModuleType(f"checks_{path.stem}")
        vars(module).update(__file__=str(path), __builtins__=vars(builtins) | {"__import__": importing})
        exec(compile(sources[path], path, "exec", dont_inherit=True), vars(module))
        return module

    return module_at(main)
