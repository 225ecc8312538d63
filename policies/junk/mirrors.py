"""Subdomains that seem to serve another host's pages.

The two are crawled side by side, so the mirror often shows a page first. Its news then counts for the
mirrored host, once that has shown the page too.
"""

from collections.abc import Callable
from dataclasses import dataclass

from cachetools import LRUCache

from scrapy_forager.model.records import UrlRecord
from scrapy_forager.pages.urls import domain_of, origin_of
from scrapy_forager.policies.junk.novelty import Grade

_REMEMBERED = 10_000
_MOST_AHEAD = 10  # a host with more pages that the other has not shown is taken at its word


@dataclass(slots=True)
class _Mirror:
    of: str  # an origin
    doubts_left: int = _MOST_AHEAD


class Mirrors:
    def __init__(self, was_fetched: Callable[[str], bool]) -> None:
        self._was_fetched = was_fetched
        self._hosts: LRUCache[str, _Mirror] = LRUCache(_REMEMBERED)
        self._owed: LRUCache[str, Grade] = LRUCache(_REMEMBERED)  # by the address on the mirrored host

    def note_copy(self, page: UrlRecord, original: UrlRecord) -> Grade:
        """Gives the news that is owed to the page, if its original is a mirror's."""
        if owed := self._owed.pop(page.url, Grade.NONE):
            return owed
        is_subdomain = page.host.removeprefix("www.") != domain_of(page.host)
        if is_subdomain and _moved(page.url, origin := origin_of(original.url)) == original.url:
            self._hosts.setdefault(page.host, _Mirror(origin))
        return Grade.NONE

    def withholds(self, page: UrlRecord, text: Grade) -> bool:
        """Whether a page's news may be that of a page that the mirrored host has yet to show."""
        mirror = self._hosts.get(page.host)
        if not (text and mirror and mirror.doubts_left):
            return False
        if self._was_fetched(counterpart := _moved(page.url, mirror.of)):
            mirror.doubts_left = 0  # the two differ
            return False
        mirror.doubts_left -= 1
        self._owed[counterpart] = text
        return True


def _moved(url: str, origin: str) -> str:
    return origin + url[len(origin_of(url)) :]
