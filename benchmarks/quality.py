"""No real page is called thin or cheating or is past a limit, and what it costs to ask.

    python benchmarks/quality.py [--every N]

Articles are read from ../shared/data beside the repository, and manuals from Debian's packages.
"""

import argparse
import gzip
from collections import Counter
from statistics import median
from time import process_time

import manuals
from main_text import ARTICLES

from scrapy_forager.pages.document import Page
from scrapy_forager.pages.quality import assess
from scrapy_forager.pages.urls import site_of

STEPS = {
    "excess": lambda page: page.excess,
    "text": lambda page: (page.text, page.links),
    "prose": lambda page: page.prose,
    "assess": assess,
}


def check(name, files):
    """Print a row for a set of pages, and return how many of them would be lost."""
    seconds, scores, lost = Counter(), [], 0
    for file in files:
        data = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
        page, results = Page(data.decode(errors="replace"), f"http://{manuals.HOST}{file}"), {}
        for step, work in STEPS.items():
            start = process_time()
            results[step] = work(page)
            seconds[step] += process_time() - start
        scores.append(results["assess"].score)
        if reason := results["excess"] or results["assess"].fault:
            lost += 1
            print(f"  {file}: {reason}")
    costs = ", ".join(f"{step} {seconds[step] / seconds['text']:.1%}" for step in STEPS if step != "text")
    print(
        f"{name:8} {len(files):5} pages, {lost} lost, median score {median(scores):.2f}; "
        f"beside text and links ({seconds['text'] / len(files) * 1000:.2f} ms): {costs}"
    )
    return lost


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--every", type=int, default=1, help="take every Nth page")
    every = parser.parse_args().every
    manuals.require(manuals.MANUALS)
    site_of(f"http://{manuals.HOST}/")  # loads the public suffixes
    sets = {name: sorted(folder.rglob("*.html")) for name, (_, folder) in manuals.MANUALS.items()}
    if not (articles := sorted(ARTICLES.glob("*.html.gz"))):
        raise SystemExit(f"There are no articles in {ARTICLES}")
    if lost := sum(check(name, files[::every]) for name, files in {**sets, "articles": articles}.items()):
        raise SystemExit(f"{lost} real pages would be lost")


if __name__ == "__main__":
    main()
