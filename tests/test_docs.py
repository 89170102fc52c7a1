"""The README's and the docs' examples run, their links lead somewhere, and they name all that is public."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import gpuedu as ge
from tests.tools import quick_imports

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path for path in [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]}
TEXTS = {name: path.read_text("utf-8") for name, path in PAGES.items()}
EXAMPLES = {
    name: re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE) for name, text in TEXTS.items()
}


@pytest.mark.parametrize("page", [name for name in PAGES if EXAMPLES[name]])
def test_the_examples_run(page, tmp_path):
    (tmp_path / "examples.py").write_text("\n".join(EXAMPLES[page]), "utf-8")
    environment = quick_imports(tmp_path) | {
        "GPUEDU_PROGRESS": str(tmp_path / "progress.json"),
        "PYTHONUTF8": "1",
    }
    done = subprocess.run([sys.executable, "examples.py"], cwd=tmp_path, env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


@pytest.mark.parametrize("page", PAGES)
def test_the_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", re.sub(r"(?s)```.*?```|`[^`\n]*`", "", TEXTS[page]))
    assert [target for target in targets if not (PAGES[page].parent / target).exists()] == []


def test_every_public_name_is_in_the_interface():
    assert [name for name in ge.__all__ if not re.search(rf"\b{name}\b", TEXTS["interface.md"])] == []
    assert all(getattr(ge, name) is not None for name in ge.__all__)
