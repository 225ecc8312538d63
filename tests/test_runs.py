"""A run is its spider and its arguments, and has an end. Each scenario is held against stock Scrapy."""

from functools import partial
from pathlib import Path

import pytest

from scrapy_forager.commands.web.server import Reply
from scrapy_forager.scheduler_ext.runs.resuming import identity
from support.articles import tree
from support.crawls import ADDON
from support.runs import REFUSALS, SPIDERS, Api, News, as_json
from support.sites import answering, fetched, moved, page, paths

CUT_SHORT = {"CLOSESPIDER_ITEMCOUNT": 8}
TOGETHER = """
from scrapy.commands import BaseRunSpiderCommand
class Command(BaseRunSpiderCommand):
    def short_desc(self): return ''
    def run(self, cats, options):
        for cat in cats:
            self.crawler_process.crawl('catalogue', cat=cat, **options.spargs)
        self.crawler_process.start()
"""


def values(name, *runs):
    return {item[name] for run in runs for item in run.items if name in item}


@pytest.fixture(params=["sqlite", "redis"])
def addon(request):
    is_shared = request.param == "redis"
    return ADDON | ({"FORAGER_STORE": request.getfixturevalue("redis_url")} if is_shared else {})


IDENTITIES = {
    "the order of names": ({"a": "1", "b": "2"}, {"b": "2", "a": "1"}, True),
    "scrapyd's job": ({"a": "1", "_job": "x"}, {"a": "1", "_job": "y"}, True),
    "where an object lies in memory": ({"a": object()}, {"a": object()}, True),
    "the order within a dict": ({"a": {"x": 1, "y": 2}}, {"a": {"y": 2, "x": 1}}, True),
    "another value": ({"a": "1"}, {"a": "2"}, False),
    "another name": ({"a": "1"}, {"b": "1"}, False),
    "the order within a list": ({"a": [1, 2]}, {"a": [2, 1]}, False),
}


@pytest.mark.parametrize(("one", "other", "is_same"), IDENTITIES.values(), ids=IDENTITIES)
def test_what_tells_two_runs_apart(one, other, is_same):
    assert (identity((), one) == identity((), other)) is is_same


def test_a_spider_that_closes_itself_has_finished(new_project, serve):
    project, site = new_project(SPIDERS), serve(news := News()).url("news.test", "")

    for _ in range(3):
        night = {"LAST_SEEN": news.newest}
        news.newest += 12
        stock, ours = (project.crawl("nightly", site=site, settings=night | more) for more in ({}, ADDON))

        assert len(stock.items) == 12
        assert ours.items == stock.items


def test_other_arguments_are_another_run(new_project, serve, addon):
    project = new_project(SPIDERS)
    crawl = partial(project.crawl, "catalogue", site=serve(lambda hit: Reply("ok")).url("shop.test", ""))

    begun = crawl(cat="shoes", _job="1", settings=addon | CUT_SHORT)
    hats = crawl(cat="hats", settings=addon)
    resumed = crawl(cat="shoes", _job="2", settings=addon)
    gloves = crawl(cat="gloves", settings=addon)

    assert values("product", hats) == values("product", crawl(cat="hats"))
    assert values("product", begun, resumed) == values("product", crawl(cat="shoes"))
    assert len(begun.items + resumed.items) == len(gloves.items) == 30
    statuses = project.ask("status", "--store", addon.get("FORAGER_STORE", project.store))
    assert [status["spider"] for status in statuses] == ["catalogue", "catalogue#2"]


@pytest.mark.parametrize(("kind", "spiders"), [("sqlite", 15), ("redis", 2)])
def test_one_spider_many_times_in_a_process(new_project, serve, request, kind, spiders):
    project = new_project(SPIDERS | {"COMMANDS_MODULE": "own"})
    Path(project.directory, "own").mkdir()
    Path(project.directory, "own", "__init__.py").touch()
    Path(project.directory, "own", "together.py").write_text(TOGETHER)
    site = serve(lambda hit: Reply("ok")).url("shop.test", "")
    store = {"FORAGER_STORE": request.getfixturevalue("redis_url")} if kind == "redis" else {}
    command = ("together", *(f"cat{n}" for n in range(spiders)), "-a", f"site={site}", "-o", "{feed}")

    stock, ours = (project.start(*command, settings=more).wait().succeeded() for more in ({}, ADDON | store))

    assert len(ours.items) == 30 * spiders
    assert values("product", ours) == values("product", stock)
    assert "ERROR" not in ours.log


@pytest.mark.parametrize("refusal", REFUSALS.values(), ids=REFUSALS)
def test_stored_requests_are_made_anew_with_the_fresh_token(new_project, serve, refusal):
    project = new_project(SPIDERS)
    crawl = partial(project.crawl, "api", site=serve(Api(refusal)).url("api.test", ""))

    stock, begun, resumed = crawl(), crawl(settings=ADDON | CUT_SHORT), crawl(settings=ADDON)

    assert values("record", begun, resumed) == values("record", stock) == set(range(40))
    assert len(begun.items + resumed.items) == 40
    assert resumed.stats["finish_reason"] == "finished"


def test_a_page_that_is_really_forbidden_reaches_the_errback_after_a_resume(new_project, serve, addon):
    project, api = new_project(SPIDERS), Api()
    crawl = partial(project.crawl, "api", site=serve(api).url("api.test", ""))
    begun = crawl(settings=addon | CUT_SHORT)
    forbidden = max(set(range(40)) - values("record", begun))
    api.forbidden = [f"/record/{forbidden}"]

    resumed = crawl(settings=addon)

    assert values("record", begun, resumed) == set(range(40)) - {forbidden}
    assert values("failed", resumed) == {str(forbidden)}
    assert resumed.stats["finish_reason"] == "finished"


def test_a_token_in_the_urls_costs_one_new_crawl(new_project, serve):
    logins = []

    def site(hit):
        if hit.path == "/login":
            logins.append(hit)
            return Reply(str(len(logins)))
        _, token, kind, number = hit.path.split("/")
        if int(token) != len(logins):
            return Reply("", 401)
        return as_json([f"../record/{n}" for n in range(30)] if kind == "list" else {"record": int(number)})

    crawl = partial(new_project(SPIDERS).crawl, "signed", site=serve(site).url("api.test", ""))
    crawl(settings=ADDON | CUT_SHORT)

    resumed = crawl(settings=ADDON)

    assert sorted(item["record"] for item in resumed.items if "record" in item) == list(range(30))


def test_a_forbidden_page_that_is_no_longer_linked_is_no_failed_login(new_project, serve):
    listed = list(range(30))

    def site(hit):
        if hit.path == "/list":
            return as_json([f"/record/{n}" for n in listed])
        number = int(hit.path.rpartition("/")[2])
        return as_json({"record": number}) if number in listed else Reply("", 403)

    crawl = partial(new_project(SPIDERS).crawl, "open", site=serve(site).url("open.test", ""))
    begun = crawl(settings=ADDON | CUT_SHORT)
    listed.remove(withdrawn := max(set(listed) - values("record", begun)))

    resumed = crawl(settings=ADDON)

    assert values("record", begun, resumed) == set(listed)
    assert values("failed", resumed) == {str(withdrawn)}
    assert resumed.stats["finish_reason"] == "finished"


@pytest.mark.parametrize(("status", "times"), [(500, 2), (204, 1)], ids=["an error", "no token"])
def test_a_failed_login_keeps_the_queue(new_project, serve, status, times):
    project, api = new_project(SPIDERS | {"RETRY_TIMES": 1}), Api()
    site = serve(lambda hit: Reply("") if api.login_status == 204 and api(hit).status == 204 else api(hit))
    crawl = partial(project.start_crawl, "api", site=site.url("api.test", ""), settings=ADDON)
    stock, begun = crawl(settings={}).wait(), crawl(settings=ADDON | CUT_SHORT).wait()

    api.login_status = status
    failed = [crawl().wait() for _ in range(times)]
    api.login_status = 200
    resumed = crawl().wait().succeeded()

    for run in failed:
        assert (run.status, run.stats["finish_reason"], run.items) == (1, "login_failed", [])
        assert "They are kept" in run.log
    assert values("record", begun, resumed) == values("record", stock)
    assert len(begun.items + resumed.items) == 40


def test_a_seed_with_a_password_is_asked_for_again(project, serve):
    site = answering(pages := tree(31))
    server = serve(lambda hit: site(hit) if "Authorization" in hit.headers else Reply("", 401))
    seeds = f"http://ann:hunter2@a.test:{server.port}/"
    begun = project.crawl(seeds=seeds, settings={"CLOSESPIDER_PAGECOUNT": 3})
    server.hits.clear()

    refused = project.start_crawl().wait()

    assert (refused.status, server.hits) == (1, [])
    assert f"The seed {server.url('a.test')} had a password" in refused.log
    assert paths(begun.items + project.crawl(seeds=seeds).items) == sorted(pages)


NO_SEED = {
    "robots.txt fails": ({"/robots.txt": Reply("", 500), "/": page("home")}, "robots.txt answered 500"),
    "robots.txt forbids it": ({"/robots.txt": "User-agent: *\nDisallow: /"}, "ROBOTSTXT_OBEY"),
    "it is dead": ({}, "http-404"),
    "it is forbidden": ({"/": Reply("", 403)}, "http-403"),
    "it leads to a dead page": ({"/": moved("/new", 301)}, "http-404"),
}


@pytest.mark.parametrize(("pages", "cause"), NO_SEED.values(), ids=NO_SEED)
def test_a_run_that_fetches_no_seed_fails(project, serve, pages, cause):
    run = project.start_crawl(seeds=serve(pages).url("a.test"), settings={"RETRY_ENABLED": False}).wait()

    assert (run.status, run.stats["finish_reason"]) == (1, "seeds_failed")
    [error] = [line for line in run.log.splitlines() if "ERROR: No seed could be fetched" in line]
    assert cause in error
    assert "Traceback" not in run.log


def test_an_existing_spider_is_told_of_an_unreachable_robots_txt(new_project, serve):
    server = serve(lambda hit: Reply("", 500 if hit.path == "/robots.txt" else 200))
    project = new_project(SPIDERS | ADDON | {"ROBOTSTXT_OBEY": True})

    run = project.crawl("catalogue", site=server.url("shop.test", ""), cat="hats")

    assert run.log.count("ERROR: Nothing is fetched from http://shop.test") == 1
    assert "(robots.txt answered 500)" in run.log


def test_the_closing_lines(project, serve):
    pages = tree(5) | {"/robots.txt": "User-agent: *\nDisallow: /private"}
    pages["/4"] = page("page 4", "/private/1", "/private/2", "/private/3")
    server = serve(pages)
    seeds = f"{server.url('a.test')},{server.url('a.test', '/typo')}"
    always_due = {"FORAGER_REVISIT_MAX": 0}

    first = project.crawl(seeds=seeds, settings=always_due)
    pages |= {"/1": page("other words"), "/2": None}
    second = project.crawl(settings=always_due)

    closing = first.log.partition("Spider closed (finished)")[2]
    assert "This run: 5 new, 0 changed, 0 gone." in closing
    assert "Pages in the store: 5. The next visit is due at 20" in closing
    assert f"A seed gave no page: {server.url('a.test', '/typo')} (http-404). Check the address." in closing
    assert "3 of 9 URLs gave no page, for the reason `robots`. If the site is yours" in closing
    assert "This run: 0 new, 1 changed, 1 gone." in second.log
    assert "Pages in the store: 4." in second.log
    assert "`http-404`. `scrapy forager links --broken` lists" in second.log
    assert "for the reason `http-404`" not in closing
    assert fetched(server).count("/typo") == 2
