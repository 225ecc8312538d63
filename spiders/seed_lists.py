"""The seeds in a file: finding its header and its columns, and reading each row."""

import logging
import re
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from unicodedata import normalize

from scrapy_forager.errors import ForagerError
from scrapy_forager.options.sheets import COMMENT, Table, columns_named, read_tables
from scrapy_forager.pages.urls import without_credentials
from scrapy_forager.policies.scope.rules import Scope
from scrapy_forager.policies.scope.seeds import URL_START, Seed, as_url, seed_url, shown, split_urls
from scrapy_forager.spiders.logins import variable_named_by

logger = logging.getLogger(__name__)

_NUMBER = re.compile(r"\+?\d+(?:[.,]\d{1,2})?(?:e[+-]?\d+)?", re.IGNORECASE)  # 1,000 is not 1
_WHOLE_URL = re.compile(r"https?://(?!.*(?:…|\.\.\.))\S+", re.IGNORECASE)
# How a header names each column. The first to match counts.
_NAMES = [
    ("url", r"(?:seed|start|site|web|website|page|home)?ur[li]s?|网址"),
    ("url", r"(?:seed|web)?(?:address(?:es)?|links?)|链接"),
    ("url", r"seeds?|(?:web)?sites?|homepages?|domains?|hosts?|种子"),
    ("priority", r"(?:seed|crawl)?prio.*|优先级"),
    ("scope", r"(?:seed|crawl)?scope|范围"),
    ("login", r"(?:http)?(?:login|auth|credentials?)(?:env)?(?:var|variable)?|登录"),
]

Columns = dict[str, int]


def read_seed_file(path: Path, *, to_store: bool = False) -> list[Seed]:
    """With `to_store`, a login within a URL is refused, since the store would forget it."""
    seeds: dict[str, Seed] = {}
    for table in _lists_among(read_tables(path, lambda cells: len(cells) > 1 and bool(_columns_in(cells)))):
        for where, seed in _seeds_in(table):
            if to_store and seed.url != without_credentials(seed.url):
                raise ForagerError(
                    f"{where} has a login in its URL, and no store keeps one. Put NAME:PASSWORD into an"
                    " environment variable, and the variable's name into the `login` column."
                )
            earlier = seeds.get(seed.url, seed)
            seeds[seed.url] = Seed._make(new or old for new, old in zip(seed, earlier, strict=True))
    if not seeds:
        raise ForagerError(f"The seed file {path} holds no URLs.")
    return list(seeds.values())


def _lists_among(tables: list[Table]) -> list[Table]:
    """A workbook may have sheets of notes beside its lists."""
    lists = (
        [table for table in tables if _header_of(table)]
        or [table for table in tables if any(_starts_with_url(table, number) for number in table.rows)]
        or tables[:1]
    )
    for table in tables:
        if table not in lists:
            logger.warning("Passing over %s, which has no URL column.", table.name)
    return lists


def _columns_in(cells: list[str]) -> Columns:
    """Empty unless the row is a header."""
    columns = {column: places[0] for column, places in columns_named(cells, _NAMES).items()}
    return columns if "url" in columns and not any(map(_has_url, cells)) else {}


def _header_of(table: Table) -> tuple[int, Columns] | None:
    """Its number and columns. It is the fullest before the first seed, since a title may say "Seeds"."""
    header: tuple[int, Columns] | None = None
    for number, cells in table.rows.items():
        if _has_url(_first(cells)) or (header and _has_url_at(table, number, header[1]["url"])):
            break
        columns = _columns_in(cells)
        is_label = len(columns) == 1 and (number, columns["url"]) in table.links  # such as "Homepage"
        if columns and not is_label and (not header or len(columns) >= len(header[1])):
            header = number, columns
    return header


def _seeds_in(table: Table) -> Iterator[tuple[str, Seed]]:
    start, columns = _header_of(table) or (0, {})
    header = table.rows.get(start, [])
    is_named = table.has_columns and len(list(filter(None, header))) > 1
    others = [name for at, name in enumerate(header) if name and at not in columns.values()]
    if is_named and others:
        logger.warning("Passing over the columns %s in %s.", ", ".join(map(repr, others)), table.name)
    for number, cells in table.rows.items():
        at = columns["url"] if is_named else cells.index(_first(cells))
        has_url = _has_url_at(table, number, at)
        if number > start and (has_url or not (cells == header or COMMENT.match(_first(cells)))):
            where = table.place(number)
            if target := table.links.get((number, at)):
                cells[at] = _text_or_target(cells[at], target, where)
            if not (start or has_url) and number == next(iter(table.rows)):
                raise ForagerError(
                    f"{where}, {shown(cells[at])!r}, is not an http or https URL, and no header row has a"
                    " column called URL."
                )
            if table.is_delimited and not start:  # typed by hand, a row may end with another separator
                cells[0] = cells[0].rstrip(",;") or cells[0]
            if table.is_delimited and start and any(cells[len(header) :]):
                raise ForagerError(
                    f"{where} has more cells than the header. Quote a cell that holds the separator."
                )
            if not table.has_columns:
                cells[:] = _with_urls_joined(cells)
            seed = _by_name(cells, columns, where) if is_named else _by_order(cells, where)
            for url in split_urls(seed.url):
                yield where, seed._replace(url=seed_url(url, where))


def _text_or_target(text: str, target: str, where: str) -> str:
    """A cell keeps its old link when a new URL is typed into it, so a URL that is written out counts."""
    if not _WHOLE_URL.fullmatch(text):
        return target
    if as_url(target) not in (None, as_url(text)):
        logger.warning("%s shows %s, which is taken, but links to %s.", where, shown(text), shown(target))
    return text


def _with_urls_joined(words: list[str]) -> list[str]:
    """The URLs that a line begins with share the values after them."""
    more = list(takewhile(URL_START.match, words[1:]))
    return [",".join([words[0], *more]), *words[1 + len(more) :]]


def _by_name(cells: list[str], columns: Columns, where: str) -> Seed:
    """Its URL is still as it was written."""
    texts = {column: _cell(cells, at) for column, at in columns.items()}
    if not texts["url"]:
        raise ForagerError(f"{where} has no URL.")
    priority, scope, login = map(texts.get, Seed._fields[1:])
    login = login and _variable(login, where)  # first, since a password with a comma spills into other cells
    if priority and not _priority(priority):
        raise ForagerError(f"{where} has {shown(priority)!r} as its priority, which runs from 1 to 10.")
    if scope and not _scope(scope):
        raise ForagerError(f"{where} has {shown(scope)!r} as its scope, which is one of {', '.join(Scope)}.")
    number = None if priority is None else _priority(priority)
    return Seed(texts["url"], number, scope and _scope(scope), login)


def _by_order(cells: list[str], where: str) -> Seed:
    """Without a header: the URL, then its priority, its scope and its login, each if it has one."""
    first, *rest = filter(None, cells)
    seed = Seed(first)
    if rest and _priority(rest[0]):
        seed, rest = seed._replace(priority=_priority(rest[0])), rest[1:]
    if rest and _scope(rest[0]):
        seed, rest = seed._replace(scope=_scope(rest[0])), rest[1:]
    # Any slip could pass for the name of a variable, so it has to be marked or in its own place.
    if len(rest) == 1 and (rest[0].startswith("$") or rest[0] == _cell(cells, cells.index(first) + 3)):
        seed, rest = seed._replace(login=_variable(rest[0], where)), []
    if rest:  # not repeated, since it may be a password
        seed_url(split_urls(first)[0], where)
        raise ForagerError(
            f"{where} has something else after its URL than a priority from 1 to 10, a scope and a"
            " $LOGIN_VARIABLE, in that order. Other columns need a header row."
        )
    return seed


def _priority(text: str) -> int:
    # A spreadsheet may write 7 as 7.0 or 7,0, and an input method as a full-width digit.
    number = float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else 0
    return int(number) if number in range(1, 11) else 0


def _scope(text: str) -> str:
    name = normalize("NFKC", text).lower()
    return name if name in list(Scope) else ""


def _variable(text: str, where: str) -> str:
    if name := variable_named_by(text):
        return name
    # It is not repeated, since it may be a password.
    raise ForagerError(
        f"{where} has a login that is not the name of an environment variable with NAME:PASSWORD in it."
        " Put the login into a variable, and give that in capitals after a $, such as $SITE_LOGIN."
    )


def _has_url(text: str) -> bool:
    return bool(as_url(split_urls(text)[0]))


def _has_url_at(table: Table, number: int, at: int) -> bool:
    return (number, at) in table.links or _has_url(_cell(table.rows[number], at))


def _starts_with_url(table: Table, number: int) -> bool:
    cells = table.rows[number]
    return _has_url_at(table, number, cells.index(_first(cells)))


def _first(cells: list[str]) -> str:
    return next(filter(None, cells))


def _cell(cells: list[str], at: int) -> str:
    return cells[at] if at < len(cells) else ""
