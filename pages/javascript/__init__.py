"""Where a page's scripts send a browser at load."""

from collections.abc import Sequence
from typing import NamedTuple


class Navigation(NamedTuple):
    url: str
    delay: float


def navigation_at_load(
    scripts: Sequence[str], load_handlers: Sequence[str], url: str, base_url: str, patience: float
) -> Navigation | None:
    return None
