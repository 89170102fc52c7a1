"""The grader's end of one learner's process: start it, ask it with a deadline, and leave nothing running."""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from gpuedu.course.answer import Lost
from gpuedu.errors import Error
from gpuedu.grading import isolation, worker

MAX_PROCESSES = 32
_START_SECONDS = 60
_WATCH_SECONDS = 0.2


class GradingError(Error):
    """Grading cannot start, or an input is refused. The message says what to do."""


class Stopped(BaseException):
    """The instructor interrupted the run."""


class Process:
    """A worker in the folder `scratch`. `modules` are sources that it may import by name."""

    def __init__(
        self, how: isolation.Isolation, scratch: Path, modules: dict[str, str], stop: threading.Event
    ) -> None:
        self._scratch, self._stop, self._contained = scratch, stop, how.kind == "bubblewrap"
        self._talker = ThreadPoolExecutor(1)
        self._child = subprocess.Popen(
            how.command(scratch),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=scratch,
            env=isolation.environment(scratch),
            start_new_session=True,
        )
        self._watched = psutil.Process(self._child.pid)
        self.alive = True
        try:
            self.ask((how.landlock_rules(), modules), _START_SECONDS)
        except Lost as lost:
            raise GradingError(f"Python did not start under {how.kind} isolation: it {lost}") from None

    def ask(self, message: Any, seconds: float) -> bytes:
        """The worker's reply. If none comes in time, the worker is ended and `Lost` is raised."""
        if not self.alive:
            raise Lost("crashed", "ended Python")
        deadline = time.monotonic() + seconds
        reply = self._talker.submit(self._exchange, pickle.dumps(message))
        try:
            while not wait([reply], min(_WATCH_SECONDS, max(deadline - time.monotonic(), 0.01))).done:
                self._watch(deadline)
            if reply.exception():
                with contextlib.suppress(subprocess.TimeoutExpired):
                    self._child.wait(1)
                starved = self._child.returncode == worker.OUT_OF_MEMORY
                raise Lost("crashed", "ran out of memory" if starved else "ended or crashed Python")
        except BaseException:
            self.end()
            raise
        return reply.result()

    def end(self) -> None:
        """End the worker, and whatever it started."""
        if not self.alive:
            return
        self.alive = False
        family = self._family()
        if sys.platform != "win32":
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._child.pid, signal.SIGKILL)
        for process in (*family, *self._runaways()):
            with contextlib.suppress(psutil.Error):
                process.kill()
        self._child.wait()
        # The pipes close after any exchange that is still waiting on them.
        self._talker.submit(self._close)
        self._talker.shutdown(wait=False)

    def _exchange(self, message: bytes) -> bytes:
        worker.send(self._child.stdin, message)
        return worker.receive(self._child.stdout)

    def _close(self) -> None:
        with contextlib.suppress(OSError), self._child:
            pass

    def _watch(self, deadline: float) -> None:
        if self._stop.is_set():
            raise Stopped
        if time.monotonic() >= deadline:
            raise Lost("timeout", "did not finish in time")
        family, memory = self._family(), 0
        for process in family:
            with contextlib.suppress(psutil.Error):
                memory += process.memory_info().rss
        if len(family) > MAX_PROCESSES:
            raise Lost("crashed", "started too many processes")
        if memory > worker.MAX_MEMORY:
            raise Lost("crashed", "ran out of memory")

    def _family(self) -> list[psutil.Process]:
        try:
            return [self._watched, *self._watched.children(recursive=True)]
        except psutil.Error:
            return []

    def _runaways(self) -> Iterator[psutil.Process]:
        """Descendants that left the family. They still have this worker's own scratch folder as HOME."""
        for pid in () if self._contained else psutil.pids():
            with contextlib.suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                newer = process.create_time() >= self._watched.create_time()
                if newer and process.environ().get("HOME") == str(self._scratch):
                    yield process


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    with TemporaryDirectory(prefix="gpuedu-", ignore_cleanup_errors=True) as folder:
        yield Path(folder).resolve()


def strongest_isolation(hidden: Sequence[Path]) -> isolation.Isolation:
    """The strongest kind under which a worker really starts here."""
    for how in isolation.candidates(hidden):
        with scratch_folder() as scratch, contextlib.suppress(GradingError):
            Process(how, scratch, {}, threading.Event()).end()
            return how
    raise GradingError(f"cannot start {sys.executable} to run the submissions")
