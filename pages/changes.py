"""Whether a page says something else than it did.

Only the main text is compared, line by line. A difference counts unless one of these explains it:

1. The wording shows a counter, a clock or an advertisement.
2. The markup does, and the rest of the line is as it was.
3. A slot, such as a lone link amid an article, holds something else altogether.

Missing a correction is worse than reporting a page twice, so what is unexplained is a change.
"""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import date, timedelta
from difflib import SequenceMatcher
from itertools import islice
from typing import NamedTuple

from scrapy_forager.pages import incidentals
from scrapy_forager.pages.document import Page
from scrapy_forager.pages.layout import Kind, fold
from scrapy_forager.pages.parsing import Element
from scrapy_forager.pages.urls import resolve, site_of

_LONGEST_INSERT = 400  # characters
_LONGEST_COUNTER = 60
_MOST_INSERTS = 30
_MOST_MARKS = 300
_BLOCKS = "p, div, li, td, dd, h2, h3, h4"
_ALIKE = 0.85
_AD_ATTRIBUTES = ("data-ad", "data-ad-slot", "data-ad-unit")
_NAMED = f"body :is([class], [id], [rel], [aria-label], [{'], ['.join(_AD_ATTRIBUTES)}]):not(main, article)"

_AD_NAMES = (
    r"(?:top|side|text|inline)?ads?(?:box|slot|unit|space|block|banner|container|wrap\w*|bygoogle)?"
    r"|banner|dfp|adv|advert\w*|sponsor\w*|promo|werbung|anzeige|publi(?:cidad|cite)|reklam\w*|guanggao"
)
_AD = re.compile(rf"\b(?:{_AD_NAMES})\b")
_AD_OR_RELATED = re.compile(rf"\b(?:{_AD_NAMES}|related\w*|recommend\w*|popular|trending)\b")
# Drupal starts the names of ordinary fields with `views-`.
_COUNTER = re.compile(
    r"\b(?:(?:page)?views(?! \w)|(?:view|read|comment|like|share|click|hit|visitor) ?(?:count\w*|num)"
    r"|counter|hits|likes|visitors|clock|timeago|ago|timestamp|current (?:time|date))\b"
)
_MONEY = re.compile(r"[$¢-¥\u20a0-\u20cf￥元円]")
_UNREAD_COUNT = re.compile(r"^\(\d{1,3}\+?\) ")
_NUMBER = re.compile(r"\d+")
_SPACE_BESIDE_NO_WORD = re.compile(r" (?![^\W\u3040-\u9fff])|(?<![^\W\u3040-\u9fff]) ")


class _Mark(NamedTuple):
    """What the markup calls an advertisement, or else a counter or a clock."""

    text: str
    is_ad: bool
    parts: set[str]
    block: str  # the text of the block that it stands in


def has_changed(before: str, page: Page, today: date) -> bool:
    """Compare a page with the main text that it had."""
    if before == page.text:
        return False
    old, new = before.split("\n"), page.text.split("\n")
    removed, added = Counter(old) - Counter(new), Counter(new) - Counter(old)
    steady = {line: _steady(line, page.title) for line in (*removed, *added)}

    def agree(*, without: frozenset[str] = frozenset()) -> bool:
        a, b = ([steady.get(line, line) for line in lines if line not in without] for lines in (old, new))
        return _run_on(a) == _run_on(b)

    if agree():
        return False
    gone, come = (
        [line for line in lines if steady[line] not in others]
        for lines, others in (
            (removed, {"", *map(steady.get, added)}),
            (added, {"", *map(steady.get, removed)}),
        )
    )
    if max(len(gone), len(come)) > _MOST_INSERTS:
        return True
    marks = _marked(page)
    differing, slots = frozenset((*gone, *come)), _slots(page)
    whole_ads = [line for line in come if any(mark.is_ad and line in mark.parts for mark in marks)]
    for line in come.copy():
        pattern = _with_wildcards(line, marks)
        twins = (o for o in gone if (pattern and pattern.fullmatch(o)) or _is_todays_date(o, line, today))
        if line not in whole_ads and (twin := next(twins, None)):
            gone.remove(twin)
            come.remove(line)
    swapped = [line for line in come if line not in whole_ads]
    return not (
        slots.keys() >= set(swapped)
        and len(swapped) <= len(gone) <= len(come)
        and all(len(line) <= _LONGEST_INSERT for line in gone)
        and not any(_corrects(line, o, is_link=slots[line]) for line in swapped for o in gone)
        and agree(without=differing.union(slots))
    )


def is_retitled(before: str, page: Page, today: date) -> bool:
    """Compare a page with the title that it had. A title too may hold a counter or the day's date."""
    if before == page.title or _is_todays_date(before, page.title, today):
        return False
    old, new = (incidentals.steady(_UNREAD_COUNT.sub("", title)) for title in (before, page.title))
    return _run_on([old]) != _run_on([new])


def incidental_links(page: Page) -> set[str]:
    """The addresses that a page's advertisements and lists of related pages lead to."""
    return {
        url
        for element, names in _named(page)
        if _AD_OR_RELATED.search(names)
        for link in ([element] if element.tag == "a" else element.select("a[href]"))
        if (url := resolve(link.attr("href") or "", page.base_url, page.encoding))
    }


def _steady(line: str, title: str) -> str:
    if len(line) <= _LONGEST_INSERT and incidentals.is_advertisement(line):
        return ""
    is_headline = len(line) * 2 > len(title) > 0 and _NUMBER.sub("", line) in _NUMBER.sub("", title)
    return line if is_headline else incidentals.steady(line)


def _run_on(lines: list[str]) -> str:
    """Where lines break is a matter of markup."""
    return _SPACE_BESIDE_NO_WORD.sub("", " ".join(" ".join(lines).split()))


def _named(page: Page) -> Iterator[tuple[Element, str]]:
    """The parts of a page that have a name, with its words. One around the headline is no mere part."""
    for element in page.select(_NAMED):
        names = " ".join(element.attr(name) or "" for name in ("class", "id", "rel"))
        names += " ad" * any(element.attr(name) is not None for name in _AD_ATTRIBUTES)
        names += " ad" * incidentals.is_advertisement(element.attr("aria-label") or "")
        words = " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", names)).lower()
        if (_AD_OR_RELATED.search(words) or _COUNTER.search(words)) and not element.select_one("h1, main"):
            yield element, words


def _marked(page: Page) -> list[_Mark]:
    marks = []
    for element, names in islice(_named(page), _MOST_MARKS):
        text, is_ad = fold(element.text), bool(_AD.search(names))
        if (is_ad or _COUNTER.search(names)) and 0 < len(text) <= (
            _LONGEST_INSERT if is_ad else _LONGEST_COUNTER
        ):
            block = element.closest(_BLOCKS) or element
            marks.append(_Mark(text, is_ad, {text, *map(fold, element.strings)}, fold(block.text)))
    return marks


def _with_wildcards(line: str, marks: list[_Mark]) -> re.Pattern[str] | None:
    """What the line may have been, had only its marked parts differed."""
    own = [mark for mark in marks if line in (mark.text, mark.block)]
    if not own:
        return None
    # Each wildcard multiplies the time that a match can take.
    most, longest = (2, _LONGEST_INSERT) if any(mark.is_ad for mark in own) else (3, _LONGEST_COUNTER)
    texts = "|".join(re.escape(text) for text in sorted({mark.text for mark in own}, key=len, reverse=True))
    pieces = re.split(rf"(?<!\d)(?:{texts})(?!\d)", line, maxsplit=most)
    # With nothing around it to go by, a counter was at least a number.
    start = "" if any(pieces) else r"(?=.*\d)"
    return re.compile(start + f".{{0,{longest}}}".join(re.escape(piece.strip()) for piece in pieces))


def _is_todays_date(old: str, new: str, today: date) -> bool:
    """Whether a label differs only in a date, which is now today's somewhere on earth."""
    numbers = set(map(int, _NUMBER.findall(new))) if incidentals.is_label(new) else set()
    days = (today + timedelta(offset) for offset in (-1, 0, 1))
    return any(
        {day.year, day.day} <= numbers and (day.month in numbers or f"{day:%b}" in new) for day in days
    ) and incidentals.without_dates(old) == incidentals.without_dates(new)


def _slots(page: Page) -> dict[str, bool]:
    """The lines whose place a site may fill anew at each visit, and whether each is mostly a link."""
    body, layout = page.body, page.body.layout
    numbers = body.kept.nonzero()[0].tolist()
    lines = dict(zip(numbers, body.lines, strict=True))
    links = {at for at in numbers if layout.mostly_link[at]}
    site = site_of(page.url)
    outside = tuple(text for url, text in page.anchors.items() if site_of(url) != site)
    outward = {
        at
        for at in numbers
        if layout.unlinked[at] < layout.sizes[at] and lines[at].rstrip(".!»→ ").endswith(outside)
    }
    slots = set((layout.within(Kind.ASIDE) & body.kept).nonzero()[0].tolist())
    slots = slots if len(slots) * 2 < len(lines) else set()
    # The links of a listing are its text.
    is_listing = sum(len(lines[at]) for at in links) * 2 > len(page.text)
    slots |= set() if is_listing else links
    slots |= set() if is_listing and len(outward) * 2 > len(links) else outward
    in_insert = False
    for at, line in lines.items():
        follows_heading = at > 0 and incidentals.heads_insert(layout.lines[at - 1])
        in_insert = follows_heading or (in_insert and at in links)
        if in_insert or incidentals.points_elsewhere(line):
            slots.add(at)
    return {lines[at]: at in links for at in slots & lines.keys() if len(lines[at]) <= _LONGEST_INSERT}


def _corrects(new: str, old: str, *, is_link: bool) -> bool:
    # Two links that differ only in a number lead to two pages, unless they state something.
    is_title = is_link and incidentals.is_label(new) and not _MONEY.search(new)
    if is_title and _NUMBER.sub("", new) == _NUMBER.sub("", old):
        return False
    return SequenceMatcher(None, old, new, autojunk=False).ratio() >= _ALIKE
