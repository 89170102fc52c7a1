"""Random kernels that join types across branches, loops, returns and tuples. numba-cuda refuses some of them.

A GPU must give the same bits for the others. So they avoid what it leaves open: a product is never added to directly,
as the two could be fused, and a float is brought into range before it becomes an integer.

On a GPU, `python -m tests.simulator.generated COUNT` compares that many, and prints the figures for the docs.
"""

import linecache
import math
import random
import sys
import warnings
from collections import Counter
from multiprocessing import get_context

import numpy as np

import gpuedu as ge
from gpuedu import cuda
from gpuedu.engines import toolchain

THREADS = 32
ARRAYS = {
    "i8": "i1",
    "u8": "u1",
    "i16": "i2",
    "i32": "i4",
    "u32": "u4",
    "i64": "i8",
    "u64": "u8",
    "f32": "f4",
    "f64": "f8",
}
VARIABLES = ("a", "b", "c", "d")


class Writer:
    def __init__(self, rng, helpers):
        self.rng, self.helpers = rng, helpers
        # Most kernels use few types, as otherwise nearly every variable would end up as a float64.
        self.arrays = rng.sample(list(ARRAYS), rng.choice([1, 2, 2, 3, 9]))
        self.literals = rng.choice(
            [["1", "0", "-3", "7"], ["0", "0.1", "2.5"], ["np.float32(0.1)", "np.int32(3)"], []]
        )
        self.bits = rng.random() < 0.5 and not {"f32", "f64"} & set(self.arrays)

    def fill(self, *templates, depth):
        makers = {"N": self.number, "C": self.condition, "V": lambda depth: self.rng.choice(VARIABLES)}
        first, *rest = self.rng.choice(templates).split("$")
        return first + "".join(makers[part[0]](depth - 1) + part[1:] for part in rest)

    def item(self):
        return self.rng.choice([f"{name}[t]" for name in self.arrays] * 2 + self.literals)

    def number(self, depth):
        if depth <= 0:
            return self.rng.choice([self.item(), self.rng.choice(VARIABLES)])
        forms = [
            "($N + $N)", "($N - $N)", "abs($N * $N)", "($N // 4)", "($N % 8)", "(-$N)", "max($N, $N)", "min($N, $N)",
            "($N if $C else $N)", "($N if $C else $N)", "($N or $N)", "($N and $N)", "($N, $N)[1]", "$V", "$V",
            "np.float32($N)", "np.uint8(min(99, max(0, $N)))", "int(min(99, max(-99, $N)))",
        ]  # fmt: skip
        if self.bits:
            forms += [
                "($N & $N)",
                "($N ^ 255)",
                "($N >> 2)",
                "($N << 3)",
                "(~$N)",
                "cuda.clz($N)",
                "cuda.popc($N)",
            ]
        else:
            forms += ["abs($N / $N)", "math.sqrt(abs($N))", "math.floor($N)"]
        return self.fill(*forms, *["pick(t, $N, $N)", "pair(t, $N, $N)[0]"] * self.helpers, depth=depth)

    def condition(self, depth):
        simple = ("t % 3 == 0", "t < 11", "t & 1", "$N < $N", "$N != $N", "0 < $N <= $N")
        return self.fill(*simple, *["($C and $C)", "($C or not $C)"] * (depth > 0), depth=max(depth, 1))

    def statements(self, depth, returned=None):
        lines = []
        for _ in range(self.rng.randint(1, 3)):
            if depth and self.rng.random() < 0.6:
                lines += self.compound(depth, returned)
                continue
            forms = [
                "$V = $N",
                "$V = $N",
                "$V += $N",
                "$V -= $N",
                "$V, $V = $N, $N",
                "$V, $V = ($N, $N) if $C else ($V, $V)",
            ]
            forms += ["$V, $V = pair(t, $N, $N)", "both = $N, $N", "$V, $V = both"] * self.helpers
            lines.append(self.fill(*forms, depth=self.rng.choice([1, 2, 2, 3])))
        return lines

    def compound(self, depth, returned):
        k = f"k{depth}"
        head = self.rng.choice(
            [
                "if $C:",
                "if $C:",
                f"for {k} in range(t % 3):",
                "for $V in range(t % 3):",
                f"{k} = t % 3\nwhile {k} > 0:\n    {k} -= 1",
            ]
        )
        body = self.statements(depth - 1, returned)
        exits = ([] if head.startswith("if") else ["break", "continue"]) + ([returned] if returned else [])
        if exits and self.rng.random() < 0.5:
            at = self.rng.randint(0, 1) * len(body)
            body[at:at] = [self.fill("if $C:", depth=1), "    " + self.fill(*exits, depth=2)]
        lines = self.fill(head, depth=2).split("\n") + indented(body)
        if self.rng.random() < 0.4:
            lines += ["else:", *indented(self.statements(depth - 1, returned))]
        return lines


def indented(lines):
    return [f"    {line}" for line in lines]


def source(seed):
    rng = random.Random(seed)
    writer, inner = Writer(rng, helpers=True), Writer(rng, helpers=False)
    inner.item = lambda: rng.choice(["x", "y", *writer.literals])
    inner.bits, lines = writer.bits, []
    for name, returned in (("pick", "return $N"), ("pair", "return $N, $N")):
        body = ["a, b, c, d = x, y, x, y", *inner.statements(1, returned), inner.fill(returned, depth=1)]
        lines += ["@cuda.jit(device=True)", f"def {name}(t, x, y):", *indented(body), ""]
    body = ["t = cuda.threadIdx.x", *(f"{name} = {writer.item()}" for name in VARIABLES), "both = a, b"]
    body += writer.statements(2) + writer.statements(2)
    # A third of a float32 differs from a third of a float64, so these show each variable's type as well as its value.
    body += [
        f"out[t, {2 * k}], out[t, {2 * k + 1}] = {name}, {name} / np.int8(3)"
        for k, name in enumerate(VARIABLES)
    ]
    return "\n".join([*lines, f"def kernel({', '.join(ARRAYS)}, out):", *indented(body), ""])


def kernel_of(seed, language=cuda):
    text, file = source(seed), f"<generated {seed}>"
    linecache.cache[file] = (len(text), None, text.splitlines(keepends=True), file)
    scope = {"cuda": language, "np": np, "math": math}
    exec(compile(text, file, "exec"), scope)
    return scope["kernel"]


def arguments(seed):
    rng = np.random.default_rng(seed)
    values = {name: rng.integers(-40, 90, THREADS) * (1.1 if name[0] == "f" else 1) for name in ARRAYS}
    values["u64"] = np.abs(values["u64"]) + (2**53 + 1) * (
        np.arange(THREADS) % 8 == 7
    )  # no float64 holds those
    return *(values[name].astype(dtype) for name, dtype in ARRAYS.items()), np.zeros((THREADS, 8))


def simulated(seed):
    """The simulator's output, or None if it says that numba-cuda would refuse the kernel."""
    args = arguments(seed)
    try:
        run = ge.simulate(kernel_of(seed), 1, THREADS, *args).check()
    except ge.KernelError as error:
        assert error.run.warnings
        return None
    return None if run.warnings else args[-1]


def verdict(seed):
    """How the simulator and a GPU compare on one kernel."""
    real, args, ours = toolchain.numba_cuda(), arguments(seed), simulated(seed)
    try:
        with warnings.catch_warnings(action="ignore"):
            real.jit(kernel_of(seed, real))[1, THREADS](*args)
    except Exception:
        return "both refuse" if ours is None else "only numba-cuda refuses"
    if ours is None:
        return "only the simulator refuses"
    return "same values" if np.array_equal(ours, args[-1], equal_nan=True) else "other values"


if __name__ == "__main__":
    first, count = (0, *map(int, sys.argv[1:]))[-2:]
    counts, wrong = Counter(), {}
    with get_context("spawn").Pool() as pool:
        for seed, each in enumerate(pool.imap(verdict, range(first, first + count), 4), first):
            counts[each] += 1
            wrong |= {} if each in ("same values", "both refuse") else {seed: each}
            if counts.total() % 250 == 0 or counts.total() == count:
                print(dict(counts), wrong, flush=True)
