"""Chooses the words for a text box.

A word that many of the records seen so far have may match many more, or may only bring the top of a capped
list again. Which it is depends on the site and changes as it is covered. So words are classed by how many
records have them, and each query draws on the class that has lately brought the most new records.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from scrapy_forager.pages.terms import terms_of

_KEPT = 5_000
_LONGEST = 30
_CLASSES = 8
_FADING = 0.75
_FROM_PAGE = 60
# A site may match only whole Chinese words, which show where they stand alone, as keywords and names do.
_SET_APART = re.compile(r"\b[\u3400-\u9fff]{3,6}\b")
# Where no word of the page finds anything, a search by substring or by common words still may.
_LAST_RESORT = {True: ["the", "a", "e", "de"], False: ["的", "中", "の", "а"]}


def usable(text: str) -> list[str]:
    """Numbers and codes seldom lead beyond their own record."""
    terms = terms_of(text) + _SET_APART.findall(text)
    return [term for term in terms if 1 < len(term) <= _LONGEST and not any(map(str.isdigit, term))]


def first_words(own_text: str, whole_text: str) -> list[str]:
    """The words of a form's page to start from: its own text before its frame, and long before short."""
    counts = Counter(usable(own_text)) + Counter(set(usable(whole_text)))
    words = sorted(counts, key=lambda word: (len(word.encode()) < 4, -counts[word]))[:_FROM_PAGE]
    return list(dict.fromkeys(words + _LAST_RESORT[all(map(str.isascii, words[:5]))]))


@dataclass
class Vocabulary:
    counts: dict[str, int] = field(default_factory=dict)  # of the records that have each word
    gains: dict[str, float] = field(default_factory=dict)  # by class: new records a query, of late
    drawn: dict[str, str] = field(default_factory=dict)  # the class of each word that awaits its answer

    def read(self, texts: Iterable[str]) -> None:
        """Count the words of records that are seen for the first time."""
        counts = Counter(self.counts)
        for text in texts:
            counts.update(dict.fromkeys(usable(text), 1))
        self.counts = dict(counts.most_common(_KEPT) if len(counts) > _KEPT * 1.2 else counts)

    def draw(self, number: int, tried: Collection[str]) -> list[str]:
        classes = defaultdict(list)
        for word, count in self.counts.items():
            if word not in tried:
                kind = "+" * bool(_SET_APART.match(word))
                classes[f"{min(count.bit_length(), _CLASSES)}{kind}"].append(word)
        words: list[str] = []
        taken: Counter[str] = Counter()
        while len(words) < number and (left := [name for name in classes if classes[name]]):
            # A class that is untried goes first, and none is given up for good.
            name = max(
                left, key=lambda c: (self.gains.get(c, 1e3 * 0 ** taken[c]) + 0.1) / (1 + taken[c] / 2)
            )
            taken[name] += 1
            # Words of one record would bring the same others, so they are taken from far apart.
            words.append(classes[name].pop(len(classes[name]) * (taken[name] * 5 % 8) // 8))
            self.drawn[words[-1]] = name
        return words

    def credit(self, word: str, new: int) -> None:
        if name := self.drawn.pop(word, None):
            self.gains[name] = self.gains.get(name, new) * _FADING + new * (1 - _FADING)
