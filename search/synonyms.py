"""A user's synonyms: on each line, words or phrases that stand for one another. They apply to queries."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile
from pathlib import Path

from scrapy_forager.errors import ForagerError
from scrapy_forager.options.sheets import Table, columns_named, read_tables
from scrapy_forager.search.analysis import normal, stems
from scrapy_forager.search.query import Choice, Word, phrase_of, words_in

Stems = tuple[str, ...]
Synonyms = Mapping[Stems, Sequence[str]]

_COMMENT = re.compile(r"(?:^\"?|\s)#.*")
_SEPARATOR = re.compile(r"[,;\t|、]")
_NAMES = [
    ("term", r"(?:main|preferred|search)?(?:term|word|keyword)s?\d*|词语?|关键词"),
    ("synonym", r"synonyms?\d*|[同近]义词\d*"),
    ("remark", r"(?:remark|note|comment|description)s?|备注|说明"),
]


def read_synonyms(path: Path) -> Synonyms:
    synonyms: dict[Stems, list[str]] = defaultdict(list)
    tables = read_tables(path, _is_header, whole_line=normal)
    # A workbook may have sheets of notes beside those with a header.
    tables = [table for table in tables if any(map(_is_header, table.rows.values()))] or tables
    for where, line in (rule for table in tables for rule in _rules(table)):
        if "\ufffd" in line or "\0" in line:
            raise ForagerError(f"{where} is not plain text. Save it as text or CSV in UTF-8, or as .xlsx.")
        asked, arrow, found = _COMMENT.sub("", line).partition("=>")
        sources, targets = _terms(asked), _terms(found if arrow else asked)
        if arrow and not (sources and targets and "=>" not in found):
            raise ForagerError(f"{where} needs words on both sides of one `=>`.")
        for source in map(stems, sources):
            synonyms[source] += [t for t in targets if stems(t) != source and t not in synonyms[source]]
    if not any(synonyms.values()):
        raise ForagerError(
            f"{path} holds no synonyms. Put those of a line apart with commas: car, automobile"
        )
    return dict(synonyms)


def _is_header(cells: list[str]) -> bool:
    columns = columns_named(cells, _NAMES).keys()
    return len(list(filter(None, cells))) > 1 and ("synonym" in columns or columns >= {"term", "remark"})


def _rules(table: Table) -> Iterator[tuple[str, str]]:
    """Each row's place and text. A sheet loses its header, a title above that, and its columns of remarks."""
    rows = table.rows
    start = next((at for at in rows if len(_terms(_COMMENT.sub("", ", ".join(rows[at])))) > 1), 0)
    header = rows[start] if start and _is_header(rows[start]) else []
    remarks = columns_named(header, _NAMES).get("remark", [])
    for number, cells in rows.items():
        if not header or number > start:
            # Cells beyond the header go with its last column.
            kept = (cell for at, cell in enumerate(cells) if min(at, len(header) - 1) not in remarks)
            yield table.place(number), normal(", ".join(kept))


def _terms(text: str) -> list[str]:
    return [term.strip().strip('"').lower() for term in _SEPARATOR.split(text) if stems(term)]


def with_synonyms(choices: Sequence[Choice], synonyms: Synonyms) -> Iterator[Choice]:
    """Synonyms become alternatives. Of single words in a row, the longest run that has any is taken."""
    start = 0
    while start < len(choices):
        plain = takewhile(lambda choice: len(choice) == 1 and choice[0][0].form, choices[start:])
        run = tuple(choice[0][0] for choice in plain) if synonyms else ()
        while run and not _others(run, synonyms):
            run = run[:-1]
        choice = (run,) if run else choices[start]
        yield (*choice, *(other for words in choice for other in _others(words, synonyms)))
        start += len(run) or 1


def _others(words: Sequence[Word], synonyms: Synonyms) -> list[tuple[Word, ...]]:
    terms = synonyms.get(stems(phrase_of(words).text), ()) if words[0].form else ()
    return [own if len(own := words_in(term)) == 1 else (Word(term),) for term in terms]
