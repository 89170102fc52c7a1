"""Every built-in exercise: the starter fails, the solution passes, and wrong answers are diagnosed."""

import pytest

from gpuedu.course.answer import local
from gpuedu.course.build import build
from gpuedu.course.feedback import as_text
from gpuedu.course.folder import builtin
from gpuedu.course.judge import judge
from tests.course.other_answers import OTHER_ANSWERS

COURSE = builtin()
EXERCISES = {each.id: each for sheet in COURSE.sheets for each in COURSE.exercises(sheet)}


@pytest.mark.parametrize("sheet", COURSE.sheets)
def test_the_sheet_is_proved_and_its_starter_is_fresh(sheet):
    problems = build(COURSE, sheet, write=False)
    assert not problems, "\n".join(problems)


@pytest.mark.parametrize("name", EXERCISES)
def test_a_right_answer_passes_however_it_is_written(name):
    for answer in OTHER_ANSWERS[name]:
        verdict = judge(EXERCISES[name], local(answer), seed=3, picture=False)
        assert verdict.status == "passed", as_text(verdict)


@pytest.mark.parametrize("name", EXERCISES)
def test_a_picture_that_a_check_offers_is_drawn(name):
    verdict = judge(EXERCISES[name], local(EXERCISES[name].wrong[0].answer))
    offered = any(part.failure.picture for part in verdict.parts if part.failure)
    assert (verdict.picture is not None) == offered


@pytest.mark.parametrize("folder", ["exercises", "solutions"])
def test_every_sheet_has_checks(folder):
    assert sorted(path.stem for path in (COURSE.root / folder).glob("*.ipynb")) == COURSE.sheets


def test_no_two_answers_have_one_name():
    """A notebook whose check cells were deleted is known by the names that it defines."""
    assert len({each.name for each in EXERCISES.values()}) == len(EXERCISES) >= 48
