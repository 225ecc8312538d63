"""Whether a site still knows the crawl's user, by the pages that it has shown under the login."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from scrapy_forager.pages import wording
from scrapy_forager.pages.acts import act_in_address
from scrapy_forager.pages.parsed import ParsedPage
from scrapy_forager.policies.junk.soft404.addresses import returns_to
from scrapy_forager.policies.junk.soft404.notices import BRIEF, Answer

_MOST_WITNESSES, _MOST_IN_A_SECTION = 12, 3
_PASSWORD_FIELD = re.compile(rb"<input\b[^<>]{0,500}type\s*=\s*[\"']?password", re.IGNORECASE)
_FIRST_WORD = re.compile(r"[^\W\d_]*")


class Access(IntEnum):
    """How much of a login an answer shows. The values are stored."""

    ASKS_LOGIN = 0  # 401, a login form, or a redirect to one
    TURNED_AWAY = 1  # 403, or a temporary redirect
    ABSENT = 2
    OFFERS_LOGIN = 3  # a page, with a link or a form to log in by
    PAGE = 4
    OFFERS_LOGOUT = 5


class Witness(NamedTuple):
    """A page that was shown under the login."""

    url: str
    access: int
    anonymous: int | None = None  # its access without the login, once that has been tried

    @property
    def needs_login(self) -> bool:
        return self.anonymous is not None and self.anonymous < self.access

    @property
    def is_public(self) -> bool:
        return self.anonymous is not None and not self.needs_login

    @property
    def worth(self) -> tuple[bool, bool, int]:
        return self.needs_login, not self.is_public, self.access


def access_of_status(answer: Answer) -> Access | None:
    """None for an answer that says nothing of a login."""
    if answer.target:
        if is_for_login(answer.target) or returns_to(answer.target, answer.url):
            return Access.ASKS_LOGIN
        return Access.ABSENT if answer.is_permanent else Access.TURNED_AWAY
    by_status = {401: Access.ASKS_LOGIN, 403: Access.TURNED_AWAY, 404: Access.ABSENT, 410: Access.ABSENT}
    return by_status.get(answer.status)


def has_password_field(html: bytes) -> bool:
    return bool(_PASSWORD_FIELD.search(html))


def access_of_page(page: ParsedPage, *, asks_password: bool) -> Access:
    if any(act and act.logs_out for act in (*page.acts.values(), *map(act_in_address, page.links))):
        return Access.OFFERS_LOGOUT
    if asks_password and len(page.uncut_text) <= BRIEF:
        return Access.ASKS_LOGIN
    return Access.OFFERS_LOGIN if asks_password or any(map(is_for_login, page.links)) else Access.PAGE


def is_for_login(url: str) -> bool:
    name = unquote(urlsplit(url).path).rstrip("/").rpartition("/")[2]
    return len(wording.plain(name).split()) <= 3 and bool(wording.find(wording.LOGS_IN, [name]))


def section_of(url: str) -> str:
    return _FIRST_WORD.findall(urlsplit(url).path.lstrip("/"))[0]  # type: ignore[no-any-return]


def with_witness(witnesses: Sequence[Witness], new: Witness) -> list[Witness]:
    """The best first. They are from all over the site, since any one section may be public."""
    counts: Counter[str] = Counter()
    kept = []
    others = (one for one in witnesses if one.url != new.url)
    for witness in sorted([new, *others], key=lambda one: one.worth, reverse=True):
        counts[section := section_of(witness.url)] += 1
        if counts[section] <= _MOST_IN_A_SECTION:
            kept.append(witness)
    return kept[:_MOST_WITNESSES]


def has_died(lost: Mapping[Witness, Access]) -> bool:
    """`lost` has the witnesses that show less than they did, when no page shows that the login works.

    One page alone may have been closed to this user, edited or deleted.
    """
    doubts = 0
    for witness, now in lost.items():
        was_members = witness.needs_login or witness.access == Access.OFFERS_LOGOUT
        if now is Access.ASKS_LOGIN or (was_members and now > Access.ABSENT):
            return True
        doubts += was_members or now is not Access.ABSENT
    return doubts > 1
