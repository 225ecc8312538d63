"""A run's brief at work: sowing its seeds, and taking in those that redirects, pushes and others add."""

import json
import logging
import time
from dataclasses import replace
from functools import partial
from typing import Any

from scrapy.crawler import Crawler

from scrapy_forager.errors import ForagerError
from scrapy_forager.pages.urls import host_of, without_credentials
from scrapy_forager.scheduler_ext.outcomes import Lead
from scrapy_forager.scheduler_ext.session import Session
from scrapy_forager.scheduler_ext.waiting import Bell
from scrapy_forager.spiders.brief import Arguments, Brief
from scrapy_forager.spiders.links import Follower
from scrapy_forager.spiders.scope import Scope
from scrapy_forager.spiders.seeds import seed_url
from scrapy_forager.store.records import Link

logger = logging.getLogger(__name__)

NO_SEEDS = "There are no seeds. Give some with -a seeds=URL,URL or -a seeds=FILE."
NO_TOPIC = "FORAGER_TOPIC_HOPS is set, but there is no topic. Give one with -a topic=WORDS, or unset it."

_BRIEF = "brief"  # the fact
_BETWEEN_LOOKS = 0.1


class Mission:
    def __init__(self, crawler: Crawler, arguments: Arguments) -> None:
        self._crawler = crawler
        self._session = session = Session.of(crawler)
        self._journal = session.journal
        self._arguments = arguments
        self._grown = False  # since the brief was last given to the journal
        self._read_brief()
        if not (self._brief.seeds or self._journal.store.crew):
            raise ForagerError(NO_SEEDS)
        if self._brief.topic_hops is not None and self._brief.seeds and not self._brief.topic:
            raise ForagerError(NO_TOPIC)
        self.follower = Follower(self._brief, session.page_key)

    def _read_brief(self) -> None:
        settings = self._crawler.settings
        limits = [settings.getint("DEPTH_LIMIT"), settings.getint("URLLENGTH_LIMIT")]
        self._last = Brief(**self._journal.facts.get(_BRIEF, {}))
        self._brief = self._last.amended(self._arguments, limits, self._session.options.topic_hops)
        self.seed_hosts = {host_of(url) for url in self._brief.seeds}

    async def begin(self) -> None:
        journal = self._journal
        journal.before_commit.append(self._note_growth)
        if self._session.team:
            self._read_brief()  # another worker may have opened the run meanwhile
            self.follower.rebrief(self._brief)
            journal.fact_listeners.append(self._take_in_others)
        brief, last = self._brief, self._last
        self._warn_of_unused_hints()
        if brief != last:
            await journal.call(journal.ledger.readmit, partial(self.follower.now_allows, last))
        if brief.topic != last.topic:
            await journal.call(self.follower.refocus, journal.ledger, self._session.order)
        for url in list(brief.seeds):
            priority = brief.priorities.get(url, 0)
            if not (self._session.resumed and url in last.seeds and priority == last.priorities.get(url, 0)):
                self._sow(url, priority)
                await journal.keep_up()
        self._grown = bool(brief.seeds)
        if self._session.team:
            await self._listen_for_seeds()

    def _sow(self, url: str, priority: int) -> None:
        key = self._session.page_key(url)
        self._journal.add_lead(Lead(key, url, host_of(url), seed=True, seed_priority=priority))

    def _note_growth(self) -> None:
        if self._grown:
            self._grown = False
            self._journal.set_fact(_BRIEF, self._brief.as_fact())

    async def _listen_for_seeds(self) -> None:
        """Read scrapy-redis's key from now on, and wait for a first seed, from there or another worker."""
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
        if not self._brief.seeds:
            logger.info(
                "There are no seeds yet. Waiting for another worker's, or for URLs in the key %s.", key
            )
        while not (engine.closing or self._journal.broken):
            if start_urls.drained and (self._brief.seeds or time.monotonic() > give_up_at):
                return
            await Bell().wait(_BETWEEN_LOOKS)

    def _take_pushed(self, pushed: bytes) -> None:
        text = pushed.decode().strip()
        url = without_credentials(
            seed_url(str(json.loads(text).get("url")) if text.startswith("{") else text)
        )
        self._add_seed(url, self._brief.seeds.get(url) or (self._arguments.scope or Scope.SITE).value)
        self._sow(url, self._brief.priorities.get(url, 0))
        self._grown = True

    def _add_seed(self, url: str, scope: str) -> None:
        self._brief.seeds[url] = scope
        self.seed_hosts.add(host_of(url))
        self.follower.widen(url, Scope(scope))

    def _take_in_others(self, facts: dict[str, Any]) -> None:
        """Seeds add up. Where two workers wrote the brief at once, the one that lost writes it again."""
        if _BRIEF not in facts:
            return
        mine, theirs = self._brief, Brief(**facts[_BRIEF])
        if not mine.seeds:
            self._read_brief()
            self.follower.rebrief(self._brief)
            return
        for url in theirs.seeds.keys() - mine.seeds.keys():
            self._add_seed(url, theirs.seeds[url])
        for url in theirs.moved.keys() - mine.moved.keys():
            mine.moved[url] = theirs.moved[url]
            self.follower.widen(url, Scope(theirs.moved[url]))
        mine.priorities = theirs.priorities | mine.priorities
        self._grown |= len(mine.seeds) > len(theirs.seeds) or len(mine.moved) > len(theirs.moved)

    def seed_moved(self, seed: str, target: str) -> None:
        if target not in self.follower.rules.territory:
            brief = self._brief
            usual = self._arguments.scope or Scope(next(reversed(brief.seeds.values()), Scope.SITE))
            scope = brief.moved[target] = brief.seeds.get(seed) or brief.moved.get(seed) or usual.value
            logger.info("The seed %s has moved to %s, which joins the scope.", seed, target)
            self.follower.widen(target, Scope(scope))
            self._grown = True

    def _warn_of_unused_hints(self) -> None:
        """An order can be the user's own, so it is asked by trying it."""
        brief, score = self._brief, self._session.order.score
        seed = next(iter(brief.seeds), "")
        plain = Link(seed, host_of(seed), rank=1.0, cash=1.0)
        hints = {
            "The topic has": seed and brief.topic and replace(plain, promise=1.0),
            "Seed priorities have": brief.priorities and replace(plain, seed_priority=10),
        }
        for subject, hinted in hints.items():
            if isinstance(hinted, Link) and score(hinted) == score(plain):
                logger.warning(
                    "%s no effect on the order of this crawl under FORAGER_ORDER=%s. Use `blend` instead.",
                    subject,
                    self._session.options.order,
                )
