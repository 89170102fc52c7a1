"""How a learner's process is kept apart: by bubblewrap, by Landlock, or only by being another process."""

import functools
import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gpuedu.grading.sandbox import landlock

PACKAGE = Path(__file__).resolve().parents[2]
_SYSTEM = "/usr /bin /lib /lib64 /etc/ld.so.cache /etc/alternatives /etc/fonts /etc/localtime /nix/store"
_FORGERY = (
    "Results are compared outside the student's process. Laws, findings and costs are measured inside it, "
    "so a determined student whose results are right could forge those."
)


@dataclass(frozen=True)
class Isolation:
    """`kind` is bubblewrap, landlock or process. `hidden` are paths that the first two keep out of sight."""

    kind: str
    hidden: tuple[Path, ...] = ()

    def describe(self) -> str:
        """What this kind stops, and what it does not."""
        if self.kind == "bubblewrap":
            return (
                "No network, and no sight of other processes, other submissions, the solutions or the grades. "
                f"It does not stop an attack on the Linux kernel. {_FORGERY}"
            )
        if self.kind == "landlock":
            gaps = ["UDP", "local sockets", *(["TCP"] if landlock.version() < 4 else [])]
            gaps += ["signals to your other processes"] if landlock.version() < 6 else []
            return (
                "No reading of other submissions, the solutions or the grades, and no writing outside a scratch "
                f"folder. It does not stop {', '.join(gaps)} or an attack on the Linux kernel. {_FORGERY}"
            )
        return (
            "A separate process with a scratch folder, a clean environment, and limits on time and memory. "
            "It does NOT stop a student's code from using the network, or from reading or changing any file "
            "that you can, the solutions and the grades included. For more, grade on Linux with bubblewrap."
        )

    def command(self, scratch: Path) -> list[str]:
        """The command line that starts a worker."""
        path = [*_libraries(), str(PACKAGE.parent)]
        # Imports make many objects and no garbage, so the collector is off until the worker is ready.
        start = f"import gc, sys; gc.disable(); sys.path[:] = {path!a}; from {__package__}.worker import main; main()"
        python = [sys.executable, "-s", "-P", "-c", start]
        if self.kind != "bubblewrap":
            return python
        words = [shutil.which("bwrap") or "bwrap", "--unshare-all", "--die-with-parent", "--cap-drop", "ALL"]
        words += ["--proc", "/proc", "--dev", "/dev"]
        for shown in self._readable:
            words += ["--ro-bind", str(shown), str(shown)]
        for mask in self.masks:
            words += (
                ["--tmpfs", str(mask), "--remount-ro", str(mask)]
                if mask.is_dir()
                else ["--ro-bind", os.devnull, str(mask)]
            )
        words += ["--bind", str(scratch), str(scratch), "--chdir", str(scratch)]
        return [*words, "--remount-ro", "/", *python]

    @functools.cached_property
    def landlock_rules(self) -> tuple[list[str], list[str]] | None:
        """What a worker may read, and what it may only list. Landlock cannot hide a part of what it shows."""
        if self.kind != "landlock":
            return None
        masks, pending = self.masks, [path.resolve() for path in self._readable]
        readable, listable = [], []
        while pending:
            path = pending.pop()
            if any(path in mask.parents for mask in masks):
                listable.append(str(path))
                pending += [child for child in path.iterdir() if not child.is_symlink()]
            elif path not in masks:
                readable.append(str(path))
        return readable, listable

    @functools.cached_property
    def _readable(self) -> list[Path]:
        return _needed_by_python()

    @functools.cached_property
    def masks(self) -> list[Path]:
        """The hidden paths that lie inside what Python needs to see."""
        # Even an editable install leaves a copy of gpuedu's own course among the libraries.
        courses = [Path(each, "gpuedu", "course", "builtin") for each in (*_libraries(), str(PACKAGE.parent))]
        hidden = {path.resolve() for path in (*self.hidden, *courses) if path.exists()}
        shown = {path.resolve() for path in self._readable}
        inside = {path for path in hidden if not shown.isdisjoint(path.parents)}
        return sorted(path for path in inside if inside.isdisjoint(path.parents))


def candidates(hidden: Sequence[Path]) -> Iterator[Isolation]:
    """The kinds that may work here, strongest first."""
    if sys.platform == "linux" and shutil.which("bwrap"):
        yield Isolation("bubblewrap", tuple(hidden))
    if landlock.version():
        yield Isolation("landlock", tuple(hidden))
    yield Isolation("process")


def environment(scratch: Path) -> dict[str, str]:
    """All that a worker is told: nothing of the instructor's, one thread, and no GPU."""
    needed = ["SYSTEMROOT", "PATH"] if sys.platform == "win32" else ["LD_LIBRARY_PATH"]
    return {
        "PATH": os.defpath,
        **{name: os.environ[name] for name in needed if name in os.environ},
        **dict.fromkeys(["HOME", "USERPROFILE", "TMPDIR", "TEMP", "TMP", "MPLCONFIGDIR"], str(scratch)),
        **dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS", "PYTHONUTF8"], "1"),
        "PYTHONHASHSEED": "0",
        "MPLBACKEND": "agg",
        "GPUEDU_CACHE": "0",
        "CUDA_VISIBLE_DEVICES": "",
    }


def _libraries() -> list[str]:
    """Python's own search path, without the folder that the instructor works in."""
    python = Path(os.__file__).parents[1]
    folders = [*sys.path, str(Path(np.__file__).parents[1])]
    return [
        each
        for each in dict.fromkeys(folders)
        if each == folders[-1] or each.endswith("-packages") or python in Path(each).parents
    ]


def _needed_by_python() -> list[Path]:
    # A virtual environment's folder may hold other things, so only its parts are shown.
    parts = [
        Path(prefix, part)
        for prefix in (sys.prefix, sys.base_prefix)
        for part in ("bin", "lib", "lib64", "pyvenv.cfg")
    ]
    link = Path(sys.executable)
    while link.is_symlink():
        link = Path(os.path.normpath(link.parent / link.readlink()))
        parts += [link.parent, link.parent.parent / "lib"]
    paths = {path for path in (*map(Path, _SYSTEM.split() + _libraries()), *parts, PACKAGE) if path.exists()}
    return sorted(path for path in paths if paths.isdisjoint(path.parents))
