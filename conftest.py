"""What must also hold when pytest is given only notebooks, and so never reads tests/conftest.py."""

from concurrent.futures import ThreadPoolExecutor

import nbval.plugin
import pytest
from nbval.kernel import RunningKernel

from gpuedu.engines import toolchain


def pytest_configure(config):
    if not toolchain.gpu_problem():
        config.option.nbval_lax = True  # the lessons' saved outputs are from a machine with no GPU
    _start_kernels_early(config)


def _start_kernels_early(config):
    """Each notebook has a new kernel of its own, which starts while the notebook before it runs.

    Starting a kernel takes about a second, and most of that is spent waiting for its sockets.
    """
    thread, unused = ThreadPoolExecutor(1), {}

    def take(name, cwd, startup_timeout):
        start = lambda: thread.submit(RunningKernel, name, cwd, startup_timeout)
        kernel = unused.pop((name, cwd), None) or start()
        unused[name, cwd] = start()
        return kernel.result()

    def stop_unused():
        for kernel in unused.values():
            kernel.result().stop()

    (patch := pytest.MonkeyPatch()).setattr(nbval.plugin, "RunningKernel", take)
    config.add_cleanup(patch.undo)
    config.add_cleanup(stop_unused)
