"""A CUDA C++ kernel, which runs on the GPU if there is one and otherwise in the simulator."""

import inspect
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache, partial
from keyword import iskeyword
from typing import Any

import numpy as np

from gpuedu.cuda import dry_runs
from gpuedu.cuda.kernels import checked_configuration, on_gpu
from gpuedu.cuda.simulating import mapped, simulated_launch
from gpuedu.cuda.tracing import record_launch
from gpuedu.engines import toolchain
from gpuedu.engines.raw_modules import RawKernels, Uploads
from gpuedu.engines.streams import DEFAULT, borrowed_for_launch
from gpuedu.engines.transfers import as_buffer, is_on_gpu
from gpuedu.recording import recording
from gpuedu.simulator import Run, host
from gpuedu.simulator.cpp.arguments import packed
from gpuedu.simulator.cpp.compiling import CppFunction, first_value
from gpuedu.simulator.cpp.units import Unit
from gpuedu.simulator.geometry import dimensions

_users: dict[int, "DeviceVariables"] = {}  # for each module on the GPU, whose values it holds now


class DeviceVariables:
    """The `__constant__` and `__device__` variables of one source.

    Their values are kept on the host or on the GPU, and are copied over when a launch runs on the other side.
    """

    def __init__(self, unit: Unit) -> None:
        self._module, self.symbols = unit.module, unit.module.settable_variables()
        self.memory: dict[str, host.DeviceArray] = {}  # by symbol
        self._holder: RawKernels | None = None  # the GPU module with the latest values, if any

    def array(self, name: str) -> np.ndarray:
        """Return the host's copy of a variable, brought up to date. The next launch takes its values from it."""
        self.bring_to(None)
        return self._copy(name)

    def _copy(self, name: str) -> np.ndarray:
        if (symbol := self.symbols[name]) not in self.memory:
            self.memory[symbol] = first_value(self._module, symbol)
        return self.memory[symbol].array

    def bring_to(self, holder: RawKernels | None) -> None:
        """Move the variables' latest values to a module on the GPU, or to the host if `holder` is None."""
        if holder is self._holder or not self.symbols:
            return
        if holder:
            _users.get(holder.handle, self).bring_to(None)
            _users[holder.handle] = self
        synchronize = toolchain.cupy().cuda.Device().synchronize
        synchronize()
        for name in self.symbols:
            own = self._copy(name).reshape(-1).view(np.uint8)
            if self._holder:
                own[...] = self._holder.variable(name, own.size).get()
            if holder:
                holder.variable(name, own.size).set(own)
        synchronize()
        self._holder = holder


class CppKernel(CppFunction):
    """A `__global__` function. Launch it as `kernel[blocks, threads](...)`, or give it to `ge.simulate`."""

    def __init__(self, unit: Unit, name: str, variables: DeviceVariables) -> None:
        super().__init__(unit, name, variables.memory)
        self.__name__, self._variables, self._launched = name, variables, False

    @property
    def __signature__(self) -> inspect.Signature:
        names = (
            each.name if each.name.isidentifier() and not iskeyword(each.name) else f"{each.name}_"
            for each in self.parameters
        )
        return inspect.Signature(
            [inspect.Parameter(name, inspect.Parameter.POSITIONAL_ONLY) for name in names]
        )

    def prepare(self, args: Sequence[object], names_variables: bool) -> Any:
        self._variables.bring_to(None)
        return super().prepare(args, names_variables)

    def __getitem__(self, configuration: object) -> Callable[..., None]:
        configuration = checked_configuration(self.name, configuration)
        if len(configuration) == 3 and isinstance(configuration[2], int) and 0 < configuration[2] <= 2**18:
            raise ValueError(
                "a launch's third number is a stream, as in numba.cuda. The bytes of shared memory come fourth: "
                f"{self.name}[blocks, threads, 0, {configuration[2]}]"
            )
        return partial(self._launch, configuration)

    def _launch(self, configuration: tuple[object, ...], *args: object) -> None:
        real = on_gpu() and not any(isinstance(value, host.DeviceArray) for value in args)
        recorder = recording.get()
        launch = partial(self._run if real else self._simulate, configuration, args, bool(recorder))
        if recorder:
            record_launch(recorder, self, "cuda" if real else "sim", configuration, args, launch)
        else:
            launch()

    def _simulate(self, configuration: tuple[Any, ...], args: tuple[Any, ...], traced: bool) -> Run:
        grid, block, _, shared_bytes = (*configuration, 0, 0)[:4]
        options = {"shared_bytes": shared_bytes, "watched": traced, "watch_faults": True}
        return simulated_launch(self, grid, block, args, **options).check()

    @cached_property
    def _raw(self) -> RawKernels:
        """The module that NVRTC compiles for this kernel. All the kernels that are not templates share one."""
        unit, cooperative = self.unit, self.waits_for_the_grid
        plain = tuple(name for name in unit.kernel_names if len(unit.module.kernels.get(name, [])) == 1)
        return _compiled(
            unit, plain if self.name in plain else (self.name,), tuple(self._variables.symbols), cooperative
        )

    def variables_kept(self) -> Any:
        self._variables.bring_to(None)
        return super().variables_kept()

    def _run(self, configuration: tuple[Any, ...], args: tuple[Any, ...], traced: bool) -> Run | None:
        grid, block, stream, shared_bytes = (*configuration, 0, 0)[:4]
        advise, self._launched = (traced or not self._launched) and dry_runs.is_wanted(), True
        run = None
        if traced or advise:
            with self.variables_kept():  # the GPU will make the same changes
                run = dry_runs.dry_run(self, configuration, args, traced)
        with borrowed_for_launch(args, stream) as ready:
            given = packed(self.name, self.parameters, mapped(_as_cupy_array, tuple(ready)))
            passed = [(own.data, each) for own in given for each in own.arrays if each.array is not None]
            on_host = [each for _, each in passed if isinstance(each.array, np.ndarray)]
            uploads = Uploads([each.array for each in on_host])
            for data, (_, offset, array, *_) in passed:
                address = uploads.address(array) if isinstance(array, np.ndarray) else array.data.ptr
                data[offset : offset + 8] = address.to_bytes(8, "little")
            self._variables.bring_to(self._raw)
            handle = stream.__cuda_stream__()[1] if hasattr(stream, "__cuda_stream__") else stream
            sizes = dimensions(grid, "grid"), dimensions(block, "block")
            self._raw.launch(
                self.name, *sizes, [own.data for own in given], shared_bytes, int(handle or DEFAULT)
            )
            uploads.fetch(each.array for each in on_host if not each.is_const and each.array.flags.writeable)
        if traced:
            toolchain.cupy().cuda.Device().synchronize()  # the launch may be on another stream than the trace's copies
        if advise:
            dry_runs.warn(run)
        return run

    def __call__(self, *args: object, **kwargs: object) -> Any:
        raise ValueError(f"a kernel needs a launch configuration: {self.name}[blocks, threads](...)")

    def __repr__(self) -> str:
        return f"<kernel {self.name}({', '.join(map(str, self.parameters))})>"


@lru_cache(maxsize=256)
def _compiled(
    unit: Unit, names: tuple[str, ...], variables: tuple[str, ...], cooperative: bool
) -> RawKernels:
    return RawKernels(unit.for_nvrtc(), names, variables, cooperative)


def _as_cupy_array(value: object) -> Any:
    return as_buffer(value).owner if is_on_gpu(value) else value
