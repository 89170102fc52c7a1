"""A GPU kernel simulator that finds races, stray accesses and divergent barriers, and counts costs.

`launching` runs a launch's blocks one at a time, and `scheduler` runs a block's threads. `binding` and
`rewrite` make a kernel's `cuda` mean `language.cuda`. Every access goes through `arrays`, which asks
`ordering` whether it races and logs it for `costs`.
"""

from gpuedu.simulator.arrays import GlobalArray, track
from gpuedu.simulator.costs import Costs
from gpuedu.simulator.findings import Finding
from gpuedu.simulator.language import cuda
from gpuedu.simulator.launching import launch
from gpuedu.simulator.run import Run, Step

__all__ = ["Costs", "Finding", "GlobalArray", "Run", "Step", "cuda", "launch", "track"]
