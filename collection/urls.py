"""The URLs that a crawl knows."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from difflib import get_close_matches

from scrapy_forager.collection.rows import Row, moment
from scrapy_forager.errors import ForagerError
from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.model.records import State, UrlRecord
from scrapy_forager.pages.aliases import without_tracking
from scrapy_forager.pages.urls import document_key, host_of, origin_of, resolve, url_key
from scrapy_forager.policies.bans import FORGOTTEN, bans_in
from scrapy_forager.policies.lifecycle import Fault, requests_made
from scrapy_forager.store.base import Store
from scrapy_forager.store.format import SPEC

STATES = [state for state in State if state is not State.UNKNOWN]
_CODES = sorted({*map(str, Code), *map(str, Fault)} - {Code.NONE})
_STATUS = re.compile(r"(?:http-)?([1-9]\d\d)", re.ASCII)
_PORT = re.compile(r"://[^/]*:(\d+)(?:/|$)")


@dataclass(frozen=True, eq=False)
class Url(Row):
    url: str
    state: State
    reason: Reason
    target: str | None  # what it redirects to, or is a copy of
    found_on: str | None
    depth: int
    last_visit: str | None
    key: int  # as `after`, it continues the list behind this row


def record_at(store: Store, text: str) -> UrlRecord:
    """The record of an address as a person types it; one in the state `unknown` if there is none."""
    # Typed without a scheme, it is whichever of the two the crawl knows.
    spellings = [text] if "://" in text else [f"https://{text}", f"http://{text}"]
    urls = list(filter(None, map(resolve, spellings)))
    if not urls:
        raise ForagerError("That is not an http or https URL.")
    plain = [*urls, *map(without_tracking, urls)]
    keys = list(map(document_key, plain))
    # Only the `forager` spider, which alone has a spec, knows routes. The crawl state may be large.
    if (routed := list(map(url_key, plain))) != keys and SPEC in store.crawl_state():
        keys = routed
    record = next(filter(None, map(store.record_for_url, keys)), None)
    if record is None:
        record = UrlRecord(urls[0], host_of(urls[0]), key=url_key(urls[0]))
        if bans_in(store.crawl_state()).cause(record.url):  # it was forgotten before the crawl met it
            record.state, record.reason = State.SKIPPED, FORGOTTEN
    return record


def known_urls(
    store: Store, state: str | None, reason: str | None, site: str | None, after: int | None
) -> Iterator[Url]:
    """Bad input is refused at once, and not at the first row."""
    states = STATES if state is None else [state_named(state)]
    code = None if reason is None else code_named(reason)
    is_on = None if site is None else on_site(site)

    def rows() -> Iterator[Url]:
        for records in store.portions(*states, after=after):
            chosen = [one for one in records if code in (None, one.reason.code) and (not is_on or is_on(one))]
            yield from url_rows(store, chosen)

    return rows()


def on_site(text: str) -> Callable[[UrlRecord], bool]:
    """A host with all hosts below it. A port counts if one is given; a scheme or a path does not."""
    typed = text.strip().lstrip("*.")
    typed = typed if "://" in typed else f"http://{typed}"
    if not (url := resolve(typed)):
        raise ForagerError("A site is a host or a domain, such as example.com.")
    host, port = host_of(url), _PORT.search(typed)

    def is_on(record: UrlRecord) -> bool:
        return f".{record.host}".endswith(f".{host}") and (not port or _port_of(record.url) == int(port[1]))

    return is_on


def _port_of(url: str) -> int:
    named = _PORT.search(origin_of(url))
    return int(named[1]) if named else 443 if url.startswith("https") else 80


def state_named(text: str) -> State:
    if (name := text.strip().lower()) not in STATES:
        raise ForagerError(f"{text!r} is no state. The states are {', '.join(STATES)}.")
    return State(name)


def code_named(text: str) -> Code:
    name = text.partition(":")[0].strip().lower()
    if status := _STATUS.fullmatch(name):
        return Code.http(int(status[1]))
    if name not in _CODES:
        near = get_close_matches(name, _CODES, 1)
        hint = f"Did you mean {near[0]}?" if near else f"The reasons are http-NNN, {', '.join(_CODES)}."
        raise ForagerError(f"{text!r} is no reason. {hint}")
    return Code(name)


def url_rows(store: Store, records: list[UrlRecord]) -> Iterator[Url]:
    related = store.records({key for one in records for key in (one.target, one.via) if key is not None})
    addresses: dict[int | None, str] = {key: other.url for key, other in related.items()}
    for one in records:
        visited = moment(max((at for at, _, _ in requests_made(one)), default=None))
        target, found_on = addresses.get(one.target), addresses.get(one.via)
        yield Url(one.url, one.state, one.reason, target, found_on, one.depth, visited, one.key)
