"""Known components are called directly, and all others as Scrapy calls them."""

import asyncio
from collections import deque
from functools import wraps
from types import SimpleNamespace

from scrapy import Request, signals
from scrapy.downloadermiddlewares.defaultheaders import DefaultHeadersMiddleware
from scrapy.signalmanager import SignalManager

from scrapy_forager.scheduler_ext.compat import Compat
from scrapy_forager.scheduler_ext.shortcuts import announce_items_without_tasks, join_downloader_middlewares


class Own(DefaultHeadersMiddleware):
    pass


def joined(*middlewares):
    methods = {"process_request": deque(one.process_request for one in middlewares), "process_response": []}
    downloader = SimpleNamespace(middleware=SimpleNamespace(methods=methods))
    join_downloader_middlewares(SimpleNamespace(engine=SimpleNamespace(downloader=downloader)))
    return list(methods["process_request"])


def test_stock_middlewares_are_joined_in_order_around_a_projects_own():
    first, second, last = (DefaultHeadersMiddleware([("A", a), (a, "")]) for a in ("B", "C", "D"))
    own, request = Own([]), Request("http://a.test/")

    before, middle, _ = joined(first, second, own, last)
    asyncio.run(before(request))

    assert middle == own.process_request
    assert (set(request.headers), request.headers["A"]) == ({b"A", b"B", b"C"}, b"B")


def test_a_stock_middleware_that_another_library_has_wrapped_keeps_its_wrapper(monkeypatch):
    traced = wraps(DefaultHeadersMiddleware.process_request)(lambda self, request: None)
    monkeypatch.setattr(DefaultHeadersMiddleware, "process_request", traced)
    middleware = DefaultHeadersMiddleware([])

    assert joined(middleware) == [middleware.process_request]


def test_a_projects_receivers_of_an_item_may_wait_for_each_other(monkeypatch):
    monkeypatch.setattr("scrapy.utils.signal.is_asyncio_available", lambda: True)
    manager, reached = SignalManager(object()), asyncio.Event()
    announce_items_without_tasks(SimpleNamespace(signals=manager))

    async def waiting():
        return await asyncio.wait_for(reached.wait(), 1)

    async def reaching():
        reached.set()

    manager.connect(waiting, signals.item_scraped)
    manager.connect(reaching, signals.item_scraped)

    results = asyncio.run(manager.send_catch_log_async(signals.item_scraped))

    assert results == [(waiting, True), (reaching, None)]


def test_outputs_overlap_up_to_concurrent_items(monkeypatch):
    monkeypatch.setattr("scrapy_forager.scheduler_ext.compat.is_asyncio_available", lambda: True)
    active, overlaps, finished = set(), [], []

    async def process(output, source):
        active.add(output)
        overlaps.append(len(active))
        await asyncio.sleep(0)
        active.remove(output)
        finished.append(output)

    scraper = SimpleNamespace(concurrent_items=3, handle_spider_error=None)
    scraper._process_spidermw_output_async = process
    spidercls = SimpleNamespace(start=None)
    crawler = SimpleNamespace(engine=SimpleNamespace(scraper=scraper), spider=None, spidercls=spidercls)
    Compat(crawler).start_tasks_as_needed()

    asyncio.run(scraper.handle_spider_output_async(range(10), None, None))

    assert (max(overlaps), finished) == (3, list(range(10)))
