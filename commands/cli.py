"""`scrapy forager NAME`. Every `scrapy` command imports this module, so it imports little itself."""

import argparse
import os
import re
import sys
from importlib import import_module
from typing import Any

from scrapy.commands import ScrapyCommand
from scrapy.exceptions import UsageError

from scrapy_forager.errors import ForagerError

_COMMANDS = {
    "status": "counts by state, for the crawl and for each site",
    "pages": "the stored pages",
    "changes": "what is new, changed or gone",
    "urls": "the known URLs, by state, reason or site",
    "links": "the links between pages: all, those to one URL, or the broken ones",
    "why": "what became of a URL, and why",
    "export": "write the pages to a file, or to a folder of Markdown files",
    "submit": "tell the crawl of new, changed or dead URLs",
    "seeds": "import, export, list or remove seeds",
    "forget": "erase pages, and keep them out of later crawls",
    "index": "build the search index, or bring it up to date",
    "search": "search the stored pages",
    "learn": "fit the ranking of the search to judged results, and to the hits from `serve`",
    "report": "write a report on the crawl, as one HTML page",
    "serve": "serve the live report and the search",
    "copy": "copy a store, between SQLite and Redis too",
    "demo": "crawl a small generated web on this machine",
}
# Of the commands that have no module of their own name.
_MODULES = {
    **dict.fromkeys(("pages", "urls", "links"), "lists"),
    **dict.fromkeys(("index", "learn"), "search"),
    "copy": "export",
    "submit": "seeds",
}
_SEED_ACTIONS = {
    "import": "add the seeds of a txt, csv, tsv, xls or xlsx file, and make the store if there is none",
    "export": "write the seeds to a txt, csv, tsv or xlsx file",
    "list": "each seed's URL, priority, scope and login variable",
    "remove": "stop crawling from some seeds",
}
_TIME = "ISO 8601, or a span back from now such as 7d"
_SETTING = re.compile(r"-s[A-Z_]+=")


class _Parser(argparse.ArgumentParser):
    takes_any_words = False

    def _parse_optional(self, arg_string: str) -> Any:
        """Among words, only an option's very name is that option: `-site` is not `-s ite`."""
        is_option = arg_string.partition("=")[0] in self._option_string_actions or _SETTING.match(arg_string)
        return super()._parse_optional(arg_string) if is_option or not self.takes_any_words else None


class Command(ScrapyCommand):
    requires_crawler_process = False

    def syntax(self) -> str:
        return "<command> [options]"

    def short_desc(self) -> str:
        return "Look into a forager crawl: " + ", ".join(_COMMANDS)

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        # Scrapy's options for logs and profiles mean nothing here, but it reads their values.
        parser.set_defaults(
            set=[], logfile=None, loglevel=None, nolog=False, pidfile=None, pdb=False, profile=None
        )
        commands = parser.add_subparsers(
            dest="command", title="commands", prog="scrapy forager", parser_class=_Parser
        )
        _add_commands(commands)

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        if opts.command == "search":
            opts.words, args = opts.words + args, []  # the words after an option
        if args or not opts.command:
            raise UsageError(f"unrecognized arguments: {' '.join(args)}" if args else "")
        opts.settings = self.settings
        try:
            module = import_module(f"{__package__}.{_MODULES.get(opts.command, opts.command)}")
            getattr(module, f"run_{opts.command}")(opts)
            sys.stdout.flush()
        except ForagerError as error:
            print(f"error: {error}", file=sys.stderr)
            self.exitcode = 1
        except BrokenPipeError:  # as under `| head`
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _add_commands(commands: Any) -> None:
    of = {name: _add_parser(commands, name, summary) for name, summary in _COMMANDS.items()}
    actions = of.pop("seeds").add_subparsers(dest="action", title="actions", required=True)
    of |= {f"seeds {name}": _add_parser(actions, name, summary) for name, summary in _SEED_ACTIONS.items()}
    for name in ("pages", "export"):
        of[name].add_argument("--at", metavar="TIME", help=f"as they were then: {_TIME}")
    of["changes"].add_argument("--since", metavar="TIME", help=f"{_TIME} (default: from the start)")
    of["urls"].add_argument("--state", metavar="S", help="such as stored, dead or blocked")
    of["urls"].add_argument("--reason", metavar="R", help="such as http-404 or robots")
    of["urls"].add_argument("--site", metavar="H", help="a host, with the hosts below it")
    of["links"].add_argument("--to", metavar="URL", help="only the links to this URL")
    of["links"].add_argument("--broken", action="store_true", help="only those that lead to no page")
    for name in ("urls", "links"):
        of[name].add_argument("-o", "--output", metavar="FILE", help="write the list to a .csv file")
    of["why"].add_argument("url", metavar="URL")
    of["submit"].add_argument("urls", metavar="URL", nargs="+", help="or - for standard input")
    of["submit"].add_argument("--dead", action="store_true", help="the pages have been removed")
    of["seeds import"].add_argument("file", metavar="FILE")
    of["seeds export"].add_argument("file", metavar="FILE")
    of["seeds remove"].add_argument("urls", metavar="URL", nargs="+")
    of["export"].add_argument("-o", "--output", required=True, metavar="PATH", help="a file or a folder")
    of["export"].add_argument("--format", metavar="F", help="jl, csv, parquet or markdown (default: by PATH)")
    of["forget"].add_argument("urls", metavar="URL", nargs="*")
    of["forget"].add_argument(
        "--site", action="append", default=[], metavar="H", help="all of a host or a domain"
    )
    of["forget"].add_argument("--undo", action="store_true", help="let them in again")
    of["index"].add_argument("--rebuild", action="store_true", help="start from nothing")
    of["search"].takes_any_words = True
    of["search"].add_argument("words", metavar="WORDS", nargs="*", help='"phrases", OR, -word, site:, after:')
    of["search"].add_argument("--limit", type=int, default=10, metavar="N", help="hits (default: 10)")
    of["search"].add_argument("--page", type=int, default=1, metavar="N", help="which page of results")
    of["search"].add_argument("--adult", action="store_true", help="with pages that label themselves adult")
    of["search"].add_argument("--explain", action="store_true", help="show what makes each score")
    of["learn"].add_argument("file", metavar="FILE", nargs="?", help="a sheet of query, url and grade")
    of["learn"].add_argument("--reset", action="store_true", help="go back to the default weights")
    of["report"].add_argument("-o", "--output", required=True, metavar="FILE", help="the page to write")
    of["serve"].add_argument("--host", default="127.0.0.1", help="(default: this machine alone)")
    of["serve"].add_argument("--port", type=int, default=8377, help="(default: 8377; 0: any free one)")
    of["copy"].add_argument("target", metavar="TARGET", help="a new directory, or a redis:// URL")
    for name, command in of.items():
        command.add_argument("--store", help="a directory or a redis:// URL (default: FORAGER_STORE)")
        command.add_argument("--json", action="store_true", help="print one JSON object a line")
        if name != "demo":
            command.add_argument("--spider", metavar="NAME", help="whose crawl, if the store has several")
        command.add_argument(
            "-s", "--set", action="append", default=[], metavar="NAME=VALUE", help="override a setting"
        )


def _add_parser(group: Any, name: str, summary: str) -> Any:
    return group.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
