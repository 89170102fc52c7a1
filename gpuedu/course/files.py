"""Writing a file so that it is never seen half written, and copying a course's data files."""

import contextlib
import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from gpuedu.course.judging.model import CourseError
from gpuedu.course.sheets.private_marks import has_private_name


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("wb") as file:
            yield file
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def files_in(root: Path) -> Iterator[Path]:
    """The files at or under `root`, without hidden ones and caches."""
    if root.is_file():
        yield root
    elif root.is_dir():
        for path in sorted(root.iterdir()):
            if not path.name.startswith((".", "__pycache__")):
                yield from files_in(path)


def require_new_folder(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise CourseError(f"{folder} is already in use. Name a new or empty folder.")


@contextlib.contextmanager
def new_folder(target: Path) -> Iterator[Path]:
    """A folder whose contents move to the new folder `target` once they are complete. Its parent is scratch space."""
    require_new_folder(target)
    target.resolve().parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".building-", dir=target.resolve().parent) as scratch:
        yield (draft := Path(scratch, "draft"))
        target.mkdir(exist_ok=True)
        for path in draft.iterdir():
            path.rename(target / path.name)


def copy_data(folder: Path, target: Path) -> None:
    """Copy the files that a sheet finds beside it: all that learners get of `folder`, notebooks apart."""
    for path in files_in(folder):
        name = path.relative_to(folder)
        if path.suffix != ".ipynb" and not has_private_name(name):
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, target / name)


def write(path: Path, content: str | bytes) -> None:
    with replacing(path) as file:
        file.write(content.encode(errors="replace") if isinstance(content, str) else content)
