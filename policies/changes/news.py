"""Which links of an unchanged page are no reason to return to it, however new they are."""

import re
from collections.abc import Sequence

from scrapy_forager.model.edits import Edit
from scrapy_forager.pages.document import Page

_WORD = re.compile(r"\w+")


def incidental_links(page: Page, edits: Sequence[Edit], *, frame_counts: bool) -> set[str]:
    """The links in noise and, unless its frame counts, those outside the main text. Their words tell."""
    noise = {word for edit in edits for word in _WORD.findall(edit.after)}
    own = None if frame_counts else set(_WORD.findall(page.text))

    def is_news(label: str) -> bool:
        words = set(_WORD.findall(label))
        return not words <= noise and (own is None or words <= own)

    return {url for url in page.links if not any(map(is_news, page.labels.get(url, ())))}
