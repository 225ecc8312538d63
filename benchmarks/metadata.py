"""How often the date, headline and author are right on WCXB, and what they cost, beside other readers.

    python benchmarks/metadata.py

The pages are read from ../shared/data beside the repository. A third of the hosts is held out: look only at
the others' pages when you change the code. Release 0.1.0 had 66% of the dates, and only the <title>.
"""

import json
import tarfile
from collections import Counter, defaultdict
from pathlib import Path
from time import process_time
from urllib.parse import urlsplit
from zlib import crc32

import trafilatura

from scrapy_forager.pages.document import Page

WCXB = Path(__file__).resolve().parents[2] / "shared" / "data" / "wcxb.tar.xz"
FIELDS = ("publish_date", "title", "author")


def forager(html, url):
    page = Page(html, url)
    page.title, page.language  # noqa: B018 (a crawl has parsed the page anyway)
    start = process_time()
    found = page.metadata
    return ((found.published or "")[:10], found.headline, found.author), process_time() - start


def baseline(html, url):
    tree = trafilatura.load_html(html)
    start = process_time()
    found = trafilatura.extract_metadata(tree, url)
    return (found.date, found.title, found.author), process_time() - start


def pages():
    with tarfile.open(WCXB) as archive:
        files = {Path(file.name).stem: archive.extractfile(file).read() for file in archive if file.isfile()}
    for name, label in json.loads(files["labels"]).items():
        yield files[name].decode(), label


def folded(text):
    return " ".join((text or "").casefold().split())


def main():
    counts = defaultdict(Counter)
    for html, label in pages():
        is_held_out = crc32((urlsplit(label["url"]).hostname or "").encode()) % 3 == 0
        for name, read in (("forager", forager), ("trafilatura", baseline)):
            found, seconds = read(html, label["url"])
            tally = Counter(pages=1, ms=seconds * 1000)
            for field, value in zip(FIELDS, found, strict=True):
                if label[field]:
                    tally.update({field: 1, f"right {field}": int(folded(value) == folded(label[field]))})
            if not label["publish_date"]:
                tally.update(undated=1, dated=int(bool(found[0])))
            for part in ("all", "held out") if is_held_out else ("all",):
                counts[part, name].update(tally)
    print("Right, of the pages with a label; dated, of those without; CPU ms a page, without parsing.")
    print(f"{'':22}{'date':>9}{'headline':>9}{'author':>9}{'dated':>9}{'ms':>7}")
    for (part, name), count in sorted(counts.items()):
        shares = [count[f"right {field}"] / count[field] for field in FIELDS] + [
            count["dated"] / count["undated"]
        ]
        columns = "".join(f"{share:9.1%}" for share in shares)
        print(f"{part:10}{name:12}{columns}{count['ms'] / count['pages']:7.2f}")


if __name__ == "__main__":
    main()
