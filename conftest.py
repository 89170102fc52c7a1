"""What must also hold when pytest is given only notebooks, and so never reads tests/conftest.py."""

from gpuedu.engines import toolchain


def pytest_configure(config):
    if not toolchain.gpu_problem():
        config.option.nbval_lax = True  # the lessons' saved outputs are from a machine with no GPU
