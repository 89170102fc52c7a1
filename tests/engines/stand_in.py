"""As much of CuPy and the driver as the cuda engine uses, in host memory. A launch runs its stage's compiled loop.

So all that the host does for a GPU can be tested with none.
"""

import ctypes
import sys
from functools import cache
from types import SimpleNamespace

import numpy as np

from gpuedu.engines import choice, cpu, driver, gpu, programs, toolchain


class Memory:
    device_id = 0

    def __init__(self, ptr, owner):
        self.ptr, self.owner = ptr, owner

    def __add__(self, offset):
        return Memory(self.ptr + offset, self.owner)

    def memset_async(self, value, size, stream):
        assert self.ptr + size <= self.owner.ctypes.data + self.owner.size
        ctypes.memset(self.ptr, value, size)


def alloc(size):
    raw = np.full(size + 256, 0xA5, np.uint8)  # as on a GPU, new memory is not zero
    return Memory(raw.ctypes.data + -raw.ctypes.data % 256, raw)


class Pinned(np.ndarray):
    ptr = property(lambda self: self.ctypes.data)


class Array:
    __module__ = "cupy"

    def __init__(self, shape, dtype, memory, strides=None):
        at = memory.ptr - memory.owner.ctypes.data
        self._host = host = np.ndarray(shape, dtype, memory.owner, at, strides)
        self.data, self.shape, self.strides = memory, host.shape, host.strides
        self.dtype, self.size = host.dtype, host.size

    def _view(self, view):
        return Array(view.shape, view.dtype, Memory(view.ctypes.data, self.data.owner), view.strides)

    def __getitem__(self, index):
        return self._view(self._host[index, ...])

    def __len__(self):
        return len(self._host)

    def reshape(self, *shape):
        return Array((view := self._host.reshape(*shape)).shape, self.dtype, self.data, view.strides)

    T = property(lambda self: self._view(self._host.T))

    def copy(self):
        return asarray(self._host)

    def get(self):
        return self._host.copy()

    def tolist(self):
        return self._host.tolist()


def asarray(values):
    values = np.asarray(values)
    array = Array(values.shape, values.dtype, alloc(values.nbytes))
    array._host[...] = values
    return array


def words_at(where):
    """A launch's words, from the list of addresses that the driver is given."""
    return (ctypes.c_int64 * (ctypes.c_size_t.from_address(where[3]).value // 8)).from_address(where[1])[:]


_loops = [None]


def _compile(self, key, step, tile, args):
    _loops.append(cpu._load(step.loop, (tile, *args)))
    kinds = [None if isinstance(a, int) else programs.can_fail(a) or programs.has_loops(a) for a in args]
    data = [programs.machine_form(own).data for own in args]
    gpu._kernels[key] = driver.LoadedKernel(SimpleNamespace(ptr=len(_loops) - 1), 0, False), kinds, data
    return gpu._kernels[key]


@cache
def _cupy():
    nothing = lambda *args: None
    stream = SimpleNamespace(ptr=0, synchronize=nothing)
    runtime = SimpleNamespace(
        getDevice=lambda: 0,
        setDevice=nothing,
        memcpyDefault=None,
        memcpyAsync=lambda to, source, size, *_: ctypes.memmove(to, source, size),
    )
    cuda = SimpleNamespace(
        runtime=runtime,
        alloc=alloc,
        alloc_pinned_memory=lambda size: np.full(size, 0xA5, np.uint8).view(Pinned),
        get_current_stream=lambda: stream,
        Event=lambda disable_timing: SimpleNamespace(record=nothing, synchronize=nothing),
    )
    return SimpleNamespace(ndarray=Array, asarray=asarray, cuda=cuda, compiled={})


def install(monkeypatch):
    """Put the stand-in in CuPy's place, and return it."""
    cupy = _cupy()
    launch = lambda config, function, nothing, where: _loops[function.value](words_at(where))
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    monkeypatch.setattr(toolchain, "cupy", lambda: cupy)
    monkeypatch.setattr(toolchain, "driver", lambda: SimpleNamespace(cuLaunchKernelEx=launch))
    monkeypatch.setattr(choice, "_gpu_engine", lambda: gpu.Gpu)
    monkeypatch.setattr(gpu, "_kernels", cupy.compiled)
    monkeypatch.setattr(gpu.Gpu, "_compile", _compile)
    monkeypatch.setattr(gpu.Gpu, "shared_bytes", 48 * 1024)
    return cupy
