import pytest

from scrapy_forager.model.records import UrlRecord
from scrapy_forager.model.visits import Outlink
from scrapy_forager.pages.document import Page
from scrapy_forager.pages.urls import url_key
from scrapy_forager.policies.ordering.focus import Focus
from scrapy_forager.policies.ordering.topic import Topic
from support.sites import fetched, page, paths

ONE_AT_A_TIME = {"CONCURRENT_REQUESTS": 1}


def promises(focus, html):
    parsed = Page(html, "http://a.test/")
    outlinks = [Outlink(url_key(url), url, "a.test") for url in parsed.links]
    weighed = focus.weigh(outlinks, UrlRecord(parsed.url, "a.test"), parsed, focus.relevance(parsed))
    return {outlink.url.removeprefix("http://a.test"): outlink.promise for outlink in weighed}


@pytest.mark.parametrize("earlier_pages", [0, 1, 30])
def test_navigation_takes_no_promise_from_a_relevant_page(earlier_pages):
    focus, menu = Focus(Topic("bees"), None), ("/about", "/contact")
    for number in range(earlier_pages):
        assert set(promises(focus, page(f"other {number}", *menu, f"/{number}")).values()) == {0}

    text = 'They swarm in May. See <a href="/a">what to do</a> and <a href="/b">how a bee flies</a>.'
    found = promises(focus, page("Bees", *menu, text=text))

    assert found["/about"] == found["/contact"] == 0 < found["/a"] < found["/b"] <= 1


def test_the_topic_leads_is_remembered_and_can_change(project, serve):
    links = [f"/{name}/{number}" for name in ("misc", "bees", "wasps") for number in range(40)]
    server = serve({"/": page("home", *links), **{link: page(link) for link in links}})
    brief = ONE_AT_A_TIME | {"CLOSESPIDER_PAGECOUNT": 6}

    def folders(**arguments):
        before = len(fetched(server))
        run = project.crawl(settings=brief, **arguments)
        assert "no effect" not in run.log
        return [path.split("/")[1] for path in fetched(server)[before:]]

    assert set(folders(seeds=server.url("a.test"), topic="bee")) == {"", "bees"}
    assert set(folders(topic="wasp")) == {"wasps"}
    assert set(folders(topic="")) == {"misc"}


def test_the_filter(project, serve):
    server = serve(
        {
            "/": page("home", "/1", "/b"),
            "/1": page("one", "/2"),
            "/2": page("two", "/3", "/late"),
            "/3": page("three", "/4"),
            "/4": page("Far bees"),
            "/late": page("Late bees"),
            "/b": page("Bees", "/b1"),
            "/b1": page("between", "/b2"),
            "/b2": page("More bees", "/b3"),
            "/b3": page("Yet more bees", "/late"),
        }
    )

    def reason(path):
        answer = project.why(server.url("a.test", path))
        return answer["state"], answer["reason"].partition(":")[0]

    # Breadth-first, /late is refused before a relevant page links to it.
    settings = ONE_AT_A_TIME | {"FORAGER_TOPIC_HOPS": 1, "FORAGER_ORDER": "bfs"}
    run = project.crawl(seeds=server.url("a.test"), topic="bees", settings=settings)

    assert paths(run.items) == paths(project.ask("pages")) == ["/b", "/b2", "/b3", "/late"]
    assert "/3" not in fetched(server)
    assert [reason("/2"), reason("/3")] == [("skipped", "off-topic"), ("skipped", "beyond-topic-hops")]
    assert run.stats["forager/skipped/off-topic"] == 4
    assert run.stats["forager/skipped/beyond-topic-hops"] == 2
    assert run.log.count("The topic has no effect on the order") == 1

    before = len(fetched(server))
    assert paths(project.crawl(settings={"FORAGER_TOPIC_HOPS": 3}).items) == ["/4"]
    assert sorted(fetched(server)[before:]) == ["/", "/3", "/4"]  # a seed that is not kept is tried again

    assert paths(project.crawl().items) == ["/", "/1", "/2", "/3", "/b1"]


REFUSED = {
    "hops without a topic": ({"settings": {"FORAGER_TOPIC_HOPS": 0}}, "but there is no topic"),
    "a topic without words": ({"topic": "of the"}, "`topic` has no words to look for in 'of the'"),
}


@pytest.mark.parametrize(("options", "message"), REFUSED.values(), ids=REFUSED)
def test_refused(project, serve, options, message):
    server = serve({})
    run = project.start_crawl(seeds=server.url("a.test"), **options).wait()
    assert run.status != 0
    assert message in run.log
    assert not server.hits


def test_seed_priorities_lead_and_are_remembered(project, serve):
    links = {seed: [f"/{seed}/{number}" for number in range(30)] for seed in ("low", "high")}
    site = {f"/{seed}/": page(seed, *below) for seed, below in links.items()}
    server = serve(site | {link: page(link) for below in links.values() for link in below})
    low, high = (server.url("a.test", path) for path in site)
    (project.directory / "seeds.txt").write_text(f"{low} 1\n{high} 10\n")

    project.crawl(seeds="seeds.txt", settings=ONE_AT_A_TIME | {"CLOSESPIDER_PAGECOUNT": 3})
    project.crawl(settings=ONE_AT_A_TIME | {"CLOSESPIDER_PAGECOUNT": 10})

    assert fetched(server)[0] == "/high/"
    assert not set(fetched(server)) & set(links["low"])
    assert project.crawl(settings={"FORAGER_ORDER": "bfs"}).log.count("Seed priorities have no effect") == 1
