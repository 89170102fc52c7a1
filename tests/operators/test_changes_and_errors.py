import enum
import math
import operator
from collections import deque
from types import MappingProxyType, SimpleNamespace

import mpmath
import numpy as np
import pytest

import gpuedu as ge
from gpuedu.engines import cpu, jit

ONE = np.ones(1, "i4")


def test_an_operator_is_what_it_is_now(engine):
    scope = {"K": 4, "settings": SimpleNamespace(extra=0), "few": np.zeros(2, int), "many": np.zeros(99, int)}
    exec(
        "def helper(x, by=1): return x * K * by\ndef op(x): return helper(x) + settings.extra + few[x] + many[x]",
        scope,
    )
    now = lambda: ge.transform(scope["op"], ONE)[0]
    assert now() == 4
    scope["K"] = 8
    assert now() == 8
    scope["helper"].__defaults__ = (2,)
    assert now() == 16
    scope["settings"].extra, scope["few"][1], scope["many"][1] = 100, 1000, 10_000
    assert now() == 11_116
    exec("def helper(x): return -x", scope)
    assert now() == 11_099


class Mode(enum.IntEnum):
    TWO, THREE = 2, 3


class Options(dict):
    def __init__(self, k):
        self.k = k


def tagged(k):
    function = lambda: None
    function.k = k
    return function


@pytest.mark.parametrize(
    ("hold", "read"),
    [
        (Mode, lambda held: held),
        (tagged, lambda held: held.k),
        (Options, lambda held: held.k),
        (lambda k: SimpleNamespace(k=k), lambda held: getattr(held, "k")),  # noqa: B009
        (lambda k: SimpleNamespace(k=k), operator.attrgetter("k")),
        (lambda k: deque([k]), lambda held: held[0]),
        (lambda k: MappingProxyType({0: k}), lambda held: held[0]),
        (lambda k: [SimpleNamespace(k=k * (i == 1200)) for i in range(1201)], lambda held: held[1200].k),
    ],
)
def test_a_change_is_seen_wherever_it_is_held(compiled, hold, read):
    op = lambda x: x * read(held)
    for k in (2, 3):
        held = hold(k)
        assert ge.transform(op, ONE)[0] == k


@pytest.mark.parametrize("op", [lambda x: math.lcm(x + 2**62, 6), lambda x: -(-int(x) - (2**63 - 1))])
def test_a_compiled_python_int_never_wraps(compiled, op):
    with pytest.raises(ge.OperatorError, match="64 bits"):
        ge.transform(op, [1])


def test_a_changed_closure_value(engine):
    k = 1
    op = lambda x: x * k
    assert ge.transform(op, ONE).dtype == np.int32
    k = 1.0
    assert ge.transform(op, ONE).dtype == np.float64


def test_an_unchanged_operator_is_not_compiled_again(compiled, no_disk_cache):
    compiles = lambda: jit.compile_loop.cache_info().misses + jit.compile_kernel.cache_info().misses
    start = compiles()
    ge.reduce(ONE, lambda a, b: a + b + 9876)
    first = compiles()
    ge.reduce(ONE, lambda x, y: x + y + 9876)
    assert compiles() == first > start


@pytest.mark.parametrize(
    "call",
    [
        lambda x: ge.transform(np.multiply, x, 2, dtype="i8"),
        lambda x: ge.compute.histogram_even(x, np.zeros(3, "i4"), 4, 0, 6, len(x)),
    ],
)
def test_an_operator_of_our_own_is_known_again(call, monkeypatch):
    call(x := np.arange(5, dtype="i4"))
    monkeypatch.setattr("gpuedu.operators.compiling.Interpreter", None)  # compiling would now fail
    call(x)


SEEN = []


def by_text(a):
    digits = str(a)
    return len(digits)


def noting(a):
    SEEN.append(a)
    return a


def listing(a):
    return len([k * k for k in range(a)])


def factorial(a):
    return 1 if a < 2 else a * factorial(a - 1)


@pytest.mark.parametrize(
    ("op", "source", "remedy"),
    [
        (by_text, "digits = str(a)", "x % 10"),
        (noting, "SEEN.append(a)", "threads"),
        (listing, "return len([k", "running total"),
        (factorial, "return 1 if", "loop"),
    ],
)
def test_what_cannot_be_compiled_gets_its_line_and_a_remedy(compiled, op, source, remedy):
    with pytest.raises(ge.OperatorError) as caught:
        ge.transform(op, ONE)
    assert caught.value.line == op.__code__.co_firstlineno + 1
    assert source in str(caught.value) and remedy in str(caught.value)
    assert "numba" not in str(caught.value).lower()


def test_plain_python_can_print(capsys):
    ge.reduce([1, 2], lambda a, b: print("joining", a, b) or a + b, check=False, engine="cpu")
    assert capsys.readouterr().out == "joining 1 2\n"


@pytest.mark.parametrize(
    ("op", "message"),
    [
        (lambda x: math.sqrt(x - 5), "ValueError"),
        (lambda x: math.sin(x * np.inf), "ValueError"),
        (lambda x: 8 >> int(-x), "negative shift"),
        (lambda x: float(x * 9) ** 2000, "Error"),
        (lambda x: 2 ** -int(x), "power"),
        (lambda x: int(x * 10) ** 30, "64 bits"),
        (lambda x: float(-x) ** 0.5, "power|domain"),
        (lambda x: (1, 2)[x + 1], "IndexError"),
        (lambda x: x.value, "value"),
        (lambda x: None, "None"),
    ],
)
def test_a_failure_is_an_operator_error(engine, op, message):
    with pytest.raises(ge.OperatorError, match=message):
        ge.transform(op, ONE)


def by_attribute(a, b):
    a.p += b.p
    return a


def by_name(a, b):
    a["p"] += b["p"]
    return a


def in_a_subarray(a, b):
    a.v[0] += b.v[0]
    return a


@pytest.mark.parametrize("op", [by_attribute, by_name, in_a_subarray])
def test_assigning_to_a_field_is_refused(engine, op):
    with pytest.raises(ge.OperatorError) as caught:
        ge.reduce(np.ones(4, [("p", "i4"), ("v", "i4", 2)]), op)
    assert caught.value.line == op.__code__.co_firstlineno + 1


def test_text_is_never_cut_short():
    join = lambda a, b: a + b
    assert ge.reduce(list("parallel"), join, tile=2, engine="cpu") == "parallel"
    assert ge.scan(list("abc"), join, engine="cpu").tolist() == ["a", "ab", "abc"]
    assert ge.check_operator(lambda a, b: f"({a}{b})", list("abc")).law == "associative"
    with pytest.raises(ge.OperatorError, match="wider dtype"):
        ge.reduce(list("parallel"), join, dtype="U3", engine="cpu")


def test_a_generator_that_never_stops_growing_is_refused_in_time(compiled):
    def halves(n):
        while n:
            yield n
            n //= 2

    with pytest.raises(ge.OperatorError, match="running total"):
        ge.transform(lambda n: max(halves(n)), ONE)


def test_a_captured_number_is_compiled_only_once(compiled, no_disk_cache):
    x = np.linspace(0, 1, 500, dtype="f4")

    def compilations():
        return jit.compile_loop.cache_info().misses + jit.compile_kernel.cache_info().misses

    def sweep(limits):
        for limit in limits:
            kept = ge.select(x, lambda v: v * 1.0625 > limit)  # noqa: B023
            assert kept.tolist() == x[x * 1.0625 > limit].tolist()

    sweep([0.25])
    before = compilations()
    sweep([0.5, 0.1, 0.25, math.inf, math.nan, -0.0])
    assert compilations() == before


def test_numbers_that_change_a_program_still_give_its_answers(compiled):
    keys = np.arange(-250, 250, dtype="i4")
    for m in (7, 11, 8, 13, 1, 7, -3):
        op = lambda v, m=m: v % m + 2 * m * (v > m)
        assert ge.transform(op, keys).tolist() == op(keys).tolist()


def test_small_calls_turn_to_compiled_code_only_where_nothing_else_would_show_it(monkeypatch, capsys):
    monkeypatch.setenv("GPUEDU_ENGINE", "cpu")
    monkeypatch.setattr(cpu, "_loops", {})
    monkeypatch.setattr(cpu, "_alike", {})
    monkeypatch.setattr(cpu, "_is_debugged", lambda: False)
    x, seen = np.arange(300), []
    assert ge.transform(lambda v: 3 * v + 41, x)[-1] == 938 and not cpu._loops
    monkeypatch.setattr(cpu, "COMPILING", 0)
    for op in (
        lambda v: print(end=".") or v,
        lambda v: seen.append(v) or v,
        np.sin,
        lambda v: int(v) ** 9 % 7,
    ):
        assert ge.transform(op, x).tolist() == [op(v) for v in x]
    assert not cpu._loops and capsys.readouterr().out == "." * 600
    assert ge.transform(lambda v: 3 * v + 41, x)[-1] == 938 and len(cpu._loops) == 1


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_nextafter_compiles(compiled, dtype):
    edges = np.array(
        [0, -0.0, 1, -1, np.inf, -np.inf, np.nan, np.finfo(dtype).smallest_subnormal, 65_504], dtype
    )
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(
            ge.transform(np.nextafter, edges[:, None], edges), np.nextafter(edges[:, None], edges)
        )


def test_sorted_compiles_and_is_stable(compiled):
    columns = np.random.default_rng(0).integers(0, 30, (4, 200))
    op = lambda *items: (*sorted(items), *sorted(items, key=lambda v: v % 3, reverse=True))
    assert ge.transform(op, *columns).tolist() == [op(*row) for row in columns.T]
    with pytest.raises(ge.OperatorError, match="NaN"):
        ge.transform(lambda a: sorted((a, a / 2, a * 2))[1], np.array([1, np.nan]))


@pytest.mark.parametrize(("dtype", "most"), [("f4", 110), ("f8", 760)])
def test_exp_is_within_a_last_digit_or_so_everywhere(compiled, dtype, most):
    x = np.r_[
        np.linspace(-most, most, 4001), np.linspace(-1, 1, 999), 0, np.inf, -np.inf, 1e30, -1e30
    ].astype(dtype)
    with np.errstate(all="ignore"):
        exact = np.array(
            [float(mpmath.exp(float(v))) if abs(v) < 1e9 else np.exp(float(v)) for v in x]
        ).astype(dtype)
    np.testing.assert_array_max_ulp(ge.transform(np.exp, x), exact, 2)
    assert np.isnan(ge.transform(np.exp, np.full(3, np.nan, dtype))).all()
