"""What the `forager` spider takes for a page, in real crawls."""

import gzip

from scrapy_forager.commands.web.server import Reply
from support.sites import fetched, page, paths

DOCTYPE = '<!DOCTYPE html PUBLIC "-//W3C//DTD XHTML 1.0 Strict//EN" "xhtml1-strict.dtd">'
HEADERS = {
    "/identity": {"Content-Encoding": "identity"},
    "/charset-as-coding": {"Content-Encoding": "UTF-8"},
    "/packed": {"Content-Encoding": "gzip, identity"},
    "/no-type": {"Content-Type": ""},
    "/no-type.js": {"Content-Type": "", "Content-Encoding": "gzip"},
    "/twice": {"Content-Type": "text/html, text/html"},
    "/octets": {"Content-Type": "application/octet-stream"},
}


def test_html_is_known_under_odd_headers(project, serve):
    site = {}
    for folder, padding in (("/short", 0), ("/long", 100_000)):
        for name, headers in HEADERS.items():
            body = page(folder + name).replace("<!doctype html>", DOCTYPE).encode() + b" " * padding
            is_packed = "gzip" in headers.get("Content-Encoding", "")
            site[folder + name] = Reply(gzip.compress(body, 0) if is_packed else body, headers=headers)
    site["/koi8"] = Reply(
        page("Мир").encode("koi8-r"), headers={"Content-Type": "text/html; charset=koi8-r, text/html"}
    )
    server = serve(site | {"/": page("home", *site)})

    items = project.crawl(seeds=server.url("a.test")).items

    assert paths(items) == sorted(["/", *site])
    assert "Мир" in [item["title"] for item in items]


def test_xhtml_translations_and_names_with_a_suffix_are_pages(project, serve):
    head = (
        '<script src="a.js"/><link rel="alternate" hreflang="fr" href="/fr"/>'
        '<link rel="alternate" media="print" href="/print"/>'
    )
    named = ["/company/acme.ai", "/wiki/File:Cat.jpg", "/wiki/Node.js"]
    home = page("home", *named, "/app.js", "/cat.jpg", "/all.zip", head=head)
    site = {
        "/": Reply(home, headers={"Content-Type": "application/xhtml+xml"}),
        "/app.js": Reply("go()", headers={"Content-Type": "text/javascript"}),
        **{path: page(path) for path in ("/fr", *named)},
    }
    server = serve(site)

    assert paths(project.crawl(seeds=server.url("a.test")).items) == sorted(["/", "/fr", *named])
    assert not {"/cat.jpg", "/all.zip", "/print", "/a.js"} & set(fetched(server))
    assert project.why(server.url("a.test", "/app.js"))["reason"].startswith("not-html")
