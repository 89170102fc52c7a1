"""Pictures, text and widgets for gpuedu's records. A view draws what a record holds.

Only an explorer makes new records: it asks a trace to run again with another tile, for example.

To add a view, let the record inherit from `gpuedu.display.Shown` (a dataclass needs `repr=False`), add one
line to `catalogue.VIEWS`, and give the module that it names these functions:

    def text(record) -> str             # for terminals and text/plain: the same on every run and machine
    def picture(record) -> Scene        # the still picture
    def explore(record) -> Widget       # optional; import `gpuedu.views.widgets` inside it: it loads slowly

Draw with `scene.Scene` in the colours of `palette`; `lettering` measures text and sets plain tables:

    scene = Scene(alt="Four items, with the second marked.")
    y = scene.heading("Title", "A line under it")
    scene.cell(0, y, 40, 24, 17, fill=tint(BLUE))
    scene.curve((20, y + 24), (60, y + 60), BLUE, arrow=True)
    scene.save("look.png")

`widgets.Stepper(title, frames, draw, controls)` plays through `draw(frame)`, and `widgets.Explorer` is the
same without frames. For an HTML page, `img(record)` is a self-contained `<img>`. A `Scene` is a record too.
"""

from base64 import b64encode
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from gpuedu.display import IN_BROWSER
from gpuedu.errors import KernelError
from gpuedu.views.scene import Scene
from gpuedu.views.svg import alt_text, to_img, to_svg


def _view(record: object) -> Any:
    """The module that shows `record`, or None."""
    from gpuedu.views.catalogue import VIEWS  # it imports every view, and they import this package

    return next((VIEWS[kind] for kind in type(record).__mro__ if kind in VIEWS), None)


def text(record: object) -> str:
    """A record as plain text."""
    if isinstance(record, Scene):
        return record.alt
    view = _view(record)
    return view.text(record) if view else f"<{type(record).__name__}>"


def picture(record: object) -> Scene:
    """A record's still picture."""
    if isinstance(record, Scene):
        return record
    if view := _view(record):
        return view.picture(record)
    raise TypeError(f"gpuedu has no picture of a {type(record).__name__}")


def img(record: object) -> str:
    """A record's picture as an HTML `<img>`, with its text alternative and an SVG data URI."""
    return to_img(picture(record))


def mimebundle(record: object) -> tuple[dict[str, str], dict[str, object]]:
    """What a notebook stores for a record: a PNG, HTML and plain text, then the PNG's size and text alternative.

    JupyterLab gives a bare PNG no text alternative, so the HTML is the same PNG in an `<img>` that has one.
    In a browser the HTML holds an SVG, and there is no PNG, as drawing one needs matplotlib.
    """
    scene = picture(record)
    if IN_BROWSER:
        return {"text/html": to_img(scene), "text/plain": text(record)}, {}
    _, _, width, _ = scene.sheet()
    png = b64encode(_png(scene)).decode()
    html = f'<img alt="{alt_text(scene)}" width="{width}" src="data:image/png;base64,{png}">'
    data = {"image/png": png, "text/html": html, "text/plain": text(record)}
    return data, {"image/png": {"width": width, "alt": scene.alt}}


def save(record: object, path: str | Path) -> None:
    """Write a record's picture to a `.png` or `.svg` file."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".png", ".svg"):
        raise ValueError(f"cannot tell the picture's format from {str(path)!r}; end the name in .png or .svg")
    scene = picture(record)
    Path(path).write_bytes(_png(scene) if suffix == ".png" else to_svg(scene).encode())


def _png(scene: Scene) -> bytes:
    if IN_BROWSER and not find_spec("matplotlib"):
        raise ValueError("a PNG needs matplotlib. End the name in .svg, or first run: import matplotlib")
    from gpuedu.views.png import to_png  # loads matplotlib

    return to_png(scene)


def explore(record: object) -> Any:
    """An interactive picture, for a notebook.

    Parameters
    ----------
    record
        The result of `ge.trace`, `ge.layout`, `ge.simulate`, `ge.strides` or `ge.launch_budget`; a `KernelError`,
        which opens on its fault; or the C source of a struct, which opens in the struct editor.

    Returns
    -------
    widget
        Make it the last line of a cell to see it.

    Raises
    ------
    TypeError
        If the record has nothing to explore.

    Examples
    --------
    >>> ge.explore(ge.trace(ge.scan, [3, 1, 4, 1], np.add, tile=2))
    <A trace of scan: run this cell to explore it>
    """
    if isinstance(record, KernelError):
        record = record.run or record.trace or record
    if isinstance(record, str):
        from gpuedu.memory.describe import layout

        record = layout(record)
    view = _view(record)
    if not hasattr(view, "explore"):
        raise TypeError(
            f"cannot explore a {type(record).__name__}; pass the result of ge.trace, ge.layout, ge.simulate, "
            "ge.strides or ge.launch_budget, or the C source of a struct"
        )
    return view.explore(record)
