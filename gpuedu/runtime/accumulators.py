"""The type in which a reduction or a scan works, and its initial value."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from gpuedu.errors import OperatorError
from gpuedu.interfaces import Item
from gpuedu.memory.buffers import Buffer
from gpuedu.memory.items import family, is_bfloat16, leaves, native, part_of, require_writable
from gpuedu.memory.records import cast
from gpuedu.operators.blame import OperatorTypeError
from gpuedu.operators.functions import Routine
from gpuedu.runtime.inputs import Given
from gpuedu.runtime.job import Job
from gpuedu.runtime.sequences import Constant, converted

_OF_WHOLE_ARRAYS: list[tuple[Any, str]] = [
    *((function, "np.add") for function in (sum, np.sum, np.cumsum)),
    *((function, "np.logical_and") for function in (all, np.all)),
    *((function, "np.logical_or") for function in (any, np.any)),
    (np.prod, "np.multiply"),
    (np.min, "np.minimum"),
    (np.max, "np.maximum"),
    (np.mean, "np.add, and divide the total by the count"),
]


class Accumulator(NamedTuple):
    """The items and `init` as the accumulator's type, and the operator on that type."""

    items: Any
    op: Routine
    init: Any

    def start(self, needed_by: str) -> Any:
        """`init`, or else a ufunc's identity, for a call that cannot do without one."""
        identity = getattr(self.op.function.function, "identity", None)
        if self.init is None and identity is None:
            raise ValueError(
                f"{needed_by} needs a value to start from, and this operator has no known identity. "
                "Pass init, such as 0 for a sum."
            )
        return cast(identity, self.op.dtype) if self.init is None else self.init


def applying_init(job: Job, op: Routine, init: Any) -> Callable[[Item], Item]:
    """Return the last step of a reduce. It takes the total on the host, and applies `init` on its left."""
    if init is None:
        return partial(cast, dtype=op.dtype)
    if op.function.tables:
        job.engine.never_replay()  # `op` would go on reading this call's arrays

    def after_init(total: Item) -> Item:
        with np.errstate(all="ignore"):
            return op(init, cast(total, op.dtype))

    return after_init


def accumulate(
    job: Job, items: Any, size: int, function: Any, init: Any, dtype: Any, out: Given | None = None
) -> Accumulator:
    """Choose the accumulator's type: `dtype` if it is given, or else the type at which the results stop widening.

    As in NumPy, an `out` array that is wider than the items widens the accumulator.
    """
    for whole, pairwise in _OF_WHOLE_ARRAYS:
        if function is whole:
            raise TypeError(
                f"{whole.__name__} takes a whole array, and an operator combines two items. Use {pairwise}."
            )
    op = job.operator(function)
    init = init[()] if isinstance(init, np.ndarray) and not init.ndim else init
    if dtype is not None:
        settled = native(np.dtype(dtype))
        leaves(settled)
        job.result_dtype(op, [converted(items, settled)] * 2, min(size, 8), settled)
    else:
        settled = _settle(job, op, items, size, _with_out(_with_init(items.dtype, init), out, function))
    require_writable(settled)
    if items.dtype.names is None and settled.names is not None:
        raise TypeError(
            f"the operator combines structs with fields {', '.join(settled.names)}, and the items are "
            f"{items.dtype}. Make each item such a struct first, with ge.iterators.transform(items, ...)."
        )
    start = None if init is None else _initial(init, settled)
    return Accumulator(converted(items, settled), Routine(op, (settled, settled), settled), start)


def _with_init(dtype: np.dtype, init: object) -> np.dtype:
    if init is None or dtype.names is not None:
        return dtype
    if isinstance(init, str | bytes) and dtype.kind in "SU":
        return np.result_type(dtype, np.array(init).dtype)
    if not isinstance(init, int | float | complex | np.generic) or isinstance(init, np.void):
        raise TypeError(
            f"init must be one value like the items, which are {dtype}; got {init!r}. "
            "To reduce to a struct, make each item one first, with ge.iterators.transform(items, ...)."
        )
    return dtype if dtype.kind in "mM" and isinstance(init, int) else np.result_type(dtype, init)


def _with_out(dtype: np.dtype, out: Given | None, function: object) -> np.dtype:
    if not isinstance(out, Buffer) or family(dtype) not in "biufc" or family(out.dtype) not in "biufc":
        return dtype
    wider = np.result_type(dtype, out.dtype)
    if family(wider) == family(dtype) or family(wider) in "iu":
        return wider
    # Only a ufunc moves on to another kind of number. A learner's function may rely on an integer's exact bits.
    code = "f" if is_bfloat16(wider) else wider.char  # a ufunc lists only NumPy's own loops
    has_loop = isinstance(function, np.ufunc) and f"{code * 2}->{code}" in function.types
    return wider if has_loop and family(out.dtype) in "fc" else dtype


@lru_cache(maxsize=256)
def _ufunc_accumulator(ufunc: np.ufunc, dtype: np.dtype) -> np.dtype:
    if ufunc.signature:
        raise TypeError(
            f"np.{ufunc.__name__} needs items that are arrays: give a struct a subarray field, as in a.m @ b.m"
        )
    if ufunc.nin != 2:
        raise TypeError(f"the operator must take two arguments, and np.{ufunc.__name__} takes {ufunc.nin}")
    try:
        return ufunc.resolve_dtypes((None, dtype, None), reduction=True)[0]
    except TypeError:
        raise TypeError(f"np.{ufunc.__name__} cannot combine items of dtype {dtype}") from None


def _settle(job: Job, op: Any, items: Any, size: int, dtype: np.dtype) -> np.dtype:
    if isinstance(op.function, np.ufunc):
        return _ufunc_accumulator(op.function, dtype)
    seen = []
    while dtype not in seen:
        seen.append(dtype)
        source = converted(items, dtype)
        result = job.result_dtype(op, (source, source), min(size, 8), dtype)
        if result == dtype or (result.names is not None and dtype.names is None):
            return result
        if dtype.names is not None and result.names is None:
            raise OperatorTypeError(
                f"the operator returns one {result}, and must return an item like those that it is given: "
                f"a tuple of ({', '.join(dtype.names)})."
            )
        if dtype.kind in "SU" and result.kind == dtype.kind and result.itemsize > dtype.itemsize:
            # This is text that grows.
            return np.dtype((result.type, result.itemsize // part_of(result).itemsize * max(size, 3)))
        # A comparison or a narrowing cast gives less than the items hold. They must still reach it whole.
        dtype = result if result.names is not None or result.kind in "mM" else np.result_type(dtype, result)
        if dtype == seen[-1]:
            return dtype
    raise OperatorError(
        f"the operator's result never settles at one type: {', '.join(map(str, seen))}. Pass dtype."
    )


def _initial(init: object, dtype: np.dtype) -> Any:
    if type(init) is int and dtype.kind in "iu" and not np.iinfo(dtype).min <= init <= np.iinfo(dtype).max:
        raise ValueError(f"init is {init}, which does not fit the accumulator's {dtype}. Pass a wider dtype.")
    try:
        return cast(init, dtype)
    except TypeError as error:
        raise TypeError(f"init does not match the items: {error}") from None


def constant(value: object, dtype: np.dtype) -> Constant:
    """`value` as a kernel's argument; zero where there is no value."""
    return _zero(dtype) if value is None else Constant(cast(value, dtype), dtype)


@lru_cache(maxsize=256)
def _zero(dtype: np.dtype) -> Constant:
    return constant(np.zeros((), dtype)[()], dtype)
