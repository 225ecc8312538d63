"""Why a seed gave no page, and what an owner can do about each reason."""

from collections.abc import Mapping
from dataclasses import dataclass

from scrapy_forager.collection.redirects import chains_from
from scrapy_forager.model.reasons import Reason
from scrapy_forager.model.records import State, UrlRecord
from scrapy_forager.pages.quality import SHELL
from scrapy_forager.policies.lifecycle import history
from scrapy_forager.store.base import PORTION, Store, batched

_LATER = "They are tried again in a later run."
_LOGIN = "If the site needs a login, give the seed one; if it bans crawlers, ask its owner."
_OWN_SITE = "If it is yours, set FORAGER_OBEY_ROBOTS_META=False."
# By the code of a reason, or by its start. Links that are plainly not wanted, as out of scope, have none.
_REMEDIES = {
    "robots-unavailable": "Run again when robots.txt answers, or set ROBOTSTXT_OBEY=False for your own site.",
    "robots": "If the site is yours, allow the crawler in robots.txt or set ROBOTSTXT_OBEY=False.",
    "nofollow": f"The site asks crawlers not to follow these links. {_OWN_SITE}",
    "noindex": f"The site asks crawlers not to keep these pages. {_OWN_SITE}",
    "denied-address": "Check FORAGER_ALLOW_IPS and FORAGER_DENY_IPS.",
    "private-address": "List the address in FORAGER_ALLOW_IPS.",
    "no-login": "Set the environment variable of the seed's login.",
    "near-duplicate": "To keep such pages, raise FORAGER_DEDUPE_THRESHOLD or empty FORAGER_DEDUPE_FIELDS.",
    "render-failed": f"`scrapy forager why URL` has the cause. {_LATER}",
    "thin": "To keep such pages, add 'thin' to the site's no_guesses in FORAGER_SITES.",
    "cheating": "To keep such pages, add 'cheating' to the site's no_guesses in FORAGER_SITES.",
    "soft-404": "To keep such pages, add 'soft-404' to the site's no_guesses in FORAGER_SITES.",
    "trap": "To fetch such URLs, add 'trap' to the site's no_guesses in FORAGER_SITES.",
    "alias": "To fetch such URLs, add 'alias' to the site's no_guesses in FORAGER_SITES.",
    "too-deep": "Raise DEPTH_LIMIT to fetch them.",
    "too-large": "Raise DOWNLOAD_MAXSIZE to fetch them.",
    "timeout": "Raise DOWNLOAD_TIMEOUT if the site is slow.",
    "tls": "Check the site's certificate, or set DOWNLOAD_VERIFY_CERTIFICATES=False if you trust it.",
    "dns": "Check the host's name.",
    "connection": "Check the address, and that the site is up.",
    "http-401": _LOGIN,
    "http-403": _LOGIN,
    "http-404": "Check the address.",
    "http-410": "Check the address.",
    "http-429": "Raise DOWNLOAD_DELAY.",
    "http-": _LATER,
    "site-": _LATER,
    "spider-error": "The errors are in the log above.",
    "pipeline": "An item pipeline of the project has dropped them, or failed on them.",
}


@dataclass(frozen=True, slots=True)
class SeedOutcome:
    url: str
    state: State  # of the latest visit to it, or to the end of its redirects
    reason: Reason

    def __str__(self) -> str:
        remedy = None if SHELL in self.reason else remedy_for(self.reason.code)  # shells have their own line
        return f"{self.url} ({self.reason}). {remedy or ''}".rstrip()


def remedy_for(code: str) -> str | None:
    return next((remedy for start, remedy in _REMEDIES.items() if code.startswith(start)), None)


def seeds_without_pages(store: Store, seeds: Mapping[int, str]) -> list[SeedOutcome]:
    """`seeds` has their URLs by key. Those that still wait are left out."""
    outcomes = []
    for records in batched(store.each_of(seeds), PORTION):
        for chain in chains_from(store, records, _last_redirected):
            state, reason = _latest(chain.end)
            if not chain.end.waiting and state is not State.STORED:
                outcomes.append(SeedOutcome(seeds[chain.start.key], state, reason))
    return outcomes


def _last_redirected(record: UrlRecord) -> int | None:
    return record.target if record.target and _latest(record)[0] is State.REDIRECT else None


def _latest(record: UrlRecord) -> tuple[State, Reason]:
    _, state, reason = history(record)[-1] if record.history else (0, record.state, record.reason)
    return State(state), reason
