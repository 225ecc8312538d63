"""The life of a page across runs, where each run finds everything due that may be."""

from scrapy_forager.commands.web.server import Reply
from scrapy_forager.policies.lifecycle import STRIKES
from support.sites import fetched, moved, page

ALWAYS_DUE = {"FORAGER_REVISIT_MIN": 0, "FORAGER_REVISIT_MAX": 0, "RETRY_ENABLED": False}


def changes(run):
    return sorted((item["url"].rpartition("/")[2], item["change"]) for item in run.items)


def test_pages_that_are_edited_removed_or_moved(project, serve):
    site = {f"/{name}": page(name) for name in ("edited", "removed", "moved", "detour", "hidden", "same")}
    site["/"] = page("home", *site, "/never")
    server = serve(site)
    project.crawl(seeds=server.url("a.test"), settings=ALWAYS_DUE)
    site["/edited"] = page("edited", "/never", text="All new.")
    site["/removed"] = Reply("", 410)
    site["/moved"], site["/arrived"] = moved("/arrived", 301), page("moved")
    site["/detour"], site["/notice"] = moved("/notice", 302), Reply("", 503)
    site["/hidden"] = page("hidden", head='<meta name="robots" content="noindex">')

    second = project.crawl(settings=ALWAYS_DUE)
    third = project.crawl(settings=ALWAYS_DUE)

    assert changes(second) == [
        ("arrived", "new"),
        ("edited", "changed"),
        ("hidden", "gone"),
        ("removed", "gone"),
    ]
    assert changes(third) == []
    assert sorted(stored["title"] for stored in project.ask("pages")) == [
        "detour",
        "edited",
        "home",
        "moved",
        "same",
    ]
    assert [fetched(server).count(path) for path in ("/never", "/removed", "/same")] == [1, 3, 3]
    ranks = [project.why(server.url("a.test", path))["rank"] for path in ("/arrived", "/same")]
    assert abs(ranks[0] - ranks[1]) < 0.01


def test_a_failing_page_stays_until_it_has_failed_several_runs(project, serve):
    site = {"/": page("home", "/a"), "/a": page("a")}
    server = serve(site)
    project.crawl(seeds=server.url("a.test"), settings=ALWAYS_DUE)
    site["/a"] = Reply("", 403)

    deepest_first = ALWAYS_DUE | {"CONCURRENT_REQUESTS": 1, "FORAGER_ORDER": "dfs"}
    runs = [project.crawl(settings=deepest_first) for _ in range(STRIKES + 2)]

    # The page is asked for before the home page, so its first failure could still be the site's.
    assert [changes(run) for run in runs] == [[]] * STRIKES + [[("a", "gone")], []]
    assert fetched(server).count("/a") == 2 + STRIKES
    assert project.why(server.url("a.test", "/a"))["state"] == "dead"


def test_an_outage_of_the_whole_site_deletes_nothing(project, serve):
    site = {"/": page("home", "/a"), "/a": page("a")}
    server = serve(site)
    project.crawl(seeds=server.url("a.test"), settings=ALWAYS_DUE)
    site.update(dict.fromkeys(site, Reply("", 500)))

    runs = [project.fail_to_crawl(settings=ALWAYS_DUE) for _ in range(STRIKES + 1)]

    assert not [item for run in runs for item in run.items]
    assert len(project.ask("pages")) == 2
    assert project.why(server.url("a.test", "/a"))["reason"] == "kept: the last visit gave http-500"


def test_a_failed_page_waits_but_a_failed_seed_is_tried_at_the_next_run(project, serve):
    site = {"a.test/": page("a", "/flaky"), "/flaky": Reply("", 500), "b.test/": Reply("", 500)}
    server = serve(site)
    project.crawl(seeds=f"{server.url('a.test')},{server.url('b.test')}")
    site.update({"/flaky": page("flaky"), "b.test/": page("b")})

    assert [item["title"] for item in project.crawl().items] == ["b"]
    assert project.why(server.url("a.test", "/flaky"))["state"] == "failed"
