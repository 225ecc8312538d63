from contextlib import closing

from scrapy_forager import store as stores
from scrapy_forager.collection.why import explain
from support.oversized import MEGABYTE, answers, oversized_server

REASONS = {
    "/page": "fetched",
    "/long-page": "fetched",
    "/announced": "too-large: its body",
    "/endless": "too-large: its body",
    "/gzip-bomb": "too-large: decompressed",
    "/brotli-bomb": "too-large: decompressed",
    "/layers": "too-large: it is compressed",
    "/header-flood": "too-large: its headers",
    "/long-redirect": "url-too-long",
    "/drip": "too-slow",
    "/stall": "timeout",
    "/header-drip": "timeout",
    "/video": "not-html",
    "/packed-file": "not-html",
}


def test_each_answer_past_a_limit_is_refused_with_its_reason_and_not_asked_for_again(project):
    settings = {"DOWNLOAD_MAXSIZE": MEGABYTE, "DOWNLOAD_TIMEOUT": 3, "CONCURRENT_REQUESTS_PER_DOMAIN": 16}
    with oversized_server(bomb_megabytes=8) as (origin, asked):
        run = project.crawl(seeds=",".join(origin + path for path in answers(8)), settings=settings)

    with closing(stores.open_for_reading(str(project.store), "forager")) as store:
        ends = {path: explain(store, origin + path)["target"] or origin + path for path in REASONS}
        reasons = {path: explain(store, url)["reason"] for path, url in ends.items()}
    assert {path: reason[: len(REASONS[path])] for path, reason in reasons.items()} == REASONS
    assert sorted(item["url"] for item in run.items) == [f"{origin}/long-page", f"{origin}/page"]
    # A server that sent no whole header may have been busy, and gets one more short try.
    assert {path: asked[path] for path in REASONS} == dict.fromkeys(REASONS, 1) | {"/header-drip": 2}
