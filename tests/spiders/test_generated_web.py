from collections import Counter
from urllib.parse import urlsplit

import pytest

from support.truth import KnownWeb


def address(url):
    return urlsplit(url).hostname, urlsplit(url).path


@pytest.mark.parametrize("order", ["blend", "pagerank", "big-site", "bfs"])
def test_each_article_is_fetched_and_stored_once(project, serve, order):
    web = KnownWeb(pages=150)
    server = serve(web.answer)

    run = project.crawl(seeds=",".join(map(server.url, web.seeds)), settings={"FORAGER_ORDER": order})

    stored = {address(item["url"]): item for item in run.items}
    assert len(run.items) == len(web.articles)
    assert [len(stored.keys() & set(copies)) for copies in web.articles] == [1] * len(web.articles)
    assert sorted(project.ask("pages"), key=str) == sorted(run.items, key=str)
    hits = Counter((hit.host, hit.path) for hit in server.hits)
    assert max(hits.values()) == 1
    assert not hits.keys() & set(web.blocked)
    for redirect in web.redirects:
        if item := stored.get((redirect.host, redirect.target)):
            hops = [(address(hop["url"])[1], hop["kind"]) for hop in item["redirects"]]
            assert hops == list(zip(redirect.paths, redirect.kinds, strict=True))
    assert run.stats["forager/duplicate/near-duplicate"] == len(web.reprints)
    assert run.stats["forager/dead/http-404"] == len(web.dead)
    assert run.stats["forager/blocked/robots"] == len(web.blocked)
    assert run.stats["forager/skipped/noindex"] == len(web.noindex)
