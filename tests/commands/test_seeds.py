"""`scrapy forager seeds`, and what a crawl makes of it."""

import csv
import json
import os
import time
from argparse import ArgumentParser
from base64 import b64encode
from contextlib import closing
from functools import partial
from pathlib import Path
from signal import SIGTERM

import openpyxl
import pytest
from scrapy.settings import Settings

from scrapy_forager.collection.why import explain
from scrapy_forager.commands.cli import Command
from scrapy_forager.commands.web.server import Reply
from scrapy_forager.policies.scope.spec import SeedRecord, messages_for
from scrapy_forager.spiders.seed_export import write_table
from scrapy_forager.store import open_for_reading
from support.conditions import set_variable
from support.crawls import ADDON
from support.sites import fetched, moved, page

SECRET = "reader:s3cr3t-word"
BASIC = f"Basic {b64encode(SECRET.encode()).decode()}"
set_login = partial(set_variable, "SITE_LOGIN", SECRET)


def imported(project, *rows):
    (project.directory / "seeds.csv").write_text("\n".join(["url,priority,scope,login", *rows]))
    return project.ask("seeds", "import", "seeds.csv")[0]


def listed(project):
    return [seed["url"] for seed in project.ask("seeds", "list")]


def test_import_export_and_remove(tmp_path, monkeypatch, capsys):
    def seeds(*arguments, store="store"):
        """What the command prints, or its error."""
        command, parser = Command(), ArgumentParser()
        command.settings = Settings({"FORAGER_STORE": store})
        command.add_options(parser)
        command.run([], parser.parse_args(["seeds", *arguments, "--json"]))
        out, error = capsys.readouterr()
        return error if command.exitcode else [list(json.loads(line).values()) for line in out.splitlines()]

    monkeypatch.chdir(tmp_path)
    odd = "https://b.test/x;=1+2,@a;"
    Path("in.txt").write_text(f'a.test\n"{odd}" 9 prefix $B_LOGIN\nhttps://c.test/ any')
    assert seeds("import", "in.txt") == [[3, 0, 0, False]]
    expected = [
        ["http://a.test/", None, "site", None],
        [odd, 9, "prefix", "B_LOGIN"],
        ["https://c.test/", None, "any", None],
    ]
    assert seeds("list") == expected
    for kind in ("txt", "csv", "tsv", "xlsx"):
        seeds("export", f"out.{kind}")
        seeds("import", f"out.{kind}", store=kind)
        assert seeds("list", store=kind) == expected
        assert seeds("import", f"out.{kind}") == [[0, 0, 3, False]]
    with Path("out.csv").open() as file:  # as a spreadsheet that expects semicolons reads it
        assert not any(cell.startswith("=") for row in csv.reader(file, delimiter=";") for cell in row)

    Path("bad.txt").write_text("d.test\nnot a url\n")
    assert "Line 2 of bad.txt" in seeds("import", "bad.txt")
    assert "Line 2 of bad.txt" in seeds("import", "bad.txt", store="new")
    assert not Path("new").exists()
    assert "http://d.test/ is not a seed" in seeds("remove", "a.test", "d.test")
    assert ".xlsx" in seeds("export", "out.xls")
    assert seeds("remove", "c.test") == [["https://c.test/", True]]
    assert seeds("list") == expected[:2]


def test_a_workbook_gets_no_formula(tmp_path):
    write_table(tmp_path / "out.xlsx", ["url"], [["=1+2"]])
    assert openpyxl.load_workbook(tmp_path / "out.xlsx").active["A2"].data_type == "s"


def test_a_bare_password_is_neither_printed_nor_stored(project, serve):
    server = serve({"/": page("Home")})
    (sheet := project.directory / "seeds.csv").write_text(f"url,login\n{server.url('a.test')},hunter2")
    for run in (project.start_crawl(seeds=sheet), project.start("forager", "seeds", "import", sheet)):
        assert run.wait().status == 1
        assert "Row 2 of" in run.log
    assert not server.hits
    assert files_with("hunter2", project.directory) == [sheet]


def test_a_password_that_a_store_already_holds_is_not_printed(project, serve):
    imported(project, url := serve({}).url("a.test"))
    with closing(open_for_reading(str(project.store))) as store:
        store.send(messages_for([SeedRecord(url, 1, "site", login="hunter2")]))
    assert project.ask("seeds", "list")[0]["login"] == "(hidden)"
    project.ask("seeds", "export", "out.csv")
    assert "has a login, but" in project.start_crawl().wait().log
    assert project.start("forager", "seeds", "import", "out.csv").wait().status == 1
    assert {file.parent for file in files_with("hunter2", project.directory)} == {project.store}


def files_with(text, directory):
    return [file for file in directory.rglob("*") if file.is_file() and text.encode() in file.read_bytes()]


def test_scopes_and_logins(project, serve):
    def guarded(answer):
        return lambda hit: answer if hit.headers.get("Authorization") == BASIC else Reply("Log in", 401)

    other_port = serve({"/": page("Other port")})
    server = serve(
        {
            "in.test/": guarded(page("Inside", "/out", "/port", "http://sub.in.test:{port}/")),
            "in.test/out": guarded(moved("http://open.test:{port}/docs/landing")),
            "in.test/port": guarded(moved(other_port.url("in.test"))),
            "in.test/back": guarded(page("Back")),
            "sub.in.test/": page("Sub"),
            "open.test/docs/": page("Docs", "/blog", "/docs/in"),
            "open.test/docs/in": moved("http://in.test:{port}/back"),
            "open.test/docs/landing": page("Landing"),
        }
    )
    imported(
        project, f"{server.url('in.test')},9,,$SITE_LOGIN", f"{server.url('open.test', '/docs/')},,prefix"
    )
    refused = project.start_crawl().wait()
    assert refused.status == 1
    assert "the environment variable SITE_LOGIN is not set" in refused.log
    assert not server.hits
    assert project.ask("status")[0]["run"] == "not started"

    settings = {
        "LOG_LEVEL": "DEBUG",
        "HTTPCACHE_ENABLED": True,
        "HTTPCACHE_DIR": str(project.directory / "cache"),
    }
    run = project.crawl(prepare=set_login, settings=settings)
    assert {item["title"] for item in run.items} == {"Inside", "Back", "Sub", "Docs", "Landing", "Other port"}
    assert "/blog" not in fetched(server)
    assert {hit.host for hit in server.hits if "Authorization" in hit.headers} == {"in.test"}
    assert not any("Authorization" in hit.headers for hit in other_port.hits)
    project.start("forager", "seeds", "export", "out.csv", prepare=set_login).wait().succeeded()
    for file in filter(os.path.isfile, project.directory.rglob("*")):
        assert not any(secret.encode() in file.read_bytes() for secret in ("s3cr3t", BASIC)), file


def test_removing_a_seed_and_bringing_it_back(project, serve):
    server = serve(
        {
            "old.test/": moved("http://new.test:{port}/", 301),
            "new.test/": page("New", "/deep"),
            "new.test/deep": page("Deep"),
            "stay.test/": page("Stay"),
            "late.test/": page("Late"),
        }
    )
    old, stay, late = (server.url(f"{name}.test") for name in ("old", "stay", "late"))
    always_due = {"FORAGER_REVISIT_MIN": 0, "FORAGER_REVISIT_MAX": 0}
    project.crawl(seeds=f"{old},{stay}", settings=always_due, deny="deep")
    imported(project, late)
    project.ask("seeds", "remove", old, late)
    server.hits.clear()
    assert project.crawl(deny="", settings=always_due).items == []
    assert {hit.host for hit in server.hits} == {"stay.test"}
    assert {stored["title"] for stored in project.ask("pages")} == {"New", "Stay"}

    imported(project, old)
    project.ask("seeds", "remove", stay)
    project.ask("submit", "--dead", stay)
    changes = {(item["url"], item["change"]) for item in project.crawl(settings=always_due).items}
    assert changes == {(server.url("new.test", "/deep"), "new"), (stay, "gone")}
    assert ("new.test", "/") in {(hit.host, hit.path) for hit in server.hits}


@pytest.mark.parametrize("workers", [1, 2], ids=["sqlite", "redis"])
def test_while_a_crawl_runs(new_project, serve, request, workers):
    def answer(hit):
        if hit.host == "endless.test" and hit.path != "/robots.txt":
            links.append(f"/{len(links)}")
            return Reply(page(hit.path, links[-1], server.url("second.test", "/linked")), delay=0.05)
        return Reply(page(hit.host + hit.path)) if hit.path in ("/", "/linked") else None

    def seen(host):
        return {hit.path for hit in server.hits if hit.host == host}

    def reason(url):
        time.sleep(0.05)
        with closing(open_for_reading(location)) as store:
            return explain(store, url)["reason"]

    links, server = [], serve(answer)
    project = new_project()
    location = str(project.store)
    if workers > 1:
        location = request.getfixturevalue("redis_url")
        project = new_project(ADDON | {"FORAGER_STORE": location})
    endless, second, locked = (server.url(f"{name}.test") for name in ("endless", "second", "locked"))
    if workers == 1:
        imported(project, endless)
    runs = [project.start_crawl(watch=1, settings={"DOWNLOAD_DELAY": 0}) for _ in range(workers)]
    if workers > 1:  # they wait for a first seed
        runs[0].until(lambda: all("no seeds yet" in run.log for run in runs))
        imported(project, endless)
    runs[0].until(lambda: len(seen("endless.test")) > 3)
    assert imported(project, second, f"{locked},,,$UNSET_LOGIN") == {
        "added": 2,
        "changed": 0,
        "unchanged": 0,
        "running": True,
    }
    runs[0].until(lambda: {"/", "/linked"} <= seen("second.test"))
    runs[0].until(lambda: reason(locked).startswith("no-login"))
    assert "/" not in seen("locked.test")
    project.ask("seeds", "remove", endless)
    runs[0].until(lambda: "out-of-scope" in reason(server.url("endless.test", links[-1])))
    for run in runs:
        run.signal(SIGTERM)
    for run in runs:
        run.wait().succeeded()
    assert listed(project) == [second, locked]
