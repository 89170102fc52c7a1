"""Which module shows each kind of record. A module is imported only when its first record is shown."""

from importlib import import_module
from types import ModuleType

# The name of a record's class, and its module in this package. No two of gpuedu's classes have the same name.
VIEWS = {
    "Trace": "traces.summary",
    "Run": "runs.summary",
    "Step": "runs.steps",
    "Costs": "runs.costs",
    "Request": "runs.requests",
    "Occupancy": "runs.occupancy",
    "Estimate": "runs.estimates",
    "Roofline": "runs.estimates",
    "GpuTimes": "runs.times",
    "Layout": "memory.structs",
    "Comparison": "memory.comparisons",
    "WarpRead": "memory.fetches",
    "Strides": "memory.strides",
    "Promotion": "memory.promotions",
    "PromotionTable": "memory.promotion_table",
    "Budget": "memory.budgets",
}


def view_of(record: object) -> ModuleType | None:
    """The module that shows `record`, or None."""
    for kind in type(record).__mro__:
        if kind.__module__.startswith("gpuedu.") and kind.__name__ in VIEWS:
            return import_module(f"gpuedu.views.{VIEWS[kind.__name__]}")
    return None
