"""Several workers on one Redis: a web for them, trouble to put them through, and spiders of scrapy-redis."""

import json
import signal
import time
from collections import Counter
from random import Random

from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import Rule
from scrapy_redis.spiders import RedisCrawlSpider, RedisSpider

from scrapy_forager.commands.web.server import Reply
from support.polite import gaps, hits
from support.sites import page, prose

SPIDERS = {"SPIDER_MODULES": [__name__, "support.polite"]}


class PushedSpider(RedisSpider):
    name = "pushed"

    def parse(self, response):
        yield {"url": response.url, "tag": response.meta.get("tag")}


class PushedCrawlSpider(RedisCrawlSpider):
    name = "pushed_crawl"
    rules = (Rule(LinkExtractor(allow=r"\.test:"), callback="parse_page", follow=True),)

    def parse_page(self, response):
        yield {"url": response.url}


class Ring:
    """Hosts with a tree of pages each, which also link to their namesakes on the next host.

    Where `reprinted` divides a page's number, all hosts have the same text there.
    """

    def __init__(self, sizes, *, latency=0, reprinted=None, branches=3):
        self.sizes = {f"h{number}.test": size for number, size in enumerate(sizes)}
        self.hosts = list(self.sizes)
        self._latency, self._reprinted, self._branches = latency, reprinted, branches

    def text_of(self, host, path):
        number = int(path.strip("/") or 0)
        return f"page {number}" if self._reprinted and number % self._reprinted == 1 else f"{host} {number}"

    def texts(self):
        return {self.text_of(host, f"/{n}") for host, size in self.sizes.items() for n in range(size)}

    def __call__(self, hit):
        if hit.path.strip("/") and not hit.path.strip("/").isdigit():
            return None
        number, port = int(hit.path.strip("/") or 0), hit.headers["Host"].rpartition(":")[2]
        beside = self.hosts[(self.hosts.index(hit.host) + 1) % len(self.hosts)]
        first = self._branches * number + 1
        links = [f"/{n}" for n in range(first, min(first + self._branches, self.sizes[hit.host]))]
        links += [f"http://{beside}:{port}/{number or ''}"] if number < self.sizes[beside] else []
        name = self.text_of(hit.host, hit.path)
        return Reply(page(name, *links, text=prose(name)), delay=self._latency)


def put_through_trouble(project, redis, server, web, *, kills, lease, seed=0, **settings):
    """Crawl with four workers while some are killed, one is stopped past its lease, and Redis is killed."""
    random, total = Random(seed), sum(web.sizes.values())
    settings |= {"FORAGER_STORE": redis.url, "FORAGER_LEASE": lease}
    seeds = ",".join(map(server.url, web.hosts))
    workers = [project.start_crawl(seeds=seeds, settings=settings) for _ in range(4)]
    troubles, replaced = ["kill"] * kills + ["stop", "restart"], set()
    random.shuffle(troubles)
    for number, trouble in enumerate(troubles):
        due = total * 0.7 * (number + random.uniform(0.5, 1)) / len(troubles)
        workers[at := random.randrange(4)].until(lambda due=due: len(server.hits) >= due)
        if trouble == "kill":
            workers[at].kill()
            replaced.add(at)
            workers[at] = project.start_crawl(seeds=seeds, settings=settings)
        elif trouble == "stop":
            held = f"forager:forager:held:*/{workers[at].process.pid}/*"
            workers[at].until(lambda held=held: redis.client.keys(held)).signal(signal.SIGSTOP)
            workers[at].until(lambda held=held: not redis.client.keys(held))
            time.sleep(0.3)
            workers[at].signal(signal.SIGCONT)
            workers[at].until(lambda stopped=workers[at]: "silent for longer" in stopped.log)
        else:
            # A worker that finds no Redis as it starts ends at once, so it is started again afterwards.
            starting = [n for n in replaced if "Joining the run" not in workers[n].log]
            for n in starting:
                workers[n].kill()
            redis.kill()
            alive = next(worker for n, worker in enumerate(workers) if n not in starting)
            alive.until(lambda: any("the crawl pauses" in worker.log for worker in workers))
            redis.start()
            for n in starting:
                workers[n] = project.start_crawl(seeds=seeds, settings=settings)
    return [worker.wait(600).succeeded() for worker in workers]


def damage(project, redis, server, web):
    """The texts that are missing from the store, there twice, or in no feed; and each host's shortest gap."""
    stored = Counter(found["title"] for found in project.ask("pages", "--store", redis.url))
    lines = [line for feed in project.directory.glob("*.jl") for line in feed.read_text().split("\n")[:-1]]
    return {
        "lost": sorted(web.texts() - stored.keys()),
        "stored twice": sorted(title for title, times in stored.items() if times > 1),
        "in no feed": sorted(web.texts() - {json.loads(line)["title"] for line in lines}),
    }, min(min(gaps(hits(server, host))) for host in web.hosts)
