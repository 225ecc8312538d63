"""Edits and noise through real crawls: second fetches, noisy places, and what the store then holds."""

from collections import Counter
from itertools import count, pairwise

from scrapy_forager.commands.web.server import Reply
from scrapy_forager.pages.urls import url_key
from scrapy_forager.policies.duplicates.similarity import Content
from scrapy_forager.store import open_for_reading
from support.sites import Stalling, fetched, moved, page, paths, prose

ALWAYS_DUE = {"FORAGER_REVISIT_MIN": 0, "FORAGER_REVISIT_MAX": 0}
ONE_BY_ONE = ALWAYS_DUE | {"CONCURRENT_REQUESTS": 1, "DOWNLOAD_DELAY": 0.02}


def article(name, inset):
    return page(name, text=f"{prose(name)}</p>{inset}<p>{prose(f'end {name}')}")


def restless(name, inset="<p>Request {}</p>", **headers):
    """Each answer has a new number."""
    numbers = count(1)
    return lambda hit: Reply(article(name, inset.format(next(numbers))), headers=headers)


def in_turn(*answers):
    """The last is repeated."""
    waiting = list(answers)
    return lambda hit: waiting.pop(0) if waiting[1:] else waiting[0]


def texts(project):
    return {paths([one])[0]: one["text"] for one in project.ask("pages")}


EDITS = {
    "shares": ("Director sold 5,000 shares", "Director sold 900,000 shares"),
    "visits": ("20 visits a year", "5 visits a year"),
    "downloads": ("100 downloads a month", "10 downloads a month"),
    "timestamp": ("15 January 2027 17:00:00", "2 March 2027 12:00:00"),
    "winner": ("Winning time 02:03:59", "Winning time 02:03:58"),
    "deadline": ("Deadline: today at 17:00", "Deadline: tomorrow at 17:00"),
    "update": ("Security update 4.2.1", "Security update 4.3.0"),
    "promotion": ("Promotion: 10% off", "Promotion: 50% off"),
    "sponsor": ("Sponsor: Senator Ames", "Sponsor: Senator Brook"),
    "tick": ("✓", "✗"),
    "button": ("<button>Sold out</button>", "<button>Add to cart</button>"),
    "thread": ("Try a restart.", "Try a restart.</p><p>That worked."),
}


def test_edits_are_reported_and_noise_is_not(project, serve):
    site = {f"/{name}": article(name, f"<p>{before}</p>") for name, (before, _) in EDITS.items()}
    site["/id"] = restless("id")
    site["/tip"] = in_turn(*(article("tip", f"<p>{prose(n, 8)}</p>") for n in range(3)))
    site["/views"] = restless("views", "<p>{} views</p>")
    site["/both"] = restless("both", "<p>Open</p><p>Request {}</p>")
    site["/between"] = in_turn(*(article("between", f"<p>{n}</p><p>{prose(n // 2)}</p>") for n in range(3)))
    site["/"] = page("home", *site)
    server = serve(site)
    project.crawl(seeds=server.url("a.test"), settings=ALWAYS_DUE)
    server.hits.clear()
    site |= {f"/{name}": article(name, f"<p>{after}</p>") for name, (_, after) in EDITS.items()}
    site["/both"] = restless("both", "<p>Shut</p><p>Request 1{}</p>")

    second = project.crawl(settings=ALWAYS_DUE)

    assert paths(second.items) == sorted(f"/{name}" for name in (*EDITS, "both", "between"))
    assert {item["change"] for item in second.items} == {"changed"}
    assert second.stats["forager/pages/changed"] == len(second.items)
    assert {path for path, hits in Counter(fetched(server)).items() if hits == 1} == {"/", "/views"}
    kept = texts(project)
    last_seen = {"/id": "Request 3", "/tip": prose(2, 8), "/views": "2 views", "/between": prose(1)}
    assert {path: line in kept[path] for path, line in last_seen.items()} == dict.fromkeys(last_seen, True)


def test_a_page_that_differs_by_noise_is_stored_indexed_and_explained(project, serve):
    tips = (
        article("home", f"<h2>Try {word} \x9b<b>&lt;i&gt;</b></h2>") for word in ("apples", "pears", "plums")
    )
    server = serve({"/": in_turn(*tips)})
    url = server.url("a.test")
    [item] = project.crawl(seeds=url, settings=ALWAYS_DUE).items
    project.ask("index")

    assert project.crawl(settings=ALWAYS_DUE).items == []

    project.ask("index")
    assert [len(project.ask("search", word)) for word in ("apples", "plums")] == [0, 1]
    [kept] = project.ask("pages")
    assert kept == item | {"text": item["text"].replace("apples", "plums")}
    store = open_for_reading(str(project.store), None)
    [document] = store.documents([url_key(url)]).values()
    store.close()
    assert tuple(document.bands) == Content(kept["title"], kept["text"]).bands
    assert any("plums" in heading for heading in document.fields["outline"]["headings"])
    why = project.why(url)
    [edit] = why["passed_over"]
    assert ("apples" in edit["before"], "plums" in edit["after"], edit["evidence"]) == (
        True,
        True,
        "second-fetch",
    )
    assert why["reason"] == "unchanged"
    shown = project.start("forager", "why", url).wait().succeeded().out
    assert ("Try plums" in shown, "\x9b" in shown) == (True, False)


def test_a_noisy_place_spares_second_fetches_and_hides_no_edit(project, serve):
    box = "<p>Open</p><div class=tip>{}</div>"
    numbers, notices = count(), {}

    def answer(hit):
        tip = notices.get(hit.path) or prose(next(numbers), 6)
        tag = f'"{tip}"'
        if hit.headers.get("If-None-Match") == tag:
            return Reply("", 304)
        inset = box.replace("Open", "Shut") if hit.path in shut else box
        return Reply(article(hit.path, inset.format(tip)), headers={"ETag": tag})

    site, shut = {f"/news/{n}": answer for n in range(40)}, set()
    server = serve(site | {"/": page("home", *site)})
    project.crawl(seeds=server.url("a.test"), settings=ALWAYS_DUE)

    second = project.crawl(settings=ONE_BY_ONE)
    assert second.items == []
    assert 3 <= second.stats["forager/changes/second-fetches"] <= 20

    # Neither is due for a check, which would find the notice at once.
    edited, noticed = [path for path in site if (url_key(server.url("a.test", path)) + 1) % 8][:2]
    shut.add(edited)
    notices[noticed] = "The quay is closed."
    assert paths(project.crawl(settings=ALWAYS_DUE).items) == [edited]
    assert "The quay is closed." in texts(project)[noticed]
    assert project.why(server.url("a.test", noticed))["passed_over"][0]["evidence"] == "noisy-place"
    assert paths(project.crawl(settings=ALWAYS_DUE).items) == [noticed]
    assert project.crawl(settings=ALWAYS_DUE).items == []


FAILURES = {
    "an error": Reply("", 503),
    "a 304": Reply("", 304),
    "a redirect": moved("/elsewhere"),
    "a notice": "<title>Slow down</title><p>You have sent too many requests. Please wait a minute.",
}


def test_a_difference_counts_when_the_second_fetch_fails(project, serve):
    site = {
        f"/{n}": in_turn(article(str(n), "<p>Open</p>"), article(str(n), "<p>Shut</p>"), failure)
        for n, failure in enumerate(FAILURES.values())
    }
    server = serve(site | {"/": page("home", *site)})
    project.crawl(seeds=server.url("a.test"), settings=ALWAYS_DUE)

    second = project.crawl(settings=ALWAYS_DUE)

    assert paths(second.items) == sorted(site)
    assert all("Shut" in item["text"] for item in second.items)


def test_a_second_fetch_waits_its_turn_with_its_login_and_without_conditions(project, serve, tmp_path):
    server = serve({"/": restless("home", ETag='"same"')})
    seed = server.url("a.test").replace("//", "//ann:secret@")
    project.crawl(seeds=seed, settings=ALWAYS_DUE)
    server.hits.clear()

    run = project.crawl(
        seeds=seed, settings=ALWAYS_DUE | {"DOWNLOAD_DELAY": 0.3, "FORAGER_WARC_DIR": str(tmp_path)}
    )

    first, second = hits = [hit for hit in server.hits if hit.path == "/"]
    assert all(later.at - earlier.at > 0.25 for earlier, later in pairwise(hits))
    assert second.headers["Authorization"] == first.headers["Authorization"]
    assert (first.headers.get("If-None-Match"), second.headers.get("If-None-Match")) == ('"same"', None)
    assert second.headers["Cache-Control"] == "no-cache"
    assert (run.items, run.stats["forager/warc/responses"]) == ([], len(server.hits))


def test_a_second_fetch_is_not_answered_from_scrapys_cache(project, serve):
    server = serve({"/": restless("home")})
    project.crawl(seeds=server.url("a.test"), settings=ALWAYS_DUE)

    assert project.crawl(settings=ALWAYS_DUE | {"HTTPCACHE_ENABLED": True}).items == []
    assert fetched(server) == ["/"] * 3


def test_a_kill_between_the_two_fetches_loses_no_change(project, serve):
    stalling = Stalling(in_turn(article("home", "<p>Open</p>"), article("home", "<p>Shut</p>")), after=2)
    server = serve({"/": stalling})
    project.crawl(seeds=server.url("a.test"), settings=ALWAYS_DUE)

    killed = project.start_crawl(settings=ALWAYS_DUE).until(stalling.stalled.is_set).kill()
    stalling.go.set()

    assert [item["change"] for item in killed.items + project.crawl(settings=ALWAYS_DUE).items] == ["changed"]
