"""Every `FORAGER_*` setting, declared once with its reader and its default."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, NamedTuple, Self

from scrapy_forager.errors import ForagerError
from scrapy_forager.model.items import BULKY_FIELDS
from scrapy_forager.model.visits import Intervals
from scrapy_forager.options import values
from scrapy_forager.options.guesses import Guess, read_guesses
from scrapy_forager.options.regions import Regions
from scrapy_forager.options.sites import Render, Sites, read_render
from scrapy_forager.options.values import Network

__all__ = ["Guess", "Options", "Render", "values"]

PREFIX = "FORAGER_"
STRATEGIES = ("history", "cluster", "impact")


class SearchWeights(NamedTuple):
    relevance: float = 1.0
    authority: float = 0.05
    freshness: float = 0.1
    importance: float = 0.25
    richness: float = 0.1
    popularity: float = 0.15


def _search_weights(value: Any) -> tuple[tuple[str, float], ...]:
    """Only those that are named, since the others may have been learned."""
    return tuple(values.record(value, dict.fromkeys(SearchWeights._fields, values.number(0, 1e6))).items())


def _strategies(value: Any) -> frozenset[str]:
    return frozenset(values.one_of(name, STRATEGIES) for name in values.names(value))


def _fields(value: Any) -> tuple[str, ...]:
    return tuple(values.one_of(name, BULKY_FIELDS) for name in values.names(value))


def _parse_processes() -> int:
    """The crawl's own process needs a core, and cannot keep more than four others busy."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores - 1, 4)


def _setting(default: Any, read: Callable[[Any], Any]) -> Any:
    return field(default=default, metadata={"read": read})


@dataclass(frozen=True)
class Options:
    store: str | None = _setting(None, values.path)
    order: Any = _setting("blend", lambda value: value)  # read by the module that knows the orders
    shares: str | None = _setting(None, values.path)
    topic_hops: int | None = _setting(None, values.whole_number())
    forms: bool = _setting(False, values.switch)
    forms_budget: int = _setting(5000, values.whole_number(1))
    fields: tuple[str, ...] = _setting((), _fields)
    versions: int = _setting(10, values.whole_number())
    dedupe_threshold: float = _setting(0.8, values.number(0, 1, above=True))
    dedupe_fields: tuple[str, ...] | None = _setting(None, values.names)
    dedupe_key: tuple[str, ...] = _setting((), values.names)
    guesses: frozenset[Guess] = _setting(frozenset(), read_guesses)
    obey_robots_meta: bool = _setting(True, values.switch)
    render: Render = _setting(Render.AUTO, read_render)
    browser: str | None = _setting(None, values.path)
    cloaking_sample: float = _setting(0.0, values.number(0, 1))
    sites: Sites = _setting(Sites(), Sites)
    ip_delay: float = _setting(0.0, values.number())
    ip_concurrency: int = _setting(16, values.whole_number(1))
    bandwidth: float | None = _setting(None, values.number(above=True))
    allow_ips: tuple[Network, ...] = _setting((), values.networks)
    deny_ips: tuple[Network, ...] = _setting((), values.networks)
    parse_processes: int = _setting(_parse_processes(), values.whole_number())
    revisit_min: float = _setting(600.0, values.number())
    revisit_max: float = _setting(30 * 86400.0, values.number())
    revisit_strategies: frozenset[str] = _setting(frozenset(STRATEGIES), _strategies)
    revisit_budget: float | None = _setting(None, values.number(above=True))
    lease: float = _setting(60.0, values.number(above=True))
    region: str = _setting("", values.word)
    regions: Regions = _setting(Regions(), Regions)
    text_dir: str | None = _setting(None, values.path)
    warc_dir: str | None = _setting(None, values.path)
    search_dir: str | None = _setting(None, values.path)
    search_synonyms: str | None = _setting(None, values.path)
    search_block: str | None = _setting(None, values.path)
    search_weights: tuple[tuple[str, float], ...] = _setting((), _search_weights)

    def guesses_for(self, host: str) -> frozenset[Guess]:
        """The guesses that act on a host."""
        turned_off = self.sites.rule_for(host).no_guesses
        return self.guesses - turned_off if turned_off else self.guesses

    def obeys_robots_meta(self, host: str) -> bool:
        for_site = self.sites.rule_for(host).obey_robots_meta
        return self.obey_robots_meta if for_site is None else for_site

    def render_for(self, host: str) -> Render:
        return self.sites.rule_for(host).render or self.render

    @cached_property
    def has_regions(self) -> bool:
        return bool(self.regions) or any(rule.region for rule in self.sites)

    def region_of(self, host: str, address: str | None) -> str:
        """Whose workers should fetch a host; empty if anyone's."""
        return self.sites.rule_for(host).region or self.regions.of(host, address)

    def revisit_bounds(self, host: str) -> Intervals:
        """The shortest and the longest time between two visits to a page."""
        shortest = self.sites.rule_for(host).revisit_min
        shortest = self.revisit_min if shortest is None else shortest
        return Intervals(shortest, max(shortest, self.revisit_max))

    @classmethod
    def from_settings(cls, settings: Mapping[Any, Any]) -> Self:
        declared = {PREFIX + option.name.upper(): option for option in fields(cls)}
        given = {}
        for name in settings:
            if not str(name).upper().startswith(PREFIX):
                continue
            if name not in declared:
                raise ForagerError(f"There is no setting {name}. {values.suggestion(name.upper(), declared)}")
            if settings[name] is not None:
                try:
                    given[declared[name].name] = declared[name].metadata["read"](settings[name])
                except ValueError as error:
                    raise ForagerError(f"{name} {error}") from None
        if given.get("revisit_min", 0) > given.get("revisit_max", cls.revisit_max):
            raise ForagerError("FORAGER_REVISIT_MIN must not be greater than FORAGER_REVISIT_MAX.")
        given.setdefault("revisit_min", min(cls.revisit_min, given.get("revisit_max", cls.revisit_max)))
        return cls(**given)
