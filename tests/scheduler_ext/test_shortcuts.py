"""Known components are called directly, and all others as Scrapy calls them."""

import asyncio
from collections import deque
from functools import wraps
from types import SimpleNamespace

import pytest
from scrapy import Request, signals
from scrapy.core.scraper import Scraper
from scrapy.core.spidermw import SpiderMiddlewareManager
from scrapy.downloadermiddlewares.defaultheaders import DefaultHeadersMiddleware
from scrapy.signalmanager import SignalManager
from scrapy.spidermiddlewares.urllength import UrlLengthMiddleware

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


@pytest.fixture
def handle(monkeypatch):
    """Passes a callback's outputs to `process`, and gives the errors that came of them."""
    monkeypatch.setattr("scrapy_forager.scheduler_ext.compat.is_asyncio_available", lambda: True)

    def run(outputs, process, limit):
        scraper, errors = Scraper.__new__(Scraper), []
        scraper.concurrent_items, scraper._process_spidermw_output_async = limit, process
        scraper.handle_spider_error = lambda failure, *_: errors.append(failure.type)
        compat_of(scraper).start_tasks_as_needed(few_outputs=False)
        asyncio.run(scraper.handle_spider_output_async(outputs, None, None))
        return errors

    return run


def compat_of(scraper):
    engine, spidercls = SimpleNamespace(scraper=scraper), SimpleNamespace(start=None)
    crawler = SimpleNamespace(engine=engine, spider=None, spidercls=spidercls)
    crawler.get_spider_middleware = lambda kind: None
    return Compat(crawler)


def test_outputs_overlap_up_to_concurrent_items(handle):
    active, overlaps, finished = set(), [], []

    async def process(output, source):
        active.add(output)
        overlaps.append(len(active))
        await asyncio.sleep(0)
        active.remove(output)
        finished.append(output)

    handle(range(10), process, 3)

    assert (max(overlaps), finished) == (3, list(range(10)))


def test_the_event_loop_turns_between_outputs_that_go_one_at_a_time(handle):
    events = []

    async def process(output, source):
        events.append(output)
        asyncio.get_running_loop().call_soon(events.append, "turn")

    handle(range(2), process, 1)

    assert events == [0, "turn", 1, "turn"]


def test_an_iterator_goes_on_after_an_error(handle):
    seen = []

    async def process(output, source):
        seen.append(output)

    assert (handle(map(int, "1x2"), process, 3), seen) == ([ValueError], [1, 2])


def test_a_scraper_that_another_library_has_wrapped_keeps_its_wrapper(handle, monkeypatch):
    seen = []

    async def traced(self, outputs, request, source):
        seen.extend(outputs)

    monkeypatch.setattr(Scraper, "handle_spider_output_async", traced)
    handle([1], None, 3)

    assert seen == [1]


@pytest.mark.parametrize("is_wrapped", [False, True])
def test_spider_middlewares_are_joined_unless_one_is_wrapped(monkeypatch, is_wrapped):
    async def traced(self, response, result):
        yield

    if is_wrapped:
        monkeypatch.setattr(UrlLengthMiddleware, "process_spider_output_async", traced)
    manager = SpiderMiddlewareManager(UrlLengthMiddleware(9), crawler=object())

    compat_of(SimpleNamespace(spidermw=manager)).join_spider_middlewares()

    assert ("_process_callback_output" in vars(manager)) is not is_wrapped
