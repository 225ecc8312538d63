"""Sites with a few dead, thin, cheating or monstrous pages among their stories."""

import gzip
import re
from functools import cache
from html import escape

from scrapy_forager.commands.web import prose
from scrapy_forager.commands.web.server import Reply
from support.hostile.site import Site, anchor, bullets

_KEYWORDS = ("cheap loans", "best casino", "casino bonus", "payday loans", "cheap pills", "online casino")


class DeadLinks(Site):
    """Some links lead to stories that are gone, and every missing page is answered in the same way."""

    junk = "dead: 404"
    kind = "story beside dead pages"

    def build(self, size):
        super().build(size)
        self._dead = {self.story_path(len(self.stories) + number) for number in range(max(size // 10, 1))}
        for path in sorted(self._dead):
            self.mention(path)

    def other(self, visit):
        return (self.junk, lambda: self.missing(visit)) if self.address(visit)[1] in self._dead else None


class Soft404(DeadLinks):
    junk = "dead: soft 404"
    language = prose.ENGLISH
    notice = ("Oops", "We looked everywhere for {url}, but it is not here. Try one of our latest stories.")

    def missing(self, visit):
        title, text = self.notice
        html = f"<p>{text.format(url=escape(visit.target), token=visit.token(0, 12))}</p>"
        start = int(visit.token(0), 16) % len(self.stories)
        return self.render(visit, title, html, map(self.link, self.stories[start : start + 3]))


class RussianSoft404(Soft404):
    language = prose.RUSSIAN
    notice = ("Ошибка", "Материал по адресу {url} удалён или никогда не существовал. Код запроса: {token}.")
    parameters = ("id",)

    def story_path(self, number):
        return f"/news.php?id={number}"

    def missing(self, visit):
        # Only the script is forgiving: the server itself knows a missing file.
        return super().missing(visit) if visit.path == "/news.php" else Site.missing(self, visit)


class ChineseSoft404(Soft404):
    language = prose.CHINESE
    notice = ("温馨提示", "很抱歉，您访问的内容已被删除或暂时不可用，请返回首页继续浏览。")


class JapaneseSoft404(Soft404):
    language = prose.JAPANESE
    notice = ("お知らせ", "お探しのページ（{url}）は、移動または削除された可能性があります。")


class DeadToHome(DeadLinks):
    junk = "dead: redirect to the home page"

    def missing(self, visit):
        return Reply(status=301, headers={"Location": "/"})


class DeadToError(DeadLinks):
    junk = "dead: redirect to an error page"

    def missing(self, visit):
        return Reply(
            status=302, headers={"Location": f"/oops.aspx?aspxerrorpath={visit.target.split('?')[0]}"}
        )

    def other(self, visit):
        if visit.path != "/oops.aspx":
            return super().other(visit)
        html = "<p>Die gewünschte Seite ist leider nicht mehr verfügbar. Bitte nutzen Sie die Suche.</p>"
        return self.junk, lambda: self.render(visit, "Hoppla", html)


class Spoilt(Site):
    """Junk at addresses like those of the stories. `spoil` gives a kind and a function of the visit."""

    kind = "story beside thin or cheating pages"
    language = prose.ENGLISH

    def build(self, size):
        super().build(size)
        self._junk = {}
        for number in range(max(size // 3, 4)):
            path = self.story_path(len(self.stories) + number)
            self._junk[path] = self.spoil(number)
            self.mention(path)

    def other(self, visit):
        if visit.host != self.host or visit.path not in self._junk:
            return None
        kind, make = self._junk[visit.path]
        return kind, lambda: make(visit)


class Thin(Spoilt):
    def spoil(self, number):
        title = self.headline()
        shell = (
            f'<!DOCTYPE html><html><head><title>{title}</title><script defer src="/app.{number}.js"></script>'
            '</head><body><noscript>You need to enable JavaScript to run this app.</noscript><div id="root">'
            f'</div><script>window.__STATE__ = {{"story": {number}}};</script></body></html>'
        )
        return (
            ("thin: empty", lambda visit: Reply("")),
            ("thin: script-only shell", lambda visit: Reply(shell)),
            ("thin: empty", lambda visit: self.render(visit, "", "")),
            ("thin: script-only shell", lambda visit: Reply(shell.replace("root", "app"))),
        )[number % 4]


class Cheating(Spoilt):
    def spoil(self, number):
        title, random = self.headline(), self.random
        if number % 2:
            style = (
                "display:none",
                "position:absolute;left:-9999px",
                "font-size:0",
                "color:#fff;background:#fff",
            )
            words = " ".join(random.choices(_KEYWORDS, k=60))
            html = f'{self.text(1)}<div style="{style[number // 2 % 4]}">{words}{self.text(4)}</div>'
            return "cheating: hidden text", lambda visit: self.render(visit, title, html)
        keyword = random.choice(_KEYWORDS)
        if number % 4:
            html = re.sub(" ", lambda _: f" {keyword} " if random.random() < 0.35 else " ", self.text(4))
        else:
            html = f"{self.text(1)}<p>{', '.join(random.choices(_KEYWORDS, k=200))}</p>"
        return "cheating: keyword stuffing", lambda visit: self.render(visit, keyword.title(), html)


class LinkFarm(Site):
    """Subdomains that all link to each other, and to many domains outside the crawl."""

    def build(self, size):
        super().build(size)
        hosts = [f"partner{number}.{self.host}" for number in range(max(size // 3, 3))]
        self._farm = {}
        for host in hosts:
            clients = [f"offer{number}.test" for number in self.random.sample(range(400), 150)]
            links = [(f"http://{other}:PORT/", self.random.choice(_KEYWORDS)) for other in hosts + clients]
            self._farm[host] = f"<html><title>Useful links</title><body>{bullets(links)}</body></html>"
        self.mention(f"http://{hosts[0]}:PORT/", "Our partners")

    def other(self, visit):
        if visit.host not in self._farm or visit.path != "/":
            return None
        return "cheating: link farm", lambda: Reply(self._farm[visit.host].replace(":PORT", visit.port))


@cache
def _oversized():
    return Reply(b"<html><body>" + b"<p>More of the same, and more.</p>\n" * 2**20)


@cache
def _bomb():
    # Members of a gzip file follow each other, so half a gibibyte costs next to nothing to make.
    body = gzip.compress(b"<html><body><p>") + gzip.compress(b" " * 2**22) * 128
    return Reply(body, headers={"Content-Encoding": "gzip"})


@cache
def _nested():
    return Reply("<html><body>" + "<div>" * 100_000 + "The bottom." + "</div>" * 100_000)


@cache
def _too_many_links():
    return Reply("<html><body>" + "".join(anchor(f"/tag/{number}", number) for number in range(120_000)))


class Monsters(Site):
    kind = "story beside monstrous pages"
    _MONSTERS = {
        "/dump": ("limit: oversized body", _oversized),
        "/packed": ("limit: compression bomb", _bomb),
        "/thread": ("limit: deep nesting", _nested),
        "/tags": ("limit: too many links", _too_many_links),
    }

    def build(self, size):
        super().build(size)
        for path in (*self._MONSTERS, f"/state/{'a1' * 5000}", f"/state/?view={'b2' * 20_000}"):
            self.mention(path)

    def other(self, visit):
        if visit.path.startswith("/state/"):
            return "limit: overlong URL", lambda: Reply(status=414)
        if re.fullmatch(r"/tag/\d+", visit.path):
            html = "<p>No story has this tag.</p>"
            return "limit: too many links", lambda: self.render(visit, f"Tag {visit.path[5:]}", html)
        return self._MONSTERS.get(visit.path)
