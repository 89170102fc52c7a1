"""Opening a results folder. One that an earlier gpuedu wrote is copied into a new store, and is left as it is.

Format 1, of gpuedu 0.1.0, kept marks and no work. Format 2 kept a JSON file for each student.
"""

import contextlib
import json
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from gpuedu.display import html
from gpuedu.grading.errors import GradingError
from gpuedu.grading.formats import scripts
from gpuedu.grading.formats.notebooks import valid_text
from gpuedu.grading.formats.tables import number
from gpuedu.grading.policy.totals import is_held
from gpuedu.grading.records import (
    File,
    Judged,
    Receipt,
    SavedCell,
    Student,
    Submission,
    Terms,
    digest_of,
    digest_of_cells,
)
from gpuedu.grading.store.database import FOLDER, NAME, Store
from gpuedu.grading.store.notes import BookRow, Stamp, Told, Written
from gpuedu.grading.store.outputs import GRADES, RESULTS, digest_of_file
from gpuedu.grading.store.typed import DEDUCTED
from gpuedu.grading.systems import upload_named
from gpuedu.grading.systems.gradebook import Gradebook

Json = dict[str, Any]  # the older files have no types of their own
_DAMAGE = (ValueError, LookupError, TypeError, AttributeError)


def has_results(out: Path) -> bool:
    return any((out / name).is_file() for name in (f"{FOLDER}/{NAME}", f"{FOLDER}/assignment.json", RESULTS))


@contextlib.contextmanager
def open_store(out: Path) -> Iterator[Store]:
    with contextlib.closing(Store(out)) as store:
        if not store.format:
            with store.transaction():
                if not store.format:  # another process may have been quicker
                    store.create()
                    _take_over(store)
        yield store


def _take_over(store: Store) -> None:
    summary = _json_or_nothing(store.out / RESULTS)
    if (path := store.out / FOLDER / "assignment.json").is_file():
        with _reading(path) as terms:
            store.terms = Terms(**terms)
            for column, rows in terms["written"].items():
                store.book_rows[column] = {row_id: BookRow(**row) for row_id, row in rows.items()}
        for path in sorted((store.out / FOLDER / "students").glob("*.json")):
            with _reading(path) as record:
                _student_of_format_2(store, record)
    elif summary.keys() >= {"course", "sheets", "seed", "timeout", "students"}:
        with _reading(store.out / RESULTS, 1):
            store.terms = Terms(
                course_name=summary["course"], **{k: summary[k] for k in ("sheets", "seed", "timeout")}
            )
            for each in summary["students"]:
                _student_of_format_1(store, each)
    else:
        return
    for name, digest in _json_or_nothing(store.out / ".written.json").get("files", {}).items():
        store.written[name] = Written(digest=digest, cells=_gradebook_cells(store, name, digest))
    with contextlib.suppress(*_DAMAGE):  # without this, an edited grades.csv is only moved aside
        _note_last_marks(store, summary["students"])


def _student_of_format_1(store: Store, summary: Json) -> None:
    student = Student(name=summary["student"], system=summary["system"], ids=summary["ids"])
    if "late" in summary["status"].split("; "):
        student.receipts[""] = Receipt(late=True)
    key = digest_of([student.name, student.system, student.ids])[:10]
    if whole := _json_or_nothing(store.out / FOLDER / f"{key}.json"):
        judged = Judged(**whole)
    else:
        sheets = {name: sheet for name, sheet in summary["sheets"].items() if sheet["file"]}
        judged = Judged(sheets=sheets, problems=summary["problems"])
        for sheet in judged.sheets.values():
            sheet.doubtful = "unreadable" in summary["status"]
        for result in judged.results.values():
            result.html = html("<pre>{{ text }}</pre>", text=result.text)
    for sheet in judged.sheets.values():
        sheet.counted = [""]
    store.students[student.name], store.judged[student.name] = student, judged


def _student_of_format_2(store: Store, record: Json) -> None:
    student = Student(name=record["name"], system=record["system"], ids=record["ids"])
    first, keys = dict[str, int](), dict[str, str]()
    for place, work in enumerate(record["works"].values(), 1):
        files = [_file(store, student, each) for each in work["files"]]
        for attempt, problem in work["problems"]:
            name, _, reason = problem.partition(": ")
            files.append(_named(name, name.partition("/")[0], attempt, problem=reason or problem))
        files += [_named(name, name.partition("/")[0], 0) for name in work["others"]]
        for file in files:
            file.since, keys[file.name] = first.setdefault(file.key, place), file.key
        is_systems = any(upload_named(file.top) for file in files)
        student.submissions.append(Submission(files=files, system=student.system if is_systems else "folder"))
    judged = Judged(**record["result"])
    for sheet in judged.sheets.values():
        sheet.counted = [keys.get(sheet.file or "", "")]
    if receipt := record["receipt"]:
        # A worksheet's times have no zone, and were read in that of the machine.
        time = receipt.get("time") and datetime.fromtimestamp(receipt["time"])
        student.receipts |= dict.fromkeys([*first, ""], Receipt(**receipt | {"time": time}))
    store.students[student.name], store.judged[student.name] = student, judged
    store.stamps[student.name] = {
        item: Stamp(decision=at[0], work=at[1]) for item, at in record["stamps"].items()
    }


def _file(store: Store, student: Student, stored: Json) -> File:
    cells = [SavedCell(**cell) for cell in stored["shown"]]
    if stored["cells"] and stored["cells"][0][1] is not None:  # it is a script
        cells = [SavedCell(source=source, above=above) for source, above in stored["cells"]]
        if scripts.COLAB_NOTICE in (text := "\n".join(cell.source for cell in cells)):
            cells = scripts.cells_of(text)
    file = _named(stored["name"], stored["top"], stored["attempt"], content=digest_of_cells(cells))
    store.cells[file.content] = cells
    if (upload := upload_named(file.top)) and upload.receipt:
        student.receipts[file.key] = upload.receipt
    elif stored["time"] is not None:
        student.receipts[file.key] = Receipt(time=datetime.fromtimestamp(stored["time"], UTC))
    return file


def _named(name: str, top: str, attempt: float, content: str = "", problem: str = "") -> File:
    """A file as a download would give it now."""
    upload = upload_named(top)
    path = name.replace(top, upload.name, 1) if upload and upload.name else name
    return File(
        name=name,
        path=path,
        top=top,
        content=content,
        problem=problem,
        attempt=upload.attempt if upload else attempt,
    )


def _gradebook_cells(store: Store, name: str, digest: str) -> dict[str, dict[str, list[float | None]]]:
    """The marks in a filled gradebook that we wrote. If it was edited, those are the ones that we noted."""
    cells: dict[str, dict[str, list[float | None]]] = {}
    for column, rows in store.book_rows.items() if name.startswith("gradebook") else ():
        with contextlib.suppress(GradingError, OSError):
            is_ours = digest_of_file(store.out / name) == digest
            for row_id, text in Gradebook(store.out / name, column).marks().items():
                is_known = is_ours or number(text) in rows.get(row_id, BookRow()).marks
                cells.setdefault(row_id, {})[column] = [number(text) if is_known else None]
    return cells


def _note_last_marks(store: Store, students: list[Json]) -> None:
    """results.json has the marks that grades.csv was written with."""
    grades = store.written.get(GRADES, Written())
    for each in students:
        name, sheets = each["student"], each["sheets"].values()
        points = {item: result["points"] for sheet in sheets for item, result in sheet["exercises"].items()}
        points["total"], late = each["total"], each.get("late", {})
        deducted = each["max"] if late.get("cut_off") else late.get("deduction", 0)
        grades.cells[name] = {column: [value] for column, value in (points | {DEDUCTED: deducted}).items()}
        basis = {"a later attempt": str(len(store.students[name].submissions)), "a newer gpuedu": ""}
        store.told[name] = Told(points=points, held=is_held(each["total"], each["status"]), basis=basis)
    store.written[GRADES] = grades


@contextlib.contextmanager
def _reading(path: Path, version: int = 2) -> Iterator[Json]:
    try:
        stored = _load(path)
        if stored["format"] != version:
            raise GradingError(f"{path} is from a newer gpuedu. Upgrade gpuedu to use these results.")
        yield stored
    except _DAMAGE:
        raise GradingError(
            f"{path} is damaged. Delete it, and grade the download again. marks.csv is not affected."
        ) from None


def _json_or_nothing(path: Path) -> Json:
    with contextlib.suppress(OSError, *_DAMAGE):
        return _load(path)
    return {}


def _load(path: Path) -> Json:
    return dict(json.loads(valid_text(json.dumps(json.loads(path.read_bytes()), ensure_ascii=False))))
