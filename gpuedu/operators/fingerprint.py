"""What an operator is right now: its code, and every value that it or its helpers can read."""

import operator
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence, Set
from enum import Enum
from functools import lru_cache, partial
from numbers import Number
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from gpuedu.introspection import global_names, nested, unwrapped
from gpuedu.memory.interning import forget_if_many, intern
from gpuedu.memory.records import StructType
from gpuedu.operators.compiler.frames import cell_value, listing
from gpuedu.operators.compiler.library import is_library
from gpuedu.operators.compiler.origins import is_foreign, is_foreign_module
from gpuedu.operators.compiler.values import NULL

COMPILED_IN = 32  # a captured host array with more items than this is read from memory instead
_PLAIN = (int, bool, str, bytes, type(None), np.ufunc)
_REAL = {np.dtype(code).type for code in np.typecodes["AllInteger"] + "efd"}
_BY_TEXT = (Number, Enum, str, bytes, bytearray)
_BUILT_IN = (tuple, list, set, frozenset, dict)
_WATCHABLE = (np.generic, tuple, FunctionType, BuiltinFunctionType, ModuleType, StructType)
_MOST_OBJECTS = 1000
_NEVER_COMPILED = ("__init__", "__new__", "__repr__", "__str__", "__annotate__", "__annotate_func__")


@lru_cache(maxsize=1024)
def names_in(code: CodeType) -> tuple[str, ...]:
    """The globals and attributes that a function, or one nested in it, mentions."""
    names: list[str] = []
    for part in nested(code):
        names += part.co_names
        if "getattr" in part.co_names:
            names += [constant for constant in part.co_consts if type(constant) is str]
    return tuple(dict.fromkeys(names))


@lru_cache(maxsize=1024)
def imports_in(code: CodeType) -> tuple[tuple[str, tuple[str, ...], int], ...]:
    """Each `import` in a function or one nested in it: the module's name, the names taken, and the dots."""
    steps = [
        step for part in nested(code) for step in listing(part).instructions if step.opname != "EXTENDED_ARG"
    ]
    return tuple(
        (step.argval, names.argval if isinstance(names.argval, tuple) else (), dots.argval)
        for dots, names, step in zip(steps, steps[1:], steps[2:], strict=False)
        if step.opname == "IMPORT_NAME"
    )


class Fingerprint:
    """`key` changes whenever the function's meaning may have. `arrays` are those that it reads from memory."""

    def __init__(self, function: object) -> None:
        self.arrays: list[Any] = []
        self.numbers: list[float] = []
        self.compiled_in: list[np.ndarray] = []
        self.containers: list[object] = []  # the lists, dicts and sets that it can reach
        self._seen: dict[int, tuple[int, object]] = {}
        self._names: dict[str, None] = {}
        self._objects: list[object] = []
        self._reads: list[tuple[Callable[..., object], object, object, object]] = []
        self.is_watchable = True  # until it reaches something that can change in place
        parts = [self.of(function)]
        # Any attribute name in the code may be read from any object that it reaches, and may reach more code.
        asked: Counter[int] = Counter()  # how many of the names have been tried on each object
        while behind := [i for i in range(len(self._objects)) if asked[i] < len(self._names)]:
            for i in behind:
                for name in list(self._names)[asked[i] :]:
                    asked[i] += 1
                    if (value := self.watch(_read, self._objects[i], name)) is not NULL:
                        parts.append((i, name, self.of(value)))
        self.key = tuple(parts)

    def watch(self, read: Callable[[Any, Any], object], holder: object, name: object) -> Any:
        """`read(holder, name)`, which `is_current` will do again."""
        self._reads.append((read, holder, name, value := read(holder, name)))
        return value

    def is_current(self) -> bool:
        """True only if a new fingerprint would be the same. That is ten times as quick to find as making one."""
        for read, holder, name, value in self._reads:
            if read(holder, name) is not value:
                return False
        return self.is_watchable

    def of(self, value: Any) -> object:
        """The part of the key for one value that the function can reach."""
        kind = type(value)
        if kind is str:
            self._names[value] = None  # the string may be a name that is passed to getattr
        elif kind is float or (kind is int and abs(value) < 2**64) or kind in _REAL:
            self.numbers.append(value)
        if kind in _PLAIN:
            return kind, value
        if kind is float or kind is complex or kind is range or isinstance(value, np.dtype):
            return repr(value)
        if not isinstance(value, _WATCHABLE) or isinstance(value, np.void):
            self.is_watchable &= is_library(value)
        if isinstance(value, np.generic):
            return repr(np.asarray(value).dtype), np.asarray(value).tobytes()
        if id(value) in self._seen:
            return self._seen[id(value)][0]
        self._seen[id(value)] = len(self._seen), value
        if kind is FunctionType and not (is_foreign(value) or is_library(value)):
            return self._of_function(value)
        if isinstance(value, (*_BY_TEXT, Sequence, Set, Mapping)):
            held: Any = value.items() if isinstance(value, Mapping) else value
            contents = [repr(value)] if isinstance(value, _BY_TEXT) else map(self.of, held)
            if not isinstance(value, (tuple, *_BY_TEXT)):
                self.containers.append(value)
            if kind in _BUILT_IN:
                return kind, *contents
            factory = isinstance(value, defaultdict) and self.of(value.default_factory)
            return self._of_class(kind), *contents, factory, self._with_attributes(value)
        if isinstance(value, np.ndarray) or (kind.__module__ == "cupy" and hasattr(value, "shape")):
            return self._of_array(value)
        return self._of_other(value)

    def _of_array(self, array: Any) -> object:
        if not isinstance(array, np.ndarray) or array.size > COMPILED_IN:
            self.arrays.append(array)
            return type(array), array.shape
        self.compiled_in.append(array)
        contents = self.of(array.tolist()) if array.dtype.hasobject else array.tobytes()
        return type(array), repr(array.dtype), array.shape, contents

    def _of_class(self, kind: type) -> object:
        """A class with its special methods, which syntax calls without naming them: `+` calls `__add__`."""
        methods = [
            self.of(method)
            for base in kind.__mro__[:-1]
            for name, method in vars(base).items()
            if type(method) is FunctionType and name.startswith("__") and name not in _NEVER_COMPILED
        ]
        return kind, *methods

    def _of_function(self, function: FunctionType) -> object:
        code, namespace = self.watch(getattr, function, "__code__"), function.__globals__
        self._names.update(dict.fromkeys(names_in(code)))
        found = {name: self.watch(_global, namespace, name) for name in global_names(code)}
        read = [(name, self.of(value)) for name, value in found.items() if value is not NULL]
        cells = [self.of(self.watch(_read, cell, "cell_contents")) for cell in function.__closure__ or ()]
        modules = [self.of(_imported(namespace, *statement)) for statement in imports_in(code)]
        defaults = [self.of(self.watch(getattr, function, own)) for own in ("__defaults__", "__kwdefaults__")]
        attributes = bool(vars(function)) and self._with_attributes(function)
        self.is_watchable &= not modules
        return code, code.co_filename, *read, *cells, *modules, *defaults, attributes

    def _with_attributes(self, value: object) -> object:
        """Have the attributes of `value` read too. Past a limit, give a key that never matches."""
        if len(self._objects) >= _MOST_OBJECTS:
            return object()
        self._objects.append(value)
        return None

    def _of_other(self, value: object) -> object:
        if isinstance(value, StructType):
            return repr(value.dtype)
        if isinstance(value, partial):
            return partial, self.of(value.func), self.of(value.args), self.of(value.keywords)
        if isinstance(value, MethodType):
            return MethodType, self.of(value.__func__), self.of(value.__self__)
        if isinstance(value, operator.attrgetter):
            self._names.update(dict.fromkeys(".".join(value.__reduce__()[1]).split(".")))
        if isinstance(value, operator.itemgetter | operator.attrgetter | np.iinfo | np.finfo | slice):
            return repr(value)
        if isinstance(value, BuiltinFunctionType):
            return value.__qualname__, self.of(value.__self__)
        if isinstance(value, FunctionType) or is_library(value):
            return value
        if isinstance(value, property):
            return self.of(value.fget)
        if isinstance(value, ModuleType):
            is_library_module = value.__name__.partition(".")[0] == "gpuedu" or is_foreign_module(vars(value))
            return value, self._with_attributes(_DataOf(value) if is_library_module else value)
        if callable(value) and (inner := unwrapped(value)) is not None:
            return self.of(inner)
        if isinstance(value, type):
            return self._of_class(value), self._with_attributes(value)
        index = getattr(type(value), "__getitem__", None)
        if index is not None and (type(index) is not FunctionType or is_foreign(index)):
            return object()  # its items cannot be seen from here
        return self._of_class(type(value)), self._with_attributes(value)


class _DataOf(NamedTuple):
    """A library's module. Its settings may change, such as `os.environ`, but its code is taken as fixed."""

    module: ModuleType


class Meaning(NamedTuple):
    """A number that stands for a function's fingerprint, and the arrays that the function reads from memory."""

    number: int
    arrays: list[Any]


_latest: dict[int, tuple[FunctionType, Fingerprint, Meaning]] = {}  # by the id of a function's code


def meaning_of(value: object) -> Meaning:
    """A function's `Meaning`. It is quick to find again for a function that has not changed."""
    place = id(value.__code__ if type(value) is FunctionType else value)
    if latest := _latest.get(place):
        known, fingerprint, meaning = latest
        if (known is value or _are_twins(known, value)) and fingerprint.is_current():
            return meaning
    fingerprint = Fingerprint(value)
    forget_if_many(_latest)
    meaning = Meaning(intern(fingerprint.key), fingerprint.arrays)
    if fingerprint.is_current():  # never so for a function that reads an array, which this would keep alive
        _latest[place] = value, fingerprint, meaning  # type: ignore[assignment]
    return meaning


def _are_twins(one: FunctionType, other: Any) -> bool:
    """Whether two functions with the same code read the same objects, as a lambda does each time that it is made."""
    if one.__globals__ is not other.__globals__ or one.__defaults__ is not other.__defaults__:
        return False
    if one.__code__ is not other.__code__ or one.__kwdefaults__ or other.__kwdefaults__ or vars(other):
        return False
    cells = zip(one.__closure__ or (), other.__closure__ or (), strict=True)
    return not one.__closure__ or all(cell_value(a) is cell_value(b) for a, b in cells)


def _global(namespace: dict[str, object], name: str) -> object:
    return namespace.get(name, NULL)


def _imported(
    namespace: dict[str, object], module: str, names: tuple[str, ...], dots: int
) -> ModuleType | None:
    try:
        return __import__(module, namespace, None, names, dots)
    except Exception:  # if the operator gets as far as this import, compiling reports the error
        return None


def _read(holder: object, name: str) -> object:
    if type(holder) is _DataOf:
        value = vars(holder.module).get(name, NULL)
        return NULL if callable(value) or isinstance(value, ModuleType) else value
    try:
        return getattr(holder, name)
    except Exception:  # a property may raise anything; if the operator reads it, compiling reports that
        return NULL
