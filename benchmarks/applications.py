"""Crawls real applications on loopback, each with the same 60 articles, and follows edits to them.

For each it crawls a fresh copy, and checks the requests and the articles' text. It refreshes, and expects no
article. It then edits eleven articles with the application's own tools, refreshes, and expects just those.

The scripts in apps/ install Debian's packages if they are missing, which takes root. Each builds its
application once, in a folder that `--folder` can keep for the next time. Building needs the network.
A browser is best run without one:

    python benchmarks/applications.py --folder apps --build
    unshare -n sh -c 'ip link set lo up && python benchmarks/applications.py --folder apps'
"""

import argparse
import hashlib
import html
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import time
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

from crawls import crawl, crawl_again
from scrapy.utils.conf import arglist_to_dict

from scrapy_forager import Collection

SCRIPTS = Path(__file__).resolve().parent / "apps"
GIVE_UP_AT = 2000  # requests; facets and sort orders combine without end
COLUMNS = (
    *("articles", "requests", "items", "renders", "rendered", "lost", "furniture"),
    *("unedited", "edits", "wrong", "diffs", "refreshes"),
)
LEGEND = """\
articles: kept at their own URL. lost: paragraphs, tables and code. furniture: articles that have some.
renders: pages sent through the browser, samples included. rendered: items whose `rendered` is true.
unedited: articles reported after no edit. edits: reported rightly. wrong: other articles reported with them.
diffs: edits whose lines `changes` shows exactly. refreshes: the requests of each."""


@dataclass(frozen=True)
class Application:
    script: str
    old_url: str  # what a renamed article's does: "redirects", is "gone", or still "answers"
    most_requests: int = GIVE_UP_AT - 1
    most_with_furniture: int = 60  # bounded only where a page holds nothing of its own but the article
    environment: dict = field(default_factory=dict)
    needs: dict = field(default_factory=dict)  # settings, which a crawl without them must name at its end
    listings: str | None = None  # a pattern for their paths
    shows_markdown: bool = False
    uses: tuple = ()  # files of apps/, beside its script and those that all use


APPLICATIONS = {
    "mediawiki": Application("mediawiki", "redirects", 300, 15),
    "wordpress": Application(
        "wordpress", "redirects", 120, 15, listings=r"/((category|tag|author)/[^/]+/|(\d+/)+)?(page/\d+/)?"
    ),
    "cgit": Application("cgit", "gone", 800, environment={"ROBOTS": "index, follow"}, shows_markdown=True),
    "cgit-stock": Application("cgit", "gone", needs={"FORAGER_OBEY_ROBOTS_META": False}, shows_markdown=True),
    "machina": Application("machina", "answers"),
    "datasette": Application("datasette", "gone"),
    "docsify": Application("docsify", "gone", uses=("spa.py",)),
    "docsify-history": Application("docsify-history", "gone", uses=("spa.py", "docsify.sh")),
    "react": Application("react", "gone", uses=("spa.py",)),
    "vue": Application("vue", "gone", uses=("spa.py",)),
}


@dataclass
class Site:
    application: Application
    folder: Path
    port: int

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/"

    @property
    def command(self):
        return ["bash", SCRIPTS / f"{self.application.script}.sh", self.folder, str(self.port)]

    def run(self, mode):
        environment = os.environ | {mode: "1"}
        done = subprocess.run(self.command, env=environment, capture_output=True, text=True, check=False)
        if done.returncode:
            raise SystemExit(f"{self.application.script}.sh failed:\n{done.stdout}{done.stderr}")

    def read(self, file):
        """What each article was given to say, by its path."""
        articles = json.loads((self.folder / file).read_text())
        if self.application.shows_markdown:  # where paragraphs were written with escapes
            for article in articles:
                article["blocks"] = [
                    (kind, html.escape(content, False) if kind == "p" else content)
                    for kind, content in article["blocks"]
                ]
        return {article["path"]: article for article in articles}


def built(application, cache):
    """The application's folder, built anew whenever its scripts have changed."""
    sources = (f"{application.script}.sh", "common.sh", "corpus.py", *application.uses)
    digest = hashlib.sha256(b"".join((SCRIPTS / name).read_bytes() for name in sources)).hexdigest()
    folder = cache / f"{application.script}-{digest[:8]}"
    if not folder.exists():
        cache.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=cache) as temporary:
            site = Site(application, Path(temporary, "site"), free_port())
            site.run("BUILD_ONLY")
            site.folder.rename(folder)
    return folder


@contextmanager
def serving(application, cache):
    """Gives a fresh copy of the application, on a free port."""
    # A database may still be removing its files.
    with TemporaryDirectory(prefix="forager-app-", ignore_cleanup_errors=True) as temporary:
        copy = shutil.copytree(built(application, cache), Path(temporary, "site"), symlinks=True)
        site = Site(application, copy, free_port())
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        environment = os.environ | application.environment
        with subprocess.Popen(site.command, env=environment, start_new_session=True, **quiet) as server:
            try:
                while not is_listening(site.port):
                    if server.poll() is not None:
                        raise SystemExit(f"{application.script} did not start.")
                    time.sleep(0.1)
                yield site
            finally:
                if server.poll() is None:
                    os.killpg(server.pid, signal.SIGTERM)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def path_of(url):
    return urlsplit(url)._replace(scheme="", netloc="").geturl()


def requests(run):
    return run.stat("downloader/request_count")


def closing_lines(run):
    return run.log.rpartition("Spider closed")[2]


def letters(text):
    """WordPress curls quotes and joins dashes, so punctuation is not compared."""
    return re.sub(r"[\W_]+", "", text).lower()


def blocks(article):
    for kind, content in article["blocks"]:
        yield kind, " ".join(cell for row in content for cell in row) if kind == "table" else content


def lost(article, text):
    kept = letters(text)
    return [content for _, content in blocks(article) if letters(content) not in kept]


def furniture(article, text):
    """The lines that are not from the article, its comments, or the names of its category and tags."""
    parts = [article["title"], *(content for _, content in blocks(article)), *article["comments"]]
    own = "|".join(map(letters, [*parts, article["category"], *article["tags"]]))
    return [line for line in text.split("\n") if letters(line) not in own and not line.startswith("See also")]


def check_needs(site, settings):
    with crawl("forager", site.url, settings) as run:
        for setting in site.application.needs:
            if setting not in closing_lines(run):
                yield f"the closing lines do not name {setting}"


def check_articles(site, run, row):
    written, items = site.read("truth.json"), run.items
    absent = sorted(written.keys() - {path_of(item["url"]) for item in items})
    row.update(
        articles=f"{len(written) - len(absent)}/{len(written)}", requests=requests(run), items=len(items)
    )
    row.update(
        renders=run.stat("forager/render/pages"), rendered=sum(bool(item.get("rendered")) for item in items)
    )
    if absent:
        yield f"{len(absent)} articles are not at their own URL, such as {', '.join(absent[:3])}"
    if requests(run) > site.application.most_requests:
        yield f"{requests(run)} requests, against {site.application.most_requests} at most"


def check_text(site, run, row):
    written, missing, extra = site.read("truth.json"), [], []
    for item in run.items:
        if article := written.get(path_of(item["url"])):
            text = item["text"]
            missing += lost(article, text)
            if not site.application.shows_markdown and "seealso" not in letters(text):
                missing.append("See also")
            extra.append(set(furniture(article, text)))
    row.update(lost=len(missing), furniture=sum(map(bool, extra)))
    for block in missing[:3]:
        yield f"lost: {block[:100]!r}"
    if row["furniture"] > site.application.most_with_furniture:
        for line, count in Counter(line for lines in extra for line in lines).most_common(3):
            yield f"furniture in {count}: {line[:100]!r}"


def check_page_types(site, run):
    types = {path_of(item["url"]): item.get("page_type") for item in run.items}
    listings = [path for path in types if re.fullmatch(site.application.listings, path)]
    if not listings:
        yield "no listing was kept"
    for right, paths in (("listing", listings), ("content", types.keys() & site.read("truth.json"))):
        if wrong := sorted(path for path in paths if types[path] != right):
            yield f"page_type is not {right} on {len(wrong)} of {len(paths)}, such as {', '.join(wrong[:3])}"


def check_unedited(site, run, row):
    written = site.read("truth.json")
    reported = [item for item in run.items if path_of(item["url"]) in written]
    row.update(unedited=len(reported), refreshes=requests(run))
    if requests(run) < len(written):
        yield f"a refresh made only {requests(run)} requests"
    for item in reported[:3]:
        yield f"after no edit: {told([item])}"


def check_edits(site, run, row):
    edits, items = site.read("edits.json"), run.items
    right = 0
    for path, edit in edits.items():
        reported = [item for item in items if path_of(item["url"]) in (path, edit["old_path"])]
        if is_reported_rightly(edit, reported, site.application):
            right += 1
        else:
            yield f"{edit['edit']} {path}: {told(reported)}"
    untouched = site.read("truth.json").keys() - {edit["old_path"] for edit in edits.values()}
    wrong = [item for item in items if path_of(item["url"]) in untouched]
    row.update(
        edits=f"{right}/{len(edits)}", wrong=len(wrong), refreshes=f"{row['refreshes']}, {requests(run)}"
    )
    for item in wrong[:3]:
        yield f"not edited: {told([item])}"


def check_history(site, run, row, texts, moment):
    """`texts` are those that were stored at the `moment` before the edits."""
    edits, written = site.read("edits.json"), site.read("truth.json")
    edited = edits.keys() | {edit["old_path"] for edit in edits.values()}
    articles = edited | written.keys()
    with Collection(run.store) as collection:
        changes = [one for one in collection.changes(moment) if path_of(one.url) in articles]
        then = {page.url: page.text for page in collection.pages(at=moment)}
        now = {page.url: page.text for page in collection.pages()}
    if wrong := {path_of(change.url) for change in changes} - edited:
        yield f"`changes` has articles that were not edited: {sorted(wrong)[:3]}"
    right = 0
    for path, edit in edits.items():
        own = [change for change in changes if path_of(change.url) in (path, edit["old_path"])]
        if is_shown_rightly(edit, own, texts, now):
            right += 1
        else:
            yield f"`changes` of {edit['edit']} {path}: {[dict(change) for change in own]}"
    row.update(diffs=f"{right}/{len(edits)}")
    if then.keys() != texts.keys():
        yield f"`pages --at` differs in {sorted(then.keys() ^ texts.keys())[:3]}"
    if wrong := [url for url in then if path_of(url) in articles and then[url] != texts.get(url)]:
        yield f"`pages --at` has other texts for {wrong[:3]}"


def is_shown_rightly(edit, changes, before, after):
    kinds = sorted(change.change for change in changes)
    if edit["edit"] == "renamed":
        return kinds in (["gone", "new"], ["changed"])
    if edit["edit"] in ("added", "deleted"):
        return kinds == ["new" if edit["edit"] == "added" else "gone"]
    if kinds != ["changed"]:
        return False
    old, new = (Counter(texts[changes[0].url].split("\n")) for texts in (before, after))
    lines = changes[0].diff.split("\n")[2:]
    removed, added = (Counter(line[1:] for line in lines if line.startswith(sign)) for sign in "-+")
    return bool(removed or added) and (removed, added) == (old - new, new - old)


def is_reported_rightly(edit, items, application):
    changes = sorted((item["change"], path_of(item["url"])) for item in items)
    new, old = edit["path"], edit["old_path"]
    if edit["edit"] == "deleted":
        return changes == [("gone", old)]
    if edit["edit"] != "renamed":
        change = "new" if edit["edit"] == "added" else "changed"
        return changes == [(change, new)] and not lost(edit, items[0]["text"])
    moved = changes in ([("new", new)], [("changed", new)]) and old in hops(items[0])
    replaced = changes == [("gone", old), ("new", new)]
    # Where both URLs answer alike, either may hold the page, but not both.
    either = moved or replaced or changes == [("changed", old)]
    return {"redirects": moved, "gone": replaced, "answers": either}[application.old_url]


def hops(item):
    return [path_of(hop["url"]) for hop in item["redirects"] or ()]


def told(items):
    lines = []
    for item in items:
        reason = f" ({item['reason']})" if item.get("reason") else ""
        lines.append(" from ".join([f"{item['change']}{reason} {path_of(item['url'])}", *hops(item)]))
    return "; ".join(lines) or "no item"


def measure(site, settings, row):
    """Yields the misses, and puts the figures in `row`."""
    application = site.application
    if application.needs:
        yield from check_needs(site, settings)
    with crawl("forager", site.url, application.needs | settings) as run:
        yield from check_articles(site, run, row)
        yield from check_text(site, run, row)
        if application.listings:
            yield from check_page_types(site, run)
        if requests(run) >= GIVE_UP_AT:
            return  # another run would only resume this one
        yield from check_unedited(site, crawl_again(run, seeds=site.url, refresh=1), row)
        with Collection(run.store) as collection:
            texts, moment = {page.url: page.text for page in collection.pages()}, datetime.now(UTC)
        site.run("EDIT")
        yield from check_edits(site, crawl_again(run, seeds=site.url, refresh=1), row)
        yield from check_history(site, run, row, texts, moment)


def print_row(name, cells):
    print(f"{name:15}" + "".join(f"{cell:>11}" for cell in cells), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(APPLICATIONS)}; all if none")
    parser.add_argument("--folder", type=Path, help="where the applications are built and kept")
    parser.add_argument("--build", action="store_true", help="build in --folder, and do not crawl")
    parser.add_argument("-s", "--set", action="append", default=[], metavar="NAME=VALUE", help="a setting")
    options = parser.parse_args()
    if not all("=" in setting for setting in options.set):
        parser.error("-s takes NAME=VALUE")
    if unknown := set(options.names) - APPLICATIONS.keys():
        parser.error(f"no such application: {', '.join(sorted(unknown))}")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped
    if options.build:
        if not options.folder:
            parser.error("--build needs --folder")
        for name in options.names or APPLICATIONS:
            print(built(APPLICATIONS[name], options.folder.resolve()), flush=True)
        return
    settings = {"CLOSESPIDER_PAGECOUNT": GIVE_UP_AT, "FORAGER_RENDER": "auto"} | arglist_to_dict(options.set)
    met = True
    print(LEGEND)
    print_row("", COLUMNS)
    with TemporaryDirectory(prefix="forager-apps-") as temporary:
        for name in options.names or APPLICATIONS:
            row = {}
            with serving(APPLICATIONS[name], (options.folder or Path(temporary)).resolve()) as site:
                misses = list(measure(site, settings, row))
            print_row(name, (row.get(column, "-") for column in COLUMNS))
            for miss in misses:
                print(f"  miss: {miss}", flush=True)
            met = met and not misses
    raise SystemExit(not met)


if __name__ == "__main__":
    main()
