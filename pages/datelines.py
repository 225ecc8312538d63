"""The dates that a page shows as its own: beside its headline, or in a <time> of its article."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from scrapy_forager.pages.dates import dates_in, read_date
from scrapy_forager.pages.parsing import Element, Node, Text

_NODES_AFTER, _NODES_BEFORE = 600, 30
_MOST_TIMES = 20
_TEASER_DEPTH = 4  # boxes around a date
# In characters.
_LONGEST_LINE = 120
_MOST_PROSE = 400  # a summary may stand between the headline and its date
_TITLE_LENGTH = 40
_LONGEST_TEASER = 600
_LONGEST_LABEL = 30

_UNSEEN = ("script", "style", "noscript", "option", "textarea")
_ELSEWHERE = "aside, nav, figcaption, [class*=comment i], [id*=comment i], article article"
_MASTHEAD = "header:not(article *, main *), [role=banner]"
_LINK = "a[href]:not([href*='#'])"
_HEADING = "h2, h3, h4"
_UPDATED = re.compile(r"updat|modifi|edited|revi[se]|tuali[sz]|à jour|aggiorn|bijgew|обнов|更新|수정", re.I)
_PUBLISHED = re.compile(r"pub+li|post|written|\bdat[aeu]|öffentl|публик|发[布表]|公開|投稿|입력", re.I)
_LAST_WORDS = re.compile(r"(?:(\w+) )?(\w{4,}|[\u3040-\ud7af]+)(?: \w{1,3})?[ :\uff1a]*$")


class Dateline(NamedTuple):
    when: str  # in ISO 8601
    is_update: bool


class _Dated(NamedTuple):
    element: Element
    when: str
    label: str  # the words before it


def beside_headline(headline: Element, language: str | None) -> Iterator[Dateline]:
    after = _dated(islice(headline.following, _NODES_AFTER), language)
    before = _dated(islice(headline.preceding, _NODES_BEFORE), language)
    # A newspaper's masthead shows today's date.
    for side, elsewhere in ((after, _ELSEWHERE), (before, f"{_ELSEWHERE}, {_MASTHEAD}")):
        for dated in islice(side, _MOST_TIMES):
            if _is_in_teaser(dated.element, headline):
                break
            if not _is_apart(dated.element, headline, elsewhere):
                yield from _as_labelled(dated)


def in_article(
    times: Sequence[Element], headline: Element | None, language: str | None
) -> Iterator[Dateline]:
    """The times in a listing of several articles are not the listing's own."""
    own = [time for time in times[:_MOST_TIMES] if not _is_apart(time, headline, _ELSEWHERE)]
    articles = {time.closest("article, main") for time in own} - {None}
    if len(articles) > 1:
        articles &= set(headline.ancestors if headline else ())
    for time in own:
        when = read_date(time.attr("datetime") or time.text, language)
        if when and time.closest("article, main") in articles and not _is_in_teaser(time, headline):
            yield from _as_labelled(_Dated(time, when, _label_of(time)))


def _dated(nodes: Iterable[Node], language: str | None) -> Iterator[_Dated]:
    """Each date, until the prose begins."""
    prose = 0
    for node in nodes:
        if isinstance(node, Element):
            if node.tag == "time" and (when := read_date(node.attr("datetime") or "", language)):
                yield _Dated(node, when, _label_of(node))
        elif isinstance(node, Text) and (text := node.text.strip()):
            parent = node.parent
            if not isinstance(parent, Element) or parent.tag in _UNSEEN:
                continue
            if len(text := " ".join(text.split())) <= _LONGEST_LINE:
                found = list(_in_line(node, text, parent, language))
                if found and _is_prose(parent):
                    return
                yield from found
            elif (prose := prose + len(text)) > _MOST_PROSE:
                return


def _in_line(node: Text, text: str, parent: Element, language: str | None) -> Iterator[_Dated]:
    start = 0
    for written in dates_in(text, language):
        yield _Dated(parent, written.day, text[start : written.start].strip() or _label_before(node))
        start = written.end


def _is_prose(element: Element) -> bool:
    paragraph = element.closest("p")
    return paragraph is not None and len(" ".join(paragraph.text.split())) > _LONGEST_LINE


def _label_of(time: Element) -> str:
    return found[0] if (found := _UPDATED.search(time.text)) else _label_before(time)


def _label_before(node: Node) -> str:
    """The words that lead up to a node. Those of another element count only if they read as a label."""
    for before in islice(node.preceding, 6):
        if isinstance(before, Text) and (text := " ".join(before.text.split())):
            is_label = text.endswith((":", "\uff1a")) or _UPDATED.search(text)
            return text if is_label and len(text) <= _LONGEST_LABEL and not re.search(r"\d", text) else ""
    return ""


def _as_labelled(dated: _Dated) -> Iterator[Dateline]:
    """Other words, as in "Joined:" or "Offer ends", date something else. A name makes a byline."""
    element, when, label = dated
    words = _LAST_WORDS.search(label)
    if _UPDATED.search(label) or element.matches(".updated:not(.published), [itemprop=dateModified]"):
        yield Dateline(when, is_update=True)
    elif not words or _PUBLISHED.search(label) or all(word and word.istitle() for word in words.groups()):
        yield Dateline(when, is_update=False)


def _is_apart(element: Element, headline: Element | None, boxes: str) -> bool:
    """Whether it is in one of those boxes, and the headline is not."""
    box = element.closest(boxes)
    return box is not None and not (headline and box in headline.ancestors)


def _is_in_teaser(element: Element, headline: Element | None) -> bool:
    """Whether it shares a box with the title of another page."""
    around = set(headline.ancestors if headline else ())
    article = element.closest("article")
    if headline and article and article not in around:  # an archive may show its posts in full
        title = article.select_one(f"h1, {_HEADING}")
        if title and (title.select_one(_LINK) or title.closest(_LINK)):
            return True
    for box in islice(element.ancestors, _TEASER_DEPTH):
        if box in around or not isinstance(box, Element) or box.tag in ("body", "main"):
            break
        if len("".join(box.text.split())) > _LONGEST_TEASER:
            break
        for link in [box] if box.matches(_LINK) else box.select(_LINK):
            if link.closest(_HEADING) or link.select_one(_HEADING) or len(link.text.strip()) > _TITLE_LENGTH:
                return True
        if box.tag == "article":
            break
    return False
