"""Whether one page may be dropped in favour of another.

The share of text in common comes first. But the pages of one site can share all except the one word that
matters, so there no word may differ; and between two sites, no price may.
"""

import numpy as np

from scrapy_forager.pages.lazy import lazy
from scrapy_forager.pages.minhash import Hashes, Tokens, bands_of, shingle, tokenise
from scrapy_forager.policies.duplicates.differences import (
    figures_differ,
    labels_differ,
    texts_differ,
    titles_differ,
    wording_differs,
)
from scrapy_forager.policies.duplicates.views import are_views, cites

# A shorter text is a stock phrase ("Out of stock") as often as it is a page's content.
_MIN_WORDS = 20
# A page that is longer than another by this many words is more than its reprint, however long both are.
_MAX_GROWTH_WORDS = 300
# Nothing is lost with a page for what it lacks, so that counts for less than what it adds.
_LACK_WEIGHT = 1 / 3


class Content:
    """A page's title and main text. What comparisons need is worked out once, at its first use."""

    def __init__(self, title: str, text: str, bands: tuple[int, ...] | None = None) -> None:
        self.title = title
        self.text = text
        if bands is not None:
            self.bands = bands

    @lazy
    def bands(self) -> tuple[int, ...]:
        """Signed 64-bit keys, of which near-duplicates share at least one. A very short text has none."""
        if self.tokens.words < _MIN_WORDS:
            return ()
        shingles = shingle(self.tokens)
        # On a site with a heavy template every band is crowded, and an exact copy must still be found.
        return int(shingles.view(np.int64).sum()), *bands_of(shingles)

    @lazy
    def tokens(self) -> Tokens:
        return tokenise(self.text)

    @lazy
    def shingles(self) -> Hashes:
        """Each shingle once."""
        # Asked for counts, numpy sorts, which is several times faster than the hash table it uses otherwise.
        return np.unique(shingle(self.tokens), return_counts=True)[0]


def duplicate_score(
    new: Content, kept: Content, *, same_site: bool, threshold: float, urls: tuple[str, str] = ("", "")
) -> float | None:
    """The similarity of the texts if `new` may be dropped in favour of `kept`, else None."""
    if same_site and titles_differ(new.title, kept.title, new.text):  # the commonest answer, and the cheapest
        return None
    new_words, kept_words = new.tokens.words, kept.tokens.words
    if min(new_words, kept_words) < _MIN_WORDS or new_words > kept_words + _MAX_GROWTH_WORDS:
        return None
    score = similarity(new, kept)
    differ = texts_differ if same_site else figures_differ
    if score < threshold or differ(new.text, kept.text):
        return None
    if same_site and (
        labels_differ(new.title, kept.title) or wording_differs(new.text, kept.text, new.title)
    ):
        is_frame = are_views(*urls) or any(cites(new.text, url) != cites(kept.text, url) for url in urls)
        return score if is_frame else None
    return score


def same_content(a: Content, b: Content) -> bool:
    """Whether page `a` is right to name page `b` as its canonical address."""
    if (
        titles_differ(a.title, b.title, a.text)
        or texts_differ(a.text, b.text)
        or texts_differ(b.text, a.text)
    ):
        return False
    # A line of frame may be all that a very short page has to say.
    is_short = min(a.tokens.words, b.tokens.words) < _MIN_WORDS
    return not is_short or (a.tokens.words > 0 and np.array_equal(a.tokens.hashes, b.tokens.hashes))


def similarity(new: Content, kept: Content) -> float:
    """The share of its shingles that `new` has from `kept`, or less if it lacks much of `kept`."""
    shared = len(np.intersect1d(new.shingles, kept.shingles, assume_unique=True))
    lacking = 1 - shared / len(kept.shingles)
    return min(shared / len(new.shingles), 1 - _LACK_WEIGHT * lacking)
