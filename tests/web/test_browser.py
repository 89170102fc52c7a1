"""The site of `gpuedu web`, in Chromium: one lesson, and one sheet of kernels from the first cell to its marks."""

import json
import zipfile

import pytest
from typer.testing import CliRunner

from gpuedu.cli import app
from tests.web.lite import make_pyodide, text_of, visiting

gpuedu = lambda *words: CliRunner().invoke(app, list(map(str, words)))

ENDLESS = """
def endless(a, b):
    while True:
        try:
            while True:
                a += 1
        except BaseException:
            pass

ge.check("reduce-farther", endless, timeout=0.4)
print("Python is alive.")
"""


@pytest.fixture(scope="module")
def lite(tmp_path_factory):
    folder = tmp_path_factory.mktemp("web")
    done = gpuedu("web", folder / "served/course", "--pyodide", make_pyodide(folder / "pyodide"))
    assert done.exit_code == 0, done.output
    with visiting(folder / "served/course") as lite:
        yield lite


@pytest.fixture(scope="module")
def passed(lite):
    """Do a sheet of kernels, save it, and load the site again. Gives the number of exercises that were passed."""
    lite.open("exercises/11_kernels.ipynb")
    shown = [text_of(lite.run(place, source)[0]) for place, source in lite.solution("11_kernels").items()]
    passed = [text for text in shown if text.startswith("✓")]
    assert len(passed) >= 6 and "✗" not in "".join(shown) and "Error" not in "".join(shown), shown
    assert lite.ask("ge.hint('kernel-votes')").startswith("Hint 1 of 3")
    lite.command("docmanager:save")
    lite.visit()
    return len(passed)


# These tests share one tab. In this order Python starts in it only twice, which takes ten seconds each time.
def test_the_link_opens_the_first_lesson(lite):
    assert lite.page.locator(".lm-TabBar-tab.jp-mod-current").inner_text().startswith("00_start_here")


def test_a_kernel_sheet_is_done_in_the_browser_and_survives_a_reload_and_is_marked(lite, passed, tmp_path):
    with lite.page.expect_download() as download:
        lite.command("docmanager:download")
    download.value.save_as(tmp_path / "11_kernels.ipynb")
    marked = gpuedu("check", tmp_path / "11_kernels.ipynb")
    assert marked.exit_code == 0 and f"{passed} of {passed} right." in marked.output


def test_a_lesson_runs_in_the_browser(lite):
    lite.open("notebooks/00_start_here.ipynb")
    shown = [output for place in lite.sources() for output in lite.run(place)[0]]
    assert not [each for each in shown if each["output_type"] == "error" or each.get("name") == "stderr"]
    assert "race at line" in text_of(shown) and "124,999,750,000" in text_of(shown)

    lite.ask("ge.explore(ge.trace(ge.merge_sort, [4, 3, 2, 1], tile=2))")
    widget = lite.page.locator(".jp-Cell.jp-mod-active .widget-vbox")
    widget.get_by_title("One step on").click()
    picture = widget.get_by_alt_text("as far as “sort each tile”")
    assert picture.evaluate("image => image.decode().then(() => image.naturalWidth)") > 300

    stopped = lite.ask(ENDLESS)
    assert "did not finish in time" in stopped and stopped.endswith("Python is alive.\n")
    for source in (
        'ge.join("http://127.0.0.1:8765", "ABCD-2345", "Ada")',
        'ge.cpp("__global__ void nothing() {}")',
        'ge.layout("struct Hit { int id; };")',
        'ge.reduce([1, 2], max, engine="cuda")',
    ):
        assert "browser" in (said := lite.ask(source)) and len(said.splitlines()) <= 3, said


def test_progress_survives_a_reload(lite, passed):
    assert f"{passed} of {passed}  ✓" in lite.ask("import gpuedu as ge; ge.progress()")
    assert not [name for name in lite.fetched if "matplotlib-" in name]


def test_an_instructors_site_holds_no_secret(tmp_path):
    pytest.importorskip("jupyterlite_pyodide_kernel")
    course, site = tmp_path / "course", tmp_path / "site"
    gpuedu("new", course)
    assert "gpuedu build" in gpuedu("web", site, "--course", course).output and not site.exists()
    assert gpuedu("build", course).exit_code == gpuedu("web", site, "--course", course).exit_code == 0

    files = {path.relative_to(site / "files").as_posix(): path for path in site.glob("files/**/*.*")}
    assert files.keys() == {"gpuedu.toml", "checks/01_first.py", "exercises/01_first.ipynb"}
    assert not any(b"BEGIN" in path.read_bytes() for path in files.values())
    assert "exercises/01_first.ipynb" in json.dumps(
        json.loads((site / "api/workspaces/all.json").read_bytes())
    )
    with zipfile.ZipFile(next(site.glob("wheels/gpuedu-*.whl"))) as wheel:
        assert not [name for name in wheel.namelist() if name.endswith(".ipynb")]
