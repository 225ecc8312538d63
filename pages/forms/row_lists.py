"""Records that stand on the result page itself: lists of rows, cards, paragraphs or lines."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from copy import copy
from itertools import takewhile

from scrapy_forager.pages.forms.records import (
    FEW,
    LAYOUT,
    LONGEST_ROW,
    MARKS,
    MOST_ELEMENTS,
    MOST_LINES,
    NUMBER,
    ROWS,
    TOKEN,
    Record,
    bare_words,
    is_remark,
    mark_of,
    text_of,
)
from scrapy_forager.pages.layout import lay_out
from scrapy_forager.pages.parsing import Element
from scrapy_forager.pages.terms import terms_of

_LONGEST_CARD = 300
_BLOCKS = "tr, li, article, div, section, p, dl, dt"
_BROKEN_INTO_LINES = "pre, :is(p, div):has(> br):not(:has(p, div, table, ul, ol))"
_CONTAINS = f"{LAYOUT}, table, ul, ol, article, div div"
_NAMES_A_ROW = re.compile(r"(?:result|record|item|card|hit|row|entry)\b")
_ZEBRA = re.compile(r"\b(?:odd|even|first|last|alt)\b|\d+")
_ORDINAL = re.compile(r"#?(\d{1,5})([.)、]?)(?![\w.,:/-])")
_DENIAL = re.compile(
    r"\b(?:no|not|none|nothing|sorry|0|keine?|aucune?|ning[uú]na?|нет)\b(?![.-])|[没沒无無]", re.IGNORECASE
)


def row_lists(body: Element, echoes: Collection[str]) -> Iterator[list[Record]]:
    siblings: dict[tuple[object, str, str], list[Element]] = defaultdict(list)
    for block in body.select(_BLOCKS)[:MOST_ELEMENTS]:
        # The parts of a row are no list, unless the row only lays out the page.
        row = block.parent.closest("tr, li, article") if isinstance(block.parent, Element) else None
        if (
            row is None
            or block.tag == "tr"
            or len(row.text) > LONGEST_ROW
            or row.select_one("h1") is not None
        ):
            kind = "" if block.tag in ROWS else _ZEBRA.sub("", block.attr("class") or "").strip()
            siblings[block.parent, block.tag, kind].append(block)
    cards = {
        block
        for (_, _, kind), blocks in siblings.items()
        if _NAMES_A_ROW.search(kind) or (kind and len(blocks) > 1)
        for block in blocks
        if len(text_of(block)) < _LONGEST_CARD
    }
    for (parent, tag, kind), blocks in siblings.items():
        if tag in ROWS or _NAMES_A_ROW.search(kind):
            yield _records(_row_texts(blocks, echoes))
        elif len(blocks) > 1 and parent not in cards:
            rows = [block for block in blocks if block.select_one(LAYOUT if kind else _CONTAINS) is None]
            yield _plain_records(_row_texts(rows, echoes), echoes)
    for block in body.select(_BROKEN_INTO_LINES)[:MOST_LINES]:
        if (
            block not in cards
            and block.closest("li, article") is None
            and block.select_one("a[href]") is None
        ):
            lines = lay_out(block).lines
            yield _plain_records([line for line in lines if not is_remark(line, echoes)], echoes)


def _row_texts(blocks: list[Element], echoes: Collection[str]) -> list[str]:
    texts = [_row_text(block) for block in blocks if _is_filled(block)]
    if len(texts) == 1 and (
        _DENIAL.search(texts[0]) or blocks[-1].select_one("td[colspan]:only-child") is not None
    ):
        return []
    return texts if len(texts) > FEW else [text for text in texts if not is_remark(text, echoes)]


def _row_text(block: Element) -> str:
    """A term's row takes in its descriptions."""
    later = (node for node in block.next_siblings if isinstance(node, Element))
    descriptions = takewhile(lambda node: node.tag == "dd", later) if block.tag == "dt" else ()
    return " ".join(map(text_of, (block, *descriptions)))


def _plain_records(texts: list[str], echoes: Collection[str]) -> list[Record]:
    """Mere paragraphs may be a notice, in words that are not known here. Only some of its lines echo."""
    bare = [bare_words(text, echoes) for text in texts]
    if len(texts) < 2 or (len(texts) <= FEW and not all(map(NUMBER.search, bare))):
        return []
    echoing = sum(short != bare_words(text, ()) for short, text in zip(bare, texts, strict=True))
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
    words = TOKEN.findall(text_of(copy(block).remove("a[href]") if links else block))
    return len(words) > 1 or any(not word.isdigit() for word in words)


def _words_mark(text: str) -> int:
    """A sum, so that a page's signature is the same however its words are split into rows."""
    return sum(map(mark_of, [*terms_of(text), *NUMBER.findall(text)])) % MARKS
