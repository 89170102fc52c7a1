"""The one way in which a check touches an answer.

A check sends a probe (a small function) and some inputs to wherever the answer lives, and gets plain data
back. `ge.check` and `gpuedu grade` differ only in whether the answer is in this process, so they cannot disagree.
"""

import ast
import contextlib
import dis
import functools
import io
import pickle
import types
import warnings
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import cloudpickle
import numpy as np

from gpuedu.course.judging import json_values, learner_lines
from gpuedu.course.judging.compare import show
from gpuedu.course.judging.json_values import Raised
from gpuedu.course.judging.watchdog import Overtime, Watchdog
from gpuedu.introspection import as_written, nested, source_text

MAX_PRINTED, MAX_PRINTED_LINES = 1000, 12  # on one input


class Remark(NamedTuple):
    """What an answer printed on one input, and the line of it that raised or was stopped."""

    printed: str = ""
    line: str = ""


class Exchange(NamedTuple):
    """A request to an answer, and its replies. `equal` is how they were compared, if they are its results."""

    request: bytes
    replies: list[object]
    equal: Callable[[Any, Any], bool] | None


class Lost(BaseException):
    """The answer was stopped, or its process is gone. It passes through a check's own `except Exception`.

    `case` is the input that the answer had then, if that is known, and `given` is the same as text.
    """

    def __init__(self, status: str, reason: str, line: str = "", printed: str = "") -> None:
        super().__init__(reason)
        self.status, self.remark = status, Remark(printed, line)
        self.case: tuple[object, ...] = ()
        self.given = ""


class Answer:
    """A handle on a learner's answer. Every method returns plain data, or `Raised` where the answer raised.

    Plain data is None, numbers, text, tuples, lists, sets, dicts, dtypes, arrays and records.
    """

    def __init__(self, send: Callable[[bytes], bytes]) -> None:
        self._send = send
        self.strict = True  # whether the rules that came with course format 2 hold
        self.remarks: list[Remark] = []  # one for each case of the last request
        self._transcript: list[Exchange] = []

    def each(
        self,
        probe: Callable[..., object],
        cases: Iterable[Sequence[object]],
        equal: Callable[[Any, Any], bool] | None = None,
    ) -> list[Any]:
        """`probe(answer, *case)` for each case, run beside the answer on copies of the inputs.

        The learner's process can see the probe and the cases, so keep expected results out of them.
        """
        frozen = [_freeze(tuple(case)) for case in cases]
        request = pickle.dumps((_freeze(probe), frozen))
        results, self.remarks = self._ask(request)
        if not len(results) == len(self.remarks) == len(frozen):
            raise Lost("crashed", "stopped answering the grader properly")
        self._transcript.append(Exchange(request, results, equal))
        return results

    def ask(self, probe: Callable[..., object], *args: object) -> Any:
        """`probe(answer, *args)`, once."""
        return self.each(probe, [args])[0]

    def value(self) -> Any:
        """The answer itself. A `@ge.struct` class, a layout or a NumPy type arrives as its dtype."""
        return self.ask(_itself)

    def _replay(self, request: bytes) -> Iterator[object]:
        """The replies to a request that another answer got, each worked out when it is first wanted."""
        probe, cases = pickle.loads(request)
        for case in cases:
            results, _ = self._ask(pickle.dumps((probe, [case])))
            yield results[0] if results else json_values.Opaque("no reply")

    def _ask(self, request: bytes) -> tuple[list[Any], list[Remark]]:
        with contextlib.suppress(ValueError, TypeError):
            results, remarks = json_values.loads(self._send(request))
            return list(results), [Remark(*(str(text)[: 2 * MAX_PRINTED] for text in r)) for r in remarks]
        return [], []


def local(value: object, timeout: float | None = None, replies: dict[bytes, bytes] | None = None) -> Answer:
    """A handle on an answer in this process. It has `timeout` seconds in all, and a quarter on one input.

    With `replies`, a request that is already in there is not run again.
    """
    watchdog = Watchdog(timeout, timeout / 4) if timeout else None

    def send(request: bytes) -> bytes:
        try:
            return (
                watchdog.run(lambda: serve(value, request, watchdog)) if watchdog else serve(value, request)
            )
        except MemoryError as error:
            raise Lost("crashed", "ran out of memory", learner_lines.line_of(error)) from None
        except Overtime:  # between two inputs
            raise Lost("timeout", "did not finish in time") from None

    def send_once(request: bytes) -> bytes:
        assert replies is not None
        if request not in replies:
            replies[request] = send(request)
        return replies[request]

    return Answer(send if replies is None else send_once)


def known_answer(value: object, timeout: float | None = None) -> Answer:
    """A handle on one of a course's own wrong answers. A function's replies are kept, as each learner needs them."""
    return local(
        value, timeout, _replies_of(value) if callable(value) and isinstance(value, Hashable) else None
    )


@functools.lru_cache(maxsize=256)
def _replies_of(function: Callable[..., object]) -> dict[bytes, bytes]:
    return {}


def serve(value: object, request: bytes, watchdog: Watchdog | None = None) -> bytes:
    """Run a check's request on the answer `value`. The reply holds a result and a remark for each case."""
    frozen, cases = pickle.loads(request)
    probe, results, remarks = pickle.loads(frozen), [], []
    with warnings.catch_warnings(action="ignore"):
        for case in cases:
            output, line = _FirstLines(), ""
            if watchdog:
                watchdog.next_input()
            try:
                with contextlib.redirect_stdout(output):
                    results.append(json_values.dumps(probe(value, *pickle.loads(case))))
            except MemoryError:
                raise
            except Overtime as stop:
                line = learner_lines.line_of(stop) or (watchdog.line if watchdog else "")
                lost = Lost("timeout", "did not finish in time", line, output.text)
                lost.case = pickle.loads(case)
                lost.given = ", ".join(map(show, lost.case))
                raise lost from None
            except (Exception, SystemExit) as error:
                results.append(json_values.dumps(Raised(type(error).__name__, str(error))))
                line = learner_lines.line_of(error)
            remarks.append((output.text, line))
    return b'["tuple",%s],%s]' % (b",".join([b'["list"', *results]), json_values.dumps(remarks))


def is_blank(value: object) -> bool:
    """Whether `value` is `...` or None, a dict or list of only those, or a function with nothing in it."""
    if isinstance(value, dict | list | tuple):
        return bool(value) and all(map(is_blank, value.values() if isinstance(value, dict) else value))
    if (code := _code_of(value)) is None:
        return value is ... or value is None or getattr(value, "is_empty_kernel", False) is True
    steps = [step for step in dis.get_instructions(code) if step.opname not in ("RESUME", "NOP")]
    return len(steps) <= 2 and all(step.argval in (None, ...) for step in steps)


def has_gap(value: object) -> bool:
    """Whether a function still holds the `raise NotImplementedError` that marks a starter's gap."""
    code = _code_of(value)
    return code is not None and any("NotImplementedError" in part.co_names for part in nested(code))


def gap_above_code(value: object) -> str:
    """The line of a function's `raise NotImplementedError`, if the code under it can never run."""
    try:
        source, first = source_text(value), as_written(value).__code__.co_firstlineno
        tree = ast.parse(source)
    except (AttributeError, OSError, TypeError, SyntaxError):
        return ""
    blocks = [getattr(node, part, None) for node in ast.walk(tree) for part in ("body", "orelse")]
    for block in blocks:
        for statement in block[:-1] if isinstance(block, list) else ():
            if isinstance(statement, ast.Raise) and "NotImplementedError" in ast.unparse(statement):
                return learner_lines.quoted(
                    first + statement.lineno - 1, source.split("\n")[statement.lineno - 1]
                )
    return ""


def _code_of(value: object) -> types.CodeType | None:
    code = getattr(as_written(value), "__code__", None)
    return code if isinstance(code, types.CodeType) else None


def _itself(value: object) -> object:
    return value


class _FirstLines(io.TextIOBase):
    """Keeps the start of what is printed to it."""

    text, _full = "", False

    def write(self, text: str) -> int:
        if not self._full:
            printed = self.text + text[: MAX_PRINTED + 1]
            self.text = "".join(printed.splitlines(keepends=True)[:MAX_PRINTED_LINES])[:MAX_PRINTED]
            self._full = self.text != printed
            if self._full:
                self.text += "..."
        return len(text)


class _Freezer(cloudpickle.Pickler):
    """Pickles functions by value, and views with their strides, which NumPy would drop."""

    def reducer_override(self, value: object) -> object:
        if type(value) is not np.ndarray or value.flags.c_contiguous or value.dtype.hasobject:
            return super().reducer_override(value)
        reach = [(n - 1) * step for n, step in zip(value.shape, value.strides, strict=True)]
        offset = -sum(each for each in reach if each < 0)
        storage = bytearray(sum(map(abs, reach)) + value.itemsize)
        np.ndarray(value.shape, value.dtype, storage, offset, value.strides)[...] = value
        return np.ndarray, (value.shape, value.dtype, storage, offset, value.strides)


def _freeze(value: object) -> bytes:
    buffer = io.BytesIO()
    _Freezer(buffer).dump(value)
    return buffer.getvalue()
