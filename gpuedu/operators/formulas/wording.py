"""A term as Python source, close to what the learner wrote."""

import numpy as np

from gpuedu.memory.items import leaves
from gpuedu.operators.compiler.arithmetic import OPERATORS
from gpuedu.operators.formulas.terms import COMPARISONS, Term

MOST_DEEP = 6
# The sign of each ufunc, and of each instruction of a program that is not named as its ufunc is.
_SIGNS = {ufunc.__name__: sign for sign, ufunc in OPERATORS.values()} | {sign: sign for sign in COMPARISONS}
_SIGNS |= {"negative": "-", "invert": "~", "and": "&", "or": "|", "xor": "^"}


def worded(term: Term, dtype: np.dtype, name: str) -> str:
    """A term of one item of `dtype`, which is called `name`. What lies too deep in it is written as `…`."""

    def write(term: Term, depth: int, is_operand: bool = False) -> str:
        if term.op in ("leaf", "constant"):
            return _leaf_name(dtype, term.detail, name) if term.op == "leaf" else str(term.detail)
        op, args = (
            (term.origin[0].__name__, term.origin[1]) if term.origin else (term.detail or term.op, term.args)
        )
        if op == "convert" and np.can_cast(args[0].dtype, term.dtype):
            return write(args[0], depth, is_operand)
        if depth == MOST_DEEP:
            return "…"
        parts = [write(arg, depth + 1, op in _SIGNS or op == "select") for arg in args]
        if op in ("convert", "bitcast"):
            return f"{term.dtype}({parts[0]})" if op == "convert" else f"({parts[0]}).view({term.dtype})"
        if op == "select":
            text = f"{parts[1]} if {parts[0]} else {parts[2]}"
        elif op in _SIGNS:
            text = f" {_SIGNS[op]} ".join(parts) if len(parts) == 2 else _SIGNS[op] + parts[0]
        else:
            return f"{'abs' if op == 'absolute' else op}({', '.join(parts)})"
        return f"({text})" if is_operand else text

    return write(term, 0)


def _leaf_name(dtype: np.dtype, number: int, name: str) -> str:
    found = leaves(dtype)
    field = found[number].field
    same = [k for k, leaf in enumerate(found) if leaf.field == field]
    path = f"{name}.{field}" if field else name
    if len(same) == 1:
        return path
    own = dtype
    for step in filter(None, field.split(".")):
        own = own.base[step] if step in (own.base.names or ()) else own
    return (
        f"{path}.{('real', 'imag')[same.index(number)]}"
        if own.kind == "c"
        else f"{path}[{same.index(number)}]"
    )
