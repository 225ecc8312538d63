"""Keeps other crawlers from leaving the machine. Scrapy's crawls have `LoopbackResolver`."""

import os
import socket
import subprocess
import sys
from ipaddress import ip_address

_ISOLATED = "FORAGER_BENCHMARK_ISOLATED"
_UNSHARE = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


def require_loopback(host):
    """Names are refused too, since looking one up may leave the machine."""
    try:
        if ip_address(host).is_loopback:
            return
    except ValueError:
        pass
    raise ConnectionRefusedError(f"{host} is not a loopback address")


def guard_sockets():
    """Hold the sockets of Python in this process to loopback."""
    look_up, connect = socket.getaddrinfo, socket.socket.connect

    def guarded_look_up(host, *arguments, **named):
        require_loopback(host)
        return look_up(host, *arguments, **named)

    def guarded_connect(self, address):
        require_loopback(address[0])
        return connect(self, address)

    socket.getaddrinfo, socket.socket.connect = guarded_look_up, guarded_connect


def isolate():
    """Start this program anew with no network but loopback, if the system allows that."""
    if _ISOLATED in os.environ or sys.platform != "linux":
        return
    os.environ[_ISOLATED] = "1"
    try:
        subprocess.run([*_UNSHARE, "true"], capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return
    os.execvp(_UNSHARE[0], [*_UNSHARE, sys.executable, *sys.orig_argv[1:]])
