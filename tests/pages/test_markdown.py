"""Markdown, as it is written and as an independent renderer reads it."""

from html import escape
from random import Random

import pytest
from markdown_it import MarkdownIt
from parsel import Selector

from scrapy_forager.pages.content.main_text import Selectors
from scrapy_forager.pages.document import Page

RENDERER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def page_of(html):
    return Page(html, "http://user:secret@site.test/a/b", selectors=Selectors("body", ".out"))


def table(*rows):
    rule = ["---"] * len(rows[0])
    return "\n".join(f"| {' | '.join(row)} |" for row in (rows[0], rule, *rows[1:]))


CASES = {
    "headings and lists": ("<h2>A</h2><ol><li>b<ul><li>c</ul></ol>", "## A\n\n1. b\n   - c"),
    "prose that keeps its white space": (
        "<p style='WHITE-SPACE:pre-wrap'>a <a href=/c><span style='white-space: pre'>b c</span></a></p>",
        "a [b c](http://site.test/c)",
    ),
    "an empty cell": ("<table><tr><th>A<th>B<tr><td><td>2</table>", table("AB", ["", "2"])),
    "no header row": ("<table><tr><td>a<td>b</table>", table(["", ""], "ab")),
    "a short row": ("<table><tr><th>A<th>B<tr><td>c</table>", table("AB", ["c", ""])),
    "spans": (
        "<table><tr><th colspan=2>A<th>B<tr><td rowspan=2>c<td>d<td>e<tr><td>f<td>g</table>",
        table(["A", "", "B"], "cde", ["", "f", "g"]),
    ),
    "bars, breaks and code in cells": (
        "<table><tr><th>a|b<th>c<br>d<tr><td><code>e|f</code><td><pre>g\nh</pre></table>",
        table([r"a\|b", "c d"], [r"`e\|f`", "`g h`"]),
    ),
    "an icon in a cell": (
        "<table><tr><th>A<th>B<tr><td>c<td><i title=yes></i></table>",
        table("AB", ["c", "yes"]),
    ),
    "a removed row": ("<table><tr><th>A<th>B<tr class=out><td>x<tr><td>c<td>d</table>", table("AB", "cd")),
    "a table for layout": ("<table><tr><td><h1>A</h1><td>b</table>", "# A\n\nb"),
    "a removed block parts words": ("a<div class=out>b</div>c", "a\n\nc"),
    "a fence in a fence": ("<pre>```\na</pre>", "````\n```\na\n````"),
    "line numbers": ("<pre><span class=linenos>1</span>a<button>Copy</button></pre>", "```\na\n```"),
    "a column of line numbers": (
        "<table><tr><td class=linenos><pre>1\n2</pre><td><pre>a\nb</pre></table>",
        "```\na\nb\n```",
    ),
    "a section of another page": ("<a href='../c#d e' title=T>x</a>", "[x](http://site.test/c#d%20e)"),
    "a section of this page": ("<a href=#d>x</a>", "[x](http://site.test/a/b#d)"),
    "a route": ("<a href=#/d>x</a>", "[x](http://site.test/a/b#/d)"),
    "a base": ("<base href=//b.test/c/><a href=d>x</a>", "[x](http://b.test/c/d)"),
    "a password": ("<a href=http://u:p@b.test/>x</a>", "[x](http://b.test/)"),
    "a script": ("<a href=' javascript:go()'>x</a>", "x"),
    "mail": ("<a href=mailto:a@b.test>x</a>", "[x](mailto:a@b.test)"),
    "a permalink": ("<h2>A<a href=#a>¶</a></h2>", "## A"),
    "a link in code": ("<code><a href=/c>x</a></code>", "[`x`](http://site.test/c)"),
    "a link around a card": ("<a href=/c><h2>A</h2><p>b</p></a>", "## [A](http://site.test/c)\n\nb"),
    "a lazy image": ("<p>a <img src=blank.gif data-src=/c.png alt=C>", "a ![C](http://site.test/c.png)"),
    "an image in its address": ("<p>a <img src='data:image/png;base64,AAAA'>", "a"),
    "an image in its address, with words": ("<p>a <img src='data:,' alt=Map>", "a ![Map](<>)"),
    "a power": ("10<sup>6</sup>", "10^6"),
    "a formula": ("<p>a <math alttext=x+y></math>", "a $x+y$"),
    "emphasis that Markdown cannot mark": ("<b>Note:</b>a <i>b</i>", "Note:a *b*"),
    "tags in code are no HTML": ("<b>a</b> <code>&lt;/em></code>", "**a** `</em>`"),
}


@pytest.mark.parametrize(("html", "expected"), CASES.values(), ids=CASES)
def test_markdown(html, expected):
    assert page_of(html).into_markdown() == expected


LANGUAGES = {
    "HTML's": "<pre><code class='hljs language-go'>a</code></pre>",
    "Prettify's": "<pre class='prettyprint lang-go'>a</pre>",
    "Sphinx's": "<div class='highlight-go notranslate'><div class=highlight><pre>a</pre></div></div>",
    "MediaWiki's": "<div class='mw-highlight mw-highlight-lang-go'><pre>a</pre></div>",
    "Hugo's": "<pre><code data-lang=go>a</code></pre>",
    "GitHub's": "<div class='highlight highlight-source-go'><pre>a</pre></div>",
}


@pytest.mark.parametrize("html", LANGUAGES.values(), ids=LANGUAGES)
def test_code_has_its_language(html):
    assert page_of(html).into_markdown() == "```go\na\n```"


def test_what_is_added_to_the_text_is_escaped():
    page = page_of("<p>a")
    page.keep_in_text(["# <b>"])
    assert page.into_markdown() == "a\n\n\\# \\<b>"


TEXTS = (
    "<script>", "</em>", "<!--", "*", "**", "_", "#", "1.", "2)", "[x](y)", "![x]", "[x]:", "&amp;", "&#65;",
    "\\", "`", "```", "~~", "|", "---", "===", ">", "+", "-", "!", ":", "é", "word", " ", " ", "    ", "\n",
)  # fmt: skip
TAGS = (
    "p", "div", "h2", "blockquote", "ul", "ol", "li", "pre", "b", "i", "s", "code", "kbd", "span", "br",
    "center", "dl", "dt", "dd", "table", "tr", "td", "th", "caption", "a href=/a", "td colspan=2",
)  # fmt: skip


def markup(random, depth=0):
    text = escape("".join(random.choices(TEXTS, k=random.randint(1, 3))))
    if depth > 3 or random.random() < 0.15 * depth:
        return random.choice(
            [text, text, text, f'<img src="{text}" alt="{text}">', f'<a href="{text}">a</a>']
        )
    tag = random.choice(TAGS)
    inner = "".join(markup(random, depth + 1) for _ in range(random.randint(1, 3)))
    return f"<{tag}>{inner}</{tag.split()[0]}>"


def test_crawled_text_stays_text():
    for seed in range(500):
        page = page_of(markup(Random(seed)))
        text, markdown = page.text, page.into_markdown()
        tokens = [inner for token in RENDERER.parse(markdown) for inner in (token, *(token.children or ()))]
        assert not [token for token in tokens if token.type.startswith("html")], page.html
        shown = Selector(f"<div>{RENDERER.render(markdown)}</div>").xpath("string()").get()
        if "<table" not in page.html:  # whose rows have bars in the text
            assert "".join(shown.split()) == "".join(text.split()), page.html
