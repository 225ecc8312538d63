"""What a crawl was asked to collect. The store remembers it, so a later run needs no arguments."""

import re
from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from scrapy_forager.errors import ForagerError
from scrapy_forager.options import values
from scrapy_forager.pages.pdf import can_read_pdfs
from scrapy_forager.pages.topic import Topic
from scrapy_forager.pages.urls import without_credentials
from scrapy_forager.spiders.scope import LinkRules, Scope
from scrapy_forager.spiders.seeds import Seed, read_seeds

BRIEF = "brief"  # the fact

Patterns = str | re.Pattern[str] | Iterable[str | re.Pattern[str]]


@dataclass(frozen=True)
class Arguments:
    """The spider's arguments, checked. None stands for one that was not given."""

    seeds: list[Seed]
    scope: Scope | None
    allow: list[str] | None
    deny: list[str] | None
    topic: str | None

    @classmethod
    def read(
        cls, seeds: object, scope: str | None, allow: Patterns | None, deny: Patterns | None, topic: object
    ) -> Self:
        try:
            chosen = None if scope is None else Scope(values.one_of(scope.strip().lower(), list(Scope)))
        except ValueError as error:
            raise ForagerError(f"`scope` {error}") from None
        parts = seeds if isinstance(seeds, list | tuple | set) else [seeds or ""]
        given = [seed for part in parts for seed in read_seeds(str(part))]
        arguments = cls(given, chosen, _texts(allow), _texts(deny), _topic(topic))
        LinkRules(arguments.allow or (), arguments.deny or (), 0)  # refuses a bad pattern
        return arguments


def read_watch(given: object) -> bool:
    text = str(given).strip().lower()
    if text not in ("1", "true", "yes", "on", "0", "false", "no", "off", "none", ""):
        raise ForagerError(f"`watch` must be 1 or 0, not {given!r}.")
    return text in ("1", "true", "yes", "on")


def _topic(words: object) -> str | None:
    """An empty topic takes back the one that the store remembers."""
    if words is None:
        return None
    topic = " ".join(map(str, words)) if isinstance(words, list | tuple) else str(words)
    try:
        if topic:
            Topic(topic)
    except ValueError as error:
        raise ForagerError(f"`topic` {error}. Give words that the pages you want would use.") from None
    return " ".join(topic.split())


def _texts(patterns: Patterns | None) -> list[str] | None:
    if patterns is None:
        return None
    several = [patterns] if isinstance(patterns, str | re.Pattern) else patterns
    return [text for pattern in several if (text := pattern if isinstance(pattern, str) else pattern.pattern)]


class Standing(NamedTuple):
    """All about one seed. Of two for a URL the greater holds, so the order of edits does not matter."""

    url: str
    version: int = 0  # how often it has been changed
    scope: str = ""  # empty if it has been removed
    priority: int = 0
    login: str = ""


@dataclass
class Brief:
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

    def amended(
        self, edits: Iterable[Standing], arguments: Arguments, limits: list[int], topic_hops: int | None
    ) -> "Brief":
        """Seeds add up from run to run. A run that names seeds states its patterns and topic anew too."""
        brief, given = Brief(**self.as_fact()), arguments.seeds
        brief.take(edits)
        if arguments.scope and not given:
            brief.moved = dict.fromkeys(brief.moved, arguments.scope.value)
        usual = (arguments.scope or Scope.SITE).value
        for url, priority, scope, login in given or map(Seed, list(brief.seeds) if arguments.scope else ()):
            if edit := brief.edit_for(Seed(without_credentials(url), priority, scope or usual, login)):
                brief.take([edit])
        brief.allow = self.allow if arguments.allow is None and not given else arguments.allow or []
        brief.deny = self.deny if arguments.deny is None and not given else arguments.deny or []
        brief.topic = self.topic if arguments.topic is None and not given else arguments.topic or ""
        brief.limits, brief.topic_hops, brief.reads_pdfs = limits, topic_hops, can_read_pdfs()
        return brief

    def standing(self, url: str) -> Standing:
        return Standing(
            url,
            self.versions.get(url, 0),
            self.seeds.get(url, ""),
            self.priorities.get(url, 0),
            self.logins.get(url, ""),
        )

    def standings(self) -> list[Standing]:
        return [self.standing(url) for url in self.seeds | self.versions]

    def edit_for(self, seed: Seed) -> Standing | None:
        """None if the brief has the seed as it is."""
        old = self.standing(seed.url)
        new = old._replace(
            scope=(old.scope if seed.scope is None else seed.scope) or Scope.SITE.value,
            priority=old.priority if seed.priority is None else seed.priority,
            login=old.login if seed.login is None else seed.login,
        )
        return None if new == old else new._replace(version=old.version + (old != Standing(seed.url)))

    def take(self, edits: Iterable[Standing]) -> list[Standing]:
        """Gives those that were news."""
        news = []
        for edit in edits:
            if edit > self.standing(edit.url):
                news.append(edit)
                tables: list[dict[str, Any]] = [self.versions, self.seeds, self.priorities, self.logins]
                for table, value in zip(tables, edit[1:], strict=True):
                    if value:
                        table[edit.url] = value
                    else:
                        table.pop(edit.url, None)
        return news

    def rules(self) -> LinkRules:
        rules = LinkRules(self.allow, self.deny, longest_url=self.limits[1])
        territory, moves = rules.territory, dict(self.moved)
        for url, scope in self.seeds.items():
            territory.add(url, Scope(scope))
        # A new address belongs to the crawl for as long as the old one does.
        while live := [
            url for url in moves if url not in self.moved_from or self.moved_from[url] in territory
        ]:
            for url in live:
                territory.add(url, Scope(moves.pop(url)))
        return rules

    def as_fact(self) -> dict[str, Any]:
        return {name: copy(value) for name, value in vars(self).items()}
