"""Made-up addresses, which show what a site says when it has no page, and what real ones hint at."""

import re
from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import SplitResult, unquote_plus, urlsplit

from scrapy_forager.pages.urls import host_of, key_of, origin_of, route_as_path, split_query, without_section

_WORD, _NUMBER = "\0", "\1"
_DIGITS = re.compile(r"\d{1,9}")
_ESCAPE = re.compile(r"%[0-9a-fA-F]{2}")
_EXTENSION = re.compile(r"\.(?:[sx]?html?|php|aspx?|jsp|cfm|cgi)$")
_INDEX = re.compile(r"(?<=/)(?:index|default|home)(?:\.\w+)?/?$", re.IGNORECASE)
_ERROR_PAGE = re.compile(
    r"(?:/[a-z]{2})?/(?:errors?[-_/]?)?(?:404|410|error|(?:page[-_]?)?not[-_]?found)(?:\.\w+)?/?$", re.I
)
_HOME = re.compile(r"/?|/[a-z]{2}(?:[-_][a-zA-Z]{2})?/")  # or that of one language
_SIGN_IN_PAGE = re.compile(r"/(?:log|sign)[-_]?(?:in|on)(?:\.\w+)?/?$", re.IGNORECASE)


class Sibling(NamedTuple):
    url: str  # the same for all the addresses of one directory and shape
    # Whether what is left of the address may name a page by itself, as in `/p/abc/any-slug` or `/a?ref=any`.
    may_be_real: bool


def sibling_of(url: str) -> Sibling:
    """Replace the name, or else the query's values, and whatever in the path may be an id.

    A query with a number is left out: that may be a page size, and a made-up one can bring a server down.
    """
    origin = _root_of(url)
    written, _, query = without_section(url)[len(origin) :].partition("?")
    if _DIGITS.search(_ESCAPE.sub("", query)):
        query = ""
    *folders, name = written.strip("/").split("/")
    extension = found[0] if (found := _EXTENSION.search(name)) else ""
    name = name.removesuffix(extension)
    path = [_blank(folder) if _DIGITS.search(folder) else folder for folder in folders]
    path.append(name if query and not _DIGITS.search(name) else _blank(name))
    shape = "/" + "/".join(path) + extension + "/" * bool(name and written.endswith("/"))
    if query:
        pairs = (pair.partition("=") for pair in query.split("&"))
        shape += "?" + "&".join(
            sorted(f"{key}={_blank(value)}" if mark else _blank(key) for key, mark, value in pairs)
        )
    has_id = path != [*folders, name] if query else path[:-1] != folders
    return Sibling(_fill(origin + shape), not has_id and (bool(query) or len(folders) > 1))


def without_id(url: str) -> Sibling | None:
    """If a query has a number, the same script with a made-up word for a query, which so names nothing."""
    script, query = split_query(without_section(url))
    return Sibling(_fill(f"{script}?{_WORD}"), True) if _DIGITS.search(_ESCAPE.sub("", query)) else None


def another(made_up: str, number: int) -> str:
    """The same address with other made-up parts. Number 0 is the address itself."""
    for old, new in zip(_fillers(made_up, 0), _fillers(made_up, number), strict=True):
        made_up = made_up.replace(old, new)
    return made_up


def top_sibling(url: str) -> str:
    return _fill(f"{_root_of(url)}/{_WORD}")


def _root_of(url: str) -> str:
    """What stands before the path. Beside a route, it is a route that is made up."""
    document, mark, route = without_section(url).partition("#")
    return document + mark + "!" * route.startswith("!") if route else origin_of(url)


def _parts(url: str) -> SplitResult:
    return urlsplit(route_as_path(url))


def _blank(part: str) -> str:
    return _NUMBER if part.isdigit() else _WORD


@lru_cache(maxsize=1024)
def _fill(shape: str) -> str:
    word, number = _fillers(shape, 0)
    return shape.replace(_WORD, word).replace(_NUMBER, number)


def _fillers(url: str, number: int) -> tuple[str, str]:
    digits = str(abs(key_of(f"{host_of(url)} {number}".encode()))).zfill(12)[-12:]
    # Nine digits still fit the integer column that a site looks them up in.
    return digits.translate(str.maketrans("0123456789", "bdfgkqvwxz")), f"9{digits[:8]}"


def is_home(url: str) -> bool:
    parts = _parts(url)
    return bool(_HOME.fullmatch(_INDEX.sub("", parts.path))) and not parts.query


def stands_above(url: str, other: str) -> bool:
    """Whether `url` is the index of a section that `other` is in, or `other` without its query."""
    parts, below = _parts(url), _parts(other)
    section = _EXTENSION.sub("", _INDEX.sub("", parts.path)).rstrip("/")
    return not parts.query and re.match(rf"{re.escape(section)}(?:[/.]|$)", below.path) is not None


def has_neighbour(url: str, links: Collection[str]) -> bool:
    """Whether a link leads to the next or the last page in a numbered series."""
    return any(
        f"{url[: number.start()]}{int(number[0]) + step:0{width}}{url[number.end() :]}" in links
        for number in _DIGITS.finditer(url, len(origin_of(url)))
        for step in (-1, 1)
        for width in {1, len(number[0])}
    )


def may_be_dead_end(url: str, target: str) -> bool:
    """Not a redirect from a home page, to another site, or to another spelling of the address."""
    hosts = {host_of(address).removeprefix("www.") for address in (url, target)}
    paths = {_parts(address).path.strip("/") for address in (url, target)}
    return len(hosts) == 1 and len(paths) > 1 and not is_home(url)


def keeps_name(target: str, url: str) -> bool:
    """Whether a redirect leads to another spelling of an address, or takes its last part to a new place."""
    old, new = _parts(url), _parts(target)
    name = _EXTENSION.sub("", old.path.rstrip("/").rpartition("/")[2])
    if name:
        return name in _EXTENSION.sub("", new.path).split("/")
    return new.path == old.path and host_of(url).removeprefix("www.") == host_of(target).removeprefix("www.")


def without_query(url: str) -> str:
    return route_as_path(url).partition("?")[0]


def names_error(url: str) -> bool:
    return bool(_ERROR_PAGE.fullmatch(_parts(url).path))


def names_sign_in(url: str) -> bool:
    return bool(_SIGN_IN_PAGE.search(_parts(url).path))


def returns_to(target: str, url: str) -> bool:
    """Whether a redirect takes the address along in its query, as one to a sign-in page does."""
    return _parts(url).path in unquote_plus(_parts(target).query)


def names_content(url: str) -> bool:
    """Whether an address looks like an article's, and not like `/start`, a second name for the home page."""
    path = _INDEX.sub("", _parts(url).path).strip("/")
    return bool(re.search(r"[/\d_-]", path)) and not re.fullmatch(r"[a-z]{2}[-_][a-zA-Z]{2}", path)
