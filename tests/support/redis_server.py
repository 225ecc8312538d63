"""A real Redis on loopback. Import the fixture into a test module to use it."""

import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

import pytest


@contextmanager
def running_redis(directory):
    """Run a server that keeps nothing on disk, and give its URL."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    log = directory / f"redis-{port}.log"
    log.touch()
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", "", "--logfile", log]
    with subprocess.Popen(command, cwd=directory) as server:
        try:
            # Its own log tells that it is this server that listens on the port.
            deadline = time.monotonic() + 60
            while "Ready to accept connections" not in log.read_text():
                if server.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"redis-server did not start:\n{log.read_text()}")
                time.sleep(0.02)
            yield f"redis://127.0.0.1:{port}/0"
        finally:
            server.kill()


@pytest.fixture
def redis_url(tmp_path):
    if not shutil.which("redis-server"):
        pytest.skip("redis-server is not installed")
    with running_redis(tmp_path) as url:
        yield url
