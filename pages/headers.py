"""Response headers with a grammar of their own: Location, Link (RFC 8288) and Retry-After (RFC 9110)."""

import re
from collections.abc import Iterable
from datetime import UTC
from email.utils import parsedate_to_datetime
from urllib.parse import quote

from scrapy_forager.pages.urls import absolute, resolve

_QUOTED = r'"(?:[^"\\]|\\.)*+"?'
_LINK = re.compile(rf'<([^<>]*+)>((?:{_QUOTED}|[^",])*+)')
_PARAMETER = re.compile(rf';\s*+([^\s=;"]++)\s*+(?:=\s*+({_QUOTED}|[^;]*))?')
# Longer numbers are no honest request, and would overflow a float.
_SECONDS = re.compile(r"[0-9]{1,20}(?:\.[0-9]+)?")
_ASCII = bytes(range(128))


def location_in(value: bytes, url: str) -> str | None:
    """Where a browser goes for the Location of the response from `url`. It escapes raw bytes as they are."""
    target = absolute(quote(value, _ASCII), url)
    _, mark, fragment = url.partition("#")
    return target + mark + fragment if target and "#" not in target else target


def canonical_in(link_headers: Iterable[str], url: str) -> str | None:
    """The first address that the Link headers of the response from `url` name as canonical."""
    for header in link_headers:
        for target, rest in _LINK.findall(header):
            # Of a repeated parameter, the first counts.
            parameters = {name.lower(): value.strip('" ') for name, value in _PARAMETER.findall(rest)[::-1]}
            # An anchor makes the link a statement about another resource.
            about_this_page = resolve(parameters.get("anchor", ""), url) == resolve(url)
            is_canonical = "canonical" in parameters.get("rel", "").lower().split()
            if is_canonical and about_this_page and (canonical := resolve(target, url)):
                return canonical
    return None


def retry_after(value: str, *, now: float, date: str | None = None) -> float | None:
    """The seconds that a Retry-After value asks us to wait; None if it is malformed.

    `date` is the response's Date header. Counting from it cancels the error of the server's clock.
    """
    if _SECONDS.fullmatch(value.strip()):
        return float(value)
    until = _timestamp(value)
    if until is None:
        return None
    sent = _timestamp(date) if date else None
    return max(until - (now if sent is None else sent), 0.0)


def _timestamp(http_date: str) -> float | None:
    try:
        moment = parsedate_to_datetime(http_date)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None
