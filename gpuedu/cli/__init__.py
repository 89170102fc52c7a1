"""The `gpuedu` command. Each subcommand is a module here, and imports what it needs when it runs."""

import sys

import typer

from gpuedu.cli import bench, course, doctor, grade, serve, share

app = typer.Typer(
    help="Learn GPU parallel algorithms, with or without a GPU.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


@app.callback()
def _before_any_command() -> None:
    # nbformat imports jsonschema, which imports this if it can. It takes over a second to load, and only checks
    # web addresses, in a way that no notebook's schema asks for.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]


app.command()(course.start)
app.command()(doctor.doctor)
app.command()(bench.bench)
app.command()(course.check)
app.command()(course.new)
app.command()(course.build)
app.command()(grade.grade)
app.command()(serve.mark)
app.command()(serve.board)
app.command()(share.web)
app.command()(share.hosted)
app.command()(share.pack)
