"""How a run of the `forager` spider went, in a few plain lines."""

import logging
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime

from scrapy import signals
from scrapy.crawler import Crawler

from scrapy_forager.browser.finding import INSTALL
from scrapy_forager.collection.health import next_due
from scrapy_forager.collection.remedies import SeedOutcome, remedy_for, seeds_without_pages
from scrapy_forager.errors import ForagerError
from scrapy_forager.model.reasons import GUESSES, Code
from scrapy_forager.model.records import State
from scrapy_forager.options import Render
from scrapy_forager.pages.patterns import pattern_of
from scrapy_forager.policies.rendering.shells import awaits_browser
from scrapy_forager.scheduler_ext.context import CrawlContext
from scrapy_forager.spiders.seeding import Seeding
from scrapy_forager.store.base import Store

logger = logging.getLogger(__name__)

_LARGE_SHARE = 0.2
_SEEDS_NAMED = 3
_UNFETCHED = (State.FAILED, State.BLOCKED, State.DEAD)
_UNWANTED = (Code.NOT_KEPT, Code.OFF_TOPIC)  # pages all the same
_DEAD_LINKS = (Code.http(404), Code.http(410))
_FIND_DEAD_LINKS = "`scrapy forager links --broken` lists the links to them."
_PATTERNS_COUNTED = 10_000

_NOT_RENDERED = "FORAGER_RENDER or the site's `render` is `never`, or the browser did not start."
_UNCHECKED = "render/unchecked"  # stored pages that a browser had built


class Summary:
    def __init__(self, crawler: Crawler, seeding: Seeding) -> None:
        context = CrawlContext.of(crawler)
        self._crawler = crawler
        self._writer = context.run.writer
        self._seeding = seeding
        may_render = context.browser is None and context.options.render is not Render.NEVER
        self._to_render = INSTALL if may_render else _NOT_RENDERED
        self._lines: list[tuple[int, str]] = []
        context.run.before_close.append(self._compose)
        crawler.signals.connect(self._log, signals.engine_stopped)  # below Scrapy's table of stats

    def seed_error(self) -> str | None:
        writer, seeds = self._writer, self._seeding.seeds
        return no_seed_fetched(writer.call_blocking(seeds_without_pages, writer.store, seeds), len(seeds))

    async def _compose(self) -> None:
        writer, everything = self._writer, self._crawler.stats.get_stats().items()
        stats = {name.removeprefix("forager/"): n for name, n in everything if name.startswith("forager/")}
        try:
            seeds = await writer.call(seeds_without_pages, writer.store, self._seeding.seeds)
            self._lines = await writer.call(closing_lines, writer.store, stats, seeds, self._to_render)
        except ForagerError as error:
            writer.fail(error)

    def _log(self) -> None:
        for level, line in self._lines:
            logger.log(level, "%s", line)


def no_seed_fetched(outcomes: Sequence[SeedOutcome], seeds: int) -> str | None:
    """The error of a run that could fetch none of its seeds."""
    if not seeds or sum(outcome.state in _UNFETCHED for outcome in outcomes) < seeds:
        return None
    return "No seed could be fetched: " + " ".join(map(str, outcomes[:_SEEDS_NAMED]))


def closing_lines(
    store: Store, stats: Mapping[str, int], seeds: Sequence[SeedOutcome], to_render: str
) -> list[tuple[int, str]]:
    """Each with its level in the log. `stats` are those under `forager/`."""
    stored = sum(counts.get(State.STORED, 0) for counts in store.counts().values())
    new, changed, gone = (stats.get(f"pages/{change}", 0) for change in ("new", "changed", "gone"))
    totals, patterns, shells = _withheld(store)
    lines = [
        f"This run: {new:,} new, {changed:,} changed, {gone:,} gone.",
        f"Pages in the store: {stored:,}. {_next_run(store)}".rstrip(),
    ]
    for guess, number in totals.most_common():
        [(leading, _)] = patterns[guess].most_common(1)
        line = f"URLs withheld by the guess `{guess}`: {number:,}, most often like {leading}."
        lines.append(f"{line} {remedy_for(guess)}")
    warnings = [*_withheld_seeds(seeds), *_large_shares(stats, seeds)]
    if shells := shells + stats.get(_UNCHECKED, 0):
        warnings.append(f"Pages that only scripts fill, and that wait for a browser: {shells:,}. {to_render}")
    return [(logging.INFO, line) for line in lines] + [(logging.WARNING, line) for line in warnings]


def _next_run(store: Store) -> str:
    if waiting := sum(host.waiting for host in store.hosts()):
        return f"URLs that wait for the next run: {waiting:,}."
    if due := next_due(store):
        at = datetime.fromtimestamp(max(due, time.time()), UTC)
        return f"The next visit is due at {at.isoformat(timespec='seconds')}."
    return ""


def _withheld(store: Store) -> tuple[Counter[Code], dict[Code, Counter[str]], int]:
    """What each guess withholds now, after this run or an earlier one; its patterns; and the shells."""
    totals: Counter[Code] = Counter()
    patterns: dict[Code, Counter[str]] = defaultdict(Counter)
    shells = 0
    for record in store.each(State.SKIPPED, State.DUPLICATE, State.DEAD, codes=GUESSES):
        if awaits_browser(record):
            shells += record.state is State.SKIPPED
            continue
        totals[guess := record.reason.code] += 1
        if totals[guess] <= _PATTERNS_COUNTED:  # they come in no order, so these stand for all
            patterns[guess][pattern_of(record.url).name] += 1
    return totals, patterns, shells


def _withheld_seeds(seeds: Iterable[SeedOutcome]) -> Iterator[str]:
    withheld = [seed for seed in seeds if seed.state in _UNFETCHED or remedy_for(seed.reason.code)]
    for seed in withheld[:_SEEDS_NAMED]:
        yield f"A seed gave no page: {seed}"
    if (more := len(withheld) - _SEEDS_NAMED) > 0:
        yield f"More seeds that gave no page: {more:,}. `scrapy forager why URL` has the reason for each."


def _large_shares(stats: Mapping[str, int], seeds: Iterable[SeedOutcome]) -> Iterator[str]:
    """The reasons that have cost many pages, unless those are all seeds, which have lines of their own."""
    of_seeds = Counter[str](seed.reason.code for seed in seeds)
    withheld: Counter[str] = Counter()
    pages = 0
    for name, number in stats.items():
        state, _, code = name.partition("/")
        if state == State.STORED or (state == State.SKIPPED and code in _UNWANTED):
            pages += number
        elif state in list(State) and remedy_for(code) and code != Code.ALIAS:
            withheld[code] += number
    withheld[Code.THIN] -= stats.get("render/shells", 0)
    total = pages + withheld.total()
    for code, number in withheld.most_common():
        if number > of_seeds[code] and number >= _LARGE_SHARE * total:
            remedy = _FIND_DEAD_LINKS if code in _DEAD_LINKS else remedy_for(code)
            yield f"{number:,} of {total:,} URLs gave no page, for the reason `{code}`. {remedy}"
