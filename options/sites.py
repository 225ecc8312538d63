"""`FORAGER_SITES`: what the owner of the crawl has laid down for a host or a domain."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, tzinfo
from enum import StrEnum
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from scrapy_forager.options import values
from scrapy_forager.options.guesses import Guess, read_guesses
from scrapy_forager.pages.parsing import Element
from scrapy_forager.pages.urls import absolute, host_of, origin_of

_DAY = 24 * 3600
_SPAN = re.compile(r"(\d\d?)(?::([0-5]\d))?\s*-\s*(\d\d?)(?::([0-5]\d))?")


class Render(StrEnum):
    AUTO = "auto"
    ALWAYS = "always"
    NEVER = "never"


def read_render(value: Any) -> Render:
    return Render(values.one_of(str(value).strip().lower(), list(Render)))


@dataclass(frozen=True, slots=True)
class Window:
    """A span of each day, in seconds after midnight, and the limits that hold within it."""

    start: int
    length: int
    limits: Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class SiteRule:
    name: str = ""
    delay: float | None = None
    concurrency: int | None = None
    bandwidth: float | None = None
    daily_quota: int | None = None
    revisit_min: float | None = None
    revisit_weight: float = 1.0
    region: str = ""
    hours: tuple[Window, ...] = ()
    timezone: tzinfo = UTC
    no_guesses: frozenset[Guess] = frozenset()
    obey_robots_meta: bool | None = None
    render: Render | None = None
    form_words: tuple[str, ...] = ()
    content: str = ""
    remove: str = ""
    cookies: str | None = ""  # the path of a file; None to do without those of earlier runs

    @property
    def has_budget(self) -> bool:
        """Whether its hosts share a bandwidth or a quota."""
        at_times = any("bandwidth" in window.limits for window in self.hours)
        return at_times or self.bandwidth is not None or self.daily_quota is not None

    def at(self, now: float) -> "SiteRule":
        """The limits in force at a moment."""
        for window in self.hours:
            if (self._clock(now) - window.start) % _DAY < window.length:
                return replace(self, **window.limits)
        return self

    def opens_at(self, now: float) -> float:
        """When the site may next be fetched. Windows without limits are the only hours that it may."""
        if not self.hours or any(window.limits for window in self.hours):
            return 0
        into = [((self._clock(now) - window.start) % _DAY, window.length) for window in self.hours]
        return min(0 if passed < length else self._later(now, _DAY - passed) for passed, length in into)

    def next_day(self, now: float) -> float:
        return self._later(now, _DAY - self._clock(now))

    def _later(self, now: float, seconds: float) -> float:
        """When the site's clock will have moved on by so much, which differs on the days that it is reset."""
        local = datetime.fromtimestamp(now, self.timezone)
        return (local + timedelta(seconds=seconds)).replace(fold=local.fold).timestamp()

    def _clock(self, now: float) -> float:
        local = datetime.fromtimestamp(now, self.timezone)
        return local.hour * 3600 + local.minute * 60 + local.second + local.microsecond / 1e6


NO_RULE = SiteRule()


class Sites:
    def __init__(self, setting: Any = None) -> None:
        self._rules: dict[str, SiteRule] = {}
        for name, entry in values.mapping(setting or {}).items():
            rule = _rule(name, entry)
            if self._rules.setdefault(rule.name, rule) is not rule:
                raise ValueError(f"has two keys for {rule.name}; a scheme or a port makes no difference")

    def __iter__(self) -> Iterator[SiteRule]:
        return iter(self._rules.values())

    def rule_for(self, host: str) -> SiteRule:
        """The rule for the host itself, or else for the nearest domain above it."""
        host = host.removesuffix(".")
        while self._rules and host:
            if host in self._rules:
                return self._rules[host]
            host = host.partition(".")[2]
        return NO_RULE

    def exceptions(self) -> dict[str, list[str]]:
        """The guesses that each rule turns off."""
        return {rule.name: sorted(rule.no_guesses) for rule in self if rule.no_guesses}


def _rule(name: str, entry: Any) -> SiteRule:
    url = absolute(name if "://" in name else f"http://{name.lstrip('*.')}")
    if url is None or url != f"{origin_of(url)}/" or "*" in url:
        raise ValueError(f"has the key {name!r}, which is not a host or a domain")
    try:
        return SiteRule(host_of(url).removesuffix("."), **values.record(entry, _RULE_READERS))
    except ValueError as error:
        raise ValueError(f"for {name}: {error}") from None


def _hours(value: Any) -> tuple[Window, ...]:
    spans = value if isinstance(value, Mapping) else {span: {} for span in values.names(value)}
    return tuple(_window(str(span), values.record(limits, _LIMIT_READERS)) for span, limits in spans.items())


def _window(span: str, limits: Mapping[str, Any]) -> Window:
    match = _SPAN.fullmatch(span.strip())
    times = [int(match[at]) * 3600 + int(match[at + 1] or 0) * 60 for at in (1, 3)] if match else []
    if not times or max(times) > _DAY:
        raise ValueError(f"must name spans of the day such as '22-6' or '22:30-06:00', not {span!r}")
    start, end = times
    return Window(start, (end - start) % _DAY or _DAY, limits)


def _timezone(name: Any) -> tzinfo:
    try:
        return ZoneInfo(str(name))
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f"must be a zone such as 'Europe/Oslo', not {name!r}") from None


def _selector(value: Any) -> str:
    """One CSS selector, or a list of them."""
    try:
        selector = value if isinstance(value, str) else ", ".join(value)
        if selector:
            Element("body").select(selector)
    except (TypeError, ValueError):
        raise ValueError(f"must be a CSS selector such as 'main .post', not {value!r}") from None
    return selector


def _cookie_file(value: Any) -> str | None:
    """What is no path may be the cookies themselves, so it is not quoted."""
    if value is None:
        return None
    path = os.fspath(value) if isinstance(value, str | os.PathLike) else ""
    if not path or (re.search(r"[=\t\n]", path) and not os.access(path, os.F_OK)):
        raise ValueError("must be the path of a cookies.txt file")
    return path


_LIMIT_READERS: dict[str, Callable[[Any], Any]] = {
    "delay": values.number(),
    "concurrency": values.whole_number(1),
    "bandwidth": values.number(above=True),
}
_RULE_READERS = _LIMIT_READERS | {
    "daily_quota": values.whole_number(),
    "revisit_min": values.number(),
    "revisit_weight": values.number(above=True),
    "region": values.word,
    "hours": _hours,
    "timezone": _timezone,
    "no_guesses": read_guesses,
    "obey_robots_meta": values.switch,
    "render": read_render,
    "form_words": values.names,
    "content": _selector,
    "remove": _selector,
    "cookies": _cookie_file,
}
