"""What a warp fetches to read one field: an array of structs (AoS) against a struct of arrays (SoA)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from gpuedu.display import Shown

if TYPE_CHECKING:
    from gpuedu.memory.layouts import Layout

LANES = 32
SECTOR = 32


@dataclass(frozen=True)
class Fetch:
    """Each of 32 lanes reads `size` bytes, the first at `offset` and the others `stride` apart."""

    offset: int
    size: int
    stride: int

    def stretches(self) -> list[range]:
        """The numbers of the sectors that hold those bytes, as runs of neighbours."""
        runs: list[range] = []
        for start in range(self.offset, self.offset + LANES * self.stride, self.stride):
            first, stop = start // SECTOR, (start + self.size - 1) // SECTOR + 1
            runs.append(range(runs.pop().start if runs and runs[-1].stop >= first else first, stop))
        return runs

    @property
    def sectors(self) -> int:
        return sum(map(len, self.stretches()))

    @property
    def useful(self) -> int:
        return LANES * self.size

    @property
    def fetched(self) -> int:
        return self.sectors * SECTOR

    @property
    def efficiency(self) -> float:
        return self.useful / self.fetched


@dataclass(frozen=True, repr=False)
class WarpRead(Shown):
    """Lane i reads `field` of record i. Memory comes in whole 32-byte sectors, wanted or not."""

    field: str
    aos: Fetch
    soa: Fetch


def warp_read(layout: Layout, name: str) -> WarpRead:
    """The cost of reading the field `name`, which may be a path such as `p.x` or `v[2]`."""
    found = [(f.offset, f.size) for f in layout.fields if name in (f.name, f.title)]
    found = found or [
        (c.offset, c.dtype.itemsize) for c in layout.cells(0, layout.itemsize) if c.path == name
    ]
    if not found:
        raise ValueError(f"this struct has no field {name!r}; its fields are {', '.join(layout.names)}")
    offset, size = found[0]
    if not size:
        raise ValueError(f"the field {name!r} has no bytes, so there is nothing to fetch")
    return WarpRead(name, Fetch(offset, size, layout.itemsize), Fetch(0, size, size))
