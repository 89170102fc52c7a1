"""Is an operator associative, does it commute, and is its identity one? Rounding breaks none of these."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import combinations, product
from typing import Any

import numpy as np

from gpuedu.errors import OperatorError
from gpuedu.memory.items import leaves
from gpuedu.memory.records import cast
from gpuedu.operators.laws import Report, bits, distinct, has_nan, numbers_in

Op = Callable[..., Any]
Side = Callable[..., Any]

ALL_TRIPLES_UP_TO = 12  # different values
_ULPS = 8
_NEAR = {kind: _ULPS / 2 * np.finfo(kind).eps for kind in (np.float32, np.float64)}  # the usual case, quickly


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


def check_associative(op: Op, values: Sequence[Any], extra: int) -> Report:
    """Compare the two groupings on neighbouring values, and on about `extra` other triples."""

    def left(a: Any, b: Any, c: Any) -> Any:
        return op(op(a, b), c)

    def right(a: Any, b: Any, c: Any) -> Any:
        return op(a, op(b, c))

    tried = 0
    with np.errstate(all="ignore"):
        for tried, triple in enumerate(_triples(values, extra), 1):  # noqa: B007
            if _differ(op, left, right, triple):
                return _not_associative(triple, left(*triple), right(*triple))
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


def check_all(op: Op, values: Sequence[Any], identity: Any, extra: int) -> Report:
    """Associativity, the identity if one is claimed, and whether the operator commutes."""
    report, few = check_associative(op, values, extra), distinct(values)
    with np.errstate(all="ignore"):
        if identity is not None and report.ok:
            held = Report(f"{report.message} {identity} is an identity.")
            report = next(_identity_failures(op, few, identity), held)
        swapped = (pair for pair in combinations(few, 2) if _differ(op, op, lambda a, b: op(b, a), pair))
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


def _identity_failures(op: Op, values: Sequence[Any], identity: Any) -> Iterator[Report]:
    for x in values:
        for args in ((identity, x), (x, identity)):
            first = args[0] is identity
            if _differ(
                op, lambda y, first=first: op(identity, y) if first else op(y, identity), lambda y: y, [x]
            ):
                message = (
                    f"{identity} is not an identity: op({args[0]}, {args[1]}) is {op(*args)}, and should be {x}.\n"
                    "Libraries pad a short tile with the identity, so a wrong one changes the result.\n"
                    "Pick the value that changes nothing: 0 for a sum, 1 for a product, -inf for a maximum."
                )
                yield Report(message, "identity", (x,))


def _differ(op: Op, one: Side, other: Side, args: Sequence[Any]) -> bool:
    """Whether two ways of combining `args` disagree by more than rounding can explain."""
    x, y = one(*args), other(*args)
    if x == y or (type(x) in _NEAR and abs(x - y) < _NEAR[type(x)] * abs(x)):
        return False
    pairs = list(zip(numbers_in(x), numbers_in(y), strict=True))
    suspects = [k for k, (p, q) in enumerate(pairs) if not _close(p, q)]
    if not suspects or not any(number.dtype.kind == "f" for number in numbers_in(x)):
        return bool(suspects)
    if _leaves_the_range(one, other, args):
        return False
    slack = _slack(one, args, x) + _slack(other, args, y)
    if all(slack[k] == np.inf or abs(float(pairs[k][0]) - float(pairs[k][1])) <= slack[k] for k in suspects):
        return False
    return not _cured_by_precision(op, args, x, y)


def _close(p: Any, q: Any) -> bool:
    if p == q or (p != p and q != q):
        return True
    return p.dtype.kind == "f" and bool(abs(p - q) <= _ULPS * abs(np.spacing(p)))


def _leaves_the_range(one: Side, other: Side, args: Sequence[Any]) -> bool:
    """Whether a float overflows or underflows on the way. That is rounding too, at its coarsest."""
    try:
        with np.errstate(over="raise", under="raise"):
            results = one(*args), other(*args)
    except (FloatingPointError, OperatorError):
        return True
    finite = all(np.isfinite(number) for arg in args for number in numbers_in(arg))
    return finite and any(np.isinf(number) for result in results for number in numbers_in(result))


def _slack(side: Side, args: Sequence[Any], result: Any) -> np.ndarray:
    """How far each of the result's leaves moves, in all, as each float of `args` moves by a few last places."""
    before = numbers_in(result)
    slack = np.zeros(len(before))
    for position, arg in enumerate(args):
        for nudged in _nudges(arg):
            try:
                after = numbers_in(side(*args[:position], nudged, *args[position + 1 :]))
            except OperatorError:
                continue
            for k, (p, q) in enumerate(zip(before, after, strict=True)):
                if p != q and p == p:
                    slack[k] += abs(float(p) - float(q)) if p.dtype.kind == "f" and q == q else np.inf
    return slack


def _nudges(item: Any) -> Iterator[Any]:
    dtype = np.asarray(item).dtype
    for leaf in leaves(dtype):
        for sign in (1, -1) if leaf.dtype.kind == "f" else ():
            raw = bytearray(bits(item))
            number = np.frombuffer(raw, leaf.dtype, 1, leaf.offset)
            if np.isfinite(number[0]) and number[0]:
                number += sign * (_ULPS // 2) * np.spacing(number)
                yield cast(np.frombuffer(raw, dtype)[0], dtype)


def _cured_by_precision(op: Any, args: Sequence[Any], x: Any, y: Any) -> bool:
    """Cancellation inside an operator, as in (a + 1) * (b + 1) - 1, shrinks with more digits. A fault does not."""
    if not isinstance(x, np.inexact) or len(args) != 3:
        return False
    raw = getattr(op, "function", op)
    a, b, c = map(np.clongdouble if isinstance(x, np.complexfloating) else np.longdouble, args)
    return bool(abs(raw(raw(a, b), c) - raw(a, raw(b, c))) < abs(x - y) / 100)
