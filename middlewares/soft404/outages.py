"""A site that is down may give one notice, redirect or 404 at every address. No page is dead for that."""

import time
from dataclasses import replace
from typing import NoReturn

from scrapy.http import Response
from scrapy.utils.asyncio import sleep

from scrapy_forager.middlewares.soft404.prober import Fetch, Prober
from scrapy_forager.middlewares.soft404.witnesses import stored_near
from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.model.records import State
from scrapy_forager.pages.urls import host_of, origin_of, url_key
from scrapy_forager.policies.junk.soft404 import addresses, notices
from scrapy_forager.policies.junk.soft404.notices import Answer
from scrapy_forager.policies.junk.soft404.sites import Check
from scrapy_forager.policies.lifecycle import STRIKES
from scrapy_forager.scheduler_ext.faults import Refusal

_WITNESSES, _WITNESSES_FOR_STORED = 2, 6
_CHECKS_REMEMBERED = 8
_DOWN_FOR, _UP_FOR = 60.0, 600.0
_JUST_NOW, _LOOKS, _BETWEEN_LOOKS = 5.0, 40, 0.05
_SITE_NOTICE = Reason(
    Code.SITE_NOTICE, "the site shows a notice in place of its pages, as during maintenance"
)


async def refuse_as_dead(prober: Prober, fetch: Fetch, refusal: Refusal) -> NoReturn:
    """Or only for now, if its site is down."""
    notice = fetch.answer
    if notice.says_back_soon:
        raise _site_notice(fetch)
    if fetch.is_stored or (notice.is_page and not notice.says_missing):
        await refuse_if_down(prober, fetch)
    raise refusal


async def refuse_if_down(prober: Prober, fetch: Fetch) -> None:
    if not (fetch.record and fetch.record.state is State.DEAD) and not await _is_up(prober, fetch):
        raise _site_notice(fetch)


async def doubt_removal(prober: Prober, fetch: Fetch, response: Response) -> None:
    """Make a failed visit of a 404 or 410, unless the rest of the site is alive."""
    if fetch.is_stored:
        is_up = await _is_up(prober, fetch)
    else:  # it has no text to lose, which is not worth a request
        is_up = fetch.site.is_up_beside(fetch.answer, strict=True, now=time.time()) is not False
    if not is_up:
        reason = Reason(Code.http(response.status), "no other page of its site is known to be alive")
        raise Refusal(State.FAILED, reason, response=response, excused=True)


async def doubt_move(prober: Prober, fetch: Fetch, target: str) -> None:
    """Make a failed visit of a permanent redirect that the whole site gives, unless that lasts."""
    url, site = fetch.answer.url, fetch.site
    if not (fetch.record and fetch.is_stored) or fetch.record.failures >= STRIKES:
        return
    if addresses.keeps_name(target, url):
        return
    if not prober.seen.repeats(url, f"moved to {addresses.without_query(target)}"):
        # As yet it alone leads there, so the pages that are fetched around it will do as witnesses.
        with prober.compat.permit_lent():
            for _ in range(_LOOKS):
                if site.unharmed_at > fetch.at - _JUST_NOW:
                    return
                await sleep(_BETWEEN_LOOKS)
    await refuse_if_down(prober, fetch)


def _site_notice(fetch: Fetch) -> Refusal:
    return Refusal(State.FAILED if fetch.is_stored else State.SKIPPED, _SITE_NOTICE, excused=True)


async def _is_up(prober: Prober, fetch: Fetch) -> bool:
    """A site can go down at any moment, so for a stored page only a later sign of life counts."""
    site, notice, strict = fetch.site, fetch.answer, fetch.is_stored
    verdicts: list[bool] = []

    async def check() -> None:
        began = time.time()
        up = (not strict and site.alive_at > fetch.at) or await _has_witness(prober, fetch)
        verdicts.append(bool(up) if up is not None else bool(fetch.record and fetch.record.failures))
        if strict and up:
            site.unharmed_at = max(site.unharmed_at, began)
        elif up is not None:
            kept = replace(notice, text=notice.text[: notices.LONGEST], links=())
            made = Check(kept, strict, up, began, until=time.time() + (_UP_FOR if up else _DOWN_FOR))
            site.checks = [made, *site.checks][:_CHECKS_REMEMBERED]

    while not verdicts:
        if strict and site.unharmed_at > fetch.at:
            return True
        if (known := site.is_up_beside(notice, strict=strict, now=time.time())) is not None:
            return known
        await prober.once.run(host_of(fetch.request.url), check)
    return verdicts[0]


async def _has_witness(prober: Prober, fetch: Fetch) -> bool | None:
    """Whether the home page, or another stored page, still answers with something else.

    None if the site has no other page to go by. Its only one is then believed the second time.
    """
    notice, site, home = fetch.answer, fetch.site, f"{origin_of(fetch.request.url)}/"
    wanted = _WITNESSES_FOR_STORED if fetch.is_stored else _WITNESSES
    stored: dict[str, Answer] = {}
    if fetch.record:
        writer = prober.run.writer
        first = map(prober.guesses.page_key, filter(None, (site.witness, home, site.unharmed_url)))
        stored = await prober.stored(
            await writer.call(stored_near, writer.store, fetch.record, first, wanted)
        )
    # A long text is most likely the page's own, and any other answer at the home page settles that.
    urls = [*stored, home] if fetch.is_stored and notice.size <= notices.SHORT else [home, *stored]
    others = [
        url for url in dict.fromkeys(urls) if url_key(url) != url_key(notice.url) and prober.may_fetch(url)
    ]
    if not (others or notice.is_error):
        others = [addresses.sibling_of(fetch.request.url).url]
    for url in others[:wanted]:
        answer = await prober.ask(fetch, url, "witnesses")
        if answer and notices.shows_site_is_up(answer, stored.get(url), notice, strict=fetch.is_stored):
            site.witness = url if url in stored else None
            return True
    return None if notice.is_error and stored.keys().isdisjoint(others) else False
