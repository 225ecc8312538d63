"""Redirects that stand for "not found": to the home page, to an error page, or to a notice."""

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from scrapy_forager.middlewares.probes import answer_of, http_target
from scrapy_forager.middlewares.soft404.outages import doubt_move, refuse_as_dead, refuse_if_down
from scrapy_forager.middlewares.soft404.prober import Fetch, Prober
from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.model.records import State
from scrapy_forager.options import Guess
from scrapy_forager.pages.urls import document_key, host_of, origin_of
from scrapy_forager.policies.junk.soft404 import addresses, notices
from scrapy_forager.policies.junk.soft404.notices import Answer
from scrapy_forager.policies.junk.soft404.sites import Cause
from scrapy_forager.scheduler_ext.component import Component
from scrapy_forager.scheduler_ext.faults import Refusal
from scrapy_forager.store.format import DEAD_END


class DeadRedirectMiddleware(Component):
    """It sees a 30x before that is followed: a target that is already known is not fetched again."""

    def __init__(self, crawler: Crawler) -> None:
        if not crawler.settings.getbool("REDIRECT_ENABLED"):
            raise NotConfigured
        self._crawler = crawler
        self._prober = Prober.of(crawler)

    async def process_response(self, request: Request, response: Response) -> Response:
        if not ((target := http_target(response)) and self._prober.judges(request)):
            return response
        meta, spider = request.meta, self._crawler.spider
        handled = [*meta.get("handle_httpstatus_list", ()), *getattr(spider, "handle_httpstatus_list", ())]
        if meta.get("handle_httpstatus_all") or response.status in handled:
            return response
        if self._prober.guesses.acts_on(Guess.SOFT_404, host_of(request.url)):
            await judge_redirect(self._prober, request, answer_of(response), target)
        elif addresses.names_error(target):
            self._prober.advise()
        await judge_move(self._prober, request, answer_of(response))
        return response


async def judge_move(prober: Prober, request: Request, answer: Answer) -> None:
    if answer.target and answer.is_permanent and prober.url_spider:
        await doubt_move(prober, await prober.fetch_of(request, answer), answer.target)


async def judge_redirect(prober: Prober, request: Request, answer: Answer, target: str) -> None:
    # A gate that has set its cookie leads back to where it was met.
    leads_back = document_key(target) in map(document_key, request.meta.get("redirect_urls", ()))
    if leads_back or request.meta.get("dont_redirect") or not addresses.may_be_dead_end(answer.url, target):
        return
    fetch = await prober.fetch_of(request, answer)
    reason = Reason(Code.SOFT_404, f"it redirects to {addresses.without_query(target)[:200]}")
    if fetch.died_of(reason):
        raise Refusal(State.DEAD, reason, hop=DEAD_END)
    if await _is_dead_end(prober, fetch, target):
        if fetch.is_stored:
            await refuse_if_down(prober, fetch)  # the target is then a notice, and not worth following
        # The target may be a real page that nothing else leads to, as when a whole section has moved.
        is_notice = addresses.names_error(target) or addresses.returns_to(target, request.url)
        refusal = Refusal(State.DEAD, reason, hop=DEAD_END, leads_to=None if is_notice else target)
        await refuse_as_dead(prober, fetch, refusal)


async def _is_dead_end(prober: Prober, fetch: Fetch, target: str) -> bool:
    url, is_home = fetch.answer.url, addresses.is_home(target)
    is_shared = prober.seen.repeats(url, addresses.without_query(target))
    is_gate = addresses.names_sign_in(target) or addresses.returns_to(target, url)
    if addresses.names_error(target) or (is_home and (fetch.is_stored or addresses.names_content(url))):
        return True
    if (is_gate or is_shared) and await _ends_at_notice(prober, fetch, target):
        return True
    if is_gate:  # one that sets a cookie and leads back takes made-up addresses too
        return False
    if not fetch.site.sends_lost_to(target):
        await prober.place(
            fetch, addresses.sibling_of(url).url, Cause.STRONG if is_home else Cause(is_shared)
        )
    return fetch.site.sends_lost_to(target)


async def _ends_at_notice(prober: Prober, fetch: Fetch, target: str) -> bool:
    """Whether a notice at the target has taken the place of a stored page."""
    earlier = await prober.earlier(fetch)
    if not (earlier and origin_of(target) == origin_of(fetch.request.url) and prober.may_fetch(target)):
        return False
    end = await prober.ask(fetch, target, "probes")
    if not (end and end.is_page) or end.says_back_soon:
        return False
    is_notice = end.asks_password or end.says_missing or addresses.names_sign_in(target)
    return is_notice and notices.lost_its_text(earlier, end)
