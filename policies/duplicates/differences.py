"""The differences that make two pages distinct, however much they share. No rule here knows any word."""

import re
import unicodedata
from itertools import accumulate

from scrapy_forager.pages.minhash import fold, tokenise

# Room for a "print this page" or a price with its label, but not for a sentence.
_SHORT_WORDS = 7
# Room for a headline and a byline between a line of frame and the end of the text that is nearest.
_EDGE_CHARACTERS = 150
_MOST_TITLE_PARTS = 16

_STOP = re.compile(r"[.,;:](?!\S)")
_TITLE_SEPARATOR = re.compile(r"(\s[-–—/·•»]\s|:\s|(?<!\S)[(\[]|[|【])")
_FIGURE = re.compile(r"\d+(?:[.,:]\d+)*")
# What a frame says of its page: an address, or a day with its year in any language, and perhaps the time.
_YEAR, _DAY, _MONTH = r"(?:19|20)\d\d", r"[0-3]?\d", r"(?:[^\s\d]{3,12}|\w\w [^\s\d]{3,12} \w\w) "
_DATE_OR_ADDRESS = re.compile(
    rf"https?://\S+|(?<!\d)(?:{_YEAR}[^\d\n]{{1,2}}{_DAY}[^\d\n]{{1,2}}{_DAY}|{_DAY}[-./]{_DAY}[-./]{_YEAR}"
    rf"|{_DAY}(?:[.,]|[a-z]{{2}},?)? (?:{_MONTH})?{_YEAR})(?!\d)(?:[^\d\n]{{1,6}}\d\d?(?::\d\d)+)?"
)


def wording_differs(a: str, b: str, title: str) -> bool:
    """Whether two texts differ by more than their line breaks, or a heading that repeats their title."""
    versions, named = (_lines(a), _lines(b)), {*_lines(title), *(part for _, part in _title_parts(title))}
    if " ".join(versions[0]) == " ".join(versions[1]):
        return False
    own_a, own_b = ([line for line in lines if line not in named] for lines in versions)
    return own_a != own_b


def labels_differ(a: str, b: str) -> bool:
    """Whether two titles differ in any part. A missing title says nothing."""
    parts_a, parts_b = ([part for _, part in _title_parts(title)] for title in (a, b))
    return bool(parts_a and parts_b) and parts_a != parts_b


def titles_differ(a: str, b: str, text: str) -> bool:
    """Whether they differ by more than a label, such as the site's name or "(print)", beside one name."""
    parts_a, parts_b = _title_parts(a), _title_parts(b)
    if not parts_a or not parts_b or parts_a == parts_b:
        return False
    shared = [part for _, part in parts_a if part in {other for _, other in parts_b}]
    if not shared or shared != [part for _, part in parts_b if part in set(shared)]:
        return True
    labels_a, labels_b = ([pair for pair in parts if pair[1] not in shared] for parts in (parts_a, parts_b))
    # A part in the place of another is a variant's name, and one with a figure is a model's or a page's.
    if dict(labels_a).keys() & dict(labels_b) or any(_FIGURE.search(part) for _, part in labels_a + labels_b):
        return True
    # What they share may be only the site's name.
    return parts_a[0] != parts_b[0] and set(shared).isdisjoint(_lines(text))


def texts_differ(new: str, kept: str) -> bool:
    """Whether the texts of one site differ by more than whole lines of frame at their ends.

    `new` may lack any lines near an end, since nothing is lost by that. It may add only a few words without
    a figure, before or after all the rest, and not in the place of others.
    """
    lines_new, lines_kept = _lines(new), _lines(kept)
    if " ".join(lines_new) == " ".join(lines_kept):
        return False
    shared = set(lines_new) & set(lines_kept)
    body = [line for line in lines_new if line in shared]
    if not body or body != [line for line in lines_kept if line in shared]:
        return True
    added, lacking = _own_lines(lines_new, shared), _own_lines(lines_kept, shared)
    if not added.keys() <= {0, len(body)} or added.keys() & lacking.keys():
        return True
    addition = "\n".join(_DATE_OR_ADDRESS.sub("", line) for lines in added.values() for line in lines)
    if _FIGURE.search(addition) or not _is_short(addition):
        return True
    before = list(accumulate(map(len, body), initial=0))
    return any(min(before[at], before[-1] - before[at]) > _EDGE_CHARACTERS for at in lacking)


def figures_differ(new: str, kept: str) -> bool:
    """Whether the texts of two sites have other figures in like places, or `new` is an offer of its own."""
    lines_new, lines_kept = (_lines(_DATE_OR_ADDRESS.sub("", text)) for text in (new, kept))
    own_new, own_kept = set(lines_new) - set(lines_kept), set(lines_kept) - set(lines_new)
    if _places_of_own_figures(own_new, own_kept) & _places_of_own_figures(own_kept, own_new):
        return True
    if lines_new[:1] != lines_kept[:1]:  # under another name, any figure that stands apart may be a price
        return any(_FIGURE.search(line) and _is_short(line) for line in lines_new)
    return not _prices(lines_new) <= _prices(lines_kept)


def _lines(text: str) -> list[str]:
    """Case, spacing and stops make no difference. Every other sign does, as in "C++" and "A-"."""
    return [" ".join(words) for line in _STOP.sub("", fold(text)).splitlines() if (words := line.split())]


def _title_parts(title: str) -> list[tuple[str, str]]:
    """Each part, after the separator that leads to it."""
    pieces = ["", *_TITLE_SEPARATOR.split(fold(title), maxsplit=_MOST_TITLE_PARTS)]
    parts = (" ".join(_lines(piece)).rstrip(")]】") for piece in pieces[1::2])
    return [(separator, part) for separator, part in zip(pieces[::2], parts, strict=True) if part]


def _own_lines(lines: list[str], shared: set[str]) -> dict[int, list[str]]:
    """The lines that are not shared, by the number of shared lines before them."""
    own: dict[int, list[str]] = {}
    at = 0
    for line in lines:
        if line in shared:
            at += 1
        else:
            own.setdefault(at, []).append(line)
    return own


def _places_of_own_figures(lines: set[str], others: set[str]) -> set[str]:
    """A figure's place is the characters on either side of it. All short lines count as one place."""
    known = set(_FIGURE.findall("\n".join(others)))
    places = set()
    for line in lines:
        own = [found for found in _FIGURE.finditer(line) if found[0] not in known]
        places |= {f"{line[max(found.start() - 3, 0) : found.start()]}#" for found in own}
        places |= {f"#{line[found.end() : found.end() + 3]}" for found in own}
        if own and _is_short(line):
            places.add("")
    return places - {"#"}  # the end of a line is no place


def _prices(lines: list[str]) -> set[str]:
    """The figures in short lines that have a currency sign."""
    signs = {sign for sign in set("".join(lines)) if unicodedata.category(sign) == "Sc"}
    priced = (line for line in lines if not signs.isdisjoint(line) and _is_short(line))
    return set(_FIGURE.findall("\n".join(priced)))


def _is_short(text: str) -> bool:
    return tokenise(text).words <= _SHORT_WORDS
