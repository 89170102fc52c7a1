"""Whose files are whose: in folders, flat, or as a learning system names them."""

import contextlib
import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from gpuedu.grading.errors import GradingError, Unreadable
from gpuedu.grading.formats.archives import Entry, unzip
from gpuedu.grading.intake.identity import require_one_person
from gpuedu.grading.records import Student
from gpuedu.grading.systems import DOWNLOADS
from gpuedu.grading.systems.base import Download, Owners, Upload
from gpuedu.grading.systems.gradescope import METADATA

# Loose files of these kinds are the instructor's own, not a student's.
_NOT_WORK = (".txt", ".md", ".csv", ".tsv", ".xls", ".xlsx", ".yml", ".toml", ".log")
_LISTINGS = (METADATA, "index.html")  # which Gradescope and Brightspace add


@dataclass
class Arrival:
    """A student as one download names them, and their files in it."""

    student: Student
    uploads: list[Upload] = field(default_factory=list)


def arrivals_in(
    entries: list[Entry], sheets: Sequence[str], name: str = ""
) -> tuple[list[Arrival], list[str]]:
    """The students, each under a name of their own; and the names of the loose files that were ignored.

    With `name`, all the work is that one student's.
    """
    entries = _unwrapped(entries, sheets)
    downloads = [kind(entries, sheets) for kind in DOWNLOADS]
    arrivals: dict[tuple[str, ...], Arrival] = {}
    ignored = []
    for entry in (each for each in entries if not (each.is_loose and each.parts[0] in _LISTINGS)):
        owners = _owners(entry, downloads, sheets)
        if not owners:
            ignored.append(entry.parts[-1])
        for owner, upload in owners:
            arrival = arrivals.setdefault((owner.system, *(owner.ids or [owner.name])), Arrival(owner))
            if not name:
                _require_clear_name(entry.parts[0], owner)
                require_one_person(arrival.student, owner)
            if entry.opener and upload:
                arrival.uploads.append(upload)
    found = list(arrivals.values())
    if name and found:
        if sum(bool(each.student.ids) for each in found) > 1:
            raise GradingError(
                "--student is for one student's work, and this download holds several students'"
            )
        return [Arrival(Student(name=name), [upload for each in found for upload in each.uploads])], ignored
    counts = Counter(each.student.name for each in found)
    for arrival in found:
        _require_distinct_attachments(arrival)
        if counts[(student := arrival.student).name] > 1:
            student.name += student.suffix
    return sorted(found, key=lambda each: (each.student.name.casefold(), each.student.name)), ignored


def _require_clear_name(top: str, owner: Student) -> None:
    """A name that a learning system seems to have made, but that does not fit, would become a false student."""
    for kind in () if owner.ids else DOWNLOADS:
        if kind.telltale and kind.telltale.search(top):
            raise GradingError(
                f"{top!r} is named almost as {kind.system} names work, so it is not clear whose it is. "
                f"{kind.system}'s form is {kind.form}. Rename it, or grade it alone with --student."
            )


def _require_distinct_attachments(arrival: Arrival) -> None:
    """Names such as `hw_1_2_ann.ipynb` and `hw_1_2_bob.ipynb` fit Canvas's form by chance."""
    seen: dict[float, str] = {}
    for upload in arrival.uploads if arrival.student.system == "Canvas" else ():
        top = upload.entry.parts[0]
        if upload.attempt and (other := seen.setdefault(upload.attempt, top)) != top:
            raise GradingError(
                f"{other!r} and {top!r} are named as Canvas names one student's files, but Canvas never gives "
                "two files one number. Put each student's files in a folder with that student's name."
            )


def _owners(entry: Entry, downloads: Sequence[Download], sheets: Sequence[str]) -> Owners:
    top = entry.parts[0]
    for download in downloads:
        if (found := download.pattern.fullmatch(top)) and (owners := download.owners(entry, found)):
            return owners
    if not entry.is_loose:
        return [(Student(name=top), Upload(entry))]
    if entry.suffix in _NOT_WORK and ".ipynb" not in top:
        return []
    stem = re.sub(r"\.ipynb$", "", os.path.splitext(top)[0])
    name = re.sub("|".join(map(re.escape, sheets)), "", stem).strip(" _-.")
    return [(Student(name=stem if re.fullmatch(r"(\(\d+\))?", name) else name), Upload(entry))]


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
    return any(kind.pattern.fullmatch(top) for kind in DOWNLOADS)
