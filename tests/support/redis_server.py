"""A real Redis on loopback."""

import socket
import subprocess
import time
from contextlib import suppress
from threading import Thread

import redis


class RedisServer:
    """It keeps a log of its writes in `directory`, so a restart loses nothing."""

    def __init__(self, directory, *options):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.client = redis.Redis.from_url(self.url)
        self._directory = directory / f"redis-{self.port}"
        self._directory.mkdir()
        self._options = options

    def start(self):
        log = self._directory / "log"
        log.write_text("")
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--logfile", log]
        command += ["--save", "", "--appendonly", "yes", *self._options]
        self._process = subprocess.Popen(command, cwd=self._directory)
        # Its own log tells that it is this server that listens on the port.
        deadline = time.monotonic() + 60
        while "Ready to accept connections" not in log.read_text():
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise RuntimeError(f"redis-server did not start:\n{log.read_text()}")
            time.sleep(0.01)
        return self

    def kill(self):
        self.client.close()
        self._process.kill()
        self._process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *error):
        self.kill()


class Relay:
    """One address in front of whichever server is the primary. Open connections stay where they are."""

    def __init__(self, primary):
        self.primary = primary
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets = [self._listener]
        self.port = self._listener.getsockname()[1]
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def _accept(self):
        with suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                self._sockets.append(near)
                try:
                    far = socket.create_connection(("127.0.0.1", self.primary.port))
                except ConnectionError:
                    near.close()
                    continue
                self._sockets.append(far)
                for ends in ((near, far), (far, near)):
                    Thread(target=self._pass_on, args=ends, daemon=True).start()

    def _pass_on(self, source, target):
        with suppress(OSError):
            while data := source.recv(65536):
                target.sendall(data)
        with suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)

    def __enter__(self):
        Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *error):
        for opened in self._sockets:
            with opened, suppress(OSError):
                opened.shutdown(socket.SHUT_RDWR)
