"""Each download limit, tried under a cap on memory and time: python benchmarks/downloads.py [PATH ...]

Every case is one crawl of the ready project, shown beside the crawl of one ordinary page. Linux only.
"""

import argparse
import os
import resource
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Timer

from crawls import COMMON, READY_PROJECT, _environment
from usage import sampling

from scrapy_forager import store as stores
from scrapy_forager.collection.why import explain

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from support.oversized import MEGABYTE, answers, oversized_server

MEMORY_CAP = 1024 * MEGABYTE
BOMB_MEGABYTES = 2048


def try_limit(url, timeout):
    """The crawl's seconds, its peak memory in megabytes, and the reason that it recorded."""
    settings = COMMON | {"EXTENSIONS": {}, "DOWNLOAD_TIMEOUT": timeout, "LOG_ENABLED": False}
    with TemporaryDirectory(prefix="forager-benchmark-") as name:
        folder = Path(name)
        (folder / "project.py").write_text(
            READY_PROJECT + "".join(f"{k} = {v!r}\n" for k, v in settings.items())
        )
        command = [sys.executable, "-m", "scrapy", "crawl", "forager", "-a", f"seeds={url}"]
        started = time.monotonic()
        process = subprocess.Popen(command, cwd=folder, env=_environment(folder))
        resource.prlimit(process.pid, resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
        watchdog = Timer(1.5 * timeout + 20, process.kill)
        watchdog.start()
        with sampling(process.pid) as samples:
            _, status, usage = os.wait4(process.pid, 0)
        watchdog.cancel()
        seconds, reason = time.monotonic() - started, "OVER A CAP"
        if os.waitstatus_to_exitcode(status) in (0, 1):  # 1 if its only seed has failed
            with closing(stores.open_for_reading(str(folder / "store"), "forager")) as store:
                why = explain(store, url)
                reason = (explain(store, why["target"]) if why["target"] else why)["reason"]
        # Samples can miss a brief peak, and the kernel knows only that of the largest process.
        return seconds, max(samples[-1][2], usage.ru_maxrss / 1024), reason


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", default=list(answers(0))[1:])
    parser.add_argument("--timeout", type=float, default=8, help="DOWNLOAD_TIMEOUT; the ready project has 60")
    options, failed = parser.parse_args(), False
    with oversized_server(BOMB_MEGABYTES) as (origin, asked):
        for path in options.paths:
            answers(BOMB_MEGABYTES)[path]()  # packing a bomb is not the crawler's time
        print(f"{'answer':16}{'tries':>6}{'seconds':>9}{'× page':>8}{'MB':>6}{'× page':>8}  reason")
        usual = None
        for path in ("/page", *options.paths):
            seconds, memory, reason = try_limit(origin + path, options.timeout)
            usual = usual or (seconds, memory)
            failed |= reason == "OVER A CAP" or "MemoryError" in reason
            figures = f"{seconds:9.1f}{seconds / usual[0]:8.1f}{memory:6.0f}{memory / usual[1]:8.1f}"
            print(f"{path:16}{asked[path]:6}{figures}  {reason}", flush=True)
    sys.exit(failed)


if __name__ == "__main__":
    main()
