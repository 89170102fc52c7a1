"""A radix sort: a row a pass, the keys' ordered bits, and one pass from its digits to its scatter."""

from dataclasses import replace
from statistics import mode

import numpy as np

from gpuedu.memory.items import family
from gpuedu.stages import Stage
from gpuedu.views.lettering import count, table, text_width
from gpuedu.views.palette import IDLE, INK, MUTED, ORANGE, RULE, hue, tint
from gpuedu.views.scene import PAGE, Scene
from gpuedu.views.traces import rows, sorts
from gpuedu.views.traces.calls import TracedCall, entries, entry, tiling
from gpuedu.views.traces.rows import LEFT, BoxRow, Diagram, Wire, buffer_row
from gpuedu.views.values import brief, stretch

MOST_KEYS = 8  # in the table of bits
MOST_COUNTS = 32  # in the histogram
BAR = 18


def _active(stage: Stage) -> range:
    return range(stage.info["shift"], stage.info["shift"] + stage.info["width"])


def diagram(call: TracedCall) -> Diagram:
    passes = call.of_kind("scatter")
    overview, key = sorts.rows_of(call, [call.stages[0], *passes])
    for row in overview[1:]:
        row.detail = row.detail or f"by bits {stretch(_active(row.stage))}"
        row.gap = 8 if call.item is None else 16
        for cell in row.cells.values():  # a pass moves nearly every item, so all the lines would be a tangle
            cell.wires = cell.wires if call.item in cell.covers else []
    key = key.replace(sorts.LINES, "Darker items end up later.")
    tile, bits = passes[0].info["tile"], passes[0].info["width"]
    summary = f"{count(len(passes), 'pass', 'passes')} of {count(bits, 'bit')}, the lowest first, "
    summary += f"over {tiling(call, tile)}."
    if "segments" in call.stages[0].arrays:
        summary += " The last passes sort by each key's line."
    return Diagram(summary, overview, key, lambda: _panel(call))


def _panel(call: TracedCall) -> Scene | None:
    """The stage in focus; or else the bits, where they differ from the keys', and the first pass."""
    if call.focus is None:
        bits = _bits(call, call.of_kind("bits")[0], always=False)
        first = _pass(call, call.of_kind("count")[0])
        if bits is None:
            return first
        bits.alt += f"\n{first.alt}"
        bits.place(first, 0, bits.bounds()[3] + 18)
        return bits
    if call.focus.kind == "bits":
        return _bits(call, call.focus, always=True)
    counted = [stage for stage in call.of_kind("count") if call.reached(stage)]
    return _pass(call, counted[-1]) if counted else None


def _keys_before(call: TracedCall, stage: Stage) -> Stage:
    return [own for own in call.stages[: call.stages.index(stage)] if "keys" in own.arrays][-1]


def _bits(call: TracedCall, stage: Stage, always: bool) -> Scene | None:
    """Each key's own bits beside the ordered ones, with the flipped bits marked."""
    before, width = _keys_before(call, stage), 8 * stage.arrays["bits"].itemsize
    name = sorts.ordered_by(before)
    dtype, lines = before.arrays[name].dtype, []
    for i, ordered in entries(stage, "bits", call.span[:MOST_KEYS]).items():
        key = entry(before, name, i)
        plain = family(dtype) in "biufmM" and key is not None and 8 * dtype.itemsize == width
        own = f"{np.asarray(key).view(ordered.dtype):0{width}b}" if plain else ""
        lines.append([brief(key), own, f"{ordered:0{width}b}"])
    if not always and all(own == ordered for _, own, ordered in lines):
        return None
    title = "Order the key's bits"
    scene = Scene(f"{title}\n{table([['key', 'its bits', 'ordered bits'], *lines], right=(0,))}")
    y = scene.heading(
        title, "As unsigned numbers, the ordered bits sort as the keys do. Marked bits were flipped."
    )
    letter = text_width("0", 11, mono=True)
    both = width <= 32 and any(own for _, own, _ in lines)
    right = LEFT + max(width * letter, 50) + 30 if both else LEFT
    if both:
        scene.text(LEFT, y + 4, "its bits", 11, MUTED)
    scene.text(right, y + 4, "ordered bits", 11, MUTED)
    for key, own, ordered in lines:
        y += 17
        scene.text(LEFT - 10, y + 4, key, 11, anchor="end", mono=True, fit=LEFT - 10)
        scene.text(LEFT, y + 4, own if both else "", 11, MUTED, mono=True)
        for k, bit in enumerate(ordered):
            if own and own[k] != bit:
                scene.rect(right + k * letter, y - 3, letter, 14, tint(ORANGE, 0.5))
            scene.text(right + k * letter, y + 4, bit, 11, mono=True)
    return scene


def _digit_row(call: TracedCall, counting: Stage, before: Stage) -> BoxRow:
    """The keys, coloured by their digit. Under each is the digit, among the sorted bits if they are few."""
    active, top = _active(counting), max(_active(stage).stop for stage in call.of_kind("count"))
    row = buffer_row(call, before, "keys", "keys", counting.info["tile"])
    held = sorts.origins(call, before)
    for column, cell in row.cells.items():
        bits, digit = (entry(counting, name, call.span.start + column) for name in ("bits", "digits"))
        cell.covers, cell.fill = (held[column],), tint(hue(int(digit)), 0.4)
        if top <= 8 and len(call.span) <= rows.ROOM // (6 * top + 16):
            low = f"{int(bits) % 2**top:0{top}b}"
            above = low[: top - active.stop]
            own = low[top - active.stop :][: len(active)]
            below = low[top - active.start :]
            start = len(above) + bool(above)
            cell.note, cell.marked = f"{above} {own} {below}".strip(), range(start, start + len(own))
        else:
            cell.note, cell.marked = str(digit), range(len(str(digit)))
    row.detail = "and the active digit"
    return row


def _tallies(call: TracedCall, counting: Stage, scanning: Stage) -> list[tuple[int, int, str, str]]:
    """A digit, a tile, its count and its offset, in the order of the scan: all of a few, or those in use."""
    tile, digits = counting.info["tile"], 1 << counting.info["width"]
    tiles = -(-call.size // tile)
    if digits * tiles <= MOST_COUNTS:
        pairs = [(digit, j) for digit in range(digits) for j in range(tiles)]
    else:
        pairs = sorted(
            {(int(digit), i // tile) for i, digit in entries(counting, "digits", call.span).items()}
        )
    return [
        (
            digit,
            j,
            brief(entry(counting, "counts", digit * tiles + j)),
            brief(entry(scanning, "offsets", digit * tiles + j)),
        )
        for digit, j in pairs
    ]


def _ruler(scene: Scene, x: float, counting: Stage) -> None:
    width = 8 * counting.arrays["bits"].itemsize
    for bit in range(width):
        scene.rect(x + (width - 1 - bit) * 7, 5, 7, 12, INK if bit in _active(counting) else IDLE, RULE)
    scene.text(x + width * 7 + 8, 11, f"of {width} bits", 11, MUTED)


def _pass(call: TracedCall, counting: Stage) -> Scene:
    at = call.stages.index(counting)
    _, scanning, scatter = call.stages[at : at + 3]
    before = _keys_before(call, counting)
    keys, tallies = _digit_row(call, counting, before), _tallies(call, counting, scanning)
    names = ["digit", "tile", "count", "offset"][: 4 if call.reached(scanning) else 3]
    while len(tallies) * (5 + 5.5 * max(len(str(word)) for own in tallies for word in own)) > rows.ROOM:
        tallies.pop()
    lines = [[name, *(str(own[k]) for own in tallies)] for k, name in enumerate(names)]
    title = f"{counting.name.split(':')[0].capitalize()}, by bits {stretch(_active(counting))}"
    scene = Scene(f"{title}\n{table(lines, right=tuple(range(1, len(tallies) + 1)))}")
    y = scene.heading(title) - 4
    _ruler(scene, scene.bounds()[2] + 16, counting)
    drawn, note = [keys], ""
    if call.reached(scatter):
        after, digit = _scattered(call, keys, counting, scatter)
        drawn.append(after)
        note = "A key goes to the offset of its digit and tile, plus the number of such keys before it. "
        if digit is not None:
            note += f"The lines follow the keys with digit {digit}, which keep their order."
    scene.place(rows.draw(drawn, call.item), 0, y)
    y = _histogram(scene, scene.bounds()[3] + 8, lines)
    if note:
        left = _table_width(lines) + LEFT + 16
        beside = PAGE - left >= 220
        scene.paragraph(
            left if beside else LEFT,
            y - 72 if beside else y + 4,
            note,
            PAGE - (left if beside else LEFT),
            11,
            MUTED,
        )
    return scene


def _scattered(call: TracedCall, keys: BoxRow, counting: Stage, scatter: Stage) -> tuple[BoxRow, int | None]:
    """The keys after a pass, and the one digit that has lines: the followed item's, or else the commonest."""
    after = buffer_row(call, scatter, "keys", "scatter", gap=34)
    columns = {origin: column for column, origin in sorts.origins(call, _keys_before(call, counting)).items()}
    arrived = sorts.origins(call, scatter)
    digits = {
        origin: int(entry(counting, "digits", call.span.start + columns[origin]))
        for origin in arrived.values()
        if origin in columns
    }
    wired = digits[call.item] if call.item in digits else mode(digits.values()) if digits else None
    for column, origin in arrived.items():
        after.cells[column].covers = (origin,)
        if origin in digits:
            wires = [Wire(columns[origin], hue(digits[origin]))] if digits[origin] == wired else []
            after.cells[column] = replace(keys.cells[columns[origin]], group=None, wires=wires)
    return after, wired


def _table_width(lines: list[list[str]]) -> float:
    widest = max(text_width(word, 11, mono=True) for line in lines for word in line[1:])
    return min(max(30, widest + 8) * (len(lines[0]) - 1), rows.ROOM)


def _histogram(scene: Scene, y: float, lines: list[list[str]]) -> float:
    """A bar for each count, over the table of `lines`."""
    (_, *digits), _, (_, *counts) = lines[:3]
    heights = [int(word) if word.isdigit() else 0 for word in counts]
    width = _table_width(lines) / len(digits)
    for k, (digit, height) in enumerate(zip(digits, heights, strict=True)):
        tall = BAR * height / max(*heights, 1)
        scene.rect(LEFT + k * width + 3, y + BAR - tall, width - 6, tall, hue(int(digit)))
    y += BAR
    for name, *words in lines:
        scene.text(LEFT - 10, y + 9, name, 11, anchor="end")
        for k, word in enumerate(words):
            fill = tint(hue(int(digits[k])), 0.4) if name == "digit" else None
            scene.cell(LEFT + k * width, y, width, 18, word, fill, size=11, bold=name == "offset")
        y += 18
    return y
