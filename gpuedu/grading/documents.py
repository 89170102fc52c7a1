"""Reading notebooks and scripts as people really save them, and knowing a sheet by its content."""

import ast
import codecs
import json
import re
import tokenize
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO
from statistics import fmean

from gpuedu.course.cells import as_python, parse
from gpuedu.course.folder import Course

MAX_CODE = 500_000
_BOMS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_CELL_MARK = re.compile(r"^# ?(?:%%(?![a-z])|In ?\[[ \d]*\]:|<codecell>).*\n", re.MULTILINE)
_BLOCK_START = re.compile(r"\n(?=(?!else\b|elif\b|except\b|finally\b)[^\s#)\]}])")


class Unreadable(Exception):
    """A file cannot be graded. The message says why."""


@dataclass(frozen=True)
class Cell:
    """A code cell as plain Python. `statements` is None if it has a syntax error.

    `above` counts the lines before `source`: in its cell, or if `in_script`, in the whole file.
    """

    source: str
    statements: list[ast.stmt] | None
    above: int = 0
    in_script: bool = False

    def where(self, number: int, line: int) -> str:
        """A line of `source`, as its author would look for it. `number` counts the cells from 0."""
        line += self.above
        return f"Line {line} of the file" if self.in_script else f"Code cell {number + 1}, line {line}"

    def syntax_error(self, number: int) -> str:
        """What is wrong with a cell that has no `statements`, and where."""
        try:
            with warnings.catch_warnings(action="ignore"):
                ast.parse(self.source)
        except SyntaxError as error:
            line, text = error.lineno or 1, (error.text or "").strip()[:200]
            message = re.sub(r"(?<=line )\d+", lambda found: str(int(found[0]) + self.above), error.msg)
            return f"{self.where(number, line)} has a syntax error ({message})" + f": `{text}`" * bool(text)
        except (ValueError, RecursionError, MemoryError):
            pass
        return f"{self.where(number, 1)} starts code that Python cannot read"


class _Excerpt(str):
    """A part of a script, which knows how many lines are above it."""

    above = 0


def encoding_of(data: bytes) -> str:
    """The encoding that `data` is in. Any byte-order mark stays in the text, as its first character."""
    for mark, encoding in _BOMS.items():
        if data.startswith(mark):
            return encoding
    if data[:200].count(0) > len(data[:200]) // 4:
        return "utf-16-le" if data[1:200:2].count(0) > data[:200:2].count(0) else "utf-16-be"
    try:
        data.decode()
    except UnicodeDecodeError:
        return "cp1252"
    return "utf-8"


def read_cells(data: bytes) -> list[str]:
    """The code of a notebook or script, cell by cell. What it is depends on its content, not on its name."""
    encoding = encoding_of(data)
    if encoding == "cp1252" and b"coding" in data[:200]:
        try:
            encoding = tokenize.detect_encoding(BytesIO(data).readline)[0]
        except SyntaxError:
            encoding = "cp1252"
    text = data.decode(encoding, "replace").lstrip("\ufeff").rstrip("\x1a\0")
    if not text.strip():
        raise Unreadable("it is empty")
    # A notebook may have stray lines above it. Run as Python, it would define nothing and earn a false zero.
    opening = re.search(r"^ ?\{", text, re.MULTILINE) if re.search(r'"cell_type" *:', text) else None
    if text.lstrip().startswith("{"):
        cells = _notebook_cells(text)
    elif opening:
        cells = _notebook_cells(text[opening.start() :])
    elif text.lstrip().startswith("<") or "\0" in text:
        raise Unreadable("it is neither a notebook nor Python")
    else:
        cells = None
    if sum(map(len, [text] if cells is None else cells)) > MAX_CODE:
        raise Unreadable(f"it has more than {MAX_CODE:,} characters of code")
    return _excerpts(_tidy(text)) if cells is None else [_tidy(cell) for cell in cells]


def prepare(sources: Sequence[str]) -> list[Cell]:
    cells = []
    for original in sources:
        source = as_python(original)
        # Text pasted from a web page or a word processor is indented with no-break spaces.
        if (statements := parse(source)) is None and "\xa0" in source:
            source = source.replace("\xa0", " ")
            statements = parse(source)
        dropped = max(
            original.rstrip().count("\n") - source.rstrip().count("\n"), 0
        )  # by IPython, from the top
        above = getattr(original, "above", 0) + dropped
        cells.append(Cell(source, statements, above, isinstance(original, _Excerpt)))
    return cells


def is_worked(sources: Sequence[str]) -> bool:
    """Whether this is a course's worked sheet, whose marks no starter has."""
    return any(re.search(r"# *(BEGIN )?SOLUTION *$", source, re.MULTILINE) for source in sources)


def sheets_in(sources: Sequence[str], course: Course) -> dict[str, bool]:
    """The sheets that this code answers, each with whether that is certain.

    A sheet is known by the ids that it checks, or failing that by the answers that it defines. It is certain
    if half its exercises are there: a stray check, or a variable with an answer's name, is not.
    """
    code = "\n".join(sources)
    quoted = set(re.findall(r"""(?:check|hint)\(\s*(?:exercise_id\s*=\s*)?["']([\w-]+)["']""", code))
    defined = set(re.findall(r"\b(?:def|class) +(\w+)", code) + re.findall(r"\b(\w+) *=(?!=)", code))
    shares = {
        sheet: fmean(each.id in quoted or each.name in defined for each in course.exercises(sheet))
        for sheet in course.sheets
    }
    checked = [sheet for sheet in shares if any(each.id in quoted for each in course.exercises(sheet))]
    best = max(shares.values(), default=0)
    return {sheet: share >= 0.5 for sheet, share in shares.items() if sheet in checked or share == best > 0}


def _notebook_cells(text: str) -> list[str]:
    try:
        notebook = json.JSONDecoder(strict=False).raw_decode(text.lstrip())[0]
        cells = notebook["cells"] if "cells" in notebook else notebook["worksheets"][0]["cells"]
        code = [cell for cell in cells if cell.get("cell_type") == "code"]
        return ["".join(cell.get("source") or cell.get("input") or "") for cell in code]
    except json.JSONDecodeError as error:
        raise Unreadable(f"it is damaged or cut short, at line {error.lineno}") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise Unreadable("it is JSON, but not a notebook") from None


def _excerpts(text: str) -> list[str]:
    cells: list[str] = []
    place = above = 0
    for cell in map(_Excerpt, _script_cells(text)):
        start = text.index(cell, place)
        cell.above = above + text.count("\n", place, start)
        place, above = start + len(cell), cell.above + cell.count("\n")
        cells.append(cell)
    return cells


def _script_cells(text: str) -> list[str]:
    """Split at an export's cell marks. With none, a syntax error costs only the block that it is in."""
    if len(cells := _CELL_MARK.split(text)) > 1:
        return cells
    if parse(text) is not None:
        return cells
    blocks, cells, start = _BLOCK_START.split(text), [], 0
    while start < len(blocks):
        # A decorator or a long string spans several blocks.
        ends = range(start + 1, min(start + 40, len(blocks)) + 1)
        stop = next((end for end in ends if parse("\n".join(blocks[start:end])) is not None), start + 1)
        cells.append("\n".join(blocks[start:stop]))
        start = stop
    return cells


def _tidy(code: str) -> str:
    return re.sub(r"\r+\n?", "\n", code).lstrip("\ufeff").encode(errors="replace").decode()
