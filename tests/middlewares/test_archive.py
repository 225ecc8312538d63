import gzip
import resource
from datetime import UTC, datetime
from functools import partial
from random import Random

import pytest
from scrapy import Request
from scrapy.http import Response
from warcio import ArchiveIterator
from warcio.cli import main as warcio

from scrapy_forager.commands.web.server import Reply
from scrapy_forager.middlewares import warc
from support.sites import moved, page

ARCHIVE = {"FORAGER_WARC_DIR": "archive"}


def checked(folder):
    """The records of a folder's files, each with its body, once `warcio check` has passed them."""
    files, records = sorted(folder.glob("*.warc.gz")), []
    with pytest.raises(SystemExit) as status:
        warcio(["check", *map(str, files)])
    assert status.value.code == 0
    for path in files:
        with path.open("rb") as file:
            records += [(record, record.content_stream().read()) for record in ArchiveIterator(file)]
    return records


def answers(records, kind="response"):
    return {r.rec_headers["WARC-Target-URI"]: (r, body) for r, body in records if r.rec_type == kind}


def test_an_archive_has_every_answer_and_no_secret(project, serve):
    packed, html = page("Packed").encode(), {"Content-Type": "text/html"}
    home = page("Home", "/packed", "/moved", "/missing", "/film")
    headers = html | {"Set-Cookie": "id=s3cr3t", "ETag": '"1"', "X-Note": "caf\xe9"}
    server = serve(
        {
            "/": lambda hit: (
                Reply("", 304) if "If-None-Match" in hit.headers else Reply(home, headers=headers)
            ),
            "/packed": Reply(gzip.compress(packed), headers=html | {"Content-Encoding": "gzip"}),
            "/moved": moved("http://name:s3cr3t@site.test:{port}/packed"),
            "/film": Reply(bytes(2**21), headers={"Content-Type": "video/mp4"}),
        }
    )
    url, folder = partial(server.url, "site.test"), project.directory / "archive"
    settings = ARCHIVE | {"DEFAULT_REQUEST_HEADERS": {"X-Key": "s3cr3t"}, "FORAGER_REVISIT_MAX": 0}
    run = project.crawl(seeds=url().replace("//", "//name:s3cr3t@"), settings=settings)
    assert all(name in server.hits[-1].headers for name in ("Cookie", "Authorization", "X-Key"))
    found = answers(records := checked(folder))
    assert set(found) == {url(hit.path) for hit in server.hits} == set(answers(records, "request"))
    assert run.stats["forager/warc/responses"] == len(server.hits)
    assert (found[url()][1], found[url("/packed")][1]) == (home.encode(), packed)
    assert found[url("/moved")][0].http_headers["Location"] == url("/packed")
    assert [key for key, (record, _) in found.items() if record.rec_headers["WARC-Truncated"]] == [
        url("/film")
    ]
    [first] = folder.iterdir()
    text = gzip.decompress(first.read_bytes()).lower()
    assert not any(word in text for word in (b"s3cr3t", b"cookie", b"authorization"))

    project.crawl(seeds=url().replace("//", "//name:s3cr3t@"), settings=settings)
    assert len(list(folder.iterdir())) == 2
    assert list(answers(checked(folder), "revisit")) == [url()]


def wide_site(hit):
    return Reply(page(hit.path, *(f"/{number}" for number in range(60))), delay=0.02)


def test_after_a_kill(project, serve):
    server, folder = serve(wide_site), project.directory / "archive"
    run = project.start_crawl(seeds=server.url("site.test"), settings=ARCHIVE)
    run.until(lambda: len(server.hits) > 20).kill()
    archived = answers(checked(folder))
    assert len(archived) > 5
    assert {stored["url"] for stored in project.ask("pages")} <= set(archived)

    [killed] = folder.glob("*.warc.gz")
    whole = killed.read_bytes()
    killed.write_bytes(whole + whole[:200])  # as a power cut may leave it
    project.crawl(settings=ARCHIVE)
    assert killed.read_bytes() == whole
    assert len(list(folder.iterdir())) == 2
    assert {server.url("site.test", f"/{number}") for number in range(60)} <= set(answers(checked(folder)))


def test_no_page_is_stored_without_its_source(project, serve):
    noise = f"<!--{Random(0).randbytes(2**21).hex()}-->"
    server = serve({"/": page("Home", "/big"), "/big": page("Big") + noise})
    full = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (2**20, 2**20))
    run = project.start_crawl(seeds=server.url("site.test"), settings=ARCHIVE, prepare=full).wait()
    assert run.status == 1
    assert "FORAGER_WARC_DIR" in run.log
    assert server.url("site.test", "/big") not in answers(checked(project.directory / "archive"))
    assert "Big" in [item["title"] for item in project.crawl(settings=ARCHIVE).items]


def test_writers_keep_to_their_own_files_and_start_new_ones(tmp_path, monkeypatch):
    monkeypatch.setattr(warc, "FILE_SIZE", 600)
    writers = [warc.WarcFiles(tmp_path, "forager", None) for _ in range(2)]
    for number in range(6):
        request = Request(f"http://a.test/{number}", method="POST", body="password=s3cr3t")
        writers[number % 2].write(warc.Exchange(request, Response(request.url), datetime.now(UTC)))
    writers[0].recover()
    assert len(list(tmp_path.glob(".*"))) == 2
    for writer in writers:
        writer.close()
    assert len(list(tmp_path.iterdir())) == len(answers(records := checked(tmp_path))) == 6
    assert not any(b"s3cr3t" in body for _, body in records)
