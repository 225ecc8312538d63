"""Quality and CPU cost of the main text, beside the parser's own extractor.

    python benchmarks/main_text.py [--every N] [--worst N]

Articles are read from ../shared/data beside the repository, and manuals from Debian's packages.
"""

import argparse
import gzip
import json
import re
from collections import Counter
from pathlib import Path
from statistics import fmean
from time import process_time

import turbohtml

from scrapy_forager.pages.document import Page

ARTICLES = Path(__file__).resolve().parents[2] / "shared" / "data" / "articles"
DOCS = Path("/usr/share/doc")
# A manual's folder, its own content container, and the navigation inside that container.
HANDBOOK = ("body", "#banner, #title, .docnav")
MANUALS = {
    "pg": ("postgresql-doc-15/html", "body", ".navheader, .navfooter"),
    "dj": ("python-django-doc/html", "#yui-main", "script"),
    "py": ("python3.11/html", "[role=main]", "script"),
    "zh": ("debian-handbook/html/zh-CN", *HANDBOOK),
    "ja": ("debian-handbook/html/ja-JP", *HANDBOOK),
    "ru": ("debian-handbook/html/ru-RU", *HANDBOOK),
}


def forager(html, url):
    return Page(html, url).text


def baseline(html, url):
    return turbohtml.parse(html, positions=False).main_text()


def whole_page(html, url):
    """All that a crawl asks of a page."""
    page = Page(html, url)
    directives = page.canonical, page.refreshes, page.scripts, page.load_handlers, page.robots
    return page.title, page.text, page.language, page.metadata, page.links, directives


def shingles(text):
    words = re.findall(r"\w+", text)
    return Counter(tuple(words[start : start + 4]) for start in range(max(len(words) - 3, 1)))


def letter_runs(text):
    """Runs of eight letters, which depend neither on the script nor on where spaces fall."""
    letters = re.sub(r"\W", "", text)
    return Counter(letters[start : start + 8] for start in range(max(len(letters) - 7, 1)))


def articles():
    for name, truth in json.loads((ARTICLES / "ground-truth.json").read_text()).items():
        html = gzip.decompress((ARTICLES / f"{name}.html.gz").read_bytes()).decode()
        yield html, truth["url"], truth["articleBody"]


def manual(folder, content, navigation, every):
    for path in sorted((DOCS / folder).rglob("*.html"))[::every]:
        html = path.read_text()
        if container := turbohtml.parse(html).select_one(content):
            yield html, f"http://docs.test{path}", container.remove(f"script, style, {navigation}").text


def timed(extract, pages):
    start = process_time()
    results = [extract(html, url) for html, url, _ in pages]
    return results, (process_time() - start) / len(pages) * 1000


def precision_and_recall(found, wanted):
    common = (found & wanted).total()
    return common / found.total(), common / wanted.total()


def report(name, pages, units, worst):
    wanted = [units(truth) for _, _, truth in pages]
    _, whole_cost = timed(whole_page, pages)
    for extract in (baseline, forager):
        texts, cost = timed(extract, pages)
        scores = list(map(precision_and_recall, map(units, texts), wanted))
        precision, recall = map(fmean, zip(*scores, strict=True))
        f1 = 2 * precision * recall / (precision + recall)
        row = f"{name:9}{len(pages):6} {extract.__name__:9}{precision:10.3f}{recall:7.3f}{f1:7.3f}{cost:8.2f}"
        print(row + (f"{whole_cost:8.2f}" if extract is forager else ""))
    for score, (_, url, _) in sorted(zip(scores, pages, strict=True), key=lambda pair: min(pair[0]))[:worst]:
        print(f"{'':25}{score[0]:10.3f}{score[1]:7.3f}  {url}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--every", type=int, default=1, help="read only every Nth page of a manual")
    parser.add_argument("--worst", type=int, default=0, help="list this many of the worst pages")
    options = parser.parse_args()
    print("Means over pages. CPU ms a page, parsing included: for the text, and for all that a crawl reads.")
    print(f"{'corpus':9}{'pages':>6} {'':9}{'precision':>10}{'recall':>7}{'F1':>7}{'text':>8}{'all':>8}")
    corpora = [("articles", ARTICLES, articles(), shingles)]
    for name, site in MANUALS.items():
        corpora.append((name, DOCS / site[0], manual(*site, options.every), letter_runs))
    for name, folder, pages, units in corpora:
        if folder.is_dir():
            report(name, list(pages), units, options.worst)
        else:
            print(f"{name:9}skipped: {folder} is missing")


if __name__ == "__main__":
    main()
