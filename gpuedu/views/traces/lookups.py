"""Histograms and binary searches: each item finds its own place."""

from gpuedu.stages import Stage
from gpuedu.views.lettering import count, text_width
from gpuedu.views.palette import BLUE, IDLE, INK, MUTED, YELLOW, hue, tint
from gpuedu.views.scene import Scene
from gpuedu.views.traces.calls import TracedCall, entries, entry, kept, size_of
from gpuedu.views.traces.rows import LEFT, ROOM, Box, BoxRow, Diagram, Wire, buffer_row
from gpuedu.views.values import brief, stacked

MOST_BARS, BAR = 64, 90


def histogram(call: TracedCall) -> Diagram:
    given, binning, counting = call.stages
    tile, edges = counting.info["tile"], binning.info["edges"]
    rows = [
        buffer_row(call, given, "items", "input", tile),
        buffer_row(call, binning, "bins", binning.name, gap=14),
    ]
    for i, number in entries(binning, "bins", call.span).items():
        for row in rows:
            row.cells[i - call.span.start].fill = IDLE if number < 0 else tint(hue(int(number)), 0.3)
    summary = f"{count(len(edges) - 1, 'bin')} from {brief(edges[0])} to {brief(edges[-1])}."
    key = "A block counts its own tile, and adds its counts to the total. An item in bin -1 is not counted."
    return Diagram(
        summary, rows, key, lambda: _bars(call, binning, counting) if call.reached(counting) else None
    )


def _bars(call: TracedCall, binning: Stage, counting: Stage) -> Scene:
    """A bar for each bin, or for each few neighbouring bins if there are many."""
    numbers, edges = kept(counting, "counts"), counting.info["edges"]
    every = -(-len(numbers) // MOST_BARS)
    bars = [numbers[k : k + every] for k in range(0, len(numbers), every)]
    heights = [int(counting.arrays["counts"][k : k + every].sum()) for k in range(0, len(numbers), every)]
    title = f"Counts, {every:,} bins to a bar" if every > 1 else "Counts"
    if len(numbers) < size_of(counting, "counts"):
        title += f", of bins {numbers[0]:,} to {numbers[-1]:,}"
    scene = Scene(f"{title}: {' '.join(map(str, heights))}")
    floor, width = scene.heading(title) + BAR + 8, min(56, (ROOM - 30) / len(bars))
    followed = None if call.item is None else entry(binning, "bins", call.item)
    for k, (bins, height) in enumerate(zip(bars, heights, strict=True)):
        tall = BAR * height / max(*heights, 1)
        colour = (
            YELLOW
            if followed is not None and int(followed) in bins
            else tint(hue(bins[0]) if every == 1 else BLUE, 0.6)
        )
        scene.rect(LEFT + k * width, floor - tall, width, tall, colour, INK, width=0.6)
        if text_width(str(max(heights)), 9, mono=True) < width:
            scene.centred(LEFT + (k + 0.5) * width, floor - tall - 8, height, 11, fit=width)
    labels = [brief(edges[bins[0]]) for bins in bars] + [brief(edges[numbers.stop])]
    step = 1 + int((max(text_width(label, 9, mono=True) for label in labels) + 6) // width)
    for k in range(0, len(labels), step):
        scene.line([(LEFT + k * width, floor), (LEFT + k * width, floor + 4)])
        scene.centred(LEFT + k * width, floor + 11, labels[k], 9, MUTED)
    scene.text(LEFT - 36, floor + 11, "edges", 11, anchor="end")
    scene.text(LEFT - 36, floor - BAR, f"most: {max(heights):,}", 11, MUTED, anchor="end", fit=LEFT - 36)
    return scene


def search(call: TracedCall) -> Diagram:
    given, span = call.stages[0], call.span
    size, upper = size_of(given, "items"), call.algorithm == "upper_bound"
    rows = [buffer_row(call, given, "queries", "queries")]
    for stage in call.of_kind("search"):
        rows.append(buffer_row(call, stage, "positions", "positions", gap=14))
        found = {i: int(position) for i, position in entries(stage, "positions", span).items()}
        # All the items if they are few, or else those that a query landed on.
        shown = range(size + 1) if size < max(len(span), 12) else sorted(set(found.values()))
        cells = {}
        for column, position in enumerate(shown):
            queries = [i for i in found if found[i] == position]
            lines = ["end"] if position == size else stacked(entry(given, "items", position))
            wires = [Wire(i - span.start, BLUE) for i in queries]
            cells[column] = Box(
                lines, queries, tint(BLUE, 0.2) if queries else IDLE, str(position), wires=wires
            )
        rows.append(BoxRow(stage, "sorted items", cells, "and their positions", gap=40))
    steps = count(size.bit_length(), "step")
    summary = f"Each query is a binary search of {count(size, 'item')}, in at most {steps}."
    return Diagram(
        summary,
        rows,
        f"A wire ends at the first item that {'goes after' if upper else 'does not go before'} the query.",
    )
