"""Serving a site that `gpuedu web` wrote, and working in it with Chromium. Nothing but loopback is reached."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import threading
import time
import zipfile
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from gpuedu.course.folder import builtin
from gpuedu.course.sharing import web
from tests.tools import browser_page, missing

PATIENCE = 240  # seconds for any one thing to happen
NUMPY = "numpy==2.6.0"  # pip has no build for a browser of the version that Pyodide has
# pip has no build of these for a browser. A learner's browser gets them from Pyodide.
STAND_INS = {
    "ml-dtypes": {"ml_dtypes.py": "from numpy import finfo, float16 as bfloat16"},
    "matplotlib": {"matplotlib/__init__.py": Path(__file__).with_name("no_pyplot.py").read_text()},
}


def make_pyodide(folder):
    """The part of Pyodide's distribution that the site uses, from npm and pip, at the versions that Pyodide has."""
    npm = shutil.which("npm") or missing("npm")
    try:
        from jupyterlite_pyodide_kernel.constants import PYODIDE_VERSION
    except ImportError:
        missing("the extra `web`")
    folder.mkdir(parents=True)
    subprocess.run(
        [npm, "pack", "--silent", f"pyodide@{PYODIDE_VERSION}"],
        cwd=folder,
        check=True,
        stdout=subprocess.DEVNULL,
    )
    with tarfile.open(archive := next(folder.glob("*.tgz"))) as packed:
        for member in packed:
            (folder / Path(member.name).name).write_bytes(packed.extractfile(member).read())
    archive.unlink()
    lock = json.loads((folder / "pyodide-lock.json").read_text())
    wanted, kept = [*web.FROM_PYODIDE, "micropip", "ipython", "jedi", *STAND_INS], {}
    while wanted:
        name = wanted.pop().lower().replace("_", "-")
        kept[name] = lock["packages"][name] | ({"depends": []} if name in STAND_INS else {})
        wanted += kept[name]["depends"]
    _fetch_wheels(folder, kept, lock["info"])
    (folder / "pyodide-lock.json").write_text(json.dumps(lock | {"packages": kept}))
    return folder


def _fetch_wheels(folder, packages, info):
    browser = f"pyemscripten_{info['abi_version']}_wasm32"
    pins = {name: f"{name}=={each['version']}" for name, each in packages.items() if name not in STAND_INS}
    pins["numpy"] = NUMPY
    options = ["--no-deps", "--only-binary=:all:", f"--python-version={info['python']}", f"--dest={folder}"]
    # pip prefers the first platform. MarkupSafe has no wheel for it, but works without its compiled part.
    options += [f"--platform={browser}", "--platform=win_amd64"]
    command = [sys.executable, "-m", "pip", "download", "-q", *options, *pins.values()]
    subprocess.run(command, env=os.environ | {"PIP_CONSTRAINT": ""}, check=True)
    for name, package in packages.items():
        stem = f"{name.replace('-', '_')}-{package['version']}"
        if name in STAND_INS:
            with zipfile.ZipFile(folder / f"{stem}-py3-none-any.whl", "w") as wheel:
                members = STAND_INS[name] | {f"{stem}.dist-info/METADATA": f"Name: {name}\nVersion: 0\n"}
                for member, text in members.items():
                    wheel.writestr(member, text)
        (wheel,) = folder.glob(f"{stem.partition('-')[0]}-*.whl")
        package.update(file_name=wheel.name, sha256=hashlib.sha256(wheel.read_bytes()).hexdigest())


class Lite:
    """A learner's tab. `fetched` has the size of each file that it has asked the server for."""

    def __init__(self, page, address, fetched):
        self.page, self.address, self.fetched = page, address, fetched

    def visit(self):
        """Follow the site's link, for the first time or again."""
        self.page.goto(self.address)
        self.page.wait_for_function(f"{_PANEL}?.sessionContext?.session?.kernel", polling=100)

    def open(self, path):
        """Open a notebook in place of the one that is open."""
        self.page.evaluate(f"jupyterapp.serviceManager.sessions.shutdownAll().then(() => {_PANEL}.dispose())")
        self.command("docmanager:open", path=path)
        self.page.wait_for_function(
            f"path => {_PANEL}?.sessionContext?.session?.path === path", arg=path, polling=100
        )

    def sources(self):
        """The source of each code cell, by its place in the notebook."""
        cells = self.page.evaluate(f"{_PANEL}.model.toJSON().cells")
        return {place: cell["source"] for place, cell in enumerate(cells) if cell["cell_type"] == "code"}

    def solution(self, sheet):
        """The source of each code cell of a sheet's solution, by the place of the open sheet's cell with that id."""
        ids = self.page.evaluate(f"{_PANEL}.model.sharedModel.cells.map(cell => cell.id)")
        cells = json.loads(builtin().solution_path(sheet).read_bytes())["cells"]
        return {
            ids.index(c["id"]): "".join(c["source"])
            for c in cells
            if c["cell_type"] == "code" and c["id"] in ids
        }

    def run(self, place, source=None):
        """Run a cell, after typing `source` over it if that is given. Gives its outputs, and the seconds."""
        start = time.monotonic()
        outputs = self.page.evaluate(_RUN, [place, source])
        return outputs, time.monotonic() - start

    def ask(self, source):
        """Run `source` in a new last cell, and give all the text that it shows."""
        place = self.page.evaluate(_APPEND)
        return text_of(self.run(place, source)[0])

    def command(self, name, **args):
        self.page.evaluate(
            "([name, args]) => jupyterapp.commands.execute(name, args).then(() => {})", [name, args]
        )


def text_of(outputs):
    text = "\n".join(
        "".join(
            each.get("text") or each.get("data", {}).get("text/plain") or "\n".join(each.get("traceback", ()))
        )
        for each in outputs
    )
    return re.sub(r"\x1b\[[\d;]*m", "", text)


_PANEL = "window.jupyterapp?.shell.currentWidget"
_APPEND = """() => {
    const model = jupyterapp.shell.currentWidget.model.sharedModel;
    model.addCell({cell_type: "code", metadata: {trusted: true}});
    return model.cells.length - 1;
}"""
_RUN = """async ([place, source]) => {
    const notebook = jupyterapp.shell.currentWidget.content;
    const cell = notebook.widgets[place].model;
    if (source !== null) cell.sharedModel.setSource(source);
    notebook.activeCellIndex = place;
    notebook.deselectAll();
    await jupyterapp.commands.execute("notebook:run-cell");
    return cell.toJSON().outputs;
}"""


@contextmanager
def visiting(site):
    """Serve `site` below a path, as GitHub Pages does, with no special headers. Gives a learner's tab, on the site."""
    settings = json.loads((site / "jupyter-lite.json").read_text())
    settings["jupyter-config-data"]["exposeAppInBrowser"] = True
    (site / "jupyter-lite.json").write_text(json.dumps(settings))
    fetched = {}

    class Files(SimpleHTTPRequestHandler):
        def log_message(self, *args):
            if (path := Path(self.translate_path(self.path))).is_file():
                fetched[path.relative_to(site).as_posix()] = path.stat().st_size

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Files, directory=site.parent)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            with browser_page(viewport={"width": 1366, "height": 768}) as page:
                page.set_default_timeout(1000 * PATIENCE)
                lite = Lite(page, f"http://127.0.0.1:{server.server_port}/{site.name}/", fetched)
                lite.visit()
                yield lite
        finally:
            server.shutdown()
