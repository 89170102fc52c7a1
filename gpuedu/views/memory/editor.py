"""`ge.explore(layout)`: controls for a struct's edits, with its picture and its source."""

from collections.abc import Callable
from dataclasses import replace

import ipywidgets as w
import numpy as np

from gpuedu.display import html
from gpuedu.errors import LayoutError
from gpuedu.memory.edits import AS_GIVEN, TEXT, EditHistory, Path, StructEdit, as_in_c, walk
from gpuedu.memory.layouts import ABIS, Field, Layout
from gpuedu.memory.structs import struct_type
from gpuedu.views.lettering import printable
from gpuedu.views.memory import kept_edits
from gpuedu.views.memory.bytemap import type_name
from gpuedu.views.scene import Scene
from gpuedu.views.widgets import REFUSALS, Explorer, button, control, row

NO_SOURCE = "none"
SOURCES = {"np.dtype": Layout.numpy, "@ge.struct": Layout.python, "CUDA C++": Layout.cpp}
_ALIGNMENTS = {1, 2, 4, 8, 16, 32, 64, 128}
# Each of these controls makes the edit of its own name.
_BOXES = ("name", "type", "shape", "field_align", "offset", "struct_name", "abi", "align", "size")
_EXAMPLE = "struct Hit { uint8_t kind; float4 position; };"
_HINT = "Show this as <code>editor = ge.explore(…); editor</code>, and later cells can use <code>editor.result</code>."


class LayoutEditor(Explorer):
    """An editor for a struct. The original is never changed. When its cell is run again, the edits come back."""

    def __init__(self, original: Layout, draw: Callable[[Layout], Scene]) -> None:
        self._history = EditHistory(original, type_name)
        self._file = kept_edits.file_for(original)
        restored = self._restore()
        self._make_controls()

        def draw_result() -> Scene:
            scene = draw(self.result)
            self.code.value = "" if self.source.value == NO_SOURCE else _code(self.result, self.source.value)
            return scene

        super().__init__("Struct editor", draw_result, [self.source])
        form = [
            row(self.name, self.type, self.shape, self.offset),
            row(self.field_align, self.add, self.remove, self.up, self.down, self.undo, self.reset),
            row(self.struct_name, self.abi, self.align, self.size, self.tighten),
        ]
        self.children = [
            w.HBox([self.chosen, w.VBox(form, layout=w.Layout(flex="1"))]),
            self.message,
            self.image,
            row(self.source, self.paste, w.HTML(_HINT)),
            pasting := row(self.pasted, self.read),
            self.code,
        ]
        w.dlink(
            (self.paste, "value"), (pasting.layout, "display"), lambda is_open: "flex" if is_open else "none"
        )
        self._show((0,))
        self.message.value = html("{{ note }}", note=restored)
        self.chosen.observe(lambda _: None if self._changing else self._show(self._path), "value")
        for box in _BOXES:
            getattr(self, box).observe(lambda change, box=box: self._apply(box, change.new), "value")

    def _make_controls(self) -> None:
        choices = _choices(_ALIGNMENTS)
        self.chosen = w.Select(rows=5, layout=w.Layout(width="190px", height="92px"))
        self.name = control(w.Text, "Field", 160, continuous_update=False)
        self.type = control(w.Dropdown, "Type", 150, options=list(self._history.types))
        self.shape = control(w.Text, "Shape", 130, placeholder="as in 4, 4", continuous_update=False)
        self.offset = control(w.BoundedIntText, "Offset", 120, max=2**31 - 1)
        self.field_align = control(w.Dropdown, "Alignment", 160, options=choices)
        self.add = button("Add", "Add a field after this one", self._add, 60)
        self.remove = button("Remove", "Remove this field", self._remove, 80)
        self.up = button("Up", "Move this field earlier", lambda: self._move(-1), 50)
        self.down = button("Down", "Move this field later", lambda: self._move(1), 65)
        self.undo = button("Undo", "Take back the last edit", self._undo, 65)
        self.reset = button(
            "Original", "Go back to the cell's own struct. Undo reverses this", self._reset, 80
        )
        self.struct_name = control(w.Text, "Struct", 160, continuous_update=False)
        self.abi = control(w.Dropdown, "ABI", 120, options=[AS_GIVEN, *ABIS])
        self.align = control(w.Dropdown, "Aligned to", 160, options=choices)
        self.size = control(w.BoundedIntText, "Size", 120, max=2**31 - 1)
        self.tighten = button(
            "Least padding",
            "Put the fields in the order with the least padding",
            lambda: self._apply("tighten", then=0),
            115,
        )
        self.source = control(w.Dropdown, "Source", 170, options=[NO_SOURCE, *SOURCES])
        self.code = w.HTML()
        self.paste = w.ToggleButton(description="Paste C", tooltip="Start from C or CUDA C++ source")
        self.pasted = w.Textarea(placeholder=_EXAMPLE, rows=5, layout=w.Layout(width="520px"))
        self.read = button("Read it", "Put this struct in place of the one on show", self._read, 80)

    @property
    def result(self) -> Layout:
        """The layout as edited. Its `.dtype` is for NumPy."""
        return self._history.drafts[-1].layout

    @property
    def struct(self) -> type:
        """The layout as edited, as a class such as `@ge.struct` makes."""
        return struct_type(replace(self.result, name=self.result.name or "Item", data=b"", span=None))

    @property
    def _path(self) -> Path:
        return self.chosen.value or (0,)

    @property
    def _siblings(self) -> int:
        return len(self._history.holder(self._path).fields)

    def _restore(self) -> str:
        """Make the edits that were kept for this cell, and give the words that say so."""
        try:
            for edit in kept_edits.read(self._file) if self._file else ():
                self._history.make(edit)
        except (*REFUSALS, OSError, LookupError, AttributeError, AssertionError) as error:
            file, self._file = self._file, None
            return f"Your edits in {file} could not all be made again ({error}). New ones are not kept there."
        return (
            "This is the struct as you left it."
            if self._history.drafts[-1] != self._history.drafts[0]
            else ""
        )

    def _keep(self) -> None:
        try:
            if self._file:
                kept_edits.write(self._file, self._history.edits)
        except OSError as error:
            self._file = None
            self.message.value = html("Your edits are not being kept: {{ error }}", error=error)
            self._update_copy()

    def _apply(
        self, action: str, value: str | int = "", at: int | None = None, then: int | None = None
    ) -> None:
        """Edit the chosen field or its sibling `at`, and choose its sibling `then`. A refusal changes nothing."""
        if self._changing:
            return
        *above, chosen = self._path
        made = len(self._history.edits)
        edit = StructEdit(action, (*above, chosen if at is None else at), value)
        if self.attempt(lambda: self._history.make(edit)):
            self._keep()
            chosen = chosen if then is None else then
        elif len(self._history.edits) > made:
            self._history.undo()
        self._show((*above, chosen))

    def _show(self, path: Path) -> None:
        """Set every control from the draft, with the field at `path` chosen, or else the one before it."""
        members = dict(walk(self.result.fields))
        path = max((own for own in members if own <= path), default=(0,))
        draft = self._history.holder(path)
        labels = [(_label(own, member), own) for own, member in members.items()]
        aligns = _choices(_ALIGNMENTS | {draft.align, *(member.align for member in draft.fields)})
        with self.changing():
            menus = (self.chosen, self.type, self.align, self.field_align)
            for menu, options in zip(menus, (labels, list(self._history.types), aligns, aligns), strict=True):
                if list(menu.options) != options:
                    menu.options = options
                    menu.index = None  # so that the browser is told of the selection again
            self.chosen.value = path if members else None
            self.struct_name.value, self.abi.value = draft.name, draft.abi or AS_GIVEN
            self.align.value, self.size.value = draft.align, draft.layout.itemsize
            for widget in (self.name, self.type, self.shape, self.offset, self.field_align):
                widget.disabled = not members
            self.remove.disabled, self.undo.disabled = len(draft.fields) < 2, not self._history.edits
            self.reset.disabled = self._history.drafts[-1] == self._history.drafts[0]
            if member := members.get(path):
                self.name.value, self.type.value = member.name, self._history.label_of(member)
                self.shape.value = ", ".join(map(str, as_in_c(member)[1]))
                self.field_align.value, self.offset.value = member.align, member.offset

    def _read(self) -> None:
        self._apply("paste", self.pasted.value)

    def _reset(self) -> None:
        self._apply("reset")

    def _add(self) -> None:
        at = min(self._path[-1] + 1, self._siblings)
        self._apply("add", at=at, then=at)

    def _remove(self) -> None:
        if self._siblings > 1:
            self._apply("remove", then=min(self._path[-1], self._siblings - 2))

    def _move(self, by: int) -> None:
        if 0 <= (to := self._path[-1] + by) < self._siblings:
            self._apply("swap", at=min(self._path[-1], to), then=to)

    def _undo(self) -> None:
        if self._history.edits:
            self.attempt(self._history.undo)
            self._keep()
            self._show(self._path)

    def _saved_below(self) -> str:
        """The struct's sources, and a warning that names what a second run of the cell would do to it."""
        sources = "".join(
            f"<details><summary>{k}</summary>{_code(self.result, k)}</details>" for k in SOURCES
        )
        if not self._history.edits:
            return sources
        if self._file:
            fate = (
                "Your edits then come back. If you have moved this notebook, first copy a source from here."
            )
        else:
            fate = "First copy a source from here, because running the cell starts again from the original."
        return f"<p><em>{fate}</em></p>{sources}"


def _label(path: Path, member: Field) -> str:
    base, shape = as_in_c(member)
    kind = next((k for k, one in TEXT.items() if isinstance(base, np.dtype) and base == one), None)
    described = type_name(base, shape) if kind is None else kind + "".join(f"[{length}]" for length in shape)
    return "· " * (len(path) - 1) + printable(f"{member.name}: {described}")


def _choices(alignments: set[int]) -> list[tuple[str, int]]:
    return [("natural" if align == 1 else str(align), align) for align in sorted(alignments)]


def _code(layout: Layout, language: str) -> str:
    try:
        source = SOURCES[language](layout)
    except LayoutError as error:
        return html(
            "<p>There is no {{ language }} source, because {{ why }}</p>", language=language, why=error
        )
    return html('<pre style="line-height:1.3;user-select:all">{{ source }}</pre>', source=source)
