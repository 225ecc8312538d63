"""Pages that are written for a search engine and not for a reader.

The layout's numbers rule out nearly every page at once. Only a suspect has its words counted and its styles
read.
"""

from collections.abc import Iterable
from itertools import compress

from scrapy_forager.pages.concealment import camouflaged, concealed
from scrapy_forager.pages.document import Page
from scrapy_forager.pages.keywords import SAMPLE, Repetition, has_refrain, is_enumeration, refrain, repetition
from scrapy_forager.pages.layout import Kind, fold
from scrapy_forager.pages.links import MAX_ANCHOR_LENGTH
from scrapy_forager.pages.urls import domain_of, host_of

# In characters. A line runs on if it is no label and has hardly a full stop.
_RUN_ON_LENGTH = 120
_LONGEST_SENTENCE = 300
_CAMOUFLAGED_LENGTH = 500
_FULL_STOPS = ".?。।؟\uff1f"

# How many words, of which so few keywords make what share.
_STUFFED = (80, 12, 0.6)
_STUFFED_OUT_OF_SIGHT = (60, 30, 0.8)
_FARM_LABELS = (40, 20, 0.85)
# How many words, of which one phrase makes what share, by coming how often in a sentence.
_LARDED = (80, 0.3, 2)
_MOST_SUSPECTS = 3  # lines
_LEAST_COPIES, _MOST_BOXES = 4, 200

_FARM_HOSTS, _HIDDEN_FARM_HOSTS = 50, 20
_MOST_LINKS = 100
_PLAIN_LABELS = 3
_FARM_UNLINKED = 0.2  # of the page's characters


def cheat_in(page: Page) -> str | None:
    return _stuffing(page) or _camouflage(page) or _link_farm(page)


def _stuffing(page: Page) -> str | None:
    layout = page.body.layout
    is_long = (layout.sizes >= _RUN_ON_LENGTH) & ~(layout.mostly_link | layout.within(Kind.CODE))
    long = list(compress(layout.lines, is_long.tobytes()))
    run_on = set(filter(_runs_on, long))
    strips = _strips(page, run_on)
    run_on -= strips
    if found := _concealed_keywords(page, run_on):
        return f"hidden text: out of sight, {found}"
    # A spammer's comment must not cost the page that it was left on.
    own = [line for line in compress(long, page.body.kept[is_long].tobytes()) if line not in strips]
    if found := _keywords_alone(page, [line for line in own if line in run_on]) or _larded(page, own):
        return f"keyword stuffing: {found}"
    return None


def _strips(page: Page, lines: set[str]) -> set[str]:
    """The lines that are an ornament, such as a ticker: copies of a few boxes, side by side."""
    repeating = {letters: line for line in lines if (letters := "".join(line.split())) in (letters * 2)[1:-1]}
    if not repeating:
        return set()
    copies = page.select(f"body :nth-child({_LEAST_COPIES}):is(span, a, b, i, em, strong)")[:_MOST_BOXES]
    rows = (
        "".join(copy.parent.text[:SAMPLE].split()) for copy in copies if copy.parent and copy.text.strip()
    )
    return {repeating[row] for row in rows if row in repeating}


def _concealed_keywords(page: Page, run_on: set[str]) -> Repetition | None:
    for line in sorted(run_on, key=lambda line: (len(line), line))[-_MOST_SUSPECTS:]:
        if (found := repetition(line, *_STUFFED_OUT_OF_SIGHT)) and not is_enumeration(line):
            # An inline box shares its line with what stands before and after it.
            middle = "".join(line[len(line) // 2 :][:_RUN_ON_LENGTH].split())
            if any(middle in "".join(box.text[:SAMPLE].split()) for box in concealed(page)):
                return found
    return None


def _keywords_alone(page: Page, run_on: list[str]) -> Repetition | None:
    text = ", ".join(run_on)
    found = repetition(text, *_STUFFED) if len(text) * 2 > len(page.text) else None
    return found if found and not is_enumeration(text) else None


def _larded(page: Page, lines: list[str]) -> Repetition | None:
    """Sentences into each of which one phrase has been pushed several times."""
    if sum(map(len, lines)) * 2 <= len(page.text) or not has_refrain(max(lines, key=len)):
        return None
    text = " ".join(lines)[:SAMPLE]
    found, times = refrain(text)
    words, share, times_a_sentence = _LARDED
    sentences = 1 + sum(map(text.count, _FULL_STOPS))
    is_larded = found.words >= words and found.share >= share and times >= times_a_sentence * sentences
    return found if is_larded and not is_enumeration(text) else None


def _runs_on(line: str) -> bool:
    allowed = len(line) // _LONGEST_SENTENCE
    return line.count(".", 0, -1) <= allowed and sum(map(line[:-1].count, _FULL_STOPS)) <= allowed


def _camouflage(page: Page) -> str | None:
    if len(page.text) < _CAMOUFLAGED_LENGTH:
        return None
    # Text in a child may have a colour of its own. A spoiler is masked too, but is a small part of its page.
    texts = (child.text for box in camouflaged(page) for child in box.children if not hasattr(child, "tag"))
    length = sum(len(fold(text)) for text in texts)
    if length >= _CAMOUFLAGED_LENGTH and length * 2 > len(page.text):
        return f"hidden text: {length:,} characters have the colour of their background"
    return None


def _link_farm(page: Page) -> str | None:
    origins = {link[: link.find("/", len("https://"))] for link in page.links}
    if len(origins) < _HIDDEN_FARM_HOSTS:
        return None
    own = domain_of(host_of(page.url))
    foreign = [link for link in page.links if own not in link]
    if (hosts := _count_hosts(foreign)) < _HIDDEN_FARM_HOSTS:
        return None
    layout = page.body.layout
    if hosts >= _FARM_HOSTS and layout.unlinked.sum() <= _FARM_UNLINKED * layout.sizes.sum():
        labels = [label for link in foreign if (label := page.anchors.get(link))]
        if found := _farm_labels(labels):
            return f"link farm: links to {hosts:,} other hosts, in which {found}"
    for box in concealed(page):
        links = [
            link for link in box.select("a[href*='//']")[:_MOST_LINKS] if own not in (link.attr("href") or "")
        ]
        hosts = _count_hosts(link.attr("href") or "" for link in links)
        if hosts >= _HIDDEN_FARM_HOSTS and (
            found := _farm_labels([link.text[:MAX_ANCHOR_LENGTH] for link in links])
        ):
            return f"link farm: hidden links to {hosts:,} other hosts, in which {found}"
    return None


def _count_hosts(links: Iterable[str]) -> int:
    return len(set(map(host_of, links)))


def _farm_labels(labels: list[str]) -> Repetition | None:
    """An honest directory names each site, or gives each the same plain label, such as "Visit website"."""
    found = repetition(" ".join(labels), *_FARM_LABELS)
    is_plain = len(set(labels)) <= _PLAIN_LABELS
    return found if found and found.words >= 2 * len(labels) and not is_plain else None
