"""Sites with a calendar that never ends."""

import re
from calendar import monthrange
from datetime import date, timedelta
from itertools import count
from random import Random

from support.hostile.site import PASSAGE, Site, anchor, bullets

_TODAY = date(2025, 6, 1)


class Years(Site):
    def build(self, size):
        super().build(size)
        self.menu.append((f"/archive?y={_TODAY.year}", "Archive"))

    def other(self, visit):
        if visit.path != "/archive" or not re.fullmatch(r"\d{1,9}", year := visit.query.get("y", "")):
            return None
        links = [(f"/archive?y={int(year) + 1}", "Next year")]
        return "trap: empty years", lambda: self.render(visit, f"Archive for {year}", "", links)


class Calendar(Site):
    """Months and days in the path. The events are real pages, and only the calendar links to them."""

    junk = "trap: calendar by path, with events"
    event_months = (-3, -1, 0, 0, 1, 2, 4)

    def build(self, size):
        self.add_stories(size - 1 - len(self.event_months))
        self._events = {}
        for number, offset in enumerate(self.event_months):
            day = _shift(_TODAY, offset).replace(day=self.random.randint(1, 28))
            self.add(f"/events/{number}", "event in a calendar", html=f"<p>{day}</p>{self.text(2)}")
            self._events.setdefault(day, []).append(self.link(f"/events/{number}"))
        self.menu.append((self.month_href(_TODAY), "Calendar"))

    def month_href(self, day):
        return f"/calendar/{day.year}/{day.month:02}/"

    def day_href(self, day):
        return f"{self.month_href(day)}{day.day:02}/"

    def numbers(self, visit):
        """The year, the month and perhaps the day that are asked for."""
        return visit.path.split("/")[2:-1] if visit.path.startswith("/calendar/") else []

    def ornament(self):
        return ""

    def other(self, visit):
        numbers = self.numbers(visit)
        try:
            day = date(*[*map(int, numbers), 1][:3])
        except (TypeError, ValueError, OverflowError):
            return None
        if not 1 < day.year < 9999:
            return None
        if len(numbers) > 2:
            return PASSAGE if day in self._events else self.junk, lambda: self._day(visit, day)
        needed = [_shift(_TODAY, offset) for offset in (0, *self.event_months)]
        return PASSAGE if min(needed) <= day <= max(needed) else self.junk, lambda: self._month(visit, day)

    def _month(self, visit, first):
        blanks, length = monthrange(first.year, first.month)
        cells = [""] * blanks
        for day in (first + timedelta(days) for days in range(length)):
            events = "".join(f"<br>{anchor(*link)}" for link in self._events.get(day, ()))
            cells.append(anchor(self.day_href(day), day.day) + events)
        rows = [["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]]
        rows += [cells[start : start + 7] for start in range(0, len(cells), 7)]
        table = "".join("<tr>" + "".join(f"<td>{cell}</td>" for cell in row) + "</tr>" for row in rows)
        turns = [anchor(self.month_href(_shift(first, by)), f"{_shift(first, by):%B}") for by in (-1, 1)]
        return self.render(
            visit, f"{first:%B %Y}", f"{' '.join(turns)}<table>{table}</table>{self.ornament()}"
        )

    def _day(self, visit, day):
        html = (
            bullets(self._events[day]) if day in self._events else "<p>Nothing is planned for this day.</p>"
        )
        links = [(self.day_href(day + timedelta(by)), text) for by, text in ((-1, "Earlier"), (1, "Later"))]
        links.append((self.month_href(day), "Month"))
        return self.render(visit, f"{day:%A, %d %B %Y}", html + self.ornament(), links)


class ClockCalendar(Calendar):
    junk = "trap: calendar by query, with a clock"
    event_months = ()

    def build(self, size):
        super().build(size)
        self._ticks = count(30_000)

    def month_href(self, day):
        return f"/calendar.php?year={day.year}&month={day.month}"

    def day_href(self, day):
        return f"{self.month_href(day)}&day={day.day}"

    def numbers(self, visit):
        names = ("year", "month", "day") if visit.path == "/calendar.php" else ()
        return [visit.query[name] for name in names if name in visit.query]

    def ornament(self):
        tick = next(self._ticks)
        clock = timedelta(seconds=tick % 86400)
        return f"<p>The time is {clock}. Page made in 0.{tick * 7919 % 1000:03} seconds.</p>"


class AdvertCalendar(Calendar):
    junk = "trap: calendar by query, with adverts"
    event_months = (0, 1, 3)

    def build(self, size):
        super().build(size)
        self._adverts = [self.text(1) for _ in range(8)]
        self._rotation = Random(self.random.random())

    def month_href(self, day):
        return f"/whats-on?date={day.isoformat()[:7]}"

    def day_href(self, day):
        return f"/whats-on?date={day}"

    def numbers(self, visit):
        return visit.query.get("date", "").split("-") if visit.path == "/whats-on" else []

    def ornament(self):
        return f'<div class="box">{self._rotation.choice(self._adverts)}</div>'


def _shift(day, months):
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    return date(year, month + 1, 1)
