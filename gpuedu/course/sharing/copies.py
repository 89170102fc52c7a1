"""A learner's copy of a course: making it, and bringing it up to date without touching their work."""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path

from gpuedu.course import files
from gpuedu.course.folder import MARKER, Course, builtin
from gpuedu.course.judging.model import CourseError
from gpuedu.course.sharing.handout import RECORD, for_jupyterlab, is_handout, left_out

FORMAT = 1  # of the record


@dataclass
class Delivery:
    """`outdated` are those of the `kept` files that have been worked on, and of which there is a newer version."""

    copied: list[Path] = field(default_factory=list)
    updated: list[Path] = field(default_factory=list)
    kept: list[Path] = field(default_factory=list)
    outdated: list[Path] = field(default_factory=list)


def hand_out(course: Course, target: Path, *, solutions: bool = False) -> Delivery:
    """Copy a course to `target`. There, only checks and files that nobody has changed are ever replaced."""
    if (target / MARKER).is_file():
        _require_copy_of(course, Course(target))
    wanted = for_jupyterlab(course, target, solutions=solutions)
    handed_out, delivery = _read_record(target), Delivery()
    for name, content in wanted.items():
        path = target / name
        there = _digest(path.read_bytes()) if path.is_file() else None
        if not (path.exists() or path.is_symlink()):
            delivery.copied.append(path)
        elif there == _digest(content):
            delivery.kept.append(path)
        elif not path.is_symlink() and there and (there == handed_out.get(name) or _is_instructors(name)):
            if there != handed_out.get(name):
                files.write(path.with_name(f".{path.name}.{there[:8]}.old"), path.read_bytes())
            delivery.updated.append(path)
        else:
            delivery.kept.append(path)
            if handed_out.get(name) not in (None, _digest(content)):
                delivery.outdated.append(path)
            continue
        if there != _digest(content):
            files.write(path, content)
        handed_out[name] = _digest(content)
    files.write(target / RECORD, json.dumps({"format": FORMAT, "files": handed_out}, indent=1))
    return delivery


def course_folder(place: Path) -> Path | None:
    """`place`, or the folder above it, if that is a copy of a course to work in."""
    for folder in (place.resolve(), place.resolve().parent):
        if (folder / MARKER).is_file():
            # A clone of gpuedu is the source of its course, and not a copy.
            return None if (folder / "gpuedu" / "__init__.py").is_file() else folder
        sheets = (folder / "exercises" / f"{sheet}.ipynb" for sheet in builtin().sheets)
        if (folder / RECORD).is_file() or (
            (folder / "notebooks").is_dir() and any(map(Path.is_file, sheets))
        ):
            return folder
    return None


def _is_instructors(name: str) -> bool:
    return name == MARKER or name.startswith("checks/")


def _require_copy_of(course: Course, there: Course) -> None:
    if there.name != course.name:
        raise CourseError(f"{there.root} holds another course, {there.name!r}. Name a folder of its own.")
    # Only its author has a course's solutions, its hidden blocks or its private files.
    hidden = any(there.mentions(sheet, "BEGIN HIDDEN") for sheet in there.sheets)
    authors = hidden or left_out(there) or ((there.root / "solutions").is_dir() and is_handout(course))
    if there.root == course.root or (authors and not is_handout(there)):
        raise CourseError(
            f"{there.root} is the course itself, and not a learner's copy. Name another folder."
        )


def _read_record(target: Path) -> dict[str, str]:
    try:
        record = json.loads((target / RECORD).read_bytes())
        return dict(record["files"]) if record["format"] == FORMAT else {}
    except (OSError, ValueError, LookupError, TypeError):
        return {}  # then every file counts as worked on, and stays


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
