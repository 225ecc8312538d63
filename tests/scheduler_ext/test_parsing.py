import asyncio
from concurrent.futures import Future

import pytest
from scrapy.http import HtmlResponse

from scrapy_forager.scheduler_ext import parsing
from scrapy_forager.scheduler_ext.waiting import TimeSlicer

SMALL, LARGE, HUGE = b"<p>a", b"<p>a" * 40_000, b"a" * 600_000

# Pages in their order, and how many of the last of them go to a process.
PAGES = {
    "small pages need none": ([SMALL] * 10, 0),
    "nor do a few large ones": ([LARGE] * 4, 0),
    "more of them do": ([LARGE] * 6, 2),
    "a huge one does at once, and its process is then used": ([HUGE, LARGE], 2),
}


@pytest.mark.parametrize(("bodies", "count"), PAGES.values(), ids=PAGES)
def test_which_pages_go_to_a_process(monkeypatch, bodies, count):
    handed_over = []

    def submit(_, job, size):
        handed_over.append(job.body)
        (future := Future()).set_result(None)
        return future

    async def parse_all():
        parser = parsing.Parser(1, TimeSlicer())
        for body in bodies:
            response = HtmlResponse("http://site.test/", body=body, encoding="utf-8")
            await parser.parse(response, parsing.job_for(response))

    monkeypatch.setattr(parsing.ProcessPool, "submit", submit)
    monkeypatch.setattr(parsing, "parse", lambda job: None)
    asyncio.run(parse_all())

    assert handed_over == bodies[len(bodies) - count :]
