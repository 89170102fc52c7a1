"""Which variables a loop must carry from one turn to the next. Most that it assigns to last for only one turn."""

import ast
from collections.abc import Sequence
from functools import lru_cache

from gpuedu.simulator.python.source import Definition, assigned_in, body_of

Names = frozenset[str]


@lru_cache(maxsize=1024)
def live_in_loops(definition: Definition) -> dict[ast.stmt, Names]:
    """For each loop of a function, the variables whose value at the start of a turn may still be read."""
    body, found = body_of(definition), dict[ast.stmt, Names]()

    def before(statements: Sequence[ast.stmt], live: Names, at_jump: Names) -> Names:
        """What is live before `statements`, given what is live after them, and after a `break` or a `continue`."""
        for node in reversed(statements):
            match node:
                case ast.If(test, yes, no):
                    live = _read(test) | before(yes, live, at_jump) | before(no, live, at_jump)
                case ast.For(test, source) | ast.While(test as source):
                    given = assigned_in(test) if isinstance(node, ast.For) else frozenset()
                    head = before(node.orelse, live, at_jump) | _read(test)
                    for _ in range(2):  # the second time, the loops inside learn what the next turn reads
                        head |= before(node.body, head, head | live) - given
                    found[node], live = head, head | _read(source)
                case ast.Break() | ast.Continue():
                    live = at_jump
                case ast.Assign(targets):
                    live = live.difference(*map(assigned_in, targets)) | _read(node)
                case ast.AugAssign(target):
                    live |= assigned_in(target) | _read(node)
                case _:
                    live |= _read(node)
        return live

    before(body, frozenset(), frozenset())
    # An inner function reads its parent's variables whenever it is called.
    inner = [
        _read(node) for statement in body for node in ast.walk(statement) if isinstance(node, Definition)
    ]
    return {loop: live.union(*inner) for loop, live in found.items()}


@lru_cache(maxsize=1024)
def _read(node: ast.AST) -> Names:
    return frozenset(
        each.id for each in ast.walk(node) if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Load)
    )
