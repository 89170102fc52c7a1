"""A folder for a USB stick: a course, and the wheels that install gpuedu on laptops with no network."""

import importlib.util
import json
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from importlib import metadata
from itertools import product
from pathlib import Path

from gpuedu.course import files
from gpuedu.course.folder import Course, builtin
from gpuedu.course.judging.model import CourseError
from gpuedu.course.sharing import copies

_GLIBC = [f"manylinux_2_{minor}_x86_64" for minor in range(5, 29)]
# What uv calls each system, and the tags of the wheels that run there.
SYSTEMS = {
    "linux": ("x86_64-manylinux_2_28", [*_GLIBC, "manylinux2014_x86_64"]),
    "windows": ("x86_64-pc-windows-msvc", ["win_amd64"]),
    "mac": ("aarch64-apple-darwin", ["macosx_13_0_arm64"]),
    "intel-mac": ("x86_64-apple-darwin", ["macosx_13_0_x86_64"]),
}
PYTHONS = ("3.11", "3.12", "3.13", "3.14", "3.15")


def resolve(requirement: str, system: str, python: str) -> list[str]:
    """The versions, wheels only, that satisfy `requirement` on another machine. pip can only tell for this one."""
    options = [
        "--python-platform",
        SYSTEMS[system][0],
        "--python-version",
        python,
        "--python",
        sys.executable,
    ]
    options += ["--only-binary", ":all:", "--no-header", "--no-annotate", "--no-emit-package", "gpuedu"]
    failure = f"gpuedu cannot be installed on {system} with Python {python}"
    return run_module(failure, "uv", "pip", "compile", "-", *options, given=requirement).splitlines()


def write_pack(
    course: Course,
    target: Path,
    systems: Sequence[str],
    pythons: Sequence[str],
    source: str | None,
    say: Callable[[str], None],
) -> None:
    """Write the pack into the new folder `target`. It appears only when it is complete."""
    for kind, given, known in (("system", systems, SYSTEMS), ("Python", pythons, PYTHONS)):
        for unknown in sorted(set(given) - set(known)):
            raise CourseError(
                f"{unknown!r} is no {kind} that gpuedu supports. Choose from: {', '.join(known)}"
            )
    if not importlib.util.find_spec("uv"):
        raise CourseError("packing needs uv, to choose wheels for other systems. Run: pip install uv")
    with files.new_folder(target) as draft:
        wheels = draft / "wheels"
        if course.root != builtin().root:  # gpuedu's own course is inside its wheel
            copies.hand_out(course, draft / "course")
        run_module(
            "gpuedu's wheel cannot be made",
            "pip",
            "wheel",
            "--no-deps",
            "-w",
            str(wheels),
            "--",
            source or _origin(),
        )
        wheel = next(wheels.glob("gpuedu-*.whl"), None)
        if wheel is None:
            raise CourseError(f"{source} is not gpuedu")
        pins = {each: resolve(f"gpuedu @ {wheel.as_uri()}", *each) for each in product(systems, pythons)}
        for (system, python), lines in pins.items():
            say(f"Fetching {len(lines)} wheels for {system} with Python {python}")
            options = ["--no-deps", "--only-binary=:all:", f"--python-version={python}", f"--dest={wheels}"]
            options += [f"--platform={tag}" for tag in SYSTEMS[system][1]]
            run_module(f"the wheels for {system} cannot be fetched", "pip", "download", *options, *lines)
            files.write(draft / "versions" / f"{system}-{python}.txt", "\n".join([*lines, "gpuedu\n"]))
        shutil.copyfile(Path(__file__).with_name("pack_installer.py"), draft / "install.py")


def _origin() -> str:
    """Where this gpuedu was installed from. Never just its name: on an index, that may be someone else's package."""
    record = json.loads(metadata.distribution("gpuedu").read_text("direct_url.json") or "{}")
    if "url" not in record:
        raise CourseError("say where gpuedu comes from, with --source: a clone, a wheel or a git URL")
    git = record.get("vcs_info")
    return f"git+{record['url']}@{git['commit_id']}" if git else str(record["url"])


def run_module(failure: str, *words: str, given: str = "", folder: Path | None = None) -> str:
    """What `python -m *words` prints. If it fails, the error starts with `failure`."""
    command = [sys.executable, "-m", *words]
    done = subprocess.run(
        command, input=given, cwd=folder, capture_output=True, encoding="utf-8", errors="replace"
    )
    if done.returncode:
        raise CourseError(f"{failure}:\n{done.stderr.strip()[-1500:]}")
    return done.stdout
