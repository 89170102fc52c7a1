"""What an operator is right now: its code, and every value that it or its helpers can read."""

import operator
import sys
from collections.abc import Hashable, Mapping, Sequence, Set
from enum import Enum
from functools import lru_cache, partial
from numbers import Number
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from gpuedu.memory.records import StructType
from gpuedu.operators.compiler.flow import is_foreign, unwrapped
from gpuedu.operators.compiler.frames import NULL, cell_value
from gpuedu.operators.compiler.library import is_library

COMPILED_IN = 32  # a captured host array with more items than this is read from memory instead
_PLAIN = (int, bool, str, bytes, type(None), range, np.ufunc)
_BY_TEXT = (Number, Enum, str, bytes, bytearray)
_BUILT_IN = (tuple, list, set, frozenset, dict)
_MOST_OBJECTS = 1000


@lru_cache(maxsize=1024)
def names_in(code: CodeType) -> tuple[str, ...]:
    """The globals and attributes that a function, or one nested in it, mentions."""
    nested = [name for const in code.co_consts if isinstance(const, CodeType) for name in names_in(const)]
    quoted = [const for const in code.co_consts if type(const) is str] if "getattr" in code.co_names else []
    return tuple(dict.fromkeys([*code.co_names, *nested, *quoted]))


class Fingerprint:
    """`key` changes whenever the function's meaning may have. `arrays` are those that it reads from memory."""

    def __init__(self, function: Any) -> None:
        self.arrays: list[Any] = []
        self.compiled_in: list[np.ndarray] = []
        self._seen: dict[int, tuple[int, Any]] = {}
        self._names: dict[str, None] = {}
        self._objects: list[Any] = []
        parts = [self._of(function)]
        # Any attribute name in the code may be read from any object that it reaches, and may reach more code.
        asked: set[tuple[int, str]] = set()
        while fresh := [
            (i, name) for i in range(len(self._objects)) for name in self._names if (i, name) not in asked
        ]:
            asked.update(fresh)
            for i, name in fresh:
                if (value := _read(self._objects[i], name)) is not NULL:
                    parts.append((i, name, self._of(value)))
        self.key = tuple(parts)

    def _of(self, value: Any) -> Any:
        kind = type(value)
        if kind is str:
            self._names[value] = None  # it may be for getattr
        if kind in _PLAIN:
            return kind, value
        if kind is float or kind is complex or isinstance(value, np.dtype):
            return repr(value)
        if isinstance(value, np.generic):
            return repr(np.asarray(value).dtype), np.asarray(value).tobytes()
        if id(value) in self._seen:
            return self._seen[id(value)][0]
        self._seen[id(value)] = len(self._seen), value
        if kind is FunctionType and not is_foreign(value):
            return self._of_function(value)
        if isinstance(value, (*_BY_TEXT, Sequence, Set, Mapping)):
            held: Any = value.items() if isinstance(value, Mapping) else value
            contents = [repr(value)] if isinstance(value, _BY_TEXT) else map(self._of, held)
            return kind, *contents, kind not in _BUILT_IN and self._with_attributes(value)
        if isinstance(value, np.ndarray) and value.size <= COMPILED_IN:
            self.compiled_in.append(value)
            return repr(value.dtype), value.shape, value.tobytes()
        if isinstance(value, np.ndarray) or kind.__module__ == "cupy":
            self.arrays.append(value)
            return "array", value.shape
        return self._of_other(value)

    def _of_function(self, function: FunctionType) -> Hashable:
        code, namespace = function.__code__, function.__globals__
        names = names_in(code)
        self._names.update(dict.fromkeys(names))
        read = [(name, self._of(namespace[name])) for name in names if name in namespace]
        cells = [self._of(cell_value(cell)) for cell in function.__closure__ or ()]
        defaults = self._of(function.__defaults__), self._of(function.__kwdefaults__)
        return (
            code,
            code.co_filename,
            *read,
            *cells,
            defaults,
            bool(vars(function)) and self._with_attributes(function),
        )

    def _with_attributes(self, value: Any) -> Any:
        """Have the attributes of `value` read too. Past a limit, give a key that never matches."""
        if len(self._objects) >= _MOST_OBJECTS:
            return object()
        self._objects.append(value)
        return None

    def _of_other(self, value: Any) -> Any:
        if isinstance(value, StructType):
            return repr(value.dtype)
        if isinstance(value, partial):
            return partial, self._of(value.func), self._of(value.args), self._of(value.keywords)
        if isinstance(value, MethodType):
            return MethodType, self._of(value.__func__), self._of(value.__self__)
        if isinstance(value, operator.attrgetter):
            self._names.update(dict.fromkeys(".".join(value.__reduce__()[1]).split(".")))
        if isinstance(value, operator.itemgetter | operator.attrgetter | np.iinfo | np.finfo | slice):
            return repr(value)
        if isinstance(value, BuiltinFunctionType):
            return value.__qualname__, self._of(value.__self__)
        if isinstance(value, FunctionType) or is_library(value):
            return value
        if isinstance(value, ModuleType):
            package = value.__name__.partition(".")[0]
            if package in ("numpy", "gpuedu") or package in sys.stdlib_module_names:
                return value
        elif callable(value) and (inner := unwrapped(value)) is not None:
            return self._of(inner)
        if isinstance(value, type | ModuleType):
            return value, self._with_attributes(value)
        call, index = (getattr(type(value), name, None) for name in ("__call__", "__getitem__"))
        if index is not None and (type(index) is not FunctionType or is_foreign(index)):
            return object()  # its items cannot be seen from here
        return type(value), self._of(call), self._of(index), self._with_attributes(value)


def meaning_of(value: Any) -> Hashable | None:
    """A fingerprint's key, found quickly for a function that reads only its arguments. None if it reads arrays."""
    if type(value) is FunctionType and not (value.__closure__ or value.__defaults__ or value.__kwdefaults__):
        code = value.__code__
        if value.__globals__.keys().isdisjoint(names_in(code)):
            return code
    fingerprint = Fingerprint(value)
    return None if fingerprint.arrays else fingerprint.key


def _read(holder: Any, name: str) -> Any:
    try:
        return getattr(holder, name)
    except Exception:  # a property may raise anything; if the operator reads it, compiling reports that
        return NULL
