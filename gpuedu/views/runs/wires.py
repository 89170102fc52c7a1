"""A step of a few threads: the arrays that they read above them, and those that they write below."""

from typing import NamedTuple

from gpuedu.simulator.details import UNWRITTEN
from gpuedu.views.palette import IDLE, INK, MUTED, PAPER, RED, RULE, YELLOW, mix, tint
from gpuedu.views.runs.moments import COLOURS, Moment, Touched
from gpuedu.views.scene import Scene

MOST_COLUMNS = 16  # in one row
MOST_WIRES = 48  # between two rows
LABEL = 62  # the width of the labels on the left
CELL, INDEX, GAP, THREAD = 20, 12, 30, 16  # the heights of a value, its index, the wires and a thread


class _Wire(NamedTuple):
    """One thread's access to one item."""

    thread: int
    item: int
    kind: str
    faulty: bool


class _ThreadRow(NamedTuple):
    """The threads that are drawn, which of them to highlight, and the width of each one's column."""

    threads: list[int]
    faulty: set[int]
    chosen: int | None
    width: float


class _Band(NamedTuple):
    """Some items of one array, and the reads of them or else the writes."""

    array: Touched
    items: list[int]
    reads: bool
    wires: list[_Wire]


def _columns(used: set[int], size: int | None) -> list[int]:
    """All `size` columns if they fit; or else those from the first used to the last, or only those used."""
    if size is not None and size <= MOST_COLUMNS:
        return list(range(size))
    span = range(min(used, default=0), max(used, default=0) + 1)
    return list(span) if len(span) <= MOST_COLUMNS else sorted(used)


def _bands(moment: Moment, array: Touched) -> list[_Band]:
    items = _columns({place[0] for place in array.uses}, array.shape[0] if array.shape else None)
    wires = sorted(
        {
            _Wire(use.thread, place[0], use.kind, use[:4] in moment.faulty_uses)
            for place, uses in array.uses.items()
            for use in uses
        }
    )
    bands = [
        _Band(array, items, reads, [w for w in wires if (w.kind == "read") == reads])
        for reads in (True, False)
    ]
    return [band for band in bands if band.wires] or bands[1:]


def picture(moment: Moment, chosen: int | None, room: float) -> Scene | None:
    """The step, with the thread `chosen` highlighted. None if it is too large, or has more than one dimension."""
    if len(moment.inspector.block) > 1 or any(len(array.shape or ()) > 1 for array in moment.arrays):
        return None
    active = {use.thread for array in moment.arrays for uses in array.uses.values() for use in uses}
    threads = _columns(active | moment.faulty_threads, moment.inspector.block[0])
    if len(threads) > MOST_COLUMNS:
        return None
    bands = [band for array in moment.arrays for band in _bands(moment, array)]
    if any(len(band.items) > MOST_COLUMNS or len(band.wires) > MOST_WIRES for band in bands):
        return None
    if any(not band.array.uses and band.array.shape and band.array.shape[0] > MOST_COLUMNS for band in bands):
        return None
    width = min(44, (room - LABEL) / max(len(threads), *(len(band.items) for band in bands), 1))
    return _stacked(bands, _ThreadRow(threads, moment.faulty_threads, chosen, width))


def _stacked(bands: list[_Band], row: _ThreadRow) -> Scene:
    """From the top down: the arrays that are read, those that are written, and those that are not used."""
    scene, y = Scene(""), 0.0
    reads = [band for band in bands if band.wires and band.reads]
    writes = [band for band in bands if band.wires and not band.reads]
    for band in reads:
        _draw_items(scene, y + INDEX, band, row.width)
        _draw_wires(scene, y + INDEX + CELL, band, row)
        y += INDEX + CELL + GAP
        if band is not reads[-1] or not writes:  # the last read shares its threads with the first write
            _draw_threads(scene, y, row, {wire.thread for wire in band.wires})
            y += THREAD + 8
    for band in writes:
        joined = reads[-1].wires if reads and band is writes[0] else []
        _draw_threads(scene, y, row, {wire.thread for wire in band.wires + joined})
        _draw_wires(scene, y + THREAD, band, row)
        _draw_items(scene, y + THREAD + GAP, band, row.width)
        y += THREAD + GAP + CELL + INDEX + 8
    if not reads and not writes:
        _draw_threads(scene, y, row, set())
        y += THREAD + 8
    for band in bands:
        if not band.wires:
            _draw_items(scene, y, band, row.width)
            y += CELL + INDEX + 6
    return scene


def _draw_threads(scene: Scene, top: float, row: _ThreadRow, busy: set[int]) -> None:
    """Draw a hexagon for each thread. Those that are not `busy` are grey."""
    half, middle = min(row.width / 2 - 1, 17), top + THREAD / 2
    scene.text(LABEL - 6, middle, "threads", 10, MUTED, anchor="end")
    for column, thread in enumerate(row.threads):
        fill, outline, ink = (PAPER, MUTED, INK) if thread in busy else (IDLE, None, MUTED)
        if thread in row.faulty:
            fill, outline = tint(RED), RED
        if thread == row.chosen:
            fill = tint(YELLOW, 0.7)
        x = LABEL + (column + 0.5) * row.width
        corners = [(x - half, middle), (x - half + 4, top), (x + half - 4, top), (x + half, middle)]
        corners += [(x + half - 4, top + THREAD), (x - half + 4, top + THREAD)]
        scene.polygon(corners, fill, outline)
        scene.centred(x, middle, f"t{thread}", 10, ink, fit=row.width)


def _draw_wires(scene: Scene, top: float, band: _Band, row: _ThreadRow) -> None:
    """Draw an arrow for each access. The faults, and then the chosen thread's arrows, lie over the others."""
    for wire in sorted(band.wires, key=lambda wire: (wire.thread == row.chosen, wire.faulty)):
        columns = band.items.index(wire.item), row.threads.index(wire.thread)
        ends = [LABEL + (column + 0.5) * row.width for column in columns]
        start, end = ends if band.reads else ends[::-1]
        colour = RED if wire.faulty else COLOURS[wire.kind]
        if row.chosen not in (None, wire.thread):
            colour = mix(colour, PAPER, 0.7)
        thick = 1.8 if wire.faulty or wire.thread == row.chosen else 1
        scene.line([(start, top), (end, top + GAP)], colour, width=thick, arrow=True)


def _draw_items(scene: Scene, y: float, band: _Band, width: float) -> None:
    """Draw a row of values, with their indices on the side that has no wires."""
    scene.text(LABEL - 6, y + CELL / 2, band.array.name, 11, anchor="end", mono=True, fit=LABEL - 6)
    kinds = {wire.item: wire.kind for wire in band.wires}
    faults = {wire.item for wire in band.wires if wire.faulty}
    for column, item in enumerate(band.items):
        x, text = LABEL + column * width, band.array.text((item,), at_start=band.reads)
        if text == UNWRITTEN:
            scene.rect(x, y, width, CELL, None, RULE, hatch=RULE)
        else:
            scene.cell(x, y, width, CELL, text, tint(COLOURS[kinds[item]]) if item in kinds else PAPER)
        label = f"[{item}]" if len(f"[{item}]") * 5.5 <= width else item
        scene.centred(x + width / 2, y - 7 if band.reads else y + CELL + 7, label, 9, MUTED, fit=width)
    for item in sorted(faults):
        scene.rect(LABEL + band.items.index(item) * width, y, width, CELL, None, RED, width=2)
