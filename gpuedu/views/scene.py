"""A picture as a list of shapes and labels, which `svg.py` and `png.py` render.

Units are CSS pixels and y runs down. The sheet grows to hold whatever is drawn, at any coordinates, so
nothing is ever clipped. Keep a picture under `PAGE` wide, or a notebook will shrink it.
Later marks lie on top.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from gpuedu.display import Shown
from gpuedu.views.lettering import printable, shorten, text_width, wrap
from gpuedu.views.palette import INK, MUTED, RULE

PAGE = 820
SCREEN = 530  # the height of a sheet that JupyterLab shows whole in a browser on a 1366 × 768 screen
MARGIN = 14
SMALLEST_TEXT = 9
DASH = (4, 3)

Point = tuple[float, float]
Anchor = Literal["start", "middle", "end"]


class Shape(NamedTuple):
    """A path. `steps` has SVG's letters: M and L take one of the `points`, C three, and Z none."""

    steps: str
    points: Sequence[Point]
    fill: str | None = None
    stroke: str | None = None
    width: float = 1
    dashed: bool = False


class Label(NamedTuple):
    """One line of literal text. `y` is the middle of the line."""

    x: float
    y: float
    text: str
    size: float
    colour: str
    anchor: Anchor
    bold: bool
    mono: bool

    @property
    def baseline(self) -> float:
        return self.y + 0.36 * self.size

    @property
    def box(self) -> tuple[float, float, float, float]:
        """Left, top, right and bottom."""
        width = text_width(self.text, self.size, bold=self.bold, mono=self.mono)
        left = self.start(width)
        return left, self.y - 0.6 * self.size, left + width, self.y + 0.6 * self.size

    def start(self, width: float) -> float:
        """Where the text begins if it comes out `width` wide."""
        return self.x - width * {"start": 0, "middle": 0.5, "end": 1}[self.anchor]


class Scene(Shown):
    """A picture. `alt` says in words what it shows."""

    def __init__(self, alt: str) -> None:
        self.alt = alt
        self.marks: list[Shape | Label] = []

    def rect(
        self,
        x: float,
        y: float,
        w: float,
        h: float,
        fill: str | None = None,
        stroke: str | None = None,
        *,
        width: float = 1,
        hatch: str | None = None,
    ) -> None:
        """A rectangle from its top left corner. `hatch` is the colour of diagonal lines across it."""
        corners = [(x, y), (x + w, y), (x + w, y + h), (x, y + h)]
        if hatch is None:
            self.polygon(corners, fill, stroke, width=width)
            return
        self.polygon(corners, fill)
        ends: list[Point] = []
        # Lines of constant x + y, so that the hatching of neighbours joins up.
        for total in range(math.ceil((x + y) / 7) * 7, math.ceil(x + y + w + h), 7):
            left, right = max(x, total - y - h), min(x + w, total - y)
            ends += [(left, total - left), (right, total - right)]
        self.marks.append(Shape("ML" * (len(ends) // 2), ends, stroke=hatch))
        self.polygon(corners, None, stroke, width=width)

    def polygon(
        self, points: Sequence[Point], fill: str | None = None, stroke: str | None = None, *, width: float = 1
    ) -> None:
        """A closed shape with straight sides."""
        if fill or stroke:
            self.marks.append(Shape("M" + "L" * (len(points) - 1) + "Z", points, fill, stroke, width))

    def circle(
        self,
        x: float,
        y: float,
        radius: float,
        fill: str | None = None,
        stroke: str | None = None,
        *,
        width: float = 1,
    ) -> None:
        """A circle about (x, y)."""
        ring = [1 + 0j] + [point * 1j**turn for turn in range(4) for point in (1 + 0.5523j, 0.5523 + 1j, 1j)]
        points = [(x + radius * point.real, y + radius * point.imag) for point in ring]
        self.marks.append(Shape("MCCCCZ", points, fill, stroke, width))

    def line(
        self,
        points: Sequence[Point],
        colour: str = MUTED,
        *,
        width: float = 1,
        dashed: bool = False,
        arrow: bool = False,
    ) -> None:
        """Straight lines through `points`, with an arrowhead at the last if asked."""
        self._stroke("M" + "L" * (len(points) - 1), list(points), colour, width, dashed, arrow)

    def curve(
        self,
        start: Point,
        end: Point,
        colour: str = MUTED,
        *,
        width: float = 1,
        dashed: bool = False,
        arrow: bool = False,
        sideways: bool = False,
    ) -> None:
        """An S-shaped wire that leaves and arrives vertically, or horizontally if `sideways`."""
        (x0, y0), (x1, y1) = start, end
        x, y = (x0 + x1) / 2, (y0 + y1) / 2
        handles = [(x, y0), (x, y1)] if sideways else [(x0, y), (x1, y)]
        self._stroke("MC", [start, *handles, end], colour, width, dashed, arrow)

    def _stroke(
        self, steps: str, points: list[Point], colour: str, width: float, dashed: bool, arrow: bool
    ) -> None:
        tip = complex(*points[-1])
        if arrow and (heading := tip - complex(*points[-2])):
            back = heading / abs(heading) * (4.5 + 1.5 * width)
            head = [tip, tip - back * (1 + 0.45j), tip - back * (1 - 0.45j)]
            self.polygon([(point.real, point.imag) for point in head], colour)
            points[-1] = ((tip - 0.8 * back).real, (tip - 0.8 * back).imag)
        self.marks.append(Shape(steps, points, None, colour, width, dashed))

    def text(
        self,
        x: float,
        y: float,
        text: object,
        size: float = 12,
        colour: str = INK,
        *,
        anchor: Anchor = "start",
        bold: bool = False,
        mono: bool = False,
        fit: float | None = None,
    ) -> float:
        """One line of literal text, centred on `y`. Returns its width.

        To `fit` a width it first shrinks, as far as stays legible, and is then cut with an ellipsis.
        """
        line = printable(text)
        if fit is not None:
            while size > SMALLEST_TEXT and text_width(line, size, bold=bold, mono=mono) > fit:
                size -= 1
            line = shorten(line, fit, size, bold=bold, mono=mono)
        if line:
            self.marks.append(Label(x, y, line, size, colour, anchor, bold, mono))
        return text_width(line, size, bold=bold, mono=mono)

    def centred(
        self, x: float, y: float, text: object, size: float, colour: str = INK, *,
        bold: bool = False, fit: float | None = None,
    ) -> float:  # fmt: skip
        """A value or an index: `text` in the monospace font, with its middle at (x, y). Returns its width."""
        return self.text(x, y, text, size, colour, anchor="middle", bold=bold, mono=True, fit=fit)

    def paragraph(
        self,
        x: float,
        y: float,
        text: str,
        room: float = PAGE,
        size: float = 12,
        colour: str = INK,
        *,
        bold: bool = False,
    ) -> float:
        """Text wrapped to `room` pixels, with its top at `y`. Returns the y of its bottom."""
        for line in wrap(text, room, size, bold=bold):
            self.text(x, y + 0.75 * size, line, size, colour, bold=bold)
            y += 1.5 * size
        return y

    def heading(self, title: str, subtitle: str = "", room: float = PAGE) -> float:
        """The picture's title at (0, 0), and a line or two under it. Returns the y at which to go on."""
        y = self.paragraph(0, 0, title, room, 14, bold=True)
        return (self.paragraph(0, y, subtitle, room, 12, MUTED) if subtitle else y) + 10

    def cell(
        self,
        x: float,
        y: float,
        w: float,
        h: float,
        text: object,
        fill: str | None = None,
        stroke: str | None = RULE,
        *,
        size: float = 12,
        colour: str = INK,
        bold: bool = False,
        width: float = 1,
    ) -> None:
        """A box with a value fitted in its middle."""
        self.rect(x, y, w, h, fill, stroke, width=width)
        self.centred(x + w / 2, y + h / 2, text, size, colour, bold=bold, fit=w - 3)

    def legend(
        self, x: float, y: float, entries: Iterable[tuple[str, str | None]], room: float = PAGE
    ) -> float:
        """A key of (meaning, fill) with its top at `y`; a fill of None is hatching. Returns its bottom."""
        left = x
        for meaning, fill in entries:
            if left > x and left + 20 + text_width(meaning, 11) > x + room:
                left, y = x, y + 20
            self.rect(left, y + 2, 14, 14, fill, RULE, hatch=None if fill else RULE)
            left += 36 + self.text(left + 20, y + 9, meaning, 11, MUTED, fit=room - 20)
        return y + 20

    def place(self, other: "Scene", x: float, y: float) -> None:
        """Draw `other` here, with its origin at (x, y)."""
        for mark in other.marks:
            if isinstance(mark, Label):
                self.marks.append(mark._replace(x=mark.x + x, y=mark.y + y))
            else:
                self.marks.append(mark._replace(points=[(px + x, py + y) for px, py in mark.points]))

    def bounds(self) -> tuple[float, float, float, float]:
        """The left, top, right and bottom of what has been drawn."""
        points: list[Point] = []
        for mark in self.marks:
            if isinstance(mark, Label):
                left, top, right, bottom = mark.box
                points += [(left, top), (right, bottom)]
            else:
                points += mark.points
        xs, ys = zip(*(points or [(0, 0)]), strict=True)
        return min(xs), min(ys), max(xs), max(ys)

    def sheet(self) -> tuple[int, int, int, int]:
        """The left, top, width and height of the paper: the bounds and a margin."""
        left, top, right, bottom = self.bounds()
        x, y = math.floor(left) - MARGIN, math.floor(top) - MARGIN
        return x, y, math.ceil(right) + MARGIN - x, math.ceil(bottom) + MARGIN - y
