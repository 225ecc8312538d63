"""Where a page's scripts send a browser at load. Scripts are read, never run.

`syntax` parses, `interpreter` walks the tree over `values` and `scopes`, `library` computes on known
values, and `browser` plays the window: its location, its timers and its load events.
"""

import re
from collections.abc import Sequence

from scrapy_forager.pages.javascript.browser import Browser, Navigation
from scrapy_forager.pages.javascript.interpreter import OverBudgetError

# `location`, unless a part of it is merely read: most scripts that mention it are counting visitors.
_USES_LOCATION = re.compile(
    r"""location(?<![\w$/-]location)\b
        (?! \.(?!replace|assign)\w++ \s*+ (?!\+?=[^=])
          | ["']?\s*:
        )""",
    re.VERBOSE,
)
_OWN_WINDOW = re.compile(r"_(?:self|top|parent)\b")


def navigation_at_load(
    scripts: Sequence[str], load_handlers: Sequence[str], url: str, base_url: str, patience: float
) -> Navigation | None:
    """The first navigation that surely starts within `patience` seconds, be it a reload."""
    if not any(map(_may_navigate, (*scripts, *load_handlers))):
        return None
    try:
        return Browser(url, base_url).load(scripts, load_handlers, patience)
    except (OverBudgetError, RecursionError):
        return None


def _may_navigate(source: str) -> bool:
    return bool(_USES_LOCATION.search(source) or ("open(" in source and _OWN_WINDOW.search(source)))
