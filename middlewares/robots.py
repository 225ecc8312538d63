"""robots.txt as RFC 9309 has it: what its status means, how long it holds, and its pace."""

import logging
import time
from collections import OrderedDict
from dataclasses import dataclass, field
from typing import Self

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest, NotConfigured
from scrapy.extensions.httpcache import parse_cachecontrol
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK
from scrapy.robotstxt import ProtegoRobotParser

from scrapy_forager.middlewares.gate import NOT_A_PAGE
from scrapy_forager.pages.robots import MAX_SIZE, RobotsRules, product_token
from scrapy_forager.pages.urls import host_of, origin_of, resolve
from scrapy_forager.scheduler_ext.faults import Refusal, fault_of
from scrapy_forager.scheduler_ext.lifecycle import DAY, Fault
from scrapy_forager.scheduler_ext.parsed import header_values
from scrapy_forager.scheduler_ext.session import Session
from scrapy_forager.scheduler_ext.waiting import Once
from scrapy_forager.store.records import State

logger = logging.getLogger(__name__)

LONGEST_CRAWL_DELAY = 60.0

_SHORTEST_LIFE = 60.0
_REDIRECTS = 5
_LARGEST_DOWNLOAD = 32 * 2**20
_ORIGINS_IN_MEMORY = 8192


@dataclass(slots=True)
class _File:
    expires: float
    body: bytes = b""
    error: Exception | None = None  # why nothing may be fetched
    rules: dict[str, RobotsRules] = field(default_factory=dict)  # by product token


class RobotsMiddleware:
    def __init__(self, crawler: Crawler) -> None:
        if not crawler.settings.getbool("ROBOTSTXT_OBEY"):
            raise NotConfigured
        self._crawler = crawler
        self._session = Session.of(crawler)
        self._session.pacer.obeys_robots = True
        self._named_agent: str | None = crawler.settings["ROBOTSTXT_USER_AGENT"]
        self._default_agent: str = crawler.settings["USER_AGENT"] or ""
        self._files: OrderedDict[str, _File] = OrderedDict()
        self._fetches: Once[str, _File] = Once()

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def process_request(self, request: Request) -> None:
        host = host_of(request.url)
        if request.meta.get("dont_obey_robotstxt") or not request.url.startswith("http"):
            if not request.meta.get(NOT_A_PAGE):
                self._session.pacer.learn_crawl_delay(host, 0)
            return
        origin = origin_of(request.url)
        file = self._files.get(origin)
        if file is None or file.expires <= time.time():
            file = await self._fetches.run(origin, lambda: self._renew(origin, request))
        else:
            self._files.move_to_end(origin)
        if file.error:
            raise self._refusal(file.error)
        rules = self._rules(file, request, host)
        self._session.pacer.learn_crawl_delay(host, min(rules.delay or 0, LONGEST_CRAWL_DELAY))
        if not rules.allows(request.url):
            self._crawler.stats.inc_value("robotstxt/forbidden")
            raise Refusal(State.BLOCKED, "robots: Forbidden by robots.txt")

    def _refusal(self, error: Exception) -> Exception:
        if isinstance(error, IgnoreRequest) or not self._session.url_spider:
            # An errback gets the kind of error that the request itself would have met.
            return error.with_traceback(None)
        fault = fault_of(error)
        return Refusal(
            State.FAILED, f"{fault}: robots.txt could not be fetched ({type(error).__name__})", fault
        )

    def _rules(self, file: _File, request: Request, host: str) -> RobotsRules:
        own_agent = (request.headers.get("User-Agent") or b"").decode("latin-1")
        token = product_token(self._named_agent or own_agent or self._default_agent)
        if token not in file.rules:
            rules = file.rules[token] = RobotsRules(file.body, token)
            if rules.delay:
                self._announce(host, rules.delay)
        return file.rules[token]

    def _announce(self, host: str, asked: float) -> None:
        owners = self._session.options.sites.rule_for(host).delay
        if owners is not None:
            outcome = f"FORAGER_SITES overrides that with {owners:g} s"
        elif asked > LONGEST_CRAWL_DELAY:
            outcome = f"that is capped at {LONGEST_CRAWL_DELAY:g} s"
        else:
            outcome = "that is kept to"
        logger.info("The robots.txt of %s asks for a crawl delay of %g s; %s.", host, asked, outcome)

    async def _renew(self, origin: str, asker: Request) -> _File:
        try:
            with self._session.engine.seat_lent():
                response = await self._download(origin, asker)
            file = _read(response, time.time())
        except Exception as error:
            file = _File(time.time() + _SHORTEST_LIFE, error=error)
        if file.error and (known := self._files.get(origin)) and not known.error:
            known.expires, file = file.expires, known  # the last rules hold while there are no new ones
        elif not file.error:
            parser = ProtegoRobotParser(file.body, self._crawler.spider)
            await self._crawler.signals.send_catch_log_async(
                signals.robots_parsed, robotparser=parser, request=asker
            )
        self._files[origin] = file
        if len(self._files) > _ORIGINS_IN_MEMORY:
            self._files.popitem(last=False)
        return file

    async def _download(self, origin: str, asker: Request) -> Response:
        # Redirects are followed here, where no spider's settings and no page's refresh have a say.
        meta = {
            "dont_obey_robotstxt": True,
            "dont_redirect": True,
            "allow_offsite": True,
            "download_maxsize": _LARGEST_DOWNLOAD,
            NOT_A_PAGE: True,
        }
        if asker.meta.get("proxy") and "_scheme_proxy" not in asker.meta:
            meta["proxy"] = asker.meta["proxy"]
        url, stats = f"{origin}/robots.txt", self._crawler.stats
        stats.inc_value("robotstxt/request_count")
        for _ in range(_REDIRECTS + 1):
            response = await self._crawler.engine.download_async(Request(url, NO_CALLBACK, meta=meta))
            location = header_values(response, "Location") if 300 <= response.status < 400 else None
            if not (location and (moved := resolve(location[0], url))):
                break
            url = moved
        stats.inc_value("robotstxt/response_count")
        stats.inc_value(f"robotstxt/response_status_count/{response.status}")
        return response


def _read(response: Response, now: float) -> _File:
    if response.status >= 500 or response.status == 429:
        reason = f"robots-unavailable: robots.txt answered {response.status}, so nothing may be fetched"
        return _File(now + _SHORTEST_LIFE, error=Refusal(State.FAILED, reason, Fault.SERVER))
    max_age = parse_cachecontrol(response.headers.get("Cache-Control") or b"").get(b"max-age") or b""
    life = min(int(max_age[:9]), DAY) if max_age.isdigit() else DAY
    # One byte more than is read shows that the last line was cut.
    body = response.body[: MAX_SIZE + 1] if 200 <= response.status < 300 else b""
    return _File(now + (life or _SHORTEST_LIFE), body)
