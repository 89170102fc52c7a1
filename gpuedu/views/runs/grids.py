"""A step of many threads, or of two dimensions: the block as a grid of threads, and each array as a tile."""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np

from gpuedu.simulator.details import UNWRITTEN
from gpuedu.simulator.geometry import WARP
from gpuedu.views.lettering import count, text_width
from gpuedu.views.palette import IDLE, INK, MUTED, PAPER, RED, RULE, SKY, YELLOW, tint
from gpuedu.views.runs.moments import COLOURS, Moment, Place, Touched
from gpuedu.views.scene import Scene

LABEL = 36  # the width of the row labels
TITLE, HEADER = 16, 11  # the heights of a panel's title and of its column numbers
LINE, TAGGED = 15, 25  # the height of a cell with a value, and with a thread under it too
ROW = 16  # a 1-D array is drawn with this many items in each row
MOST_MAPPED = 4096  # items in a map of a whole tile
LEAST_HEIGHT = 76  # of an array's panel

Spot = tuple[int, int]  # a row and a column


def picture(moment: Moment, chosen: int | None, room: float, height: float) -> Scene:
    scene = Scene("")
    y = _threads(scene, moment, chosen, room, min(height / 4, 110)) + 8
    shelves: list[list[_Tile]] = []  # two narrow arrays stand side by side
    for tile in (_Tile(array, chosen) for array in moment.arrays):
        if shelves and len(shelves[-1]) == 1 and tile.width + shelves[-1][0].width + 8 <= room:
            shelves[-1].append(tile)
        else:
            shelves.append([tile])
    needs = [max(tile.height for tile in shelf) + 8 for shelf in shelves]
    for number, shelf in enumerate(shelves):
        left, later = height - y, needs[number + 1 :]
        if number and left < min(LEAST_HEIGHT, needs[number]):
            names = ", ".join(tile.array.name for rest in shelves[number:] for tile in rest)
            scene.text(0, y + 6, f"Not drawn: {names}", 10, MUTED, fit=room)
            break
        # An array takes what the later ones do not need. If room is short, the earlier ones come first.
        least = min(needs[number], max(left / 2, left - sum(min(need, LEAST_HEIGHT + 8) for need in later)))
        share = max(left - sum(later), least, min(LEAST_HEIGHT + 8, needs[number])) - 8
        x, spare = 0.0, (room - sum(tile.width for tile in shelf) - 8 * (len(shelf) - 1)) / len(shelf)
        for tile in shelf:
            scene.place(tile.picture(tile.width + spare, share), x, y)
            x += tile.width + spare + 8
        y = scene.bounds()[3] + 8
    return scene


def _threads(scene: Scene, moment: Moment, chosen: int | None, room: float, height: float) -> float:
    """The block in its own shape; or, if it has one dimension, a warp to a row."""
    size = moment.inspector.block
    threads, across = math.prod(size), size[0] if len(size) > 1 else min(size[0], WARP)
    down, busy = -(-threads // across), {use.thread for use in moment.detail.uses}
    shape = f"{' × '.join(map(str, size))} threads" if len(size) > 1 else count(threads, "thread")
    if len(size) > 1:
        shape += ", x across and y down"
    elif down > 1:
        shape += ", one warp in each row"
    if not moment.detail.complete:
        shape += ". The step is too long to record in full."
    elif len(busy) < threads:
        shape += ". Those in grey used no memory."
    scene.text(0, 6, shape, 10, MUTED, fit=room)
    tall = min(LINE, (height - TITLE) / down)
    narrowest = 13 if len(size) == 1 else 0
    wide = min(30 if tall >= 11 else max(tall, narrowest), (room - LABEL) / across)
    numbered = tall >= 11 and text_width(f"t{threads - 1}", 9, mono=True) + 2 <= wide
    for thread in range(threads):
        x, y = LABEL + thread % across * wide, TITLE + thread // across * tall
        fill = (
            tint(RED, 0.45 if numbered else 1)
            if thread in moment.faulty_threads
            else tint(SKY, 0.5)
            if thread in busy
            else IDLE
        )
        scene.rect(
            x,
            y,
            wide,
            tall,
            tint(YELLOW, 0.7) if thread == chosen else fill,
            PAPER if tall > 4 else None,
            width=0.6,
        )
        if numbered:
            scene.centred(x + wide / 2, y + tall / 2, f"t{thread}", 9)
    for row in range(0, 0 if numbered else down, math.ceil(11 / tall)):
        scene.text(
            LABEL - 4, TITLE + (row + 0.5) * tall, f"t{row * across}", 9, MUTED, anchor="end", mono=True
        )
    if chosen is not None:
        scene.rect(
            LABEL + chosen % across * wide, TITLE + chosen // across * tall, wide, tall, None, INK, width=1.5
        )
    return TITLE + down * tall


class _Tile:
    """An array as rows and columns. A 1-D array is wrapped, and further leading axes are stacked as rows."""

    def __init__(self, array: Touched, chosen: int | None) -> None:
        self.array, self.chosen, shape = array, chosen, array.shape or ()
        self.flat = len(shape) < 2
        self.across = ROW if self.flat else shape[-1]
        self.size = math.prod(shape) if array.shape is not None else None
        spots = [self._spot(place) for place in array.uses]
        self.rows: Sequence[int] = sorted({row for row, _ in spots})
        self.columns: Sequence[int] = sorted({column for _, column in spots})
        # Of a shared or a small array, show what was not touched too.
        if self.size is not None and (array.after is not None or self.size <= 64):
            self.rows, self.columns = range(-(-self.size // self.across)), range(min(self.across, self.size))
        self.own = {place for place, uses in array.uses.items() if any(use.thread == chosen for use in uses)}
        self.focus = self._spot(
            min(self.own or array.faults or array.uses, default=(0,) * max(len(shape), 1))
        )
        near = product(_around(self.rows, self.focus[0], 16), _around(self.columns, self.focus[1], 16))
        texts = [array.text(place) for spot in near if (place := self._place(*spot)) is not None]
        texts += map(self._column_label, self.columns[-1:])
        self.wide = min(90, max(22, 6 + 5.5 * max(map(len, texts), default=0)))  # of a cell
        self.width = LABEL + len(self.columns) * self.wide
        self.height = TITLE + HEADER + len(self.rows) * LINE

    def _spot(self, place: Place) -> Spot:
        if self.flat or self.array.shape is None:
            return divmod(place[0], ROW)
        return int(np.ravel_multi_index(place[:-1], self.array.shape[:-1], mode="clip")), place[-1]

    def _place(self, row: int, column: int) -> Place | None:
        """The index at a spot; None past the end of a wrapped array."""
        if self.flat or self.array.shape is None:
            return (row * ROW + column,) if self.size is None or row * ROW + column < self.size else None
        return (*map(int, np.unravel_index(row, self.array.shape[:-1])), column)

    def _kinds(self, place: Place) -> list[str]:
        return [kind for kind in COLOURS if any(use.kind == kind for use in self.array.uses.get(place, ()))]

    def picture(self, room: float, height: float) -> Scene:
        """All the values if they fit. Otherwise a map of the tile, beside the values of a part of it."""
        scene, array = Scene(""), self.array
        used = scene.text(0, 6, array.name, 11, mono=True, bold=True, fit=room / 3)
        notes = [] if array.after is None else ["shared"]
        if array.shape:
            noun = " item" if array.shape == (1,) else " items"
            notes.append(" × ".join(f"{n:,}" for n in array.shape) + noun)
        scene.text(
            used + 8, 6, ", ".join([*notes, f"{len(array.uses):,} used"]), 10, MUTED, fit=room - used - 8
        )
        if not self.rows or not self.columns:
            return scene
        focus, wide = self.focus, self.wide
        height -= TITLE + HEADER
        if len(self.rows) * LINE <= height and len(self.columns) * wide <= room - LABEL:
            wide = min(max(wide, 40), (room - LABEL) / len(self.columns))
            self._values(
                scene, 0, self.rows, self.columns, wide, TAGGED if len(self.rows) * TAGGED <= height else LINE
            )
            return scene
        all_columns = _around(self.columns, focus[1], 64)
        all_rows = _around(self.rows, focus[0], min(MOST_MAPPED // len(all_columns), int(height / 2)))
        side = min(8, (height + HEADER) / len(all_rows), 130 / len(all_columns))
        left = len(all_columns) * side + 4
        rows = _around(self.rows, focus[0], max(1, int(height // LINE)))
        columns = _around(self.columns, focus[1], max(1, int((room - left - LABEL) // wide)))
        self._map(scene, all_rows, all_columns, side)
        corner = (all_columns.index(columns[0]) * side, TITLE + all_rows.index(rows[0]) * side)
        scene.rect(*corner, len(columns) * side, len(rows) * side, None, INK)
        self._values(scene, left, rows, columns, wide, LINE)
        return scene

    def _column_label(self, column: int) -> str:
        return f"+{column}" if self.flat and list(self.rows[-1:]) != [0] else str(column)

    def _map(self, scene: Scene, rows: Sequence[int], columns: Sequence[int], side: float) -> None:
        scene.rect(0, TITLE, len(columns) * side, len(rows) * side, IDLE)
        for r, row in enumerate(rows):
            for c, column in enumerate(columns):
                if (place := self._place(row, column)) in self.array.uses:
                    fill = RED if place in self.array.faults else tint(COLOURS[self._kinds(place)[-1]], 0.6)
                    scene.rect(c * side, TITLE + r * side, side, side, INK if place in self.own else fill)

    def _values(
        self, scene: Scene, left: float, rows: Sequence[int], columns: Sequence[int], wide: float, tall: float
    ) -> None:
        left, top, frames = left + LABEL, TITLE + HEADER, []
        for c, column in enumerate(columns):
            scene.centred(left + (c + 0.5) * wide, top - 6, self._column_label(column), 9, MUTED)
        for r, row in enumerate(rows):
            first = self._place(row, 0) or ()
            label = ",".join(map(str, first if self.flat else first[:-1]))
            if list(self.rows) != [0] or not self.flat:
                label = f"[{label}]" if len(label) < 5 else label
                scene.text(
                    left - 3, top + (r + 0.5) * tall, label, 9, MUTED, anchor="end", mono=True, fit=LABEL
                )
            for c, column in enumerate(columns):
                if (place := self._place(row, column)) is not None:
                    self._cell(scene, left + c * wide, top + r * tall, wide, tall, place)
                    if place in self.own or place in self.array.faults:
                        frames.append((place in self.own, left + c * wide, top + r * tall))
        for own, x, y in sorted(frames):
            scene.rect(x, y, wide, tall, None, INK if own else RED, width=2 if own else 1.4)

    def _cell(self, scene: Scene, x: float, y: float, wide: float, tall: float, place: Place) -> None:
        kinds, text = self._kinds(place), self.array.text(place)
        for i, kind in enumerate(kinds):
            scene.rect(x + i * wide / len(kinds), y, wide / len(kinds), tall, tint(COLOURS[kind]))
        scene.rect(x, y, wide, tall, None, RULE, hatch=RULE if text == UNWRITTEN else None)
        tagged = tall == TAGGED and bool(kinds)
        if text != UNWRITTEN:
            scene.centred(x + wide / 2, y + (8 if tagged else tall / 2), text, 11, fit=wide - 5)
        if tagged:
            threads = sorted({use.thread for use in self.array.uses[place]})
            tag = "t" + ",".join(map(str, threads[:4])) + ("+" if len(threads) > 4 else "")
            if len(threads) > 1 and text_width(tag, 9, mono=True) > wide:
                tag = f"t{threads[0]}+"
            scene.centred(x + wide / 2, y + 19, tag, 9, MUTED, fit=wide)


def _around(numbers: Sequence[int], wanted: int, most: int) -> Sequence[int]:
    """At most `most` neighbours among `numbers`, with `wanted` near their middle."""
    at = numbers.index(wanted) if wanted in numbers else 0
    start = max(0, min(at - most // 2, len(numbers) - most))
    return numbers[start : start + most]
