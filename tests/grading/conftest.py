import pytest

from tests.course.conftest import own_progress  # noqa: F401
from tests.course.small import make_course


@pytest.fixture(scope="session")
def course(tmp_path_factory):
    return make_course(tmp_path_factory.mktemp("course"))
