"""What a site has answered to made-up addresses, and whether it is worth another."""

from collections import OrderedDict
from dataclasses import asdict, dataclass, field, replace
from enum import IntEnum
from typing import Any, TypeVar

from scrapy_forager.pages import siblings
from scrapy_forager.pages.notices import LONGEST, SHORT, Answer, is_like, may_be_the_original

_K = TypeVar("_K")

_GOOD_FOR = 7 * 86400.0
_MOST_PLACES = 24
_MOST_LINKS = 300
_REMEMBERED = 200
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


@dataclass
class Site:
    places: dict[str, Place] = field(default_factory=dict)  # by their first made-up address
    pages: int = 0
    probes: int = 0
    alive_at: float = 0.0  # when the latest request left that gave a page too long to be a notice
    _first_with: OrderedDict[int, int] = field(default_factory=OrderedDict)
    _names: OrderedDict[str, int | None] = field(default_factory=OrderedDict)

    @classmethod
    def from_lore(cls, lore: dict[str, Any] | None, now: float) -> "Site":
        return cls(
            {
                url: Place(place["at"], [Answer(**answer) for answer in place["answers"]], place["trusted"])
                for url, place in (lore or {}).items()
                if now < place["at"] + _GOOD_FOR
            }
        )

    def as_lore(self) -> dict[str, Any]:
        return {url: asdict(place) for url, place in self.places.items()}

    def repeats(self, url: str, content: str) -> bool:
        """Note a page's text or a redirect's target. True if another address had it first."""
        first = self._first_with.setdefault(hash(content), hash(url))
        _trim(self._first_with)
        return first != hash(url)

    def note_name(self, made_up: str, page: Answer) -> None:
        name = hash((page.title, page.heading))
        if self._names.setdefault(made_up, name) != name:
            self._names[made_up] = None
        _trim(self._names)

    def has_varied_pages(self, made_up: str) -> bool:
        """Whether the part of an address that is made up has been seen to choose among pages."""
        return self._names.get(made_up, 0) is None

    def is_worth_a_probe(self, cause: Cause) -> bool:
        if cause is Cause.NONE or self.probes >= _FIRST_PROBES + self.pages // _PAGES_A_PROBE:
            return False
        honest = all(place.is_honest for place in self.places.values())
        return cause is Cause.STRONG or len(self.places) < (_HONEST_PLACES if honest else _PLACES)

    def learn(self, made_up: str, answer: Answer, now: float) -> None:
        text = answer.text if answer.is_page and answer.size <= LONGEST else ""
        kept = replace(
            answer, title=answer.title[:SHORT], text=text, links=answer.links[:_MOST_LINKS] if text else ()
        )
        self.places.setdefault(made_up, Place(now, [])).answers.append(kept)
        if len(self.places) > _MOST_PLACES:
            del self.places[min(self.places, key=lambda url: (self.places[url].trusted, self.places[url].at))]

    def knows_as_notice(self, page: Answer) -> bool:
        return any(place.trusted and is_notice_of(place, page) for place in self.places.values())

    def sends_lost_to(self, url: str) -> bool:
        """Whether made-up addresses redirect to this one, and not for being other spellings of it."""
        return any(
            _leads_to(place.answers[0], url)
            and (siblings.is_home(url) or not siblings.sibling_of(made_up).may_be_real)
            for made_up, place in self.places.items()
        )

    def shows_errors_at(self, url: str) -> bool:
        """A home page or a section's index may take in the lost, and is a page all the same."""
        return self.sends_lost_to(url) and not any(
            siblings.stands_above(url, made_up) for made_up in self.places
        )


def is_notice_of(place: Place, page: Answer) -> bool:
    return is_like(page, place.answers) and not may_be_the_original(page, place.answers[0])


def _leads_to(made_up: Answer, target: str) -> bool:
    """A query that names the address that was asked for makes no other target."""
    if made_up.target and siblings.returns_to(made_up.target, made_up.url):
        return siblings.without_query(made_up.target) == siblings.without_query(target)
    return made_up.target == target


def cause_to_probe(page: Answer, *, repeats: bool) -> Cause:
    looks_like_one = page.size <= SHORT or page.says_back_soon
    return Cause.STRONG if page.says_missing else Cause(looks_like_one + repeats)


def _trim(latest: OrderedDict[_K, Any]) -> None:
    if len(latest) > _REMEMBERED:
        latest.popitem(last=False)
