"""How well edits are told from what moves by itself, on real articles. The baseline compares main texts.

python benchmarks/changes.py [--misses]
"""

import argparse
import gzip
import json
import re
from collections import Counter, defaultdict
from random import Random
from time import process_time

from main_text import ARTICLES

from scrapy_forager.pages.document import Page
from scrapy_forager.pages.parsed import Version
from scrapy_forager.policies.changes.comparison import compare

EDITS = {"a word": r"\b[a-z]{4,}\b", "a figure": r"\b\d+\b"}
_AD = '<a href="//shop.test/">{}</a>'
# As stored, at the first fetch and at the second.
TIPS = ("Drink more water.", "Walk to work.", "Go to bed early.")
PLANTED = {
    "a counter": ("1,204 views", "1,310 views", "1,310 views"),
    "a time since": ("Updated 5 minutes ago", "Updated an hour ago", "Updated an hour ago"),
    "a Finnish counter": ("Luettu 7 kertaa", "Luettu 19 kertaa", "Luettu 20 kertaa"),
    "a request id": ("Request 8f3a", "Request 11c0", "Request 9e77"),
    "a tip": TIPS,
    "an ad, new each time": tuple(map(_AD.format, ("Boots", "Fly south", "Cheap loans"))),
    "an ad, new each day": tuple(map(_AD.format, ("Boots", "Fly south", "Fly south"))),
}
_EDITS_A_PAGE = 5


def alterations(html, url, body, random):
    """Each kind of difference, a note of it, and the page's three versions."""
    own = set(Page(html, url).text.split("\n"))
    lines = [line for line in body.split("\n") if line in own and html.count(f">{line}<") == 1]
    ends = [f">{line}</p>" for line in lines if f">{line}</p>" in html]

    def planted(insets):
        end = ends[len(ends) // 2]
        return [html.replace(end, f"{end}<p>{inset}</p>") for inset in insets]

    for kind, pattern in EDITS.items():
        places = [(line, found) for line in lines for found in re.finditer(pattern, line)]
        for line, found in random.sample(places, min(len(places), _EDITS_A_PAGE)):
            other = str(int(found[0]) + 1) if found[0].isdigit() else "amended"
            edited = line[: found.start()] + other + line[found.end() :]
            for name, versions in {kind: [html] * 3, f"{kind} and a tip": ends and planted(TIPS)}.items():
                if versions:
                    later = (version.replace(f">{line}<", f">{edited}<") for version in versions[1:])
                    yield name, edited, [versions[0], *later]
    for kind, insets in PLANTED.items() if ends else ():
        yield kind, url, planted(insets)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--misses", action="store_true", help="print each wrong answer")
    options, random = parser.parse_args(), Random(1)
    counts, cpu = defaultdict(Counter), Counter()
    for name, truth in json.loads((ARTICLES / "ground-truth.json").read_text()).items():
        html, url = gzip.decompress((ARTICLES / f"{name}.html.gz").read_bytes()).decode(), truth["url"]
        for kind, note, versions in alterations(html, url, truth["articleBody"], random):
            old, first, second = (Page(version, url) for version in versions)
            stored, start = Version(old.title, old.text), process_time()
            seen, read = Version(first.title, first.text), process_time()
            changed, edits = compare(stored, first.title, first.lines)
            cpu.update(reading=read - start, comparing=process_time() - read)
            if fetches_again := bool(changed and edits):
                changed, _ = compare(stored, second.title, second.lines, first=seen)
            counts[kind].update(
                pages=1, ours=int(changed), baseline=int(seen != stored), again=int(fetches_again)
            )
            if options.misses and changed == (kind in PLANTED):
                print(kind, note)
    row = "{:<22}{pages:>5} pages; changed: {ours:>4}, baseline {baseline:>4}; second fetches: {again:>4}"
    for kind, count in counts.items():
        print(row.format(kind, **count))
    print(f"Comparing takes {cpu['comparing'] / cpu['reading']:.1f} times the CPU of reading a page's text.")


if __name__ == "__main__":
    main()
