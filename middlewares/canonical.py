"""Canonical links. One is a claim, and counts as a redirect once its target proves to be the same page."""

from typing import Self

from cachetools import LRUCache, TTLCache
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK

from scrapy_forager.middlewares.own_headers import leave_headers_behind
from scrapy_forager.middlewares.redirects import Redirector
from scrapy_forager.model.records import State
from scrapy_forager.options import Guess
from scrapy_forager.pages.headers import canonical_in
from scrapy_forager.pages.parsed import ParsedPage, Version
from scrapy_forager.pages.redirects import Kind
from scrapy_forager.pages.urls import document_key, host_of, without_route
from scrapy_forager.policies.duplicates.similarity import Content, duplicate_score, same_content
from scrapy_forager.policies.template.marks import without
from scrapy_forager.scheduler_ext.context import CrawlContext
from scrapy_forager.scheduler_ext.hops import REASONS
from scrapy_forager.scheduler_ext.parsing import (
    RenderedResponse,
    header_values,
    own_token,
    page_of,
    robots_directives,
)
from scrapy_forager.scheduler_ext.waiting import SingleFlight
from scrapy_forager.store.base import Store
from scrapy_forager.store.format import CUT

_REMEMBERED = 64
_FRESH_FOR = 300.0
_ADVICE = (
    "Pages that named another address as their canonical one: %d."
    " To follow such links where the content is the same, add 'canonical' to FORAGER_GUESSES."
)


class CanonicalMiddleware(Redirector):
    def _attach(self, crawler: Crawler) -> None:
        context = CrawlContext.of(crawler)
        self._compat, self._guesses, self._options = context.compat, context.guesses, context.options
        self._run, self._tracker, self._url_spider = context.run, context.tracker, context.url_spider
        self._token = own_token(crawler.settings)
        self._lookups: SingleFlight[int, Version | None] = SingleFlight()
        # What the latest pages held; None for one that cannot be a target. The store lags behind these.
        self._contents: LRUCache[int, Version | None] = LRUCache(_REMEMBERED)
        # Targets that were fetched to check a claim, kept so that their own turn costs no second fetch.
        self._fetched: TTLCache[int, Response] = TTLCache(_REMEMBERED, _FRESH_FOR)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        middleware = super().from_crawler(crawler)
        middleware._attach(crawler)
        return middleware

    def process_request(self, request: Request) -> Response | None:
        if not self._fetched or request.method != "GET" or request.callback is NO_CALLBACK:
            return None
        response = self._fetched.pop(document_key(request.url), None)
        return response.replace(request=None) if response else None

    async def process_response(self, request: Request, response: Response) -> Request | Response:
        if response.status != 200 or request.method != "GET" or request.callback is NO_CALLBACK:
            return response
        # One document serves all of its routes, and so does the claim in its head.
        if self._tracker.is_result(request) or (self._url_spider and "#" in request.url):
            return response
        if not self._guesses.acts_on(Guess.CANONICAL, host_of(request.url)):
            if b"canonical" in response.body and _claim(response):
                self._guesses.advise(Guess.CANONICAL, _ADVICE)
            return response
        target, page = _claim(response), page_of(response)
        self._contents[document_key(response.url)] = self._as_target(response)
        if not (target and page and self._may_follow(request, target)):
            return response
        claimed = await self._lookups.run(
            document_key(target), lambda: self._content_at(target, request, response)
        )
        if claimed and self._is_same(page, claimed, one_host=host_of(target) == host_of(response.url)):
            return self._go(request, response, target, Kind.CANONICAL)
        self._run.count("canonical/unfounded")
        return response

    def _may_follow(self, request: Request, target: str) -> bool:
        meta, spider = request.meta, self._url_spider
        return not (
            meta.get("dont_redirect")
            or REASONS[Kind.CANONICAL] in meta.get("redirect_reasons", ())
            # The target has just sent us here.
            or document_key(target) in map(document_key, meta.get("redirect_urls", ()))
            or meta.get("redirect_times", 0) >= self.max_redirect_times
            or (
                spider
                and (spider.refusal(target) or (spider.keeps(request.url) and not spider.keeps(target)))
            )
        )

    def _is_same(self, page: ParsedPage, target: Version, *, one_host: bool) -> bool:
        cut, threshold = [*target.cut, *_version_of(page).cut], self._options.dedupe_threshold
        content, claimed = (Content(one.title, without(one.text, cut)) for one in (page, target))
        return same_content(content, claimed) or (
            not one_host
            and duplicate_score(content, claimed, same_site=False, threshold=threshold) is not None
        )

    def _as_target(self, response: Response) -> Version | None:
        if response.status != 200 or (page := page_of(response)) is None or _claim(response):
            return None
        obeys = self._options.obeys_robots_meta(host_of(response.url))
        is_kept = not obeys or "noindex" not in robots_directives(response, page, self._token)
        return _version_of(page) if is_kept else None

    async def _content_at(self, target: str, request: Request, response: Response) -> Version | None:
        key = document_key(target)
        if key in self._contents:
            return self._contents[key]
        if self._url_spider:
            settled, content = await self._run.writer.call(_stored_content, self._run.writer.store, key)
            if settled:
                return content
        if not self._run.paces_alone(host_of(target)):
            return None
        check = self.build_request(request, response, url=target, callback=NO_CALLBACK, errback=None)
        leave_headers_behind(request, check)
        check.meta.update(dont_redirect=True, dont_retry=True)
        check.dont_filter = False  # which would let it leave `allowed_domains`
        try:
            with self._compat.permit_lent():
                answer = await self.crawler.engine.download_async(check)
        except Exception:
            self._contents[key] = None
            return None
        if answer.status == 200:
            self._fetched[key] = answer.source if isinstance(answer, RenderedResponse) else answer
        content = self._contents[key] = self._as_target(answer)
        return content


def _version_of(page: ParsedPage) -> Version:
    return Version(page.title, page.text, page.cut.marks if page.cut else ())


def _claim(response: Response) -> str | None:
    """The other address that a response names as its canonical one."""
    page = page_of(response)
    target = canonical_in(header_values(response, "Link"), response.url) or (page and page.canonical)
    return without_route(target) if target and document_key(target) != document_key(response.url) else None


def _stored_content(store: Store, key: int) -> tuple[bool, Version | None]:
    """Whether the store has the last word on a page, and the page if it is kept."""
    record = store.records([key]).get(key)
    if record is None or record.waiting or record.history is None:
        return False, None
    document = store.documents([key]).get(key) if record.state is State.STORED else None
    fields = document.fields if document else None
    return True, Version(fields["title"], fields["text"], fields.get(CUT, ())) if fields else None
