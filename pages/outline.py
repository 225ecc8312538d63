"""What a search needs of a page besides its title and text. It is stored with the page, and never printed."""

from collections import defaultdict
from collections.abc import Callable
from typing import TypedDict

from scrapy_forager.pages.document import Page

OUTLINE = "outline"  # its name among a stored page's fields

_WITNESSES = 3
_LINKS_REMEMBERED = 20_000


class Outline(TypedDict, total=False):
    headings: list[str]
    keywords: str
    anchors: dict[str, list[str]]  # by the key of the page that they point to


class Outliner:
    """Menus repeat on every page, so the same words for the same address are kept from a few pages only."""

    def __init__(self, page_key: Callable[[str], int]) -> None:
        self._page_key = page_key
        self._witnesses: dict[int, tuple[int, ...]] = {}

    def outline(self, page: Page, key: int, *, nofollow: bool = False) -> Outline:
        if len(self._witnesses) > _LINKS_REMEMBERED:
            self._witnesses.clear()
        anchors = defaultdict(list)
        for link in () if nofollow else page.labels:
            witnesses = self._witnesses.get(digest := hash(link), ())
            if key not in witnesses:
                if len(witnesses) == _WITNESSES:
                    continue
                self._witnesses[digest] = (*witnesses, key)
            if (target := self._page_key(link[0])) != key:
                anchors[str(target)].append(link[1])
        return Outline(headings=page.headings, keywords=page.keywords, anchors=dict(anchors))
