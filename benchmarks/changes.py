"""How well edits are told from what moves by itself, on real articles. The baseline compares main texts.

python benchmarks/changes.py [--misses]
"""

import argparse
import gzip
import json
import re
from collections import Counter, defaultdict
from datetime import date
from random import Random
from time import process_time

from main_text import ARTICLES

from scrapy_forager.pages.changes import has_changed
from scrapy_forager.pages.document import Page

TODAY = date(2031, 3, 1)
EDITS = {"a word": r"\b[a-z]{4,}\b", "a figure": r"\b\d+\b"}
PLANTED = {
    "a counter": ("<p>1,204 views</p>", "<p>1,310 views</p>"),
    "a time since": ("<p>Updated 5 minutes ago</p>", "<p>Updated an hour ago</p>"),
    "a linked ad": tuple(
        f'<p><a href="//shop.test/{n}">{t}</a></p>' for n, t in enumerate(("Boots", "Fly south"))
    ),
}
_EDITS_A_PAGE = 5


def pairs(html, url, body, random):
    """Each kind of difference, a note of it, and the page before and after."""
    own = set(Page(html, url).text.split("\n"))
    lines = [line for line in body.split("\n") if line in own and html.count(f">{line}<") == 1]
    for kind, pattern in EDITS.items():
        places = [(line, found) for line in lines for found in re.finditer(pattern, line)]
        for line, found in random.sample(places, min(len(places), _EDITS_A_PAGE)):
            other = str(int(found[0]) + 1) if found[0].isdigit() else "amended"
            edited = line[: found.start()] + other + line[found.end() :]
            yield kind, edited, html, html.replace(f">{line}<", f">{edited}<")
    if ends := [f">{line}</p>" for line in lines if f">{line}</p>" in html]:
        end = ends[len(ends) // 2]
        for kind, versions in PLANTED.items():
            yield kind, url, *(html.replace(end, end + version) for version in versions)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--misses", action="store_true", help="print each wrong answer")
    options, random = parser.parse_args(), Random(1)
    counts, cpu = defaultdict(Counter), Counter()
    for name, truth in json.loads((ARTICLES / "ground-truth.json").read_text()).items():
        html, url = gzip.decompress((ARTICLES / f"{name}.html.gz").read_bytes()).decode(), truth["url"]
        for kind, note, old, new in pairs(html, url, truth["articleBody"], random):
            before, page, start = Page(old, url).text, Page(new, url), process_time()
            differs, read = page.text != before, process_time()
            changed = has_changed(before, page, TODAY)
            cpu.update(reading=read - start, comparing=process_time() - read)
            counts[kind].update(pairs=1, ours=int(changed), baseline=int(differs))
            if options.misses and changed != (kind in EDITS):
                print(kind, note)
    for kind, count in counts.items():
        print("{:<14}{pairs:>5} pairs; changed: {ours:>4}, baseline {baseline:>4}".format(kind, **count))
    print(f"Comparing takes {cpu['comparing'] / cpu['reading']:.1f} times the CPU of reading a page's text.")


if __name__ == "__main__":
    main()
