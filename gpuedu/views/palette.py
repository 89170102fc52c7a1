"""The one palette, after Okabe and Ito's colours for colour-blind readers.

Every picture is drawn on its own sheet of `PAPER`, so it reads the same on a light and a dark theme.
Write text in `INK` on a `tint`, and draw lines in a `hue`. Colour never carries a meaning alone:
add a label or hatching.
"""

PAPER = "#ffffff"
INK = "#1b1f24"
MUTED = "#59636e"  # captions and axis labels
RULE = "#b4bcc5"  # borders and hatching
IDLE = "#eceff2"  # idle lanes, unused cells

BLUE = "#0072b2"
ORANGE = "#e69f00"
GREEN = "#009e73"
PURPLE = "#cc79a7"
SKY = "#56b4e9"
YELLOW = "#d9c81e"
RED = "#c43c00"  # kept for faults: lost items, races, misread bytes

HUES = (BLUE, ORANGE, GREEN, PURPLE, SKY, YELLOW)


def hue(index: int) -> str:
    """The colour of category `index`. Never `RED`."""
    return HUES[index % len(HUES)]


def mix(first: str, second: str, share: float) -> str:
    """The colour `share` of the way from `first` to `second`."""
    pairs = zip(bytes.fromhex(first[1:]), bytes.fromhex(second[1:]), strict=True)
    return "#" + bytes(round(a + (b - a) * share) for a, b in pairs).hex()


def tint(colour: str, strength: float = 0.35) -> str:
    """A pale `colour`, to fill a shape that has text on it."""
    return mix(PAPER, colour, strength)
