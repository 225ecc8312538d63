"""How the tests launch Chromium."""

import os
import shutil

_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--disable-site-isolation-trials",
]


def launch_options(names):
    """`names` are the rules by which it resolves hosts, which must keep it on loopback."""
    executable = shutil.which("chromium") or shutil.which("google-chrome")
    assert executable, "this test needs Chromium on PATH; `make test` installs it"
    return {
        "executable_path": executable,
        "args": [*_FLAGS, f"--host-resolver-rules={names}"],
        "chromium_sandbox": not (hasattr(os, "geteuid") and os.geteuid() == 0),
    }
