"""The memory beneath arrays, and the checks that each access to it passes."""

from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from numpy.lib.array_utils import byte_bounds

from gpuedu.simulator.findings import Access, Finding, finding, subscript
from gpuedu.simulator.ordering import ATOMIC, READ, WRITE, Mark
from gpuedu.simulator.threads import Site, Thread

GARBAGE = 0xCD  # the bytes of memory that nothing has written
_VERBS = {READ: "reads", WRITE: "writes", ATOMIC: "atomically updates"}


class Buffer:
    """One allocation. Like a GPU's, it counts as starting on a sector's edge."""

    __slots__ = ("__weakref__", "root", "size", "start", "written")

    def __init__(self, root: np.ndarray) -> None:
        self.root = root
        self.start, end = byte_bounds(root)
        self.size = end - self.start
        self.written: bytearray | None = None  # a flag a byte; None when all are initialised

    def offset(self, view: np.ndarray) -> int:
        return view.__array_interface__["data"][0] - self.start

    def flags(self, view: np.ndarray) -> np.ndarray:
        """The written flags of a view's bytes, with one more axis than the view."""
        if self.written is None:
            self.written = bytearray(b"\1") * self.size
        shape, strides = (*view.shape, view.itemsize), (*view.strides, 1)
        if not view.size:
            return np.ones(shape, bool)
        return np.ndarray(shape, bool, self.written, self.offset(view), strides)


_buffers: WeakValueDictionary[tuple[int, int], Buffer] = WeakValueDictionary()


def buffer_of(view: np.ndarray) -> Buffer:
    """The buffer that a view looks into. Views of one allocation get the same one."""
    root = owner = view
    while owner is not None:
        if isinstance(owner, np.ndarray):
            root = owner
        owner = owner.obj if isinstance(owner, memoryview) else getattr(owner, "base", None)  # type: ignore
    start, end = byte_bounds(root)
    for (low, high), buffer in list(_buffers.items()) if not root.flags.owndata else ():
        if low <= start and end <= high:  # two arrays over memory that NumPy does not own
            return buffer
    return _buffers.setdefault((start, end), Buffer(root))


class Label:
    """How findings and costs name an array and the views cut from it."""

    __slots__ = ("itemsize", "name", "space")

    def __init__(self, name: str, space: str, itemsize: int) -> None:
        self.name = name
        self.space = space  # "global", "shared", "local" or "constant"
        self.itemsize = max(itemsize, 1)


def _access(thread: Thread, label: Label, mark: Mark, offset: int) -> Access:
    (phase, number, _), site, kind = mark
    who = thread.launch.thread_id(phase.block, number)
    return Access(kind, who, site.line, site.source, phase.step, number, offset // label.itemsize)


def report_race(
    thread: Thread, buffer: Buffer, label: Label, index: Any, offset: int, first: Mark, second: Mark
) -> None:
    def describe() -> Finding:
        a, b = (_access(thread, label, mark, offset) for mark in (first, second))
        if a.who.block != b.who.block:
            remedy = (
                "Blocks run in any order, and no barrier joins them. Give each block its own items, "
                "combine with cuda.atomic, or finish the work in a second launch."
            )
        elif ATOMIC in (a.kind, b.kind):
            remedy = "An atomic is safe only against other atomics. Put cuda.syncthreads() between the two."
        elif a.kind == b.kind:
            remedy = "Either write may land last. Give each thread its own item, or combine with cuda.atomic."
        else:
            remedy = (
                "The read may see the old value or the new one. Put cuda.syncthreads() between the two "
                "(read into a variable, wait, then write), or use cuda.atomic to update a common item."
            )
        message = (
            f"{a.who} {_VERBS[a.kind]} {subscript(label.name, index)} at line {a.line}, and {b.who} "
            f"{_VERBS[b.kind]} it at line {b.line}. Nothing orders the two."
        )
        site = max(first[1], second[1], key=lambda site: site.line)
        where = {"array": label.name, "index": index, "threads": (a.who, b.who), "accesses": (a, b)}
        return finding("race", site, message, remedy, **where)

    lines = frozenset((site.file, site.line) for _, site, _ in (first, second))
    # Views of one buffer share a finding. Each block has its own shared buffers, so those go by name.
    dynamic = thread.block.dynamic is not None and buffer is thread.block.dynamic.buffer
    memory = buffer if label.space == "global" else None if dynamic else label.name
    thread.launch.findings.add(("race", memory, lines), describe)


def _report(kind: str, thread: Thread, site: Site, label: Label, index: Any, what: str, remedy: str) -> None:
    def describe() -> Finding:
        who = thread.launch.thread_id(thread.block.id, thread.number)
        return finding(kind, site, f"{who} {what}", remedy, array=label.name, index=index, threads=(who,))

    thread.launch.findings.add((kind, label.name, site.file, site.line), describe)


def report_uninitialized(thread: Thread, site: Site, label: Label, index: Any) -> None:
    what = f"reads {subscript(label.name, index)}, which nothing has written."
    remedy = {
        "global": "A new device array holds leftovers. Fill it first, as in cuda.to_device(np.zeros(...)).",
        "shared": "Shared memory starts with leftovers. Write every slot that is read "
        "(the operator's identity where there is no item), then call cuda.syncthreads().",
        "local": "A local array starts with leftovers. Write each item before reading it.",
    }[label.space]
    _report("uninitialized", thread, site, label, index, what, remedy)


def report_outside(thread: Thread, label: Label, kind: str, index: Any, shape: tuple[int, ...]) -> None:
    what = f"{_VERBS[kind]} {subscript(label.name, index)}, but its shape is {shape}."
    if min(index if isinstance(index, tuple) else (index,)) < 0:
        remedy = "A negative index silently wraps round to the far end. Guard the access: `if i >= 0:`."
    else:
        remedy = "A GPU does not check, and uses whatever lies there. Guard the access: `if i < len(array):`."
    _report("out-of-bounds", thread, thread.site(), label, index, what, remedy)
