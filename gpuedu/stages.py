"""The records that `ge.trace` returns: the buffers an engine held between the stages of an algorithm."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from operator import index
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

    `size` counts the input's items, and `span` is the range of them that the picture shows. `stage` and
    `item` are what `focus` picked.
    """

    algorithm: str
    engine: str
    result: Any
    stages: tuple[Stage, ...]
    size: int
    span: range
    info: Mapping[str, Any] = field(default_factory=dict)
    _again: Callable[..., "Trace"] | None = None
    stage: int | None = None
    item: int | None = None

    def focus(self, stage: int | str | None = None, *, item: int | None = None) -> "Trace":
        """The same trace, drawn as far as `stage` (an index or a name), following the input's item `item`."""
        names = [own.name for own in self.stages]
        if isinstance(stage, str):
            if stage not in names:
                raise ValueError(f"no stage is named {stage!r}; the stages are {names}")
            stage = names.index(stage)
        if stage is not None and stage not in range(-len(names), len(names)):
            raise ValueError(f"this trace has {len(names)} stages, so there is no stage {stage!r}")
        if item is not None and not 0 <= index(item) < self.size:
            raise ValueError(f"item is a position in the input, which has {self.size:,} items; got {item}")
        return replace(self, stage=None if stage is None else index(stage) % len(names), item=item)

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
