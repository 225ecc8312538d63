"""Learns from each page that is fetched for the first time."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from scrapy_forager.model.reasons import Code
from scrapy_forager.model.recent import Recent
from scrapy_forager.model.records import State, Trust, UrlRecord
from scrapy_forager.model.visits import Reading
from scrapy_forager.options import Guess
from scrapy_forager.pages.aliases import join, split
from scrapy_forager.pages.media import FILE_ENDINGS
from scrapy_forager.pages.patterns import Pattern, filters_offered, lies_below, narrows, pattern_of
from scrapy_forager.pages.urls import site_of, url_key
from scrapy_forager.policies.junk.knowledge import Knowledge
from scrapy_forager.policies.junk.mirrors import Mirrors
from scrapy_forager.policies.junk.novelty import Grade, Novelty
from scrapy_forager.policies.junk.parameters import LinksOf, Sample, Samples, name_of_stem
from scrapy_forager.policies.junk.soft404.addresses import without_query
from scrapy_forager.policies.junk.traps import PageYield

_JUNK = (Code.SOFT_404, Code.THIN, Code.CHEATING)
_FEWEST_FILTERS = 3
_LISTINGS_REMEMBERED = 10_000


class Finding(NamedTuple):
    fruitful: bool
    withdrawn: list[tuple[Guess, str]]  # guesses about a site that the page has proved wrong
    site_state: dict[str, int]


class Learner:
    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge
        self._novelty = Novelty()
        self._samples = Samples()
        self._mirrors = Mirrors(self._samples.has)
        self._listings: Recent[int] = Recent(_LISTINGS_REMEMBERED)  # pages that have led to content

    def learn(
        self,
        page: UrlRecord,
        reading: Reading | None,
        links: Sequence[UrlRecord],
        records: Mapping[int, UrlRecord],
        links_of: LinksOf,
    ) -> Finding | None:
        """`records` has the page's finder and its original. None if the visit showed nothing."""
        if reading is None and page.state is not State.DEAD:
            return None
        pattern = pattern_of(page.url)
        site = self._knowledge.sites[pattern.site]
        self._knowledge.changed.add(pattern.site)
        finder, original = records.get(page.via or 0), records.get(page.target or 0)
        text, fruitful, withdrawn = self._grade(pattern.site, page.url, reading), False, []
        # A reprint from another site says nothing against the pages beside it.
        is_copy = original is not None and pattern_of(original.url).site == pattern.site
        if original and is_copy and (owed := self._mirrors.note_copy(page, original)):
            text, is_copy = owed, False
        if is_copy or not self._mirrors.withholds(page, text):
            fruitful, clears = self._tally(page, text, finder, links, links_of, is_copy=is_copy)
            if clears:
                withdrawn.append((Guess.TRAP, pattern.site))

        sample = Sample(page.key, pattern.shape, *split(page.url), reading.digest if reading else None)
        idle = site.rules.idle(pattern, sample.parameters)
        if not (earlier := self._samples.meet(sample, idle)):
            return Finding(fruitful, withdrawn, {})
        found = [link.url for link in links if link.via == page.key]
        if site.rules.learn(pattern, sample, earlier, found, links_of):
            withdrawn.append((Guess.ALIAS, pattern.site))
        has_new_rule = len(site.rules.idle(pattern, sample.parameters)) > len(idle)
        return Finding(fruitful, withdrawn, self._stems(pattern) if has_new_rule else {})

    def _grade(self, site: str, url: str, reading: Reading | None) -> Grade:
        if reading is None:
            return Grade.NONE
        return self._novelty.grade(site, url, reading.lines) or Grade(self._shows_new_things(url, reading))

    def _tally(
        self,
        page: UrlRecord,
        text: Grade,
        finder: UrlRecord | None,
        links: Sequence[UrlRecord],
        links_of: LinksOf,
        *,
        is_copy: bool,
    ) -> tuple[bool, bool]:
        """Count a page for its pattern. Gives whether it was fruitful, and whether that clears a trap."""
        tallies = self._knowledge.sites[pattern_of(page.url).site].tallies
        dropped = is_copy or page.reason.code in _JUNK
        if finder and (dropped or text is not Grade.RICH):
            tallies.add_filters(_filters(page, links, finder, links_of))
        pattern = tallies.pattern(page.url)
        # Each choice of filters has a heading and a count of its own.
        if dropped or (pattern.is_filtered and text is not Grade.RICH):
            text = Grade.NONE
        led_to, breeds = Grade.NONE, False
        if text is not Grade.RICH:
            led_to, breeds = self._weigh(page, pattern, links, links_of)
        grows = dropped and finder is not None and lies_below(page.url, finder.url)
        grows = grows and any(lies_below(link.url, page.url) for link in links)
        doubtful, was_check = page.trust == Trust.DOUBTFUL, page.trust == Trust.SURE
        # A listing's filter, or a day of a month, can only repeat what a listing of the items has named.
        is_view = pattern.is_filtered or bool(pattern.is_dated and finder and page.url.startswith(finder.url))
        repeats = is_view and page.via in self._listings
        brought = PageYield(text, led_to, doubtful, breeds, dropped, is_copy, repeats, grows, was_check)
        clears = tallies.note(pattern, brought)
        source = tallies.pattern(finder.url) if text and finder else pattern
        if finder and source.site == pattern.site and source.name != pattern.name:
            tallies.credit(source, led=not is_view)
            if not is_view:
                self._listings.add(finder.key)
        return bool(text or led_to), clears

    def _stems(self, pattern: Pattern) -> dict[str, int]:
        """Pages that were fetched before a rule held stand for their aliases too."""
        rules, stems = self._knowledge.sites[pattern.site].rules, {}
        for page in self._samples.living(pattern.shape):
            stem = join(page.base, page.parameters, rules.idle(pattern, page.parameters))
            stems[name_of_stem(url_key(stem))] = page.key
        return stems

    def _shows_new_things(self, url: str, reading: Reading) -> bool:
        """Pictures, files and links to other sites are all that a gallery or a directory has."""
        site = site_of(url)
        pictures = [self._novelty.is_new(site, without_query(source)) for source in reading.pictures]
        links = map(without_query, reading.links)
        outward = [link for link in links if link.lower().endswith(FILE_ENDINGS) or site_of(link) != site]
        return bool(self._novelty.grade(site, url, outward)) or any(pictures)

    def _weigh(
        self, page: UrlRecord, pattern: Pattern, links: Sequence[UrlRecord], links_of: LinksOf
    ) -> tuple[Grade, bool]:
        """What a page's new links promise, and whether they lead to more of its own pattern.

        A listing may pass through a stretch of pages that are known already, so there it is enough that
        neither the listing itself nor the page that led here has shown them.
        """
        worth, breeds = Grade.NONE, pattern.is_filtered
        known: dict[str, Grade] = {}
        for link in links:
            is_new = link.via == page.key
            if not (is_new or pattern.is_paged) or not (
                site := self._knowledge.sites.get(pattern_of(link.url).site)
            ):
                continue
            if (target := site.tallies.pattern(link.url)).name == pattern.name:
                breeds |= is_new or pattern.is_dated  # a month's page has named all its days already
            elif is_new:
                worth = max(worth, site.tallies.promise(target))
            elif self._novelty.is_new(pattern.name, link.key):
                known[link.url] = site.tallies.promise(target)
        if page.via is not None and any(grade > worth for grade in known.values()):
            worth = max([worth, *(known[url] for url in known.keys() - links_of(page.via))])
        return worth, breeds


def _filters(page: UrlRecord, links: Sequence[UrlRecord], finder: UrlRecord, links_of: LinksOf) -> set[str]:
    """A filtered listing offers the same choices as the one that it narrows. A subcategory has its own."""
    ours = filters_offered(page.url, [link.url for link in links]) if narrows(page.url, finder.url) else {}
    if len(ours) < _FEWEST_FILTERS:
        return set()
    theirs = filters_offered(finder.url, links_of(finder.key))
    shared = ours.keys() & theirs.keys()
    return {ours[choice] for choice in shared} if len(shared) >= _FEWEST_FILTERS else set()
