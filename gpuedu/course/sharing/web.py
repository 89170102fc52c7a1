"""A course as a JupyterLite site: static files, from which a browser runs JupyterLab and Python by itself."""

import importlib.util
import json
import os
import shutil
import zipfile
from importlib import metadata
from pathlib import Path

import gpuedu
from gpuedu.course import files
from gpuedu.course.folder import MARKER, Course, builtin
from gpuedu.course.judging.model import CourseError
from gpuedu.course.sharing import handout
from gpuedu.course.sharing.pack import run_module

# What a notebook needs, and Pyodide's distribution has. A cell that imports another of its packages fetches it then.
FROM_PYODIDE = ("numpy", "cloudpickle", "jinja2", "lazy-loader", "ml-dtypes", "mpmath", "platformdirs")
# What it lacks. These are pure Python, so the site carries the copies that are installed here.
CARRIED = ("comm", "ipywidgets")
_NOT_FOR_NOTEBOOKS = ("bench/", "cli/", "grading/", "course/builtin/")
_KERNEL = "@jupyterlite/pyodide-kernel-extension"
_EXTENSIONS = (_KERNEL, "@jupyter-widgets/jupyterlab-manager")


def write_site(course: Course, target: Path, pyodide: Path | None = None) -> None:
    """Write the site into the new folder `target`. It appears only when it is complete.

    A browser fetches Python from Pyodide's own servers, unless `pyodide` is a copy of that for the site to carry.
    """
    if not importlib.util.find_spec("jupyterlite_pyodide_kernel"):
        raise CourseError('a site needs JupyterLite. In the gpuedu folder, run: pip install ".[web]"')
    if pyodide and not (pyodide / "pyodide-lock.json").is_file():
        raise CourseError(f"{pyodide} is not Pyodide's distribution, unpacked: it has no pyodide-lock.json")
    with files.new_folder(target) as site:
        source = site.with_name("source")
        contents = handout.for_jupyterlab(course)
        for name, content in contents.items():
            files.write(source / "files" / name, content)
        wheels = [_write_wheel(source / "wheels", name) for name in ("gpuedu", *CARRIED)]
        files.write(source / "jupyter-lite.json", json.dumps(_settings(course, wheels)))
        files.write(source / "overrides.json", json.dumps(_lab_settings()))
        _open_first(source, handout.first_notebook(contents))
        if pyodide:
            shutil.copytree(pyodide, source / "static" / "pyodide")
        _build(source, site)
        (source / "wheels").rename(site / "wheels")


def _settings(course: Course, wheels: list[str]) -> dict[str, object]:
    start = {
        # These addresses are relative to the kernel's script, in extensions/@jupyterlite/*/static/.
        "packages": [*FROM_PYODIDE, *(f"../../../../wheels/{name}" for name in wheels)],
        # The browser stores only what is under /drive, which is the folder that JupyterLab shows.
        "env": {"GPUEDU_PROGRESS": "/drive/progress.json"},
    }
    settings = {
        "appName": course.name,
        "litePluginSettings": {f"{_KERNEL}:kernel": {"loadPyodideOptions": start}},
    }
    return {"jupyter-lite-schema-version": 0, "jupyter-config-data": settings}


def _lab_settings() -> dict[str, dict[str, object]]:
    """Those of `gpuedu start`, but for the slides. A tab is easily closed, so work is saved every few seconds."""
    documents = "@jupyterlab/docmanager-extension:plugin"
    shared = json.loads((handout.JUPYTER_CONFIG / "labconfig/default_setting_overrides.json").read_bytes())
    return {documents: shared[documents] | {"autosaveInterval": 5}}


def _open_first(source: Path, notebook: str) -> None:
    """Lay out JupyterLab's window for a first visit. After that, the browser remembers the learner's own."""
    tab = f"notebook:{notebook}"
    layout = {
        "main": {"dock": {"type": "tab-area", "currentIndex": 0, "widgets": [tab]}, "current": tab},
        "left": {"collapsed": False, "current": "filebrowser"},
        "relativeSizes": [0.2, 0.8, 0],
    }
    data = {"layout-restorer:data": layout, tab: {"data": {"path": notebook, "factory": "Notebook"}}}
    workspace = {"data": data, "metadata": {"id": "default"}}
    files.write(source / "workspaces" / "default.jupyterlab-workspace", json.dumps(workspace))


def _build(source: Path, site: Path) -> None:
    from jupyter_core.paths import jupyter_path

    extensions = [next(filter(os.path.isdir, jupyter_path("labextensions", name))) for name in _EXTENSIONS]
    build = {
        "output_dir": str(site),
        "apps": ["lab"],
        "no_sourcemaps": True,
        "ignore_sys_prefix": ["federated_extensions"],  # most extensions need a server
        "federated_extensions": extensions,
    }
    files.write(source / "jupyter_lite_config.json", json.dumps({"LiteBuildConfig": build}))
    run_module("JupyterLite could not build the site", "jupyterlite_core", "build", folder=source)


def _write_wheel(folder: Path, name: str) -> str:
    """Zip an installed package as a wheel, and give the file's name."""
    found = metadata.distribution(name)
    stem = f"{name}-{found.version}"
    members = _own_files() if name == "gpuedu" else _installed_files(found)
    folder.mkdir(exist_ok=True)
    with zipfile.ZipFile(folder / f"{stem}-py3-none-any.whl", "w", zipfile.ZIP_DEFLATED) as wheel:
        for member, path in members.items():
            wheel.write(path, member)
        wheel.writestr(
            f"{stem}.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {found.version}\n"
        )
    return f"{stem}-py3-none-any.whl"


def _installed_files(found: metadata.Distribution) -> dict[str, Path]:
    """A package's code and licence, without its tests or any record of where it was installed from."""
    return {
        path.as_posix(): Path(path.locate())
        for path in found.files or ()
        if (path.parts[0] == found.name or "LICENSE" in path.name)
        and not {"__pycache__", "tests"} & {*path.parts}
    }


def _own_files() -> dict[str, Path]:
    """The package, with the checks of its course. The lessons are in the site already, and the solutions stay out."""
    package, course = Path(gpuedu.__file__).parent, builtin().root
    found = {path.relative_to(package).as_posix(): path for path in files.files_in(package)}
    found = {name: path for name, path in found.items() if not name.startswith(_NOT_FOR_NOTEBOOKS)}
    for path in (course / MARKER, *files.files_in(course / "checks")):
        found[f"course/builtin/{path.relative_to(course).as_posix()}"] = path
    return {f"gpuedu/{name}": path for name, path in found.items()}
