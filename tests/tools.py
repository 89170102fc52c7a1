import os
import socket
import time

import pytest


def missing(what):
    """Skip a test for want of a tool; or fail it, if GPUEDU_REQUIRE_TOOLS is set, as it is in CI."""
    (pytest.fail if os.environ.get("GPUEDU_REQUIRE_TOOLS") else pytest.skip)(f"needs {what}")


def wait_until_listening(port, seconds=60):
    """JupyterLab prints its address a moment before it accepts connections."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            return socket.create_connection(("127.0.0.1", port), seconds).close()
        except ConnectionRefusedError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.1)
