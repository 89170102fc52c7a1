"""The code of the last release's docs, and of one of its worked sheets, still runs unchanged.

The JSON file here holds its blocks, by folder and page. One that relied on the result of a racy kernel names the error
that it now ends in, as the changelog allows that result to change.
"""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.tools import quick_imports

RUNNER = """
import json, sys
from IPython.core.interactiveshell import InteractiveShell
shell = InteractiveShell.instance()
for page, blocks in json.load(open(sys.argv[1], encoding="utf-8"))[sys.argv[2]].items():
    shell.reset()
    for block in blocks:
        code, expected = (block, None) if isinstance(block, str) else (block["code"], block["raises"])
        result = shell.run_cell(code, silent=True)
        error = result.error_before_exec or result.error_in_exec
        if (error and type(error).__name__) != expected:
            sys.exit(f"{page}: expected {expected}, got {error!r} from\\n{code}")
"""


@pytest.mark.parametrize("release", sorted(Path(__file__).parent.glob("*.json")), ids=lambda path: path.stem)
@pytest.mark.parametrize("folder", ["docs", "solutions"])
def test_released_code_runs(release, folder, tmp_path):
    progress = tmp_path / "progress.json"
    settings = {"GPUEDU_PROGRESS": str(progress), "PYTHONUTF8": "1", "MPLBACKEND": "agg"}
    done = subprocess.run(
        [sys.executable, "-c", RUNNER, release, folder],
        cwd=tmp_path,
        env=quick_imports(tmp_path) | settings,
        capture_output=True,
    )
    assert done.returncode == 0, done.stderr.decode()
    if folder == "solutions":
        checked = release.read_text("utf-8").partition('"solutions"')[2].count("ge.check(")
        assert progress.read_text("utf-8").count('"passed"') == checked
