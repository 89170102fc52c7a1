"""Render a scene as a small PNG with matplotlib's Agg renderer.

There is no figure and no pyplot, so the user's backend and style are neither used nor changed.
"""

import io
import math
import warnings
from functools import cache

import matplotlib
import numpy as np
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.colors import to_rgba
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path
from matplotlib.transforms import Affine2D
from PIL import Image, PngImagePlugin

from gpuedu.views.lettering import printable
from gpuedu.views.palette import PAPER
from gpuedu.views.scene import DASH, Label, Scene, Shape

SHARPNESS = 2  # image pixels to one of the scene's, for dense screens
MOST_PIXELS = 6_000_000
LONGEST_SIDE = 30_000
EDGE_COLOURS = 20  # kept for smooth edges, beside the scene's own colours

_CODES = {"M": [Path.MOVETO], "L": [Path.LINETO], "C": [Path.CURVE4] * 3, "Z": [Path.CLOSEPOLY]}


def to_png(scene: Scene) -> bytes:
    """The bytes of a palette PNG, with the text alternative as its description."""
    x, y, width, height = scene.sheet()
    scale = min(SHARPNESS, math.sqrt(MOST_PIXELS / (width * height)), LONGEST_SIDE / max(width, height))
    renderer = RendererAgg(math.ceil(width * scale), math.ceil(height * scale), 72 * scale)
    upwards = Affine2D().translate(-x, -y).scale(scale, -scale).translate(0, renderer.height)
    colours = {PAPER}
    paper = Scene("")
    paper.rect(x - 1, y - 1, width + 4, height + 4, PAPER)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        for mark in (*paper.marks, *scene.marks):
            if isinstance(mark, Label):
                _label(renderer, mark, x, y, scale)
                colours.add(mark.colour)
            elif mark.points:
                _shape(renderer, mark, upwards)
                colours.update(colour for colour in (mark.fill, mark.stroke) if colour)
    notes = PngImagePlugin.PngInfo()
    notes.add_itxt("Description", printable(scene.alt))
    file = io.BytesIO()
    _with_palette(np.asarray(renderer.buffer_rgba()), sorted(colours)).save(file, "png", pnginfo=notes)
    return file.getvalue()


def _shape(renderer: RendererAgg, shape: Shape, transform: Affine2D) -> None:
    points = [*shape.points, shape.points[0]] if shape.steps.endswith("Z") else shape.points
    path = Path(np.array(points, float), [code for step in shape.steps for code in _CODES[step]])
    pen = renderer.new_gc()
    pen.set_foreground(shape.stroke or PAPER)
    pen.set_linewidth(shape.width if shape.stroke else 0)
    if shape.dashed:
        pen.set_dashes(0, list(DASH))
    renderer.draw_path(pen, path, transform, to_rgba(shape.fill) if shape.fill else None)


@cache
def _font(size: float, bold: bool, mono: bool) -> FontProperties:
    name = f"DejaVuSans{'Mono' if mono else ''}{'-Bold' if bold else ''}.ttf"
    return FontProperties(fname=f"{matplotlib.get_data_path()}/fonts/ttf/{name}", size=size)


def _label(renderer: RendererAgg, label: Label, x: float, y: float, scale: float) -> None:
    font = _font(label.size, label.bold, label.mono)
    left = label.box[0]
    if label.anchor != "start" and not label.mono:
        left = label.start(renderer.get_text_width_height_descent(label.text, font, False)[0] / scale)
    pen = renderer.new_gc()
    pen.set_foreground(label.colour)
    renderer.draw_text(
        pen, round((left - x) * scale), round((label.baseline - y) * scale), label.text, font, 0
    )


def _with_palette(rgba: np.ndarray, exact: list[str]) -> Image.Image:
    """The image in few colours: the `exact` ones, then those that most reduce the error."""
    pixels = rgba.view("<u4")[..., 0] & 0xFFFFFF
    rgb = Image.fromarray(rgba).convert("RGB")
    # Pillow clears a table for as many colours as it is told to expect: 256 MB for all of them.
    found = rgb.getcolors(1 << 16) or rgb.getcolors(1 << 24) or []
    found.sort()
    counts = np.array([count for count, _ in found])
    seen = np.array([colour for _, colour in found])
    palette: list[int] = []
    error = np.full(len(seen), 1 << 20)
    nearest = np.zeros(len(seen), np.uint8)
    exact = exact[:: math.ceil(len(exact) / (256 - EDGE_COLOURS))]
    for index in range(len(exact) + EDGE_COLOURS):
        colour = (
            list(bytes.fromhex(exact[index][1:])) if index < len(exact) else seen[np.argmax(error * counts)]
        )
        palette.extend(map(int, colour))
        distance = ((seen - colour) ** 2).sum(axis=1)
        nearest[distance < error] = index
        error = np.minimum(error, distance)
    lookup = np.zeros(1 << 24, np.uint8)
    lookup[seen @ [1, 1 << 8, 1 << 16]] = nearest
    image = Image.fromarray(lookup[pixels])
    image.putpalette(palette)
    return image
