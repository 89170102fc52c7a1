"""Is an operator associative, does it commute, and is its identity one? Rounding breaks none of these."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import combinations, product
from typing import Any

import numpy as np

from gpuedu.errors import OperatorError
from gpuedu.operators.functions import Routine
from gpuedu.operators.laws import Report, distinct, has_nan
from gpuedu.operators.rounding import Side, differ

ALL_TRIPLES_UP_TO = 12  # different values

# The two sides of each law.
_left: Side = lambda op, a, b, c: op(op(a, b), c)
_right: Side = lambda op, a, b, c: op(a, op(b, c))
_in_order: Side = lambda op, a, b: op(a, b)
_swapped: Side = lambda op, a, b: op(b, a)
_first: Side = lambda op, a, b: a
_second: Side = lambda op, a, b: b


@lru_cache(maxsize=64)
def _seeded_triples(count: int, wanted: int) -> list[tuple[int, ...]]:
    chance = random.Random(count)
    return [tuple(chance.randrange(count) for _ in range(3)) for _ in range(wanted)]


def _triples(values: Sequence[Any], extra: int) -> Iterator[Sequence[Any]]:
    """Neighbours first, since they make the plainest witness; then all triples of a few values, or some of many."""
    yield from zip(values, values[1:], values[2:], strict=False)
    few = distinct(values) if extra else values
    if extra and len(few) <= ALL_TRIPLES_UP_TO:
        yield from product(few, repeat=3)
    else:
        yield from ([few[i] for i in triple] for triple in _seeded_triples(len(few), extra))


def _breaks(op: Routine, one: Side, other: Side, args: Sequence[Any]) -> bool | None:
    """None if the operator raises: it may be meant for neighbours only, and these items need not be."""
    try:
        return differ(op, one, other, args)
    except OperatorError as error:
        if isinstance(error, TypeError):
            raise
        return None


def check_associative(op: Routine, values: Sequence[Any], extra: int) -> Report:
    """Compare the two groupings on neighbouring values, and on about `extra` other triples."""
    tried = 0
    with np.errstate(all="ignore"):
        for triple in _triples(values, extra):
            if broken := _breaks(op, _left, _right, triple):
                return _not_associative(triple, _left(op, *triple), _right(op, *triple))
            tried += broken is not None
    return Report(f"Associative on {tried:,} triples of these values.")


def _not_associative(triple: Sequence[Any], left: Any, right: Any) -> Report:
    a, b, c = triple
    remedy = (
        "The cause is NaN, for which every comparison is false. Use np.maximum or np.fmax, or test for NaN."
        if has_nan(*triple)
        else "Both arguments may be partial results, so treat them alike. Do per-item work first, with "
        "ge.iterators.transform, and carry what is needed in a struct: a mean is a sum and a count."
    )
    message = (
        f"The operator is not associative: op(op({a}, {b}), {c}) is {left}, but op({a}, op({b}, {c})) is {right}.\n"
        "A GPU combines items in a tree, not from left to right, so the result would depend on the grouping.\n"
    )
    return Report(message + remedy, "associative", tuple(triple))


def check_all(op: Routine, values: Sequence[Any], identity: Any, extra: int) -> Report:
    """Associativity, the identity if one is claimed, and whether the operator commutes."""
    report, few = check_associative(op, values, extra), distinct(values)
    with np.errstate(all="ignore"):
        if len(values) > 1:
            op(values[0], values[1])  # these are neighbours, so an error is the caller's to see
        if identity is not None and report.ok:
            held = Report(f"{report.message} {identity} is an identity.")
            report = next(_identity_failures(op, few, identity), held)
        swapped = (pair for pair in combinations(few, 2) if _breaks(op, _in_order, _swapped, pair))
        pair = next(swapped, ())
        order = "It commutes."
        if pair:
            a, b = pair
            order = (
                f"It does not commute: op({a}, {b}) is {op(a, b)}, but op({b}, {a}) is {op(b, a)}. "
                "gpuedu keeps the order, so that is allowed."
            )
    message = f"{report.message} {order}" if report.ok else report.message
    return replace(report, message=message, commutes=not pair, order_witness=pair)


def _identity_failures(op: Routine, values: Sequence[Any], identity: Any) -> Iterator[Report]:
    for x in values:
        for args, other in (((identity, x), _second), ((x, identity), _first)):
            if differ(op, _in_order, other, args):
                message = (
                    f"{identity} is not an identity: op({args[0]}, {args[1]}) is {op(*args)}, and should be {x}.\n"
                    "Libraries pad a short tile with the identity, so a wrong one changes the result.\n"
                    "Pick the value that changes nothing: 0 for a sum, 1 for a product, -inf for a maximum."
                )
                yield Report(message, "identity", (x,))
