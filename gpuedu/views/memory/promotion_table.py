"""The promotion of every pair of types, marked where a value can change and where CUDA C++ differs."""

import numpy as np

from gpuedu.memory.items import family
from gpuedu.memory.promotion import Kind, Promotion, PromotionTable
from gpuedu.views.lettering import table
from gpuedu.views.palette import BLUE, GREEN, IDLE, INK, MUTED, ORANGE, PAPER, PURPLE, RED, tint
from gpuedu.views.scene import Scene

TITLE = "The type of a + b in NumPy 2 and gpuedu"
NAMES = "cplx is short for complex."
CELL, HEIGHT = 51, 23
_FILLS = {"b": IDLE, "i": tint(BLUE), "u": tint(GREEN), "f": tint(ORANGE), "c": tint(PURPLE)}


def _short(kind: Kind) -> str:
    if not isinstance(kind, np.dtype):
        return f"Python {type(kind).__name__}"
    return kind.name.replace("complex", "cplx")  # never "i8", which NumPy reads as int64


def _rounds(pair: Promotion) -> bool:
    """Whether a typed operand can lose digits. For a Python number, that depends on its value."""
    return any(
        isinstance(kind, np.dtype) and not exact
        for kind, exact in zip(pair.operands, pair.exact, strict=True)
    )


def text(promotions: PromotionTable) -> str:
    rows = [["", *map(_short, promotions.columns)]]
    for row in promotions.rows:
        results = [_short(pair.result) + ("!" if _rounds(pair) else "") for pair in row]
        rows.append([_short(row[0].operands[0]), *results])
    return "\n".join(
        [TITLE, table(rows), NAMES, "! marks a result that cannot hold every value of an operand."]
    )


def picture(promotions: PromotionTable) -> Scene:
    scene = Scene(
        f"A table: {TITLE}, for every pair of the 14 numeric types and for Python numbers. The result "
        "holds both operands exactly, except where a 64-bit integer goes to a float or a complex type."
    )
    y = scene.heading(TITLE, NAMES)
    for c, column in enumerate(promotions.columns):
        scene.centred((c + 0.5) * CELL, y + 8, _short(column), 10, bold=True)
    y += 20
    for r, row in enumerate(promotions.rows):
        if r == len(promotions.columns):
            y += 8
        scene.text(-8, y + HEIGHT / 2, _short(row[0].operands[0]), 11, anchor="end", bold=True, mono=True)
        for c, pair in enumerate(row):
            scene.cell(
                c * CELL, y, CELL, HEIGHT, _short(pair.result), _FILLS[family(pair.result)], PAPER, size=10
            )
            if _rounds(pair):
                scene.rect(c * CELL + 2, y + 2, CELL - 4, HEIGHT - 4, None, RED, width=1.5)
            if not pair.cuda_agrees:
                _corner(scene, (c + 1) * CELL - 1, y + 1, pair.cuda is not None)
        y += HEIGHT
    scene.rect(0, y + 12, 16, 12, None, RED, width=1.5)
    x = 50 + scene.text(22, y + 18, "can round an operand", 11, MUTED)
    for meaning, compiles in (("CUDA C++ gives another type", True), ("CUDA C++ does not compile it", False)):
        _corner(scene, x + 8, y + 14, compiles)
        x += 42 + scene.text(x + 14, y + 18, meaning, 11, MUTED)
    return scene


def _corner(scene: Scene, x: float, y: float, solid: bool) -> None:
    scene.polygon([(x - 6, y), (x, y), (x, y + 6)], INK if solid else PAPER, INK, width=0.75)
