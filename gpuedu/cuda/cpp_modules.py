"""`ge.cpp` and `%%cuda`: CUDA C++ source as a module of kernels and variables."""

import hashlib
import re
import shlex
from argparse import ArgumentParser
from collections.abc import Iterable, Mapping, MutableMapping
from os import PathLike
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from gpuedu.cuda.cpp_kernels import CppKernel, DeviceVariables
from gpuedu.cuda.kernels import on_gpu
from gpuedu.engines import raw_modules
from gpuedu.engines.transfers import to_host
from gpuedu.simulator.cpp.arguments import converted
from gpuedu.simulator.cpp.units import Unit, decoded_source

SIMULATED_ARCHITECTURE = 900  # an H100's
Folder = str | PathLike[str]


class CppModule:
    """What `ge.cpp` makes. Its kernels and variables are attributes, and items: `module["total<float, 256>"]`."""

    _unit: Unit
    _variables: DeviceVariables
    _kernels: dict[str, CppKernel]

    def __init__(self, unit: Unit) -> None:
        vars(self).update(_unit=unit, _variables=DeviceVariables(unit), _kernels={})

    def __dir__(self) -> list[str]:
        return [*self._unit.kernel_names, *self._variables.symbols]

    def _full_name(self, name: str) -> str:
        """Return a name with its namespaces. The caller may leave those out if only one name matches."""
        known = [*dir(self), *self._unit.lost_names]
        found = [name] if name in known else [each for each in known if each.endswith(f"::{name}")]
        if len(found) != 1:
            raise KeyError(
                f"this source has no kernel or variable called {name}. It has {', '.join(dir(self)) or 'none'}."
                + ("" if self._unit.kernel_names else " A kernel is a function that is marked __global__.")
            )
        return found[0]

    def __getitem__(self, name: str) -> Any:
        if not isinstance(name, str):
            raise TypeError(
                f"a module is not launched; one of its kernels is. This one has {', '.join(dir(self))}."
            )
        stem, bracket, arguments = name.partition("<")
        stem = self._full_name(stem.strip())
        if stem in self._variables.symbols:
            values = self._variables.array(stem).copy()
            values.flags.writeable = False  # as a change to this copy would be lost
            return (
                values
                if self._unit.module.variable(self._variables.symbols[stem]).type.element
                else values[0]
            )
        if self._unit.kernel_names.get(stem) and not bracket:
            return KernelTemplate(self, stem)
        if (name := stem + bracket + arguments) not in self._kernels:
            self._kernels[name] = CppKernel(self._unit, name, self._variables)
        return self._kernels[name]

    def __setitem__(self, name: str, values: object) -> None:
        if (name := self._full_name(name)) not in self._variables.symbols:
            raise KeyError(f"{name} is a kernel, and only a __constant__ or __device__ variable can be set.")
        array = self._variables.array(name)
        given = values if isinstance(values, list | tuple) else to_host(values)
        array[...] = converted(name, np.dtype((array.dtype, array.shape)), given)

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name] if "_unit" in vars(self) else object.__getattribute__(self, name)
        except KeyError as error:
            raise AttributeError(*error.args) from None

    def __setattr__(self, name: str, values: object) -> None:
        try:
            self[name] = values
        except KeyError as error:
            raise AttributeError(*error.args) from None

    def __repr__(self) -> str:
        return f"<CUDA C++ module: {', '.join(dir(self)) or 'no kernels'}>"


class KernelTemplate:
    """A kernel that is a template. `total["float, 256"]` is the kernel `total<float, 256>`."""

    def __init__(self, module: CppModule, name: str) -> None:
        self._module, self._name = module, name

    def __getitem__(self, arguments: str) -> CppKernel:
        if not isinstance(arguments, str):
            raise TypeError(
                f'{self._name} is a template. Give its arguments first, as in {self._name}["float"][blocks, threads].'
            )
        return self._module[f"{self._name}<{arguments}>"]  # type: ignore[no-any-return]

    def __repr__(self) -> str:
        return f'<template {self._name}: give its arguments, as in {self._name}["float"]>'


def cpp(
    source: str | PathLike[str], *,
    defines: Mapping[str, object] | Iterable[str] = (), include: Folder | Iterable[Folder] = (),
) -> CppModule:  # fmt: skip
    """Compile CUDA C++, without its host code. The kernels run on the GPU if there is one, or else are simulated.

    Parameters
    ----------
    source : str or Path
        The text, or the path of a .cu file.
    defines : dict, or list of str
        Macros, as a compiler's -D takes them: `{"TILE": 16}`, or `["TILE=16", "NDEBUG"]`.
    include : path, or list of paths
        Folders to look for headers in, as a compiler's -I. The file's own folder, or the current one, comes last.

    Returns
    -------
    CppModule
        `module.add` is the kernel `add`, and `module["total<float, 256>"]` is one made from a template.
        `module.weights = values` sets a `__constant__` or `__device__` variable, and `module.weights` reads it.

    Raises
    ------
    KernelError
        If the device code does not compile, or the compiler takes over 30 seconds or 1 GiB.
    EngineError
        If the compiler, which is in the extra `cpp`, is not installed.

    Examples
    --------
    >>> module = ge.cpp("__global__ void twice(int* x) { x[threadIdx.x] *= 2; }")
    >>> x = np.arange(4, dtype=np.int32)
    >>> module.twice[1, 4](x)
    >>> x
    array([0, 2, 4, 6], dtype=int32)
    """
    text, file, folder = _read(source)
    folders = [
        Path(each).absolute() for each in ([include] if isinstance(include, str | PathLike) else include)
    ]
    for missing in (each for each in folders if not each.is_dir()):
        raise ValueError(f"include= takes folders, and there is no folder {missing}")
    architecture = raw_modules.architecture() if on_gpu() else SIMULATED_ARCHITECTURE
    return CppModule(
        Unit(text, file, {"__CUDA_ARCH__": str(architecture)} | _macros(defines), folders, folder)
    )


def _read(source: str | PathLike[str]) -> tuple[str, str, Path]:
    """Return a source's text, the file name that findings show for it, and the folder to find headers in."""
    if isinstance(source, str) and not re.fullmatch(r"[^\n;{}#]*\.(cuh?|cpp|cc|h|hpp)", source):
        text = decoded_source(source.encode(errors="replace"))
        return text, f"<cuda {hashlib.sha256(text.encode()).hexdigest()[:12]}>", Path.cwd()
    if not isinstance(source, str | PathLike):
        raise TypeError(f"ge.cpp takes the text of CUDA C++, or a file's path; got a {type(source).__name__}")
    path = Path(source).absolute()
    return decoded_source(path.read_bytes()), str(path), path.parent


def _macros(defines: Mapping[str, object] | Iterable[str]) -> dict[str, str]:
    if not isinstance(defines, Mapping):
        parts = (each.partition("=") for each in ([defines] if isinstance(defines, str) else defines))
        defines = {name: value if sign else None for name, sign, value in parts}
    for name in (name for name in defines if not re.fullmatch(r"[A-Za-z_]\w*(\(.*\))?", name)):
        raise ValueError(f'{name!r} is not the name of a macro. Write defines={{"TILE": 16}}, say.')
    return {
        name: "1" if value is None else str(int(value) if isinstance(value, bool) else value)
        for name, value in defines.items()
    }


class _MagicOptions(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(
            f"{message}. The first line of the cell is: %%cuda [MODULE] [-D NAME=VALUE] [-I FOLDER]"
        )


def run_cell(line: str, cell: str, namespace: MutableMapping[str, object]) -> None:
    """`%%cuda`: define a cell's kernels by their names, and its module too if the line names one."""
    parser = _MagicOptions(add_help=False)
    parser.add_argument("module", nargs="?")
    parser.add_argument("-D", dest="defines", action="append", default=[])
    parser.add_argument("-I", dest="include", action="append", default=[])
    parser.add_argument("--whole-file", action="store_true")  # for the grader, which runs a file as a cell
    options = parser.parse_args(shlex.split(line.replace("\\", "\\\\")))
    if options.module and not options.module.isidentifier():
        parser.error(f"{options.module} cannot be the name of a variable")
    text = f"{cell}\n" if options.whole_file else f"\n{cell}\n"  # a cell's line 1 is %%cuda
    module = cpp(text, defines=options.defines, include=options.include)
    names = [*module._unit.kernel_names, *module._unit.lost_names]
    namespace.update({name.rpartition("::")[2]: module[name] for name in names})
    if options.module:
        namespace[options.module] = module
    if not options.whole_file and any(each.name == "main" for each in module._unit.declarations):
        print(
            f"main is host code, and was not run. Launch from Python: {(*names, 'kernel')[0]}[blocks, threads](...)"
        )
