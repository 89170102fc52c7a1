"""Draw the bytes of an array of structs, 16 to a row: fields in colour, padding hatched, records outlined."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

import numpy as np

from gpuedu.memory.items import family
from gpuedu.memory.layouts import Layout, Piece
from gpuedu.views.lettering import count, text_width
from gpuedu.views.palette import INK, MUTED, PAPER, RED, RULE, hue, tint
from gpuedu.views.scene import SMALLEST_TEXT, Scene

ROW = 16  # bytes
BYTE = 44  # pixels
WIDTH = ROW * BYTE
LINE = 15
MOST_LANES = 4  # overlapping fields that are drawn, one above the other


def type_name(base: np.dtype | Layout, shape: tuple[int, ...] = ()) -> str:
    """'float32[3]', 'float4', 'S8'."""
    if isinstance(base, Layout):
        name = base.name or "struct"
    else:
        name = base.str[1:] if family(base) in "SUV" else base.name
        name += {">": " big-endian"}.get(base.str[0], "")
    return name + "".join(f"[{length}]" for length in shape)


def value_text(value: object) -> str:
    """A cell's value, as short as it can be written without changing it."""
    if value is None:
        return "?"
    if isinstance(value, bytes | np.void):
        return repr(value.tobytes() if isinstance(value, np.void) else bytes(value))
    return repr(value) if isinstance(value, str) else str(value).strip("()")


def x_of(offset: int) -> float:
    """The left edge of a byte."""
    return offset % ROW * BYTE


def stretches(offsets: Sequence[int]) -> Iterator[range]:
    """Ascending numbers as runs of neighbours."""
    for _, run in groupby(enumerate(offsets), key=lambda pair: pair[1] - pair[0]):
        numbers = [number for _, number in run]
        yield range(numbers[0], numbers[-1] + 1)


def ruler(scene: Scene, y: float, size: int = ROW) -> float:
    """Number the columns. Returns the y under the numbers."""
    for column in range(min(size, ROW)):
        scene.centred(x_of(column) + BYTE / 2, y + 6, f"+{column}", 10, MUTED)
    return y + 16


def fold(scene: Scene, y: float, skipped: range, what: str = "") -> float:
    """Stand in for rows that are left out. Returns the y below."""
    label = f"⋮  {count(len(skipped), 'more byte')}{what}"
    scene.text(WIDTH / 2, y + 11, label, 11, MUTED, anchor="middle", fit=WIDTH)
    return y + 22


def strip(
    scene: Scene,
    y: float,
    layout: Layout,
    span: range,
    data: bytes = b"",
    *,
    compact: bool = False,
    colour: Callable[[Piece], str] = lambda cell: hue(cell.member),
    faulty: Callable[[Piece], bool] = lambda cell: False,
    with_bytes: bool = True,
) -> float:
    """Draw the bytes `span`, which lie in one row, with the values in `data`. Returns the y below."""
    cells = sorted(layout.cells(span.start, span.stop), key=lambda cell: cell.offset)
    lanes = _lanes(cells)
    lines = (1 if compact else 2) + bool(data)
    height = lines * LINE + (5 if compact and data else 8)
    bottom = y + height * len(lanes)

    used = {offset for cell in cells for offset in _overlap(cell, span)}
    for _, gap in groupby((b for b in span if b not in used), key=lambda b: b // layout.itemsize):
        for run in stretches(list(gap)):
            _padding(scene, x_of(run.start), y, len(run) * BYTE, bottom - y)
    for lane, members in enumerate(lanes):
        for cell in members:
            for half in cell.halves():
                if part := _overlap(half, span):
                    box = (x_of(part.start), y + lane * height, len(part) * BYTE, height)
                    scene.rect(*box, tint(colour(cell)), MUTED, width=0.75)
                    _caption(scene, box, half, _is_main(half, part), data, compact)
    if data and with_bytes:
        _byte_values(scene, bottom, span, data, used)
        bottom += LINE
    _outline(scene, y, bottom, span, layout.itemsize)
    for lane, members in enumerate(lanes):
        for cell in filter(faulty, members):
            part = _overlap(cell, span)
            x, top = x_of(part.start) + 2, y + lane * height + 2
            scene.rect(x, top, len(part) * BYTE - 4, height - 4, None, RED, width=2)
    return bottom


def _byte_values(scene: Scene, y: float, span: range, data: bytes, used: set[int]) -> None:
    """Draw each byte in hexadecimal. Those that no field has `used` are grey."""
    for offset in span:
        byte = f"{data[offset]:02x}" if offset < len(data) else ""
        scene.cell(x_of(offset), y, BYTE, LINE, byte, PAPER, size=10, colour=INK if offset in used else MUTED)


def _overlap(cell: Piece, span: range) -> range:
    return range(max(cell.offset, span.start), min(cell.end, span.stop))


def _is_main(cell: Piece, part: range) -> bool:
    """Of a cell that runs over two rows or more, whether this is the first of its widest parts."""
    first = min(cell.end, (cell.offset // ROW + 1) * ROW) - cell.offset
    second = min(ROW, cell.dtype.itemsize - first)
    return part.start == (cell.offset if first >= second else cell.offset + first)


def _lanes(cells: list[Piece]) -> list[list[Piece]]:
    """Cells in rows of their own where they overlap, as the members of a union do."""
    lanes: list[list[Piece]] = [[]]
    for cell in cells:
        free = next((lane for lane in lanes if not lane or lane[-1].end <= cell.offset), None)
        if free is not None:
            free.append(cell)
        elif len(lanes) < MOST_LANES:
            lanes.append([cell])
    return lanes


def _padding(scene: Scene, x: float, y: float, w: float, h: float) -> None:
    scene.rect(x, y, w, h, PAPER, MUTED, width=0.75, hatch=RULE)
    label = "padding" if w > BYTE else "pad"
    room = text_width(label, 10) + 6
    scene.rect(x + (w - room) / 2, y + h / 2 - 7, room, 14, PAPER)
    scene.text(x + w / 2, y + h / 2, label, 10, MUTED, anchor="middle")


def _caption(
    scene: Scene, box: tuple[float, float, float, float], cell: Piece, main: bool, data: bytes, compact: bool
) -> None:
    x, y, w, h = box
    x, y, room = x + w / 2, y + (h % LINE + LINE) / 2, w - 4
    path = _abridged(cell.path, room)
    if not main:
        scene.text(
            x, box[1] + box[3] / 2, f"part of {path}" if w > BYTE else path, 11, anchor="middle", fit=room
        )
        return
    kind = type_name(cell.dtype)
    if compact and text_width(f"{path}: {kind}", 11, bold=True) <= room:
        path = f"{path}: {kind}"
    scene.text(x, y, path, 11 if compact else 12, anchor="middle", bold=True, fit=room)
    if not compact:
        y += LINE
        scene.text(x, y, kind, 10, anchor="middle", fit=room)
    if data:
        scene.centred(x, y + LINE, value_text(cell.value(data))[:200], 12, fit=room)


def _abridged(path: str, room: float) -> str:
    """As much of a path as fits, keeping its end, which is what tells neighbours apart."""
    last = path.rpartition(".")[2]
    ends = [f"{last[:keep]}…{last[-3:]}" for keep in range(min(len(last) - 4, 80), -1, -1)]
    options = [path, f".{last}", last, *([last[last.rindex("[") :]] if "[" in last else []), *ends]
    return next((option for option in options if text_width(option, SMALLEST_TEXT, bold=True) <= room), last)


def _outline(scene: Scene, top: float, bottom: float, span: range, itemsize: int) -> None:
    """A heavy bar where one record ends and the next begins."""
    for edge in range(-(-span.start // itemsize) * itemsize, span.stop + 1, itemsize):
        x = (edge - span.start) * BYTE + x_of(span.start)
        scene.line([(x, top), (x, bottom)], INK, width=3)


def records_label(span: range, itemsize: int) -> str:
    """Which records the bytes `span` belong to."""
    first, last = span.start // itemsize, (span.stop - 1) // itemsize
    return (
        f"record {first}" if first == last else f"records {first}{', ' if last == first + 1 else '–'}{last}"
    )
