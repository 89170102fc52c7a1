"""Filling in one column of the instructor's own Canvas, Moodle or Blackboard export."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from gpuedu.grading.marks import is_held
from gpuedu.grading.process import GradingError
from gpuedu.grading.rows import Row
from gpuedu.grading.tables import SEPARATORS, Table

_NUMBER = r"\d+(?:[.,]\d+)?"
_EXCUSED = ("ex", "excused", "exempt")
# The titles of a Canvas or Blackboard column that takes marks end in its id.
_ASSIGNMENT = {"Canvas": r".*\(\d+\)", "Blackboard": r".*\|\s*\d+"}


@dataclass
class Filled:
    """What happened to the gradebook. Each list holds names; in `replaced`, with the old and new marks."""

    content: bytes = b""
    count: int = 0
    scaled_to: float | None = None
    unscaled: list[str] = field(default_factory=list)
    replaced: list[str] = field(default_factory=list)
    unmatched: list[str] = field(default_factory=list)
    held_back: list[str] = field(default_factory=list)
    excused: list[str] = field(default_factory=list)
    absent: list[str] = field(default_factory=list)


class Gradebook:
    """An export, and its column for the marks. It is read first, so that a bad one costs no wait."""

    def __init__(self, path: Path, column: str | None = None) -> None:
        self.filename = f"gradebook{path.suffix}"
        try:
            data = path.read_bytes()
            if data.startswith(b"PK\3\4") and not re.search(rb"xl/workbook|opendocument\.spreadsheet", data):
                raise GradingError(
                    f"{path} is a zip, not a gradebook. --gradebook takes the gradebook's export, as CSV or "
                    "tab-separated text."
                )
            if data.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
                raise GradingError(
                    f"{path} is a workbook. Export the gradebook as CSV or tab-separated text."
                )
            found = [each for mark in SEPARATORS if (each := _find_header(Table(data, mark)))]
        except (OSError, UnicodeError) as error:
            raise GradingError(f"cannot read the gradebook {path}: {error}") from None
        if not found:
            raise GradingError(
                f"{path} is not a gradebook that gpuedu knows. It looks for Canvas's Student and ID columns, "
                "Blackboard's Username, or Moodle's offline grading worksheet with its Identifier."
            )
        self._table, self._top, self.system = max(found, key=lambda each: len(each[0].rows[each[1]]))
        self._titles = self._table.values(self._top)
        self._column = self._pick(column)
        self.column = self._titles[self._column]
        self._people = [row for row in range(self._top + 1, len(self._table.rows)) if self._ids(row)]
        if not self._people:
            raise GradingError(f"{path} lists no students under its {self.system} header")
        for line in self._people:
            if (most := self._out_of(line)) and _number(most) is None:
                raise GradingError(
                    f"{path} says that {self.column!r} is out of {most!r} for {self._name(line)}. Make that "
                    "a number, so that the marks can be scaled to it."
                )

    def fill(self, rows: Sequence[Row]) -> Filled:
        """Write each total in its student's row, scaled if the column is out of another number."""
        filled, claims = Filled(), defaultdict(list)
        index = defaultdict(set)
        for line in self._people:
            for key in self._keys(line):
                index[key].add(line)
        for row in rows:
            # The system's own id decides. A namesake with another id is somebody else.
            keys = (
                [("id", each.casefold()) for each in row.ids] if row.system == self.system else _guesses(row)
            )
            lines = next(filter(None, (index.get(key) for key in keys)), set())
            claims[min(lines) if len(lines) == 1 else None].append(row)
        for place, claimed in claims.items():
            if place is None or len(claimed) > 1:
                filled.unmatched += [row.name for row in claimed]
            else:
                self._write(place, claimed[0], filled)
        filled.absent = [self._name(line) for line in self._people if line not in claims]
        filled.content = self._table.to_bytes()
        return filled

    def _write(self, line: int, row: Row, filled: Filled) -> None:
        before, most = self._table.get(line, self._column), self._out_of(line)
        if before.casefold() in _EXCUSED:
            filled.excused.append(row.name)
        elif row.total is None or is_held(row.total, row.status):
            filled.held_back.append(row.name)
        else:
            scale = _number(most) or row.max
            filled.scaled_to = scale if scale != row.max else filled.scaled_to
            mark = f"{round(row.total * scale / row.max, 2):g}"
            if not _number(most):
                filled.unscaled.append(row.name)
            if any(map(str.isdigit, before)) and _number(before) != float(mark):
                filled.replaced.append(f"{row.name}: {before}, now {mark}")
            self._table.set(line, self._column, mark.replace(".", self._decimal_mark(most)))
            filled.count += 1

    def _decimal_mark(self, most: str) -> str:
        """As the file's own numbers have it. Failing that, semicolons go with decimal commas."""
        for text in (most, *(value for line in self._people[:50] for value in self._table.values(line))):
            if found := re.fullmatch(r"\d+([.,])\d\d?", text):
                return found[1]
        return "," if self._table.separator == ";" else "."

    def _pick(self, wanted: str | None) -> int:
        titles = [title.casefold() for title in self._titles]
        if self.system == "Moodle":
            # In every language, the grade's title comes again in brackets, in "Last modified (grade)".
            usual = [
                i for i, t in enumerate(titles) if t == "grade" or any(f"({t})" in each for each in titles)
            ]
        else:
            usual = [i for i, title in enumerate(titles) if re.fullmatch(_ASSIGNMENT[self.system], title)]
        found = usual
        if wanted:
            text = wanted.strip().casefold()
            exact = [i for i, title in enumerate(titles) if text in (title, re.split(r" [(\[|]", title)[0])]
            found = exact or [i for i in usual if text in titles[i]]
        if len(found) != 1:
            choices = "; ".join(self._titles[i] for i in usual or range(len(titles)))
            raise GradingError(
                f"say which column of the gradebook takes the marks, with --column. It has: {choices}"
            )
        return found[0]

    def _out_of(self, line: int) -> str:
        if self.system == "Moodle":
            return self._table.get(line, self._index("maximum grade", self._column + 1))
        if self.system == "Blackboard":
            return next(iter(re.findall(rf"\[[^\]]*?({_NUMBER})[^\]]*\]\s*\|", self.column)), "")
        return self._points_possible

    @cached_property
    def _points_possible(self) -> str:
        """From Canvas's row of that name. In any language, it is above the students and has a number here."""
        for row in range(self._top + 1, len(self._table.rows)):
            value = self._table.get(row, self._column)
            named = "points possible" in map(str.casefold, self._table.values(row))
            if named or (row < self._people[0] and _number(value) is not None):
                return value
        return ""

    def _index(self, title: str, default: int) -> int:
        return next((i for i, each in enumerate(self._titles) if each.casefold() == title), default)

    def _ids(self, line: int) -> list[str]:
        """What the system's download calls the student in this row."""
        title, usual = {"Canvas": ("id", 1), "Moodle": ("identifier", 0), "Blackboard": ("username", 2)}[
            self.system
        ]
        value = self._table.get(line, self._index(title, usual)).casefold()
        if self.system == "Blackboard":
            return [value] if value else []
        return re.findall(r"(\d+)(?:\.0)?$", value)

    def _name(self, line: int) -> str:
        if self.system == "Blackboard":
            return " ".join(
                self._table.get(line, self._index(*c)) for c in (("first name", 1), ("last name", 0))
            )
        return self._table.get(
            line, self._index(*(("student", 0) if self.system == "Canvas" else ("full name", 1)))
        )

    def _keys(self, line: int) -> set[tuple[str, str]]:
        keys = {("id", each) for each in self._ids(line)} | {("any", each) for each in self._ids(line)}
        for title, value in zip(self._titles, self._table.values(line), strict=False):
            if value and ("@" in value or re.search(r"\b(id|username)\b", title.casefold())):
                keys |= {("any", value.casefold()), ("any", value.casefold().partition("@")[0])}
        return keys | {("name", _words(self._name(line))), ("name", "".join(_letters(self._name(line))))}


def _find_header(table: Table) -> tuple[Table, int, str] | None:
    for row in range(min(len(table.rows), 20)):
        titles = [title.casefold() for title in table.values(row)]
        if len(titles) < 3:
            continue
        if {"student", "id"} <= set(titles) or "sis user id" in titles:
            return table, row, "Canvas"
        if "identifier" in titles or any(f"({t})" in each for t in titles if t for each in titles):
            return table, row, "Moodle"
        if "username" in titles or any(re.fullmatch(r".*\]\s*\|\s*\d+", title) for title in titles):
            return table, row, "Blackboard"
    return None


def _guesses(row: Row) -> list[tuple[str, str]]:
    """How to find a student whose work did not come from the gradebook's own system, surest first."""
    known = [*(row.ids if row.system in ("Gradescope", "Blackboard") else ()), row.name]
    return [("any", each.casefold()) for each in known] + [("name", _words(row.name) or row.name)]


def _letters(name: str) -> list[str]:
    bare = "".join(c for c in unicodedata.normalize("NFKD", name.casefold()) if not unicodedata.combining(c))
    return re.findall(r"[^\W_]+", bare)


def _words(name: str) -> str:
    """A name in a form that ignores word order, case, accents and punctuation."""
    return " ".join(sorted(_letters(name)))


def _number(text: str) -> float | None:
    if re.fullmatch(r"\d{1,3}[.,]\d{3}[.,]\d\d", text):  # with a thousands separator
        text = re.sub("[.,]", "", text, count=1)
    return float(text.replace(",", ".")) if re.fullmatch(rf"{_NUMBER}([eE][-+]?\d\d?)?", text) else None
