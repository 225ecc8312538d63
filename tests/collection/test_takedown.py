"""`forget`, on real crawls."""

import json
import re
import shutil
from contextlib import closing, suppress
from functools import partial
from signal import SIGINT
from threading import Event

import pytest

from scrapy_forager import Collection
from scrapy_forager.commands.web.server import Reply
from scrapy_forager.errors import ForagerError
from scrapy_forager.model.records import Batch, Document, LogEntry, State, UrlRecord
from scrapy_forager.pages.urls import url_key
from scrapy_forager.store import open_for_crawl, open_for_reading, packing
from scrapy_forager.store.redis.bodies import Bodies, plain
from support import kept
from support.conditions import hide_module
from support.sites import fetched, moved, page, paths, prose

MARKER = "zqxjkvw"
ALWAYS_DUE = {"FORAGER_REVISIT_MIN": 0, "FORAGER_REVISIT_MAX": 0}


def secret(edition="", **options):
    html = page("Secret", text=f"{MARKER} {prose('secret')} {edition}", **options)
    return html.replace("</main>", f'<a href="/other">{MARKER} link</a></main>')


@pytest.fixture(params=["sqlite", "redis", "redis-and-files"])
def place(request, project):
    """The settings that say where the store and the index are."""
    where = {"FORAGER_STORE": str(project.store), "FORAGER_SEARCH_DIR": str(project.directory / "search")}
    if request.param != "sqlite":
        where["FORAGER_STORE"] = request.getfixturevalue("redis_url")
    if request.param == "redis-and-files":
        where["FORAGER_TEXT_DIR"] = str(project.directory / "texts")
    project._settings |= where
    return where


def collection(place):
    return Collection(place["FORAGER_STORE"], settings=place)


def holds_marker(data):
    if re.search(f"(?<![?&][kq]=){MARKER}".encode(), data):  # addresses stay, those of queries too
        return True
    for frame in re.finditer(rb"\x28\xb5\x2f\xfd", data):
        with suppress(packing.zstd.ZstdError):
            if MARKER.encode() in packing.zstd.ZstdDecompressor().decompress(data[frame.start() :]):
                return True
    return False


def traces(project, place):
    """The files and the Redis keys in which the marker is, plain or compressed."""
    files = (file for name in ("store", "search", "texts") for file in (project.directory / name).rglob("*"))
    found = [file.name for file in files if file.is_file() and holds_marker(file.read_bytes())]
    if place["FORAGER_STORE"].startswith("redis"):
        from redis import Redis

        with Redis.from_url(place["FORAGER_STORE"]) as client:
            read = {b"hash": client.hvals, b"zset": lambda key: client.zrange(key, 0, -1)}
            for key in client.scan_iter():
                found += [key for one in read.get(client.type(key), lambda _: ())(key) if holds_marker(one)]
    return found


def test_a_page_is_erased_kept_out_and_let_in_again(serve, project, place):
    site = {
        "/": page("Home", "/secret"),
        "/secret": secret(),
        "/other": page("Other", "/copy", "/print", "/go"),
        "/copy": secret(),
        "/print": secret(head='<link rel="canonical" href="/secret">'),
        "/go": moved("/secret"),
    }
    server = serve(site)
    url = partial(server.url, "site.test")
    project.crawl(seeds=url(), deny="/other", settings=ALWAYS_DUE)  # so that the original comes first
    site["/secret"] = site["/copy"] = secret("A second edition has this sentence.")
    site["/print"] = secret("A second edition has this sentence.", head='<link rel=canonical href="/secret">')
    project.crawl(settings=ALWAYS_DUE)
    project.crawl(deny="/none")
    project.ask("index")
    if folder := place.get("FORAGER_TEXT_DIR"):  # as a commit that failed leaves it
        with closing(open_for_reading(place["FORAGER_STORE"])) as store:
            [stored] = (one for one in store.all_documents() if MARKER in one.fields["text"])
        Bodies(project.directory / folder).write(plain(Document(stored.key, 0, (), stored.fields)))
    assert traces(project, place)
    segments = list((project.directory / "search").rglob("*.store"))  # compressed in tantivy's own way

    missed = project.start("forager", "forget", url("/go")).wait()
    assert missed.status == 1
    assert f"still stored. To erase that, forget {url('/secret')}" in missed.log
    project.ask("forget", "--undo", url("/go"))

    [done] = project.ask("forget", url("/secret?utm_source=mail"), url("/later"))

    assert traces(project, place) == []
    assert segments
    assert not any(segment.exists() for segment in segments)
    assert (done["pages"], done["copies"]) == (1, [url("/copy"), url("/print")])
    assert (done["unknown"], done["missed"]) == ([url("/later")], {})
    assert f"the feed {project.directory / 'run0.jl'}" in done["unreached"]
    assert paths(project.ask("search", "other")) == ["/other"]
    for path in ("/secret", "/copy", "/later"):
        assert project.why(url(path))["reason"].startswith("forgotten")
    with collection(place) as opened:
        log = [change for change in opened.changes() if change.url == url("/secret")]
        assert [(change.change, change.reason, change.diff) for change in log] == [
            ("new", None, None),
            ("changed", None, None),
            ("gone", "forgotten", None),
        ]
        assert url("/secret") not in [one.url for one in opened.pages(at=log[1].at)]

    site |= {"/later": page("Later"), "/claim": page("Claim", head='<link rel="canonical" href="/later/">')}
    site["/"] = page("Home", "/secret", "/secret/", "/secret?gclid=1", "/other", "/later", "/claim")
    project.ask("submit", url("/secret"))
    server.hits.clear()
    project.crawl(seeds=f"{url()},{url('/secret')}", refresh=1, settings={"FORAGER_GUESSES": ["canonical"]})
    assert set(fetched(server)) == {"/", "/other", "/go", "/claim"}
    assert traces(project, place) == []

    project.ask("forget", "--undo", url("/secret"), url("/later"))
    server.hits.clear()
    items = project.crawl().items
    assert {"/secret", "/copy", "/print", "/later"} <= set(fetched(server))
    assert [item["change"] for item in items if MARKER in item["text"]] == ["new"]


def test_the_versions_at_a_former_address_are_erased_too(serve, project):
    site = {"/": page("Home", "/old"), "/old": secret()}
    server, place = serve(site), {"FORAGER_STORE": str(project.store)}
    project.crawl(seeds=server.url("site.test"), settings=ALWAYS_DUE)
    site |= {"/old": moved("/new", 301), "/new": secret()}
    project.crawl(settings=ALWAYS_DUE)

    [done] = project.ask("forget", server.url("site.test", "/new"))

    assert done["copies"] == [server.url("site.test", "/old")]
    assert traces(project, place) == []


def test_a_site_is_forgotten_with_its_hosts_its_forms_and_its_error_pages(serve, project):
    form = f'<form action="/find"><input name=q type=search><select name=k><option>{MARKER}<option>b</select>'
    front = page("Front", "/a", "/b", text=f"{MARKER} is here.") + form + "</form>"
    home = page("Home", "http://x.bad.test:{port}/", "http://new.bad.test:{port}/")
    server = serve(lambda hit: None if hit.path == "/robots.txt" else Reply(pages.get(hit.host, front)))
    pages = {"good.test": page("Home")}
    project.crawl(
        seeds=f"{server.url('good.test')},{server.url('x.bad.test')}",
        scope="any",
        settings={"FORAGER_FORMS": True},
    )
    place = {"FORAGER_STORE": str(project.store)}
    with closing(open_for_reading(str(project.store))) as store:
        kinds = {name.split()[0] for name, value in store.site_state_from("") if MARKER in json.dumps(value)}
    assert kinds >= {"form", "soft-404"}

    project.ask("forget", "--site", "Bad.test")

    assert traces(project, place) == []
    pages["good.test"] = home.replace("{port}", server.url("good.test").split(":")[2].strip("/"))
    server.hits.clear()
    project.crawl(refresh=1)
    assert {hit.host for hit in server.hits} == {"good.test"}
    assert project.ask("status")
    project.ask("forget", "--undo", "--site", "bad.test")
    project.crawl()
    assert {hit.host for hit in server.hits} == {"good.test", "x.bad.test", "new.bad.test"}


def test_a_visit_that_is_under_way_in_a_watch_stores_nothing(serve, project, place):
    asked, go, stalls = Event(), Event(), Event()

    def answer(hit):
        if stalls.is_set():
            asked.set()
            go.wait(60)
        return secret("Edited." * stalls.is_set())

    server = serve({"a.test/": page("A"), "b.test/": page("B", "/secret"), "/secret": answer})
    url, seeds = server.url("b.test", "/secret"), f"{server.url('a.test')},{server.url('b.test')}"
    often = {"FORAGER_REVISIT_MIN": 0.3, "FORAGER_REVISIT_MAX": 0.3}
    project.crawl(seeds=seeds, settings=often)
    project.ask("index")
    stalls.set()
    count = 1 + place["FORAGER_STORE"].startswith("redis")
    workers = [project.start_crawl(watch=1, settings=often) for _ in range(count)]
    workers[0].until(asked.is_set)
    workers[-1].until(lambda: all("Spider opened" in worker.log for worker in workers))

    assert project.ask("forget", url)[0]["pages"] == 1

    assert traces(project, place) == []
    server.hits.clear()
    go.set()
    workers[0].until(lambda: sum(hit.host == "b.test" and hit.path == "/" for hit in server.hits) > 3)
    for worker in workers:
        worker.signal(SIGINT)
    assert not any(MARKER in item["text"] for worker in workers for item in worker.wait().succeeded().items)
    assert "/secret" not in fetched(server)
    assert traces(project, place) == []


def test_what_was_cut_short_is_finished_by_asking_again(serve, project, monkeypatch):
    server = serve({"/": page("Home", "/secret", "/copy"), "/secret": secret(), "/copy": secret()})
    project.crawl(seeds=server.url("site.test"))
    project.ask("index")
    place, url = {"FORAGER_STORE": str(project.store)}, server.url("site.test", "/secret")
    copy = server.url("site.test", "/copy")
    with collection(place) as opened:
        silent_crawl = open_for_crawl(str(project.store), "forager")
        with closing(silent_crawl), pytest.raises(ForagerError, match="has not done it"):
            opened.forget(url, copy, timeout=0)
        monkeypatch.setattr(type(opened.store), "purge", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            opened.forget(url, copy)
    assert traces(project, place)

    without_search = partial(hide_module, "tantivy")
    project.start("forager", "forget", url, copy, prepare=without_search).wait().succeeded()

    assert traces(project, place) == []


def test_a_store_of_format_1_is_migrated(tmp_path):
    with Collection(shutil.copytree(kept.FOLDER / "1" / "sqlite", tmp_path / "kept"), "forager") as opened:
        done = opened.forget("http://news.test/story")
        assert (done.migrated, done.pages) == (True, 1)
        assert opened.page("http://news.test/story") is None
        assert not opened.forget("http://news.test/story").migrated


REFUSED = {
    "nothing": ((), (), "Name the URLs"),
    "no URL": (("ftp://a.test/",), (), "not an http or https URL"),
    "a path for a site": ((), ["a.test/docs"], "not a host or a domain"),
    "a port for a site": ((), ["a.test:81"], "not a host or a domain"),
    "an empty site": ((), [""], "not a host or a domain"),
}


@pytest.mark.parametrize(("urls", "sites", "error"), REFUSED.values(), ids=REFUSED)
def test_bad_input_is_refused(tmp_path, urls, sites, error):
    with closing(open_for_crawl(str(tmp_path), "forager")) as store:
        store.commit(Batch(crawl_state={"spec": {}}), max)
    with Collection(tmp_path) as opened, pytest.raises(ForagerError, match=error):
        opened.forget(*urls, sites=sites)


def test_another_spiders_store_is_refused(tmp_path):
    open_for_crawl(str(tmp_path), "shop").close()
    with Collection(tmp_path) as opened, pytest.raises(ForagerError, match="shop is none"):
        opened.forget("http://a.test/")


def test_the_same_text_at_an_address_that_has_died_is_erased_too(tmp_path):
    texts = {"here": [MARKER], "dead": [MARKER], "other": ["another"], "reused": ["a later one", MARKER]}
    batch = Batch(crawl_state={"spec": {}})
    for name, versions in texts.items():
        url = f"http://a.test/{name}"
        key, pages = url_key(url), [{"url": url, "title": "", "text": text} for text in versions]
        batch.records.append(
            UrlRecord(url, "a.test", key=key, state=State.STORED if name == "here" else State.DEAD)
        )
        if name == "here":
            batch.documents.append(Document(key, key, (), pages[0]))
        else:
            batch.versions[key] = pages
            batch.changes.append(LogEntry(key, url, "gone"))
    with closing(open_for_crawl(str(tmp_path), "forager")) as store:
        store.commit(batch, max)

    with Collection(tmp_path) as opened:
        assert opened.forget("http://a.test/here").copies == ["http://a.test/dead"]
        assert [len(opened.versions(f"http://a.test/{name}")) for name in texts] == [0, 0, 1, 2]
