"""Copying a function so that some of the objects it reads are replaced."""

from collections.abc import Callable
from types import CellType, FunctionType
from typing import Any

from gpuedu.operators.compiler.frames import NULL, cell_value
from gpuedu.operators.fingerprint import names_in


def rebound(function: FunctionType, swap: Callable[[Any], Any]) -> FunctionType:
    """A copy of `function` that reads `swap(value)` for each global, closure value and default."""
    code, namespace = function.__code__, function.__globals__
    swapped = namespace | {name: swap(namespace[name]) for name in names_in(code) if name in namespace}
    held = map(cell_value, function.__closure__ or ())
    cells = tuple(CellType() if value is NULL else CellType(swap(value)) for value in held)
    twin = FunctionType(
        code, swapped, function.__name__, tuple(map(swap, function.__defaults__ or ())), cells
    )
    twin.__kwdefaults__ = {name: swap(value) for name, value in (function.__kwdefaults__ or {}).items()}
    return twin
