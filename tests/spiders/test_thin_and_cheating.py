from scrapy_forager.commands.web.server import Reply
from scrapy_forager.pages.limits import MAX_NESTING
from support.sites import page, paths, prose

PILLS = "buy cheap pills online best pills " * 50
OFFERS = ("cheap loans", "best casino", "casino bonus", "payday loans", "cheap pills")
FARM = "".join(f"<li><a href=http://offer{n}.test/>{OFFERS[n % 5]}</a>" for n in range(60))
FAULTY = {
    "/empty": ("<title>Untitled</title>", "thin: the page is empty"),
    "/shell": (
        "<div id=app></div><script src=/app.js></script>",
        "thin: the page is a shell that only scripts fill",
    ),
    "/stuffed": (f"<p>{PILLS}<p><a href=/promoted>More</a>", "cheating: keyword stuffing: "),
    "/hidden": (f"<p>{prose('hidden')}<div style='display:none'>{PILLS}</div>", "cheating: hidden text: "),
    "/farm": (FARM, "cheating: link farm: "),
    "/deep": ("<div>" * (MAX_NESTING + 1), "too-deeply-nested: "),
}


def answer(hit):
    if hit.path in FAULTY:
        return Reply(FAULTY[hit.path][0])
    return Reply(page(hit.host, *FAULTY)) if hit.path == "/" else None


def test_faulty_pages_are_withheld_with_a_reason_unless_their_site_is_trusted(project, serve):
    server = serve(answer)
    trusted = {"FORAGER_SITES": {"b.test": {"no_guesses": ["thin", "cheating"]}}}
    run = project.crawl(seeds=server.url("a.test"), settings=trusted)

    assert paths(run.items) == ["/"]
    for path, (_, reason) in FAULTY.items():
        told = project.why(server.url("a.test", path))
        assert (told["state"], told["reason"][: len(reason)]) == ("skipped", reason)
    assert 0.5 < project.why(server.url("a.test"))["quality"] <= 1
    assert (run.stats["forager/skipped/thin"], run.stats["forager/skipped/cheating"]) == (2, 3)
    assert "/promoted" not in {hit.path for hit in server.hits}

    run = project.crawl(seeds=server.url("b.test"), settings=trusted)
    assert paths(run.items) == sorted({"/", *FAULTY} - {"/deep"})

    run = project.crawl(settings={"FORAGER_SITES": {"a.test": {"no_guesses": "thin"}}})
    assert paths(item for item in run.items if "a.test" in item["url"]) == ["/empty", "/shell"]
