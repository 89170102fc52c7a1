"""The one way in which a check touches an answer.

A check sends a probe (a small function) and some inputs to wherever the answer lives, and gets plain data
back. `ge.check` and `gpuedu grade` differ only in how far those bytes travel, so they cannot disagree.
"""

import contextlib
import dis
import io
import pickle
import types
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import cloudpickle
import numpy as np

from gpuedu.course import plain
from gpuedu.course.plain import Raised


class Lost(BaseException):
    """The process that held the answer is gone. It passes through a check's own `except Exception`."""

    def __init__(self, status: str, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class Answer:
    """A handle on a learner's answer. Every method returns plain data, or `Raised` where the answer raised.

    Plain data is None, numbers, text, tuples, lists, sets, dicts, dtypes, arrays and records.
    """

    def __init__(self, send: Callable[[bytes], bytes]) -> None:
        self._send = send
        self._transcript: list[tuple[bytes, list[Any]]] = []

    def each(self, probe: Callable[..., Any], cases: Iterable[Sequence[Any]]) -> list[Any]:
        """`probe(answer, *case)` for each case, run beside the answer on copies of the inputs.

        The learner's process can see the probe and the cases, so keep expected results out of them.
        """
        frozen = [_freeze(tuple(case)) for case in cases]
        request = pickle.dumps((_freeze(probe), frozen))
        results = self._ask(request)
        if not isinstance(results, list) or len(results) != len(frozen):
            raise Lost("crashed", "stopped answering the grader properly")
        self._transcript.append((request, results))
        return results

    def ask(self, probe: Callable[..., Any], *args: Any) -> Any:
        """`probe(answer, *args)`, once."""
        return self.each(probe, [args])[0]

    def value(self) -> Any:
        """The answer itself. A `@ge.struct` class, a layout or a NumPy type arrives as its dtype."""
        return self.ask(_itself)

    def _ask(self, request: bytes) -> Any:
        try:
            return plain.loads(self._send(request))
        except ValueError:
            return None


def local(value: Any) -> Answer:
    """A handle on an answer in this process."""

    def send(request: bytes) -> bytes:
        try:
            return serve(value, request)
        except MemoryError:
            raise Lost("crashed", "ran out of memory") from None

    return Answer(send)


def serve(value: Any, request: bytes) -> bytes:
    """Run a check's request on the answer `value`."""
    frozen, cases = pickle.loads(request)
    probe, results = pickle.loads(frozen), []
    with contextlib.redirect_stdout(_Nowhere()), warnings.catch_warnings(action="ignore"):
        for case in cases:
            try:
                result = probe(value, *pickle.loads(case))
                results.append(plain.dumps(result))
            except MemoryError:
                raise
            except (Exception, SystemExit) as error:
                results.append(plain.dumps(Raised(type(error).__name__, str(error))))
    return b",".join([b'["list"', *results]) + b"]"


def is_blank(value: Any) -> bool:
    """Whether `value` is `...` or None, a dict or list of only those, or a function with nothing in it."""
    if isinstance(value, dict | list | tuple):
        return bool(value) and all(map(is_blank, value.values() if isinstance(value, dict) else value))
    if (code := _code_of(value)) is None:
        return value is ... or value is None
    steps = [step for step in dis.get_instructions(code) if step.opname not in ("RESUME", "NOP")]
    return len(steps) <= 2 and all(step.argval in (None, ...) for step in steps)


def has_gap(value: Any) -> bool:
    """Whether a function still holds the `raise NotImplementedError` that marks a starter's gap."""
    code = _code_of(value)
    return code is not None and ("NotImplementedError" in code.co_names or any(map(has_gap, code.co_consts)))


def _code_of(value: Any) -> types.CodeType | None:
    for holder in ("py_func", "__wrapped__", "__code__"):
        value = getattr(value, holder, value)
    return value if isinstance(value, types.CodeType) else None


def _itself(value: Any) -> Any:
    return value


class _Nowhere(io.TextIOBase):
    def write(self, text: str) -> int:
        return len(text)


class _Freezer(cloudpickle.Pickler):
    """Pickles functions by value, and views with their strides, which NumPy would drop."""

    def reducer_override(self, value: Any) -> Any:
        if type(value) is not np.ndarray or value.flags.c_contiguous or value.dtype.hasobject:
            return super().reducer_override(value)
        reach = [(n - 1) * step for n, step in zip(value.shape, value.strides, strict=True)]
        offset = -sum(each for each in reach if each < 0)
        storage = bytearray(sum(map(abs, reach)) + value.itemsize)
        np.ndarray(value.shape, value.dtype, storage, offset, value.strides)[...] = value
        return np.ndarray, (value.shape, value.dtype, storage, offset, value.strides)


def _freeze(value: Any) -> bytes:
    buffer = io.BytesIO()
    _Freezer(buffer).dump(value)
    return buffer.getvalue()
