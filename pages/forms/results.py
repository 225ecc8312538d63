"""The records on a result page.

They are its longest list: of links that stand alike, or else of rows. A record is known by a mark that its
markup, its place and the query's echo do not alter. A list that the form's own page shows whole is frame.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from copy import copy
from itertools import islice, repeat, takewhile
from typing import TYPE_CHECKING, NamedTuple, cast
from urllib.parse import parse_qsl

from scrapy_forager.pages.aliases import without_tracking
from scrapy_forager.pages.layout import fold, lay_out
from scrapy_forager.pages.patterns import pattern_of
from scrapy_forager.pages.topic import terms_of
from scrapy_forager.pages.urls import key_of, resolve, site_of

if TYPE_CHECKING:
    from collections.abc import Iterator

    from turbohtml import Element

    from scrapy_forager.pages.document import Page

MARKS = 2**52  # marks add up to a signature, modulo this

_MOST_ELEMENTS, _MOST_LINES = 10_000, 2_000
_FEW = 3
_LONGEST_ROW, _LONGEST_CARD = 1_000, 300
_LONGEST_SUMMARY = 120
_FRAME = (
    "script, style, noscript, select, button, label, nav, aside, thead, [role=navigation], [hidden],"
    " body > header, body > footer, .ad, .ads, .advert, .advertisement, [rel~=sponsored]"
)
_ROWS = ("tr", "li", "article")
_BLOCKS = "tr, li, article, div, section, p, dl, dt"
_BROKEN_INTO_LINES = "pre, :is(p, div):has(> br):not(:has(p, div, table, ul, ol))"
_HIGHLIGHTS = "mark, em, b, strong, font, span, i, u"
_LAYOUT = "h1, form, main"
_CONTAINS = f"{_LAYOUT}, table, ul, ol, article, div div"
_NAMES_A_ROW = re.compile(r"(?:result|record|item|card|hit|row|entry)\b")
_ZEBRA = re.compile(r"\b(?:odd|even|first|last|alt)\b|\d+")
_TRAIL = ("pos", "position", "rank", "ref", "src", "source", "back", "return", "searchid", "search_id", "qid")
_TOKEN = re.compile(r"\w+")
_NUMBER = re.compile(r"\d+")
_ORDINAL = re.compile(r"#?(\d{1,5})([.)、]?)(?![\w.,:/-])")
_FIGURE = re.compile(r"[1-9]")
_DENIAL = re.compile(
    r"\b(?:no|not|none|nothing|sorry|0|keine?|aucune?|ning[uú]na?|нет)\b(?![.-])|[没沒无無]", re.IGNORECASE
)
_TIMING = re.compile(r"\d[\d.,]{0,12} ?(?:ms|s|secs?|seconds?|毫?秒)\b")
_SUMMARY = re.compile(
    r"\b(?:\d+|no|zero) (?:\w+ )?(?:results?|match\w*|records?|rows?|hits?|found)\b"
    r"|\bnothing (?:was )?(?:found|match)"
    r"|^(?:showing|found|page|results?) \d|\b(?:took|generated in) \d"
    r"|\bkeine? (?:treffer|ergebnis)|\baucun résultat|\bsin resultados|не найдено"
    r"|[没沒]有找到|未找到|找不到|[无無](?:结果|結果)|\d+ ?[条條个個件](?:结果|結果|记录|記錄)"
    r"|見つかりません",
    re.IGNORECASE,
)


class Record(NamedTuple):
    mark: int
    url: str | None  # of its own page
    text: str
    place: int = 0  # a mark of where its link stands in the page


class Results(NamedTuple):
    records: list[Record]
    shown: set[int]  # the marks of the records and of every other line, by which to tell if the page has news


def frame_of(page: Page) -> list[int]:
    """The marks of all that a form's own page shows."""
    body = _content(page)
    links = [_link_mark(url, (), page) for url in (page.url, *islice(page.links, _MOST_ELEMENTS))]
    rows = [record.mark for records in _row_lists(body, ()) for record in records]
    lines = map(_frame_mark, _lines(body, (), ()).values())
    return sorted({*links, *rows, *lines})


def read_results(
    page: Page, echoes: Collection[str], frame: Collection[int], not_records: Collection[str]
) -> Results:
    """`not_records` are the links that page or alter the query."""
    echoes = sorted({echo.casefold() for echo in echoes if echo}, key=len, reverse=True)
    body = _without_highlights(_content(page), echoes)
    links, rows = (
        max((found for found in lists if any(r.mark not in frame for r in found)), key=len, default=[])
        for lists in (_link_lists(page, body, echoes, frame, not_records), _row_lists(body, echoes))
    )
    records = links if _stand_for(links, rows) else rows
    lines = {
        bare: line
        for bare, line in _lines(body, echoes, (*records, *rows)).items()
        if _frame_mark(line) not in frame
    }
    if not records:  # one that stands alone makes no list, but has figures beside what was asked for
        alone = (bare for bare, line in lines.items() if _FIGURE.search(bare) and bare != _bare(line, ()))
        records = [Record(_mark(bare), None, lines[bare]) for bare in islice(alone, 1)]
    return Results(records, {record.mark for record in (*records, *rows)}.union(map(_mark, lines)))


def _stand_for(links: list[Record], rows: list[Record]) -> bool:
    """Whether the links are the records, and not a way back or the few airlines of many flights."""
    in_links, in_rows = (sum(len(record.text) for record in records) for records in (links, rows))
    return in_links >= 0.9 * in_rows or len(links) >= max(0.9 * len(rows), _FEW + 1)


def _frame_mark(line: str) -> int:
    """A line of the frame may have a clock or a counter in it."""
    return _mark(_NUMBER.sub("", _bare(line, ())))


def _content(page: Page) -> Element:
    return copy(page.select("body, frameset")[0]).remove(_FRAME)


def _without_highlights(body: Element, echoes: Collection[str]) -> Element:
    """One that marks part of a word, or of a Chinese title, would split it anew for each query."""
    words = {word for echo in echoes for word in (echo, *echo.split())}
    for marked in body.select(_HIGHLIGHTS)[:_MOST_ELEMENTS]:
        is_field = any(hasattr(node, "tag") for node in (marked.previous_sibling, marked.next_sibling))
        if not is_field and marked.text.casefold() in words:
            marked.unwrap()
    body.normalize()
    return body


def _link_lists(
    page: Page, body: Element, echoes: Collection[str], frame: Collection[int], not_records: Collection[str]
) -> Iterator[list[Record]]:
    places: dict[object, dict[str, Element]] = defaultdict(dict)
    for link in body.select("a[href]")[:_MOST_ELEMENTS]:
        url = resolve(link.attr("href") or "", page.base_url, page.encoding)
        if url and url != page.url and url not in not_records:
            around = cast("Iterator[Element]", link.ancestors)
            places[tuple(getattr(element, "tag", "") for element in around)].setdefault(url, link)
    for place, links in places.items():
        shapes = defaultdict(list)
        for url in links:
            shapes[pattern_of(url).shape].append(url)
        own = [
            urls for urls in shapes.values() if any(_link_mark(u, echoes, page) not in frame for u in urls)
        ]
        # A row may also link to its record's author or employer.
        urls, commonest = [url for urls in own for url in urls], max(own, key=len, default=[])
        urls = commonest if len(commonest) * 3 >= len(urls) else urls
        # A link or two to other sites are advertisements.
        if len(urls) > _FEW or any(site_of(url) == site_of(page.url) for url in urls):
            marks = [_link_mark(url, echoes, page, alone=len(urls) == 1) for url in urls]
            records = map(
                Record, marks, urls, _texts_around([links[url] for url in urls]), repeat(_mark(repr(place)))
            )
            yield list({record.mark: record for record in records}.values())


def _texts_around(links: list[Element]) -> list[str]:
    """The text of the widest element that each link has to itself."""
    around = links
    for _ in range(4):
        parents = [element.parent for element in around]
        if len(set(parents)) < len(links) or around[0].tag in (*_ROWS, "body"):
            break
        if cast("Element", parents[0]).select_one(f"{_LAYOUT}, table") is not None:
            break
        around = cast("list[Element]", parents)
    return list(map(_text, around))


def _link_mark(url: str, echoes: Collection[str], page: Page, *, alone: bool = False) -> int:
    """A record's link often carries the query along, and the record's place in the list.

    One that stands alone may be no record, but a feed or an export with the query worked into it.
    """
    path, _, query = without_tracking(url).partition("?")
    asked = parse_qsl(page.url.partition("?")[2], encoding=page.encoding)
    words = [echo for echo in echoes if not echo.isdigit()]
    pairs = [
        (name, value)
        for name, value in parse_qsl(query, encoding=page.encoding)
        if (name, value) not in asked
        and name.lower() not in _TRAIL
        and (value.isdigit() or _TOKEN.search(_without(words, value.casefold())))
        and not (alone and " " in value)
    ]
    return _mark(repr((path, sorted(pairs))))


def _row_lists(body: Element, echoes: Collection[str]) -> Iterator[list[Record]]:
    siblings: dict[tuple[object, str, str], list[Element]] = defaultdict(list)
    for block in body.select(_BLOCKS)[:_MOST_ELEMENTS]:
        # The parts of a row are no list, unless the row only lays out the page.
        row = block.parent and cast("Element", block.parent).closest("tr, li, article")
        if (
            row is None
            or block.tag == "tr"
            or len(row.text) > _LONGEST_ROW
            or row.select_one("h1") is not None
        ):
            kind = "" if block.tag in _ROWS else _ZEBRA.sub("", block.attr("class") or "").strip()
            siblings[block.parent, block.tag, kind].append(block)
    cards = {
        block
        for (_, _, kind), blocks in siblings.items()
        if _NAMES_A_ROW.search(kind) or (kind and len(blocks) > 1)
        for block in blocks
        if len(_text(block)) < _LONGEST_CARD
    }
    for (parent, tag, kind), blocks in siblings.items():
        if tag in _ROWS or _NAMES_A_ROW.search(kind):
            yield _records(_row_texts(blocks, echoes))
        elif len(blocks) > 1 and parent not in cards:
            rows = [block for block in blocks if block.select_one(_LAYOUT if kind else _CONTAINS) is None]
            yield _plain_records(_row_texts(rows, echoes), echoes)
    for block in body.select(_BROKEN_INTO_LINES)[:_MOST_LINES]:
        if (
            block not in cards
            and block.closest("li, article") is None
            and block.select_one("a[href]") is None
        ):
            lines = lay_out(block).lines
            yield _plain_records([line for line in lines if not _is_remark(line, echoes)], echoes)


def _row_texts(blocks: list[Element], echoes: Collection[str]) -> list[str]:
    texts = [_row_text(block) for block in blocks if _is_filled(block)]
    if len(texts) == 1 and (
        _DENIAL.search(texts[0]) or blocks[-1].select_one("td[colspan]:only-child") is not None
    ):
        return []
    return texts if len(texts) > _FEW else [text for text in texts if not _is_remark(text, echoes)]


def _row_text(block: Element) -> str:
    """A term's row takes in its descriptions."""
    later = cast("Iterator[Element]", (node for node in block.next_siblings if hasattr(node, "tag")))
    descriptions = takewhile(lambda node: node.tag == "dd", later) if block.tag == "dt" else ()
    return " ".join(map(_text, (block, *descriptions)))


def _plain_records(texts: list[str], echoes: Collection[str]) -> list[Record]:
    """Mere paragraphs may be a notice, in words that are not known here. Only some of its lines echo."""
    bare = [_bare(text, echoes) for text in texts]
    if len(texts) < 2 or (len(texts) <= _FEW and not all(map(_NUMBER.search, bare))):
        return []
    echoing = sum(short != _bare(text, ()) for short, text in zip(bare, texts, strict=True))
    return _records(texts if 2 * echoing > len(texts) else bare)


def _records(texts: list[str]) -> list[Record]:
    marked = dict(zip(map(_words_mark, _unnumbered(texts)), texts, strict=True))
    return [Record(mark, None, text) for mark, text in marked.items()]


def _unnumbered(texts: list[str]) -> list[str]:
    """A row's place in its list is no part of its record."""
    heads = list(filter(None, map(_ORDINAL.match, texts)))
    if not texts or len(heads) < len(texts):
        return texts
    first, rests = int(heads[0][1]), [head.string[head.end() :] for head in heads]
    opens_a_page = first == 1 or heads[0][2] or (len(texts) > 1 and first % 5 == 1)
    counts_up = all(int(head[1]) == number for number, head in enumerate(heads, first))
    return rests if opens_a_page and counts_up and len(set(rests)) == len(rests) else texts


def _is_filled(block: Element) -> bool:
    """Not a heading of columns, and not a link with at most a count, which belongs among the links."""
    if block.tag == "tr":
        return block.select_one("td") is not None
    links = block.select("a[href]")
    words = _TOKEN.findall(_text(copy(block).remove("a[href]") if links else block))
    return len(words) > 1 or any(not word.isdigit() for word in words)


def _is_remark(text: str, echoes: Collection[str]) -> bool:
    """As "No results", "37 rows" or "Category: Nursing"."""
    label, colon, value = text.partition(":")
    is_echo = bool(colon) and len(label) < 20 and value.strip(" '\"“”").casefold() in echoes
    return is_echo or (len(text) < _LONGEST_SUMMARY and bool(_SUMMARY.search(text)))


def _lines(body: Element, echoes: Collection[str], records: Iterable[Record]) -> dict[str, str]:
    """The lines outside these records, each under what is left of it without echoes."""
    listed = "".join(record.text for record in records).replace(" ", "")
    lines = [line for line in lay_out(body).lines[:_MOST_LINES] if "".join(line.split()) not in listed]
    return {_bare(line, echoes): line for line in lines if not _is_remark(line, echoes)}


def _bare(text: str, echoes: Iterable[str]) -> str:
    return " ".join(_TOKEN.findall(_without(echoes, _TIMING.sub("", text.casefold()))))


def _without(echoes: Iterable[str], text: str) -> str:
    for echo in echoes:
        if echo in text:
            text = re.sub(rf"(?<![a-z0-9]){re.escape(echo)}(?![a-z0-9])", " ", text)
    return text


def _text(element: Element) -> str:
    return fold(" ".join(element.strings))[:_LONGEST_ROW]


def _words_mark(text: str) -> int:
    """A sum, so that a page's signature is the same however its words are split into rows."""
    return sum(map(_mark, [*terms_of(text), *_NUMBER.findall(text)])) % MARKS


def _mark(text: str) -> int:
    return key_of(text.encode(errors="replace")) % MARKS
