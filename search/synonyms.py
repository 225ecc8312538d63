"""A user's synonyms: on each line, words or phrases that stand for one another. They apply to queries."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from w3lib.encoding import html_to_unicode

from scrapy_forager.errors import ForagerError
from scrapy_forager.search.analysis import normal, stems
from scrapy_forager.search.query import Word

Stems = tuple[str, ...]
Synonyms = Mapping[Stems, Sequence[Stems]]

_COMMENT = re.compile(r"(?:^\"?|\s)#.*")
_SEPARATOR = re.compile(r"[,;\t|、]")


def read_synonyms(path: Path) -> Synonyms:
    try:
        _, text = html_to_unicode(None, path.read_bytes())
    except OSError as error:
        raise ForagerError(f"The synonym file {path} cannot be read: {error.strerror}.") from error
    synonyms: dict[Stems, list[Stems]] = defaultdict(list)
    for number, line in enumerate(text.splitlines(), 1):
        if "\ufffd" in line or "\0" in line:
            raise ForagerError(
                f"Line {number} of {path} is not plain text. Save it as text or CSV, in UTF-8."
            )
        asked, arrow, found = _COMMENT.sub("", normal(line)).partition("=>")
        sources, targets = _entries(asked), _entries(found if arrow else asked)
        if arrow and not (sources and targets and "=>" not in found):
            raise ForagerError(f"Line {number} of {path} needs words on both sides of one `=>`.")
        for source in sources:
            synonyms[source] += [t for t in targets if t != source and t not in synonyms[source]]
    if not any(synonyms.values()):
        raise ForagerError(
            f"{path} holds no synonyms. Put those of a line apart with commas: car, automobile"
        )
    return dict(synonyms)


def _entries(text: str) -> list[Stems]:

    return list(filter(None, map(stems, _SEPARATOR.split(text))))


def grouped(words: Sequence[Word], synonyms: Synonyms) -> Iterator[tuple[Sequence[Word], Sequence[Stems]]]:
    """The words in runs, each with its synonyms. The longest run that has any is taken."""
    start = 0
    while start < len(words):
        for end in range(len(words), start, -1):
            others = synonyms.get(tuple(stem for word in words[start:end] for stem in word.stems), ())
            if others:
                break
        yield words[start:end], others
        start = end
