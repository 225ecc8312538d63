"""A page, parsed once. This is the only module that imports the HTML parser at run time."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from copy import copy
from datetime import date, datetime
from email.utils import parsedate_to_datetime
from functools import cached_property, lru_cache
from itertools import islice

from turbohtml import Document, Element, Namespace, Node, parse, parse_fragment

from scrapy_forager.pages.layout import TERM, Kind, fold, lay_out
from scrapy_forager.pages.limits import excess_in
from scrapy_forager.pages.main_text import MainText, main_text
from scrapy_forager.pages.urls import resolve

MAX_ANCHOR_LENGTH = 200
MAX_BASE_LENGTH = 2083  # as Scrapy's URLLENGTH_LIMIT; each relative link repeats the base
MAX_REFRESHES = 100

_MAX_CACHED_LENGTH = 500
# The parser copies an unclosed link, however long, into each later paragraph.
_MAX_REFERENCE_CHARACTERS = 2**25
_MAX_LABELS = 50  # for one address
_MAX_NOSCRIPT_PARSES = 200
_MAX_OUTLINE_PARTS = 2_000
_MAX_LABEL_CHARACTERS = 2**20
_MAX_KEYWORDS_LENGTH = 500
_MAX_PICTURES = 100
_SHELL_LENGTH = 50
_SCRIPT_WARNING_LENGTH = 400
_DESCRIBING = ("html", "body", "frameset", "base", "title", "meta", "link", "script", "noscript", "time")
_LINK_ATTRIBUTES = {"a": "href", "area": "href", "link": "href", "frame": "src", "iframe": "src"}
_LINK_TAG = re.compile(r"<(?:a|link|iframe)", re.IGNORECASE)
_NOT_WORDS = "script, style, noscript"
_SEQUENCE = frozenset({"next", "prev", "previous"})
_DIRECTORY = re.compile(r"https?://[^/?#\\]+/(?:[^?#]*/)?")
# Any other reference (empty, a bare query, `http:?page=2`) may depend on the page's own file name.
_HAS_PATH = re.compile(r"https?://|[\w./%~-]+(?:\?|$)")
_SCRIPT_TYPE = re.compile(
    r"|module|(?:text|application)/(?:x-)?(?:java|ecma)script|text/(?:javascript1\.[0-5]|jscript|livescript)"
)
_FEED_TYPE = re.compile(r"\s*application/(?:rss|atom)\+xml", re.IGNORECASE)
_LANGUAGE_TAG = re.compile(r"[A-Za-z]{2,3}(?:-[A-Za-z0-9]{1,8})*")
_PUBLISHED_NAMES = (
    "article:published_time",
    "og:published_time",
    "datepublished",
    "citation_publication_date",
    "dcterms.issued",
    "dc.date.issued",
    "pubdate",
    "publishdate",
    "publish-date",
    "dc.date",
    "date",
)
_NOT_PUBLICATION = "aside, nav, .updated:not(.published), [itemprop=dateModified]"
_JSON_PUBLISHED = re.compile(r'"datePublished"\s*:\s*"([^"]*)"')
_DAY = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?!\d)")

_Reference = tuple[Element, str, str | None]  # a link, its target without the fragment, and its `rel`


class Page:
    """What an HTML page says. Each part is worked out when first asked for, and none alters the tree."""

    def __init__(self, html: str, url: str, encoding: str = "utf-8") -> None:
        self.url = url
        self.html = html
        self.encoding = encoding

    @cached_property
    def excess(self) -> str | None:
        """The reason to refuse a page that is past a limit. It is not parsed, and reads as an empty one."""
        return excess_in(self.html)

    @cached_property
    def base_url(self) -> str:
        hrefs = self._values("base", "href")
        base = hrefs and _resolve(hrefs[0], self.url, self.encoding)
        return base if base and len(base) <= MAX_BASE_LENGTH else self.url

    @cached_property
    def title(self) -> str:
        titles = (title for title in self._elements["title"] if title.namespace is Namespace.HTML)
        return next((fold(title.text) for title in titles), "")

    @cached_property
    def text(self) -> str:
        """The page's own text, a block a line."""
        return "\n".join(filter(None, (part.text for part in self._parts)))

    @cached_property
    def prose(self) -> list[str]:
        """The lines of the text without the words of links."""
        return [line for part in self._parts for line in part.prose]

    @cached_property
    def pictures(self) -> list[str]:
        """The sources of its first images, as written."""
        images = self._tree.select("img")[:_MAX_PICTURES]
        return [source for image in images if (source := image.attr("data-src") or image.attr("src"))]

    @cached_property
    def body(self) -> MainText:
        """The layout of the body, and which of its lines are the page's own."""
        bodies = self._elements["body"]
        return main_text(lay_out(bodies[0] if bodies else Element("body")), self.title)

    @cached_property
    def _parts(self) -> list[MainText]:
        if not self._elements["noscript"] or len(text := self.body.text) > _SHELL_LENGTH:
            return [self.body]
        # Some sites serve their text in <noscript>, beside a shell for scripts to fill.
        markup = "<br>".join(noscript.text for noscript in self._elements["noscript"])
        fallback = main_text(lay_out(parse_fragment(markup)), self.title)
        return (
            [self.body, fallback] if not text or len(fallback.text) > _SCRIPT_WARNING_LENGTH else [self.body]
        )

    @cached_property
    def language(self) -> str | None:
        stated = [
            *self._values("html", "lang"),
            *self._values("html", "xml:lang"),
            *self._values("body", "lang"),
            *self._meta["content-language"],
            *self._meta["dc.language"],
            *self._meta["og:locale"],
        ]
        tags = (value.partition(",")[0].strip().replace("_", "-") for value in stated)
        return next(filter(_LANGUAGE_TAG.fullmatch, tags), None)

    @cached_property
    def published(self) -> str | None:
        """When the page says that it was published, in ISO 8601."""
        return next(filter(None, map(_iso_8601, self._stated_dates())), None)

    @cached_property
    def links(self) -> dict[str, bool]:
        """Each address that the page links to, in order, and whether any link to it may be followed."""
        followed: dict[str, bool] = {}
        for _, href, rel in self._references:
            if not followed.get(href):
                followed[href] = not rel or "nofollow" not in _words(rel)
        links: dict[str, bool] = {}
        for href, follow in followed.items():
            if address := self._addresses[href]:
                links[address] = follow or links.get(address, False)
        return links

    @cached_property
    def anchors(self) -> dict[str, str]:
        """The distinct words under which the page links to each address."""
        labels: defaultdict[str, str] = defaultdict(str)
        seen: defaultdict[str, int] = defaultdict(int)
        for link, href, _ in self._references:
            seen[href] += 1
            if seen[href] > _MAX_LABELS:
                continue
            if (address := self._address(href)) and len(labels[address]) < MAX_ANCHOR_LENGTH:
                label = _label(link)
                if f" {label} " not in f"{labels[address]} ":
                    labels[address] += f" {label}"
        return {
            address: text
            for address, label in labels.items()
            if (text := label.strip()[:MAX_ANCHOR_LENGTH].rstrip())
        }

    @cached_property
    def labels(self) -> list[tuple[str, str]]:
        """Each distinct address and wording among the links to other pages that may be followed."""
        labels: dict[tuple[str, str], None] = {}
        characters, addresses = 0, self._addresses
        for link, href, rel in self._references:
            if href and (address := addresses[href]) and not (rel and "nofollow" in _words(rel)):
                text = link.text
                if (characters := characters + len(text)) > _MAX_LABEL_CHARACTERS:
                    break
                # Most links hold a few plain words, and need no second look.
                if not (0 < len(text) <= MAX_ANCHOR_LENGTH and text.isprintable()) or "{" in text:
                    text = _label(link)[:MAX_ANCHOR_LENGTH]
                labels[address, text] = None
        return [label for label in labels if label[1]]

    @cached_property
    def headings(self) -> list[str]:
        """The lines of the page's own text that are headings, or terms that it defines."""
        layout, kept = self.body.layout, self.body.kept
        boxes = sorted(box for kind in (Kind.TITLE, Kind.HEADING, TERM) for box in layout.boxes[kind])
        lines = (layout.lines[first] for first, _ in boxes[:_MAX_OUTLINE_PARTS] if kept[first])
        return list(dict.fromkeys(line[:MAX_ANCHOR_LENGTH] for line in lines))

    @cached_property
    def keywords(self) -> str:
        """What the page's meta tags say that it is about."""
        stated = self._meta["keywords"][:1] + (self._meta["description"] or self._meta["og:description"])[:1]
        return "\n".join(fold(text[:_MAX_KEYWORDS_LENGTH]) for text in stated)

    @cached_property
    def canonical(self) -> str | None:
        """The address that the head calls canonical, unless it names several."""
        addresses = {
            self._address(href)
            for link in self._elements["link"]
            if "canonical" in _words(link.attr("rel") or "")
            and (href := link.attr("href"))
            and link.closest("head")
        } - {None}
        return addresses.pop() if len(addresses) == 1 else None

    @cached_property
    def feeds(self) -> list[str]:
        """The addresses of the RSS and Atom feeds that the page announces."""
        addresses = (
            self._address(href)
            for link in self._elements["link"]
            if _FEED_TYPE.match(link.attr("type") or "")
            and "alternate" in _words(link.attr("rel") or "")
            and (href := link.attr("href"))
        )
        return list(filter(None, addresses))

    @cached_property
    def refreshes(self) -> list[str]:
        """The content of each meta refresh that a browser with scripting would see."""
        return [
            content
            for meta in self._elements["meta"]
            if (meta.attr("http-equiv") or "").lower() == "refresh" and (content := meta.attr("content"))
        ][:MAX_REFRESHES]

    @cached_property
    def scripts(self) -> list[str]:
        """The source of each inline script that a browser would execute."""
        return [
            source for script in self._elements["script"] if _is_executed(script) and (source := script.text)
        ]

    @cached_property
    def load_handlers(self) -> list[str]:
        return list(filter(None, self._values("body", "onload") + self._values("frameset", "onload")))

    @cached_property
    def has_scripts(self) -> bool:
        return bool(self.scripts or self._values("script", "src"))

    def keep_in_text(self, blocks: Iterable[str]) -> None:
        """Add to `text` those of these blocks that it lacks: they are known to be the page's own."""
        present = "".join(self.text.split())
        missing = [block for block in blocks if "".join(block.split()) not in present]
        self.text = "\n".join(filter(None, [self.text, *missing]))

    def select(self, selector: str) -> list[Element]:
        """The elements that match a CSS selector. They must not be altered."""
        return self._tree.select(selector)

    def robots(self, token: str) -> list[str]:
        """The directives that meta tags give to all robots and to the one named `token`."""
        return [content for name in dict.fromkeys(("robots", token.lower())) for content in self._meta[name]]

    @cached_property
    def _tree(self) -> Document:
        # A byte-order mark would count as text and end the head before it began. So would an image in the
        # head's <noscript>, were scripting off; with it on, <noscript> holds its markup as text.
        html = "" if self.excess else self.html.lstrip("\ufeff")
        tree = parse(html, positions=False, scripting=True, allow_declarative_shadow_roots=False)
        for template in list(tree.iter_elements("template")):
            template.extract()
        return tree

    @cached_property
    def _elements(self) -> defaultdict[str, list[Element]]:
        """The elements that describe the page, by tag, gathered in one walk."""
        elements = defaultdict(list)
        for element in self._tree.iter_elements(_DESCRIBING):
            elements[element.tag].append(element)
        return elements

    def _values(self, tag: str, attribute: str) -> list[str]:
        return [value for element in self._elements[tag] if (value := element.attr(attribute)) is not None]

    @cached_property
    def _meta(self) -> defaultdict[str, list[str]]:
        contents = defaultdict(list)
        for meta in self._elements["meta"]:
            name = meta.attr("name") or meta.attr("property") or meta.attr("http-equiv")
            if name and (content := meta.attr("content")):
                contents[name.strip().lower()].append(content)
        return contents

    def _stated_dates(self) -> Iterator[str]:
        for name in _PUBLISHED_NAMES:
            yield from self._meta[name]
        for script in self._elements["script"]:
            # Much JSON-LD is not valid JSON, and one field does not need a parser.
            if "ld+json" in (script.attr("type") or ""):
                yield from (value.replace("\\/", "/") for value in _JSON_PUBLISHED.findall(script.text))
        if "datePublished" in self.html:
            for element in self._tree.select("[itemprop~=datePublished]"):
                yield element.attr("content") or element.attr("datetime") or element.text
        times = [time for time in self._elements["time"] if not time.closest(_NOT_PUBLICATION)]
        # The times in a listing of several articles are not the listing's own.
        articles = {time: article for time in times if (article := time.closest("article:not(article *)"))}
        alone = len(set(articles.values())) == 1
        for time, article in articles.items():
            if (alone or article.select_one("h1")) and time.closest("article") == article:
                yield time.attr("datetime") or time.text

    @cached_property
    def _references(self) -> list[_Reference]:
        return _references_in(self._tree)

    @cached_property
    def _addresses(self) -> dict[str, str | None]:
        return {href: self._address(href) for href in {href for _, href, _ in self._references}}

    @cached_property
    def _directory(self) -> str:
        directory = _DIRECTORY.match(resolve(self.base_url) or "")
        return directory[0] if directory else self.base_url

    def _address(self, href: str) -> str | None:
        # The pages of one directory share most of their links, and so their entries in the cache.
        if len(href) + len(self._directory) <= _MAX_CACHED_LENGTH and _HAS_PATH.match(href):
            return _resolve_cached(href, self._directory, self.encoding)
        return _resolve(href, self.base_url, self.encoding)


def _references_in(root: Node, *, in_noscript: bool = False) -> list[_Reference]:
    references: list[_Reference] = []
    fallbacks, characters = [], 0
    for element in root.iter_elements((*_LINK_ATTRIBUTES, "noscript")):
        tag = element.tag
        if tag == "noscript":
            if not in_noscript and _LINK_TAG.search(markup := element.text):
                fallbacks.append(markup)
                if len(fallbacks) <= _MAX_NOSCRIPT_PARSES:
                    references += _references_in_noscript(markup)
        elif (href := element.attr(_LINK_ATTRIBUTES[tag])) is not None:
            rel = element.attr("rel")
            characters += len(href) + len(rel) if rel else len(href)
            if characters > _MAX_REFERENCE_CHARACTERS:
                break
            if tag != "link" or not _SEQUENCE.isdisjoint(_words(rel or "")):
                references.append((element, href.partition("#")[0], rel))
    # A parse holds 10 kB however short its markup, so the rest share one and lose their place in the order.
    if rest := fallbacks[_MAX_NOSCRIPT_PARSES:]:
        references += _references_in_noscript("".join(rest))
    return references


def _references_in_noscript(markup: str) -> list[_Reference]:
    return _references_in(parse_fragment(markup).remove("template"), in_noscript=True)


def _resolve(href: str, base: str, encoding: str) -> str | None:
    try:
        return resolve(href, base, encoding)
    except (LookupError, UnicodeError):
        return resolve(href, base)


_resolve_cached = lru_cache(maxsize=16384)(_resolve)


@lru_cache(maxsize=64)
def _words(rel: str) -> frozenset[str]:
    return frozenset(rel.lower().replace(",", " ").split())


def _label(link: Element) -> str:
    if link.select_one(_NOT_WORDS):
        link = copy(link).remove(_NOT_WORDS)
    text = "" if link.tag == "iframe" else fold(" ".join(islice(link.strings, MAX_ANCHOR_LENGTH)))
    return text or fold((link.select_one("img[alt]") or link).attr("alt") or link.attr("title") or "")


def _is_executed(script: Element) -> bool:
    kind = script.attr("type")
    if kind is None:
        kind = f"text/{script.attr('language') or 'javascript'}"
    kind = kind.strip().lower()
    superseded = script.attr("nomodule") is not None and kind != "module"
    return script.attr("src") is None and not superseded and bool(_SCRIPT_TYPE.fullmatch(kind))


def _iso_8601(stated: str) -> str | None:
    stated = stated.strip()
    with suppress(ValueError):
        return date.fromisoformat(stated).isoformat()
    for read in (datetime.fromisoformat, parsedate_to_datetime):
        with suppress(ValueError, OverflowError):
            return read(stated).isoformat()
    with suppress(ValueError):
        if day := _DAY.match(stated):
            return date(*map(int, day.groups())).isoformat()
    return None
