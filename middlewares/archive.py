"""Puts every answer from the network into WARC files, before the crawl makes anything of it."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path
from weakref import WeakKeyDictionary

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response

from scrapy_forager.errors import ForagerError
from scrapy_forager.middlewares.warc import Exchange, WarcFiles
from scrapy_forager.scheduler_ext.component import Component
from scrapy_forager.scheduler_ext.context import CrawlContext
from scrapy_forager.scheduler_ext.reporting import report, reported
from scrapy_forager.scheduler_ext.runs.resuming import BROKEN
from scrapy_forager.scheduler_ext.waiting import run_on


class ArchiveMiddleware(Component):
    """An answer goes on only once it is written, so the archive has the source of every stored page."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        context = CrawlContext.of(crawler)
        self._compat, self._run, self._tracker = context.compat, context.run, context.tracker
        folder = Path(context.options.warc_dir or "").expanduser()
        with reported(crawler.settings):
            self._files = WarcFiles(folder, crawler.spidercls.name, crawler.settings["USER_AGENT"])
        self._thread = ThreadPoolExecutor(1, "forager-archive")
        self._sent: WeakKeyDictionary[Request, datetime] = WeakKeyDictionary()
        self._thread.submit(self._files.recover)
        crawler.signals.connect(self._close, signals.engine_stopped)

    def process_request(self, request: Request) -> None:
        if request.url.startswith(("http://", "https://")):
            self._sent[request] = datetime.now(UTC)

    async def process_response(self, request: Request, response: Response) -> Response:
        if sent_at := self._sent.pop(request, None):  # else it is from a cache
            try:
                size = await run_on(self._thread, self._files.write, Exchange(request, response, sent_at))
            except ForagerError as error:
                self._break_off(error)
                raise IgnoreRequest(str(error)) from None
            self._run.count("warc/responses")
            self._run.count("warc/bytes", size)
        return response

    def _break_off(self, error: ForagerError) -> None:
        if self._tracker.schedules:
            self._run.writer.fail(error)
        elif not self._compat.closing:
            report(error, self._crawler.settings)
            self._compat.close(BROKEN)

    async def _close(self) -> None:
        await run_on(self._thread, self._files.close)
        self._thread.shutdown()
