"""Every built-in exercise: the starter fails, the solution passes, and wrong answers are diagnosed."""

import pytest

from gpuedu.course.build import build
from gpuedu.course.folder import builtin

COURSE = builtin()


@pytest.mark.parametrize("sheet", COURSE.sheets)
def test_the_sheet_is_proved_and_its_starter_is_fresh(sheet):
    problems = build(COURSE, sheet, write=False)
    assert not problems, "\n".join(problems)


@pytest.mark.parametrize("folder", ["exercises", "solutions"])
def test_every_sheet_has_checks(folder):
    assert sorted(path.stem for path in (COURSE.root / folder).glob("*.ipynb")) == COURSE.sheets
