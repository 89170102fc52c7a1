"""A block between barriers: which thread touched which item, and what its shared memory then held."""

from collections.abc import Sequence

import numpy as np

from gpuedu.simulator.findings import Access, Finding
from gpuedu.simulator.run import SharedState, Step, Touch
from gpuedu.views.lettering import count
from gpuedu.views.palette import BLUE, GREEN, IDLE, INK, MUTED, ORANGE, RED, RULE, tint
from gpuedu.views.scene import Scene

LEFT, WIDTH = 90, 720
MAX_ITEMS, MAX_ARRAYS, MAX_WIRES, MAX_VALUES = 64, 4, 256, 80
COLOURS = {"read": BLUE, "write": ORANGE, "atomic": GREEN}


def title(step: Step) -> str:
    end = "the end" if step.line is None else f"the barrier at line {step.line}"
    return f"Block {step.block}, step {step.number}: up to {end}"


def _value(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, np.floating) else str(value)


def _values(state: SharedState) -> list[str | None]:
    pairs = zip(state.values.flat[:MAX_VALUES], state.initialized.flat[:MAX_VALUES], strict=True)
    return [_value(value) if written else None for value, written in pairs]


def text(step: Step) -> str:
    lines = [title(step)]
    for state in step.shared:
        more = " ..." * (state.values.size > MAX_VALUES)
        lines.append(f"  {state.name}: {' '.join(value or '?' for value in _values(state))}{more}")
    return "\n".join(lines)


def picture(step: Step) -> Scene:
    return block_picture([step], ())


def block_picture(steps: Sequence[Step], findings: Sequence[Finding]) -> Scene:
    """Some steps of a block, one under another, with the accesses of its races marked."""
    scene = Scene("Threads wired to the items that they touched. " + " ".join(f"{text(s)}." for s in steps))
    key = [(kind, tint(colour, 0.7)) for kind, colour in COLOURS.items()]
    y = scene.legend(LEFT, 0, [*key, ("race", RED), ("not written yet", None)]) + 4
    for step in steps:
        y = scene.paragraph(0, y, title(step), bold=True) + 4
        marks = [
            (finding.array, access)
            for finding in findings
            for access in finding.accesses
            if (access.who.block, access.step) == (step.block, step.number)
        ]
        arrays = list(dict.fromkeys([name for name, _ in marks] + [touch.array for touch in step.touches]))
        for name in arrays[:MAX_ARRAYS]:
            touches = [touch for touch in step.touches if touch.array == name]
            y = _wiring(scene, y, str(name), touches, [access for array, access in marks if array == name])
        if len(arrays) > MAX_ARRAYS or not step.complete:
            y = scene.paragraph(LEFT, y, "More was touched than is drawn.", WIDTH, 11, MUTED)
        for state in step.shared[:MAX_ARRAYS]:
            y = _contents(scene, y, state)
        if step.line is not None:
            scene.line([(0, y + 3), (LEFT + WIDTH, y + 3)], INK, width=2)
        y += 10
    return scene


def _row(scene: Scene, y: float, numbers: list[int], fills: dict[int, str], widest: int) -> dict[int, float]:
    """Numbered boxes. Returns the middle of each."""
    width = min(widest, WIDTH / len(numbers))
    every = int(-(-(len(str(numbers[-1])) * 5.5 + 3) // width))
    for i, number in enumerate(numbers):
        scene.rect(LEFT + i * width, y, width, 14, fills.get(number, IDLE), RULE if every == 1 else None)
    for i in range(0, len(numbers), every):
        anchor = "middle" if every == 1 else "start"
        scene.text(LEFT + (i + 0.5 * (every == 1)) * width, y + 7, numbers[i], 9, anchor=anchor, mono=True)  # type: ignore[arg-type]
    return {number: LEFT + (i + 0.5) * width for i, number in enumerate(numbers)}


def _wiring(scene: Scene, y: float, name: str, touches: list[Touch], marks: list[Access]) -> float:
    wires = sorted({(touch.thread, touch.position, touch.kind) for touch in touches})
    marked = [(access.thread, access.position, access.kind) for access in marks]
    first = set(sorted({thread for thread, _, _ in wires})[:MAX_ITEMS])
    shown = [wire for wire in wires if wire[0] in first][:MAX_WIRES]
    threads = sorted({thread for thread, _, _ in shown + marked})
    items = sorted({position for _, position, _ in shown + marked})
    if max(threads[-1], items[-1]) < MAX_ITEMS:  # there is room for the idle and the untouched too
        threads, items = list(range(threads[-1] + 1)), list(range(items[-1] + 1))
    fills = {position: tint(COLOURS[kind]) for _, position, kind in sorted(shown, key=lambda wire: wire[2])}
    scene.text(LEFT - 8, y + 7, "threads", 11, MUTED, anchor="end")
    scene.text(LEFT - 8, y + 49, name, 11, anchor="end", mono=True, fit=LEFT - 8)
    widest = 45 if max(len(threads), len(items)) <= 16 else 26  # a few wires get room to be told apart
    above = _row(scene, y, threads, {thread: tint(RED) for thread, _, _ in marked}, widest)
    below = _row(scene, y + 42, items, fills | {position: tint(RED) for _, position, _ in marked}, widest)
    for thread, position, kind in [wire for wire in shown if wire not in marked] + marked:
        race, shift = (thread, position, kind) in marked, widest / 12 * (1 if kind == "read" else -1)
        ends = [(above[thread] + shift, y + 14), (below[position] + shift, y + 42)]
        colour = RED if race else COLOURS[kind]
        scene.line(
            ends[::-1] if kind == "read" else ends,
            colour,
            width=2 if race else 0.7,
            arrow=race or len(shown) <= 32,
        )
    notes = [f"the {access.kind} by {access.who} at line {access.line}" for access in marks]
    y += 58
    if notes:
        y = scene.paragraph(LEFT, y, "Race: " + "; ".join(notes), WIDTH, 11, RED)
    if len(shown) < len(wires):
        y = scene.paragraph(LEFT, y, f"The first {len(shown)} of {len(wires):,} accesses.", WIDTH, 10, MUTED)
    return y + 6


def _contents(scene: Scene, y: float, state: SharedState) -> float:
    values = _values(state)
    width = min(
        180,
        max(
            45 if len(values) <= 16 else 22.5,
            8 + 6.1 * max((len(value or "") for value in values), default=0),
        ),
    )
    across = int(WIDTH // width)
    across = min(across, state.values.shape[-1]) if state.values.ndim > 1 else 1 << across.bit_length() - 1
    scene.text(LEFT - 8, y + 9, f"{state.name} =", 11, anchor="end", mono=True, fit=LEFT - 8)
    for i, value in enumerate(values):
        x, top = LEFT + i % across * width, y + i // across * 18
        if value is None:
            scene.rect(x, top, width, 18, None, RULE, hatch=RULE)
        else:
            scene.cell(x, top, width, 18, value, size=10)
    y += -(-len(values) // max(across, 1)) * 18
    if rest := state.values.size - len(values):
        y = scene.paragraph(LEFT, y, f"and {count(rest, 'more item')}", WIDTH, 10, MUTED)
    return y + 6
