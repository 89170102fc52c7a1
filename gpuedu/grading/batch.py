"""Grading a class: take in a download, mark each student in parallel, then write the reports.

The store keeps everyone's work, so a later run can add to the class or mark it again.
"""

import contextlib
import functools
import hashlib
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock, Timeout

from gpuedu.course.files import files_in
from gpuedu.course.folder import Course
from gpuedu.course.judging.model import Question
from gpuedu.grading.errors import GradingError
from gpuedu.grading.formats import notebooks
from gpuedu.grading.intake.assignment import GradingRequest, Opened, open_assignment
from gpuedu.grading.judging.runner import Settings
from gpuedu.grading.judging.sheets import catalogue_of
from gpuedu.grading.judging.student import Examiner
from gpuedu.grading.policy.attempts import pieces_of
from gpuedu.grading.policy.decisions import Decisions
from gpuedu.grading.policy.lateness import Policy
from gpuedu.grading.records import Judged, digest_of
from gpuedu.grading.reports.results_file import About, Sandbox
from gpuedu.grading.reports.writing import Published, write_all
from gpuedu.grading.sandbox.isolation import PACKAGE, Isolation
from gpuedu.grading.sandbox.process import strongest_isolation
from gpuedu.grading.store import outputs, stamps, typed
from gpuedu.grading.store.database import FOLDER, Store
from gpuedu.grading.store.marks_file import MarksFile
from gpuedu.grading.store.standings import ClassStandings
from gpuedu.grading.store.upgrade import has_results, open_store


@dataclass
class Outcome:
    """What the instructor should hear of a run.

    Attributes
    ----------
    reused : how many students' marks were kept from an earlier run.
    rare : the sheets that count although nobody asked for them and most students lack them.
    is_timed : whether anything says how late some work was.
    """

    opened: Opened
    published: Published
    isolation: Isolation
    reused: int
    rare: list[str]
    is_timed: bool
    withdrawn: list[str]
    unused_rows: list[str]


def grade(
    source: Path | None,
    out: Path,
    course: Course | None,
    *,
    student: str = "",
    are_new: bool = False,
    jobs: int | None = None,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
    on_wait: Callable[[], None] = lambda: None,
    **options: object,
) -> Outcome:
    """Grade `source` into the folder `out`, with any work that is there.

    `options` are fields of `Terms`. One that is None stays as it was for this assignment.
    """
    if source and out.resolve().is_relative_to(source.resolve()):
        raise GradingError(
            f"--out {out} is within the submissions, where the results would be taken for a student's work. "
            f"Choose a folder outside, such as {source.resolve().parent / 'grades'}"
        )
    nothing = GradingError(f"{out} holds no results to grade again. Give the SUBMISSIONS, a folder or a zip.")
    if source is None and not has_results(out):
        raise nothing
    given = {key: value for key, value in options.items() if value is not None}
    with _only_run(out, on_wait), open_store(out) as store:
        if source is None and store.terms is None:
            raise nothing
        outputs.settle(store)
        opened = open_assignment(store, GradingRequest(source, course, student, are_new, given))
        root = opened.course.root
        marker = _Marker(store, opened, strongest_isolation([source or out, out, root, root / "solutions"]))
        marker.mark_all(jobs or _cores(), on_progress)
        return _publish(store, opened, marker)


@contextlib.contextmanager
def _only_run(out: Path, on_wait: Callable[[], None]) -> Iterator[None]:
    """Runs on one folder take turns. The marking page does not wait for them."""
    (out / FOLDER).mkdir(parents=True, exist_ok=True)
    lock = FileLock(out / FOLDER / outputs.LOCK)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        on_wait()
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


class _Marker:
    """Marks each student whose work, or whose checks, have changed since their marks were kept.

    `causes` has all else that marks depend on, each under the words that name a change in it.
    """

    def __init__(self, store: Store, opened: Opened, isolation: Isolation) -> None:
        course, terms = opened.course, opened.terms
        self._store, self._policy, sheets = store, Policy.of(terms), course.pick(terms.only)
        self.settings = Settings(
            isolation, terms.seed, terms.timeout or course.timeout, course.root / "exercises"
        )
        self._examiner = Examiner(course, catalogue_of(course), sheets, self.settings)
        self.decided = MarksFile(store, course.entries_by_id(sheets)).read().decisions
        parts = ("gpuedu.toml", "checks", "exercises", "solutions")
        self.causes = {
            "the course has changed": _digest(
                path for part in parts for path in files_in(course.root / part)
            ),
            "another seed": str(terms.seed),
            "another time limit": f"{self.settings.timeout:g}",
            "a newer gpuedu": _digest_of_gpuedu(),
        }
        self._salt = [self.causes, sheets, isolation.kind]
        self.reused = 0
        self.handed_in = {True: Counter[str](), False: Counter[str]()}  # by whether it is certain

    def mark_all(self, jobs: int, on_progress: Callable[[int, int], None]) -> None:
        names = [name for name in self._store.names() if not self.decided[name].withdrawn]
        if not names:
            raise GradingError("marks.csv withdraws every student, so there is nobody to grade")
        with ThreadPoolExecutor(jobs) as pool:
            try:
                tasks = [pool.submit(self._mark, name, self.decided[name]) for name in names]
                on_progress(0, len(tasks))
                for done, task in enumerate(as_completed(tasks), 1):
                    is_reused, sheets = task.result()
                    self.reused += is_reused
                    for sheet in sheets.keys() & self._examiner.sheets:
                        self.handed_in[sheets[sheet]][sheet] += 1
                    on_progress(done, len(tasks))
            except BaseException:
                self.settings.limits.stop.set()
                pool.shutdown(cancel_futures=True)
                raise

    def _mark(self, name: str, decisions: Decisions) -> tuple[bool, dict[str, bool]]:
        """Whether the kept marks were reused; and the sheets handed in, each with whether that is certain."""
        store = self._store
        student, judged = store.students[name], store.judged.get(name, Judged())
        pieces = pieces_of(
            student, replace(decisions, times=stamps.times_of(store, name, decisions)), self._policy
        )
        digest = digest_of([self._salt, [(p.file.key, p.file.name, p.submission, p.order) for p in pieces]])
        # gpuedu 0.1.0 kept marks without their work. They stand until that sheet is handed in again.
        standing = {sheet: each for sheet, each in judged.sheets.items() if each.counted == [""]}
        is_reused = judged.digest == digest or (name in store.judged and not student.submissions)
        if not is_reused:
            pieces = [replace(p, cells=store.cells[p.file.content]) if p.file.content else p for p in pieces]
            try:
                judged = self._examiner.mark(pieces)
                if all(each.status != "fault" for each in judged.results.values()):
                    judged.digest = digest  # without this, the next run marks the work again
            except Exception as error:
                problem = notebooks.valid_text(f"a fault in the grader: {type(error).__name__}: {error}")
                judged = Judged(problems=[problem], fault=True)
            judged.sheets = standing | judged.sheets
            store.judged[name] = judged
        return is_reused, {sheet: each.certain for sheet, each in judged.sheets.items()}


def _publish(store: Store, opened: Opened, marker: _Marker) -> Outcome:
    terms, course, settings = opened.terms, opened.course, marker.settings
    # A file that only resembles a sheet does not make the whole class owe that sheet.
    handed_in = marker.handed_in[True] or marker.handed_in[False]
    terms.sheets = sheets = course.pick(terms.only) if terms.only else sorted(handed_in)
    if not sheets:
        name = store.names()[0]
        raise GradingError(
            f"no sheet could be marked ({name}: {'; '.join(store.judged.get(name, Judged()).problems)})"
        )
    rare = [sheet for sheet in sheets if not terms.only and 2 * handed_in[sheet] <= max(handed_in.values())]
    store.terms, items = terms, course.entries_by_id(sheets)
    opened.adopted += typed.adopt(store, items)  # someone may have typed while the class was being marked
    standings = ClassStandings(store, course, terms)
    stamps.note_marks(store, standings.decided)
    about = About(
        course=course.name,
        sheets=sheets,
        seed=terms.seed,
        timeout=settings.timeout,
        isolation=Sandbox(kind=settings.isolation.kind, description=settings.isolation.describe()),
    )
    starter = "\n".join(
        cell.source for sheet in sheets for cell in notebooks.read_file(course.starter_path(sheet))
    )
    causes = marker.causes | {"other sheets count": " ".join(sheets)}
    published = write_all(store, standings, about, starter, causes, opened.book)
    questions = [name for name, item in items.items() if isinstance(item, Question)]
    waiting = ((row.name, name) for name in questions for row in published.rows if row.points[name] is None)
    MarksFile(store, items).add_empty_rows(waiting)
    is_timed = standings.rules.class_is_timed or any(each.submitted for each in standings.decided.values())
    return Outcome(
        opened,
        published,
        settings.isolation,
        marker.reused,
        rare,
        is_timed,
        standings.withdrawn,
        standings.unused_rows,
    )


def _digest(paths: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        digest.update(path.read_bytes())
    return digest.hexdigest()


@functools.cache
def _digest_of_gpuedu() -> str:
    return _digest(sorted(PACKAGE.rglob("*.py")))


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
