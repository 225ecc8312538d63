"""Stands in for the browser: a page lists its requests in a header, and a thread makes them."""

import json
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urljoin

from scrapy_forager.browser.messages import Subrequest
from scrapy_forager.commands.web.server import Reply
from scrapy_forager.middlewares.rendering.subrequests import Subrequests
from scrapy_forager.scheduler_ext.context import CrawlContext
from scrapy_forager.scheduler_ext.waiting import run_on
from support.sites import page

ASKING = {"DOWNLOADER_MIDDLEWARES": {"support.subrequests.Asking": 586}, "RETRY_TIMES": 0}


def asking(name, *asks, links=(), headers=None):
    """Each of `asks` is a URL, or the fields of a Subrequest. At "wait" it waits, and at "close" closes."""
    return Reply(page(name, *links), headers={"X-Asks": json.dumps(asks), **(headers or {})})


def _run(requests, base, asks):
    futures = {}
    for ask in [*asks, "wait"]:
        if ask == "close":
            requests.close()
        elif ask == "wait":
            resources = {url: future.result(30) for url, future in futures.items()}
        else:
            fields = {"url": ask} if isinstance(ask, str) else ask
            url, body = fields["url"], fields.get("body", "").encode()
            kind = fields.get("kind", "script" if url.endswith(".js") else "data")
            headers = list(fields.get("headers", {}).items())
            subrequest = Subrequest(urljoin(base, url), kind, fields.get("method", "GET"), headers, body)
            futures[url] = requests.fetch(subrequest)
    return {
        url: got and {"status": got.status, "headers": dict(got.headers), "body": got.body.decode("latin-1")}
        for url, got in resources.items()
    }


def _codes(reasons):
    return {"/" + url.split("/", 3)[3]: reason.code for url, reason in reasons.items()}


class Asking:
    """What each page got is in the stats, under its path."""

    def __init__(self, crawler):
        self._stats, self._compat = crawler.stats, CrawlContext.of(crawler).compat
        self._subrequests, self._threads = Subrequests(crawler), ThreadPoolExecutor(8)

    @classmethod
    def from_crawler(cls, crawler):
        return cls(crawler)

    async def process_response(self, request, response):
        if "X-Asks" in response.headers and request.callback is None:
            requests = self._subrequests.of_page(request)
            with self._compat.permit_lent():
                got = await run_on(
                    self._threads, _run, requests, request.url, json.loads(response.headers["X-Asks"])
                )
            outcome = {"got": got, "failed": _codes(requests.failed), "refused": _codes(requests.refused)}
            self._stats.set_value("/" + request.url.split("/", 3)[3], outcome)
        return response


class ProxyForPages:
    def __init__(self, proxy):
        self._proxy = proxy

    @classmethod
    def from_crawler(cls, crawler):
        return cls(crawler.settings["PROXY"])

    def process_request(self, request):
        if request.callback is None:
            request.meta["proxy"] = self._proxy
