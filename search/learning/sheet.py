"""Reads a sheet of judged results: a query, a URL and perhaps a grade in each row."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from scrapy_forager.errors import ForagerError
from scrapy_forager.options.sheets import COMMENT, Table, columns_named, read_tables
from scrapy_forager.policies.scope.seeds import as_url, shown

# How a header names each column. The first to match counts.
_NAMES = [
    ("query", r"(?:search)?(?:quer(?:y|ies)|questions?)(?:text|string)?|查询词?|搜索词|问题"),
    ("query", r"q|search|(?:search)?(?:terms?|words|phrase|keywords?)|topic|关键词"),
    ("url", r"(?:result|page|doc|document|web)?(?:ur[li]s?|address|links?)|网址|链接"),
    ("url", r"result|page|doc|document"),
    (
        "grade",
        r"(?:relevance)?(?:grades?|rating|judge?ment|label)|(?:is)?relevan(?:t|ce|cy)|评分|相关性|等级",
    ),
    ("grade", r"(?:relevance)?score|rel|gain|stars"),
]
_NUMBER = re.compile(r"[+-]?\d{1,3}(?:[.,]\d+)?(?:e[+-]?0?[0-2])?")
_ANSWERS = {"yes": 1.0, "true": 1.0, "relevant": 1.0, "no": 0.0, "false": 0.0, "not relevant": 0.0}

Columns = dict[str, int]


class Judgement(NamedTuple):
    query: str
    url: str  # as it was written
    grade: float


def read_sheet(path: Path) -> list[Judgement]:
    tables = read_tables(
        path, lambda cells: len(cells) > 1 and bool(_named(cells) or any(map(_is_url, cells)))
    )
    for table in tables:
        for (number, at), target in table.links.items():
            # A cell keeps its old link when a new URL is typed into it.
            if not re.fullmatch(r"https?://(?!.*(?:…|\.\.\.))\S+", table.rows[number][at]):
                table.rows[number][at] = target
    # A workbook may have sheets of notes.
    lists = [table for table in tables if any(map(_named, table.rows.values()))]
    lists = lists or [table for table in tables if _columns_with(table, _is_url)]
    if not (judgements := [judgement for table in lists for judgement in _judgements(table)]):
        raise ForagerError(f"{path} holds no judgements. It needs the columns query, url and grade.")
    return judgements


def _judgements(table: Table) -> Iterator[Judgement]:
    start = next((number for number, cells in table.rows.items() if _named(cells)), 0)
    if not start:  # what stands above the first URL is a title, or a header in other words
        start = next(number for number, cells in table.rows.items() if any(map(_is_url, cells))) - 1
    header = table.rows.get(start, [])
    table.rows = {
        number: cells
        for number, cells in table.rows.items()
        if number > start and cells != header and (any(map(_is_url, cells)) or not COMMENT.match(cells[0]))
    }
    columns, query = _named(header) or _guessed(table), ""
    if "grade" not in columns and (others := set(_columns_with(table, _is_grade)) - set(columns.values())):
        raise ForagerError(
            f"Column {min(others) + 1} of {table.name} may hold grades. Call it grade, or remove it."
        )
    for number, cells in table.rows.items():
        where = table.place(number)
        if table.is_delimited and _named(header) and any(cells[len(header) :]):
            raise ForagerError(
                f"{where} has more cells than the header. Quote a cell that holds the separator."
            )
        row = {name: cells[at] if at < len(cells) else "" for name, at in columns.items()}
        query, url, grade = row["query"] or query, row["url"], row.get("grade", "1")
        if not grade or (not url and "grade" not in row):  # it is yet to be judged, or heads its query's rows
            continue
        if not query:
            raise ForagerError(f"{where} has no query.")
        if not as_url(url):
            raise ForagerError(f"{where} has {shown(url)!r} as its URL, which is no http or https URL.")
        if (value := _grade(grade)) is None:
            raise ForagerError(
                f"{where} has {grade[:50]!r} as its grade, which is a number such as 0, 1 or 2."
            )
        yield Judgement(query, url, value)


def _named(cells: list[str]) -> Columns:
    """Empty unless the row is a header."""
    columns = {column: places[0] for column, places in columns_named(cells, _NAMES).items()}
    return columns if {"query", "url"} <= columns.keys() and not any(map(_is_url, cells)) else {}


def _guessed(table: Table) -> Columns:
    """Without a header, each column is known by what it holds."""
    urls, grades = _columns_with(table, _is_url), _columns_with(table, _is_grade)
    rest = set(_columns_with(table, bool)) - {*urls[:1], *grades[:1]}
    # Queries such as `node.js` and `404` pass for URLs and grades, so it takes one that does not.
    queries = [cell for row in table.rows.values() for at, cell in enumerate(row) if cell and at in rest]
    if len(rest) != 1 or all(map(_is_url, queries)) or all(map(_is_grade, queries)):
        raise ForagerError(f"The columns of {table.name} are unclear. Give it the header query, url, grade.")
    return {"query": rest.pop(), "url": urls[0]} | ({"grade": grades[0]} if grades else {})


def _columns_with(table: Table, test: Callable[[str], bool]) -> list[int]:
    """Those in which most of the filled cells pass, the fullest first."""
    cells = [(at, cell) for row in table.rows.values() for at, cell in enumerate(row) if cell]
    filled, passed = Counter(at for at, _ in cells), Counter(at for at, cell in cells if test(cell))
    return [at for at, count in passed.most_common() if 2 * count >= filled[at]]


def _is_url(text: str) -> bool:
    return " " not in text and bool(as_url(text))


def _is_grade(text: str) -> bool:
    return _grade(text) is not None


def _grade(text: str) -> float | None:
    text = normalize("NFKC", text).casefold()
    return max(float(text.replace(",", ".")), 0) if _NUMBER.fullmatch(text) else _ANSWERS.get(text)
