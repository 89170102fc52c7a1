"""One pair of types: what NumPy 2 makes of them, what is lost on the way, and how CUDA C++ differs."""

import numpy as np

from gpuedu.memory.cpp import scalar_type
from gpuedu.memory.promotion import Kind, Promotion, cuda_operand, loss
from gpuedu.views.palette import BLUE, GREEN, IDLE, INK, MUTED, RED, tint
from gpuedu.views.scene import Scene

WIDTH = 720


def name(operand: Kind) -> str:
    return operand.name if isinstance(operand, np.dtype) else f"Python {operand!r}"


def _title(pair: Promotion) -> str:
    return f"{' + '.join(map(name, pair.operands))} → {pair.result.name}"


def _rule(pair: Promotion) -> str:
    typed = [operand for operand in pair.operands if isinstance(operand, np.dtype)]
    if len(typed) == 2:
        why = (
            "the smallest type that holds both"
            if all(pair.exact)
            else "the nearest there is, as no type holds both"
        )
    elif not typed:
        why = "the default for these Python numbers"
    elif typed[0] == pair.result:
        why = "since a Python number adapts to the other operand"
    else:
        why = f"since the Python number is of a higher kind than {typed[0].name}"
    return f"NumPy 2 and gpuedu convert both operands to {pair.result.name}, {why}."


def _fit(operand: Kind, target: np.dtype) -> str:
    lost = loss(operand, target)
    if lost is None:
        return f"{name(operand)} fits {target.name} exactly."
    if type(operand) is int and target.kind in "iu":
        return f"{name(operand)} does not fit {target.name}: NumPy raises OverflowError."
    return f"{name(operand)} does not fit {target.name} exactly: {lost[0]} becomes {lost[1]}."


def _cuda(pair: Promotion) -> str:
    kinds = [cuda_operand(operand) for operand in pair.operands]
    written = " + ".join(str(scalar_type(kind)) for kind in kinds)
    if pair.cuda is None:
        why = (
            "a complex combines only with its own type and that of its parts"
            if any(kind.kind == "c" for kind in kinds)
            else "__half converts both ways, so the sum is ambiguous"
        )
        remedy = f"Convert both to {scalar_type(pair.result)} first."
        return f"In CUDA C++, {written} does not compile: {why}. {remedy}"
    if pair.cuda_agrees:
        return f"CUDA C++ agrees: {written} is {scalar_type(pair.cuda)}."
    losses = [
        _fit(operand, pair.cuda)
        for operand in pair.operands
        if isinstance(operand, np.dtype) and loss(operand, pair.cuda)
    ]
    return " ".join([f"CUDA C++ differs: {written} is {scalar_type(pair.cuda)}.", *losses])


def text(pair: Promotion) -> str:
    fits = dict.fromkeys(_fit(operand, pair.result) for operand in pair.operands)
    return "\n".join([_title(pair), _rule(pair), *fits, _cuda(pair)])


def picture(pair: Promotion) -> Scene:
    scene = Scene(f"Two operands with arrows to their common type. {' '.join(text(pair).splitlines())}")
    y = scene.heading(_title(pair), _rule(pair), WIDTH)
    for side, (operand, exact) in enumerate(zip(pair.operands, pair.exact, strict=True)):
        top = y + 38 * side
        scene.cell(0, top, 150, 28, name(operand), tint(BLUE))
        scene.text(158, top + 4 + 20 * side, "exact" if exact else "not exact", 11, MUTED if exact else RED)
        scene.curve(
            (150, top + 14),
            (300, y + 26 + 14 * side),
            MUTED if exact else RED,
            width=1.5,
            dashed=not exact,
            arrow=True,
            sideways=True,
        )
    scene.cell(300, y + 16, 150, 34, pair.result.name, tint(GREEN), bold=True)
    scene.text(375, y + 7, "NumPy 2, gpuedu", 11, MUTED, anchor="middle")
    cuda = "does not compile" if pair.cuda is None else scalar_type(pair.cuda)
    scene.cell(490, y + 16, 210, 34, cuda, tint(GREEN) if pair.cuda_agrees else IDLE)
    scene.text(595, y + 7, "CUDA C++", 11, MUTED, anchor="middle")
    y += 78
    for line, exact in dict(
        zip((_fit(operand, pair.result) for operand in pair.operands), pair.exact, strict=True)
    ).items():
        y = scene.paragraph(0, y, line, WIDTH, colour=INK if exact else RED)
    scene.paragraph(0, y, _cuda(pair), WIDTH)
    return scene
