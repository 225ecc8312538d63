"""Debian's manuals as real sites to crawl, served on loopback as a file server would."""

import mimetypes
from functools import partial
from html import escape
from pathlib import Path
from urllib.parse import quote, unquote

from scrapy_forager.commands.web.server import Reply, WebServer

DOCS = Path("/usr/share/doc")
HOST = "manual.test"
# A manual's Debian package, and its folder.
MANUALS = {
    "pg": ("postgresql-doc-15", DOCS / "postgresql-doc-15/html"),
    "dj": ("python-django-doc", DOCS / "python-django-doc/html"),
    "py": ("python3.11-doc", DOCS / "python3.11/html"),
    "zh": ("debian-handbook", DOCS / "debian-handbook/html/zh-CN"),
}


def require(names):
    if absent := [package for package, folder in map(MANUALS.get, names) if not folder.is_dir()]:
        raise SystemExit(f"This benchmark crawls Debian's manuals: apt-get install {' '.join(absent)}")


def serve(name):
    return WebServer(partial(_answer, MANUALS[name][1]))


def paths(name):
    """The address of each HTML file, linked or not."""
    folder = MANUALS[name][1]
    return sorted(f"/{quote(file.relative_to(folder).as_posix())}" for file in folder.rglob("*.html"))


def pages_served(server):
    """The paths that were answered with HTML."""
    answered = {hit.path for hit in server.hits if hit.status == 200}
    return {path for path in answered if _content_type(path.partition("?")[0]) == "text/html"}


def _content_type(path):
    kind, compression = mimetypes.guess_type(f"{path}index.html" if path.endswith("/") else path)
    return kind if kind and not compression else "application/octet-stream"


def _answer(folder, hit):
    path = hit.path.partition("?")[0]
    steps = unquote(path).split("/")
    if ".." in steps:
        return None
    file = folder.joinpath(*steps)
    if file.is_dir():
        if not path.endswith("/"):
            return Reply(status=301, headers={"Location": f"{path}/"})
        if not (file / "index.html").is_file():
            return Reply(_listing(file))
        file /= "index.html"
    elif path.endswith("/") or not file.is_file():
        return None
    return Reply(file.read_bytes(), headers={"Content-Type": _content_type(path)})


def _listing(folder):
    names = sorted(file.name + "/" * file.is_dir() for file in folder.iterdir())
    links = "".join(f'<li><a href="{quote(name)}">{escape(name)}</a>' for name in names)
    return f"<title>Index of {escape(folder.name)}</title><ul>{links}</ul>"
