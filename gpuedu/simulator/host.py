"""The host's side of a simulated GPU: device arrays, and the calls that make and copy them."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike

from gpuedu.interfaces import Array, ArrayLike, Item
from gpuedu.simulator import device
from gpuedu.simulator.allocations import GARBAGE, allocation_of
from gpuedu.simulator.operations import as_dtype

NOT_CONTIGUOUS = (
    "{name} is a view with gaps or a reversed axis, and numba-cuda sends only contiguous memory to a GPU.",
    "Send np.ascontiguousarray(...) of it, or send the whole array and slice the device array.",
)


def is_contiguous(array: np.ndarray) -> bool:
    """Whether numba-cuda can copy a host array to a GPU. It first drops the axes that are only broadcast."""
    core = array[(*(slice(None) if stride else slice(1) for stride in array.strides), ...)]
    return core.flags.c_contiguous or core.flags.f_contiguous


class DeviceArray:
    """An array on the simulated device. It knows which of its items have been written."""

    def __init__(self, view: np.ndarray) -> None:
        self.array, self.allocation, self.stream = view, allocation_of(view), 0
        self.shape, self.strides, self.ndim, self.size = view.shape, view.strides, view.ndim, view.size
        self.dtype, self.itemsize, self.nbytes = view.dtype, view.itemsize, view.nbytes
        self.flags = {"C_CONTIGUOUS": view.flags.c_contiguous, "F_CONTIGUOUS": view.flags.f_contiguous}

    def is_c_contiguous(self) -> bool:
        return self.flags["C_CONTIGUOUS"]

    def is_f_contiguous(self) -> bool:
        return self.flags["F_CONTIGUOUS"]

    def transpose(self, axes: Sequence[int] | None = None) -> "DeviceArray":
        """A transposed copy, as in numba-cuda, where only an array with two axes has one."""
        if axes is not None and tuple(axes) == tuple(range(self.ndim)):
            return self
        if self.ndim != 2:
            raise NotImplementedError(
                f"a device array needs 2 axes to be transposed, and this has {self.ndim}"
            )
        turned = DeviceArray(self.array.transpose(axes))
        return to_device(turned, to=device_array(turned.shape, self.dtype))

    T = property(transpose)

    def split(self, section: int, stream: object = 0) -> Iterator["DeviceArray"]:
        """Views of `section` items each."""
        return (self[start : start + section] for start in range(0, len(self), section))

    def bind(self, stream: Any = 0) -> "DeviceArray":
        """The same array, with a stream as its default."""
        bound = DeviceArray(self.array)
        bound.stream = stream
        return bound

    def copy_to_host(self, ary: np.ndarray | None = None, stream: object = 0) -> np.ndarray:
        if ary is None:
            return self.array.copy(order="K")
        self._check_like(ary)
        ary[...] = self.array
        return ary

    def copy_to_device(self, ary: Array, stream: object = 0) -> None:
        self._check_like(ary)
        self[...] = ary

    def written(self) -> np.ndarray:
        """Which items have been written, at least in part. Only a simulated array can tell."""
        return np.asarray(self.allocation.flags(self.array).any(axis=-1))

    def _check_like(self, other: Array) -> None:
        if other.dtype != self.dtype:
            raise TypeError(f"cannot copy between {other.dtype} and a device array of {self.dtype}")
        if other.shape != self.shape:
            raise ValueError(
                f"cannot copy between shape {other.shape} and a device array of shape {self.shape}"
            )

    def reshape(self, *shape: Any, order: Any = "C") -> "DeviceArray":
        view = self.array.reshape(*shape, order=order)  # NumPy 2.0 has no `copy=False`
        if view.size and not np.may_share_memory(view, self.array):
            raise ValueError(
                f"this device array has gaps or another order, so no view has the shape {view.shape}"
            )
        return DeviceArray(view)

    def ravel(self, order: Literal["C", "F"] = "C") -> "DeviceArray":
        return self.reshape(-1, order=order)

    def view(self, dtype: DTypeLike) -> "DeviceArray":
        return DeviceArray(self.array.view(as_dtype(dtype)))

    def __getitem__(self, index: Any) -> Any:
        part = self.array[index]
        return DeviceArray(part) if isinstance(part, np.ndarray) else part.copy()

    def __setitem__(self, index: Any, value: Item) -> None:
        view = self.array
        view[index] = value.array if isinstance(value, DeviceArray) else value
        written: Any = value.allocation.flags(value.array) if isinstance(value, DeviceArray) else True
        if np.ndim(written) and value.dtype.itemsize != view.itemsize:
            written = written.all(axis=-1, keepdims=True)
        parts = index if isinstance(index, tuple) else (index,)
        self.allocation.flags(view)[(*parts, slice(None))] = written

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.copy_to_host(), dtype)

    def __len__(self) -> int:
        return len(self.array)

    def __repr__(self) -> str:
        return f"<simulated device array: {self.dtype}, shape {self.shape}; read it with .copy_to_host()>"


class Stream:
    """Simulated work is done by the time that its call returns, so a stream has nothing to wait for."""

    def synchronize(self) -> None:
        pass

    @contextmanager
    def auto_synchronize(self) -> Iterator["Stream"]:
        yield self


class StreamEvent:
    """What `cuda.event()` makes. Its times are those of the simulator, and say nothing of a GPU's."""

    def __init__(self, timing: bool = True) -> None:
        self._time: float | None = None

    def record(self, stream: object = 0) -> None:
        self._time = time.perf_counter()

    def synchronize(self) -> None:
        pass

    def wait(self, stream: object = 0) -> None:
        pass

    def query(self) -> bool:
        return True

    def elapsed_time(self, evtend: "StreamEvent") -> float:
        """The milliseconds from this event to a later one."""
        if self._time is None or evtend._time is None:
            raise ValueError("an event has no time until its .record() is called")
        return (evtend._time - self._time) * 1000


def device_array(shape: Any, dtype: Any = np.float64, order: str = "C", stream: Any = 0) -> DeviceArray:
    """A new device array. Reading an item before it is written is a finding."""
    shape = tuple(shape) if np.ndim(shape) else (shape,)
    made = DeviceArray(np.empty(shape, as_dtype(dtype), "F" if order == "F" else "C"))
    made.allocation.bytes[...], made.allocation.written = GARBAGE, np.zeros(made.allocation.size, np.uint8)
    return made


def device_array_like(ary: Any, stream: Any = 0) -> DeviceArray:
    """A new device array whose axes lie in memory in the same order as those of `ary`."""
    view = ary.array if isinstance(ary, DeviceArray) else ary
    if not isinstance(view, np.ndarray) or view.flags.c_contiguous or 0 in view.strides:
        return device_array(ary.shape, ary.dtype)
    axes = np.argsort(-np.abs(view.strides), kind="stable")
    packed = device_array(np.take(view.shape, axes), view.dtype)
    return DeviceArray(packed.array.transpose(np.argsort(axes)))


def to_device(
    obj: ArrayLike, stream: object = 0, copy: bool = True, to: DeviceArray | None = None
) -> DeviceArray:
    """Copy an array to the device."""
    if isinstance(obj, DeviceArray) and to is None:
        return obj
    source = obj if isinstance(obj, DeviceArray) else np.asarray(obj)
    if source.dtype.hasobject:
        raise TypeError(f"a device array holds numbers or records, not Python objects: {obj!r}")
    if isinstance(source, np.ndarray) and not is_contiguous(source):
        raise ValueError(" ".join(NOT_CONTIGUOUS).format(name="this array"))
    target = device_array_like(source) if to is None else to
    if copy:
        target.copy_to_device(source)
    return target


def pinned_array(
    shape: int | Sequence[int], dtype: DTypeLike = np.float64, order: Literal["C", "F"] = "C"
) -> np.ndarray:
    return np.zeros(shape, as_dtype(dtype), order)


def pinned_array_like(ary: Array, **placement: object) -> np.ndarray:
    return np.zeros_like(ary.array if isinstance(ary, DeviceArray) else ary)


def mapped_array(
    shape: int | Sequence[int],
    dtype: DTypeLike = np.float64,
    order: Literal["C", "F"] = "C",
    **placement: object,
) -> np.ndarray:
    """An array that both the host and kernels use. Here every NumPy array is one."""
    return pinned_array(shape, dtype, order)


@contextmanager
def pinned(*arrays: np.ndarray) -> Iterator[None]:
    yield


# The host calls of the `cuda` namespace, where there is no GPU.
CALLS: dict[str, Any] = {
    "to_device": to_device,
    "device_array": device_array,
    "device_array_like": device_array_like,
    "pinned_array": pinned_array,
    "pinned_array_like": pinned_array_like,
    "pinned": pinned,
    "stream": Stream,
    "default_stream": Stream,
    "legacy_default_stream": Stream,
    "per_thread_default_stream": Stream,
    "event": StreamEvent,
    "event_elapsed_time": StreamEvent.elapsed_time,
    "mapped_array": mapped_array,
    "mapped_array_like": pinned_array_like,
    "managed_array": mapped_array,
    "synchronize": Stream().synchronize,
    "is_available": lambda: False,
    "is_cuda_array": lambda obj: isinstance(obj, DeviceArray),
    **device.CALLS,
}
