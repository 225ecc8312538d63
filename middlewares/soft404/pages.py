"""Answers that would end a page: a 404, or one with status 200 that only says "not found" or "sign in"."""

import re
from collections.abc import Collection
from functools import partial

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import HtmlResponse, Response

from scrapy_forager.middlewares.probes import answer_of
from scrapy_forager.middlewares.soft404.outages import doubt_removal, refuse_as_dead, refuse_if_down
from scrapy_forager.middlewares.soft404.prober import Fetch, Prober
from scrapy_forager.middlewares.soft404.redirects import judge_move, judge_redirect
from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.model.records import State, UrlRecord
from scrapy_forager.options import Guess
from scrapy_forager.pages.pdf import is_pdf
from scrapy_forager.pages.urls import host_of, url_key
from scrapy_forager.policies.junk.soft404 import addresses, notices
from scrapy_forager.policies.junk.soft404.notices import Answer
from scrapy_forager.policies.junk.soft404.sites import Cause
from scrapy_forager.policies.junk.soft404.wording import says_missing
from scrapy_forager.policies.lifecycle import STRIKES
from scrapy_forager.scheduler_ext.component import Component
from scrapy_forager.scheduler_ext.faults import Refusal

_MOST_ANSWERS = 3  # for one place, to tell what rotates
_LATENESS = 0.05  # seconds that a busy process may take to notice an answer
_TITLE = re.compile(rb"<title[^>]{0,100}>([^<]{1,200})", re.IGNORECASE)
_LIKE_MADE_UP = Reason(Code.SOFT_404, "a made-up address on the site gets the same answer")
_ERROR_PAGE = Reason(Code.SOFT_404, "it is the page that made-up addresses redirect to")
_TURNED = Reason(Code.SOFT_404, "a notice has taken the place of its text")
_CHALLENGE = Reason(Code.CHALLENGE, "something else stands in for the page, such as a check of the browser")


class Soft404Middleware(Component):
    def __init__(self, crawler: Crawler) -> None:
        self._prober = Prober.of(crawler)

    async def process_response(self, request: Request, response: Response) -> Response:
        prober = self._prober
        if not prober.judges(request):
            return response
        if response.status == 200 and isinstance(response, HtmlResponse):
            await self._read(request, response)
        elif prober.url_spider and response.status in (200, 304, 404, 410):
            await self._note_status(await prober.fetch_of(request, answer_of(response)), response)
        return response

    async def _note_status(self, fetch: Fetch, response: Response) -> None:
        if response.status in (404, 410):
            await doubt_removal(self._prober, fetch, response)
        elif not fetch.is_stored:
            return
        elif response.status == 304 or is_pdf(response.headers.get("Content-Type"), response.body):
            _note_unharmed(fetch)
        elif not isinstance(response, HtmlResponse):  # a notice may come as plain text or JSON
            await refuse_if_down(self._prober, fetch)

    async def _read(self, request: Request, response: Response) -> None:
        prober = self._prober
        if not prober.guesses.acts_on(Guess.SOFT_404, host_of(request.url)):
            title = _TITLE.search(response.body, 0, 4096)
            if title and says_missing(title[1].decode(errors="replace")):
                prober.advise()
            return
        page = answer_of(response)
        if page.target:
            await judge_redirect(prober, request, page, page.target)
            await judge_move(prober, request, page)
            return
        fetch = await prober.fetch_of(request, page)
        earlier = await prober.earlier(fetch) if page.size <= notices.LONGEST else None
        if earlier and earlier.text != page.text and not notices.is_itself(earlier, page):
            await self._doubt_new_text(fetch, earlier)
        elif fetch.is_stored:
            _note_unharmed(fetch)
        if page.text:  # an empty page is thin, and tells nothing
            site, cause = fetch.site, prober.seen.note(page)
            site.pages += 1
            if cause is Cause.NONE:
                site.alive_at = max(site.alive_at, _sent_at(fetch))
            is_return = bool(fetch.record and fetch.record.history)
            if site.may_hide(cause) or (cause and is_return):
                await self._judge(fetch, earlier, cause, response)

    async def _doubt_new_text(self, fetch: Fetch, earlier: Answer) -> None:
        """Make a failed visit of what may stand in for a stored page only for a while."""
        prober, page = self._prober, fetch.answer
        await refuse_if_down(prober, fetch)
        if notices.may_be_challenge(earlier, page):
            # What lasts is no challenge. A notice is then the page's end, and all else its new text.
            has_lasted = fetch.record is not None and fetch.record.strikes >= STRIKES - 1
            is_notice = page.text and notices.reads_as_notice(page, earlier)
            if is_notice or not has_lasted:
                raise Refusal(State.FAILED, _CHALLENGE)
        elif notices.is_replaced(earlier, page) and (page.size <= notices.SHORT or page.sets_task):
            again = await prober.ask(fetch, fetch.request.url, "second-looks")
            if again and again.is_page and notices.is_itself(earlier, again):
                raise Refusal(State.FAILED, _CHALLENGE, excused=True)

    async def _judge(self, fetch: Fetch, earlier: Answer | None, cause: Cause, response: Response) -> None:
        prober, page, strong = self._prober, fetch.answer, cause is Cause.STRONG
        is_home = any(map(addresses.is_home, (page.url, *fetch.request.meta.get("redirect_urls", ()))))
        if earlier and earlier.text == page.text and not page.says_missing:
            return
        if earlier and notices.lost_its_text(earlier, page):
            if (strong or notices.reads_as_notice(page, earlier)) and not (is_home or page.says_back_soon):
                await refuse_as_dead(prober, fetch, Refusal(State.DEAD, _TURNED))
            await refuse_if_down(prober, fetch)
        elif earlier and (strong or page.says_back_soon) and not notices.is_same_notice(earlier, page):
            await refuse_if_down(prober, fetch)
        if fetch.died_of(_TURNED, _CHALLENGE) and (strong or notices.reads_as_notice(page)):
            raise Refusal(State.DEAD, _TURNED)
        if is_home or page.is_shell:
            return
        # What one page's probes show often settles the next without any.
        is_like_made_up = await prober.in_turn(fetch, partial(self._is_like_made_up, fetch, cause))
        if is_like_made_up and not await self._ends_series(fetch):
            # Unless it says so, this may be a listing that has only its links to tell it apart.
            to_follow = None if page.says_missing else response
            await refuse_as_dead(prober, fetch, Refusal(State.DEAD, _LIKE_MADE_UP, to_follow=to_follow))
        if fetch.site.shows_errors_at(page.url) and await self._is_error_page(fetch):
            raise Refusal(State.DEAD, _ERROR_PAGE)

    async def _is_like_made_up(self, fetch: Fetch, cause: Cause) -> bool:
        prober, page = self._prober, fetch.answer
        if fetch.site.knows_as_notice(page):
            # The first long page that a site serves for any address may be the real one.
            return cause is not Cause.NONE
        if not cause or (not page.says_missing and addresses.has_neighbour(page.url, page.links)):
            return False  # it would be kept whatever a probe showed
        # Without its id a script may show its first page, so only one that says it is missing is compared so.
        sibling = (page.says_missing and addresses.without_id(page.url)) or addresses.sibling_of(page.url)
        place = await prober.place(fetch, sibling.url, cause)
        if not (place and notices.resembles(page, place.answers[0])):
            return False
        if notices.may_be_the_original(page, place.answers[0]):
            return False
        for answers in range(2, _MOST_ANSWERS + 1):
            if not notices.is_like(page, place.answers) and notices.may_rotate(page, place.answers):
                await prober.place(fetch, sibling.url, Cause.STRONG, answers)
        if not notices.is_like(page, place.answers):
            return False
        if sibling.may_be_real and not (page.says_missing or prober.seen.has_varied_pages(sibling.url)):
            top = await prober.place(fetch, addresses.top_sibling(page.url), cause)
            if not (top and notices.resembles(page, top.answers[0])):
                return False
        place.trusted = True
        prober.save(fetch)
        return True

    async def _ends_series(self, fetch: Fetch) -> bool:
        """Many a listing gives its last page for any higher number."""
        if fetch.answer.says_missing or not (fetch.record and fetch.record.via):
            return False
        finders = await self._records([fetch.record.via])
        return addresses.has_neighbour(fetch.answer.url, [finder.url for finder in finders])

    async def _is_error_page(self, fetch: Fetch) -> bool:
        """Unless it says so: it is brief, a redirect led to it, and it leads nowhere new."""
        page, redirected = fetch.answer, fetch.record and fetch.request.meta.get("redirect_urls")
        if page.says_missing or not redirected or page.size > notices.BRIEF:
            return page.says_missing
        links = set(map(url_key, page.links))
        return len(await self._records(links)) == len(links)

    async def _records(self, keys: Collection[int]) -> Collection[UrlRecord]:
        writer = self._prober.run.writer
        return (await writer.call(writer.store.records, keys)).values()


def _sent_at(fetch: Fetch) -> float:
    return float(fetch.at - fetch.request.meta.get("download_latency", fetch.at) - _LATENESS)


def _note_unharmed(fetch: Fetch) -> None:
    site = fetch.site
    site.unharmed_at, site.unharmed_url = max(site.unharmed_at, _sent_at(fetch)), fetch.answer.url
