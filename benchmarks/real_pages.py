"""Saved pages of many sites, each site on a loopback address of its own: WCXB's, or those in any folder.

A <base> gives each page an outside address. So a crawler deals with all its links as it would on the web, and
then finds that they lead out of the crawl.
"""

import re
from ipaddress import ip_address
from urllib.parse import urlsplit

from fit_content import WCXB, wcxb

from scrapy_forager.commands.web.server import Reply, WebServer

FIRST_ADDRESS = ip_address("127.1.0.1")

_HEAD = re.compile(rb"<head\b[^<>]*>", re.IGNORECASE)


class RealPages:
    """In a folder, each subfolder is a site, and so is each file at the top."""

    def __init__(self, folder=None):
        addresses, self._pages = {}, {}
        for site, body in _in_folder(folder) if folder else _of_wcxb():
            address = addresses.setdefault(site, str(FIRST_ADDRESS + len(addresses)))
            path = f"/page{len(self._pages)}"
            self._pages[address, path] = _with_base(body, f"https://site{len(addresses)}.invalid{path}")
        if not self._pages:
            raise SystemExit(f"There is no .html file in {folder}.")

    def serve(self):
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
    if not WCXB.is_file():
        raise SystemExit(f"The WCXB pages are not at {WCXB}. Name a folder of pages with --pages.")
    return [(urlsplit(label["url"]).hostname or label["id"], html.encode()) for html, label in wcxb()]


def _in_folder(folder):
    files = sorted(file for file in folder.rglob("*") if file.suffix.lower() in (".html", ".htm"))
    return [(file.relative_to(folder).parts[0], file.read_bytes()) for file in files if file.is_file()]


def _with_base(body, url):
    at = head.end() if (head := _HEAD.search(body)) else 0
    return body[:at] + f'<base href="{url}">'.encode() + body[at:]
