"""An ordinary spider, and readings of a server's log, for the tests of politeness and addresses."""

from collections import Counter
from itertools import pairwise

from scrapy import Request, Spider, signals
from scrapy.core.scheduler import Scheduler
from scrapy.exceptions import IgnoreRequest
from scrapy.resolver import dnscache

from scrapy_forager.commands.web.resolver import LoopbackResolver, loopback_address
from scrapy_forager.commands.web.server import Reply
from scrapy_forager.middlewares import dns
from support.sites import page

PLAIN = {"SPIDER_MODULES": [__name__]}
OTHER_SCHEDULER = {"SCHEDULER": f"{__name__}.OwnScheduler"}
SPIDERS = ["forager", "plain"]


class OwnScheduler(Scheduler):
    pass


class PlainSpider(Spider):
    """Follows every link. The requests to a host whose name has `slot` in it share one named slot."""

    name = "plain"
    proxy = None

    async def start(self):
        for url in self.seeds.split(","):
            yield self._request(url)

    def _request(self, url):
        meta = {"download_slot": "named"} if "slot" in url else {}
        return Request(url, errback=self.failed, meta=meta | ({"proxy": self.proxy} if self.proxy else {}))

    def parse(self, response):
        yield {"url": response.url}
        for link in response.css("a::attr(href)").getall():
            yield self._request(response.urljoin(link))

    def failed(self, failure):
        yield {"failed": failure.request.url, "error": failure.type.__name__}


class Picky:
    """A project's middleware that drops missing files and listens for robots.txt."""

    @classmethod
    def from_crawler(cls, crawler):
        def note(robotparser, request):
            crawler.stats.set_value(
                f"allowed {request.url}", robotparser.allowed(f"{request.url}0", "forager")
            )

        crawler.signals.connect(note, signals.robots_parsed, weak=False)
        return cls()

    def process_response(self, request, response):
        if response.status == 404:
            raise IgnoreRequest
        return response


class CountingResolver(LoopbackResolver):
    """Uses Scrapy's cache as its own resolver does, and prints each name that it has to look up."""

    def getHostByName(self, name, timeout=()):
        if name not in dnscache:
            print(name, flush=True)
            dnscache[name] = loopback_address(name)
        return super().getHostByName(name, timeout)


def shorten_answers():
    dns.ANSWER_LIFE = 1


class Stars:
    """Hosts whose home page links to `size` others. `twist(hit, number)` may give another answer to a
    host's request for a page, numbered from 0. `robots` has a file, or a function of the hit, by host.
    """

    def __init__(self, size, twist=lambda hit, number: None, robots=None, latency=lambda hit, number: 0):
        self._size, self._twist, self._robots, self._latency = size, twist, robots or {}, latency
        self._asked = Counter()

    def __call__(self, hit):
        if hit.path == "/robots.txt":
            file = self._robots.get(hit.host)
            return Reply(file) if isinstance(file, str) else file and file(hit)
        number = self._asked[hit.host]
        self._asked[hit.host] += 1
        links = [f"/{link}" for link in range(self._size)] if hit.path == "/" else []
        return self._twist(hit, number) or Reply(
            page(hit.host + hit.path, *links), delay=self._latency(hit, number)
        )


def seeds(server, *hosts):
    return ",".join(map(server.url, hosts))


def hits(server, *hosts):
    return sorted((hit for hit in server.hits if hit.host in hosts), key=lambda hit: hit.at)


def pages(server, *hosts):
    return [hit for hit in hits(server, *hosts) if hit.path != "/robots.txt"]


def gaps(hits):
    return [after.at - before.at for before, after in pairwise(hits)]


def assert_spaced(hits, delay):
    """A busy machine notes a request late now and then, which shortens one gap but not the whole."""
    between = gaps(hits)
    assert min(between) > delay - min(0.15, 0.75 * delay), between
    assert sum(between) > delay * len(between) - 0.15, between


def peak(hits):
    """The most requests that were being answered at once."""
    return max(sum(other.at <= hit.at < other.done_at for other in hits) for hit in hits)
