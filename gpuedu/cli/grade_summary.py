"""What `gpuedu grade` prints when it has finished."""

from pathlib import Path

import typer

from gpuedu.grading.batch import Outcome
from gpuedu.grading.reports.filling import Filled


def tell_outcome(outcome: Outcome, out: Path) -> None:
    _tell_what_was_graded(outcome)
    _tell_files(outcome, out)
    _tell_caveats(outcome)
    _tell_what_to_review(outcome)
    if (book := outcome.opened.book) and (filled := outcome.published.filled):
        typer.echo(
            f"\n{book.system} gradebook: {out / book.filename}. "
            f"Marks written under {book.title!r}: {filled.count}."
        )
        _tell_filled(filled)


def _tell_what_was_graded(outcome: Outcome) -> None:
    opened, terms = outcome.opened, outcome.opened.terms
    reused = f" ({outcome.reused} unchanged since the last run)" if outcome.reused else ""
    typer.echo(f"Students: {len(outcome.published.rows)}{reused}. Sheets: {', '.join(terms.sheets)}.")
    if opened.remembered:
        typer.echo(
            f"As in the last run: {' '.join(_as_option(key, getattr(terms, key)) for key in opened.remembered)}"
        )
    for key in opened.outdated:
        typer.echo(
            f"{getattr(terms, key)} has changed since it was given. To use it as it is now, give --{key} again."
        )


def _tell_files(outcome: Outcome, out: Path) -> None:
    typer.echo(
        f"Marks: {out / 'grades.csv'}\nClass report: {out / 'report.html'}\nFeedback: {out / 'feedback'}"
    )
    if (out / "feedback.zip").is_file():
        typer.echo(f"Feedback to upload: {out / 'feedback.zip'}")
    typer.echo(
        f"Your own marks, overrides and extensions go in {out / 'marks.csv'}, or use: gpuedu mark {out}"
    )
    for moved in filter(None, (outcome.opened.moved, outcome.published.moved)):
        typer.echo(moved)


def _tell_caveats(outcome: Outcome) -> None:
    terms = outcome.opened.terms
    typer.echo(f"Isolation: {outcome.isolation.kind}. The class report says what that does not stop.")
    if (terms.due or terms.late_penalty or terms.cutoff) and not outcome.is_timed:
        typer.echo(
            f"{'--due' if terms.due else 'The late policy'} was not used, as nothing says how late the "
            "work was. Moodle's worksheet does, as --gradebook. So do "
            "Blackboard's, Brightspace's and Gradescope's downloads, and `submitted` rows in marks.csv, with --due."
        )


def _tell_what_to_review(outcome: Outcome) -> None:
    opened, published = outcome.opened, outcome.published
    waiting = [row.name for row in published.rows if "unmarked: " in row.status]
    if waiting:
        typer.echo(f"Totals held back until their questions are marked: {len(waiting)}.")
    _tell("Changed by this run", published.changes)
    _tell(
        "Look at these yourself",
        [
            f"{r.name}: {'; '.join([r.status, *r.problems[:3], *r.advice])}"
            for r in published.rows
            if r.review
        ],
    )
    _tell("Typed into the results, and now kept in marks.csv", [": ".join(pair) for pair in opened.adopted])
    _tell("Rows that were not used", outcome.unused_rows)
    _tell("Added to these students' earlier work", opened.rejoined)
    _tell(
        "Their later work still counts. To make a file the latest again, give it with --student",
        opened.superseded,
    )
    _tell("Left out, as marks.csv withdraws them", outcome.withdrawn)
    _tell(
        "Not in the zip: held back, or not from the download",
        [n for n in published.unreturned if n not in waiting],
    )
    _tell("Few handed these in, but they count for all. If they were not set, use --only", outcome.rare)
    _tell("Not taken as anyone's work", opened.ignored)


def _as_option(key: str, value: object) -> str:
    text = ",".join(value) if isinstance(value, list) else str(value)
    return (
        "--no-scale" if key == "scale" else f"--{key.replace('_', '-')} {repr(text) if ' ' in text else text}"
    )


def _tell_filled(filled: Filled) -> None:
    if filled.scaled_to:
        typer.echo(f"They are scaled to the column's {filled.scaled_to:g} points. --no-scale turns that off.")
    if filled.unscaled:
        typer.echo(f"Not scaled, as the export does not say what they are out of: {len(filled.unscaled)}.")
    _tell("Could not be matched to one row. A `gradebook` row in marks.csv can name it", filled.unmatched)
    _tell("Changed in the gradebook since gpuedu wrote them", filled.set_by_hand)
    _tell("Teams, whose members each have the mark", filled.teams)
    _tell("Left for you to mark", filled.held_back)
    _tell("Excused, and left so", filled.excused)
    _tell("Had another mark before", filled.replaced)
    _tell("In the gradebook, with no submission matched", filled.absent)


def _tell(title: str, lines: list[str]) -> None:
    if lines:
        typer.echo(
            "\n  ".join(
                [f"{title}:", *("".join(c if c.isprintable() else " " for c in each) for each in lines)]
            )
        )
