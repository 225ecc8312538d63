"""The limits on one page. They are checked on its markup, so that a page past one is never parsed."""

import re
from collections import defaultdict

import numpy as np

from scrapy_forager.model.reasons import Code, Reason

MAX_BODY = 16 * 2**20  # bytes, unless DOWNLOAD_MAXSIZE is set
MAX_TAGS = 1_000_000
MAX_LINKS = 100_000
# Browsers flatten what lies deeper than 512, and so does the parser. Sloppy pages that forget an end tag in
# each row of a list get there, and are still worth reading.
MAX_NESTING = 10_000

_TOO_MANY_TAGS = Reason(Code.TOO_MANY_TAGS, f"the page comes to over {MAX_TAGS:,} tags")
_TAG = re.compile(r"<(/?)([a-zA-Z][^\s/<>]{0,40}+)(?:[^<>]*+(?<=(/))>)?")
_LINKS = frozenset({"a", "area", "frame", "iframe", "link"})
# Elements that are empty, or that the next of their kind closes.
_FLAT = {
    *_LINKS, "base", "br", "col", "embed", "hr", "img", "input", "meta", "param", "source", "track", "wbr",
    "p", "li", "dd", "dt", "tr", "td", "th", "option", "rt", "rp",
}  # fmt: skip
# While these are left open, the parser copies up to 16 of them into each new block.
_FORMATTING = frozenset(
    {"b", "big", "code", "em", "font", "i", "nobr", "s", "small", "strike", "strong", "tt", "u"}
)
_MOST_COPIES = 16


def excess_in(html: str) -> Reason | None:
    """The reason to refuse a page that is past a limit."""
    if len(html) < len("<b>") * MAX_NESTING or (count := html.count("<")) <= MAX_NESTING:
        return None
    if count > MAX_TAGS:
        return _TOO_MANY_TAGS
    codes = np.frombuffer(html.encode(errors="replace"), np.uint8)
    is_start = codes[1:][codes[:-1] == ord("<")] != ord("/")
    # Taking every start tag for one more level overstates the depth, and still clears most long pages.
    levels = np.where(is_start, 1, -1).cumsum()
    if count + np.count_nonzero(is_start) * _MOST_COPIES <= MAX_TAGS and np.ptp(levels) < MAX_NESTING:
        return None
    return _excess_of_tags(html)


def _excess_of_tags(html: str) -> Reason | None:
    unclosed: defaultdict[str, int] = defaultdict(int)
    tags = links = depth = formatting = 0
    for tag in _TAG.finditer(html):
        is_end, name, closes_itself = tag.groups()
        name = name.lower()
        formats = name in _FORMATTING
        tags += 1 if is_end or formats or not formatting else 1 + min(formatting, _MOST_COPIES)
        if tags > MAX_TAGS:
            return _TOO_MANY_TAGS
        if name in _FLAT:
            links += name in _LINKS and not is_end
            if links > MAX_LINKS:
                return Reason(Code.TOO_MANY_LINKS, f"the page has over {MAX_LINKS:,} links")
        elif unclosed[name] if is_end else formats or not closes_itself:
            step = -1 if is_end else 1
            unclosed[name] += step
            formatting += step * formats
            if (depth := depth + step) > MAX_NESTING:
                return Reason(Code.TOO_DEEPLY_NESTED, f"over {MAX_NESTING:,} elements lie within one another")
    return None
