"""Compiled code does what Python does, or refuses. It never answers with something else."""

import _thread
import importlib
import signal
import sys
import threading
from collections import Counter, defaultdict

import numpy as np
import pytest

import gpuedu as ge
from gpuedu import cuda
from gpuedu.cuda.kernels import KernelFingerprint
from gpuedu.engines import vocabulary
from gpuedu.engines.engine import KernelAndLoop
from gpuedu.engines.sim import Sim
from gpuedu.runtime.tiles import Tile
from tests.operators import grammar
from tests.operators.grammar import Point

X = np.array([7, 42, 12345])


@pytest.mark.parametrize("first", range(0, 60, 10))
def test_random_operators_agree_with_python(first):
    outcomes = Counter(grammar.try_seed(seed) for seed in range(first, first + 10))
    assert outcomes["agreed"] >= 5
    assert set(outcomes) <= {"agreed", "refused", "not Python", "Python always fails"}


@pytest.mark.gpu
def test_random_operators_agree_with_python_on_a_gpu():
    assert Counter(grammar.try_seed(seed, ["cuda"]) for seed in range(60))["agreed"] >= 30


def define(body, **scope):
    scope = grammar.outside() | scope
    exec("def op(v):\n " + body.replace("\n", "\n "), scope)
    return scope["op"]


class Doubling(dict):
    def __missing__(self, key):
        return key * 2


RIGHT = [
    "return COUNTS[v] + COUNTS[5]",
    "return DEFAULTS[v % 5] + halves[v]",
    "return doubling[v] + doubling[5]",
    "return len(f'{1.5:.3f}{[1]!r}' + 'ab') + v",
    "return len({3, 3, 4}) + sum({5, 1, 5, 2}) + (v in {v + 1, 42})",
    "return PRICES.get(np.float32(v % 7 + 0.1), -1.0)",
    "return (v, 1) == [v, 1]",
    "table = SQUARES\nreturn table[v if v < 50 else 3] + SQUARES[max(v % 9, 2)]",
    "return Point(v, 50) < Point(42, v)",
    "return (Point(v, 1) + Point(2, v)).width",
    "return any(42 // int(v - k) > 0 for k in (0, 1, 7)) or v == 12345",
    "return np.where((v > 7, v > 42), 1, 2).sum()",
    "return (np.array([v % 100], 'i1') * [100])[0]",
    "row = np.zeros(2, 'f4')\nfor k in range(v % 3 + 1):\n row += np.array([v / 3, 1])\nreturn row[0]",
    "row = [v]\nrow += (1, 2)\nreturn sum(row)",
    "return round(float(v) + 0.005, 2) + round(float(v) * 0 + 2.675, 2) + round(int(v) + 8, -1)",
    "return math.floor(v + 2**62) % 1000",
    "return np.complex64(v - 42 + 1j) > 0",
    "return sum(k for k in reversed(range(100))) + v",
    "assert v, f'bad {v}' + '%d' % v\nreturn v",
]


@pytest.mark.parametrize("body", RIGHT)
def test_what_is_modelled_is_right(compiled, body):
    op = define(body, halves=defaultdict(lambda: 0.5, {7: 1.0}), doubling=Doubling({7: 1}))
    assert ge.transform(op, X).tolist() == [op(v) for v in X]


def test_text_is_an_instance_of_str(compiled):
    assert ge.transform(lambda s: isinstance(s, str), np.array(["a"])).tolist() == [True]


REFUSED = [
    ("return len(f'{v}')", "text that is built"),
    ("return f'{v}' < '5'", "text that is built"),
    ("return 1 if f'{v}' == '7' else 0", "text that is built"),
    ("return len('%s' % v)", "text that is built"),
    ("return f'{v}'", "text that is built"),
    ("return len(ValueError(v).args[0])", "exception as a value"),
    ("return len({v, 7})", "set whose members"),
    ("g = (v * k for k in (1, 2))\nreturn sum(g) + sum(g)", "second time"),
    ("pairs = zip((v, 1), (2, 3))\nreturn len(list(pairs)) + len(list(pairs))", "second time"),
    ("g = (v * k for k in (1, 2))\nv = 0\nreturn sum(g)", "unfinished generator"),
    ("a = [v]\nb = a\nif v > 9:\n v = 1\na += [1]\nreturn len(b)", "in place"),
    ("a = np.array([v, v])\nb = a[:1]\na += 1\nreturn b[0]", "in place"),
    ("a = PRIMES\na += [v]\nreturn len(a)", "in place"),
    ("a = WEIGHTS\na += 1\nreturn a[0]", "in place"),
    ("return 1 if range(v - 7) else 0", "neither true nor false"),
    ("a = (v, 1)\nreturn a is a", "`is`"),
    ("return (1, 2)[v / 42]", "integer"),
    ("return math.gcd(v / 2, 4)", "integer"),
    ("return complex(v) > 0", "no order"),
    ("return masked[v % 2]", "np.asarray"),
    ("return sum(range(10**9)) + v", "one by one"),
]


@pytest.mark.parametrize(("body", "reason"), REFUSED)
def test_what_is_not_modelled_is_refused(compiled, body, reason):
    with pytest.raises(ge.OperatorError, match=reason):
        ge.transform(define(body, masked=np.ma.array([1, 2], mask=[0, 1])), X)


def test_plain_python_still_builds_text():
    assert ge.transform(lambda v: len(f"{v}"), X, engine="cpu").tolist() == [1, 2, 5]
    assert ge.merge_sort(X, lambda a, b: f"{a}" < f"{b}", engine="cpu").tolist() == [12345, 42, 7]


def test_a_python_int_in_a_tuple_never_wraps(engine):
    with pytest.raises(ge.OperatorError, match="64 bits"):
        ge.transform(lambda v: (v, int(v) * 2**62), X)


@pytest.fixture(params=["settings", "colorsys"])  # Python has a colorsys of its own
def module(request, tmp_path, monkeypatch):
    (tmp_path / f"{request.param}.py").write_text("factor = 2\ndef scaled(v):\n return v * factor\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, request.param, raising=False)
    yield importlib.import_module(request.param)
    del sys.modules[request.param]


@pytest.mark.parametrize(
    "body",
    [
        "import {0}\nreturn v * {0}.factor",
        "from {0} import scaled\nreturn scaled(v)",
        "return v * own.factor",
    ],
)
def test_a_change_in_a_module_is_seen(compiled, module, body):
    op = define(body.format(module.__name__), own=module)
    for module.factor in (2, 3):
        assert ge.transform(op, X).tolist() == (X * module.factor).tolist()


def test_a_change_in_a_special_method_is_seen(compiled):
    class Scale:
        def __mul__(self, v):
            return v * k

    scale = Scale()
    for k in (2, 3):
        assert ge.transform(lambda v: scale * v, X).tolist() == (X * k).tolist()


def kernel_that_reads(module):
    scope = {"cuda": cuda, "own": module, "table": np.arange(100), "x": np.zeros(3)}
    exec(
        "@cuda.jit(device=True)\ndef extra(): return table[99]\n"
        "@cuda.jit\ndef kernel(out): out[cuda.threadIdx.x] = own.factor + own.scaled(10) + extra()",
        scope,
    )
    return scope


def test_a_kernel_changes_when_what_it_reads_does(module):
    scope = kernel_that_reads(module)
    key = lambda: KernelFingerprint(scope["kernel"]).key
    first = key()
    scope["x"] += 1  # `cuda.threadIdx.x` does not read this
    assert key() == first
    keys = [first]
    for change in ("own.factor = 3", "table[99] = 0", "extra = cuda.jit(device=True)(lambda: 1)"):
        exec(change, scope)
        keys.append(key())
    assert len(set(keys)) == 4


@pytest.mark.gpu
def test_a_kernel_on_the_gpu_sees_a_change_in_a_module(module):
    kernel, out = kernel_that_reads(module)["kernel"], np.zeros(1, int)
    for module.factor in (2, 3):
        kernel[1, 1](out)
        assert out[0] == 11 * module.factor + 99


def test_ctrl_c_stops_an_operator_that_never_ends(request):
    # A shell's background job ignores Ctrl-C.
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, earlier))

    def collatz(v):
        while v != 1:
            v = v // 2 if v % 2 == 0 else 3 * v + 1
        return v

    items = np.arange(1, 30_001)
    assert (ge.transform(collatz, items, engine="cpu") == 1).all()
    items[5] = 0  # which stays 0 for ever
    before = items.copy()
    ge.transform(collatz, items[6:].copy(), out=np.empty(29_994, int), engine="cpu")
    threading.Timer(0.5, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        ge.transform(collatz, items, out=items, engine="cpu")
    assert (items == before).all()
    assert (ge.transform(collatz, items + 1, engine="cpu") == 1).all()


def test_a_simulated_int32_wraps_as_on_a_gpu():
    int32 = vocabulary.int32

    def kernel(tile, out):
        out[0] = int32(2**31 + 5)
        out[1] = int32(2**31 - 1) + 1

    engine = Sim(watched=False)
    out = engine.empty((2,), np.dtype(int), "out")
    engine.launch(KernelAndLoop(kernel, kernel), 1, Tile.of(1, 1), [out])
    assert engine.fetch(out).tolist() == [5 - 2**31, 2**31]


@pytest.mark.parametrize(
    ("items", "out"), [("f2", "f8"), ("i1", "f4"), ("f4", "c16"), ("f8", "f4"), ("?", "i2")]
)
def test_a_ufunc_accumulates_as_numpy_does_for_its_out(items, out):
    x = np.ones(5000, items)
    assert (ge.scan(x, np.add, out=np.zeros(5000, out)) == np.cumsum(x, out=np.zeros(5000, out))).all()
    assert ge.segmented_reduce(x, [0, 5000], np.add, out=np.zeros(1, out))[0] == 5000


def test_a_wider_out_widens_a_function_within_its_kind():
    add = lambda a, b: a + b
    assert ge.scan(np.ones(5000, "f2"), add, out=np.zeros(5000))[-1] == 5000
    assert ge.scan(np.ones(300, "i1"), add, out=np.zeros(300, int))[-1] == 300
    assert ge.scan(np.ones(300, "i1"), add, dtype="i1", out=np.zeros(300, int))[-1] == 44
    for xor in (np.bitwise_xor, lambda a, b: a ^ b):
        assert ge.scan([1, 2], xor, out=np.zeros(2)).tolist() == [1, 3]


def test_own_methods_are_not_called_behind_the_compilers_back(compiled):
    with pytest.raises(ge.OperatorError, match="__add__"):
        ge.transform(lambda v: sum([Point(v, 1)], Point(0, 0)).x, X)
