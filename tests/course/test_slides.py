"""A lesson as slides, in a real browser that is allowed to reach only this test's JupyterLab."""

from importlib.util import find_spec

from gpuedu.course.folder import builtin
from gpuedu.course.sharing.copies import hand_out
from tests import test_jupyterlab
from tests.tools import browser_page, missing


def test_an_output_stays_on_its_slide_and_a_prediction_comes_before_its_answer(tmp_path, monkeypatch):
    find_spec("jupyterlab_rise") or missing("jupyterlab-rise")
    hand_out(builtin(), tmp_path / "copy")
    monkeypatch.setattr(test_jupyterlab, "LESSONS", tmp_path / "copy/notebooks")
    with (
        test_jupyterlab.jupyterlab(tmp_path) as address,
        browser_page(viewport={"width": 1366, "height": 768}) as page,
    ):
        asked = []
        page.set_default_timeout(1000 * test_jupyterlab.PATIENCE)
        page.on("request", lambda request: asked.append(request.url))
        with page.expect_websocket(lambda socket: "/api/kernels/" in socket.url):
            page.goto(address("01_lesson_reduce.ipynb").replace("/lab/tree/", "/rise/"))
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
