"""Sitemaps and feeds in real crawls."""

import gzip
from itertools import count

from scrapy_forager.commands.web.server import Reply
from support.sites import fetched, moved, page, paths, prose

# A sitemap or a feed with news is due at once.
EAGER = {"FORAGER_REVISIT_MIN": 0}
XML = {"Content-Type": "application/xml"}


def sitemap(dates, root="urlset", row="url"):
    rows = "".join(f"<{row}><loc>{url}</loc><lastmod>{at}</lastmod></{row}>" for url, at in dates.items())
    return f"<{root}>{rows}</{root}>"


def index(*urls):
    return Reply(sitemap(dict.fromkeys(urls, ""), "sitemapindex", "sitemap"), headers=XML)


def atom(dates):
    rows = "".join(f'<entry><link href="{url}"/><updated>{at}</updated></entry>' for url, at in dates.items())
    return f'<feed xmlns="http://www.w3.org/2005/Atom">{rows}</feed>'


def announcing(*feeds):
    return "".join(f'<link rel=alternate type="application/rss+xml" href="{feed}">' for feed in feeds)


def test_hints_bring_in_pages_that_nothing_links_to(project, serve):
    listed = dict.fromkeys(("/mapped", "/private", "http://b.test:{port}/outside", "file:///tmp/none"), "")
    site = {
        "a.test/robots.txt": "User-agent: *\nDisallow: /private\nSitemap: http://a.test:{port}/index\n",
        "/": page("home", "/post", head=announcing("/news.rss")),
        "/post": page("post", head=announcing("/news.rss", "/post/comments")),
        "/index": index("/index", "/moved", "/as-html", "/bomb.gz", "/missing", "/nest1"),
        "/map.xml.gz": lambda hit: Reply(
            gzip.compress((sitemap(listed).replace("{port}", str(server.port)) + " " * 90_000).encode(), 0),
            headers={"Content-Type": "application/gzip"},
        ),
        "/moved": moved("/map.xml.gz"),
        "/as-html": sitemap({"/mislabelled": ""}),
        "/bomb.gz": Reply(gzip.compress(b"<urlset>" + b" " * 200_000), headers=XML),
        "/news.rss": Reply("<rss><channel><item><link>/fed</link></item></channel></rss>", headers=XML),
        "c.test/seed.atom": Reply(atom({"/seeded": ""}), headers=XML),
        **{f"/nest{n}": index(f"/nest{n + 1}") for n in range(1, 9)},
        **{f"/{name}": page(name) for name in ("mapped", "mislabelled", "fed", "seeded", "private")},
    }
    server = serve(site)

    run = project.crawl(
        seeds=f"{server.url('a.test')},{server.url('c.test', '/seed.atom')}",
        settings={"DOWNLOAD_MAXSIZE": 100_000},
    )

    assert paths(run.items) == ["/", "/fed", "/mapped", "/mislabelled", "/post", "/seeded"]
    assert len(fetched(server)) == len(set(fetched(server)))
    assert not {"/sitemap.xml", "/post/comments", "/private", "/outside"} & set(fetched(server))
    reasons = ("sitemap", "sitemap-index", "feed", "too-large", "too-many-indexes", "out-of-scope")
    assert [run.stats[f"forager/skipped/{reason}"] for reason in reasons] == [2, 4, 2, 1, 1, 1]
    why = project.why(server.url("a.test", "/map.xml.gz"))
    assert why["reason"] == "sitemap: URLs listed: 3; not http or https: 1"
    assert why["found_on"] == server.url("a.test", "/moved")
    assert why["next_visit"]


def test_a_sitemap_that_robots_txt_names_is_read_wherever_it_lies(project, serve):
    own, cdn, third = (f"http://{host}.test:{{port}}" for host in ("a", "cdn", "third"))
    site = {
        "a.test/robots.txt": f"Sitemap: {cdn}/index\nSitemap: {own}/moved\nSitemap: {cdn}/parked",
        "cdn.test/robots.txt": f"Sitemap: {cdn}/theirs",
        "/index": index(f"{cdn}/map", f"{third}/map"),
        "/map": sitemap({f"{own}/one": "", f"{cdn}/outside": ""}),
        "/moved": moved(f"{cdn}/new-home"),
        "/new-home": sitemap({f"{own}/two": ""}),
        "/parked": page("parked", f"{own}/unlisted"),
        **{f"/{name}": page(name) for name in ("", "one", "two", "three", "four", "outside", "unlisted")},
    }
    server = serve(site)
    always = {"seeds": server.url("a.test"), "settings": EAGER | {"FORAGER_REVISIT_MAX": 0}}

    assert paths(project.crawl(**always).items) == ["/", "/one", "/two"]
    elsewhere = {hit.host + hit.path for hit in server.hits if hit.host != "a.test"}
    assert elsewhere == {f"cdn.test/{name}" for name in ("robots.txt", "index", "map", "new-home", "parked")}

    site["/map"], site["/new-home"] = sitemap({f"{own}/three": ""}), sitemap({f"{own}/four": ""})
    assert paths(project.crawl(**always).items) == ["/four", "/three"]


def test_a_sitemap_may_be_larger_than_a_page(project, serve):
    def padded(path, size):
        return (
            sitemap({path: ""}).replace("<url>", f"<!--{' ' * 1000}-->\n" * (size // 1000) + "<url>").encode()
        )

    large, packed = 19 * 2**20, {"Content-Type": "application/octet-stream", "Content-Encoding": "gzip"}
    long_page = page("long").encode() + b" " * large
    maps = {
        "/plain.xml": Reply(padded("/plain", large), headers=XML),
        "/file.xml.gz": Reply(gzip.compress(padded("/file", large), 1)),
        "/coded.xml.gz": Reply(gzip.compress(padded("/coded", 100_000), 0), headers=packed),
        "/twice.xml.gz": Reply(gzip.compress(gzip.compress(padded("/twice", 100_000), 0), 0), headers=packed),
        "/long": Reply(long_page),
        "/long-packed": Reply(gzip.compress(long_page), headers={"Content-Encoding": "gzip"}),
    }
    pages = {path: page(path) for path in ("/", "/coded", "/file", "/plain", "/twice")}
    server = serve({"/robots.txt": "".join(f"Sitemap: {path}\n" for path in maps), **maps, **pages})

    run = project.crawl(seeds=server.url("a.test"))

    assert paths(run.items) == list(pages)
    assert run.stats["forager/skipped/too-large"] == 2


def test_dates_bring_pages_forward_where_they_prove_true(project, serve):
    names, readings = [f"/{n}" for n in range(12)], count(10)
    dates = dict.fromkeys(names, "2024-01-01")
    entries = {"/story": "2024-01-01T00:00:00Z"}

    def feed(hit):
        tag = f'"{hash(tuple(entries.items()))}"'
        is_same = hit.headers.get("If-None-Match") == tag
        return Reply("", 304) if is_same else Reply(atom(entries), headers=XML | {"ETag": tag})

    def edit(*edited):
        for name in edited:
            site[f"true.test{name}"] = page(name, text=prose(next(readings)))
            dates[name] = f"2024-02-01T00:{next(readings):02}:00Z"

    site = {
        "true.test/map": lambda hit: Reply(sitemap(dates), headers=XML),
        "false.test/map": lambda hit: Reply(
            sitemap(dict.fromkeys(names, f"2024-02-01T00:{next(readings):02}:00Z")), headers=XML
        ),
        "/feed": feed,
        "/story": page("story"),
        "/breaking": page("breaking"),
        **{f"{host}.test{name}": page(host + name) for host in ("true", "false") for name in names},
    }
    server = serve(site)
    seeds = [
        server.url(host, path)
        for host, path in (("true.test", "/map"), ("false.test", "/map"), ("feed.test", "/feed"))
    ]
    project.crawl(seeds=",".join(seeds), settings=EAGER)

    def again():
        server.hits.clear()
        items = project.crawl(settings=EAGER).items
        wasted = [hit for hit in server.hits if hit.host == "false.test" and hit.path in names]
        return {paths([item])[0]: item["change"] for item in items}, len(wasted)

    edit(*names[:3])
    site["/story"] = page("story", text=prose("corrected"))
    entries.update({"/story": "2024-01-02T00:00:00Z", "/breaking": ""})
    assert again() == (dict.fromkeys([*names[:3], "/story"], "changed") | {"/breaking": "new"}, 5)
    assert sum(hit.host == "true.test" and hit.path in names for hit in server.hits) == 3

    edit(*names)
    assert again() == (dict.fromkeys(names, "changed"), 1)
    assert [hit.status for hit in server.hits if hit.path == "/feed"] == [304]
    assert project.why(seeds[2])["reason"] == "feed: URLs listed: 2"


def test_what_is_denied_for_a_while_is_left_alone_and_then_taken_up_again(project, serve):
    site = {
        "/robots.txt": "Sitemap: http://a.test:{port}/map",
        "/": page("home", "/story", head=announcing("/news.rss")),
        "/map": Reply(sitemap({"/story": ""}), headers=XML),
        "/news.rss": Reply(atom({"/story": ""}), headers=XML),
        "/story": page("story"),
    }
    server = serve(site)
    always = {"seeds": server.url("a.test"), "settings": EAGER | {"FORAGER_REVISIT_MAX": 0}}
    project.crawl(**always)
    server.hits.clear()
    project.crawl(**always, deny="map|news|story")
    assert fetched(server) == ["/"]

    site["/story"], site["/map"] = page("story", text=prose("corrected")), page("no longer a map")
    site["/news.rss"], site["/late"] = Reply(atom({"/late": ""}), headers=XML), page("late")
    assert paths(project.crawl(**always).items) == ["/late", "/story"]
    assert project.why(server.url("a.test", "/map"))["reason"].startswith("bad-sitemap-or-feed")


def test_indexes_that_date_each_other_are_read_once_a_run(project, serve):
    readings = count(10)

    def answer(hit):
        dates = dict.fromkeys(("/one", "/two"), f"2024-01-01T00:00:00.{next(readings):06}Z")
        # The lower one is done first, and the upper one's new date for it comes after that.
        delay = 0.3 * (hit.path == "/one")
        return Reply(sitemap(dates, "sitemapindex", "sitemap"), headers=XML, delay=delay)

    server = serve({"/one": answer, "/two": answer})
    for _ in range(2):
        server.hits.clear()
        project.crawl(seeds=server.url("a.test", "/one"), settings=EAGER)
        assert sorted(fetched(server)) == ["/one", "/two"]
