"""What addresses that come from one template have in common."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import NamedTuple

from scrapy_forager.pages.aliases import Parameters, split
from scrapy_forager.pages.urls import domain_of, host_of, origin_of, route_as_path, site_of, without_section

_NUMBER = re.compile(r"\d+")
_WORD = re.compile(r"[a-z_-]{1,24}(?:\.[a-z]+)?", re.IGNORECASE)
_NUMBERED = re.compile(r"[a-z]*[-_]?#(?:[-_.]#)*(?:\.[a-z]+)?", re.IGNORECASE)
_SCRIPT = re.compile(r"\w+\.(?:php\d?|aspx?|jsp|cgi|do|action|pl|cfm)", re.IGNORECASE)
_NUMERIC_PAIR = re.compile(r"[^=]*=[\d.:/-]+")
_DATED = re.compile(r"[/=](?:19|20)\d\d(?:[-/]?[01]?\d(?:[-/]?[0-3]?\d)?/?(?:$|&)|&|$)")
_MONTHLY = re.compile(r"[^#]*#(?:[-/]|&\w+=)#[^#]*")  # two numbers in a pattern's name
_PAGE_NUMBER = re.compile(r"/(?:page|p)[-_/]?\d+$")
_NAMESPACE = re.compile(r"([^\W\d]{2,24})(?::|%3A)(?![_+/]|%2[0F])", re.IGNORECASE)  # as `Talk:` in a wiki
_VIEW = re.compile(r"[a-z][a-z_-]{0,23}", re.IGNORECASE)
_NAMED_FOLDERS, _MOST_NAMED_PARAMETERS = 3, 4
_SEGMENTS = 8


class Pattern(NamedTuple):
    site: str
    name: str  # as `*.example.com/news/#/*?page=#`
    family: str  # its top folders and its kind of query, as `example.com/news/...?page=#`
    shape: str  # of the path alone, with the whole host
    script: str  # the path's last segment, if it could be the name of a program
    is_paged: bool  # whether it could be one of a listing's numbered pages
    is_dated: bool  # whether it could be a calendar's month or day
    is_open_ended: bool  # whether a program could make any number of its kind: dates, queries, subdomains
    is_view: bool  # whether its path names a page, and its query a way to show it, such as a revision
    is_filtered: bool = False  # whether it narrows or sorts a listing, as only its site can show

    @property
    def has_query(self) -> bool:
        return "?" in self.name

    @property
    def is_monthly(self) -> bool:
        return self.is_dated and bool(_MONTHLY.fullmatch(self.name))


@lru_cache(maxsize=8192)
def pattern_of(url: str) -> Pattern:
    if "#" in url:  # a route has the shape of a path, but what is learned of it says nothing of paths
        pattern = pattern_of(route_as_path(url))
        mark = "routes of " * ("#" in without_section(url))
        name, family, shape = (mark + part for part in (pattern.name, pattern.family, pattern.shape))
        return pattern._replace(name=name, family=family, shape=shape)
    base, parameters = split(url)
    origin = origin_of(base)
    site, host, hosts = _names_of(origin)
    *folders, last = base[len(origin) + 1 :].removesuffix("/").split("/")[:_SEGMENTS]
    path = _folder_shape(*folders)
    shape = f"{path}/{_shape(last, named=bool(_SCRIPT.fullmatch(last)))}"
    script = last if _WORD.fullmatch(last) else ""
    query, is_faceted = _query_shape(parameters) if parameters else ("", False)
    is_view = bool(folders) and "*" in query and not _SCRIPT.fullmatch(last)
    is_program = query and script and not (is_view and len(folders) > 1)
    name = hosts + (f"{path}/{script}" if is_program else shape) + query
    is_dated = bool(_DATED.search(url, len(origin)))
    is_open_ended = is_dated or bool(query) or (hosts.startswith("*") and shape == "/")
    is_paged = "#" in name and not is_faceted
    top = _folder_shape(*folders[: 2 if query or len(folders) == _NAMED_FOLDERS else 1])
    family = f"{hosts}{top}/...{'?*' if is_view else query}"
    return Pattern(site, name, family, host + shape, script, is_paged, is_dated, is_open_ended, is_view)


def words_in(url: str) -> dict[str, str]:
    """The parameters whose value is a word, and so may choose a view of a page, as `action=edit` does."""
    values = ((name, pair.partition("=")[2]) for name, pair in split(url)[1].items())
    return {name[:24]: value for name, value in values if _VIEW.fullmatch(value)}


def with_values(url: str, views: Collection[str]) -> str:
    """The name of an address's pattern, with each parameter named, and the values of those in `views`."""
    name, parameters = pattern_of(url).name, split(url)[1]
    if len(parameters) > _MOST_NAMED_PARAMETERS:
        return name
    pairs = (pair if key in views else _pair_shape(key, pair) for key, pair in parameters.items())
    return f"{name.partition('?')[0]}?{'&'.join(pairs)}"


def _pair_shape(name: str, pair: str) -> str:
    if _NUMERIC_PAIR.fullmatch(pair):
        return _NUMBER.sub("#", pair)[:32]
    return f"{name[:24]}={_any(pair.partition('=')[2])}"


def _any(name: str) -> str:
    return f"{namespace[1]}:*" if (namespace := _NAMESPACE.match(name)) else "*"


@lru_cache(maxsize=1024)
def _names_of(origin: str) -> tuple[str, str, str]:
    """Its site, its host, and the hosts that share its patterns."""
    host = host_of(origin)
    domain = domain_of(host)
    return site_of(origin), host, domain if host.removeprefix("www.") == domain else f"*.{domain}"


@lru_cache(maxsize=1024)
def _folder_shape(*folders: str) -> str:
    return "".join(f"/{_shape(name, named=at < _NAMED_FOLDERS)}" for at, name in enumerate(folders))


def _query_shape(parameters: Parameters) -> tuple[str, bool]:
    """And whether it has several facets. Those combine in more ways than could be judged one by one."""
    numeric = [_NUMBER.sub("#", pair)[:32] for pair in parameters.values() if _NUMERIC_PAIR.fullmatch(pair)]
    others = [f"{name[:24]}=*" for name, pair in parameters.items() if not _NUMERIC_PAIR.fullmatch(pair)]
    is_faceted = len(others) > 1
    return "?" + "&".join(numeric[:4] + (["*"] if is_faceted else others)), is_faceted


def _shape(segment: str, *, named: bool) -> str:
    if not segment or (named and (_WORD.fullmatch(segment) or _SCRIPT.fullmatch(segment))):
        return segment
    masked = _NUMBER.sub("#", segment)
    return masked if _NUMBERED.fullmatch(masked) else _any(segment)


def narrows(url: str, other: str) -> bool:
    """Whether an address is another one, with one more path segment or parameter."""
    return _added(url, other) is not None


def is_tab_of(url: str, other: str) -> bool:
    """Whether two addresses show one named thing in two ways, as `/log/a.md` and `/tree/a.md` do."""
    ours, theirs = (split(one)[0].split("/") for one in (url, other))
    return (
        len(ours) == len(theirs)
        and ours[-1] == theirs[-1] != ""
        and sum(a != b for a, b in zip(ours, theirs, strict=True)) == 1
        and pattern_of(url).shape != pattern_of(other).shape
    )


def filters_offered(url: str, links: Iterable[str]) -> dict[str, str]:
    """What each link that narrows an address adds to it, and that part's name among the site's filters."""
    added = ((_added(link, url), link) for link in links)
    return {
        part: _filter_name(link, part) for part, link in added if part and not _NUMERIC_PAIR.fullmatch(part)
    }


def filters_in(url: str) -> list[str]:
    """The names that an address's parameters and its last path segment would have, if they were filters."""
    base, parameters = split(url)
    last = _PAGE_NUMBER.sub("", base.removesuffix("/")).rpartition("/")[2]
    return [_filter_name(url, part) for part in (last, *parameters.values())]


def _filter_name(url: str, part: str) -> str:
    section = route_as_path(url)[len(origin_of(url)) + 1 :].partition("?")[0].partition("/")[0]
    return f"{host_of(url)}/{section[:40]} {''.join(part.partition('=')[:2])[:40]}"


def _added(url: str, other: str) -> str | None:
    ours, theirs = _parts(url), _parts(other)
    return min(ours - theirs) if len(ours) == len(theirs) + 1 and theirs < ours else None


@lru_cache(maxsize=8192)
def _parts(url: str) -> frozenset[str]:
    base, parameters = split(url)
    pairs = (pair for repeated in parameters.values() for pair in repeated.split("&"))
    return frozenset(filter(None, [*base.split("/"), *pairs]))


class Repeats(NamedTuple):
    """How often an address repeats a part of itself. Numbers may, as in `/2011/11/11`."""

    exact: int  # a path segment, or a parameter with its value
    loose: int  # those, or a parameter's name


_NO_REPEATS = Repeats(1, 1)


@lru_cache(maxsize=8192)
def repeats_in(url: str) -> Repeats:
    path, _, query = route_as_path(url)[len(origin_of(url)) :].partition("?")
    segments = path.split("/")
    if not query and len(set(segments[1:])) == len(segments) - 1 and "//" not in path:
        return _NO_REPEATS
    segments = [segment for segment in segments if not segment.isdigit() and len(segment) > 1]
    pairs = list(filter(None, query.split("&")))
    exact = max(_most(segments), _most(pairs), len(max(re.findall("/+", path), default="", key=len)))
    return Repeats(exact, max(exact, _most([pair.partition("=")[0] for pair in pairs])))


def _most(parts: list[str]) -> int:
    return 1 if len(set(parts)) == len(parts) else max(Counter(parts).values())
