"""How well and how fast the search finds pages, beside plain BM25.

    python benchmarks/search.py known [--sites pg dj py] [--queries 100] [--purpose confirming]
    python benchmarks/search.py cranfield --data DIR
    python benchmarks/search.py speed [--pages 200000] [--queries 1000]
    python benchmarks/search.py outline

`known` crawls Debian's manuals without their index pages, and asks for the entries of those indexes.
`cranfield` crawls the abstracts of that test collection, and asks its questions.
`speed` makes a store of pages from the manuals' own lines. `outline` tells what a crawl pays to store
headings, keywords and anchors. The exit status is 1 if a goal is missed.
"""

import argparse
import gzip
import json
import shutil
import time
from contextlib import closing, contextmanager
from dataclasses import replace
from html import escape
from itertools import accumulate
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import known_items
import manuals
import numpy as np
import tantivy
from crawls import concurrency, crawl

from scrapy_forager import search, store
from scrapy_forager.commands.web.server import Reply, WebServer
from scrapy_forager.model.records import Batch, Document, State, UrlRecord
from scrapy_forager.options import Options
from scrapy_forager.pages.document import Page
from scrapy_forager.pages.outline import Outliner
from scrapy_forager.pages.urls import url_key
from scrapy_forager.search.folder import open_words

TOP_THREE_GOAL = 0.9
MILLISECONDS_GOAL = 50
SITES_MADE = 500
PAGE_LENGTH = 2_500  # characters, at least


def crawled(site, work):
    if not (work / site).exists():
        with manuals.serve(site) as server:
            seed = server.url(manuals.HOST, "/index.html")
            with crawl("forager", seed, concurrency(8), deny=known_items.INDEX_PAGES) as run:
                shutil.copytree(run.store, work / site)
    return str(work / site)


@contextmanager
def indexed(location):
    with closing(store.open_for_reading(location)) as opened:
        folder, began = search.folder_for(location, "forager", Options()), time.process_time()
        changes = search.update_index(folder, opened)
        size = sum(file.stat().st_size for file in folder.rglob("*")) / 1e6
        print(f"{changes}: {time.process_time() - began:.1f} s of CPU, {size:.0f} MB", flush=True)
        with closing(search.open_index(folder, opened, Options())) as index:
            yield opened, folder, index


def plain_bm25(documents):
    """Tantivy as it comes: stemmed titles and texts, and any of the words."""
    builder = tantivy.SchemaBuilder().add_text_field("url", stored=True, tokenizer_name="raw")
    for field in ("title", "text"):
        builder.add_text_field(field, tokenizer_name="en_stem")
    index = tantivy.Index(builder.build())
    with index.writer(num_threads=1) as writer:
        for document in documents:
            writer.add_document(tantivy.Document(**{f: document.fields[f] for f in ("url", "title", "text")}))
    index.reload()
    return lambda text: [page["url"][0] for page in ask_plainly(index, text)]


def ask_plainly(index, text):
    words = "".join(letter if letter.isalnum() or letter == "_" else " " for letter in text.lower())
    searcher, (query, _) = index.searcher(), index.parse_query_lenient(words, ["title", "text"])
    return [searcher.doc(address) for _, address in searcher.search(query, 10, count=False).hits]


def judged(answer, queries):
    """The share of queries with a wanted page in the top three, and the mean reciprocal rank within ten."""
    ranks = np.array(
        [
            next((at for at, url in enumerate(answer(text), 1) if urlsplit(url).path in wanted), np.inf)
            for text, wanted in queries
        ]
    )
    return (ranks <= 3).mean(), (1 / ranks).mean()


def known(options, work):
    missed = False
    for site in options.sites:
        with indexed(crawled(site, work)) as (opened, _, index):
            baseline = plain_bm25(opened.all_documents())
            for wording in known_items.WORDINGS:
                queries = known_items.sample(site, wording, options.purpose, options.queries or 100)
                top, mean = judged(lambda text: [hit.url for hit in index.search(text).hits], queries)
                plain_top, plain_mean = judged(baseline, queries)
                met = top >= TOP_THREE_GOAL and mean > plain_mean
                missed |= not met
                print(
                    f"{site} {wording:8} {len(queries)} queries  top three {top:.1%} (BM25 {plain_top:.1%})"
                    f"  MRR {mean:.3f} (BM25 {plain_mean:.3f})  {'met' if met else 'MISSED'}",
                    flush=True,
                )
    return missed


def cranfield_store(data, work):
    """A crawl of the abstracts, each at /ID, from lists of fifty titles."""
    if not (work / "cranfield").exists():
        papers = json.loads(gzip.decompress((data / "documents.json.gz").read_bytes()))
        pages = {"/": "".join(f'<a href="/list/{at}">{at}</a> ' for at in range(0, len(papers), 50))}
        for at, paper in enumerate(papers):
            title, text, shelf = escape(paper["title"]), escape(paper["text"]), f"/list/{at - at % 50}"
            pages[f"/{paper['id']}"] = f"<title>{title}</title><main><h1>{title}</h1><p>{text}</p></main>"
            pages[shelf] = pages.get(shelf, "<title>Papers</title><ul>")
            pages[shelf] += f'<li><a href="/{paper["id"]}">{title}</a>'
        with (
            WebServer(lambda hit: Reply(pages[hit.path]) if hit.path in pages else None) as server,
            crawl("forager", server.url(manuals.HOST, "/"), concurrency(8)) as run,
        ):
            shutil.copytree(run.store, work / "cranfield")
    return str(work / "cranfield")


def cranfield_questions(data):
    """Each question with the paths that answer it."""
    questions = json.loads((data / "queries.json").read_text())
    return [(row["query"], {f"/{number}" for number in row["relevant"]}) for row in questions]


def ndcg(answer, queries):
    """The mean nDCG@10, with gain 1 for a wanted page."""
    discounts = 1 / np.log2(np.arange(2, 12))
    return np.mean(
        [
            sum(discounts[at] for at, url in enumerate(answer(text)) if urlsplit(url).path in wanted)
            / discounts[: len(wanted)].sum()
            for text, wanted in queries
        ]
    )


def cranfield(options, work):
    if not options.data:
        raise SystemExit("Give --data, a folder with Cranfield's documents.json.gz and queries.json.")
    questions = cranfield_questions(options.data)
    with indexed(cranfield_store(options.data, work)) as (opened, _, index):
        papers = (d for d in opened.all_documents() if urlsplit(d.fields["url"]).path[1:].isdigit())
        plain = ndcg(plain_bm25(papers), questions)
        ours = ndcg(lambda text: [hit.url for hit in index.search(text).hits], questions)
    verdict = "MISSED" if ours < plain else "met"
    print(f"{len(questions)} questions  nDCG@10 {ours:.3f} (BM25 {plain:.3f})  {verdict}")
    return ours < plain


def made_pages(count, models):
    """Each joins runs of lines from three real pages. A few sites and a few pages have most of the weight."""
    random = Random(0)
    site_weights = list(accumulate(1 / number for number in range(1, SITES_MADE + 1)))
    titles = [random.choice(models)["title"] for _ in range(count)]
    for key in range(count):
        lines, headings = [], []
        for model in random.sample(models, 3):
            start = end = random.randrange(len(model["lines"]))
            while end < len(model["lines"]) and sum(map(len, model["lines"][start:end])) < PAGE_LENGTH / 3:
                end += 1
            lines += model["lines"][start:end]
            headings += [line for line in model["lines"][start:end] if line in model["headings"]]
        host = f"site{random.choices(range(SITES_MADE), cum_weights=site_weights)[0]}.test"
        url = f"http://{host}/{key % 50}/{key}"
        record = UrlRecord(url, host, rank=0.15 * random.paretovariate(1.2), key=key, state=State.STORED)
        record.update_metadata({"quality": random.uniform(0.3, 1), "changed": 1})
        anchors = {str(target): [titles[target][:40]] for target in random.sample(range(count), 2)}
        fields = {"url": url, "title": titles[key], "text": "\n".join(lines), "change": "new"}
        fields |= {"fetched_at": "2025-01-01T00:00:00+00:00", "published": f"{2005 + key % 20}-06-01"}
        yield record, Document(key, key, (), fields | {"outline": {"headings": headings, "anchors": anchors}})


def made_store(count, sites, work):
    location = work / f"made-{count}"
    if not location.exists():
        models = []
        for site in sites:
            with closing(store.open_for_reading(crawled(site, work))) as opened:
                pages = [document.fields for document in opened.all_documents() if document.fields["text"]]
            models += [
                {"title": p["title"], "lines": p["text"].split("\n"), "headings": {*p["outline"]["headings"]}}
                for p in pages
            ]
        with closing(store.open_for_crawl(str(location), "forager")) as opened:
            batch = Batch(crawl_state={"spec": {}})
            for number, (record, document) in enumerate(made_pages(count, models), 1):
                batch.records.append(record)
                batch.documents.append(document)
                if number % 2_000 == 0 or number == count:
                    opened.commit(batch, lambda score, waiting: score)
                    batch = replace(batch, records=[], documents=[])
    return str(location)


def mixed_queries(count, sites, opened, pages):
    """Index entries, and runs of one to four words from the pages, so that common words come up often."""
    random = Random(0)
    each = count // (4 * len(sites))
    for site in sites:
        for wording in ("term", "entry"):
            yield from ((wording, text) for text, _ in known_items.sample(site, wording, "confirming", each))
    kinds = {"words": "{}", "phrase": '"{}"', "site": "{} site:site3.test", "date": "{} after:2020"}
    kinds["misspelt"] = "{} qzxv"
    for document in opened.documents(random.sample(range(pages), min(count // 2, pages))).values():
        words = document.fields["text"].split()
        at, [kind] = random.randrange(len(words)), random.choices(list(kinds), [6, 1, 1, 1, 1])
        yield kind, kinds[kind].format(" ".join(words[at : at + random.randint(1, 4)]))


def timed(function, *arguments):
    """The result, and milliseconds of CPU: a query neither waits nor uses a second thread."""
    began = time.thread_time()
    return function(*arguments), 1000 * (time.thread_time() - began)


def speed(options, work):
    sites = [site for site in options.sites if site != "zh"]  # plain BM25 cannot segment it
    with indexed(made_store(options.pages, sites, work)) as (opened, folder, index):
        print(f"An update with nothing to do: {timed(search.update_index, folder, opened)[1]:.0f} ms")
        queries = list(mixed_queries(options.queries or 1_000, sites, opened, options.pages))
        words = open_words(folder)
        plain = np.array([timed(ask_plainly, words, text)[1] for _, text in queries])
        costs = [timed(index.search, text)[1] for _, text in queries]
    costs, kinds = np.array(costs), np.array([kind for kind, _ in queries])
    rows = {kind: costs[kinds == kind] for kind in sorted(set(kinds))} | {"all": costs, "plain BM25": plain}
    for name, values in rows.items():
        median, slow, slowest = np.percentile(values, [50, 95, 99])
        print(
            f"{name:10}{len(values):5} queries  median {median:5.1f} ms  95% {slow:5.1f}  99% {slowest:5.1f}"
        )
    slow = np.percentile(costs, 95)
    missed = slow > max(MILLISECONDS_GOAL, 2 * np.percentile(plain, 95))
    print(f"95% within {MILLISECONDS_GOAL} ms or twice plain BM25:", "MISSED" if missed else "met")
    return missed


def outline(options, work):
    for site in options.sites:
        outliner, costs = Outliner(url_key), []
        for path in manuals.paths(site):
            page = Page((manuals.MANUALS[site][1] / path[1:]).read_text(), f"http://{manuals.HOST}{path}")
            _, reading = timed(lambda p: (p.text, [*map(url_key, p.links)]), page)
            stored, added = timed(lambda p, o: json.dumps(o.outline(p, url_key(p.url))), page, outliner)
            costs.append((added, reading, len(stored), len(page.text)))
        print(
            "{} {:.2f} ms beside {:.2f} for text and links; {:.0f} bytes beside {:.0f}".format(
                site, *np.mean(costs, 0)
            )
        )
    return False


MEASURES = {"known": known, "cranfield": cranfield, "speed": speed, "outline": outline}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=MEASURES)
    parser.add_argument("--sites", nargs="+", choices=known_items.SITES, default=known_items.SITES)
    parser.add_argument("--queries", type=int)
    parser.add_argument("--purpose", choices=("tuning", "confirming"), default="confirming")
    parser.add_argument("--pages", type=int, default=200_000)
    parser.add_argument("--data", type=Path, metavar="DIR", help="the Cranfield collection")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the stores there, and use them again")
    options = parser.parse_args()
    manuals.require(options.sites)
    with TemporaryDirectory(prefix="forager-benchmark-") as temporary:
        return int(MEASURES[options.measure](options, options.keep or Path(temporary)))


if __name__ == "__main__":
    raise SystemExit(main())
