"""One real crawl in a process of its own, which cannot leave loopback."""

import json
import os
import re
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic

from usage import sampling

HERE = Path(__file__).resolve().parent
COMMON = {
    "TWISTED_DNS_RESOLVER": "scrapy_forager.commands.web.resolver.LoopbackResolver",
    "EXTENSIONS": {"__main__.Extension": 0},
    "TELNETCONSOLE_ENABLED": False,
    "REMOTE_CONTROL_ENABLED": False,
    "FORAGER_RENDER": "never",  # whether a browser is installed must not change a figure
    "DOWNLOAD_DELAY": 0,
    "LOG_LEVEL": "INFO",
    "FEED_EXPORT_ENCODING": "utf-8",
}
READY_PROJECT = "from scrapy_forager.settings import *\nFORAGER_STORE = 'store'\n"
STOCK_PROJECT = "SPIDER_MODULES = ['baselines']\n"


@dataclass
class Crawl:
    folder: Path
    samples: list  # of `usage.sampling`
    log: str
    elapsed: float  # seconds, with start-up

    @property
    def peak(self):
        """The most MiB that the crawl's processes held together."""
        return self.samples[-1][2]

    @property
    def cpu(self):
        return float((self.folder / "cpu").read_text())

    @property
    def start_up(self):
        return float((self.folder / "start-up").read_text())

    @property
    def store(self):
        return str(self.folder / "store")

    @property
    def items(self):
        return [json.loads(line) for line in (self.folder / "items.jl").read_bytes().splitlines()]

    def stat(self, name):
        count = re.search(rf"'{re.escape(name)}': (\d+)", self.log)
        return int(count[1]) if count else 0


def concurrency(requests):
    return {"CONCURRENT_REQUESTS": requests, "CONCURRENT_REQUESTS_PER_DOMAIN": requests}


@contextmanager
def crawl(spider, seeds, settings=None, *, source=None, strict=True, **arguments):
    """Crawl to the end with `forager` or a spider of baselines.py, from one URL or a list of them.

    `source` is a folder with another version of the package. A setting that is None is left out.
    Unless `strict`, a traceback in the log is no failure.
    """
    with TemporaryDirectory(prefix="forager-benchmark-") as name:
        folder = Path(name)
        given = (COMMON | (settings or {})).items()
        lines = [f"{setting} = {value!r}\n" for setting, value in given if value is not None]
        project = READY_PROJECT if spider == "forager" else STOCK_PROJECT
        (folder / "project.py").write_text(project + "".join(lines))
        if source:  # the project's folder comes first on the path
            (folder / "scrapy_forager").symlink_to(Path(source, "scrapy_forager"))
        if not isinstance(seeds, str):
            (folder / "seeds.txt").write_text("\n".join(seeds))
            seeds = "seeds.txt"
        yield _run(spider, _command(spider, seeds=seeds, **arguments), folder, strict)


def crawl_again(earlier, **arguments):
    """Run `forager` on the store of an earlier crawl, whose items give way to this run's."""
    (earlier.folder / "items.jl").unlink()
    return _run("forager", _command("forager", **arguments), earlier.folder)


@contextmanager
def crawl_with(script, seeds, python=sys.executable, *, strict=True):
    """Run another crawler's script, which finds its seeds in ./seeds.txt."""
    with TemporaryDirectory(prefix="forager-benchmark-") as name:
        Path(name, "seeds.txt").write_text("\n".join(seeds))
        yield _run(script, [python, HERE / script], Path(name), strict)


def _command(spider, **arguments):
    command = [sys.executable, HERE / "metered.py", "crawl", spider, "-o", "items.jl"]
    for argument, value in arguments.items():
        command += ["-a", f"{argument}={value}"]
    return command


def _run(crawler, command, folder, strict=True):
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    started = monotonic()
    with (
        subprocess.Popen(command, cwd=folder, env=_environment(folder), **streams) as run,
        sampling(run.pid) as samples,
    ):
        _, log = run.communicate()
    if run.returncode or (strict and "Traceback" in log):
        around = max(log.find("Traceback") - 500, 0)
        raise SystemExit(f"The crawl with {crawler} failed:\n{log[around:][:8000]}")
    return Crawl(folder, samples, log, monotonic() - started)


def _environment(folder):
    inherited = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    return inherited | {
        "PYTHONPATH": os.pathsep.join(filter(None, [str(folder), os.getenv("PYTHONPATH")])),
        "SCRAPY_SETTINGS_MODULE": "project",
        "TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS": "",
    }
