"""What a site has answered to made-up addresses, and whether it is worth another."""

from dataclasses import dataclass, field, replace
from enum import IntEnum
from itertools import islice
from typing import NamedTuple

from cachetools import LRUCache

from scrapy_forager.pages.urls import host_of
from scrapy_forager.policies.junk.soft404 import addresses
from scrapy_forager.policies.junk.soft404.notices import (
    LONGEST,
    SHORT,
    Answer,
    is_like,
    is_same_notice,
    may_be_the_original,
)

_GOOD_FOR = 7 * 86400.0
_MOST_PLACES = 24
_MOST_LINKS = 300
_REMEMBERED = 20_000
# The probes that a run may send to a site: at first, and then one for so many pages.
_FIRST_PROBES, _PAGES_A_PROBE = 8, 50
# After so many places have been tried, weak cause is no cause.
_HONEST_PLACES, _PLACES = 2, 4


class Cause(IntEnum):
    NONE = 0
    WEAK = 1  # it is short, or a copy of another page
    STRONG = 2  # it is both, it reads like an error, or its redirect does


@dataclass
class Place:
    """A directory, or one shape of address in it."""

    at: float
    answers: list[Answer]
    trusted: bool = False  # its answers are surely no real page under another name

    @property
    def is_honest(self) -> bool:
        return not (self.answers[0].is_page or self.answers[0].target)


class Check(NamedTuple):
    """Whether the rest of a site was up beside a notice."""

    notice: Answer
    strict: bool
    up: bool
    at: float
    until: float


class Seen:
    """Hashes of what the latest pages said, for all hosts together."""

    def __init__(self) -> None:
        self._first: LRUCache[int, int | None] = LRUCache(_REMEMBERED)

    def repeats(self, url: str, content: str) -> bool:
        """Note a page's text or a redirect's target. True if another address of its host had it first."""
        return self._differs(hash((host_of(url), content)), hash(url))

    def note(self, page: Answer) -> Cause:
        """Remember a page, and say what cause it gives to probe its site."""
        url, is_short = page.url, page.size <= SHORT
        # A long page that comes again under another query is an alias.
        repeats = self.repeats(url if is_short else addresses.without_query(url), page.text)
        cause = Cause.STRONG if page.says_missing else Cause((is_short or page.says_back_soon) + repeats)
        if "?" in url or url.count("/") > 4:  # no other address has a sibling that may be real
            made_up = hash(addresses.sibling_of(url).url)
            if self._differs(made_up, hash((page.title, page.heading))):
                self._first[made_up] = None
        return cause

    def has_varied_pages(self, made_up: str) -> bool:
        """Whether the part of an address that is made up has been seen to choose among pages."""
        return self._first.get(hash(made_up), 0) is None

    def _differs(self, key: int, value: int) -> bool:
        return self._first.setdefault(key, value) != value


@dataclass(slots=True)
class Site:
    places: dict[str, Place] = field(default_factory=dict)  # by their first made-up address
    pages: int = 0
    probes: int = 0
    alive_at: float = 0.0  # when the latest request left that gave a page too long to be a notice
    unharmed_at: float = 0.0  # when the latest request left that a stored page answered as itself
    unharmed_url: str | None = None  # that page
    witness: str | None = None  # the stored page that last showed the site to be alive, when asked
    checks: list[Check] = field(default_factory=list)

    @property
    def size(self) -> int:
        """Of its answers, in characters."""
        answers = (answer for place in self.places.values() for answer in place.answers)
        return sum(len(answer.text) + sum(map(len, answer.links)) for answer in answers)

    @classmethod
    def of_recent(cls, places: dict[str, Place], now: float) -> "Site":
        return cls({url: place for url, place in places.items() if now < place.at + _GOOD_FOR})

    def may_hide(self, cause: Cause) -> bool:
        """Whether a page that gives this cause could turn out to be one of the site's error pages."""
        places = self.places.values()
        if cause is Cause.WEAK:
            return len(places) < _HONEST_PLACES or not all(place.is_honest for place in places)
        return cause is Cause.STRONG or any(place.trusted for place in places)

    def is_up_beside(self, notice: Answer, *, strict: bool, now: float) -> bool | None:
        """What a recent check has shown of the rest of the site. None if there was none."""
        recent = (check for check in self.checks if check.strict == strict and now < check.until)
        standing = (check for check in recent if check.up or check.at > self.unharmed_at)
        return next((check.up for check in standing if is_same_notice(notice, check.notice)), None)

    def is_worth_a_probe(self, cause: Cause) -> bool:
        if cause is Cause.NONE or self.probes >= _FIRST_PROBES + self.pages // _PAGES_A_PROBE:
            return False
        honest = all(place.is_honest for place in self.places.values())
        return cause is Cause.STRONG or len(self.places) < (_HONEST_PLACES if honest else _PLACES)

    def learn(self, made_up: str, answer: Answer, now: float) -> None:
        text = answer.text if answer.is_page and answer.size <= LONGEST else ""
        links = list(islice(answer.links, _MOST_LINKS)) if text and made_up not in self.places else ()
        kept = replace(answer, title=answer.title[:SHORT], text=text, links=links)
        self.places.setdefault(made_up, Place(now, [])).answers.append(kept)
        if len(self.places) > _MOST_PLACES:
            del self.places[min(self.places, key=lambda url: (self.places[url].trusted, self.places[url].at))]

    def knows_as_notice(self, page: Answer) -> bool:
        return any(
            place.trusted and is_like(page, place.answers) and not may_be_the_original(page, place.answers[0])
            for place in self.places.values()
        )

    def sends_lost_to(self, url: str) -> bool:
        """Whether made-up addresses redirect to this one, and not for being other spellings of it."""
        return any(
            _leads_to(place.answers[0], url)
            and (addresses.is_home(url) or not addresses.sibling_of(made_up).may_be_real)
            for made_up, place in self.places.items()
        )

    def shows_errors_at(self, url: str) -> bool:
        """A home page or a section's index may take in the lost, and is a page all the same."""
        return self.sends_lost_to(url) and not any(
            addresses.stands_above(url, made_up) for made_up in self.places
        )


def _leads_to(made_up: Answer, target: str) -> bool:
    """A query that names the address that was asked for makes no other target."""
    if made_up.target and addresses.returns_to(made_up.target, made_up.url):
        return addresses.without_query(made_up.target) == addresses.without_query(target)
    return made_up.target == target
