import pytest

from gpuedu.grading.gradebook import Gradebook
from gpuedu.grading.process import GradingError
from gpuedu.grading.rows import Row

# `@` stands where the first student's mark goes.
CANVAS = """\
Student,ID,SIS User ID,SIS Login ID,Section,Quiz (11),Sheet 1 (12),Current Score
    Points Possible,,,,,5.00,8.00,(read only)
"Ünö, Student",101,0042,uno,A,4.00,@,80.00
"Dos, Student",102,0043,dos,A,3.00,EX,60.00
"Tres, Student",103,0044,tres,A,,,
"""
MOODLE = """\
Identifier,"Full name",Status,Grade,"Maximum Grade","Last modified (grade)","Feedback comments"
"Participant 101","Student Ünö",Submitted,@,8.00,-,"Two
lines, with ""quotes""."
"Participant 103","Student Tres","No submission",,8.00,-,
"""
GERMAN = """\
ID;Vollständiger Name;Status;Bewertung;Bestwertung;Zuletzt geändert (Abgabe);Zuletzt geändert (Bewertung)
Teilnehmer/in101;Student Ünö;Abgegeben;@;8,00;-;-
"""
BLACKBOARD = """\
"Last Name","First Name","Username","Student ID","Sheet 1 [Total Pts: 8 Score] |1344236"
"Ünö","Student","101","0042","@"
"Tres","Student","tres","0044","Needs Grading"
"""


def row(name="Student Ünö", system="folder", ids=(), total=5.5, status="ok"):
    return Row(name, system, ids, {}, {}, total, 8, status, False, [], "")


def fill(tmp_path, text, *rows, encoding="utf-8", column="Sheet 1"):
    (tmp_path / "export.csv").write_bytes(text.replace("@", "").encode(encoding))
    return Gradebook(tmp_path / "export.csv", column).fill(rows)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("by_name", [False, True])
@pytest.mark.parametrize(
    ("system", "text", "mark"),
    [
        ("Canvas", CANVAS, "5.5"),
        ("Canvas", "sep=;\r\n" + CANVAS.replace(",", ";").replace(".", ",").replace("\n", "\r\n"), "5,5"),
        ("Moodle", MOODLE, "5.5"),
        ("Moodle", GERMAN, "5,5"),
        ("Blackboard", BLACKBOARD, "5.5"),
        ("Blackboard", BLACKBOARD.replace(",", "\t"), "5.5"),
    ],
    ids=["canvas", "canvas semicolons", "moodle", "moodle german", "blackboard", "blackboard tabs"],
)
def test_one_cell_changes_and_every_other_byte_stays(tmp_path, system, text, mark, by_name, encoding):
    student = row("uno_student") if by_name else row("x", system, ("101",))
    filled = fill(
        tmp_path, text, student, encoding=encoding, column="Sheet 1" if system == "Canvas" else None
    )
    assert filled.content == text.replace("@", mark).encode(encoding)


def test_it_says_whom_it_left_out(tmp_path):
    students = [row("dos"), row("uno", total=None), row("Student Tres", "Canvas", ("999",)), row("nobody")]
    filled = fill(tmp_path, CANVAS, *students)
    assert filled.content == CANVAS.replace("@", "").encode()
    assert (filled.excused, filled.held_back) == (["dos"], ["uno"])
    assert (filled.unmatched, filled.absent) == (["Student Tres", "nobody"], ["Tres, Student"])


def test_namesakes_are_never_guessed(tmp_path):
    assert fill(tmp_path, CANVAS.replace("Tres,", "Ünö,"), row()).unmatched == ["Student Ünö"]
    assert fill(tmp_path, CANVAS, row(), row("uno")).count == 0


def test_marks_are_scaled_to_the_column(tmp_path):
    filled = fill(tmp_path, CANVAS, row(total=4), column="quiz")
    assert (filled.scaled_to, filled.replaced) == (5, ["Student Ünö: 4.00, now 2.5"])
    assert b"uno,A,2.5,," in filled.content


@pytest.mark.parametrize("title", ["Points\xa0Possible", "Mögliche Punkte"])
def test_canvas_says_what_a_column_is_out_of_in_any_language(tmp_path, title):
    assert fill(tmp_path, CANVAS.replace("Points Possible", title), row(), column="quiz").scaled_to == 5


def test_a_maximum_is_never_guessed(tmp_path):
    assert fill(tmp_path, MOODLE.replace("8.00", ""), row(), column=None).unscaled == ["Student Ünö"]
    with pytest.raises(GradingError, match="out of '#REF!' for Student Ünö"):
        fill(tmp_path, MOODLE.replace("8.00", "#REF!"), row(), column=None)


def test_a_row_with_its_empty_cells_trimmed_is_filled(tmp_path):
    assert fill(tmp_path, CANVAS.replace("A,,,\n", "A\n"), row("tres")).content.endswith(b"tres,A,,5.5\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CANVAS, r"--column. It has: Quiz \(11\); Sheet 1 \(12\)"),
        ("a,b,c\n1,2,3", "not a gradebook"),
        ("PK\3\4 xl/workbook.xml", "is a workbook"),
        ("PK\3\4 work.ipynb", "is a zip"),
    ],
    ids=["two columns", "unknown", "workbook", "zip"],
)
def test_what_is_unclear_is_refused(tmp_path, text, message):
    with pytest.raises(GradingError, match=message):
        fill(tmp_path, text, column=None)
