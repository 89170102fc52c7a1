"""`gpuedu build`: make each sheet's starter, and prove that each exercise is fair."""

import contextlib
import functools
import io
import sys
import tempfile
import textwrap
from collections.abc import Callable, Iterator
from pathlib import Path

from nbformat import NotebookNode

from gpuedu.course import files
from gpuedu.course.authoring import public_checks
from gpuedu.course.checks.domains import domain_of
from gpuedu.course.checks.statements import statement
from gpuedu.course.folder import Course, builtin
from gpuedu.course.judging import feedback
from gpuedu.course.judging.answer import Answer, known_answer, local
from gpuedu.course.judging.compare import same
from gpuedu.course.judging.judge import PRACTICE, judge
from gpuedu.course.judging.model import CourseError, Exercise, Verdict
from gpuedu.course.judging.watchdog import Overtime, Watchdog
from gpuedu.course.sharing import handout
from gpuedu.course.sheets import notebooks, starters
from gpuedu.course.sheets.cells import as_python
from gpuedu.course.sheets.shell import Namespace

# The inputs that learners see, and one set that they do not.
SEEDS = (PRACTICE, 1)
_MORE_TIME = "Make it quicker, or set a larger `timeout` in gpuedu.toml"


def build(
    course: Course, sheet: str, *, write: bool = True, warn: Callable[[str], None] = lambda text: None
) -> list[str]:
    """What is wrong with a sheet. If nothing is, its starter is written, or without `write` compared.

    `warn` is told of each wrong answer that learners could copy from the handout for marks.
    """
    try:
        solution = _with_statements(course, sheet, write)
        starter, timeout = starters.starter_of(solution), course.timeout
        with among_data(course), public_checks.public_exercises(course, sheet) as public:
            solved, blank = _run(solution, "solution", timeout), _run(starter, "starter", timeout)
            with solved.as_main():
                problems = [
                    f"{exercise.id}: {problem}"
                    for exercise in course.exercises(sheet)
                    for problem in _prove(exercise, public.get(exercise.id), solved, blank, timeout)
                ]
            for exercise in () if problems or course.root == builtin().root else course.exercises(sheet):
                if best := _best_public_wrong(exercise, public.get(exercise.id), timeout):
                    warn(
                        f"{exercise.id}: learners can read a wrong answer that earns {best:g} of "
                        f"{exercise.points:g}. Put `wrong=` between `# BEGIN HIDDEN` and `# END HIDDEN`"
                    )
        problems += _strays(course, sheet, solved)
        problems += _questions(course, sheet, solution)
        if not problems and write and not notebooks.holds(course.starter_path(sheet), starter):
            files.write(course.starter_path(sheet), notebooks.text(starter))
        handout.contents_so_far(course)
    except CourseError as error:
        return [str(error)]
    if not problems and not notebooks.holds(course.starter_path(sheet), starter):
        return [f"exercises/{sheet}.ipynb is stale. Run `gpuedu build`."]
    return problems


def _with_statements(course: Course, sheet: str, write: bool) -> NotebookNode:
    """The solution, in which each kernel's domain is printed as its check now states it."""
    path = course.solution_path(sheet)
    saved = notebooks.read(path)
    exercises = course.exercises(sheet)
    texts = {each.id: statement(domain, each.name) for each in exercises if (domain := domain_of(each))}
    solution = starters.with_statements(saved, texts)
    if solution != saved and not write:
        raise CourseError(
            f"solutions/{sheet}.ipynb does not print the domains that its checks state. Run `gpuedu build`."
        )
    if solution != saved:
        files.write(path, notebooks.text(solution))
    return solution


@contextlib.contextmanager
def among_data(course: Course) -> Iterator[None]:
    """Work in a copy of the files that a learner's sheet has beside it."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch, contextlib.chdir(scratch):
        files.copy_data(course.root / "exercises", Path(scratch))
        sys.path.append(scratch)
        try:
            yield
        finally:
            sys.path.remove(scratch)


def _run(notebook: NotebookNode, what: str, timeout: float) -> Namespace:
    namespace = Namespace()
    with namespace.as_main(), namespace.listening(), contextlib.redirect_stdout(io.StringIO()):
        for cell in notebook["cells"]:
            source = textwrap.indent(cell["source"], "    ")
            try:
                if cell["cell_type"] == "code":
                    Watchdog(timeout, timeout).run(
                        functools.partial(namespace.run, as_python(cell["source"]))
                    )
            except Overtime:
                raise CourseError(
                    f"a cell of the {what} takes more than the grader's {timeout:g} seconds. {_MORE_TIME}:\n{source}"
                ) from None
            except (Exception, SystemExit) as error:
                problem = f"Run All stops in the {what}, with {type(error).__name__}: {error}\n{source}"
                raise CourseError(problem) from error
    return namespace


def _prove(
    exercise: Exercise, public: Exercise | None, solved: Namespace, blank: Namespace, timeout: float
) -> Iterator[str]:
    """`public` is the exercise as learners get it, or None if all of it is hidden."""
    solution, starter = solved.variables.get(exercise.name), blank.answer(exercise.id, exercise.name)
    checked = exercise.id in blank.checked and solved.checked.get(exercise.id, ...) is solution
    if public is None and exercise.id in blank.checked:
        yield "the sheet checks it, but all of it is hidden. Hide only its `check=`, or drop the `ge.check`"
        return
    if public and public.check and not checked:
        yield f'the sheet must call ge.check("{exercise.id}", {exercise.name}) on its final answer'
        return
    # The check is run several times on one seed. A request that comes again has the reply that it had before.
    solving = functools.partial(local, solution, timeout, {})
    starting = functools.partial(local, starter, timeout, {})
    for seed in SEEDS:
        problems = list(_prove_marks(seed, exercise, solving, starting, timeout))
        problems = problems or list(_prove_diagnoses(seed, exercise, timeout))
        yield from (f"with seed {seed}, {problem}" for problem in problems)
        if problems:
            return
    if public:
        yield from public_checks.prove(public, solving(), starting())


def _best_public_wrong(exercise: Exercise, public: Exercise | None, timeout: float) -> float:
    wrong = public.wrong if public else ()
    return max((_marked(exercise, known_answer(w.answer, timeout), 1).points or 0 for w in wrong), default=0)


def _marked(exercise: Exercise, answer: Answer, seed: int | str) -> Verdict:
    return judge(exercise, answer, seed, picture=False, explain=False)


def _prove_marks(
    seed: int | str,
    exercise: Exercise,
    solution: Callable[[], Answer],
    starter: Callable[[], Answer],
    timeout: float,
) -> Iterator[str]:
    verdict = judge(exercise, first := solution(), seed, picture=False)
    if verdict.status == "timeout":
        yield (
            f"the solution needs more than the {timeout:g} seconds that a check has, or more than a quarter of "
            f"them for one input. {_MORE_TIME}:\n{feedback.as_text(verdict)}"
        )
        return
    if verdict.status == "fault":
        yield f"the check cannot run. {verdict.advice}"
        return
    if seed == PRACTICE and verdict.status == "passed":
        _marked(exercise, second := solution(), seed)
        if not _asked_alike(first, second):
            yield "two runs of the check tried different inputs. Draw them from `rng`, not from `np.random`"
            return
    if verdict.status != "passed":
        yield f"the solution does not pass:\n{feedback.as_text(verdict)}"
        return
    verdict = _marked(exercise, starter(), seed)
    if verdict.points != 0:
        remedy = "Set partial=False, or mend" if verdict.status == "failed" else "Mend"
        yield f"the untouched starter must earn 0. {remedy} the check:\n{feedback.as_text(verdict)}"


def _prove_diagnoses(seed: int | str, exercise: Exercise, timeout: float) -> Iterator[str]:
    for number, wrong in enumerate(exercise.wrong, 1):
        verdict = _marked(exercise, known_answer(wrong.answer, timeout), seed)
        if (verdict.status, verdict.misconception) != ("failed", wrong.misconception):
            yield f"wrong answer {number} must fail as {wrong.misconception!r}:\n{feedback.as_text(verdict)}"


def _asked_alike(first: Answer, second: Answer) -> bool:
    """Equal inputs need not pickle to equal bytes, so the replies must differ too."""
    pairs = zip(first._transcript, second._transcript, strict=False)
    return all(one[0] == other[0] or same(one[1], other[1]) for one, other in pairs)


def _questions(course: Course, sheet: str, solution: NotebookNode) -> Iterator[str]:
    answered = [name for cell in solution["cells"] if (name := starters.question_of(cell))]
    asked = [question.id for question in course.questions(sheet)]
    for name in dict.fromkeys(asked + answered):
        if name not in asked:
            yield f'a cell answers {name!r}, so checks/{sheet}.py needs Question(id="{name}", points=...)'
        elif answered.count(name) != 1:
            yield f"{name}: exactly one cell of the sheet must start with <!-- ANSWER: {name} -->, or # ANSWER: {name}"


def _strays(course: Course, sheet: str, solved: Namespace) -> Iterator[str]:
    ids = {entry.id for entry in course.entries(sheet)}
    for unknown in sorted(solved.checked.keys() - {exercise.id for exercise in course.exercises(sheet)}):
        yield f"the sheet checks {unknown!r}, which checks/{sheet}.py does not define"
    for other in set(course.sheets) - {sheet}:
        if any(course.mentions(other, each) for each in ids):
            for doubled in ids & {entry.id for entry in course.entries(other)}:
                yield f"{doubled}: the sheet {other} has the same id"
