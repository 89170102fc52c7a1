"""What `launching` needs of a kernel that is not a Python function, such as one in CUDA C++."""

import linecache
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager

import numpy as np

from gpuedu.simulator.allocations import Allocation
from gpuedu.simulator.program import Site
from gpuedu.simulator.python.compiling import Compiled

Arrays = list[tuple[np.ndarray, Allocation]]


class ForeignKernel(ABC):
    name: str
    site: Site
    last_line: int
    parameter_names: list[str]
    is_empty_kernel: bool  # whether its body has no statement

    @property
    def source(self) -> str:
        """The text of the kernel, without the rest of its file."""
        return "".join(linecache.getlines(self.site.file)[self.site.line - 1 : self.last_line])

    @abstractmethod
    def prepare(
        self, args: Sequence[object], names_variables: bool
    ) -> tuple[Compiled, list[np.generic], Arrays]:
        """Compile for some arguments. Return the program, the values of its parameters, and the arrays."""

    @abstractmethod
    def variables_kept(self) -> AbstractContextManager[None]:
        """A context manager that restores the `__device__` and `__constant__` variables when it exits."""

    @abstractmethod
    def reworded(self, text: str) -> str:
        """A finding's message or remedy, in the words of the kernel's language."""
