"""Without a reactor, Scrapy downloads with aiohttp. A crawl goes as it does with one."""

from threading import Barrier

from scrapy_forager.commands.web.server import Reply
from support.polite import Stars
from support.sites import moved, page, paths

NO_REACTOR = {"TWISTED_REACTOR_ENABLED": False}


def test_a_latin_1_byte_in_a_header(project, serve):
    odd = {"X-Town": "Malmö", "Set-Cookie": "town=Malmö", "ETag": '"é"'}
    server = serve({"/": Reply(page("home", "/old"), headers=odd), "/old": moved("/é"), "/%E9": page("new")})

    run = project.crawl(seeds=server.url("127.0.0.1"), settings=NO_REACTOR)

    assert paths(run.items) == ["/", "/%E9"]


def test_a_sites_concurrency_above_the_limit_per_domain(project, serve):
    together = Barrier(4, timeout=10)

    def twist(hit, number):
        if number:
            together.wait()

    server = serve(Stars(4, twist))
    settings = {"CONCURRENT_REQUESTS_PER_DOMAIN": 1, "FORAGER_SITES": {"127.0.0.1": {"concurrency": 4}}}

    run = project.crawl(seeds=server.url("127.0.0.1"), settings=NO_REACTOR | settings)

    assert not together.broken
    assert len(run.items) == 5
