import os

import pytest


def needs(found, name):
    """Skip without a tool, unless GPUEDU_REQUIRE_TOOLS is set, as it is in CI."""
    return pytest.mark.skipif(
        not found and not os.environ.get("GPUEDU_REQUIRE_TOOLS"), reason=f"needs {name}"
    )
