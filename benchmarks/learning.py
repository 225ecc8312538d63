"""What `scrapy forager learn` gains, from judged results and from hits.

    python benchmarks/learning.py cranfield --data DIR
    python benchmarks/learning.py users [--searches 400] [--seeds 3]

`cranfield` learns from one half of the questions and asks the other, both ways round, beside plain BM25.
`users` lets simulated users follow the links of `scrapy forager serve`.
The exit status is 1 if a goal is missed.
"""

import argparse
import csv
import json
import subprocess
import sys
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from urllib.parse import urlencode, urlsplit

from parsel import Selector

from scrapy_forager import Collection, store
from search import cranfield_questions, cranfield_store, ndcg, plain_bm25

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from support import searchers, searching

GAIN_GOAL = 1.05
TOLERATED_LOSS = 0.005


def cranfield(options, work):
    if not options.data:
        raise SystemExit("Give --data, a folder with Cranfield's documents.json.gz and queries.json.")
    location, questions = cranfield_store(options.data, work), cranfield_questions(options.data)
    with closing(store.open_for_reading(location)) as opened:
        papers = [d for d in opened.all_documents() if urlsplit(d.fields["url"]).path[1:].isdigit()]
    baseline, root, missed = plain_bm25(papers), papers[0].fields["url"].rpartition("/")[0], False
    with (
        TemporaryDirectory() as own,
        Collection(location, settings={"FORAGER_SEARCH_DIR": own}) as collection,
    ):
        collection.index()

        def answer(text):
            return [hit.url for hit in collection.search(text).hits]

        for taught, asked in ((questions[::2], questions[1::2]), (questions[1::2], questions[::2])):
            with (sheet := Path(own, "judged.csv")).open("w", newline="") as file:
                csv.writer(file).writerows((text, root + path, 1) for text, paths in taught for path in paths)
            collection.reset_ranking()
            plain, default = ndcg(baseline, asked), ndcg(answer, asked)
            done = collection.learn(sheet)
            learned = ndcg(answer, asked)
            missed |= bool(learned < GAIN_GOAL * plain)
            print(
                f"Cross-validation: {done.before:.3f} to {done.after:.3f}, kept: {done.kept}. {done.weights}"
            )
            print(
                f"{len(asked)} other questions: BM25 {plain:.3f}, default {default:.3f},"
                f" learned {learned:.3f} ({learned / plain - 1:+.1%})",
                flush=True,
            )
    return missed


@contextmanager
def served(folder):
    (folder / "project.py").write_text("from scrapy_forager.settings import *\n")
    (folder / "scrapy.cfg").write_text("[settings]\ndefault = project\n")
    command = [
        sys.executable,
        "-m",
        "scrapy",
        "forager",
        "serve",
        "--store",
        "store",
        "--port",
        "0",
        "--json",
    ]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE) as server:
        try:
            with closing(
                HTTPConnection(urlsplit(json.loads(server.stdout.readline())["url"]).netloc)
            ) as console:
                yield console
        finally:
            server.terminate()


def get(console, path):
    console.request("GET", path)
    return console.getresponse().read().decode()


def results(console, topic):
    """The link of each result, by its page's name."""
    hits = Selector(get(console, "/search?" + urlencode({"q": topic}))).css("ol.hits > li")
    return {
        hit.css(".address bdi::text").get().rpartition("/")[2]: hit.css("h2 a::attr(href)").get()
        for hit in hits
    }


def simulate(taste, seed, searches, folder):
    appeal, random = {}, Random(seed)
    with closing(searching.Collection(folder / "store")) as made:
        for name, text, day, traits in searchers.pages(seed):
            made.put(name, text, published=day)
            appeal[name] = searchers.TASTES[taste](*traits)
        made.update()
    with served(folder) as console, Collection(folder / "store") as collection:
        for _ in range(searches):
            links = list(results(console, random.choice(searchers.TOPICS)).items())
            for at in searchers.chosen([appeal[name] for name, _ in links], random):
                get(console, "/" + links[at][1])
        before = searchers.ndcg(lambda topic: results(console, topic), appeal)
        done = collection.learn()
        after = searchers.ndcg(lambda topic: results(console, topic), appeal)
    freshness = done.weights["freshness"]
    print(
        f"{taste:20} {done.hits} hits  kept: {done.kept!s:5}  freshness {freshness:.2f}",
        end="  ",
    )
    print(f"their nDCG@10 {before:.3f} to {after:.3f}", flush=True)
    if taste == "recent pages":
        return after > before and freshness > done.weights_before["freshness"]
    return after >= before - TOLERATED_LOSS


def users(options, work):
    met = []
    for taste in searchers.TASTES:
        for seed in range(options.seeds):
            with TemporaryDirectory() as folder:
                met.append(simulate(taste, seed, options.searches, Path(folder)))
    return not all(met)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("benchmark", choices=["cranfield", "users"])
    parser.add_argument("--data", type=Path, help="the folder of the Cranfield collection")
    parser.add_argument("--work", type=Path, help="a folder in which to keep the crawl for later runs")
    parser.add_argument("--searches", type=int, default=400)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    with TemporaryDirectory() as work:
        return {"cranfield": cranfield, "users": users}[options.benchmark](
            options, options.work or Path(work)
        )


if __name__ == "__main__":
    sys.exit(main())
