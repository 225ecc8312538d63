"""`scrapy forager submit URL...`."""

import sys
from argparse import Namespace

from scrapy.settings import BaseSettings
from w3lib.encoding import html_to_unicode

from scrapy_forager.commands.common import opened_store, print_json, printable, when_taken_up
from scrapy_forager.errors import ForagerError
from scrapy_forager.pages.urls import resolve, without_credentials
from scrapy_forager.store.format import DEAD, FETCH, SPEC


def run(options: Namespace, settings: BaseSettings) -> None:
    texts = [text for given in options.urls for text in (_piped() if given == "-" else [given])]
    urls = list(dict.fromkeys(map(_url, texts)))
    with opened_store(options, settings) as store:
        if SPEC not in store.crawl_state():
            raise ForagerError("URLs can be submitted only to a crawl by the forager spider.")
        store.send([{"kind": DEAD if options.dead else FETCH, "url": url} for url in urls])
        running = store.in_use()
    if options.json:
        for url in urls:
            print_json({"url": url, "dead": options.dead, "running": running})
    else:
        print(f"Submitted: {len(urls):,}. {when_taken_up(running=running)}")


def _piped() -> list[str]:
    _, text = html_to_unicode(None, sys.stdin.buffer.read())
    return text.split()


def _url(text: str) -> str:
    if "\ufffd" not in text and (url := resolve(text)):
        return url
    shown = printable(without_credentials(text))[:200]
    raise ForagerError(f"{shown!r} is not an http or https URL. Nothing was submitted.")
