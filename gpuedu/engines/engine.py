"""What a plan can ask of an engine."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from gpuedu.memory.axes import Shape
from gpuedu.memory.buffers import Buffer
from gpuedu.operators.blame import error_for

SHARED_BYTES = 48 * 1024  # what every GPU gives a block


class KernelAndLoop(NamedTuple):
    """A stage's kernel, and the plain loop that says what the kernel computes. They take the same arguments."""

    kernel: Callable[..., None]
    loop: Callable[..., None]


class Engine(ABC):
    """Memory and launches for one call of an algorithm."""

    name: str
    on_gpu = False
    plain = False  # whether operators run as plain Python, so that they need not compile
    shared_bytes = SHARED_BYTES  # the most that one block may have
    _flag: Buffer | None = None
    _flag_is_unread = False

    @abstractmethod
    def empty(self, shape: Shape, dtype: np.dtype, name: str, zeroed: bool = False) -> Buffer:
        """New dense memory. A struct's padding is always zero."""

    def small(self, count: int, dtype: np.dtype, name: str, unwritten: int = 0) -> Buffer:
        """Return a small array for a result that the host will `fetch` or `watch`.

        On a GPU it is pinned host memory, and each of its bytes is `unwritten` at first.
        """
        return self.notes(count, dtype, name)

    def notes(self, count: int, dtype: np.dtype, name: str) -> Buffer:
        """Return `small` memory that stays zero unless a kernel reports a problem. A replay need not clear it."""
        return self.empty((count,), dtype, name, zeroed=True)

    @abstractmethod
    def place(self, buffer: Buffer, name: str) -> Buffer:
        """The buffer where this engine can reach it: itself if it is there already, else a copy."""

    def fetch(self, buffer: Buffer) -> np.ndarray:
        """One of this engine's buffers as a NumPy array, once the work on it is done. It may be a view."""
        return buffer.owner  # type: ignore[no-any-return]

    def fetch_later(self, buffer: Buffer) -> Callable[[], np.ndarray]:
        """A function that fetches `small` memory without waiting for the launches that come after this."""
        return lambda: self.fetch(buffer)

    def watch(self, buffer: Buffer, unwritten: int) -> list[int]:
        """Return the integers in `small` memory as soon as none is `unwritten`. Launches may still be running."""
        return buffer.owner.tolist()  # type: ignore[no-any-return]

    @abstractmethod
    def launch(self, step: KernelAndLoop, blocks: int, tile: object, args: Sequence[Any]) -> Any:
        """Run `step` on `(tile, *args)`, with `tile.threads` threads a block. Returns the run, if simulated."""

    def on_host(self, step: Callable[[], Any]) -> Any:
        """Run a part of a plan that reads results. A replay calls `step` again, so it may use only `small` memory."""
        return step()

    def flag(self, argument: object) -> int:
        """Return the address to which a compiled argument writes an error's code. Ask for it at each launch.

        An argument that has its own `failures` array writes the code there, and the call does not raise that error.
        """
        if (own := getattr(argument, "failures", None)) is not None:
            return int(own.pointer)
        if self._flag is None:
            self._flag = self.notes(1, np.dtype(np.int32), "failure")
        self._flag_is_unread = True
        return self._flag.pointer

    def never_replay(self) -> None:  # noqa: B027
        """Say that this call's launches depend on the values in its arrays."""

    def table(self, values: np.ndarray, name: str) -> Buffer:
        """A small array that the plan worked out from its options, where this engine can read it."""
        return self.place(Buffer.of(values), name)

    def raise_failure(self) -> None:
        """Raise what a compiled operator reported, if anything."""
        if self._flag_is_unread:
            self.on_host(self._read_flag)
            self._flag_is_unread = False

    def _read_flag(self) -> None:
        if self._flag is not None and (code := int(self.fetch(self._flag)[0])):
            raise error_for(code)

    def wait(self) -> None:  # noqa: B027
        """Wait for the launches so far."""
