"""Names an access as the source does, such as `tile[2, 3]`, for a finding's message."""

from dataclasses import dataclass

from gpuedu.simulator.executor.events import Accessed
from gpuedu.simulator.executor.lanes import value_at
from gpuedu.simulator.findings import subscript
from gpuedu.simulator.geometry import Index
from gpuedu.simulator.program import ATOMIC, READ, WRITE

VERBS = {READ: "reads", WRITE: "writes", ATOMIC: "atomically updates"}


@dataclass(frozen=True)
class NamedAccess:
    """One thread's access.

    If `array` is a view such as `row = matrix[i]`, then `indices` and `lengths` begin with those that made the view.
    """

    array: str
    indices: tuple[int, ...]
    lengths: tuple[int, ...]
    hidden: int  # how many of the indices made the view, and so are not shown

    @property
    def index(self) -> Index:
        own = self.indices[self.hidden :]
        return own[0] if len(own) == 1 else own

    def __str__(self) -> str:
        return self.array if self.index == () else subscript(self.array, self.index)


def named(event: Accessed, thread: int) -> NamedAccess:
    """Return the array's name and the indices that one thread used in an access."""
    label, place = event.instruction.label, divmod(int(thread), event.lanes.shape[1])
    numbers = tuple(int(value_at(values, *place)) for values in event.axes)  # type: ignore[call-overload]
    hidden = max(event.instruction.axes - label.indices, 0)
    return NamedAccess((label.name or event.storage.name) + label.field, numbers[::3], numbers[1::3], hidden)
