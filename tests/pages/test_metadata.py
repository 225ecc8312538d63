import json

import pytest

from scrapy_forager.pages.document import Page
from scrapy_forager.pages.metadata import Metadata

URL = "http://www.acme.test/news/ferry"
DAY, OTHER = "2020-01-02", "2019-05-06"
H1 = "<h1>The ferry</h1>"
PROSE = f"<p>{'The harbour was dredged again in the spring. ' * 12}</p>"
DATED = "<article><time datetime=2020-01-02></time></article>"


def rows(cases):
    return pytest.mark.parametrize(("html", "expected"), cases.values(), ids=cases)


def json_ld(value):
    return f"<script type=application/ld+json>{json.dumps(value)}</script>"


def thing(kind, **fields):
    return {"@type": kind, **fields}


def microdata(kind, inside):
    return f"<div itemscope itemtype=https://schema.org/{kind}>{inside}</div>"


STAMP = f"<meta itemprop=datePublished content={OTHER}>"
PUBLISHED = {
    "meta": ("<meta property=article:published_time content=2020-01-02T03:04Z>", "2020-01-02T03:04:00+00:00"),
    "as in mail": ("<meta name=date content='Thu, 02 Jan 2020 03:04:05 GMT'>", "2020-01-02T03:04:05+00:00"),
    "with slashes": ("<meta name=citation_publication_date content=2020/1/2>", "2020-01-02"),
    "JSON-LD": ('<script type=application/ld+json>[{"datePublished": "2020-01-02"}]</script>', "2020-01-02"),
    "itemprop": ("<span itemprop=datePublished>2020-01-02</span>", "2020-01-02"),
    "the article's time": (DATED, "2020-01-02"),
    "not a comment's time": (f"<article>{DATED}</article>", None),
    "not the times of a listing": (DATED * 2, None),
    "not a clock": ("<time datetime=2020-01-02></time>", None),
    "nonsense is passed over": (f"<meta name=date content=2020-13-45>{DATED}", "2020-01-02"),
    "a system's own tag": (f"<meta name=parsely-pub-date content={DAY}>", DAY),
    "not the year 1": ("<meta name=date content=0001-01-01T00:00:00>", None),
    "the article in a graph": (
        json_ld({"@graph": [thing("WebPage", datePublished=OTHER), thing("NewsArticle", datePublished=DAY)]}),
        DAY,
    ),
    "broken JSON-LD": (f'<script type=application/ld+json>{{"datePublished": "{DAY}",}}</script>', DAY),
    "not a review's JSON-LD": (json_ld(thing("Product", review=thing("Review", datePublished=OTHER))), None),
    "not a related article's JSON-LD": (
        H1
        + json_ld(
            [
                thing("Article", headline="A bus", datePublished=OTHER),
                thing("Article", headline="The ferry", datePublished=DAY),
            ]
        ),
        DAY,
    ),
    "not a comment's microdata": (microdata("Article", microdata("Comment", STAMP)), None),
    "not a teaser's microdata": (H1 + microdata("Article", f"<b itemprop=headline>A bus</b>{STAMP}"), None),
    "not the day of a later build": (
        json_ld(thing("Article", datePublished="2024-01-02", dateModified="2024-01-01")) + f"{H1}Jan 2, 2020",
        DAY,
    ),
    "under the headline": (f"{H1}<p>By Ada Byron on January 2nd, 2020</p>{PROSE}", DAY),
    "over the headline": (f"<article><p>2 January 2020</p>{H1}{PROSE}", DAY),
    "under a title in no heading": (f"<title>The ferry - Acme</title><b>The ferry</b><div>{DAY}</div>", DAY),
    "German": (f"<html lang=de>{H1}<p>Veröffentlicht am 2. Januar 2020", DAY),
    "Spanish": (f"<html lang=es>{H1}<p>2 de enero de 2020", DAY),
    "Polish": (f"<html lang=pl>{H1}<p>2 stycznia 2020", DAY),
    "Russian": (f"<html lang=ru>{H1}<p>2 января 2020 г.", DAY),
    "Chinese": (f"{H1}<p>发布时间: 2020年1月2日", DAY),
    "American figures": (f"<html lang=en-US>{H1}<p>1/2/2020", DAY),
    "British figures": (f"<html lang=en-GB>{H1}<p>2/1/2020", DAY),
    "an unknown language": (f"<html lang=qqq-Zz>{H1}<p>2 Jan 2020", DAY),
    "not the day that a poster joined": (f"{H1}<dd><b>Joined:</b> {OTHER}</dd><div>{DAY}, 10:15</div>", DAY),
    "not a deadline": (f"{H1}<p>Offer ends May 6, 2019", None),
    "not a date in a sentence": (f"{H1}<p>On <b>May 6, 2019</b> {'the ferry ran and ' * 9}sank.", None),
    "not a teaser's date": (f"{H1}<div><h3><a href=/bus>A bus</a></h3><p>{OTHER}</div>", None),
    "not a comment's date": (f"{H1}<div class=comments><time datetime={OTHER}></time></div>", None),
    "not a date past the prose": (f"{H1}{PROSE}<p>{OTHER}", None),
    "not a masthead's date": (f"<header>Monday, May 6, 2019</header>{H1}{PROSE}", None),
    "not a copyright": (f"{H1}<footer>© 2019 Acme</footer>", None),
    "not an update": (f"{H1}<p>Updated May 6, 2019", None),
}
MODIFIED = {
    "meta": (f"<meta property=article:modified_time content={DAY}>", DAY),
    "JSON-LD": (json_ld(thing("Article", dateModified=DAY)), DAY),
    "beside the headline": (f"{H1}<p>May 6, 2019 | Updated Jan 2, 2020", DAY),
    "MediaWiki": ("<li id=footer-info-lastmod> This page was last edited on 2 January 2020, at 10:15.", DAY),
    "a French MediaWiki": (
        "<html lang=fr><li id=footer-info-lastmod>Dernière modification le 2 janvier 2020 à 10:15.",
        DAY,
    ),
    "not stated": (DATED, None),
}
HEADLINES = {
    "the heading that the title bears out": (
        f"<title>The ferry | News</title><h1>Menu</h1>{H1}",
        "The ferry",
    ),
    "not the site's name": (
        "<title>Acme: all about boats</title><h1>Acme</h1><h2>Acme: all about boats</h2>",
        "Acme: all about boats",
    ),
    "not a slogan": ("<title>Ferry times | Acme</title><h1>Go further</h1>", "Ferry times"),
    "a title for the whole site": (f"<title>Harbour news</title>{H1}", "The ferry"),
    "the site's name first": ("<title>Acme - Leeds - York</title>", "Leeds - York"),
    "the site's stated name": (
        "<meta property=og:site_name content=Boats><title>Boats | Ferry</title>",
        "Ferry",
    ),
    "Chinese": ("<title>渡轮停航_港口新闻网</title>", "渡轮停航"),
    "without a permalink or a break": ("<h1>The<br>ferry<a href=#top>¶</a></h1>", "The ferry"),
    "none": (PROSE, None),
}
AUTHORS = {
    "meta": ("<meta name=author content='Ada Byron'>", "Ada Byron"),
    "several": (json_ld(thing("Article", author=[{"name": "Ada"}, "Bo"])), "Ada, Bo"),
    "by reference": (
        json_ld([thing("Article", author={"@id": "#a"}), thing("Person", name="Ada") | {"@id": "#a"}]),
        "Ada",
    ),
    "microdata": (microdata("Article", "<p itemprop=author itemscope>By <b itemprop=name>Ada</b>"), "Ada"),
    "not an address": ("<meta property=article:author content=https://social.test/ada>", None),
    "not a reviewer": (microdata("Review", "<b itemprop=author>Bo</b>"), None),
    "a NUL": (json_ld(thing("Article", author="Ada\0")), "Ada"),
    "half a character": (json_ld(thing("Article", author="Ada\ud83d")), "Ada?"),
}


@rows(PUBLISHED)
def test_published(html, expected):
    assert Page(html, URL).metadata.published == expected


@rows(MODIFIED)
def test_modified(html, expected):
    assert Page(html, URL).metadata.modified == expected


@rows(HEADLINES)
def test_headline(html, expected):
    assert Page(html, URL).metadata.headline == expected


@rows(AUTHORS)
def test_author(html, expected):
    assert Page(html, URL).metadata.author == expected


def test_a_day_in_the_url():
    assert Page(H1, "http://acme.test/2020/01/02/ferry").metadata.published == DAY


def test_description():
    assert (
        Page("<meta name=description content=' Fish &amp;amp;  chips'>", URL).metadata.description
        == "Fish & chips"
    )


@pytest.mark.parametrize(
    "value", [None, 7, [[]], {"@graph": 1}, {"@type": {}, "author": [7, {"name": {}}], "datePublished": 3}]
)
def test_json_ld_of_any_shape(value):
    assert Page(json_ld(value), URL).metadata == Metadata()
