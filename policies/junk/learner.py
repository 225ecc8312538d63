"""Learns from each page that is fetched for the first time."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from cachetools import LRUCache

from scrapy_forager.model.reasons import Code
from scrapy_forager.model.recent import Recent
from scrapy_forager.model.records import State, Trust, UrlRecord
from scrapy_forager.model.visits import Reading
from scrapy_forager.options import Guess
from scrapy_forager.pages.aliases import join, split
from scrapy_forager.pages.media import FILE_ENDINGS
from scrapy_forager.pages.patterns import Pattern, filters_offered, is_tab_of, narrows, pattern_of
from scrapy_forager.pages.urls import host_of, origin_of, site_of, url_key
from scrapy_forager.policies.junk.knowledge import Knowledge
from scrapy_forager.policies.junk.novelty import Grade, Novelty, figures_in
from scrapy_forager.policies.junk.parameters import LinksOf, Sample, Samples, name_of_stem
from scrapy_forager.policies.junk.soft404.addresses import without_query
from scrapy_forager.policies.junk.traps import JUNK_COSTS, PAGE_COSTS, STEP_COSTS, PageYield

_JUNK = (Code.SOFT_404, Code.THIN, Code.CHEATING, Code.NOINDEX, Code.NOT_HTML)
_FEWEST_FILTERS = 3
_MOST_AHEAD = 10  # a host with more pages that the plain one has not shown is no mirror
_REMEMBERED = 10_000


class Finding(NamedTuple):
    fruitful: bool
    withdrawn: list[tuple[Guess, str]]  # guesses about a site that the page has proved wrong
    site_state: dict[str, int]


class Learner:
    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge
        self._novelty = Novelty()
        self._samples = Samples()
        self._listings: Recent[int] = Recent(_REMEMBERED)  # pages that have led to content
        self._firsts: LRUCache[str, tuple[str, Grade]] = LRUCache(_REMEMBERED)  # by site and path
        self._mirrors: LRUCache[str, int] = LRUCache(_REMEMBERED)  # how far ahead each host may yet be
        self._figures: LRUCache[str, dict[str, list[str]]] = LRUCache(_REMEMBERED // 100)  # by pattern

    def learn(
        self,
        page: UrlRecord,
        reading: Reading | None,
        links: Sequence[UrlRecord],
        records: Mapping[int, UrlRecord],
        links_of: LinksOf,
    ) -> Finding | None:
        """`records` has the page's finder and its original. None if the visit showed nothing."""
        if reading is None and page.state is not State.DEAD and page.reason.code is not Code.NOT_HTML:
            return None
        pattern = pattern_of(page.url)
        site = self._knowledge.sites[pattern.site]
        self._knowledge.changed.add(pattern.site)
        finder, original = records.get(page.via or 0), records.get(page.target or 0)
        # A reprint from another site says nothing against the pages beside it.
        is_copy = original is not None and pattern_of(original.url).site == pattern.site
        text, is_copy = self._own_news(page, self._grade(pattern.site, page, reading), is_copy=is_copy)
        fruitful = clears = False
        if text is not None:
            fruitful, clears = self._tally(page, reading, text, finder, links, links_of, is_copy=is_copy)
        withdrawn = [(Guess.TRAP, pattern.site)] if clears else []

        sample = Sample(page.key, pattern.shape, *split(page.url), reading.digest if reading else None)
        idle = site.rules.idle(pattern, sample.parameters)
        if not (earlier := self._samples.meet(sample, idle)):
            return Finding(fruitful, withdrawn, {})
        found = [link.url for link in links if link.via == page.key]
        if site.rules.learn(pattern, sample, earlier, found, links_of):
            withdrawn.append((Guess.ALIAS, pattern.site))
        has_new_rule = len(site.rules.idle(pattern, sample.parameters)) > len(idle)
        return Finding(fruitful, withdrawn, self._stems(pattern) if has_new_rule else {})

    def _grade(self, site: str, page: UrlRecord, reading: Reading | None) -> Grade:
        if reading is None or page.reason.code is Code.NOINDEX:  # its lines stay new for a page that is kept
            return Grade.NONE
        text = self._novelty.grade(site, page.url, reading.lines)
        return text or Grade(self._shows_new_things(page.url, reading))

    def _own_news(self, page: UrlRecord, text: Grade, *, is_copy: bool) -> tuple[Grade | None, bool]:
        """An old revision or a mirror may show a page first. Its news then counts for the plain address.

        Gives the news, or None if it may be another host's, and whether the page still counts as a copy.
        """
        base, parameters = split(page.url)
        path = site_of(base) + base.removeprefix(origin_of(base))
        first, owed = self._firsts.get(path, (page.url, text))
        is_plainer = len(page.url) < len(first) and not parameters
        if is_plainer or (text and first == page.url):
            self._firsts[path] = (page.url, text)
        if is_plainer and owed > Grade.FIGURES:
            return max(text, owed), False
        if is_copy and len(host_of(first)) < len(page.host.removeprefix("www.")):
            self._mirrors.setdefault(page.host, _MOST_AHEAD)
        elif text and first == page.url and self._mirrors.get(page.host):
            self._mirrors[page.host] -= 1
            return None, is_copy
        return text, is_copy

    def _other_figure(self, pattern: Pattern, url: str, reading: Reading) -> float | None:
        """A number that stands where the last page had another. Readings recur, so it need not be new."""
        before, now = self._figures.get(pattern.name, {}), figures_in(url, reading.lines)
        self._figures[pattern.name] = now
        pairs = (
            pair for words in now if words in before for pair in zip(now[words], before[words], strict=False)
        )
        return next((float(ours[:15].replace(",", ".")) for ours, theirs in pairs if ours != theirs), None)

    def _tally(
        self,
        page: UrlRecord,
        reading: Reading | None,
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
        for link in links:
            if link.via == page.key and "?" in link.url:
                tallies.add_values(link.url)
        if finder and (dropped or text is not Grade.RICH):
            tallies.add_filters(_filters(page, links, finder, links_of))
        pattern = tallies.pattern(page.url)
        # Each choice of filters has a heading and a count of its own.
        if dropped or (pattern.is_filtered and text is not Grade.RICH):
            text = Grade.NONE
        led_to, leads_on, figure = Grade.NONE, False, None
        if text is not Grade.RICH:
            led_to, leads_on = self._weigh(page, pattern, links, links_of)
        if reading and text <= Grade.FIGURES and not (dropped or led_to or pattern.is_filtered):
            figure = self._other_figure(pattern, page.url, reading) if leads_on or pattern.is_dated else None
            text = text or Grade(figure is not None and pattern.is_paged)
            figure = (figure or 0) if text and leads_on else None
        doubtful = page.trust == Trust.DOUBTFUL
        # A listing's filter, or a day of a month, can only repeat what a listing of the items has named.
        is_view = pattern.is_filtered or bool(pattern.is_dated and finder and page.url.startswith(finder.url))
        repeats = (is_view and page.via in self._listings) or (
            not text and any(is_tab_of(page.url, one.url) for one in links)
        )
        if pattern.is_monthly and any(
            one.via == page.key and not pattern_of(one.url).is_dated for one in links
        ):
            self._listings.add(page.key)  # its days may come before its events
        if leads_on and pattern.is_paged and not (is_view or is_copy):
            has_way_back = any(link.key == page.via for link in links)
            cost = STEP_COSTS * (1 if has_way_back else 2)
        elif (
            repeats
            or pattern.is_view
            or page.reason.code is Code.NOINDEX
            or (doubtful and (dropped or pattern.is_open_ended))
        ):
            # A month that names its events leaves its days nothing to find.
            cost = JUNK_COSTS * (2 if repeats and pattern.is_dated else 1)
        else:
            # A page that is kept, at an address of its own, may hold what cannot be read, such as a video.
            is_own = not (is_view or pattern.is_dated) and (pattern.is_paged or not pattern.has_query)
            cost = 0 if is_own and not (dropped or doubtful or leads_on) else PAGE_COSTS
        clears = tallies.note(pattern, PageYield(text, led_to, cost, doubtful, dropped, figure))
        source = tallies.pattern(finder.url) if text and figure is None and finder else pattern
        # The pages of one revision link to each other, and find nothing that those of another would not.
        is_inner = (
            pattern.is_view and source.is_view and finder and split(finder.url)[1] == split(page.url)[1]
        )
        if finder and source.site == pattern.site and source.name != pattern.name and not is_inner:
            clears |= tallies.credit(source)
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
        worth, leads_on = Grade.NONE, False
        known: dict[str, Grade] = {}
        for link in links:
            is_new = link.via == page.key
            if not (is_new or pattern.is_paged) or not (
                site := self._knowledge.sites.get(pattern_of(link.url).site)
            ):
                continue
            if (target := site.tallies.pattern(link.url)).name == pattern.name:
                leads_on |= is_new
            elif is_new:
                worth = max(worth, site.tallies.promise(target))
            elif link.key != page.via and self._novelty.is_new(pattern.name, link.key):
                known[link.url] = site.tallies.promise(target)
        if page.via is not None and any(grade > worth for grade in known.values()):
            worth = max([worth, *(known[url] for url in known.keys() - links_of(page.via))])
        return worth, leads_on


def _filters(page: UrlRecord, links: Sequence[UrlRecord], finder: UrlRecord, links_of: LinksOf) -> set[str]:
    """A filtered listing offers the same choices as the one that it narrows. A subcategory has its own."""
    ours = filters_offered(page.url, [link.url for link in links]) if narrows(page.url, finder.url) else {}
    if len(ours) < _FEWEST_FILTERS:
        return set()
    theirs = filters_offered(finder.url, links_of(finder.key))
    shared = ours.keys() & theirs.keys()
    return {ours[choice] for choice in shared} if len(shared) >= _FEWEST_FILTERS else set()
