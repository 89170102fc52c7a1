"""Whose files are whose: in folders, flat, or as Canvas, Moodle, Blackboard or Gradescope name them."""

import contextlib
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import takewhile

import yaml

from gpuedu.grading.archives import Entry, unzip
from gpuedu.grading.documents import Unreadable

_MOODLE = re.compile(r"(?P<name>.+)_(?P<id>\d+)_assignsubmission_[a-z]+(_.*)?")
_BLACKBOARD = re.compile(r"(?P<head>.+?)_attempt_(?P<time>\d{4}(-\d\d){5})(?P<rest>_.*|\.txt)")
_CANVAS = re.compile(
    r"(?P<name>.*?)(?P<late>_LATE|_late)?_(?P<id>[1-9]\d*)_(?P<rest>(?P<attempt>[1-9]\d*)_.+|(text|link)\.html)"
)
_CANVAS_ANONYMOUS = re.compile(
    r"(?P<late>LATE_)?(?P<name>anon)_(?P<id>[A-Za-z0-9]+)_((?P<attempt>\d+)_)?(?P<rest>.+)"
)
_GRADESCOPE = re.compile(r"submission_\d+")
_METADATA = "submission_metadata.yml"
# Loose files of these kinds are the instructor's own, not a student's.
_NOT_WORK = (".txt", ".md", ".csv", ".tsv", ".xls", ".xlsx", ".yml", ".toml", ".log")


@dataclass(frozen=True)
class Upload:
    """One file that a student handed in. A larger `attempt` is a later one."""

    entry: Entry
    attempt: float = 0
    late: bool = False


@dataclass
class Student:
    """`ids` are what `system` knows the student by: a user id, a login or an address."""

    name: str
    system: str = "folder"
    ids: tuple[str, ...] = ()
    uploads: list[Upload] = field(default_factory=list)


def students_in(
    entries: list[Entry], sheets: Sequence[str], due: datetime | None = None
) -> tuple[list[Student], list[str]]:
    """The students, each under a name of their own; and the names of the loose files that were ignored."""
    entries = _unwrapped(entries, sheets)
    roll = _Roll(entries, sheets, due)
    students: dict[tuple[str, ...], Student] = {}
    ignored = []
    for entry in entries:
        owners = list(roll.owners(entry))
        if not owners and entry.parts[-1] != _METADATA:
            ignored.append(entry.parts[-1])
        for owner, upload in owners:
            student = students.setdefault((owner.system, *(owner.ids or [owner.name])), owner)
            if entry.opener and upload:
                student.uploads.append(upload)
    counts = Counter(student.name for student in students.values())
    for student in students.values():
        if counts[student.name] > 1:
            student.name += f" ({student.ids[0] if student.ids else student.system})"
    return sorted(students.values(), key=lambda student: (student.name.casefold(), student.name)), ignored


class _Roll:
    """Reads a file's owner from its name, with what the rest of the download adds."""

    def __init__(self, entries: list[Entry], sheets: Sequence[str], due: datetime | None) -> None:
        self._sheets, self._due = tuple(sheets), due
        self._submitters = _gradescope_metadata(entries)
        self._usernames = _blackboard_usernames(entries)

    def owners(self, entry: Entry) -> Iterator[tuple[Student, Upload | None]]:
        top, loose = entry.parts[0], len(entry.parts) == 1 and entry.opener is not None
        canvas = _CANVAS_ANONYMOUS.fullmatch(top) or _CANVAS.fullmatch(top)
        if found := _MOODLE.fullmatch(top):
            yield Student(found["name"], "Moodle", (found["id"],)), Upload(entry)
        elif found := _BLACKBOARD.fullmatch(top):
            user = self._usernames[found["head"]]
            upload = self._timed(entry, "{}-{}-{} {}:{}:{}".format(*found["time"].split("-")))
            yield Student(user, "Blackboard", (user,)), None if found["rest"] == ".txt" else upload
        elif _GRADESCOPE.fullmatch(top) and top in self._submitters:
            people, created = self._submitters[top]
            for person in people:
                ids = tuple(str(person[key]) for key in ("sid", "email") if person.get(key))
                yield (
                    Student(str(person.get("name") or top), "Gradescope", ids or (top,)),
                    self._timed(entry, created),
                )
        elif not loose:
            yield Student(top), Upload(entry)
        elif canvas and not (canvas.re is _CANVAS and canvas["rest"].startswith(self._sheets)):
            name = f"anon_{canvas['id']}" if canvas["name"] == "anon" else canvas["name"] or canvas["id"]
            upload = Upload(entry, int(canvas["attempt"] or 0), bool(canvas["late"]))
            yield Student(name, "Canvas", (canvas["id"],)), upload
        elif entry.suffix not in _NOT_WORK or ".ipynb" in top:
            stem = re.sub(r"\.ipynb$", "", os.path.splitext(top)[0])
            name = re.sub("|".join(map(re.escape, self._sheets)), "", stem).strip(" _-.")
            yield Student(stem if re.fullmatch(r"(\(\d+\))?", name) else name), Upload(entry)

    def _timed(self, entry: Entry, time: str) -> Upload:
        try:
            when = datetime.fromisoformat(re.sub(r" (?=[-+Z])", "", time))
            return Upload(
                entry, when.timestamp(), self._due is not None and when.timestamp() > self._due.timestamp()
            )
        except (ValueError, OverflowError, OSError):
            return Upload(entry)


def _unwrapped(entries: list[Entry], sheets: Sequence[str]) -> list[Entry]:
    """Without the folder or zip that wraps the whole class, if one does."""
    if len(entries) == 1 and entries[0].suffix == ".zip" and not _is_named(entries[0].parts[0]):
        with contextlib.suppress(Unreadable):
            inside = unzip(entries[0].read())
            entries = [
                replace(each, parts=(entries[0].parts[0][:-4], *each.parts)) for each in inside
            ] or entries
    while len({entry.parts[0] for entry in entries}) == 1 and not _is_named(entries[0].parts[0]):
        inner = [replace(entry, parts=entry.parts[1:]) for entry in entries if len(entry.parts) > 1]
        tops = {entry.parts[0] for entry in inner}
        loose = [entry.parts[0] for entry in inner if len(entry.parts) == 1 and entry.opener]
        one_students = len(tops) == len(loose) == 1 or any(
            top.startswith((*sheets, "exercises")) for top in tops
        )
        if not inner or (one_students and not any(map(_is_named, tops))):
            break
        entries = inner
    return entries


def _is_named(top: str) -> bool:
    """Whether a learning system made this name."""
    return any(
        each.fullmatch(top) for each in (_MOODLE, _BLACKBOARD, _GRADESCOPE, _CANVAS, _CANVAS_ANONYMOUS)
    )


def _gradescope_metadata(entries: list[Entry]) -> dict[str, tuple[list[dict[str, str]], str]]:
    """For each submission's folder, who made it and when. Ruby writes the keys with a leading colon."""

    def bare(mapping: dict[str, str]) -> dict:
        return {key.lstrip(":"): value for key, value in mapping.items()}

    found = {}
    for entry in entries:
        if entry.parts == (_METADATA,):
            with contextlib.suppress(Unreadable, yaml.YAMLError, AttributeError, TypeError):
                loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # builds only text, lists and dicts
                for folder, about in yaml.load(entry.read(), loader).items():
                    if people := [bare(person) for person in bare(about).get("submitters", ())]:
                        found[folder] = people, str(bare(about).get("created_at", ""))
    return found


def _blackboard_usernames(entries: list[Entry]) -> dict[str, str]:
    """The user in each `<assignment>_<user>`. Both may hold underscores, so the receipts are asked first."""
    matches = [(found, entry) for entry in entries if (found := _BLACKBOARD.fullmatch(entry.parts[0]))]
    heads = [found["head"] for found, _ in matches]
    alike = takewhile(lambda letters: len(set(letters)) == 1, zip(*heads, strict=False))
    shared = "".join(letters[0] for letters in alike).rfind("_") + 1
    users = {head: head[shared:] for head in heads}
    for found, entry in matches:
        if found["rest"] == ".txt" and entry.opener:
            with contextlib.suppress(Unreadable):
                named = re.match(r".*\((.+)\)", entry.read()[:500].decode(errors="replace"))
                if named and found["head"].endswith(f"_{named[1]}"):
                    users[found["head"]] = named[1]
    return users
