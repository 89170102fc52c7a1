import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from gpuedu.engines import toolchain


def missing(what):
    """Skip a test for want of a tool; or fail it, if GPUEDU_REQUIRE_TOOLS is set, as it is in CI."""
    (pytest.fail if os.environ.get("GPUEDU_REQUIRE_TOOLS") else pytest.skip)(f"needs {what}")


def repeats(*cases):
    """Cases that try a test again on a further seed, dtype, card or encoding. `pytest -m repeat` runs them."""
    return [
        pytest.param(*case if type(case) is tuple else [case], marks=pytest.mark.repeat) for case in cases
    ]


def quick_imports(folder, *others):
    """An environment for a Python that imports Jupyter's packages, without one that takes over a second to load.

    jsonschema uses rfc3987_syntax if it can, for a kind of web address that none of Jupyter's schemas has.
    The packages named in `others` are hidden too.
    """
    if not (hidden := folder / "hidden").exists():
        hidden.mkdir()
        for name in ("rfc3987_syntax", *others):
            (hidden / f"{name}.py").write_text("raise ImportError")
    paths = filter(None, [str(hidden), os.environ.get("PYTHONPATH")])
    return os.environ | {"PYTHONPATH": os.pathsep.join(paths)}


# With no GPU, the CPU paints a spinner or a blinking cursor many times a second. This stops each after one turn.
_ANIMATE_ONCE = """{
    const sheet = new CSSStyleSheet();
    sheet.replaceSync("*, ::before, ::after { animation-iteration-count: 1 !important }");
    document.adoptedStyleSheets.push(sheet);
}"""


@contextmanager
def browser_page(**options):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or missing("Chromium on PATH")
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        missing("playwright")
    # No name or address but loopback's resolves, for pages and for their workers.
    closed = [
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
        "--no-proxy-server",
    ]
    # The address bar's two menus are web pages, which take a second to load. This list replaces Playwright's, so
    # it also has the search for screens to cast to, and the pause in which a new page ignores clicks.
    unused = "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,MediaRouter,PaintHolding"
    # These three optimizations take longer to apply to Pyodide's WebAssembly than they save in one test.
    compiler = "--js-flags=--no-wasm-inlining --no-wasm-loop-unrolling --no-wasm-loop-peeling"
    flags = [*closed, unused, compiler, "--disable-gpu"]
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium, args=flags) as browser,
    ):
        page = browser.new_page(**options)
        page.add_init_script(_ANIMATE_ONCE)
        yield page


@contextmanager
def serving(*words, port=0):
    """Run a gpuedu command that serves a page on loopback. Gives its address, and what it printed."""
    command = [sys.executable, "-m", "gpuedu", *map(str, words), "--port", str(port), "--no-launch"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            printed = ""
            while not (address := re.search(r"http://127\.0\.0\.1:\d+/\?token=\w+", printed)):
                line = server.stdout.readline()
                assert line, printed
                printed += line
            yield address[0], printed
        finally:
            server.kill()


def wait_until_listening(port, seconds=60):
    """JupyterLab prints its address a moment before it accepts connections."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            return socket.create_connection(("127.0.0.1", port), seconds).close()
        except ConnectionRefusedError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.1)


def cards_of_this_toolkit():
    """CUDA 13 compiles for the newer cards, and CUDA 12 for the two that it dropped: see tests/install."""
    toolchain.numba_cuda()
    from numba.cuda.cudadrv.nvrtc import get_supported_ccs

    return [(6, 0), (7, 0), (7, 5)] if (6, 0) in get_supported_ccs() else [(7, 5), (8, 0), (8, 9), (12, 0)]
