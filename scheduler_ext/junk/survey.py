"""Learns from each page that is fetched for the first time. It runs on the store's thread."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from scrapy_forager.options import Guess
from scrapy_forager.pages.aliases import split
from scrapy_forager.pages.patterns import Pattern, pattern_of
from scrapy_forager.scheduler_ext.junk.knowledge import Knowledge
from scrapy_forager.scheduler_ext.junk.novelty import Grade, Novelty
from scrapy_forager.scheduler_ext.junk.parameters import Sighting, Sightings
from scrapy_forager.scheduler_ext.outcomes import Reading, code_of
from scrapy_forager.store.records import Entry, State, Trust

_JUNK = (Guess.SOFT_404, Guess.THIN, Guess.CHEATING)


class Finding(NamedTuple):
    worth: Grade
    withdrawn: list[tuple[Guess, str]]  # guesses about a site that the page has proved wrong


class Survey:
    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge
        self._novelty = Novelty()
        self._sightings = Sightings()

    def learn(
        self, page: Entry, reading: Reading | None, links: Sequence[Entry], entries: Mapping[int, Entry]
    ) -> Finding | None:
        """`entries` has the page's finder and its original. None if the visit showed nothing."""
        if reading is None and page.state is not State.DEAD:
            return None
        pattern = pattern_of(page.url)
        site, withdrawn = self._knowledge[pattern.site], []
        self._knowledge.changed(pattern.site)
        original = entries.get(page.target or 0)
        # A reprint from another site says nothing against the pages beside it.
        is_copy = original is not None and pattern_of(original.url).site == pattern.site
        wasted = is_copy or code_of(page.reason) in _JUNK
        text = self._novelty.grade(pattern.site, page.url, reading.lines) if reading else Grade.NONE
        text = worth = Grade.NONE if wasted else text
        if worth is not Grade.RICH:
            worth = max(text, self._worth_of_links(page, pattern, links))
        if site.yields.note(pattern, text, worth, doubtful=page.trust == Trust.DOUBTFUL, wasted=wasted):
            withdrawn.append((Guess.TRAP, pattern.site))
        finder = entries.get(page.via or 0)
        if (
            finder
            and finder.trust == Trust.DOUBTFUL
            and (source := pattern_of(finder.url)).site == pattern.site
        ):
            site.yields.credit(source, text)

        base, parameters = split(page.url)
        sighting = Sighting(parameters, reading.digest if reading else None)
        if earlier := self._sightings.meet(base, sighting, site.rules.idle(pattern, parameters)):
            found = [link.url for link in links if link.via == page.key]
            if site.rules.learn(pattern, sighting, earlier, found):
                withdrawn.append((Guess.ALIAS, pattern.site))
        return Finding(worth, withdrawn)

    def _worth_of_links(self, page: Entry, pattern: Pattern, links: Sequence[Entry]) -> Grade:
        """Links count that are new, and lead to a kind of page that has been worth fetching.

        A listing may pass through a stretch of pages that are known already, so there it is enough that
        the listing itself has not shown them before.
        """
        worth = Grade.NONE
        for link in links:
            if link.via == page.key or (pattern.is_paged and self._novelty.is_new(pattern.name, link.key)):
                target = pattern_of(link.url)
                if target.name != pattern.name and (site := self._knowledge.get(target.site)):
                    worth = max(worth, site.yields.promise(target))
        return worth
