"""Addresses: resolving them as browsers do, and naming the page, host and site behind one.

An address is fetched as it was written. Its key only decides whether two addresses are one page.
A fragment that begins with `/` or `!` is a route: a page that the document's scripts build.
"""

import re
from contextlib import suppress
from functools import cache, lru_cache
from hashlib import blake2b
from ipaddress import ip_address
from typing import TYPE_CHECKING
from urllib.parse import quote

from ada_url import join_url, normalize_url

if TYPE_CHECKING:
    from tldextract import TLDExtract

_WEB_SCHEMES = ("http://", "https://")
_NO_PAGES = ("javascript:", "mailto:", "tel:")
_AUTHORITY = re.compile(r"([^:/?#]+://)(?:[^/?#]*@)?((\[[^\]]*\]|[^:/?#]*)[^/?#]*)")
# What the parser would leave as it is: no IDN or odd number for a host, no dot segment, nothing to escape.
# Such addresses are put together here, since a call of the parser costs more and gives up the GIL.
_OCTET = r"(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
_ORIGIN = (
    rf"https?://(?:(?:(?!xn--)[a-z0-9-]++\.)*+(?!xn--)[a-z][a-z0-9-]*+|(?:{_OCTET}\.){{3}}{_OCTET})"
    r"(?::(?:[1-9]\d{3}|[1-5]\d{4}|6[0-4]\d{3}))?"
)
_SEGMENT = r"(?!\.|%2[Ee])[\w.,+~%=()!@-]*+"
_PATH = rf"{_SEGMENT}(?:/{_SEGMENT})*+(?:\?[\w.,+~%=()!&/:;@\[\]-]*+)?"
_PLAIN = re.compile(f"{_ORIGIN}/{_PATH}", re.ASCII)
_PLAIN_REFERENCE = re.compile(
    rf"(?:(?P<steps>(?:\.\./)++)|(?P<origin>{_ORIGIN}/)|(?P<root>/)|(?=[^?]))(?!/){_PATH}", re.ASCII
)
_DIRECTORY = re.compile(r"(https?://[^/?#\\]+)/(?:[^?#]*/)?")
# Any other reference (empty, a bare query, `http:?page=2`) may depend on the page's own file name.
_HAS_PATH = re.compile(r"https?://|//\w|[\w./%~-]+(?:\?|$)")
_ROUTE = re.compile(r"(?!(?:/|!/?)\??(?:#|$))[/!][^#]*")  # an empty one is the document itself
_MAX_CACHED_LENGTH = 500
_ESCAPE = re.compile(r"%[0-9A-Fa-f]{2}")
_UNRESERVED = re.compile(r"[A-Za-z0-9._~-]")
_QUERY = re.compile(r"\?[^#]*")
_CHARACTER_REFERENCE = re.compile(r"&#(\d+);")
# The URL parser escapes, trims or drops these as it sees fit.
_LEFT_TO_PARSER = "\t\n\r" + "".join(map(chr, range(0x20, 0x7F)))


def absolute(href: str, base: str | None = None) -> str | None:
    """The http(s) URL that a browser makes of `href`; None for anything else."""
    if base is None and _PLAIN.fullmatch(href):
        return href
    try:
        url: str = normalize_url(href) if base is None else join_url(base, href)
    except ValueError:
        return None
    return url if url.startswith(_WEB_SCHEMES) else None


def resolve(href: str, base: str | None = None, encoding: str = "utf-8") -> str | None:
    """The address to fetch for a link on a page in `encoding`: no section and no credentials."""
    href, mark, fragment = href.partition("#")
    # The mark keeps a space before it from being trimmed.
    url = absolute(as_sent(href, encoding) + mark + fragment, base)
    return url and without_credentials(without_section(url))


def without_section(url: str) -> str:
    """An address or a reference, with no more of its fragment than a route."""
    document, _, fragment = url.partition("#")
    return f"{document}#{route[0]}" if fragment and (route := _ROUTE.match(fragment)) else document


def without_route(url: str) -> str:
    """The address of the document, which is all that a server is asked for."""
    return url.partition("#")[0]


def route_as_path(url: str) -> str:
    """`/app?a=1#/b?c=2` as `/app/b?a=1&c=2`, for the rules that read what a path and a query say."""
    if "#" not in url:
        return url
    document, _, route = without_section(url).partition("#")
    if not route:
        return document
    path, _, query = document.partition("?")
    steps, _, own = route.removeprefix("!").removeprefix("/").partition("?")
    query = "&".join(filter(None, (query, own)))
    return f"{path.removesuffix('/')}/{steps}{'?' * bool(query)}{query}"


def split_query(url: str) -> tuple[str, str]:
    """An address up to the page's own query, and that query. Where there is a route, it is the route's."""
    at = url.find("?", url.find("#") + 1)
    return (url, "") if at < 0 else (url[:at], url[at + 1 :])


class Resolver:
    """`resolve` for the many links of one page."""

    def __init__(self, base: str, encoding: str) -> None:
        self._base, self._encoding = base, encoding
        self._address = without_route(resolve(base) or "") or None
        directory = _DIRECTORY.match(self._address or "")
        self._directory, self._origin = (directory[0], directory[1]) if directory else ("", "")

    def resolve(self, href: str) -> str | None:
        if not (directory := self._directory):
            return _resolve_leniently(href, self._base, self._encoding)
        if plain := _PLAIN_REFERENCE.fullmatch(href):
            start = plain.lastgroup
            if start is None:
                return directory + href
            if start == "steps":
                length, origin = plain.end(start), self._origin
                above = directory[len(origin) :].rsplit("/", length // 3 + 1)[0]
                return f"{origin}{above}/{href[length:]}"
            return self._origin + href if start == "root" else href
        if not href:
            return self._address
        if href.startswith(_NO_PAGES):
            return None
        # The pages of one directory share most of their links, and so their entries in the cache.
        if len(href) + len(directory) <= _MAX_CACHED_LENGTH and _HAS_PATH.match(href):
            return _resolve_cached(href, directory, self._encoding)
        return _resolve_leniently(href, self._base, self._encoding)


def _resolve_leniently(href: str, base: str, encoding: str) -> str | None:
    try:
        return resolve(href, base, encoding)
    except (LookupError, UnicodeError):
        return resolve(href, base)


_resolve_cached = lru_cache(maxsize=4096)(_resolve_leniently)


def as_sent(href: str, encoding: str) -> str:
    """Browsers send a query in the encoding of the page, and a path always in UTF-8."""
    if href.isascii() or encoding.lower().startswith("utf"):
        return href
    return _QUERY.sub(lambda query: _encode_query(query[0], encoding), href, count=1)


def _encode_query(query: str, encoding: str) -> str:
    """A character that the encoding lacks is sent as an escaped character reference."""
    return _CHARACTER_REFERENCE.sub(
        r"%26%23\1%3B", quote(query, _LEFT_TO_PARSER, encoding, "xmlcharrefreplace")
    )


def without_credentials(url: str) -> str:
    return _AUTHORITY.sub(r"\1\2", url, count=1) if "@" in url and _AUTHORITY.match(url) else url


def origin_of(url: str) -> str:
    """Scheme, host and port, as in `https://example.com:8443`."""
    match = _AUTHORITY.match(url)
    return (match[1] + match[2]).lower() if match else ""


@lru_cache(maxsize=256)  # every middleware asks
def host_of(url: str) -> str:
    match = _AUTHORITY.match(url)
    return match[3].strip("[]").removesuffix(".").lower() if match else ""


@lru_cache(maxsize=16384)
def domain_of(host: str) -> str:
    """The part of a host name that has one owner: `example.co.uk` for `www.example.co.uk`."""
    if host[-1:].isdigit() or ":" in host:
        with suppress(ValueError):
            return str(ip_address(host))
    return _suffixes()(host).top_domain_under_public_suffix or ".".join(host.split(".")[-2:])


def site_of(url: str) -> str:
    """What tells one publisher from another: the domain, and the port where one is named."""
    port = origin_of(url).rpartition(":")[2]
    return f"{domain_of(host_of(url))}:{port}" if port.isdigit() else domain_of(host_of(url))


@cache
def _suffixes() -> "TLDExtract":
    from tldextract import TLDExtract  # slow to import, and a parsing process seldom needs it

    return TLDExtract(suffix_list_urls=(), cache_dir=None, include_psl_private_domains=True)


def normalise(url: str) -> str:
    """One spelling for all the ways of writing an address that mean the same to any server."""
    if not _PLAIN.fullmatch(url):
        url = resolve(url) or url
    if "%" in url:
        url = _ESCAPE.sub(_normalise_escape, url)
    if "?" not in url:
        return url
    return without_section("#".join(map(_sort_query, url.split("#")))) if "#" in url else _sort_query(url)


def _sort_query(url: str) -> str:
    path, _, query = url.partition("?")
    # Sorting by name alone keeps the order of a repeated parameter, which can matter.
    parameters = sorted(filter(None, query.split("&")), key=lambda pair: pair.partition("=")[0])
    return f"{path}?{'&'.join(parameters)}" if parameters else path


def _normalise_escape(escape: re.Match[str]) -> str:
    character = chr(int(escape[0][1:], 16))
    # After a stray percent sign, a decoded character could complete a new escape.
    after_stray = "%" in escape.string[max(escape.start() - 2, 0) : escape.start()]
    return character if _UNRESERVED.match(character) and not after_stray else escape[0].upper()


@lru_cache(maxsize=16384)
def url_key(url: str) -> int:
    """The number under which the store knows a page."""
    return key_of(normalise(url).encode(errors="surrogatepass"))


def document_key(url: str) -> int:
    """The key without the route, for what a server answers and for the spiders that know no routes."""
    return url_key(without_route(url))


def key_of(data: bytes) -> int:
    """A signed 64-bit digest. Among ten million, two collide with a chance of three in a million."""
    return int.from_bytes(blake2b(data, digest_size=8).digest(), "big", signed=True)
