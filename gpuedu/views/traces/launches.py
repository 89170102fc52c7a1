"""Launches of a user's own kernels: each one's arrays, with the items that it changed marked."""

from itertools import islice
from typing import NamedTuple

import numpy as np

from gpuedu.stages import Stage
from gpuedu.views.lettering import count, table, text_width
from gpuedu.views.palette import INK, MUTED, ORANGE, PAPER, RED, RULE, tint
from gpuedu.views.scene import PAGE, Scene
from gpuedu.views.traces.calls import MOST_COLUMNS, TracedCall, kept, overlap
from gpuedu.views.values import brief

LEFT, ROOM, ROW = 110, PAGE - 110 - 64, 19  # the room leaves space for a note at the end of a row
MOST_LINES, MOST_LINES_IN_FOCUS, MOST_ROWS_OF_AN_ARRAY = 24, 11, 6


class _Entry(NamedTuple):
    """One item. `text` is None if nothing has written it, and `expected` is another trace's value for it."""

    text: str | None
    changed: bool
    expected: str | None


class _Line(NamedTuple):
    """Some items of one array, from position `first` on. Each `tile` of them belongs to one block."""

    label: str
    first: int
    entries: list[_Entry]
    size: int
    tile: int = 0


def _heading(stage: Stage) -> str:
    scalars = ", ".join(f"{name} = {brief(value)}" for name, value in stage.info["scalars"].items())
    launch = f"{stage.name}[{stage.info['grid']}, {stage.info['block']}]"
    return f"{launch}   {scalars}" if scalars else launch


def _text(stage: Stage, name: str, at: tuple[int, ...]) -> str | None:
    return None if stage.info["unwritten"][name][at] else brief(stage.arrays[name][at])


def _place_of_fault(stage: Stage, name: str, other: Stage) -> tuple[int, ...] | None:
    """Where an array is at its stage's first wrong item. One of another size is the same share of the way along."""
    for wrong, mask in stage.differences(other).items():
        if mask.size and (wrong == name or name not in stage.differences(other)):
            first, *rest = np.argwhere(mask)[0].tolist()
            row = (stage.starts.get(wrong, 0) + first) * stage.sizes[name] // stage.sizes[wrong]
            shape = stage.arrays[name].shape
            return (
                row,
                *(
                    at * own // theirs
                    for at, own, theirs in zip(rest, shape[1:], mask.shape[1:], strict=False)
                ),
                *[0] * (len(shape) - mask.ndim),
            )
    return None


def _lines(call: TracedCall, stage: Stage, name: str, other: Stage | None) -> list[_Line]:
    """A line for a 1-D array, and a line for each of the first rows of any other."""
    array, there, size = stage.arrays[name], kept(stage, name), stage.sizes[name]
    wrong = stage.differences(other).get(name) if other else None

    def entry(at: tuple[int, ...]) -> _Entry:
        expected = None
        if other and wrong is not None and wrong[at]:
            expected = (other.arrays[name].shape == array.shape and _text(other, name, at)) or "?"
        return _Entry(_text(stage, name, at), bool(stage.info["changed"][name][at]), expected)

    # Begin at the trace's window, unless that would hide the first difference.
    start = call.span.start if size == call.size and call.span.start in there else there.start
    fault = _place_of_fault(stage, name, other) if other else None
    if fault and not start <= fault[0] < start + 4 and fault[0] in there:
        start = max(there.start, fault[0] - fault[0] % 4 if fault[0] >= 8 or array.ndim > 1 else 0)
    if array.ndim == 1:
        shown = overlap(range(start, start + MOST_COLUMNS), there)
        threads = int(np.prod(stage.info["block"]))
        tile = threads if -(-size // threads) == np.prod(stage.info["grid"]) else 0
        return [_Line(name, start, [entry((i - there.start,)) for i in shown], size, tile)]
    lines, width = [], array.shape[-1]
    left = fault[-1] - fault[-1] % 4 if fault and fault[-1] >= 8 else 0
    columns = range(left, min(width, left + MOST_COLUMNS))
    rows = np.ndindex(len(array) - (start - there.start), *array.shape[1:-1])
    for row, *rest in islice(rows, MOST_ROWS_OF_AN_ARRAY):
        label = f"{name}[{', '.join(map(str, (start + row, *rest)))}]"
        at = (start + row - there.start, *rest)
        lines.append(_Line(label, left, [entry((*at, i)) for i in columns], width))
    return lines or [_Line(name, 0, [], 0)]


def _chosen(call: TracedCall) -> dict[Stage, list[_Line]]:
    """As many launches as fit a screen: the first ones, or those that end with the one in focus."""
    reached = [stage for stage in call.stages if call.reached(stage)]
    chosen: dict[Stage, list[_Line]] = {}
    room = MOST_LINES_IN_FOCUS if call.focus else MOST_LINES
    for stage in reversed(reached) if call.focus else reached:
        other = call.compared if stage is call.focus else None
        lines = [line for name in stage.arrays for line in _lines(call, stage, name, other)]
        room -= len(lines) + 1
        if room < 0 and chosen:
            break
        chosen[stage] = lines
    return {stage: chosen[stage] for stage in reached if stage in chosen}


def _word(entry: _Entry) -> str:
    word = entry.text or "?"
    if entry.changed:
        word += "*"
    if entry.expected:
        word += f"[not {entry.expected}]"
    return word


def _note(line: _Line, columns: int) -> str:
    shown = min(columns, len(line.entries))
    return f"{line.first:,}–{line.first + shown - 1:,} of {line.size:,}" if shown < line.size else ""


def _draw(scene: Scene, line: _Line, y: float, width: float, columns: int) -> float:
    entries = line.entries[:columns]
    scene.text(LEFT - 8, y + ROW / 2, line.label, 11, anchor="end", mono=True, fit=LEFT - 20)
    for i, entry in enumerate(entries):
        x = LEFT + i * width
        if entry.text is None:
            scene.rect(x, y, width, ROW, None, RULE, hatch=RULE)
        else:
            fill = tint(RED) if entry.expected else tint(ORANGE) if entry.changed else PAPER
            scene.cell(x, y, width, ROW, entry.text, fill, size=11, bold=entry.changed)
    for i, entry in enumerate(entries):
        x = LEFT + i * width
        if line.tile and i and (line.first + i) % line.tile == 0:
            scene.line([(x, y), (x, y + ROW)], INK, width=2)
        if entry.expected:
            scene.rect(x, y, width, ROW, None, RED, width=2)
            middle = x + width / 2
            scene.centred(middle, y + ROW + 8, entry.expected, 10, RED, fit=width)
    scene.text(LEFT + len(entries) * width + 6, y + ROW / 2, _note(line, columns), 9, MUTED)
    return y + ROW + (17 if any(entry.expected for entry in entries) else 2)


def picture(call: TracedCall, name: str) -> Scene:
    """`name` is the traced function's."""
    chosen = _chosen(call)
    texts = [e.text or "" for lines in chosen.values() for line in lines for e in line.entries]
    width = min(150.0, max(22.0, 7 + max((text_width(text, 10, mono=True) for text in texts), default=0)))
    columns = int(ROOM // width)
    longest = max((len(line.entries) for lines in chosen.values() for line in lines), default=1)
    width = max(width, min(44, ROOM / max(longest, 1)))

    launches = count(len(call.stages), "launch", "launches")
    title = f"{name}: {launches} on {call.engine}"
    if call.compared and call.focus:
        title += f". The first difference is in {call.focus.name}"
    hidden = len(call.stages) - len(chosen)
    subtitle = f"{count(hidden, 'more stage')}: .focus(stage) or ge.explore shows any." if hidden else ""
    words = [title, "A * marks an item that the launch changed. " + subtitle]
    scene = Scene("")
    key: list[tuple[str, str | None]] = [("changed by the launch (bold)", tint(ORANGE))]
    if "" in texts:
        key.append(("never written", None))
    if call.compared:
        key.append(("differs from the other trace, whose value is under it", tint(RED)))
    y = scene.legend(0, scene.heading(title, subtitle) - 6, key)
    for stage, lines in chosen.items():
        heading = f"{call.first + call.stages.index(stage)}  {_heading(stage)}"
        scene.text(0, y + 12, heading, 11, bold=True, mono=True, fit=PAGE)
        y += 23
        for line in lines:
            y = _draw(scene, line, y, width, columns)
        most = max((min(columns, len(line.entries)) for line in lines), default=0)
        rows = [
            [f"  {line.label}", *[*map(_word, line.entries), *[""] * most][:most], _note(line, columns)]
            for line in lines
        ]
        words += [heading, *([table(rows)] if rows else [])]
    scene.alt = "\n".join(word.rstrip() for word in words)
    return scene
