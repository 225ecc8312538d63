"""A tree as GitHub-flavoured Markdown. turbohtml writes it; this rebuilds what Markdown could not say."""

import re
from collections import defaultdict
from itertools import islice

from scrapy_forager.pages.limits import MAX_BODY
from scrapy_forager.pages.parsing import Element, Markdown, Node, Text
from scrapy_forager.pages.rendering import CODE, HEADINGS, PERMALINK_SIGNS, fold, printable
from scrapy_forager.pages.urls import Resolver, absolute

_STYLE = Markdown(tables=Markdown.Tables(cell_blocks="text"))
# The blocks that turbohtml does not know as such.
_RENAMED = {
    **dict.fromkeys(("center", "legend", "dialog", "search", "hgroup", "form", "fieldset", "address"), "div"),
    **dict.fromkeys(("dir", "menu"), "ul"),
    **dict.fromkeys(CODE, "pre"),
}
_NOT_IN_LINKS = (*HEADINGS, "pre", "table")
_MARKED = ("b", "strong", "i", "em", "s", "del", "strike", "code", "kbd", "samp", "tt", "var")
_TAG_OR_LITERAL = re.compile(r"\\.|(`++).*?(?<!`)\1(?!`)|(</\w+>|<br>)", re.DOTALL)
_TAG = re.compile(r"</\w+>|<br>")
_LINE_NUMBERS = (
    ".linenos, .lineno, .linenodiv, .line-number, .linenumber, .ln, .lnt, .gutter, .rouge-gutter, .blob-num"
)
_LANGUAGE = re.compile(
    r"(?:^|\s)(?:language-|lang-|mw-highlight-lang-|highlight-(?:source-|text-)?|brush:\s*|sourceCode\s+)"
    r"(?!(?:default|none|rouge|plaintext|sourceCode)\b)([\w+#]{1,30})"
)
_LANGUAGE_NAME = re.compile(r"[\w+#.-]{1,30}")
_CONTACT = re.compile(r"(?:mailto|tel):[\w.+@%=?&,()-]+", re.ASCII | re.IGNORECASE)
_PLAIN_SECTION = re.compile(r"[\w.:-]+", re.ASCII)
_IMAGE_SOURCES = ("data-src", "data-lazy-src", "data-original", "src")  # a lazy one's `src` is a stand-in


def to_markdown(root: Element, resolver: Resolver) -> str:
    """It alters the tree."""
    found = defaultdict(list)
    for element in root.iter_elements((*_RENAMED, "a", "img", "button")):
        found[element.tag].append(element)
    for tag, known in _RENAMED.items():
        for element in found[tag]:
            element.tag = known
    if blocks := [block for tag in CODE for block in found[tag]]:
        _tidy_code(root, blocks)
    # Editors style plain paragraphs so, and turbohtml would take them for code.
    for element in (root, *root.select("[style*=white-space i]")):
        element.attrs.pop("style", None)
    for button in found["button"]:
        if button.parent is not None:
            button.insert_before(Text(" "))
    addresses = _Addresses(resolver)
    for image in found["img"]:
        _tidy_image(image, addresses)
    for link in found["a"]:
        _tidy_link(link, addresses)
    # turbohtml writes HTML where the marks for emphasis or code would not be read as such.
    if _has_html(markdown := root.to_markdown(_STYLE)):
        for element in [element for element in root.iter_elements(_MARKED) if _is_hemmed_in(element)]:
            element.tag = "span"
        if _has_html(markdown := root.to_markdown(_STYLE)):
            markdown = root.strip_tags(", ".join(_MARKED)).to_markdown(_STYLE)
    return printable(markdown)


def _tidy_code(root: Element, blocks: list[Element]) -> None:
    for numbers in root.select(_LINE_NUMBERS):
        if "".join(numbers.text.split()).isdecimal():
            numbers.clear()
    for block in blocks:
        inner = block.remove("button").select_one("code")
        language = _language(inner, block, *islice(block.ancestors, 3))
        block.strip_tags("code").attrs["class"] = f"language-{language}" if language else ""


def _language(*around: Node | None) -> str | None:
    for element in around:
        if isinstance(element, Element):
            stated = element.attr("data-lang") or element.attr("data-language") or ""
            if _LANGUAGE_NAME.fullmatch(stated):
                return stated
            if named := _LANGUAGE.search(element.attr("class") or ""):
                return named[1]
    return None


class _Addresses:
    """Their length is bounded: each relative one repeats the base, and the parser copies unclosed links."""

    def __init__(self, resolver: Resolver) -> None:
        self._resolve, self._room = resolver.resolve, MAX_BODY

    def of(self, element: Element, attribute: str) -> str | None:
        if self._room < 0 or (reference := element.attr(attribute)) is None:
            return None
        document, _, section = reference.strip().partition("#")
        if (url := self._resolve(document)) and section:
            url = f"{url}#{section}" if _PLAIN_SECTION.fullmatch(section) else absolute(f"#{section}", url)
        self._room -= max(len(url or ""), len(reference))
        return url.replace("`", "%60") if url else reference if _CONTACT.fullmatch(reference) else None


def _tidy_image(image: Element, addresses: _Addresses) -> None:
    url = next(filter(None, (addresses.of(image, name) for name in _IMAGE_SOURCES if image.attr(name))), "")
    if (alt := fold(image.attr("alt") or "")) or url:
        image.attrs.clear()
        image.attrs.update(src=url, alt=alt)
    else:
        image.extract()


def _tidy_link(link: Element, addresses: _Addresses) -> None:
    url, words = addresses.of(link, "href"), link.text.strip()
    if url and words in PERMALINK_SIGNS and "#" in url:
        link.extract()
    elif not (url and (words or link.select_one("img"))):
        link.tag = "span"
    else:
        link.attrs["href"] = url
        link.attrs.pop("title", None)
        if isinstance(parent := link.parent, Element) and parent.tag == "code":
            parent.tag = "span"  # Markdown has code in links, and no links in code
            link.wrap_children(Element("code"))
        elif (block := next(link.iter_elements(_NOT_IN_LINKS), None)) is not None:
            link.tag = "div"
            if block.tag in HEADINGS:
                block.wrap_children(Element("a", {"href": url}))


def _has_html(markdown: str) -> bool:
    return bool(_TAG.search(markdown)) and any(found[2] for found in _TAG_OR_LITERAL.finditer(markdown))


def _is_hemmed_in(element: Element) -> bool:
    """Whether a word, a line break or another element touches it."""
    before, after = element.previous_sibling, element.next_sibling
    return element.select_one("br") is not None or any(
        node is not None and (isinstance(node, Element) or node.text[edge].isalnum())
        for node, edge in ((before, slice(-1, None)), (after, slice(1)))
    )
