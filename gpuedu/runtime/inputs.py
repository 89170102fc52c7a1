"""Taking in an algorithm's arguments: arrays of any kind, and the lazy sequences of `ge.iterators`."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from gpuedu.engines.foreign import is_on_gpu, is_tensor, require_writable_array
from gpuedu.engines.transfers import as_buffer
from gpuedu.interfaces import Array
from gpuedu.memory.buffers import Buffer

ROWS_AS_ITEMS = (
    "To make each row one item, pass ge.iterators.zip(*np.transpose(rows)), or a structured array."
)


class Recipe:
    """A sequence that has no memory of its own. `build(job, reach)` makes it for one call.

    `reach` is the job's way to get at each of `parts`: for reading, or for writing. If it may not do that with one of
    them, it raises an error. `settings` holds whatever else `build` depends on; without it, calls that use this
    sequence are not replayed.
    """

    def __init__(
        self,
        kind: str,
        size: int,
        build: Callable[..., Any],
        *parts: Any,
        reads: bool = True,
        writes: bool = True,
        settings: tuple[Any, ...] | None = None,
    ) -> None:
        self.kind, self.size, self.build, self.parts = kind, size, build, parts
        self.shape = (size,)
        self.reads, self.writes = reads, writes
        self.made_of = None if settings is None else (kind, size, len(parts), *parts, *settings)

    @property
    def on_gpu(self) -> bool | None:
        """Whether an array under it is on the GPU; None if there is no array under it."""
        places = [part.on_gpu for part in self.parts if part.on_gpu is not None]
        return any(places) if places else None

    def __len__(self) -> int:
        return self.size


Given = Buffer | Recipe


def as_recipe(sequence: object, size: int) -> Recipe:
    """A sequence that a job has built, as the input or the output of another algorithm in the same job."""
    return Recipe("slice", size, lambda job, reach: sequence)


def take(argument: object, name: str) -> Given:
    """An array of any shape, or a lazy sequence."""
    return argument if isinstance(argument, (Recipe, Buffer)) else as_buffer(argument, name)


def take_row(argument: object, name: str, size: int | None = None) -> Given:
    """A one-dimensional array or a lazy sequence, of `size` items if that is given."""
    given = take(argument, name)
    if len(given.shape) != 1:
        raise ValueError(
            f"{name} must have one axis, and has shape {given.shape}. Use .ravel() for all its numbers. {ROWS_AS_ITEMS}"
        )
    if size is not None and given.size != size:
        raise ValueError(f"{name} has {given.size:,} items, and must have {size:,}")
    return given


def take_output(out: Array, name: str) -> Given | None:
    """Where a result is to go. A list would be copied, and the caller would never see the result."""
    if out is None:
        return None
    require_writable_array(out, name)
    if not (isinstance(out, np.ndarray | Recipe | Buffer) or is_tensor(out) or is_on_gpu(out)) and not any(
        hasattr(out, protocol) for protocol in ("copy_to_host", "__dlpack__")
    ):
        try:
            np.asarray(out, copy=False)
        except ValueError:
            raise TypeError(f"{name} must be an array to write into; got a {type(out).__name__}") from None
    return take(out, name)


def gpu_buffers(*given: Given | None) -> Iterator[Buffer]:
    """Those of these arrays, and of the arrays under them, that are on a GPU and have items."""
    for each in given:
        if isinstance(each, Recipe):
            yield from gpu_buffers(*each.parts)
        elif each is not None and each.on_gpu and each.size:
            yield each
