"""A simulated thread, the one that is running now, and the places in the source where it can be."""

import linecache
import sys
from dataclasses import dataclass
from itertools import islice
from types import CodeType, FrameType
from typing import TYPE_CHECKING, Any, NamedTuple

from gpuedu.errors import KernelError

if TYPE_CHECKING:
    from gpuedu.simulator.scheduler import Block

WARP = 32


class NotCovered(KernelError, AttributeError):
    """The kernel uses something that the simulator, or a GPU, does not have."""


class Stop(BaseException):
    """Ends a launch that cannot go on. The reason is among its findings."""


@dataclass(frozen=True, eq=False, slots=True)
class Site:
    """One expression of a kernel or device function."""

    file: str
    line: int

    @property
    def source(self) -> str:
        return linecache.getline(self.file, self.line).strip()


class Sites(dict[int, Site]):
    """The sites of some code, by bytecode offset. Python may give one expression several offsets."""

    def __init__(self, code: CodeType) -> None:
        self._code = code
        self._by_position: dict[Any, Site] = {}

    def __missing__(self, offset: int) -> Site:
        position = next(islice(self._code.co_positions(), offset // 2, None))
        site = Site(self._code.co_filename, position[0] or self._code.co_firstlineno)
        site = self[offset] = self._by_position.setdefault(position, site)
        return site


class Dim3(NamedTuple):
    x: int
    y: int
    z: int


class Thread:
    """One thread of the block that is running."""

    __slots__ = (
        "block", "branches", "index", "knows", "lane", "launch", "log", "near", "number",
        "publishes", "reply", "rest", "stamp", "turn", "waiting", "worker",
    )  # fmt: skip

    def __init__(self, block: "Block", number: int, index: Dim3) -> None:
        self.block = block
        self.launch = block.launch
        self.number = number
        self.index = index
        self.lane = number % WARP
        self.log = block.logs[number // WARP]  # what its warp has done since the last barrier
        self.branches: list[Any] = []  # site, turn, outcome, and so on, since the last barrier
        self.turn = 0  # tells the turns of its loops apart, so that lanes are matched turn by turn
        self.worker: Any = None  # its greenlet, while it is running or waits inside a call
        self.rest: Any = None  # its generator, if the kernel has been made one
        self.waiting: Any = None
        self.reply: Any = None
        # What orders its accesses: see ordering.py.
        self.stamp = (block.phase, number, 0)
        self.near: dict[int, int] | None = None
        self.knows = 0
        self.publishes = 0

    def site(self, depth: int = 2) -> Site:
        """Where this thread is: the nearest frame of kernel or device code, `depth` or more up."""
        known = self.launch.sites
        frame: Any = sys._getframe(depth)
        while (sites := known.get(id(frame.f_code))) is None:
            frame = frame.f_back
        return sites[frame.f_lasti]

    def frames(self) -> list[FrameType]:
        """The frames of kernel and device-function code that led here, innermost first."""
        known, found = self.launch.sites, []
        frame: FrameType | None = sys._getframe(2)
        while frame is not None:
            if id(frame.f_code) in known:
                found.append(frame)
            frame = frame.f_back
        return found

    def path(self, depth: int = 2) -> tuple[Site, ...]:
        """The chain of calls that led here, innermost first. Equal paths are one place once inlined."""
        known, kernel = self.launch.sites, self.launch.code
        path: tuple[Site, ...] = ()
        frame: Any = sys._getframe(depth)
        while True:
            code = frame.f_code
            if (sites := known.get(id(code))) is not None:
                path += (sites[frame.f_lasti],)
            if code is kernel:
                return path
            frame = frame.f_back


class _Now:
    __slots__ = ("thread",)

    def __init__(self) -> None:
        self.thread: Any = None


now = _Now()


def running(what: str) -> Thread:
    """The running thread. `what` names the caller, for when there is none."""
    thread = now.thread
    if thread is None:
        raise NotCovered(
            f"{what} only has a meaning inside a running kernel. "
            "Decorate the function with @cuda.jit and launch it: kernel[blocks, threads](...)."
        )
    return thread
