from contextlib import closing
from functools import partial

import pytest

from scrapy_forager.commands.web.server import Reply
from scrapy_forager.pages import pdf as pdf_pages
from scrapy_forager.pages.metadata import Metadata
from scrapy_forager.pages.pdf_reader import MOST_PAGES, mend_words, paragraphs
from scrapy_forager.pages.urls import url_key
from scrapy_forager.store import open_for_reading
from support.conditions import hide_module
from support.pdfs import encrypted_pdf, pdf
from support.sites import fetched, page, paths, prose

PARAGRAPHS = {
    "full lines run on": (
        "one two three\r\nfour five six\r\nend.\r\nNext one here",
        ["one two three four five six end.", "Next one here"],
    ),
    "Chinese gets no spaces": ("地铁十号线发\r\n生信号故障。", ["地铁十号线发生信号故障。"]),
    "nothing": (" \r\n\x00", []),
}


@pytest.mark.parametrize(("text", "expected"), PARAGRAPHS.values(), ids=PARAGRAPHS)
def test_paragraphs(text, expected):
    assert paragraphs(text) == expected


HYPHENS = {
    "a broken word": ("a hyphen\x02\r\nated word", "a hyphenated word"),
    "a broken word in capitals": ("INTRO\ufffeDUCTION", "INTRODUCTION"),
    "before a figure": ("COVID\x02\r\n19", "COVID-19"),
    "between figures": ("1914-\r\n1918", "1914-1918"),
    "before a capital": ("Franco\x02\r\nGerman", "Franco-German"),
    "after an abbreviation": ("DNA\x02\r\nbased", "DNA-based"),
    "after one letter": ("e\x02\r\nmail", "e-mail"),
    "in a chain": ("state-of\x02\r\nthe-art", "state-of-the-art"),
    "spelled so on another page": ("long\x02\r\nterm", "long-term"),
    "a dash": ("wait -\r\nno", "wait -\r\nno"),
}


@pytest.mark.parametrize(("text", "expected"), HYPHENS.values(), ids=HYPHENS)
def test_a_hyphen_at_the_end_of_a_line(text, expected):
    assert mend_words([text, "Long-term plans."])[0] == expected


def test_what_a_pdf_says():
    info = (
        "/Title(Cases)/Author(Ada Byron)/Subject(A count)/CreationDate(D:20240301)/ModDate(D:20240405120000Z)"
    )
    read = pdf_pages.read_pdf(
        pdf("The cases of COVID-\n19 were coun-\nted.", info=info), "http://a.test/a.pdf"
    )
    assert read.text == "The cases of COVID-19 were counted."
    assert read.metadata == Metadata("Cases", "A count", "Ada Byron", "2024-03-01", "2024-04-05")


def test_a_reader_that_does_not_finish_is_ended(monkeypatch):
    monkeypatch.setattr(pdf_pages, "_PATIENCE", 0)
    with pytest.raises(pdf_pages.UnreadableError, match="ran out of time"):
        pdf_pages.read_pdf(pdf("Words"), "http://a.test/a.pdf")


def served(content, kind="application/pdf"):
    return Reply(content, headers={"Content-Type": kind})


def test_pdfs_are_pages(project, serve):
    info = "/Title(The <b>report</b>)/CreationDate(D:20240301120000Z)"
    faults = {
        "/broken.pdf": (pdf(prose("Broken"))[:150], "it is broken"),
        "/locked.pdf": (encrypted_pdf(), "it is encrypted"),
        "/scan.pdf": (pdf(""), "it holds no text; it may be a scan"),
        "/huge.pdf": (pdf(*["x"] * (MOST_PAGES + 1)), "it has over 5,000 pages"),
    }
    site = {
        "/": page("Home", "/report.pdf", "/download", *faults),
        "/report.pdf": served(pdf(f"Quokka census\n{prose('Report')}", "The end.", info=info, link="/cited")),
        "/download": served(pdf(*(prose(n) for n in range(70))), "application/octet-stream"),  # over 64 KiB
        "/cited": page("Cited", "/copy.pdf"),
        "/copy.pdf": served(pdf(prose("Cited"), info="/Title(Cited)")),
        **{path: served(content) for path, (content, _) in faults.items()},
    }
    server = serve(site)
    url, always_due = partial(server.url, "site.test"), {"FORAGER_REVISIT_MIN": 0, "FORAGER_REVISIT_MAX": 0}
    run = project.crawl(seeds=url(), settings=always_due)
    assert paths(run.items) == ["/", "/cited", "/download", "/report.pdf"]
    [report] = [item for item in run.items if item["url"] == url("/report.pdf")]
    assert (report["title"], report["published"]) == ("The <b>report</b>", "2024-03-01")
    assert report["text"].split() == f"Quokka census {prose('Report')} The end.".split()
    with closing(open_for_reading(str(project.store))) as store:
        records = {
            record.url: record for record in store.records([url_key(url(path)) for path in site]).values()
        }
    assert records[url("/copy.pdf")].state == "duplicate"
    assert run.stats["forager/skipped/unreadable-pdf"] == len(faults)
    for path, (_, reason) in faults.items():
        assert records[url(path)].reason == f"unreadable-pdf: {reason}"
    project.ask("index")
    assert [hit["url"] for hit in project.ask("search", "quokka")] == [url("/report.pdf")]

    site["/report.pdf"] = served(pdf(prose("Revised"), info=info))
    site["/download"] = served(b"%PDF-")
    changes = project.crawl(settings=always_due).items
    assert [(item["url"], item["change"]) for item in changes] == [(url("/report.pdf"), "changed")]


def test_without_the_extra(project, serve):
    server = serve({"/": page("Home", "/a.pdf", "/b"), "/a.pdf": served(pdf("A")), "/b": served(pdf("B"))})
    run = project.crawl(seeds=server.url("site.test"), prepare=partial(hide_module, "pypdfium2"))
    assert paths(run.items) == ["/"]
    assert "/a.pdf" not in fetched(server)
    for path in ("/a.pdf", "/b"):
        assert "scrapy-forager[pdf]" in project.why(server.url("site.test", path))["reason"]
    assert paths(project.crawl().items) == ["/a.pdf", "/b"]
