"""robots.txt as RFC 9309 has it: what its status means, how long it holds, and its pace."""

import logging
import time
from typing import Self

from cachetools import LRUCache
from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import DownloadCancelledError, IgnoreRequest, NotConfigured
from scrapy.extensions.httpcache import parse_cachecontrol
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK
from scrapy.robotstxt import RobotParser
from scrapy.utils.python import to_unicode

from scrapy_forager.middlewares.host_health import asked_pause
from scrapy_forager.middlewares.throttle import NOT_A_PAGE
from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.model.records import State
from scrapy_forager.pages.media import GZIP
from scrapy_forager.pages.robots import MAX_SIZE, RobotsRules, product_token
from scrapy_forager.pages.robots_lines import Disallows
from scrapy_forager.pages.urls import host_of, origin_of, resolve, without_route
from scrapy_forager.policies.lifecycle import DAY, Fault
from scrapy_forager.scheduler_ext.compat import AUTH_PROXY, SCHEME_PROXY
from scrapy_forager.scheduler_ext.component import Component
from scrapy_forager.scheduler_ext.context import CrawlContext
from scrapy_forager.scheduler_ext.faults import Refusal, SiteClosed, fault_of
from scrapy_forager.scheduler_ext.parsing import header_values
from scrapy_forager.scheduler_ext.waiting import SingleFlight

logger = logging.getLogger(__name__)

LONGEST_CRAWL_DELAY = 60.0
SHORTEST_LIFE = 60.0  # or a short max-age would have the file fetched before every page

_RETRY_AFTER = 60.0  # for a file that could not be had
_IS_ROBOTS = "forager_is_robots"
_MOST_REDIRECTS = 5
_LARGEST_DOWNLOAD = 32 * 2**20
_ORIGINS_IN_MEMORY = 8192


class _File(RobotParser):
    """What is known of one origin's robots.txt. It is parsed for a crawler's name when that first asks."""

    def __init__(self, body: bytes = b"", error: Exception | None = None, life: float = _RETRY_AFTER) -> None:
        self.body = body
        self.error = error  # why nothing may be fetched
        self.expires = time.time() + life
        self.announced: set[str] = set()
        self._rules: dict[str, RobotsRules] = {}
        self._disallows: dict[str, Disallows] = {}

    @classmethod
    def from_crawler(cls, crawler: Crawler, robotstxt_body: bytes) -> Self:
        return cls(robotstxt_body)

    def rules_for(self, token: str) -> RobotsRules:
        if token not in self._rules:
            self._rules[token] = RobotsRules(self.body, token)
        return self._rules[token]

    def reason_for(self, url: str, token: str) -> Reason:
        if token not in self._disallows:
            self._disallows[token] = Disallows(self.rules_for(token))
        return self._disallows[token].reason_for(url)

    def allowed(self, url: str | bytes, user_agent: str | bytes) -> bool:
        return self.rules_for(_token(user_agent)).allows(to_unicode(url))

    def crawl_delay(self, user_agent: str | bytes) -> float | None:
        return self.rules_for(_token(user_agent)).delay


class RobotsMiddleware(Component):
    def __init__(self, crawler: Crawler) -> None:
        if not crawler.settings.getbool("ROBOTSTXT_OBEY"):
            raise NotConfigured
        self._crawler = crawler
        context = CrawlContext.of(crawler)
        self._compat, self._options, self._pacer = context.compat, context.options, context.pacer
        self._url_spider = context.url_spider
        context.pacer.obeys_robots = True
        self._named_agent: str | None = crawler.settings["ROBOTSTXT_USER_AGENT"]
        self._default_agent: str = crawler.settings["USER_AGENT"] or ""
        self._files: LRUCache[str, _File] = LRUCache(_ORIGINS_IN_MEMORY)
        self._fetches: SingleFlight[str, _File] = SingleFlight()
        crawler.signals.connect(_drop_false_encoding, signals.response_downloaded)

    async def process_request(self, request: Request) -> None:
        host = host_of(request.url)
        if request.meta.get("dont_obey_robotstxt") or not request.url.startswith("http"):
            if not request.meta.get(NOT_A_PAGE):
                self._pacer.learn_crawl_delay(host, "", 0)
            return
        origin = origin_of(request.url)
        file = self._files.get(origin)
        if file is None or file.expires <= time.time():
            file = await self._fetches.run(origin, lambda: self._renew(origin, request))
        if file.error:
            raise self._refusal(file.error)
        token = _token(self._named_agent or request.headers.get("User-Agent") or self._default_agent)
        rules = file.rules_for(token)
        if rules.delay and token not in file.announced:
            file.announced.add(token)
            self._announce(host, rules.delay)
        delay = min(rules.delay or 0, LONGEST_CRAWL_DELAY)
        self._pacer.learn_crawl_delay(host, f"{origin} {token}", delay)
        if not rules.allows(url := without_route(request.url) if self._url_spider else request.url):
            self._crawler.stats.inc_value("robotstxt/forbidden")
            raise Refusal(State.BLOCKED, file.reason_for(url, token))

    def _refusal(self, error: Exception) -> Exception:
        if isinstance(error, Refusal) or not self._url_spider:
            # An errback gets the kind of error that the request itself would have met.
            return error.with_traceback(None)
        fault = fault_of(error)
        reason = Reason(Code(fault), f"robots.txt could not be fetched ({type(error).__name__})")
        return Refusal(State.FAILED, reason, fault)

    def _announce(self, host: str, asked: float) -> None:
        owners = self._options.sites.rule_for(host).delay
        if owners is not None:
            outcome = f"FORAGER_SITES overrides that with {owners:g} s"
        elif asked > LONGEST_CRAWL_DELAY:
            outcome = f"that is capped at {LONGEST_CRAWL_DELAY:g} s"
        else:
            outcome = "that is kept to"
        logger.info("The robots.txt of %s asks for a crawl delay of %g s; %s.", host, asked, outcome)

    async def _renew(self, origin: str, asker: Request) -> _File:
        try:
            with self._compat.permit_lent():
                file = _read(await self._download(origin, asker))
        except SiteClosed:
            now = time.time()
            if self._compat.closing or self._pacer.closed_until(host_of(origin), now) > now:
                raise  # the request that asked is put off in its turn
            file = _unavailable("leads to a site that is closed")
        except DownloadCancelledError:
            file = _unavailable("is too large")
        except Refusal as refusal:
            file = _File(error=refusal)
        except IgnoreRequest:  # the project's own middleware wants none of it
            file = _File(life=DAY)
        except Exception as error:
            self._crawler.stats.inc_value(f"robotstxt/exception_count/{type(error)}")
            file = _File(error=error)
        known = self._files.get(origin)
        if file.error and known and not known.error:
            known.expires, file = file.expires, known  # the last rules hold while there are no new ones
        elif not file.error:
            await self._crawler.signals.send_catch_log_async(
                signals.robots_parsed, robotparser=file, request=asker
            )
        elif not (known or self._url_spider):  # ours tells of it in its closing lines
            _log_closed(origin, file.error)
        self._files[origin] = file
        return file

    async def _download(self, origin: str, asker: Request) -> Response:
        # Redirects are followed here, where no spider's settings and no page's refresh have a say.
        meta = {
            "dont_obey_robotstxt": True,
            "dont_redirect": True,
            "allow_offsite": True,
            "download_maxsize": _LARGEST_DOWNLOAD,
            NOT_A_PAGE: True,
            _IS_ROBOTS: True,
        }
        headers = {}
        if asker.meta.get("proxy") and SCHEME_PROXY not in asker.meta:
            meta["proxy"] = asker.meta["proxy"]
            # In a redirect or a retry, Scrapy has moved the proxy's login from its URL to this header.
            login = asker.headers.get("Proxy-Authorization")
            if login and asker.meta.get(AUTH_PROXY, meta["proxy"]) == meta["proxy"]:
                headers["Proxy-Authorization"] = login
        url, stats = f"{origin}/robots.txt", self._crawler.stats
        stats.inc_value("robotstxt/request_count")
        for _ in range(_MOST_REDIRECTS + 1):
            request = Request(url, NO_CALLBACK, headers=headers, meta=meta)
            response = await self._crawler.engine.download_async(request)
            location = header_values(response, "Location") if 300 <= response.status < 400 else None
            if not (location and (moved := resolve(location[0], url))):
                break
            url = moved
        stats.inc_value("robotstxt/response_count")
        stats.inc_value(f"robotstxt/response_status_count/{response.status}")
        return response


def _log_closed(origin: str, error: Exception) -> None:
    if isinstance(error, Refusal) and error.state is not State.FAILED:
        return  # the site is not unreachable, but refused by a rule of the user's
    cause = error.reason.particulars if isinstance(error, Refusal) else type(error).__name__
    logger.error(
        "Nothing is fetched from %s while its robots.txt cannot be had (%s)."
        " Run again later, or set ROBOTSTXT_OBEY=False if the site is yours.",
        origin,
        cause.removesuffix(", so nothing may be fetched"),
    )


def _drop_false_encoding(response: Response, request: Request) -> None:
    """A failure to decompress would hide the status, which is all that counts of an error, or plain rules."""
    if request.meta.get(_IS_ROBOTS):
        says_gzip = header_values(response, "Content-Encoding") in (["gzip"], ["x-gzip"])
        if not 200 <= response.status < 300 or (says_gzip and not response.body.startswith(GZIP)):
            response.headers.pop("Content-Encoding", None)


def _token(user_agent: str | bytes) -> str:
    return product_token(to_unicode(user_agent, "latin-1"))


def _unavailable(why: str, fault: Fault = Fault.SERVER, life: float = _RETRY_AFTER) -> _File:
    reason = Reason(Code.ROBOTS_UNAVAILABLE, f"robots.txt {why}, so nothing may be fetched")
    return _File(error=Refusal(State.FAILED, reason, fault), life=life)


def _read(response: Response) -> _File:
    if (status := response.status) >= 500 or status == 429:
        life = min(asked_pause(response, time.time()) or _RETRY_AFTER, _RETRY_AFTER)
        return _unavailable(f"answered {status}", Fault.BAN if status == 429 else Fault.SERVER, life)
    max_age = parse_cachecontrol(response.headers.get("Cache-Control") or b"").get(b"max-age") or b""
    life = min(int(max_age[:9]), DAY) if max_age.isdigit() else DAY
    # One byte more than is read shows that the last line was cut.
    body = response.body[: MAX_SIZE + 1] if 200 <= status < 300 else b""
    return _File(body, life=max(life, SHORTEST_LIFE))
