"""The limits on one page. They are checked on its markup, so that a page past one is never parsed."""

import re
from collections import Counter

from scrapy_forager.pages.document import Page
from scrapy_forager.pages.javascript.syntax import MAX_SOURCE

MAX_TAGS = 1_000_000
MAX_LINKS = 100_000
# Browsers flatten what lies deeper than 512, and so does the parser. Sloppy pages that forget an end tag in
# each row of a list get there, and are still worth reading.
MAX_NESTING = 10_000
MAX_SCRIPT = MAX_SOURCE  # characters; a longer script is not read for redirects, and the page is kept

_TAG = re.compile(r"<(/?[a-zA-Z][^\s/<>]{0,40})")
_LINKS = ("a", "area", "frame", "iframe", "link")
# Elements that are empty, or that the next of their kind closes.
_FLAT = {
    *_LINKS, "base", "br", "col", "embed", "hr", "img", "input", "meta", "param", "source", "track", "wbr",
    "p", "li", "dd", "dt", "tr", "td", "th", "option", "rt", "rp",
}  # fmt: skip


def excess(page: Page) -> str | None:
    """The reason to refuse a page that is past a limit."""
    count = page.html.count("<")
    if count <= MAX_NESTING:
        return None
    if count > MAX_TAGS:
        return f"too-many-tags: {count:,} tags, and the limit is {MAX_TAGS:,}"
    tags = Counter(map(str.lower, _TAG.findall(page.html)))
    if (links := sum(tags[name] for name in _LINKS)) > MAX_LINKS:
        return f"too-many-links: {links:,} links, and the limit is {MAX_LINKS:,}"
    unclosed = sum(max(tags[name] - tags[f"/{name}"], 0) for name in tags.keys() - _FLAT if name[0] != "/")
    if unclosed - page.html.count("/>") > MAX_NESTING:
        return f"too-deeply-nested: {unclosed:,} elements are left open, and the limit is {MAX_NESTING:,}"
    return None
