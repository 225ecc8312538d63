"""The judgements that can withhold a page, and so act for other spiders only on request."""

from enum import StrEnum
from typing import Any

from scrapy_forager.options import values


class Guess(StrEnum):
    CANONICAL = "canonical"
    PRIVATE_ADDRESS = "private-address"
    ALIAS = "alias"
    TRAP = "trap"
    SOFT_404 = "soft-404"
    THIN = "thin"
    CHEATING = "cheating"
    TEMPLATE = "template"


def read_guesses(value: Any) -> frozenset[Guess]:
    names = {values.one_of(name, [*Guess, "all"]) for name in values.names(value)}
    return frozenset(Guess if "all" in names else map(Guess, names))
