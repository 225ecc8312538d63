"""`scrapy forager search WORDS`."""

import re
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from rich.console import Console
from rich.padding import Padding
from rich.text import Text
from scrapy.settings import BaseSettings

from scrapy_forager import search
from scrapy_forager.commands.common import opened_store, print_json, printable
from scrapy_forager.commands.index import index_folder
from scrapy_forager.errors import ForagerError
from scrapy_forager.options import Options

if TYPE_CHECKING:
    from scrapy_forager.search.index import Index

_LIKE_AN_OPTION = re.compile(r"--\w")  # it may be a misspelt one


def run(options: Namespace, settings: BaseSettings) -> None:
    if options.limit < 1:
        raise ForagerError(f"--limit must be 1 or more, not {options.limit}.")
    for word in filter(_LIKE_AN_OPTION.match, options.words):
        print(f"Searching for {printable(word)} as a word.", file=sys.stderr)
    with opened_index(options, settings) as index:
        results = index.search(" ".join(options.words), options.limit)
    if options.json:
        for hit in results.hits:
            marked = {"snippet": hit.snippet.text, "marks": hit.snippet.marks, "relaxed": results.relaxed}
            print_json(hit._asdict() | marked)
        return
    if not results.hits:
        print("No page matches.", file=sys.stderr)
    elif results.relaxed:
        print("No page has all the words. These come closest.\n")
    console = Console(highlight=False)
    for number, hit in enumerate(results.hits, 1):
        _show(console, number, hit, explain=options.explain)


@contextmanager
def opened_index(options: Namespace, settings: BaseSettings) -> Iterator["Index"]:
    search.require_extra()
    with opened_store(options, settings) as store:
        folder = index_folder(options, settings)
        with closing(search.open_index(folder, store, Options.from_settings(settings))) as index:
            yield index


def _show(console: Console, number: int, hit: search.Hit, *, explain: bool) -> None:
    console.print(Text(f"{number:2}. {printable(hit.title)[:200] or '(no title)'}", "bold"))
    console.print(Text(f"    {printable(hit.url)}", "cyan"), soft_wrap=True)
    passage = Text()
    for part, marked in hit.snippet.parts():
        star = "*" if marked and not console.color_system else ""
        passage.append(star + printable(part) + star, "bold yellow" if marked else None)
    if explain:
        parts = " + ".join(f"{part:.3f} {name}" for name, part in hit.explanation.items())
        parts = parts.replace("+ -", "- ")
        passage.append(f"\ntier {hit.tier}, {hit.date}, score {hit.score:.3f} = {parts}", "dim")
    console.print(Padding(passage, (0, 0, 1, 4), expand=False))
