"""Simulating a small launch on copies, before a GPU runs it.

A GPU says nothing about a race or a stray access. A dry run finds them, and gives a trace the barriers
that a GPU does not show. It is only advice: the GPU's launch goes ahead whatever happens here.
"""

import io
import math
import os
import warnings
from collections.abc import Sequence
from contextlib import redirect_stdout
from typing import Any

import numpy as np

from gpuedu.cuda.simulating import mapped, members, simulated_launch
from gpuedu.display import in_notebook
from gpuedu.engines.transfers import is_on_gpu, to_host
from gpuedu.errors import KernelWarning
from gpuedu.simulator import Run

MOST_THREADS = 2**14
MOST_BYTES = 2**22
MOST_TURNS = 2**17  # loop iterations, added up over all the threads of the launch


def is_wanted() -> bool:
    """Whether this is a notebook, and the user has not turned the warnings off."""
    return in_notebook() and os.environ.get("GPUEDU_REHEARSE") != "0"


def _copied(arrays: Sequence[Any], args: Sequence[Any]) -> Any:
    """The arguments with host copies of their `arrays`. One that is given twice is copied once, so races still show."""
    copies = {id(array): np.array(to_host(array)) for array in arrays}
    return mapped(lambda value: copies.get(id(value), value), tuple(args))


def dry_run(kernel: Any, configuration: Sequence[Any], args: Sequence[Any], watched: bool) -> Run | None:
    """The simulated run, or None if the launch is large or the simulator cannot follow it."""
    grid, block, _, shared_bytes = (*configuration, 0, 0)[:4]
    try:
        blocks = int(np.prod(grid, dtype=np.int64))
        arrays = [value for value in members(args) if isinstance(value, np.ndarray) or is_on_gpu(value)]
        size = sum(math.prod(array.shape) * array.dtype.itemsize for array in arrays)
        if blocks * int(np.prod(block)) > MOST_THREADS or size > MOST_BYTES:
            return None
        with redirect_stdout(io.StringIO()):  # the GPU will print the same
            run = simulated_launch(
                kernel, grid, block, _copied(arrays, args),
                shared_bytes=shared_bytes, step_limit=MOST_TURNS // blocks, watched=watched,
            )  # fmt: skip
    except Exception:  # the real launch reports what is wrong with its arguments
        return None
    # The dry run's limit on loops is its own, so reaching it is no fault of the kernel's.
    return None if any(finding.kind == "step-limit" for finding in run.findings) else run


def warn(run: Run | None) -> None:
    """Warn of a dry run's findings, if it has any."""
    if run is not None and run.findings:
        message = (
            f"{run.name} ran on the GPU, but its result may be wrong. In the simulator, the same launch has "
            f"this problem:\n\n{run.findings[0]!r}\n\nge.simulate shows more. "
            'To turn this warning off, set os.environ["GPUEDU_REHEARSE"] = "0".'
        )
        warnings.warn(message, KernelWarning, stacklevel=4)
