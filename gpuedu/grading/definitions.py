"""Which definition of an answer counts: the last one, unless that is the starter's, left as it was."""

import ast
import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from gpuedu.course.folder import Course
from gpuedu.course.model import Exercise
from gpuedu.grading import documents
from gpuedu.grading.documents import Cell

Place = tuple[int, int]  # a cell, and a statement in it


@dataclass
class Choice:
    """`skipped` statements are not run. The `untouched` exercises have only the starter's definition."""

    skipped: set[Place] = field(default_factory=set)
    untouched: set[str] = field(default_factory=set)
    notes: dict[Place, str] = field(default_factory=dict)


def choose(cells: Sequence[Cell], exercises: Sequence[Exercise], starter: frozenset[str]) -> Choice:
    """`starter` holds the statements that the learner was given."""
    choice = Choice()
    for exercise in exercises:
        name, checked = exercise.name, False
        plain_check = _form(ast.parse(f"ge.check({exercise.id!r}, {name})").body[0])
        last: ast.stmt | None = None
        again: dict[Place, str] = {}
        for place, statement in _statements(cells):
            where = cells[place[0]].where(place[0], statement.lineno)
            if isinstance(statement, ast.Expr) and _form(statement) == plain_check:
                checked, again = last is not None, {}
                if exercise.id in choice.untouched:  # it must not displace a check of something else
                    choice.skipped.add(place)
            elif name not in _defined(statement):
                continue
            elif not (_is_stub(statement) or _form(statement) in starter):
                choice.untouched.discard(exercise.id)
                # Reusing a function's name for a result, as in `depth = depth(9)`, is no new definition.
                if checked and (_is_function(statement) or not _is_function(last)):
                    again = {place: f"{where} defines `{name}` again after its check. The last one counts."}
                if _is_function(statement) or not _is_function(last):
                    last = statement
            elif last is None:
                choice.untouched.add(exercise.id)
            else:
                choice.skipped.add(place)
                choice.notes[place] = f"{where} leaves `{name}` unanswered, so the one above it counts."
        choice.notes |= again
    return choice


@functools.lru_cache(maxsize=64)
def starter_statements(course: Course, sheet: str) -> frozenset[str]:
    path = course.starter_path(sheet)
    cells = documents.prepare(documents.read_cells(path.read_bytes()) if path.is_file() else [])
    return frozenset(_form(statement) for _, statement in _statements(cells))


def bound(statement: ast.stmt) -> Iterator[str]:
    """The names that a statement may give values to, at any depth."""
    for node in ast.walk(statement):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.alias):
            yield node.asname or node.name


def _statements(cells: Sequence[Cell]) -> Iterator[tuple[Place, ast.stmt]]:
    for number, cell in enumerate(cells):
        for index, statement in enumerate(cell.statements or ()):
            yield (number, index), statement


def _defined(statement: ast.stmt) -> list[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return [statement.name]
    if isinstance(statement, ast.If | ast.Try | ast.With):
        inner = (node for node in ast.iter_child_nodes(statement) if isinstance(node, ast.stmt))
        return [name for node in inner if not isinstance(node, ast.If) for name in _defined(node)]
    return (
        list(bound(statement)) if isinstance(statement, ast.Assign | ast.AnnAssign | ast.ImportFrom) else []
    )


def _is_function(statement: ast.stmt | None) -> bool:
    return isinstance(statement, ast.FunctionDef) or isinstance(getattr(statement, "value", None), ast.Lambda)


def _is_stub(statement: ast.stmt) -> bool:
    """Whether it is `name = ...`, or a function with only a docstring, `pass` or a `raise`."""
    if isinstance(statement, ast.FunctionDef):
        return all(
            isinstance(each, ast.Pass)
            or (isinstance(each, ast.Expr) and isinstance(each.value, ast.Constant))
            or (isinstance(each, ast.Raise) and "NotImplementedError" in _form(each))
            for each in statement.body
        )
    return isinstance(value := getattr(statement, "value", None), ast.Constant) and value.value is ...


def _form(statement: ast.stmt) -> str:
    """A statement without its spacing and comments."""
    try:
        return ast.dump(statement)
    except (RecursionError, ValueError):
        return ""
