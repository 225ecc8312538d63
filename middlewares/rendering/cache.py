"""What one page has fetched, and the next need not."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

from cachetools import LRUCache
from scrapy import Request
from scrapy.extensions.httpcache import parse_cachecontrol, rfc1123_to_epoch
from scrapy.http import Response

from scrapy_forager.browser.messages import Resource
from scrapy_forager.model.reasons import Reason

_MOST_BYTES = 64 * 2**20
_BYTES_AN_ENTRY = 4096  # its key and headers
_VALIDATORS = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}


@dataclass(frozen=True, slots=True)
class Outcome:
    resource: Resource | None = None
    failure: Reason | None = None
    refusal: Reason | None = None
    good_until: float = 0.0

    def conditions(self) -> dict[str, str]:
        """The headers that ask whether it has changed."""
        headers = self.resource.headers if self.resource and self.resource.status == 200 else ()
        return {_VALIDATORS[name.lower()]: value for name, value in headers if name.lower() in _VALIDATORS}


class Outcomes(LRUCache[Hashable, Outcome]):
    def __init__(self, most_bytes: int = _MOST_BYTES) -> None:
        super().__init__(most_bytes, _size_of)

    def keep(self, key: Hashable, outcome: Outcome) -> None:
        if resource := outcome.resource:  # a cookie is set once, and may since have been set anew
            headers = [pair for pair in resource.headers if pair[0].lower() != "set-cookie"]
            outcome = replace(outcome, resource=replace(resource, headers=headers))
        if _size_of(outcome) <= self.maxsize:
            self[key] = outcome


def _size_of(outcome: Outcome) -> int:
    if (resource := outcome.resource) is None:
        return _BYTES_AN_ENTRY
    return _BYTES_AN_ENTRY + len(resource.body) + sum(len(value) for _, value in resource.headers)


def freshness(request: Request, response: Response, now: float) -> float:
    """The seconds for which an answer says that it may be used again. Nothing is guessed."""
    headers = response.headers
    asked = parse_cachecontrol(b",".join(request.headers.getlist("Cache-Control")))
    control = parse_cachecontrol(b",".join(headers.getlist("Cache-Control")))
    varies = b",".join(headers.getlist("Vary")).lower()
    if asked or control.keys() & {b"no-store", b"no-cache"}:
        return 0
    if any(name in varies for name in (b"*", b"cookie", b"referer")):
        return 0
    if b"max-age" in control:
        life = _seconds(control[b"max-age"])
    else:
        life = (rfc1123_to_epoch(headers.get("Expires")) or 0) - (
            rfc1123_to_epoch(headers.get("Date")) or now
        )
    return life - _seconds(headers.get("Age"))


def _seconds(value: bytes | None) -> float:
    return int(value[:9]) if value and value.isdigit() else 0
