"""Earlier results in the output folder: whatever a run would lose is first moved to `earlier-N`."""

import hashlib
import itertools
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gpuedu.course import files

_RECORD = ".written.json"


class Keeper:
    """Guards `out` for a run that will write the files `names`. `about` says what is being graded."""

    def __init__(self, out: Path, names: Sequence[str], about: list[str], sheets: Sequence[str]) -> None:
        self._out, self._names, self._about, self._sheets = out, names, about, sheets

    def make_room(self) -> str:
        """Move aside what would be lost or left stale, and say so. An ordinary rerun moves nothing."""
        before = self._record()
        there = [name for name in sorted({*before["files"], *self._names}) if (self._out / name).is_file()]
        left_over = [name for name in there if name not in self._names]
        if changed := [name for name in there if self._digest(name) != before["files"].get(name)]:
            what, why = "The earlier results are", f"{changed[0]} was edited, or not written by gpuedu"
        elif (
            before["about"] != self._about
            or not set(before["sheets"]) <= set(self._sheets)
            or any(name.startswith("feedback/") for name in left_over)
        ):
            what, why = "The earlier results are", "they are of another download, or other sheets or students"
        else:
            what, why = f"The earlier {', '.join(left_over)} is", "this run did not fill it in again"
            there = left_over
        if not there:
            return ""
        folder = next(path for n in itertools.count(1) if not (path := self._out / f"earlier-{n}").exists())
        for name in there:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self._out / name).rename(folder / name)
        return f"{what} now in {folder}, as {why}."

    def note_written(self) -> None:
        written = {name: self._digest(name) for name in self._names}
        record = {"about": self._about, "sheets": self._sheets, "files": written}
        files.write(self._out / _RECORD, json.dumps(record))

    def _record(self) -> dict[str, Any]:
        try:
            record = json.loads((self._out / _RECORD).read_bytes())
            return {key: record[key] for key in ("about", "sheets", "files")}
        except (OSError, ValueError, LookupError, TypeError):
            return {"about": None, "sheets": [], "files": {}}

    def _digest(self, name: str) -> str:
        return hashlib.sha256((self._out / name).read_bytes()).hexdigest()
