"""Real crawls, as the console, `status` and the log tell of them."""

import re
from threading import Semaphore

import pytest
from playwright.sync_api import expect

from scrapy_forager import Collection
from scrapy_forager.commands.web.server import Reply
from support.console import assert_sound, start_serving
from support.sites import answering, moved, page

PAGES = {f"/{n}": page(f"page {n}") for n in range(24)}
PAGES["/"] = page("home", *PAGES)
HOSTS = ("a.test", "b.test")


class Site:
    """Once it has `turns`, each page takes one."""

    turns = None

    def __call__(self, hit):
        if self.turns and hit.path in PAGES:
            self.turns.acquire(timeout=60)
        return answering(PAGES)(hit)


def open_console(project, tab, store=None):
    console, base = start_serving(project, "--store", store or project.store)
    tab.goto(base)
    return console, tab.get_by_role("status")


def health_in(store):
    with Collection(store) as collection:
        return collection.health()


@pytest.mark.parametrize("workers", [1, 2], ids=["SQLite", "two workers on Redis"])
def test_a_second_run_counts_down_and_stalls(workers, project, serve, tab, request):
    server = serve(site := Site())
    store = request.getfixturevalue("redis_url") if workers > 1 else str(project.store)
    settings = {"FORAGER_STORE": store, "FORAGER_REVISIT_MIN": 0.1, "FORAGER_REVISIT_MAX": 0.2}
    settings |= {"FORAGER_DEDUPE_FIELDS": [], "FORAGER_GUESSES": []}
    project.crawl(seeds=",".join(map(server.url, HOSTS)), settings=settings)
    site.turns = Semaphore(0)
    runs = [project.start_crawl(settings=settings) for _ in range(workers)]
    runs[0].until(lambda: health_in(store).left == 50)
    console, sentence = open_console(project, tab, store)
    expect(tab.locator("#left dd")).to_have_text("50")
    box = tab.get_by_role("searchbox").first
    box.fill("half a wor")
    site.turns.release(20)
    expect(tab.locator("#left dd")).to_have_text("30")
    expect(tab.locator("#run svg.growth")).to_have_attribute("aria-label", re.compile("20 fetches"))
    expect(sentence).to_have_text(re.compile(r"Stalled: .*test.* since \d\d:.*requests hang"))
    expect(tab.locator("#health")).to_have_class("health bad")
    expect(box).to_be_focused()
    expect(box).to_have_value("half a wor")
    assert_sound(tab)
    runs[0].until(lambda: any("Stalled: " in run.log for run in runs))
    site.turns.release(1000)
    expect(sentence).to_contain_text("Finished; the next visits are due")
    assert health_in(store).fetches == 50
    assert "changes a day" not in project.start("forager", "status", "--store", store).wait().succeeded().out
    console.kill()
    expect(tab.get_by_role("alert")).to_contain_text("out of date")


def test_an_exit_after_503s_must_be_run_again(project, serve, tab):
    server = serve(dict.fromkeys(PAGES, Reply("", 503, {"Retry-After": "3600"})) | {"/": PAGES["/"]})
    run = project.crawl(seeds=server.url("a.test"))
    _, sentence = open_console(project, tab)
    expect(sentence).to_contain_text(re.compile(r"must be run again from .*UTC: a.test has asked"))
    assert sentence.inner_text() in run.log
    assert sentence.inner_text() in project.start("forager", "status").wait().succeeded().out


SEEDS = {
    "dead": ({}, "404 Not Found"),
    "moved to no page": ({"/": moved("/no", 301)}, "redirects to an address that gave no page.*404"),
    "forbidden": (PAGES | {"/robots.txt": Reply("User-agent: *\nDisallow: /")}, "robots.txt forbids it"),
}


@pytest.mark.parametrize(("pages", "cause"), SEEDS.values(), ids=SEEDS)
def test_a_seed_that_gives_nothing(pages, cause, project, serve, tab):
    project.fail_to_crawl(seeds=serve(pages).url("a.test"))
    _, sentence = open_console(project, tab)
    expect(sentence).to_contain_text(re.compile(f"Nothing was stored: .*{cause}"))
    expect(tab.locator("#health")).to_have_class("health bad")


def test_a_first_crawl_estimates_no_changes(project, serve, tab):
    server = serve({"/": page("home", "/a"), "/a": moved("/b"), "/b": moved("/a")})
    project.crawl(seeds=server.url("a.test"))
    _, sentence = open_console(project, tab)
    expect(sentence).to_contain_text("1 address could not be fetched; the next visits are due from")
    assert "changes a day" not in tab.content().lower()
    assert "changes a day" not in project.start("forager", "status").wait().succeeded().out


def test_a_blocked_address_is_no_fetch(project, serve):
    server = serve(PAGES | {"/robots.txt": Reply("User-agent: *\nAllow: /$\nDisallow: /")})
    project.crawl(seeds=server.url("a.test"))
    assert health_in(project.store).fetches == 1


def test_a_watch_whose_site_fails_stalls_and_a_kill_is_told(project, serve):
    server = serve(pages := dict(PAGES))
    settings = {"FORAGER_REVISIT_MIN": 1, "FORAGER_REVISIT_MAX": 2}
    run = project.start_crawl(seeds=server.url("a.test"), watch=1, settings=settings)
    run.until(lambda: len(server.hits) > len(PAGES))
    pages.update(dict.fromkeys(PAGES, Reply("", 502)))
    run.until(lambda: "Stalled: a.test" in run.log)
    assert "502 Bad Gateway" in health_in(project.store).sentence
    run.kill()
    assert "killed" in health_in(project.store).sentence
