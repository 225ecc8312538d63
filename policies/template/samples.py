"""What one page shows of its site's template, and whether it is a page of its own or a view of another."""

import re
from collections.abc import Collection

from scrapy_forager.model.template import Sample
from scrapy_forager.pages.document import Page
from scrapy_forager.policies.template.marks import bare_place, digest, is_short, mark_of, width

_EDGE = 40  # lines from the top and from the bottom; furniture is seldom further in
_LINE_START = 80  # enough to find a line in a table or in code
_TEXT_READ = 20_000
_CLAUSES = 32
_LENGTHS = 256  # a clause's digest ends in its length
_SHORTEST_CLAUSE = 20
_LEAST_OWN, _LEAST_OWN_SHARE = 100, 0.25
_LONGEST_ROW = 1_000  # a longer one lays out the page

# Figures end a clause too: they differ among the variants of one product.
_CLAUSE = re.compile(r"[^\n\d.,;:!?。，、；：！？،؛؟।]{10,}+")
_CURRENCY = r"(?:[$¢-¥\u20a0-\u20cf￥元円원]|\b[A-Z]{3}\b)"
_PRICE = re.compile(rf"{_CURRENCY} ?\d|\d ?{_CURRENCY}|(?<![\d.])\d+[.,](?:\d\d|-)(?![\d.])")
_LABELLED = re.compile(r"\w ?(?:: |：)\S")
_NO_WORD = re.compile(r"\W+")
_ASCII_MARKS = bytes(code for code in range(0x80) if not chr(code).isalnum())


def sample_of(page: Page) -> Sample:
    """Of a line that is content however often it is repeated, only the place is noted."""
    lines, data, headings = page.lines, _data_in(page), set(page.headings)
    edges = {line: mark_of(line) for line in lines[:_EDGE] + lines[-_EDGE:]}
    free = {
        line: mark for line, mark in edges.items() if not (data and _letters(line.text[:_LINE_START]) in data)
    }
    # Beside a price, any short line may be a term of the offer, such as "In stock".
    is_offer = any(
        is_short(mark) and line.text not in headings and _PRICE.search(line.text)
        for line, mark in free.items()
    )
    marks = {
        line: mark
        for line, mark in free.items()
        if not (is_short(mark) and (is_offer or _LABELLED.search(line.text)))
    }
    places = sorted({bare_place(line) for line in lines if line not in marks})[:_EDGE]
    clauses = {
        digest(clause) * _LENGTHS + min(length, _LENGTHS - 1)
        for clause in map(str.strip, _CLAUSE.findall(page.text, 0, _TEXT_READ))
        if (length := width(clause)) >= _SHORTEST_CLAUSE
    }
    name = digest("\n".join([page.title, *page.headings[:1]]))
    return Sample(name, sorted({*marks.values(), *places}), sorted(clauses)[:_CLAUSES], _length(clauses))


def is_distinct(sample: Sample, others: Collection[Sample]) -> bool:
    """Whether a fair part of its wording is its own. That of a copy, a revision or a variant is not."""
    if not sample.clauses or any(sample.name == other.name for other in others):
        return False
    own = set(sample.clauses).difference(*(other.clauses for other in others))
    share = _length(own) / _length(sample.clauses)
    return share >= _LEAST_OWN_SHARE and share * sample.length >= _LEAST_OWN


def _length(clauses: Collection[int]) -> int:
    return sum(clause % _LENGTHS for clause in clauses)


def _data_in(page: Page) -> str:
    """The letters and digits of a page's code, tables and definitions."""
    texts = []
    for element in page.select("pre, dl, tr:has(> * + *)"):
        if element.tag != "tr" or (not element.select_one("table") and len(element.text) <= _LONGEST_ROW):
            texts.append(element.text)
    return _letters("".join(texts))


def _letters(text: str) -> str:
    """Dropping the ASCII first leaves little for the pattern, which is far slower."""
    rest = text.encode(errors="surrogatepass").translate(None, _ASCII_MARKS).decode(errors="surrogatepass")
    return rest if rest.isascii() else _NO_WORD.sub("", rest)
