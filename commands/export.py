"""`scrapy forager export -o PATH`."""

from argparse import Namespace

from scrapy.settings import BaseSettings

from scrapy_forager.commands.common import opened, print_result, printable


def run(options: Namespace, settings: BaseSettings) -> None:
    with opened(options, settings) as collection:
        done = collection.export(options.output, options.format, at=options.at)
    lines = [f"Exported {done.pages:,} page{'' if done.pages == 1 else 's'} to {done.path}"]
    if done.format == "markdown":
        lines.append(f"Files written: {done.written:,}. Removed: {done.removed:,}.")
    lines += [f"Skipped {name}: it was edited, or something of yours is in its way." for name in done.skipped]
    print_result(options, done, "\n".join(map(printable, lines)))
