"""Learns from each page that is fetched for the first time. It runs on the store's thread."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from scrapy_forager.options import Guess
from scrapy_forager.pages.aliases import join, split
from scrapy_forager.pages.patterns import Pattern, filters_offered, lies_below, narrows, pattern_of
from scrapy_forager.pages.urls import url_key
from scrapy_forager.scheduler_ext.junk.knowledge import Knowledge
from scrapy_forager.scheduler_ext.junk.novelty import Grade, Novelty
from scrapy_forager.scheduler_ext.junk.parameters import LinksOf, Sighting, Sightings, stem_name
from scrapy_forager.scheduler_ext.junk.yields import Yield
from scrapy_forager.scheduler_ext.outcomes import Reading, code_of
from scrapy_forager.store.records import Entry, State, Trust

_JUNK = (Guess.SOFT_404, Guess.THIN, Guess.CHEATING)
_FEWEST_FILTERS = 3


class Finding(NamedTuple):
    fruitful: bool
    withdrawn: list[tuple[Guess, str]]  # guesses about a site that the page has proved wrong
    lore: dict[str, int]


class Survey:
    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge
        self._novelty = Novelty()
        self._sightings = Sightings()

    def learn(
        self,
        page: Entry,
        reading: Reading | None,
        links: Sequence[Entry],
        entries: Mapping[int, Entry],
        links_of: LinksOf,
    ) -> Finding | None:
        """`entries` has the page's finder and its original. None if the visit showed nothing."""
        if reading is None and page.state is not State.DEAD:
            return None
        name = pattern_of(page.url).site
        site, withdrawn = self._knowledge[name], []
        self._knowledge.changed(name)
        finder, original = entries.get(page.via or 0), entries.get(page.target or 0)
        # A reprint from another site says nothing against the pages beside it.
        is_copy = original is not None and pattern_of(original.url).site == name
        wasted = is_copy or code_of(page.reason) in _JUNK
        text = self._novelty.grade(name, page.url, reading.lines) if reading else Grade.NONE
        if finder and (wasted or text is not Grade.RICH):
            site.yields.add_filters(_filters(page, links, finder, links_of))
        pattern = site.yields.pattern(page.url)
        # Each choice of filters has a heading and a count of its own.
        if wasted or (pattern.is_filtered and text is not Grade.RICH):
            text = Grade.NONE
        led_to, breeds = (Grade.NONE, False) if text is Grade.RICH else self._weigh(page, pattern, links)
        grows = wasted and finder is not None and lies_below(page.url, finder.url)
        grows = grows and any(lies_below(link.url, page.url) for link in links)
        doubtful, was_check = page.trust == Trust.DOUBTFUL, page.trust == Trust.SURE
        if site.yields.note(
            pattern, Yield(text, led_to, doubtful, breeds, wasted, is_copy, grows, was_check)
        ):
            withdrawn.append((Guess.TRAP, name))
        source = site.yields.pattern(finder.url) if text and finder else pattern
        if source.site == name and source.name != pattern.name:
            site.yields.credit(source)

        sighting = Sighting(page.key, pattern.shape, *split(page.url), reading.digest if reading else None)
        idle = site.rules.idle(pattern, sighting.parameters)
        if earlier := self._sightings.meet(sighting, idle):
            found = [link.url for link in links if link.via == page.key]
            if site.rules.learn(pattern, sighting, earlier, found, links_of):
                withdrawn.append((Guess.ALIAS, name))
        has_new_rule = len(site.rules.idle(pattern, sighting.parameters)) > len(idle)
        return Finding(bool(text or led_to), withdrawn, self._stems(pattern) if has_new_rule else {})

    def _stems(self, pattern: Pattern) -> dict[str, int]:
        """Pages that were fetched before a rule held stand for their aliases too."""
        rules, stems = self._knowledge[pattern.site].rules, {}
        for page in self._sightings.living(pattern.shape):
            stem = join(page.base, page.parameters, rules.idle(pattern, page.parameters))
            stems[stem_name(url_key(stem))] = page.key
        return stems

    def _weigh(self, page: Entry, pattern: Pattern, links: Sequence[Entry]) -> tuple[Grade, bool]:
        """What a page's new links promise, and whether they lead to more of its own pattern.

        A listing may pass through a stretch of pages that are known already, so there it is enough that
        the listing itself has not shown them before.
        """
        worth, breeds = Grade.NONE, pattern.is_filtered
        for link in links:
            is_new = link.via == page.key
            if not (is_new or pattern.is_paged) or not (
                site := self._knowledge.get(pattern_of(link.url).site)
            ):
                continue
            if (target := site.yields.pattern(link.url)).name == pattern.name:
                breeds |= is_new or pattern.is_dated  # a month's page has named all its days already
            elif is_new or self._novelty.is_new(pattern.name, link.key):
                worth = max(worth, site.yields.promise(target))
        return worth, breeds


def _filters(page: Entry, links: Sequence[Entry], finder: Entry, links_of: LinksOf) -> set[str]:
    """A filtered listing offers the same choices as the one that it narrows. A subcategory has its own."""
    ours = filters_offered(page.url, [link.url for link in links]) if narrows(page.url, finder.url) else {}
    if len(ours) < _FEWEST_FILTERS:
        return set()
    theirs = filters_offered(finder.url, links_of(finder.key))
    shared = ours.keys() & theirs.keys()
    return {ours[choice] for choice in shared} if len(shared) >= _FEWEST_FILTERS else set()
