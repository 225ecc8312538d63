"""What the making and the testing of a kept store share: its site, its spider, and ways to read it out."""

import json
import os
import socket
from contextlib import closing
from datetime import date
from decimal import Decimal
from functools import partial
from pathlib import Path

from scrapy import Request, Spider
from scrapy.exceptions import CloseSpider

from scrapy_forager.commands.web.server import Reply
from scrapy_forager.model.records import State
from scrapy_forager.store import open_for_reading, spiders_in
from scrapy_forager.store.format import RECORD_ROW, Layout

FOLDER = Path(__file__).parents[1] / "stores"
SETTINGS = {
    "SPIDER_MODULES": [__name__, "scrapy_forager.spiders.forager"],
    "FORAGER_FORMS": True,
    "RETRY_ENABLED": False,
}
ORDER = {"day": date(2020, 2, 29), "price": Decimal("9.90"), "size": (3, 4), "mark": b"\xff"}
_DOCUMENT = Layout(key="key", source="source", bands="bands", fields="fields")
_HOST = Layout(name="name", waiting="waiting", metadata="memo")


class OrdersSpider(Spider):
    """With STOP, it is cut short while its POST still waits. An argument would make it another run."""

    name = "orders"
    custom_settings = {"FORAGER_DEDUPE_FIELDS": ["body"]}

    async def start(self):
        yield Request("http://news.test/story")

    def parse(self, response):
        if self.settings.getbool("STOP"):
            self.crawler.engine.pause()
            yield {"body": response.css("main p::text").get()}
            yield Request(
                "http://news.test/order",
                self.ordered,
                method="POST",
                body="item=7",
                headers={"X-Shop": "kept"},
                cb_kwargs=ORDER,
                meta={"note": "kept"},
            )
            raise CloseSpider("shutdown")

    def ordered(self, response, **order):
        yield {"intact": order == ORDER, "note": response.meta["note"]}


def answering(site):
    """Answer from replies as JSON holds them, by `host/path`, or by `host/*` for any other path."""

    def answer(hit):
        reply = site.get(hit.host + hit.path, site.get(f"{hit.host}/*"))
        return Reply(**reply) if reply else None

    return answer


def through(server):
    """A crawl's `prepare`. With the server as a proxy, the stored URLs need no port."""
    return partial(_prepare, server.url("127.0.0.1"))


def _prepare(proxy):
    os.environ["http_proxy"] = proxy
    socket.gethostname = lambda: "worker.test"  # Redis holds the names of workers


def records(location):
    """All that a store holds, by spider and kind of record, as JSON would give it back."""
    return json.loads(json.dumps({spider: _records(location, spider) for spider in spiders_in(location)}))


def _records(location, spider):
    with closing(open_for_reading(location, spider)) as store:
        records = {record.key: RECORD_ROW.save(record) for record in store.each(*State)}
        return {
            "entries": records,
            "links": store.links(records),
            "documents": {document.key: _DOCUMENT.save(document) for document in store.all_documents()},
            "hosts": {host.name: _HOST.save(host) for host in store.hosts()},
            "counts": store.counts(),
            "facts": store.crawl_state(),
            "lore": dict(store.site_state_from("")),
        }


# Redis's own dumps are tied to its version. Here each key is the command that makes it, a character a byte.


def dump_redis(client):
    makers = {
        b"string": lambda key: ["SET", key, client.get(key)],
        b"list": lambda key: ["RPUSH", key, *client.lrange(key, 0, -1)],
        b"set": lambda key: ["SADD", key, *sorted(client.smembers(key))],
        b"hash": lambda key: ["HSET", key, *(part for pair in client.hgetall(key).items() for part in pair)],
        b"zset": lambda key: [
            *("ZADD", key),
            *(part for pair in client.zrange(key, 0, -1, withscores=True) for part in reversed(pair)),
        ],
    }
    commands = [makers[client.type(key)](key) for key in sorted(client.keys()) if client.ttl(key) == -1]
    return [[p.decode("latin-1") if isinstance(p, bytes) else str(p) for p in parts] for parts in commands]


def load_redis(client, commands):
    with client.pipeline() as pipeline:
        for name, *arguments in commands:
            pipeline.execute_command(name, *(argument.encode("latin-1") for argument in arguments))
        pipeline.execute()
