"""The part of `gpuedu build` that proves a sheet's checks as learners get them, without their hidden blocks."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

from gpuedu.course import files
from gpuedu.course.folder import Course
from gpuedu.course.judging import feedback
from gpuedu.course.judging.answer import Answer
from gpuedu.course.judging.judge import judge
from gpuedu.course.judging.model import CourseError, Exercise
from gpuedu.course.sharing import handout


@contextlib.contextmanager
def public_exercises(course: Course, sheet: str) -> Iterator[dict[str, Exercise]]:
    """A sheet's exercises as a handout has them, by id."""
    with tempfile.TemporaryDirectory() as folder:
        for name, content in handout.public_checks(course).items():
            files.write(Path(folder, name), content)
        try:
            exercises = Course(Path(folder)).exercises(sheet)
        except CourseError as error:
            reason = str(error).replace(str(Path(folder).resolve()), "the handout")
            raise CourseError(f"without what is hidden, the checks do not load: {reason}") from None
        yield {exercise.id: exercise for exercise in exercises}


def prove(public: Exercise, solution: Answer, starter: Answer) -> Iterator[str]:
    """What is wrong with an exercise that has hidden blocks, in the form that learners get."""
    if public.hidden:
        yield "learners would get its `hidden=` check. Put that between `# BEGIN HIDDEN` and `# END HIDDEN`"
    elif public.check:
        verdict = judge(public, solution, picture=False)
        if verdict.status != "passed":
            yield f"without what is hidden, the solution does not pass:\n{feedback.as_text(verdict)}"
        elif judge(public, starter, picture=False, explain=False).status == "passed":
            yield "without what is hidden, the untouched starter passes"
