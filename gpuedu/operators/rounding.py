"""Do two ways of combining the same items disagree by more than rounding can explain?"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from gpuedu.errors import OperatorError
from gpuedu.memory.items import leaves
from gpuedu.memory.records import cast
from gpuedu.operators.functions import Routine
from gpuedu.operators.laws import bits, numbers_in

Side = Callable[..., Any]  # side(op, *items)

_ULPS = 8
_NEAR = {kind: _ULPS / 2 * np.finfo(kind).eps for kind in (np.float32, np.float64)}  # the usual case, quickly


def differ(op: Routine, one: Side, other: Side, args: Sequence[Any], widen: bool = True) -> bool:
    """Whether the difference is real. Overflow and underflow count as rounding, at its coarsest."""
    x, y = one(op, *args), other(op, *args)
    if x == y or (type(x) in _NEAR and abs(x - y) < _NEAR[type(x)] * abs(x)):
        return False
    if not any(leaf.dtype.kind == "f" for leaf in leaves(op.dtype)):
        return isinstance(x, str | bytes) or not all(map(_close, numbers_in(x), numbers_in(y)))
    gaps = _gaps(x, y)
    if not gaps.any():
        return False
    out_of_range = _leaves_the_range(op, one, other, args)
    if not out_of_range and (gaps <= _slack(op, one, args, x) + _slack(op, other, args, y)).all():
        return False
    if not widen:
        return not out_of_range

    # With more range and more digits, an overflow goes and a cancellation shrinks. A fault stays.
    dtype = _widest(op.dtype)
    wide_op, wide_args = Routine(op.function, (dtype, dtype), dtype), [cast(arg, dtype) for arg in args]
    try:
        if out_of_range:
            return differ(wide_op, one, other, wide_args, widen=False)
        wide_gaps = _gaps(one(wide_op, *wide_args), other(wide_op, *wide_args))
    except OperatorError:  # it works on its own type alone
        return not out_of_range
    return bool((wide_gaps >= gaps / 100)[gaps > 0].any())


def _close(p: Any, q: Any) -> bool:
    if p == q or (p != p and q != q):
        return True
    return p.dtype.kind == "f" and bool(abs(p - q) <= _ULPS * abs(np.spacing(p)))


def _distance(p: Any, q: Any) -> Any:
    return abs(np.longdouble(p) - q) if p.dtype.kind == "f" and p == p and q == q else np.inf


def _gaps(x: Any, y: Any) -> np.ndarray:
    """How far apart each leaf of two results is; 0 where they are close."""
    pairs = zip(numbers_in(x), numbers_in(y), strict=True)
    return np.array([0 if _close(p, q) else _distance(p, q) for p, q in pairs], np.longdouble)


def _leaves_the_range(op: Routine, one: Side, other: Side, args: Sequence[Any]) -> bool:
    try:
        with np.errstate(over="raise", under="raise"):
            results = one(op, *args), other(op, *args)
    except (FloatingPointError, OperatorError):
        return True
    finite = all(np.isfinite(number) for arg in args for number in numbers_in(arg))
    return finite and any(np.isinf(number) for result in results for number in numbers_in(result))


def _slack(op: Routine, side: Side, args: Sequence[Any], result: Any) -> np.ndarray:
    """How far each of the result's leaves moves, in all, as each float of `args` moves by a few last places."""
    before = numbers_in(result)
    slack = np.zeros(len(before), np.longdouble)
    for position, arg in enumerate(args):
        for nudged in _nudges(arg):
            try:
                after = numbers_in(side(op, *args[:position], nudged, *args[position + 1 :]))
            except OperatorError:
                continue
            slack += [_distance(p, q) if p != q and p == p else 0 for p, q in zip(before, after, strict=True)]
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


def _widest(dtype: np.dtype) -> np.dtype:
    """`dtype`, with each float as wide as this machine has."""
    if dtype.names is not None:
        titled = [((dtype.fields[name][2:] or [None])[0], name) for name in dtype.names]  # type: ignore[index]
        return np.dtype([(key if key[0] else key[1], _widest(dtype[key[1]])) for key in titled])
    if dtype.subdtype is not None:
        return np.dtype((_widest(dtype.base), dtype.shape))
    return np.dtype({"f": np.longdouble, "c": np.clongdouble}.get(dtype.kind, dtype))
