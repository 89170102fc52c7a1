"""`results.json`: every mark with its reasons, for other programs to read."""

import contextlib
import json
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path

from gpuedu.grading.policy.totals import ByHand, Standing
from gpuedu.grading.records import StoredRecord, StudentResult
from gpuedu.grading.reports.feedback import path_of


class Sandbox(StoredRecord):
    kind: str
    description: str


class About(StoredRecord):
    """How the class was graded."""

    format: int = 1
    course: str
    sheets: list[str]
    seed: int
    timeout: float
    isolation: Sandbox


@contextlib.contextmanager
def writing(path: Path, about: About) -> Iterator[Callable[[Standing], None]]:
    """Gives a function that adds one student, so that the whole class is never in memory."""
    with path.open("w", encoding="ascii", newline="") as file:
        file.write(json.dumps(about.model_dump(), indent=1).removesuffix("\n}") + ',\n "students": [\n')
        start = file.tell()

        def add(standing: Standing) -> None:
            file.write((",\n" if file.tell() > start else "") + json.dumps(_student(standing), indent=1))

        yield add
        file.write("\n]}\n")


def _student(standing: Standing) -> dict[str, object]:
    student, by_hand = standing.student, standing.by_hand
    sheets = {
        name: {
            "file": sheet.file,
            "late": bool(sheet.file and standing.late),
            "worked_copy": sheet.worked_copy,
            "notes": sheet.notes,
            "exercises": {item: _result(each, by_hand.get(item)) for item, each in sheet.exercises.items()},
        }
        for name, sheet in standing.sheets.items()
    }
    return {
        "student": student.name,
        "system": student.system,
        "ids": student.ids,
        "feedback": path_of(student),
        "total": standing.total,
        "max": standing.max,
        "status": standing.status,
        "review": standing.needs_review,
        "problems": standing.problems,
        "late": asdict(standing.late) if standing.late else {},
        "by_hand": _by_hand(by_hand["total"]) if "total" in by_hand else {},
        "sheets": sheets,
    }


def _result(result: StudentResult, by_hand: ByHand | None) -> dict[str, object]:
    fields = {"status", "points", "max", "misconception", "text"} | (
        {"question"} if result.question else set()
    )
    return result.model_dump(include=fields) | ({"by_hand": _by_hand(by_hand)} if by_hand else {})


def _by_hand(word: ByHand) -> dict[str, object]:
    replaced = {"instead_of": word.instead_of} if word.overrides else {}
    return {"comment": word.comment, "changed": word.changed, **replaced}
