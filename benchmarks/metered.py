"""`scrapy`, with a meter: python benchmarks/metered.py crawl ...

It writes the crawl's CPU seconds, of all threads and processes, to ./cpu. The meter runs from the spider's
opening until Scrapy returns, so it covers the last commit and the closing of feeds. Imports in the crawl's
own process, however late, are start-up. The processes that it starts count in full, with their imports.
"""

import os
import threading
from importlib import _bootstrap
from pathlib import Path
from time import process_time, thread_time


def _cpu():
    """A child counts once it has ended and been waited for."""
    times = os.times()
    return process_time() + times.children_user + times.children_system


class Meter:
    def __init__(self):
        self._started = None
        self._imports = 0.0
        self._importing = set()

    def from_crawler(self, crawler):
        from scrapy import signals  # other crawlers use the meter where there is no Scrapy

        crawler.signals.connect(self.start, signals.spider_opened)
        return self

    def start(self):
        self._started = _cpu()
        # Both `import` and `import_module` pass through here, and only for a module that is not loaded yet.
        self._load, _bootstrap._find_and_load = _bootstrap._find_and_load, self._timed_load

    def save(self):
        Path("start-up").write_text(str(self._started + self._imports))
        Path("cpu").write_text(str(_cpu() - self._started - self._imports))

    def _timed_load(self, *arguments):
        thread = threading.get_ident()
        if thread in self._importing:
            return self._load(*arguments)
        self._importing.add(thread)
        before = thread_time()
        try:
            return self._load(*arguments)
        finally:
            self._imports += thread_time() - before
            self._importing.remove(thread)


METER = Meter()


class Extension:
    from_crawler = METER.from_crawler


if __name__ == "__main__":
    from scrapy.cmdline import execute

    try:
        execute()
    except SystemExit as ending:
        if ending.code:
            raise
    METER.save()
