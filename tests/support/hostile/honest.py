"""Sites without any junk, which a hasty crawler takes for traps, aliases or thin pages."""

from datetime import date, timedelta
from itertools import pairwise

from scrapy_forager.commands.web import prose
from support.hostile.site import Site, anchor, bullets


class Listing(Site):
    """Each page of the listing links to its neighbours, and is the only way to its items."""

    kind = "listing"
    items_a_page = 2

    def build(self, size):
        self.add_stories(2)
        last = max(size // (self.items_a_page + 1), 1)
        for page in range(1, last + 1):
            numbers = range((page - 1) * self.items_a_page, page * self.items_a_page)
            html = bullets(map(self.add_item, numbers))
            turns = [(page - 1, "Previous")] * (page > 1) + [(page + 1, "Next")] * (page < last)
            html += " ".join(anchor(self.listing_path(other), label) for other, label in turns)
            self.add(self.listing_path(page), f"{self.kind}: page", f"Index, page {page}", html)
        self.menu.append((self.listing_path(1), "Index"))

    def listing_path(self, page):
        return f"/index/page/{page}/"

    def item_path(self, number):
        return f"/reports/{number}"

    def add_item(self, number):
        self.add(self.item_path(number), f"{self.kind}: item")
        return self.link(self.item_path(number))


class OneScript(Listing):
    kind = "listing under one script"
    items_a_page = 3
    parameters = ("do", "n")

    def listing_path(self, page):
        return f"/index.php?do=list&n={page}"

    def item_path(self, number):
        return f"/index.php?do=show&n={number}"


class BareProducts(Listing):
    kind = "listing of names and prices"
    items_a_page = 4
    language = prose.ENGLISH
    parameters = ("page",)
    _TERMS = (
        "<p>In stock. Orders placed before noon leave our warehouse on the same day, and delivery is free "
        "above fifty pounds. You may return any unused article within thirty days for a full refund.</p>"
        "<p>All prices include tax. Colours may differ slightly from the picture.</p><button>Buy</button>"
    )

    def listing_path(self, page):
        return f"/models?page={page}"

    def add_item(self, number):
        adjective, noun = (self.random.choice(column) for column in self.language.columns[3:5])
        name = f"{adjective} {noun} kit {1000 + number}".title()
        price = f"<p>£{self.random.randint(5, 300)}.{self.random.choice(('00', '50', '99'))}</p>"
        self.add(f"/models/{1000 + number}", f"{self.kind}: item", name, price + self._TERMS)
        return self.link(f"/models/{1000 + number}")


class Chain(Site):
    """Each page is the only way to the next."""

    kind = "chain of articles"

    def build(self, size):
        self.add_stories(2)
        paths = [self.add_step(number) for number in range(max(size - 3, 1))]
        for earlier, later in pairwise(paths):
            self.page(earlier).links.append((later, "Next"))
            self.page(later).links.append((earlier, "Previous"))
        self.menu.append(self.link(paths[0]))

    def add_step(self, number):
        self.add(path := f"/serial/{number + 1}", self.kind)
        return path


class DailyTables(Chain):
    """It has the URLs and links of a calendar, and only numbers to tell its pages apart."""

    kind = "table of numbers by date"
    parameters = ("date",)

    def add_step(self, number):
        day = date(2025, 1, 1) + timedelta(number)
        rows = "".join(
            f"<tr><td>{hour:02}:00</td><td>{self.random.uniform(0, 6):.2f}</td>"
            f"<td>{self.random.uniform(-5, 25):.1f}</td><td>{self.random.randint(970, 1040)}</td></tr>"
            for hour in range(0, 24, 2)
        )
        html = f"<table><tr><th>Time</th><th>Level</th><th>Air</th><th>Pressure</th></tr>{rows}</table>"
        self.add(path := f"/readings?date={day}", self.kind, f"Readings for {day}", html)
        return path


class Blogs(Site):
    kind = "blog on a subdomain"

    def build(self, size):
        self.add_stories(size // 10)
        for number in range(max(size * 3 // 10, 1)):
            host = f"{self.random.choice(prose.ENGLISH.columns[1])}{number}.{self.host}"
            front = self.add("/", self.kind, host=host)
            for path in ("/posts/1", "/posts/2"):
                front.links.append((path, self.add(path, self.kind, host=host).title))
            self.mention(f"http://{host}:PORT/", front.title)
        self.menu = [(f"http://{self.host}:PORT{path}", label) for path, label in self.menu]


class OpaqueIds(Site):
    kind = "told apart by ?id="
    parameters = ("id",)

    def story_path(self, number):
        return f"/document?id={self.random.getrandbits(128):032x}"


class StoryIds(Site):
    kind = "told apart by ?sid="
    parameters = ("sid",)

    def story_path(self, number):
        return f"/article.php?sid={4000 + number}"


class RepeatedSegments(Site):
    kind = "honestly repeated segments"

    def story_path(self, number):
        return (
            f"/us/new-york/new-york/{number}",
            f"/code/tree/main/src/main/java/main/{number}",
            f"/{2000 + number}/11/11/11/",
            f"/docs/api/v{number}/docs/api/",
            f"/law/1/1/1/{number}",
        )[number % 5]


class Notices(Site):
    """A sentence each, in a template of some hundred words."""

    kind = "short notice"

    def build(self, size):
        self.add_stories(size // 5)
        small_print = f'<div class="about">{self.text(5)}</div>'
        for number in range(max(size * 4 // 5 - 1, 1)):
            sentence = self.language.sentence.format(*map(self.random.choice, self.language.columns))
            html = f"<p>{sentence.capitalize()}</p>{small_print}"
            self.mention(
                path := f"/notices/{number}", self.add(path, self.kind, f"Notice {number}", html).title
            )
