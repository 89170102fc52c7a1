"""A GPU kernel simulator that finds races, stray accesses and divergent barriers, and counts costs.

    python/      a front end: it reads a numba.cuda kernel, and writes a `program`
    cpp/         another, for CUDA C++
    executor/    runs a program, for many threads at once
    analysis/    listens to the executor, and makes findings, costs and the steps that pictures show

A front end knows a language, and nothing of threads. The executor knows threads, and no language. `launching` puts
the three together, and gives a `Run`. `host` has the simulated device's arrays.

To follow a launch to a finding, read `launching`, `program` and `simulation`, and then one analysis, such as
`analysis.bounds`. The source uses these terms:

    finding      a bug that the simulator reports
    storage      an array as the program names it; a `Memory` holds its bytes while the program runs
    batch        the thread blocks that the executor runs together; a value has one row for each block
    lanes        the threads of a batch that run an instruction together; in a warp operation, the warp's threads
    turn         one iteration of a loop
    step         what a thread block does between two barriers
    seed         a number other than 0 picks a random order for the blocks and threads
"""

from gpuedu.simulator.findings import Finding
from gpuedu.simulator.inspector import Step
from gpuedu.simulator.launching import launch
from gpuedu.simulator.run import Run

__all__ = ["Finding", "Run", "Step", "launch"]
