"""A page's links: where they lead, and under what words."""

import re
from collections import defaultdict
from collections.abc import Mapping, Set
from copy import copy
from functools import lru_cache
from itertools import islice
from urllib.parse import unquote

from scrapy_forager.pages.acts import Act, act_in_label, act_in_markup
from scrapy_forager.pages.layout import fold
from scrapy_forager.pages.lazy import lazy
from scrapy_forager.pages.parsing import Element, Node, parse_part
from scrapy_forager.pages.urls import Resolver, split_query, url_key, without_section

MAX_ANCHOR_LENGTH = 200

# The parser copies an unclosed link, however long, into each later paragraph.
_MAX_REFERENCE_CHARACTERS = 2**25
_MAX_LABEL_CHARACTERS = 2**20
_MAX_LABELS = 50  # for one address
_MAX_NOSCRIPT_PARSES = 200
_ATTRIBUTES = {"a": "href", "area": "href", "link": "href", "frame": "src", "iframe": "src"}
_LINK_TAG = re.compile(r"<(?:a|link|iframe)", re.IGNORECASE)
_BREAKS = re.compile(r"[\t\n\r]")  # which the URL parser drops
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_NOT_WORDS = ("script", "style", "noscript")
_SEQUENCE = frozenset({"next", "prev", "previous"})

Wordings = Mapping[tuple[str, str], bool]  # by address and words: whether such a link is in the main content
_Reference = tuple[Element, str, bool]  # a link, its target less a plain `#section`, and whether to follow it


class Links:
    def __init__(self, root: Node, resolver: Resolver, url: str, *, rendered: bool = False) -> None:
        sections = _Sections(root, url)
        self._references = _references_in(root)
        self._addresses: dict[str, str | None] = {}  # by target
        self.followable: dict[str, bool] = {}  # by address
        addresses, followable, resolve = self._addresses, self.followable, resolver.resolve
        for _, href, follow in self._references:
            if href in addresses:
                address = addresses[href]
            else:
                address = resolve(href)
                # Where a server reads the query, a heading that links to its own id may be a teaser.
                if (rendered or "#" in href) and address and "?" in address:
                    address = sections.page_of(address)
                addresses[href] = address
            if address and (follow or address not in followable):
                followable[address] = follow

    def anchors(self) -> dict[str, str]:
        labels: defaultdict[str, str] = defaultdict(str)
        seen: defaultdict[str, int] = defaultdict(int)
        for link, href, _ in self._references:
            seen[href] += 1
            if seen[href] > _MAX_LABELS:
                continue
            if (address := self._addresses[href]) and len(labels[address]) < MAX_ANCHOR_LENGTH:
                label = _label(link)
                if f" {label} " not in f"{labels[address]} ":
                    labels[address] += f" {label}"
        return {
            address: text
            for address, label in labels.items()
            if (text := label.strip()[:MAX_ANCHOR_LENGTH].rstrip())
        }

    def labels(self) -> dict[str, dict[str, None]]:
        labels: dict[str, dict[str, None]] = {}
        for _, address, follow, words, _ in self._worded:
            if follow and words:
                labels.setdefault(address, {})[words] = None
        return labels

    def listed(self, content: Set[Node]) -> Wordings:
        """`content` has the text nodes and images of the main content."""
        found: dict[tuple[str, str], bool] = {}
        for link, address, _, words, _ in self._worded:
            wording = address, " ".join(words.split()) or fold(_label_of_icon(link)[:MAX_ANCHOR_LENGTH])
            if not found.get(wording):
                found[wording] = not content.isdisjoint(link.descendants)
        return found

    def acts(self) -> dict[str, Act]:
        acts: dict[str, Act] = {}
        sure, acting = set(), set()
        for link, address, _, _, shown in self._worded:
            marked, said = act_in_markup(link), act_in_label(shown, address)
            if said and "#" in (link.attr("href") or "") and "#" not in address:  # it names a section
                said = None
            if act := marked or said:
                acts[address] = act._replace(logs_out=act.logs_out or bool(said and said.logs_out))
                acting.add(link)
                if marked and marked.by_get:
                    sure.add(address)
        # Where a page is linked to by its name too, the act is a script's.
        for link, address, _, _, shown in self._worded if acts else ():
            if (
                address in acts
                and address not in sure
                and link not in acting
                and any(map(str.isalpha, shown))
            ):
                del acts[address]
        return acts

    @lazy
    def _worded(self) -> list[tuple[Element, str, bool, str, str]]:
        """Each link to another page: its address, whether to follow it, its words, and what it shows."""
        worded, characters, addresses = [], 0, self._addresses
        for link, href, follow in self._references:
            if href and (address := addresses[href]):
                words = shown = ""
                if characters <= _MAX_LABEL_CHARACTERS:
                    characters += (size := len(words := link.text))
                    shown = words.strip() or _label_of_icon(link)
                    # Most links hold a few plain words, and need no second look.
                    if not (0 < size <= MAX_ANCHOR_LENGTH and words.isprintable() and "{" not in words):
                        words = _label(link)[:MAX_ANCHOR_LENGTH]
                worded.append((link, address, follow, words, shown))
        return worded


class _Sections:
    """A router has no fragment left for a section, and may name it in the query: `#/guide?id=install`."""

    def __init__(self, root: Node, url: str) -> None:
        self._root, self._url = root, url

    def page_of(self, address: str) -> str:
        """The address less the section, if that is one of this very page."""
        plain = self._without_heading(address)
        return plain if plain != address and url_key(plain) == self._own_key else address

    def _without_heading(self, address: str) -> str:
        start, query = split_query(address)
        pairs = query.split("&")
        kept = [pair for pair in pairs if unquote(pair.partition("=")[2]) not in self._ids]
        if len(kept) != len(pairs) - 1:
            return address
        return without_section(start + "?" * bool(kept) + "&".join(kept))

    @lazy
    def _own_key(self) -> int:
        return url_key(self._without_heading(self._url))

    @lazy
    def _ids(self) -> set[str]:
        """Menu items and rows also bear the ids of what they lead to, and a number is that of a record."""
        ids = (heading.attr("id") for heading in self._root.iter_elements(_HEADINGS))
        return {name for name in ids if name and not name.isdigit()}


@lru_cache(maxsize=64)
def relations(rel: str) -> frozenset[str]:
    return frozenset(rel.lower().replace(",", " ").split())


@lru_cache(maxsize=64)
def _meaning_of(rel: str) -> tuple[bool, bool]:
    """Whether such a link may be followed, and whether it leads to the next or the previous page."""
    return "nofollow" not in relations(rel), not _SEQUENCE.isdisjoint(relations(rel))


def _is_translation(link: Element) -> bool:
    """A feed may state its language too, but then it states its type."""
    is_alternate = link.attr("hreflang") and "alternate" in relations(link.attr("rel") or "")
    return bool(is_alternate) and "html" in (link.attr("type") or "html").lower()


def _references_in(root: Node, *, in_noscript: bool = False) -> list[_Reference]:
    references: list[_Reference] = []
    fallbacks, characters, links_to_itself = [], 0, False
    for element in root.iter_elements((*_ATTRIBUTES, "noscript")):
        tag = element.tag
        if tag == "noscript":
            if not in_noscript and _LINK_TAG.search(markup := element.text):
                fallbacks.append(markup)
                if len(fallbacks) <= _MAX_NOSCRIPT_PARSES:
                    references += _references_in(parse_part(markup), in_noscript=True)
        elif (href := element.attr(_ATTRIBUTES[tag])) is not None:
            if (characters := characters + len(href)) > _MAX_REFERENCE_CHARACTERS:
                break
            target, _, fragment = href.partition("#")
            if fragment and fragment[0] in "/!\t\n\r" and "#" in without_section(_BREAKS.sub("", href)):
                target = href
            if not target and links_to_itself:  # as half the links of a long page do
                continue
            follow, is_sequence = True, False
            if rel := element.attr("rel"):
                characters += len(rel)
                follow, is_sequence = _meaning_of(rel)
            if tag != "link" or is_sequence or _is_translation(element):
                references.append((element, target, follow))
                links_to_itself |= follow and not target
    # A parse holds 10 kB however short its markup, so the rest share one and lose their place in the order.
    if rest := fallbacks[_MAX_NOSCRIPT_PARSES:]:
        references += _references_in(parse_part("".join(rest)), in_noscript=True)
    return references


def _label_of_icon(link: Element) -> str:
    image = next(link.iter_elements("img"), link)
    return link.attr("aria-label") or link.attr("title") or image.attr("alt") or ""


def _label(link: Element) -> str:
    if not len(link):
        return fold(link.attr("alt") or link.attr("title") or "")
    if next(link.iter_elements(_NOT_WORDS), None):
        link = copy(link).remove(", ".join(_NOT_WORDS))
    text = "" if link.tag == "iframe" else fold(" ".join(islice(link.strings, MAX_ANCHOR_LENGTH)))
    return text or fold((link.select_one("img[alt]") or link).attr("alt") or link.attr("title") or "")
