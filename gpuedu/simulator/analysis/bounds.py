"""Finds indices that are negative or too large for their arrays, and addresses that are misaligned."""

from functools import partial

from gpuedu.simulator.analysis.naming import VERBS, named
from gpuedu.simulator.executor.events import Accessed, Listener
from gpuedu.simulator.executor.state import Blocks
from gpuedu.simulator.findings import Finding, Occurrences, Report, finding
from gpuedu.simulator.operations import Values


class BoundsCheck(Listener):
    def __init__(self, blocks: Blocks, report: Report) -> None:
        self._blocks, self._report = blocks, report

    def strayed(self, event: Accessed) -> None:
        key = ("out-of-bounds", event.storage, event.instruction.label.field, event.instruction.site)
        self._report(key, Occurrences(event.when, event.lanes.flat, partial(self._describe, event)))

    def misaligned(self, event: Accessed, offsets: Values) -> None:
        describe = partial(self._describe_misaligned, event, event.lanes.pick(offsets))
        key = ("misaligned", event.storage, event.instruction.site)
        self._report(key, Occurrences(event.when, event.lanes.flat, describe))

    def _describe_misaligned(self, event: Accessed, offsets: Values, k: int) -> Finding:
        thread, size = event.lanes.flat[k], event.instruction.dtype.itemsize
        who, item = self._blocks.who(thread), named(event, thread)
        message = (
            f"{who} {VERBS[event.instruction.kind]} {size} bytes at once from {item} on, "
            f"but that address is {offsets[k] % size} bytes past a multiple of {size}."
        )
        remedy = (
            'A GPU ends the launch with "misaligned address". Start each wide access at a multiple of its size, '
            "and take the items before and after those one at a time."
        )
        where = {"array": item.array, "index": item.index, "threads": (who,), "space": event.memory.space}
        return finding("misaligned", event.instruction.site, message, remedy, **where)

    def _describe(self, event: Accessed, k: int) -> Finding:
        thread = event.lanes.flat[k]
        who, item = self._blocks.who(thread), named(event, thread)
        axis = next(a for a, index in enumerate(item.indices) if not 0 <= index < item.lengths[a])
        if axis < item.hidden:
            problem = f"{item.array} was cut from its array with an index that is out of bounds"
        else:
            problem = f"its shape is {item.lengths[item.hidden :]}"
        if item.indices[axis] < 0:
            remedy = "A negative index silently wraps round to the far end. Guard the access: `if i >= 0:`."
        else:
            remedy = (
                "A GPU does not check, and uses whatever lies there. Guard the access: `if i < len(array):`."
            )
        message = f"{who} {VERBS[event.instruction.kind]} {item}, but {problem}."
        where = {"array": item.array, "index": item.index, "threads": (who,), "space": event.memory.space}
        return finding("out-of-bounds", event.instruction.site, message, remedy, **where)
