"""An operator gives on every engine what plain Python gives on NumPy scalars."""

import functools
import math
import operator
import random
from typing import NamedTuple

import numpy as np
import pytest

import gpuedu as ge
from gpuedu.operators.compiler.real import _floor_multiplier
from tests.algorithms.samples import INTEGERS, assert_close, awkward


def differential(op, *columns, what=""):
    with np.errstate(all="ignore"):
        expected = [op(*row) for row in zip(*columns, strict=True)]
    got = ge.transform(op, *columns)
    if got.dtype.names is None:
        return assert_close(got, np.array(expected), what)
    for k, name in enumerate(got.dtype.names):
        assert_close(got[name], np.array([row[k] for row in expected]), f"{what} member {k}")


def expression(chance, depth, whole):
    if not depth:
        return chance.choice("aabb")
    x, y, z = (expression(chance, chance.randrange(depth), whole) for _ in range(3))
    k = chance.choice([1, 2, 3, 7, 10, 100])
    forms = [f"{x} + {y}", f"{x} - {y}", f"{x} * {y}", f"{x} // {y}", f"{x} % {y}", f"{x} % {k}", f"{x} // {k}",
             f"{k} - {x}", f"-{x}", f"abs({x})", f"np.minimum({x}, {y})", f"({x} < {y}) * {z}",
             f"{x} if {y} >= {z} else {x} * {k}", f"max({x}, -{x})"]  # fmt: skip
    if whole:
        forms += [f"{x} & {y}", f"{x} ^ {k}", f"~{x}", f"{x} << {k % 8}", f"{x} >> {y}", f"{x} ** 2"]
    else:
        forms += [f"{x} / {y}", f"{x} * 0.1"]
    return f"({chance.choice(forms)})"


PAIRS = [(t, t) for t in (*INTEGERS, "f2", "f4", "f8")] + [
    ("i1", "u1"),
    ("i4", "u4"),
    ("i4", "f4"),
    ("u8", "i8"),
]


@pytest.mark.parametrize(("left", "right"), PAIRS)
def test_random_expressions(compiled, left, right):
    chance, whole = random.Random(left + right), np.result_type(left, right).kind in "iu"
    source = f"lambda a, b: ({', '.join(expression(chance, 3, whole) for _ in range(16))})"
    differential(eval(source, {"np": np}), awkward(left, 300), awkward(right, 300, 1), what=source)


@pytest.mark.parametrize("dtype", ["i1", "i2", "i4", "i8", "u4"])
def test_division_by_constants(compiled, dtype):
    info = np.iinfo(dtype)
    divisors = tuple(
        d for d in (1, 3, 5, 6, 7, 10, 60, 64, 100, 127, 1000, 86_400, 2**31 - 1) if d <= info.max
    )
    ends = [
        np.arange(info.min, info.min + 120, dtype=dtype),
        np.arange(info.max - 120, info.max, dtype=dtype) + 1,
    ]
    x = np.concatenate([*ends, awkward(dtype, 50), np.arange(-120, 120).astype(dtype)])
    differential(lambda a: tuple([part for d in divisors for part in (a // d, a % d)]), x)


def test_a_floor_multiplier_is_exact_wherever_one_is_offered():
    limits, offered = np.iinfo("i4"), 0
    for divisor in (d for d in (*range(3, 600), 86_400, 10**9) if d & (d - 1)):
        if found := _floor_multiplier(divisor, limits):
            factor, bias, shift = found
            offered += 1
            # The error is linear in the quotient, so it is worst at the last multiples at either end.
            steps = [(end // divisor + k) * divisor for end in (limits.min, limits.max) for k in (0, 1)]
            for a in {min(max(step - k, limits.min), limits.max) for step in steps for k in (0, 1)}:
                assert (a * factor + bias) >> shift == a // divisor
    assert offered > 300


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_numpys_scalar_functions(compiled, dtype):
    unary = "sqrt exp log log1p sin cos tanh arctan floor ceil rint trunc sign isnan signbit cbrt"
    one = tuple(getattr(np, name) for name in unary.split())
    two = (
        lambda a, b: np.hypot(a / 2, b / 2),
        np.arctan2,
        np.copysign,
        np.fmax,
        np.maximum,
        np.fmod,
        np.logical_and,
        np.power,
    )
    op = lambda a, b: (
        *[f(a) for f in one],
        *[f(a, b) for f in two],
        np.clip(a, -1, 2),
        np.where(a > b, a, 0),
    )
    differential(op, awkward(dtype, 200), awkward(dtype, 200, 1))


class Pair(NamedTuple):
    low: int
    high: int


def gcd(a, b):
    while b:
        a, b = b, a % b
    return a


def digit_sum(a, b):
    total = a * 0
    for _ in range(b % 5):
        if a == 0:
            break
        a, digit = divmod(a, 10)
        total += digit
    return total


def ordered(a, b):
    pair = Pair(a, b) if a <= b else Pair(high=a, low=b)
    return pair.high - pair.low


def scaled(factor):
    return lambda a, b, offset=1: gcd(a, b) * factor + offset


TABLE = np.arange(100) ** 2
STYLES = {
    "a while loop": gcd,
    "a for loop": digit_sum,
    "a named tuple": ordered,
    "a closure, a default and a helper": scaled(3),
    "math": lambda a, b: (math.sqrt(abs(a)) + math.log(b + 1), math.floor(a / 3), math.gcd(a, b)),
    "builtins": lambda a, b: (min(a, b, key=abs), sum([a, b, 1]), int(a) * 2**33, float(a), round(a / 4)),
    "logic": lambda a, b: (a and b, not a, 0 < a < b, a in (1, 2, 3), (a % 3, b) < (b % 3, a)),
    "comprehensions": lambda a, b: sum(a >> k & 1 for k in range(8)) + max([b * k for k in (1, -1)]),
    "tables": lambda a, b: (TABLE[b], (5, 6, 7)[b % 3], {0: 1.5, 1: 2.5}.get(a, 0.0)),
    "a Python number on one path": lambda a, b: a if a < 0 else int(b) * 10**9,
    "small arrays": lambda a, b: (np.linalg.norm(np.array([b, b], "u1")), np.mean([a * 2**24, b * 2**24])),
    "bounds that do not fit": lambda a, b: np.clip(np.uint8(b), -5, 300),
    "tests of floats": lambda a, b: (
        np.isclose(a / 3, a // 3),
        (a / 2).is_integer(),
        np.nan_to_num(a / (b % 2)),
    ),
    "generators": lambda a, b: (
        sum(k * a for k in range(b)),
        all(b % k for k in range(2, b)),
        any(k == a for k in range(b)),
    ),
    "lcm": lambda a, b: math.lcm(a, b),
    "a partial": functools.partial(lambda k, a, b: k * a + b, 5),
    "an operator function": operator.floordiv,
    "no source file": eval(compile("lambda a, b: a * b - 1", "<nowhere>", "eval")),
}


@pytest.mark.parametrize("style", STYLES)
def test_styles_of_operator(engine, style):
    if style == "bounds that do not fit" and np.__version__.startswith("2.0."):
        pytest.skip("NumPy 2.0 refuses them")
    rng = np.random.default_rng(0)
    differential(STYLES[style], rng.integers(-99, 99, 60, "i4"), rng.integers(0, 99, 60, "i4"))


def test_text(engine):
    words = np.array(["ab", "", "c"])
    assert ge.transform(lambda s: (s if s != "" else "none", len(s)), words).tolist() == [
        ("ab", 2),
        ("none", 0),
        ("c", 1),
    ]
    assert ge.merge_sort(words, key=len).tolist() == ["", "c", "ab"]
    assert ge.reduce(words, max, "") == "c"
    assert ge.reduce(words, lambda a, b: b) == "c"


def test_typing_is_numpys(engine):
    assert ge.transform(lambda x: x * x, np.array([65536], "u4")).tolist() == [0]
    assert ge.transform(lambda x: x + 0.1, np.ones(1, "f4")).dtype == np.float32
    assert ge.transform(lambda a, b: (a // b, a % b), [-7, 5], [3, 0]).tolist() == [(-3, 2), (0, 0)]
    assert ge.transform(lambda a: a + a, [True]).tolist() == [True]
