"""A crawl under a login keeps its cookies secret, does nothing in the user's name, and stops when it dies."""

import gzip
from itertools import count

import pytest

from scrapy_forager.commands.web.server import Reply
from support.sites import fetched, moved, page, paths

ALWAYS_DUE = {"FORAGER_REVISIT_MIN": 0, "FORAGER_REVISIT_MAX": 0, "RETRY_ENABLED": False}
STORIES = [f"/members/story-{name}" for name in "abcdefgh"]
FORM = "<title>Log in</title><form method=post><input name=user><input type=password name=pw></form>"


def with_cookies(tmp_path, *lines, site="127.0.0.1"):
    path = tmp_path / "cookies.txt"
    path.write_text("\n".join(lines or ["127.0.0.1 FALSE / FALSE 0 sid SECRET"]).replace(" ", "\t"))
    return {"FORAGER_SITES": {site: {"cookies": str(path)}}}


def home(server):
    return f"http://127.0.0.1:{server.port}/"


def test_cookies_go_where_they_may_follow_updates_and_are_written_nowhere(project, serve, tmp_path):
    tries = count()
    site = {
        "/": Reply(
            page("Home", "/old", "http://sub.a.localhost:{port}/sub"), 200, {"Set-Cookie": "sid=SECRET2"}
        ),
        "/old": moved("/in/busy"),
        "/in/busy": lambda hit: page("Busy") if next(tries) else Reply("", 500),
        "/sub": page("Sub"),
    }
    server = serve(site)
    settings = with_cookies(
        tmp_path,
        "#HttpOnly_a.localhost FALSE / FALSE 0 sid SECRET1",
        ".a.localhost TRUE / FALSE 0 wide SECRET3",
        "a.localhost FALSE /in FALSE 0 inner SECRET4",
        "a.localhost FALSE / TRUE 0 secure SECRET5",
        site="a.localhost",
    )
    settings |= {"COOKIES_DEBUG": True, "LOG_LEVEL": "DEBUG", "HTTPCACHE_ENABLED": True}
    settings |= {
        "HTTPCACHE_IGNORE_HTTP_CODES": [500],
        "FORAGER_WARC_DIR": "warc",
        "FORAGER_CLOAKING_SAMPLE": 1,
    }
    settings["HTTPCACHE_DIR"] = str(project.directory / "cache")
    run = project.crawl(seeds=f"http://a.localhost:{server.port}/", settings=settings)
    assert paths(run.items) == ["/", "/in/busy", "/sub"]
    sent = {hit.path: sorted(said.split("; ")) for hit in server.hits if (said := hit.headers.get("Cookie"))}
    assert sent["/"] == sent["/old"] == ["sid=SECRET2", "wide=SECRET3"]  # the last for "/" is a probe
    assert sent["/in/busy"] == ["inner=SECRET4", "sid=SECRET2", "wide=SECRET3"]
    assert sent["/sub"] == ["wide=SECRET3"]
    files = [one for one in project.directory.rglob("*") if one.is_file() and one.name != "cookies.txt"]
    assert {"response_headers", "request_headers"} <= {file.name for file in files}
    for file in files:
        data = file.read_bytes()
        assert b"SECRET" not in (gzip.decompress(data) if file.suffix == ".gz" else data), file

    server.hits.clear()
    without = project.start_crawl(refresh=1).wait()
    assert (without.status, server.hits) == (1, [])
    assert "The last run had cookies for a.localhost" in without.log


def test_a_missing_file_stops_the_crawl_at_once(project, serve):
    server = serve({"/": page("Home")})
    settings = {"FORAGER_SITES": {"127.0.0.1": {"cookies": "nowhere.txt"}}}
    run = project.start_crawl(seeds=home(server), settings=settings).wait()
    assert (run.status, server.hits) == (1, [])
    assert "nowhere.txt cannot be read" in run.log
    assert "Traceback" not in run.log


LOGOUT = "/wp-login.php?action=logout&_wpnonce=0a1b2c3d4e"
HARMFUL = {LOGOUT, "/x/7", "/posts/7/delete", "/cart/add/7"}
ACTING_SITE = {
    "/robots.txt": Reply("Sitemap: http://127.0.0.1:{port}/map.xml", 200, {"Content-Type": "text/plain"}),
    "/map.xml": "<urlset xmlns='http://www.sitemaps.org/schemas/sitemap/0.9'>"
    "<url><loc>http://127.0.0.1:{port}/cart/add/7</loc></url></urlset>",
    "/": page("Home", LOGOUT, "/go", "/docs/how-to-delete-a-user")
    + '<a href="/x/7" data-confirm="Sure?">x</a>',
    "/go": moved("/posts/7/delete"),
    "/docs/how-to-delete-a-user": page("How to delete a user", "/x/7"),
} | {path: page(path) for path in HARMFUL}


@pytest.mark.parametrize("way", ["file", "seed", "cookie", "authorization", "setting"])
def test_nothing_that_acts_is_fetched(way, project, serve, tmp_path):
    server = serve(ACTING_SITE)
    settings = {
        "file": with_cookies(tmp_path),
        "cookie": {"DEFAULT_REQUEST_HEADERS": {"cookie": "sid=1"}, "COOKIES_ENABLED": False},
        "authorization": {"DEFAULT_REQUEST_HEADERS": {"Authorization": "Bearer 1"}},
        "setting": {"HTTPAUTH_USER": "ann", "HTTPAUTH_DOMAIN": "127.0.0.1"},
    }.get(way)
    run = project.crawl(
        seeds=home(server).replace("//", "//ann:pw@" if way == "seed" else "//"), settings=settings
    )
    assert HARMFUL.isdisjoint(fetched(server))
    assert paths(run.items) == ["/", "/docs/how-to-delete-a-user"]
    assert "may log out or act under the login" in run.log
    assert project.why(home(server) + LOGOUT[1:])["reason"] == "acts: it carries a form token"


def test_nor_what_a_run_without_a_login_has_stored(project, serve, tmp_path):
    server = serve(ACTING_SITE)
    project.crawl(seeds=home(server), settings=ALWAYS_DUE)
    assert set(fetched(server)) >= HARMFUL
    server.hits.clear()
    run = project.crawl(settings=ALWAYS_DUE | with_cookies(tmp_path))
    assert "/docs/how-to-delete-a-user" in fetched(server)
    assert HARMFUL.isdisjoint(fetched(server))
    assert run.items == []


class Club:
    """Its home page is public. The session ends after `lasts` stories."""

    def __init__(self, refusal, *, logout=False, lasts=1000):
        self.refusal, self.logout, self.lasts, self.forbidden = refusal, logout, lasts, ()
        self.news = ""

    def __call__(self, hit):
        is_member = "sid=SECRET" in hit.headers.get("Cookie", "") and self.lasts > 0
        links = ["/logout"] * (is_member and self.logout)
        if hit.path == "/":
            return Reply(page("Home", *STORIES, *links))
        if hit.path.startswith(("/login", "/gate")):
            return Reply(FORM)
        if hit.path not in STORIES:
            return None
        if not is_member:
            return self.refusal(hit.path)
        self.lasts -= 1
        if hit.path in self.forbidden:
            return Reply("", 403)
        return Reply(page(hit.path, *links).replace("</p>", f" {self.news}</p>", 1))


DEATHS = {
    "a redirect to the login": (lambda path: moved(f"/login?next={path}"), False),
    "a redirect to a form of another name": (lambda path: moved("/gate"), False),
    "a form in place": (lambda path: Reply(FORM), False),
    "401": (lambda path: Reply("", 401), False),
    "403": (lambda path: Reply("", 403), False),
    "404": (lambda path: Reply("", 404), True),
    "a teaser": (lambda path: Reply(page(path, text="Members read more. " * 40)), True),
}


@pytest.mark.parametrize(("refusal", "logout"), DEATHS.values(), ids=DEATHS)
def test_a_dead_session_stops_the_crawl(refusal, logout, project, serve, tmp_path):
    server = serve(club := Club(refusal, logout=logout, lasts=4))
    settings = ALWAYS_DUE | with_cookies(tmp_path)

    def stopped():
        run = project.start_crawl(seeds=home(server), settings=settings).wait()
        assert (run.status, run.stats["finish_reason"]) == (1, "login_failed"), run.log[-3000:]
        assert "does not work any more" in run.log
        assert "Traceback" not in run.log
        return run

    first = stopped()
    club.lasts = 1000
    items = first.items + project.crawl(settings=settings).items
    assert paths(items) == ["/", *STORIES]
    assert {item["change"] for item in items} == {"new"}
    club.lasts = 0
    assert stopped().items == stopped().items == []


def test_cookies_that_never_worked_stop_it_too(project, serve, tmp_path):
    server = serve(Club(lambda path: moved("/login"), lasts=0))
    run = project.start_crawl(seeds=home(server) + STORIES[0][1:], settings=with_cookies(tmp_path)).wait()
    assert (run.status, run.stats["finish_reason"], run.items) == (1, "login_failed", [])


@pytest.mark.parametrize("logout", [False, True])
def test_forbidden_pages_are_no_dead_session(logout, project, serve, tmp_path):
    server = serve(club := Club(lambda path: Reply("", 403), logout=logout))
    settings = ALWAYS_DUE | with_cookies(tmp_path)
    club.forbidden = STORIES[:2]
    assert paths(project.crawl(seeds=home(server), settings=settings).items) == ["/", *STORIES[2:]]
    club.forbidden = STORIES[-4:]
    assert paths(project.crawl(settings=settings).items) == STORIES[:2]


@pytest.mark.parametrize("death", ["a redirect to the login", "a teaser"])
def test_a_refresh_goes_on_with_fresh_cookies(death, project, serve, tmp_path):
    refusal, logout = DEATHS[death]
    server = serve(club := Club(refusal, logout=logout))
    settings = with_cookies(tmp_path)
    project.crawl(seeds=home(server), settings=settings)
    club.lasts, club.news = 3, "The club has moved to the old mill by the river."
    first = project.start_crawl(refresh=1, settings=settings).wait()
    assert first.stats["finish_reason"] == "login_failed"
    club.lasts = 1000
    items = first.items + project.crawl(settings=settings).items
    assert paths(items) == STORIES
    assert all(item["change"] == "changed" and club.news in item["text"] for item in items)
