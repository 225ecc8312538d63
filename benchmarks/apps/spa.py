"""What the applications that scripts build have in common: their articles as files, and a file server.

python3 spa.py serves ./www on $PORT. As on any host of such an application, a path that names no file
and has no extension gets index.html, and an unchanged file gets a 304.
"""

import json
import os
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import corpus


def publish(file_of, content_of, write_index, prefix):
    """Writes the articles, or with $EDIT their edits, and then the index of all that there are."""
    first = corpus.articles()
    items = corpus.edits() if os.getenv("EDIT") else first
    present = {a["n"]: a for a in first + items if a.get("edit") != "deleted"}
    for a in items:
        if a.get("edit") in ("deleted", "renamed"):
            file_of(a.get("old", a)).unlink()
        if a.get("edit") == "deleted":
            del present[a["n"]]
        else:
            file_of(a).parent.mkdir(parents=True, exist_ok=True)
            file_of(a).write_text(content_of(a, corpus.see_also(a, first)))
    write_index(present.values())
    corpus.write_truth(items, lambda a: prefix + a["slug"], "truth.json" if items is first else "edits.json")


def publish_json(prefix):
    def summary(a):
        return {name: a[name] for name in ("slug", "title", "category")}

    publish(
        lambda a: Path("www/api/articles", a["slug"] + ".json"),
        lambda a, other: json.dumps(summary(a) | {"html": corpus.to_html(a), "see": summary(other)}),
        lambda items: Path("www/api/articles.json").write_text(json.dumps(list(map(summary, items)))),
        prefix,
    )


class Handler(SimpleHTTPRequestHandler):
    def translate_path(self, path):
        file = Path(super().translate_path(path))
        return str(file if file.suffix else Path(self.directory, "index.html"))


if __name__ == "__main__":
    address = ("127.0.0.1", int(os.environ["PORT"]))
    ThreadingHTTPServer(address, partial(Handler, directory="www")).serve_forever()
