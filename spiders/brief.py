"""What a crawl was asked to collect. The store remembers it, so a later run needs no arguments."""

import re
from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass, field
from typing import Any, Self

from scrapy_forager.errors import ForagerError
from scrapy_forager.options import values
from scrapy_forager.pages.topic import Topic
from scrapy_forager.pages.urls import without_credentials
from scrapy_forager.spiders.scope import LinkRules, Scope
from scrapy_forager.spiders.seeds import read_seeds

Patterns = str | re.Pattern[str] | Iterable[str | re.Pattern[str]]


@dataclass(frozen=True)
class Arguments:
    """The spider's arguments, checked. None stands for one that was not given."""

    seeds: dict[str, int]  # each one's priority, or 0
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
        urls = {url: priority for part in parts for url, priority in read_seeds(str(part)).items()}
        arguments = cls(urls, chosen, _texts(allow), _texts(deny), _topic(topic))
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

    def amended(self, arguments: Arguments, limits: list[int], topic_hops: int | None) -> "Brief":
        """Seeds add up from run to run. A run that names seeds states its patterns and topic anew too."""
        given = [without_credentials(url) for url in arguments.seeds]
        seeds, moved = dict(self.seeds), dict(self.moved)
        if arguments.scope and not given:
            seeds, moved = (
                dict.fromkeys(seeds, arguments.scope.value),
                dict.fromkeys(moved, arguments.scope.value),
            )
        seeds.update(dict.fromkeys(given, (arguments.scope or Scope.SITE).value))
        allow = self.allow if arguments.allow is None and not given else arguments.allow or []
        deny = self.deny if arguments.deny is None and not given else arguments.deny or []
        topic = self.topic if arguments.topic is None and not given else arguments.topic or ""
        priorities = self.priorities | {
            without_credentials(url): priority for url, priority in arguments.seeds.items() if priority
        }
        return Brief(seeds, moved, allow, deny, limits, priorities, topic, topic_hops)

    def rules(self) -> LinkRules:
        rules = LinkRules(self.allow, self.deny, longest_url=self.limits[1])
        for url, scope in (self.moved | self.seeds).items():
            rules.territory.add(url, Scope(scope))
        return rules

    def as_fact(self) -> dict[str, Any]:
        return {name: copy(value) for name, value in vars(self).items()}
