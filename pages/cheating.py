"""Pages that are written for a search engine and not for a reader."""

import re

from scrapy_forager.pages.document import Page
from scrapy_forager.pages.keywords import repetition
from scrapy_forager.pages.layout import Kind
from scrapy_forager.pages.urls import domain_of, host_of

_RUN_ON_LENGTH = 120  # characters
_STUFFED_WORDS, _STUFFED_SHARE = 80, 0.6
_FARM_HOSTS, _FARM_SHARE = 50, 0.85
_SENTENCE_END = re.compile("[.?。।؟\uff1f]")


def cheat_in(page: Page) -> str | None:
    return _stuffing(page) or _link_farm(page)


def _stuffing(page: Page) -> str | None:
    layout = page.body.layout
    long = (layout.sizes - layout.linked >= _RUN_ON_LENGTH) & page.body.kept
    for first, stop in layout.boxes[Kind.CODE]:
        long[first:stop] = False
    lines = (layout.lines[at] for at in long.nonzero()[0].tolist())
    text = " ".join(line for line in lines if not _SENTENCE_END.search(line, 0, len(line) - 1))
    if len(text) * 3 > len(page.text):
        found = repetition(text)
        if found.words >= _STUFFED_WORDS and found.share >= _STUFFED_SHARE:
            return f"keyword stuffing: {found}"
    return None


def _link_farm(page: Page) -> str | None:
    layout = page.body.layout
    if len(page.links) < _FARM_HOSTS or layout.linked.sum() < 0.8 * layout.sizes.sum():
        return None
    own = domain_of(host_of(page.url))
    foreign = [link for link in page.links if own not in link]
    if (hosts := len(set(map(host_of, foreign)))) < _FARM_HOSTS:
        return None
    found = repetition(" ".join(page.anchors.get(link, "") for link in foreign))
    if found.share >= _FARM_SHARE and found.words >= 2 * hosts:
        return f"link farm: links to {hosts:,} other hosts, in which {found}"
    return None
