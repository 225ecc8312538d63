"""What a search needs of a page besides its title and text. It is stored with the page, and never printed."""

from collections.abc import Callable, Iterable
from typing import TypedDict

from scrapy_forager.pages.parsed import ParsedPage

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

    def outline(self, page: ParsedPage, key: int, *, nofollow: bool = False) -> Outline:
        if len(self._witnesses) > _LINKS_REMEMBERED:
            self._witnesses.clear()
        anchors: dict[str, list[str]] = {}
        for address, labels in () if nofollow else page.labels.items():
            if (witnessed := self._witness(key, address, labels)) and (
                target := self._page_key(address)
            ) != key:
                anchors.setdefault(str(target), []).extend(witnessed)
        return Outline(headings=list(page.headings), keywords=page.keywords, anchors=anchors)

    def _witness(self, key: int, address: str, labels: Iterable[str]) -> list[str]:
        """The labels for which page `key` is, or now becomes, one of the few."""
        witnessed, known, seed, alone = [], self._witnesses, hash(address), (key,)
        for label in labels:
            witnesses = known.setdefault(digest := seed + hash(label), alone)
            if key in witnesses:
                witnessed.append(label)
            elif len(witnesses) < _WITNESSES:
                known[digest] = witnesses + alone
                witnessed.append(label)
        return witnessed
