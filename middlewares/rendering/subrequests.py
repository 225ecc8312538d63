"""The browser's requests, which go through Scrapy's downloader."""

import logging
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from dataclasses import replace
from functools import partial

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.utils.defer import deferred_from_coro
from scrapy.utils.python import to_unicode

from scrapy_forager.browser.messages import Resource, Subrequest
from scrapy_forager.middlewares.asker import ASKER
from scrapy_forager.middlewares.host_health import asked_pause
from scrapy_forager.middlewares.rendering.cache import Outcome, Outcomes, freshness
from scrapy_forager.middlewares.rendering.translation import add_browsers_cookies, request_for, resource_of
from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.model.records import State
from scrapy_forager.pages.urls import host_of, origin_of, resolve, site_of
from scrapy_forager.policies.politeness.health import LONGEST_PAUSE
from scrapy_forager.scheduler_ext.context import CrawlContext
from scrapy_forager.scheduler_ext.faults import SiteClosed, refusal_for
from scrapy_forager.scheduler_ext.waiting import SingleFlight, loop_caller

__all__ = ["PageRequests", "Subrequests", "resource_of"]

logger = logging.getLogger(__name__)

MOST_OF_A_PAGE = 1000

_LONGEST_LIFE, _LIFE_OF_FAILURE = 600.0, 5.0
_CLOSING = Reason(Code.SITE_CLOSED, "the crawl is closing")
_TOO_MANY = Reason(Code.TOO_LARGE, f"the page makes over {MOST_OF_A_PAGE:,} requests")


class Subrequests:
    """One for a crawl."""

    def __init__(self, crawler: Crawler) -> None:
        context = CrawlContext.of(crawler)
        self._crawler, self._compat, self._spider = crawler, context.compat, context.url_spider
        self._count, self._options = context.run.count, context.options
        self._users_headers = list(map(to_unicode, crawler.settings.getdict("DEFAULT_REQUEST_HEADERS")))
        self._kept = Outcomes()  # by what was asked; and by URL alone, what has said Retry-After
        self._fetches: SingleFlight[Hashable, Outcome] = SingleFlight()
        crawler.signals.connect(add_browsers_cookies, signals.request_reached_downloader)

    def of_page(self, request: Request) -> "PageRequests":
        return PageRequests(self, request)

    async def outcome_of(
        self, subrequest: Subrequest, page: Request, made_by: str, has_left: Callable[[], bool]
    ) -> Outcome:
        self._count("render/subrequests")
        if self._spider and (denial := self._spider.denial(subrequest.url)):
            outcome = Outcome(refusal=denial)
        else:
            request = request_for(
                subrequest, page, made_by=made_by, users_headers=self._users_headers, has_left=has_left
            )
            try:
                outcome = await self._look_up(request, subrequest.kind, page.url)
            except SiteClosed as closed:
                if has_left():
                    return Outcome()
                outcome = Outcome(failure=_CLOSING if self._compat.closing else closed.reason)
        if reason := outcome.failure or outcome.refusal:
            self._count(f"render/subrequests/{'failed' if outcome.failure else 'refused'}/{reason.code}")
        return outcome

    async def _look_up(self, request: Request, kind: str, page: str) -> Outcome:
        is_code = kind in ("script", "style") and request.method == "GET"
        asker = request.meta[ASKER]
        names = {b"Origin", b"Authorization"} if is_code else request.headers.keys() - {b"Referer"}
        headers = tuple((name, *request.headers.getlist(name)) for name in sorted(names))
        on_behalf_of = (site_of(page), asker.is_same_origin, asker.is_same_site)
        key = (on_behalf_of, is_code, request.method, request.url, headers)
        for kept in (self._kept.get(key), self._kept.get(request.url)):
            if kept and kept.good_until > time.time():
                self._count("render/subrequests/cached")
                return kept
        # A page's content may be in a script, where the next visit must see an edit.
        life = min(_LONGEST_LIFE, self._options.revisit_bounds(host_of(page)).shortest / 2)
        renew = partial(self._renew, key, request, kind, life, is_code=is_code)
        return await (self._fetches.run(key, renew) if is_code else renew())

    async def _renew(
        self, key: Hashable, request: Request, kind: str, life: float, *, is_code: bool
    ) -> Outcome:
        old = self._kept.pop(key, Outcome())
        conditions = old.conditions() if is_code else {}
        request.headers.update(conditions)
        answer = await self._download(request)
        now = time.time()
        if isinstance(answer, Outcome):
            outcome, life = answer, life if is_code else 0
        elif answer.status == 304 and conditions:
            outcome = old
        else:
            failure = Reason(Code.http(answer.status)) if _may_pass(answer.status) else None
            outcome = Outcome(resource_of(answer, is_document=kind == "frame"), failure)
            if failure and (pause := asked_pause(answer, now)):
                self._kept.keep(
                    request.url, Outcome(None, failure, good_until=now + min(pause, LONGEST_PAUSE))
                )
            if not is_code:
                life = min(life, freshness(request, answer, now)) if request.method == "GET" else 0
        if outcome.failure:
            life = min(life, _LIFE_OF_FAILURE)
        if life > 0:
            self._kept.keep(key, replace(outcome, good_until=now + life))
        return outcome

    async def _download(self, request: Request) -> Response | Outcome:
        """SiteClosed is raised, and so not shared: another page may still want what this one has given up."""
        if self._compat.closing or request.meta[ASKER].has_left():
            raise SiteClosed
        try:
            response = await self._crawler.engine.download_async(request)
        except SiteClosed:
            raise
        except Exception as error:
            refusal = refusal_for(error)
            is_failure = refusal.state is State.FAILED
            return Outcome(failure=refusal.reason) if is_failure else Outcome(refusal=refusal.reason)
        self._count("render/subrequests/fetched")
        self._count("render/subrequests/bytes", len(response.body))
        return response


class PageRequests:
    """Those of one page, for as long as it is in the browser."""

    def __init__(self, subrequests: Subrequests, page: Request) -> None:
        self.failed: dict[str, Reason] = {}  # by URL: scripts and data that met a failure that may pass
        self.refused: dict[str, Reason] = {}  # and those that the crawl's rules keep it from
        self._subrequests, self._page = subrequests, page
        self._url = resolve(page.url) or ""
        self._call_in_loop = loop_caller()
        self._asked = 0
        self._has_foreign_frame = self._is_closed = False

    def fetch(self, subrequest: Subrequest) -> Future[Resource | None]:
        """For any thread."""
        future: Future[Resource | None] = Future()
        if self._is_closed:
            future.set_result(None)
        else:
            self._call_in_loop(lambda: deferred_from_coro(self._settle(future, subrequest)))
        return future

    def close(self) -> None:
        """What has not been sent yet never is."""
        self._is_closed = True

    async def _settle(self, future: Future[Resource | None], subrequest: Subrequest) -> None:
        if not future.set_running_or_notify_cancel():
            return
        resource = None
        try:
            resource = await self._resource_for(subrequest)
        except Exception:
            logger.exception("A request of %s could not be made.", self._url)
        finally:
            future.set_result(resource)

    async def _resource_for(self, subrequest: Subrequest) -> Resource | None:
        headers = {name.lower(): value for name, value in subrequest.headers}
        # A stream of events never ends, and would keep one of the host's connections.
        if not (url := resolve(subrequest.url)) or headers.get("accept") == "text/event-stream":
            return None
        self._asked += 1
        if self._asked > MOST_OF_A_PAGE:
            if self._asked == MOST_OF_A_PAGE + 1:
                self.refused[url] = _TOO_MANY
            return None
        # A frame of another origin must not pass for the page by keeping its name back.
        made_by = (
            headers.get("origin") or headers.get("referer") or ("" if self._has_foreign_frame else self._url)
        )
        self._has_foreign_frame |= subrequest.kind == "frame" and origin_of(url) != origin_of(self._url)
        outcome = await self._subrequests.outcome_of(
            replace(subrequest, url=url), self._page, made_by, lambda: self._is_closed
        )
        if subrequest.kind != "style" and not self._is_closed:
            for reasons, reason in ((self.failed, outcome.failure), (self.refused, outcome.refusal)):
                if reason:
                    reasons[url] = reason
                else:  # the page may have tried again
                    reasons.pop(url, None)
        return outcome.resource


def _may_pass(status: int) -> bool:
    return status >= 500 or status in (408, 429)
