import gc
import os
import re
from collections import defaultdict
from functools import partial
from tempfile import TemporaryDirectory

import pytest
from hypothesis import HealthCheck, settings

from gpuedu.engines import cpu, toolchain

# Otherwise each of several hundred processes has threads that spin while NumPy is imported.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
gc.set_threshold(
    100_000, 20, 100
)  # compilers make many small objects: by default, collecting takes a quarter of the time
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


# `--quick` leaves out the tests whose names match: those that compile, simulate the library, or start processes.
SLOW = re.compile(
    r"\.ipynb|numba|\bsim\b|compil|tests/(grading|released|bench|engines|cpp|test_)|browser"
    r"|test_(builtin|replay|board|start|same_at_every_size)\.py"
)


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="Only the tests that answer in about a minute.")
    parser.addoption(
        "--no-pool", action="store_true", help="For compute-sanitizer: CuPy's pool hides overruns."
    )


def pytest_configure(config):
    # A run starts with nothing compiled, and its processes share what they compile.
    if "GPUEDU_CACHE" not in os.environ:
        os.environ["GPUEDU_CACHE"] = (folder := TemporaryDirectory(ignore_cleanup_errors=True)).name
        config.add_cleanup(folder.cleanup)
    if config.option.no_pool and not toolchain.gpu_problem():
        toolchain.cupy().cuda.set_allocator(None)


def _mark_repeats(items):
    """Numba and the simulator each take every fourth case of a test of `many_dtypes`. The others are repeats."""
    places = defaultdict(dict)
    for item in items:
        params = item.callspec.params if item.get_closest_marker("many_dtypes") else {}
        if params.get("engine") in ("numba", "sim"):
            seen = [(places[item.originalname, name], repr(value)) for name, value in params.items()]
            if sum(known.setdefault(value, len(known)) for known, value in seen) % 4:
                item.add_marker(pytest.mark.repeat)


def _with_room(run):
    run()


# Python keeps its frames in chunks of 16 KB, and maps and unmaps one each time that a call crosses an edge, as a
# compiler's calls do all the time. One frame of just over 1 MB makes a chunk of 2 MB, and the test has the rest.
_with_room.__code__ = _with_room.__code__.replace(co_stacksize=2**17)


def pytest_collection_modifyitems(config, items):
    _mark_repeats(items)
    for item in items:
        item.runtest = partial(_with_room, item.runtest)
    if config.option.quick:
        items[:] = [item for item in items if not SLOW.search(item.nodeid)]
    marked = [item for item in items if item.get_closest_marker("gpu")]
    if marked and (problem := toolchain.gpu_problem()):
        if os.environ.get("GPUEDU_REQUIRE_GPU"):
            raise pytest.UsageError(f"GPUEDU_REQUIRE_GPU is set, but {problem}")
        for item in marked:
            item.add_marker(pytest.mark.skip(reason="no GPU"))


def _use(name, monkeypatch):
    monkeypatch.setenv("GPUEDU_ENGINE", "cpu" if name in ("python", "numba") else name)
    monkeypatch.setattr(cpu, "PLAIN_UP_TO", -1 if name == "numba" else cpu.PLAIN_UP_TO)
    return name


CUDA = pytest.param("cuda", marks=pytest.mark.gpu)


@pytest.fixture(params=["python", "numba", "sim", CUDA])
def engine(request, monkeypatch):
    """Every way that an algorithm runs. The cpu engine has two: plain Python, and Numba."""
    return _use(request.param, monkeypatch)


@pytest.fixture(params=["python", CUDA])
def quick_engine(request, monkeypatch):
    """For a test of many different calls, which would take long to compile for a CPU or to simulate."""
    return _use(request.param, monkeypatch)


@pytest.fixture(params=["numba", CUDA])
def compiled(request, monkeypatch):
    """The engines that compile operators."""
    return _use(request.param, monkeypatch)


@pytest.fixture
def no_disk_cache(monkeypatch):
    """For a test that counts compilations."""
    monkeypatch.setenv("GPUEDU_CACHE", "0")


@pytest.fixture(scope="module", autouse=True)
def short_collections():
    """Keep what earlier files left out of full collections, each of which would otherwise take seconds."""
    yield
    gc.collect()
    gc.freeze()


def pytest_sessionfinish():
    gc.freeze()  # pytest ends with several full collections
