"""A page, parsed once."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from itertools import compress, islice
from typing import Any, Literal

from scrapy_forager.model.reasons import Reason
from scrapy_forager.pages.acts import Act
from scrapy_forager.pages.content.elements import cut_to, links_in, nodes_in
from scrapy_forager.pages.content.main_text import NO_SELECTORS, MainText, Selectors, main_text
from scrapy_forager.pages.content.tables import make_grids
from scrapy_forager.pages.layout import Kind, fold
from scrapy_forager.pages.lazy import lazy
from scrapy_forager.pages.limits import excess_in
from scrapy_forager.pages.lines import Line
from scrapy_forager.pages.links import MAX_ANCHOR_LENGTH, Links, Wordings, relations
from scrapy_forager.pages.markdown import to_markdown
from scrapy_forager.pages.metadata import Metadata, read_metadata
from scrapy_forager.pages.parsing import Element, Namespace, Text, Tree
from scrapy_forager.pages.structured import structured_data
from scrapy_forager.pages.urls import Resolver

MAX_BASE_LENGTH = 2083  # as Scrapy's URLLENGTH_LIMIT; each relative link repeats the base
MAX_REFRESHES = 100

_MAX_OUTLINE_PARTS = 2_000
_MAX_KEYWORDS_LENGTH = 500
_MAX_PICTURES = 100
_SCRIPT_TYPE = re.compile(
    r"|module|(?:text|application)/(?:x-)?(?:java|ecma)script|text/(?:javascript1\.[0-5]|jscript|livescript)"
)
_FEED_TYPE = re.compile(r"\s*application/(?:rss|atom)\+xml", re.IGNORECASE)
_FORBIDS = re.compile("noindex|nofollow|none", re.IGNORECASE)
_LANGUAGE_TAG = re.compile(r"[A-Za-z]{2,3}(?:-[A-Za-z0-9]{1,8})*")


class Page:
    """What an HTML page says. Each part is worked out when first asked for, and leaves the tree as it was."""

    def __init__(
        self,
        html: str,
        url: str,
        encoding: str = "utf-8",
        selectors: Selectors = NO_SELECTORS,
        *,
        rendered: bool = False,
    ) -> None:
        self.url = url
        self.html = html
        self.encoding = encoding
        self.selectors = selectors
        self.rendered = rendered  # by a browser, which has run its scripts
        self._added: list[str] = []

    @lazy
    def excess(self) -> Reason | None:
        """The reason to refuse a page that is past a limit. It is not parsed, and reads as an empty one."""
        return excess_in(self.html)

    @lazy
    def base_url(self) -> str:
        hrefs = self._tree.values("base", "href")
        base = hrefs and Resolver(self.url, self.encoding).resolve(hrefs[0])
        return base if base and len(base) <= MAX_BASE_LENGTH else self.url

    @lazy
    def title(self) -> str:
        titles = (title for title in self._tree.by_tag["title"] if title.namespace is Namespace.HTML)
        return next((fold(title.text) for title in titles), "")

    @lazy
    def text(self) -> str:
        """The page's own text, a block a line."""
        return "\n".join(self.body.lines + self._added)

    @lazy
    def lines(self) -> list[Line]:
        """The lines of the text, each with its place in the page's structure."""
        lines = [line for block in self._blocks() for line in block]
        return lines + [Line(text, 0) for text in self._added]

    def drop(self, furniture: Callable[[Line], bool]) -> None:
        """Cut these lines from the main content. A block of code goes only as a whole."""
        kept = self.body.kept.copy()
        kept[self.body.kept] = [any(line.text and not furniture(line) for line in b) for b in self._blocks()]
        self.body = replace(self.body, kept=kept)
        self._forget("lines", "text", "prose", "headings", "content_links", "page_links")

    @lazy
    def prose(self) -> list[str]:
        """The lines of the text without the words of links."""
        return self.body.prose

    def into_markdown(self) -> str:
        """The main content. This uses up the tree, so it is the last thing to ask of a page."""
        resolver, layout = self._resolver, self.body.layout
        content = cut_to(layout, self.body.kept)
        make_grids(content, layout.rendering.rows)
        content.extend(Element("p", children=[Text(block)]) for block in self._added)
        return to_markdown(content, resolver)

    @lazy
    def data(self) -> dict[str, Any]:
        return structured_data(self._tree)

    @lazy
    def content_links(self) -> list[str]:
        """The addresses that the main content links to, in order."""
        targets = links_in(self.body.layout, self.body.kept)
        return list(dict.fromkeys(filter(None, map(self._resolver.resolve, targets))))

    @lazy
    def page_type(self) -> Literal["content", "listing"]:
        """A listing mainly leads to other pages, as an archive, a category or a search result does."""
        return "listing" if self.body.is_listing else "content"

    @lazy
    def pictures(self) -> list[str]:
        """The sources of its first images, as written."""
        images = islice(self._tree.root.iter_elements("img"), _MAX_PICTURES)
        return [source for image in images if (source := image.attr("data-src") or image.attr("src"))]

    @lazy
    def body(self) -> MainText:
        """The layout of the body, and which of its lines are the page's own."""
        return main_text(self._tree, self.title, self.selectors)

    @lazy
    def language(self) -> str | None:
        stated = [
            *self._tree.values("html", "lang"),
            *self._tree.values("html", "xml:lang"),
            *self._tree.values("body", "lang"),
            *self._meta["content-language"],
            *self._meta["dc.language"],
            *self._meta["og:locale"],
        ]
        tags = (value.partition(",")[0].strip().replace("_", "-") for value in stated)
        return next(filter(_LANGUAGE_TAG.fullmatch, tags), None)

    @lazy
    def metadata(self) -> Metadata:
        return read_metadata(self._tree, self._meta, self.title, self.url, self.language)

    @lazy
    def links(self) -> dict[str, bool]:
        """Each address that the page links to, in order, and whether any link to it may be followed."""
        return self._links.followable

    @lazy
    def acts(self) -> dict[str, Act]:
        """The addresses whose links show, by their markup or their words, that they log out or act."""
        return self._links.acts()

    @lazy
    def anchors(self) -> dict[str, str]:
        """The distinct words under which the page links to each address."""
        return self._links.anchors()

    @lazy
    def labels(self) -> Mapping[str, Iterable[str]]:
        """The distinct wordings of the links to each other page that may be followed."""
        return self._links.labels()

    @lazy
    def page_links(self) -> Wordings:
        """Its links to other pages, followed or not: one for each wording of each address."""
        return self._links.listed(nodes_in(self.body.layout, self.body.kept))

    @lazy
    def headings(self) -> list[str]:
        """The lines of the page's own text that are headings, or terms that it defines."""
        layout = self.body.layout
        named = self.body.kept & layout.within(Kind.TITLE | Kind.HEADING | Kind.TERM)
        lines = islice(compress(layout.lines, named.tobytes()), _MAX_OUTLINE_PARTS)
        return list(dict.fromkeys(line[:MAX_ANCHOR_LENGTH] for line in lines))

    @lazy
    def keywords(self) -> str:
        """What the page's meta tags say that it is about."""
        stated = self._meta["keywords"][:1] + (self._meta["description"] or self._meta["og:description"])[:1]
        return "\n".join(fold(text[:_MAX_KEYWORDS_LENGTH]) for text in stated)

    @lazy
    def ratings(self) -> list[str]:
        """For whom its meta tags say that it is meant."""
        return self._meta["rating"]

    @lazy
    def canonical(self) -> str | None:
        """The address that the head calls canonical, unless it names several."""
        addresses = set(
            self._addresses_of(link for link in self._related["canonical"] if link.closest("head"))
        )
        return addresses.pop() if len(addresses) == 1 else None

    @lazy
    def feeds(self) -> list[str]:
        """The addresses of the RSS and Atom feeds that the page announces."""
        return self._addresses_of(
            link for link in self._related["alternate"] if _FEED_TYPE.match(link.attr("type") or "")
        )

    @lazy
    def refreshes(self) -> list[str]:
        """The content of each meta refresh that a browser with scripting would see."""
        return [
            content
            for meta in self._tree.by_tag["meta"]
            if (meta.attr("http-equiv") or "").lower() == "refresh" and (content := meta.attr("content"))
        ][:MAX_REFRESHES]

    @lazy
    def scripts(self) -> list[str]:
        """The source of each inline script that a browser would execute."""
        return [
            source
            for script in self._tree.by_tag["script"]
            if _is_executed(script) and (source := script.text)
        ]

    @lazy
    def load_handlers(self) -> list[str]:
        return list(
            filter(None, self._tree.values("body", "onload") + self._tree.values("frameset", "onload"))
        )

    @lazy
    def has_scripts(self) -> bool:
        return bool(self.rendered or self.scripts or self._tree.values("script", "src"))

    def keep_in_text(self, blocks: Iterable[str]) -> None:
        """Add to `text` those of these blocks that it lacks: they are known to be the page's own."""
        present = "".join(self.text.split())
        self._added += [block for block in blocks if "".join(block.split()) not in present]
        self._forget("lines", "text")

    def select(self, selector: str) -> list[Element]:
        """The elements that match a CSS selector. They must not be altered."""
        return self._tree.root.select(selector)

    @lazy
    def robots(self) -> dict[str, list[str]]:
        """The contents of the meta tags that may forbid a robot something, by the robot's name."""
        return {name: said for name, said in self._meta.items() if _FORBIDS.search(",".join(said))}

    @lazy
    def _tree(self) -> Tree:
        return Tree("" if self.excess else self.html)

    @lazy
    def _meta(self) -> defaultdict[str, list[str]]:
        contents = defaultdict(list)
        for meta in self._tree.by_tag["meta"]:
            name = meta.attr("name") or meta.attr("property") or meta.attr("http-equiv")
            if name and (content := meta.attr("content")):
                contents[name.strip().lower()].append(content)
        return contents

    @lazy
    def _links(self) -> Links:
        return Links(self._tree.root, self._resolver, self.url, rendered=self.rendered)

    @lazy
    def _resolver(self) -> Resolver:
        return Resolver(self.base_url, self.encoding)

    @lazy
    def _related(self) -> defaultdict[str, list[Element]]:
        """The <link> elements, by each of their relations."""
        links = defaultdict(list)
        for link in self._tree.by_tag["link"]:
            for relation in relations(link.attr("rel") or ""):
                links[relation].append(link)
        return links

    def _blocks(self) -> list[list[Line]]:
        """Each kept line of the layout. Only a block of code has several lines."""
        layout = self.body.layout
        blocks = zip(self.body.lines, layout.places[layout.owners[self.body.kept]].tolist(), strict=True)
        return [[Line(text, place) for text in block.split("\n")] for block, place in blocks]

    def _forget(self, *parts: str) -> None:
        for part in parts:
            vars(self).pop(part, None)

    def _addresses_of(self, links: Iterable[Element]) -> list[str]:
        hrefs = filter(None, (link.attr("href") for link in links))
        return list(filter(None, map(self._resolver.resolve, hrefs)))


def _is_executed(script: Element) -> bool:
    if script.attr("src") is not None:
        return False
    kind = script.attr("type")
    if kind is None:
        kind = f"text/{script.attr('language') or 'javascript'}"
    kind = kind.strip().lower()
    superseded = script.attr("nomodule") is not None and kind != "module"
    return not superseded and bool(_SCRIPT_TYPE.fullmatch(kind))
