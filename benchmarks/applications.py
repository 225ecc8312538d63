"""Crawls real applications on loopback, and checks the text of the 60 articles that each holds.

The scripts in apps/ install Debian's packages if they are missing, which takes root. Each builds its
application once, in a folder that `--folder` can keep for the next time.
"""

import argparse
import json
import os
import re
import signal
import socket
import subprocess
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

from crawls import crawl

SCRIPTS = Path(__file__).resolve().parent / "apps"
PORTS = {"mediawiki": 8101, "wordpress": 8102}  # each is built into its application's addresses
MOST_WITH_FURNITURE = 15


@contextmanager
def serving(name, folder):
    """Gives the application's address."""
    command = ["bash", SCRIPTS / f"{name}.sh", folder, str(PORTS[name])]
    if is_listening(PORTS[name]):
        raise SystemExit(f"{name} needs port {PORTS[name]}, which is in use.")
    if not (folder / "truth.json").exists():
        subprocess.run(command, env=os.environ | {"BUILD_ONLY": "1"}, stdout=subprocess.DEVNULL, check=True)
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, start_new_session=True) as server:
        try:
            while not is_listening(PORTS[name]):
                if server.poll() is not None:
                    raise SystemExit(f"{name} did not start.")
                time.sleep(0.1)
            yield f"http://127.0.0.1:{PORTS[name]}/"
        finally:
            if server.poll() is None:
                os.killpg(server.pid, signal.SIGTERM)


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def articles(folder):
    """What each article was given to say, by its path."""
    program = "import corpus, json; print(json.dumps(corpus.articles()))"
    written = json.loads(subprocess.check_output(["/usr/bin/python3", "-B", "-c", program], cwd=SCRIPTS))
    truth = json.loads((folder / "truth.json").read_text())
    return {where["path"]: article for where, article in zip(truth, written, strict=True)}


def letters(text):
    """WordPress curls quotes and joins dashes, so punctuation is not compared."""
    return re.sub(r"[\W_]+", "", text).lower()


def blocks(article):
    for kind, content in article["blocks"]:
        yield kind, " ".join(cell for row in content for cell in row) if kind == "table" else content


def lost(article, text):
    kept = letters(text)
    missing = [content for _, content in blocks(article) if letters(content) not in kept]
    return missing if "seealso" in kept else [*missing, "See also"]


def furniture(article, text):
    """The lines that are not from the article, its comments, or the names of its category and tags."""
    parts = [article["title"], *(content for _, content in blocks(article)), *article["comments"]]
    own = "|".join(map(letters, [*parts, article["category"], *article["tags"]]))
    return [line for line in text.split("\n") if letters(line) not in own and not line.startswith("See also")]


def measure(name, folder):
    """Print how an application's articles came out. True if that meets the aim."""
    with serving(name, folder) as url, crawl("forager", url) as run:
        texts = {
            urlsplit(item["url"])._replace(scheme="", netloc="").geturl(): item["text"] for item in run.items
        }
    written = articles(folder)
    found = {path: article for path, article in written.items() if path in texts}
    missing = [block for path, article in found.items() for block in lost(article, texts[path])]
    extra = [lines for path, article in found.items() if (lines := furniture(article, texts[path]))]
    print(
        f"{name}: {len(found)} of {len(written)} articles, {len(missing)} blocks lost,"
        f" {len(extra)} articles with furniture"
    )
    for block in missing[:5]:
        print(f"  lost: {block[:100]!r}")
    for line, count in Counter(line for lines in extra for line in set(lines)).most_common(5):
        print(f"  furniture in {count}: {line[:100]!r}")
    return len(found) == len(written) and not missing and len(extra) <= MOST_WITH_FURNITURE


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PORTS)
    parser.add_argument("--folder", type=Path, help="where the applications are built and kept")
    options = parser.parse_args()
    with TemporaryDirectory(prefix="forager-apps-") as temporary:
        folder = (options.folder or Path(temporary)).resolve()
        met = [measure(name, folder / name) for name in ([options.only] if options.only else PORTS)]
    raise SystemExit(not all(met))


if __name__ == "__main__":
    main()
