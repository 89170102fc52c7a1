"""The records that `ge.trace` returns: the buffers an engine held between the stages of an algorithm."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gpuedu.display import Shown


@dataclass(frozen=True, eq=False)
class Stage:
    """One step of a plan, and read-only copies of the buffers that it left.

    A large buffer is kept in part: `arrays[name]` holds the entries from `starts[name]` on, of the
    `sizes[name]` that there were. On the `sim` engine, `run` is the simulated launch, with its costs and
    each block's shared memory at every barrier.
    """

    name: str
    kind: str
    arrays: Mapping[str, np.ndarray] = field(repr=False)
    info: Mapping[str, Any] = field(default_factory=dict)
    starts: Mapping[str, int] = field(default_factory=dict, repr=False)
    sizes: Mapping[str, int] = field(default_factory=dict, repr=False)
    run: Any = field(default=None, repr=False)

    @property
    def whole(self) -> bool:
        """Whether every buffer was kept in full."""
        return all(len(self.arrays[name]) == size for name, size in self.sizes.items())


@dataclass(frozen=True, eq=False, repr=False)
class Trace(Shown):
    """An algorithm's result, with its stages.

    `size` counts the input's items, and `span` is the range of them that the picture shows.
    """

    algorithm: str
    engine: str
    result: Any
    stages: tuple[Stage, ...]
    size: int
    span: range
    info: Mapping[str, Any] = field(default_factory=dict)
    _again: Callable[..., "Trace"] | None = None

    def window(self, start: int, stop: int) -> "Trace":
        """The same trace, showing items `start` to `stop`. Runs again if those were not kept."""
        if not 0 <= start < stop <= self.size:
            raise ValueError(f"a window needs 0 <= start < stop <= {self.size}; got {start} and {stop}")
        if all(stage.whole for stage in self.stages):
            return replace(self, span=range(start, stop))
        return self.rerun(window=(start, stop))

    def rerun(self, **changes: Any) -> "Trace":
        """Trace the same call again with some keywords changed, such as `tile=8`."""
        if self._again is None:
            raise ValueError("this trace was not made by ge.trace, so it cannot be run again")
        return self._again(**changes)
