import csv
import json
import os
from datetime import UTC, datetime
from pathlib import Path

import duckdb
import pytest
import yaml
from pyarrow.parquet import read_table

from scrapy_forager import Collection
from scrapy_forager.collection.export import export_pages
from scrapy_forager.collection.export.names import file_name
from scrapy_forager.collection.page import Page
from scrapy_forager.errors import ForagerError
from scrapy_forager.options import Options
from support.crawls import json_lines
from support.permissions import obey_permissions, protect
from support.sites import moved, page

URL = "https://a.test/"
FILES = ["pages.jl", "pages.csv", "pages.parquet"]


@pytest.fixture(autouse=True)
def _at_home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))


def export(pages, path, format=None, **settings):
    options = Options.from_settings(settings)
    return export_pages(pages, path, format, location="store", spider="forager", options=options)


def rows_of(path):
    if Path(path).suffix == ".csv":
        with Path(path).open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))
    return json_lines(Path(path)) if Path(path).suffix == ".jl" else read_table(path).to_pylist()


@pytest.mark.parametrize("backend", ["sqlite", "redis"])
def test_the_store_the_exports_and_the_collection_agree(project, serve, request, backend):
    store = str(project.store) if backend == "sqlite" else request.getfixturevalue("redis_url")
    dated = '<meta property="article:published_time" content="2024-03-01T10:00:00+02:00">'
    server = serve({"/": page("home", "/old"), "/old": moved("/a/B", 301), "/a/B": page("Café", head=dated)})
    project.crawl(seeds=server.url("a.test"), settings={"FORAGER_STORE": store})
    for name in [*FILES, "corpus"]:
        [done] = project.ask("export", "-o", Path(name).absolute(), "--store", store)
        assert done["pages"] == 2
    printed = project.ask("pages", "--store", store, "-s", "FORAGER_FIELDS=markdown,links")
    with Collection(store) as collection:
        assert collection.export("corpus").written == 0
        stored = {one.url: one for one in collection.pages()}

    assert len(stored) == len(printed) == 2
    for item in printed:
        lines, cells, typed = (next(r for r in rows_of(name) if r["url"] == item["url"]) for name in FILES)
        assert item.items() <= lines.items() <= dict(stored[item["url"]]).items()
        times = {
            name: item[name] and datetime.fromisoformat(item[name]) for name in ("fetched_at", "published")
        }
        assert typed == lines | times
        assert (cells["text"], json.loads(cells["redirects"])) == (item["text"], item["redirects"])
        _, front, body = Path("corpus", file_name(item["url"])).read_text().split("---\n", 2)
        assert yaml.safe_load(front).items() <= lines.items()
        assert body.strip() == item["markdown"].strip()
    query = "SELECT title, redirects[1].permanent FROM 'pages.parquet' WHERE year(published) = 2024"
    assert duckdb.sql(query).fetchall() == [("Café", True)]


EXTRAS = {
    "whole numbers": ([1, None, 2**62], "int64"),
    "numbers": ([1, 2.5], "double"),
    "booleans": ([True, False], "bool"),
    "nothing but null": ([None], "string"),
    "lists": ([[], ["a", None]], "list<element: string>"),
    "a number that a float would round": ([2**62 + 1, 0.5], "JSON"),
    "a number and a text": ([1, "1"], "JSON"),
    "a number and a boolean": ([1, True], "JSON"),
    "a list and a text": ([[], "a"], "JSON"),
    "objects": ([{"a": 1}, {}], "JSON"),
}


@pytest.mark.parametrize(("values", "expected"), EXTRAS.values(), ids=EXTRAS)
def test_the_type_of_an_extra_field(values, expected):
    export([Page(url=URL), *(Page(url=URL, extra={"x": value}) for value in values)], "pages.parquet")
    column = read_table("pages.parquet")["x"]
    if expected == "JSON":
        values, expected = list(map(json.dumps, values)), "string"
    assert (str(column.type), column.to_pylist()) == (expected, [None, *values])


@pytest.mark.parametrize("stated", ["2024-03-01", "2024-03-01T00:00:00", "2024-03-01T02:00:00+02:00"])
def test_a_date_is_a_timestamp(stated):
    export([Page(url=URL, published=stated)], "pages.parquet")
    assert rows_of("pages.parquet")[0]["published"] == datetime(2024, 3, 1, tzinfo=UTC)


@pytest.mark.parametrize("name", FILES)
def test_bulky_fields_come_if_asked_for_or_stored(name):
    export([Page(url=URL), Page(url=URL, data={"a": 1})], name, FORAGER_FIELDS="diff")
    assert {"markdown", "links", "diff", "data", "html"} - rows_of(name)[1].keys() == {"html"}


@pytest.mark.parametrize("name", [*FILES, "corpus"])
def test_odd_characters_break_nothing(name):
    odd = "a\ud800\0\u2028z"
    links = [{"url": URL, "text": odd, "in_content": True}]
    export([Page(url=URL, title=odd, markdown=odd, links=links, extra={odd: [odd]})], name)
    if name == "corpus":
        title = yaml.safe_load(Path("corpus/a.test/index.md").read_text().split("---")[1])["title"]
    else:
        title = rows_of(name)[0]["title"]
    assert title == ("a\ufffd\ufffd\u2028z" if name.endswith("csv") else "a\ufffd\0\u2028z")


def test_a_spreadsheet_gets_text():
    export([Page(url=URL, title="=1+1")], "pages.csv")
    assert Path("pages.csv").read_bytes().startswith(b"\xef\xbb\xbfurl,")
    assert rows_of("pages.csv")[0]["title"] == "'=1+1"


@pytest.mark.parametrize("name", FILES)
def test_a_failure_leaves_the_old_export(name, tmp_path):
    def failing():
        yield Page(url=URL)
        raise ForagerError("lost")

    export([], name)
    with pytest.raises(ForagerError, match="lost"):
        export(failing(), name)
    assert (rows_of(name), [path.name for path in tmp_path.iterdir()]) == ([], [name])


PATHS = {
    "the home folder": ("~/a.jsonl", None, "a.jsonl", "jl"),
    "a missing parent": ("new/A.CSV", None, "new/A.CSV", "csv"),
    "a folder with a dot": ("a.org/", None, "a.org", "markdown"),
    "a format that is named": ("a.txt", "jl", "a.txt", "jl"),
}


@pytest.mark.parametrize(("given", "named", "path", "format"), PATHS.values(), ids=PATHS)
def test_path(tmp_path, given, named, path, format):
    done = export([Page(url=URL)], given, named)
    assert (done.path, done.format, Path(path).exists()) == (str(tmp_path / path), format, True)


MISUSE = {
    "an unknown suffix": ("a.json", None, "tells no format"),
    "an unknown format": ("a", "xml", "no format 'xml'"),
    "a folder for a file": ("folder.csv", None, "is a folder"),
    "a file for a folder": ("file", None, "is a file"),
    "a file for a parent": ("file/a.jl", None, "cannot be written"),
    "a pipe": ("pipe", "jl", "not an ordinary file"),
    "the store": ("store/forager.forager.sqlite3", "jl", "store's own files"),
    "a link into the store": ("link.jl", None, "store's own files"),
    "standard output": ("-", None, "needs the path"),
    "a URL": ("s3://bucket/a.jl", None, "needs the path"),
}


@pytest.mark.parametrize(("given", "format", "message"), MISUSE.values(), ids=MISUSE)
def test_misuse_is_told_before_any_work(given, format, message):
    Path("folder.csv").mkdir()
    Path("file").touch()
    Path("link.jl").symlink_to("store/a")
    os.mkfifo("pipe")
    with pytest.raises(ForagerError, match=message):
        export(map(pytest.fail, ["a page was read"]), given, format)


def test_no_permission(project, serve, tmp_path):
    project.crawl(seeds=serve({"/": page("home")}).url("a.test"))
    (locked := tmp_path / "locked").mkdir()
    protect(locked)
    for path in (locked, locked / "a.csv"):
        run = project.start("forager", "export", "-o", path, prepare=obey_permissions).wait()
        assert (run.status, run.log) == (1, f"error: {path} cannot be written: Permission denied.\n")
