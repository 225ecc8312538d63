import gzip
from datetime import datetime

import pytest

from scrapy_forager.pages.media import may_be_listing
from scrapy_forager.pages.sitemaps import MOST_URLS, Kind, UnreadableError, read_listing, sitemaps_in

BASE, A = "http://a.test/list", "http://a.test/a"
NOON = datetime.fromisoformat("2024-01-02T12:00Z").timestamp()
DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'
ROW = f"<loc>\n {A} </loc><lastmod>2024-01-02T13:00+01:00</lastmod>"
SITEMAP = (
    f'{DECLARATION}<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"><url>{ROW}</url></urlset>'
)
RSS = (
    f'{DECLARATION}<rss version="2.0"><channel><link>http://a.test/</link><item><title>新闻</title>'
    f"<link>{A}</link><pubDate>Tue, 02 Jan 2024 20:00:00 +0800</pubDate></item></channel></rss>"
)
ATOM = (
    f'{DECLARATION}<feed xmlns="http://www.w3.org/2005/Atom">'
    '<entry><link rel="enclosure" href="/a.mp3"/><link href="/a"/>'
    "<published>2020-01-01T00:00:00Z</published><updated>2024-01-02T12:00:00Z</updated></entry></feed>"
)
SPELLINGS = {
    "plain": str.encode,
    "gzip": lambda text: gzip.compress(text.encode()),
    "a byte-order mark": lambda text: text.encode("utf-8-sig"),
    "blank lines first": lambda text: f"\r\n\r\n{text}".encode(),
    "UTF-16": lambda text: text.replace("UTF-8", "UTF-16").encode("utf-16"),
    "GBK": lambda text: text.replace("UTF-8", "GBK").encode("gbk"),
    "a stylesheet and a comment": lambda text: text.replace(
        "?>", '?><?xml-stylesheet href="s.xsl"?><!-- <html> -->'
    ).encode(),
    "cut short": lambda text: text.encode()[:-5],
}
FILES = {
    "sitemap": (SITEMAP, Kind.SITEMAP),
    "index": (f"<sitemapindex><sitemap>{ROW}</sitemap></sitemapindex>", Kind.INDEX),
    "rss": (RSS, Kind.FEED),
    "atom": (ATOM, Kind.FEED),
}


@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
@pytest.mark.parametrize(("text", "form"), FILES.values(), ids=FILES)
def test_forms_and_spellings(text, form, spell):
    assert may_be_listing(spell(text), expected=False)
    assert read_listing(spell(text), BASE, 10_000) == (form, {A: NOON}, 0, False)


def urlset(*rows):
    return ("<urlset>" + "".join(f"<url>{row}</url>" for row in rows) + "</urlset>").encode()


@pytest.mark.parametrize(
    ("stated", "meant"),
    [("2024-01-02", NOON + 43_200), ("2024-01-02 12:00:00", NOON), ("soon", None), ("2024-13-45", None)],
)
def test_dates(stated, meant):
    listing = read_listing(urlset(f"<loc>{A}</loc><lastmod>{stated}</lastmod>"), BASE, 0)
    assert listing.dates == {A: pytest.approx(meant, abs=1)}


FAULTS = {
    "a bare ampersand": ("/a?x=1&y=2", "", "/a?x=1&y=2"),
    "a parameter named like an entity": ("/a?x=1&copy=2", "", "/a?x=1&copy=2"),
    "an HTML entity": ("/caf&eacute;", "", "/caf%C3%A9"),
    "an unknown entity": ("/a", "<title>&what;</title>", "/a"),
    "a bare angle bracket": ("/a", "<title>1 < 2</title>", "/a"),
    "references by number": ("/a?x&#38;y&#x26;z", "", "/a?x&y&z"),
    "CDATA": ("<![CDATA[/a?x&y]]>", "", "/a?x&y"),
    "entities in a title": ("/a", "<title>Q&A&nbsp;&#0;</title>", "/a"),
    "a control character": ("/a", "<title>\x0b</title>", "/a"),
    "an octet that is not UTF-8": ("/caf\udce9", "", "/caf%E9"),
    "a declaration inside CDATA": ("/a", '<title><![CDATA[<!DOCTYPE a [<!ENTITY b "c">]>]]></title>', "/a"),
}


@pytest.mark.parametrize(
    "form", ["<urlset>{}</urlset>|url|loc", "<rss><channel>{}</channel></rss>|item|link"]
)
@pytest.mark.parametrize(("href", "beside", "path"), FAULTS.values(), ids=FAULTS)
def test_a_fault_spoils_no_url(form, href, beside, path):
    frame, row, tag = form.split("|")
    rows = f"<{row}><{tag}>{href}</{tag}>{beside}</{row}><{row}><{tag}>/z?a=3&amp;b=4</{tag}></{row}>"
    listing = read_listing(frame.format(rows).encode(errors="surrogateescape"), BASE, 0)
    assert list(listing.dates) == [f"http://a.test{path}", "http://a.test/z?a=3&b=4"]


def test_a_fault_in_the_tags_spoils_no_later_url():
    listing = read_listing(
        urlset(f"<loc>{A}</loc><title>a<br>b</title>", f"<loc>{A}?a=3&amp;b=4</loc>"), BASE, 0
    )
    assert f"{A}?a=3&b=4" in listing.dates


def test_translations_are_listed_and_take_no_date_away():
    links = "".join(f'<xhtml:link rel="alternate" hreflang="x" href="{url}"/>' for url in (A, "/fr?a&b"))
    body = urlset(ROW + links).replace(b"<urlset", b'<urlset xmlns:xhtml="http://www.w3.org/1999/xhtml"')
    assert read_listing(body, BASE, 0).dates == {A: NOON, "http://a.test/fr?a&b": None}


def test_only_web_addresses_are_listed():
    hrefs = ("file:///tmp/a", "javascript:go()", "http://[", "", "http://ann:pw@a.test/a#top")
    assert read_listing(urlset(*(f"<loc>{href}</loc>" for href in hrefs)), BASE, 0)[1:3] == ({A: None}, 4)


def test_a_list_in_plain_text_is_read_only_where_a_sitemap_is_expected():
    body = f"{A}\r\n{A}2\r\n".encode()
    assert [may_be_listing(body, expected=expected) for expected in (True, False)] == [True, False]
    assert list(read_listing(body, BASE, 0).dates) == [A, f"{A}2"]


def test_a_sitemap_is_cut_at_the_limit():
    listing = read_listing(urlset(*[f"<loc>{A}</loc>"] * MOST_URLS, f"<loc>{A}2</loc>"), BASE, 0)
    assert (list(listing.dates), listing.cut) == ([A], True)


@pytest.mark.parametrize(
    "body", [b"<!doctype html><html><feed>", b"<svg/>", b"", gzip.compress(b"a,b", mtime=0)]
)
def test_other_files(body):
    assert read_listing(body, BASE, 100) is None


PACKED = gzip.compress(SITEMAP.encode(), mtime=0)
FLAWED_GZIP = {
    "cut short": PACKED[:-8],
    "a wrong checksum": PACKED[:-8] + bytes(8),
    "other bytes at the end": PACKED + b"<!-- cached -->",
    "in two parts": gzip.compress(SITEMAP[:50].encode()) + gzip.compress(SITEMAP[50:].encode()),
}


@pytest.mark.parametrize("body", FLAWED_GZIP.values(), ids=FLAWED_GZIP)
def test_flawed_gzip_is_read(body):
    assert read_listing(body, BASE, 10_000).dates == {A: NOON}


UNREADABLE = {
    "a bomb": (gzip.compress(b"<urlset>" + b" " * 100_000), "too-large"),
    "broken gzip": (b"\x1f\x8b\x08" + b"\xff" * 40, "bad-sitemap-or-feed"),
    "a gzip header alone": (PACKED[:10], "bad-sitemap-or-feed"),
    "entities": (b'<!DOCTYPE rss [<!ENTITY a "aaaa">]><rss>&a;&a;</rss>', "bad-sitemap-or-feed"),
}


@pytest.mark.parametrize(("body", "code"), UNREADABLE.values(), ids=UNREADABLE)
def test_unreadable(body, code):
    with pytest.raises(UnreadableError, match=f"^{code}: "):
        read_listing(body, BASE, 10_000)


def test_sitemaps_in_robots():
    robots = (
        b"\xef\xbb\xbfSITEMAP: /a # all\rSitemap:\nsitemap: ftp://a.test/x\nSitemap: http://[\n#Sitemap: /b"
    )
    assert sitemaps_in(robots, "http://a.test/robots.txt") == [A]
