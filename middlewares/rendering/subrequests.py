"""The browser's requests, which go through Scrapy's downloader."""

from concurrent.futures import Future

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from scrapy_forager.browser.messages import Resource, Subrequest
from scrapy_forager.model.reasons import Reason


class Subrequests:
    """One for a crawl."""

    def __init__(self, crawler: Crawler) -> None:
        pass

    def of_page(self, request: Request) -> "PageRequests":
        raise NotImplementedError


class PageRequests:
    """Those of one page, for as long as it is in the browser."""

    failed: dict[str, Reason]  # by URL: scripts and data that met a failure that may pass
    refused: dict[str, Reason]  # and those that the crawl's rules keep it from

    def fetch(self, subrequest: Subrequest) -> Future[Resource | None]:
        raise NotImplementedError

    def close(self) -> None:
        """What has not been sent yet never is."""


def resource_of(response: Response) -> Resource:
    raise NotImplementedError
