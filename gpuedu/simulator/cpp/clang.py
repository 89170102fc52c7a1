"""Runs the clang of the `ziglang` package, within limits of time and memory."""

import importlib.util
import os
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from gpuedu.display import IN_BROWSER
from gpuedu.errors import EngineError, KernelError

MOST_SECONDS = 30
MOST_MEMORY = 2**30
MOST_OUTPUT = 2**25
HEADERS = Path(__file__).with_name("include")
_COMMON = "-std=gnu++17 -w -ferror-limit 0 -fno-caret-diagnostics"
_DEVICE = """
    -x cuda -triple nvptx64-nvidia-cuda -fcuda-is-device -fcuda-allow-variadic-functions
    -emit-llvm -O0 -debug-info-kind=standalone -disable-llvm-passes -ffp-contract=off -fno-builtin -fno-strict-return
    -fno-rtti -fno-threadsafe-statics -fgnuc-version=4.2.1 -Wno-c++11-narrowing -Wno-register -Wno-enum-enum-conversion
"""


class Output(NamedTuple):
    """What clang wrote. There is no `text` if there are `errors`. `headers` are those that it looked for."""

    text: str
    errors: str
    headers: str = ""


def preprocess(source: str, defines: Mapping[str, str], include: Sequence[Path], folder: Path) -> Output:
    """Expand the macros, and put in the headers that can be found. A "header" is looked for in `folder` first."""
    options = ["-E", "-x", "c++", "-triple", _host(), "-ffreestanding", "-imacros", str(HEADERS / "macros.h")]
    options += ["-isystem", str(_home() / "lib" / "include"), "-U__STDC_HOSTED__", "-D__STDC_HOSTED__=0"]
    options += [f"-D{name}={value}" for name, value in defines.items()]
    options += [f"-I{place}" for place in (*include, folder)]
    return _run(source, [*options, "-MG", "-MT", "source"], folder, lists_headers=True)


def to_llvm(source: str) -> Output:
    """Compile device code, with no optimization, and with the C++ lines, names and types."""
    return _run(source, [*_DEVICE.split(), "-aux-triple", _host()], HEADERS)


def _host() -> str:
    """Return the host's target triple. As with nvcc, it decides the size of a `long`."""
    return "x86_64-w64-windows-gnu" if os.name == "nt" else "x86_64-unknown-linux-gnu"


def _home() -> Path:
    if IN_BROWSER:
        raise EngineError(
            "CUDA C++ needs a compiler, which a browser lacks. Install gpuedu with the extra cpp."
        )
    spec = importlib.util.find_spec("ziglang")
    if spec is None or spec.origin is None:
        raise EngineError(
            'CUDA C++ needs a compiler, which is not installed. In the gpuedu folder, run pip install ".[cpp]". '
            'In a hosted notebook, run %pip install "ziglang>=0.17,<0.18".'
        )
    return Path(spec.origin).parent


def _run(source: str, options: list[str], folder: Path, lists_headers: bool = False) -> Output:
    command = [str(_home() / "zig"), "clang", "-cc1", *_COMMON.split(), *options, "-", "-o", "-"]
    with TemporaryDirectory(prefix="gpuedu-") as scratch:
        given, text, errors, headers = (Path(scratch, name) for name in ("source", *Output._fields))
        given.write_bytes(source.encode(errors="replace"))
        headers.touch()
        command += ["-dependency-file", str(headers)] if lists_headers else []
        with given.open("rb") as stdin, text.open("wb") as stdout, errors.open("wb") as stderr:
            process = subprocess.Popen(command, stdin=stdin, stdout=stdout, stderr=stderr, cwd=folder)
        try:
            status = _wait(process, (text, errors))
        finally:
            process.kill()
            process.wait()
        written = (text, errors, headers)
        made = Output(*(path.read_text("utf-8", "replace") if path.exists() else "" for path in written))
    if status and "error: " not in made.errors:
        raise KernelError(f"The compiler stopped, with the status {status}. {made.errors[:500]}")
    return made._replace(text="") if status else made._replace(errors="")


def _wait(process: subprocess.Popen[bytes], outputs: Sequence[Path]) -> int:
    """Wait for the compiler, and return its exit status. Raise a `KernelError` if it passes a limit."""
    import psutil  # which a browser lacks

    deadline, memory = time.monotonic() + MOST_SECONDS, 0
    while True:
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.005)
        # This fails if the compiler has ended, and in the grader's sandbox, which watches memory itself.
        with suppress(psutil.Error, OSError):
            memory = psutil.Process(process.pid).memory_info().rss
        passed = {
            f"{MOST_OUTPUT >> 20} MiB of text": sum(path.stat().st_size for path in outputs) > MOST_OUTPUT,
            f"{MOST_MEMORY >> 20:,} MiB of memory": memory > MOST_MEMORY,
            f"{MOST_SECONDS} seconds": time.monotonic() > deadline,
        }
        for limit in filter(passed.get, passed):
            raise KernelError(
                f"The compiler was stopped at its limit of {limit}. "
                "Look for a template or a macro that expands without end, or a very large table."
            )
        if process.returncode is not None:
            return process.returncode
