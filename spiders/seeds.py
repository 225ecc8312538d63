"""Reading the `seeds` argument: URLs separated by commas, or a text file with one on each line.

In a file, a priority from 1 to 10 may follow the URL.
"""

import re
from pathlib import Path
from unicodedata import normalize
from urllib.parse import unquote, urlsplit

from w3lib.encoding import html_to_unicode
from w3lib.http import basic_auth_header

from scrapy_forager.errors import ForagerError
from scrapy_forager.pages.urls import absolute, host_of

_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?!\d+(?:/|$))", re.IGNORECASE)
_HOST_NAME = re.compile(r"[\w.-]+|[\da-f:.]+")
_FILE_NAME = re.compile(r"[./~]|.*\.(txt|csv|tsv|xlsx?|list)$", re.IGNORECASE)
_CREDENTIALS = re.compile(r"[^/\s]*@")
# Within a path or a query, a comma starts another seed only if what follows looks like one.
_SEPARATOR = re.compile(r",\s+|,(?=[a-z]+://|$)|\n", re.IGNORECASE)
# A URL can hold a comma, so outside a CSV file only a space or a closing quote ends it.
_LINE = re.compile(r"""(?:(["'])(?P<quoted>.*?)\1(?![^\s,;])[,;]?|(?P<bare>\S+?)(?:[,;]?\s|$))(?P<rest>.*)""")
_FIRST_COLUMN = re.compile(r"""^([^"',;]*)[,;]""")
_PRIORITIES = {str(number): number for number in range(1, 11)}


def read_seeds(argument: str) -> dict[str, int]:
    """Absolute URLs in order, each with its priority, which is 0 where none is given."""
    argument = argument.strip()
    if "://" not in argument and (_is_file(argument) or _FILE_NAME.match(argument)):
        return _read_file(Path(argument).expanduser())
    texts = _SEPARATOR.split(argument) if "://" in argument else argument.split(",")
    return {seed_url(text.strip()): 0 for text in texts if text.strip()}


def seed_url(text: str) -> str:
    return _url(text, "The seed")


def login_in(url: str) -> bytes:
    parts = urlsplit(url)
    return basic_auth_header(unquote(parts.username or ""), unquote(parts.password or ""), encoding="utf-8")


def _is_file(argument: str) -> bool:
    try:
        return Path(argument).is_file()
    except OSError:  # a list of hosts can be longer than a file name may be
        return False


def _read_file(path: Path) -> dict[str, int]:
    try:
        _, text = html_to_unicode(None, path.read_bytes())
    except OSError as error:
        raise ForagerError(f"The seed file {path} cannot be read: {error.strerror}.") from error
    seeds: dict[str, int] = {}
    for number, written in enumerate(text.splitlines(), 1):
        line = re.split(r"(?:^|\s)#", written)[0].strip()
        if path.suffix.lower() == ".csv":
            line = _FIRST_COLUMN.sub(r"\1 ", line.rstrip(",; ")).strip()
        if (parts := _LINE.match(line)) and line.strip("\"'"):
            where = f"Line {number} of {path}"
            url = _url(parts["bare"] or parts["quoted"], where)
            seeds[url] = _priority(parts["rest"].strip().strip("\"'"), where) or seeds.get(url, 0)
    if not seeds:
        raise ForagerError(f"The seed file {path} holds no URLs.")
    return seeds


def _priority(text: str, where: str) -> int:
    if not text:
        return 0
    # A spreadsheet may write 7 as 7.0, and an input method as a full-width digit.
    if priority := _PRIORITIES.get(re.sub(r"^0|[.,]0+$", "", normalize("NFKC", text))):
        return priority
    raise ForagerError(
        f"{where} has {_shown(text)!r} after its URL, where only a priority from 1 to 10 may stand."
    )


def _shown(text: str) -> str:
    return _CREDENTIALS.sub("", text)[:200]


def _url(text: str, where: str) -> str:
    if _SCHEME.match(text):
        url = absolute(text)
    else:
        # As browsers do with what is typed. A lone word, though, is more likely a slip than a host.
        url = absolute(f"http://{text}")
        url = url if url and ("." in host_of(url) or ":" in text or host_of(url) == "localhost") else None
    if url is None or not _HOST_NAME.fullmatch(host_of(url)) or "\ufffd" in text:
        raise ForagerError(f"{where}, {_shown(text)!r}, is not an http or https URL.")
    return url.partition("#")[0]
