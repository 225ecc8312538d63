"""Reading the `seeds` argument: URLs separated by commas, or a text file with one on each line."""

import re
from pathlib import Path

from w3lib.encoding import html_to_unicode

from scrapy_forager.errors import ForagerError
from scrapy_forager.pages.urls import absolute, host_of

_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?!\d+(?:/|$))", re.IGNORECASE)
_HOST_NAME = re.compile(r"[\w.-]+|[\da-f:.]+")
_FILE_NAME = re.compile(r"[./~]|.*\.(txt|csv|tsv|xlsx?|list)$", re.IGNORECASE)
_CREDENTIALS = re.compile(r"[^/\s]*@")
# Within a path or a query, a comma starts another seed only if what follows looks like one.
_SEPARATOR = re.compile(r",\s+|,(?=[a-z]+://|$)|\n", re.IGNORECASE)


def read_seeds(argument: str) -> list[str]:
    """Absolute URLs, in order and without repeats."""
    argument = argument.strip()
    if "://" not in argument and (_is_file(argument) or _FILE_NAME.match(argument)):
        seeds = _read_file(Path(argument).expanduser())
    else:
        texts = _SEPARATOR.split(argument) if "://" in argument else argument.split(",")
        seeds = [_url(text.strip(), "The seed") for text in texts if text.strip()]
    return list(dict.fromkeys(seeds))


def _is_file(argument: str) -> bool:
    try:
        return Path(argument).is_file()
    except OSError:  # a list of hosts can be longer than a file name may be
        return False


def _read_file(path: Path) -> list[str]:
    try:
        _, text = html_to_unicode(None, path.read_bytes())
    except OSError as error:
        raise ForagerError(f"The seed file {path} cannot be read: {error.strerror}.") from error
    lines = (re.split(r"(?:^|\s)#", line)[0].strip().strip("\"'") for line in text.splitlines())
    seeds = [_url(line, f"Line {number} of {path}") for number, line in enumerate(lines, 1) if line]
    if not seeds:
        raise ForagerError(f"The seed file {path} holds no URLs.")
    return seeds


def _url(text: str, where: str) -> str:
    if _SCHEME.match(text):
        url = absolute(text)
    else:
        # As browsers do with what is typed. A lone word, though, is more likely a slip than a host.
        url = absolute(f"http://{text}")
        url = url if url and ("." in host_of(url) or ":" in text or host_of(url) == "localhost") else None
    if url is None or not _HOST_NAME.fullmatch(host_of(url)) or "\ufffd" in text:
        shown = _CREDENTIALS.sub("", text)[:200]
        raise ForagerError(f"{where}, {shown!r}, is not an http or https URL.")
    return url.partition("#")[0]
