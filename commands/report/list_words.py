"""The values by which lists are filtered, in words."""

import time

from scrapy_forager.collection import chains
from scrapy_forager.commands.report.outcomes import in_words

STATES = {
    "stored": "Stored",
    "queued": "Unvisited",
    "duplicate": "Duplicate",
    "redirect": "Redirect",
    "dead": "Dead",
    "failed": "Failed",
    "blocked": "Blocked",
    "skipped": "Left out",
}
FLAGS = chains.FLAGS
LENGTHS = {"1": "1 hop", "2": "2 hops", "3": "3 hops", "longer": "Longer"}
GUESSES = {
    "trap": "Traps",
    "alias": "Other addresses of known pages",
    "soft-404": "Error pages that claim to be fine",
    "thin": "Pages with next to no content",
    "cheating": "Pages that cheat",
}
_WITHIN = {
    "hour": "Within an hour",
    "day": "Within a day",
    "week": "Within a week",
    "month": "Within a month",
}
CHECKED = _WITHIN | {"longer": "Longer ago"}
DUE = {"now": "Due now"} | _WITHIN | {"longer": "Later"}

# The filters that come from a link, and have no field: their words, and those of their values.
_LINKED: dict[str, tuple[str, dict[str, str]]] = {
    "outcome": ("Outcome: {}", {"unfetched": "not fetched"}),
    "pattern": ("Like {}", {}),
    "guess": ("Withheld: {}", GUESSES),
    "hop": ("Redirects by: {}", {}),
    "checked": ("Last checked: {}", CHECKED),
    "due": ("Next visit: {}", DUE),
    "length": ("Length: {}", LENGTHS),
    "abnormal": ("{} chains", {"1": "Abnormal", "0": "Ordinary"}),
    "waiting": ("Waiting for a visit", {}),
    "fetched": ("Fetched", {}),
    "original": ("Copies of one page", {}),
    "trouble": ("With trouble", {}),
}
_OLD = 10  # seconds


def linked(filters: dict[str, str]) -> dict[str, str]:
    given = ((name, *_LINKED[name], value) for name, value in filters.items() if name in _LINKED)
    return {name: form.format(values.get(value, value)) for name, form, values, value in given}


def reasons(codes: list[str]) -> dict[str, str]:
    return {code: in_words(code) for code in sorted(filter(None, codes), key=in_words)}


def age(at: float) -> float | None:
    """The age of a snapshot, if it is worth telling."""
    return seconds if (seconds := time.time() - at) > _OLD else None
