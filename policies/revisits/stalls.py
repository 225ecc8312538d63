"""Notices a site that has stopped yielding."""

from dataclasses import dataclass
from math import exp

_ENOUGH = 5  # visits or yields, before anything is made of them
_MOST_LOST = 10
_PAUSES = 4  # how many times its longest pause a site may be silent
_MEMORY = 20  # a long pause is forgotten over this many times its length


@dataclass
class StallWatch:
    last_yield: float = 0.0  # when a page was last new or changed
    last_visit: float = 0.0
    changes: int = 0
    longest_pause: float = 0.0  # between two yields
    empty_visits: int = 0  # visits since the last yield
    lost: int = 0  # returns to stored pages, in a row, that gave no page

    def observe(self, now: float, *, had_page: bool, has_page: bool, changed: bool) -> None:
        self.last_visit = max(self.last_visit, now)
        self.lost = 0 if has_page else self.lost + had_page
        if not has_page or (had_page and not changed):
            self.empty_visits += 1
            return
        pause = now - (self.last_yield or now)
        if pause > 0:
            faded = self.longest_pause * exp(-pause / (_MEMORY * max(self.longest_pause, pause)))
            self.longest_pause = max(pause, faded)
        self.last_yield, self.empty_visits = max(self.last_yield, now), 0
        self.changes += had_page

    def warning(self, pages: int) -> str | None:
        """Silence is measured up to the last visit: a crawl that is not running says nothing of a site."""
        if self.lost and self.lost >= min(pages, _MOST_LOST):
            return f"stopped yielding: the last {self.lost:,} returns to its pages gave no page"
        is_overdue = self.last_visit - self.last_yield > _PAUSES * self.longest_pause
        if is_overdue and min(self.changes, empty := self.empty_visits) >= _ENOUGH:
            return f"stopped yielding: it used to change, but the last {empty:,} visits found nothing new"
        return None
