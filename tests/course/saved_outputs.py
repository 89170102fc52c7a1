"""Running a sheet in this process with the outputs that it has in Jupyter, to compare them with its saved ones."""

import contextlib
import io
import re
from pathlib import Path
from unittest.mock import patch

from IPython.core.interactiveshell import InteractiveShell
from nbval.plugin import get_sanitize_patterns

import gpuedu as ge
from gpuedu.course import learner
from gpuedu.course.sheets.shell import Namespace, Shell

MAY_DIFFER = get_sanitize_patterns((Path(__file__).parents[1] / "nbval.cfg").read_text("utf-8"))


class Displaying(Namespace):
    """`shown` has what each cell printed and displayed. `ge.check` really checks."""

    def __init__(self):
        super().__init__(shell := Shell())
        self.shown, self._displays = [], []
        del shell.display_formatter.format
        shell.kernel = None  # by which gpuedu knows a notebook
        shell.displayhook.write_output_prompt = lambda: None
        shell.displayhook.write_format_data = shell.display_pub.publish = self._display

    def _display(self, data, *metadata, **more):
        self._displays.append(data)

    def run(self, source):
        self._displays, out, err = [], io.StringIO(), io.StringIO()
        with (
            patch.object(InteractiveShell, "_instance", self._shell),
            contextlib.redirect_stdout(out),
            contextlib.redirect_stderr(err),
        ):
            super().run(source)
        self.shown.append(_comparable(out.getvalue(), err.getvalue(), self._displays))

    def listening(self):
        def check(exercise_id, answer):
            self.checked[exercise_id] = answer
            learner.check(exercise_id, answer)

        return patch.dict(vars(ge), check=check)


def saved(cell):
    """A cell's saved outputs, in the form that `Displaying.shown` has."""
    out, err = (
        "".join(o.text for o in cell.outputs if o.get("name") == name) for name in ("stdout", "stderr")
    )
    return _comparable(out, err, [each.data for each in cell.outputs if each.output_type != "stream"])


def _comparable(out, err, displays):
    """As in nbval, a picture's pixels are left out, and so is all that nbval.cfg lists."""
    texts = [("stdout", out), ("stderr", err)]
    texts += [(kind, "" if kind == "image/png" else data[kind]) for data in displays for kind in sorted(data)]
    for pattern, replacement in MAY_DIFFER:
        texts = [(kind, re.sub(pattern, replacement, text or "")) for kind, text in texts]
    return texts
