"""`gpuedu grade`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gpuedu.cli.course import CourseOption, OnlyOption, TimeoutOption, plain_errors

if TYPE_CHECKING:
    from gpuedu.course.folder import Course

_LATE, _BOOK, _GRADESCOPE = "Late work", "The gradebook", "Gradescope"


def _option(help: str, metavar: str | None, panel: str) -> typer.models.OptionInfo:
    return typer.Option(help=help, metavar=metavar, rich_help_panel=panel)


SubmissionsArgument = Annotated[
    Path | None,
    typer.Argument(help="A folder, a zip or one file. Without it, the work in --out is graded again."),
]
SeedOption = Annotated[
    int | None, typer.Option(help="Picks the inputs. Choose one, and keep it to yourself.")
]
NewOption = Annotated[
    bool, typer.Option("--new", help="This work is from a student who is not in the results yet.")
]
GradebookOption = Annotated[
    Path | None, _option("A Canvas, Moodle, Blackboard or Brightspace export to fill in.", None, _BOOK)
]
GroupsOption = Annotated[
    Path | None, _option("Who is in which team, such as Canvas's export of a group set.", None, _BOOK)
]
ScaleOption = Annotated[
    bool | None, _option("Scale totals to what the column is out of (the default).", None, _BOOK)
]
PenaltyOption = Annotated[str | None, _option("For each started day or hour.", "10%/day|0.5/hour", _LATE)]
JobsOption = Annotated[int | None, typer.Option(min=1, help="Submissions at a time. By default, one a core.")]
GradescopeOption = Annotated[
    bool,
    typer.Option("--gradescope", help="Write a Gradescope autograder instead.", rich_help_panel=_GRADESCOPE),
]
MegabytesOption = Annotated[
    int, typer.Option(min=768, help="The memory of the autograder's container.", rich_help_panel=_GRADESCOPE)
]
MinutesOption = Annotated[
    int, typer.Option(min=2, help="The autograder's time limit.", rich_help_panel=_GRADESCOPE)
]


def grade(
    submissions: SubmissionsArgument = None,
    out: Annotated[Path, typer.Option(help="The folder for one assignment's results.")] = Path("grades"),
    only: OnlyOption = None,
    course: CourseOption = None,
    seed: SeedOption = None,
    timeout: TimeoutOption = None,
    student: Annotated[str, typer.Option(help="Whose work this is, if it is all one student's.")] = "",
    new: NewOption = False,
    gradebook: GradebookOption = None,
    column: Annotated[str | None, _option("The gradebook's column, if it has several.", None, _BOOK)] = None,
    groups: GroupsOption = None,
    scale: ScaleOption = None,
    due: Annotated[str | None, _option("The deadline.", "'YYYY-MM-DD [HH:MM] [ZONE]'", _LATE)] = None,
    late_penalty: PenaltyOption = None,
    grace: Annotated[str | None, _option("Lateness that costs nothing.", "15m", _LATE)] = None,
    cutoff: Annotated[str | None, _option("Later work earns nothing.", "'3 days'|DATE", _LATE)] = None,
    jobs: JobsOption = None,
    gradescope: GradescopeOption = False,
    megabytes: MegabytesOption = 768,
    minutes: MinutesOption = 10,
    example: Annotated[bool, typer.Option("--example", help="Try it all on a made-up class.")] = False,
) -> None:
    """Grade a class's sheets: marks, a feedback page each, a class report, and your gradebook filled in.

    The results folder remembers the work and these options, so a later run can add a student or mark again.
    """
    from gpuedu.course.folder import Course, builtin

    if (submissions is not None) + gradescope + example > 1:
        raise typer.BadParameter("give one of SUBMISSIONS, --example and --gradescope")
    if blocking := next((path for path in (out, *out.parents) if path.is_file()), None):
        raise typer.BadParameter(f"--out takes a folder for the results, and {blocking} is a file")
    with plain_errors():
        chosen = Course(course) if course else None
        if gradescope:
            _write_autograder(out, chosen or builtin(), only or [], seed, timeout, megabytes, minutes)
            return
        if example:
            from gpuedu.grading.example import write_class

            submissions, gradebook = write_class(out)
        options = _as_texts(due=due, late_penalty=late_penalty, grace=grace, cutoff=cutoff)
        options |= _as_texts(gradebook=gradebook, column=column, groups=groups)
        options |= {"only": only or None, "seed": seed, "timeout": timeout, "scale": scale}
        options |= {"student": student.strip(), "are_new": new, "jobs": jobs}
        _grade_and_tell(submissions, out, chosen, options)


def _as_texts(**options: str | Path | None) -> dict[str, Any]:
    """The options that were given, as text. The word `none` clears one that the results folder remembers."""
    texts = {name: str(value) for name, value in options.items() if value is not None}
    return {name: "" if text == "none" else text for name, text in texts.items()}


def _write_autograder(
    out: Path,
    course: "Course",
    only: list[str],
    seed: int | None,
    timeout: float | None,
    megabytes: int,
    minutes: int,
) -> None:
    from gpuedu.grading.gradescope import Autograder, write_autograder

    sheets = course.pick(only)
    settings = Autograder(
        sheets=sheets, seed=seed or 0, timeout=timeout or course.timeout, megabytes=megabytes, minutes=minutes
    )
    write_autograder(out / "autograder.zip", course, settings)
    typer.echo(f"Upload {out / 'autograder.zip'} to Gradescope. It grades {', '.join(sheets)}.")


def _grade_and_tell(
    submissions: Path | None, out: Path, course: "Course | None", options: dict[str, Any]
) -> None:
    """Call `batch.grade` with the keywords in `options`, under a progress bar, and print its outcome."""
    from rich.progress import MofNCompleteColumn, Progress

    from gpuedu.cli.grade_summary import tell_outcome
    from gpuedu.grading import batch

    try:
        with Progress(*Progress.get_default_columns(), MofNCompleteColumn(), transient=True) as bar:
            task = bar.add_task("Grading", total=None)
            outcome = batch.grade(
                submissions,
                out,
                course,
                on_progress=lambda done, total: bar.update(task, completed=done, total=total),
                on_wait=lambda: typer.echo(f"Waiting for another run that is grading into {out}."),
                **options,
            )
    except KeyboardInterrupt:
        typer.echo("Interrupted. The same command goes on from here.", err=True)
        raise typer.Exit(130) from None
    tell_outcome(outcome, out)
