"""What a page says about itself: its headline, description, author and dates."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from html import unescape
from typing import Any
from urllib.parse import urlsplit

from scrapy_forager.pages.datelines import Dateline, beside_headline, in_article
from scrapy_forager.pages.dates import read_date
from scrapy_forager.pages.headline import find_headline
from scrapy_forager.pages.lazy import lazy
from scrapy_forager.pages.parsing import Element, Tree

# The names of meta tags, the most trusted first, for each property of schema.org.
_META_NAMES = {
    "headline": ("og:title", "twitter:title", "citation_title"),
    "description": ("description", "og:description", "twitter:description", "dc.description"),
    "author": ("author", "citation_author", "dc.creator", "article:author"),
    "datePublished": ("article:published_time",),
    "dateModified": ("article:modified_time",),
}
# Each publishing system has names of its own for dates.
_META_PATTERNS = {
    "datePublished": re.compile(r"pub(?:lish|lished|lication)?.?(?:date|time|at)|date.?published|issued"),
    "dateCreated": re.compile(r"^(?:\w+[.:]|citation_)?(?:date|created)$"),
    "dateModified": re.compile(r"modified|updated"),
}
# The types of schema.org that a page is, and not those that it holds, such as a Comment or an ImageObject.
_WORK = re.compile(r"Article|Posting|Question|Recipe|Report|HowTo|Episode|Blog$|CreativeWork", re.IGNORECASE)
_PAGE = re.compile(r"Page\b", re.IGNORECASE)
_JSON_FIELD = re.compile(r'"(@type|headline|date[A-Z]\w{1,9})"\s*:\s*"([^"]*)"')
_DAY_IN_PATH = re.compile(r"/((?:19|20)\d\d[/-]\d\d[/-]\d\d)(?!\d)")
_LAST_EDITED = "[id$=lastmod]"  # as in the footer of a MediaWiki, in any skin and language
_PROPERTIES = "[itemprop]:is([itemprop*=date], [itemprop~=author], [itemprop=description])"
_LONGEST = 1_000  # characters
_MOST_THINGS = 100
_MOST_TITLES = 3

_Thing = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Metadata:
    """The fields mean the same in the item."""

    headline: str | None = None
    description: str | None = None
    author: str | None = None
    published: str | None = None
    modified: str | None = None


def read_metadata(
    tree: Tree, meta: Mapping[str, list[str]], title: str, url: str, language: str | None
) -> Metadata:
    """`meta` has the contents of meta tags by their names."""
    return _Reader(tree, meta, title, url, language).read()


class _Reader:
    def __init__(
        self, tree: Tree, meta: Mapping[str, list[str]], title: str, url: str, language: str | None
    ) -> None:
        self._tree, self._meta, self._language = tree, meta, language
        self._address = urlsplit(url)
        self._things = [thing for script in tree.by_tag["script"] for thing in _json_ld(script)][
            :_MOST_THINGS
        ]
        titles = [_clean(stated) for stated in (*self._tagged("headline")[:_MOST_TITLES], title)]
        self._headline = find_headline(tree.root, titles, self._site_names())
        self._titles = " ".join([self._headline.text, *titles]).casefold()

    def read(self) -> Metadata:
        published, modified = (
            next(self._dates(self._published()), None),
            next(self._dates(self._modified()), None),
        )
        if published and modified and published[:10] > modified[:10]:  # as when the site was built again
            earlier = (when for when in self._dates(self._published()) if when[:10] <= modified[:10])
            published = next(earlier, published)
        return Metadata(
            headline=self._headline.text or None,
            description=_first(self._tagged("description")) or _first(self._stated("description")),
            author=self._author(),
            published=published,
            modified=modified,
        )

    def _site_names(self) -> Iterator[str]:
        yield from self._meta.get("og:site_name", ())
        yield from self._meta.get("application-name", ())
        labels = (self._address.hostname or "").removeprefix("www.").split(".")
        yield from (".".join(labels), *labels[-2:-1])
        for thing in self._things:
            if thing.get("@type") == "WebSite":
                yield from _strings(thing.get("name"))

    def _published(self) -> Iterator[str]:
        yield from self._stated("datePublished")
        yield from self._stated("dateCreated")
        yield from self._shown(is_update=False)
        yield from _DAY_IN_PATH.findall(self._address.path)

    def _modified(self) -> Iterator[str]:
        yield from self._stated("dateModified")
        yield from self._shown(is_update=True)
        yield from (element.text for element in self._tree.root.select(_LAST_EDITED))

    def _shown(self, *, is_update: bool) -> list[str]:
        return [line.when for line in self._datelines if line.is_update == is_update]

    def _author(self) -> str | None:
        for thing in self._own_things:
            authors = thing.get("author")
            if names := [name for author in _listed(authors) if (name := self._name_of(author))]:
                return ", ".join(dict.fromkeys(names))[:_LONGEST]
        return _first(name for name in self._stated("author") if "://" not in name)

    def _name_of(self, person: Any) -> str | None:
        if not isinstance(person, dict):
            return _first(name for name in _strings(person) if "://" not in name)
        described = (thing for thing in self._things if "@id" in person and thing.get("@id") == person["@id"])
        return _first(name for thing in (person, *described) for name in _strings(thing.get("name")))

    def _dates(self, values: Iterable[str]) -> Iterator[str]:
        return filter(None, (read_date(value, self._language) for value in values))

    def _tagged(self, name: str) -> list[str]:
        pattern = _META_PATTERNS.get(name)
        tags = [*_META_NAMES.get(name, ()), *(filter(pattern.search, self._meta) if pattern else ())]
        return [value for tag in tags for value in self._meta.get(tag, ())]

    def _stated(self, name: str) -> Iterator[str]:
        yield from self._tagged(name)
        for thing in self._own_things:
            yield from _strings(thing.get(name))
        for element in self._properties:
            if name in (element.attr("itemprop") or "").split() and self._is_own_property(element):
                value = element.select_one("[itemprop=name]") or element
                yield value.attr("content") or value.attr("datetime") or value.text

    def _is_own_property(self, element: Element) -> bool:
        parent = element.parent
        scope = parent.closest("[itemscope]") if isinstance(parent, Element) else None
        if scope is None:
            return not element.closest("aside, nav")
        kind = scope.attr("itemtype") or ""
        if not _WORK.search(kind) and not _PAGE.search(kind):
            return False
        # A teaser is marked up as an article too, but under another title.
        title = scope.select_one("[itemprop~=headline]")
        return (
            not title
            or _clean(title.attr("content") or title.text).casefold() in self._titles
            or scope.select_one("h1") is not None
        )

    @lazy
    def _own_things(self) -> list[_Thing]:
        """The works that it describes, and then the page. Of several works, only one has its title."""
        works = [thing for thing in self._things if _WORK.search(str(thing.get("@type")))]
        if len({_title_of(work) for work in works} - {""}) > 1:
            works = [work for work in works if _title_of(work) in self._titles]
        return works + [thing for thing in self._things if _PAGE.search(str(thing.get("@type") or "Page"))]

    @lazy
    def _properties(self) -> list[Element]:
        return self._tree.root.select(_PROPERTIES)[:_MOST_THINGS]

    @lazy
    def _datelines(self) -> list[Dateline]:
        headline = self._headline.element
        beside = beside_headline(headline, self._language) if headline else ()
        return [*beside, *in_article(self._tree.by_tag["time"], headline, self._language)]


def _json_ld(script: Element) -> list[_Thing]:
    """The things at the top of a script, in its graph, and those that they call their main entity."""
    if "ld+json" not in (script.attr("type") or ""):
        return []
    try:
        things = _listed(json.loads(script.text, strict=False))
    except (ValueError, RecursionError):  # much is written by hand; the first of each field is the outermost
        return [dict(reversed(_JSON_FIELD.findall(script.text.replace("\\/", "/"))))]
    for key in ("@graph", "mainEntity"):
        things += [inner for thing in things if isinstance(thing, dict) for inner in _listed(thing.get(key))]
    return [thing for thing in things if isinstance(thing, dict)]


def _title_of(thing: _Thing) -> str:
    return (_first(_strings(thing.get("headline") or thing.get("name"))) or "").casefold()


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _strings(value: Any) -> list[str]:
    return [each for each in _listed(value) if isinstance(each, str)]


def _first(texts: Iterable[str]) -> str | None:
    return next(filter(None, map(_clean, texts)), None)


def _clean(text: str) -> str:
    """JSON may spell a NUL or half a character, which not every feed can write."""
    return " ".join(unescape(text[:_LONGEST]).replace("\0", "").split()).encode(errors="replace").decode()
