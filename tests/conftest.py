import pytest

from gpuedu.engines import toolchain


def pytest_collection_modifyitems(items):
    marked = [item for item in items if item.get_closest_marker("gpu")]
    if marked and toolchain.gpu_problem():
        for item in marked:
            item.add_marker(pytest.mark.skip(reason="no GPU"))
