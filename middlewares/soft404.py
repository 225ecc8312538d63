"""Pages that are dead although their server does not say so with a status."""

import re
import time
from typing import NoReturn, Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import HtmlResponse, Response

from scrapy_forager.middlewares.prober import Prober
from scrapy_forager.middlewares.probes import answer_of, ask, http_target, is_page_request
from scrapy_forager.options import Guess
from scrapy_forager.pages import notices, siblings
from scrapy_forager.pages.notices import Answer
from scrapy_forager.pages.probing import Cause, Site, cause_to_probe
from scrapy_forager.pages.urls import host_of, origin_of, url_key
from scrapy_forager.pages.wording import says_missing
from scrapy_forager.scheduler_ext.faults import Refusal
from scrapy_forager.scheduler_ext.outcomes import Lead
from scrapy_forager.scheduler_ext.session import Session
from scrapy_forager.store.records import Entry, State

_MOST_ANSWERS = 3  # for one place, to tell what rotates
_TITLE = re.compile(rb"<title[^>]{0,100}>([^<]{1,200})", re.IGNORECASE)
_ADVICE = (
    "%d answers looked like error pages without an error status."
    " To check and withhold such answers, add 'soft-404' to FORAGER_GUESSES."
)
_LIKE_MADE_UP = "soft-404: a made-up address on the site gets the same answer"
_ERROR_PAGE = "soft-404: it is the page that made-up addresses redirect to"
_TURNED = "soft-404: a notice has taken the place of its text"
_SITE_NOTICE = "site-notice: the site shows a notice in place of its pages, as during maintenance"


class _Judge:
    """What pages and redirects share."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._session = Session.of(crawler)
        self._prober: Prober = vars(crawler).setdefault("forager_prober", Prober(crawler))

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def _is_judged(self, request: Request) -> bool:
        return is_page_request(request) and not self._session.is_result(request)

    def _entry(self, request: Request) -> Entry | None:
        visit = self._session.visit_for(request)
        return visit.entry if visit and self._session.url_spider else None

    async def _hold_if_down(self, request: Request, notice: Answer, since: float) -> None:
        entry = self._entry(request)
        if entry and entry.state is State.DEAD:
            return
        if not await self._prober.is_up(request, entry, notice, since):
            raise Refusal(State.SKIPPED, _SITE_NOTICE)

    async def _bury(
        self, request: Request, notice: Answer, since: float, reason: str, to_follow: Response | None = None
    ) -> NoReturn:
        if notice.says_back_soon:
            raise Refusal(State.SKIPPED, _SITE_NOTICE)
        entry = self._entry(request)
        if (entry and entry.state is State.STORED) or (notice.is_page and not notice.says_missing):
            await self._hold_if_down(request, notice, since)
        raise Refusal(State.DEAD, reason, to_follow=to_follow)

    async def _judge_redirect(self, request: Request, answer: Answer) -> None:
        url, target, since = answer.url, answer.target, time.time()
        if not (target and _may_be_a_dead_end(request, url, target)):
            return
        site, entry = await self._prober.site(host_of(url)), self._entry(request)
        stored = entry is not None and entry.state is State.STORED
        home = siblings.is_home(target)
        shared = self._prober.seen.repeats(url, siblings.without_query(target))
        gate = siblings.names_sign_in(target) or siblings.returns_to(target, url)
        dead = siblings.names_error(target) or (home and (stored or siblings.names_content(url)))
        if not dead and (gate or shared) and (earlier := await self._prober.earlier(entry)):
            dead = await self._ends_at_notice(request, target, earlier)
        # A gate that sets a cookie and leads back takes made-up addresses too.
        if not (dead or gate):
            if not site.sends_lost_to(target):
                await self._prober.place(
                    request, siblings.sibling_of(url).url, Cause.STRONG if home else Cause(shared)
                )
            dead = site.sends_lost_to(target)
        if dead:
            self._follow_up(request, target)
            reason = f"soft-404: it redirects to {siblings.without_query(target)[:200]}"
            await self._bury(request, answer, since, reason)

    async def _ends_at_notice(self, request: Request, target: str, earlier: Answer) -> bool:
        if origin_of(target) != origin_of(request.url) or not self._prober.may_fetch(target):
            return False
        self._session.count("soft-404/probes")
        end = await ask(self._crawler, request, target)
        if not (end and end.is_page) or end.says_back_soon:
            return False
        is_notice = end.asks_password or end.says_missing or siblings.names_sign_in(target)
        return is_notice and notices.lost_its_text(earlier, end)

    def _follow_up(self, request: Request, target: str) -> None:
        """The target may be a real page that nothing else leads to, as when a whole section has moved."""
        visit, spider = self._session.visit_for(request), self._session.url_spider
        is_notice = siblings.names_error(target) or siblings.returns_to(target, request.url)
        if visit and visit.entry and spider and not is_notice:
            refusal = spider.refusal(target, linked=False)
            depth, via = visit.entry.depth or 1, visit.entry.key
            visit.leads.append(
                Lead(self._session.page_key(target), target, host_of(target), depth, via, refusal)
            )


class DeadRedirectMiddleware(_Judge):
    """It sees a 30x before that is followed: a target that is already known is not fetched again."""

    def __init__(self, crawler: Crawler) -> None:
        if not crawler.settings.getbool("REDIRECT_ENABLED"):
            raise NotConfigured
        super().__init__(crawler)

    async def process_response(self, request: Request, response: Response) -> Response:
        if not ((target := http_target(response)) and self._is_judged(request)):
            return response
        meta, spider = request.meta, self._crawler.spider
        handled = [*meta.get("handle_httpstatus_list", ()), *getattr(spider, "handle_httpstatus_list", ())]
        if meta.get("handle_httpstatus_all") or response.status in handled:
            return response
        if self._session.acts_on(Guess.SOFT_404, host_of(request.url)):
            await self._judge_redirect(request, answer_of(response))
        elif siblings.names_error(target):
            self._session.advise(Guess.SOFT_404, _ADVICE)
        return response


class Soft404Middleware(_Judge):
    async def process_response(self, request: Request, response: Response) -> Response:
        if response.status != 200 or not (isinstance(response, HtmlResponse) and self._is_judged(request)):
            return response
        if not self._session.acts_on(Guess.SOFT_404, host := host_of(request.url)):
            title = _TITLE.search(response.body, 0, 4096)
            if title and says_missing(title[1].decode(errors="replace")):
                self._session.advise(Guess.SOFT_404, _ADVICE)
            return response
        since, page = time.time(), answer_of(response, with_links=False)
        if page.target:
            await self._judge_redirect(request, page)
        elif page.text:  # an empty page is thin, and tells nothing
            site = await self._prober.site(host)
            site.pages += 1
            # A long page that comes again under another query is an alias.
            address = siblings.without_query(page.url) if page.size > notices.SHORT else page.url
            cause = cause_to_probe(page, repeats=self._prober.seen.repeats(address, page.text))
            # A busy process can be late to notice an answer, so this errs on the early side.
            sent = since - request.meta.get("download_latency", since) - 0.05
            if cause is Cause.NONE:
                site.alive_at = max(site.alive_at, sent)
            if "?" in page.url or cause or page.url.count("/") > 4:
                self._prober.seen.note_name(siblings.sibling_of(page.url).url, page)
            if cause or any(place.trusted for place in site.places.values()):
                await self._judge_page(request, response, site, cause, since)
        return response

    async def _judge_page(
        self, request: Request, response: Response, site: Site, cause: Cause, since: float
    ) -> None:
        page, entry = answer_of(response), self._entry(request)
        is_home = any(map(siblings.is_home, (page.url, *request.meta.get("redirect_urls", ()))))
        earlier = await self._prober.earlier(entry)
        if earlier and earlier.text == page.text and not page.says_missing:
            return
        strong = cause is Cause.STRONG
        if earlier and notices.lost_its_text(earlier, page):
            if (strong or notices.reads_as_notice(page, earlier)) and not (is_home or page.says_back_soon):
                await self._bury(request, page, since, _TURNED)
            await self._hold_if_down(request, page, since)
        elif earlier and (strong or page.says_back_soon) and not notices.is_same_notice(earlier, page):
            await self._hold_if_down(request, page, since)
        if is_home or _is_shell(page):
            return
        if entry and entry.reason == _TURNED and (strong or notices.reads_as_notice(page)):
            raise Refusal(State.DEAD, _TURNED)
        if await self._is_like_made_up(request, page, site, cause) and not await self._ends_series(
            page, entry
        ):
            # Unless it says so, this may be a listing that has only its links to tell it apart.
            await self._bury(request, page, since, _LIKE_MADE_UP, None if page.says_missing else response)
        if site.shows_errors_at(page.url) and await self._is_error_page(request, page):
            raise Refusal(State.DEAD, _ERROR_PAGE)

    async def _ends_series(self, page: Answer, entry: Entry | None) -> bool:
        """Many a listing gives its last page for any higher number."""
        if page.says_missing or not (entry and entry.via):
            return False
        journal = self._session.journal
        finders = await journal.call(journal.store.entries, [entry.via])
        return siblings.has_neighbour(page.url, [finder.url for finder in finders.values()])

    async def _is_error_page(self, request: Request, page: Answer) -> bool:
        """Unless it says so: it is brief, a redirect led to it, and it leads nowhere new."""
        redirected = self._entry(request) and request.meta.get("redirect_urls")
        if page.says_missing or not redirected or page.size > notices.BRIEF:
            return page.says_missing
        journal, links = self._session.journal, {url_key(url) for url in page.links}
        return len(await journal.call(journal.store.entries, links)) == len(links)

    async def _is_like_made_up(self, request: Request, page: Answer, site: Site, cause: Cause) -> bool:
        if site.knows_as_notice(page):
            # The first long page that a site serves for any address may be the real one.
            return cause is not Cause.NONE
        if not page.says_missing and siblings.has_neighbour(page.url, list(page.links)):
            return False  # it would be kept whatever a probe showed
        sibling = siblings.sibling_of(page.url)
        place = await self._prober.place(request, sibling.url, cause)
        if not (cause and place and notices.resembles(page, place.answers[0])):
            return False
        if notices.may_be_the_original(page, place.answers[0]):
            return False
        for answers in range(2, _MOST_ANSWERS + 1):
            if not notices.is_like(page, place.answers) and notices.may_rotate(page, place.answers):
                await self._prober.place(request, sibling.url, Cause.STRONG, answers)
        if not notices.is_like(page, place.answers):
            return False
        if sibling.may_be_real and not (page.says_missing or self._prober.seen.has_varied_pages(sibling.url)):
            top = await self._prober.place(request, siblings.top_sibling(page.url), cause)
            if not (top and notices.resembles(page, top.answers[0])):
                return False
        place.trusted = True
        self._prober.save(host_of(page.url), site)
        return True


def _may_be_a_dead_end(request: Request, url: str, target: str) -> bool:
    """Not one to another site, to another spelling of the address, or back to where a gate was met."""
    hosts = {host_of(address).removeprefix("www.") for address in (url, target)}
    paths = {
        siblings.without_query(address)[len(origin_of(address)) :].strip("/") for address in (url, target)
    }
    return not (
        len(hosts) > 1
        or len(paths) == 1
        or siblings.is_home(url)
        or request.meta.get("dont_redirect")
        or url_key(target) in map(url_key, request.meta.get("redirect_urls", ()))
    )


def _is_shell(page: Answer) -> bool:
    """A frame for scripts to fill is the same at every address, the real ones too."""
    return not (page.links or page.says_missing) and page.scripted
