"""A run's seeds: queuing them, and taking in what commands, redirects and other workers change of them."""

import json
import logging
import time
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from scrapy.crawler import Crawler
from scrapy.utils.asyncio import sleep

from scrapy_forager.errors import ForagerError
from scrapy_forager.model.reasons import Code
from scrapy_forager.model.records import Link, State, UrlRecord
from scrapy_forager.model.visits import Outlink
from scrapy_forager.pages.urls import host_of, without_credentials, without_route
from scrapy_forager.policies.scope.links import LinkFilter
from scrapy_forager.policies.scope.rules import Scope
from scrapy_forager.policies.scope.seeds import Seed, seed_url
from scrapy_forager.policies.scope.spec import Arguments, CrawlSpec, SeedRecord, pending_edits
from scrapy_forager.scheduler_ext.context import CrawlContext
from scrapy_forager.spiders.logins import Logins, lack_in
from scrapy_forager.store.format import NAMED_FOR, SPEC, SPEC_KEYS, WITH_COOKIES, WITH_PASSWORDS

logger = logging.getLogger(__name__)

NO_SEEDS = "There are no seeds. Give some with -a seeds=URL,URL or -a seeds=FILE, or import some."
NO_TOPIC = "FORAGER_TOPIC_HOPS is set, but there is no topic. Give one with -a topic=WORDS, or unset it."

_BETWEEN_LOOKS = 0.1
_VISITED = (State.STORED, State.DUPLICATE, State.REDIRECT, State.DEAD, State.BLOCKED, State.FAILED)


class Seeding:
    def __init__(self, crawler: Crawler, arguments: Arguments, logins: Logins) -> None:
        self._crawler = crawler
        context = CrawlContext.of(crawler)
        self._compat, self._guesses, self._options = context.compat, context.guesses, context.options
        self._order, self._run = context.order, context.run
        self._writer = context.run.writer
        self._arguments = arguments
        self._grown = False  # since the spec was last given to the writer
        self._logins = logins
        # They were made before this run's arguments were given, so they come first.
        self._early_edits = dict.fromkeys(pending_edits(self._writer.store))
        self._read_spec()
        if not (self._spec.seeds or self._writer.store.cluster):
            raise ForagerError(NO_SEEDS)
        if self._spec.topic_hops is not None and self._spec.seeds and not self._spec.topic:
            raise ForagerError(NO_TOPIC)
        for url, variable in self._spec.logins.items():
            if lack := lack_in(variable):
                raise ForagerError(f"The seed {url} has a login, but {lack}.")
        self._with_passwords = self._seeds_with_passwords()
        self._require_cookies()
        self.link_filter = LinkFilter(self._spec, context.guesses.page_key, logins.covers)
        self._writer.state_listeners.append(self._take_in_others)  # it may get hosts before `begin`

    def _seeds_with_passwords(self) -> list[str]:
        """A password in a seed's URL is never stored, so each run needs that seed again."""
        given = {without_credentials(seed.url): seed.url for seed in self._arguments.seeds}
        covered = {*given, *map(without_route, given)}  # a store may hold the seed without its route
        for url in self._writer.crawl_state.get(WITH_PASSWORDS, ()):
            if url not in covered and url in self._spec.seeds and url not in self._spec.logins:
                raise ForagerError(
                    f"The seed {url} had a password in its URL, which is never stored."
                    " Give that seed again with -a seeds=, without a password if it needs none now."
                )
        return [url for url, whole in given.items() if url != whole]

    def _require_cookies(self) -> None:
        """Without them, the pages of a site's members would be called changed or gone."""
        for site in self._writer.crawl_state.get(WITH_COOKIES, ()):
            if self._options.sites.rule_for(site).cookies == "":
                raise ForagerError(
                    f"The last run had cookies for {site}, and this one has none."
                    " Give the site's `cookies` in FORAGER_SITES again, or set them to None to do without."
                )

    @property
    def seeds(self) -> dict[int, str]:
        """Their URLs, by key."""
        return {self._guesses.page_key(url): url for url in self._spec.seeds}

    @property
    def seed_urls(self) -> Collection[str]:
        return self._spec.seeds

    def _read_spec(self) -> None:
        settings = self._crawler.settings
        limits = [settings.getint("DEPTH_LIMIT"), settings.getint("URLLENGTH_LIMIT")]
        self._last = SPEC_KEYS.load(CrawlSpec, self._writer.crawl_state.get(SPEC, {}))
        self._spec = self._last.amended(self._early_edits, self._arguments, limits, self._options.topic_hops)
        self._index_seeds()

    def _index_seeds(self) -> None:
        spec = self._spec
        self.seed_hosts = {host_of(url) for url in spec.seeds}
        self._doubtful_hosts = {host_of(url) for url in (*spec.versions, *spec.moved)}
        self._logins.use(spec.logins)

    def has_dropped(self, url: str) -> bool:
        """Whether a seed, or an address that one led to, has been removed and no other covers it."""
        return host_of(url) in self._doubtful_hosts and url not in self.link_filter.rules.scopes

    async def begin(self) -> None:
        writer = self._writer
        writer.before_commit.append(self._note_growth)
        if self._run.cluster_client:
            self._read_spec()  # another worker may have opened the run meanwhile
            self.link_filter.use_spec(self._spec)
        spec, last = self._spec, self._last
        writer.set_crawl_state(WITH_PASSWORDS, self._with_passwords)
        writer.set_crawl_state(WITH_COOKIES, [rule.name for rule in self._options.sites if rule.cookies])
        self._warn_of_unused_hints()
        if spec != last or self._early_edits:
            await writer.call(self._readmit, last, True)
        if spec.keep != last.keep:
            await writer.call(writer.committer.fetch_again, self._is_kept_wrongly)
        if spec.topic != last.topic:
            await writer.call(writer.committer.rescore, self.link_filter.refocus)
        for url in list(spec.seeds):
            self._queue_seed(url, spec.priorities.get(url, 0))
            await writer.keep_up()
        self._grown = bool(spec.seeds or spec.versions)

    def _is_kept_wrongly(self, record: UrlRecord) -> bool:
        if self.link_filter.rules.keeps(record.url):
            return record.reason.code is Code.NOT_KEPT
        return record.state is State.STORED

    def _readmit(self, last: CrawlSpec, stored_too: bool) -> None:
        committer, link_filter = self._writer.committer, self.link_filter

        def has_lapsed(record: UrlRecord) -> bool:
            """Its turn came while it was out of scope, so it was given no other."""
            is_idle = record.history is not None and not (record.due or record.waiting)
            return is_idle and not link_filter.rules.refusal(
                record.url, linked=False, named_for=record.lookup(NAMED_FOR)
            )

        committer.readmit(partial(link_filter.now_allows, last))
        if stored_too:
            committer.readmit(has_lapsed, _VISITED)

    async def edit(self, edits: Sequence[SeedRecord]) -> None:
        """Carry out what `scrapy forager seeds` has sent. After a crash, it is done again."""
        writer, compat = self._writer, self._compat
        if not (edits := [edit for edit in edits if edit not in self._early_edits]):
            return
        self._take(edits)
        self._grown = True
        await writer.commit()  # so that other workers know a seed before they get to fetch it
        if not compat.closing:
            await writer.call(self._readmit, self._spec, any(edit.version and edit.scope for edit in edits))
        for edit in edits:
            if edit.scope and edit == self._spec.record(edit.url) and not compat.closing:
                self._queue_seed(edit.url, edit.priority)
                await writer.keep_up()

    def _take(self, edits: Sequence[SeedRecord]) -> None:
        news = self._spec.take(edits)
        if any(edit.version or edit.login for edit in news):
            self._index_seeds()
            self.link_filter.use_spec(self._spec)
        for edit in news:
            if edit.scope:
                self.seed_hosts.add(host_of(edit.url))
                self.link_filter.widen(edit.url, Scope(edit.scope))
            if edit.login and (lack := lack_in(edit.login)):
                logger.error(
                    "The seed %s has a login, but %s. Its site is left for a later run.", edit.url, lack
                )

    def _queue_seed(self, url: str, priority: int) -> None:
        key = self._guesses.page_key(url)
        self._writer.add_outlink(Outlink(key, url, host_of(url), seed=True, seed_priority=priority))

    def _note_growth(self) -> None:
        if self._grown:
            self._grown = False
            self._writer.set_crawl_state(SPEC, self._spec.saved())

    async def listen_for_seeds(self) -> None:
        """Read scrapy-redis's key from now on, and wait for a first seed, from there or elsewhere."""
        from scrapy_forager.scheduler_ext.requests.start_urls import StartUrls  # slow to import
        from scrapy_forager.store.redis.connection import Server

        settings, compat = self._crawler.settings, self._compat
        template = settings.get("REDIS_START_URLS_KEY", "%(name)s:start_urls")
        key = template % {"name": self._crawler.spidercls.name}
        client = Server(self._options.store or "", settings).client
        start_urls = StartUrls(self._crawler, client, key, self._take_pushed)
        start_urls.begin()
        patience = settings.getfloat("MAX_IDLE_TIME_BEFORE_CLOSE") or float("inf")
        give_up_at = time.monotonic() + patience
        if not self._spec.seeds:
            logger.info(
                "There are no seeds yet. Waiting for an import, another worker's, or URLs in the key %s.", key
            )
        while not (compat.closing or self._writer.broken):
            if start_urls.drained and (self._spec.seeds or time.monotonic() > give_up_at):
                return
            await sleep(_BETWEEN_LOOKS)

    def _take_pushed(self, pushed: bytes) -> None:
        text = pushed.decode().strip()
        given = str(json.loads(text).get("url")) if text.startswith("{") else text
        url = without_credentials(seed_url(given))
        scope = self._spec.seeds.get(url) or (self._arguments.scope or Scope.SITE).value
        if edit := self._spec.edit_for(Seed(url, scope=scope)):
            self._take([edit])
        self._queue_seed(url, self._spec.priorities.get(url, 0))
        self._grown = True

    def _take_in_others(self, crawl_state: dict[str, Any]) -> None:
        """Where two workers wrote the spec at once, the one that lost writes it again."""
        if SPEC not in crawl_state:
            return
        mine, theirs = self._spec, SPEC_KEYS.load(CrawlSpec, crawl_state[SPEC])
        if not (mine.seeds or mine.versions):
            self._read_spec()
            self.link_filter.use_spec(self._spec)
            return
        self._take(theirs.records())
        for url in theirs.moved.keys() - mine.moved.keys():
            self._add_move(theirs.moved_from.get(url, url), url, theirs.moved[url])
        self._grown |= set(mine.records()) != set(theirs.records()) or len(mine.moved) > len(theirs.moved)

    def seed_moved(self, seed: str, target: str) -> None:
        if target not in self.link_filter.rules.scopes and not self.has_dropped(seed):
            spec = self._spec
            usual = self._arguments.scope or Scope(next(reversed(spec.seeds.values()), Scope.SITE))
            logger.info("The seed %s has moved to %s, which joins the scope.", seed, target)
            self._add_move(seed, target, spec.seeds.get(seed) or spec.moved.get(seed) or usual.value)
            self._grown = True

    def _add_move(self, source: str, target: str, scope: str) -> None:
        self._spec.moved[target] = scope
        if source != target:
            self._spec.moved_from[target] = source
        if not self.has_dropped(source):
            self.link_filter.widen(target, Scope(scope))

    def _warn_of_unused_hints(self) -> None:
        """An order can be the user's own, so it is asked by trying it."""
        spec, score = self._spec, self._order.score
        seed = next(iter(spec.seeds), "")
        plain = Link(seed, host_of(seed), rank=1.0, cash=1.0)
        hints = {
            "The topic has": seed and spec.topic and replace(plain, promise=1.0),
            "Seed priorities have": spec.priorities and replace(plain, seed_priority=10),
        }
        for subject, hinted in hints.items():
            if isinstance(hinted, Link) and score(hinted) == score(plain):
                logger.warning(
                    "%s no effect on the order of this crawl under FORAGER_ORDER=%s. Use `blend` instead.",
                    subject,
                    self._options.order,
                )
