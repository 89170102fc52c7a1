"""Lessons in JupyterLab, in a real browser: their controls, their errors and their slides."""

import json
import re
import secrets
import shutil
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path

import nbformat
import pytest

from gpuedu.course.folder import builtin
from gpuedu.course.sharing.copies import hand_out
from gpuedu.course.sharing.handout import JUPYTER_CONFIG
from tests.tools import browser_page, missing, quick_imports, wait_until_listening

LESSONS = Path(__file__).parents[1] / "notebooks"
PATIENCE = 120  # seconds for any one thing to happen


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("lab") / "lessons"


@pytest.fixture(scope="module")
def address(folder):
    """Serve a copy of the lessons on loopback, with none of the user's settings. Gives a page's address."""
    shutil.copytree(LESSONS, folder)
    root = folder.parent
    settings = root / "JUPYTERLAB_SETTINGS/@jupyterlab/notebook-extension/tracker.jupyterlab-settings"
    settings.parent.mkdir(parents=True)
    settings.write_text('{"windowingMode": "none"}')  # draw every cell, and not only those in view
    (config := root / "JUPYTER_CONFIG/labconfig").mkdir(parents=True)
    (config / "page_config.json").write_text('{"buildCheck": false}')  # that check starts Node at each visit
    token, log = secrets.token_hex(16), root / "server.log"
    homes = [
        "JUPYTER_CONFIG",
        "JUPYTER_DATA",
        "JUPYTER_RUNTIME",
        "JUPYTERLAB_SETTINGS",
        "JUPYTERLAB_WORKSPACES",
    ]
    environment = (
        quick_imports(root)
        | {f"{name}_DIR": str(root / name) for name in homes}
        | {"JUPYTER_TOKEN": token, "JUPYTER_CONFIG_PATH": str(JUPYTER_CONFIG)}
    )
    command = [
        sys.executable,
        "-m",
        "jupyterlab",
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--port=0",
    ]
    command += ["--LabApp.news_url=", "--LabApp.extension_manager=readonly", "--expose-app-in-browser"]
    command += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    command += ["--ServerApp.jpserver_extensions=jupyter_lsp=False"]  # it would search for language servers
    with log.open("w") as output:
        server = subprocess.Popen(command, cwd=folder, env=environment, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + PATIENCE
        # The server writes this page after it has finished the file that names its port.
        while not any((root / "JUPYTER_RUNTIME").glob("jpserver-*-open.html")):
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.05)
        (details,) = (root / "JUPYTER_RUNTIME").glob("jpserver-*.json")
        port = json.loads(details.read_text())["port"]
        wait_until_listening(port)
        yield lambda path: f"http://127.0.0.1:{port}/{path}?token={token}"
    finally:
        server.terminate()
        server.wait(PATIENCE)


@pytest.fixture(scope="module")
def page(address):
    """One tab for all the tests, as JupyterLab takes seconds to load."""
    with browser_page(viewport={"width": 1366, "height": 768}) as page:
        page.set_default_timeout(1000 * PATIENCE)
        page.goto(address("lab"))
        page.wait_for_function("window.jupyterapp?.restored.then(() => true)", polling=100)
        yield page


def choose(page, menu, entry):
    page.get_by_role("menuitem", name=menu, exact=True).click()
    page.locator(".lm-Menu").get_by_text(entry, exact=True).click()


def run_all(page, name):
    """Open a notebook in place of any other, and run it."""
    page.evaluate(
        """async path => {
            const others = [...jupyterapp.shell.widgets("main")];
            await jupyterapp.serviceManager.sessions.shutdownAll();
            const notebook = await jupyterapp.commands.execute("docmanager:open", {path});
            others.forEach(widget => widget.dispose());
            await notebook.sessionContext.ready;
            jupyterapp.shell.activateById(notebook.id);
        }""",
        name,
    )
    page.get_by_text(re.compile(r"\| Idle$")).wait_for()
    choose(page, "Run", "Run All Cells")


def write_notebook(path, *sources):
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source) for source in sources])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, path)


def test_a_lesson_runs_and_its_controls_change_the_picture(page):
    run_all(page, "00_start_here.ipynb")
    widget = page.locator(".jp-OutputArea-output .widget-vbox")

    def picture(words):
        image = widget.get_by_alt_text(words)
        image.wait_for()
        assert image.evaluate("image => image.decode().then(() => image.naturalWidth)") > 300
        return image.screenshot()

    first = picture("as far as “input”")
    widget.get_by_title("One step on").click()
    stepped = picture("as far as “sort each tile”")
    widget.get_by_label("Follow item").select_option(label="3: 1001")
    followed = picture("Following item 3")
    widget.get_by_label("Tile").select_option(label="4")
    retiled = picture("2 tiles of 4")
    widget.locator(".widget-play button").first.click()
    played = picture("as far as “round 1: merge”")
    assert len({first, stepped, followed, retiled, played}) == 5

    page.locator(".jp-CodeCell .jp-InputPrompt").last.filter(has_text=re.compile(r"\d")).wait_for()
    assert page.locator("[data-mime-type='application/vnd.jupyter.stderr']").count() == 0


def test_an_explorer_outlives_its_kernel(page, folder):
    path = folder / "mine.ipynb"
    write_notebook(
        path,
        "import gpuedu as ge\nge.explore(ge.trace(ge.merge_sort, [4, 3, 2, 1], tile=2))",
        "ge.layout('u1,f8')",
    )
    run_all(page, path.name)
    output = page.locator(".jp-OutputArea").first
    note = output.get_by_text("run the cells above")
    page.get_by_alt_text("f1, float64, at byte 1").wait_for()
    note.wait_for(state="hidden")
    output.get_by_title("One step on").click()
    output.get_by_role("img", name="as far as “sort each tile”").wait_for()
    output.locator("[data-frame='1']:not([style*=none])").wait_for(state="attached")

    def step_without_a_kernel():
        note.wait_for()
        output.get_by_role("img", name="as far as “sort each tile”").wait_for()
        output.get_by_role("button", name="Back").click()
        output.get_by_role("img", name="as far as “input”").wait_for()
        assert output.get_by_role("img").count() == 1

    choose(page, "Kernel", "Restart Kernel…")
    page.get_by_role("button", name="Confirm Kernel Restart").click()
    step_without_a_kernel()
    choose(page, "File", "Save Notebook")
    page.get_by_text("Saving completed").wait_for()
    page.reload()
    output.get_by_text("model not found").wait_for(state="attached")
    step_without_a_kernel()
    assert "model not found" not in output.inner_text()


def test_the_struct_editor_keeps_its_keys_and_gives_its_result_to_the_next_cell(page, folder):
    padded = "{'names': ['a', 'b'], 'formats': ['i4', 'f4'], 'offsets': [0, 8], 'itemsize': 16}"
    write_notebook(
        folder / "editor.ipynb",
        f"import gpuedu as ge\neditor = ge.explore(ge.layout({padded}))\neditor",
        "print(editor.result.names, editor.result.offsets)",
    )
    run_all(page, "editor.ipynb")
    editor = page.locator(".jp-OutputArea-output .widget-vbox").first
    editor.get_by_label("Source").select_option(label="CUDA C++")
    fields = editor.get_by_role("listbox")
    fields.get_by_text("b: float32").click()
    name = editor.get_by_label("Field", exact=True)
    page.wait_for_function("box => box.value === 'b'", arg=name.element_handle())
    for control in (fields, editor.get_by_label("ABI"), editor.get_by_role("button", name="Remove")):
        control.press("x")  # to JupyterLab, this means "cut the cell"
        assert page.locator(".jp-CodeCell").count() == 2
    name.fill("")
    name.press_sequentially("xdd\n")
    editor.get_by_alt_text("xdd, float32, at byte 8").wait_for()
    editor.get_by_text("float xdd;").wait_for()
    page.locator(".jp-CodeCell .cm-content").last.press("Control+Enter")
    page.get_by_text("('a', 'xdd') (0, 8)").wait_for()

    choose(page, "Kernel", "Restart Kernel and Run All Cells…")
    page.get_by_role("button", name="Confirm Kernel Restart").click()
    editor.get_by_text("as you left it").wait_for()
    page.locator(".jp-CodeCell").last.filter(has_text="[2]:").get_by_text("('a', 'xdd') (0, 8)").wait_for()


def test_a_slow_launch_shows_its_progress_and_leaves_nothing(page, folder):
    write_notebook(
        folder / "slow.ipynb",
        "from gpuedu.simulator.progress import Progress\n"
        "progress = Progress('k', 9, iter([0, 4]).__next__)\nprogress.show(4)\n"
        "input()\nprogress.close()\nprint('The end.')",
    )
    run_all(page, "slow.ipynb")
    output = page.locator(".jp-OutputArea").first
    output.get_by_text("Simulating k: block 5 of 9").wait_for()
    output.locator("input").press("Enter")
    output.get_by_text("The end.").wait_for()
    assert output.inner_text().strip() == "The end."
    assert output.locator("[data-mime-type='application/vnd.jupyter.stderr']").count() == 0


def test_a_kernels_error_is_short_and_can_be_explored(page, folder):
    write_notebook(
        folder / "error.ipynb",
        "%env GPUEDU_ENGINE=sim\nimport sys, numpy as np, gpuedu as ge\nfrom gpuedu import cuda",
        "%%time\n@cuda.jit\ndef count(total):\n    total[0] += 1",
        "count[1, 4](np.zeros(1))",
        "ge.explore(sys.last_value)",
    )
    run_all(page, "error.ipynb")
    error = page.locator(".jp-OutputArea").nth(2)
    error.get_by_text("race at line 3").wait_for()
    assert ".py" not in error.inner_text()
    page.locator(".jp-Cell").nth(3).click()
    page.keyboard.press("Control+Enter")
    page.locator(".gpuedu-controls img[alt*='In this step: race']").wait_for()


def test_an_output_stays_on_its_slide_and_a_prediction_comes_before_its_answer(page, address, folder):
    find_spec("jupyterlab_rise") or missing("jupyterlab-rise")
    hand_out(builtin(), folder / "copy")
    with page.context.browser.new_page(viewport=page.viewport_size) as page:
        asked = []
        page.set_default_timeout(1000 * PATIENCE)
        page.on("request", lambda request: asked.append(request.url))
        with page.expect_websocket(lambda socket: "/api/kernels/" in socket.url):
            page.goto(address("rise/copy/notebooks/01_lesson_reduce.ipynb"))
        slide = page.locator(".slides section.present").last
        slide.get_by_role("heading", level=1).wait_for()
        page.keyboard.press("Shift+Enter")  # this moves from the title to the cell under it
        page.wait_for_timeout(1000)  # a slide does not show when its kernel is ready
        page.keyboard.press("Shift+Enter")
        slide.get_by_text("[1]:").wait_for()
        page.keyboard.press("Space")
        slide.locator(".jp-CodeCell.jp-mod-active").wait_for()
        page.keyboard.press("Shift+Enter")
        picture = slide.locator("img").bounding_box()
        assert picture["height"] > 200 and picture["y"] + picture["height"] < 768

        hidden = slide.locator(".fragment:not(.visible)")
        for _ in range(100):
            if hidden.count():
                break
            page.keyboard.press("Space")
        assert "Predict" in slide.inner_text() and hidden.count() == 1
        page.keyboard.press("Space")
        slide.locator(".fragment.visible .jp-CodeCell").wait_for()
        assert [url for url in asked if not url.startswith(("http://127.0.0.1:", "data:"))] == []
