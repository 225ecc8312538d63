"""`scrapy forager learn [FILE] [--reset]`."""

from argparse import Namespace
from collections.abc import Iterator

from scrapy.settings import BaseSettings

from scrapy_forager.collection.learning import Learning, not_indexed
from scrapy_forager.commands.common import opened, print_result, printable
from scrapy_forager.errors import ForagerError


def run(options: Namespace, settings: BaseSettings) -> None:
    if options.reset and options.file:
        raise ForagerError("Give a file to learn from, or --reset, but not both.")
    with opened(options, settings) as collection:
        if options.reset:
            removed = collection.reset_ranking()
            text = "The ranking has its default weights again." if removed else "No ranking had been learned."
            print_result(options, {"reset": removed}, text)
        else:
            done = collection.learn(options.file)
            print_result(options, done, "\n".join(map(printable, _lines(done))))


def _lines(done: Learning) -> Iterator[str]:
    yield f"Queries: {done.queries:,}. Judgements: {done.judgements:,}. Hits: {done.hits:,}."
    if done.unknown:
        yield not_indexed(done.unknown)
    yield f"nDCG@10, by cross-validation over queries: {done.before:.3f} before, {done.after:.3f} after."
    yield ""
    yield f"{'Weight':12} {'before':>7} {'after':>7}"
    for name in done.weights | done.weights_before:
        yield f"{name:12} {done.weights_before.get(name, 0):7.3f} {done.weights.get(name, 0):7.3f}"
    yield ""
    if done.kept:
        yield "The learned ranking is now in force. `scrapy forager learn --reset` removes it."
    else:
        yield "The learned ranking is not clearly better, so the one in force stays."
