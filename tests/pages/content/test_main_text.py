import gzip
import json
import re
import tarfile
from collections import Counter
from statistics import fmean

import pytest

from scrapy_forager.pages.content.main_text import Selectors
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
    "a row is a line": ("<table><tr><td>a<td>b<tr><td>c</table>", "a | b\nc"),
    "empty cells keep their columns": ("<table><tr><td><td>a<td><td>b<td></table>", "| a | | b |"),
    "spanned cells too": (
        "<table><tr><td rowspan=2>a<td colspan=2>b<td>c<tr><td>d<td>e<td>f</table>",
        "a | b | | c\n| d | e | f",
    ),
    "a cell's icon is read": ("<table><tr><td>Wifi<td><img alt=yes><td>✗</table>", "Wifi | yes | ✗"),
    "a layout table has no rows": ("<table><tr><td><h2>a</h2><td>b</table>", "a\nb"),
    "exponents": ("10<sup>6</sup> m<sup>-2</sup> 2<sup>n+1</sup>", "10^6 m^-2 2^(n+1)"),
    "but not ordinals or footnotes": ("1<sup>st</sup> try<sup><a href=#n>[2]</a></sup>", "1st try[2]"),
    "MathML": ("a <math><msup><mi>x</mi><mn>2</mn></msup><mo>=</mo><mn>4</mn></math>", "a x^2=4"),
    "KaTeX once": (
        "a <span class=katex><span class=katex-mathml><math><semantics><mi>x</mi>"
        "<annotation encoding=application/x-tex>x_1</annotation></semantics></math></span>"
        "<span class=katex-html>x1</span></span>",
        "a x_1",
    ),
    "MathJax once": ("a <span class=MathJax_Preview>x1</span><script type=math/tex>x_1</script>", "a x_1"),
    "code keeps its blank lines": ("<pre>  a\n\n\tb  c</pre>", "  a\n\n\tb  c"),
    "blocks in inline elements stay apart": ("<font><b><p>a</p>b</b></font>", "a\nb"),
    "scripts and controls are not text": ("a<script>b</script><style>c</style><select><option>d", "a"),
    "nothing unstorable": ("<p>a\0\ud800b</p><pre>c\udfff</pre>", "ab\nc"),
    "noscript yields to the page": ("<p>a</p><noscript>Turn scripts on</noscript>", "a"),
    "noscript fills an empty shell": ("<div id=app></div><noscript><p>a</p></noscript>", "a"),
    "so do those of the head": ("<head><noscript>a</noscript><noscript><p>b</noscript></head>", "a\nb"),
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
    "telling names": f"<div id=topNav>{MENU}</div>{ARTICLE}<div class=related>{LINKS}</div>",
    "no telling names": f"<div>{MENU}</div><div><div>{ARTICLE}</div><div>{LINKS}</div></div><p>{ABOUT * 3}",
    "no boxes": f"<ul>{MENU}</ul>{ARTICLE}<ul>{LINKS}</ul><p>© 2020 Coast Post",
    "the site's name in h1": f"<div><h1>Coast Post</h1>{MENU}</div><div><h2>{HEADLINE}</h2>{STORY}</div>",
    "a table": f"<table><tr><td colspan=2>Coast Post<tr><td>{MENU}<td>{ARTICLE}<tr><td>{ABOUT}</table>",
    "a table without headings": (
        f"<table><tr><td>{MENU}<td><font><b>{HEADLINE}</b><br>{'<br><br>'.join(PARAGRAPHS)}</font><td>{ABOUT}"
    ),
    "a bold headline under a logo": f"<h1>CP</h1><div><b>{HEADLINE}</b>{STORY}</div><div>{ABOUT}</div>",
    "a headline over columns": f"<h1>{HEADLINE}</h1><div>{MENU}</div><div>{STORY}</div><div>{LINKS}</div>",
    "the headline in a header": (
        f"<article><header><h1>{HEADLINE}</h1><nav>Share</nav></header>{STORY}</article>"
    ),
    "comments longer than the article": f"{ARTICLE}<div id=comments>{f'<p>{ABOUT}' * 30}</div>",
    "a hidden copy": f"{ARTICLE}<div style='display: none'>{STORY}</div>",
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
    "all in a table": ("<table><tr><td>Oslo<td>12<tr><td>Bergen<td>9</table>", ["Oslo | 12", "Bergen | 9"]),
    "all in an aside": (f"<aside>{STORY}</aside>", PARAGRAPHS),
    "one line in an aside": (f"<aside>{NOTICE}</aside>", [NOTICE]),
    "an aside beside a bare headline": (
        f"<main><h1>Ferry</h1></main><aside>{STORY}</aside>",
        ["Ferry", *PARAGRAPHS],
    ),
    "one line beside a cookie notice": (f"<div id=cookie-bar>{COOKIES}</div><p>{NOTICE}", [NOTICE]),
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
    "a manual's sections, and only those": (
        f"<section id=a><h1>Ferry<a href=#a>¶</a></h1><ul>{LINKS}</ul></section><section>{NOTICE}</section>"
        f"<div>{ABOUT}</div>",
        ["Ferry", *TEASERS, NOTICE],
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


FACT = "Die Teilnehmer wurden vorab schriftlich über alle Risiken der Studie aufgeklärt"
IDS = ("recommendations", "informed-consent", "social-security", "related-work", "share-capital", "comments")
CLASSES = ("food-menu", "bio", "credit-terms", "sq-ft", "cookie-recipe", "sidebar-note", "promo-rules")
# Each holds FACT so many times.
INSIDE = {
    **{f"the id {name}": (f"<section id={name}><h2>Teil</h2><p>{FACT}.</section>", 1) for name in IDS},
    **{f"the class {name}": (f"<div class={name}><p>{FACT}.</div>", 1) for name in CLASSES},
    "classifieds": (
        "".join(f"<div class=ad-item><h3>Rad {n}</h3><p>{FACT} {n}.</div>" for n in range(10)),
        10,
    ),
    "tabs": (f"<div class=tab>{FACT}.</div><div class=tab style=display:none>{FACT}!</div>", 2),
    "folded answers": ("".join(f"<h3>Frage {n}?</h3><div hidden>{FACT} {n}.</div>" for n in range(3)), 3),
    "a table": (f"<table><tr><th>Was<th>Wann<tr><td>{FACT}<td></table>", 1),
    "code": (f"<pre># {FACT}</pre>", 1),
    "a table in a figure": (f"<figure><table><tr><th>Was<th>Wann<tr><td>{FACT}<td></table></figure>", 1),
    "code in a figure": (f"<figure class=highlight><pre># {FACT}</pre></figure>", 1),
    "a passage with a picture": (f"<div class=cookie-dough><h3>Teig</h3><img src=a.jpg><p>{FACT}.</div>", 1),
    "tabs with buttons": (
        f"<div><div role=tablist><button>Eins</button><button>Zwei</button></div>"
        f"<div role=tabpanel><p>{FACT}.</div><div role=tabpanel hidden><p>{FACT}!</div></div>",
        2,
    ),
    "questions that are buttons": (
        "".join(f"<div><h3><button>Warum {n}?</button></h3><p hidden>{FACT} {n}.</div>" for n in range(3)),
        3,
    ),
}
COLUMNS = "".join(f"<div class={name}><h4>More</h4><ul>{MENU}</ul></div>" for name in "abcdefghijkl")
AROUND = {
    "a plain page": f"<nav>{MENU}</nav><main>{{}}</main><footer>{ABOUT}</footer>",
    "one without landmarks": f"<ul>{MENU}</ul><div>{{}}</div><div class=footer>{ABOUT}</div>",
    "an elaborate one": f"<header>{COLUMNS}</header><div class=post>{{}}</div><div class=end>{COLUMNS}</div>",
}


@pytest.mark.parametrize("frame", AROUND.values(), ids=AROUND)
@pytest.mark.parametrize(("part", "times"), INSIDE.values(), ids=INSIDE)
def test_inside_the_content_a_name_alone_cuts_nothing(frame, part, times):
    text = text_of(frame.format(ARTICLE + part))
    assert (text.count(FACT), PARAGRAPHS[0] in text, "Sport" in text) == (times, True, False)


POSTS = "".join(
    f"<div class=comment><div class=comment-meta><a href=/u/{n}>user{n}</a></div><p>{FACT} {n}.</div>"
    for n in range(6)
)
THREAD = f"<h1>{HEADLINE}</h1><div id=comments>{POSTS}</div>"
PRODUCT = (
    f"<h1>{HEADLINE}</h1><div class=buy><p>€ 19.90</p><button disabled>Ausverkauft</button></div>{STORY}"
)
ARCHIVE = "<h1>May</h1>" + "".join(
    f"<article><h2><a href=/{n}>{TEASERS[n]}</a></h2><p>{PARAGRAPHS[n]}</article>" for n in range(5)
)
DATED = f"<article><h2><a href=/{{0}}>{{0}}</a></h2><div><time>4 May 2024</time></div>{STORY}</article>"
KINDS = {
    "an article": (ARTICLE, PARAGRAPHS, "content"),
    "a thread": (THREAD, [f"{FACT} {n}." for n in range(6)], "content"),
    "a product": (PRODUCT, ["€ 19.90", "Ausverkauft"], "content"),
    "an archive": (ARCHIVE, [*TEASERS[:5], *PARAGRAPHS], "listing"),
    "titles of one word": ("<h1>May</h1>" + DATED.format("Tides") + DATED.format("Gulls"), [], "listing"),
    "an archive's last entry": ("<h1>May</h1>" + DATED.format("Tides"), [], "listing"),
    "a list of links": (f"<h1>News</h1><ul>{LINKS}</ul>", TEASERS, "listing"),
    "two sentences": (f"<h1>Closed</h1><p>{NOTICE}<p>Sorry.", [NOTICE, "Sorry."], "content"),
}


@pytest.mark.parametrize("frame", AROUND.values(), ids=AROUND)
@pytest.mark.parametrize(("body", "lines", "page_type"), KINDS.values(), ids=KINDS)
def test_each_kind_of_page(frame, body, lines, page_type):
    page = Page(frame.format(body), "http://site.test/")
    assert ([line for line in lines if line not in page.text.split("\n")], page.page_type) == ([], page_type)


@pytest.mark.parametrize("entries", [1, 3])
def test_an_archive_does_not_take_the_date_of_a_post(entries):
    html = "<title>May</title><h1>May</h1>" + "".join(map(DATED.format, TEASERS[:entries]))
    assert Page(html, "http://site.test/").metadata.published is None


def test_a_streamed_body_is_read():
    assert text_of(f"<nav>{MENU}</nav><main></main><div hidden id=S:0>{ARTICLE}</div>").endswith(
        PARAGRAPHS[4]
    )


SELECTORS = {
    "content": (Selectors("#b, nav b"), "x\nb\nc"),
    "content within content": (Selectors("#b, #b p"), "b\nc"),
    "remove": (Selectors(remove="#b i"), "a\nb"),
    "both": (Selectors("#b", "i"), "b"),
    "content that matches nothing": (Selectors("#none"), "a\nb\nc"),
}


@pytest.mark.parametrize(("selectors", "expected"), SELECTORS.values(), ids=SELECTORS)
def test_a_user_decides(selectors, expected):
    html = "<nav><b>x</b> y</nav>a<div id=b><p>b</p><i>c</i></div>"
    assert Page(html, "http://site.test/", selectors=selectors).text == expected


def test_the_content_makes_markdown():
    page = Page(
        f"<nav><img src=/logo.png>{MENU}</nav><main><h1>Ferry</h1><p>See <a href=/map>the map</a>.</p>"
        "<img src=/boat.png alt=Boat><ul><li>one<li>two</ul><p>Print this</p><script>x</script>"
        "<table><tr><th>A<th>B<tr><td><td>2</table><pre><code class=language-py>a\n\n  b</code></pre></main>",
        "http://site.test/",
    )
    page.drop(lambda line: line.text in ("Print this", "a"))
    assert page.content_links == ["http://site.test/map"]
    assert "\n".join(line.text for line in page.lines) == page.text
    assert page.into_markdown().split("\n\n") == [
        "# Ferry",
        "See [the map](http://site.test/map).",
        "![Boat](http://site.test/boat.png)",
        "- one\n- two",
        "| A | B |\n| --- | --- |\n|  | 2 |",
        "```py\na",
        "  b\n```",
    ]


def test_a_place_is_the_same_on_another_page():
    first, second = (
        Page(f"<div class='post-{n} post {tag}' id=p{n}>{'<p>a' * n}</div><p>b", "http://site.test/").lines
        for n, tag in ((1, "news"), (2, "sport"))
    )
    assert first[0].place == second[1].place != first[-1].place == second[-1].place


def test_real_threads_and_streamed_bodies(shared_data):
    names = ("0543", "0544", "1658", "0502", "0620", "2838")
    wanted = {"labels.json", *(f"{name}.html" for name in names)}
    with tarfile.open(shared_data / "wcxb.tar.xz") as archive:
        members = ((member.name.rpartition("/")[2], member) for member in archive)
        files = {
            name: archive.extractfile(member).read().decode() for name, member in members if name in wanted
        }
    labels, recalls = json.loads(files["labels.json"]), {}
    for name in names:
        texts = Page(files[f"{name}.html"], "http://site.test/").text, labels[name]["main_content"]
        found, truth = (Counter(re.findall(r"\w+", text)) for text in texts)
        recalls[name] = (found & truth).total() / truth.total()
    assert min(recalls.values()) > 0.6, recalls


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
    assert recall >= 0.985
    assert 2 * precision * recall / (precision + recall) >= 0.945


def test_a_heading_that_links_to_its_own_section_is_kept():
    heading = '<h2 id=steps><a href="#/guide?id=steps"><span>Recommended steps</span></a></h2>'
    body = f"<aside><ul>{LINKS}</ul></aside><article>{ARTICLE}{heading}<p>{NOTICE}</p></article>"
    assert f"Recommended steps\n{NOTICE}" in text_of(body)


def test_a_page_under_a_linked_site_name_is_no_listing():
    head, foot = "<div><h1><a href=/>Coast Post</a></h1></div>", "<div><h2><a href=/a>About us</a></h2></div>"
    story = f"<div>{ARTICLE}<p>The crew's <a href=/log>log</a> has the rest of it, hour by hour.</div>"
    page = Page(f"<title>{HEADLINE}</title><body><div>{head}{story}</div>{foot}", "http://a.test/")
    assert page.page_type == "content"
