"""Whether the stored Markdown of an application's articles says what their sources do, to markdown-it-py."""

import re
from urllib.parse import urlsplit

from markdown_it import MarkdownIt
from parsel import Selector

from scrapy_forager import Collection

RENDERER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
# WordPress curls quotes and joins dashes, outside code.
TYPOGRAPHY = re.compile(r"[\s'\"‘’“”′″`–—….×x-]+")


def check_markdown(site, run, row):
    """Yields the misses."""
    written, right = site.read("truth.json"), 0
    paths = {article["n"]: path for path, article in written.items()}
    with Collection(run.store) as collection:
        for path, article in written.items():
            page = collection.page(site.url + path.removeprefix("/"))
            # As in apps/corpus.py. The eighth article links to a page that is missing.
            target = None if article["n"] == 7 else site.url + paths[(article["n"] * 7 + 1) % 60][1:]
            misses = list(faults(article, page.markdown, target)) if page else ["it is not stored"]
            right += not misses
            yield from (f"Markdown of {path}: {miss}" for miss in misses[:2])
    row.update(markdown=f"{right}/{len(written)}")


def faults(article, markdown, target):
    shown = Selector(RENDERER.render(markdown))
    found = {
        "h": [plain(heading) for heading in shown.css("h1, h2, h3, h4, h5, h6")],
        "p": [plain(paragraph) for paragraph in shown.css("p")],
        "pre": [lines(text_of(code)) for code in shown.css("pre")],
        "table": [
            [[text_of(cell) for cell in row.css("th, td")] for row in table.css("tr")]
            for table in shown.css("table")
        ],
    }
    for kind, content in article["blocks"]:
        expected = (
            content if kind == "table" else lines(content) if kind == "pre" else TYPOGRAPHY.sub("", content)
        )
        if expected not in found[kind]:
            yield f"no {kind} {str(content)[:100]!r}"
    links = shown.css("a::attr(href)").getall()
    if target and target not in links:
        yield f"no link to {target}"
    if relative := [link for link in links if not urlsplit(link).scheme]:
        yield f"a relative link, {relative[0]}"
    tokens = (inner for token in RENDERER.parse(markdown) for inner in (token, *(token.children or ())))
    if any(token.type.startswith("html") for token in tokens):
        yield "raw HTML"


def text_of(element):
    return element.xpath("string()").get()


def plain(element):
    return TYPOGRAPHY.sub("", text_of(element))


def lines(code):
    """MediaWiki makes the space before a colon unbreakable, in code too."""
    return [line.rstrip() for line in code.replace("\xa0", " ").strip("\n").split("\n")]
