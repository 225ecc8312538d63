"""A user's synonyms: on each line, words or phrases that stand for one another. They apply to queries."""

import csv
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
# How a header names its columns.
_TERM = re.compile(r"(?:main |preferred |search )?(?:term|word|keyword)s? ?\d*|词语?|关键词", re.IGNORECASE)
_SYNONYM = re.compile(r"synonym(?:s|\(s\))? ?\d*|[同近]义词\d*", re.IGNORECASE)
_REMARK = re.compile(r"(?:remark|note|comment|description)s?|备注|说明", re.IGNORECASE)


def read_synonyms(path: Path) -> Synonyms:
    try:
        _, text = html_to_unicode(None, path.read_bytes())
    except OSError as error:
        raise ForagerError(f"The synonym file {path} cannot be read: {error.strerror}.") from error
    synonyms: dict[Stems, list[Stems]] = defaultdict(list)
    try:
        rules = list(_rules(normal(text).splitlines()))
    except csv.Error:
        raise ForagerError(f"The synonym file {path} has a quote that does not end its cell.") from None
    for number, line in rules:
        if "\ufffd" in line or "\0" in line:
            raise ForagerError(
                f"Line {number} of {path} is not plain text. Save it as text or CSV, in UTF-8."
            )
        asked, arrow, found = _COMMENT.sub("", line).partition("=>")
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


def _rules(lines: list[str]) -> Iterator[tuple[int, str]]:
    """The lines by number. A sheet loses its header, a title above that, and its columns of remarks."""
    start = next((at for at, line in enumerate(lines) if len(_entries(_COMMENT.sub("", line))) > 1), 0)
    first = lines[start] if lines else ""
    header = [name.strip('" ') for name in _SEPARATOR.split(first)]
    remarks = {at for at, name in enumerate(header) if _REMARK.fullmatch(name)}
    is_header = any(map(_SYNONYM.fullmatch, header)) or (remarks and any(map(_TERM.fullmatch, header)))
    if not (is_header and (separator := _SEPARATOR.search(first))):
        yield from enumerate(lines, 1)
        return
    rows = csv.reader(lines[start + 1 :], delimiter=separator[0], skipinitialspace=True, strict=True)
    for row in rows:
        # Cells beyond the header go with its last column.
        cells = (cell for at, cell in enumerate(row) if min(at, len(header) - 1) not in remarks)
        yield start + 1 + rows.line_num, ",".join(cells)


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
