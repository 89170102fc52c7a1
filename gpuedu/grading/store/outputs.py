"""Putting a run's outputs in the results folder, so that the store always knows which files are its own.

They are made in a folder of drafts, noted as pending, and then moved into place. After a kill, the drafts that
are left show which were not moved. Whatever a run would lose is first moved to `earlier-N`.
"""

import hashlib
import itertools
import os
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

from gpuedu.course.files import files_in
from gpuedu.grading.store import marks_file
from gpuedu.grading.store.database import FOLDER, NAME, Store
from gpuedu.grading.store.notes import Written

GRADES, REPORT, RESULTS, ZIP = "grades.csv", "report.html", "results.json", "feedback.zip"
LOCK = "run.lock"
Cells = Mapping[str, Mapping[str, float | None]]  # the marks of a table, by row and then by column


def drafts_of(store: Store) -> Path:
    return store.out / FOLDER / "drafts"


def settle(store: Store) -> None:
    """Note the pending outputs that are in place, and forget the rest."""
    with store.transaction():
        for name, written in store.pending.items():
            if not (drafts_of(store) / name).exists():
                store.written[name] = written
            del store.pending[name]
    shutil.rmtree(drafts_of(store), ignore_errors=True)


def publish(store: Store, tables: Mapping[str, Cells]) -> str:
    """Move the drafts into place, and say what had to make room. `tables` has the marks that some of them hold."""
    drafts = drafts_of(store)
    names = [path.relative_to(drafts).as_posix() for path in files_in(drafts)]
    moved = _make_room(store, names, tables[GRADES])
    with store.transaction():
        for name in set(store.written) - set(names):
            del store.written[name]
        for name in names:
            cells = store.written.get(name, Written()).cells
            store.pending[name] = Written(
                digest=digest_of_file(drafts / name), cells=_extended(cells, tables.get(name, {}))
            )
    for name in names:
        (store.out / name).parent.mkdir(exist_ok=True)
        # A file that is right already is left alone, as a spreadsheet may have it open.
        if (store.out / name).is_file() and digest_of_file(store.out / name) == store.pending[name].digest:
            (drafts / name).unlink()
        else:
            os.replace(drafts / name, store.out / name)
    settle(store)
    return moved


def is_edited(store: Store, name: str) -> bool:
    """Whether a file is there, and is not as we wrote it."""
    path = store.out / name
    return path.is_file() and digest_of_file(path) != store.written.get(name, Written()).digest


def move_everything(store: Store, why: str) -> str:
    """Move a whole assignment aside, and leave the store empty. Its new folder can be graded again, as `--out`."""
    own = [f"{FOLDER}/{path.name}" for path in store.path.parent.iterdir() if path.name not in (LOCK, NAME)]
    # The store goes last. Until then it can make the others again, and a kill has lost nothing.
    names = [
        *store.written,
        GRADES,
        REPORT,
        RESULTS,
        marks_file.NAME,
        ".written.json",
        *own,
        f"{FOLDER}/{NAME}",
    ]
    store.close()
    folder = _move(store.out, [name for name in dict.fromkeys(names) if (store.out / name).exists()])
    store.connect()
    with store.transaction():
        store.create()
    return f"The earlier results are now in {folder}, as {why}."


def _extended(
    before: Mapping[str, Mapping[str, list[float | None]]], now: Cells
) -> dict[str, dict[str, list[float | None]]]:
    """Each cell's values, with one more for each cell of a row that has changed."""
    cells = {}
    for row, values in now.items():
        past = {column: list(before.get(row, {}).get(column, [])) for column in values}
        is_same = all(past[column][-1:] == [value] for column, value in values.items())
        cells[row] = past if is_same else {column: [*past[column], value] for column, value in values.items()}
    return cells


def _make_room(store: Store, names: list[str], grades: Cells) -> str:
    """Move aside what would be lost or left stale, and say so. An ordinary rerun moves nothing."""
    there = [name for name in sorted({*store.written, *names}) if (store.out / name).is_file()]
    left_over = [name for name in there if name not in names]
    before = store.written.get(GRADES, Written()).cells
    if changed := [name for name in there if is_edited(store, name)]:
        what, why = "The earlier results are", f"{changed[0]} was edited, or not written by gpuedu"
    elif any(not columns.keys() <= grades.get(row, {}).keys() for row, columns in before.items()):
        what, why = "The earlier results are", "they have an exercise or a student that this run lacks"
    else:
        what, why = f"The earlier {', '.join(left_over)} is", "this run did not write it again"
        there = left_over
    return f"{what} now in {_move(store.out, there)}, as {why}." if there else ""


def _move(out: Path, names: Iterable[str]) -> Path:
    folder = next(path for n in itertools.count(1) if not (path := out / f"earlier-{n}").exists())
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        os.replace(out / name, folder / name)
    return folder


def digest_of_file(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
