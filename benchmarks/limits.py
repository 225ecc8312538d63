"""Each limit on a page under a cap on memory and time, and how the cost grows below the limits.

    python benchmarks/limits.py [--size N] [SHAPE ...]

Every page goes through all that a crawl does with it, in a process of its own. The exit status is 1 if a
page breaks a cap, a limit does not hold, or ten times the input costs much more than ten times as much.
"""

import argparse
import gc
import multiprocessing
import resource
from pathlib import Path
from time import process_time

from hostile_pages import LEAVE, SENTENCE, SHAPES, each, script

from scrapy_forager.pages import limits
from scrapy_forager.pages.document import Page
from scrapy_forager.pages.javascript.triage import MAX_SOURCE
from scrapy_forager.pages.minhash import warm_up
from scrapy_forager.pages.quality import assess
from scrapy_forager.pages.redirects import may_redirect, page_redirect
from scrapy_forager.pages.urls import site_of, url_key
from scrapy_forager.policies.duplicates.similarity import Content, duplicate_score, same_content

URL = "http://site.test/"
MEMORY_CAP, CPU_CAP = 2**30, 30  # bytes beyond those at the start; seconds
# Ten, with room for sorting, for the processor's caches and for noise.
MOST_GROWTH = 20
LEAST_SECONDS = 0.002  # less is mostly noise

# A page, and the start of the outcome that it must have.
AT_THE_LIMITS = {
    "tags, at the limit": (lambda: "<i>a</i> " * (limits.MAX_TAGS // 2), "read"),
    "tags, past it": (lambda: "<p>a" * 4_000_000, "too-many-tags"),
    "tags that the parser copies": (lambda: "<p>" + each("<b id=@>", 16) + "<p>a" * 900_000, "too-many-tags"),
    "a link that the parser copies": (lambda: f"<p><a href={'a' * 2**22}>" + "<p>a" * 9000, "read"),
    "links, at the limit": (lambda: SHAPES["links"](limits.MAX_LINKS), "read"),
    "links, past it": (lambda: SHAPES["links"](limits.MAX_LINKS + 1), "too-many-links"),
    "nesting, at the limit": (lambda: "<div>a" * limits.MAX_NESTING, "read"),
    "nesting, past it": (lambda: "<div>" * 400_000 + "</div>" * 400_000, "too-deeply-nested"),
    "script, at the limit": (lambda: script(f"{LEAVE:{MAX_SOURCE}}"), "redirect"),
    "script, past it": (lambda: script(LEAVE + "a = 1;" * 2_000_000), "read"),
    "16 MB of prose": (lambda: each(f"<p>@ {SENTENCE}", 180_000), "read"),
}


def handle(html):
    """Do all that a crawl does with a page, and say how it ended."""
    page = Page(html, URL)
    if reason := page.excess:
        return reason.partition(":")[0]
    redirect = may_redirect(html.encode(errors="replace")) and page_redirect(URL, None, page)
    _ = page.prose, page.anchors, page.canonical, page.metadata, page.language, assess(page)
    _ = [(url_key(link), site_of(link)) for link in page.links]
    text = f"{SENTENCE * 3}{page.text}"  # a short text would not be compared
    new, kept = Content(page.title, text), Content(page.title, f"{text} edited")
    _ = new.bands, same_content(new, kept), duplicate_score(new, kept, same_site=True, threshold=0.8)
    _ = page.data, page.into_markdown()
    return "redirect" if redirect else "read"


def _capped(make, results):
    size = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (size + MEMORY_CAP,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_CAP,) * 2)
    html = make()
    handle(f"<a href=/>Touch</a> the memory that the parent shares. {SENTENCE * 3}")
    memory, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, process_time()
    outcome = handle(html)
    memory = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - memory) / 1024
    results.put((outcome, process_time() - start, memory))


def measure(make):
    """The outcome, the seconds of CPU and the megabytes that a page takes."""
    context = multiprocessing.get_context("fork")
    results = context.SimpleQueue()
    process = context.Process(target=_capped, args=(make, results))
    process.start()
    process.join()
    return ("broke a cap", CPU_CAP, 0) if results.empty() else results.get()


def check_limit(name):
    make, expected = AT_THE_LIMITS[name]
    outcome, seconds, memory = measure(make)
    print(f"{name:30} {seconds:7.3f} s {memory:5.0f} MB  {outcome}", flush=True)
    return outcome == expected


def check_growth(name, size):
    for _ in range(3):  # noise only ever adds
        outcome, large, memory = measure(lambda: SHAPES[name](size))
        if outcome.startswith("too-") and size > limits.MAX_NESTING:
            return check_growth(name, size // 10)
        _, small, _ = measure(lambda: SHAPES[name](size // 10))
        growth = large / max(small, LEAST_SECONDS)
        if growth <= MOST_GROWTH or large > 2:
            break
    print(f"{name:30} {large:7.3f} s {memory:5.0f} MB  x{growth:<5.1f} {outcome}", flush=True)
    return growth <= MOST_GROWTH and outcome != "broke a cap"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--size", type=int, default=30_000, help="parts in the larger page of a shape")
    parser.add_argument("shapes", nargs="*", help="try these alone")
    arguments = parser.parse_args()
    if unknown := set(arguments.shapes) - {*SHAPES, *AT_THE_LIMITS}:
        parser.error(f"unknown shapes: {', '.join(unknown)}")
    warm_up()
    handle(SHAPES["links to many hosts"](100) + script(LEAVE))
    gc.freeze()  # or a collection in a child would copy all that is imported
    failed = [
        name
        for name in arguments.shapes or [*SHAPES, *AT_THE_LIMITS]
        if not (check_growth(name, arguments.size) if name in SHAPES else check_limit(name))
    ]
    if failed:
        raise SystemExit(f"Failed: {'; '.join(failed)}")


if __name__ == "__main__":
    main()
