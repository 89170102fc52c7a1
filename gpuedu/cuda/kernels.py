"""What `@cuda.jit` makes: a kernel that goes to the GPU if there is one, and otherwise to the simulator."""

import functools
import importlib
import warnings
import weakref
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from gpuedu.cuda import dry_runs
from gpuedu.cuda.simulating import not_contiguous, simulated_launch
from gpuedu.cuda.tracing import record_launch
from gpuedu.engines import toolchain
from gpuedu.engines.choice import forced_engine
from gpuedu.engines.streams import borrowed_for_launch, need_no_care
from gpuedu.errors import KernelWarning
from gpuedu.memory.records import StructType
from gpuedu.operators import rebinding
from gpuedu.operators.compiler.states import Identity
from gpuedu.operators.fingerprint import Fingerprint
from gpuedu.recording import recording
from gpuedu.simulator import Run, host
from gpuedu.simulator.geometry import dimensions
from gpuedu.simulator.operations import as_dtype
from gpuedu.simulator.python import outside
from gpuedu.simulator.python.language import Language, Word

MOST_KEPT = 256
_dispatchers: dict[object, Any] = {}
_launched: weakref.WeakSet[Any] = weakref.WeakSet()  # numba-cuda's dispatchers that have run


def on_gpu() -> bool:
    return forced_engine() not in ("sim", "cpu") and toolchain.gpu_problem() is None


def checked_configuration(name: str, configuration: object) -> tuple[Any, ...]:
    """Return what stands between the brackets of a launch of the kernel `name`, if it has a valid form."""
    if not isinstance(configuration, tuple) or not 2 <= len(configuration) <= 4:
        raise ValueError(
            f"launch as {name}[blocks, threads], or {name}[blocks, threads, stream, shared_bytes]"
        )
    dimensions(configuration[0], "grid")
    dimensions(configuration[1], "block")
    return configuration


class _Launched(NamedTuple):
    """A kernel's latest launch on the GPU. A similar launch needs no compiling, no dry run and no warnings."""

    configuration: tuple[Any, ...]
    kinds: tuple[type, ...]  # of its arguments
    dispatcher: Any
    launch: Callable[..., None]

    def comes_again(
        self, kernel: "Kernel", configuration: tuple[object, ...], args: tuple[object, ...]
    ) -> bool:
        if (configuration, tuple(map(type, args)), kernel.dispatcher()) != self[:3]:
            return False
        return need_no_care(self.kinds, (*configuration, 0)[2])


class Kernel:
    """What `@cuda.jit` makes. Launch it as `kernel[grid, block](...)`, or call it from another kernel."""

    def __init__(self, function: FunctionType, signature: object, options: dict[str, Any]) -> None:
        if not isinstance(function, FunctionType):
            raise TypeError(f"@cuda.jit goes on a plain function, not on {function!r}")
        functools.update_wrapper(self, function)
        self.py_func = function
        self.signature = signature
        self.options = options
        self._compiled: tuple[Fingerprint, Any] | None = None
        self._latest: _Launched | None = None

    def __getitem__(self, configuration: object) -> Callable[..., None]:
        name = self.py_func.__name__
        if self.options.get("device"):
            raise TypeError(f"{name} is a device function: call it from a kernel, and launch that")
        launch = functools.partial(self._launch, checked_configuration(name, configuration))
        launch.__name__ = name  # type: ignore[attr-defined]
        return launch

    def forall(
        self, ntasks: int, tpb: int = 0, stream: object = 0, sharedmem: int = 0
    ) -> Callable[..., None]:
        """A launch with at least `ntasks` threads."""
        if ntasks < 0:
            raise ValueError(f"forall needs a number of tasks that is not negative; got {ntasks}")
        threads = tpb or 256
        return self[-(-ntasks // threads), threads, stream, sharedmem] if ntasks else lambda *args: None

    def specialize(self, *args: object) -> "Kernel":
        """The kernel itself. It is compiled for the types of its arguments when it is launched."""
        return self

    def _launch(self, configuration: tuple[object, ...], *args: object) -> None:
        recorder, latest = recording.get(), self._latest
        if latest and not recorder and on_gpu() and latest.comes_again(self, configuration, args):
            return latest.launch(*args)
        real = on_gpu() and not any(isinstance(value, host.DeviceArray) for value in args)
        launch = functools.partial(self._run if real else self._simulate, configuration, args, bool(recorder))
        if recorder:
            record_launch(recorder, self.py_func, "cuda" if real else "sim", configuration, args, launch)
        else:
            launch()
        return None

    def _simulate(self, configuration: tuple[Any, ...], args: tuple[Any, ...], traced: bool) -> Run:
        grid, block, _, shared_bytes = (*configuration, 0, 0)[:4]
        for message, remedy in not_contiguous(args):
            raise ValueError(f"{message} {remedy}")
        options = {"shared_bytes": shared_bytes, "watched": traced, "watch_faults": True}
        run = simulated_launch(self, grid, block, args, **options).check()
        if run.warnings:
            title = f"{run.name} ran in the simulator, but numba-cuda would not compile it."
            warnings.warn("\n\n".join([title, *map(repr, run.warnings)]), KernelWarning, stacklevel=3)
        return run

    def _run(self, configuration: tuple[object, ...], args: tuple[object, ...], traced: bool) -> Run | None:
        dispatcher = self.dispatcher()
        # Outside a trace, only the launch that compiles gets a dry run. That launch is slow anyway, so nobody times it.
        advise = (traced or dispatcher not in _launched) and dry_runs.is_wanted()
        _launched.add(dispatcher)
        run = dry_runs.dry_run(self, configuration, args, traced) if traced or advise else None
        # Numba warns of small grids and host arrays, which are what a lesson wants.
        quiet = warnings.catch_warnings(action="ignore", category=toolchain.performance_warning())
        with quiet, borrowed_for_launch(args, (*configuration, 0)[2]) as ready:
            (launch := dispatcher[configuration])(*ready)
        self._latest = _Launched(configuration, tuple(map(type, args)), dispatcher, launch)
        if traced:
            toolchain.numba_cuda().synchronize()  # the launch may be on another stream than the trace's copies
        if advise:
            dry_runs.warn(run)
        return run

    @property
    def _numba_type_(self) -> Any:
        """Numba reads this attribute of a global. It lets a plain `numba.cuda` kernel call our device functions."""
        return self.dispatcher()._numba_type_

    def dispatcher(self) -> Any:
        """Return this kernel as numba-cuda compiles it. A new one is made if a value that it reads has changed."""
        if self._compiled and self._compiled[0].is_current():
            return self._compiled[1]
        key = (fingerprint := KernelFingerprint(self)).key
        # Equal kernels share a dispatcher, so kernels that are defined inside a function are compiled only once.
        if key not in _dispatchers:
            _dispatchers[key] = _ForNumba().jit(self.py_func, self.signature, self.options)
        self._compiled = (fingerprint, _dispatchers[key])
        for oldest in list(_dispatchers)[:-MOST_KEPT]:
            del _dispatchers[oldest]
        return self._compiled[1]

    def __call__(self, *args: object, **kwargs: object) -> Any:
        name = self.py_func.__name__
        if self.options.get("device"):
            raise TypeError(f"{name} is a device function: call it from a kernel, or try {name}.py_func(...)")
        raise ValueError(f"a kernel needs a launch configuration: {name}[blocks, threads](...)")

    def __repr__(self) -> str:
        return f"<{'device function' if self.options.get('device') else 'kernel'} {self.py_func.__name__}>"


def _own_function(value: object) -> FunctionType | None:
    """The function beneath one of our kernels, or a user's plain function."""
    if isinstance(value, Kernel):
        return value.py_func
    return value if isinstance(value, FunctionType) and not outside.is_library(value.__module__) else None


class KernelFingerprint(Fingerprint):
    """A key that changes whenever a kernel's compiled code would.

    The contents of the arrays that a kernel captures are part of it, because Numba copies them into the code.
    """

    def of(self, value: object) -> object:
        if isinstance(value, Kernel):
            return self.of(value.py_func), repr((value.signature, value.options))
        if _is_mlirs(value) and (function := outside.python_function(value)):
            return self.of(function)
        if isinstance(value, np.ndarray):
            self.is_watchable = False
            return repr(value.dtype), value.shape, value.tobytes()
        if (
            isinstance(value, Language | Word)
            or _is_numbas(value)
            or hasattr(type(value), "__cuda_array_interface__")
        ):
            return Identity(value)
        return super().of(value)


def _is_numbas(value: object) -> bool:
    """Whether this is one of Numba's own modules, types or functions, which never change."""
    home = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
    return isinstance(home, str) and home.partition(".")[0] in ("numba", "numba_cuda_mlir")


def _is_mlirs(value: object) -> bool:
    """Whether this is one of numba-cuda-mlir's modules or types, or a function that its `jit` made."""
    return (value.__name__ if isinstance(value, ModuleType) else type(value).__module__).startswith(
        "numba_cuda_mlir"
    )


class _ModuleView(ModuleType):
    """A module whose attributes are translated as they are used."""

    def __init__(self, module: ModuleType, translate: Callable[[Any, str], Any]) -> None:
        super().__init__(module.__name__)
        self.__find = lambda name: translate(getattr(module, name), f"{module.__name__}.{name}")

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        setattr(self, name, value := self.__find(name))
        return value


class _ForNumba:
    """Makes copies of a kernel and its device functions in which `cuda` means numba.cuda, and compiles those."""

    def __init__(self) -> None:
        self._cuda = toolchain.numba_cuda()
        self._done: dict[FunctionType, Any] = {}

    def jit(self, function: FunctionType, signature: object, options: dict[str, Any]) -> Any:
        if function not in self._done:
            for part in {"random", "libdevice", "bf16"} & set(function.__code__.co_names):
                # numba.cuda may lack these until they are imported.
                importlib.import_module(f"numba.cuda.{part}")
            twin = rebinding.blank_copy(function, function.__code__)
            if signature is None:  # nothing is compiled yet, so the function can refer to itself
                self._done[function] = self._cuda.jit(**options)(twin)
            rebinding.fill_copy(twin, function, self._translate)
            if signature is not None:
                self._done[function] = self._cuda.jit(signature, **options)(twin)
        return self._done[function]

    def _translate(self, value: object, name: str) -> Any:
        if isinstance(value, Language) or (
            isinstance(value, ModuleType) and value.__name__ in outside.CUDA_MODULES
        ):
            return self._cuda
        if isinstance(value, Word):
            return functools.reduce(getattr, value.path.split("."), self._cuda)
        if _is_mlirs(value):  # numba-cuda does not know these functions and types, so it gets its own
            if function := outside.python_function(value):
                return self.jit(function, None, {"device": True})
            if isinstance(value, ModuleType):
                return _ModuleView(value, self._translate)
            if hasattr(value, "cast_python_value"):
                return as_dtype(value).type
        if isinstance(value, Kernel):
            return self.jit(value.py_func, value.signature, value.options)
        if isinstance(value, StructType):
            return outside.named_tuple(value)
        if function := _own_function(value):
            return self.jit(function, None, {"device": True})
        if isinstance(value, ModuleType) and not outside.is_library(value.__name__):
            return _ModuleView(value, self._translate)
        return value
