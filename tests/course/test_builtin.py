"""Every built-in exercise: the starter fails, the solution passes, and wrong answers are diagnosed."""

import inspect
import re
from dataclasses import replace
from types import SimpleNamespace

import nbformat
import numpy as np
import pytest

import gpuedu as ge
from gpuedu.course import learner
from gpuedu.course.authoring import build as building
from gpuedu.course.authoring.build import build
from gpuedu.course.folder import builtin
from gpuedu.course.judging.answer import known_answer, local
from gpuedu.course.judging.feedback import as_text
from gpuedu.course.judging.judge import PRACTICE, judge
from gpuedu.course.sheets import notebooks
from gpuedu.course.sheets.shell import Namespace
from gpuedu.engines import toolchain
from gpuedu.grading.formats.notebooks import code_of, read_file
from tests.course.other_answers import OTHER_ANSWERS
from tests.course.refresh import WIDGET_VIEW
from tests.course.saved_outputs import Displaying, saved

COURSE = builtin()
EXERCISES = {each.id: each for sheet in COURSE.sheets for each in COURSE.exercises(sheet)}


@pytest.mark.parametrize("sheet", COURSE.sheets)
def test_the_sheet_is_proved_and_its_starter_and_saved_outputs_are_fresh(sheet, monkeypatch):
    """One run of the solution serves for its outputs and for the proof, on the seed that learners practise on.

    On the hidden seed, a test below judges the wrong answers, and tests/grading/test_batch.py judges each solution
    and each starter.
    """
    solved, replies = Displaying(), {}

    def remembering(value, timeout, *_):
        return local(value, timeout, replies.setdefault(id(value), (value, {}))[1])

    monkeypatch.setattr(building, "Namespace", iter([solved, Namespace()]).__next__)
    monkeypatch.setattr(building, "local", remembering)
    monkeypatch.setattr(learner, "local", remembering)
    monkeypatch.setattr(building, "SEEDS", [PRACTICE])
    problems = build(COURSE, sheet, write=False)
    assert not problems, "\n".join(problems)
    cells = [cell for cell in notebooks.read(COURSE.solution_path(sheet)).cells if cell.cell_type == "code"]
    if toolchain.gpu_problem():  # the outputs are saved on a machine with no GPU
        for cell, shown in zip(cells, solved.shown, strict=True):
            assert shown == saved(cell), cell.source
    for exercise in COURSE.exercises(sheet):
        assert_that_an_offered_picture_is_drawn(exercise)


def assert_that_an_offered_picture_is_drawn(exercise):
    """Straight after the proof the wrong answer's replies are still kept, so only the picture is new work."""
    verdict = judge(replace(exercise, wrong=()), known_answer(exercise.wrong[0].answer), explain=False)
    offered = any(part.failure.picture for part in verdict.parts if part.failure)
    assert (verdict.picture is not None) == offered, exercise.id


@pytest.mark.repeat
@pytest.mark.parametrize("sheet", COURSE.sheets)
def test_each_wrong_answer_is_diagnosed_on_the_hidden_seed(sheet):
    with building.among_data(COURSE):
        for exercise in COURSE.exercises(sheet):
            problems = list(building._prove_diagnoses(building.SEEDS[1], exercise, COURSE.timeout))
            assert not problems, "\n".join([exercise.id, *problems])


@pytest.mark.parametrize("name", EXERCISES)
def test_a_right_answer_passes_however_it_is_written(name):
    for answer in OTHER_ANSWERS[name]:
        verdict = judge(EXERCISES[name], local(answer), seed=3, picture=False)
        assert verdict.status == "passed", as_text(verdict)


def test_a_lesson_needs_what_the_map_says():
    the_map = nbformat.read(COURSE.root / "notebooks" / "map.ipynb", 4).cells[0].source
    for name, needs in re.findall(r"\((\w+\.ipynb)\) \|.*\| ([\d, ]+) \|", the_map):
        opening = nbformat.read(COURSE.root / "notebooks" / name, 4).cells[0].source
        if said := re.search(r"It (builds on|assumes|uses most of).*", opening):
            assert ", ".join(re.findall(r"\[lesson (\d+)\]", said[0])) == needs, name


def plus(a, b):
    return a + b


def timer_of_the_lesson(launch, reset, wait, clock):
    launch()
    wait()
    start = clock()
    launch()
    wait()
    return clock() - start


@pytest.mark.parametrize(
    ("name", "answer", "cause"),
    [
        ("laws-overflow", lambda a, b: np.int64(a * b) % 1_000_003, "wraps"),
        ("laws-overflow", lambda a, b: np.int64(a * b % 1_000_003), "wraps"),
        ("laws-overflow", lambda a, b: a * b % np.int64(1_000_003), "wraps"),
        ("scan-seats", lambda keep: ge.scan(keep, plus), "boolean"),
        ("scan-seats", lambda keep: np.where(keep, ge.scan(keep, plus) - 1, -1), "boolean"),
        ("scan-seats", lambda keep: np.where(keep, ge.scan(keep, plus) - keep, -1), "boolean"),
        ("scan-seats", lambda k: np.where(k, ge.scan(k, plus, init=False, exclusive=True), -1), "boolean"),
        ("radix-signed", lambda keys: (keys - keys.min()).view(np.uint32), "depends on the data"),
        ("speed-timer", timer_of_the_lesson, "sorted keys"),
    ],
)
def test_a_tempting_answer_earns_nothing_and_is_told_why(name, answer, cause):
    verdict = judge(EXERCISES[name], local(answer), picture=False)
    assert verdict.points == 0 and cause in verdict.misconception, as_text(verdict)


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (lambda keys: (keys - keys.min()).view(np.uint32), "its own key alone"),
        (lambda keys: keys.astype(np.int64) + 2**31, "expected: uint32"),
        (lambda keys: keys.view(np.uint32), "expected: the order ["),
    ],
)
def test_wrong_bits_are_not_said_to_raise(answer, words):
    text = as_text(judge(EXERCISES["radix-signed"], local(answer)))
    assert words in text and "raises" not in text, text


@pytest.mark.parametrize(
    "name",
    ["scan-stages", "merge-stages", "radix-first-pass", "struct-offsets", "strides-views", "promote-types"],
)
def test_a_guess_at_the_stages_is_not_given_the_answer(name):
    guess = dict.fromkeys(OTHER_ANSWERS[name][0], 0)
    verdict = judge(EXERCISES[name], local(guess))
    assert verdict.status == "failed" and verdict.picture is None
    assert "expected" not in as_text(verdict)


@pytest.mark.parametrize("folder", ["notebooks", "solutions"])
def test_no_notebook_is_saved_with_times_or_widgets(folder):
    for path in (COURSE.root / folder).glob("*.ipynb"):
        notebook = nbformat.read(path, 4)
        assert "widgets" not in notebook.metadata and WIDGET_VIEW not in path.read_text("utf-8"), path
        assert not any("execution" in cell.metadata for cell in notebook.cells), path


@pytest.mark.parametrize("folder", ["exercises", "solutions"])
def test_every_sheet_has_checks(folder):
    assert sorted(path.stem for path in (COURSE.root / folder).glob("*.ipynb")) == COURSE.sheets


def test_every_exercise_has_three_hints_and_two_wrong_answers():
    assert [name for name, each in EXERCISES.items() if len(each.hints) != 3 or len(each.wrong) < 2] == []


def test_no_wrong_kernel_calls_a_plain_function():
    """It would be refused for that, so no learner's kernel would ever agree with it."""
    for name, each in EXERCISES.items():
        for wrong in each.wrong:
            if inspect.isfunction(wrong.answer) and "cuda" in wrong.answer.__code__.co_names:
                helpers = inspect.getclosurevars(wrong.answer).globals.values()
                assert not any(map(inspect.isfunction, helpers)), (name, wrong.misconception)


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
        for source in code_of(read_file(COURSE.solution_path("11_kernels")))[:-1]:
            solved.run(source)
    row, matrix = np.zeros(1, np.int32), np.zeros((1, 1), np.float32)
    special = {"kernel-amplify": (row, 3, row), "kernel-transpose": (matrix, matrix)}
    assert len(solved.checked) == len(COURSE.exercises("11_kernels"))
    for name, kernel in solved.checked.items():
        types = tuple(map(typeof, special.get(name, (row, row))))
        assert kernel.__name__ in cuda.compile_ptx(kernel.dispatcher().py_func, types, cc=(9, 0))[0]
