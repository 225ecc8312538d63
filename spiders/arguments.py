"""The `forager` spider's arguments, read and checked."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from scrapy_forager.errors import ForagerError
from scrapy_forager.options import values
from scrapy_forager.policies.ordering.topic import Topic
from scrapy_forager.policies.scope.rules import LinkRules, Scope
from scrapy_forager.policies.scope.seeds import Seed, seed_url, split_urls
from scrapy_forager.policies.scope.spec import Arguments
from scrapy_forager.spiders.seed_lists import read_seed_file

Patterns = str | re.Pattern[str] | Iterable[str | re.Pattern[str]]

_FILE_NAME = re.compile(r"[./~]|.*\.(txt|csv|tsv|xls[xm]?|ods|list)$", re.IGNORECASE)
# Beside those that `split_urls` knows. A misspelt scheme starts a seed too, which is then refused.
_SEPARATOR = re.compile(r",\s+|,(?=(?!https?:)[a-z]+://|$)|\n", re.IGNORECASE)


def read_arguments(
    seeds: object,
    scope: str | None,
    allow: Patterns | None,
    deny: Patterns | None,
    topic: object,
    keep: Patterns | None = None,
) -> Arguments:
    try:
        chosen = None if scope is None else Scope(values.one_of(scope.strip().lower(), list(Scope)))
    except ValueError as error:
        raise ForagerError(f"`scope` {error}") from None
    parts = seeds if isinstance(seeds, list | tuple | set) else [seeds or ""]
    given = [seed for part in parts for seed in read_seeds(str(part))]
    arguments = Arguments(given, chosen, _texts(allow), _texts(deny), _topic(topic), _texts(keep))
    LinkRules(arguments.allow or (), arguments.deny or (), 0, arguments.keep or ())  # refuses a bad pattern
    return arguments


def read_seeds(argument: str) -> list[Seed]:
    """URLs separated by commas, or the name of a file."""
    argument = argument.strip()
    if "://" not in argument and (_FILE_NAME.match(argument) or _is_file(argument)):
        return read_seed_file(Path(argument).expanduser())
    texts = _SEPARATOR.split(argument) if "://" in argument else argument.split(",")
    urls = [url for text in texts if text.strip() for url in split_urls(text.strip())]
    return list({Seed(seed_url(url)): None for url in urls})


def _is_file(argument: str) -> bool:
    with suppress(OSError):  # a list of hosts can be longer than a file name may be
        return Path(argument).is_file()
    return False


def read_switch(name: str, given: object) -> bool:
    text = str(given).strip().lower()
    if text not in ("1", "true", "yes", "on", "0", "false", "no", "off", "none", ""):
        raise ForagerError(f"`{name}` must be 1 or 0, not {given!r}.")
    return text in ("1", "true", "yes", "on")


def _topic(words: object) -> str | None:
    """An empty topic takes back the one that the store remembers."""
    if words is None:
        return None
    topic = " ".join(map(str, words)) if isinstance(words, list | tuple) else str(words)
    try:
        if topic:
            Topic(topic)
    except ValueError as error:
        raise ForagerError(f"`topic` {error}. Give words that the pages you want would use.") from None
    return " ".join(topic.split())


def _texts(patterns: Patterns | None) -> list[str] | None:
    if patterns is None:
        return None
    several = [patterns] if isinstance(patterns, str | re.Pattern) else patterns
    return [text for pattern in several if (text := pattern if isinstance(pattern, str) else pattern.pattern)]
