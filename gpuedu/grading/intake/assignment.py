"""The start of a grading run: whether a download belongs to the assignment in the results, and taking it in."""

import contextlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from gpuedu.course.folder import MARKER, Course, builtin
from gpuedu.grading.errors import GradingError
from gpuedu.grading.formats import archives
from gpuedu.grading.intake.identity import ClassRegister
from gpuedu.grading.intake.owners import Arrival, arrivals_in
from gpuedu.grading.intake.reading import read_uploads
from gpuedu.grading.intake.submissions import Effect, add_submission, note_times
from gpuedu.grading.judging.sheets import catalogue_of, sheets_in
from gpuedu.grading.policy.decisions import Decisions
from gpuedu.grading.policy.lateness import Policy
from gpuedu.grading.records import Student, Terms
from gpuedu.grading.store import outputs, stamps, typed
from gpuedu.grading.store.database import Store
from gpuedu.grading.store.marks_file import MarksFile
from gpuedu.grading.store.notes import Copy
from gpuedu.grading.systems.gradebook import Gradebook

_COPIED = ("gradebook", "groups")  # the options that name a file, of which the store keeps a copy


@dataclass(frozen=True)
class GradingRequest:
    """What the instructor asked for. `options` are fields of `Terms`; any other stays as it was."""

    source: Path | None = None
    course: Course | None = None
    student: str = ""
    are_new: bool = False
    options: Mapping[str, object] = field(default_factory=dict)


@dataclass
class Opened:
    """An assignment with all its work taken in, and what the instructor should hear of that.

    Attributes
    ----------
    remembered : the options taken from the last run.
    outdated : those of them that name a file which has changed since it was copied.
    rejoined : the students whose work joins other work of theirs.
    superseded : the students for whom the download held only work that later work has replaced.
    adopted : the marks that had been typed into the results, each as a student and an item.
    """

    terms: Terms
    course: Course
    book: Gradebook | None = None
    remembered: list[str] = field(default_factory=list)
    outdated: list[str] = field(default_factory=list)
    moved: str = ""
    ignored: list[str] = field(default_factory=list)
    rejoined: list[str] = field(default_factory=list)
    superseded: list[str] = field(default_factory=list)
    adopted: list[tuple[str, str]] = field(default_factory=list)


def open_assignment(store: Store, request: GradingRequest) -> Opened:
    """Take a download and its options into the store: all of them, or on any error, none."""
    source, kept, given = request.source, store.terms, dict(request.options)
    with contextlib.ExitStack() as stack:
        entries = stack.enter_context(archives.entries_of(source)) if source else []
        likely = [request.course] if request.course else _likely_courses(kept, source is None)
        for course in likely:
            _require_whole(course)
            arrivals, ignored = arrivals_in(entries, course.sheets, request.student)
            if (found := _sheets_in(arrivals, course, kept.sheets if kept else [])) or not source:
                break
        only = (
            course.pick(list(map(str, words)))
            if isinstance(words := given.get("only"), list) and words
            else []
        )
        given |= {"only": only} if "only" in given else {}
        if source:
            _require_work(source, arrivals, likely[0], bool(found or (kept is None and only)))
        fresh = Terms(course_name=course.name, sheets=sorted(only or found))
        is_same = kept is not None and _is_same_assignment(store, kept, fresh, source, len(arrivals))
        terms = (kept if kept and is_same else fresh).model_copy(update=given)
        terms.course = "" if course.root == builtin().root else str(course.root)
        opened = Opened(terms, course, ignored=ignored)
        opened.remembered = [
            key
            for key, value in terms
            if key not in (*given, "course", "sheets") and value != getattr(fresh, key)
        ]
        Policy.of(terms)  # a slip in these options stops the run before anything is moved
        copies = _read_gradebook(store, opened, given)
        if kept and not is_same:
            opened.moved = outputs.move_everything(store, "they are of another assignment")
        if is_same:
            _require_named(arrivals, course, request.student, store)
            items = course.entries_by_id([sheet for sheet in terms.sheets if sheet in course.sheets])
            opened.adopted = typed.adopt(store, items)
        with store.transaction():
            _take_in(store, opened, request, arrivals, copies)
    return opened


def _take_in(
    store: Store,
    opened: Opened,
    request: GradingRequest,
    arrivals: Sequence[Arrival],
    copies: Mapping[str, bytes],
) -> None:
    terms, course = opened.terms, opened.course
    marks = MarksFile(store, course.entries_by_id(course.pick(terms.only)))
    decided = marks.read().decisions if store.terms else defaultdict(Decisions)
    # A mark that is new in marks.csv was given to the work as it is now, before the download joins it.
    stamps.note_marks(store, decided)
    if len(arrivals) != 1:  # but a `submitted` row that is written with one student's work is about that work
        stamps.note_times(store, decided)
    store.terms = terms
    # A file that someone put among the learning system's own may be from one of its students.
    for has_ids in (True, False):
        group = [each for each in arrivals if bool(each.student.ids) == has_ids]
        register = ClassRegister(list(store.students.values()), decided, opened.book)
        for arrival, known in zip(
            group, register.match([e.student for e in group], request.are_new), strict=True
        ):
            if known and request.student and decided[known.name].withdrawn:
                raise GradingError(f"marks.csv says that {known.name} is withdrawn. First delete that row.")
            _add(store, opened, arrival, known, bool(request.student))
    counts = {student.name: len(student.submissions) for student in store.students.values()}
    for key, content in copies.items():
        store.copies[key] = Copy(content=content, submissions=counts)
    decided = marks.read().decisions
    stamps.note_times(store, decided)
    if opened.book:
        counts = store.copies["gradebook"].submissions
        for student in store.students.values():
            note_times(student, opened.book, decided[student.name].gradebook_id, counts.get(student.name, 0))
            store.students[student.name] = student


def _add(store: Store, opened: Opened, arrival: Arrival, known: Student | None, alone: bool) -> None:
    arriving = arrival.student
    student = known or arriving
    while not known and student.name in store.students:  # a namesake
        student.name += student.suffix
    if arriving.ids:
        student.system, student.ids = arriving.system, arriving.ids
        student.full_name = arriving.full_name or student.full_name
    found = read_uploads(arrival.uploads)
    for file, cells, _ in found:
        if file.content and file.content not in store.cells:
            store.cells[file.content] = cells
    effect = add_submission(student, found, arriving.system, alone)
    opened.rejoined += [student.name] if effect is Effect.ADDED and known is not None else []
    opened.superseded += [student.name] if effect is Effect.SUPERSEDED else []
    store.students[student.name] = student


def _read_gradebook(store: Store, opened: Opened, given: Mapping[str, object]) -> dict[str, bytes]:
    """Open the export that was given now, or else the copy of the last one. Returns the files to copy.

    A remembered path is never read again, as another assignment's export may have taken its name since.
    """
    terms, contents = opened.terms, dict[str, bytes]()
    if not terms.gradebook:
        if given.get("groups"):
            raise GradingError(
                "--groups says which rows of the gradebook a team has, so it needs --gradebook"
            )
        return {}
    paths = {key: Path(getattr(terms, key)) for key in _COPIED if getattr(terms, key)}
    for key, path in paths.items():
        contents[key] = path.read_bytes() if key in given else store.copies[key].content
        if key not in given and path.is_file() and path.read_bytes() != contents[key]:
            opened.outdated.append(key)
    by_path = {path: contents[key] for key, path in paths.items()}
    opened.book = Gradebook(paths["gradebook"], terms.column, paths.get("groups"), by_path.__getitem__)
    written = [(store.out / name).resolve() for name in (opened.book.filename, outputs.GRADES)]
    if "gradebook" in given and paths["gradebook"].resolve() in written:
        raise GradingError(f"{terms.gradebook} would be overwritten. Rename it, or choose another --out.")
    return {key: content for key, content in contents.items() if key in given}


def _is_same_assignment(store: Store, kept: Terms, fresh: Terms, source: Path | None, students: int) -> bool:
    """Raises an error where it is another one, but is unlikely to be meant to replace this one."""
    other_sheets = source and kept.sheets and set(fresh.sheets).isdisjoint(kept.sheets)
    if kept.course_name == fresh.course_name and not other_sheets:
        return True
    if not source:
        raise GradingError(
            f"{store.out} holds results of another course than {fresh.course_name!r}. Give its --course."
        )
    if students == 1 and len(store.students) > 1:
        raise GradingError(
            f"{source} holds {', '.join(fresh.sheets)} of {fresh.course_name!r}, but the class in {store.out} did "
            f"{', '.join(kept.sheets)} of {kept.course_name!r}. For another assignment, choose another --out."
        )
    return False


def _likely_courses(kept: Terms | None, required: bool) -> list[Course]:
    if not (kept and kept.course):
        return [builtin()]
    there = required or Path(kept.course, MARKER).is_file()
    return [Course(Path(kept.course)), builtin()] if there else [builtin()]


def _require_whole(course: Course) -> None:
    """A broken check stops the run here, and not student by student."""
    if any(course.lacks_hidden_blocks(sheet) for sheet in course.sheets):
        raise GradingError(
            f"{course.root} is a handout, without its hidden checks. Give --course your own folder."
        )


def _sheets_in(arrivals: Sequence[Arrival], course: Course, expected: Sequence[str]) -> set[str]:
    """Sheets that were handed in for certain; or if none was, those that some file resembles.

    It stops reading at the first student who shows that this is the `expected` assignment.
    """
    catalogue, certain, resembled = catalogue_of(course), set[str](), set[str]()
    for arrival in arrivals:
        for _, cells, _ in read_uploads(arrival.uploads):
            for sheet, is_certain in sheets_in(cells, catalogue).items():
                (certain if is_certain else resembled).add(sheet)
        if not certain.isdisjoint(expected or certain):
            break
    return certain or resembled


def _require_work(source: Path, arrivals: Sequence[Arrival], course: Course, has_sheets: bool) -> None:
    if not arrivals:
        raise GradingError(f"{source} holds no submissions")
    if not has_sheets:
        files = [each.file for each in read_uploads(arrivals[0].uploads) if each.file.problem]
        problem = "".join(f" ({file.name}: {file.problem})" for file in files[:1])
        raise GradingError(
            f"nobody in {source} handed in a sheet of the course {course.name!r}{problem}. "
            "For your own exercises, add --course."
        )


def _require_named(arrivals: Sequence[Arrival], course: Course, name: str, store: Store) -> None:
    nameless = [each.student.name for each in arrivals if each.student.name.split(" (")[0] in course.sheets]
    if nameless and not name and set(store.students) - set(nameless):
        raise GradingError(f"the name {nameless[0]} does not say whose work this is. Add --student NAME.")
