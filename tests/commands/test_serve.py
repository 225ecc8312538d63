"""The report and the search, as Chromium shows them after a real crawl of pages with hostile titles."""

import html
import re
import socket
from contextlib import closing
from functools import partial
from signal import SIGINT
from types import SimpleNamespace
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from scrapy_forager import store as stores
from scrapy_forager.commands.web.server import Reply, WebServer
from scrapy_forager.search.learning.hits import read_hits
from support.conditions import hide_module
from support.console import assert_sound, get, start_serving
from support.crawls import Project
from support.sites import answering, moved, page, prose

TITLES = {
    "/script": "</title><script>document.title = 'taken'</script> walrus",
    "/image": '"><img src=x onerror=alert(1)> walrus',
    "/style": "</style></a></li></ol><style>body { display: none }</style> walrus",
    "/template": "{{ 7 * 7 }} {% raw %} &lt;b&gt; walrus",
    "/quote?a='\"><svg/onload=alert(1)>&b=1": "' autofocus onfocus='alert(1) walrus",
}
UNRULY = {"/long": "W" * 3000, "/reversed": "\u202egpj.exe מפה", "/accents": "Z" + "\u0301\u0316" * 60}
PLAIN = [f"/tide/{name}" for name in "abcdefghijkl"]
LOGIN = '<form action="/enter"><input name="user"><input type="password" name="word"></form>'


def article(title, path, words="walrus <b>bold</b> <script>alert(1)</script>"):
    return page(html.escape(title), text=f"{html.escape(words)} {prose(path)}")


def site():
    pages = {
        **{path: article(title, path) for path, title in (TITLES | UNRULY).items()},
        **{path: article(f"Tide table {path[-1]}", path, "The spring tide.") for path in PLAIN},
        "/login": page("Log in", text=prose("login") + LOGIN),
        "/moved": moved("/tide/a", 301),
        "/circle": moved("/circle-back"),
        "/circle-back": moved("/circle"),
        "/itself": moved("/itself"),
        "/nowhere": "<script>location = '/gone'</script>",
        "/empty": "<title>Empty</title>",
        "/busy": Reply("", 500),
    }
    pages["/quote?a=%27%22%3E%3Csvg/onload=alert(1)%3E&b=1"] = pages[list(TITLES)[-1]]
    links = [html.escape(path) for path in pages]
    copies = {f"b.test/{number}": pages[path] for number, path in enumerate(TITLES | UNRULY)}
    return (
        pages
        | copies
        | {
            "a.test/": page("Home", *links, "/private", "http://elsewhere.test/"),
            "b.test/": page("Reprints", *(path.removeprefix("b.test") for path in copies)),
            "/robots.txt": "User-agent: *\nDisallow: /private",
        }
    )


@pytest.fixture(scope="module")
def crawl(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("served"))
    with closing(project), WebServer(answering(site())) as web:
        for host in ("a.test", "b.test"):
            project.crawl(seeds=web.url(host), settings={"RETRY_ENABLED": False, "FORAGER_FORMS": True})
        project.ask("index")
        [written] = project.ask("report", "-o", "report.html")
        run, url = start_serving(project)
        yield SimpleNamespace(project=project, web=web, url=url, file=f"file://{written['report']}")
        run.kill(SIGINT).succeeded()


def counts_in(table):
    rows = table.locator("tr").all()
    return {
        row.locator("th").inner_text().split("\n")[0]: row.locator(".n").first.inner_text() for row in rows
    }


def hits(crawl):
    with closing(stores.open_for_reading(str(crawl.project.store))) as store:
        return [message["url"] for _, message in store.inbox(0, 100)]


def test_the_written_report(crawl, tab):
    tab.goto(crawl.file)

    assert counts_in(tab.get_by_role("table", name="Where the fetches went")) == {
        "Stored": "23",
        "Duplicate": "8",
        "Redirect": "4",
        "Dead": "1",
        "Junk": "1",
        "Failed": "2",
        "Other": "0",
    }
    assert counts_in(tab.get_by_role("table", name="Abnormal chains")) == {
        "Loops": "2",
        "Ends at no page": "1",
    }
    tab.get_by_text("All runs").click()
    expect(tab.get_by_role("img", name="39 addresses fetched, of which 23 stored")).to_be_visible()
    expect(tab.locator("#sites tbody tr").first).to_contain_text("Server error: 1 time")
    expect(tab.locator("#forms")).to_contain_text("/enterNever sent")
    assert sum(map(int, counts_in(tab.get_by_role("table", name="Next visit")).values())) == 23
    assert tab.locator("form").count() == 0
    assert_sound(tab)
    assert set(TITLES.values()) < set(tab.locator("#duplicates .title").all_inner_texts())
    expect(tab.locator("#fetches")).to_contain_text("Forbidden by robots.txt")


def test_searching_and_following_a_result_by_keyboard(crawl, tab):
    tab.goto(crawl.url)
    assert_sound(tab)
    # The link that skips to the content, and then those of the crawl's health.
    for key in ("Tab", "Enter", "Tab", *["Tab"] * tab.locator("#health :is(a, summary)").count()):
        tab.keyboard.press(key)
    expect(tab.get_by_label("Search the collection")).to_be_focused()
    tab.keyboard.type("walruses\n")

    expect(tab.locator(".hits > li")).to_have_count(len(TITLES | UNRULY))
    assert set(TITLES.values()) < set(tab.locator(".hits h2").all_inner_texts())
    assert set(tab.locator("mark").all_inner_texts()) == {"walrus"}
    expect(tab.locator(".hits p").first).to_contain_text("<b>bold</b> <script>alert(1)</script>")
    assert_sound(tab)
    *parts, score = map(float, counts_in(tab.locator(".hits table").first).values())
    assert sum(parts) == pytest.approx(score, abs=0.005)

    before = hits(crawl)
    tab.get_by_role("link", name="autofocus onfocus").press("Enter")
    tab.wait_for_url(lambda url: "/quote?" in url)
    assert hits(crawl) == [*before, tab.url]
    logged = read_hits(crawl.project.store / "forager.index")[-1]
    assert (logged.query, logged.url, len(logged.shown)) == ("walruses", tab.url, len(TITLES | UNRULY))
    assert "Referer" not in next(hit for hit in reversed(crawl.web.hits) if "/quote?" in hit.path).headers


def test_pages_of_results_and_odd_queries(crawl, tab):
    tab.goto(crawl.url + "search?q=spring+tide&page=x")
    titles = tab.locator(".hits h2").all_inner_texts()
    tab.get_by_role("link", name="Next").click()
    expect(tab.get_by_role("link", name="Previous")).to_be_visible()
    titles += tab.locator(".hits h2").all_inner_texts()
    # The home page has only one of the two words.
    assert [*sorted(titles[:-1]), titles[-1]] == [*(f"Tide table {path[-1]}" for path in PLAIN), "Home"]

    for query, notice in {
        TITLES["/image"] + " zzz": "These come closest",
        "雪" * 1000: "No page matches",
    }.items():
        tab.get_by_role("searchbox").fill(query)
        tab.keyboard.press("Enter")
        expect(tab.get_by_role("status")).to_contain_text(notice)
        expect(tab.get_by_role("searchbox")).to_have_value(query)
        assert_sound(tab)


def test_asking_why(crawl, tab):
    answers = {
        crawl.web.url("b.test", "/0"): "It is a copy",
        crawl.web.url("a.test", "/private").removeprefix("http://"): "Forbidden by robots.txt",
        'http://a.test/"><img src=x>': "has not come across it",
        "javascript://alert(1)": "not an http or https URL",
        crawl.web.url("a.test", "/login"): "/enter is never sent",
        crawl.web.url("a.test", "/gone"): "Not found (HTTP 404)",
    }
    tab.goto(crawl.url)
    for url, words in answers.items():
        tab.get_by_label("Why is a page here, or not?").fill(url)
        tab.keyboard.press("Enter")
        expect(tab.locator("main")).to_contain_text(words)
        assert tab.locator("img").count() == 0
    assert_sound(tab)

    tab.locator("#facts a.address").click()
    expect(tab.locator("#answer")).to_have_text("It leads on to an address where there is no page.")


def test_the_server_refuses_what_is_not_its_own(crawl):
    result, before = "/go?" + urlencode({"url": crawl.web.url("a.test", "/script")}), hits(crawl)
    answers = [
        get(crawl.url, "/go?url=http://elsewhere.test/"),
        get(crawl.url, "/go?url=%ff%00%0d%0a"),
        get(crawl.url, result, **{"Sec-Fetch-Site": "cross-site"}),
        get(crawl.url, result, "HEAD"),
        get(crawl.url, "/", "POST"),
        get(crawl.url, "/", Host="elsewhere.test"),
        get(crawl.url, "/templates/base.html"),
    ]

    assert [answer.status for answer in answers] == [404, 404, 403, 405, 405, 421, 404]
    assert not any("Location" in answer.headers or "a.test" in answer.text for answer in answers)
    assert all("default-src 'none'" in answer.headers["Content-Security-Policy"] for answer in answers)
    assert hits(crawl) == before
    assert crawl.url.startswith("http://127.0.0.1:")


def test_a_store_in_redis_is_served_and_its_index_may_come_later(crawl, project, redis_url):
    crawl.project.ask("copy", redis_url)
    settings = {"FORAGER_STORE": redis_url, "FORAGER_SEARCH_DIR": "index"}
    run, url = start_serving(project, settings=settings)

    assert "8 copies of 8 pages" in " ".join(re.sub("<.*?>", "", get(url, "/").text).split())
    assert f"Build it with: scrapy forager index --store {redis_url}" in get(url, "/search").text
    project.start("forager", "index", settings=settings).wait().succeeded()
    assert "<mark>walrus</mark>" in get(url, "/search?q=walrus").text
    run.kill(SIGINT).succeeded()


def test_without_the_extra_the_page_says_what_to_install(crawl):
    run, url = start_serving(crawl.project, prepare=partial(hide_module, "tantivy"))
    assert "pip install" in get(url, "/search?q=walrus").text
    run.kill(SIGINT).succeeded()


def test_a_port_in_use_and_a_missing_store_are_refused_at_once(crawl):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        for arguments, words in (
            ((), f"port {port}: Address already in use."),
            (("--store", "x"), "no forager"),
        ):
            run = crawl.project.start("forager", "serve", "--port", port, *arguments).wait()
            assert (run.status, words in run.log) == (1, True), run.log
