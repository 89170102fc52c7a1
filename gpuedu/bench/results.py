"""One row of a benchmark: our figure beside a peer's from the same run."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Result:
    """`ours` and `theirs` are in `unit`, and less is better.

    With a peer, `target` is the least acceptable speed, `theirs / ours`. Without one it is the most that
    `ours` may be.
    """

    work: str
    ours: float
    peer: str | None = None
    theirs: float | None = None
    target: float | None = None
    unit: str = "ms"

    @property
    def speed(self) -> float | None:
        """How many times as fast as the peer we were."""
        return None if self.theirs is None else self.theirs / self.ours

    @property
    def met(self) -> bool | None:
        """Whether the target was reached, if there is one."""
        if self.target is None:
            return None
        return self.ours <= self.target if self.speed is None else self.speed >= self.target
