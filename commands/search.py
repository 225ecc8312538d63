"""`scrapy forager index`, `search` and `learn`."""

import re
import sys
from argparse import Namespace
from collections.abc import Iterator

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from scrapy_forager import search
from scrapy_forager.collection.learning import Learning, not_indexed
from scrapy_forager.commands.common import opened, print_json, print_result, printable
from scrapy_forager.errors import ForagerError

_LIKE_AN_OPTION = re.compile(r"--\w")  # it may be a misspelt one


def run_index(options: Namespace) -> None:
    with opened(options) as collection:
        changes = collection.index(rebuild=options.rebuild, on_wait=_say_waiting)
        folder = collection.index_folder
    counts = f"{changes.added:,} added, {changes.changed:,} changed, {changes.removed:,} removed"
    text = f"Pages in {folder}: {changes.pages:,} ({counts})."
    print_result(options, changes._asdict() | {"index": str(folder)}, text)


def _say_waiting() -> None:
    print("Waiting for another update of the index to end.", file=sys.stderr)


def run_search(options: Namespace) -> None:
    for name in ("limit", "page"):
        if (number := getattr(options, name)) < 1:
            raise ForagerError(f"--{name} must be 1 or more, not {number}.")
    for word in filter(_LIKE_AN_OPTION.match, options.words):
        print(f"Searching for {printable(word)} as a word.", file=sys.stderr)
    offset = (options.page - 1) * options.limit
    with opened(options) as collection:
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
        _show_hit(console, number, hit, explain=options.explain)


def _show_hit(console: Console, number: int, hit: search.Hit, *, explain: bool) -> None:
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


def run_learn(options: Namespace) -> None:
    if options.reset and options.file:
        raise ForagerError("Give a file to learn from, or --reset, but not both.")
    with opened(options) as collection:
        if options.reset:
            removed = collection.reset_ranking()
            text = "The ranking has its default weights again." if removed else "No ranking had been learned."
            print_result(options, {"reset": removed}, text)
        else:
            done = collection.learn(options.file)
            print_result(options, done, *_learning_lines(done))


def _learning_lines(done: Learning) -> Iterator[str]:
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
