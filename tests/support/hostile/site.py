"""An ordinary site with a tree of stories. Each kind of junk is a subclass that spoils it in one way."""

from dataclasses import dataclass, field
from hashlib import sha256
from html import escape
from random import Random
from urllib.parse import parse_qsl, unquote, urlencode

from scrapy_forager.commands.web import prose
from scrapy_forager.commands.web.frames import Article, Frame
from scrapy_forager.commands.web.server import Reply

PROBE = "probe"
PASSAGE = "passage"
ROBOTS = "robots.txt"

_CHILDREN = 5


@dataclass(frozen=True)
class Truth:
    """`page` is the address of the real page that a URL gives, and `kind` is then what a second fetch is.

    Without a page, `kind` is a kind of junk, ROBOTS, or PASSAGE: worth a fetch, but need not be kept.
    """

    kind: str
    page: tuple[str, str] | None = None


@dataclass
class Page:
    kind: str
    title: str
    html: str
    links: list = field(default_factory=list)


class Visit:
    def __init__(self, host, target, port=""):
        self.host, self.target, self.port = host, target, port
        path, _, query = target.partition("?")
        self.path = unquote(path)
        self.pairs = parse_qsl(query, keep_blank_values=True)
        self.query = dict(self.pairs)

    def token(self, link, length=32):
        """Different for each link of each URL, yet the same from crawl to crawl."""
        return sha256(f"{self.host} {self.target} {link}".encode()).hexdigest()[:length]


def anchor(href, label):
    return f'<a href="{escape(href)}">{label}</a>'


def bullets(links):
    return "<ul>" + "".join(f"<li>{anchor(*link)}</li>" for link in links) + "</ul>"


def with_query(href, query):
    return href + ("&" if "?" in href else "?") + query


class Site:
    """About `size` real pages. `build` adds them, `href` spells links, and `other` answers for the rest."""

    kind = "story"
    alias = "repeated fetch"
    parameters = ()  # those that tell real pages apart; like most servers, this one ignores the others
    language = None

    def __init__(self, seed, number, size):
        self.random = Random(f"{seed} {number}")
        self.frame = Frame(number)
        self.host = self.frame.host
        self.language = self.language or self.frame.language
        self.pages = {}
        self.menu = []
        self.home = self.add("/", "home page")
        self.stories = ["/"]
        self.build(size)

    def build(self, size):
        self.add_stories(size - 1, self.kind)

    def story_path(self, number):
        return f"/stories/{number}"

    def add(self, path, kind, title=None, html=None, host=None):
        page = Page(kind, title or self.headline(), self.text() if html is None else html)
        self.pages[host or self.host, path] = page
        return page

    def page(self, path):
        return self.pages[self.host, path]

    def link(self, path):
        return path, self.page(path).title

    def add_stories(self, count, kind="story"):
        for number in range(1, max(count, 2) + 1):
            path = self.story_path(number)
            earlier = self.random.sample(self.stories, min(2, number))
            self.add(path, kind).links += map(self.link, earlier)
            self.page(self.stories[(number - 1) // _CHILDREN]).links.append(self.link(path))
            self.stories.append(path)
        self.menu += map(self.link, self.stories[1:3])

    def mention(self, href, label=None):
        """Link to something from one of the stories."""
        self.page(self.random.choice(self.stories)).links.append((href, label or self.headline()))

    def headline(self):
        return prose.headline(self.language, self.random.getrandbits(48))

    def text(self, paragraphs=None):
        return "".join(f"<p>{text}</p>" for text in prose.paragraphs(self.language, self.random)[:paragraphs])

    def address(self, visit):
        query = urlencode([(name, visit.query[name]) for name in self.parameters if name in visit.query])
        return visit.host, visit.path + (query and f"?{query}")

    def href(self, visit, href, position):
        """How a link is written. Here and in a page's HTML, `:PORT` stands for the server's port."""
        return href

    def links(self, visit, page):
        return page.links

    def respond(self, visit):
        """The truth about a request, and a function that makes its reply."""
        address = self.address(visit)
        if page := self.pages.get(address):
            return Truth(self.alias, address), lambda: self.render(
                visit, page.title, page.html, self.links(visit, page)
            )
        kind, reply = self.other(visit) or (PROBE, lambda: self.missing(visit))
        return Truth(kind), reply

    def other(self, visit):
        """A kind and a function that makes the reply, or None where the site has nothing."""

    def missing(self, visit):
        return self.render(visit, "Not found", "<p>There is no such page.</p>", status=404)

    def render(self, visit, title, html, links=(), status=200):
        spelt = [
            (escape(self.href(visit, href, position).replace(":PORT", visit.port)), label)
            for position, (href, label) in enumerate([*self.menu, *links])
        ]
        menu, links = spelt[: len(self.menu)], spelt[len(self.menu) :]
        framed = self.frame.render(Article(self.language.code, title, ["CONTENT"]), menu=menu, links=links)
        return Reply(framed.replace("<p>CONTENT</p>", html.replace(":PORT", visit.port)), status)
