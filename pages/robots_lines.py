"""Which line of a robots.txt forbids a URL. Protego says only that one does."""

import re
from functools import lru_cache

from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.pages.robots import RobotsRules

_FORBIDDEN = "Forbidden by robots.txt"
_FIELD = re.compile(r"([\w-]*)[:\s]*")
_LONGEST_LINE = 200


class Disallows:
    """The longest rule that matches decides. It is found by halving, since a file may have thousands."""

    def __init__(self, rules: RobotsRules) -> None:
        lines = (line for line in rules.own_lines() if _forbids(_FIELD.findall(line)[0]))
        self._lines = sorted(lines, key=lambda line: -len(_FIELD.sub("", line, count=1)))
        self._parts: dict[tuple[int, int], RobotsRules] = {}

    def reason_for(self, url: str) -> Reason:
        """For a URL that the rules do not allow."""
        start, stop = 0, len(self._lines)
        if self._allow(start, stop, url):
            return Reason(Code.ROBOTS, _FORBIDDEN)
        while stop - start > 1:
            middle = (start + stop) // 2
            start, stop = (middle, stop) if self._allow(start, middle, url) else (start, middle)
        line = self._lines[start].encode(errors="surrogateescape").decode(errors="replace")
        return Reason(Code.ROBOTS, f"{_FORBIDDEN} ({line[:_LONGEST_LINE]})")

    def _allow(self, start: int, stop: int, url: str) -> bool:
        if (start, stop) not in self._parts:
            self._parts[start, stop] = _rules_of(*self._lines[start:stop])
        return self._parts[start, stop].allows(url)


def line_in(reason: Reason) -> str | None:
    """The line that `reason_for` has quoted. A reason of format 1 has none."""
    return reason.particulars.removeprefix(_FORBIDDEN)[2:-1] or None


@lru_cache(maxsize=64)
def _forbids(field: str) -> bool:
    """Protego knows the misspellings of `Disallow`."""
    return not _rules_of(f"{field}: /").allows("/page")


def _rules_of(*lines: str) -> RobotsRules:
    return RobotsRules("\n".join(["User-agent: *", *lines]).encode(errors="surrogateescape"), "any")
