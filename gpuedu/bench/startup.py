"""What a learner waits for first: the import, and the first call with a new operator."""

import statistics
import subprocess
import sys
from collections.abc import Iterator

from gpuedu.bench.results import Result
from gpuedu.engines import toolchain

_IMPORT = """
import sys, time
start = time.perf_counter()
import gpuedu
print(time.perf_counter() - start)
assert not {"cupy", "numba", "matplotlib"} & set(sys.modules)
"""
# The call `before` has an operator of its own, so that it loads the compiler and leaves nothing else to reuse.
_CALL = """
import time, gpuedu as ge, {module} as xp
x = xp.arange({size}, dtype="int32")
if {warm}:
    ge.{algorithm}(x, {before})
start = time.perf_counter()
ge.{algorithm}(x, {operator})
print(time.perf_counter() - start)
"""
_OPERATORS = {
    "reduce": ("lambda a, b: a | b", "lambda a, b: a + b"),
    "merge_sort": ("lambda a, b: a > b", "lambda a, b: a % 10 < b % 10"),
}


def _seconds(script: str, runs: int) -> float:
    command = [sys.executable, "-c", script]
    return statistics.median(float(subprocess.check_output(command)) for _ in range(runs))


def run(quick: bool) -> Iterator[Result]:
    runs = 1 if quick else 3
    yield Result("import gpuedu", _seconds(_IMPORT, runs), target=0.3, unit="s")
    engines = [("cpu", "numpy", 100, 50)] + (
        [] if toolchain.gpu_problem() else [("cuda", "cupy", 10**6, 2500)]
    )
    for engine, module, size, most in engines:
        for algorithm, (before, operator) in _OPERATORS.items():
            for warm in (True, False):
                script = _CALL.format(
                    module=module, size=size, warm=warm, algorithm=algorithm, before=before, operator=operator
                )
                which = "a new operator" if warm else "a process's first call"
                work = f"{engine} {algorithm} of {size:,} items: {which}"
                yield Result(work, 1000 * _seconds(script, runs), target=most if warm else None)
