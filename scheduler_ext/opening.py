"""The opening of a resumed run. Cookies and tokens died with the last process, so the spider must log
in again before the stored queue may drain.

The first start requests are sent again, although they were seen. So is the next step from each, as
long as it is the only one, as with a login form, its POST and the page behind it.
"""

from scrapy import Request

from scrapy_forager.scheduler_ext.outcomes import Lead, Visit

FIRST = 2**40  # the priority of the opening's last step; earlier steps count up from it

_STEPS = 3
_START_REQUESTS = 50
_LONGEST_START = 60.0


class Opening:
    def __init__(self) -> None:
        self.active = False
        self._give_up_at = 0.0
        self._started = 0
        self._children: dict[Visit, dict[int, Request]] = {}  # for each visit under way

    def begin(self, now: float) -> None:
        self.active, self._give_up_at = True, now + _LONGEST_START

    def is_waiting(self, now: float, *, starting: bool) -> bool:
        """Whether a step is under way, or a `start` that is still running is worth waiting for."""
        return bool(self._children) or (
            starting and self._started < _START_REQUESTS and now < self._give_up_at
        )

    def start(self, lead: Lead) -> Lead:
        self._started += 1
        if self.active and self._started <= _START_REQUESTS:
            return lead._replace(priority=FIRST + _STEPS, again=True)
        return lead

    def handed_out(self, visit: Visit) -> None:
        if self.active:
            self._children[visit] = {}

    def note_child(self, visit: Visit, key: int, request: Request) -> None:
        if visit in self._children and len(self._children[visit]) < 2:
            self._children[visit][key] = request

    def only_child(self, visit: Visit) -> tuple[int, Request] | None:
        children = self._children.get(visit, {})
        has_steps_left = visit.entry and visit.entry.priority > FIRST
        return next(iter(children.items())) if len(children) == 1 and has_steps_left else None

    def follow(self, visit: Visit, lead: Lead, *, steps: int) -> Lead:
        """Make a lead part of the opening, if the visit that it came from is."""
        if visit.entry and visit in self._children:
            return lead._replace(priority=visit.entry.priority - steps, again=True)
        return lead

    def ended(self, visit: Visit) -> None:
        self._children.pop(visit, None)
