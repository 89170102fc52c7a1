"""The files in a folder or a zip, within stated limits. Nothing is unpacked, so no name becomes a path."""

import contextlib
import functools
import io
import os
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO

from gpuedu.grading.errors import GradingError, Unreadable

MAX_ENTRIES = 100_000  # in the whole download
MAX_FILES = 2_000  # from one student
MAX_FILE_BYTES = 50 * 2**20
MAX_STUDENT_BYTES = 200 * 2**20
MAX_NESTING = 3  # zips within the download
_CLUTTER = {"__macosx", "__pycache__", "thumbs.db", "desktop.ini", "site-packages", "node_modules"}
_DAMAGE = (OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error)


@dataclass(frozen=True)
class Entry:
    """A file; or a folder, if `opener` is None. `parts` is its path inside the download."""

    parts: tuple[str, ...]
    opener: Callable[[], IO[bytes]] | None

    @property
    def suffix(self) -> str:
        return os.path.splitext(self.parts[-1])[1].lower() if self.opener else ""

    @property
    def is_loose(self) -> bool:
        """Whether it is a file at the top of the download."""
        return len(self.parts) == 1 and self.opener is not None

    def read(self) -> bytes:
        assert self.opener is not None
        try:
            with self.opener() as file:
                data = file.read(MAX_FILE_BYTES + 1)
        except _DAMAGE as error:
            raise Unreadable(f"it cannot be opened ({type(error).__name__}: damaged, or locked)") from None
        if len(data) > MAX_FILE_BYTES:
            raise Unreadable(f"it is larger than {MAX_FILE_BYTES >> 20} MB")
        return data


@contextlib.contextmanager
def entries_of(source: Path) -> Iterator[list[Entry]]:
    """What a download holds, without clutter."""
    with contextlib.ExitStack() as stack:
        if source.is_dir():
            found = _walk(source.resolve(), ())
        elif not source.is_file():
            raise GradingError(f"there is no folder or file {source}")
        elif source.suffix.lower() in (".ipynb", ".py", ".cu"):
            found = iter([Entry((source.name,), functools.partial(_open, source))])
        else:
            try:
                found = _members(stack.enter_context(zipfile.ZipFile(source)))
            except _DAMAGE:
                raise GradingError(
                    f"{source} is not a zip, or is damaged. Download it again, or unpack it."
                ) from None
        entries = list(islice(found, MAX_ENTRIES + 1))
        if len(entries) > MAX_ENTRIES:
            raise GradingError(f"{source} has more than {MAX_ENTRIES:,} files, which is the limit")
        yield entries


def unzip(data: bytes) -> list[Entry]:
    """The files of a zip that a student handed in."""
    try:
        entries = [entry for entry in _members(zipfile.ZipFile(io.BytesIO(data))) if entry.opener]
    except _DAMAGE:
        raise Unreadable("it is a damaged zip") from None
    if len(entries) > MAX_FILES:
        raise Unreadable(f"it holds more than {MAX_FILES:,} files")
    return entries


def _walk(folder: Path, parts: tuple[str, ...]) -> Iterator[Entry]:
    for path in sorted(folder.iterdir()):
        here = (*parts, _clean(path.name))
        if _is_clutter(here):
            continue
        if path.is_symlink():
            yield Entry(here, _refusal("it is a link, and links are not followed"))
        elif path.is_file():
            yield Entry(here, functools.partial(_open, path))
        elif path.is_dir():
            yield Entry(here, None)
            if len(here) < 30 and os.access(path, os.R_OK | os.X_OK):
                yield from _walk(path, here)


def _members(archive: zipfile.ZipFile) -> Iterator[Entry]:
    for member in archive.infolist():
        name = member.filename
        if not member.flag_bits & 0x800:  # macOS writes UTF-8 names without saying so
            with contextlib.suppress(UnicodeError):
                name = name.encode("cp437").decode()
        parts = tuple(_clean(part) for part in name.replace("\\", "/").split("/") if part.strip("."))
        if not parts or _is_clutter(parts):
            continue
        if name.endswith(("/", "\\")):
            yield Entry(parts, None)
        elif member.file_size > MAX_FILE_BYTES:
            yield Entry(parts, _refusal(f"it is larger than {MAX_FILE_BYTES >> 20} MB"))
        elif member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            # Python unpacks the other methods with no bound on memory.
            yield Entry(parts, _refusal("it is zipped by a method other than deflate"))
        else:
            yield Entry(parts, functools.partial(archive.open, member))


def _open(path: Path) -> IO[bytes]:
    return path.open("rb")


def _refusal(reason: str) -> Callable[[], IO[bytes]]:
    def refuse() -> IO[bytes]:
        raise Unreadable(reason)

    return refuse


def _clean(name: str) -> str:
    text = unicodedata.normalize("NFC", name.encode(errors="replace").decode())
    return "".join(" " if unicodedata.category(letter) == "Cc" else letter for letter in text)


def _is_clutter(parts: tuple[str, ...]) -> bool:
    return any(part.startswith((".", "~$")) or part.lower() in _CLUTTER for part in parts)
