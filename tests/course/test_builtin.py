"""Every built-in exercise: the starter fails, the solution passes, and wrong answers are diagnosed."""

from types import SimpleNamespace

import numpy as np
import pytest

from gpuedu.course.answer import local
from gpuedu.course.build import build
from gpuedu.course.cells import Namespace
from gpuedu.course.feedback import as_text
from gpuedu.course.folder import builtin
from gpuedu.course.judge import judge
from gpuedu.engines import toolchain
from gpuedu.grading.documents import read_cells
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


def test_the_kernel_solutions_compile_with_numba_cuda(monkeypatch):
    pytest.importorskip("numba_cuda")
    cuda = toolchain.numba_cuda()
    from numba.cuda.typing.typeof import typeof

    device = SimpleNamespace(compute_capability=(9, 0))
    monkeypatch.setattr("numba.cuda.dispatcher.get_current_device", lambda: device)
    solved = Namespace()
    with solved.listening():
        for source in read_cells(COURSE.solution_path("11_kernels").read_bytes())[:-1]:
            solved.run(source)
    row, matrix = np.zeros(1, np.int32), np.zeros((1, 1), np.float32)
    special = {"kernel-amplify": (row, 3, row), "kernel-transpose": (matrix, matrix)}
    assert len(solved.checked) == len(COURSE.exercises("11_kernels"))
    for name, kernel in solved.checked.items():
        types = tuple(map(typeof, special.get(name, (row, row))))
        assert kernel.__name__ in cuda.compile_ptx(kernel.dispatcher().py_func, types, cc=(9, 0))[0]
