"""The evidence that two addresses show one page, so that a line or a label that only one has is frame.

The texts cannot tell: "Print this page" has the same shape as "Not safe to drink".
"""

import re
from urllib.parse import unquote

_WORD = re.compile(r"[^\W\d_]+|\d+")
# A hint, which counts only where the pages are the same but for their frame. Without it both are kept.
_VIEW = re.compile(
    r"print(?:able|er|view|version|page|friendly)?|druck(?:en|ansicht|version)?"
    r"|imprim(?:er|ir)|stampa|amp|mobile"
)


def are_views(a: str, b: str) -> bool:
    """Whether one address is the other with the name of a view. A mere switch may be `?sold=1`."""
    a, b = (unquote(url).casefold().partition("://")[2] for url in (a, b))
    return _names_a_view(a, b) or _names_a_view(b, a)


def cites(text: str, url: str) -> bool:
    """Whether a text gives that address, as a print view does its source's."""
    return bool(url) and url in (word.strip("()<>.,") for word in text.split())


def _names_a_view(view: str, page: str) -> bool:
    """It may stand alone in the place of a word, as in /print/7 and /story/7, but not of a number."""
    words, page_words = set(_WORD.findall(view)), set(_WORD.findall(page))
    added, lost = words - page_words, page_words - words
    if lost and (len(added) > 1 or any(map(str.isdigit, lost))):
        return False
    return any(map(_VIEW.fullmatch, added))
