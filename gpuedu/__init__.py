"""Learn GPU parallel algorithms: readable kernels, open stages, and checks that explain.

Names load on first use, so `import gpuedu` needs neither CuPy, Numba nor matplotlib.
"""

from importlib import import_module as _import
from typing import Any as _Any

from gpuedu.display import use_views as _use_views

__version__ = "0.1.0"

# Each public name, under the module that defines it.
_HOMES = {
    "errors": "Error LawError OperatorError LayoutError KernelError EngineError",
    "stages": "Trace Stage",
    "algorithms.reducing.plan": "reduce",
    "algorithms.scanning.plan": "scan",
    "algorithms.merging.plan": "merge_sort",
    "algorithms.radix.plan": "radix_sort",
    "algorithms.mapping.plan": "transform kron outer",
    "algorithms.counting.plan": "histogram",
    "algorithms.selecting": "select partition unique_by_key",
    "algorithms.segments": "segmented_reduce segmented_sort",
    "algorithms.searching": "lower_bound upper_bound",
    "algorithms.tracing": "trace",
    "algorithms.checks": "check_comparator check_operator",
    "engines.transfers": "to_host",
    "engines.language": "cuda simulate",
    "views": "explore",
    "course.learner": "check hint progress",
    "memory.describe": "layout aligned",
    "memory.structs": "struct",
    "memory.comparison": "compare_layouts",
    "memory.strides": "strides",
    "memory.promotion": "promotion",
    "memory.budget": "launch_budget",
}
_NAMES = {name: home for home, names in _HOMES.items() for name in names.split()}
# Public names that are modules.
_MODULES: dict[str, str] = {
    "iterators": "iterators",
    "compute": "compute",
    "vectors": "memory.vectors",
}

__all__ = sorted([*_NAMES, *_MODULES, "xp"])

_use_views(lambda: _import("gpuedu.views"))


def __getattr__(name: str) -> _Any:
    if name == "xp":
        value = _import("gpuedu.engines.toolchain").array_module()
    elif name in _MODULES:
        value = _import(f"gpuedu.{_MODULES[name]}")
    elif name in _NAMES:
        value = getattr(_import(f"gpuedu.{_NAMES[name]}"), name)
    else:
        raise AttributeError(f"module 'gpuedu' has no attribute {name!r}")
    globals()[name] = value
    return value


def __dir__() -> list[str]:
    return __all__
