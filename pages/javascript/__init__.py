"""Where a page's scripts send a browser at load. Scripts are read, never run.

`triage` picks the scripts and `syntax` parses them. `interpreter` walks the tree's `statements` and
`expressions`, with `values` and `certainty` as its state and `library` to compute. `browser` and
`location` play the window.
"""

from collections.abc import Sequence
from typing import NamedTuple

from scrapy_forager.pages.javascript.triage import worth_reading
from scrapy_forager.pages.urls import absolute


class Navigation(NamedTuple):
    url: str
    delay: float  # seconds


def navigation_at_load(
    scripts: Sequence[str],
    load_handlers: Sequence[str],
    url: str,
    base_url: str,
    encoding: str,
    patience: float,
) -> Navigation | None:
    """The first navigation that surely starts within `patience` seconds, be it a reload."""
    chosen = worth_reading(scripts, load_handlers)
    if chosen is None or absolute(url) is None:
        return None
    from scrapy_forager.pages.javascript.browser import Browser  # it loads tree-sitter

    found = Browser(url, base_url, encoding).load(chosen, load_handlers, patience)
    return found and Navigation(*found)
