"""The HTML pages: a student's feedback, and the class report. Each is one file, with no scripts."""

import statistics
from collections import Counter
from collections.abc import Iterable, Sequence
from html import escape
from urllib.parse import quote

from gpuedu.course.feedback import prose
from gpuedu.course.folder import Course
from gpuedu.course.model import Exercise
from gpuedu.grading.marks import Json, exercises_of, is_held
from gpuedu.grading.rows import Row

_STYLE = """
:root { color-scheme: light dark }
body { font: 16px/1.5 system-ui, sans-serif; max-width: 58em; margin: 2em auto; padding: 0 1em }
h1 { margin-bottom: 0; overflow-wrap: anywhere } h2 { margin: 1.6em 0 .4em } h3 { margin: 1.3em 0 .4em }
table { border-collapse: collapse; width: 100% } .quiet { opacity: .75 } code { font-size: .92em }
td, th { text-align: left; vertical-align: top; padding: .3em .8em .3em 0; border-bottom: 1px solid #8884 }
td, li { overflow-wrap: anywhere } td:first-child { min-width: 11em }
.notice { border-left: 4px solid #E69F00; padding: .3em .8em }
.bar { display: inline-block; height: .8em; background: #0072B2; margin-right: .5em }
"""


def feedback(name: str, marks: Json, course: Course) -> str:
    total = "No mark yet" if marks["total"] is None else f"{marks['total']:g} of {marks['max']:g} points"
    body = [f"<p><b>{total}</b></p>"]
    if is_held(marks["total"], marks["status"]):
        body.append(
            '<p class="notice">Some of this work could not be marked. That is not a zero: ask your '
            "instructor.</p>"
        )
    elif any(each["points"] is None for each in exercises_of(marks).values()):
        body.append(
            '<p class="notice">An answer that did not finish, or that crashed, counts as 0 in this total. '
            "If you think that it is right, ask your instructor.</p>"
        )
    body.append(_list(marks["problems"]))
    for sheet, result in marks["sheets"].items():
        origin = (
            f"From {escape(result['file'])}"
            if result["file"]
            else "No file that could be read holds this sheet"
        )
        body.append(
            f'<h2>{escape(sheet)}</h2><p class="quiet">{origin}{", handed in late" * result["late"]}.</p>'
        )
        body.append(_list(result["notes"]))
        for exercise in course.exercises(sheet) if result["file"] else ():
            body.append(f"<h3>{escape(exercise.title)}</h3>{result['exercises'][exercise.id]['html']}")
    return _page(f"Feedback for {name}", body)


def class_report(rows: Sequence[Row], exercises: Sequence[Exercise], about: Json) -> str:
    totals = [row.total for row in rows if row.total is not None]
    summary = f"Students: {len(rows)}. With a mark: {len(totals)}."
    if totals:
        median, mean = statistics.median(totals), statistics.mean(totals)
        summary += f" Median {median:g} and mean {mean:.1f}, of {rows[0].max:g}."
    body = [f'<p class="quiet">{escape(", ".join(about["sheets"]))}</p><p>{summary}</p>']

    if review := [row for row in rows if row.review]:
        lines = ([_link(row), escape(row.status), escape("; ".join(row.problems))] for row in review)
        body += ["<h2>Look at these yourself</h2>", _table(["Student", "Status", "Files"], lines)]

    bands = Counter(min(int(round(10 * total / rows[0].max, 6)), 9) for total in totals)
    tallest = max(bands.values(), default=1)
    lines = (
        [f"{10 * b} to {10 * b + 9 + (b == 9)}%", _bar(bands[b] / tallest, bands[b])]
        for b in range(9, -1, -1)
    )
    body += ["<h2>Spread of marks</h2>", _table(["Mark", "Students"], lines)]
    body += ["<h2>Exercises, hardest first</h2>", _difficulty(rows, exercises)]
    body += ["<h2>Commonest misconceptions</h2>", _misconceptions(rows)]

    lines = ([_link(row), "" if row.total is None else f"{row.total:g}", escape(row.status)] for row in rows)
    body += ["<h2>Students</h2>", _table(["Student", "Total", "Status"], lines)]
    isolation = about["isolation"]
    body.append(
        f"<h2>How this was graded</h2><p>Seed {about['seed']}; {about['timeout']:g} seconds a cell or "
        "check.</p>"
        f"<p><b>Isolation: {isolation['kind']}.</b> {escape(isolation['description'])}</p>"
    )
    return _page(f"Class report: {about['course']}", body)


def _difficulty(rows: Sequence[Row], exercises: Sequence[Exercise]) -> str:
    lines = []
    for exercise in exercises:
        if marks := [
            points
            for row in rows
            if row.total is not None
            and exercise.id not in row.missing
            and (points := row.points[exercise.id]) is not None
        ]:
            share, name = (
                statistics.mean(marks) / exercise.points,
                f"{escape(exercise.title)} <code>{exercise.id}</code>",
            )
            lines.append(
                (
                    share,
                    [name, _bar(share, f"{share:.0%}"), f"{marks.count(exercise.points)} of {len(marks)}"],
                )
            )
    return _table(["Exercise", "Mean mark", "Fully right"], (line for _, line in sorted(lines)))


def _misconceptions(rows: Sequence[Row]) -> str:
    counts = Counter(name for row in rows for name in sorted(set(row.misconceptions.values())))
    lines = []
    for name, count in counts.most_common(15):
        where = {exercise for row in rows for exercise, each in row.misconceptions.items() if each == name}
        lines.append(
            [
                escape(name),
                _bar(count / max(counts.values()), count),
                f"<code>{', '.join(sorted(where))}</code>",
            ]
        )
    return _table(["Misconception", "Students", "In"], lines) if lines else "<p>None was recognised.</p>"


def _link(row: Row) -> str:
    return f'<a href="{quote(row.page)}"><bdi>{escape(row.name)}</bdi></a>'


def _bar(share: float, label: object) -> str:
    bar = f'<span class="bar" style="width:{share * 12:.2f}em"></span>'
    return f'<span style="white-space:nowrap">{bar}{label}</span>'


def _list(items: Sequence[str]) -> str:
    return f"<ul>{''.join(f'<li>{prose(item)}</li>' for item in items)}</ul>" if items else ""


def _table(head: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    cells = "\n".join("<tr>" + "".join(f"<td>{cell}</td>" for cell in line) + "</tr>" for line in lines)
    return f"<table><tr>{''.join(f'<th>{title}</th>' for title in head)}</tr>\n{cells}</table>"


def _page(title: str, body: Sequence[str]) -> str:
    return (
        '<!doctype html>\n<html lang="en"><meta charset="utf-8"><meta name="viewport" '
        'content="width=device-width">\n'
        """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; """
        f"""style-src 'unsafe-inline'">\n<title>{escape(title)}</title><style>{_STYLE}</style>\n"""
        f"<h1>{escape(title)}</h1>\n" + "\n".join(body) + "\n</html>\n"
    )
