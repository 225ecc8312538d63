"""An existing spider yields the same items with the add-on as without it."""

import json
import re
import socket
from pathlib import Path

import pytest

from support import articles
from support.crawls import ADDON
from support.shop import SPIDERS, Shop
from support.sites import fetched

MEDIA = {
    "ITEM_PIPELINES": {"scrapy.pipelines.files.FilesPipeline": 1},
    "FILES_STORE": "files",
    "FILES_EXPIRES": 0,
}
LOOPS = {
    "asyncio reactor": {},
    "another reactor": {"TWISTED_REACTOR": "twisted.internet.selectreactor.SelectReactor"},
    "no reactor": {"TWISTED_REACTOR_ENABLED": False},
}


def yielded(run):
    return sorted(json.dumps(item, sort_keys=True) for item in run.items)


@pytest.fixture
def closed_port():
    """A port of our own on which nothing listens."""
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{bound.getsockname()[1]}/"


@pytest.mark.parametrize("loop", LOOPS.values(), ids=LOOPS)
def test_a_spider_that_uses_everything(new_project, serve, closed_port, loop):
    project = new_project(SPIDERS | MEDIA | loop | {"ROBOTSTXT_OBEY": True})
    arguments = {"site": serve(Shop()).url("127.0.0.1", ""), "closed_port": closed_port}

    stock, first, second = (
        project.start_crawl("everything", settings=settings, **arguments).wait()
        for settings in ({}, ADDON, ADDON)
    )

    assert len(stock.items) == 49
    for run in (first, second):
        assert yielded(run) == yielded(stock)
        assert run.status == 0
        assert run.log.count("cannot be stored") == 1
        assert "hunter2" not in run.log
        for stat in ("finish_reason", "dupefilter/filtered", "scheduler/enqueued", "offsite/filtered"):
            assert run.stats[stat] == stock.stats[stat]
        assert run.stats["log_count/ERROR"] <= stock.stats["log_count/ERROR"]
        assert "set FORAGER_DEDUPE_FIELDS" in run.log
        assert "FORAGER_GUESSES" in run.log


SETUPS = {
    "CrawlSpider with AutoThrottle": (
        "rules",
        {"AUTOTHROTTLE_ENABLED": True, "AUTOTHROTTLE_START_DELAY": 0.01},
    ),
    "a custom fingerprinter": (
        "rules",
        {"REQUEST_FINGERPRINTER_CLASS": "support.shop.QueryBlindFingerprinter"},
    ),
    "SitemapSpider": ("map", {"ROBOTSTXT_OBEY": True}),
}


@pytest.mark.parametrize(("spider", "settings"), SETUPS.values(), ids=SETUPS)
def test_stock_spiders(new_project, serve, spider, settings):
    project, site = new_project(SPIDERS | settings), serve(Shop()).url("shop.test", "")

    stock, ours = (project.crawl(spider, site=site, settings=more) for more in ({}, ADDON))

    assert yielded(ours) == yielded(stock) != []
    assert "WARNING" not in ours.log


def test_the_http_cache_replays_a_crawl_without_its_delay(new_project, serve, tmp_path):
    cache = {"HTTPCACHE_ENABLED": True, "HTTPCACHE_DIR": str(tmp_path / "cache")}
    project, server = new_project(SPIDERS | cache), serve(Shop())
    stock = project.crawl("rules", site=server.url("shop.test", ""))
    server.hits.clear()

    ours = project.crawl("rules", site=server.url("shop.test", ""), settings=ADDON | {"DOWNLOAD_DELAY": 100})

    assert yielded(ours) == yielded(stock)
    assert server.hits == []


def test_a_proxy_fetches_names_that_only_it_knows(new_project, serve):
    project, proxy = new_project(SPIDERS | {"ROBOTSTXT_OBEY": True}), serve(Shop())
    middleware = {
        "DOWNLOADER_MIDDLEWARES": {"support.shop.ProxyMiddleware": 350},
        "SHOP_PROXY": f"http://ann:hunter2@127.0.0.1:{proxy.port}",
    }
    stock = project.crawl("rules", site="http://shop.invalid", settings=middleware)
    ours = project.crawl("rules", site="http://shop.invalid", settings=middleware | ADDON)

    assert yielded(ours) == yielded(stock) != []
    assert all("Proxy-Authorization" in hit.headers for hit in proxy.hits)
    assert "hunter2" not in ours.log


def test_explicit_priorities_outrank_the_order(new_project, serve):
    run = new_project(SPIDERS | ADDON).crawl("priorities", site=serve(Shop()).url("shop.test", ""))

    assert [item["priority"] for item in run.items] == [100, 5, 1, 0, -3, -50]


def test_trial_commands_leave_the_store_alone(new_project, serve):
    project, server = new_project(SPIDERS | ADDON | {"FORAGER_DEDUPE_FIELDS": "body"}), serve(Shop())
    site = server.url("127.0.0.1", "")
    project.crawl("rules", site=site, settings={"CLOSESPIDER_PAGECOUNT": 1})
    before = {file: file.read_bytes() for file in project.store.iterdir()}
    url = f"{site}/product/1"
    commands = [
        ("shell", url, "-c", "response.css('title').get()"),
        ("shell", "--spider=rules", url, "-c", "response.text"),
        ("shell", "--spider=forager", url, "-c", "response.text"),
        ("fetch", "--spider=rules", url),
        ("fetch", "--spider=forager", url),
        ("parse", "--spider=rules", "--pipelines", "-c", "found", url),
    ]

    for command in commands:
        run = project.start(*command).wait().succeeded()
        assert ("/product/1" if command[0] == "parse" else "Shirt 1") in run.out
        assert not re.search(r"scrapy_forager\S* (WARNING|ERROR)", run.log)
    assert "Ran 1 contract" in project.start("check", "rules").wait().succeeded().log

    assert {file: file.read_bytes() for file in project.store.iterdir()} == before


def test_runspider_and_spiders_that_share_a_store(new_project, serve):
    project, server = new_project(articles.SPIDERS | ADDON), serve(articles.tree(30))
    seeds = server.url("a.test")
    Path(project.directory, "single.py").write_text(
        "from support import articles\nclass Single(articles.ArticleSpider):\n    name = 'single/1'\n"
    )
    begun = project.crawl("articles", seeds=seeds, settings={"CLOSESPIDER_PAGECOUNT": 2})

    other = project.start("runspider", "single.py", "-a", f"seeds={seeds}", "-o", "{feed}").wait().succeeded()
    server.hits.clear()
    resumed = project.crawl("articles", seeds=seeds)

    assert len(other.items) == 30
    assert set(yielded(begun) + yielded(resumed)) == set(yielded(other))
    assert len(fetched(server)) == 30 - len(begun.items) + 1  # and the start page


def test_crawlers_in_one_process(new_project, serve):
    project = new_project(articles.SPIDERS | ADDON | {"FORAGER_DEDUPE_FIELDS": "body"})
    seeds = serve(articles.tree(20)).url("a.test")
    Path(project.directory, "own_commands").mkdir()
    Path(project.directory, "own_commands", "__init__.py").touch()
    Path(project.directory, "own_commands", "together.py").write_text(
        "from scrapy.commands import BaseRunSpiderCommand\n"
        "class Command(BaseRunSpiderCommand):\n"
        "    def short_desc(self): return ''\n"
        "    def run(self, names, options):\n"
        "        for name in names:\n"
        "            self.crawler_process.crawl(name, **options.spargs)\n"
        "        self.crawler_process.start()\n"
    )

    names = ("articles", "lambdas", "forager")
    settings = {"COMMANDS_MODULE": "own_commands", "FORAGER_DEDUPE_FIELDS": "body,text"}
    project.start(
        "together", *names, "-a", f"seeds={seeds}", "-o", "%(name)s.jl", settings=settings
    ).wait().succeeded()

    assert [len((project.directory / f"{name}.jl").read_text().splitlines()) for name in names] == [20] * 3
