"""`gpuedu start`, `check`, `new` and `build`."""

import contextlib
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gpuedu.errors import Error

if TYPE_CHECKING:
    from gpuedu.course.folder import Course

CourseOption = Annotated[
    Path | None, typer.Option("--course", help="A course of your own, in place of gpuedu's.")
]
OnlyOption = Annotated[
    list[str] | None, typer.Option("--only", help="Sheets by name or number, such as 1,3.")
]
TimeoutOption = Annotated[
    float | None,
    typer.Option(min=0.1, help="The most seconds for one cell, or one check: 20, unless the course says."),
]


@contextlib.contextmanager
def plain_errors() -> Iterator[None]:
    """End with a message, not a traceback, when the input is at fault."""
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="replace")
    try:
        yield
    except (Error, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(2) from None


def start(
    folder: Annotated[
        Path | None,
        typer.Argument(
            metavar="[DIR]", help="Where your copy goes: the one that you are in, or gpuedu-course."
        ),
    ] = None,
    launch: Annotated[bool, typer.Option(help="Open JupyterLab, or only copy.")] = True,
    solutions: Annotated[bool, typer.Option("--solutions", help="Copy the worked sheets too.")] = False,
    course: CourseOption = None,
    port: Annotated[
        int | None,
        typer.Option(min=1, max=65535, help="JupyterLab's port: by default, the first free one from 8888."),
    ] = None,
) -> None:
    """Copy the course to a folder, or update the copy, and open it in JupyterLab. Your work is never replaced."""
    from gpuedu.course.folder import MARKER, Course, builtin
    from gpuedu.course.sharing.copies import course_folder, hand_out

    with plain_errors():
        source = Course(course) if course else None
        if folder is None:
            here = course_folder(Path.cwd())
            # From inside a course's own folder, `--course .` asks for a copy of it.
            same = here and (source is None or ((here / MARKER).is_file() and here != source.root))
            folder = here if here and same else Path("gpuedu-course")
        elif folder.name in ("notebooks", "exercises") or not folder.name:
            folder = course_folder(folder) or folder
        if source is None and (folder / MARKER).is_file():
            typer.echo(f"The course {Course(folder).name!r} is in {folder}.")
        else:
            done = hand_out(source or builtin(), folder, solutions=solutions)
            typer.echo(
                f"The course is in {folder}. Files copied: {len(done.copied)}. Left as they were: {len(done.kept)}."
            )
            for path in done.updated:
                typer.echo(f"Updated: {path}")
            for path in done.outdated:
                typer.echo(f"Yours is kept, though there is a newer one: {path}. To get that, rename yours.")
    if launch:
        notebooks = [
            path for name in ("notebooks", "exercises") for path in sorted((folder / name).glob("*.ipynb"))
        ]
        raise typer.Exit(_jupyterlab(folder.resolve(), [path.resolve() for path in notebooks[:1]], port))


def _jupyterlab(folder: Path, notebooks: list[Path], port: int | None) -> int:
    import os
    import secrets

    from gpuedu.course.sharing.handout import JUPYTER_CONFIG

    # These win over any Jupyter configuration that would open the server to others. The token is not
    # put on the command line, where other users could read it.
    options = ["--ServerApp.ip=127.0.0.1", f"--ServerApp.root_dir={folder}", "--ServerApp.allow_root=True"]
    start = (
        "import os, sys; from jupyterlab.labapp import main; from jupyter_server.auth import "
        "IdentityProvider; "
        "IdentityProvider.token_generated = True; "  # so that the address it prints has the token in it
        "main([*sys.argv[1:], '--IdentityProvider.token=' + os.environ.pop('GPUEDU_TOKEN')])"
    )
    options += [f"--LabApp.default_url=/lab/tree/{path.relative_to(folder).as_posix()}" for path in notebooks]
    options += [f"--ServerApp.port={port}", "--ServerApp.port_retries=0"] if port else []
    configs = os.pathsep.join(filter(None, [os.environ.get("JUPYTER_CONFIG_PATH"), str(JUPYTER_CONFIG)]))
    environment = {**os.environ, "GPUEDU_TOKEN": secrets.token_hex(24), "JUPYTER_CONFIG_PATH": configs}
    with subprocess.Popen([sys.executable, "-P", "-c", start, *options], cwd=folder, env=environment) as lab:
        while True:
            with contextlib.suppress(KeyboardInterrupt):  # JupyterLab hears it too, and asks whether to stop
                return lab.wait()


def check(
    notebook: Annotated[Path, typer.Argument(help="A sheet, as a notebook or a .py file.")],
    course: CourseOption = None,
    timeout: TimeoutOption = None,
) -> None:
    """Check every exercise of a sheet, as ge.check would. Exits with 1 unless all are right."""
    from gpuedu.course.folder import Course, nearby
    from gpuedu.course.judging import feedback
    from gpuedu.grading.practice import check_file

    with plain_errors():
        chosen = Course(course) if course else nearby(notebook.parent)
        verdicts, notes = check_file(notebook, chosen, timeout or chosen.timeout)
    for text in (*notes, *map(feedback.as_text, verdicts)):
        typer.echo(feedback.fitted(text))
    passed = sum(verdict.status == "passed" for verdict in verdicts)
    typer.echo(f"{passed} of {len(verdicts)} right.")
    raise typer.Exit(passed < len(verdicts))


def new(folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")]) -> None:
    """Start a course of your own, with one example sheet."""
    from gpuedu.course.authoring.template import new_course

    with plain_errors():
        new_course(folder)
    typer.echo(
        f"Edit solutions/01_first.ipynb and checks/01_first.py in {folder}, then run: gpuedu build {folder}"
    )


def build(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="The course's folder.")] = Path(),
    check: Annotated[
        bool, typer.Option("--check", help="Write nothing, and fail if a starter is stale.")
    ] = False,
    only: OnlyOption = None,
    mutate: Annotated[
        bool,
        typer.Option("--mutate", help="Then make small changes to each solution, and list those that pass."),
    ] = False,
) -> None:
    """Prove each exercise of a course, and make the starters in exercises/ from solutions/."""
    from gpuedu.course.authoring.build import build as build_sheet
    from gpuedu.course.folder import Course
    from gpuedu.course.sharing.handout import left_out

    with plain_errors():
        course, failed = Course(folder), False
        for path in [] if only else sorted((course.root / "solutions").glob("*.ipynb")):
            if path.stem not in course.sheets:
                typer.echo(f"✗ {path.stem}: it has no checks/{path.stem}.py")
                failed = True
        for sheet in course.pick(only or []):
            warnings: list[str] = []
            problems = build_sheet(course, sheet, write=not check, warn=warnings.append)
            for warning in warnings:
                typer.echo(f"! {sheet}: {warning}")
            for problem in problems:
                typer.echo(f"✗ {sheet}: {problem}")
            if not problems:
                typer.echo(f"✓ {sheet}: proved {', '.join(each.id for each in course.entries(sheet))}")
            failed |= bool(problems) or (mutate and _has_survivors(course, sheet))
        if not failed and (private := left_out(course)):
            typer.echo(f"Private by name, and in no handout: {', '.join(private)}")
    raise typer.Exit(failed)


def _has_survivors(course: "Course", sheet: str) -> bool:
    import json

    from gpuedu.course.authoring.mutation import EQUIVALENT, mutate

    found = False
    for result in mutate(course, sheet):
        caught = result.tried - result.equivalent - len(result.survivors)
        if result.tried:
            mark = "✗" if result.survivors else "✓"
            known = f", and {result.equivalent} are known to be right"
            typer.echo(f"  {mark} {result.exercise}: {caught} of {result.tried} changes are caught{known}")
        for mutant in result.survivors:
            typer.echo(f"      {mutant.kind}: {json.dumps(mutant.text, ensure_ascii=False)}")
        for key in result.stale:
            typer.echo(f"  ! {result.exercise}: {EQUIVALENT} no longer needs {key!r}")
        found |= bool(result.survivors)
    if found:
        typer.echo(
            f"  Those changes still pass. Mend the check, or if one is right, say why in {EQUIVALENT}: "
            'under [its-id], write "the change" = "the reason".'
        )
    return found
