"""Whether one page may be dropped in favour of another.

Between two sites, the share of text in common decides. The pages of one site share a template that can
outweigh all they have to say, so there the words that they do not share decide: those must be few, and
must not be the page's name, subject or price. Where that is unsure, the page is kept.
"""

import re
from collections import Counter

import numpy as np

from scrapy_forager.pages.lazy import lazy
from scrapy_forager.pages.minhash import SHINGLE_SIZE, Hashes, Tokens, bands_of, shingle, tokenise

# A shorter text is a stock phrase ("Out of stock") as often as it is a page's content.
_MIN_WORDS = 20
# Room for a date line or a "print this page", but not for a sentence. A replaced word counts twice.
_MAX_EDIT_WORDS = 7
# A page that is longer than another by this share, or by this many words, is more than its reprint.
_MAX_GROWTH, _MAX_GROWTH_WORDS = 1.25, 300
# A canonical link vouches for the pair, and one clock changes much of a short text.
_CANONICAL_THRESHOLD = 0.5
# A first line that is longer than a heading is prose, of which only the opening words can name the page.
_HEADING_CHARACTERS, _OPENING_CHARACTERS = 120, 30

_CLOCK = re.compile(r"(?:\d{4}-\d\d-\d\d[T ])?\d\d?:\d\d(?:[:.]\d+)*Z?")
_PRINT_LABEL = re.compile(r"\bprint(?:able|er.friendly)?(?: version| view)?\b", re.IGNORECASE)
_CURRENCY = r"(?:[$¢-¥\u20a0-\u20cf￥元円원]|USD|EUR|GBP|CHF|руб|zł|kr\b)"
_AMOUNT = r"\d(?:[\d.,]{0,15}\d)?"
_PRICE = re.compile(
    rf"{_CURRENCY}\s?{_AMOUNT}|(?<!\d){_AMOUNT}\s?{_CURRENCY}|(?<![\d.,:])[1-9]\d*[.,]\d\d(?![.,]?\d)"
)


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


def duplicate_score(new: Content, kept: Content, *, same_site: bool, threshold: float) -> float | None:
    """The Jaccard similarity of the texts if `new` may be dropped in favour of `kept`, else None."""
    new_words, kept_words = new.tokens.words, kept.tokens.words
    if min(new_words, kept_words) < _MIN_WORDS:
        return None
    if new_words > min(kept_words * _MAX_GROWTH, kept_words + _MAX_GROWTH_WORDS):
        return None
    similarity = jaccard(new, kept)
    if similarity < threshold or (same_site and _stands_apart(new, kept)):
        return None
    return similarity


def same_content(a: Content, b: Content) -> bool:
    """Whether page `a` is right to name page `b` as its canonical address."""
    if not a.tokens.words:
        return False
    alike = np.array_equal(a.tokens.hashes, b.tokens.hashes) or jaccard(a, b) >= _CANONICAL_THRESHOLD
    return alike and not _stands_apart(a, b) and not _stands_apart(b, a)


def jaccard(a: Content, b: Content) -> float:
    """The shingles that both texts have, as a share of those that either has."""
    shared = _shared_shingles(a, b)
    return shared / max(len(a.shingles) + len(b.shingles) - shared, 1)


def _shared_shingles(a: Content, b: Content) -> int:
    return len(np.intersect1d(a.shingles, b.shingles, assume_unique=True))


def _stands_apart(new: Content, kept: Content) -> bool:
    """Whether `new` says something of its own, however much of the two texts is the same."""
    # Counting words would miss the same words in another order, as in a table of "yes" and "no".
    if len(new.shingles) - _shared_shingles(new, kept) > _MAX_EDIT_WORDS * SHINGLE_SIZE:
        return True
    added, removed = _surplus(new.tokens, kept.tokens), _surplus(kept.tokens, new.tokens)
    if added.words + min(added.words, removed.words) > _MAX_EDIT_WORDS:
        return True
    lines_new, lines_kept = _own_lines(new, kept), _own_lines(kept, new)
    own_new, own_kept = _without_clocks(added, lines_new), _without_clocks(removed, lines_kept)
    return (
        _named_apart(new, kept, set(own_new), set(own_kept))
        or (_has_own_subject(own_new, kept) and _has_own_subject(own_kept, new))
        or _priced_apart(lines_new, lines_kept)
    )


def _surplus(tokens: Tokens, other: Tokens) -> Tokens:
    """What is left of `tokens` after each of `other` has cancelled one like it."""
    hashes, first, counts = np.unique(tokens.hashes, return_index=True, return_counts=True)
    others = np.sort(other.hashes)
    counts -= others.searchsorted(hashes, "right") - others.searchsorted(hashes, "left")
    left = first.repeat(counts.clip(0))
    return Tokens(tokens.hashes[left], tokens.alone[left])


def _own_lines(content: Content, other: Content) -> str:
    shared = set(other.text.splitlines())
    return "\n".join(line for line in content.text.splitlines() if line not in shared)


def _without_clocks(own: Tokens, lines: str) -> Counter[int]:
    clocks = _words_in(" ".join(_CLOCK.findall(lines)))
    return Counter(token for token in own.hashes.tolist() if token not in clocks)


def _named_apart(a: Content, b: Content, own_a: set[int], own_b: set[int]) -> bool:
    """Whether the pages differ in what they call themselves: their titles, or their first lines."""
    title_a, title_b = (_words_in(_PRINT_LABEL.sub(" ", page.title)) for page in (a, b))
    heading_a, heading_b = _heading(a.text), _heading(b.text)
    own_a, own_b = own_a & heading_a, own_b & heading_b
    # A word in place of another makes another name. A word more may be a label, such as the site's name,
    # unless the title and the first line agree on it.
    return bool(
        (title_a - title_b and title_b - title_a)
        or (own_a and own_b)
        or (heading_a <= title_a and own_a - title_b)
        or (heading_b <= title_b and own_b - title_a)
    )


def _heading(text: str) -> set[int]:
    line = text.lstrip().partition("\n")[0]
    return _words_in(line if len(line) <= _HEADING_CHARACTERS else line[:_OPENING_CHARACTERS])


def _words_in(text: str) -> set[int]:
    return set(tokenise(text).hashes.tolist())


def _has_own_subject(own: Counter[int], other: Content) -> bool:
    """A word that one text repeats and the other never uses is a subject, not a correction."""
    repeated = np.array([token for token, count in own.items() if count > 1], np.uint64)
    return not np.isin(repeated, other.tokens.hashes).all()


def _priced_apart(a: str, b: str) -> bool:
    """A price is the one number that is surely no clock or counter."""
    prices_a, prices_b = set(_PRICE.findall(a)), set(_PRICE.findall(b))
    return bool(prices_a - prices_b and prices_b - prices_a)
