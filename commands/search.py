"""`scrapy forager search WORDS`."""

import re
import sys
from argparse import Namespace

from rich.console import Console
from rich.padding import Padding
from rich.text import Text
from scrapy.settings import BaseSettings

from scrapy_forager import search
from scrapy_forager.commands.common import opened, print_json, printable
from scrapy_forager.errors import ForagerError

_LIKE_AN_OPTION = re.compile(r"--\w")  # it may be a misspelt one


def run(options: Namespace, settings: BaseSettings) -> None:
    for name in ("limit", "page"):
        if (number := getattr(options, name)) < 1:
            raise ForagerError(f"--{name} must be 1 or more, not {number}.")
    for word in filter(_LIKE_AN_OPTION.match, options.words):
        print(f"Searching for {printable(word)} as a word.", file=sys.stderr)
    offset = (options.page - 1) * options.limit
    with opened(options, settings) as collection:
        results = collection.search(" ".join(options.words), options.limit, offset, adult=options.adult)
        if results.is_behind:
            print(
                f"The index is behind the store. Update it with: {collection.index_command}", file=sys.stderr
            )
    if options.json:
        for hit in results.hits:
            marked = {"snippet": hit.snippet.text, "marks": hit.snippet.marks}
            print_json(hit._asdict() | marked | {"relaxed": results.relaxed, "total": results.total})
        return
    if not results.hits:
        print("There are no more results." if results.total else "No page matches.", file=sys.stderr)
        return
    closest = " No page has all the words, and these come closest." * results.relaxed
    print(f"Results {offset + 1:,} to {offset + len(results.hits):,} of {results.total:,}.{closest}\n")
    console = Console(highlight=False)
    for number, hit in enumerate(results.hits, offset + 1):
        _show(console, number, hit, explain=options.explain)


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
