"""Real crawls of sites whose records are behind search forms."""

import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from random import Random
from re import search

import pytest

from scrapy_forager.commands.web.server import Reply
from support import hidden
from support.sites import answering, fetched, moved, page, prose

FORMS = {"FORAGER_FORMS": True}


def by_host(sites):
    return lambda hit: sites[hit.host](hit)


def seeds(server, hosts):
    return ",".join(server.url(host) for host in hosts)


def repeats(site):
    return len(site.asked) - len({str(sorted(asked.items())) for asked in site.asked})


def test_records_behind_menus_and_boxes(serve, project):
    sites = {
        "jobs.test": hidden.jobs(50, 10, 8, cap=8, page_size=5),
        "flights.test": hidden.flights(60, 8, cap=8, empty_status=404),
        "books.test": hidden.library(46, cap=10),
        "shu.test": hidden.library(16, cap=8, chinese=True, linked=False, blurb="欢迎"),
    }
    server = serve(by_host(sites))
    words = hidden.seed_words(sites["shu.test"], skip=0)
    settings = FORMS | {"FORAGER_SITES": {"shu.test": {"form_words": words}}}
    run = project.crawl(seeds=seeds(server, sites), settings=settings)

    stored = project.ask("pages")
    for host, site in sites.items():
        found = site.found_in([item for item in stored if host in item["url"]])
        assert found == site.shown, host
        assert len(found) >= (0.9 if site.box else 0.95) * len(site.records), host
        assert site.box or len(site.asked) < 0.05 * site.product, host
        assert sum(asked["o"] != "new" or asked["v"] != "list" for asked in site.asked) <= 8, host
        assert all(asked["db"] == "main" for asked in site.asked)
        assert repeats(site) == 0, host
    assert set(words) <= {asked.get("q") for asked in sites["shu.test"].asked}
    assert sum("Alas" in item["text"] for item in stored if "books.test" in item["url"]) == 1
    assert run.stats["forager/forms/explored"] == len(sites)

    forms = {form["action"]: form for form in project.ask("status")[0]["forms"]}
    jobs = forms[server.url("jobs.test", "/search")]
    assert (jobs["state"], jobs["presentation"]) == ("finished", ["o", "v"])
    assert (jobs["pages"], jobs["records"]) == (len(sites["jobs.test"].asked), len(sites["jobs.test"].shown))
    assert ["state", "terms"] in [template["inputs"] for template in jobs["templates"]]
    assert project.why(server.url("jobs.test", "/about"))["forms"] == [jobs]
    assert "from + to (exhausted)" in project.start("forager", "status").wait().succeeded().out


MENU = "<select name=kind><option>a<option>b</select>"
UNSENT = {
    "/login": ("", "<input name=user><input type=password name=p>", "password"),
    "/files": ("", f"{MENU}<input type=file name=f>", "upload"),
    "/posted": ("method=POST", "<input name=q><button>Search</button>", "not-get"),
    "/news": ("", "<input name=email><button>Go</button>", "personal-data"),
    "/a": ("", f"{MENU}<button>Place order</button>", "acts"),
    "/b": ("", f"{MENU}<input type=hidden name=action value=delete>", "acts"),
    "/c": ("", f"{MENU}<input type=submit value=投票>", "acts"),
    "/d": ("", "<label>手机号<input name=n></label><button>查询</button>", "personal-data"),
    "/e": ("", f"{MENU}<button>Tilaa</button>", "not-a-search"),
}


def test_what_is_never_sent(serve, project):
    search_box = "<input name=q><button>Search</button></form>"
    forms = "".join(
        f'<form action="{path}" {how}>{fields}</form>' for path, (how, fields, _) in UNSENT.items()
    )
    forms += f'<form action="/private">{search_box}<form action="http://other.test:{{port}}/s">{search_box}'
    site = {
        "/robots.txt": Reply("User-agent: *\nDisallow: /private", headers={"Content-Type": "text/plain"}),
        "/": page("home", text=prose("home") + forms),
        "/polite": page(
            "polite", head="<meta name=robots content=nofollow>", text=f"<form action=/f>{search_box}"
        ),
    }
    server = serve(site)
    project.crawl(seeds=f"{server.url('a.test')},{server.url('a.test', '/polite')}", settings=FORMS)

    assert [
        path for path in fetched(server) if "?" in path or path in (*UNSENT, "/private", "/s", "/f")
    ] == []
    forms = project.why(server.url("a.test"))["forms"]
    reasons = [(form["excluded"] or form["state"]).partition(":")[0] for form in forms]
    assert reasons == [*(code for _, _, code in UNSENT.values()), "robots", "out-of-scope"]


def test_forms_are_left_alone_by_default(serve, project):
    site = hidden.jobs(10)
    project.crawl(seeds=serve(site).url("jobs.test"))
    assert site.asked == []


def test_a_kill_and_a_budget_lose_nothing(serve, project):
    site = hidden.jobs(60, 8, 6, cap=12, page_size=6, linked=False)
    seed = serve(site).url("jobs.test")
    project.crawl(seeds=seed, settings=FORMS | {"FORAGER_FORMS_BUDGET": 20})
    assert len(site.asked) == 20
    assert project.why(seed)["forms"][0]["state"].startswith("over-budget")

    project.start_crawl(settings=FORMS).until(lambda: len(site.asked) > 30).kill()
    project.crawl(settings=FORMS)
    assert len(site.found_in(project.ask("pages"))) >= 57
    assert repeats(site) <= 20  # no more than the round that was under way
    assert project.why(seed)["forms"][0]["state"] == "finished"


def test_an_action_on_another_host_that_redirects(serve, project):
    """Each copy of the form has its own token. Some answers are redirects, and paging never ends."""
    form = '<form action="http://find.a.test:{port}/s"><input type=hidden name=t value=%s>'
    form += "<select name=c>%s</select></form>"
    options = "<option value=''>All" + "".join(f"<option>{name}" for name in ("many", "one", "none"))
    pages = {
        f"/{n}": page(f"page {n}", f"/{n + 1}", text=prose(n) + form % (f"x{n}9f3k", options))
        for n in range(6)
    }
    pages |= {f"/r/{n}": page(f"record {n}") for n in range(5)}
    pages |= {"/s?t=x09f3k&c=many": moved("/s/?c=many"), "/s?t=x09f3k&c=one": moved("/r/4")}
    pages |= {"/s?t=x09f3k&c=none": moved("http://a.test:{port}/0")}

    def answer(hit):
        if not hit.path.startswith("/s/?c=many"):
            return answering(pages)(hit)
        number = int(hit.path.partition("&page=")[2] or 1)
        rows = "".join(f'<li><a href="/r/{n}">Record {n}</a>' for n in ((0, 1) if number == 1 else (2, 3)))
        return Reply(f'<title>Results</title><ul>{rows}</ul><a href="?c=many&page={number + 1}">Next</a>')

    server = serve(answer)
    run = project.crawl(seeds=server.url("a.test", "/0"), settings=FORMS)
    assert sum("/r/" in item["url"] for item in run.items) == 5
    assert sum(path.startswith("/s") for path in fetched(server)) == 4 + 3
    assert project.why(server.url("find.a.test", "/s/?c=many&page=4"))["reason"].startswith("past-the-end")


def test_records_outside_the_main_text_are_stored(serve, project):
    """The pages are also near-duplicates of each other."""
    form = "<form action=/s><select name=c><option value=''>All<option>a<option>b</select></form>"
    pages = {"/": page("home", text=prose("home") + form)}
    for value in ("", "a", "b"):
        table = f"<div class=related><table><tr><td>Part<td>no-{value}7</table></div>"
        pages[f"/s?c={value}"] = page("Parts").replace("</main>", f"</main>{table}")
    items = project.crawl(seeds=serve(pages).url("a.test"), settings=FORMS).items
    assert {"no-7", "no-a7", "no-b7"} <= {word for item in items for word in item["text"].split()}


def test_two_workers_on_redis(serve, project, redis_url):
    site = hidden.flights(20, 6, cap=8, required=())

    def answer(hit):
        """The form stands on one host, and is sent to another."""
        if hit.host == "find.a.test":
            return site(hit)
        action = server.url("find.a.test", "/search").encode()
        return Reply(site(hit).body.replace(b"/search", action)) if hit.path == "/" else None

    server = serve(answer)
    settings = FORMS | {"FORAGER_STORE": redis_url}
    for run in [project.start_crawl(seeds=seeds(server, ["a.test"]), settings=settings) for _ in range(2)]:
        run.wait().succeeded()
    assert len(site.found_in(project.ask("pages", "--store", redis_url))) >= 19
    assert repeats(site) == 0
    assert project.ask("status", "--store", redis_url)[0]["forms"][0]["state"] == "finished"


@pytest.fixture
def datasette(tmp_path):
    """The address of a table of 20 books with full-text search, three to a page."""
    random = Random(5)
    words = hidden.made_up(random, 14)
    with closing(sqlite3.connect(tmp_path / "library.db")) as database, database:
        database.execute("create table books (id integer primary key, title text)")
        database.executemany(
            "insert into books values (null, ?)", [[" ".join(random.sample(words, 2))] for _ in range(20)]
        )
        database.execute("create virtual table books_fts using fts5(title, content=[books])")
        database.execute("insert into books_fts(books_fts) values ('rebuild')")
    command = [sys.executable, "-m", "datasette", "library.db", "--host", "127.0.0.1", "--port", "0"]
    for name, value in {"default_page_size": "3", "suggest_facets": "off"}.items():
        command += ["--setting", name, value]
    log = tmp_path / "datasette.log"
    with log.open("w") as out, subprocess.Popen(command, cwd=tmp_path, stdout=out, stderr=out) as server:
        try:
            deadline = time.monotonic() + 60
            while not (address := search(r"http://127\.0\.0\.1:\d+", log.read_text())):
                assert server.poll() is None, log.read_text()
                assert time.monotonic() < deadline
                time.sleep(0.05)
            yield f"{address[0]}/library/books"
        finally:
            server.kill()


def test_datasette(datasette, project):
    """With its paging denied, links lead to the first three rows alone. Its column filters only cost time."""
    run = project.crawl(
        seeds=datasette, scope="prefix", deny=r"_next=|_filter_(column|value)=\w|\.json|\.csv", settings=FORMS
    )
    assert sum(bool(search(r"/books/\d+$", item["url"])) for item in run.items) >= 19
    form = project.why(datasette)["forms"][0]
    assert max(form["templates"], key=lambda template: template["records"])["inputs"] == ["_search"]
    assert form["state"] == "finished"
