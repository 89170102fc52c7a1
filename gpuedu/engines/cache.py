"""Machine code kept on disk, so that a restarted notebook need not compile it again.

A file is named by a hash of all that its code depends on, and starts with a checksum. It appears under that name in
one step. So a damaged file, a folder that cannot be written, and several processes at once cost only time.
"""

import hashlib
import os
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import NamedTemporaryFile

from platformdirs import user_cache_path

from gpuedu.engines.programs import description

_IMPORTED_AT: float = vars(sys.modules["gpuedu"])["_IMPORTED_AT"]
MOST_BYTES = 256 * 2**20
_OURS = re.compile("[0-9a-f]{64}")
_PACKAGE = Path(__file__).parents[1]
_COMPILED_FROM = ("algorithms", "engines", "memory", "operators", "runtime")
_TOOLS = ("numba", "llvmlite", "numpy", "nvidia_nvvm", "nvidia_nvjitlink", "nvidia_cuda_nvcc", "cuda_toolkit")


def folder() -> Path | None:
    """GPUEDU_CACHE, or else a place in the user's cache folder. That variable is also a switch: 0 or 1."""
    setting = os.environ.get("GPUEDU_CACHE") or "1"
    if setting == "0":
        return None
    return user_cache_path("gpuedu") / "compiled" if setting == "1" else Path(setting)


@cache
def _sources_and_tools() -> bytes | None:
    """Identify gpuedu's sources and compilers. Return None if a source has changed since gpuedu was imported."""
    settings = sorted(
        pair for pair in os.environ.items() if pair[0].startswith(("NUMBA_", "CUDA_HOME", "CUDA_PATH"))
    )
    digest = hashlib.sha256(repr([sys.version, settings]).encode())
    for path in sorted(path for part in _COMPILED_FROM for path in (_PACKAGE / part).rglob("*.py")):
        if path.stat().st_mtime > _IMPORTED_AT:
            return None
        digest.update(path.read_bytes())
    # An installed package's version is in the name of its record, which is much quicker to list than to read.
    for place in filter(os.path.isdir, sys.path):
        digest.update(repr(sorted(name for name in os.listdir(place) if name.startswith(_TOOLS))).encode())
    return digest.digest()


def compiled(
    function: Callable[..., None], args: Sequence[object], target: object, make: Callable[[], bytes]
) -> bytes:
    """The code for one of gpuedu's own kernels or loops, for these arguments: from disk, or else from `make`."""
    place = folder()
    if (
        place is None
        or not function.__module__.startswith("gpuedu.")
        or (base := _sources_and_tools()) is None
    ):
        return make()
    facts = (function.__module__, function.__qualname__, target, *map(description, args))
    name = hashlib.sha256(base + repr(facts).encode()).hexdigest()
    with suppress(OSError):
        stored = (place / name).read_bytes()
        if stored[:32] == _checksum(name, stored[32:]):
            with suppress(OSError):
                os.utime(place / name)  # so that it is among the last to be removed
            return stored[32:]
    code = make()
    with suppress(OSError):
        place.mkdir(0o700, parents=True, exist_ok=True)
        with NamedTemporaryFile(dir=place, prefix=name, delete=False) as file:
            file.write(_checksum(name, code) + code)
        os.replace(file.name, place / name)
        _trim(place)
    return code


def _checksum(name: str, code: bytes) -> bytes:
    return hashlib.sha256(name.encode() + code).digest()


@cache
def _trim(place: Path) -> None:
    """Remove the files that were used longest ago, beyond the limit. Only files with names like ours count.

    Listing a full folder takes longer than compiling a loop, so each process does this only once.
    """
    files = [(entry.stat(), entry.name) for entry in os.scandir(place) if _OURS.match(entry.name)]
    total = 0
    for status, name in sorted(files, key=lambda file: -file[0].st_mtime):
        total += status.st_size
        if total > MOST_BYTES:
            (place / name).unlink(missing_ok=True)
