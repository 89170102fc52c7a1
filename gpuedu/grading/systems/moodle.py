"""Moodle. A team's folder has the group's name and id, and that id can equal some participant's."""

import re
from collections import Counter

from gpuedu.grading.formats import times
from gpuedu.grading.formats.archives import Entry
from gpuedu.grading.formats.tables import Table
from gpuedu.grading.records import Deadline, Receipt, Student
from gpuedu.grading.systems.base import Download, Export, Owners, Upload, last_number
from gpuedu.grading.systems.people import could_be_one, words


class MoodleDownload(Download):
    system = "Moodle"
    takes_feedback = True
    pattern = re.compile(r"(?P<name>.+)_(?P<id>\d+)_assignsubmission_[a-z]+(_(?P<file>.*))?")
    telltale = re.compile("assignsubmission", re.IGNORECASE)
    form = "<name>_<participant>_assignsubmission_file"

    def owners(self, entry: Entry, found: re.Match[str]) -> Owners:
        student = Student(name=found["name"], system=self.system, ids=(found["id"],))
        return [(student, Upload(entry, found["file"] or ""))]

    @classmethod
    def feedback_file(cls, top: str, page: str, text: str) -> tuple[str, bytes]:
        """This flat form of name is the one that every version of Moodle reads."""
        return f"{top.partition('_assignsubmission_')[0]}_assignsubmission_file_feedback.html", page.encode()


class MoodleExport(Export):
    """The offline grading worksheet. Its titles are translated, so columns are also known by their order."""

    system = "Moodle"

    def __init__(self, table: Table) -> None:
        super().__init__(table)
        titles = table.titles()
        grade = next(iter(self.mark_columns()), 0)
        # "Last modified (submission)" and "Last modified (grade)" are the titles with brackets.
        dated = [i for i, title in enumerate(titles) if title.endswith(")")]
        self._submitted = next((i for i in dated if not titles[i].endswith(f"({titles[grade]})")), None)
        self._english = "identifier" in titles
        self._status, self._grade = table.column("status", "statut", "estado", "stato"), grade
        # If anyone has an override, every row gains three dates after its status, the second being the deadline.
        self._dues = {line: times.moment(self.get(line, "due date")) for line in self.people}
        counts = Counter(self._dues.values())
        self._usual = min(
            counts, key=lambda due: (-counts[due], due.isoformat() if due else ""), default=None
        )
        self.comment_column = table.column("feedback comments")
        if not self._english and dated and dated[-1] + 1 < len(titles):
            self.comment_column = dated[-1] + 1

    @staticmethod
    def is_header(titles: list[str]) -> bool:
        return "identifier" in titles or any(f"({t})" in each for t in titles if t for each in titles)

    def mark_columns(self) -> list[int]:
        titles = self.table.titles()
        return [i for i, t in enumerate(titles) if t == "grade" or any(f"({t})" in each for each in titles)]

    def out_of(self, line: int, column: int) -> str:
        return self.get(line, "maximum grade", otherwise=column + 1)

    def id(self, line: int) -> str:
        return last_number(self.get(line, "identifier", otherwise=0))

    def name(self, line: int) -> str:
        """Under anonymous marking there is only the identifier."""
        named = self.get(line, "full name", otherwise=None if self._english else 1)
        return named or self.get(line, "identifier", otherwise=0)

    def confirms(self, line: int, name: str) -> bool:
        participant = self.get(line, "identifier", otherwise=0).rstrip("0123456789.")
        return "".join(words(name)) == "".join(words(participant)) or could_be_one(name, self.name(line))

    def team(self, line: int) -> str:
        """The group's column is there only for team work. It follows the status and any dates of overrides."""
        if self._english or self._status is None:
            return self.get(line, "group")
        after = self._status + (4 if self._grade - self._status > 3 else 1)
        return self.table.get(line, after if after < self._grade else None)

    def deadline(self, line: int) -> Deadline | None:
        granted = re.search(r"(?i)extension granted until:? (.*?)( - |$)", self.table.get(line, self._status))
        if extended := granted and times.moment(granted[1]):
            return Deadline(time=extended, usual=False)
        due = self._dues[line]
        return Deadline(time=due, usual=due == self._usual) if due else None

    def receipt(self, line: int) -> Receipt | None:
        time = times.moment(self.table.get(line, self._submitted))
        status = self.table.get(line, self._status).casefold()
        if status.startswith("no submission"):
            return None
        if not self._english:
            # A status holds a number only if the work is late, or has an extension.
            return Receipt(time=time, late=bool(re.search(r"\d", status)) if status else None)
        late = re.search(rf"((?:{times.SPAN} *)+) late", status)
        length = times.span(late[1]) if late else None
        # Moodle rounds down, so "2 days" is in the third day.
        late_by = length.total_seconds() + 0.25 if length is not None else None
        # Where a deadline of the student's own cannot be read, only Moodle's word on lateness can be trusted.
        unread = self._dues[line] is None and bool(re.search(r"\d", self.get(line, "due date")))
        extended = unread or "extension granted" in status
        return Receipt(time=time, late_by=late_by, late=bool(late) if status else None, extended=extended)
