"""States and reasons, as a reader who does not know the crawler would name them."""

from enum import StrEnum
from http import HTTPStatus

from scrapy_forager.model.reasons import Code
from scrapy_forager.model.records import State, UrlRecord


class Outcome(StrEnum):
    STORED = "stored"
    DUPLICATE = "duplicate"
    REDIRECT = "redirect"
    DEAD = "dead"
    JUNK = "junk"
    FAILED = "failed"
    OTHER = "other"


MEANINGS = {
    Outcome.STORED: "kept in the collection",
    Outcome.DUPLICATE: "a copy of a page that is kept",
    Outcome.REDIRECT: "leads on to another address",
    Outcome.DEAD: "removed, or never there",
    Outcome.JUNK: "empty, cheating or part of a trap",
    Outcome.FAILED: "no answer yet; will be tried again",
    Outcome.OTHER: "read but not kept, such as a sitemap",
}
STATES = {
    State.QUEUED: "It is waiting for its turn.",
    State.STORED: "It is in the collection.",
    State.DUPLICATE: "It is a copy, so another page is kept in its place.",
    State.REDIRECT: "It leads on to another address.",
    State.DEAD: "There is no page at this address.",
    State.BLOCKED: "The crawler may not fetch it.",
    State.SKIPPED: "It was left out.",
    State.FAILED: "It could not be fetched, and will be tried again.",
    State.UNKNOWN: "The crawl has not come across it.",
}
STATE_NAMES = {
    State.QUEUED: "Waiting",
    State.STORED: "Stored",
    State.DUPLICATE: "Duplicate",
    State.REDIRECT: "Redirect",
    State.DEAD: "Dead",
    State.BLOCKED: "Blocked",
    State.SKIPPED: "Left out",
    State.FAILED: "Failed",
    State.UNKNOWN: "Not seen",
}

_OF_STATE = {state: Outcome(state.value) for state in State if state.value in set(Outcome)}
_JUNK = {Code.THIN, Code.CHEATING, Code.TRAP}
WORDS = {
    "acts": "Following it might change something on the site",
    "alias": "Another address of a known page",
    "bad-sitemap-or-feed": "A sitemap or feed that could not be read",
    "beyond-topic-hops": "Too far from the topic",
    "challenge": "A check of the browser stands in for it",
    "cheating": "Hidden text, stuffed keywords or a link farm",
    "connection": "No connection",
    "damaged": "Its record was damaged, and has been repaired",
    "demoted": "Put last, as it may be part of a trap",
    "cut-short": "Only a part of it came",
    "denied": "Excluded by a pattern",
    "denied-address": "On an excluded network",
    "dns": "The site's name was not found",
    "feed": "A feed",
    "fetched": "Fetched and kept",
    "file-type": "A kind of file that is not collected",
    "forgotten": "Erased and kept out on request",
    "form-variant": "Another way to ask a form that is already covered",
    "kept": "Kept, although the last visit gave no page",
    "middleware": "Refused by one of the project's middlewares",
    "near-duplicate": "Nearly the same as a kept page",
    "no-login": "Its login was not given to the crawl",
    "no-new-records": "A form's results, with nothing new",
    "nofollow": "Its link asks not to be followed",
    "noindex": "The page asks not to be kept",
    "not-a-search": "A form that is not for searching",
    "not-allowed": "Matches no allowed pattern",
    "not-get": "A form that sends data to the site",
    "not-html": "Not a web page",
    "not-http": "A form that leads to no web address",
    "not-kept": "Followed, but matches no pattern to keep",
    "not-seen": "Nothing that was fetched leads to it",
    "off-topic": "Not about the topic",
    "out-of-scope": "Outside the crawl's scope",
    "over-budget": "Beyond the budget for its form",
    "password": "A form that asks for a password",
    "past-the-end": "Past the last page of a form's results",
    "permanent": "Moved for good",
    "personal-data": "A form that asks for personal data",
    "pipeline": "Dropped by one of the project's pipelines",
    "pipeline-error": "One of the project's pipelines failed on it",
    "private-address": "On a private network",
    "probable-ban": "Refused, probably a ban",
    "redirect-loop": "Redirects in a circle",
    "render-failed": "The browser could not build the page",
    "robots": "Forbidden by robots.txt",
    "robots-unavailable": "robots.txt could not be read",
    "server-error": "Server error",
    "site-closed": "Its site is paused, outside its hours or over its quota",
    "site-notice": "The site shows one notice at every address",
    "sitemap": "A sitemap",
    "sitemap-index": "A list of sitemaps",
    "soft-404": "An error page that claims to be fine",
    "spider-error": "The spider failed on it",
    "stale-login": "Set aside, as its login had run out",
    "submitted": "Reported to the crawl as new, changed or removed",
    "temporary": "Moved for now",
    "thin": "Next to no content",
    "timeout": "No answer in time",
    "tls": "No secure connection",
    "too-deep": "Too many links from a seed",
    "too-deeply-nested": "Its markup is nested too deeply",
    "too-large": "Too large to download",
    "too-many-feeds": "Its site has too many feeds",
    "too-many-forms": "Its site has too many forms",
    "too-many-indexes": "Too deep within lists of sitemaps",
    "too-many-links": "It has too many links",
    "too-many-redirects": "Too many redirects in a row",
    "too-many-tags": "Its markup has too many tags",
    "too-slow": "It came too slowly",
    "trap": "One of endless addresses with nothing new",
    "unchanged": "The same as at the visit before",
    "unreadable": "The answer could not be read",
    "unreadable-pdf": "A PDF whose text could not be read",
    "unreadable-request": "Its saved request could not be read",
    "upload": "A form that uploads a file",
    "url-too-long": "The address is too long",
    "waiting": "Waiting for its turn",
} | {f"http-{status.value}": f"{status.phrase.capitalize()} (HTTP {status.value})" for status in HTTPStatus}


def outcome_of(record: UrlRecord) -> Outcome | None:
    """What came of fetching a URL; None if it was spared the fetch."""
    if record.history is None or record.state is State.BLOCKED:
        return None
    if record.state is State.SKIPPED:
        return Outcome.JUNK if record.reason.code in _JUNK else Outcome.OTHER
    return _OF_STATE.get(record.state)


def in_words(code: str) -> str:
    return WORDS.get(code) or code.replace("-", " ").capitalize()
