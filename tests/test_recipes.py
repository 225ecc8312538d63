"""The recipes of docs/collection.md and docs/text.md, run as they are written."""

import csv
import re
import shlex
from contextlib import chdir
from pathlib import Path

from scrapy_forager.commands.web.server import Reply
from support.sites import fetched, moved, page, prose

DOCS = Path(__file__).parents[1] / "docs"
GUIDE = (DOCS / "collection.md").read_text()


def recipe(heading, language):
    section = GUIDE.partition(f"## {heading}\n")[2]
    return re.search(rf"^```{language}\n(.*?)^```", section, re.MULTILINE | re.DOTALL)[1]


def follow(project, server, heading, *more):
    """What the last command prints. `more` goes to the crawl."""
    lines = (
        recipe(heading, "sh").replace("\\\n", "").replace("https://example.com/", server.url("a.test", "/"))
    )
    for line in lines.splitlines():
        _, *arguments = shlex.split(line)
        run = project.start(*arguments, *(more if arguments[0] == "crawl" else ())).wait().succeeded()
    return run.out


def test_reading_one_page(capsys):
    blocks = re.findall(r"^```\w+\n(.*?)^```", (DOCS / "text.md").read_text(), re.MULTILINE | re.DOTALL)
    program, output, *_ = blocks

    exec(program, {})

    assert capsys.readouterr().out.strip() == output.strip()


def test_a_corpus_that_is_kept_in_step(project, serve):
    site = {"/": page("Home", "/a", "/b"), "/a": page("a"), "/b": page("b")}
    server, index = serve(site), {}
    exec(recipe("A corpus that is kept in step", "python"), program := {})

    def night():
        follow(project, server, "A corpus that is kept in step", "-a", "refresh=1")
        with chdir(project.directory):
            program["sync"](index)
        files = (path.read_text().rpartition("---\n")[2].strip() for path in project.directory.rglob("*.md"))
        assert sorted(files) == sorted(text.strip() for text in index.values())
        return sorted(text.strip() for text in index.values())

    assert night() == [f"# {name}\n\n{prose(name)}" for name in ("Home", "a", "b")]
    site |= {"/a": page("a", text=prose("anew")), "/b": Reply("", 410)}
    assert night() == [f"# Home\n\n{prose('Home')}", f"# a\n\n{prose('anew')}"]


def test_a_watch_on_a_few_pages(project, serve):
    def prices(amount):
        return page("Prices", "/other", text=f"{prose('prices')}<p>A year costs {amount} euros.")

    site = {"/prices": prices(120), "/terms": page("Terms"), "/other": page("Other")}
    server = serve(site)
    follow(project, server, "A watch on a few pages")
    site["/prices"] = prices(140)

    shown = follow(project, server, "A watch on a few pages")

    assert "120" in shown.partition("changed")[2]
    assert "140" in shown.partition("changed")[2]
    assert shown.count("changed") == 1
    assert "/other" not in fetched(server)


def test_a_broken_link_audit(project, serve):
    server = serve({"/": page("Home", "/a", "/lost"), "/a": page("a", "/old"), "/old": moved("/lost", 301)})

    shown = follow(project, server, "A broken-link audit")

    with (project.directory / "broken.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = {(row["source"], row["target"], row["text"]) for row in csv.DictReader(file)}
    home = server.url("a.test", "/")
    assert rows == {(home, f"{home}lost", "link"), (f"{home}a", f"{home}old", "link")}
    assert f"{home}lost" in shown


def test_a_mirror_of_the_feed_hears_once_of_a_takedown(project, serve):
    site = {"/": page("Home", "/a"), "/a": page("a")}
    server = serve(site)
    project.crawl(seeds=server.url("a.test"))
    project.ask("forget", server.url("a.test", "/a"))
    site["/"] = page("Home", "/a", head="<meta name=author content=Acme>")

    items = [item for _ in range(2) for item in project.crawl(refresh=1).items]

    assert [(item["url"], item["change"], item["reason"]) for item in items] == [
        (server.url("a.test", "/a"), "gone", "forgotten")
    ]
    assert [stored["author"] for stored in project.ask("pages")] == ["Acme"]
