"""What the markup says that a box is for."""

import re
from enum import StrEnum
from functools import lru_cache
from itertools import islice

from scrapy_forager.pages.parsing import Element


class Kind(StrEnum):
    """What a box is for. Its value is the tag that stands for it while the text is rendered."""

    PLAIN = "div"
    MAIN = "main"
    SECTION = "section"  # a part of a manual, or a table of contents: its links are text
    ASIDE = "aside"  # a column beside the content, or an inset in it
    EXTRA = "nav"  # menus, advertisements, captions: seldom longer than the content
    APPENDAGE = "footer"  # footers, comments, cookie notices: often longer than the content
    TITLE = "h1"
    HEADING = "h2"
    CODE = "pre"


_PLAIN = (
    "div", "section", "article", "form", "fieldset", "legend", "details", "summary", "center", "address",
    "blockquote", "figure", "hgroup", "ul", "ol", "dl", "dir", "menu", "table", "caption", "thead", "tbody",
    "tfoot", "tr", "td", "th", "p",
)  # fmt: skip
BY_TAG = {
    **dict.fromkeys(_PLAIN, Kind.PLAIN),
    **dict.fromkeys(("header", "nav", "figcaption"), Kind.EXTRA),
    **dict.fromkeys(("footer", "dialog"), Kind.APPENDAGE),
    **dict.fromkeys(("h2", "h3", "h4", "h5", "h6"), Kind.HEADING),
    **dict.fromkeys(("pre", "listing", "xmp", "plaintext"), Kind.CODE),
    "aside": Kind.ASIDE,
    "main": Kind.MAIN,
}
_ROLES = {
    **dict.fromkeys(("banner", "navigation", "menu", "menubar", "search", "toolbar"), Kind.EXTRA),
    **dict.fromkeys(("contentinfo", "dialog", "alertdialog"), Kind.APPENDAGE),
    **dict.fromkeys(("note", "doc-footnote", "tabpanel"), Kind.PLAIN),
    "complementary": Kind.ASIDE,
    "doc-toc": Kind.SECTION,
    "main": Kind.MAIN,
}
# The words of class names and ids. The first kind that matches decides.
_NAMES = {
    Kind.SECTION: r"toc|toctree|^(sect|section|chapter|appendix|refsect|refentry)$",
    Kind.PLAIN: r"footnotes?|admonition|price",
    Kind.APPENDAGE: r"\w*footer|ft|comments?|commentlist|disqus|cookies?|consent|gdpr",
    Kind.EXTRA: r"""
        \w*nav|nav(bar|header|igation|links)|\w*menu|breadcrumbs?|pagination|pager|toolbar|skip
        |header|hd|masthead|banner|modal|popup
        |ads?|advert\w*|sponsor\w*|promo\w*|newsletter|subscribe|subscription|signup|login
        |share|sharing|social|related\w*|recommend\w*|popular|trending
        |tags|byline|bio|caption|credit|copyright
    """,
    Kind.ASIDE: r"\w*sidebar|aside|rail",
}
_NAME_PATTERNS = {kind: re.compile(rf"\b({words})\b", re.VERBOSE) for kind, words in _NAMES.items()}
# `has-sidebar` and `tag-cookies` describe the content of a box and do not name it.
_DESCRIPTION = re.compile(
    r"\b(has|with|without|no|not|is|and|tag|category)[-_]\S*|\S+-(open|enabled|closed)\b"
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_HIDDEN = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_CERTAIN = frozenset({Kind.MAIN, Kind.HEADING, Kind.CODE, Kind.APPENDAGE})
_BESIDE_CLASS = frozenset({"role", "hidden", "style", "id"})
_HEADINGS = "h1, h2, h3, h4, h5, h6"
_HEADING_LINKS = 10
_LONGEST_NAMES = 300  # the cut bounds the caches


def kind_of(element: Element, by_tag: Kind) -> Kind:
    if by_tag in _CERTAIN:
        return by_tag
    kind = _by_class(by_tag, classes[:_LONGEST_NAMES]) if (classes := element.attr("class")) else None
    if _BESIDE_CLASS.isdisjoint(element.attrs):
        return kind or by_tag
    if by_role := _ROLES.get(element.attr("role") or ""):
        return by_role
    if element.attr("hidden") == "" or ((style := element.attr("style")) and _HIDDEN.search(style)):
        return Kind.EXTRA
    if not kind and (name := element.attr("id")):
        kind = Kind.SECTION if _has_permalink(element, name) else _named(name[:_LONGEST_NAMES])
    return kind or by_tag


def words_of(names: str) -> str:
    """Class names and ids as lower-case words: `side bar ad` for `sideBar_ad`."""
    return " ".join(_WORD.findall(names)).lower()


@lru_cache(maxsize=8192)
def _by_class(by_tag: Kind, classes: str) -> Kind | None:
    return Kind.SECTION if by_tag is Kind.EXTRA and "contents" in classes.split() else _named(classes)


def _has_permalink(element: Element, name: str) -> bool:
    """Such an id names a subject and not a purpose, as that of a manual's section on cookies does."""
    heading = element.select_one(_HEADINGS) if element.tag == "section" else None
    links = islice(heading.iter_elements("a"), _HEADING_LINKS) if heading is not None else ()
    return any(link.attr("href") == f"#{name}" for link in links)


@lru_cache(maxsize=8192)
def _named(names: str) -> Kind | None:
    words = words_of(_DESCRIPTION.sub("", names))
    return next((kind for kind, pattern in _NAME_PATTERNS.items() if pattern.search(words)), None)
