"""What the store holds: each student's work, and what the checks made of it."""

import hashlib
import json
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from pydantic import BaseModel, ConfigDict

Points = int | float


class StoredRecord(BaseModel):
    """Pydantic checks a record's fields, and turns it into JSON and back."""

    model_config = ConfigDict(defer_build=True)


class SavedCell(StoredRecord):
    """A cell of any kind, with the text and the pictures that were saved under it.

    For a part of a script, `above` counts the lines of the file before it.
    """

    kind: str = "code"
    id: str = ""
    source: str
    printed: str = ""
    pictures: tuple[str, ...] = ()
    above: int | None = None


class File(StoredRecord):
    """One file that a student handed in.

    Attributes
    ----------
    name : how the download named it.
    path : how the student named it, which is without the learning system's prefix.
    top : the name at the top of the download under which it lay. Feedback goes back under this.
    content : the digest of its cells. It is empty if the file is not code, or has a `problem`.
    attempt : larger for a later attempt. It is 0 if the learning system gives no order.
    since : the number of the student's first submission that had this piece of work.
    """

    name: str
    path: str
    top: str
    content: str = ""
    problem: str = ""
    attempt: float = 0
    since: int = 0

    @property
    def key(self) -> str:
        """What makes two files one piece of work: their content and their attempt.

        The name of a script is a part of that too, as other files import it by its name.
        """
        name = self.path.rpartition("/")[2] if self.path.endswith(".py") or not self.content else ""
        return f"{self.content or self.problem} {self.attempt:.0f} {name}"


class Submission(StoredRecord):
    """All that one download held for one student. `alone` says that it was given with `--student`."""

    files: list[File]
    system: str = "folder"
    alone: bool = False


class Receipt(StoredRecord):
    """What is known of when work came in: its `time`, or the seconds that it was `late_by`, or only if `late`.

    A time has no zone unless the learning system gave one. `extended` says that the system has granted an
    extension, so that only the system's own word on lateness counts.
    """

    time: datetime | None = None
    late_by: float | None = None
    late: bool | None = None
    extended: bool = False


class Deadline(StoredRecord):
    """A student's deadline in the learning system. It is `usual` if most of the class has it."""

    time: datetime
    usual: bool


class Student(StoredRecord):
    """A student, or a team. `ids` are what `system` knows them by: a user id, a login or an address.

    `full_name` is given where `name` is only a login. `submissions` are in the order in which they reached us,
    and are numbered from 1. `receipts` are by `File.key`.
    """

    name: str
    system: str = "folder"
    ids: tuple[str, ...] = ()
    full_name: str = ""
    submissions: list[Submission] = []
    receipts: dict[str, Receipt] = {}
    deadline: Deadline | None = None

    @property
    def suffix(self) -> str:
        """What is added to the name if another student has the same one."""
        return f" ({self.ids[0] if self.ids else self.system})"

    @property
    def plain_name(self) -> str:
        """The name without the id that tells namesakes apart."""
        return self.name.removesuffix(self.suffix)


class StudentResult(StoredRecord):
    """How one exercise or question fared. `work` is the answer's text, and `shown` the cells of a question."""

    status: str
    points: Points | None
    max: Points
    misconception: str = ""
    text: str = ""
    html: str = ""
    question: bool = False
    work: str = ""
    shown: list[SavedCell] = []


class SheetResult(StoredRecord):
    """The marks of the `file` that counts for one sheet.

    Attributes
    ----------
    counted : the keys of that file and of those that it imports.
    certain : whether the file was meant as this sheet, and does not only resemble it.
    doubtful : whether a file that could not be read may have been meant instead.
    doubts : the exercises that would earn more if they were judged after the last cell.
    """

    file: str | None = None
    top: str = ""
    counted: list[str] = []
    exercises: dict[str, StudentResult] = {}
    notes: list[str] = []
    certain: bool = True
    doubtful: bool = False
    doubts: list[str] = []
    worked_copy: bool = False


class Judged(StoredRecord):
    """What the checks made of one student's work. `digest` covers all that could change it.

    `problems` says what could not be read, and `unused` names the files in which no sheet was found.
    """

    sheets: dict[str, SheetResult] = {}
    problems: list[str] = []
    unused: str = ""
    fault: bool = False
    digest: str = ""

    @property
    def results(self) -> dict[str, StudentResult]:
        return {name: each for sheet in self.sheets.values() for name, each in sheet.exercises.items()}

    def fingerprint(self, item: str) -> str:
        """A digest of the answer to an item, or of all the answers if that is "total"."""
        texts = [each.work for name, each in self.results.items() if item in (name, "total")]
        return digest_of(" ".join(texts).split())


class Terms(StoredRecord):
    """The options that an assignment was last graded with. `sheets` are those that counted."""

    course_name: str
    course: str = ""  # its folder; empty for gpuedu's own
    sheets: list[str] = []
    only: list[str] = []
    seed: int = 0
    timeout: float | None = None
    due: str = ""
    late_penalty: str = ""
    grace: str = ""
    cutoff: str = ""
    scale: bool = True
    gradebook: str = ""
    column: str = ""
    groups: str = ""


def digest_of(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


def digest_of_cells(cells: Sequence[SavedCell]) -> str:
    return digest_of([(cell.kind, cell.source, cell.printed, cell.pictures) for cell in cells])
