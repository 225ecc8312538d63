"""The first phase of a resumed run. Cookies and tokens died with the last process, so the spider must
log in again before the stored queue may drain.

The first start requests are sent again, although they were seen. So is the next step from each, as
long as it is the only request or the only POST, as with a login form, its POST and the page behind it.
"""

from math import inf
from typing import NamedTuple

from scrapy import Request

from scrapy_forager.crawling.visit import OpenVisit
from scrapy_forager.model.visits import Outlink

HIGHEST_PRIORITY = 2**40  # of a spider's own requests

_STEPS = 4
_START_REQUESTS = 50
_LONGEST_START = 60.0


class Child(NamedTuple):
    outlink: Outlink
    request: Request


class ResumePhase:
    def __init__(self) -> None:
        self.floor: float = -inf  # the priority of the last step; earlier steps count up from it
        self._give_up_at = 0.0
        self._started = 0
        self._children: dict[OpenVisit, list[Child]] = {}  # for each step under way

    @property
    def active(self) -> bool:
        return self.floor > -inf

    def begin(self, now: float) -> None:
        # Above the steps that an earlier resume left in the store, which also need this one's login.
        self.floor = HIGHEST_PRIORITY + int(now * 1000)
        self._give_up_at = now + _LONGEST_START

    def end(self) -> None:
        self.floor = -inf

    def is_waiting(self, now: float, *, starting: bool) -> bool:
        """Whether a step is under way, or a `start` that is still running is worth waiting for."""
        awaits_start = starting and self._started < _START_REQUESTS and now < self._give_up_at
        return bool(self._children) or awaits_start

    def start(self, outlink: Outlink) -> Outlink:
        self._started += 1
        if self.active and self._started <= _START_REQUESTS:
            return outlink._replace(priority=int(self.floor) + _STEPS, again=True)
        return outlink

    def handed_out(self, visit: OpenVisit) -> None:
        if self.active:
            self._children[visit] = []

    def is_step(self, visit: OpenVisit) -> bool:
        return visit in self._children

    def hold(self, visit: OpenVisit | None, child: Child) -> bool:
        """Keep back a request that came of a step, until `ended` has seen them all."""
        if visit is None or visit not in self._children:
            return False
        self._children[visit].append(child)
        return True

    def follow(self, visit: OpenVisit, successor: Outlink) -> Outlink:
        """A step's redirect or retry is the same step."""
        if visit.record and visit in self._children:
            return successor._replace(priority=visit.record.priority, again=True)
        return successor

    def ended(self, visit: OpenVisit) -> list[Child]:
        """The requests that were kept back, with the next step among them marked."""
        children = self._children.pop(visit, [])
        posts = [at for at, child in enumerate(children) if child.request.method == "POST"]
        steps = [0] if len(children) == 1 else posts
        if len(steps) == 1 and visit.record and visit.record.priority > self.floor:
            outlink, request = children[steps[0]]
            outlink = outlink._replace(priority=visit.record.priority - 1, again=True)
            children[steps[0]] = Child(outlink, request)
        return children
