"""Returning to a site: what is reported, conditional requests, `submit` and `watch`."""

import time
from itertools import count

from scrapy_forager.commands.web.server import Reply
from scrapy_forager.model.records import State
from scrapy_forager.policies.lifecycle import history
from scrapy_forager.policies.revisits.schedule import Plan
from scrapy_forager.store import open_for_reading
from support.sites import fetched, moved, page, prose

ALWAYS_DUE = {"FORAGER_REVISIT_MIN": 0, "FORAGER_REVISIT_MAX": 0}


def changes(run):
    return sorted((item["url"].split("/", 3)[3], item["change"]) for item in run.items)


def stored(project):
    store = open_for_reading(str(project.store), None)
    records = list(store.each(State.STORED))
    store.close()
    return {record.url.split("/", 3)[3]: record for record in records}


def restless(name, text, links=()):
    """A page on which all but the text differs at each request."""
    requests = count(1)

    def answer(hit):
        n = next(requests)
        anchors = "".join(f'<a href="{link}">more</a>' for link in links)
        return (
            f'<title>{name}</title><nav class="v{n}">{anchors}{prose(f"menu{n}", 3)}</nav>'
            f"<main><h1>{name}</h1>"
            f"<p>{n + 1} minutes ago | {n * 917} views | 评论({n})<p>{text}"
            f'<div><a href="http://shop.example/{n}">{prose(f"{name}{n}", 6)}</a></div>'
            f'<div class="ad"><a href="/click/{name}{n}">{prose(f"ad{n}", 6)}</a></div>'
            f"<p>{prose(f'end {name}')}</main>"
        )

    return answer


def test_a_second_run_reports_exactly_what_was_edited_and_removed(project, serve):
    texts = {f"a{n}": f"{prose(n)} The levy is 12 euros from 3 May. 会议通过了方案。" for n in range(12)}
    site = {f"/{name}": restless(name, text) for name, text in texts.items()}
    site["/"] = restless("home", prose("home"), [*site, "/turncoat", "/original"])
    site["/turncoat"], site["/original"] = page("turncoat"), page("original")
    server = serve(site)
    project.crawl(seeds=server.url("a.test"), settings=ALWAYS_DUE)
    before = stored(project)
    edits = {
        "a0": ("levy", "fee"),
        "a1": ("12 euros", "13 euros"),
        "a2": ("3 May", "8 May"),
        "a3": ("通过", "否决"),
    }
    for name, edit in edits.items():
        site[f"/{name}"] = restless(name, texts[name].replace(*edit))
    site["/a4"], site["/a5"], site["/turncoat"] = None, Reply("", 410), page("original")
    site["/"], site["/late"] = restless("home", prose("home"), ["/late"]), page("late")

    second = project.crawl(settings=ALWAYS_DUE)
    after = stored(project)

    assert changes(second) == [
        *((name, "changed") for name in edits),
        ("a4", "gone"),
        ("a5", "gone"),
        ("late", "new"),
        ("turncoat", "gone"),
    ]
    assert before.keys() - after.keys() == {"a4", "a5", "turncoat"}
    assert project.why(server.url("a.test", "/turncoat"))["state"] == "duplicate"
    # The home page's new link is a reason to return to it, and the new links of the ads are none.
    renewed = {
        n
        for n in before.keys() & after.keys()
        if before[n].read_metadata()["changed"] < after[n].read_metadata()["changed"]
    }
    assert renewed == {"", *edits}


def test_a_page_that_moves_is_gone_unless_it_arrives_as_new(project, serve):
    targets = {"merged": "/other", "sold": "http://b.test:{port}/", "lost": "/missing", "renamed": "/hop"}
    site = {f"/{name}": page(name) for name in (*targets, "other")}
    site["/"] = page("home", *site)
    server = serve(site)
    project.crawl(seeds=server.url("a.test"), settings=ALWAYS_DUE)
    site |= {f"/{name}": moved(target, 301) for name, target in targets.items()}
    site |= {"/hop": moved("/arrived", 301), "/arrived": page("renamed")}
    server.hits.clear()

    second = project.crawl(settings=ALWAYS_DUE)

    assert changes(second) == [("arrived", "new"), ("lost", "gone"), ("merged", "gone"), ("sold", "gone")]
    assert len(fetched(server)) == len(set(fetched(server)))
    why = project.why(server.url("a.test", "/merged"))
    assert (why["state"], why["target"]) == ("redirect", server.url("a.test", "/other"))
    assert changes(project.crawl(settings=ALWAYS_DUE)) == []


def test_conditional_requests(project, serve):
    versions = {"tagged": 1, "dated": 1, "edited": 1}

    def answer(hit):
        name = hit.path[1:]
        condition, header, value = (
            ("If-Modified-Since", "Last-Modified", f"Mon, 0{versions[name]} Jan 2024 00:00:00 GMT")
            if name == "dated"
            else ("If-None-Match", "ETag", f'W/"{versions[name]}"')
        )
        if hit.headers.get(condition) == value:
            return Reply("", 304)
        return Reply(page(name, text=prose(f"{name}{versions[name]}")), headers={header: value})

    site = {f"/{name}": answer for name in versions}
    server = serve(site | {"/": page("home", *site)})
    project.crawl(seeds=server.url("a.test"), settings=ALWAYS_DUE)
    before = stored(project)
    versions["edited"] = 2

    # A version that a pipeline refuses is not the one to ask about next time.
    project.crawl(settings=ALWAYS_DUE | {"ITEM_PIPELINES": {"support.articles.FussyPipeline": 1}})
    server.hits.clear()
    second = project.crawl(settings=ALWAYS_DUE)

    assert changes(second) == [("edited", "changed")]
    assert {hit.path: hit.status for hit in server.hits if hit.path in site} == {
        "/tagged": 304,
        "/dated": 304,
        "/edited": 200,
    }
    old, new = before["tagged"].read_metadata(), stored(project)["tagged"].read_metadata()
    assert (Plan.of(new).track.at > Plan.of(old).track.at, new["changed"]) == (True, old["changed"])


def test_submissions_before_a_run_and_into_a_watch(project, serve):
    site = {f"/{name}": page(name) for name in ("edited", "removed", "dying", "changing")}
    site["/"] = page("home", *site)
    site["/dying"], site["/changing"] = page("dying", "/copy1"), page("changing", "/copy2")
    site["/copy1"], site["/copy2"] = page("dying"), page("changing")
    site["/orphan"], site["/live"] = page("orphan"), page("live")
    server = serve(site)
    url = {path[1:]: server.url("a.test", path) for path in site}
    project.crawl(seeds=url[""])
    site["/edited"] = page("edited", text=prose("another"))

    refused = project.start("forager", "submit", url["live"], "file:///etc/hosts").wait()
    assert (refused.status != 0, "not an http or https URL" in refused.log) == (True, True)
    assert [row["running"] for row in project.ask("submit", url["orphan"], url["edited"])] == [False, False]
    project.ask("submit", "--dead", url["removed"])
    server.hits.clear()
    assert changes(project.crawl()) == [("edited", "changed"), ("orphan", "new"), ("removed", "gone")]
    assert sorted(fetched(server)) == ["/edited", "/orphan"]

    site["/changing"] = page("changing", text=prose("a new subject"))
    project.ask("submit", url["live"])
    watch = project.start_crawl(watch=1)
    watch.until(lambda: watch.items)
    assert project.ask("submit", url["changing"])[0]["running"]
    project.ask("submit", "--dead", url["dying"])
    watch.until(lambda: len(watch.items) == 5).kill()
    assert changes(watch) == [
        ("changing", "changed"),
        ("copy1", "new"),
        ("copy2", "new"),
        ("dying", "gone"),
        ("live", "new"),
    ]


def test_a_dead_url_that_is_submitted_during_its_visit_is_not_lost(project, serve):
    def slow(hit):
        project.ask("submit", "--dead", server.url("a.test"))
        watch.until(lambda: not open_for_reading(str(project.store), None).inbox(0, 1))
        return page("home")

    server = serve({"/": slow})
    watch = project.start_crawl(seeds=server.url("a.test"), watch=1)
    watch.until(lambda: len(watch.items) == 2).kill()
    assert [item["change"] for item in watch.items] == ["new", "gone"]


def test_a_killed_watch_keeps_its_histories_and_its_schedule(project, serve):
    site = {"/": page("home", "http://slow.a.test:{port}/calm"), "/calm": page("calm")}
    server = serve(site)
    settings = {
        "FORAGER_REVISIT_MIN": 0.2,
        "FORAGER_REVISIT_MAX": 0.2,
        "FORAGER_SITES": {"slow.a.test": {"revisit_min": 3600}},
    }
    first = project.start_crawl(seeds=server.url("a.test"), watch=1, settings=settings)
    first.until(lambda: fetched(server).count("/") >= 3 and len(first.items) == 2).kill()
    before = stored(project)
    site["/"] = page("home", text=prose("second"))

    second = project.start_crawl(watch=1, settings=settings)
    second.until(
        lambda: stored(project)[""].read_metadata()["changed"] > before[""].read_metadata()["changed"]
    ).kill()
    after = stored(project)
    site["/"] = page("home", text=prose("third"))
    time.sleep(0.2)
    plain = project.crawl(settings=settings)

    assert changes(second) == changes(plain) == [("", "changed")]
    earlier = history(before[""])
    assert len(earlier) >= 2
    assert history(after[""])[: len(earlier)] == earlier
    assert (after["calm"].due, after["calm"].metadata) == (before["calm"].due, before["calm"].metadata)
    assert fetched(server).count("/calm") == 1
