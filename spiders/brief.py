"""What a crawl was asked to collect. The store remembers it, so a later run needs no arguments."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Self

from scrapy_forager.errors import ForagerError
from scrapy_forager.options import values
from scrapy_forager.pages.urls import without_credentials
from scrapy_forager.spiders.scope import LinkRules, Scope
from scrapy_forager.spiders.seeds import read_seeds

Patterns = str | re.Pattern[str] | Iterable[str | re.Pattern[str]]


@dataclass(frozen=True)
class Arguments:
    """The spider's arguments, checked. None stands for one that was not given."""

    seeds: list[str]
    scope: Scope | None
    allow: list[str] | None
    deny: list[str] | None

    @classmethod
    def read(cls, seeds: object, scope: str | None, allow: Patterns | None, deny: Patterns | None) -> Self:
        try:
            chosen = None if scope is None else Scope(values.one_of(scope.strip().lower(), list(Scope)))
        except ValueError as error:
            raise ForagerError(f"`scope` {error}") from None
        parts = seeds if isinstance(seeds, list | tuple | set) else [seeds or ""]
        arguments = cls(
            [url for part in parts for url in read_seeds(str(part))], chosen, _texts(allow), _texts(deny)
        )
        LinkRules(arguments.allow or (), arguments.deny or (), 0)  # refuses a bad pattern
        return arguments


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

    def amended(self, arguments: Arguments, limits: list[int]) -> "Brief":
        """Seeds add up from run to run. A run that names seeds states its patterns anew too."""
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
        return Brief(seeds, moved, allow, deny, limits)

    def rules(self) -> LinkRules:
        rules = LinkRules(self.allow, self.deny, longest_url=self.limits[1])
        for url, scope in (self.moved | self.seeds).items():
            rules.territory.add(url, Scope(scope))
        return rules

    def as_fact(self) -> dict[str, Any]:
        return {name: value.copy() for name, value in vars(self).items()}
