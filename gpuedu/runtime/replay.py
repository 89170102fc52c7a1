"""Repeats the launches of an earlier call, without running the algorithm's plan again.

A plan takes a few hundred microseconds of Python, in which a GPU could process millions of items. So when a call
comes again with the same operators, options and layouts, its launches are played from a script (see
`engines.script`). When you read an algorithm, you can ignore `@replayed`: it changes only the time.

The GPU is idle until a script's first launch, so the code before that makes few calls and few new objects.
"""

import sys
from collections import Counter, deque
from collections.abc import Callable, Hashable
from functools import partial, wraps
from operator import is_
from threading import Lock
from typing import Any, NamedTuple, ParamSpec

from gpuedu.engines.choice import forced_engine
from gpuedu.engines.script import MISFIT, Script, writing
from gpuedu.engines.streams import DEFAULT, borrowed, stream_of
from gpuedu.engines.transfers import as_buffer
from gpuedu.errors import Error
from gpuedu.memory.buffers import Buffer
from gpuedu.operators.fingerprint import Meaning, meaning_of
from gpuedu.recording import recording
from gpuedu.runtime.signatures import CallSignature, Unrepeatable

Arguments = ParamSpec("Arguments")
MOST_KINDS = 256  # a kind is all the calls that have the same `CallSignature.key`
MOST_SCRIPTS = 8  # of one kind
MOST_LENGTHS = 64  # the sets of array lengths whose calls one kind counts


class _Written(NamedTuple):
    """A script, and the operators that it was written for. Its law checks call them, so they must not change."""

    play: Callable[..., Any]
    functions: list[Callable[..., object]]
    meanings: list[Meaning]

    def is_stale(self, call: CallSignature) -> bool:
        if all(map(is_, self.functions, call.functions)):
            return False
        return list(map(meaning_of, self.functions)) != self.meanings


class _Kind:
    """The scripts for calls with one signature.

    A script has its own pinned memory, so only one call may run at once.
    """

    def __init__(self) -> None:
        self.turn = Lock()
        self.scripts: deque[_Written] = deque(maxlen=MOST_SCRIPTS)
        # How often the plan has run, for each set of lengths.
        self._runs: Counter[tuple[int, ...]] = Counter()
        self._takes_new_lengths = True

    def play(self, call: CallSignature, stream: Any) -> Any:
        """The result from the first script that fits, or else MISFIT."""
        ours = stream.ptr or DEFAULT
        for lender in call.lenders:
            if self.scripts and stream_of(lender) != ours:
                with borrowed(call.lenders, ours):
                    return self._first_that_fits(call, stream)
        return self._first_that_fits(call, stream)

    def _first_that_fits(self, call: CallSignature, stream: object) -> Any:
        try:
            for script in self.scripts:
                if script.is_stale(call):
                    break
                if (result := script.play(stream, *call.places)) is not MISFIT:
                    return result
            else:
                return MISFIT
        except (MemoryError, Error):
            pass  # the plan runs next, and explains the failure
        self.scripts.clear()
        self._takes_new_lengths = True
        return MISFIT

    def run_plan(self, call: CallSignature, plan: Callable[[], Any], out: object) -> Any:
        """Run the plan. A script takes time to write, so one is written only if it is likely to be played."""
        if len(self._runs) == MOST_LENGTHS:
            self._runs.clear()
        is_first, lengths = not self._runs, tuple(call.places[1::2])
        self._runs[lengths] += 1
        # If a script serves few calls or none, try again only at the 2nd, 4th, 8th, ... run with these lengths.
        is_due = self._runs[lengths] > 1 and self._runs[lengths].bit_count() == 1
        if is_first or not (is_due or self._takes_new_lengths):
            return plan()

        script = Script(call.arrays, [own if type(own) is Buffer else as_buffer(own) for own in call.arrays])
        meanings, token = list(map(meaning_of, call.functions)), writing.set(script)
        try:
            result = plan()
        finally:
            writing.reset(token)
        play = script.finished(result if out is None else None)
        if play:
            self.scripts.appendleft(_Written(play, call.functions, meanings))
        self._takes_new_lengths = (
            bool(play) and not script.formulas.exact and len(self.scripts) < MOST_SCRIPTS
        )
        return result


_kinds: dict[Hashable, _Kind] = {}


def _new_kind(key: Hashable) -> _Kind:
    for oldest in list(_kinds)[: 1 - MOST_KINDS]:
        _kinds.pop(oldest, None)
    return _kinds.setdefault(key, _Kind())


def replayed(algorithm: Callable[Arguments, object]) -> Callable[Arguments, Any]:
    """Write a script on the second call with the same signature, and play it from the third call on.

    While the script is written, the plan gets the length of each 1-D array as a `Size`, which records the arithmetic
    on it. So the script also serves other lengths.
    """

    @wraps(algorithm)
    def run(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Any:
        cupy: Any = sys.modules.get("cupy")
        if not hasattr(cupy, "ndarray") or recording.get() or writing.get():
            return algorithm(*args, **kwargs)
        if (kwargs.get("engine") or forced_engine()) not in (None, "cuda"):
            return algorithm(*args, **kwargs)
        try:
            key: list[object] = [algorithm, *kwargs]
            call = CallSignature(cupy.ndarray, key, (*args, *kwargs.values()) if kwargs else args)
        except Unrepeatable:
            call = None
        if call is None or not call.arrays:
            return algorithm(*args, **kwargs)
        key.append(cupy.cuda.runtime.getDevice())
        kind = _kinds.get(whole := tuple(key)) or _new_kind(whole)
        if not kind.turn.acquire(False):
            return algorithm(*args, **kwargs)
        try:
            result, out = kind.play(call, cupy.cuda.get_current_stream()), kwargs.get("out")
            if result is MISFIT:
                return kind.run_plan(call, partial(algorithm, *args, **kwargs), out)
            return result if out is None else out
        finally:
            kind.turn.release()

    return run
