"""The screens of a URL, of changes and of seeds, and the actions, after two real crawls of a small site."""

import asyncio
import csv
import html
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from io import StringIO
from signal import SIGINT
from types import SimpleNamespace
from urllib.parse import parse_qs, urlencode, urlsplit

import pytest
from aiohttp.test_utils import TestClient, TestServer
from playwright.sync_api import expect

from scrapy_forager import Collection
from scrapy_forager import store as stores
from scrapy_forager.commands.report.live_store import LiveStore
from scrapy_forager.commands.report.webapp import application
from scrapy_forager.commands.web.server import Reply, WebServer
from support.console import assert_sound, get, start_serving
from support.crawls import Project
from support.sites import answering, moved, page, prose

MARKUP = '"></title></textarea><img src=http://x.test/i onerror=alert(1)><script>alert(1)</script>'
TEXT = html.escape(f"walrus {MARKUP} ![i](http://x.test/i) [j](javascript:alert(1)) \u202e")
HOSTILE = "/q?a=%27%22%3E%3Csvg/onload=alert(1)%3E%E2%80%AE"
SNOW = "/%E9%9B%AA"
FORM = {"Content-Type": "application/x-www-form-urlencoded"}
# A checkbox is tapped by its label.
SMALL_TARGETS = """[...document.querySelectorAll('a, button, select, textarea, summary, input')]
    .map(one => one.type === 'checkbox' ? one.labels[0] : one)
    .filter(one => { const box = one.getBoundingClientRect();
                     return box.width && Math.min(box.width, box.height) < 43.9 })
    .map(one => one.outerHTML.slice(0, 120))"""


def site(price):
    link = f'<a href="{HOSTILE}">{html.escape(MARKUP)}</a> <a href="/gone">{html.escape(MARKUP)}</a>'
    pages = {
        "/prices": page("Prices", text=f"{prose('a')} A ticket costs {price} euros. {prose('b')}"),
        HOSTILE: page(html.escape(MARKUP), text=f"{TEXT} {price} {link} {prose('hostile')}"),
        SNOW: page("Snow", "/prices"),
        "/original": page("Original"),
        "/reprint": page("Original"),
        "/personal": page("Personal"),
        "/to-nothing": moved("/gone", 301),
        "/circle": moved("/circle-back"),
        "/circle-back": moved("/circle"),
    }
    return pages | {
        "/": page("Home", *pages, "/private", text=f"{prose('home')} {link}"),
        "/robots.txt": "User-agent: *\nDisallow: /priv",
    }


@pytest.fixture(scope="module")
def crawl(tmp_path_factory):
    project, pages = Project(tmp_path_factory.mktemp("console")), site("12.50")
    with closing(project), WebServer(answering(pages)) as web:
        project.crawl(seeds=web.url("a.test"))
        pages.update(site("13.75"))
        project.crawl(refresh=1)
        project.ask("index")
        run, url = start_serving(project)
        with Collection(project.store) as collection:
            yield SimpleNamespace(
                project=project,
                collection=collection,
                url=url,
                at=lambda path: web.url("a.test", path),
                screen=lambda path: "why?" + urlencode({"url": web.url("a.test", path)}),
            )
        run.kill(SIGINT).succeeded()


def inbox(crawl):
    with closing(stores.open_for_reading(str(crawl.project.store))) as store:
        return [message for _, message in store.inbox(0, 100)]


def token_of(base):
    return re.search('name="token" value="(.*?)"', get(base, "/seeds").text)[1]


def test_a_blocked_page_shows_the_rule_and_no_visit(crawl, tab):
    tab.goto(crawl.url + crawl.screen("/private"))
    expect(tab.locator("#verdict code")).to_have_text("Disallow: /priv")
    expect(tab.locator("#verdict")).to_contain_text("It has never been requested.")
    assert tab.locator("#visits").count() == 0


def test_a_redirect_shows_its_chain_and_its_end(crawl, tab):
    for path, verdict, chain, end in (
        ("/to-nothing", "where there is no page", ["/to-nothing", "/gone"], "Not found (HTTP 404)"),
        ("/circle", "in a circle", ["/circle", "/circle-back", "/circle"], "Redirects in a circle"),
    ):
        tab.goto(crawl.url + crawl.screen(path))
        expect(tab.locator("#answer")).to_contain_text(verdict)
        expect(tab.locator(".chain .address")).to_have_text(list(map(crawl.at, chain)))
        expect(tab.locator(".chain small").last).to_have_text(end)


def test_an_unknown_address_offers_near_ones(crawl, tab):
    tab.goto(crawl.url + crawl.screen("/price"))
    tab.locator("#near").get_by_role("link", name="/prices").click()
    expect(tab.locator("#links-in")).to_contain_text(crawl.at("/雪"))


def test_a_changed_number_stands_out_and_the_earlier_text_can_be_read(crawl, tab):
    tab.goto(crawl.url + "changes")
    tab.get_by_label("Kind").select_option("changed")
    tab.get_by_role("button", name="Filter").click()
    expect(tab.locator(".events > li")).to_have_count(2)
    expect(tab.locator(".events > li", has_text="/prices").locator("mark")).to_have_text(["12.50", "13.75"])
    tab.get_by_role("link", name="/prices").click()
    tab.locator("#version-1 > a").click()
    expect(tab.locator("#content")).to_contain_text("A ticket costs 12.50 euros.")

    rows = list(csv.DictReader(StringIO(get(crawl.url, "/changes?kind=changed&format=csv").text)))
    assert ["13.75" in row["diff"] for row in rows] == [True, True]
    older = get(crawl.url, "/changes?" + urlencode({"kind": "changed", "before": rows[0]["\ufeffat"]})).text
    assert older.count("<del>") == 1
    assert "is not a time" in get(crawl.url, "/changes?before=then").text


def test_links_lead_to_every_stored_text_and_each_screen_is_sound_under_a_prefix(crawl, tab):
    def proxy(hit):
        answer = get(crawl.url, hit.path.removeprefix("/under"))
        return Reply(answer.text, answer.status) if hit.path.startswith("/under/") else None

    texts, checked = {}, set()
    with WebServer(proxy) as front:
        base = front.url("127.0.0.1", "/under/")
        queue = [base, base + "search?q=walrus"]
        for url in queue:
            assert tab.goto(url).ok, url
            parts = urlsplit(url)
            asked = parse_qs(parts.query)
            if parts.path == "/under/why" and set(asked) == {"url"} and tab.locator(".content").count():
                texts[asked["url"][0]] = tab.locator(".content").inner_text()
            assert_sound(tab)
            tab.set_viewport_size({"width": 375, "height": 700})
            assert tab.evaluate(SMALL_TARGETS) == [], url
            links = "[...document.querySelectorAll('a:not([rel~=nofollow])')].map(a => a.href.split('#')[0])"
            for link in tab.evaluate(links):
                assert link.startswith(base)
                # Each URL's screen, and one of each other kind, for the hostile page and for any other.
                path, names = urlsplit(link).path, tuple(sorted(parse_qs(urlsplit(link).query)))
                kind = link if path == "/under/why" else (path, names, "onload" in link)
                if kind not in checked and "format" not in names and path != "/under/go":
                    checked.add(kind)
                    queue.append(link)

    stored = list(crawl.collection.pages())
    assert {one.url for one in stored} == set(texts)
    assert all(one.text[-100:] in texts[one.url] for one in stored)
    assert MARKUP in texts[crawl.at(HOSTILE)]
    screens = {urlsplit(url).path.removeprefix("/under/") for url in queue}
    assert screens >= {"changes", "seeds", "forget", "urls", "links", "broken", "duplicates", "sites"}


def test_seeds_are_added_imported_prioritised_exported_and_removed(crawl, tab):
    tab.goto(crawl.url + "seeds")
    for typed, kept, error in (
        ("b.test\nhttp://ada:secret@c.test/", "b.test\nhttp://c.test/\n", "Line 2 of the list has a login"),
        (f"b.test 7\n{MARKUP[:23]}", f"b.test 7\n{MARKUP[:23]}\n", "Line 2 of the list"),
    ):
        tab.get_by_label("Add addresses").fill(typed)
        tab.get_by_role("button", name="Add").click()
        expect(tab.locator("main [role=alert]")).to_contain_text(error)
        expect(tab.get_by_label("Add addresses")).to_have_value(kept)
        assert "secret" not in tab.content()
    tab.get_by_label("Add addresses").fill("b.test 7")
    tab.get_by_role("button", name="Add").click()
    expect(tab.get_by_role("status")).to_contain_text("1 added, 0 changed, 0 unchanged. The next run")
    expect(tab.locator("tbody tr").first).to_contain_text("Not yet taken up")

    sheet = "URL;Login;Notes\n" + "".join(f"c.test/{n};$SITE_LOGIN;x\n" for n in range(60))
    tab.get_by_label("Import a sheet").set_input_files(
        {"name": "my sites.csv", "mimeType": "text/csv", "buffer": sheet.encode()}
    )
    tab.get_by_role("button", name="Import", exact=True).click()
    for words in ("60 added", "'Notes' in my sites.csv", "$SITE_LOGIN will be sent to http://c.test"):
        expect(tab.get_by_role("status")).to_contain_text(words)
    tab.get_by_role("link", name="Next").click()
    expect(tab.locator("tbody tr")).to_have_count(12)
    row = tab.locator("tr", has_text="c.test/59")
    row.get_by_role("combobox").select_option("9")
    row.get_by_role("button", name="Set").click()
    expect(tab.get_by_role("status")).to_contain_text("is now 9")
    tab.locator("tr", has_text="c.test/58").get_by_role("button", name="Remove").click()
    expect(tab.locator("tbody tr")).to_have_count(11)

    crawl.project.ask("seeds", "export", "seeds.csv")
    exported = get(crawl.url, "/seeds?format=csv").text
    assert exported.encode() == (crawl.project.directory / "seeds.csv").read_bytes()
    assert '"http://c.test/59",9,"site","$SITE_LOGIN"' in exported


def test_a_page_is_checked_again_forgotten_and_let_in_again(crawl, tab):
    url = crawl.at("/personal")
    tab.goto(crawl.url + crawl.screen("/personal"))
    tab.get_by_role("button", name="Check again").click()
    expect(tab.get_by_role("status")).to_have_text("The next run will fetch it.")
    assert inbox(crawl)[-1] == {"kind": "fetch", "url": url}

    tab.get_by_role("link", name="Forget").click()
    expect(tab.locator("main")).to_contain_text("copies and backups of the store")
    # While the store is held as by a crawl, the work cannot end.
    with closing(stores.open_for_crawl(str(crawl.project.store), "forager", {})):
        tab.get_by_role("button", name="Erase it").click()
        expect(tab.get_by_role("status")).to_contain_text("under way")
        assert "Personal" in get(crawl.url, "/" + crawl.screen("/personal")).text
        tab.locator("a.address").focus()
    expect(tab.get_by_role("status")).to_contain_text("Stored pages erased: 1.")
    assert crawl.collection.page(url) is None

    tab.keyboard.press("Enter")
    expect(tab.locator("#answer")).to_have_text("It has been forgotten.")
    tab.get_by_role("button", name="Let it in again").click()
    expect(tab.get_by_role("status")).to_contain_text("URLs let in again: 1.")


def test_a_refresh_keeps_the_readers_place_and_says_when_it_fails(crawl, tab):
    answers = ['<p>New</p><details id="d"><summary>2</summary></details>']
    tab.clock.install()
    tab.route("**/part", lambda route: route.fulfill(body=answers.pop()) if answers else route.abort())
    tab.goto(crawl.url + "changes")
    part = '<div id="part" data-refresh="part"><details id="d"><summary>1</summary></details></div>'
    tab.evaluate("part => document.querySelector('main').innerHTML = part", part)
    tab.locator("summary").press("Enter")
    tab.clock.fast_forward(3000)
    expect(tab.locator("details[open] summary:focus")).to_have_text("2")
    expect(tab.locator("#out-of-date")).to_be_hidden()
    tab.clock.fast_forward(3000)
    expect(tab.locator("#out-of-date")).to_be_visible()


def test_a_post_from_another_origin_changes_nothing(crawl, tab, serve):
    before, fields = inbox(crawl), {"url": crawl.at("/prices"), "action": "add", "addresses": "d.test"}
    signed = fields | {"token": token_of(crawl.url)}
    inputs = "".join(f'<input name="{name}" value="{value}">' for name, value in signed.items())
    for route in ("seeds", "check", "forget"):
        other = serve({"/": f'<form method="post" action="{crawl.url}{route}">{inputs}<button>Go</button>'})
        tab.goto(other.url("127.0.0.1"))
        tab.get_by_role("button").click()
        expect(tab.get_by_role("heading")).to_have_text("Nothing was done")
        for sent, headers in (
            (fields, {"Sec-Fetch-Site": "same-origin"}),
            (fields | {"token": "é"}, {"Origin": "null"}),
            (signed, {"Origin": "http://127.0.0.1:1"}),
        ):
            assert get(crawl.url, f"/{route}", "POST", urlencode(sent), **FORM, **headers).status == 403
    assert inbox(crawl) == before


def test_beyond_loopback_there_are_neither_routes_nor_buttons(crawl):
    async def answers(store):
        async with TestClient(TestServer(application(store, (), with_actions=False))) as client:
            posts = [(await client.post(path)).status for path in ("/seeds", "/check", "/forget")]
            return posts, [
                await (await client.get(path)).text() for path in ("/seeds?q=a.test", crawl.screen("/"))
            ]

    # Playwright has this thread's event loop.
    with closing(LiveStore(str(crawl.project.store), None, {})) as store, ThreadPoolExecutor() as pool:
        posts, screens = pool.submit(asyncio.run, answers(store)).result()
    assert posts == [405, 404, 404]
    assert all(crawl.at("/") in text and 'method="post"' not in text for text in screens)


def test_on_redis(crawl, project, redis_url, tab):
    crawl.project.ask("copy", redis_url)
    run, url = start_serving(project, settings={"FORAGER_STORE": redis_url, "FORAGER_SEARCH_DIR": "index"})
    tab.goto(url + "changes?kind=changed")
    tab.get_by_role("link", name="/prices").click()
    expect(tab.locator("#content")).to_contain_text("13.75")
    expect(tab.locator("#links-in tbody tr")).to_have_count(2)
    tab.get_by_role("link", name="Forget").click()
    tab.get_by_role("button", name="Erase it").click()
    expect(tab.get_by_role("status")).to_contain_text("Stored pages erased: 1.")
    tab.get_by_role("link", name="Seeds").click()
    tab.get_by_label("Add addresses").fill("e.test")
    tab.get_by_role("button", name="Add").click()
    expect(tab.get_by_role("status")).to_contain_text("1 added")
    run.kill(SIGINT).succeeded()
