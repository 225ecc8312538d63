import gzip
import json
import re
from collections import Counter
from statistics import fmean

import pytest

from scrapy_forager.pages.document import Page
from scrapy_forager.pages.limits import MAX_NESTING

HEADLINE = "The ferry returns to the northern islands"
PARAGRAPHS = [
    f"On day {day} the ferry left the port at dawn with forty passengers, and the crew reported calm water "
    "all the way to the islands, where a small crowd had waited since the night before."
    for day in range(5)
]
STORY = "".join(f"<p>{paragraph}</p>" for paragraph in PARAGRAPHS)
ARTICLE = f"<h1>{HEADLINE}</h1>{STORY}"
NOTICE = "The library stays closed on Monday."
MENU = "".join(f"<li><a href=/{name}>{name}</a>" for name in ("Home", "World", "Sport", "Contact"))
TEASERS = [f"Another story that readers liked, number {number}" for number in range(12)]
LINKS = "".join(f"<li><a href=/more>{teaser}</a>" for teaser in TEASERS)
ABOUT = "Our paper has served the coast since 1921 and is owned by its readers, who elect its board. "
COOKIES = "We use cookies to remember your choices and to measure how our pages are read. " * 12
CHINESE = ["渡轮在黎明时分离开港口，船上载有四十名乘客。" * 4, "岛上的居民从前一天晚上就开始等候。" * 4]


def text_of(body, title=f"{HEADLINE} | Coast Post"):
    return Page(f"<title>{title}</title><body>{body}", "http://site.test/").text


RENDERING = {
    "a block a line": ("<div>a<p>b</p>c<br>d</div><center>e</center>f", "a\nb\nc\nd\ne\nf"),
    "inline elements join": ("<p>un<b>believ</b>able <i>news</i>", "unbelievable news"),
    "spaces are folded": ("<p> a \n\t b&nbsp;&nbsp;c\u3000</p><p>&nbsp;</p>", "a b c"),
    "code keeps its lines": ("<pre>if a:\n    b<br>c</pre>", "if a:\n    b\nc"),
    "lists have no bullets": ("<ol><li>a<ul><li>b</ul></ol><dl><dt>c<dd>d</dl>", "a\nb\nc\nd"),
    "cells stay apart": ("<table><tr><td>a<td>b<tr><td>c</table>", "a\nb\nc"),
    "blocks in inline elements stay apart": ("<font><b><p>a</p>b</b></font>", "a\nb"),
    "scripts and controls are not text": ("a<script>b</script><style>c</style><select><option>d", "a"),
    "nothing unstorable": ("<p>a\0\ud800b</p><pre>c\udfff</pre>", "ab\nc"),
    "noscript yields to the page": ("<p>a</p><noscript>Turn scripts on</noscript>", "a"),
    "noscript fills an empty shell": ("<div id=app></div><noscript><p>a</p></noscript>", "a"),
    "noscript joins a nearly empty one": (
        f"Loading<noscript>{STORY}</noscript>",
        "\n".join(["Loading", *PARAGRAPHS]),
    ),
    "but not with a template": ("<noscript>a<template><p>b</template></noscript>", "a"),
    "an empty page": ("", ""),
}


@pytest.mark.parametrize(("body", "expected"), RENDERING.values(), ids=RENDERING)
def test_rendering(body, expected):
    assert text_of(body) == expected


FRAMES = {
    "none": ARTICLE,
    "landmarks": f"<header>{MENU}</header><main>{ARTICLE}</main><aside>{ABOUT}</aside><footer>{ABOUT}",
    "telling names": f"<div id=topNav>{MENU}</div>{ARTICLE}<div class=related>{LINKS}</div><p class=ad>Buy",
    "no telling names": f"<div>{MENU}</div><div><div>{ARTICLE}</div><div>{LINKS}</div></div><p>{ABOUT * 3}",
    "no boxes": f"<ul>{MENU}</ul>{ARTICLE}<ul>{LINKS}</ul><p>© 2020 Coast Post",
    "the site's name in h1": f"<div><h1>Coast Post</h1>{MENU}</div><div><h2>{HEADLINE}</h2>{STORY}</div>",
    "a table": f"<table><tr><td colspan=2>Coast Post<tr><td>{MENU}<td>{ARTICLE}<tr><td>{ABOUT}</table>",
    "a table without headings": (
        f"<table><tr><td>{MENU}<td><font><b>{HEADLINE}</b><br>{'<br><br>'.join(PARAGRAPHS)}</font><td>{ABOUT}"
    ),
    "a bold headline under a logo": f"<h1>CP</h1><div><b>{HEADLINE}</b>{STORY}</div><div>{ABOUT}</div>",
    "a headline over columns": f"<h1>{HEADLINE}</h1><div>{MENU}</div><div>{STORY}</div><div>{LINKS}</div>",
    "the headline in a header": f"<article><header><h1>{HEADLINE}</h1>Share</header>{STORY}</article>",
    "comments longer than the article": f"{ARTICLE}<div id=comments>{f'<p>{ABOUT}' * 30}</div>",
    "hidden text": f"{ARTICLE}<div style='display: none'>{ABOUT}</div><p hidden>{ABOUT}",
    "one form": f"<form><nav>{MENU}</nav>{ARTICLE}<footer>{ABOUT}</footer></form>",
    "a wrapper named like a sidebar": f"<ul>{MENU}</ul><div class=sidebar-layout>{ARTICLE}</div>",
    "a wrapper named like comments": f"<div class=comments-page>{ARTICLE}</div><div>{ABOUT}</div>",
    "a wrapper hidden until scripts run": f"<div style=display:none>{ARTICLE}</div><div>Loading</div>",
    "a misplaced main": f"<main>{MENU}</main><div>{ARTICLE}</div>",
}


@pytest.mark.parametrize("body", FRAMES.values(), ids=FRAMES)
def test_an_article_reads_the_same_in_any_frame(body):
    assert text_of(body).split("\n") == [HEADLINE, *PARAGRAPHS]


# What the page holds between its navigation and its footer, and the lines of it that are its own.
OWN_TEXT = {
    "all in a table": ("<table><tr><td>Oslo<td>12<tr><td>Bergen<td>9</table>", ["Oslo", "12", "Bergen", "9"]),
    "all in an aside": (f"<aside>{STORY}</aside>", PARAGRAPHS),
    "one line in an aside": (f"<aside>{NOTICE}</aside>", [NOTICE]),
    "an aside beside a bare headline": (
        f"<main><h1>Ferry</h1></main><aside>{STORY}</aside>",
        ["Ferry", *PARAGRAPHS],
    ),
    "one line beside a cookie notice": (f"<div id=cookie-bar>{COOKIES}</div><p>{NOTICE}", [NOTICE]),
    "one line beside an unnamed cookie notice": (f"<div>{COOKIES}</div><p>{NOTICE}", [NOTICE]),
    "Chinese in divs": ("".join(f"<div>{line}</div>" for line in CHINESE), CHINESE),
    "a misnamed wrapper without a headline": (f"<div class=comment-page>{STORY}</div>", PARAGRAPHS),
    "a listing": (f"<h1>News</h1><ul>{LINKS}</ul>", ["News", *TEASERS]),
    "a listing without a headline": (f"<ul>{LINKS}</ul>", TEASERS),
    "a listing after its introduction": (
        f"<div><h1>News</h1><p>{ABOUT * 4}</div><ul>{LINKS}</ul>",
        ["News", (ABOUT * 4).strip(), *TEASERS],
    ),
    "a product": (
        f"<div><h1>Ticket</h1>{STORY}</div><div><b>€ 19.90</b><p>Blue, size M</div>",
        ["Ticket", *PARAGRAPHS, "€ 19.90", "Blue, size M"],
    ),
    "a price in a sidebar": (
        f"<div><h1>Ticket</h1><p>{NOTICE}</div><aside>$19.90</aside>",
        ["Ticket", NOTICE, "$19.90"],
    ),
    "cards with headers and footers": (
        "<h1>Shop</h1>"
        + f"<div><header><h2><a href=/a>Hat</a></h2></header>{NOTICE}<footer>$5</footer></div>" * 3,
        ["Shop", *["Hat", NOTICE, "$5"] * 3],
    ),
    "a listing after a long introduction": (
        f"<main><div>{ARTICLE}</div><ul>{LINKS * 3}</ul></main>",
        [HEADLINE, *PARAGRAPHS, *TEASERS * 3],
    ),
    "a table of contents": (f"{ARTICLE}<div class=toc>{LINKS}</div>", [HEADLINE, *PARAGRAPHS, *TEASERS]),
    "an inset": (
        f"<article>{ARTICLE}<aside>{NOTICE}</aside>{STORY}</article>",
        [HEADLINE, *PARAGRAPHS, NOTICE, *PARAGRAPHS],
    ),
    "a section about comments": (
        f"{ARTICLE}<section id=comments><h2><a href=#comments>Comments</a></h2>{NOTICE}</section>",
        [HEADLINE, *PARAGRAPHS, "Comments", NOTICE],
    ),
    "a second top-level section": (
        f"<div class=section>{ARTICLE}</div><div class=section><h1>Also</h1>{NOTICE}</div>",
        [HEADLINE, *PARAGRAPHS, "Also", NOTICE],
    ),
    "short lines at the end": (f"{ARTICLE}<p>Oslo<p>12", [HEADLINE, *PARAGRAPHS, "Oslo", "12"]),
}


@pytest.mark.parametrize(("body", "expected"), OWN_TEXT.values(), ids=OWN_TEXT)
def test_a_page_keeps_its_own_text(body, expected):
    assert text_of(f"<nav>{MENU}</nav>{body}<footer>{ABOUT}</footer>").split("\n") == expected


TEMPLATE = f"<div>{f'<p>{ABOUT * 2}' * 8}</div>"
NOTICES = {
    "under a headline": f"<div><h1>Closed</h1><p>{NOTICE}</div>{TEMPLATE}",
    "without one": f"<div>{NOTICE}</div>{TEMPLATE}",
    "after the template": f"{TEMPLATE}<div>{NOTICE}</div>",
    "where the template repeats the title": (
        f"<div><h1>Closed</h1><p>{NOTICE}</div><div><h2>Coast Post</h2>{TEMPLATE}</div>"
    ),
    "where the template has the only h1": f"<div><h1>Coast Post</h1>{TEMPLATE}</div><div>{NOTICE}</div>",
}


@pytest.mark.parametrize("body", NOTICES.values(), ids=NOTICES)
def test_a_short_notice_survives_a_long_unnamed_template(body):
    assert NOTICE in text_of(body)


DEEP = {
    "blocks": "<div>",
    "formatting": "<b>",
    "frame": "<div class=sidebar>",
    "blocks in inline elements": "<span><section id=a>",
    "tables": "<table><td>",
}


DEEP = {
    "blocks": "<div>",
    "formatting": "<b>",
    "frame": "<div class=sidebar>",
    "blocks in inline elements": "<span><section id=a>",
    "tables": "<table><td>",
    "code": "<pre><div>",
}


@pytest.mark.parametrize("opening", DEEP.values(), ids=DEEP)
def test_the_deepest_page_that_is_read_keeps_its_text(opening):
    assert text_of(opening * (MAX_NESTING // opening.count("<") - 1) + NOTICE) == NOTICE


def shingles(text):
    words = re.findall(r"\w+", text)
    return Counter(zip(words, words[1:], words[2:], words[3:], strict=False))


def test_real_articles(shared_data):
    folder = shared_data / "articles"
    precisions, recalls = [], []
    for name, truth in json.loads((folder / "ground-truth.json").read_text()).items():
        html = gzip.decompress((folder / f"{name}.html.gz").read_bytes()).decode()
        found, wanted = shingles(Page(html, truth["url"]).text), shingles(truth["articleBody"])
        precisions.append((found & wanted).total() / found.total())
        recalls.append((found & wanted).total() / wanted.total())
    precision, recall = fmean(precisions), fmean(recalls)
    assert recall >= 0.96
    assert 2 * precision * recall / (precision + recall) >= 0.90
