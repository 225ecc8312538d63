from contextlib import closing

import pytest

from scrapy_forager.commands.web.server import Reply
from scrapy_forager.model.records import State
from scrapy_forager.store import open_for_reading
from support.sites import page

HOSTILE = "[bold]\x1b[2J\x9b31m\u202eevil"


def test_commands_answer_while_a_crawl_runs_and_keep_crawled_text_harmless(project, serve):
    server = serve({"/": page(HOSTILE, "/slow", "/dead", "http://b.test/"), "/slow": Reply(delay=80)})
    crawl = project.start_crawl(seeds=server.url("a.test"))
    crawl.until(lambda: len(server.hits) == 4)
    with closing(open_for_reading(str(project.store))) as store:
        crawl.until(lambda: list(store.each(State.DEAD)))

    [status] = project.ask("status")
    commands = (["status"], ["pages"], ["pages", "--json"], ["why", f"a.test:{server.port}/dead"])
    table, pages, pages_as_json, why = (
        project.start("forager", *words).wait().succeeded().out for words in commands
    )

    assert (status["run"], status["workers"]) == ("running", 1)
    counts = {state: number for state, number in status["counts"].items() if number}
    assert counts == {"queued": 1, "stored": 1, "dead": 1, "skipped": 1}
    assert [site["host"] for site in status["sites"]] == ["a.test"]
    assert "a.test" in table
    assert "other hosts 0 0 0 1 " in " ".join(table.split())
    assert pages.startswith(server.url("a.test") + "\t[bold]")
    assert not set(pages + pages_as_json) & set("\x1b\x9b\u202e")
    assert "http-404" in why
    assert f"found on   {server.url('a.test')}" in why
    crawl.kill()
    assert project.ask("status")[0]["run"] == "interrupted"


MISUSE = {
    "no store there": (["status", "--store", "nowhere"], 1, "There is no forager store in nowhere"),
    "no store named": (["pages", "-s", "FORAGER_STORE="], 1, "Name the store with --store"),
    "an unknown command": (["stats"], 2, "invalid choice"),
    "an unknown option": (["status", "--jsno"], 2, "--jsno"),
    "no URL": (["why"], 2, "URL"),
}


@pytest.mark.parametrize(("words", "status", "message"), MISUSE.values(), ids=MISUSE)
def test_misuse(project, words, status, message):
    run = project.start("forager", *words).wait()
    assert (run.status, "Traceback" in run.log) == (status, False)
    assert message in run.log


def test_the_demo(project):
    out = project.start("forager", "demo", "--store", "demo", "-s", "DOWNLOAD_DELAY=0").wait().succeeded().out

    assert "406 pages; the web has 400 distinct ones, and 6 that need a browser" in out
    report = project.directory / "demo" / "report.html"
    assert out.endswith(f"{report.as_uri()}\n")
    assert "26 copies" in report.read_text()
    suggestion = out.splitlines()[-3].split()
    assert project.ask(*suggestion[2:])[0]["state"] == "duplicate"
    assert not project.store.exists()
