"""What a crawl was asked to collect. The store remembers it, so a later run needs no arguments."""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from scrapy_forager.model.records import Message
from scrapy_forager.pages.pdf import can_read_pdfs
from scrapy_forager.pages.urls import without_credentials
from scrapy_forager.policies.scope.rules import LinkRules, Scope
from scrapy_forager.policies.scope.seeds import Seed
from scrapy_forager.store.base import Store
from scrapy_forager.store.format import SEED_ROW, SEEDS, SPEC_KEYS

_PORTION = 1_000


@dataclass(frozen=True)
class Arguments:
    """The spider's arguments, checked. None stands for one that was not given."""

    seeds: list[Seed]
    scope: Scope | None
    allow: list[str] | None
    deny: list[str] | None
    topic: str | None
    keep: list[str] | None = None


class SeedRecord(NamedTuple):
    """All about one seed. Of two for a URL the greater holds, so the order of edits does not matter."""

    url: str
    version: int = 0  # how often it has been changed
    scope: str = ""  # empty if it has been removed
    priority: int = 0
    login: str = ""


@dataclass
class CrawlSpec:
    seeds: dict[str, str] = field(default_factory=dict)  # each seed's scope
    moved: dict[str, str] = field(default_factory=dict)  # the scope of each address that a seed led to
    allow: list[str] = field(default_factory=list)
    deny: list[str] = field(default_factory=list)
    limits: list[int] = field(default_factory=list)  # DEPTH_LIMIT and URLLENGTH_LIMIT
    priorities: dict[str, int] = field(default_factory=dict)  # of the seeds that have one
    topic: str = ""
    topic_hops: int | None = None
    logins: dict[str, str] = field(default_factory=dict)  # by seed, the name of an environment variable
    versions: dict[str, int] = field(default_factory=dict)  # of the seeds that were changed or removed
    moved_from: dict[str, str] = field(default_factory=dict)  # what redirected to each of `moved`
    reads_pdfs: bool = False  # when this changes, the links that were passed over are looked at again
    keep: list[str] = field(default_factory=list)

    def amended(
        self, edits: Iterable[SeedRecord], arguments: Arguments, limits: list[int], topic_hops: int | None
    ) -> "CrawlSpec":
        """Seeds add up from run to run. A run that names seeds states its patterns and topic anew too."""
        spec, given = SPEC_KEYS.load(CrawlSpec, self.saved()), arguments.seeds
        spec.take(edits)
        if arguments.scope and not given:
            spec.moved = dict.fromkeys(spec.moved, arguments.scope.value)
        usual = (arguments.scope or Scope.SITE).value
        for url, priority, scope, login in given or map(Seed, list(spec.seeds) if arguments.scope else ()):
            if edit := spec.edit_for(Seed(without_credentials(url), priority, scope or usual, login)):
                spec.take([edit])
        if given or arguments.allow is not None:
            spec.allow = arguments.allow or []
        if given or arguments.deny is not None:
            spec.deny = arguments.deny or []
        if given or arguments.keep is not None:
            spec.keep = arguments.keep or []
        if given or arguments.topic is not None:
            spec.topic = arguments.topic or ""
        spec.limits, spec.topic_hops, spec.reads_pdfs = limits, topic_hops, can_read_pdfs()
        return spec

    def record(self, url: str) -> SeedRecord:
        return SeedRecord(
            url,
            self.versions.get(url, 0),
            self.seeds.get(url, ""),
            self.priorities.get(url, 0),
            self.logins.get(url, ""),
        )

    def records(self) -> list[SeedRecord]:
        return [self.record(url) for url in self.seeds | self.versions]

    def edit_for(self, seed: Seed) -> SeedRecord | None:
        """None if the spec has the seed as it is."""
        old = self.record(seed.url)
        new = old._replace(
            scope=(old.scope if seed.scope is None else seed.scope) or Scope.SITE.value,
            priority=old.priority if seed.priority is None else seed.priority,
            login=old.login if seed.login is None else seed.login,
        )
        is_known = old != SeedRecord(seed.url)
        return None if new == old else new._replace(version=old.version + is_known)

    def take(self, edits: Iterable[SeedRecord]) -> list[SeedRecord]:
        """Gives those that were news."""
        news = []
        for edit in edits:
            if edit > self.record(edit.url):
                news.append(edit)
                tables: list[dict[str, Any]] = [self.versions, self.seeds, self.priorities, self.logins]
                for table, value in zip(tables, edit[1:], strict=True):
                    if value:
                        table[edit.url] = value
                    else:
                        table.pop(edit.url, None)
        return news

    def rules(self) -> LinkRules:
        rules = LinkRules(self.allow, self.deny, longest_url=self.limits[1], keep=self.keep)
        scopes, moves = rules.scopes, dict(self.moved)
        for url, scope in self.seeds.items():
            scopes.add(url, Scope(scope))
        # A new address belongs to the crawl for as long as the old one does.
        while live := [url for url in moves if url not in self.moved_from or self.moved_from[url] in scopes]:
            for url in live:
                scopes.add(url, Scope(moves.pop(url)))
        return rules

    def saved(self) -> dict[str, Any]:
        return {name: copy(value) for name, value in SPEC_KEYS.save(self).items()}


def messages_for(edits: Sequence[SeedRecord]) -> list[Message]:
    rows = list(map(SEED_ROW.to_row, edits))
    return [{"kind": SEEDS, "edits": rows[at : at + _PORTION]} for at in range(0, len(rows), _PORTION)]


def edits_in(messages: Sequence[tuple[int, Message]]) -> list[SeedRecord]:
    rows = (row for _, message in messages if message["kind"] == SEEDS for row in message["edits"])
    return [SEED_ROW.from_row(SeedRecord, row) for row in rows]


def pending_edits(store: Store) -> list[SeedRecord]:
    edits, after = [], 0
    while messages := store.inbox(after, _PORTION):
        edits += edits_in(messages)
        after = messages[-1][0]
    return edits
