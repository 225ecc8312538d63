"""`scrapy forager submit URL...`."""

import sys
from argparse import Namespace

from scrapy.settings import BaseSettings
from w3lib.encoding import html_to_unicode

from scrapy_forager.commands.common import opened, print_json, when_taken_up


def run(options: Namespace, settings: BaseSettings) -> None:
    texts = [text for given in options.urls for text in (_piped() if given == "-" else [given])]
    with opened(options, settings) as collection:
        urls, running = collection.submit(*texts, dead=options.dead), collection.is_running()
    if options.json:
        for url in urls:
            print_json({"url": url, "dead": options.dead, "running": running})
    else:
        print(f"Submitted: {len(urls):,}. {when_taken_up(running=running)}")


def _piped() -> list[str]:
    _, text = html_to_unicode(None, sys.stdin.buffer.read())
    return text.split()
