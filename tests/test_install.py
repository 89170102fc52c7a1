"""The package as a user gets it: outside the checkout, with its own dependencies and no GPU extra."""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

pytestmark = pytest.mark.install
ROOT = Path(__file__).parents[1]
SHIPPED = ["gpuedu", "checks", "exercises", "notebooks", "solutions"]


def run(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    environment |= {"GPUEDU_PROGRESS": str(cwd / "progress.json"), "JUPYTER_PREFER_ENV_PATH": "1"}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A folder with a git repository of the project, and an empty environment."""
    home = tmp_path_factory.mktemp("install")
    for name in SHIPPED:
        shutil.copytree(ROOT / name, home / "source" / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "gpuedu.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, home / "source")
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for words in (["init"], ["add", "."], [*identity, "commit", "-m", "All"]):
        run("git", *words, cwd=home / "source")
    venv.create(home / "env", with_pip=True)
    return home


@pytest.mark.parametrize("source", ["git", "wheel"])
def test_an_installed_copy_works(home, source, tmp_path):
    python = home / "env" / ("Scripts" if sys.platform == "win32" else "bin") / "python"
    pip = lambda *words: run(python, "-m", "pip", *words, cwd=home)
    gpuedu = lambda *words: run(python.with_name("gpuedu"), *words, cwd=tmp_path)
    pip("uninstall", "-y", "gpuedu")
    if source == "wheel":
        pip("wheel", "--no-deps", "-w", "dist", "./source")
    pip(
        "install",
        "--no-compile",
        f"git+{(home / 'source').as_uri()}" if source == "git" else next(home.glob("dist/*.whl")),
    )
    assert not {"cupy", "numba-cuda"} & {
        line.split("==")[0].split("-cuda1")[0] for line in pip("freeze").split()
    }

    assert "sim        works" in gpuedu("doctor")
    gpuedu("start", "course", "--no-launch", "--solutions")
    course = tmp_path / "course"
    assert len(list(course.glob("notebooks/*.ipynb"))) == 13
    lesson = "05_comparators.ipynb" if source == "git" else "11_kernels.ipynb"
    run(python, "-m", "jupyter", "execute", lesson, cwd=course / "notebooks")
    script = "import gpuedu as ge; ge.check('reduce-farther', lambda a, b: a + b); print(ge.__file__)"
    feedback = run(python, "-c", script, cwd=tmp_path)
    assert "expected" in feedback and "site-packages" in feedback
    gpuedu("grade", "course/solutions/01_reduce.ipynb", "--out", "grades")
    total, most, status = (tmp_path / "grades/grades.csv").read_text("utf-8").splitlines()[1].split(",")[-3:]
    assert (total, status) == (most, "worked copy: 01_reduce")
