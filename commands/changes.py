"""`scrapy forager changes`."""

import re
from argparse import Namespace
from collections.abc import Iterator
from itertools import groupby

from rich.console import Console
from rich.text import Text
from scrapy.settings import BaseSettings

from scrapy_forager.collection.history import PageChange
from scrapy_forager.commands.common import opened, print_json, printable
from scrapy_forager.policies.changes.diffs import Matcher

_COLOURS = {"new": "green", "changed": "yellow", "gone": "red", "-": "red", "+": "green"}
# A number or a word of a script with spaces, or else one character.
_WORD = re.compile(r"[0-9]+(?:[.,][0-9]+)*|[^\W\d\u0e00-\U0010ffff]+|.")
_AROUND = 50  # characters that are shown on each side of an edit


def run(options: Namespace, settings: BaseSettings) -> None:
    console, count = Console(soft_wrap=True), 0
    with opened(options, settings) as collection:
        for change in collection.changes(options.since):
            count += 1
            if options.json:
                print_json(change)
            else:
                console.print(Text("\n").join(lines_of(change)))
    if not (count or options.json):
        print("Nothing is new, changed or gone.")


def lines_of(change: PageChange) -> Iterator[Text]:
    yield Text.assemble(
        (f"{change.at[:19]}Z  ", "dim"),
        (f"{change.change:9}", f"bold {_COLOURS[change.change]}"),
        printable(change.url),
        f"  ({printable(change.reason)})" if change.reason else "",
    )
    if not change.diff:
        return
    old_title, new_title, *lines = map(printable, change.diff.removesuffix("\n").split("\n"))
    if old_title[4:] != new_title[4:]:
        yield from _edited([f"Title: {old_title[4:]}"], [f"Title: {new_title[4:]}"])
    for is_edit, group in groupby(lines, lambda line: line[:1] in ("-", "+")):
        if is_edit:
            edited = list(group)
            yield from _edited(*([line[1:] for line in edited if line[0] == sign] for sign in "-+"))
        else:
            yield from (Text(f"   {_abridged(line)}", "dim") for line in group)


def _edited(old: list[str], new: list[str]) -> Iterator[Text]:
    """Lines that were replaced. The words that differ stand out, and long stretches between them are cut."""
    words = [_WORD.findall("\0".join(lines)) for lines in (old, new)]  # no printable line has a NUL
    opcodes = Matcher(*words).get_opcodes()
    for side, sign in enumerate("-+"):
        text = Text(style=_COLOURS[sign])
        for tag, *bounds in opcodes:
            part = "".join(words[side][bounds[2 * side] : bounds[2 * side + 1]])
            if tag == "equal":
                text.append("\n".join(map(_abridged, part.split("\0"))))
            else:
                text.append(part.replace("\0", "\n"), "bold reverse" if old and new else "")
        if text:
            yield from (Text(f"  {sign} ", _COLOURS[sign]) + line for line in text.split("\n"))


def _abridged(text: str) -> str:
    return text if len(text) < 3 * _AROUND else f"{text[:_AROUND]} … {text[-_AROUND:]}"
