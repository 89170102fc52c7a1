"""A CSV file, in which some cells can be changed while every other byte stays as it was."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Sequence
from pathlib import Path

from gpuedu.grading.errors import GradingError
from gpuedu.grading.formats.decoding import decode

SEPARATORS = ",;\t|"
csv.field_size_limit(2**26)  # Moodle puts a student's whole online text in one cell


class Table:
    """The rows of `data`, split at `separator`. `top` is the row of titles."""

    def __init__(self, data: bytes, separator: str) -> None:
        text, self._encoding, self._bom = decode(data)
        self.separator, self.top = separator, 0
        self.rows: list[list[str]] = []
        self._records: list[str] = []  # each row as it was written
        lines = io.StringIO(text, newline="").readlines()
        reader, done = csv.reader(lines, delimiter=separator, skipinitialspace=True), 0
        for row in reader:
            self.rows.append(row)
            self._records.append("".join(lines[done : reader.line_num]))
            done = reader.line_num

    def get(self, row: int, column: int | None) -> str:
        """A cell's text, with no-break spaces and full-width forms made plain."""
        return unicodedata.normalize("NFKC", self.exact(row, column)).strip()

    def exact(self, row: int, column: int | None) -> str:
        return self.rows[row][column] if column is not None and column < len(self.rows[row]) else ""

    def values(self, row: int) -> list[str]:
        return [self.get(row, column) for column in range(len(self.rows[row]))]

    def titles(self, row: int | None = None) -> list[str]:
        return [" ".join(value.casefold().split()) for value in self.values(self.top if row is None else row)]

    def column(self, *titles: str) -> int | None:
        """The column with the first of these titles that the table has."""
        found = self.titles()
        return next((found.index(title) for title in titles if title in found), None)

    def set(self, row: int, column: int, value: str) -> None:
        """Change one cell. Each cell of the row keeps its quotes, or its lack of them."""
        record, values = self._records[row], self.rows[row]
        cells, rest = [], record
        for old in values:
            spaces = rest[: len(rest) - len(rest.lstrip(" "))]
            cells.append(spaces + self._cell(old, rest.startswith(f'{spaces}"')))
            rest = rest[len(cells[-1]) + 1 :]
        for each in (values, cells):  # a row may have had its empty cells trimmed
            each += [""] * (column + 1 - len(each))
        values[column], cells[column] = value, self._cell(value, cells[column].lstrip().startswith('"'))
        self._records[row] = self.separator.join(cells) + record[len(record.rstrip("\r\n")) :]

    def append(self, values: Sequence[str]) -> None:
        ending = "\r\n" if self._records[0].endswith("\r\n") else "\n"
        if not self._records[-1].endswith(("\r", "\n")):
            self._records[-1] += ending
        self.rows.append(list(values))
        self._records.append(self.separator.join(self._cell(value, False) for value in values) + ending)

    def prepend(self, values: Sequence[str]) -> None:
        self.append(values)
        self.rows.insert(0, self.rows.pop())
        self._records.insert(0, self._records.pop())
        self.top += 1

    def to_bytes(self) -> bytes:
        """In the file's own encoding; or in UTF-8, if that lacks a letter of what was added."""
        text = "".join(self._records)
        try:
            return self._bom + text.encode(self._encoding)
        except UnicodeError:
            return text.encode("utf-8-sig", "replace")

    def _cell(self, value: str, quoted: bool) -> str:
        quoted = quoted or any(letter in value for letter in f'{self.separator}"\r\n')
        return '"{}"'.format(value.replace('"', '""')) if quoted else value


def read_table(
    path: Path, is_header: Callable[[list[str]], object], data: bytes | None = None
) -> Table | None:
    """The table in `path`, with whichever separator gives a row of titles that `is_header` accepts.

    `data` is a copy of the file, to be read in its place.
    """
    found = []
    try:
        data = path.read_bytes() if data is None else data
        if data.startswith(b"PK\3\4") and not re.search(rb"xl/workbook|opendocument\.spreadsheet", data):
            raise GradingError(f"{path} is a zip. Give the table itself, as CSV or tab-separated text.")
        if data.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
            raise GradingError(f"{path} is a workbook. Save it as CSV or tab-separated text.")
        for table in (Table(data, separator) for separator in SEPARATORS):
            top = next((row for row in range(min(len(table.rows), 20)) if is_header(table.titles(row))), None)
            if top is not None:
                table.top = top
                found.append(table)
    except (OSError, csv.Error) as error:
        raise GradingError(f"cannot read {path}: {error}") from None
    return max(found, key=lambda table: len(table.titles()), default=None)


def number(text: str) -> float | None:
    """The value of a number with a decimal point or a decimal comma."""
    if re.fullmatch(r"\d{1,3}[.,]\d{3}[.,]\d\d", text):  # with a thousands separator
        text = re.sub("[.,]", "", text, count=1)
    return float(text.replace(",", ".")) if re.fullmatch(r"(\d*[.,])?\d+([eE][-+]?\d\d?)?", text) else None


def csv_line(cells: Sequence[str]) -> str:
    csv.writer(line := io.StringIO()).writerow(cells)
    return line.getvalue().removesuffix("\r\n")


def from_text(cell: str) -> str:
    """`cell` without the apostrophe that `as_text` adds."""
    return re.sub(r"^'(?=\s*[-=+@])", "", cell).strip()


def as_text(cell: str) -> str:
    """`cell` in a form that no spreadsheet runs as a formula."""
    runs = unicodedata.normalize("NFKC", cell).lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if runs else cell
