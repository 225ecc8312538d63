"""States and reasons, as a reader who does not know the crawler would name them."""

from http import HTTPStatus

from scrapy_forager.collection.outcomes import Outcome
from scrapy_forager.model.records import State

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

_CODES = {
    "alias": "Another address of a known page",
    "bad-sitemap-or-feed": "A sitemap or feed that could not be read",
    "beyond-topic-hops": "Too far from the topic",
    "challenge": "A check of the browser stands in for it",
    "cheating": "Hidden text, stuffed keywords or a link farm",
    "connection": "No connection",
    "demoted": "Put last, as it may be part of a trap",
    "cut-short": "Only a part of it came",
    "denied": "Excluded by a pattern",
    "denied-address": "On an excluded network",
    "dns": "The site's name was not found",
    "feed": "A feed",
    "fetched": "Fetched and kept",
    "file-type": "A kind of file that is not collected",
    "form-variant": "Another way to ask a form that is already covered",
    "kept": "Kept, although the last visit gave no page",
    "middleware": "Refused by one of the project's middlewares",
    "near-duplicate": "Nearly the same as a kept page",
    "no-login": "Its login was not given to the crawl",
    "no-new-records": "A form's results, with nothing new",
    "nofollow": "Its link asks not to be followed",
    "noindex": "The page asks not to be kept",
    "not-allowed": "Matches no allowed pattern",
    "not-html": "Not a web page",
    "not-kept": "Followed, but matches no pattern to keep",
    "not-seen": "Nothing that was fetched leads to it",
    "off-topic": "Not about the topic",
    "out-of-scope": "Outside the crawl's scope",
    "over-budget": "Beyond the budget for its form",
    "past-the-end": "Past the last page of a form's results",
    "permanent": "Moved for good",
    "pipeline": "Dropped by one of the project's pipelines",
    "pipeline-error": "One of the project's pipelines failed on it",
    "private-address": "On a private network",
    "probable-ban": "Refused, probably a ban",
    "redirect-loop": "Redirects in a circle",
    "robots": "Forbidden by robots.txt",
    "robots-unavailable": "robots.txt could not be read",
    "site-notice": "The site shows one notice at every address",
    "sitemap": "A sitemap",
    "sitemap-index": "A list of sitemaps",
    "soft-404": "An error page that claims to be fine",
    "spider-error": "The spider failed on it",
    "submitted": "Reported to the crawl as new, changed or removed",
    "temporary": "Moved for now",
    "thin": "Next to no content",
    "timeout": "No answer in time",
    "tls": "No secure connection",
    "too-deep": "Too many links from a seed",
    "too-deeply-nested": "Its markup is nested too deeply",
    "too-large": "Too large to download",
    "too-many-feeds": "Its site has too many feeds",
    "too-many-indexes": "Too deep within lists of sitemaps",
    "too-slow": "It came too slowly",
    "trap": "One of endless addresses with nothing new",
    "unreadable-pdf": "A PDF whose text could not be read",
    "url-too-long": "The address is too long",
} | {f"http-{status.value}": f"{status.phrase.capitalize()} (HTTP {status.value})" for status in HTTPStatus}


def in_words(code: str) -> str:
    return _CODES.get(code) or code.replace("-", " ").capitalize()
