"""The other files that a student handed in, which their sheet can import or run."""

import contextlib
import re
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath

from gpuedu.grading.formats import cuda_files
from gpuedu.grading.formats.notebooks import code_of
from gpuedu.grading.records import SavedCell

# Canvas and browsers number a file whose name is taken, as in `mine-1.py` and `mine (1).py`.
_COPY_NUMBER = re.compile(r"(-\d+| ?\(\d+\))$")


def module_name(path: str) -> str:
    return _COPY_NUMBER.sub("", PurePosixPath(path).stem)


def plain_name(path: str) -> str:
    return module_name(path) + PurePosixPath(path).suffix


def uses(cells: Sequence[SavedCell], path: str) -> bool:
    """Whether these cells import, run, compile or include the file at `path`."""
    name = re.escape(module_name(path))
    if (suffix := PurePosixPath(path).suffix) in cuda_files.SUFFIXES:
        return bool(re.search(rf"""["'</\\]{name}[-\d ()]*\{suffix}\\?["'>]""", "\n".join(code_of(cells))))
    ways = rf"""(%run |^run |magic\(['"]run).*\b{name}\b"""
    if path.endswith(".py"):
        ways += rf"|^\s*(from +[\w.]*|(from +\S+ +)?import [^#\n]*)\b{name}\b"
    return bool(name and re.search(ways, "\n".join(code_of(cells)), re.MULTILINE))


def files_beside(sheet: str, others: Sequence[tuple[str, Sequence[SavedCell]]]) -> dict[str, str]:
    """The texts to put in the folder of the file at `sheet`, by name. `others` come earliest first.

    Each is there under its bare name, as learning systems drop folders, and also where it lay.
    """
    folder, texts = PurePosixPath(sheet).parent, dict[str, str]()
    for name, cells in others:
        path = PurePosixPath(name)
        places = [plain_name(name), path.name]
        places += [str(path.relative_to(folder))] if path.is_relative_to(folder) else []
        text = cuda_files.text_of(cells) or (_script(cells) if path.suffix == ".py" else _notebook(cells))
        texts |= dict.fromkeys(places, text)
    return texts


def write(texts: Mapping[str, str], folder: Path) -> None:
    for name, text in texts.items():
        # The names are a student's. One that this system cannot hold, or that leads elsewhere, is left out.
        with contextlib.suppress(OSError, ValueError):
            if (path := (folder / name).resolve()).is_relative_to(folder):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text, "utf-8")


def _script(cells: Sequence[SavedCell]) -> str:
    """The text is now in UTF-8, so a line that names another encoding must go."""
    return re.sub(r"\A(.*\n)?#.*coding[:=].*", r"\1", "\n".join(code_of(cells)))


def _notebook(cells: Sequence[SavedCell]) -> str:
    from nbformat.v4 import new_code_cell  # it loads slowly

    from gpuedu.course.sheets import notebooks

    return notebooks.text(notebooks.of_cells(*map(new_code_cell, code_of(cells))))
