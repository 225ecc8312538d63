"""Addresses: resolving them as browsers do, and naming the page, host and site behind one.

An address is fetched as it was written. Its key only decides whether two addresses are one page.
"""

import re
from contextlib import suppress
from functools import cache, lru_cache
from hashlib import blake2b
from ipaddress import ip_address
from urllib.parse import quote

from ada_url import join_url, normalize_url
from tldextract import TLDExtract

_WEB_SCHEMES = ("http://", "https://")
_AUTHORITY = re.compile(r"([^:/?#]+://)(?:[^/?#]*@)?((\[[^\]]*\]|[^:/?#]*)[^/?#]*)")
# An address that the parser would leave as it is: no IDN or number for a host, no dot segment, no escape.
_PLAIN = re.compile(
    r"(?P<origin>https?://(?:(?!xn--)[a-z0-9-]++\.)*+(?!xn--)[a-z][a-z0-9-]*+(?::(?P<port>[1-9][0-9]{3,4}))?)"
    r"(?:/(?!\.)[\w.,+~-]*+)++(?:\?[\w.,+~=&/%-]*+)?",
    re.ASCII,
)
_ESCAPE = re.compile(r"%[0-9A-Fa-f]{2}")
_UNRESERVED = re.compile(r"[A-Za-z0-9._~-]")
_QUERY = re.compile(r"\?[^#]*")
_CHARACTER_REFERENCE = re.compile(r"&#(\d+);")
# The URL parser escapes, trims or drops these as it sees fit.
_LEFT_TO_PARSER = "\t\n\r" + "".join(map(chr, range(0x20, 0x7F)))


def absolute(href: str, base: str | None = None) -> str | None:
    """The http(s) URL that a browser makes of `href`; None for anything else."""
    # Each call of the parser gives up the GIL, and beside a busy store may wait 5 ms to get it back.
    if (plain := _PLAIN.fullmatch(_put_together(href, base))) and int(plain["port"] or 0) < 2**16:
        return plain[0]
    try:
        url: str = normalize_url(href) if base is None else join_url(base, href)
    except ValueError:
        return None
    return url if url.startswith(_WEB_SCHEMES) else None


def _put_together(href: str, base: str | None) -> str:
    """What `href` leads to, provided that the result is plain; empty where that takes the parser."""
    if base is None:
        return href
    directory = _PLAIN.fullmatch(base) if base.endswith("/") and "?" not in base else None
    if directory is None or int(directory["port"] or 0) >= 2**16:
        return ""
    if href.startswith(_WEB_SCHEMES):
        return href
    if href.startswith("/"):
        return "" if href.startswith("//") else directory["origin"] + href
    return "" if ":" in href else base + href


def resolve(href: str, base: str | None = None, encoding: str = "utf-8") -> str | None:
    """The address to fetch for a link on a page in `encoding`: no fragment and no credentials."""
    href, mark, _ = href.partition("#")
    # The mark keeps a space before it from being trimmed.
    url = absolute(as_sent(href, encoding) + mark, base)
    return url and without_credentials(url.removesuffix("#"))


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
def _suffixes() -> TLDExtract:
    return TLDExtract(suffix_list_urls=(), cache_dir=None, include_psl_private_domains=True)


def normalise(url: str) -> str:
    """One spelling for all the ways of writing an address that mean the same to any server."""
    url = resolve(url) or url
    if "%" in url:
        url = _ESCAPE.sub(_normalise_escape, url)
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


def key_of(data: bytes) -> int:
    """A signed 64-bit digest. Among ten million, two collide with a chance of three in a million."""
    return int.from_bytes(blake2b(data, digest_size=8).digest(), "big", signed=True)
