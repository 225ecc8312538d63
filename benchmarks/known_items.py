"""Known-item queries from a manual's own index: an entry's words, and the pages that it points to."""

import re
from collections import defaultdict
from itertools import cycle
from random import Random

import manuals
from parsel import Selector

INDEX_PAGES = r"bookindex|genindex|modindex"  # left out of the crawl
SITES = ("pg", "dj", "py", "zh")
WORDINGS = ("term", "entry", "question")
_QUESTIONS = ("how do I use {}", "what is {}")
_CHINESE_QUESTIONS = ("如何使用{}", "什么是{}")


def queries(site, wording):
    """Each query with the paths that answer it.

    `entry` is the entry as printed, such as "join() (threading.Thread method)". `term` leaves out what
    follows the term, as someone who types it would, and any page that is listed under it then counts.
    The Chinese handbook has no index, so there its translated headings are the entries.
    """
    wanted = defaultdict(set)
    for term, qualifier, links in {"pg": _docbook, "zh": _headings}.get(site, _sphinx)(site):
        query = f"{term} {qualifier}" if wording == "entry" else term
        if re.search(r"[^\W_]", term):
            wanted[" ".join(query.split())].update("/" + link.partition("#")[0] for link in links)
    return {query: paths for query, paths in wanted.items() if paths}


def sample(site, wording, purpose, count):
    """The queries for `tuning` and for `confirming` come from different halves of the index."""
    half = sorted(queries(site, wording).items())
    half = [item for item in half if (Random(item[0].split()[0]).random() < 0.5) == (purpose == "tuning")]
    Random(0).shuffle(half)
    if wording == "question":
        frames = cycle(_CHINESE_QUESTIONS if site == "zh" else _QUESTIONS)
        half = [(next(frames).format(term), paths) for term, paths in half]
    return half[:count]


def _read(site, name):
    return Selector((manuals.MANUALS[site][1] / name).read_text(), type="html")


def _docbook(site):
    for entry in _read(site, "bookindex.html").css("div.indexdiv dt"):
        above = entry.xpath("ancestor::dd[1]/preceding-sibling::dt[1]/text()[1]").get()
        own = entry.xpath("text()[1]").get("").rstrip(", \n")
        links = entry.css("a.indexterm::attr(href)").getall()
        yield (above.rstrip(", \n"), own, links) if above else (own, "", links)


def _headings(site):
    for path in manuals.paths(site):
        for heading in _read(site, path[1:]).css("h1.title, h2.title, h3.title, h4.title"):
            numbered = re.fullmatch(
                r"[\w.]+\.\s(.*[\u4e00-\u9fff].*)", heading.xpath("string()").get().strip()
            )
            if numbered:
                yield numbered[1], "", [path[1:]]


def _sphinx(site):
    for entry in _read(site, "genindex-all.html" if site == "py" else "genindex.html").css(".indextable li"):
        term, _, qualifier = _words(entry).partition(" (")
        qualifier = qualifier and f"({qualifier}"
        if above := entry.xpath("ancestor::li[1]"):
            term, qualifier = _words(above[0]).partition(" (")[0], _words(entry)
        yield term, qualifier, entry.xpath("a/@href").getall()


def _words(entry):
    return entry.xpath("text()[1]").get("").strip() or entry.xpath("string(a[1])").get()
