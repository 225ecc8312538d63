"""Real crawls in processes of their own. They are forked from one that has done the slow imports."""

import json
import multiprocessing
import os
import sys
import time
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from signal import SIGKILL

from scrapy.statscollectors import MemoryStatsCollector

_processes = multiprocessing.get_context("forkserver")
_processes.set_forkserver_preload(["support.preloaded"])

# No name resolves beyond loopback, and no proxy of the machine is used.
SAFE = {
    "TWISTED_DNS_RESOLVER": "scrapy_forager.commands.web.resolver.LoopbackResolver",
    "TELNETCONSOLE_ENABLED": False,
    "REMOTE_CONTROL_ENABLED": False,
    "FORAGER_RENDER": "never",  # a sample would start a browser for every test page with a script
    "STATS_CLASS": "support.crawls.SavedStats",
}
ADDON = {"ADDONS": {"scrapy_forager.Addon": 0}}


class SavedStats(MemoryStatsCollector):
    def _persist_stats(self, stats):
        Path(os.environ["STATS_FILE"]).write_text(json.dumps(stats, default=str))


def _run_scrapy(arguments, directory, prefix, prepare):
    from scrapy.cmdline import execute

    import support.preloaded  # noqa: F401  The fork server would keep quiet if this import failed.

    os.chdir(directory)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        del os.environ[name]
    os.environ.update(SCRAPY_SETTINGS_MODULE=f"{prefix}_settings", STATS_FILE=f"{prefix}.stats")
    sys.path.insert(0, directory)
    for descriptor, suffix in ((1, "out"), (2, "log")):
        os.dup2(os.open(f"{prefix}.{suffix}", os.O_WRONLY | os.O_CREAT), descriptor)
    if prepare:
        prepare()
    execute(["scrapy", *arguments])


def json_lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()] if path.exists() else []


@dataclass
class Run:
    process: multiprocessing.Process
    prefix: Path

    def wait(self, timeout=90):
        self.process.join(timeout)
        if self.process.is_alive():
            self.kill()
            raise TimeoutError(f"the process did not end:\n{self.log[-3000:]}")
        return self

    def signal(self, number):
        os.kill(self.process.pid, number)
        return self

    def kill(self, number=SIGKILL):
        self.signal(number).process.join(60)
        return self

    def until(self, condition, timeout=60):
        deadline = time.monotonic() + timeout
        while not condition():
            if time.monotonic() > deadline or not self.process.is_alive():
                self.process.kill()
                raise TimeoutError(f"the condition never held:\n{self.log[-3000:]}")
            time.sleep(0.005)
        return self

    def succeeded(self):
        assert self.status == 0, self.log[-3000:]
        assert "Traceback" not in self.log, self.log[-3000:]
        return self

    @property
    def status(self):
        return self.process.exitcode

    @property
    def out(self):
        return self.prefix.with_suffix(".out").read_text()

    @property
    def log(self):
        path = self.prefix.with_suffix(".log")
        return path.read_text(errors="replace") if path.exists() else ""

    @property
    def stats(self):
        return json.loads(self.prefix.with_suffix(".stats").read_text())

    @property
    def items(self):
        return json_lines(self.prefix.with_suffix(".jl"))


class Project:
    """A folder to run Scrapy in. Without `settings` it is the ready project, less its delay."""

    def __init__(self, directory, settings=None):
        self.directory = directory
        self.store = directory / "store"
        self._base = "from scrapy_forager.settings import *\nDOWNLOAD_DELAY = 0\n" if settings is None else ""
        self._settings = {**SAFE, "FORAGER_STORE": str(self.store), **(settings or {})}
        self._numbers = count()
        self.runs = []
        directory.mkdir(exist_ok=True)

    def start(self, *arguments, settings=None, prepare=None):
        """Start `scrapy ARGUMENTS`. `{feed}` in one is the run's own feed; `prepare` runs in the process."""
        prefix = f"run{next(self._numbers)}"
        lines = [f"{name} = {value!r}\n" for name, value in (self._settings | (settings or {})).items()]
        (self.directory / f"{prefix}_settings.py").write_text(self._base + "".join(lines))
        arguments = [str(argument).replace("{feed}", f"{prefix}.jl") for argument in arguments]
        process = _processes.Process(
            target=_run_scrapy, args=(arguments, str(self.directory), prefix, prepare)
        )
        process.start()
        self.runs.append(Run(process, self.directory / prefix))
        return self.runs[-1]

    def start_crawl(self, spider="forager", *, settings=None, feed="{feed}", prepare=None, **arguments):
        options = [part for name, value in arguments.items() for part in ("-a", f"{name}={value}")]
        return self.start("crawl", spider, "-o", feed, *options, settings=settings, prepare=prepare)

    def crawl(self, spider="forager", **options):
        """Crawl to the end, which must be a clean one."""
        return self.start_crawl(spider, **options).wait().succeeded()

    def fail_to_crawl(self, **options):
        """Crawl with the `forager` spider, which must fetch none of its seeds."""
        run = self.start_crawl(**options).wait()
        assert (run.status, run.stats["finish_reason"]) == (1, "seeds_failed"), run.log[-3000:]
        return run

    def ask(self, *arguments):
        """The objects that `scrapy forager ARGUMENTS --json` prints."""
        run = self.start("forager", *arguments, "--json").wait().succeeded()
        return [json.loads(line) for line in run.out.splitlines()]

    def why(self, url):
        return self.ask("why", url)[0]

    def close(self):
        for run in self.runs:
            if run.process.is_alive():
                run.kill()
