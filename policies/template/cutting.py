"""Cuts a page's furniture, and brings its stored text in line, as if that had been cut in the same way."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from scrapy_forager.model.template import Cut, Template
from scrapy_forager.pages.document import Page
from scrapy_forager.pages.lines import Line
from scrapy_forager.pages.parsed import Version
from scrapy_forager.policies.template.marks import (
    bare_place,
    digest,
    is_narrow,
    is_short,
    mark_of,
    place_in,
    text_in,
)
from scrapy_forager.policies.template.samples import sample_of

_LONGEST_VALUE = 30  # columns


def cut_furniture(
    page: Page, template: Template, previous: Version | None, *, wants_sample: bool
) -> tuple[Cut, Version | None]:
    """Alters `page`. Gives what was cut, and the previous version to compare the rest with."""
    sample = sample_of(page) if wants_sample else None
    places = set(map(place_in, [*template.furniture, *(previous.cut if previous else ())]))
    lines = page.lines if places else []
    marks = {line: mark_of(line) for line in lines if bare_place(line) in places}
    furniture = _furniture(page, {line: mark for line, mark in marks.items() if mark in template.furniture})
    cut = Cut(sorted({marks[line] for line in furniture}), sample)
    if previous and (places or template.former):
        unchanged = set(previous.cut).intersection(marks.values())
        cut = cut._replace(unchanged=unchanged, reworded=_reworded(previous, marks))
        was_cut = {line for line, mark in marks.items() if mark in unchanged}
        stored = _without_lost(previous.text, page, template)
        previous = previous._replace(text="\n".join(_reconciled(stored, lines, was_cut, furniture)))
    if furniture:
        page.drop(furniture.__contains__)
    return cut, previous


def _furniture(page: Page, common: Mapping[Line, int]) -> set[Line]:
    """The common lines, except the headings and the labels of what is the page's own."""
    if not common:
        return set()
    headings, spared = set(page.headings), set()
    section: set[bool] = set()  # whether each line up to the next heading is the page's own
    precedes_value = False
    for line in reversed(page.lines):
        if line.text in headings:
            is_own = line not in common or section != {False}
            section, precedes_value = set(), False
        else:
            is_own = line not in common or (precedes_value and is_short(common[line]))
            section.add(is_own)
            precedes_value = line not in common and is_narrow(line.text, _LONGEST_VALUE)
        if is_own:
            spared.add(line)
    return common.keys() - spared


def _reworded(previous: Version, marks: Mapping[Line, int]) -> list[tuple[int, int]]:
    """The lines that were cut and are gone, each with the one new line that stands in its place."""
    lost: dict[int, list[int]] = defaultdict(list)
    for mark in set(previous.cut).difference(marks.values()):
        lost[place_in(mark)].append(mark)
    if not lost:
        return []
    stored, found = set(previous.text.split("\n")), defaultdict(list)
    for line, mark in marks.items():
        if line.text not in stored and mark not in previous.cut:
            found[place_in(mark)].append(mark)
    return [(old[0], found[place][0]) for place, old in lost.items() if len(old) == len(found[place]) == 1]


def _without_lost(text: str, page: Page, template: Template) -> list[str]:
    """The lines of a stored text, less the furniture that it was stored with and the page no longer has."""
    known, present = set(map(text_in, [*template.furniture, *template.former])), set(page.text.split("\n"))
    lines = text.split("\n") if text else []
    return [line for line in lines if line in present or digest(line) not in known]


def _reconciled(
    stored: list[str], lines: Sequence[Line], was_cut: Collection[Line], is_cut: Collection[Line]
) -> list[str]:
    """Put back what is no longer cut, and take out what now is. `at` walks through both versions in step."""
    at, kept = 0, [line.text for line in lines if line not in is_cut]
    for line in lines:
        if line not in is_cut:
            if line in was_cut:
                stored.insert(at, line.text)
            at += 1
        elif line not in was_cut and stored.count(line.text) > kept.count(line.text):
            del stored[at if stored[at : at + 1] == [line.text] else stored.index(line.text)]
    return stored
