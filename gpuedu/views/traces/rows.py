"""Rows of cells in fixed columns, wired from row to row: as a picture, and as a table of text."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from gpuedu.stages import Stage
from gpuedu.views.lettering import table, text_width, wrap
from gpuedu.views.palette import IDLE, INK, MUTED, PAPER, RED, RULE, YELLOW, mix, tint
from gpuedu.views.scene import PAGE, SMALLEST_TEXT, Scene
from gpuedu.views.traces.calls import TracedCall, entries
from gpuedu.views.values import stacked

LEFT = 124  # for the rows' labels
ROOM = PAGE - LEFT
LINE, NOTE, DOT = 15, 11, 10  # the heights of a line of text, a footnote, and a row of dots


class Wire(NamedTuple):
    """A line to a cell from `column` of the row above, or of its own row if `sideways`."""

    column: int
    colour: str = RULE
    sideways: bool = False


@dataclass
class Box:
    """A value, a line a field; with no lines, a dot. `covers` is the input positions that it comes from."""

    lines: list[str]
    covers: Container[int] = ()
    fill: str = PAPER
    note: str = ""  # small, under the value
    tag: str = ""  # beside the value
    marked: range = range(0)  # characters of the note to highlight
    fault: str = ""
    group: int | None = None  # neighbours of one group share a box
    wires: list[Wire] = field(default_factory=list)

    @property
    def footnote(self) -> str:
        return self.fault or self.note

    def width(self, size: float) -> float:
        value = max((text_width(line, size, mono=True) for line in self.lines), default=0)
        return 5 + max(value + 6 * len(self.tag), text_width(self.footnote, SMALLEST_TEXT, mono=True))


@dataclass
class BoxRow:
    """What a stage left, by column. `idle` greys the empty columns, and `barrier` rules a line under it."""

    stage: Stage
    label: str
    cells: dict[int, Box]
    detail: str = ""
    gap: float = 26  # above it, for the wires
    idle: bool = False
    barrier: bool = False

    @property
    def dots(self) -> bool:
        return bool(self.cells) and not any(cell.lines for cell in self.cells.values())

    @property
    def height(self) -> float:
        lines = max((len(cell.lines) for cell in self.cells.values()), default=1)
        footnote = NOTE if any(cell.footnote for cell in self.cells.values()) else 0
        return DOT if self.dots else 7 + LINE * lines + footnote


class Diagram(NamedTuple):
    """What there is to say about a call. `panel` draws one stage more closely."""

    summary: str
    rows: list[BoxRow]
    key: str = ""
    panel: Callable[[], Scene | None] = lambda: None


def buffer_row(
    call: TracedCall, stage: Stage, name: str, label: str, tile: int = 0, gap: float = 26
) -> BoxRow:
    """A buffer that has an entry for each item of the input, boxed in tiles."""
    cells = {
        i - call.span.start: Box(stacked(value), (i,), group=i // tile if tile else None)
        for i, value in entries(stage, name, call.span).items()
    }
    return BoxRow(stage, label, cells, gap=gap)


def columns_of(rows: Sequence[BoxRow]) -> int:
    return 1 + max((column for row in rows for column in row.cells), default=0)


def least_width(rows: Sequence[BoxRow], size: float = SMALLEST_TEXT) -> float:
    """The narrowest column that holds every cell."""
    return max((cell.width(size) for row in rows for cell in row.cells.values()), default=0)


def as_text(rows: Sequence[BoxRow]) -> str:
    """A line for each row of values. A bar starts each box after the first."""
    lines = []
    for row in (row for row in rows if not row.dots):
        words = [""] * columns_of(rows)
        for column, cell in row.cells.items():
            value = cell.lines[0] if len(cell.lines) == 1 else f"({', '.join(cell.lines)})"
            before = row.cells.get(column - 1, cell)
            words[column] = f"| {value}" if before.group != cell.group else value
            if cell.tag:
                words[column] += f"_{cell.tag}" if value[-1:].isalpha() else cell.tag
            if cell.footnote:
                words[column] += f"[{cell.footnote}]"
        lines.append([row.label, *words])
    return table(lines, right=tuple(range(1, columns_of(rows) + 1))) if lines else ""


def draw(
    rows: Sequence[BoxRow], item: int | None, numbers: range = range(0), until: int | None = None
) -> Scene:
    """The first `until` rows, under the columns' `numbers`. What `item` goes into stands out."""
    scene, columns = Scene(""), columns_of(rows)
    width = min(ROOM / columns, max(44, least_width(rows, 12) + 6))
    size = next((size for size in (12, 11, 10) if least_width(rows, size) <= width), SMALLEST_TEXT)
    every = 1 + int(text_width(str(numbers.stop), SMALLEST_TEXT, mono=True) + 4) // int(width)
    for column in range(0, len(numbers), every):
        scene.centred(LEFT + (column + 0.5) * width, 5, numbers[column], 9, MUTED)
    y, above = (14.0 if numbers else 0.0), None
    for row in rows[:until]:
        top = y if above is None else y + row.gap
        if row.barrier:
            rule = top + row.height + 5
            scene.line([(LEFT, rule), (LEFT + columns * width, rule)], MUTED, width=0.7, dashed=row.dots)
        _wires(scene, row, above or row, y, top, width, item)
        _label(scene, row, top)
        for column in range(columns if row.idle else 0):
            if column not in row.cells:
                scene.rect(LEFT + column * width + 1, top + 1, width - 2, row.height - 2, IDLE)
        _cells(scene, row, top, width, size, item)
        y, above = top + row.height, row
    return scene


def _label(scene: Scene, row: BoxRow, top: float) -> None:
    names = wrap(row.label, LEFT - 10, 11)[:2]
    lines = [(name, 11, MUTED if row.dots else INK) for name in names]
    if row.detail:
        lines.append((row.detail, 9, MUTED))
    for k, (line, size, colour) in enumerate(lines):
        y = top + row.height / 2 + 13 * (k - (len(lines) - 1) / 2)
        scene.text(LEFT - 10, y, line, size, colour, anchor="end", fit=LEFT - 10)


def _follows(cell: Box | None, item: int | None) -> bool:
    return cell is not None and item is not None and item in cell.covers


def _wires(
    scene: Scene, row: BoxRow, above: BoxRow, y: float, top: float, width: float, item: int | None
) -> None:
    wires = [
        (
            _follows(cell, item) and _follows((row if wire.sideways else above).cells.get(wire.column), item),
            at,
            wire,
        )
        for at, cell in row.cells.items()
        for wire in cell.wires
    ]
    for followed, column, wire in sorted(wires):
        colour = INK if followed else wire.colour if item is None else mix(wire.colour, PAPER, 0.55)
        thick = 2.4 if followed else 1.2
        if wire.sideways:
            ends = [(LEFT + at * width, top + row.height / 2) for at in (wire.column + 1, column)]
            scene.line(ends, colour, width=thick, arrow=True)
        else:
            start, end = (LEFT + (at + 0.5) * width for at in (wire.column, column))
            scene.curve((start, y), (end, top), colour, width=thick)


def _cells(scene: Scene, row: BoxRow, top: float, width: float, size: float, item: int | None) -> None:
    height = row.height
    for column, cell in row.cells.items():
        x, followed = LEFT + column * width, _follows(cell, item)
        if not cell.lines:
            scene.circle(x + width / 2, top + DOT / 2, DOT / 2, YELLOW if followed else cell.fill, INK)
            continue
        fill = tint(RED) if cell.fault else tint(YELLOW, 0.7) if followed else cell.fill
        scene.rect(x, top, width, height, fill, RULE)
        _write(scene, cell, x + width / 2, top, width, height, size, followed)
    for group, run in groupby(sorted(row.cells), lambda column: row.cells[column].group):
        if group is not None:
            columns = list(run)
            scene.rect(
                LEFT + columns[0] * width,
                top,
                (columns[-1] + 1 - columns[0]) * width,
                height,
                None,
                INK,
                width=1.6,
            )
    for column, cell in row.cells.items():
        if cell.fault:
            scene.rect(LEFT + column * width, top, width, height, None, RED, width=2)


def _write(
    scene: Scene, cell: Box, x: float, top: float, width: float, height: float, size: float, bold: bool
) -> None:
    room = width - 3 - 6 * len(cell.tag)
    for k, line in enumerate(cell.lines):
        y = top + 3.5 + LINE * (k + 0.5)
        used = scene.centred(x - 3 * len(cell.tag), y, line, size, bold=bold, fit=room)
        if k == 0:
            scene.text(x - 3 * len(cell.tag) + used / 2 + 0.5, y + 3, cell.tag, 9, bold=True, mono=True)
    y, letter = top + height - 8, text_width("0", SMALLEST_TEXT, mono=True)
    if cell.marked and not cell.fault:
        left = x + (cell.marked.start - len(cell.note) / 2) * letter
        scene.rect(left - 0.5, y - 5.5, len(cell.marked) * letter + 1, 11, PAPER, INK, width=0.7)
    scene.centred(x, y, cell.footnote, 9, mix(INK, MUTED, 0.5), fit=width - 2)
