"""What a browser has added to a page."""

from collections.abc import Iterator
from typing import NamedTuple

from scrapy_forager.pages.document import Page
from scrapy_forager.pages.minhash import tokenise
from scrapy_forager.pages.quality import thinness
from scrapy_forager.pages.redirects import is_brief
from scrapy_forager.pages.urls import key_of

_KEPT = 0.9
_RUN = 3  # words in a row that show a passage to be the source's


class Additions(NamedTuple):
    passages: list[int]  # a mark for the new words of each line of the main text
    links: list[str]


def additions(source: Page, rendered: Page) -> Additions:
    """Words count as new only if the source has them nowhere, since scripts also move and reveal text."""
    if thinness(rendered) or (len(rendered.text) < _KEPT * len(source.text) and not is_brief(source.text)):
        return Additions([], [])  # a paywall, a consent form or an error has taken the place of the text
    known = tokenise(" ".join(source.body.layout.lines)).hashes.tolist()
    runs = {run for length in range(1, _RUN + 1) for run in _runs(known, length)}
    added = (_new_words(tokenise(line).hashes.tolist(), runs) for line in rendered.body.lines)
    return Additions(
        [key_of(repr(words).encode()) for words in added if words],
        [url for url, followable in rendered.links.items() if followable and url not in source.links],
    )


def _new_words(words: list[int], known: set[tuple[int, ...]]) -> list[int]:
    length = min(len(words), _RUN)
    old = {at + step for at, run in enumerate(_runs(words, length)) if run in known for step in range(length)}
    return [word for at, word in enumerate(words) if at not in old]


def _runs(words: list[int], length: int) -> Iterator[tuple[int, ...]]:
    return zip(*(words[at:] for at in range(length)), strict=False)
