"""What must also hold when pytest is given only notebooks, and so never reads tests/conftest.py."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import nbval.kernel
import pytest
from nbval.kernel import start_new_kernel

from gpuedu.engines import toolchain
from tests.tools import quick_imports

COLLECT_LESS_OFTEN = "__import__('gc').set_threshold(100_000, 20, 100)"  # as tests/conftest.py does


def pytest_configure(config):
    if not toolchain.gpu_problem():
        config.option.nbval_lax = True  # the lessons' saved outputs are from a machine with no GPU
    _start_kernels_early(config)


def _start_kernels_early(config):
    """Each notebook has a new kernel of its own, which starts while the notebook before it runs.

    Starting a kernel takes about a second, and most of that is spent waiting for its sockets.
    """
    thread, folder, unused = ThreadPoolExecutor(1), TemporaryDirectory(), {}

    def take(**options):
        options["env"] = quick_imports(Path(folder.name), "debugpy")  # no lesson uses JupyterLab's debugger
        options["extra_arguments"] = [f"--IPKernelApp.exec_lines={COLLECT_LESS_OFTEN}"]
        kind = options["kernel_name"], options["cwd"]
        kernel = unused.pop(kind, None) or thread.submit(start_new_kernel, **options)
        unused[kind] = thread.submit(start_new_kernel, **options)
        return kernel.result()

    def stop_unused():
        with folder:
            for kernel in unused.values():
                manager, client = kernel.result()
                client.stop_channels()
                manager.shutdown_kernel(now=True)

    (patch := pytest.MonkeyPatch()).setattr(nbval.kernel, "start_new_kernel", take)
    config.add_cleanup(patch.undo)
    config.add_cleanup(stop_unused)
