"""A plan takes tens of microseconds of Python, which is as long as a GPU takes over millions of items.

So when a call comes again with the same operators, options and layouts, its launches are replayed from a
script. Reading an algorithm, you can ignore `@replayed`: it changes only the time.
"""

import os
from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, ParamSpec

import numpy as np

from gpuedu.algorithms.job import recording
from gpuedu.algorithms.lazy import Recipe
from gpuedu.engines import toolchain
from gpuedu.engines.script import Script, writing
from gpuedu.errors import Error
from gpuedu.operators.buffers import WIDEST_ACCESS, Buffer
from gpuedu.operators.fingerprint import meaning_of

Arguments = ParamSpec("Arguments")
MOST_SCRIPTS = 256
_PLAIN = (bool, int, str, type(None))
_VALUES = (float, complex, np.generic, np.dtype)
_SEEN_ONCE, _UNSUITED = object(), object()
_scripts: dict[Hashable, Any] = {}


class _Unsuited(Exception):
    """This call has an argument that no script can stand for."""


class _Call:
    """A call's `key` holds all that its plan depends on, and leaves out where its `arrays` are."""

    def __init__(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.arrays: list[Any] = []
        self.pointers: list[int] = []
        self._numbers: dict[int, int] = {}
        self.functions: list[tuple[Any, Hashable]] = []
        self.key = [*map(self._of, args), *kwargs, *map(self._of, kwargs.values())]
        if not self.arrays:
            raise _Unsuited
        self.key.append(toolchain.cupy().cuda.runtime.getDevice())
        if kwargs.get("out") is not None:
            spans = list(map(Buffer.of, self.arrays))
            self.key += [a.pointer - b.pointer if a.overlaps(b) else None for a in spans for b in spans]

    def _of(self, value: Any) -> Any:
        kind = type(value)
        if kind in _PLAIN:
            return kind, value
        if kind.__module__ == "cupy" and kind.__name__ == "ndarray":
            return self._of_array(value)
        if kind is Buffer and value.on_gpu and type(value.owner).__name__ == "ndarray":
            return self._of(value.owner)
        if kind is tuple:
            return tuple(map(self._of, value))
        if isinstance(value, Recipe) and value.settings is not None:
            return value.kind, value.size, self._of(value.parts), self._of(value.settings)
        if not (callable(value) or isinstance(value, _VALUES)) or (meaning := meaning_of(value)) is None:
            raise _Unsuited
        self.functions.append((value, meaning))
        return meaning

    def _of_array(self, array: Any) -> Hashable:
        memory, dtype = array.data, array.dtype
        earlier = self._numbers.setdefault(id(array), len(self.arrays))  # it may be passed twice
        self.arrays.append(array)
        self.pointers.append(memory.ptr)
        alignment = memory.ptr % WIDEST_ACCESS
        return array.shape, array.strides, dtype, dtype.isalignedstruct, alignment, memory.device_id, earlier


def replayed(algorithm: Callable[Arguments, Any]) -> Callable[Arguments, Any]:
    """Write a script on the second call of a kind, and play it from the third on."""

    @wraps(algorithm)
    def run(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Any:
        try:
            if recording.get() or writing.get() or os.environ.get("GPUEDU_ENGINE", "cuda") != "cuda":
                raise _Unsuited
            call = _Call(args, kwargs)
        except _Unsuited:
            call = None
        if call is None:
            return algorithm(*args, **kwargs)
        key = (algorithm, *call.key)
        known = _scripts.pop(key, None)  # out of other threads' reach while it plays
        result = None
        if isinstance(known, tuple):
            result = _play(known[0], known[1], call, kwargs.get("out"))
        elif known is _SEEN_ONCE:
            result, known = _write(algorithm, call, args, kwargs)
        if result is None:
            result, known = algorithm(*args, **kwargs), _UNSUITED if known is _UNSUITED else _SEEN_ONCE
        _scripts[key] = known
        if len(_scripts) > MOST_SCRIPTS:
            _scripts.pop(next(iter(_scripts)), None)
        return result

    return run


def _write(algorithm: Any, call: _Call, args: Any, kwargs: dict[str, Any]) -> tuple[Any, Any]:
    script = Script(call.arrays)
    token = writing.set(script)
    try:
        result = algorithm(*args, **kwargs)
    finally:
        writing.reset(token)
    members = result if isinstance(result, tuple) else (result,)
    is_new = kwargs.get("out") is None and type(members[0]).__module__ == "cupy"
    script.close(members if is_new else ())
    return result, (script, call.functions) if script.whole and script.engine else _UNSUITED


def _play(script: Script, functions: list[tuple[Any, Hashable]], call: _Call, out: Any) -> Any:
    """The call's result; or None if the plan itself must run, to explain a failure."""
    # A script checks laws with the function that it was written for, so that must not have changed since.
    for (old, meaning), (new, _) in zip(functions, call.functions, strict=True):
        if old is not new and meaning_of(old) != meaning:
            return None
    try:
        arrays, value = script.play(call.pointers)
    except BaseException as error:
        script.engine.wait()
        if isinstance(error, MemoryError | Error):
            return None
        raise
    if out is not None:
        return out
    return value if not arrays else arrays[0] if len(arrays) == 1 else tuple(arrays)
