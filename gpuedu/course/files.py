"""Writing a file so that it is never seen half written, and copying a course's data files."""

import contextlib
import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO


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


def copy_data(folder: Path, target: Path) -> None:
    """Copy the files that a sheet finds beside it: all that are in `folder`, notebooks apart."""
    if folder.is_dir():
        clutter = shutil.ignore_patterns("*.ipynb", ".*")
        shutil.copytree(folder, target, ignore=clutter, dirs_exist_ok=True, copy_function=shutil.copyfile)


def write(path: Path, content: str | bytes) -> None:
    with replacing(path) as file:
        file.write(content.encode(errors="replace") if isinstance(content, str) else content)
