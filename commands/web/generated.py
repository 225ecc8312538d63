"""A web of news sites that is the same for the same seed, together with its articles and their copies.

Nothing is stored: a page is made from its site and its number whenever it is asked for. The stories of a
site form a tree below its home page, so that all can be reached, and further links favour early stories
and large sites. Some leaves of the trees lie behind a redirect, or link to an oddity such as a reprint.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from random import Random
from zlib import crc32

from scrapy_forager.commands.web import application, prose
from scrapy_forager.commands.web.frames import Article, Frame, Link, forwarding_page
from scrapy_forager.commands.web.server import Hit, Reply

Address = tuple[str, str]
"""A host and a path."""

_CHILDREN = 4
_MENU_LENGTH = 3
_ROBOTS_TXT = "User-agent: *\nDisallow: /private/\n"
_PATH = re.compile(r"/([a-z0-9-]+)/(0|[1-9][0-9]{0,9})")

# A redirect's folder: the kind of its hop, and the folder that it leads to.
_HOPS = {
    "moved": ("http", "stories"),
    "latest": ("http", "stories"),
    "refresh": ("refresh", "stories"),
    "meta": ("meta", "stories"),
    "script": ("js", "stories"),
    "share": ("canonical", "stories"),
    "archive": ("http", "archive-meta"),
    "archive-meta": ("meta", "archive-script"),
    "archive-script": ("js", "stories"),
}
_ENTRANCES = ("moved", "latest", "refresh", "meta", "script", "share", "archive")
_REPRINT, _DEAD, _BLOCKED, _NOINDEX = "reprint", "gone", "private", "drafts"
# The leaves of all sites take these parts in turn. The plain ones come last, so a small web has every oddity.
_PARTS = (_REPRINT, *_ENTRANCES, _DEAD, _BLOCKED, _NOINDEX, *[_REPRINT, *[None] * 11] * 4)


@dataclass(frozen=True, slots=True)
class _Site:
    index: int
    frame: Frame
    size: int
    earlier_leaves: int

    @property
    def leaves(self) -> range:
        return range(max((self.size + _CHILDREN - 2) // _CHILDREN, 1), self.size)


class GeneratedWeb:
    """`pages` distinct articles, home pages included, on `hosts` sites. Give `answer` to a `WebServer`.

    The truth holds for a crawl from all `seeds`. From 30 pages on six hosts, every oddity occurs.
    With `scripted`, the first site also has a section that a script builds, which the truth leaves out.
    """

    def __init__(self, seed: int = 0, hosts: int = 6, pages: int = 400, *, scripted: bool = False) -> None:
        if not 1 <= hosts <= pages:
            raise ValueError(f"A web needs a host, and a page for each: {hosts} hosts, {pages} pages")
        self._seed = seed
        self._scripted = scripted
        self._sites: list[_Site] = []
        leaves = 0
        for index, size in enumerate(_uneven_sizes(hosts, pages)):
            self._sites.append(_Site(index, Frame(index), size, leaves))
            leaves += len(self._sites[-1].leaves)
        self._by_host = {site.frame.host: site for site in self._sites}
        self.seeds = list(self._by_host)

    @cached_property
    def articles(self) -> list[tuple[Address, ...]]:
        """Groups of addresses with the same text, the original first. A crawl stores one of each group."""
        return [tuple(self._copies(site, number)) for site in self._sites for number in range(site.size)]

    @cached_property
    def reprints(self) -> list[Address]:
        return [self._oddity(site, number, _REPRINT) for site, number in self._playing(_REPRINT)]

    def answer(self, hit: Hit) -> Reply | None:
        if not (site := self._by_host.get(hit.host)):
            return None
        path = hit.path.partition("?")[0]
        port = "".join(hit.headers.get("Host", "").partition(":")[1:])
        if path == "/robots.txt":
            return Reply(_ROBOTS_TXT, headers={"Content-Type": "text/plain"})
        if path == "/":
            return self._story(site, 0, port)
        if self._has_application(site) and (reply := application.answer(path)):
            return reply
        match = _PATH.fullmatch(path)
        return self._numbered_page(site, match[1], int(match[2]), port) if match else None

    def _has_application(self, site: _Site) -> bool:
        return self._scripted and site.index == 0

    def _numbered_page(self, site: _Site, folder: str, number: int, port: str) -> Reply | None:
        if folder == "stories":
            return self._story(site, number, port) if 0 < number < site.size else None
        if folder == _REPRINT:
            return self._reprint(site, number, port)
        part = self._part(site, number)
        if part in _ENTRANCES and folder in _chain_from(part):
            return self._hop(site, folder, number, port)
        if folder == part and part in (_BLOCKED, _NOINDEX):
            head = '<meta name="robots" content="noindex">' if part == _NOINDEX else ""
            return self._framed(site, self._article(site, number + site.size), [], head)
        return None

    def _story(self, site: _Site, number: int, port: str, head: str = "") -> Reply:
        first_child = number * _CHILDREN + 1
        children = range(first_child, min(first_child + _CHILDREN, site.size))
        links = [self._link(site, child) for child in children]
        random = Random(f"{self._seed} links {site.index} {number}")
        for _ in range(random.randint(2, 6)):
            other = site if random.random() < 0.75 else self._sites[_skewed(random, len(self._sites))]
            origin = "" if other is site else f"http://{other.frame.host}{port}"
            links.append(self._link(other, _skewed(random, other.size), origin))
        if (part := self._part(site, number)) and part not in _ENTRANCES:
            host, path = self._oddity(site, number, part)
            links.append((f"http://{host}{port}{path}", "More on this story"))
        if number == 0 and self._has_application(site):
            links.append((application.PATH, "Walks"))
        return self._framed(site, self._article(site, number), links, head)

    def _reprint(self, site: _Site, code: int, port: str) -> Reply | None:
        number, index = divmod(code, len(self._sites))
        source = self._sites[index]
        if self._part(source, number) != _REPRINT or self._reprinter(source, number) is not site:
            return None
        article = self._article(source, number)
        article = replace(article, paragraphs=[*article.paragraphs, f"Reprinted from {source.frame.name}."])
        return self._framed(site, article, [self._link(source, number, f"http://{source.frame.host}{port}")])

    def _hop(self, site: _Site, folder: str, number: int, port: str) -> Reply:
        kind, next_folder = _HOPS[folder]
        target = f"/{next_folder}/{number}"
        match kind:
            case "http":
                return Reply(status=302 if folder == "latest" else 301, headers={"Location": target})
            case "refresh":
                return Reply(forwarding_page(""), headers={"Refresh": f"0; url={target}"})
            case "meta":
                return Reply(forwarding_page(f'<meta http-equiv="refresh" content="0; url={target}">'))
            case "js":
                return Reply(forwarding_page(f'<script>location.replace("{target}");</script>'))
            case _:
                return self._story(site, number, port, f'<link rel="canonical" href="{target}">')

    def _framed(self, site: _Site, article: Article, links: list[Link], head: str = "") -> Reply:
        menu = [self._link(site, number) for number in range(1, min(_MENU_LENGTH + 1, site.size))]
        return Reply(site.frame.render(article, menu=menu, links=links, head=head))

    def _article(self, site: _Site, number: int) -> Article:
        language = site.frame.language
        paragraphs = prose.paragraphs(language, Random(f"{self._seed} text {site.index} {number}"))
        return Article(language.code, self._headline(site, number), paragraphs)

    def _headline(self, site: _Site, number: int) -> str:
        return prose.headline(site.frame.language, crc32(f"{self._seed} {site.index} {number}".encode()))

    def _link(self, site: _Site, number: int, origin: str = "") -> Link:
        # A story behind a redirect has no direct link: a crawler that misses the redirect misses the story.
        part = self._part(site, number)
        path = f"/{part}/{number}" if part in _ENTRANCES else _story_path(number)
        return origin + path, self._headline(site, number)

    def _part(self, site: _Site, number: int) -> str | None:
        if number not in (leaves := site.leaves):
            return None
        part = _PARTS[(site.earlier_leaves + number - leaves.start) % len(_PARTS)]
        return None if part == _REPRINT and len(self._sites) == 1 else part

    def _playing(self, part: str) -> list[tuple[_Site, int]]:
        return [(site, n) for site in self._sites for n in site.leaves if self._part(site, n) == part]

    def _oddity(self, site: _Site, number: int, part: str) -> Address:
        if part == _REPRINT:
            site, number = self._reprinter(site, number), number * len(self._sites) + site.index
        return site.frame.host, f"/{part}/{number}"

    def _reprinter(self, site: _Site, number: int) -> _Site:
        count = len(self._sites)
        return self._sites[(site.index + 1 + number % (count - 1)) % count]

    def _copies(self, site: _Site, number: int) -> Iterator[Address]:
        yield site.frame.host, _story_path(number)
        if (part := self._part(site, number)) in (_REPRINT, "share"):
            yield self._oddity(site, number, part)


def _uneven_sizes(hosts: int, pages: int) -> list[int]:
    """Zipf's law: the second site has half the pages of the first, the third a third."""
    total = sum(1 / rank for rank in range(1, hosts + 1))
    others = [1 + int((pages - hosts) / rank / total) for rank in range(2, hosts + 1)]
    return [pages - sum(others), *others]


def _skewed(random: Random, count: int) -> int:
    return int(count * random.random() ** 3)


def _story_path(number: int) -> str:
    return f"/stories/{number}" if number else "/"


def _chain_from(folder: str) -> list[str]:
    """The folders that a redirect leaves, in order."""
    return [folder, *_chain_from(_HOPS[folder][1])] if folder in _HOPS else []
