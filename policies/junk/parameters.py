"""Learns which query parameters leave a site's pages unchanged, from pages that were fetched anyway."""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from itertools import filterfalse
from typing import Any, NamedTuple

from cachetools import LRUCache

from scrapy_forager.pages.aliases import Parameters, join, split
from scrapy_forager.pages.patterns import Pattern
from scrapy_forager.store.format import ALIAS, RULE_KEYS

# A rule needs so many agreeing fetches, of so many different pages, and none against it.
_AGREEING, _PAGES = 5, 2
_AGREEING_ON_ONE_PAGE = 10
_FIRST_CHECK, _CHECK_SPACING, _TOKEN_CHECK_SPACING = 3, 1.4, 4
_MOST_TRIED, _SWITCH_VALUES = 12, 3
_RULES_A_SITE = 200
_PAGES_REMEMBERED = 20_000
# A value that names a visit, or an address to return to.
_TOKEN = re.compile(r"=(?:(?=.{0,40}\d)(?=.{0,40}[a-z])[a-z\d]{10}|%2F|/|https?(?::|%3A))", re.IGNORECASE)
_SET = re.compile(r"[^=]+=[\w.-]{1,9}")  # as a switch is
# Many a site has translated only a few of its pages, and no sample would find those.
_LANGUAGE = re.compile(r"hl|lng|lang(?:uage)?|locale", re.IGNORECASE)

LinksOf = Callable[[int], list[str]]  # the URLs that a fetched page links to, by its key


class Sample(NamedTuple):
    key: int
    shape: str
    base: str
    parameters: Parameters
    digest: int | None  # None for a dead page


class Samples:
    """The latest pages, to be found by their content, and by their address with a parameter left out."""

    def __init__(self) -> None:
        self._pages: LRUCache[int, Sample] = LRUCache(_PAGES_REMEMBERED)

    def meet(self, page: Sample, idle: Collection[str]) -> list[Sample]:
        """Remember a page, and give the earlier ones that it says something about."""
        base, parameters = page.base, page.parameters
        marks = {hash((base, page.digest)), hash(join(base, parameters))}
        if parameters:
            left_out = [idle, *([name] for name in list(parameters)[:_MOST_TRIED])]
            marks.update(hash(join(base, parameters, some)) for some in left_out)
        firsts = [self._pages.setdefault(mark, page) for mark in marks]
        return [first for first in firsts if first is not page]

    def living(self, shape: str) -> list[Sample]:
        return [page for page in self._pages.values() if page.shape == shape and page.digest is not None]


@dataclass
class _Rule:
    agreeing: int = 0  # fetches
    digests: list[int] = field(default_factory=list)  # of the first pages that agreed
    refuted: bool = False
    values: list[str] = field(default_factory=list)  # that have been tried
    scripts: list[str] = field(default_factory=list)
    skipped: int = 0  # aliases that it has met
    checks: int = 0
    next_check: float = _FIRST_CHECK
    holds_elsewhere: bool = False  # it has too few pages here, and holds for another shape of path

    @property
    def holds(self) -> bool:
        enough = _AGREEING if len(self.digests) >= _PAGES else _AGREEING_ON_ONE_PAGE
        return self.agreeing >= (1 if self.holds_elsewhere else enough) and not self.refuted

    def tries(self, value: str, script: str) -> bool:
        """Note a value and a program, and say whether either is new. Past a few, they are mere tokens."""
        new = False
        for tried, what in (
            (self.values, "" if _TOKEN.search(value) else value.partition("&")[0][:40]),
            (self.scripts, script),
        ):
            if what and what not in tried and len(tried) < _MOST_TRIED:
                tried.append(what)
                new = True
        return new


class Rules:
    """For each shape of path and each parameter, whether the parameter is idle there."""

    def __init__(self, saved: dict[str, Any] | None = None) -> None:
        self._rules = {name: RULE_KEYS.load(_Rule, rule) for name, rule in (saved or {}).items()}
        self._shapes = {name.partition("?")[0] for name, rule in self._rules.items() if rule.holds}

    def saved(self) -> dict[str, Any]:
        return {name: RULE_KEYS.save(rule) for name, rule in self._rules.items()}

    def cover(self, pattern: Pattern) -> bool:
        return pattern.shape in self._shapes

    def idle(self, pattern: Pattern, names: Iterable[str]) -> list[str]:
        rules = ((name, self._rules.get(f"{pattern.shape}?{name}")) for name in names)
        return [name for name, rule in rules if rule and rule.holds]

    def learn(
        self, pattern: Pattern, page: Sample, earlier: list[Sample], found: list[str], links_of: LinksOf
    ) -> bool:
        """Weigh a page against its like. `found` is the URLs that it was first to link to.

        True if that withdraws a rule.
        """
        agreeing: set[str] = set()
        against: set[str] = set()
        for other in earlier:
            names = {name for name, _ in page.parameters.items() ^ other.parameters.items()}
            # Two pages of a listing can have the same text, and differ in their links.
            finds = sure_finds = 0
            # One that has given way to a plainer address has no links left to compare.
            if found and page.digest == other.digest and (known := links_of(other.key)):
                suspects = {*names, *self._suspects(pattern)}
                finds = _count_new(found, known, suspects)
                # A parameter that the two happen to share may be idle as well.
                sure_finds = finds and _count_new(found, known, {*suspects, *page.parameters})
            if page.digest == other.digest and sure_finds < 3:
                agreeing.update(names if page.digest is not None and not finds else ())
            elif len(names) == 1 or len(self.idle(pattern, names)) == len(names):
                against.update(names)
        withdrawn = bool(self.idle(pattern, against))
        for name in against:
            self._rule(pattern, name).refuted = True
        for name in filterfalse(_LANGUAGE.fullmatch, agreeing):
            rule = self._rule(pattern, name)
            # Tokens that give one text are hardly meant to choose it.
            rule.agreeing += 2 if _TOKEN.search(page.parameters.get(name, "")) else 1
            rule.digests = list({*rule.digests, page.digest or 0})[:_PAGES]
            for alike in (page, *(other for other in earlier if other.digest == page.digest)):
                rule.tries(alike.parameters.get(name, ""), pattern.script)
            rule.holds_elsewhere = len(rule.digests) < _PAGES and any(
                other is not rule and other.holds and len(other.digests) >= _PAGES
                for key, other in self._rules.items()
                if key.endswith(f"?{name}")
            )
            if rule.holds:
                self._shapes.add(pattern.shape)
        return withdrawn

    def matters_at_times(self, pattern: Pattern, names: Iterable[str]) -> bool:
        """Whether a parameter is a language, or had passed for idle. A run of copies says little of those."""
        rules = ((name, self._rules.get(f"{pattern.shape}?{name}")) for name in names)
        return any(
            _LANGUAGE.fullmatch(name) or (rule and rule.refuted and rule.skipped) for name, rule in rules
        )

    def has_switch(self, pattern: Pattern, parameters: Parameters, idle: list[str]) -> bool:
        """A parameter with so few values may turn something on, and do so on only some of the pages."""
        named = (name for name in idle if _SET.fullmatch(parameters[name]))
        return any(len(self._rule(pattern, name).values) <= _SWITCH_VALUES for name in named)

    def wants_check(self, pattern: Pattern, parameters: Parameters, idle: list[str], *, is_own: bool) -> bool:
        """Whether to fetch an alias all the same: one of a new kind, and ever fewer of the others.

        `is_own` if its own page links to it, as to a second part. Those are checked sooner.
        """
        rules = {parameters[name]: self._rule(pattern, name) for name in idle}
        wanted = False
        for value, rule in rules.items():
            rule.skipped += 1
            is_young = rule.checks < _MOST_TRIED and not rule.holds_elsewhere
            is_untried = rule.tries(value if is_young else "", pattern.script)
            sooner = _FIRST_CHECK - 1 if is_own and not _TOKEN.search(value) else 0
            wanted |= is_untried or rule.skipped + sooner >= rule.next_check
        for value, rule in rules.items() if wanted else ():
            spacing = _TOKEN_CHECK_SPACING if _TOKEN.search(value) or rule.holds_elsewhere else _CHECK_SPACING
            rule.checks, rule.next_check = rule.checks + 1, rule.skipped * spacing + _FIRST_CHECK
        return wanted

    def _suspects(self, pattern: Pattern) -> list[str]:
        """The parameters that have made no difference so far."""
        start = f"{pattern.shape}?"
        rules = self._rules.items()
        return [
            name.removeprefix(start) for name, rule in rules if name.startswith(start) and not rule.refuted
        ]

    def _rule(self, pattern: Pattern, parameter: str) -> _Rule:
        name = f"{pattern.shape}?{parameter}"
        if name not in self._rules and len(self._rules) >= _RULES_A_SITE:
            return _Rule()  # forgetting an older one could forget the evidence against it
        return self._rules.setdefault(name, _Rule())


def name_of_stem(stem: int) -> str:
    """Names the key of the one alias that is fetched. A stem is an address less what is idle."""
    return f"{ALIAS} {stem}"


def _count_new(urls: Iterable[str], known: Iterable[str], without: Collection[str]) -> int:
    ours, theirs = ({join(*split(url), without) for url in some} for some in (urls, known))
    return len(ours - theirs)
