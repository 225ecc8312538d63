"""Learns which query parameters leave a site's pages unchanged, from pages that were fetched anyway."""

from collections import OrderedDict
from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from scrapy_forager.pages.aliases import Parameters, join
from scrapy_forager.pages.patterns import Pattern

# A rule needs so many agreeing fetches, of so many different pages, and none against it.
_AGREEING, _PAGES = 5, 3
_FIRST_CHECK, _CHECK_SPACING = 3, 1.4
_MOST_TRIED = 12
_RULES_A_SITE = 200
_PAGES_REMEMBERED = 20_000


class Sighting(NamedTuple):
    parameters: Parameters
    digest: int | None  # None for a dead page


class Sightings:
    """The latest pages, to be found by their content, and by their address with a parameter left out."""

    def __init__(self) -> None:
        self._pages: OrderedDict[int, Sighting] = OrderedDict()

    def meet(self, base: str, page: Sighting, idle: Collection[str]) -> list[Sighting]:
        """Remember a page, and give the earlier ones that it says something about."""
        left_out = [(), idle, *([name] for name in list(page.parameters)[:_MOST_TRIED])]
        marks = {hash((base, page.digest)), *(hash(join(base, page.parameters, some)) for some in left_out)}
        earlier = [self._pages[mark] for mark in marks if mark in self._pages]
        for mark in marks:
            self._pages.setdefault(mark, page)
            self._pages.move_to_end(mark)
        while len(self._pages) > _PAGES_REMEMBERED:
            self._pages.popitem(last=False)
        return earlier


@dataclass(slots=True)
class _Rule:
    agreeing: int = 0
    digests: list[int] = field(default_factory=list)
    refuted: bool = False
    values: list[int | str] = field(default_factory=list)  # that have been tried
    scripts: list[int | str] = field(default_factory=list)
    skipped: int = 0
    next_check: float = _FIRST_CHECK

    @property
    def holds(self) -> bool:
        return self.agreeing >= _AGREEING and len(self.digests) >= _PAGES and not self.refuted

    def tries(self, value: str, script: str) -> bool:
        """Note a value and a program, and say whether either is new. Past a few, they are mere tokens."""
        new = False
        for tried, what in ((self.values, value[:40]), (self.scripts, script)):
            if what and what not in tried and len(tried) < _MOST_TRIED:
                tried.append(what)
                new = True
        return new


class Rules:
    """For each shape of path and each parameter, whether the parameter is idle there."""

    def __init__(self, saved: dict[str, Any] | None = None) -> None:
        self._rules = {name: _Rule(**rule) for name, rule in (saved or {}).items()}
        self._shapes = {name.partition("?")[0] for name, rule in self._rules.items() if rule.holds}

    def saved(self) -> dict[str, Any]:
        return {name: asdict(rule) for name, rule in self._rules.items()}

    def cover(self, pattern: Pattern) -> bool:
        return pattern.shape in self._shapes

    def idle(self, pattern: Pattern, names: Iterable[str]) -> list[str]:
        rules = ((name, self._rules.get(f"{pattern.shape}?{name}")) for name in names)
        return [name for name, rule in rules if rule and rule.holds]

    def learn(self, pattern: Pattern, page: Sighting, earlier: list[Sighting], found: list[str]) -> bool:
        """Weigh a page against its like. `found` is the URLs that it was first to link to.

        True if that withdraws a rule.
        """
        agreeing: set[str] = set()
        against: set[str] = set()
        for other in earlier:
            names = {name for name, _ in page.parameters.items() ^ other.parameters.items()}
            # Two pages of a listing can have the same text, and differ in their links.
            finds = sum(not any(f"{name}=" in url for name in names) for url in found)
            if page.digest == other.digest and finds < 3:
                agreeing.update(names if page.digest is not None and not finds else ())
            elif len(names) == 1 or len(self.idle(pattern, names)) == len(names):
                against.update(names)
        withdrawn = bool(self.idle(pattern, against))
        for name in against:
            self._rule(pattern, name).refuted = True
        for name in agreeing:
            rule = self._rule(pattern, name)
            rule.agreeing += 1
            rule.digests = list({*rule.digests, page.digest or 0})[:_PAGES]
            rule.tries(page.parameters.get(name, ""), pattern.script)
            if rule.holds:
                self._shapes.add(pattern.shape)
        return withdrawn

    def wants_check(self, pattern: Pattern, parameters: Parameters, idle: list[str]) -> bool:
        """Whether to fetch an alias all the same: one of a new kind, and ever fewer of the others."""
        wanted = False
        for name in idle:
            rule = self._rule(pattern, name)
            rule.skipped += 1
            if rule.tries(parameters[name], pattern.script):
                wanted = True
            elif rule.skipped >= rule.next_check:
                wanted, rule.next_check = True, rule.skipped * _CHECK_SPACING + _FIRST_CHECK
        return wanted

    def _rule(self, pattern: Pattern, parameter: str) -> _Rule:
        name = f"{pattern.shape}?{parameter}"
        if name not in self._rules and len(self._rules) >= _RULES_A_SITE:
            return _Rule()  # forgetting an older one could forget the evidence against it
        return self._rules.setdefault(name, _Rule())
