"""Stops the crawl when its login has died, before anything is made of the answers that follow.

An answer that shows less of a login than earlier pages did is held back, while those are asked again.
"""

import time
from dataclasses import dataclass, field

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest, NotConfigured
from scrapy.http import Response

from scrapy_forager.middlewares.probes import ANONYMOUS, answer_of, probe
from scrapy_forager.middlewares.soft404.witnesses import stored_near
from scrapy_forager.model.records import State, UrlRecord
from scrapy_forager.pages.urls import origin_of, without_credentials
from scrapy_forager.policies import logins
from scrapy_forager.policies.logins import Access, Witness
from scrapy_forager.scheduler_ext.component import Component
from scrapy_forager.scheduler_ext.context import CrawlContext
from scrapy_forager.scheduler_ext.parsing import page_of
from scrapy_forager.scheduler_ext.runs.resuming import LOGIN_FAILED
from scrapy_forager.scheduler_ext.waiting import SingleFlight
from scrapy_forager.store.format import WITNESS_ROW, WITNESSES

_MOST_HOPS, _SEEDS_ASKED, _OTHERS_ASKED = 4, 2, 16
_SYMPTOMS = {
    Access.ASKS_LOGIN: "asks for a login",
    Access.TURNED_AWAY: "turns the crawl away",
    Access.ABSENT: "is hidden",
}


@dataclass(slots=True)
class _Site:
    witnesses: list[Witness]
    checked_at: float = 0.0  # when the last check began
    has_died: bool = False
    # The sections whose pages show less of the login although it works.
    usual: set[tuple[str, Access]] = field(default_factory=set)


class Sessions:
    """The two middlewares of a crawler share one."""

    def __init__(self, crawler: Crawler) -> None:
        context = CrawlContext.of(crawler)
        if context.url_spider is None:
            raise NotConfigured
        self._crawler, self._spider, self._rules = crawler, context.url_spider, context.options.sites
        self._compat, self._run, self._tracker = context.compat, context.run, context.tracker
        self._sends_cookies = "cookie" in map(str.lower, crawler.settings.getdict("DEFAULT_REQUEST_HEADERS"))
        self._sites: dict[str, _Site] = {}
        self._once: SingleFlight[str, None] = SingleFlight()
        crawler.signals.connect(_remove_login, signals.request_reached_downloader)

    @staticmethod
    def of(crawler: Crawler) -> "Sessions":
        sessions: Sessions = vars(crawler).setdefault("forager_sessions", Sessions(crawler))
        return sessions

    async def judge(self, request: Request, response: Response) -> None:
        visit = self._tracker.get(request)
        if not (visit and visit.record and self._spider.has_login(request.url)) or "cached" in response.flags:
            return
        now, url, access = time.time(), without_credentials(request.url), _access_of(response)
        record = visit.record
        site = await self._site(origin := origin_of(url))
        # A session fades in many ways, but a password that is wrong is refused outright.
        is_session = self._sends_cookies or self._rules.rule_for(record.host).cookies
        is_sign = is_session or access is Access.ASKS_LOGIN or response.status == 403
        if doubted := is_sign and access is not None and self._is_doubtful(site, record, access):
            while site.checked_at < now and not site.has_died:
                await self._once.run(origin, lambda: self._check(site, request, record))
        if site.has_died or (doubted and self._compat.closing):
            visit.postpone()
            raise IgnoreRequest("the login may have died")
        if access is not None and access > Access.ABSENT:
            if doubted:
                site.usual.add((logins.section_of(url), access))
            if not any(one.url == url and one.access >= access for one in site.witnesses):
                self._keep(site, logins.with_witness(site.witnesses, Witness(url, access)), origin)

    async def _site(self, origin: str) -> _Site:
        if origin not in self._sites:
            rows = await self._run.writer.site_state(f"{WITNESSES} {origin}") or ()
            self._sites.setdefault(origin, _Site([WITNESS_ROW.from_row(Witness, row) for row in rows]))
        return self._sites[origin]

    def _keep(self, site: _Site, witnesses: list[Witness], origin: str) -> None:
        site.witnesses = witnesses
        self._run.writer.set_site_state(f"{WITNESSES} {origin}", list(map(WITNESS_ROW.to_row, witnesses)))

    def _is_doubtful(self, site: _Site, record: UrlRecord, access: Access) -> bool:
        if not site.witnesses:  # the cookies may have died before their first use
            has_cookies = self._rules.rule_for(record.host).cookies and not logins.is_for_login(record.url)
            should_open = record.state is State.STORED or bool(has_cookies and not record.depth)
            return should_open and access is Access.ASKS_LOGIN
        best = site.witnesses[0]
        if access is Access.ABSENT and record.state is not State.STORED:  # broken links are common
            return best.needs_login or best.access == Access.OFFERS_LOGOUT
        is_usual = record.state is not State.STORED and (logins.section_of(record.url), access) in site.usual
        return access < best.access and not is_usual

    async def _check(self, site: _Site, beside: Request, record: UrlRecord) -> None:
        """The login works if any page shows more with it than without it."""
        began, witnesses, lost, works = time.time(), site.witnesses.copy(), {}, False
        if not witnesses or (
            record.state is State.STORED and all(one.url != record.url for one in witnesses)
        ):
            witnesses.append(Witness(record.url, Access.OFFERS_LOGIN))  # the least that a page shows
        for witness in witnesses:
            if works or witness.is_public or (now := await self._ask(beside, witness.url)) is None:
                continue
            if now < witness.access:
                lost[witness] = now
            works = await self._shows_login(site, beside, witness, now)
        seems_dead = not works and logins.has_died(lost)
        if works or (seems_dead and await self._opens_another(site, beside, record)):
            self._keep(site, [one for one in site.witnesses if one not in lost], origin_of(record.url))
        elif seems_dead:
            self._stop(site, *min(lost.items(), key=lambda loss: loss[1]))
        site.checked_at = began

    async def _shows_login(self, site: _Site, beside: Request, witness: Witness, now: Access) -> bool:
        if now <= Access.ABSENT:
            return False
        anonymous = witness.anonymous
        if anonymous is None or now < witness.access:
            anonymous = await self._ask(beside, witness.url, **{ANONYMOUS: True})
        tried = Witness(witness.url, now, anonymous)
        if tried.needs_login or now >= witness.access:  # what it has lost must count in the next run too
            self._keep(site, logins.with_witness(site.witnesses, tried), origin_of(tried.url))
        return tried.needs_login

    async def _opens_another(self, site: _Site, beside: Request, record: UrlRecord) -> bool:
        """The witnesses may all have been closed to this user. By a seed, the user can name a better one."""
        origin, writer = origin_of(record.url), self._run.writer
        seeds = [url for url in self._spider.seed_urls if origin_of(url) == origin][-_SEEDS_ASKED:]
        keys = await writer.call(stored_near, writer.store, record, (), _OTHERS_ASKED)
        others = [other.url for other in (await writer.call(writer.store.records, keys)).values()]
        asked = {witness.url for witness in site.witnesses}
        for url in dict.fromkeys([*seeds, *others]):
            now = None if url in asked else await self._ask(beside, url)
            if now is not None and await self._shows_login(site, beside, Witness(url, now), now):
                return True
        return False

    async def _ask(self, beside: Request, url: str, **meta: bool) -> Access | None:
        """Redirects are followed, since a login page may renew the session and lead back."""
        first, asked = None, url
        for _ in range(_MOST_HOPS):
            self._run.count("logins/checks")
            if (response := await probe(self._crawler, beside, asked, **meta)) is None:
                break
            access, target = _access_of(response), answer_of(response).target
            if asked == url and not target:
                return access
            if access is not None and access >= Access.PAGE and not logins.is_for_login(asked):
                return Access.TURNED_AWAY if first is Access.ASKS_LOGIN else first  # it was no login page
            first = access if first is None or access is Access.ASKS_LOGIN else first
            if not target or origin_of(target) != origin_of(url):
                break
            asked = target
        return first

    def _stop(self, site: _Site, witness: Witness, now: Access) -> None:
        site.has_died = True
        self._run.stop(
            LOGIN_FAILED,
            f"The login to {origin_of(witness.url)} does not work any more: {witness.url.partition('?')[0]}"
            f" {_SYMPTOMS.get(now, 'is shown as to a visitor who is not logged in')}. "
            "Renew the cookies or the password. The queue is kept, and the next run carries on with it.",
        )


class SessionStatusMiddleware(Component):
    """It sees a 30x before that is judged or followed."""

    def __init__(self, crawler: Crawler) -> None:
        self._sessions = Sessions.of(crawler)

    async def process_response(self, request: Request, response: Response) -> Response:
        if response.status != 200:
            await self._sessions.judge(request, response)
        return response


class SessionPageMiddleware(SessionStatusMiddleware):
    """It sees a page once that is parsed."""

    async def process_response(self, request: Request, response: Response) -> Response:
        if response.status == 200:
            await self._sessions.judge(request, response)
        return response


def _access_of(response: Response) -> Access | None:
    answer = answer_of(response)
    if response.status != 200 or answer.target or not (page := page_of(response)):
        return logins.access_of_status(answer)
    return logins.access_of_page(page, asks_password=logins.has_password_field(response.body))


def _remove_login(request: Request) -> None:
    if ANONYMOUS in request.meta:
        request.headers.pop("Cookie", None)
        request.headers.pop("Authorization", None)
