"""The store's bytes a page on Debian's manuals, and a crawl's CPU, beside those of an earlier commit.

    python benchmarks/store_size.py [--baseline COMMIT] [--sites pg dj py]

Both crawl at the same time. The exit status is 1 if the store has grown by more than half.
"""

import argparse
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import manuals
from crawls import HERE, concurrency, crawl

MOST_GROWTH = 1.5


def measure(site, source):
    """Bytes and milliseconds a page. `source` is a folder that holds the package."""
    settings = concurrency(8) | ({"FORAGER_RENDER": None} if source else {})  # which 0.1 does not know
    with (
        manuals.serve(site) as server,
        crawl("forager", server.url(manuals.HOST, "/index.html"), settings, source=source) as run,
    ):
        pages = len(run.items)
        size = sum(file.stat().st_size for file in Path(run.store).rglob("*") if file.is_file())
        return size / pages, 1000 * run.cpu / pages


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--baseline", default="4069e56", help="(default: the last release)")
    parser.add_argument("--sites", nargs="+", choices=manuals.MANUALS, default=["pg", "dj", "py"])
    options = parser.parse_args()
    manuals.require(options.sites)
    met = True
    with TemporaryDirectory(prefix="forager-baseline-") as earlier, ThreadPoolExecutor(2) as threads:
        command = ["git", "-C", HERE.parent, "archive", "--prefix=scrapy_forager/", options.baseline]
        subprocess.run(["tar", "-xC", earlier], input=subprocess.check_output(command), check=True)
        for site in options.sites:
            (old, old_cpu), (new, new_cpu) = threads.map(measure, [site, site], [earlier, None])
            print(
                f"{site}  bytes a page: {old:,.0f} to {new:,.0f} ({new / old:.2f} times)"
                f"  CPU a page: {old_cpu:.2f} to {new_cpu:.2f} ms",
                flush=True,
            )
            met = met and new <= MOST_GROWTH * old
    return int(not met)


if __name__ == "__main__":
    raise SystemExit(main())
