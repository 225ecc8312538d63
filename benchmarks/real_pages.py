"""Saved pages of many sites, each site on a loopback address of its own: WCXB's, or those in any folder.

All are served as UTF-8. A <base> gives each page an outside address. So a crawler deals with all its links
as it would on the web, and then finds that they lead out of the crawl.
"""

import re
import resource
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from fit_content import wcxb
from scrapy.http import HtmlResponse

from scrapy_forager.commands.web.server import Reply, WebServer

FIRST_ADDRESS = ip_address("127.1.0.1")

_SUFFIXES = (".html", ".htm", ".xhtml")
_START = re.compile(rb"\W*<(?:!doctype\s+)?html\b", re.IGNORECASE)
_HEAD = re.compile(r"<head(?:\s[^<>]*)?>", re.IGNORECASE)


class RealPages:
    """In a folder, each subfolder is a site, and so is each file at the top."""

    def __init__(self, folder=None):
        numbers, self._pages = {}, {}
        for site, html in _in_folder(folder) if folder else _of_wcxb():
            number, path = numbers.setdefault(site, len(numbers)), f"/page{len(self._pages)}"
            body = _with_base(html, f"https://site{number}.invalid{path}").encode(errors="replace")
            self._pages[str(FIRST_ADDRESS + number), path] = body
        if not self._pages:
            raise SystemExit(f"There is no HTML file in {folder}.")

    def serve(self):
        # Each address takes a socket, and so does each connection that a crawler keeps open.
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
        return WebServer(self._answer, [address for address, _ in self._pages])

    def urls(self, server):
        return [server.url(*where) for where in self._pages]

    seeds = urls

    def served(self, server):
        return {(hit.host, hit.path) for hit in server.hits}.intersection(self._pages)

    def _answer(self, hit):
        body = self._pages.get((hit.host, hit.path))
        return None if body is None else Reply(body)


def _of_wcxb():
    return [(urlsplit(label["url"]).hostname or label["id"], html) for html, label in wcxb()]


def _in_folder(folder):
    for file in sorted(folder.rglob("*")):
        site, *_ = steps = file.relative_to(folder).parts
        # A browser saves the frames of a page in a folder beside it.
        if file.is_file() and not any(step.endswith("_files") for step in steps[:-1]) and _is_page(file):
            yield site, HtmlResponse(file.resolve().as_uri(), body=file.read_bytes()).text


def _is_page(file):
    with file.open("rb") as stream:
        return file.suffix.lower() in _SUFFIXES or _START.match(stream.read(1024))


def _with_base(html, url):
    at = head.end() if (head := _HEAD.search(html)) else 0
    return f'{html[:at]}<base href="{url}">{html[at:]}'
