"""Whether a site answers a browser otherwise than it answers the crawler."""

from itertools import pairwise

from scrapy_forager.pages.minhash import tokenise
from scrapy_forager.policies.junk.soft404.notices import Answer

# Less than this share of two texts may differ by their ads and teasers.
_OTHER_TEXT = 0.4
_COMPARED = 100_000  # characters


def difference(ours: Answer, theirs: Answer, ours_again: Answer | None = None) -> str | None:
    """How a browser's answer differs, beyond what changes between two of the crawler's own."""
    if ours_again and not ours_again.is_page:
        return None
    if theirs.target:
        return f"a browser is redirected to {theirs.target.partition('?')[0][:200]}"
    if theirs.status != 200:
        return (
            None if theirs.status >= 500 or theirs.status == 429 else f"a browser gets HTTP {theirs.status}"
        )
    usual = _distance(ours, ours_again) if ours_again else 0.0
    return "a browser gets another text" if _distance(ours, theirs) > _OTHER_TEXT + usual else None


def _distance(a: Answer, b: Answer) -> float:
    """The share of their pairs of words that only one of two texts has."""
    ours, theirs = _pairs(a), _pairs(b)
    return len(ours ^ theirs) / max(len(ours | theirs), 1)


def _pairs(answer: Answer) -> set[tuple[int, int]]:
    words = tokenise(f"{answer.title}\n{answer.text}"[:_COMPARED]).hashes.tolist()
    return set(pairwise(words))
