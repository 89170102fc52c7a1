"""`gpuedu start` with a real JupyterLab."""

import json
import re
import socket
import subprocess
import sys
import urllib.error
import urllib.request

import psutil
import pytest

from tests.course.small import write
from tests.tools import quick_imports, wait_until_listening


def test_jupyterlab_opens_on_lesson_0_on_loopback_with_a_token(tmp_path):
    settings = "c.IdentityProvider.token = ''\nc.LabApp.open_browser = False"
    write(tmp_path, {"config/jupyter_lab_config.py": settings})
    folders = {"JUPYTER_CONFIG_DIR": str(tmp_path / "config"), "JUPYTER_RUNTIME_DIR": str(tmp_path / "run")}
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "gpuedu", "start", str(tmp_path / "mine"), f"--port={port}"]
    environment = quick_imports(tmp_path) | folders
    with psutil.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as start:
        try:
            address = r"(http://127\.0\.0\.1:\d+)/lab/tree/notebooks/00_\w+\.ipynb\?token=(\w{20,})"
            server, token = next(filter(None, (re.search(address, line) for line in start.stderr))).groups()
            assert server.endswith(f":{port}")
            wait_until_listening(port)
            fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
            with fetch(f"{server}/api/contents/exercises?token={token}", timeout=60) as listing:
                assert b"01_reduce.ipynb" in listing.read()
            settings = f"{server}/lab/api/settings/@jupyterlab/docmanager-extension:plugin?token={token}"
            with fetch(settings, timeout=60) as reply:
                viewers = json.load(reply)["schema"]["properties"]["defaultViewers"]["default"]
            assert viewers["markdown"] == "Markdown Preview"
            with pytest.raises(urllib.error.HTTPError, match="403"):
                fetch(f"{server}/api/contents/exercises", timeout=60)
        finally:
            for process in (*start.children(recursive=True), start):
                process.kill()
