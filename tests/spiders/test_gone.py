"""A page is gone only on evidence, and a visit that fails changes nothing of it."""

import gzip
import time
from contextlib import closing
from itertools import chain, repeat

import pytest

from scrapy_forager.commands.web.server import Reply
from scrapy_forager.model.records import State
from scrapy_forager.policies.lifecycle import STRIKES
from scrapy_forager.store import open_for_reading
from support.polite import PLAIN
from support.sites import answering, fetched, moved, page, prose

ALWAYS_DUE = {"FORAGER_REVISIT_MIN": 0, "FORAGER_REVISIT_MAX": 0, "RETRY_ENABLED": False}
PATHS = [f"/story-{name}" for name in "abcdefgh"]


def changes(run):
    return sorted((item["url"].split("/", 3)[3], item["change"]) for item in run.items)


def records(project):
    with closing(open_for_reading(str(project.store), None)) as store:
        return {record.url: record for record in store.each(*State)}


def texts(project):
    with closing(open_for_reading(str(project.store), None)) as store:
        return {document.fields["url"]: document.fields["text"] for document in store.all_documents()}


def challenge(title, text, body="<script src=/check.js></script>"):
    return f'<title>{title}</title><meta name="robots" content="noindex"><p>{text}</p>{body}'


OUTAGES = {
    "not-found": Reply("", 404),
    "removed": Reply("", 410),
    "home-notice": lambda hit: page("Zolo", text=prose("z", 50)) if hit.path == "/" else None,
    "moved": lambda hit: page("Zolo", text="Mika sovu.") if hit.path == "/zolo" else moved("/zolo", 301),
    "moved-away": moved("http://elsewhere.test:{port}/", 301),
    "parked": page("For sale", "/"),
    "plain": Reply("Zolo mika", headers={"Content-Type": "text/plain"}),
    "challenge": challenge("Moment", "Tarkistamme selaintasi."),
    "accepted": Reply(challenge("", ""), 202),
}


def test_a_site_that_is_down_loses_nothing(project, serve):
    is_down = False

    def answer(hit):
        site = {path: page(prose(hit.host + path, 4), "/", *PATHS) for path in ("/", *PATHS)}
        if is_down and hit.path != "/robots.txt":
            site = {hit.path: OUTAGES.get(hit.host.removesuffix(".test"))}
        return answering(site)(hit)

    server = serve(answer)
    project.crawl(seeds=",".join(server.url(f"{name}.test") for name in OUTAGES), settings=ALWAYS_DUE)
    before, is_down = texts(project), True
    during, kept = project.fail_to_crawl(settings=ALWAYS_DUE), texts(project)
    is_down = False
    after = project.crawl(settings=ALWAYS_DUE)

    assert [(item["url"], item["change"]) for item in during.items + after.items] == []
    assert kept == before
    assert after.stats["forager/stored/unchanged"] == len(before) == len(OUTAGES) * (1 + len(PATHS))


def test_an_outage_deletes_nothing_however_long_it_lasts(project, serve):
    kinds = ("not-found", "challenge", "accepted")
    site = {f"{kind}.test{path}": page(prose(kind + path, 4), "/a") for kind in kinds for path in ("/", "/a")}
    server = serve(site)
    project.crawl(seeds=",".join(server.url(f"{kind}.test") for kind in kinds), settings=ALWAYS_DUE)
    site.update({address: OUTAGES[address.partition(".")[0]] for address in site})

    assert [
        item for _ in range(STRIKES + 1) for item in project.fail_to_crawl(settings=ALWAYS_DUE).items
    ] == []


def test_a_site_that_goes_down_during_a_run_loses_nothing(project, serve):
    site = {path: page(path) for path in PATHS} | {"/": page("home", *PATHS)}
    server = serve(lambda hit: answering(site)(hit) if len(fetched(server)) <= len(site) + 3 else None)
    settings = ALWAYS_DUE | {"CONCURRENT_REQUESTS_PER_DOMAIN": 1}
    project.crawl(seeds=server.url("a.test"), settings=settings)

    assert project.crawl(settings=settings).items == []


@pytest.mark.parametrize("is_linked", [True, False], ids=["linked", "seeds without links"])
def test_the_only_page_that_is_due_is_gone_at_once(project, serve, is_linked):
    site = {path: page(path) for path in PATHS} | ({"/": page("home", *PATHS)} if is_linked else {})
    server = serve(site)
    project.crawl(seeds=",".join(server.url("a.test", path) for path in (["/"] if is_linked else PATHS)))
    del site["/story-a"]
    project.ask("submit", url := server.url("a.test", "/story-a"))
    server.hits.clear()

    assert changes(project.crawl()) == [("story-a", "gone")]
    assert len(fetched(server)) == 2
    assert records(project)[url].due < time.time() + 3600


def test_most_of_a_site_can_be_gone_with_its_home_page(project, serve):
    site = {path: page(path) for path in PATHS[:4]} | {"/": page("home", *PATHS[:4])}
    server = serve(site)
    project.crawl(seeds=server.url("a.test"), settings=ALWAYS_DUE)
    site.update(dict.fromkeys(["/", *PATHS[:3]]))

    assert [change for _, change in changes(project.fail_to_crawl(settings=ALWAYS_DUE))] == ["gone"] * 4


def test_a_site_whose_pages_are_all_rewritten_is_not_down(project, serve):
    def edition(number):
        names = {path: prose(f"{path}{number}", 3) for path in ("/", "/a")}
        return {path: page(name, "/", "/a", text=prose(name, 20)) for path, name in names.items()}

    server = serve(site := edition(1))
    project.crawl(seeds=server.url("a.test"), settings=ALWAYS_DUE)
    site |= edition(2)

    assert changes(project.crawl(settings=ALWAYS_DUE)) == [("", "changed"), ("a", "changed")]


def test_the_only_page_of_a_site_is_gone_the_second_time(project, serve):
    site = {"/": page("home")}
    server = serve(site)
    project.crawl(seeds=server.url("a.test"), settings=ALWAYS_DUE)
    site.clear()

    assert [changes(project.fail_to_crawl(settings=ALWAYS_DUE)) for _ in range(2)] == [[], [("", "gone")]]


def test_a_seed_is_tried_at_every_run_unless_it_is_stored_or_asks_for_time(project, serve):
    site = {
        "/removed": Reply("", 410),
        "/hidden": page("hidden", head='<meta name="robots" content="noindex">'),
        "/moved": moved("/target", 301),
        "/stored": page("stored"),
        "busy.test/": Reply("", 403, {"Retry-After": "7200"}),
    }
    server = serve(site)
    paths = ["/missing", "/removed", "/hidden", "/moved", "/stored"]
    seeds = [*(server.url("a.test", path) for path in paths), server.url("busy.test")]
    project.start_crawl(seeds=",".join(seeds)).wait()
    site |= {path: page(path) for path in ("/missing", "/removed", "/hidden", "/target")}
    server.hits.clear()

    second = project.crawl(seeds=",".join(seeds))

    assert changes(second) == [(name, "new") for name in ("hidden", "missing", "removed", "target")]
    assert not {"/stored", "/"} & set(fetched(server))
    busy = records(project)[server.url("busy.test")]
    assert (busy.due > time.time() + 7000, busy.waiting) == (True, False)


def once(first, then):
    answers = chain([first], repeat(then))
    return lambda hit: next(answers)


def failed_visits():
    other, tag = page("other"), {"ETag": '"other"'}
    packed = gzip.compress(other.encode())
    return {
        "/english": Reply(challenge("Just a moment...", "Checking your browser."), headers=tag),
        "/bare": Reply(challenge("Hetkinen", "Tarkistamme selaintasi.", ""), headers=tag),
        "/wordy": Reply(challenge("Zolo", prose("wordy", 150)), headers=tag),
        "/wordless": Reply(challenge("", ""), headers=tag),
        "/framed": Reply(page("Zolo", "/", text="Mika sovu tanu. <form><input></form>"), headers=tag),
        "/passing": once(page("Zolo", "/", text="Mika sovu tanu."), page("/passing", "/")),
        **{f"/s{status}": Reply(other, status, tag) for status in (202, 204, 206)},
        "/gzip": Reply(packed[:-200], headers=tag | {"Content-Encoding": "gzip"}),
        "/short": Reply(other, headers=tag | {"Content-Length": "9999", "Connection": "close"}),
    }


@pytest.mark.parametrize("fail_on_dataloss", [True, False])
def test_a_failed_visit_changes_neither_text_nor_validators(project, serve, fail_on_dataloss):
    failing = failed_visits()
    never = {f"/new{path}": failing[path] for path in ("/s202", "/s204", "/s206", "/gzip", "/short")}
    site = {path: Reply(page(path, "/"), headers={"ETag": '"first"'}) for path in failing}
    site |= {"/": page("home", *failing, *never), **never}
    server = serve(site)
    settings = ALWAYS_DUE | {"DOWNLOAD_FAIL_ON_DATALOSS": fail_on_dataloss}
    project.crawl(seeds=server.url("a.test"), settings=settings)
    before = texts(project)
    site |= failing

    second = project.crawl(settings=settings | {"FORAGER_REVISIT_MIN": 60, "FORAGER_REVISIT_MAX": 10**6})

    assert len(before) == 1 + len(failing)
    assert (changes(second), texts(project)) == ([], before)
    after = {path: records(project)[server.url("a.test", path)] for path in failing}
    seen = {
        path: (record.failures, record.read_metadata()["etag"], record.due < time.time() + 61)
        for path, record in after.items()
    }
    assert seen == dict.fromkeys(failing, (1, '"first"', True))


def test_another_spider_gets_those_answers_and_sends_nothing_more(project, serve):
    failing = {path: reply for path, reply in failed_visits().items() if path in ("/s202", "/s206", "/gzip")}
    server = serve(failing)
    urls = sorted(server.url("a.test", path) for path in failing)

    run = project.crawl("plain", seeds=",".join(urls), settings=PLAIN)

    assert (sorted(item["url"] for item in run.items), len(fetched(server))) == (urls, len(urls))


def test_noindex_on_a_304_is_obeyed(project, serve):
    site = {"/": page("home", "/a"), "/a": Reply(page("a"), headers={"ETag": '"1"'})}
    server = serve(site)
    project.crawl(seeds=server.url("a.test"), settings=ALWAYS_DUE)
    site["/a"] = Reply("", 304, {"X-Robots-Tag": "noindex"})

    assert changes(project.crawl(settings=ALWAYS_DUE)) == [("a", "gone")]
    assert records(project)[server.url("a.test", "/a")].reason.startswith("noindex")


def test_a_probe_makes_up_no_number_in_a_query(project, serve):
    def answer(hit):
        if hit.path.startswith("/item?"):
            return Reply(page("Sorry", text="Item not found."))
        return Reply(page("Shoes", "/item?id=7", text="Three pairs.")) if hit.path == "/cat/a?n=3" else None

    server = serve(answer)
    run = project.crawl(seeds=server.url("a.test", "/cat/a?n=3"))

    assert changes(run) == [("cat/a?n=3", "new")]
    assert run.stats["forager/soft-404/probes"] == 2
    assert [path for path in fetched(server) if "=" in path] == ["/cat/a?n=3", "/item?id=7"]
