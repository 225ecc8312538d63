"""Puts a seed's login on a request for as long as that is on the wire."""

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from scrapy_forager.middlewares.asker import asker_of
from scrapy_forager.scheduler_ext.component import Component
from scrapy_forager.scheduler_ext.url_spider import UrlSpider


class LoginMiddleware(Component):
    """It stands nearer to the network than redirects, retries and the HTTP cache, which so see no login."""

    def __init__(self, crawler: Crawler) -> None:
        assert isinstance(crawler.spider, UrlSpider)
        self._spider = crawler.spider
        self._signed: set[Request] = set()

    def process_request(self, request: Request) -> None:
        if (asker := asker_of(request)) and (not asker.is_same_origin or asker.has_own_login):
            return
        if header := self._spider.login_for(request):
            request.headers["Authorization"] = header
            self._signed.add(request)

    def process_response(self, request: Request, response: Response) -> Response:
        self._withdraw(request)
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        self._withdraw(request)

    def _withdraw(self, request: Request) -> None:
        if request in self._signed:
            self._signed.remove(request)
            request.headers.pop("Authorization", None)
