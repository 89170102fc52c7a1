"""Launching a kernel through the CUDA driver. That takes half the time of CuPy's launch, and a tenth of Numba's."""

import ctypes
import re
from collections.abc import Sequence
from ctypes import addressof, byref, c_int64, c_size_t, c_uint, c_void_p
from functools import cache
from typing import Any, NamedTuple

from gpuedu.engines import toolchain
from gpuedu.errors import EngineError

_MOST_DYNAMIC_SHARED = 8  # the attribute of a function
_START_EARLY = (c_int64 * 9)(6, 1)  # the launch attribute for "programmatic stream serialization", set to 1


class LoadedKernel(NamedTuple):
    """Machine code that is loaded on one GPU."""

    function: Any  # CuPy's, which keeps it loaded
    shared_bytes: int  # asked for at each launch
    waits: bool  # whether it waits for the launch before it, so that the driver may start it early


class _Config(ctypes.Structure):
    """The driver's CUlaunchConfig."""

    _fields_ = (
        *(
            (name, c_uint)
            for name in ("blocks", "grid_y", "grid_z", "threads", "block_y", "block_z", "shared")
        ),
        ("stream", c_void_p),
        ("attributes", c_void_p),
        ("attribute_count", c_uint),
    )


class PreparedLaunch:
    """A launch as the driver takes it. `start(*arguments)` makes it, and `config` and `words` may change between."""

    def __init__(
        self, kernel: LoadedKernel, blocks: int, threads: int, words: Sequence[int], stream: int
    ) -> None:
        self.kernel, self.start = kernel, toolchain.driver().cuLaunchKernelEx
        sides = blocks, 1, 1, threads, 1, 1
        self.config = _Config(*sides, kernel.shared_bytes, stream, addressof(_START_EARLY), kernel.waits)
        self.words, self._size = (c_int64 * len(words))(*words), c_size_t(8 * len(words))
        where = (c_void_p * 5)(1, addressof(self.words), 2, addressof(self._size), 0)
        self.arguments = byref(self.config), c_void_p(kernel.function.ptr), None, where


def refuse(status: int) -> None:
    """Raise the error of a launch that the driver did not take."""
    raise EngineError(
        f"a kernel could not be launched: {toolchain.cupy().cuda.driver.CUDADriverError(status)}"
    )


def packed(ptx: str, machine_code: bytes) -> bytes:
    """What `load` takes: a line that says how to launch a kernel, and then its machine code."""
    name, shared = re.findall(r"\.entry\s+([\w$]+)", ptx)[0], re.findall(r"// (\d+) bytes at launch", ptx)
    return f"{name} {sum(map(int, shared))} {int('griddepcontrol.wait' in ptx)}\n".encode() + machine_code


@cache
def load(code: bytes, device: int) -> LoadedKernel:
    """Load a kernel on the current GPU, which is `device`."""
    line, _, machine_code = code.partition(b"\n")
    name, shared_bytes, waits = line.decode().split()
    cuda = toolchain.cupy().cuda
    module = cuda.function.Module()
    module.load(machine_code)
    function = module.get_function(name)
    if int(shared_bytes):
        cuda.driver.funcSetAttribute(function.ptr, _MOST_DYNAMIC_SHARED, int(shared_bytes))
    return LoadedKernel(function, int(shared_bytes), waits == "1")
