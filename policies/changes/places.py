"""Where noise stands, and when that spares a second fetch.

For each URL pattern, a place has a tally: the latest pages on which it differed again at a second fetch.
"""

import re
from collections.abc import Collection, Sequence

from scrapy_forager.model.edits import Edit
from scrapy_forager.pages.urls import key_of
from scrapy_forager.policies.changes.blocks import Blocks

_PAGES_TO_AGREE = 3
_CHECK_EVERY = 8  # returns to a page
_FIGURE = re.compile(r"[-0-9A-Za-z]{0,40}\d[-0-9A-Za-z]*")
_LABEL = re.compile(r"(?:\D{1,40}?[:：?？])?")


def place_of(before: str, now: Blocks, at: int, edited: Collection[int]) -> int:
    """A digest of a block's place in the structure and of the words that its edit has left.

    Where a steady block of the page has the same, such as another paragraph, the text before it is added.
    """
    texts, place = now.texts, now.places[at]
    shape = next((shape for shape in (_without_figures, _label) if shape(before) == shape(texts[at])), None)
    words = shape(texts[at]) if shape else ""
    peers = [n for n, other in enumerate(now.places) if other == place]
    peers = [n for n in peers if shape(texts[n]) == words] if shape and words else peers
    position: tuple[object, ...] = peers.index(at), len(peers)
    if any(peer not in edited for peer in peers):
        steady = next((n for n in range(at, 0, -1) if n not in edited), 0)
        position = texts[steady], texts[:steady].count(texts[steady]), at - steady
    return key_of(ascii((place, words, position)).encode())


def _without_figures(text: str) -> str:
    return _FIGURE.sub("#", text)


def _label(text: str) -> str:
    return found[0] if (found := _LABEL.match(text)) else ""


def is_known_noise(
    edit: Edit, pages: Sequence[int], key: int, returns: int, passed_over: Sequence[Edit]
) -> bool:
    """Judge an edit to page `key` by its place's tally, and by what the page's last visit passed over."""
    if (key + returns) % _CHECK_EVERY == 0:
        return False
    if any(edit.after == last.after or edit.before == last.before for last in passed_over):  # it has stayed
        return False
    if returns and all(edit.place != last.place for last in passed_over):  # on this page it was steady
        return False
    return key in pages or len(pages) >= _PAGES_TO_AGREE


def after_second_fetch(pages: Sequence[int], key: int, *, is_noise: bool) -> list[int]:
    """One edit that stays withdraws the place for the whole pattern."""
    return [*(other for other in pages if other != key), key][-_PAGES_TO_AGREE:] if is_noise else []
