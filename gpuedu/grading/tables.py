"""A CSV file in which some cells can be changed while every other byte stays as it was."""

import contextlib
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

from gpuedu.grading.documents import encoding_of

SEPARATORS = ",;\t|"


@dataclass(frozen=True)
class Field:
    value: str
    start: int
    stop: int
    quoted: bool


class Table:
    """`rows` are the fields of `data` split at `separator`, each with its place in the text."""

    def __init__(self, data: bytes, separator: str) -> None:
        # In an old one-byte or two-byte encoding, Latin-1 carries every byte through unchanged.
        self._encoding = encoding_of(data).replace("cp1252", "latin-1")
        self._text, self.separator = data.decode(self._encoding), separator
        self.rows = list(self._split())
        self._changes: dict[tuple[int, int], str] = {}

    def get(self, row: int, column: int) -> str:
        """A cell's text, with no-break spaces and full-width forms made plain."""
        value = self.rows[row][column].value if column < len(self.rows[row]) else ""
        with contextlib.suppress(UnicodeError):
            value = value.encode("latin-1").decode("cp1252") if self._encoding == "latin-1" else value
        return unicodedata.normalize("NFKC", value).strip()

    def values(self, row: int) -> list[str]:
        return [self.get(row, column) for column in range(len(self.rows[row]))]

    def set(self, row: int, column: int, value: str) -> None:
        field = self.rows[row][min(column, len(self.rows[row]) - 1)]
        text = f'"{value}"' if field.quoted or self.separator in value else value
        if missing := max(column + 1 - len(self.rows[row]), 0):  # a row whose empty cells were trimmed
            self._changes[field.stop, field.stop] = self.separator * missing + text
        else:
            self._changes[field.start, field.stop] = text

    def to_bytes(self) -> bytes:
        pieces, done = [], 0
        for (start, stop), text in sorted(self._changes.items()):
            pieces += [self._text[done:start], text]
            done = stop
        return "".join([*pieces, self._text[done:]]).encode(self._encoding)

    def _split(self) -> Iterator[list[Field]]:
        mark = re.escape(self.separator)
        pattern = re.compile(rf'(?: *"((?:[^"]|"")*+)" *|([^{mark}\r\n]*))({mark}|\r*\n|\r|\Z)')
        row, place = [], len(self._text) - len(self._text.lstrip("\ufeff"))
        while found := pattern.match(self._text, place):
            quoted = found[1] is not None
            row.append(
                Field(found[1].replace('""', '"') if quoted else found[2], place, found.start(3), quoted)
            )
            place = found.end()
            if found[3] != self.separator:
                yield row
                row = []
            if not found[3]:
                return
