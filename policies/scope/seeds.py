"""A seed, and its URL as users write it."""

import re
from typing import NamedTuple

from scrapy_forager.errors import ForagerError
from scrapy_forager.pages.urls import absolute, host_of, without_section

_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?!\d+(?:/|$))", re.IGNORECASE)
URL_START = re.compile(r"https?://|www\.", re.IGNORECASE)
_JOINT = re.compile(rf"\s*[,;|]+\s*(?={URL_START.pattern})", re.IGNORECASE)
_BARE_HOST = r"(?:(?:[a-z\d-]+\.)+[a-z]{2,}|(?:\d+\.){3}\d+|localhost)(?::\d+)?"
# A file's name looks like a host too, but it has no slash after it, and no folder's name starts with a comma.
_JOINT_IN_PATH = re.compile(rf"[,;]\s*(?={_BARE_HOST}/)|(?<=/)[,;]\s*(?={_BARE_HOST}(?:[,;]|$))", re.I)
_URL_AS_VALUE = re.compile(rf"=(?:{URL_START.pattern})[^&]*$", re.IGNORECASE)
_HOST_NAME = re.compile(r"[\w.-]+|[\da-f:.]+")
_CREDENTIALS = re.compile(r"[^/\s]*@|(?<=\w):(?!//|\d+\b)\S+")
# The URL parser would make an address of two URLs, a mail address, a date or an amount.
_NO_URL = re.compile(r"\ufffd|[\r\n]|\s(?:https?://|www\.)|^[^:/]*@|^(?!(?:\d+\.){3}\d+$)[\d.]+$", re.I)


class Seed(NamedTuple):
    """None is what a list does not speak of. An empty cell under a header gives 0 or "": the default."""

    url: str
    priority: int | None = None
    scope: str | None = None
    login: str | None = None  # the name of an environment variable


def seed_url(text: str, where: str = "The seed") -> str:
    if url := as_url(text):
        return url
    raise ForagerError(f"{where}, {shown(text)!r}, is not an http or https URL.")


def split_urls(text: str) -> list[str]:
    """A URL can hold a comma, so that ends it only after a bare host or before what begins as a URL does."""
    parts, start = [], 0
    for joint in _JOINT.finditer(text):
        if not _URL_AS_VALUE.search(text, start, joint.start()):  # as in ?compare=http://a,http://b
            parts.append(text[start : joint.start()])
            start = joint.end()
    parts.append(text[start:])
    return [url for part in parts for piece in _split_paths(part) for url in _split_hosts(piece)]


def _split_paths(text: str) -> list[str]:
    paths, mark, query = text.partition("?")
    parts = _JOINT_IN_PATH.split(paths)
    return [*parts[:-1], parts[-1] + mark + query]


def _split_hosts(text: str) -> list[str]:
    hosts, slash, path = text.partition("/")
    parts = re.split(r"\s*[,;]\s*", hosts)
    parts[-1] += slash + path
    return parts if len(parts) > 1 and all(map(as_url, parts)) else [text]


def as_url(text: str) -> str | None:
    if _SCHEME.match(text):
        url = absolute(text)
    else:
        # As browsers do with what is typed. A lone word, though, is more likely a slip than a host.
        url = absolute(f"http://{text}")
        url = url if url and ("." in host_of(url) or ":" in text or host_of(url) == "localhost") else None
    if url is None or not _HOST_NAME.fullmatch(host_of(url)) or _NO_URL.search(text):
        return None
    return without_section(url)


def shown(text: str) -> str:
    """For a message: short, and without what could be a password."""
    return _CREDENTIALS.sub("", text)[:200]
