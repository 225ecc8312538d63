"""The lists behind the overview's counts, after a real crawl: on SQLite, and on Redis with two workers."""

import csv
import re
from contextlib import ExitStack, closing
from io import StringIO
from signal import SIGINT
from types import SimpleNamespace
from urllib.parse import quote, urlsplit

import pytest
from lxml.html import fromstring

from scrapy_forager.commands.web.server import WebServer
from support.console import assert_sound, get, start_serving
from support.crawls import Project
from support.polite import seeds
from support.redis_server import RedisServer
from support.sites import answering, moved, page, prose

DEAD = [f"/gone-{letter}" for letter in "abcdefghijklmn"]
POSTS = [f"/post-{letter}" for letter in "abcdefghijkl"]
COPIES = [f"/reprint-{letter}" for letter in "abcdefghijkl"]
PRIVATE = [f"/private/{number}" for number in range(110)]
# The target, the source and the words of each broken link.
BROKEN = {
    *((DEAD[0], post, f"<b>from {post}") for post in POSTS),
    *((dead, post, f"=to {dead}") for dead in DEAD[1:] for post in POSTS[:3]),
    *((way, "/", "link") for way in ("/to-nowhere", "/circle")),
}
ROWS = "//*[@id='rows']//tbody/tr | //*[@id='rows']/ul/li"


def site():
    def post(path):
        links = [(target, words) for target, source, words in sorted(BROKEN) if source == path]
        anchors = "".join(f'<a href="{to}">{words.replace("<", "&lt;")}</a> ' for to, words in links)
        return page(path, text=prose(path) + anchors)

    ways = {
        "/moved": moved(POSTS[0], 301),
        "/to-nowhere": moved("/nowhere", 301),
        "/circle": moved("/circle-back"),
        "/circle-back": moved("/circle"),
    }
    return {
        "a.test/": page("Home", *POSTS, *PRIVATE, "/moved", "/to-nowhere", "/circle", "/empty"),
        "b.test/": page("Reprints", *COPIES),
        "/empty": "<title>Empty</title>",
        "/robots.txt": "User-agent: *\nDisallow: /private",
        **{path: post(path) for path in POSTS},
        **dict.fromkeys(COPIES, page("Story")),
        **ways,
    }


@pytest.fixture(scope="module", params=["sqlite", "redis"])
def console(request, tmp_path_factory):
    folder, settings = tmp_path_factory.mktemp("lists"), {"RETRY_ENABLED": False}
    with ExitStack() as stack:
        if on_redis := request.param == "redis":
            settings["FORAGER_STORE"] = stack.enter_context(RedisServer(folder)).url
        project = stack.enter_context(closing(Project(folder)))
        web = stack.enter_context(WebServer(answering(site())))
        workers = [project.start_crawl(settings=settings) for _ in range(on_redis)]
        for idle in workers:
            idle.until(lambda idle=idle: "no seeds yet" in idle.log)
        workers.append(project.start_crawl(seeds=seeds(web, "a.test", "b.test"), settings=settings))
        for worker in workers:
            worker.wait().succeeded()
        run, url = start_serving(project, settings=settings)
        yield SimpleNamespace(url=url, home=web.url("a.test"))
        run.kill(SIGINT).succeeded()


def opened(console, link):
    answer = get(console.url, f"/{link}")
    assert answer.status == 200, link
    return fromstring(answer.text)


def pages_of(console, link, rel="next"):
    while link:
        yield link, (screen := opened(console, link))
        link = next(iter(screen.xpath(f"//a[@rel='{rel}']/@href")), None)


def csv_of(console, screen):
    [link] = screen.xpath("//a[.='Download CSV']/@href")
    return list(csv.DictReader(StringIO(get(console.url, f"/{link}").text.removeprefix("\ufeff"))))


def path_of(address):
    return urlsplit(address.strip()).path


def test_each_count_is_the_length_of_its_list_and_of_its_csv(console):
    counts = {
        (link.get("href"), int(re.match(r"\d+", link.text)[0]))
        for screen in ("", "sites", "withheld", "broken", "duplicates")
        for link in opened(console, screen).find_class("count")
    }
    lists = {link.partition("?")[0] for link, _ in counts}
    assert lists == {"urls", "sites", "broken", "duplicates", "redirects", "withheld", "links"}
    for link, count in counts:
        screens = [screen for _, screen in pages_of(console, link)]
        rows = [row.text_content() for screen in screens for row in screen.xpath(ROWS)]
        assert len(rows) == len(set(rows)) == len(csv_of(console, screens[-1])) == count, link


def test_paging_neither_repeats_nor_skips_in_either_direction(console):
    def paths(screens):
        return [path_of(row[0].text_content()) for _, screen in screens for row in screen.xpath(ROWS)]

    forth = list(pages_of(console, "urls?reason=robots"))
    back = list(pages_of(console, forth[-1][0], "prev"))

    assert len(forth) == 3
    assert paths(forth) == paths(reversed(back)) == sorted(PRIVATE)


def test_the_csv_of_broken_links_has_them_all_and_no_formula(console):
    rows = csv_of(console, opened(console, "links?broken=1"))
    found = {(path_of(row["target"]), path_of(row["source"]), row["text"]) for row in rows}
    assert found == {(target, source, words.replace("=", "'=")) for target, source, words in BROKEN}


SAYINGS = {
    "a 301 to a page": ("urls?q=/moved", "Moved for good"),
    "a 301 to a 404": ("urls?q=to-nowhere", "Ends at no page: Not found"),
    "a loop": ("urls?q=circle", "circle"),
    "the chain to a 404": ("redirects?flag=broken", "/nowhere Not found"),
    "the chain of a loop": ("redirects?flag=loop", "/circle-back"),
    "a page's links": ("links?from={home}post-l", "<b>from /post-l"),
    "links by way of a redirect": ("links?to={home}nowhere", "“link”"),
    "an empty list": ("urls?state=queued", "Nothing matches"),
    "an unknown site": ("broken?site=c.test", "Nothing matches"),
    "an unknown address": ("links?to=c.test", "no such link"),
}


@pytest.mark.parametrize(("link", "words"), SAYINGS.values(), ids=SAYINGS)
def test_what_a_list_says(console, link, words):
    rows = opened(console, link.format(home=quote(console.home))).get_element_by_id("rows")
    for quoted in rows.iter("q"):
        quoted.text, quoted.tail = "“", "”"
    assert words in (text := " ".join(rows.text_content().split()))
    assert ("Moved for" in text) == ("Moved for" in words)


def test_only_a_redirect_to_a_page_counts_as_moved_and_a_guess_has_its_remedy(console):
    counts = {link.get("href"): link.text for link in opened(console, "").find_class("count")}
    assert counts["urls?outcome=redirect&reason=permanent"] == "1"
    assert counts["urls?outcome=redirect&reason=redirects-to-no-page"] == "1"
    assert "urls?outcome=redirect&reason=temporary" not in counts
    assert "add 'thin' to the site's no_guesses" in opened(console, "withheld").text_content()


REFUSALS = {
    "urls?state=asleep": "is no state",
    "urls?reason=robot": "Did you mean robots?",
    "urls?start=1_2": "no place in this list",
    f"urls?start={'9' * 30}_1": "no place in this list",
    "sites?start=c.test": "no place in this list",
    "redirects?flag=odd": "is no flag",
    "withheld?guess=odd&format=csv": "is no guess",
    "urls?guess=odd": "is no guess",
    "links": "to one address or from one",
    "links?to=ftp://a.test/": "not an http or https address",
}


@pytest.mark.parametrize(("link", "words"), REFUSALS.items(), ids=REFUSALS)
def test_a_bad_parameter_gets_a_sentence(console, link, words):
    answer = get(console.url, f"/{link}")
    assert (answer.status, words in answer.text) == (400, True)


def test_every_dead_link_referrer_and_copy_is_reached_by_clicking(console, tab):
    def follow(link):
        with tab.expect_navigation():
            link.click()

    tab.goto(console.url)
    follow(tab.locator("#broken").get_by_role("link", name="16 addresses"))
    assert_sound(tab)
    found = set()
    for number in range(16):
        row = tab.locator("#rows > ul > li").nth(number)
        target = path_of(row.locator(".address").first.inner_text())
        if is_cut := "more" in row.inner_text():
            follow(row.locator(".count"))
        links = tab.locator("#rows tbody") if is_cut else row.locator(".referrers")
        named = zip(*(links.locator(part).all_inner_texts() for part in (".address", "q")), strict=True)
        found |= {(target, path_of(source), words) for source, words in named}
        if is_cut:
            assert_sound(tab)
            tab.go_back()
    assert found == BROKEN

    follow(tab.get_by_role("link", name="Overview"))
    follow(tab.locator("#duplicates").get_by_role("link", name="1 page"))
    kept = tab.locator("#rows .address bdi").nth(1).inner_text()
    follow(tab.get_by_role("link", name="11 copies"))
    copies = tab.locator("#rows td > .address")
    assert sorted(map(path_of, [kept, *copies.all_inner_texts()])) == COPIES
    assert_sound(tab)
    follow(copies.first)
    assert "/why?url=" in tab.url
