"""Sites with real pages and an endless, or all but endless, supply of worthless ones."""

import re
from calendar import monthrange
from datetime import date, timedelta
from html import escape
from itertools import count
from random import Random
from urllib.parse import quote, urlencode

from scrapy_forager.commands.web import prose
from support.hostile.site import PASSAGE, Site, anchor, bullets, with_query

_TODAY = date(2025, 6, 1)
_FACETS = {
    "brand": ("alder", "birch", "cedar", "elm", "hazel", "rowan"),
    "colour": ("black", "blue", "green", "grey", "red", "white"),
    "material": ("cotton", "linen", "silk", "wool"),
    "size": ("s", "m", "l", "xl"),
}
_PRODUCTS_A_PAGE = 10


class RepeatingSegments(Site):
    """Relative links on a page that is served for every path below its own."""

    alias = "trap: repeating segments"
    relative = ("help/",)

    def build(self, size):
        self.add_stories(size - 2)
        self.add("/service/", "entrance of a trap").links += [(href, href[:-1]) for href in self.relative]
        self.menu.append(("/service/", "Service"))

    def address(self, visit):
        return visit.host, "/service/" if visit.path.startswith("/service/") else visit.path


class BranchingSegments(RepeatingSegments):
    relative = ("about/", "contact/", "en/terms/")


class RepeatingParameters(Site):
    """Each page links to its own URL with one more parameter."""

    alias = "trap: repeating parameters"

    def links(self, visit, page):
        return [*page.links, (with_query(visit.target, "q="), "Search")]


class NestedReturns(Site):
    """Every page links to the sign-in form with its own URL as the way back, and so does that form."""

    def links(self, visit, page):
        return [*page.links, self._sign_in(visit)]

    def other(self, visit):
        if visit.path != "/login":
            return None
        form = '<form method="post">Name <input name="u"> Password <input type="password" name="p"></form>'
        return "trap: nested return URLs", lambda: self.render(visit, "Sign in", form, [self._sign_in(visit)])

    def _sign_in(self, visit):
        return f"/login?next={quote(visit.target, safe='')}", "Sign in"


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


class Facets(Site):
    """The plain pages of the catalogue list every product. Filters and orders only shuffle them."""

    junk = "trap: facets in the query"
    parameters = ("page", "sort", *_FACETS)

    def build(self, size):
        self.add_stories(2)
        self._products = {}
        for number in range(max((size - 3) * _PRODUCTS_A_PAGE // (_PRODUCTS_A_PAGE + 1), 1)):
            traits = {(name, self.random.choice(values)) for name, values in _FACETS.items()}
            details = ", ".join(f"{name}: {value}" for name, value in sorted(traits))
            self.add(f"/product/{number}", "product behind facets", html=f"{self.text(2)}<p>{details}</p>")
            self._products[f"/product/{number}"] = traits
        for page in range(1, (len(self._products) - 1) // _PRODUCTS_A_PAGE + 2):
            self.add(
                self.shop_href((), page), "catalogue page", f"Shop, page {page}", self._list(set(), page)
            )
        self.menu.append((self.shop_href((), 1), "Shop"))

    def shop_href(self, chosen, page):
        query = urlencode(sorted(chosen) + [("page", page)] * (page > 1))
        return "/shop" + (query and f"?{query}")

    def choices(self, visit):
        return set(visit.pairs) if visit.path == "/shop" else None

    def other(self, visit):
        if (choices := self.choices(visit)) is None:
            return None
        page = dict(choices).get("page", "1")
        chosen = {choice for choice in choices if choice[0] != "page"}
        title = escape("Shop: " + " ".join(value for _, value in sorted(chosen)))
        return self.junk, lambda: self.render(
            visit, title, self._list(chosen, int(page) if page.isdecimal() else 1)
        )

    def _list(self, chosen, page):
        filtered = {name for name, _ in chosen} & _FACETS.keys()
        found = [path for path, traits in self._products.items() if len(traits & chosen) == len(filtered)]
        if order := dict(chosen).get("sort"):
            Random(order).shuffle(found)
        shown = found[(page - 1) * _PRODUCTS_A_PAGE : page * _PRODUCTS_A_PAGE]
        options = [(name, value) for name, values in _FACETS.items() for value in values]
        controls = [(self.shop_href(chosen ^ {option}, 1), option[1]) for option in options]
        unsorted = {choice for choice in chosen if choice[0] != "sort"}
        controls += [
            (self.shop_href(unsorted | {("sort", by)}, 1), by) for by in ("price", "newest", "rating")
        ]
        html = f'<div class="filters">{bullets(controls)}</div><p>{len(found)} products found.</p>'
        html += bullets(map(self.link, shown))
        more = page * _PRODUCTS_A_PAGE < len(found)
        return html + (anchor(self.shop_href(chosen, page + 1), "Next") if more else "")


class PathFacets(Facets):
    junk = "trap: facets in the path"
    parameters = ()

    def shop_href(self, chosen, page):
        choices = sorted(chosen) + [("page", page)] * (page > 1)
        return "/shop/" + "".join(f"{name}-{value}/" for name, value in choices)

    def choices(self, visit):
        if not re.fullmatch(rf"/shop/((page|sort|{'|'.join(_FACETS)})-\w+/)*", visit.path):
            return None
        return set(re.findall(r"(\w+)-(\w+)", visit.path))


class Mirrors(Site):
    """Any subdomain serves the whole site, and each page links to one more."""

    alias = "trap: mirrors on generated subdomains"

    def address(self, visit):
        return self.host, visit.path

    def links(self, visit, page):
        return [*page.links, (f"http://m{visit.token(0, 6)}.{self.host}:PORT/", "Mirror")]


class Doorways(Site):
    """Any subdomain has the same advertisement with its own name filled in, and links to five more."""

    language = prose.ENGLISH

    def build(self, size):
        super().build(size)
        self._pitch = self.text(2)
        self.mention(f"http://ashford.{self.host}:PORT/", "Locksmiths near you")

    def href(self, visit, href, position):
        return f"http://{self.host}:PORT{href}" if href.startswith("/") else href

    def other(self, visit):
        if visit.host == self.host or visit.path != "/":
            return None
        town, random = escape(visit.host.partition(".")[0].title()), Random(visit.host)
        syllables = ("ash", "bur", "cam", "dun", "el", "ford", "ham", "kirk", "ley", "mor", "ton", "wick")
        towns = ["".join(random.choices(syllables, k=4)) for _ in range(5)]
        links = [(f"http://{name}.{self.host}:PORT/", f"Locksmith in {name.title()}") for name in towns]
        html = f"<p>Locked out in {town}? Our {town} team comes at once.</p>{self._pitch}"
        return "trap: doorways on generated subdomains", lambda: self.render(
            visit, f"{town} locks", html, links
        )


def _shift(day, months):
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    return date(year, month + 1, 1)
