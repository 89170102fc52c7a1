"""Which module shows each kind of record."""

from types import ModuleType

from gpuedu.cuda.timing import GpuTimes
from gpuedu.hardware.costs import Costs, Request
from gpuedu.hardware.estimates import Estimate
from gpuedu.hardware.occupancy import Occupancy
from gpuedu.hardware.roofline import Roofline
from gpuedu.memory.budget import Budget
from gpuedu.memory.comparison import Comparison
from gpuedu.memory.fetches import WarpRead
from gpuedu.memory.layouts import Layout
from gpuedu.memory.promotion import Promotion, PromotionTable
from gpuedu.memory.strides import Strides
from gpuedu.simulator.inspector import Step
from gpuedu.simulator.run import Run
from gpuedu.stages import Trace
from gpuedu.views.memory import budgets, comparisons, fetches, promotion_table, promotions, strides, structs
from gpuedu.views.runs import costs, estimates, occupancy, requests, steps, times
from gpuedu.views.runs import summary as run_summary
from gpuedu.views.traces import summary as trace_summary

VIEWS: dict[type, ModuleType] = {
    Trace: trace_summary,
    Run: run_summary,
    Step: steps,
    Costs: costs,
    Request: requests,
    Occupancy: occupancy,
    Estimate: estimates,
    Roofline: estimates,
    GpuTimes: times,
    Layout: structs,
    Comparison: comparisons,
    WarpRead: fetches,
    Strides: strides,
    Promotion: promotions,
    PromotionTable: promotion_table,
    Budget: budgets,
}
