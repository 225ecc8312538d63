"""A site under maintenance may show one notice at every address. None of its pages is dead for that."""

import time
from dataclasses import replace
from typing import NoReturn

from scrapy.http import Response

from scrapy_forager.middlewares.soft404.prober import Fetch, Prober
from scrapy_forager.pages.soft404 import addresses, notices
from scrapy_forager.pages.soft404.sites import Check
from scrapy_forager.pages.urls import host_of, origin_of, url_key
from scrapy_forager.scheduler_ext.faults import Refusal
from scrapy_forager.store.records import State

_WITNESSES, _LINKS_TRIED = 2, 10
_CHECKS_REMEMBERED = 8
_DOWN_FOR, _UP_FOR = 60.0, 600.0
_SITE_NOTICE = "site-notice: the site shows a notice in place of its pages, as during maintenance"


async def refuse_as_dead(
    prober: Prober, fetch: Fetch, reason: str, to_follow: Response | None = None
) -> NoReturn:
    """Or only for now, if its site is down."""
    notice = fetch.answer
    if notice.says_back_soon:
        raise Refusal(State.SKIPPED, _SITE_NOTICE)
    if fetch.is_stored or (notice.is_page and not notice.says_missing):
        await refuse_if_down(prober, fetch)
    raise Refusal(State.DEAD, reason, to_follow=to_follow)


async def refuse_if_down(prober: Prober, fetch: Fetch) -> None:
    if fetch.entry and fetch.entry.state is State.DEAD:
        return
    site, notice = fetch.site, fetch.answer

    async def check() -> None:
        up = site.alive_at > fetch.at or await _has_witness(prober, fetch)
        kept = replace(notice, text=notice.text[: notices.LONGEST], links=())
        made = Check(kept, fetch.is_stored, up, until=time.time() + (_UP_FOR if up else _DOWN_FOR))
        site.checks = [made, *site.checks][:_CHECKS_REMEMBERED]

    while (up := site.is_up_beside(notice, strict=fetch.is_stored, now=time.time())) is None:
        await prober.once.run(host_of(fetch.request.url), check)
    if not up:
        raise Refusal(State.SKIPPED, _SITE_NOTICE)


async def _has_witness(prober: Prober, fetch: Fetch) -> bool:
    """Whether the home page, or a stored page near this one, still answers with something else."""
    notice, home, stored = fetch.answer, f"{origin_of(fetch.request.url)}/", {}
    if entry := fetch.entry:
        journal = prober.session.journal
        links = (await journal.call(journal.store.links, [entry.key])).get(entry.key, [])
        stored = await prober.stored([*filter(None, (url_key(home), entry.via, *links[:_LINKS_TRIED]))])
    others = [
        url
        for url in dict.fromkeys([*sorted(stored, key=lambda url: url != home), home])
        if url.startswith(home) and url != notice.url and prober.may_fetch(url)
    ]
    for url in others[:_WITNESSES] or [addresses.sibling_of(fetch.request.url).url]:
        answer = await prober.ask(fetch, url, "witnesses")
        if answer and notices.shows_site_is_up(answer, stored.get(url), notice, strict=fetch.is_stored):
            return True
    return False
