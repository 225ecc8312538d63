from itertools import count

from scrapy_forager.commands.web.server import Reply
from support.sites import moved, page, prose

TURNS = count()
RULES = "User-agent: forager\nAllow: /\n\nUser-agent: *\nDisallow: /\n"


def answer(hit):
    if hit.path == "/robots.txt":
        return Reply(RULES)
    browser, searched = "Mozilla" in hit.headers["User-Agent"], "google" in hit.headers.get("Referer", "")
    if hit.host == "referrer.test" and searched:
        return moved("http://pills.test/buy?id=1")
    text = {
        "agent.test": prose(f"browser: {browser}"),
        "ads.test": f"{prose('ads')}</p><p>{prose(next(TURNS), 30)}",
        "random.test": prose(next(TURNS)),
    }
    return Reply(page(hit.host, text=text.get(hit.host)))


def test_sites_that_answer_a_browser_otherwise_are_reported(project, serve):
    server = serve(answer)
    hosts = [f"{name}.test" for name in ("agent", "referrer", "ads", "random", "plain")]
    settings = {"FORAGER_CLOAKING_SAMPLE": 1, "DOWNLOAD_DELAY": 0.2}

    run = project.crawl(seeds=",".join(map(server.url, hosts)), settings=settings)

    sites = project.ask("status")[0]["sites"]
    assert {url: how for site in sites for url, how in site["cloaking"].items()} == {
        server.url("agent.test"): "a browser gets another text",
        server.url("referrer.test"): "a browser is redirected to http://pills.test/buy",
    }
    assert (run.stats["forager/cloaking/checked"], run.stats["forager/cloaking/different"]) == (5, 2)
    assert run.log.count("may be cloaking") == 2
    assert "agent.test: may be cloaking" in project.start("forager", "status").wait().succeeded().out
    assert len(run.items) == len(hosts)
    assert prose("browser: False") in next(item["text"] for item in run.items if "agent" in item["url"])
    ours, theirs = [hit.at for hit in server.hits if hit.host == "plain.test" and hit.path == "/"]
    assert theirs - ours > 0.1
