"""Strides: each operand's logical grid over its flat storage, with one index followed to its offset."""

from itertools import product
from typing import TYPE_CHECKING

from gpuedu.memory.strides import Operand, Strides
from gpuedu.views.lettering import count, text_width
from gpuedu.views.palette import BLUE, IDLE, INK, MUTED, ORANGE, PAPER, RULE, tint
from gpuedu.views.scene import Point, Scene

if TYPE_CHECKING:
    from gpuedu.views.widgets import Explorer

WIDTH = 780
HEIGHT = 22  # of a cell
MOST_ROWS = 6
MOST_OPERANDS = 4
MOST_CELLS = 390  # of storage drawn one by one
FOLLOWED, SAME_ROW, OTHER = tint(ORANGE, 0.75), tint(BLUE, 0.45), IDLE


def _title(view: Strides) -> str:
    what = (
        f"Shape {view.shape}"
        if len(view.operands) == 1
        else f"{len(view.operands)} operands, broadcast to {view.shape}"
    )
    return f"{what}: no items" if view.index is None else f"{what}: following index {view.index}"


def _facts(operand: Operand, view: Strides) -> list[str]:
    """An operand in words: its strides, its order and size, and the sum that finds the index."""
    wide = operand.broadcast(view.shape)
    in_items = operand.unit == operand.dtype.itemsize
    strides = (
        f"strides {operand.strides} in items, {operand.byte_strides} in bytes"
        if in_items
        else f"strides {operand.strides} in bytes"
    )
    kind = "struct" if operand.dtype.names else operand.dtype.name
    first = f"{kind}, shape {operand.shape}, {strides}"
    if wide.shape != operand.shape:
        first += f"; broadcast to strides {wide.strides}"
    order = (
        f"permutation {operand.permutation}, inverse {operand.inverse}; " if len(operand.shape) > 1 else ""
    )
    stored = f"{operand.storage:,}" if in_items else count(operand.storage, "byte")
    second = f"{order}{count(wide.size, 'item')} over a storage of {stored}; "
    second += "contiguous" if wide.contiguous else "not contiguous"
    if view.index is None:
        return [first, second]
    terms = [f"{i}×{s}" if s >= 0 else f"{i}×({s})" for i, s in zip(view.index, wide.strides, strict=True)]
    terms = [f"start {wide.start}", *terms] if wide.start or not terms else terms
    offset = wide.offset(view.index)
    where = f", byte {offset * wide.unit}" if in_items else " bytes"
    return [first, second, f"offset = {' + '.join(terms)} = {offset}{where}"]


def text(view: Strides) -> str:
    lines = [_title(view)]
    for number, operand in enumerate(view.operands):
        first, *others = _facts(operand, view)
        lines += [
            f"operand {number}: {first}" if len(view.operands) > 1 else f"  {first}",
            *(f"  {line}" for line in others),
        ]
    return "\n".join(lines)


def picture(view: Strides) -> Scene:
    told = ". ".join(map(str.strip, text(view).splitlines()))
    scene = Scene(f"The logical grid of each array over its flat storage. {told}.")
    y = scene.heading(
        _title(view), "Each cell of the grid shows the offset at which its item is stored.", WIDTH
    )
    unused = False
    for number, operand in enumerate(view.operands[:MOST_OPERANDS]):
        first, second, *sums = _facts(operand, view)
        if len(view.operands) > 1:
            scene.line([(0, y), (WIDTH, y)], RULE)
            first, y = f"Operand {number}: {first}", y + 6
        y = scene.paragraph(0, y, f"{first}\n{second}", WIDTH) + 8
        if view.index is not None:
            wide = operand.broadcast(view.shape)
            y, tail, fills = _grid(scene, y, wide, view.index)
            y, hatched = _storage(scene, y + 26, wide, fills, tail, wide.offset(view.index))
            y = scene.paragraph(0, y + 2, sums[0], WIDTH, bold=True) + 4
            unused |= hatched
    if len(view.operands) > MOST_OPERANDS:
        y = scene.paragraph(
            0,
            y,
            f"… and {len(view.operands) - MOST_OPERANDS} more: print this to see them all.",
            colour=MUTED,
        )
    if view.index is not None:
        key = [
            ("the index", FOLLOWED),
            ("its neighbours along the last axis", SAME_ROW),
            ("other items", OTHER),
        ]
        scene.legend(0, y, [*key, ("stored, but not in this view", None)] if unused else key)
    return scene


def _around(index: int, length: int, most: int) -> range:
    """The page of at most `most` positions that holds `index`."""
    start = max(0, min(index // most * most, length - most))
    return range(start, min(length, start + most))


def _grid(
    scene: Scene, y: float, operand: Operand, index: tuple[int, ...]
) -> tuple[float, Point, dict[int, str]]:
    """The last three axes as panels of rows and columns.

    Returns the bottom, the point under the followed cell, and the colour of each offset in its row.
    """
    rank = len(index)
    *_, depth, rows, columns = (1, 1, 1, *operand.shape)
    *_, panel_at, row_at, column_at = (0, 0, 0, *index)
    cell = max(30, text_width(str(max(operand.storage, columns)), 11, mono=True) + 8)
    gutter = text_width(str(rows), 10, mono=True) + 18 if rank > 1 else 0
    shown_columns = _around(column_at, columns, int((WIDTH - gutter) // cell))
    shown_rows = _around(row_at, rows, MOST_ROWS)
    lead = "".join(f"{i}, " for i in index[:-3]) if rank <= 6 else "…, "
    label_width = text_width(f"[{lead}{depth}, :, :]", 10, mono=True) if rank > 2 else 0
    pitch = gutter + max(len(shown_columns) * cell, label_width)
    shown_panels = _around(panel_at, depth, max(1, int(WIDTH // pitch)))

    top = y + (30 if rank > 2 else 14)
    bottom = top + len(shown_rows) * HEIGHT
    fills, followed = {}, (0.0, 0.0)
    for p, panel in enumerate(shown_panels):
        left = p * pitch + max(gutter - 10, 0)
        if rank > 2:
            scene.text(left, y + 6, f"[{lead}{panel}, :, :]", 10, mono=True)
        for c, column in enumerate(shown_columns if rank else ()):
            scene.centred(left + (c + 0.5) * cell, top - 8, column, 10, MUTED)
        for r, row in enumerate(shown_rows):
            if rank > 1:
                scene.text(left - 5, top + (r + 0.5) * HEIGHT, row, 10, MUTED, anchor="end", mono=True)
            for c, column in enumerate(shown_columns):
                offset = operand.offset((*index[:-3], *(panel, row, column)[max(0, 3 - rank) :]))
                fill = OTHER
                if (panel, row) == (panel_at, row_at):
                    fill = fills[offset] = SAME_ROW
                    if column == column_at:
                        fill, followed = FOLLOWED, (left + c * cell, top + r * HEIGHT)
                scene.cell(left + c * cell, top + r * HEIGHT, cell, HEIGHT, offset, fill, size=11)
    fills[operand.offset(index)] = FOLLOWED
    x, y = followed
    scene.rect(x, y, cell, HEIGHT, None, INK, width=2)
    # The wire leaves along the cell's edge, so that it crosses no number.
    scene.line([(x + cell, y + HEIGHT), (x + cell, bottom)], INK, width=1.5)
    if len(shown_panels) * len(shown_rows) * len(shown_columns) < operand.size:
        scene.text(WIDTH, bottom + 10, "only the part near the index is drawn", 10, MUTED, anchor="end")
    return bottom, (x + cell, bottom), fills


def _touched(operand: Operand) -> set[int]:
    """Every offset that the view uses."""
    offsets = {operand.start}
    for length, stride in zip(operand.shape, operand.strides, strict=True):
        offsets = {offset + i * stride for offset, i in product(offsets, range(length if stride else 1))}
    return offsets


def _storage(
    scene: Scene, y: float, operand: Operand, fills: dict[int, str], tail: Point, offset: int
) -> tuple[float, bool]:
    """The flat storage, and a wire from `tail` to `offset`. Returns its bottom, and if any is hatched."""
    size, span = operand.storage, operand.dtype.itemsize // operand.unit
    cell = min(30, WIDTH / size)
    hatched = False
    numbered = cell >= text_width(str(size - 1), 9, mono=True) + 3 and span == 1
    if size <= MOST_CELLS:
        touched = _touched(operand)
        hatched = len(touched) * span < size
        scene.rect(0, y, size * cell, HEIGHT, PAPER, RULE, hatch=RULE if hatched else None)
        for at in sorted(touched - {offset}):
            scene.cell(
                at * cell,
                y,
                span * cell,
                HEIGHT,
                at if numbered else "",
                fills.get(at, OTHER),
                RULE if span * cell >= 5 else None,
                size=11,
            )
    else:
        scene.rect(0, y, WIDTH, HEIGHT, OTHER, RULE)
        for at in fills:
            scene.rect(at * cell, y, max(2, span * cell), HEIGHT, SAME_ROW)
    width = max(5, span * cell)
    x = (offset + span / 2) * cell
    scene.cell(
        x - width / 2,
        y,
        width,
        HEIGHT,
        offset if numbered else "",
        FOLLOWED,
        INK,
        size=11,
        width=2 if width > 8 else 1,
    )
    scene.curve(tail, (x, y - 8), INK, width=1.5)
    scene.line([(x, y - 8), (x, y - 1)], INK, width=1.5, arrow=True)
    scene.text(0, y + HEIGHT + 9, "storage" if numbered else "storage, from 0", 10, MUTED)
    if not numbered:
        scene.text(max(size * cell, 150), y + HEIGHT + 9, f"to {size - 1:,}", 10, MUTED, anchor="end")
    return y + HEIGHT + 14, hatched


def explore(view: Strides) -> "Explorer":
    from gpuedu.views.memory.strides_explorer import StridesExplorer

    return StridesExplorer(view, picture)
