import os

import pytest


def missing(what):
    """Skip a test for want of a tool; or fail it, if GPUEDU_REQUIRE_TOOLS is set, as it is in CI."""
    (pytest.fail if os.environ.get("GPUEDU_REQUIRE_TOOLS") else pytest.skip)(f"needs {what}")
