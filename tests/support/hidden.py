"""Generated sites whose records no link leads to: only a search form does, and it cuts its lists off."""

from collections import Counter
from dataclasses import dataclass, field
from html import escape
from math import prod
from random import Random
from urllib.parse import parse_qsl, urlencode, urlsplit

from scrapy_forager.commands.web.server import Reply
from support.sites import prose

FRAME = (
    '<!doctype html><html><head><title>{title}</title>{head}</head><body><div class=top><a href="/">Home</a> '
    '<a href="/about">About</a> <a href="/help">Help</a></div><div>{form}</div><div id=main>{main}</div>'
    "<div class=bottom>Made in {time} ms</div></body></html>"
)
SORTS, VIEWS = ("new", "old", "name"), ("list", "table", "cards")
_HAN = "山水风云花草树木江河湖海日月星光春夏秋冬金银铁石红黄蓝绿城乡"
_HAN += "道路桥船车马牛羊鱼鸟诗书画琴茶酒米面医药兵法史地天文农工商学"


def made_up(random, count):
    words = dict.fromkeys(prose(random.random(), count * 3).lower().replace(".", "").split())
    return [word for word in words if len(word) > 2][:count]


def skewed(random, values, count=1, power=0.8):
    return random.choices(values, [1 / rank**power for rank in range(1, len(values) + 1)], k=count)


@dataclass
class HiddenSite:
    """Each record is a dict with a `title`, a `code` that nothing else has, and a value for each menu."""

    records: list
    menus: dict
    cap: int = 20
    page_size: int = 20
    wildcards: bool = True  # whether each menu starts with "any"
    required: tuple = ()
    box: bool = False
    linked: bool = True  # whether records have pages of their own
    blurb: str = "Search our records."
    encoding: str = "utf-8"
    empty_status: int = 200
    asked: list = field(default_factory=list)
    shown: set = field(default_factory=set)
    progress: list = field(default_factory=list)  # how many records had been shown, after each result page

    @property
    def choices(self):
        """The values of every menu. Those that only present the list have names that do not say so."""
        wild = [""] if self.wildcards else []
        return {name: wild + values for name, values in self.menus.items()} | {"o": SORTS, "v": VIEWS}

    @property
    def product(self):
        return prod(map(len, self.choices.values()))

    def found_in(self, items):
        words = {word for item in items for word in item["text"].split()}
        pages = {item["url"].rpartition("/")[2] for item in items}
        return {record["code"] for record in self.records} & (pages if self.linked else words)

    def __call__(self, hit):
        address = urlsplit(hit.path)
        asked, status = dict(parse_qsl(address.query, encoding=self.encoding)), 200
        if address.path == "/search":
            self.asked.append(asked)
            matches = self.matches(asked)
            title, main = "Search results", self._results(asked, matches)
            self.progress.append(len(self.shown))
            status = 200 if matches else self.empty_status
        elif record := next((r for r in self.records if address.path == f"/record/{r['code']}"), None):
            title, main = record["title"], f"<h1>{record['title']}</h1><p>{prose(record['code'], 40)}"
        elif address.path in ("/", "/about", "/help"):
            title, main = "Welcome", f"<p>{self.blurb if address.path == '/' else prose(address.path)}"
        else:
            return None
        head = '<link rel=canonical href="/search">' if address.path == "/search" else ""
        html = FRAME.format(title=title, head=head, form=self._form(asked), main=main, time=len(self.asked))
        return Reply(
            html.encode(self.encoding), status, {"Content-Type": f"text/html; charset={self.encoding}"}
        )

    def matches(self, asked):
        if not all(asked.get(name) for name in self.required):
            return []
        found = [
            record
            for record in self.records
            if all(asked.get(name, record[name]) == record[name] for name in self.menus)
            and ("q" not in asked or self._has(record["title"], asked["q"]))
        ]
        if asked.get("o") == "name":
            found.sort(key=lambda record: record["title"])
        return (found[::-1] if asked.get("o") == "old" else found)[: self.cap]

    def _has(self, title, words):
        return all(word in (title.split() if title.isascii() else title) for word in words.lower().split())

    def _form(self, asked):
        menus = "".join(
            f"<select name={name}>"
            + "".join(
                f'<option value="{value}"{" selected" * (asked.get(name) == value)}>{value or "Any"}'
                for value in values
            )
            + "</select>"
            for name, values in self.choices.items()
        )
        box = f'<input name=q value="{escape(asked.get("q", ""))}">' * self.box
        fields = f"<input type=hidden name=db value=main>{box}{menus}"
        return f'<form action="/search">{fields}<button>Go</button></form>'

    def _results(self, asked, matches):
        echo = escape(" ".join(value for name, value in asked.items() if name in (*self.menus, "q")))
        if not matches:
            return (
                f"<h1>Your search: {echo}</h1><p>Alas, our shelves are bare of {echo}.<p>Try something else."
            )
        number = int(asked.get("page", 1))
        shown = matches[(number - 1) * self.page_size :][: self.page_size]
        self.shown.update(record["code"] for record in shown)
        opening, row, cell, closing = {
            "table": ("<table><tr><th>Title", "<tr>{}</tr>", "<td>{}</td>", "</table>"),
            "cards": ("<div>", "<div class=card>{}</div>", "<div>{}</div>", "</div>"),
        }.get(asked.get("v"), ("<ul>", "<li>{}</li>", "<span>{}</span> ", "</ul>"))
        rows = "".join(row.format("".join(map(cell.format, self._cells(record)))) for record in shown)
        links = {f"by {sort}": {"o": sort, "page": 1} for sort in SORTS}
        links |= {"Previous": {"page": number - 1}} if number > 1 else {}
        links |= {"Next": {"page": number + 1}} if number * self.page_size < len(matches) else {}
        turns = " ".join(
            f'<a href="?{escape(urlencode(asked | change, encoding=self.encoding))}">{label}</a>'
            for label, change in links.items()
        )
        heading = f"<h1>Your search: {echo}</h1><p>{len(matches)} results</p>"
        return f"{heading}{opening}{rows}{closing}<div>{turns}</div>"

    def _cells(self, record):
        title = f'<a href="/record/{record["code"]}">{record["title"]}</a>'
        return [title if self.linked else f"{record['code']} {record['title']}", *map(record.get, self.menus)]


def jobs(size=2000, states=50, trades=20, seed=1, **options):
    """Every menu has "any", and a few values have most of the records."""
    random = Random(seed)
    words = made_up(random, 400)
    menus = {
        "state": [f"State{n}" for n in range(states)],
        "trade": [f"Trade{n}" for n in range(trades)],
        "terms": ["permanent", "contract", "seasonal", "trainee"],
    }
    records = [
        {"code": f"j{n}", "title": " ".join(random.sample(words, 3))}
        | {name: skewed(random, values)[0] for name, values in menus.items()}
        for n in range(size)
    ]
    return HiddenSite(records, menus, **{"cap": 30, "page_size": 15} | options)


def flights(size=1200, airports=30, seed=2, **options):
    """Both ends must be chosen, most pairs have no flights, and a flight has no page of its own."""
    random = Random(seed)
    places = [f"Port{n}" for n in range(airports)]
    routes = [(start, end) for start in places for end in places if start != end and random.random() < 0.15]
    menus = {"from": places, "to": places, "day": ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]}
    records = [
        {"code": f"FL{n}", "title": f"departs {random.randrange(24)}:{random.randrange(60):02}"}
        | dict(zip(menus, (*route, random.choice(menus["day"])), strict=True))
        for n, route in enumerate(skewed(random, routes, size, 0.6))
    ]
    defaults = {"cap": 15, "page_size": 15, "required": ("from", "to"), "linked": False}
    return HiddenSite(records, menus, **defaults | options)


def library(size=2000, seed=3, chinese=False, **options):
    """A text box that must be filled. Only a few of its page's words are in any title."""
    random = Random(seed)
    pairs = [first + second for first in _HAN for second in _HAN]
    words = random.sample(pairs, size // 2) if chinese else made_up(random, size // 2)
    random.shuffle(words)
    space = "" if chinese else " "
    titles = (space.join(skewed(random, words, random.randint(3, 6), 1.0)) for _ in range(size))
    records = [{"code": f"b{n}", "title": title} for n, title in enumerate(titles)]
    blurb = "欢迎使用馆藏目录，例如：" if chinese else "Welcome to the catalogue. Readers often look for "
    blurb += ", ".join(words[20:23])
    defaults = {
        "box": True,
        "required": ("q",),
        "blurb": blurb,
        "encoding": "gb18030" if chinese else "utf-8",
    }
    return HiddenSite(records, {}, **defaults | options)


def seed_words(site, skip=30):
    """Words of middling frequency, as someone who knows the subject would give."""
    titles = [record["title"] for record in site.records]
    words = Counter(
        word
        for title in titles
        for word in (
            title.split() if title.isascii() else [title[at : at + 2] for at in range(0, len(title), 2)]
        )
    )
    return [word for word, _ in words.most_common(skip + 5)[skip:]]
