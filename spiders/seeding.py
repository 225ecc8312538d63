"""A run's seeds: queuing them, and taking in what commands, redirects and other workers change of them."""

import json
import logging
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from scrapy.crawler import Crawler

from scrapy_forager.errors import ForagerError
from scrapy_forager.pages.urls import host_of, without_credentials
from scrapy_forager.scheduler_ext.outcomes import Lead, named_for
from scrapy_forager.scheduler_ext.session import Session
from scrapy_forager.scheduler_ext.waiting import Bell
from scrapy_forager.spiders.arguments import Arguments
from scrapy_forager.spiders.links import Follower
from scrapy_forager.spiders.logins import Logins, lack_in
from scrapy_forager.spiders.scope import Scope
from scrapy_forager.spiders.seeds import Seed, seed_url
from scrapy_forager.spiders.spec import CrawlSpec, SeedRecord, pending_edits
from scrapy_forager.store.format import SPEC, SPEC_KEYS, WITH_PASSWORDS
from scrapy_forager.store.records import Entry, Link, State

logger = logging.getLogger(__name__)

NO_SEEDS = "There are no seeds. Give some with -a seeds=URL,URL or -a seeds=FILE, or import some."
NO_TOPIC = "FORAGER_TOPIC_HOPS is set, but there is no topic. Give one with -a topic=WORDS, or unset it."

_BETWEEN_LOOKS = 0.1
_VISITED = (State.STORED, State.DUPLICATE, State.REDIRECT, State.DEAD, State.BLOCKED, State.FAILED)


class Seeding:
    def __init__(self, crawler: Crawler, arguments: Arguments, logins: Logins) -> None:
        self._crawler = crawler
        self._session = session = Session.of(crawler)
        self._journal = session.journal
        self._arguments = arguments
        self._grown = False  # since the spec was last given to the journal
        self._logins = logins
        # They were made before this run's arguments were given, so they come first.
        self._early_edits = dict.fromkeys(pending_edits(self._journal.store))
        self._read_spec()
        if not (self._spec.seeds or self._journal.store.crew):
            raise ForagerError(NO_SEEDS)
        if self._spec.topic_hops is not None and self._spec.seeds and not self._spec.topic:
            raise ForagerError(NO_TOPIC)
        for url, variable in self._spec.logins.items():
            if lack := lack_in(variable):
                raise ForagerError(f"The seed {url} has a login, but {lack}.")
        self._with_passwords = self._seeds_with_passwords()
        self.follower = Follower(self._spec, session.page_key)
        self._journal.fact_listeners.append(self._take_in_others)  # it may get hosts before `begin`

    def _seeds_with_passwords(self) -> list[str]:
        """A password in a seed's URL is never stored, so each run needs that seed again."""
        given = {without_credentials(seed.url): seed.url for seed in self._arguments.seeds}
        for url in self._journal.facts.get(WITH_PASSWORDS, ()):
            if url not in given and url in self._spec.seeds and url not in self._spec.logins:
                raise ForagerError(
                    f"The seed {url} had a password in its URL, which is never stored."
                    " Give that seed again with -a seeds=, without a password if it needs none now."
                )
        return [url for url, whole in given.items() if url != whole]

    @property
    def seeds(self) -> dict[int, str]:
        """Their URLs, by key."""
        return {self._session.page_key(url): url for url in self._spec.seeds}

    def _read_spec(self) -> None:
        settings = self._crawler.settings
        limits = [settings.getint("DEPTH_LIMIT"), settings.getint("URLLENGTH_LIMIT")]
        self._last = SPEC_KEYS.load(CrawlSpec, self._journal.facts.get(SPEC, {}))
        self._spec = self._last.amended(
            self._early_edits, self._arguments, limits, self._session.options.topic_hops
        )
        self._index_seeds()

    def _index_seeds(self) -> None:
        spec = self._spec
        self.seed_hosts = {host_of(url) for url in spec.seeds}
        self._doubtful_hosts = {host_of(url) for url in (*spec.versions, *spec.moved)}
        self._logins.use(spec.logins)

    def has_dropped(self, url: str) -> bool:
        """Whether a seed, or an address that one led to, has been removed and no other covers it."""
        return host_of(url) in self._doubtful_hosts and url not in self.follower.rules.territory

    async def begin(self) -> None:
        journal = self._journal
        journal.before_commit.append(self._note_growth)
        if self._session.team:
            self._read_spec()  # another worker may have opened the run meanwhile
            self.follower.use_spec(self._spec)
        spec, last = self._spec, self._last
        journal.set_fact(WITH_PASSWORDS, self._with_passwords)
        self._warn_of_unused_hints()
        if spec != last or self._early_edits:
            await journal.call(self._readmit, last, True)
        if spec.topic != last.topic:
            await journal.call(journal.ledger.rescore, self.follower.refocus)
        for url in list(spec.seeds):
            self._sow(url, spec.priorities.get(url, 0))
            await journal.keep_up()
        self._grown = bool(spec.seeds or spec.versions)

    def _readmit(self, last: CrawlSpec, stored_too: bool) -> None:
        ledger, follower = self._journal.ledger, self.follower

        def has_lapsed(entry: Entry) -> bool:
            """Its turn came while it was out of scope, so it was given no other."""
            is_idle = entry.history is not None and not (entry.due or entry.waiting)
            return is_idle and not follower.rules.refusal(entry.url, linked=False, named_for=named_for(entry))

        ledger.readmit(partial(follower.now_allows, last))
        if stored_too:
            ledger.readmit(has_lapsed, _VISITED)

    async def edit(self, edits: Sequence[SeedRecord]) -> None:
        """Carry out what `scrapy forager seeds` has sent. After a crash, it is done again."""
        journal, engine = self._journal, self._session.engine
        if not (edits := [edit for edit in edits if edit not in self._early_edits]):
            return
        self._take(edits)
        self._grown = True
        await journal.commit()  # so that other workers know a seed before they get to fetch it
        if not engine.closing:
            await journal.call(self._readmit, self._spec, any(edit.version and edit.scope for edit in edits))
        for edit in edits:
            if edit.scope and edit == self._spec.record(edit.url) and not engine.closing:
                self._sow(edit.url, edit.priority)
                await journal.keep_up()

    def _take(self, edits: Sequence[SeedRecord]) -> None:
        news = self._spec.take(edits)
        if any(edit.version or edit.login for edit in news):
            self._index_seeds()
            self.follower.use_spec(self._spec)
        for edit in news:
            if edit.scope:
                self.seed_hosts.add(host_of(edit.url))
                self.follower.widen(edit.url, Scope(edit.scope))
            if edit.login and (lack := lack_in(edit.login)):
                logger.error(
                    "The seed %s has a login, but %s. Its site is left for a later run.", edit.url, lack
                )

    def _sow(self, url: str, priority: int) -> None:
        key = self._session.page_key(url)
        self._journal.add_lead(Lead(key, url, host_of(url), seed=True, seed_priority=priority))

    def _note_growth(self) -> None:
        if self._grown:
            self._grown = False
            self._journal.set_fact(SPEC, self._spec.as_fact())

    async def listen_for_seeds(self) -> None:
        """Read scrapy-redis's key from now on, and wait for a first seed, from there or elsewhere."""
        from scrapy_forager.scheduler_ext.teamwork.start_urls import StartUrls  # slow to import
        from scrapy_forager.store.redis.connection import Server

        settings, engine = self._crawler.settings, self._session.engine
        key = settings.get("REDIS_START_URLS_KEY", "%(name)s:start_urls") % {
            "name": self._crawler.spidercls.name
        }
        client = Server(self._session.options.store or "", settings).client
        start_urls = StartUrls(self._crawler, client, key, self._take_pushed)
        start_urls.begin()
        patience = settings.getfloat("MAX_IDLE_TIME_BEFORE_CLOSE") or float("inf")
        give_up_at = time.monotonic() + patience
        if not self._spec.seeds:
            logger.info(
                "There are no seeds yet. Waiting for an import, another worker's, or URLs in the key %s.", key
            )
        while not (engine.closing or self._journal.broken):
            if start_urls.drained and (self._spec.seeds or time.monotonic() > give_up_at):
                return
            await Bell().wait(_BETWEEN_LOOKS)

    def _take_pushed(self, pushed: bytes) -> None:
        text = pushed.decode().strip()
        url = without_credentials(
            seed_url(str(json.loads(text).get("url")) if text.startswith("{") else text)
        )
        scope = self._spec.seeds.get(url) or (self._arguments.scope or Scope.SITE).value
        if edit := self._spec.edit_for(Seed(url, scope=scope)):
            self._take([edit])
        self._sow(url, self._spec.priorities.get(url, 0))
        self._grown = True

    def _take_in_others(self, facts: dict[str, Any]) -> None:
        """Where two workers wrote the spec at once, the one that lost writes it again."""
        if SPEC not in facts:
            return
        mine, theirs = self._spec, SPEC_KEYS.load(CrawlSpec, facts[SPEC])
        if not (mine.seeds or mine.versions):
            self._read_spec()
            self.follower.use_spec(self._spec)
            return
        self._take(theirs.records())
        for url in theirs.moved.keys() - mine.moved.keys():
            self._add_move(theirs.moved_from.get(url, url), url, theirs.moved[url])
        self._grown |= set(mine.records()) != set(theirs.records()) or len(mine.moved) > len(theirs.moved)

    def seed_moved(self, seed: str, target: str) -> None:
        if target not in self.follower.rules.territory and not self.has_dropped(seed):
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
            self.follower.widen(target, Scope(scope))

    def _warn_of_unused_hints(self) -> None:
        """An order can be the user's own, so it is asked by trying it."""
        spec, score = self._spec, self._session.order.score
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
                    self._session.options.order,
                )
