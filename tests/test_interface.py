"""What an editor and `help` show of the public functions."""

import ast
import doctest
import inspect
import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import gpuedu as ge

PACKAGE = Path(ge.__file__).parent
FUNCTIONS = {
    f"{module.__name__}.{name}": function
    for module in (ge, ge.iterators, ge.textbook)
    for name in module.__all__
    if inspect.isfunction(function := getattr(module, name))
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_help_gives_parameters_result_errors_and_an_example_that_runs(name, tmp_path, monkeypatch):
    monkeypatch.setenv("GPUEDU_PROGRESS", str(tmp_path / "progress.json"))
    function = FUNCTIONS[name]
    text, parameters = inspect.getdoc(function), list(inspect.signature(function).parameters)
    _, *parts = re.split(r"^(\w+)\n-+\n", text, flags=re.MULTILINE)
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    assert {"Returns", "Raises", "Examples"} <= sections.keys()
    assert re.findall(r"^\**(\w+)", sections.get("Parameters", ""), re.MULTILINE) == parameters
    names = {"ge": ge, "np": np, function.__name__: function}
    example = doctest.DocTestParser().get_doctest(text, names, name, None, 0)
    failed, tried = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example)
    assert tried and not failed


# mypy would take seconds to read these, and no signature that the test below calls depends on them.
UNUSED_BY_MINE = """
[[tool.mypy.overrides]]
module = [
    "gpuedu.compute.*", "gpuedu.course.*", "gpuedu.engines.*", "gpuedu.operators.*", "gpuedu.simulator.*",
    "gpuedu.runtime.accumulators", "gpuedu.views.*",
]
follow_imports = "skip"
"""


def test_mypy_knows_the_public_names(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import gpuedu as ge\nge.merge_sort([2, 1])\nge.merge_srot([2, 1])\nge.scan([1], 2)\n"
    )
    (config := tmp_path / "mypy.toml").write_text(
        (PACKAGE.parent / "pyproject.toml").read_text("utf-8") + UNUSED_BY_MINE, "utf-8"
    )
    options = ["--follow-imports=silent", "--config-file", config, "--cache-dir", os.devnull]
    done = subprocess.run(
        [sys.executable, "-m", "mypy", *options, tmp_path / "mine.py"],
        cwd=PACKAGE.parent,
        capture_output=True,
        text=True,
    )
    assert re.findall(r"mine.py:(\d): error", done.stdout) == ["3", "4"], done.stdout + done.stderr
    assert 'maybe "merge_sort"' in done.stdout


def test_a_class_name_means_one_thing():
    names = Counter(
        node.name
        for path in PACKAGE.rglob("*.py")
        for node in ast.parse(path.read_text("utf-8")).body
        if isinstance(node, ast.ClassDef) and not node.name.startswith("_")
    )
    assert [name for name, count in names.items() if count > 1] == []
